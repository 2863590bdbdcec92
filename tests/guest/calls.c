/*
 * Makes known calls in the current folder, and prints a line for each: operation, direct, offset,
 * bytes, result, file, destination, and the nanoseconds at which it began and had ended.
 *
 *   calls [buffered]   without direct I/O, for a filesystem that has none
 */
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <linux/aio_abi.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/system.h"

#define BLOCK 4096L
#define SIZE (16 * BLOCK)
#define ASYNC_CALLS 8

struct call {
	const char *operation, *file;
	long offset, bytes;
	bool is_direct;
	const char *destination;
};

static _Alignas(BLOCK) char buffer[SIZE];
static uint64_t began;

/* Printed at the end, so that no write of it comes between the calls. */
static char told[1 << 16];

static long tell(struct call call, long result)
{
	printf("%s %d %ld %ld %ld %s %s %llu %llu\n", call.operation, call.is_direct, call.offset,
	       call.bytes, result, call.file, call.destination ? call.destination : "-",
	       (unsigned long long)began, (unsigned long long)clock_now(CLOCK_MONOTONIC));
	return result;
}

static void begin(void)
{
	began = clock_now(CLOCK_MONOTONIC);
}

static long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

#define MAKE(system_call, ...) (begin(), tell((struct call){ __VA_ARGS__ }, or_errno(system_call)))
#define AT(where, size) .offset = (where), .bytes = (size)
#define OF(name, path) .operation = (name), .file = (path)

static int open_known(const char *name, int flags)
{
	begin();

	int fd = open(name, O_RDWR | O_CREAT | flags, 0600);
	tell((struct call){ OF("open", name) }, fd < 0 ? -errno : 0);
	return fd;
}

static void forget_cache(int fd)
{
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

static void use_plain_calls(int fd)
{
	struct iovec parts[] = { { buffer, 10 }, { buffer, 20 }, { buffer, 30 } };

	MAKE(write(fd, buffer, SIZE), OF("write", "known"), AT(0, SIZE));
	MAKE(pwrite(fd, buffer, 7, 100), OF("write", "known"), AT(100, 7));
	MAKE(pread(fd, buffer, 50, SIZE - 10), OF("read", "known"), AT(SIZE - 10, 50));
	lseek(fd, 1000, SEEK_SET);
	MAKE(readv(fd, parts, 3), OF("read", "known"), AT(1000, 60));
	MAKE(writev(fd, parts, 2), OF("write", "known"), AT(1060, 30));
	MAKE(preadv(fd, parts, 1, 5), OF("read", "known"), AT(5, 10));
	MAKE(pwritev2(fd, parts, 3, -1, 0), OF("write", "known"), AT(1090, 60));
	MAKE(fsync(fd), OF("fsync", "known"));
	MAKE(fdatasync(fd), OF("fsync", "known"));
}

static void use_names(void)
{
	int fd = open_known("folder/first", 0);
	int folder = open("folder", O_RDONLY | O_DIRECTORY);

	MAKE(fallocate(fd, 0, BLOCK, 3 * BLOCK), OF("fallocate", "folder/first"),
	     AT(BLOCK, 3 * BLOCK));
	MAKE(ftruncate(fd, 2 * BLOCK), OF("truncate", "folder/first"), AT(2 * BLOCK, 0));
	MAKE(truncate("link/first", 10), OF("truncate", "folder/first"), AT(10, 0));
	close(fd);
	MAKE(rename("link/first", "link/../second"), OF("rename", "folder/first"),
	     .destination = "second");
	MAKE(renameat(AT_FDCWD, "second", folder, "third"), OF("rename", "second"),
	     .destination = "folder/third");
	MAKE(fsync(folder), OF("fsync", "folder"));
	MAKE(unlinkat(folder, "third", 0), OF("unlink", "folder/third"));
	MAKE(unlink("absent"), OF("unlink", "absent"));
	MAKE(open("folder/absent", O_RDONLY), OF("open", "folder/absent"));
}

static void use_copies(int from)
{
	int to = open_known("copy", 0), ends[2];
	off_t offset = BLOCK;

	if (pipe(ends))
		exit(1);
	MAKE(sendfile(to, from, &offset, 100), OF("sendfile", "known"), AT(BLOCK, 100),
	     .destination = "copy");
	MAKE(copy_file_range(from, &offset, to, NULL, 200, 0), OF("copy_file_range", "known"),
	     AT(BLOCK + 100, 200), .destination = "copy");
	MAKE(splice(from, &offset, ends[1], NULL, 300, 0), OF("splice", "known"),
	     AT(BLOCK + 300, 300));
	MAKE(splice(ends[0], NULL, to, NULL, 300, 0), OF("splice", "copy"), AT(300, 300));
}

/* The second touch finds its page, so it is no major fault. */
static void use_mapping(int fd)
{
	volatile char *mapped = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, fd, 0);

	madvise((void *)mapped, SIZE, MADV_RANDOM);
	forget_cache(fd);
	MAKE(mapped[5 * BLOCK + 1] & 0, OF("fault", "known"), AT(5 * BLOCK, 0));
	madvise((void *)mapped, SIZE, MADV_DONTNEED);
	(void)mapped[5 * BLOCK];
	munmap((void *)mapped, SIZE);
}

static void use_libaio(int fd, bool is_direct, int opcode)
{
	struct io_event ended[ASYNC_CALLS];
	aio_context_t context = 0;

	syscall(SYS_io_setup, ASYNC_CALLS, &context);
	begin();
	for (int i = 0; i < ASYNC_CALLS; i++) {
		struct iocb call = { .aio_data = i,
				     .aio_lio_opcode = opcode,
				     .aio_fildes = fd,
				     .aio_buf = (unsigned long)buffer + i * BLOCK,
				     .aio_nbytes = BLOCK,
				     .aio_offset = 2 * BLOCK * i };

		syscall(SYS_io_submit, context, 1, &(struct iocb *){ &call });
	}
	/* The end of an earlier io_uring can interrupt the wait. */
	for (long count = 0; count < ASYNC_CALLS;) {
		long more = syscall(SYS_io_getevents, context, 1, ASYNC_CALLS - count,
				    ended + count, NULL);

		if (more < 0 && errno != EINTR)
			exit(1);
		count += MAX(more, 0);
	}
	for (int i = 0; i < ASYNC_CALLS; i++)
		tell((struct call){ OF(opcode == IOCB_CMD_PREAD ? "read" : "write", "known"),
				    AT(2 * BLOCK * (long)ended[i].data, BLOCK),
				    .is_direct = is_direct },
		     ended[i].res);
}

static long submit_and_wait(struct io_uring *ring)
{
	struct io_uring_cqe *ended;

	if (io_uring_submit(ring) != 1)
		exit(1);
	while (io_uring_wait_cqe(ring, &ended) == -EINTR)
		;

	long result = ended->res;
	io_uring_cqe_seen(ring, ended);
	return result;
}

/* It returns the kernel's result, and sets no errno. */
#define QUEUE(prepared, ...)                                                                       \
	(prepared, begin(), tell((struct call){ __VA_ARGS__ }, submit_and_wait(&ring)))

static void use_uring(int fd, bool is_direct)
{
	struct iovec parts[] = { { buffer, BLOCK }, { buffer + BLOCK, 2 * BLOCK } };
	struct io_uring ring;

	if (io_uring_queue_init(4, &ring, 0))
		exit(1);
	forget_cache(fd);
	QUEUE(io_uring_prep_read(io_uring_get_sqe(&ring), fd, buffer, BLOCK, 3 * BLOCK),
	      OF("read", "known"), AT(3 * BLOCK, BLOCK), .is_direct = is_direct);
	QUEUE(io_uring_prep_writev(io_uring_get_sqe(&ring), fd, parts, 2, BLOCK),
	      OF("write", "known"), AT(BLOCK, 3 * BLOCK), .is_direct = is_direct);
	QUEUE(io_uring_prep_fsync(io_uring_get_sqe(&ring), fd, 0), OF("fsync", "known"));
	QUEUE(io_uring_prep_fallocate(io_uring_get_sqe(&ring), fd, 0, 0, BLOCK),
	      OF("fallocate", "known"), AT(0, BLOCK));
	io_uring_queue_exit(&ring);
}

/* The test of user stacks looks for these names, which a leaf without a frame would hide. */
static __attribute__((noinline)) void read_directly(int fd)
{
	MAKE(pread(fd, buffer, 2 * BLOCK, BLOCK), OF("read", "known"), AT(BLOCK, 2 * BLOCK),
	     .is_direct = true);
}

static __attribute__((noinline)) void use_direct_io(void)
{
	int fd = open_known("known", O_DIRECT);

	read_directly(fd);
	MAKE(pwrite(fd, buffer, BLOCK, 0), OF("write", "known"), AT(0, BLOCK), .is_direct = true);
	MAKE(pread(fd, buffer, BLOCK, 1), OF("read", "known"), AT(1, BLOCK), .is_direct = true);
	use_libaio(fd, true, IOCB_CMD_PREAD);
	use_libaio(fd, true, IOCB_CMD_PWRITE);
	use_uring(fd, true);
}

int main(int argc, char **argv)
{
	(void)argv;
	setvbuf(stdout, told, _IOFBF, sizeof(told));
	mkdir("folder", 0700);
	if (symlink("folder", "link") && errno != EEXIST)
		return 1;

	int fd = open_known("known", 0);
	use_plain_calls(fd);
	use_mapping(fd);
	use_copies(fd);
	use_names();
	use_libaio(fd, false, IOCB_CMD_PREAD);
	use_uring(fd, false);
	if (argc == 1)
		use_direct_io();

	fd = open_known("known", O_APPEND | O_DSYNC);
	MAKE(write(fd, buffer, 5), OF("write", "known"), AT(SIZE, 5));
	struct iovec part = { buffer, 9 };
	fd = open_known("known", 0);
	MAKE(pwritev2(fd, &part, 1, 0, RWF_APPEND), OF("write", "known"), AT(SIZE + 5, 9));
	MAKE(unlink("known"), OF("unlink", "known"));
	MAKE(unlink("copy"), OF("unlink", "copy"));
	return 0;
}
