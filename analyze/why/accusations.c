/* What each cause was, in words. */
#include <inttypes.h>

#include "analyze/why/words.h"
#include "format/model/containers.h"

static char *home_of(const struct culprit *culprit)
{
	return container_phrase(culprit->container, culprit->cgroup);
}

/* Such as `dd and its file /backup.tar (pid 7, cgroup /backup)`. */
static char *name_culprit(const struct why *why, const struct cause *cause, bool with_file)
{
	const struct culprit *culprit = &cause->culprit;
	const char *title = background_title_of(&why->background, culprit->pid);
	scoped_free char *home = home_of(culprit);
	byte_vec text = { 0 };

	bytes_printf(&text, "%s", name_or_unknown(culprit->comm));
	if (with_file && has_text(culprit->path))
		bytes_printf(&text, " and its file %s", culprit->path);
	if (!culprit->pid)
		return (char *)text.at;
	bytes_printf(&text, " (pid %u%s", culprit->pid,
		     cause->has_several_pids ? " and others" : "");
	if (has_text(title))
		bytes_printf(&text, ", \"%s\"", title);
	if (is_own_cgroup(culprit->cgroup))
		bytes_printf(&text, ", %s", home);
	bytes_printf(&text, ")");
	return (char *)text.at;
}

static const char *work_of(const struct neighbour *neighbour)
{
	if (!neighbour)
		return "I/O";
	if (2 * neighbour->bytes_discarded > neighbour->bytes)
		return "discards";
	if (2 * neighbour->bytes_written < neighbour->bytes)
		return "reads";
	return neighbour->is_inferred ? "writeback" : "writes";
}

static char *describe_beside(const struct why *why, const struct cause *cause)
{
	return alloc_printf(
		"%s, which shares a disk with %s and was not recorded, was busy with %s a second",
		*cause->beside->name ? cause->beside->name : "another partition",
		why_device_title(why, cause->device),
		text_size(cause->beside->bytes_per_second).text);
}

static char *accuse_neighbour(const struct why *why, const struct cause *cause)
{
	scoped_free char *name = name_culprit(why, cause, true);
	const char *device = why_device_title(why, cause->device),
		   *work = work_of(cause->neighbour);

	if (cause->beside) {
		scoped_free char *evidence = describe_beside(why, cause);

		return alloc_printf("a neighbour: %s", evidence);
	}
	if (cause->filled_cache)
		return alloc_printf(
			"%s: its writes filled the cache of %s, which a flush then had to empty",
			name, device);
	if (is_one_of_several(cause))
		return alloc_printf("several other processes together, with %s in the lead: their "
				    "I/O competed for %s",
				    name, device);
	if (cause->is_through_journal)
		return alloc_printf("%s: its %s on %s held up the journal's commits", name, work,
				    device);
	return alloc_printf("%s: its %s competed for %s", name, work, device);
}

static char *accuse_itself(const struct why *why, const struct cause *cause)
{
	scoped_free char *name = name_culprit(why, cause, false);

	if (cause->device == NO_DEVICE || cause->part == PART_RUNNING)
		return alloc_printf("the size of the operations of %s, which kept a CPU busy",
				    name);
	bool discards = cause->neighbour ? !strcmp(work_of(cause->neighbour), "discards")
					 : cause->class == CLASS_DISCARD;
	return alloc_printf("%s itself: its own %s %s %s%s", name, discards ? "discards" : "I/O",
			    cause->filled_cache ? "filled the cache of" : "kept",
			    why_device_title(why, cause->device),
			    cause->filled_cache ? "" : " busy");
}

static char *accuse_device(const struct why *why, const struct cause *cause)
{
	const char *others = cause->had_stalled	  ? "it delivered little to anyone meanwhile"
			     : cause->had_company ? "the other I/O there does not explain that"
						  : "no other process was busy there";
	scoped_free char *each =
		cause->request_time && cause->request_time != NO_TIME && cause->part != PART_QUEUED
			? alloc_printf(", at up to %s for one request",
				       text_duration(cause->request_time).text)
			: alloc_string("");

	return alloc_printf("the device: %s was slow%s%s, and %s",
			    why_device_title(why, cause->device),
			    cause->part == PART_FLUSH	? " to flush its cache"
			    : cause->is_through_journal ? " to write the journal"
							: "",
			    each, others);
}

static char *accuse_queue(const struct why *why, const struct cause *cause)
{
	const struct device_info *device = why_device(why, cause->device);

	if (is_short_of_tags(device, cause))
		return alloc_printf("the queue of %s: nr_requests is %" PRIu64
				    ", though the device takes %" PRIu64 " requests at once",
				    device_title(device), device->queue_requests,
				    device->hardware_depth);
	return alloc_printf("the queue of %s: %s%s held %s back while the device had room",
			    device_title(device),
			    has_scheduler(device) ? "its scheduler " : "the block layer",
			    has_scheduler(device) ? device->scheduler : "",
			    cause->is_through_journal ? "the journal's I/O" : "I/O");
}

static char *accuse_holder(const struct why *why, const struct cause *cause)
{
	const char *what = cause->part == PART_BLOCKED_COMMIT
				   ? "a transaction that kept the journal from committing"
				   : "a lock";
	scoped_free char *name = name_culprit(why, cause, false);
	byte_vec text = { 0 };

	bytes_printf(&text, "%s, held by %s", what, name);
	if (cause->reason != REASON_COUNT)
		bytes_printf(&text, " while it waited %s%s%s", wait_reason_phrase(cause->reason),
			     has_text(cause->culprit.path) ? " on " : "",
			     has_text(cause->culprit.path) ? cause->culprit.path : "");
	else if (cause->neighbour)
		bytes_printf(&text, " during its %s on %s", work_of(cause->neighbour),
			     why_device_title(why, cause->neighbour->key.device));
	return (char *)text.at;
}

static char *accuse_limit(const struct cause *cause, const char *what)
{
	const struct culprit *culprit = &cause->culprit;
	scoped_free char *home = home_of(culprit);

	/* A limit whose value was read is "io.max of PATH is VALUE". */
	if (has_text(cause->limit) && !strchr(cause->limit, '/'))
		return alloc_printf("the %s of %s", cause->limit, home);
	if (has_text(cause->limit) && has_text(culprit->container) && strstr(cause->limit, " is "))
		return alloc_printf("the %s limit that holds for %s: %.*s%s", what, home,
				    (int)strcspn(cause->limit, " "), cause->limit,
				    strstr(cause->limit, " is "));
	if (has_text(cause->limit))
		return alloc_printf("a cgroup's %s limit: %s", what, cause->limit);
	return alloc_printf("the %s controller of %s, in %s", what, home,
			    wait_place(cause->stack ? cause->stack : "").text);
}

static char *accuse_io_limit(const struct why *why, const struct cause *cause)
{
	if (!cause_is_of_another(cause))
		return accuse_limit(cause, "I/O");

	scoped_free char *limit = accuse_limit(cause, "I/O");
	scoped_free char *name = name_culprit(why, cause, true);
	return alloc_printf("%s, which held back writes of %s that the filesystem had to wait for",
			    limit, name);
}

static char *accuse_dirtier(const struct why *why, const struct cause *cause)
{
	scoped_free char *name = name_culprit(why, cause, true);

	return alloc_printf(
		"dirty-page throttling: %s dirtied pages faster than the device could write them",
		name);
}

char *cause_phrase(const struct why *why, const struct cause *cause)
{
	scoped_free char *name = name_culprit(why, cause, false);
	bool is_known = has_text(cause->culprit.comm),
	     has_cgroup = is_own_cgroup(cause->culprit.cgroup);
	scoped_free char *home = home_of(&cause->culprit);
	const char *in_cgroup = has_cgroup ? " in " : "", *cgroup = has_cgroup ? home : "";

	switch (cause->kind) {
	case CAUSE_NEIGHBOUR:
		return accuse_neighbour(why, cause);
	case CAUSE_OWN_LOAD:
		return accuse_itself(why, cause);
	case CAUSE_DEVICE:
		return accuse_device(why, cause);
	case CAUSE_QUEUE:
		return accuse_queue(why, cause);
	case CAUSE_JOURNAL:
		if (cause->kept_pace)
			return alloc_printf("the journal: its commits were large, for %s wrote "
					    "them at its usual pace",
					    why_device_title(why, cause->device));
		return alloc_string(
			"the journal: its commits were slow, and no recorded I/O explains that");
	case CAUSE_IO_LIMIT:
		return accuse_io_limit(why, cause);
	case CAUSE_CPU_LIMIT:
		return accuse_limit(cause, "CPU");
	case CAUSE_DIRTY_LIMIT:
		if (cause_is_of_another(cause))
			return accuse_dirtier(why, cause);
		return alloc_printf("dirty-page throttling%s%s: pages were dirtied faster than the "
				    "device could write them",
				    in_cgroup, cgroup);
	case CAUSE_CPU_WAIT:
		return alloc_printf("a shortage of CPU: %s was ready to run%s%s%s",
				    cause->is_through_journal ? "the journal's thread"
							      : "the thread",
				    is_known ? ", while " : "", is_known ? name : "",
				    !is_known		       ? ""
				    : is_one_of_several(cause) ? " and other programs ran"
							       : " ran");
	case CAUSE_LOCK:
		return accuse_holder(why, cause);
	case CAUSE_FREEZE:
		return alloc_printf("a frozen filesystem, %s%s",
				    is_known ? "which was thawed by " : "as for a snapshot",
				    is_known ? name : "");
	case CAUSE_MEMORY:
		return alloc_printf(
			"a shortage of memory%s%s: the thread waited for %s", in_cgroup, cgroup,
			text_matches(cause->stack, "swapin|do_swap_page") ? "swap" : "reclaim");
	default:
		return alloc_string(cause->part == PART_RUNNING ? "time that the thread ran"
								: "of no known cause");
	}
}

static char *describe_unknown(const struct why *why, const struct cause *cause)
{
	if (why->analysis->info->is_filtered)
		return alloc_string(
			"it was filtered when it was converted, and may lack other I/O");
	if (cause->beside)
		return describe_beside(why, cause);
	if (scan_has_sums(&why->analysis->scan) &&
	    (cause->device != NO_DEVICE || cause->reason == REASON_IO))
		return alloc_printf("the time went to I/O on %s, while the watch kept only sums of "
				    "what else was there",
				    cause->device == NO_DEVICE
					    ? "some disk"
					    : why_device_title(why, cause->device));
	if (cause->part == PART_RUNNING)
		return alloc_string("the thread was running, or in waits too short to record");
	if (has_text(cause->stack))
		return alloc_printf("the thread waited %s, in %s",
				    cause->reason == REASON_IO ? "for I/O that was not recorded"
							       : wait_reason_phrase(cause->reason),
				    wait_place(cause->stack).text);
	return alloc_string("the time went to no recorded I/O, commit or wait");
}

char *cause_sentence(const struct why *why, const struct cause *cause)
{
	if (cause->trouble)
		return scan_describe_trouble(&why->analysis->scan, cause->trouble);

	scoped_free char *words = cause->kind == CAUSE_UNKNOWN ? describe_unknown(why, cause)
							       : cause_phrase(why, cause);
	bool is_unknown = cause->kind == CAUSE_UNKNOWN;
	if (cause->is_lesser)
		return alloc_printf("%s %s.",
				    is_unknown ? "For a lesser part," : "A lesser cause is", words);
	return alloc_printf(
		"%s %s.", is_unknown ? "The trace does not show the cause:" : "The likely cause is",
		words);
}
