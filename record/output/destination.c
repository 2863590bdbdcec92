#include "record/output/destination.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "common/values.h"
#include "format/native/writer.h"
#include "format/reading/candidates.h"
#include "format/reading/replacing.h"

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

static bool needs_name(const struct destination *destination, const struct options *options,
		       const struct trace_info *info, const char *path)
{
	struct member_name name = member_name_parse(path);
	scoped_free char *plain = name_without_packer(path);
	bool is_of_cpu = false;

	if (strcmp(plain, path) != 0)
		return false;
	if (options->keep || destination->is_one_file)
		return options->keep && name.segment;
	vec_for_each(cpu, &info->cpus)
		is_of_cpu |= name.stream == *cpu;
	return is_of_cpu || name.stream == NO_CPU;
}

static int plan_replacement(struct destination *destination, const struct options *options,
			    const struct trace_info *info, struct error *err)
{
	scoped(candidates_free) struct candidates namesakes = { 0 };
	scoped_free char *single = member_path(destination->base, STREAM_ALL);
	string_vec *replaced = &destination->replaced;
	struct error ignored;

	replacing_find(destination->base, CONTENT_NATIVE, replaced);
	/* The user has named this very file. */
	if (destination->is_one_file && !options->keep &&
	    replacing_check(single, replaced, &ignored) < 0)
		*vec_add(replaced) = alloc_string(single);
	if (replaced->count && !options->force)
		return fail(err, EEXIST,
			    "%s exists; choose another name with -o, or replace it with --force",
			    replaced->at[0]);
	candidates_find_members(destination->base, CONTENT_NATIVE, &namesakes);
	vec_for_each(path, &namesakes.ranked[RANK_NATIVE])
		if (needs_name(destination, options, info, *path))
			TRY(replacing_check(*path, replaced, err));
	return 0;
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
	destination->is_one_file = options->is_watch || strcmp(name, given) != 0;
	destination->base = options->folder && *name != '/'
				    ? alloc_printf("%s/%s%s", options->folder,
						   options->history ? "incidents/" : "", name)
				    : alloc_string(name);
	destination->saves_limit = options->keep_saves;

	scoped_free char *copy = alloc_string(destination->base);

	destination->folder = alloc_string(dirname(copy));
	TRY(check_folder(options->history ? options->folder : destination->folder, options->folder,
			 err));
	return options->flight ? 0 : plan_replacement(destination, options, info, err);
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

static void make_folder(const char *path)
{
	if (mkdir(path, 0755))
		return;

	scoped_fd int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	hand_to_caller(fd);
}

int destination_prepare(const struct destination *destination, struct error *err)
{
	if (!destination->base)
		return 0;

	/* A watch's incidents are in a folder within the one that was named. */
	scoped_free char *parent = alloc_string(destination->folder);
	make_folder(dirname(parent));
	make_folder(destination->folder);
	vec_for_each(path, &destination->replaced)
		if (unlink(*path))
			return fail_errno(err, "cannot replace %s", *path);
	return 0;
}

void destination_free(struct destination *destination)
{
	free(destination->base);
	free(destination->folder);
	strings_free(&destination->replaced);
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
