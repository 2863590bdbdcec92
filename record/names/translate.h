/* From the kernel's records to our events: the names, and all that the draining threads share. */
#pragma once

#include <pthread.h>

#include "format/model/info.h"
#include "record/kernel/fast_calls.h"
#include "record/kernel/features.h"
#include "record/names/cgroup_limits.h"
#include "record/names/lookup.h"
#include "record/names/paths.h"
#include "record/names/request_ids.h"
#include "record/names/roster.h"
#include "record/names/stacks.h"
#include "record/names/task_names.h"
#include "record/options.h"
#include "record/watch/objectives.h"

/* For the triggers. */
struct worst {
	uint64_t slowest; /* I/O or operation that has ended */
	uint64_t slowest_since;
	uint64_t stuck_since; /* of the thread that began last, of those stuck for `trigger` */
	uint16_t error;	      /* of one that failed */
};

static inline void worst_note_time(struct worst *worst, uint64_t start, uint64_t end)
{
	if (unlikely(sub_saturating(end, start) > worst->slowest)) {
		worst->slowest = end - start;
		worst->slowest_since = start;
	}
}

struct translator {
	pthread_mutex_t lock; /* for all of it, while the rings are drained */
	struct trace_info *info;
	const struct kernel *kernel;
	struct names names;
	struct roster roster;
	struct tasks tasks;
	struct paths paths;
	struct lookup lookup;
	struct fast_calls fast_calls;
	uint64_t call_threshold, trigger;
	struct limits limits;
	uint64_t unplaced_calls; /* since the caller last cleared it */
	struct stack_namer stacks;
	struct ids ids;
	uint64_t jiffy;
	struct watched_objectives objectives;
	struct worst worst;    /* since the caller last cleared it */
	uint64_t detail_since; /* a watch has not seen the start of what began earlier */
	uint64_t round_start;  /* when the rings were last all empty */
};

/* Free it even if this fails. */
int translator_init(struct translator *translator, const struct options *options,
		    struct trace_info *info, const struct kernel *kernel, struct error *err);
void translator_free(struct translator *translator);

/* Whether enough names have piled up to be worth forgetting. */
bool translator_is_crowded(const struct translator *translator);

/* No event that was translated may be used after this. */
void translator_forget(struct translator *translator);

/* Its index, or NO_DEVICE. */
int translate_device(struct translator *translator, const struct record_header *record,
		     struct error *err);

/* NULL if the record says nothing more. `owner` is its task. */
const struct origin *translate_origin(struct translator *translator, size_t cpu,
				      const struct origin_record *record, const struct task *owner);

/* For all but block events. Returns 0 for a record that is no event. */
int translate_other(struct translator *translator, size_t cpu, const struct record_header *record,
		    struct event *event, struct error *err);
