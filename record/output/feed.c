#include "record/output/feed.h"

#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/program.h"
#include "common/system.h"

#define ANALYZER "blktape-analyze"
#define INTERVAL "15"
#define PIPE_SIZE MIB
#define BACKLOG_LIMIT (16 * MIB)
#define BETWEEN_STARTS (10 * NS_PER_S)
#define FINISH_PATIENCE_MS 10000

int feed_check(const char *path, struct error *err)
{
	scoped_free char *copy = path ? alloc_string(path) : NULL;
	struct stat status;

	if (path && !stat(path, &status) && S_ISDIR(status.st_mode))
		return fail(err, EISDIR,
			    "%s is a folder; --metrics takes a file, such as %s/blktape.prom", path,
			    path);
	if (!path)
		return 0;

	/* One in /run is gone after each boot, so a missing folder is made. */
	char *folder = dirname(copy);
	if (access(folder, F_OK))
		folder = dirname(folder);
	return faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS)
		       ? fail_errno(err, "cannot write %s", path)
		       : 0;
}

static void push(struct feed *feed)
{
	byte_vec *backlog = &feed->backlog;
	ssize_t sent = backlog->count ? write(feed->pipe, backlog->at, backlog->count) : 0;

	if (sent > 0) {
		backlog->count -= sent;
		memmove(backlog->at, backlog->at + sent, backlog->count);
	}
	feed->is_broken |= (sent < 0 && errno != EAGAIN) || backlog->count > BACKLOG_LIMIT;
}

static ssize_t take(void *cookie, const char *data, size_t size)
{
	struct feed *feed = cookie;

	if (!feed->is_broken) {
		bytes_append(&feed->backlog, data, size);
		push(feed);
	}
	return (ssize_t)size;
}

/* It inherits our blocked signals, so a Ctrl-C leaves it reading to the end. */
static int start_reader(struct feed *feed, struct error *err)
{
	scoped_free char *program = system_find_sibling(ANALYZER);
	scoped_free char *output = alloc_printf("--output=%s", feed->path);
	scoped_free char *copy = alloc_string(feed->path);
	char *words[] = { ANALYZER, "metrics", output, INTERVAL, "-", NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	mkdir(dirname(copy), 0755);
	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(err, "cannot make a pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);

	int refusal = posix_spawnp(&feed->reader, program, &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	if (refusal) {
		close(ends[1]);
		return fail(err, refusal, "--metrics needs " ANALYZER ": %s", strerror(refusal));
	}
	feed->pipe = ends[1];
	fcntl(feed->pipe, F_SETFL, O_NONBLOCK);
	fcntl(feed->pipe, F_SETPIPE_SZ, PIPE_SIZE);
	feed->is_broken = false;
	feed->stream = allocated(fopencookie(feed, "w", (cookie_io_functions_t){ .write = take }));
	return writer_mirror(feed->writer, feed->stream, err);
}

void feed_free(struct feed *feed)
{
	if (!feed->stream)
		return;
	fclose(feed->stream);
	feed->stream = NULL;
	close(feed->pipe);
	vec_free(&feed->backlog);
}

static bool has_reader(struct feed *feed)
{
	if (feed->reader && waitpid(feed->reader, NULL, WNOHANG))
		feed->reader = 0;
	return feed->reader;
}

int feed_tend(struct feed *feed, uint64_t now, struct error *err)
{
	if (feed->path && !feed->stream && !has_reader(feed) && now >= feed->next_start) {
		bool is_first = !feed->next_start;
		int result = start_reader(feed, err);

		feed->next_start = now + BETWEEN_STARTS;
		if (is_first)
			TRY(result);
		else if (result < 0)
			program_warn(err->text);
	}
	if (!feed->stream)
		return 0;
	fflush(feed->stream);
	push(feed);
	if (!feed->is_broken)
		return 0;
	program_say("warning: the writer of %s has ended or fallen behind; its counters will start "
		    "again",
		    feed->path);
	feed_free(feed);
	return writer_mirror(feed->writer, NULL, err);
}

int feed_finish(struct feed *feed, uint64_t stop_time, struct error *err)
{
	if (!feed->stream)
		return 0;
	TRY(writer_finish_mirror(feed->writer, stop_time, err));
	for (int waited = 0; has_reader(feed) && waited < FINISH_PATIENCE_MS; waited++) {
		if (feed->backlog.count && !feed->is_broken)
			push(feed);
		else
			feed_free(feed);
		usleep(1000);
	}
	return 0;
}
