#include "record/output/converter.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/system.h"

#define CONVERTER "blktape-convert"

/* A folder gets a set for each device. */
static char *output_of(const struct options *options)
{
	if (options->name && (!options->folder || *options->name == '/'))
		return alloc_string(options->name);
	return alloc_printf("%s/%s", options->folder ? options->folder : ".",
			    options->name ? options->name : "");
}

int converter_start(pid_t *converter, const struct options *options, struct error *err)
{
	scoped_free char *program = system_find_sibling(CONVERTER);
	scoped_free char *output = output_of(options);
	char *words[] = { "blktrace",
			  "--to=blktrace",
			  "--force",
			  "-o",
			  output,
			  "-",
			  strcmp(output, "-") ? "--split" : NULL,
			  NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (options->folder && mkdir(options->folder, 0755) && errno != EEXIST)
		return fail_errno(err, "cannot create the folder %s", options->folder);
	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(err, "cannot make a pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);

	int refusal = posix_spawnp(converter, program, &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	dup2(ends[1], STDOUT_FILENO);
	close(ends[0]);
	close(ends[1]);
	return refusal ? fail(err, refusal, "blktrace's files need " CONVERTER ": %s",
			      strerror(refusal))
		       : 0;
}

int converter_finish(pid_t converter, struct error *err)
{
	int status = 0;

	if (!converter)
		return 0;
	dup2(STDERR_FILENO, STDOUT_FILENO);
	waitpid(converter, &status, 0);
	return status ? fail(err, EIO, "the trace was not written whole") : 0;
}
