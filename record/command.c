#include "record/command.h"

#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "common/program.h"
#include "common/values.h"

#define STOP_PATIENCE_MS 3000

int command_check(const char *name, struct error *err)
{
	scoped(strings_free) string_vec folders = { 0 };
	const char *search = getenv("PATH");

	if (strchr(name, '/'))
		return access(name, X_OK) ? fail_errno(err, "cannot run %s", name) : 0;
	parse_list(search ? search : "/bin:/usr/bin", ":", &folders);
	vec_for_each(folder, &folders) {
		scoped_free char *path = alloc_printf("%s/%s", *folder, name);

		if (!access(path, X_OK))
			return 0;
	}
	return fail(err, ENOENT, "cannot run %s: there is no such command in PATH", name);
}

int command_start(struct command *command, char **argv, bool keep_stdout, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	if (!keep_stdout)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);

	command->name = argv[0];
	errno = posix_spawnp(&command->pid, argv[0], &actions, &attributes, argv, environ);
	int result = errno ? fail_errno(err, "cannot run %s", argv[0]) : 0;

	if (result)
		command->pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return result;
}

bool command_has_ended(struct command *command)
{
	int status;

	if (!command->pid || waitpid(command->pid, &status, WNOHANG) <= 0)
		return false;
	command->pid = 0;
	if (WIFSIGNALED(status))
		program_say("%s was ended by a signal: %s", command->name,
			    strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status))
		program_say("%s exited with status %d", command->name, WEXITSTATUS(status));
	return true;
}

void command_stop(struct command *command)
{
	if (!command->pid)
		return;
	kill(command->pid, SIGTERM);
	for (int waited = 0; waited < STOP_PATIENCE_MS; waited += 10) {
		if (waitpid(command->pid, NULL, WNOHANG))
			return;
		usleep(10000);
	}
	program_say("%s is still running, as process %d", command->name, command->pid);
}
