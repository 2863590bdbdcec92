/*
 * What a tracer adds to a system call. Prints the mean nanoseconds of the best tenth of the
 * batches.
 *
 *   submit DEVICE BATCHES        io_submit() of 64 random direct reads
 *   submit FILE BATCHES cached   64 reads from the page cache
 *   submit FILE BATCHES other    64 system calls that have nothing to do with files
 *   submit FILE BATCHES switch   64 context switches, between two processes on one CPU
 */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "common/vec.h"

#define BATCH 64
#define BLOCK 4096

static _Alignas(BLOCK) char buffers[BATCH][BLOCK];

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static uint64_t submit_batch(aio_context_t context, int fd, long blocks)
{
	struct iocb reads[BATCH], *list[BATCH];
	struct io_event ended[BATCH];

	for (int i = 0; i < BATCH; i++) {
		reads[i] = (struct iocb){ .aio_fildes = fd,
					  .aio_buf = (uintptr_t)buffers[i],
					  .aio_nbytes = BLOCK,
					  .aio_offset = random() % blocks * BLOCK };
		list[i] = &reads[i];
	}

	uint64_t start = now();
	long submitted = syscall(SYS_io_submit, context, BATCH, list);
	uint64_t took = now() - start;
	if (submitted != BATCH ||
	    syscall(SYS_io_getevents, context, BATCH, BATCH, ended, NULL) != BATCH)
		exit(1);
	return took;
}

static uint64_t read_batch(int fd)
{
	uint64_t start = now();

	for (int i = 0; i < BATCH; i++)
		if (pread(fd, buffers[0], BLOCK, 0) != BLOCK)
			exit(1);
	return now() - start;
}

static uint64_t other_batch(void)
{
	uint64_t start = now();

	for (int i = 0; i < BATCH; i++)
		syscall(SYS_getppid);
	return now() - start;
}

/* Gives a socket whose other end echoes. */
static int start_echo(void)
{
	cpu_set_t one_cpu = { 0 };
	int ends[2];

	CPU_SET(0, &one_cpu);
	if (sched_setaffinity(0, sizeof(one_cpu), &one_cpu) ||
	    socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		exit(1);
	if (fork())
		return ends[0];
	close(ends[0]);
	for (char byte; recv(ends[1], &byte, 1, 0) == 1;)
		send(ends[1], &byte, 1, 0);
	exit(0);
}

static uint64_t switch_batch(int echo)
{
	uint64_t start = now();
	char byte = 0;

	for (int i = 0; i < BATCH / 2; i++)
		if (write(echo, &byte, 1) != 1 || read(echo, &byte, 1) != 1)
			exit(1);
	return now() - start;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	bool cached = argc > 3, is_other = cached && !strcmp(argv[3], "other");
	int echo = cached && !strcmp(argv[3], "switch") ? start_echo() : -1;
	int fd = open(argv[1], O_RDONLY | (cached ? 0 : O_DIRECT));
	long blocks = lseek(fd, 0, SEEK_END) / BLOCK;
	size_t count = MAX(strtoul(argv[2], NULL, 10), 10), best = count / 10;
	scoped_free uint64_t *times = alloc_zeroed(count, sizeof(*times));
	aio_context_t context = 0;
	uint64_t sum = 0;

	if (blocks < 1 || syscall(SYS_io_setup, BATCH, &context))
		return 1;
	for (size_t i = 0; i < count; i++) {
		if (echo >= 0)
			times[i] = switch_batch(echo);
		else if (is_other)
			times[i] = other_batch();
		else
			times[i] = cached ? read_batch(fd) : submit_batch(context, fd, blocks);
	}
	qsort(times, count, sizeof(*times), compare_numbers);
	for (size_t i = 0; i < best; i++)
		sum += times[i];
	printf("%.0f\n", (double)sum / (double)best);
	return 0;
}
