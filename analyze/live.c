#include "analyze/live.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/system.h"

#define RECORDER "blktape-record"

static volatile sig_atomic_t recorder;

static void pass_on(int number)
{
	if (recorder)
		kill(recorder, number);
}

void live_outlast_interrupt(void)
{
	sigaction(
		SIGINT,
		&(struct sigaction){ .sa_handler = pass_on, .sa_flags = SA_RESETHAND | SA_RESTART },
		NULL);
}

static bool names_a_path(const string_vec *devices)
{
	struct stat status;

	vec_for_each(name, devices)
		if (!stat(*name, &status) && (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
			return true;
	return false;
}

int live_start(struct live *live, struct filter *filter, string_vec *traces, struct error *err)
{
	scoped(strings_free) string_vec words = { 0 };
	posix_spawn_file_actions_t actions;
	int ends[2];

	*vec_add(&words) = system_find_sibling(RECORDER);
	*vec_add(&words) = alloc_string("--quiet");
	*vec_add(&words) = alloc_string("--output=-");
	vec_for_each(option, &live->options)
		if (!filter->files.count || strcmp(*option, "--no-files") != 0)
			*vec_add(&words) = alloc_string(*option);
	vec_for_each(device, &filter->devices)
		*vec_add(&words) = alloc_printf("--dev=%s", *device);
	/* Only the recorder knows a path's devices, and it records no others. */
	if (names_a_path(&filter->devices))
		strings_free(&filter->devices);
	*vec_add(&words) = NULL;
	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(err, "cannot make a pipe");

	live->pipe = ends[0];
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	int refusal = posix_spawnp(&live->process, words.at[0], &actions, NULL, words.at, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (refusal)
		return fail(err, refusal, "--live needs " RECORDER ": %s", strerror(refusal));

	struct pollfd trace = { .fd = live->pipe, .events = POLLIN };
	poll(&trace, 1, -1);
	recorder = live->process;
	live_outlast_interrupt();
	*vec_add(traces) = alloc_printf("/proc/self/fd/%d", live->pipe);
	return trace.revents & POLLIN ? 0 : fail(err, EPIPE, "the recorder has ended");
}

void live_stop(struct live *live)
{
	char rest[4096];

	strings_free(&live->options);
	if (!live->process)
		return;
	recorder = 0;
	kill(live->process, SIGTERM);
	while (read(live->pipe, rest, sizeof(rest)) > 0)
		;
	close(live->pipe);
	waitpid(live->process, NULL, 0);
}
