/* What every tool tells its user after a pass. */
#include <math.h>

#include "common/program.h"
#include "common/text.h"
#include "format/model/contents.h"
#include "scan/scan.h"

/* It looks like a list, a pattern, or a name that was typed loosely. */
static bool has_odd_name(const struct filter *filter)
{
	vec_for_each(comm, &filter->comms)
		if (text_matches(*comm, "[A-Z ,*]"))
			return true;
	return false;
}

/* From the end marks, or without them as far as it was read. */
static struct trace_totals whole_totals(const struct reader *reader)
{
	struct trace_totals recorded;

	return reader_recorded_totals(reader, &recorded) ? recorded : *reader_totals(reader);
}

static void warn_of_empty_selection(const struct scan *scan)
{
	const struct filter *filter = scan->filter;
	bool is_filtered = filter_picks_ios(filter) || filter->since.form || filter->until.form;
	struct trace_totals whole = whole_totals(scan->reader);
	uint64_t end =
		MAX(MAX(whole.last_time, whole.stop_time), reader_totals(scan->reader)->last_time);

	scoped_free char *span =
		moment_describe_trace(reader_info(scan->reader), scan->origin, end);

	if (scan->until < scan->origin)
		program_say("warning: --until is before the trace, which runs %s", span);
	else if (scan->since > end)
		program_say("warning: --since is after the trace, which runs %s", span);
	else if (is_filtered && !scan->has_selected && reader_info(scan->reader)->devices.count)
		program_say(
			"warning: no I/O matches the filters%s",
			has_odd_name(filter) ? "; --comm takes one exact name, and can be repeated"
			: filter->containers.count ? "; `top --by container` lists the containers, "
						     "and an id needs four characters"
			: filter->files.count
				? "; --file matches whole names of files and folders, and "
				  "`top --by file` lists them"
				: "");
}

static struct audit_result audit_of(struct scan *scan, unsigned device)
{
	return scan->tracker && scan_wants_device(scan, device)
		       ? tracker_audit(scan->tracker, device)
		       : (struct audit_result){ 0 };
}

struct cell scan_agrees_with_kernel(struct scan *scan)
{
	bool is_checked = false, differs = false;

	for (size_t i = 0; i < reader_info(scan->reader)->devices.count; i++) {
		struct audit_result audit = audit_of(scan, i);

		is_checked |= audit.is_checked;
		differs |= audit.differs;
	}
	return cell_if(is_checked, !differs);
}

static void add_loss(const struct reader *reader, string_vec *doubts)
{
	uint64_t lost = reader_lost(reader);
	struct trace_totals whole = whole_totals(reader);

	if (!lost)
		return;
	if (lost == reader_totals(reader)->lost_by_cause[LOSS_UNPLACED]) {
		*vec_add(doubts) = alloc_printf("This trace may lack %s slow renames or unlinks, "
						"whose filesystem could not be found.",
						text_count(lost).text);
		return;
	}

	/* Sums are no events, so there is no share to give. */
	if (trace_holds(reader_info(reader), HOLDS_SUMS)) {
		*vec_add(doubts) = alloc_printf(
			"This trace has lost %s event%s. Its sums may be short by as many.",
			text_count(lost).text, lost == 1 ? "" : "s");
		return;
	}

	double share = 100 * (double)lost / ((double)lost + (double)whole.events);
	const char *effect =
		lost == reader_totals(reader)->lost_beside_io
			? "They were no block events, so the figures of devices are whole."
			: "I/O that the loss could have touched has no latency.";
	*vec_add(doubts) = alloc_printf(
		"This trace has lost %s event%s, %.*f%% of all. %s", text_count(lost).text,
		lost == 1 ? "" : "s", share < 1 ? 1 - (int)floor(log10(share)) : 1, share, effect);
}

static bool is_slightly_short(struct audit_result audit)
{
	uint64_t kernel = audit.kernel[audit.worst], traced = audit.traced[audit.worst];

	return traced < kernel && kernel - traced < kernel / 100;
}

static void add_device_doubts(struct scan *scan, unsigned index, string_vec *doubts)
{
	const struct device_info *device = &reader_info(scan->reader)->devices.at[index];
	struct device_notes notes = tracker_device_notes(scan->tracker, index);
	struct audit_result audit = audit_of(scan, index);

	if (audit.differs)
		*vec_add(doubts) = alloc_printf(
			"The figures for %s differ from the kernel's: it counted %s bytes of %ss, "
			"and the trace has %s. %s",
			device_title(device), text_count(audit.kernel[audit.worst]).text,
			class_name(audit.worst), text_count(audit.traced[audit.worst]).text,
			is_slightly_short(audit)
				? "That is under 1% less, as lost events may explain."
				: "Do not rely on them.");
	if (notes.was_repartitioned && device->partitions.count)
		*vec_add(doubts) =
			alloc_printf("The partitions of %s changed during the recording. I/O from "
				     "before that may be counted under the wrong partition.",
				     device->name);
	if (notes.lacks_paths)
		*vec_add(doubts) =
			alloc_printf("%s is a multipath head, and the trace lacks its paths, which "
				     "show when merged bios end. Its figures are too low.",
				     device->name);
	if (notes.ownerless)
		*vec_add(doubts) = alloc_printf(
			"%s of the bios on %s came through device %u:%u, which was not recorded, "
			"and seem to belong to the kernel's threads. To see their owners, record "
			"that device too.",
			text_count(notes.ownerless).text, device_title(device),
			device_major(notes.unrecorded_upper), device_minor(notes.unrecorded_upper));
}

/* Whoever picks devices has said which layers matter. */
static void add_missing_layers(const struct scan *scan, string_vec *doubts)
{
	if (scan->filter->devices.count)
		return;
	vec_for_each(gap, &reader_info(scan->reader)->unavailable) {
		if (gap->topic != GAP_LAYER || !gap->name || !gap->reason)
			continue;

		scoped_free char *text = alloc_printf("This trace lacks %s. When recording, %s.",
						      gap->name, gap->reason);
		*vec_add(doubts) = text_printable(text);
	}
}

/* A recording that leaves something out does so at its user's wish. Text may come from anywhere. */
static void add_lacks(const struct trace_info *info, string_vec *doubts)
{
	if (!trace_holds(info, HOLDS_COMPLETIONS) && !info->action_mask)
		*vec_add(doubts) = alloc_string(
			"This trace has no completions, so it gives no latency and no depth.");
	if (trace_holds(info, HOLDS_NO_TASKS))
		*vec_add(doubts) = alloc_string("This trace names no processes.");
	if (trace_holds(info, HOLDS_NO_OFFSETS))
		*vec_add(doubts) =
			alloc_string("This trace has no offsets, so each sector is given as 0.");
}

int scan_need_offsets(const struct scan *scan, const char *what, struct error *err)
{
	if (!trace_holds(reader_info(scan->reader), HOLDS_NO_OFFSETS))
		return 0;
	return fail(err, ENODATA,
		    "%s needs the offset of each I/O, which this trace lacks; fio logs it with "
		    "log_offset=1",
		    what);
}

int scan_need_bios(const struct scan *scan, const char *what, struct error *err)
{
	if (!trace_holds(reader_info(scan->reader), HOLDS_LIGHT_REQUESTS))
		return 0;
	return fail(err, ENODATA,
		    "%s needs the events of each bio, which a --light recording lacks; `summary` "
		    "and blktape-replay work on it",
		    what);
}

int scan_read_sums(struct scan *scan, const char *lacking, struct error *err)
{
	const struct filter *filter = scan->filter;

	scan->reads_sums = true;
	if (!lacking && (filter->pids.count || filter->tids.count || filter->files.count))
		lacking = filter->pids.count ? "--pid" : filter->tids.count ? "--tid" : "--file";
	if (!lacking || !scan_has_sums(scan))
		return 0;
	return fail(
		err, ENODATA,
		"%s needs single I/Os, and a watch has only sums; select by --comm or --cgroup, or "
		"see the detail of a save with `slower` or `ios`",
		lacking);
}

void scan_list_doubts(struct scan *scan, string_vec *doubts)
{
	add_lacks(reader_info(scan->reader), doubts);
	if (trace_holds(reader_info(scan->reader), HOLDS_LIGHT_REQUESTS) && !scan->needs_no_bios)
		*vec_add(doubts) = alloc_string(
			"This is a --light recording. Each request stands in for its bios, so it "
			"lacks their merges and splits, and any wait before the request was made.");
	if (scan_has_sums(scan) && !scan->reads_sums)
		*vec_add(doubts) = alloc_string(
			whole_totals(scan->reader).block_events
				? "This is a watch. Single I/Os and operations are only those of "
				  "its few seconds of detail, so they give no totals and no rates."
				: "This is a watch without detail, so it has no single I/Os or "
				  "operations. summary, top, hist, waits, diff and html read its "
				  "sums.");
	if (scan->reads_sums && scan->longest_step >= 2 * NS_PER_S)
		*vec_add(doubts) =
			alloc_printf("Some of these sums are for steps of %s, each of which counts "
				     "where it ends. A rate holds only for a multiple of that.",
				     text_duration(scan->longest_step).text);
	add_loss(scan->reader, doubts);
	add_missing_layers(scan, doubts);
	for (size_t i = 0; scan->tracker && i < reader_info(scan->reader)->devices.count; i++)
		if (scan_wants_device(scan, i))
			add_device_doubts(scan, i, doubts);
}

void scan_warn(struct scan *scan)
{
	const struct reader *reader = scan->reader;
	scoped(strings_free) string_vec doubts = { 0 };

	if (!scan->has_told_doubts)
		scan_list_doubts(scan, &doubts);
	vec_for_each(doubt, &doubts)
		program_warn(*doubt);
	/* The reader has named any damage itself. */
	if (!reader_is_complete(reader) && !reader_totals(reader)->damaged && !reader_lack(reader))
		program_warn("this trace was converted from an incomplete one, and lacks an "
			     "unknown number of events");
	if (reader_totals(reader)->unknown)
		program_say("warning: %s events are of kinds that only a later blktape knows. "
			    "Reports pass them by, and only a "
			    "conversion to our own format without --redact keeps them",
			    text_count(reader_totals(reader)->unknown).text);
	if (scan->has_begun)
		warn_of_empty_selection(scan);
}
