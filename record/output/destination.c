#include "record/output/destination.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "common/values.h"
#include "format/native/writer.h"
#include "format/reading/locate.h"

static char *default_name(const struct options *options, const struct trace_info *info)
{
	return alloc_string(options->names_one_device ? info->devices.at[0].name : info->host);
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
	return fail(err, EACCES, "cannot write to the folder %s: %s; %schoose another with -D",
		    folder, strerror(errno), geteuid() ? "run it with sudo, or " : "");
}

int destination_plan(struct destination *destination, const struct options *options,
		     const struct trace_info *info, struct error *err)
{
	bool is_piped = options->name && !strcmp(options->name, "-");

	if (is_piped || options->acts_as_blktrace) {
		destination->is_one_file = true;
		if (is_piped && isatty(STDOUT_FILENO))
			return fail(err, EINVAL,
				    "standard output is a terminal; redirect it, or pipe it to "
				    "blktape-parse -");
		return 0;
	}

	scoped_free char *given =
		options->name ? alloc_string(options->name) : default_name(options, info);
	scoped_free char *name = member_base(given);

	if (name[strlen(name) - 1] == '/')
		return fail(err, EINVAL, "-o %s is a folder; use -D for that", name);
	destination->is_one_file = strcmp(name, given) != 0;
	destination->base = options->folder && *name != '/'
				    ? alloc_printf("%s/%s", options->folder, name)
				    : alloc_string(name);
	destination->replaces = options->force && !options->flight;
	destination->saves_limit = options->keep_saves;

	scoped_free char *copy = alloc_string(destination->base);
	scoped(strings_free) string_vec existing = { 0 };

	destination->folder = alloc_string(dirname(copy));
	TRY(check_folder(destination->folder, options->folder, err));
	locate_existing(destination->base, CONTENT_NATIVE, &existing);
	if (existing.count && !options->force && !options->flight)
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

int destination_prepare(const struct destination *destination, struct error *err)
{
	scoped(strings_free) string_vec existing = { 0 };

	if (!destination->base)
		return 0;
	if (!mkdir(destination->folder, 0755)) {
		scoped_fd int fd =
			open(destination->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		hand_to_caller(fd);
	}
	if (destination->replaces)
		locate_existing(destination->base, CONTENT_NATIVE, &existing);
	vec_for_each(path, &existing)
		if (unlink(*path))
			return fail_errno(err, "cannot replace %s", *path);
	return 0;
}

void destination_free(struct destination *destination)
{
	free(destination->base);
	free(destination->folder);
}

int destination_create(const char *path, struct error *err)
{
	/* O_EXCL also refuses a symbolic link. */
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_errno(err, "cannot create %s", path);
	hand_to_caller(fd);
	return fd;
}
