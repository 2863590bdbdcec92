#include "analyze/page/charts.h"

#include <inttypes.h>

#include "analyze/flames.h"

#define OWNERS_SHOWN 15
#define FLAME_BYTES (700 * KIB)

struct owner_key {
	const char *name, *detail, *more;
	uint64_t pid;
};

struct owner_sum {
	struct owner_key key;
	uint64_t ios, bytes[2], time, rank;
	bool is_inferred;
};

typedef VEC(const struct owner_sum *) owner_vec;

void charts_begin(struct charts *charts, const struct scan *scan, struct span span)
{
	const struct dict owners = { .value_size = sizeof(struct owner_sum) };

	*charts = (struct charts){ scan,
				   span,
				   (span.end - span.start) / CHART_BINS + 1,
				   .processes = owners,
				   .files = owners,
				   .stacks = owners };
}

void charts_add_device(struct charts *charts, unsigned device)
{
	*vec_slot(&charts->devices, device) = alloc_one(struct device_chart);
}

static uint64_t offset_in(const struct charts *charts, uint64_t time)
{
	return MIN(MAX(time, charts->span.start), charts->span.end) - charts->span.start;
}

static void change_level(const struct charts *charts, struct device_chart *chart, enum level level,
			 uint64_t time, double change)
{
	uint64_t offset = offset_in(charts, time);
	double late = (double)(offset % charts->bin_length) / (double)charts->bin_length;
	struct bin *bin = &chart->bins[offset / charts->bin_length];

	bin[0].rise[level] += change * (1 - late);
	bin[1].rise[level] += change * late;
}

/* The map starts fine, and halves its detail whenever a sector lies beyond it. */
static unsigned sector_row(struct device_chart *chart, uint64_t sector)
{
	for (; sector >> chart->sector_shift >= SECTOR_ROWS; chart->sector_shift++)
		for (struct bin *bin = chart->bins; bin < chart->bins + CHART_BINS; bin++)
			for (int row = 0; row < SECTOR_ROWS; row++)
				bin->sectors[row] =
					row < SECTOR_ROWS / 2
						? bin->sectors[2 * row] + bin->sectors[2 * row + 1]
						: 0;
	return sector >> chart->sector_shift;
}

/* Row 2n starts at 2^n microseconds, and row 2n + 1 at one and a half times that. */
static unsigned latency_row(uint64_t latency)
{
	uint64_t halves = MAX(latency / (NS_PER_US / 2), 2);
	unsigned top = 63 - __builtin_clzll(halves);

	return MIN(2 * (top - 1) + (halves >> (top - 1) & 1), LATENCY_ROWS - 1);
}

/* A large bio moves its bytes over all the time from its first request on. */
static void add_bytes(const struct charts *charts, struct device_chart *chart, const struct io *io)
{
	uint64_t end = offset_in(charts, io->complete);
	uint64_t length = sub_saturating(end, offset_in(charts, io->first_issue));
	struct bin *bin = &chart->bins[end / charts->bin_length];

	if (length > charts->bin_length) {
		double per_bin = (double)io->bytes * (double)charts->bin_length / (double)length;

		change_level(charts, chart, io->class, io->first_issue, per_bin);
		change_level(charts, chart, io->class, io->complete, -per_bin);
	} else {
		bin[0].rise[io->class] += io->bytes;
		bin[1].rise[io->class] -= io->bytes;
	}
}

static void add_to_chart(const struct charts *charts, struct device_chart *chart,
			 const struct io *io, uint64_t latency)
{
	struct bin *bin = &chart->bins[offset_in(charts, io->complete) / charts->bin_length];

	bin->ios[io->class != CLASS_READ]++;
	if (io->class <= CLASS_WRITE)
		add_bytes(charts, chart, io);
	if (class_has_sectors(io->class))
		bin->sectors[sector_row(chart, io->sector)]++;
	if (latency == NO_TIME)
		return;

	uint64_t queued = io->first_issue == NO_TIME
				  ? 0
				  : MIN(sub_saturating(io->first_issue, io->queue), latency);
	bin->latencies[latency_row(latency)]++;
	change_level(charts, chart, LEVEL_DEPTH, io->complete - latency, 1);
	change_level(charts, chart, LEVEL_DEPTH, io->complete, -1);
	chart->phases[io->class].ios++;
	chart->phases[io->class].queued += (double)queued;
	chart->phases[io->class].served += (double)(latency - queued);
}

static void add_to_owner(struct dict *owners, struct owner_key key, const struct io *io,
			 uint64_t latency)
{
	struct owner_sum *sum = dict_slot(owners, &key, sizeof(key));

	sum->key = key;
	sum->ios++;
	if (io->class <= CLASS_WRITE)
		sum->bytes[io->class] += io->bytes;
	sum->time += latency == NO_TIME ? 0 : latency;
	sum->rank = key.more ? sum->time : sum->bytes[0] + sum->bytes[1];
	sum->is_inferred |= owner_is_inferred(io->owner);
}

void charts_add_io(struct charts *charts, const struct io *io)
{
	uint64_t latency = io->outcome == OUTCOME_DONE
				   ? time_between(MIN(io->queue, io->first_issue), io->complete)
				   : NO_TIME;
	struct device_chart *chart = *vec_slot(&charts->devices, io->device);
	const struct origin *origin = io->owner.origin;
	const struct task *task = io->owner.task;

	if (io->complete == NO_TIME)
		return;
	if (chart)
		add_to_chart(charts, chart, io, latency);
	if (io->parent && charts->scan->filter->devices.count != 1)
		return;
	add_to_owner(
		&charts->processes,
		(struct owner_key){ task->comm, owner_cgroup(io->owner), NULL, task_process(task) },
		io, latency);
	if (origin && *origin->path)
		add_to_owner(&charts->files, (struct owner_key){ .name = origin->path }, io,
			     latency);
	if (origin && *origin->kernel_stack)
		add_to_owner(&charts->stacks,
			     (struct owner_key){ task->comm, origin->kernel_stack,
						 origin->user_stack, 0 },
			     io, latency);
}

/* A bin is a line of numbers, and a zero is left empty. */
static void show_bins(const struct device_chart *chart, struct view *view)
{
	scoped(bytes_free) byte_vec text = { 0 };
	double levels[LEVELS] = { 0 };

	for (const struct bin *bin = chart->bins; bin < chart->bins + CHART_BINS; bin++) {
		bytes_printf(&text, "%s%" PRIu64 ",%" PRIu64, text.count ? " " : "", bin->ios[0],
			     bin->ios[1]);
		for (int level = 0; level < LEVELS; level++) {
			levels[level] += bin->rise[level];
			bytes_printf(&text, ",%.*f", level == LEVEL_DEPTH ? 3 : 0,
				     MAX(levels[level], 0));
		}
		for (int row = 0; row < LATENCY_ROWS + SECTOR_ROWS; row++)
			bytes_printf(&text, ",%.0u",
				     row < LATENCY_ROWS ? bin->latencies[row]
							: bin->sectors[row - LATENCY_ROWS]);
	}
	view_string(view, "bins", (char *)text.at);
}

static void show_device(const struct device_info *device, const struct device_chart *chart,
			struct view *view)
{
	static const struct column columns[] = { { .key = "op" },
						 { "ios", .unit = UNIT_NUMBER },
						 { "queued_ns", .unit = UNIT_REAL },
						 { "served_ns", .unit = UNIT_REAL } };

	view_group(view, NULL);
	view_string(view, "name", device->name);
	view_string(view, "label", device->label);
	view_number(view, "sectors_per_row", cell_number(UINT64_C(1) << chart->sector_shift));
	show_bins(chart, view);
	view_table(view, "phases", columns, ARRAY_SIZE(columns));
	for (int class = 0; class < CLASS_COUNT; ++class) {
		const struct phase_sum *sum = &chart->phases[class];

		if (sum->ios)
			view_row(view, (struct cell[]){
					       cell_text(class_name(class)), cell_number(sum->ios),
					       cell_ratio(sum->queued, (double)sum->ios),
					       cell_ratio(sum->served, (double)sum->ios) });
	}
	view_table_end(view);
	view_close(view);
}

static int by_rank(const void *left, const void *right)
{
	return COMPARE((*(const struct owner_sum *const *)right)->rank,
		       (*(const struct owner_sum *const *)left)->rank);
}

static owner_vec ranked(const struct dict *owners)
{
	owner_vec sorted = { 0 };

	dict_for_each(entry, owners)
		*vec_add(&sorted) = dict_value(entry);
	vec_sort(&sorted, by_rank);
	return sorted;
}

static void show_owners(const struct dict *owners, const char *key, struct view *view)
{
	static const struct column columns[] = {
		{ .key = "name" },
		{ .key = "cgroup" },
		{ "pid", .unit = UNIT_NUMBER },
		{ "ios", .unit = UNIT_NUMBER },
		{ "read", .unit = UNIT_NUMBER },
		{ "written", .unit = UNIT_NUMBER },
		{ "inferred", .unit = UNIT_BOOL },
	};
	owner_vec sorted = ranked(owners);

	view_table(view, key, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < MIN(sorted.count, OWNERS_SHOWN); i++) {
		const struct owner_sum *sum = sorted.at[i];

		view_row(view,
			 (struct cell[]){ cell_text(sum->key.name), cell_text(sum->key.detail),
					  cell_number(sum->key.pid), cell_number(sum->ios),
					  cell_number(sum->bytes[0]), cell_number(sum->bytes[1]),
					  cell_number(sum->is_inferred) });
	}
	view_table_end(view);
	vec_free(&sorted);
}

static void show_stacks(const struct dict *stacks, struct view *view)
{
	static const struct column columns[] = { { .key = "stack" },
						 { "total_ns", .unit = UNIT_NUMBER } };
	owner_vec sorted = ranked(stacks);
	uint64_t size = 0, left_out = 0;

	view_table(view, "stacks", columns, ARRAY_SIZE(columns));
	vec_for_each(at, &sorted) {
		const struct owner_sum *sum = *at;
		scoped_free char *line =
			size < FLAME_BYTES
				? flames_fold(sum->key.name, sum->key.detail, sum->key.more)
				: NULL;

		if (line)
			view_row(view, (struct cell[]){ cell_text(line), cell_number(sum->time) });
		size += line ? strlen(line) + 40 : 0;
		left_out += line ? 0 : sum->time;
	}
	if (left_out)
		view_row(view,
			 (struct cell[]){ cell_text("(rarer stacks)"), cell_number(left_out) });
	view_table_end(view);
	vec_free(&sorted);
}

void charts_show(const struct charts *charts, struct view *view)
{
	view_number(view, "start_ns",
		    cell_number(sub_saturating(charts->span.start, charts->scan->origin)));
	view_number(view, "bin_ns", cell_number(charts->bin_length));
	view_number(view, "latency_rows", cell_number(LATENCY_ROWS));
	view_number(view, "sector_rows", cell_number(SECTOR_ROWS));
	view_list(view, "devices");
	for (size_t i = 0; i < charts->devices.count; i++)
		if (charts->devices.at[i])
			show_device(&reader_info(charts->scan->reader)->devices.at[i],
				    charts->devices.at[i], view);
	view_close(view);
	show_owners(&charts->processes, "processes", view);
	show_owners(&charts->files, "files", view);
	show_stacks(&charts->stacks, view);
}

void charts_free(struct charts *charts)
{
	vec_for_each(chart, &charts->devices)
		free(*chart);
	vec_free(&charts->devices);
	dict_free(&charts->processes);
	dict_free(&charts->files);
	dict_free(&charts->stacks);
}
