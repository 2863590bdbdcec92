/* What the files that put a cause into words share. */
#pragma once

#include "analyze/why/why.h"
#include "common/phrase.h"

#define LIKELY "The likely cause is"

static inline const char *name_or_unknown(const char *comm)
{
	return comm && *comm ? comm : "an unknown task";
}

/* A number for a count, a size or a time. */
static inline uint64_t whole(double value)
{
	return (uint64_t)MIN(value, (double)INT64_MAX);
}

static inline struct short_text text_time(double ns)
{
	return text_duration(whole(ns));
}

static inline const char *victim_operation(const struct victim *victim)
{
	return victim->measured.subject == SUBJECT_WAITS   ? "wait"
	       : victim->measured.subject == SUBJECT_CALLS ? call_name(victim->measured.class)
							   : class_name(victim->measured.class);
}

/* facts.c: what the patterns of sentences.c refer to. */
void facts_of_cause(const struct why *why, const struct cause *cause, struct facts *facts);

/* sentences.c: each gives one to free. `lead` is what comes before the cause. */
char *cause_sentence(const struct why *why, const struct cause *cause, const char *lead);
char *cause_advice(const struct why *why, const struct cause *cause);
