/* A cause as named facts. */
#include <inttypes.h>

#include "analyze/why/words.h"
#include "format/model/containers.h"
#include "format/model/failures.h"

static void add_culprit(const struct why *why, const struct culprit *culprit, struct facts *facts)
{
	scoped_free char *home = container_phrase(culprit->container, culprit->cgroup);
	bool has_cgroup = culprit->cgroup && *culprit->cgroup && strcmp(culprit->cgroup, "/") != 0;

	facts_text(facts, "comm", culprit->comm);
	facts_text(facts, "name", culprit->comm ? name_or_unknown(culprit->comm) : NULL);
	facts_printf(facts, "pid", culprit->pid, "%u", culprit->pid);
	facts_text(facts, "title", background_title_of(&why->survey.background, culprit->pid));
	facts_text(facts, "file", culprit->path);
	facts_text(facts, "home", home);
	facts_text(facts, "cgroup", has_cgroup ? culprit->cgroup : NULL);
	facts_text(facts, "container", culprit->container);
	facts_flag(facts, "resync", text_matches(culprit->comm, "^md[0-9]+_(resync|raid|reshape)"));

	/* A thread of the kernel may have worked for a device that was not recorded. */
	for (unsigned i = why->survey.judgement.info->devices.count;
	     culprit->comm && comm_is_of_kernel(culprit->comm) && i-- > 0;) {
		struct device_notes notes = tracker_device_notes(why->survey.scan->tracker, i);

		if (notes.ownerless)
			facts_printf(facts, "source", notes.unrecorded_upper, "%u:%u",
				     device_major(notes.unrecorded_upper),
				     device_minor(notes.unrecorded_upper));
	}
}

static void add_device(const struct device_info *device, struct facts *facts)
{
	facts_text(facts, "device", device_title(device));
	facts_printf(facts, "disk", true, "%u:%u", device_major(device->disk),
		     device_minor(device->disk));
	facts_text(facts, "scheduler",
		   text_matches(device->scheduler, "^none$") ? NULL : device->scheduler);
	facts_printf(facts, "tags", true, "%" PRIu64, device->queue_requests);
	facts_printf(facts, "depth", true, "%" PRIu64, device->hardware_depth);
	facts_flag(facts, "volume", device->label);
	facts_flag(facts, "loop", text_matches(device->name, "^loop[0-9]") && !device->backing);
}

static void add_figures(const struct cause *cause, struct facts *facts)
{
	static const char *const work[CLASS_COUNT] = { [CLASS_READ] = "reads",
						       [CLASS_WRITE] = "writes",
						       [CLASS_DISCARD] = "discards",
						       [CLASS_FLUSH] = "flushes",
						       [CLASS_OTHER] = "I/O" };

	facts_text(facts, "class", class_name(cause->class));
	facts_text(facts, "work",
		   cause->class == CLASS_WRITE && cause->is_inferred ? "writeback"
								     : work[cause->class]);
	facts_flag(facts, "flush", cause->class == CLASS_FLUSH);
	facts_flag(facts, "journal",
		   cause->is_through_journal &&
			   (cause->kind != CAUSE_DEVICE || cause->class == CLASS_WRITE));
	facts_printf(facts, "rate", cause->rate > 0 || cause->sign != SIGN_CEILING, "%.0f",
		     cause->rate);
	facts_printf(facts, "normal_rate", cause->normal_rate >= 1, "%.0f", cause->normal_rate);
	facts_printf(facts, "bytes", cause->byte_rate > 0, "%s",
		     text_size(whole(cause->byte_rate)).text);
	facts_printf(facts, "latency", cause->latency > 0, "%s", text_time(cause->latency).text);
	facts_printf(facts, "normal", cause->normal_latency > 0, "%s",
		     text_time(cause->normal_latency).text);
	facts_text(facts, "pause", text_time(cause->pause).text);
	facts_printf(facts, "pauses", cause->pauses > 1, "%s%u",
		     cause->may_have_more_pauses ? "at least " : "", cause->pauses);
}

static void add_wait(const struct cause *cause, struct facts *facts)
{
	const char *limit = cause->limit ?: "", *value = strstr(limit, " is ");
	enum wait_reason reason = cause->trouble ? cause->trouble->reason : cause->reason;

	/* A limit whose value was read is "io.max of PATH is VALUE". */
	facts_text(facts, strchr(limit, '/') ? "limit" : "control", limit);
	facts_printf(facts, "setting", value, "%.*s%s", (int)strcspn(limit, " "), limit,
		     value ?: "");
	facts_flag(facts, "quota", starts_with(limit, "cpu.cfs_quota_us"));
	facts_text(facts, "place",
		   cause->stack && *cause->stack ? wait_place(cause->stack).text : NULL);
	facts_text(facts, "reason",
		   reason == REASON_IO || reason == ALL_WAITS ? "for I/O that was not recorded"
							      : wait_reason_phrase(reason));
	facts_flag(facts, "swap", text_matches(cause->stack, "swapin|do_swap_page"));
	facts_flag(facts, "server", reason == REASON_SERVER);
	facts_flag(facts, "queue", reason == REASON_QUEUE);
	facts_flag(facts, "frozen", reason == REASON_FREEZE);
}

void facts_of_cause(const struct why *why, const struct cause *cause, struct facts *facts)
{
	const struct trace_info *info = why->analysis->info;

	add_culprit(why, &cause->culprit, facts);
	if (cause->device != NO_DEVICE)
		add_device(survey_device(&why->survey, why->analysis, cause->device), facts);
	add_figures(cause, facts);
	add_wait(cause, facts);
	facts_flag(facts, "itself", cause->kind == CAUSE_OWN_LOAD);
	facts_flag(facts, "thread", cause->trouble && cause->trouble->kind == TROUBLE_HUNG_THREAD);
	facts_flag(facts, "full", cause->trouble && error_is_of_room(cause->trouble->error));
	facts_flag(facts, "filtered", info->is_filtered);
	facts_flag(facts, "watch", trace_holds(info, HOLDS_SUMS));
	facts_flag(facts, "light", trace_holds(info, HOLDS_LIGHT_REQUESTS));
	facts_flag(facts, "waits", trace_holds(info, HOLDS_WAITS));
}
