/*
 * Sentences from patterns, so that the wording stands apart from the facts.
 *
 *   {name}     a fact's value, which is never read as a pattern
 *   {?name}    nothing, but the fact must be known
 *   [a|b]      the first choice whose facts are all known, or else nothing
 */
#pragma once

#include "common/dict.h"

/* Start from zeroes. */
struct facts {
	struct dict values; /* a text by name */
};

/* It replaces one of the same name. */
void facts_printf(struct facts *facts, const char *name, bool is_known, const char *format, ...)
	printf_like(4);
void facts_free(struct facts *facts);

/* NULL and "" are not known. */
static inline void facts_text(struct facts *facts, const char *name, const char *text)
{
	facts_printf(facts, name, text && *text, "%s", text ? text : "");
}

static inline void facts_flag(struct facts *facts, const char *name, bool holds)
{
	facts_printf(facts, name, holds, "yes");
}

/* To free; NULL if a fact outside any brackets is not known. */
char *phrase_of(const struct facts *facts, const char *pattern);
