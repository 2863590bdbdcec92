/* A workload's rates, sizes and places. */
#include "analyze/workload/workload.h"

#define HOTTEST_SHOWN 5
#define DEVICES_NAMED 8

static const char *const direction_names[] = { "read", "write", "all" };

static void show_heading(const struct workload *workload)
{
	struct analysis *analysis = workload->analysis;
	struct view *view = &analysis->view;
	scoped(bytes_free) byte_vec names = { 0 };
	size_t count = 0;

	view_list(view, "devices");
	for (size_t i = 0; i < workload->roles.count; i++) {
		if (!workload->roles.at[i].has_counted)
			continue;
		view_string(view, NULL, report_device(analysis, i)->name);
		if (count++ < DEVICES_NAMED)
			bytes_printf(&names, "%s%s", names.count ? ", " : "",
				     report_device_name(analysis, i));
	}
	view_close(view);
	if (count > DEVICES_NAMED)
		bytes_printf(&names, " and %s more", text_count(count - DEVICES_NAMED).text);
	view_number(view, "duration_ns", cell_number(scan_duration(&analysis->scan)));
	view_say(view, "%s%s: %s reads and writes in %s", count ? (char *)names.at : "No device",
		 count > 1 ? ", together" : "",
		 text_count(workload_traffic(workload, BOTH).requests).text,
		 text_duration(scan_duration(&analysis->scan)).text);
}

static struct cell percent(uint64_t part, uint64_t whole)
{
	return cell_ratio(100 * (double)MIN(part, whole), (double)whole);
}

static struct cell size_at(const struct sizes *sizes, unsigned percentile)
{
	uint64_t count = sizes->counts.count;

	return count ? cell_number(sizes_at_rank(sizes, (count * percentile + 99) / 100)) : NO_CELL;
}

static void show_direction(const struct workload *workload, enum direction direction,
			   const struct column *columns, size_t count)
{
	struct view *view = &workload->analysis->view;
	uint64_t duration = scan_duration(&workload->analysis->scan);
	struct traffic traffic = workload_traffic(workload, direction),
		       all = workload_traffic(workload, BOTH);
	static const struct seconds none;
	const struct seconds *seconds =
		duration >= NS_PER_S ? &workload->seconds[direction] : &none;
	scoped(sizes_free) struct sizes sizes = { 0 };

	for (enum direction each = READS; each < BOTH; each++)
		if (direction == each || direction == BOTH)
			sizes_merge(&sizes, &workload->of[each].sizes);

	struct cell cells[] = {
		cell_text(direction_names[direction]),
		cell_number(traffic.requests),
		cell_number(traffic.bytes),
		percent(traffic.requests, all.requests),
		percent(traffic.bytes, all.bytes),
		cell_ratio((double)traffic.requests, (double)duration / NS_PER_S),
		cell_percentile(&seconds->requests, 990),
		cell_percentile(&seconds->requests, 1000),
		cell_rate(traffic.bytes, duration),
		cell_percentile(&seconds->bytes, 990),
		cell_percentile(&seconds->bytes, 1000),
		cell_if(traffic.requests, traffic.bytes / MAX(traffic.requests, 1)),
		size_at(&sizes, 50),
		size_at(&sizes, 99),
		percent(traffic.sequential, traffic.requests),
	};

	if (view->format != VIEW_JSON) {
		view_row(view, cells);
		return;
	}
	view_group(view, direction_names[direction]);
	view_fields(view, columns + 1, cells + 1, count - 1);
	view_close(view);
}

static void show_rates(const struct workload *workload)
{
	static const struct column columns[] = {
		{ "direction", "", -5, UNIT_TEXT, 0 },
		{ "requests", NULL, 0, UNIT_COUNT, 0 },
		{ "bytes", NULL, 0, UNIT_SIZE, 0 },
		{ "requests_percent", "SHARE%", 6, UNIT_REAL, 1 },
		{ "bytes_percent", NULL, 0, UNIT_REAL, 1 },
		{ "iops_mean", "IOPS", 9, UNIT_REAL, 1 },
		{ "iops_p99", "P99", 9, UNIT_COUNT, 0 },
		{ "iops_peak", "PEAK", 9, UNIT_COUNT, 0 },
		{ "bytes_per_second_mean", "BYTES/s", 9, UNIT_SIZE, 0 },
		{ "bytes_per_second_p99", "P99", 9, UNIT_SIZE, 0 },
		{ "bytes_per_second_peak", "PEAK", 9, UNIT_SIZE, 0 },
		{ "size_mean", "MEAN SIZE", 9, UNIT_SIZE, 0 },
		{ "size_p50", NULL, 0, UNIT_SIZE, 0 },
		{ "size_p99", NULL, 0, UNIT_SIZE, 0 },
		{ "sequential_percent", "SEQUENTIAL%", 11, UNIT_REAL, 1 },
	};
	struct view *view = &workload->analysis->view;

	view_blank_line(view);
	if (view->format != VIEW_JSON)
		view_table(view, NULL, columns, ARRAY_SIZE(columns));
	for (enum direction direction = READS; direction <= BOTH; direction++)
		show_direction(workload, direction, columns, ARRAY_SIZE(columns));
	view_blank_line(view);
}

void workload_show_sizes(const struct workload *workload)
{
	static const struct column columns[] = {
		{ "up_to_bytes", "SIZE UP TO", 10, UNIT_SIZE, 0 },
		{ "reads", "READS", 13, UNIT_COUNT, 0 },
		{ "writes", "WRITES", 13, UNIT_COUNT, 0 },
		{ "requests_percent", "REQUESTS%", 9, UNIT_REAL, 1 },
		{ "bytes_percent", "BYTES%", 6, UNIT_REAL, 1 },
	};
	struct view *view = &workload->analysis->view;
	struct traffic all = workload_traffic(workload, BOTH);

	view_table(view, "sizes", columns, ARRAY_SIZE(columns));
	for (int size = 0; size < SIZE_CLASSES; size++) {
		struct traffic reads = workload->of[READS].by_size[size],
			       writes = workload->of[WRITES].by_size[size];

		if (reads.requests || writes.requests)
			view_row(view,
				 (struct cell[]){
					 cell_number(UINT64_C(512) << size),
					 cell_number(reads.requests), cell_number(writes.requests),
					 percent(reads.requests + writes.requests, all.requests),
					 percent(reads.bytes + writes.bytes, all.bytes) });
	}
	view_table_end(view);
	view_blank_line(view);
}

static void show_real(struct view *view, const char *key, struct cell cell)
{
	view_field(view, (struct column){ key, .unit = UNIT_REAL, .decimals = 2 }, cell);
}

static void show_time(const struct workload *workload)
{
	struct view *view = &workload->analysis->view;
	const struct scan *scan = &workload->analysis->scan;
	const struct seconds *seconds = &workload->seconds[BOTH];
	uint64_t duration = scan_duration(scan);
	uint64_t busiest = sub_saturating(scan->since, scan->origin) + seconds->busiest * NS_PER_S;
	uint64_t idle_seconds = distribution_count_near(&seconds->requests, 0);
	struct cell depth = workload_depth(workload);
	struct cell idle =
		depth.is_known ? percent(sub_saturating(duration, workload->busy.covered), duration)
			       : NO_CELL;

	view_number(view, "busiest_second_ns", cell_if(duration >= NS_PER_S, busiest));
	view_number(view, "idle_seconds", cell_if(duration >= NS_PER_S, idle_seconds));
	show_real(view, "idle_percent", idle);
	show_real(view, "depth_mean", depth);
	view_number(view, "depth_max", cell_if(depth.is_known, workload->depth_max));
	if (duration >= NS_PER_S)
		view_say(view,
			 "The busiest second began %.0f s into the trace. %s of %s seconds had no "
			 "read or write.",
			 (double)busiest / NS_PER_S, text_count(idle_seconds).text,
			 text_count(seconds->requests.count).text);
	else
		view_say(view, "The trace is shorter than a second, so it has no busiest one.");
	if (depth.is_known)
		view_say(view,
			 "Depth: %.2f on average, and up to %u on one device. Nothing was in "
			 "flight for %.1f%% of the time.",
			 depth.real, workload->depth_max, idle.real);
	else if (workload->timed)
		view_say(view, "Too many requests lack a start or an end to tell the depth.");
}

static void show_other_operations(const struct workload *workload)
{
	struct view *view = &workload->analysis->view;
	struct cell rate = cell_ratio((double)workload->flushes,
				      (double)scan_duration(&workload->analysis->scan) / NS_PER_S);

	view_number(view, "flushes", cell_number(workload->flushes));
	show_real(view, "flushes_per_second", rate);
	view_number(view, "discards", cell_number(workload->discards));
	view_number(view, "discarded_bytes", cell_number(workload->discarded_bytes));
	view_number(view, "zeroed_bytes", cell_number(workload->zeroed_bytes));
	if (workload->flushes && rate.is_known)
		view_say(view, "Flushes: %s, or %.1f a second.", text_count(workload->flushes).text,
			 rate.real);
	else
		view_say(view, "Flushes: %s.",
			 workload->flushes ? text_count(workload->flushes).text
					   : "the trace has none");
	if (workload->discards)
		view_say(view, "Discards: %s, of %s.", text_count(workload->discards).text,
			 text_size(workload->discarded_bytes).text);
	if (workload->zeroed_bytes)
		view_say(view, "Zeroed without sending data: %s.",
			 text_size(workload->zeroed_bytes).text);
}

static void show_amplification(const struct workload *workload)
{
	struct view *view = &workload->analysis->view;
	uint64_t written = workload_traffic(workload, WRITES).bytes;
	bool is_known = workload->program_bytes && !workload->uncounted_writes &&
			!reader_lost(workload->analysis->scan.reader);
	struct cell ratio =
		is_known ? cell_ratio((double)written, (double)workload->program_bytes) : NO_CELL;

	view_number(view, "program_written_bytes", cell_if(is_known, workload->program_bytes));
	show_real(view, "write_amplification", ratio);
	if (is_known)
		view_say(view, "Programs wrote %s and the storage got %s: %.2f bytes for each.",
			 text_size(workload->program_bytes).text, text_size(written).text,
			 ratio.real);
	else if (workload->uncounted_writes)
		view_say(view, "To compare what was written with what programs wrote, record with "
			       "--file-min 0.");
}

static void show_reuse(const struct workload *workload)
{
	struct view *view = &workload->analysis->view;
	const struct reuse *reuse = &workload->reuse;
	struct reuse_counts distinct = reuse_distinct(reuse);
	struct cell rereads = percent(reuse->reads - distinct.read, reuse->reads);
	struct cell overwrites = percent(reuse->writes - distinct.written, reuse->writes);

	view_flag(view, "exact", !reuse->level);
	view_number(view, "working_set_bytes", cell_number(distinct.touched * REUSE_BLOCK_SIZE));
	view_number(view, "read_set_bytes", cell_number(distinct.read * REUSE_BLOCK_SIZE));
	view_number(view, "write_set_bytes", cell_number(distinct.written * REUSE_BLOCK_SIZE));
	show_real(view, "reread_percent", rereads);
	show_real(view, "overwrite_percent", overwrites);
	view_say(view, "Working set: %s%s, of which %s was read and %s written.",
		 reuse->level ? "about " : "", text_size(distinct.touched * REUSE_BLOCK_SIZE).text,
		 text_size(distinct.read * REUSE_BLOCK_SIZE).text,
		 text_size(distinct.written * REUSE_BLOCK_SIZE).text);
	if (rereads.is_known)
		view_say(view, "Re-reads: %.1f%% of the 4 KiB blocks read had been read before.",
			 rereads.real);
	if (overwrites.is_known)
		view_say(view,
			 "Overwrites: %.1f%% of the 4 KiB blocks written had been written before.",
			 overwrites.real);
}

#define HEAT_COLUMNS                                                                               \
	{ "read_bytes", "READ", 9, UNIT_SIZE, 0 },                                                 \
		{ "written_bytes", "WRITTEN", 9, UNIT_SIZE, 0 },                                   \
	{                                                                                          \
		"bytes_percent", "BYTES%", 6, UNIT_REAL, 1                                         \
	}

static void show_regions(const struct workload *workload)
{
	static const struct column columns[] = {
		HEAT_COLUMNS,
		{ "device", "HOTTEST ON", -10, UNIT_TEXT, 0 },
		{ "sector", "FROM SECTOR", 13, UNIT_NUMBER, 0 },
		{ "length_bytes", "LENGTH", 9, UNIT_SIZE, 0 },
	};
	struct view *view = &workload->analysis->view;
	const struct regions *regions = &workload->regions;
	uint64_t sectors = regions_size(regions), all = workload_traffic(workload, BOTH).bytes;

	view_blank_line(view);
	view_table(view, "regions", columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < MIN(regions->count, HOTTEST_SHOWN); i++) {
		const struct region *region = &regions->table[i];

		view_row(view,
			 (struct cell[]){
				 cell_number(region->read_bytes),
				 cell_number(region->written_bytes),
				 percent(region->read_bytes + region->written_bytes, all),
				 cell_text(report_device_name(workload->analysis, region->device)),
				 cell_number(region->number * sectors),
				 cell_if(sectors <= UINT64_MAX / 512, sectors * 512) });
	}
	view_table_end(view);
}

static void show_files(const struct workload *workload)
{
	static const struct column columns[] = { HEAT_COLUMNS,
						 { "file", "HOTTEST FILES", 0, UNIT_TEXT, 0 } };
	struct view *view = &workload->analysis->view;
	ranked_vec rows = ranking_sorted(&workload->files, ranking_by_weight);
	uint64_t all = workload_traffic(workload, BOTH).bytes;

	if (rows.count)
		view_blank_line(view);
	if (rows.count || view->format != VIEW_TEXT)
		view_table(view, "files", columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < MIN(rows.count, HOTTEST_SHOWN); i++) {
		const struct file_row *row = (const struct file_row *)rows.at[i];

		view_row(view, (struct cell[]){ cell_number(row->bytes[READS]),
						cell_number(row->bytes[WRITES]),
						percent(row->ranked.weight, all),
						cell_text(row->ranked.key.names[0]) });
	}
	view_table_end(view);
	view_flag(view, "files_approximate", ranking_is_approximate(&workload->files));
	if (ranking_is_approximate(&workload->files))
		view_say(view,
			 "There were too many files to keep, so their figures may be too low.");
	vec_free(&rows);
}

void workload_show(struct workload *workload)
{
	struct view *view = &workload->analysis->view;

	view_begin(view);
	show_heading(workload);
	report_trust(workload->analysis);
	if (view->format != VIEW_TEXT || workload_traffic(workload, BOTH).requests) {
		show_rates(workload);
		workload_show_sizes(workload);
		show_time(workload);
		show_other_operations(workload);
		show_amplification(workload);
		show_reuse(workload);
		show_regions(workload);
		show_files(workload);
		workload_show_cache(workload);
	}
	view_end(view);
}
