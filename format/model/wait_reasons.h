/* Why a thread slept, from its kernel stack. A later release can so explain an old trace better. */
#pragma once

#include "common/text.h"
#include "format/model/event.h"

enum wait_reason {
	REASON_OTHER, /* a function that the table lacks */
	REASON_IO,
	REASON_QUEUE,
	REASON_JOURNAL,
	REASON_HANDLES, /* a commit waits for those who are changing its transaction */
	REASON_LOCK,
	REASON_FREEZE,
	REASON_MEMORY,
	REASON_DIRTY_LIMIT,
	REASON_IO_LIMIT,
	REASON_SERVER,
	REASON_PEER,	 /* which is not the storage */
	REASON_CPU_WAIT, /* these two are for the time after the sleep */
	REASON_CPU_LIMIT,
	REASON_LEADER, /* a thread that was in a slow operation */
	REASON_COUNT,
};

/* For a wait or a stuck thread. */
enum wait_reason wait_reason_of(const struct event *wait);

/* By itself. Beside I/O that hangs, a lock outside an operation may be for it too. */
bool wait_is_for_storage(const struct event *wait, enum wait_reason reason);

/* A word, for JSON. */
const char *wait_reason_name(enum wait_reason reason);

/* What follows "waiting", such as "for a lock". */
const char *wait_reason_phrase(enum wait_reason reason);

/* The innermost function that says more than "it slept"; "" for no stack. */
struct short_text wait_place(const char *stack);

/* The thread that ended it, if that tells who held it up. An I/O ends in an interrupt, so NULL. */
const struct task *wait_waker(const struct event *wait, enum wait_reason reason);

/* Who had the CPU that it waited for. A worker of the kernel is often the last, but for a moment.
 */
static inline const struct task *wait_rival(const struct event *wait)
{
	bool is_fleeting = wait->wait_flags & WAIT_OTHER_OF_KERNEL &&
			   !(wait->wait_flags & WAIT_OTHER_RAN_LONG);

	return wait->origin && wait->wait_flags & WAIT_OTHER_RAN && !is_fleeting
		       ? wait->origin->other
		       : NULL;
}

static inline const char *wait_stack(const struct event *wait)
{
	return wait && wait->origin ? wait->origin->kernel_stack : "";
}

/* When it could have run again. */
static inline uint64_t wait_woken(const struct event *wait)
{
	return wait->time - MIN(wait->runnable, wait->time - event_start(wait));
}
