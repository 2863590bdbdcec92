#include "format/reading/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include "common/outfile.h"
#include "format/reading/descriptors.h"

/* A look at a header reads little; a pass over the file reads much at a time. */
#define FIRST_READ (4 * KIB)
#define LATER_READ (64 * KIB)

/* `fd` is negative if it could not be opened. */
static int adopt(struct input *input, int fd, const char *path, struct error *err)
{
	input->size = TO_THE_END;
	vec_reserve(&input->buffer, 1);
	if (fd < 0)
		return fail_errno(err, "cannot open %s", input->path);
	fstat(fd, &input->stat);
	input->descriptor = descriptor_adopt(fd, &input->stat, path);
	return 0;
}

int input_open(struct input *input, const char *path, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");

	*input = (struct input){ .path = alloc_string(is_stdin ? "standard input" : path),
				 .is_stdin = is_stdin };
	TRY(adopt(input, is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC),
		  is_stdin ? NULL : path, err));
	if (isatty(input->descriptor->fd))
		return fail(err, EINVAL, "%s is a terminal; pipe a trace in, or name one",
			    input->path);
	input->is_stream = is_stdin || !S_ISREG(input->stat.st_mode);
	/* It may have been opened anywhere in its file. */
	if (is_stdin && S_ISREG(input->stat.st_mode)) {
		input->first = MIN(lseek(STDIN_FILENO, 0, SEEK_CUR), input->stat.st_size);
		input->stat.st_size -= (off_t)input->first;
	}
	return 0;
}

void input_close(struct input *input)
{
	if (input->packing)
		input->unpacker->close(input->packing);
	descriptor_release(input->descriptor);
	free(input->path);
	vec_free(&input->buffer);
	*input = (struct input){ 0 };
}

static ssize_t read_some(struct input *input, void *place, size_t size, struct error *err)
{
	uint64_t position = input->offset + input_available(input);
	ssize_t got;

	if (input->packing)
		return input->unpacker->read(input->packing, place, size, err);
	if (S_ISREG(input->stat.st_mode))
		got = TEMP_FAILURE_RETRY(descriptor_read_at(
			input->descriptor, place, MIN(size, sub_saturating(input->size, position)),
			input->first + position));
	else
		got = TEMP_FAILURE_RETRY(read(input->descriptor->fd, place, size));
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
	vec_reserve(buffer, input->offset ? MAX(2 * size, LATER_READ) : MAX(size, FIRST_READ));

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
	struct pollfd watched = { .fd = input_unwrapped(input)->descriptor->fd, .events = POLLIN };

	return input_available(input) >= size || input->at_end || input_can_rewind(input) ||
	       poll(&watched, 1, timeout_ms) > 0;
}

int input_skip_rest(struct input *input, struct error *err)
{
	do {
		input_consume(input, input_available(input));
		TRY(input_want(input, 1, err));
	} while (input_available(input));
	return 0;
}

void input_rest(struct input *input)
{
	vec_free(&input->buffer);
	vec_reserve(&input->buffer, 1);
	input->start = 0;
	if (input->packing)
		input->unpacker->rest(input->packing);
}

bool input_can_rewind(const struct input *input)
{
	return S_ISREG(input_unwrapped(input)->stat.st_mode);
}

void input_rewind(struct input *input)
{
	input_rest(input);
	input_seek(input, 0);
	if (input->packing)
		input->unpacker->rewind(input->packing);
}

void input_open_again(const struct input *input, struct input *copy)
{
	if (input->packing)
		input->unpacker->open_again(input->packing, copy);
	else
		input_open_part(input, 0, input->size, copy);
}

void input_seek(struct input *input, uint64_t offset)
{
	input->offset = offset;
	input->buffer.count = input->start = 0;
	input->at_end = false;
}

void input_open_part(const struct input *whole, uint64_t first, uint64_t size, struct input *part)
{
	*part = (struct input){ .path = alloc_string(whole->path),
				.descriptor = whole->descriptor,
				.stat = whole->stat,
				.first = whole->first + first,
				.size = size,
				.is_stream = whole->is_stream };
	part->stat.st_size = (off_t)MIN(size, sub_saturating(whole->stat.st_size, first));
	part->descriptor->users++;
	vec_reserve(&part->buffer, 1);
}

int input_open_store(struct input *store, bool is_in_memory, struct error *err)
{
	int fd = is_in_memory ? memfd_create("blktape", MFD_CLOEXEC) : scratch_descriptor(err);

	*store = (struct input){ .path = alloc_string("a temporary file") };
	return fd < 0 && !is_in_memory ? fd : adopt(store, fd, NULL, err);
}

int input_move_to_store(struct input *input, struct input *store, struct input *part,
			struct error *err)
{
	uint64_t first = store->stat.st_size;

	while (!input->at_end || input_available(input)) {
		TRY(input_want(input, LATER_READ, err));

		ssize_t done =
			write(store->descriptor->fd, input_data(input), input_available(input));
		if (done < 0)
			return fail_errno(err, "cannot keep a copy of %s in $TMPDIR", input->path);
		input_consume(input, done);
		store->stat.st_size += done;
	}
	input_open_part(store, first, store->stat.st_size - first, part);
	free(part->path);
	part->path = alloc_string(input->path);
	part->is_stream = input->is_stream;
	part->is_stdin = input->is_stdin;
	return 0;
}
