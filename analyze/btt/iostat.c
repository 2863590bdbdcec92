/* btt's -I file: iostat's columns for each interval, and for the whole trace. */
#include "analyze/btt/btt.h"

static void print_heading(FILE *out)
{
	fputs("Device:       rrqm/s   wrqm/s     r/s     w/s    rsec/s    wsec/s     rkB/s     "
	      "wkB/s "
	      "avgrq-sz avgqu-sz   await   svctm  %util   Stamp\n",
	      out);
}

void iostat_begin(struct btt *btt)
{
	btt->iostat_shown = btt->iostat_latest = btt->options.start;
	print_heading(btt->iostat);
}

static void add_difference(struct iostat_counts *sum, const struct iostat_counts *now,
			   const struct iostat_counts *before)
{
	for (int write = 0; write < 2; write++) {
		sum->merges[write] += now->merges[write] - before->merges[write];
		sum->issues[write] += now->issues[write] - before->issues[write];
		sum->sectors[write] += now->sectors[write] - before->sectors[write];
	}
	sum->completions += now->completions - before->completions;
	sum->waited += now->waited - before->waited;
	sum->busy += now->busy - before->busy;
}

static void print_row(const struct btt *btt, const char *label, const struct iostat_counts *counts,
		      size_t devices, bool is_total)
{
	double seconds = in_seconds(btt->iostat_latest -
				    (is_total ? btt->options.start : btt->iostat_shown));
	double rate = ratio_or_zero(1, seconds);
	double read = (double)counts->sectors[0], written = (double)counts->sectors[1];
	double each_ms = ratio_or_zero(1000, (double)counts->completions);

	fprintf(btt->iostat, "%-11s %8.2f %8.2f %7.2f %7.2f %9.2f %9.2f %9.2f %9.2f %8.2f ", label,
		(double)counts->merges[0] * rate, (double)counts->merges[1] * rate,
		(double)counts->issues[0] * rate, (double)counts->issues[1] * rate, read * rate,
		written * rate, read * rate / 2, written * rate / 2,
		ratio_or_zero(read + written, (double)(counts->issues[0] + counts->issues[1])));
	fprintf(btt->iostat, "%8.2f %7.2f %7.2f %6.2f", in_seconds(counts->waited) * rate,
		in_seconds(counts->waited) * each_ms, in_seconds(counts->busy) * each_ms,
		MIN(100, 100 * in_seconds(counts->busy) * rate / (double)devices));
	if (is_total)
		fputs("   TOTAL\n", btt->iostat);
	else
		fprintf(btt->iostat, "%8.2f\n", in_seconds(btt->iostat_latest));
}

static void print_rows(struct btt *btt, bool is_total)
{
	static const struct iostat_counts none;
	struct iostat_counts all = { 0 };

	vec_for_each(at, &btt->devices) {
		struct btt_device *device = *at;
		struct iostat_counts own = { 0 };

		device->counts.busy = device->live.covered;
		add_difference(&own, &device->counts, is_total ? &none : &device->counts_shown);
		add_difference(&all, &own, &none);
		print_row(btt, device->table_label, &own, 1, is_total);
		device->counts_shown = device->counts;
	}
	if (btt->devices.count > 1)
		print_row(btt, "TOTAL", &all, btt->devices.count, is_total);
	if (!is_total)
		fputc('\n', btt->iostat);
}

void iostat_add_event(struct btt *btt, struct btt_device *device, const struct event *event)
{
	bool is_write = event->flags & FLAG_WRITE;

	btt->iostat_latest = MAX(btt->iostat_latest, device->last_time);
	if (btt->iostat_latest - btt->iostat_shown >= btt->options.iostat_period) {
		print_rows(btt, false);
		btt->iostat_shown = btt->iostat_latest;
	}
	if (event->kind == EVENT_ISSUE) {
		device->counts.issues[is_write]++;
		device->counts.sectors[is_write] += event->bytes >> 9;
	}
	device->counts.merges[is_write] +=
		event->kind == EVENT_BACK_MERGE || event->kind == EVENT_FRONT_MERGE;
}

void iostat_finish(struct btt *btt)
{
	fputc('\n', btt->iostat);
	print_heading(btt->iostat);
	print_rows(btt, true);
}
