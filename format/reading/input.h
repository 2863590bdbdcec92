/* A file, a part of one or a pipe, read through a buffer that can look ahead. */
#pragma once

#include <sys/stat.h>

#include "common/error.h"
#include "common/vec.h"

#define TO_THE_END UINT64_MAX

struct input;
struct packing;

/* What a layer of packing does in place of a descriptor; see packing.h. */
struct unpacker {
	ssize_t (*read)(struct packing *packing, void *place, size_t size, struct error *err);
	void (*rest)(struct packing *packing);
	void (*rewind)(struct packing *packing);
	void (*open_again)(const struct packing *packing, struct input *copy);
	void (*close)(struct packing *packing);
};

struct input {
	char *path; /* for messages */
	/* It has one of these two. */
	struct descriptor *descriptor;
	struct packing *packing;
	const struct unpacker *unpacker; /* with a packing, as is the next */
	const struct input *packed;
	struct stat stat;
	uint64_t first, size; /* its part of a regular file */
	uint64_t offset;      /* of input_data(), within that */
	bool is_stdin, at_end;
	bool is_stream; /* its path does not lead to it again */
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

/* Reads to the end, so that a checksum there is checked. */
int input_skip_rest(struct input *input, struct error *err);

/* At its end: frees its buffers. */
void input_rest(struct input *input);

/* Whether it comes from a regular file, packed or not. The next two need that. */
bool input_can_rewind(const struct input *input);

/* It also rests until it is read again. */
void input_rewind(struct input *input);
void input_open_again(const struct input *input, struct input *copy);

/* For a regular file that is not packed. */
void input_seek(struct input *input, uint64_t offset);
void input_open_part(const struct input *whole, uint64_t first, uint64_t size, struct input *part);

/* An unnamed file, in memory or in $TMPDIR, for the next function. */
int input_open_store(struct input *store, bool is_in_memory, struct error *err);

/* Moves the rest of `input` to the end of the store, and opens that part under the same path. */
int input_move_to_store(struct input *input, struct input *store, struct input *part,
			struct error *err);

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

/* The file or the pipe inside all layers. */
static inline const struct input *input_unwrapped(const struct input *input)
{
	return input->packed ? input_unwrapped(input->packed) : input;
}
