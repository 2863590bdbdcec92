/* Option values. Each parser ignores spaces around the value and returns false for junk. */
#pragma once

#include <argp.h>

#include "common/error.h"
#include "common/vec.h"

bool parse_number(const char *text, int base, uint64_t max, uint64_t *number);

/* A decimal count of `unit_ns`, or of the unit that follows it: ns, us, ms, s, m, h or d. Also
 * "1h30m". */
bool parse_duration(const char *text, uint64_t unit_ns, uint64_t *ns);

/* A decimal count of `unit` bytes, or of the unit that follows it: K, M, G or T (binary). */
bool parse_size(const char *text, uint64_t unit, uint64_t *bytes);

/* Adds the items of a list to `items`, without the spaces around them or empty ones. */
void parse_list(const char *text, const char *separators, string_vec *items);

/* The same for devices, where "8,0" is one. */
void parse_devices(const char *text, string_vec *devices);

/* "8:0" or "8,0". */
bool parse_device_number(const char *text, uint64_t *major, uint64_t *minor);

/* Adds the lines of a small text file in the same way. `what` names its purpose in messages. */
int read_lines(const char *path, const char *what, string_vec *lines, struct error *err);

/*
 * Which of `choices`, a list such as "a, b", the value is in any letter case. Else a usage error.
 */
unsigned option_choice(const struct argp_state *state, const char *option, const char *value,
		       const char *choices);
