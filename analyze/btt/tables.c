/* btt's tables. */
#include <inttypes.h>

#include "analyze/btt/figures.h"

#define OVERHEAD_RULE "---------- | --------- --------- --------- --------- ---------\n"
#define MERGE_HEADING                                                                              \
	"       DEV |       #Q       #D   Ratio |   BLKmin   BLKavg   BLKmax    Total\n"
#define MERGE_RULE "---------- | -------- -------- ------- | -------- -------- -------- --------\n"
#define SEEK_HEADING "%10s |          NSEEKS            MEAN          MEDIAN | MODE           \n"
#define SEEK_RULE "---------- | --------------- --------------- --------------- | ---------------\n"
#define PLUG_HEADING "%10s |    # Plugs # Timer Us  | %% Time Q Plugged\n"
#define PLUG_RULE "---------- | ---------- ----------  | ----------------\n"
#define UNPLUG_HEADING "%10s |    IOs/Unp   IOs/Unp(to)\n"
#define UNPLUG_RULE "---------- | ----------   ----------\n"
#define ACTIVE_RULE "---------- | -------------\n"
#define LIVE_RULE "---------- | ---------- ------------- ------------- ------\n"
#define Q2D_RULE "| ===== ===== ===== ===== ===== ===== ===== ===== ===== ===== \n"

static const enum stage remapper_stages[] = { STAGE_Q2Q, STAGE_Q2A, STAGE_Q2C };

const char *stage_name(enum stage stage)
{
	static const char *const names[STAGE_COUNT] = { "Q2Q", "Q2A", "Q2G", "S2G", "G2I",
							"Q2M", "I2D", "M2D", "D2C", "Q2C" };

	return names[stage];
}

static void print_title(const char *title, FILE *out)
{
	fprintf(out, "==================== %s ====================\n\n", title);
}

static struct short_text row_name(enum stage stage, bool of_remappers)
{
	struct short_text name;

	snprintf(name.text, sizeof(name.text), "%s%s", stage_name(stage), of_remappers ? "dm" : "");
	return name;
}

static void print_samples_heading(const char *name, FILE *out)
{
	fprintf(out,
		"%15s           MIN           AVG           MAX           N\n"
		"--------------- ------------- ------------- ------------- -----------\n",
		name);
}

static void print_samples(const char *name, const struct samples *samples, FILE *out)
{
	if (samples->count)
		fprintf(out, "%-15s %13.9f %13.9f %13.9f %11" PRIu64 "\n", name,
			in_seconds(~samples->inverted_min), mean_seconds(samples),
			in_seconds(samples->max), samples->count);
}

static void print_stage(const struct btt *btt, bool by_process, enum stage stage, bool of_remappers,
			FILE *out)
{
	print_samples_heading(row_name(stage, of_remappers).text, out);
	if (by_process) {
		vec_for_each(at, &btt->shown_processes) {
			const struct stage_totals *totals = &(*at)->totals;

			print_samples(
				(*at)->name,
				&(of_remappers ? &totals->remappers : &totals->disks)->of[stage],
				out);
		}
	} else {
		vec_for_each(device, &btt->shown_devices)
			if (is_remapper(*device) == of_remappers)
				print_samples((*device)->table_label, &(*device)->stages.of[stage],
					      out);
	}
	fputc('\n', out);
}

static void print_each_stage(const struct btt *btt, bool by_process, FILE *out)
{
	print_title(by_process ? "Per Process" : "Per Device", out);
	for (size_t i = 0; i < ARRAY_SIZE(remapper_stages); i++)
		print_stage(btt, by_process, remapper_stages[i], true, out);
	fputc('\n', out);
	for (int stage = 0; stage < STAGE_COUNT; stage++)
		if (stage != STAGE_M2D)
			print_stage(btt, by_process, stage, false, out);
}

static void print_all_devices(const struct btt *btt, FILE *out)
{
	print_title("All Devices", out);
	print_samples_heading("ALL", out);
	for (size_t i = 0; i < ARRAY_SIZE(remapper_stages); i++)
		print_samples(row_name(remapper_stages[i], true).text,
			      &btt->totals.remappers.of[remapper_stages[i]], out);
	fputc('\n', out);
	for (int stage = 0; stage < STAGE_COUNT; stage++)
		print_samples(stage_name(stage), &btt->totals.disks.of[stage], out);
	fputc('\n', out);
}

static void print_shares(const char *label, const struct stages *stages, FILE *out)
{
	static const enum stage shown[] = { STAGE_Q2G, STAGE_G2I, STAGE_Q2M, STAGE_I2D, STAGE_D2C };

	fprintf(out, "%10s |", label);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		fprintf(out, " %8.4f%%",
			100 * (double)stages->of[shown[i]].sum / (double)stages->of[STAGE_Q2C].sum);
	fputc('\n', out);
}

static void print_overhead(const struct btt *btt, FILE *out)
{
	struct stages all = { 0 };

	print_title("Device Overhead", out);
	fputs("       DEV |       Q2G       G2I       Q2M       I2D       D2C\n" OVERHEAD_RULE,
	      out);
	vec_for_each(device, &btt->shown_devices) {
		if (is_remapper(*device) || !(*device)->stages.of[STAGE_Q2C].sum)
			continue;
		print_shares((*device)->table_label, &(*device)->stages, out);
		stages_merge(&all, &(*device)->stages);
	}
	if (all.of[STAGE_Q2C].sum) {
		fputs(OVERHEAD_RULE, out);
		print_shares("Overall", &all, out);
	}
	fputc('\n', out);
}

static void print_merge_row(const char *label, uint64_t queued, uint64_t issued,
			    const struct samples *sectors, FILE *out)
{
	fprintf(out,
		"%10s | %8" PRIu64 " %8" PRIu64 " %7.1f | %8" PRIu64 " %8" PRIu64 " %8" PRIu64
		" %8" PRIu64 "\n",
		label, queued, issued, (double)queued / (double)issued, smallest(sectors),
		sectors->sum / issued, sectors->max, sectors->sum);
}

static void print_merges(const struct btt *btt, FILE *out)
{
	struct samples sectors = { 0 };
	uint64_t queued = 0, issued = 0, rows = 0;

	print_title("Device Merge Information", out);
	fputs(MERGE_HEADING MERGE_RULE, out);
	vec_for_each(at, &btt->shown_devices) {
		const struct btt_device *device = *at;

		if (!device->issues)
			continue;
		print_merge_row(device->table_label, queued_of(device), device->issues,
				&device->sectors, out);
		samples_merge(&sectors, &device->sectors);
		queued += queued_of(device);
		issued += device->issues;
		rows++;
	}
	if (rows > 1) {
		fputs(MERGE_RULE MERGE_HEADING, out);
		print_merge_row("TOTAL", queued, issued, &sectors, out);
	}
	fputc('\n', out);
}

static void print_seek_row(const char *label, const struct seek_summary *seeks, FILE *out)
{
	char median[24];

	snprintf(median, sizeof(median), "%s%" PRIu64, seeks->median_is_exact ? "" : "~",
		 seeks->median);
	fprintf(out, "%10s | %15" PRIu64 " %15.1f %15s | ", label, seeks->count, seeks->mean,
		median);
	if (seeks->modes.count)
		fprintf(out, "%" PRIu64 "(%" PRIu64 ")\n", seeks->modes.at[0], seeks->mode_count);
	else
		fputs("-\n", out);
	if (seeks->modes.count > 1)
		fprintf(out, "%63s...(%zu more)\n", "", seeks->modes.count - 1);
}

/* As in btt: the devices' medians averaged by weight, and the commonest of their modes. */
static struct seek_summary average_seeks(const struct btt *btt, enum seek_kind kind)
{
	scoped(dict_free) struct dict modes = { .value_size = sizeof(uint64_t) };
	struct seek_summary all = { .median_is_exact = true };
	unsigned __int128 medians = 0;

	vec_for_each(device, &btt->shown_devices) {
		const struct seek_summary *own = &(*device)->seek_summaries[kind];

		all.count += own->count;
		all.mean += own->mean * (double)own->count;
		all.median_is_exact &= own->median_is_exact || !own->count;
		medians += (unsigned __int128)own->median * own->count;
		vec_for_each(mode, &own->modes) {
			uint64_t *count = dict_slot(&modes, mode, sizeof(*mode));

			*count += own->mode_count;
			all.mode_count = MAX(all.mode_count, *count);
		}
	}
	dict_for_each(entry, &modes)
		if (*(uint64_t *)dict_value(entry) == all.mode_count)
			memcpy(vec_add(&all.modes), entry->key, sizeof(uint64_t));
	all.mean = ratio_or_zero(all.mean, (double)all.count);
	all.median = medians / MAX(all.count, 1);
	return all;
}

static void print_seeks(const struct btt *btt, enum seek_kind kind, FILE *out)
{
	struct seek_summary all = average_seeks(btt, kind);

	print_title(kind == SEEK_Q2Q ? "Device Q2Q Seek Information"
				     : "Device D2D Seek Information",
		    out);
	fprintf(out, SEEK_HEADING SEEK_RULE, "DEV");
	vec_for_each(device, &btt->shown_devices)
		if ((*device)->seek_summaries[kind].count)
			print_seek_row((*device)->table_label, &(*device)->seek_summaries[kind],
				       out);
	if (all.count) {
		fprintf(out, SEEK_RULE SEEK_HEADING, "Overall");
		print_seek_row("Average", &all, out);
	}
	fputs(all.modes.count > 1 ? "\n\n" : "\n", out);
	vec_free(&all.modes);
}

static void print_plug_row(const char *label, uint64_t unplugs, uint64_t timer_unplugs,
			   double percent, FILE *out)
{
	fprintf(out, "%10s | %10" PRIu64 "(%10" PRIu64 ") | %13.9f%%\n", label, unplugs,
		timer_unplugs, percent);
}

static void print_unplug_row(const char *label, const struct plugs *plugs, FILE *out)
{
	fprintf(out, "%10s | %10.1f   %10.1f\n", label, unplug_depth(plugs, false),
		unplug_depth(plugs, true));
}

static void print_plugs(const struct btt *btt, FILE *out)
{
	struct plugs all = { 0 };
	double percents = 0;
	uint64_t rows = 0;

	print_title("Plug Information", out);
	fprintf(out, PLUG_HEADING PLUG_RULE, "DEV");
	vec_for_each(at, &btt->shown_devices) {
		const struct plugs *plugs = &(*at)->plugs;

		if (!has_plugs(*at))
			continue;
		print_plug_row((*at)->table_label, plugs->unplugs[0], plugs->unplugs[1],
			       plugged_percent(*at), out);
		for (int by_timer = 0; by_timer < 2; by_timer++) {
			all.unplugs[by_timer] += plugs->unplugs[by_timer];
			all.requests[by_timer] += plugs->requests[by_timer];
		}
		percents += plugged_percent(*at);
		rows++;
	}
	if (rows > 1) {
		fprintf(out, PLUG_RULE PLUG_HEADING, "Overall");
		print_plug_row("Average", all.unplugs[0] / rows, all.unplugs[1] / rows,
			       percents / (double)rows, out);
	}

	fprintf(out, "\n" UNPLUG_HEADING UNPLUG_RULE, "DEV");
	vec_for_each(device, &btt->shown_devices)
		print_unplug_row((*device)->table_label, &(*device)->plugs, out);
	if (all.requests[0] || all.requests[1]) {
		fprintf(out, UNPLUG_RULE UNPLUG_HEADING, "Overall");
		print_unplug_row("Average", &all, out);
	}
	fputc('\n', out);
}

static void print_waiting(const struct btt *btt, FILE *out)
{
	uint64_t sum = 0, queues = 0, rows = 0;

	print_title("Active Requests At Q Information", out);
	fputs("       DEV |  Avg Reqs @ Q\n" ACTIVE_RULE, out);
	vec_for_each(at, &btt->shown_devices) {
		const struct btt_device *device = *at;

		if (!has_waiting(device))
			continue;
		fprintf(out, "%10s | %13.1f\n", device->table_label,
			(double)device->waiting_sum / (double)device->queues);
		sum += device->waiting_sum;
		queues += device->queues;
		rows++;
	}
	if (rows > 1)
		fprintf(out, ACTIVE_RULE "   Overall | Avgs Reqs @ Q\n   Average | %13.1f\n",
			(double)sum / (double)queues);
	fputc('\n', out);
}

static void print_live_row(const char *label, const struct spans *live, FILE *out)
{
	double count = (double)spans_count(live);

	fprintf(out, "%10s | %10" PRIu64 " %13.9f %13.9f %6.2f\n", label, spans_count(live),
		ratio_or_zero(in_seconds(live->covered), count),
		ratio_or_zero(in_seconds(live->end - live->covered), count - 1),
		ratio_or_zero(100 * (double)live->covered, (double)live->end));
}

static void print_live(const struct btt *btt, FILE *out)
{
	print_title("I/O Active Period Information", out);
	fputs("       DEV |     # Live      Avg. Act     Avg. !Act % Live\n" LIVE_RULE, out);
	vec_for_each(device, &btt->shown_devices)
		print_live_row((*device)->table_label, &(*device)->live, out);
	if (btt->devices.count) {
		fputs(LIVE_RULE, out);
		print_live_row("Total Sys", &btt->live, out);
	}
	fputc('\n', out);
}

static uint64_t sum_of_buckets(const uint64_t counts[static Q2D_BUCKETS])
{
	uint64_t sum = 0;

	for (int i = 0; i < Q2D_BUCKETS; i++)
		sum += counts[i];
	return sum;
}

static void print_q2d_row(const char *label, const uint64_t counts[static Q2D_BUCKETS], FILE *out)
{
	fprintf(out, "%10s | ", label);
	for (int i = 0; i < Q2D_BUCKETS; i++)
		fprintf(out, "%5.1f ", 100 * (double)counts[i] / (double)sum_of_buckets(counts));
	fputc('\n', out);
}

static void print_q2d(const struct btt *btt, FILE *out)
{
	uint64_t all[Q2D_BUCKETS] = { 0 };

	print_title("Q2D Histogram", out);
	fputs("       DEV | <.005 <.010 <.025 <.050 <.075 <.100 <.250 <.500 < 1.0 >=1.0\n "
	      "--------- " Q2D_RULE,
	      out);
	vec_for_each(device, &btt->shown_devices) {
		if (sum_of_buckets((*device)->q2d))
			print_q2d_row((*device)->table_label, (*device)->q2d, out);
		for (int i = 0; i < Q2D_BUCKETS; i++)
			all[i] += (*device)->q2d[i];
	}
	if (sum_of_buckets(all)) {
		fputs("========== " Q2D_RULE, out);
		print_q2d_row("AVG", all, out);
		fputc('\n', out);
	}
}

void btt_print_tables(const struct btt *btt, FILE *out)
{
	if (btt->options.all_tables) {
		print_each_stage(btt, true, out);
		print_each_stage(btt, false, out);
	}
	print_all_devices(btt, out);
	print_overhead(btt, out);
	print_merges(btt, out);
	print_seeks(btt, SEEK_Q2Q, out);
	print_seeks(btt, SEEK_D2D, out);
	print_plugs(btt, out);
	print_waiting(btt, out);
	print_live(btt, out);
	if (btt->options.all_tables)
		print_q2d(btt, out);
}
