/* What each cause was, in words. */
#include <inttypes.h>

#include "analyze/why/words.h"
#include "format/model/containers.h"

/* Such as `dd and its file /backup.tar (pid 7, cgroup /backup)`. */
static void name_culprit(const struct why *why, const struct culprit *culprit, bool with_file,
			 byte_vec *text)
{
	const char *title = background_title_of(&why->survey.background, culprit->pid);
	scoped_free char *home = container_phrase(culprit->container, culprit->cgroup);

	bytes_printf(text, "%s", name_or_unknown(culprit->comm));
	if (with_file && has_text(culprit->path))
		bytes_printf(text, " and its file %s", culprit->path);
	if (culprit->pid)
		bytes_printf(text, " (pid %u", culprit->pid);
	if (culprit->pid && has_text(title))
		bytes_printf(text, ", \"%s\"", title);
	if (is_own_cgroup(culprit->cgroup))
		bytes_printf(text, "%s%s", culprit->pid ? ", " : " (", home);
	if (culprit->pid || is_own_cgroup(culprit->cgroup))
		bytes_printf(text, ")");
}

static const char *work_of(const struct cause *cause)
{
	static const char *const words[CLASS_COUNT] = { [CLASS_READ] = "reads",
							[CLASS_WRITE] = "writes",
							[CLASS_DISCARD] = "discards",
							[CLASS_FLUSH] = "flushes" };

	return cause->class == CLASS_WRITE && cause->is_inferred ? "writeback"
	       : words[cause->class]				 ? words[cause->class]
								 : "I/O";
}

static struct short_text text_rate(double bytes_per_second)
{
	return text_size((uint64_t)MIN(bytes_per_second, (double)INT64_MAX));
}

static void accuse_user(const struct why *why, const struct cause *cause, const char *device,
			byte_vec *text)
{
	if (cause->sign == SIGN_UNRECORDED) {
		bytes_printf(text,
			     "a neighbour: %s, which shares a disk with %s and was not recorded, "
			     "was busy with %s a second",
			     cause->culprit.comm, device, text_rate(cause->byte_rate).text);
		return;
	}
	if (!cause->culprit.comm) {
		bytes_printf(text, "its own I/O, which kept %s busy", device);
		return;
	}
	if (cause->sign == SIGN_SEVERAL)
		bytes_printf(text, "several programs together, led by ");
	name_culprit(why, &cause->culprit,
		     cause->kind == CAUSE_NEIGHBOUR && cause->sign != SIGN_DELETES, text);
	bytes_printf(text, "%s: ", cause->kind == CAUSE_OWN_LOAD ? " itself" : "");
	if (cause->sign == SIGN_FILLED_CACHE) {
		bytes_printf(text,
			     "its writes filled the cache of %s, which a flush then had to empty",
			     device);
		return;
	}
	if (cause->sign == SIGN_MORE_READS)
		bytes_printf(text,
			     "it read far more from %s, which was no slower, as when a cache has "
			     "become too small",
			     device);
	else if (cause->sign == SIGN_DELETES)
		bytes_printf(text, "the discards of what it had deleted competed for %s", device);
	else if (cause->sign == SIGN_COMMITS)
		bytes_printf(text, "the journal's %s for its syncs competed for %s", work_of(cause),
			     device);
	else if (cause->is_through_journal)
		bytes_printf(text, "its %s on %s held up the journal's commits", work_of(cause),
			     device);
	else
		bytes_printf(text, "its %s competed for %s", work_of(cause), device);
	bytes_printf(text, ". That work was %.0f requests", cause->rate);
	if (cause->byte_rate > 0)
		bytes_printf(text, " and %s", text_rate(cause->byte_rate).text);
	bytes_printf(text, " a second");
	if (cause->normal_rate >= 1)
		bytes_printf(text, ", against %.0f requests normally", cause->normal_rate);
}

static void accuse_device(const struct cause *cause, const char *device, byte_vec *text)
{
	bytes_printf(text, "the device: %s ", device);
	if (cause->sign == SIGN_PAUSE) {
		bytes_printf(text, "completed nothing for %s%s", cause->pauses > 1 ? "up to " : "",
			     text_time(cause->pause).text);
		if (cause->pauses > 1)
			bytes_printf(text, ", %s%u times",
				     cause->may_have_more_pauses ? "at least " : "", cause->pauses);
		return;
	}
	if (cause->sign == SIGN_CEILING && cause->rate > 0)
		bytes_printf(text,
			     "delivered a flat %.0f IOPS, which looks like a provider's limit. It ",
			     cause->rate);
	else if (cause->sign == SIGN_CEILING)
		bytes_printf(
			text,
			"delivered a flat %s a second, which looks like a provider's limit. It ",
			text_rate(cause->byte_rate).text);
	bytes_printf(text, "%s", cause->normal_latency > 0 ? "was slow" : "took its time");
	if (cause->class == CLASS_FLUSH || cause->is_through_journal)
		bytes_printf(text, cause->class == CLASS_FLUSH ? " to flush its cache"
							       : " to write the journal");
	if (cause->latency > 0)
		bytes_printf(text, ", at %s a %s", text_time(cause->latency).text,
			     class_name(cause->class));
	if (cause->normal_latency > 0)
		bytes_printf(text, " against %s normally, and nobody's added work explains that",
			     text_time(cause->normal_latency).text);
}

static void accuse_queue(const struct device_info *device, const struct cause *cause,
			 byte_vec *text)
{
	bytes_printf(text, "the queue of %s: ", device_title(device));
	if (cause->sign == SIGN_FULL_QUEUE)
		bytes_printf(text,
			     "nr_requests is %" PRIu64 ", though the device takes %" PRIu64
			     " requests at once",
			     device->queue_requests, device->hardware_depth);
	else
		bytes_printf(text, "%s%s held I/O back while the device had room",
			     has_scheduler(device) ? "its scheduler " : "the block layer",
			     has_scheduler(device) ? device->scheduler : "");
}

static void accuse_limit(const struct why *why, const struct cause *cause, const char *home,
			 byte_vec *text)
{
	const char *what = cause->kind == CAUSE_IO_LIMIT ? "I/O" : "CPU", *limit = cause->limit;

	/* A limit whose value was read is "io.max of PATH is VALUE". */
	if (!has_text(limit))
		bytes_printf(text, "the %s controller of %s%s%s", what, home,
			     has_text(cause->stack) ? ", in " : "",
			     has_text(cause->stack) ? wait_place(cause->stack).text : "");
	else if (!strchr(limit, '/'))
		bytes_printf(text, "the %s of %s", limit, home);
	else if (has_text(cause->culprit.container) && strstr(limit, " is "))
		bytes_printf(text, "the %s limit that holds for %s: %.*s%s", what, home,
			     (int)strcspn(limit, " "), limit, strstr(limit, " is "));
	else
		bytes_printf(text, "a cgroup's %s limit: %s", what, limit);
	if (!cause->culprit.comm)
		return;
	bytes_printf(text, ", which held back writes of ");
	name_culprit(why, &cause->culprit, true, text);
	bytes_printf(text, " that the filesystem had to wait for");
}

static void describe_unknown(const struct why *why, const struct cause *cause, const char *device,
			     byte_vec *text)
{
	if (why->analysis->info->is_filtered)
		bytes_printf(text, "it was filtered when it was converted, and may lack other I/O");
	else if (cause->sign == SIGN_OWNERLESS)
		bytes_printf(text, "%s competed for %s, and the trace does not tell for whom",
			     work_of(cause), device);
	else if (has_text(cause->stack))
		bytes_printf(text, "the thread waited %s, in %s",
			     cause->reason == REASON_IO ? "for I/O that was not recorded"
							: wait_reason_phrase(cause->reason),
			     wait_place(cause->stack).text);
	else
		bytes_printf(text, "the time went to no recorded I/O, commit or wait");
}

/* The words before a culprit, those after it, and those for none. */
static const char *const phrases[CAUSE_NONE][3] = {
	[CAUSE_JOURNAL] = { [2] = "the journal: its commits were large or slow, and no other "
				  "program's I/O explains that" },
	[CAUSE_DIRTY_LIMIT] = { "dirty-page throttling: ",
				" dirtied pages faster than the device could write them",
				"dirty-page throttling: pages were dirtied faster than the device "
				"could write them" },
	[CAUSE_CPU_WAIT] = { "a shortage of CPU: the thread was ready to run, while ", " ran",
			     "a shortage of CPU: the thread was ready to run" },
	[CAUSE_LOCK] = { "a lock or a transaction, held by ", "", "a lock or a transaction" },
	[CAUSE_FREEZE] = { "a frozen filesystem, which was thawed by ", "",
			   "a frozen filesystem, as for a snapshot" },
	[CAUSE_MEMORY] = { [2] = "a shortage of memory" },
};

char *cause_sentence(const struct why *why, const struct cause *cause, const char *lead)
{
	if (cause->trouble)
		return scan_describe_trouble(&why->analysis->scan, cause->trouble);

	scoped_free char *home = container_phrase(cause->culprit.container, cause->culprit.cgroup);
	const char *device = why_device_title(why, cause->device), *const *phrase =
									   phrases[cause->kind];
	byte_vec text = { 0 };

	bytes_printf(&text, "%s ",
		     cause->kind == CAUSE_UNKNOWN ? "The trace does not show the cause:" : lead);
	if (cause->kind == CAUSE_NEIGHBOUR || cause->kind == CAUSE_OWN_LOAD) {
		accuse_user(why, cause, device, &text);
	} else if (cause->kind == CAUSE_DEVICE) {
		accuse_device(cause, device, &text);
	} else if (cause->kind == CAUSE_QUEUE) {
		accuse_queue(why_device(why, cause->device), cause, &text);
	} else if (cause->kind == CAUSE_IO_LIMIT || cause->kind == CAUSE_CPU_LIMIT) {
		accuse_limit(why, cause, home, &text);
	} else if (cause->kind == CAUSE_UNKNOWN) {
		describe_unknown(why, cause, device, &text);
	} else if (phrase[0] && has_text(cause->culprit.comm)) {
		bytes_printf(&text, "%s", phrase[0]);
		name_culprit(why, &cause->culprit, cause->kind == CAUSE_DIRTY_LIMIT, &text);
		bytes_printf(&text, "%s", phrase[1]);
	} else {
		bytes_printf(&text, "%s%s%s", phrase[2],
			     is_own_cgroup(cause->culprit.cgroup) ? ", in " : "",
			     is_own_cgroup(cause->culprit.cgroup) ? home : "");
	}
	if (cause->kind == CAUSE_LOCK && has_text(cause->culprit.path))
		bytes_printf(&text, " while it used %s", cause->culprit.path);
	if (cause->kind == CAUSE_MEMORY && has_text(cause->stack))
		bytes_printf(&text, ": the thread waited for %s",
			     text_matches(cause->stack, "swapin|do_swap_page") ? "swap"
									       : "reclaim");
	bytes_printf(&text, ".");
	return (char *)text.at;
}
