#include "record/output.h"

#include <fcntl.h>
#include <libgen.h>

#include "common/values.h"
#include "format/locate.h"

static char *default_name(const struct options *options, const struct trace_info *info)
{
	bool named_one =
		info->devices.count == 1 && (options->devices.count || options->device_lists.count);

	return alloc_string(named_one ? info->devices.at[0].name : info->host);
}

static int check_folder(const char *folder, bool may_create, struct error *err)
{
	scoped_free char *copy = alloc_string(folder);
	scoped_free char *inside = alloc_printf("%s/.", folder);

	if (!faccessat(AT_FDCWD, inside, W_OK | X_OK, AT_EACCESS))
		return 0;
	if (errno == ENOENT && may_create &&
	    !faccessat(AT_FDCWD, dirname(copy), W_OK | X_OK, AT_EACCESS))
		return 0;
	return fail(err, EACCES, "cannot write to the folder %s: %s; choose another with -D",
		    folder, strerror(errno));
}

int output_plan(struct output *output, const struct options *options, const struct trace_info *info,
		struct error *err)
{
	if (options->name && !strcmp(options->name, "-")) {
		output->single = true;
		if (isatty(STDOUT_FILENO))
			return fail(err, EINVAL,
				    "standard output is a terminal; redirect it, or pipe it to "
				    "blktape-parse -");
		return 0;
	}

	scoped_free char *given =
		options->name ? alloc_string(options->name) : default_name(options, info);
	scoped_free char *name = writer_base_name(given);

	if (name[strlen(name) - 1] == '/')
		return fail(err, EINVAL, "-o %s is a folder; use -D for that", name);
	output->single = strcmp(name, given) != 0;
	output->base = options->folder && *name != '/'
			       ? alloc_printf("%s/%s", options->folder, name)
			       : alloc_string(name);
	output->force = options->force;

	scoped_free char *copy = alloc_string(output->base);
	scoped(strings_free) string_vec existing = { 0 };

	output->folder = alloc_string(dirname(copy));
	TRY(check_folder(output->folder, options->folder, err));
	locate_existing(output->base, CONTENT_NATIVE, &existing);
	if (existing.count && !output->force)
		return fail(err, EEXIST,
			    "%s exists; choose another name with -o, or replace it with --force",
			    existing.at[0]);
	return 0;
}

/* Whoever ran sudo will want to read the trace without it. */
static void hand_to_caller(int fd)
{
	const char *user = getenv("SUDO_UID");
	const char *group = getenv("SUDO_GID");
	uint64_t uid, gid;

	if (!geteuid() && user && group && parse_number(user, 10, UINT32_MAX, &uid) &&
	    parse_number(group, 10, UINT32_MAX, &gid))
		(void)!fchown(fd, uid, gid); /* some filesystems have no owners */
}

int output_prepare(struct output *output, struct error *err)
{
	scoped(strings_free) string_vec existing = { 0 };

	if (!output->base)
		return 0;
	if (!mkdir(output->folder, 0755)) {
		scoped_fd int fd =
			open(output->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		hand_to_caller(fd);
	}
	if (output->force)
		locate_existing(output->base, CONTENT_NATIVE, &existing);
	vec_for_each(path, &existing)
		if (unlink(*path))
			return fail_errno(err, "cannot replace %s", *path);
	return 0;
}

static int open_stream(void *context, unsigned stream, FILE **file, const char **name,
		       struct error *err)
{
	struct output *output = context;

	if (!output->base) {
		*file = stdout;
		*name = "to standard output";
		return 0;
	}

	scoped_free char *path = writer_file_name(output->base, stream);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno(err, "cannot create %s", path);
	hand_to_caller(fd);

	struct output_file *added = vec_add(&output->files);
	*file = added->stream = allocated(fdopen(fd, "w"));
	*name = added->path = alloc_string(path);
	return 0;
}

struct writer_output output_for_writer(struct output *output)
{
	return (struct writer_output){ .open = open_stream,
				       .context = output,
				       .split = !output->single };
}

int output_finish(struct output *output, struct error *err)
{
	vec_for_each(file, &output->files) {
		bool failed = fsync(fileno(file->stream)) && errno != EINVAL;

		failed |= fclose(file->stream) != 0;
		file->stream = NULL;
		if (failed)
			return fail_errno(err, "cannot write %s", file->path);
	}
	return 0;
}

void output_discard(struct output *output)
{
	vec_for_each(file, &output->files)
		unlink(file->path);
}

void output_free(struct output *output)
{
	vec_for_each(file, &output->files) {
		if (file->stream)
			fclose(file->stream);
		free(file->path);
	}
	vec_free(&output->files);
	free(output->base);
	free(output->folder);
}
