/* What the fuzzers share. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>

#include "format/reading/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in memory that holds these bytes until the next call. */
static inline char *fuzz_file(const void *data, size_t size)
{
	static char path[32];
	static int fd;

	if (!fd) {
		fd = memfd_create("fuzz", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	if (ftruncate(fd, 0) || pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	return path;
}

/* Follows every pointer, so that the sanitizer sees a bad one. */
static inline void fuzz_touch(const struct event *event, const struct trace_info *info)
{
	volatile size_t sum = strlen(event->task->comm) + strlen(event->task->cgroup);

	if (event->device != NO_DEVICE)
		sum += strlen(info->devices.at[event->device].name);
	else if (kind_of(event)->place != PLACE_ANY)
		abort();
	if (event->origin)
		sum += strlen(event->origin->path) + strlen(event->origin->kernel_stack);
	if (event->payload)
		sum += event->payload->data[event->payload->size - 1];
	(void)sum;
}

static inline void reader_close_indirect(struct reader **reader)
{
	reader_close(*reader);
}

/* Reads a trace from `since` on. */
static inline void fuzz_read_as(const void *data, size_t size, uint64_t since,
				const struct dialect *dialect)
{
	char *path = fuzz_file(data, size);
	scoped(reader_close_indirect) struct reader *reader = NULL;
	const struct event *events;
	struct error err;

	if (reader_open(&(string_vec){ .at = &path, .count = 1 },
			&(struct reader_options){ .dialect = dialect }, &reader, &err) < 0)
		return;
	if (since)
		reader_seek(reader, since, 0);
	for (int count; (count = reader_next(reader, &events, &err)) > 0;)
		for (int i = 0; i < count; i++)
			fuzz_touch(&events[i], reader_info(reader));
}

static inline void fuzz_read(const void *data, size_t size, uint64_t since)
{
	fuzz_read_as(data, size, since, NULL);
}
