#include "common/outfile.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/sendfile.h>

/* The one set that a signal must tidy away. */
static struct outfiles *volatile unfinished;

static void undo(const struct outfiles *set)
{
	vec_for_each(file, &set->files)
		if (file->temporary)
			unlink(file->temporary);
		else if (file->was_empty)
			(void)!truncate(file->path, 0);
}

/* An existing file keeps its mode, unless what it gets is private. */
static void restrict_mode(const struct outfiles *set, int fd)
{
	if (set->mode)
		fchmod(fd, set->mode);
}

static void die_tidily(int signal_number)
{
	if (unfinished)
		undo(unfinished);
	raise(signal_number);
}

static void tidy_up_on_signals(struct outfiles *set)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
	const struct sigaction action = { .sa_handler = die_tidily, .sa_flags = SA_RESETHAND };

	unfinished = set;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct sigaction current;

		if (!sigaction(signals[i], NULL, &current) && current.sa_handler == SIG_DFL)
			sigaction(signals[i], &action, NULL);
	}
}

static bool stat_is_listed(const stat_vec *list, const struct stat *file)
{
	vec_for_each(listed, list)
		if (listed->st_dev == file->st_dev && listed->st_ino == file->st_ino)
			return true;
	return false;
}

static FILE *open_temporary(const struct outfiles *set, struct outfile *file)
{
	scoped_free char *path = alloc_string(file->path);
	char *temporary = alloc_printf("%s/.blktape-XXXXXX", dirname(path));
	int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd < 0) {
		free(temporary);
		return NULL;
	}

	mode_t mask = umask(0);
	umask(mask);
	fchmod(fd, (set->mode ? set->mode : 0666) & ~mask);
	file->temporary = temporary;
	return fdopen(fd, "w");
}

static int check_target(const struct outfiles *set, const char *path, const struct stat *existing,
			struct error *err)
{
	if (S_ISBLK(existing->st_mode))
		return fail(err, EINVAL, "%s is a block device; name a file", path);
	if (!S_ISREG(existing->st_mode))
		return 0;
	if (set->inputs && stat_is_listed(set->inputs, existing))
		return fail(err, EEXIST, "%s is an input; choose another name for the output",
			    path);
	if (!set->replace)
		return fail(err, EEXIST, "%s exists; choose another name, or use --force", path);
	return 0;
}

int outfiles_create(struct outfiles *set, const char *path, FILE **stream, struct error *err)
{
	if (!strcmp(path, "-")) {
		*stream = stdout;
		return 0;
	}

	struct stat existing;
	bool exists = !stat(path, &existing);
	if (exists)
		TRY(check_target(set, path, &existing, err));

	/* Replace what a link points to, such as the file behind /dev/stdout, and not the link. */
	char *target = exists && S_ISREG(existing.st_mode) ? realpath(path, NULL) : NULL;
	struct outfile file = { .path = target ? target : alloc_string(path),
				.precious = target && set->precious ? set->precious(path) : NULL };

	vec_for_each(other, &set->files)
		if ((other->temporary || other->was_empty) && !strcmp(other->path, file.path)) {
			free(file.path);
			return fail(err, EEXIST, "%s is named for two outputs", path);
		}

	unfinished = NULL; /* the array may move */
	file.was_empty = exists && !set->is_atomic && S_ISREG(existing.st_mode) &&
			 !existing.st_size && !access(path, W_OK);
	file.stream = exists && (!target || file.was_empty) ? fopen(path, "we")
							    : open_temporary(set, &file);
	if (file.stream && file.was_empty)
		restrict_mode(set, fileno(file.stream));
	int result = file.stream ? 0 : fail_errno(err, "cannot create %s", path);

	*vec_add(&set->files) = file;
	tidy_up_on_signals(set);
	*stream = file.stream;
	return result;
}

int outfiles_supersede(struct outfiles *set, const char *path, struct error *err)
{
	struct stat existing;

	if (!stat(path, &existing))
		TRY(check_target(set, path, &existing, err));
	*vec_add(&set->superseded) = alloc_string(path);
	return 0;
}

/* Room is reserved first, so that a full disk leaves the old content alone. */
static int copy_over(const char *source_path, int target)
{
	scoped_fd int source = open(source_path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (source < 0 || fstat(source, &status))
		return -1;
	if (status.st_size && fallocate(target, FALLOC_FL_KEEP_SIZE, 0, status.st_size) &&
	    errno != EOPNOTSUPP)
		return -1;
	for (off_t done = 0; done < status.st_size;)
		if (sendfile(target, source, &done, status.st_size - done) <= 0)
			return -1;
	return ftruncate(target, status.st_size);
}

/* An existing file keeps its inode, because the caller may have it open. */
static int give_name(const struct outfiles *set, struct outfile *file, struct error *err)
{
	scoped_fd int existing =
		set->is_atomic ? -1
			       : open(file->path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char *temporary = file->temporary;

	if (existing >= 0)
		restrict_mode(set, existing);
	if (existing >= 0 ? copy_over(temporary, existing) : rename(temporary, file->path))
		return fail_errno(err, "cannot create %s", file->path);
	file->temporary = NULL;
	if (existing >= 0)
		unlink(temporary);
	free(temporary);
	return 0;
}

static bool have_same_content(const char *first_path, const char *second_path)
{
	scoped_input FILE *first = fopen(first_path, "re");
	scoped_input FILE *second = fopen(second_path, "re");
	char ours[BUFSIZ], theirs[BUFSIZ];

	while (first && second) {
		size_t size = fread(ours, 1, sizeof(ours), first);

		if (fread(theirs, 1, sizeof(theirs), second) != size ||
		    memcmp(ours, theirs, size) != 0)
			return false;
		if (!size)
			return !ferror(first) && !ferror(second);
	}
	return false;
}

static bool is_written(const struct outfiles *set, const char *path)
{
	scoped_free char *real = realpath(path, NULL);

	vec_for_each(file, &set->files)
		if (real && !strcmp(file->path, real))
			return true;
	return false;
}

int outfiles_commit(struct outfiles *set, struct error *err)
{
	vec_for_each(file, &set->files) {
		bool failed = ferror(file->stream);

		failed |= fclose(file->stream) != 0;
		file->stream = NULL;
		if (failed)
			return fail_errno(err, "cannot write %s", file->path);
		/* The same command may be run twice. */
		if (file->precious && !have_same_content(file->temporary, file->path))
			return fail(err, EEXIST,
				    "%s is %s; choose another name for the output, or replace it "
				    "with --force",
				    file->path, file->precious);
	}
	vec_for_each(path, &set->superseded)
		if (!is_written(set, *path))
			unlink(*path);
	vec_for_each(file, &set->files) {
		if (file->temporary)
			TRY(give_name(set, file, err));
		file->was_empty = false;
	}
	return 0;
}

void outfiles_free(struct outfiles *set)
{
	vec_for_each(file, &set->files)
		if (file->stream)
			fclose(file->stream);
	undo(set);
	unfinished = NULL;
	vec_for_each(file, &set->files) {
		free(file->path);
		free(file->temporary);
	}
	vec_free(&set->files);
	strings_free(&set->superseded);
}

int scratch_descriptor(struct error *err)
{
	const char *folder = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
	scoped_free char *name = alloc_printf("%s/blktape-XXXXXX", folder);
	int fd = mkostemp(name, O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "cannot create a temporary file in %s", folder);
	unlink(name);
	return fd;
}

int scratch_file(FILE **stream, char **path, struct error *err)
{
	int fd = scratch_descriptor(err);

	TRY(fd);
	*stream = allocated(fdopen(fd, "w"));
	free(*path);
	*path = alloc_printf("/proc/self/fd/%d", fd);
	return 0;
}
