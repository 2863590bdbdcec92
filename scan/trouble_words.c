/* Hangs and failures, as every report tells them. */
#include <inttypes.h>

#include "scan/scan.h"

static bool is_wanted_or_below(struct scan *scan, unsigned index, int depth)
{
	const device_vec *devices = &reader_info(scan->reader)->devices;

	if (scan_wants_device(scan, index))
		return true;
	/* A trace may say that a device is stacked on itself. */
	for (size_t upper = 0; depth < 2 && upper < devices->count; upper++)
		vec_for_each(lower, &devices->at[upper].lower)
			if (device_is_or_holds(&devices->at[index], *lower) &&
			    is_wanted_or_below(scan, upper, depth + 1))
				return true;
	return false;
}

void scan_list_all_troubles(struct scan *scan, trouble_vec *troubles)
{
	trouble_vec all = { 0 };

	troubles_list(&scan->troubles, &all);
	vec_for_each(trouble, &all)
		if (is_wanted_or_below(scan, trouble->device, 0))
			*vec_add(troubles) = *trouble;
	vec_free(&all);
}

void scan_list_troubles(struct scan *scan, trouble_vec *troubles)
{
	scan_list_all_troubles(scan, troubles);
	troubles->count = MIN(troubles->count, TROUBLES_TOLD);
}

/* Such as "a write of /db/log by sqlite3 (pid 7)". */
static char *name_subject(const struct trouble *trouble)
{
	const struct task *task = trouble->owner.task;
	const char *path = owner_path(trouble->owner);
	byte_vec text = { 0 };

	if (trouble->what)
		bytes_printf(&text, "%s %s%s%s%s",
			     strchr("aeiou", *trouble->what) || !strcmp(trouble->what, "fsync")
				     ? "an"
				     : "a",
			     trouble->what, *path ? " of " : "", path, *task->comm ? " by " : "");
	if (*task->comm || !trouble->what)
		bytes_printf(&text, "%s (pid %u)", *task->comm ? task->comm : "a task",
			     task_process(task));
	return (char *)text.at;
}

static char *describe_thread(const struct trouble *trouble, const char *subject, const char *others)
{
	struct short_text place =
		wait_place(trouble->owner.origin ? trouble->owner.origin->kernel_stack : "");

	return alloc_printf(
		"Hung: %s has waited %s %s%s%s%s%s.", subject, text_duration(trouble->age).text,
		wait_reason_phrase(trouble->reason), *place.text ? ", in " : "", place.text, others,
		trouble->device == NO_DEVICE ? "; the trace does not tell on which device" : "");
}

char *scan_describe_trouble(const struct scan *scan, const struct trouble *trouble)
{
	const char *device =
		trouble->device == NO_DEVICE
			? ""
			: device_title(&reader_info(scan->reader)->devices.at[trouble->device]);
	scoped_free char *subject = name_subject(trouble);
	scoped_free char *others = trouble->count > 1
					   ? alloc_printf(", and %s%s more like it",
							  scan_has_sums(scan) ? "at least " : "",
							  text_count(trouble->count - 1).text)
					   : alloc_string("");
	const char *error = strerror(-(int16_t)trouble->error);
	double at = (double)sub_saturating(trouble->since, scan->origin) / NS_PER_S;

	switch (trouble->kind) {
	case TROUBLE_HUNG_IO:
		return alloc_printf("Hung: %s has been %s %s for %s, since %.3f s%s.", subject,
				    trouble->is_queued ? "queued for" : "on", device,
				    text_duration(trouble->age).text, at, others);
	case TROUBLE_HUNG_EARLIER:
		return alloc_printf("Hung: by the kernel's count, %s has had %s I/O%s in flight "
				    "%s, for over %s.",
				    device, text_count(trouble->count).text,
				    trouble->count > 1 ? "s" : "",
				    scan_has_sums(scan) ? "and has completed none"
							: "since before the recording",
				    text_duration(trouble->age).text);
	case TROUBLE_HUNG_THREAD:
		return describe_thread(trouble, subject, others);
	case TROUBLE_FAILED_IO:
		return alloc_printf("Failed: %s on %s, at sector %" PRIu64 " and %.3f s (%s)%s.",
				    subject, device, trouble->sector, at, error, others);
	default:
		return alloc_printf("Failed: %s, at %.3f s (%s)%s.", subject, at, error, others);
	}
}
