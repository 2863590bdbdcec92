/* What the programs share: start-up, messages on stderr and exit statuses. */
#pragma once

#include <argp.h>

#include "common/error.h"

/* Where blktape-watch.service keeps it. */
#define SERVICE_HISTORY "/var/lib/blktape"

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_DAMAGED = 3,
	EXIT_RULE_BROKEN = 4,
};

void program_start(void);

/* Whether it was started by that name, as through one of the links for blktrace's scripts. */
bool program_is_called(const char *name);

/* -h for --help, in the programs where blktrace has given it no other meaning. */
extern const struct argp short_help_options;

/* One line on stderr, after the program's name. Names in it are made harmless. */
void program_say(const char *format, ...) printf_like(1);
void program_warn(const char *message);

/* Checks that stdout was written, prints the error if there is one, and gives the exit status. */
int program_finish(int result, bool damaged, struct error *err);
