/*
 * Interned names, tasks and origins: one copy of each, so equal ones have the same address.
 *
 * A trace can name any number of files and processes, so their owner sweeps them from time to time.
 * First everyone who still refers to one marks it with a names_keep function. Then names_sweep()
 * frees the rest. A cache that is keyed by such an address must mark its keys, or be emptied.
 */
#pragma once

#include "common/dict.h"
#include "format/model/event.h"

/* The sanitized builds set less, so that every test there sweeps. */
#ifndef NAMES_BETWEEN_SWEEPS
#define NAMES_BETWEEN_SWEEPS (4 * MIB)
#endif

/* Start from zeroes. Each entry's value is its mark. */
struct names {
	struct dict texts, tasks, origins;
	size_t memory_after_sweep;
};

static inline size_t names_memory(const struct names *names)
{
	return names->texts.memory + names->tasks.memory + names->origins.memory;
}

/* The interned empty text, and the task of an event that has none. */
extern const char no_name[];
extern const struct task no_task;
extern const struct origin no_origin;

/* Takes at most `size` bytes, and stops at a NUL. */
const char *names_text(struct names *names, const char *text, size_t size);

/* The names inside must be interned already. */
const struct task *names_task(struct names *names, const struct task *task);
const struct origin *names_origin(struct names *names, const struct origin *origin);

/* These take NULL too. A task or an origin keeps the names inside it. */
void names_keep_text(const char *text);
void names_keep_task(const struct task *task);
void names_keep_origin(const struct origin *origin);
void names_keep_event(const struct event *event);

/* Whether they have grown enough since the last sweep to repay another. */
static inline bool names_are_crowded(const struct names *names)
{
	return names_memory(names) > NAMES_BETWEEN_SWEEPS + 2 * names->memory_after_sweep;
}

void names_sweep(struct names *names);
void names_free(struct names *names);
