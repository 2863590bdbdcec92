#include "common/program.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

#include "common/text.h"

static void print_version(FILE *stream, struct argp_state *state)
{
	(void)state;
	fprintf(stream, "%s version %s\n", program_invocation_short_name, BLKTAPE_VERSION);
}

static error_t parse_short_help(int key, char *value, struct argp_state *state)
{
	(void)value;
	if (key == 'h')
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
	return ARGP_ERR_UNKNOWN;
}

const struct argp short_help_options = {
	.options = (const struct argp_option[]){ { .key = 'h', .flags = OPTION_HIDDEN }, { 0 } },
	.parser = parse_short_help,
};

void program_start(void)
{
	struct rlimit files;

	argp_program_version_hook = print_version;
	argp_err_exit_status = EXIT_USAGE;
	signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and is reported */

	/* A trace has a file for each CPU, and a classic one has that many for each device. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

bool program_is_called(const char *name)
{
	return !strcmp(program_invocation_short_name, name);
}

void program_say(const char *format, ...)
{
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	scoped_free char *printable = text_printable(message);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, printable);
}

void program_warn(const char *message)
{
	program_say("warning: %s", message);
}

int program_finish(int result, bool damaged, struct error *err)
{
	if ((fflush(stdout) || ferror(stdout)) && result >= 0)
		result = fail_errno(err, "cannot write to standard output");
	if (result >= 0)
		return damaged ? EXIT_DAMAGED : EXIT_DONE;
	if (result != -EPIPE)
		program_say("%s", err->text);
	return EXIT_FAILED;
}
