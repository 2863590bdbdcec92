/* Interned names, tasks and origins: one copy of each, at an address that lasts. */
#pragma once

#include "common/dict.h"
#include "format/model/event.h"

struct names {
	struct dict texts, tasks, origins;
};

/* The interned empty text, and the task of an event that has none. */
extern const char no_name[];
extern const struct task no_task;
extern const struct origin no_origin;

/* Takes at most `size` bytes, and stops at a NUL. */
const char *names_text(struct names *names, const char *text, size_t size);

/* The names inside must be interned already. */
const struct task *names_task(struct names *names, const struct task *task);
const struct origin *names_origin(struct names *names, const struct origin *origin);

size_t names_memory(const struct names *names);
void names_free(struct names *names);
