#include "common/view/histogram.h"

#include <inttypes.h>

#include "common/text.h"

#define BCC_BAR "****************************************"
#define BPFTRACE_BAR "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@"

static uint64_t power_of_two(int exponent)
{
	return exponent < 0 ? 0 : exponent < 64 ? UINT64_C(1) << exponent : UINT64_MAX;
}

static struct short_text power_name(int exponent)
{
	static const char *const suffixes[] = { "", "K", "M", "G", "T", "P", "E" };
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%d%s", 1 << exponent % 10, suffixes[exponent / 10]);
	return out;
}

static int bar_length(uint64_t count, uint64_t highest, size_t full)
{
	return (int)((unsigned __int128)count * full / MAX(highest, 1));
}

static void say_bpftrace_row(struct view *view, int bucket, uint64_t count, uint64_t highest)
{
	scoped_free char *range = bucket < 2 ? alloc_printf("[%d]", bucket)
					     : alloc_printf("[%s, %s)", power_name(bucket - 1).text,
							    power_name(bucket).text);

	view_say(view, "%-16s%8" PRIu64 " |%-52.*s|", range, count,
		 bar_length(count, highest, strlen(BPFTRACE_BAR)), BPFTRACE_BAR);
}

void view_histogram(struct view *view, const struct histogram *histogram,
		    enum histogram_style style, uint64_t unit_ns, struct cell *cells)
{
	struct histogram shown = *histogram;
	bool is_bcc = style == HISTOGRAM_BCC;
	int first = ARRAY_SIZE(shown.counts), last = -1;
	uint64_t highest = 0;

	if (is_bcc)
		shown.counts[1] += shown.counts[0];
	for (int bucket = is_bcc; bucket < (int)ARRAY_SIZE(shown.counts); bucket++)
		if (shown.counts[bucket]) {
			first = is_bcc ? 1 : MIN(first, bucket);
			last = bucket;
			highest = MAX(highest, shown.counts[bucket]);
		}

	if (is_bcc && last >= 0)
		view_say(view, "     %-19s : count    distribution",
			 unit_ns == NS_PER_MS ? "msecs" : "usecs");
	for (int bucket = first; bucket <= last; bucket++) {
		uint64_t low = is_bcc && bucket == 1 ? 0 : power_of_two(bucket - 1);
		uint64_t count = shown.counts[bucket];

		if (view->format != VIEW_TEXT) {
			cells[view->column_count - 3] = cell_number(low * unit_ns);
			cells[view->column_count - 2] = cell_number(
				MIN(power_of_two(bucket), UINT64_MAX / unit_ns) * unit_ns);
			cells[view->column_count - 1] = cell_number(count);
			if (count)
				view_row(view, cells);
		} else if (is_bcc) {
			view_say(view, "%10" PRIu64 " -> %-10" PRIu64 " : %-8" PRIu64 " |%-40.*s|",
				 low, power_of_two(bucket) - 1, count,
				 bar_length(count, highest, strlen(BCC_BAR)), BCC_BAR);
		} else {
			say_bpftrace_row(view, bucket, count, highest);
		}
	}
}
