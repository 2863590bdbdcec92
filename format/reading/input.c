#include "format/reading/input.h"

#include <fcntl.h>
#include <poll.h>

#include "format/reading/packing.h"

/* A look at a header reads little; a pass over the file reads much at a time. */
#define FIRST_READ (4 * KIB)
#define LATER_READ (64 * KIB)

int input_open(struct input *input, const char *path, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");

	*input = (struct input){
		.path = alloc_string(is_stdin ? "standard input" : path),
		.is_stdin = is_stdin,
		.fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
	};
	if (input->fd < 0 || fstat(input->fd, &input->stat))
		return fail_errno(err, "cannot open %s", input->path);
	if (isatty(input->fd))
		return fail(err, EINVAL, "%s is a terminal; pipe a trace in, or name one",
			    input->path);
	input->is_stream = is_stdin || !S_ISREG(input->stat.st_mode);
	vec_reserve(&input->buffer, FIRST_READ);
	return 0;
}

void input_close(struct input *input)
{
	if (input->path && input->packing)
		packing_close(input->packing);
	else if (input->path && input->fd >= 0)
		close(input->fd);
	free(input->path);
	vec_free(&input->buffer);
	input->path = NULL;
}

static ssize_t read_some(struct input *input, void *place, size_t size, struct error *err)
{
	if (input->packing)
		return packing_read(input->packing, place, size, err);

	ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, place, size));
	return got < 0 ? fail_errno(err, "cannot read %s", input->path) : got;
}

int input_want(struct input *input, size_t size, struct error *err)
{
	byte_vec *buffer = &input->buffer;

	if (likely(input_available(input) >= size) || input->at_end)
		return 0;

	buffer->count = input_available(input);
	memmove(buffer->at, input_data(input), buffer->count);
	input->start = 0;
	/* Twice the size, so that repeated look-aheads do not each move the buffer. */
	vec_reserve(buffer, input->offset ? MAX(2 * size, LATER_READ) : size);

	while (buffer->count < size && !input->at_end) {
		ssize_t got = read_some(input, buffer->at + buffer->count,
					buffer->capacity - buffer->count, err);

		if (got < 0)
			return (int)got;
		buffer->count += got;
		input->at_end = !got;
	}
	return 0;
}

bool input_ready(const struct input *input, size_t size, int timeout_ms)
{
	struct pollfd watched = { .fd = input->fd, .events = POLLIN };

	return input_available(input) >= size || input->at_end || S_ISREG(input->stat.st_mode) ||
	       poll(&watched, 1, timeout_ms) > 0;
}

int input_seek(struct input *input, uint64_t offset, struct error *err)
{
	/* Standard input may have been opened anywhere in its file, so move relative to that. */
	uint64_t position = input->offset + input_available(input);

	if (lseek(input->fd, (off_t)(offset - position), SEEK_CUR) < 0)
		return fail_errno(err, "cannot seek in %s", input->path);
	input->offset = offset;
	input->buffer.count = input->start = 0;
	input->at_end = false;
	return 0;
}
