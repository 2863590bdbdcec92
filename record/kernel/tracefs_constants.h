/* Many tracepoints' descriptions name enum constants that only the kernel knows. */
#pragma once

#include "common/dict.h"

/*
 * Adds the kernel's own, and those of the modules that are named after the system. Values are ints.
 */
void constants_learn(struct dict *constants, const char *system);

/* The description with their values in place of their names, to free. */
char *constants_fill_in(const struct dict *constants, const char *format);
