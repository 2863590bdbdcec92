#include "record/output/files.h"

#include <sys/statvfs.h>

struct output_file {
	struct output *output;
	FILE *stream; /* NULL once it is closed */
	char *path;
	struct spooled_file *spooled;
	uint64_t size;
};

int output_start(struct output *output, const struct destination *destination, uint64_t disk_limit,
		 struct error *err)
{
	struct statvfs filesystem;

	*output = (struct output){ .destination = destination,
				   .disk_limit = disk_limit,
				   .block_size = 4 * KIB };
	if (disk_limit && !statvfs(destination->folder, &filesystem))
		output->block_size = MIN(MAX(filesystem.f_frsize, 4 * KIB), 64 * KIB);
	output->spool = spool_create(SPOOL_STOPS);
	return output->spool ? 0 : fail_errno(err, "cannot start a thread");
}

/* A block more, for the filesystem's map of the file. */
static uint64_t disk_use(const struct output_file *file)
{
	return file->size ? roundup(file->size, file->output->block_size) + file->output->block_size
			  : 0;
}

static void file_destroy(struct output_file *file)
{
	if (file->stream)
		fclose(file->stream);
	free(file->path);
	free(file);
}

/* Old segments go before the bytes that need their room are written. */
static int make_room(struct output *output, struct output_file *growing, size_t size)
{
	output->disk_used -= disk_use(growing);
	growing->size += size;
	output->disk_used += disk_use(growing);
	while (output->disk_used > output->disk_limit) {
		struct output_file *oldest = output->files.at[0];

		if (oldest == growing)
			return -EFBIG;
		spool_remove(output->spool, oldest->path);
		output->disk_used -= disk_use(oldest);
		file_destroy(oldest);
		memmove(output->files.at, output->files.at + 1,
			--output->files.count * sizeof(void *));
	}
	return 0;
}

static ssize_t write_file(void *cookie, const char *data, size_t size)
{
	struct output_file *file = cookie;
	int result = file->output->disk_limit ? make_room(file->output, file, size) : 0;

	errno = -(result ? result : spool_write(file->output->spool, file->spooled, data, size));
	return errno ? 0 : (ssize_t)size;
}

static int close_file(void *cookie)
{
	struct output_file *file = cookie;

	spool_sync_and_close(file->output->spool, file->spooled);
	file->stream = NULL;
	return 0;
}

static void close_all(struct output *output)
{
	vec_for_each(file, &output->files)
		if ((*file)->stream)
			fclose((*file)->stream);
}

static int open_stream(void *context, unsigned stream, FILE **opened, const char **name,
		       struct error *err)
{
	struct output *output = context;
	const char *base = output->destination->base;
	scoped_free char *path = !base ? alloc_string("to standard output")
				 : output->disk_limit
					 ? member_segment_path(base, ++output->segments)
					 : member_path(base, stream);
	int fd = !base ? STDOUT_FILENO : output->has_begun ? 0 : destination_create(path, err);

	TRY(fd);
	if (output->disk_limit)
		close_all(output);

	struct output_file *file = *vec_add(&output->files) = alloc_one(struct output_file);
	*file = (struct output_file){ .output = output,
				      .path = alloc_string(path),
				      .spooled = alloc_one(struct spooled_file) };
	file->spooled->fd = fd;
	if (base && output->has_begun)
		spool_create_file(output->spool, file->spooled, path);
	*opened = file->stream = allocated(fopencookie(
		file, "w", (cookie_io_functions_t){ .write = write_file, .close = close_file }));
	*name = file->path;
	return 0;
}

struct writer_output output_for_writer(struct output *output)
{
	return (struct writer_output){
		.open = open_stream,
		.context = output,
		.split = !output->destination->is_one_file && !output->disk_limit,
		.rotates = output->disk_limit,
	};
}

static int await_spool(struct output *output, struct error *err)
{
	const char *base = output->destination->base;

	errno = -spool_wait(output->spool);
	return errno ? fail_errno(err, "cannot write %s", base ? base : "to standard output") : 0;
}

int output_begin(struct output *output, struct error *err)
{
	output->has_begun = true;
	return await_spool(output, err);
}

int output_finish(struct output *output, struct error *err)
{
	close_all(output);
	return await_spool(output, err);
}

void output_discard(struct output *output)
{
	vec_for_each(file, &output->files)
		if (output->destination->base)
			unlink((*file)->path);
}

void output_free(struct output *output)
{
	close_all(output);
	vec_for_each(file, &output->files)
		file_destroy(*file);
	vec_free(&output->files);
	spool_destroy(output->spool);
}
