/* The layout of blkparse's closing summary. */
#include <inttypes.h>

#include "parse/tally.h"

struct row {
	enum counter counter;
	const char *read_label, *write_label;
};

static const struct row filesystem_rows[] = {
	{ COUNTER_QUEUED, "Reads Queued:", "Writes Queued:" },
	{ COUNTER_DISPATCHED, "Read Dispatches:", "Write Dispatches:" },
	{ COUNTER_REQUEUED, "Reads Requeued:", "Writes Requeued:" },
	{ COUNTER_COMPLETED, "Reads Completed:", "Writes Completed:" },
	{ COUNTER_MERGED, "Read Merges:", "Write Merges:" },
};

static const struct row passthrough_rows[] = {
	{ COUNTER_QUEUED, "PC Reads Queued:", "PC Writes Queued:" },
	{ COUNTER_DISPATCHED, "PC Read Disp.:", "PC Write Disp.:" },
	{ COUNTER_REQUEUED, "PC Reads Req.:", "PC Writes Req.:" },
	{ COUNTER_COMPLETED, "PC Reads Compl.:", "PC Writes Compl.:" },
};

static void print_scaled(uint64_t value, const char *const *suffix, FILE *out)
{
	for (; value > 1000000 && suffix[1]; suffix++)
		value /= 1000;
	fprintf(out, "%'8" PRIu64 "%s", value, *suffix);
}

static uint64_t kib_of(const struct amount *amount)
{
	return amount->kib + (amount->odd_bytes >> 10);
}

static void print_row(const struct row *row, const struct counts *counts, bool passthrough,
		      FILE *out)
{
	static const char *const count_suffixes[] = { "", "K", "M", "G", "P", NULL };
	const struct amount(*of)[2] = counts->of[passthrough];
	bool has_size = row->counter != COUNTER_REQUEUED &&
			!(passthrough && row->counter == COUNTER_COMPLETED);

	for (int write = 0; write < 2; write++) {
		uint64_t kib = kib_of(&of[row->counter][write]);

		/* What was requeued does not count as dispatched. */
		if (row->counter == COUNTER_DISPATCHED)
			kib = sub_saturating(kib, kib_of(&of[COUNTER_REQUEUED][write]));
		fprintf(out, " %-*s", write ? 18 : 17, write ? row->write_label : row->read_label);
		print_scaled(of[row->counter][write].count, count_suffixes, out);
		if (has_size) {
			fputs(", ", out);
			print_scaled(kib, count_suffixes + 1, out);
			fputs("iB", out);
		}
		fputs(write ? "\n" : has_size ? "\t" : "\t\t", out);
	}
}

static void print_pair(const char *left_label, uint64_t left, const char *right_label,
		       uint64_t right, FILE *out)
{
	fprintf(out, " %-17s%'8" PRIu64 "%8s\t %-18s%'8" PRIu64 "\n", left_label, left, "",
		right_label, right);
}

static uint64_t both_ways(const struct amount amounts[static 2])
{
	return amounts[0].count + amounts[1].count;
}

/* `device` is NULL where depths are not shown. */
static void print_counts(const struct counts *counts, const struct device_tally *device, FILE *out)
{
	uint64_t passthrough = 0;

	for (size_t i = 0; i < ARRAY_SIZE(filesystem_rows); i++)
		print_row(&filesystem_rows[i], counts, false, out);
	if (device)
		print_pair("Read depth:", device->max_depth[0],
			   "Write depth:", device->max_depth[1], out);
	for (size_t i = 0; i < ARRAY_SIZE(passthrough_rows); i++)
		passthrough += both_ways(counts->of[true][passthrough_rows[i].counter]);
	for (size_t i = 0; passthrough && i < ARRAY_SIZE(passthrough_rows); i++)
		print_row(&passthrough_rows[i], counts, true, out);
	print_pair("IO unplugs:", both_ways(counts->of[false][COUNTER_UNPLUG]),
		   "Timer unplugs:", both_ways(counts->of[false][COUNTER_TIMER_UNPLUG]), out);
}

static int by_name_then_id(const void *left, const void *right)
{
	const struct thread *a = (*(const struct process_tally *const *)left)->thread;
	const struct thread *b = (*(const struct process_tally *const *)right)->thread;
	int order = strverscmp(a->name, b->name);

	return order ? order : COMPARE(a->tid, b->tid);
}

void tally_print_processes(const struct tally *tally, FILE *out)
{
	static const char *const wait_labels[] = { "Allocation wait:", "Dispatch wait:",
						   "Completion wait:" };
	VEC(const struct process_tally *) sorted = { 0 };

	dict_for_each(entry, &tally->processes)
		*vec_add(&sorted) = dict_value(entry);
	vec_sort(&sorted, by_name_then_id);
	vec_for_each(at, &sorted) {
		const struct process_tally *process = *at;

		fprintf(out, "%s (%u%s)\n", process->thread->name, process->thread->tid,
			process->has_several_threads ? ", ..." : "");
		print_counts(&process->counts, NULL, out);
		for (int wait = 0; wait < WAIT_COUNT; wait++)
			print_pair(wait_labels[wait], process->longest_wait[wait][0] / NS_PER_US,
				   wait_labels[wait], process->longest_wait[wait][1] / NS_PER_US,
				   out);
	}
	fputc('\n', out);
	vec_free(&sorted);
}

static void add_counts(struct counts *total, const struct counts *counts)
{
	for (int passthrough = 0; passthrough < 2; passthrough++)
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			for (int write = 0; write < 2; write++) {
				struct amount *sum = &total->of[passthrough][counter][write];
				const struct amount *amount =
					&counts->of[passthrough][counter][write];

				sum->count += amount->count;
				sum->kib += amount->kib;
				sum->odd_bytes += amount->odd_bytes;
			}
}

static uint64_t throughput(const struct amount *completed, uint64_t ms)
{
	return ms ? (1000 * completed->kib + completed->odd_bytes) / ms : 0;
}

static void print_device(const struct device_tally *device, const char *raw_name, FILE *out)
{
	scoped_free char *name = text_printable(raw_name);
	struct counts total = { 0 };
	size_t cpus = 0;

	for (size_t cpu = 0; cpu < device->cpus.count; cpu++) {
		if (!device->cpus.at[cpu])
			continue;
		fprintf(out, "CPU%zu (%s):\n", cpu, name);
		print_counts(device->cpus.at[cpu], device, out);
		add_counts(&total, device->cpus.at[cpu]);
		cpus++;
	}
	if (cpus > 1) {
		fprintf(out, "\nTotal (%s):\n", name);
		print_counts(&total, NULL, out);
	}

	uint64_t ms = sub_saturating(device->last_time, device->first_time) / NS_PER_MS;
	const struct amount *completed = total.of[false][COUNTER_COMPLETED];

	fprintf(out, "\nThroughput (R/W): %'" PRIu64 "KiB/s / %'" PRIu64 "KiB/s\n",
		throughput(&completed[0], ms), throughput(&completed[1], ms));
	fprintf(out, "Events (%s): %'" PRIu64 " entries\n", name, device->events);
	fprintf(out, "Skips: 0 forward (0 -   0.0%%)\n");
}

void tally_print_devices(const struct tally *tally, const struct reader *reader, FILE *out)
{
	const device_vec *devices = &reader_info(reader)->devices;
	bool is_first = true;

	for (size_t i = 0; i < tally->devices.count; i++) {
		if (!tally->devices.at[i].cpus.count)
			continue;
		if (!is_first)
			fputc('\n', out);
		is_first = false;
		print_device(&tally->devices.at[i], devices->at[i].name, out);
	}
}
