/*
 * What never ended and what failed. No latency shows either, so every report tells of them. They
 * are gathered from all I/O, selected or not.
 */
#pragma once

#include "common/dict.h"
#include "explain/thresholds.h"
#include "format/model/counters.h"
#include "format/model/info.h"
#include "format/model/wait_reasons.h"
#include "track/tracker.h"

/* In the order in which they are told. */
enum trouble_kind {
	TROUBLE_HUNG_IO,
	TROUBLE_HUNG_EARLIER, /* I/O from before the recording, by the kernel's counters */
	TROUBLE_HUNG_THREAD,
	TROUBLE_FAILED_IO,
	TROUBLE_FAILED_CALL,
};

/* The oldest or the first of `count` that are alike. Its names live as long as the tracker. */
struct trouble {
	enum trouble_kind kind;
	unsigned device; /* or NO_DEVICE */
	uint64_t count;
	uint64_t since, age;
	const char *what;   /* such as "write" or "fsync"; NULL for a thread in no operation */
	struct owner owner; /* a thread's origin has its stack */
	uint64_t sector, root, serial;
	enum wait_reason reason;
	uint16_t error;
	bool is_queued; /* and was not issued */
	bool is_selected;
};

typedef VEC(struct trouble) trouble_vec;

struct device_troubles {
	struct trouble hung, failed_io;
	struct trouble failed_calls[2]; /* the second, for lack of room */
	uint64_t last_moved[CLASS_COUNT];

	/* From the kernel's counters. */
	uint64_t readings, first_reading, last_reading, first_completed, last_completed;
	uint64_t in_flight; /* at the last reading */
	uint64_t untraced;  /* the least at any reading that the trace lacks */
	uint64_t last_idle; /* the latest reading with nothing in flight */
	bool was_certain;   /* the untraced ones cannot be parts of traced bios */
	bool is_of_watch;
	bool began_clear; /* the trace had nothing in flight at the first reading */
};

struct stuck_thread {
	struct event seen; /* the last time; its kind is 0 once the thread has gone on */
	bool is_selected;
};

/* Start from zeroes. */
struct troubles {
	VEC(struct device_troubles) devices;
	struct dict threads;	 /* a struct stuck_thread by id */
	struct dict hung_owners; /* the ids of the threads whose I/O hangs */
	uint64_t end;		 /* of the recording, once the pass has reached it; else 0 */
};

void troubles_free(struct troubles *troubles);
void troubles_keep_names(const struct troubles *troubles);

/* Its context is a struct troubles. */
extern const struct tracker_witness troubles_witness;

/* Whether a thread has been seen stuck so late that only what follows tells if it went on. */
bool troubles_may_last(const struct troubles *troubles, uint64_t end);

/*
 * Makes them those of both stretches, unless the earlier ones may last. `serial_shift` is how much
 * higher the later stretch numbers its bios.
 */
void troubles_add_earlier(struct troubles *troubles, const struct troubles *earlier,
			  uint64_t serial_shift);

/* Whether the thread was still waiting when the recording ended. */
bool troubles_is_still_stuck(const struct troubles *troubles, const struct stuck_thread *thread);

/* After the pass. */
void troubles_list(const struct troubles *troubles, trouble_vec *list);

/* What they would be if the recording ended now. They last until the next event. */
void troubles_list_now(const struct troubles *troubles, const struct tracker *tracker, uint64_t now,
		       trouble_vec *list);
