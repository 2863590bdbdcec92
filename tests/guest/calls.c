/*
 * Makes known calls in the current folder, and prints each: operation, direct, offset, bytes,
 * result.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BLOCK 4096L
#define ASYNC_CALLS 8

static _Alignas(BLOCK) char buffer[16 * BLOCK];

static void tell(const char *operation, int direct, long offset, long bytes, long result)
{
	printf("%s %d %ld %ld %ld\n", operation, direct, offset, bytes,
	       result < 0 ? -errno : result);
}

static int open_known(int flags)
{
	tell("open", 0, 0, 0, 0);
	return open("known", O_RDWR | O_CREAT | flags, 0600);
}

static void submit_async(int fd, int opcode)
{
	struct io_event ended[ASYNC_CALLS];
	aio_context_t context = 0;

	syscall(SYS_io_setup, ASYNC_CALLS, &context);
	for (int i = 0; i < ASYNC_CALLS; i++) {
		struct iocb call = { .aio_lio_opcode = opcode,
				     .aio_fildes = fd,
				     .aio_buf = (unsigned long)buffer + i * BLOCK,
				     .aio_nbytes = BLOCK,
				     .aio_offset = 2 * BLOCK * i };

		syscall(SYS_io_submit, context, 1, &(struct iocb *){ &call });
		tell(opcode == IOCB_CMD_PREAD ? "read" : "write", 1, call.aio_offset, BLOCK, BLOCK);
	}
	if (syscall(SYS_io_getevents, context, ASYNC_CALLS, ASYNC_CALLS, ended, NULL) !=
	    ASYNC_CALLS)
		exit(1);
}

/* The test of user stacks looks for this name, which a leaf without a frame would hide. */
static __attribute__((noinline)) void read_directly(int fd)
{
	tell("read", 1, BLOCK, 2 * BLOCK, pread(fd, buffer, 2 * BLOCK, BLOCK));
}

static __attribute__((noinline)) void use_direct_io(void)
{
	int fd = open_known(O_DIRECT);

	read_directly(fd);
	tell("write", 1, 0, BLOCK, pwrite(fd, buffer, BLOCK, 0));
	tell("read", 1, 1, BLOCK, pread(fd, buffer, BLOCK, 1));
	submit_async(fd, IOCB_CMD_PREAD);
	submit_async(fd, IOCB_CMD_PWRITE);
}

int main(void)
{
	int fd = open_known(0);

	tell("write", 0, 0, sizeof(buffer), write(fd, buffer, sizeof(buffer)));
	tell("write", 0, 100, 7, pwrite(fd, buffer, 7, 100));
	tell("read", 0, sizeof(buffer) - 10, 50, pread(fd, buffer, 50, sizeof(buffer) - 10));
	tell("fsync", 0, 0, 0, fsync(fd));
	tell("fsync", 0, 0, 0, fdatasync(fd));
	use_direct_io();

	fd = open_known(O_APPEND | O_DSYNC);
	unlink("known");
	tell("fsync", 0, 0, 0, 0);
	tell("write", 0, sizeof(buffer), 5, write(fd, buffer, 5));
	return 0;
}
