/*
 * What a tracer adds to a system call. Prints the mean nanoseconds of the best tenth of the
 * batches.
 *
 *   submit DEVICE BATCHES        io_submit() of 64 random direct reads
 *   submit FILE BATCHES cached   64 reads from the page cache
 *   submit FILE BATCHES other    64 system calls that have nothing to do with files
 */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdio.h>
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

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	bool cached = argc > 3, is_other = cached && !strcmp(argv[3], "other");
	int fd = open(argv[1], O_RDONLY | (cached ? 0 : O_DIRECT));
	long blocks = lseek(fd, 0, SEEK_END) / BLOCK;
	size_t count = MAX(strtoul(argv[2], NULL, 10), 10), best = count / 10;
	scoped_free uint64_t *times = alloc_zeroed(count, sizeof(*times));
	aio_context_t context = 0;
	uint64_t sum = 0;

	if (blocks < 1 || syscall(SYS_io_setup, BATCH, &context))
		return 1;
	for (size_t i = 0; i < count; i++)
		times[i] = is_other ? other_batch()
			   : cached ? read_batch(fd)
				    : submit_batch(context, fd, blocks);
	qsort(times, count, sizeof(*times), compare_numbers);
	for (size_t i = 0; i < best; i++)
		sum += times[i];
	printf("%.0f\n", (double)sum / (double)best);
	return 0;
}
