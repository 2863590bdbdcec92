/* The command after "--". */
#pragma once

#include "common/error.h"

struct command {
	const char *name;
	pid_t pid; /* 0 when it is not running */
};

/* Catches a mistyped command before an old trace is replaced for it. */
int command_check(const char *name, struct error *err);

/* `keep_stdout` is false when the trace is written there. */
int command_start(struct command *command, char **argv, bool keep_stdout, struct error *err);

/* Says so on stderr if it failed. */
bool command_has_ended(struct command *command);

/* Asks it to end, and waits a little. */
void command_stop(struct command *command);
