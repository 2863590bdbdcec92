/*
 * victim MODE FILE SECONDS: repeats one kind of operation, and prints the longest that a call took.
 *
 * The modes are commit (a write and an fdatasync), read (direct), overwrite (direct), write
 * (buffered), mmap, and swapped (cached reads into 48 MiB of memory).
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "common/base.h"

#define BLOCK 4096ul
#define BLOCKS 1024
#define STRIDE 37
#define PIECE (256 * KIB)
#define PIECES 192
#define PAUSE_US 5000

struct work {
	const char *mode;
	int file;
	char *buffer;
	const volatile char *mapped;
};

static bool is_mode(const struct work *work, const char *mode)
{
	return !strcmp(work->mode, mode);
}

static double milliseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static bool operate(const struct work *work, uint64_t turn)
{
	off_t offset = (off_t)(turn * STRIDE % BLOCKS * BLOCK);

	if (is_mode(work, "commit"))
		return turn % 2 ? !fdatasync(work->file)
				: write(work->file, work->buffer, BLOCK) > 0;
	if (is_mode(work, "read"))
		return pread(work->file, work->buffer, BLOCK, offset) > 0;
	if (is_mode(work, "write") || is_mode(work, "overwrite"))
		return pwrite(work->file, work->buffer, BLOCK, offset) > 0;
	if (is_mode(work, "swapped"))
		return pread(work->file, work->buffer + turn * STRIDE % PIECES * PIECE, PIECE, 0) >
		       0;
	*work->buffer = work->mapped[offset];
	return true;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	struct work work = { .mode = argv[1] };
	size_t size = is_mode(&work, "swapped") ? PIECES * PIECE : BLOCK;
	bool is_direct = is_mode(&work, "read") || is_mode(&work, "overwrite");

	work.file = open(argv[2], O_RDWR | O_CREAT | (is_direct ? O_DIRECT : 0), 0600);
	work.buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	work.mapped = mmap(NULL, BLOCKS * BLOCK, PROT_READ, MAP_SHARED, work.file, 0);
	if (work.buffer == MAP_FAILED || work.mapped == MAP_FAILED) {
		perror(argv[2]);
		return 1;
	}
	memset(work.buffer, 1, size);
	madvise((void *)work.mapped, BLOCKS * BLOCK, MADV_RANDOM);

	double end = milliseconds() + 1e3 * strtod(argv[3], NULL), worst = 0;
	unsigned count = 0, failed = 0;
	for (double start; (start = milliseconds()) < end; usleep(PAUSE_US)) {
		if (!operate(&work, count++))
			failed++;

		double taken = milliseconds() - start;
		worst = MAX(worst, taken);
	}
	printf("%u operations, %u failed, worst %.1f ms\n", count, failed, worst);
	return 0;
}
