/* A file or a pipe, read through a buffer that can look ahead. */
#pragma once

#include <sys/stat.h>

#include "common/error.h"
#include "common/vec.h"

struct input {
	char *path; /* for messages */
	int fd;
	struct packing *packing; /* what unpacks it, or NULL; see packing.h */
	struct stat stat;
	uint64_t offset; /* of input_data() */
	bool is_stdin, at_end;
	bool is_stream; /* it cannot be opened again */
	byte_vec buffer;
	size_t start; /* in the buffer */
};

/* "-" is standard input. Close it even if this fails. */
int input_open(struct input *input, const char *path, struct error *err);
void input_close(struct input *input);

/* Makes `size` bytes available, or all that remain. */
int input_want(struct input *input, size_t size, struct error *err);

/* Whether input_want() would return within `timeout_ms`. */
bool input_ready(const struct input *input, size_t size, int timeout_ms);

/* For a regular file only. */
int input_seek(struct input *input, uint64_t offset, struct error *err);

static inline const uint8_t *input_data(const struct input *input)
{
	return input->buffer.at + input->start;
}

static inline size_t input_available(const struct input *input)
{
	return input->buffer.count - input->start;
}

static inline void input_consume(struct input *input, size_t size)
{
	input->start += size;
	input->offset += size;
}
