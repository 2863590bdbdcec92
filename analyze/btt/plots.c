/* btt's layouts for plotting: activity, busy periods and sizes. */
#include <inttypes.h>

#include "analyze/btt/btt.h"

static void print_point(uint64_t time, double height, FILE *out)
{
	fprintf(out, "%13.9f %5.1f\n", in_seconds(time), height);
}

static void print_spans(const char *name, char letter, const struct spans *spans, double base,
			FILE *out)
{
	fprintf(out, "# %16s : %c activity\n", name, letter);
	vec_for_each(span, &spans->kept) {
		print_point(span->start, base, out);
		print_point(span->start, base + 0.4, out);
		print_point(span->end, base + 0.4, out);
		print_point(span->end, base, out);
	}
	fputc('\n', out);
}

static void print_activity(const char *name, const struct activity *activity, double *base,
			   FILE *out)
{
	if (activity->queues.kept.count || activity->completions.kept.count) {
		print_spans(name, 'q', &activity->queues, *base, out);
		print_spans(name, 'c', &activity->completions, *base + 0.5, out);
	}
	++*base;
}

void btt_print_activity(const struct btt *btt, FILE *out)
{
	double base = 0;

	fputs("# Total System\n", out);
	print_activity("Total System", &btt->activity, &base, out);
	if (btt->devices.count > 1) {
		fputs("# Per device\n", out);
		vec_for_each(device, &btt->shown_devices) {
			uint64_t number = btt->analysis->info->devices.at[(*device)->index].number;
			scoped_free char *name =
				alloc_printf("%u,%u", device_major(number), device_minor(number));

			print_activity(name, &(*device)->activity, &base, out);
		}
	}
	fputs("# Per process\n", out);
	vec_for_each(process, &btt->shown_processes)
		print_activity((*process)->name, &(*process)->activity, &base, out);
}

void btt_print_live(const struct spans *live, double base, FILE *out)
{
	uint64_t idle_since = 0;

	vec_for_each(span, &live->kept) {
		const uint64_t times[] = { idle_since, span->start, span->start, span->end,
					   span->end };

		for (size_t i = 0; i < ARRAY_SIZE(times); i++)
			fprintf(out, "%.9f %.1f\n", in_seconds(times[i]),
				base + (i == 2 || i == 3 ? 0.9 : 0));
		idle_since = span->end;
	}
}

void btt_print_sizes(const struct btt *btt, enum seek_kind kind, FILE *out)
{
	const uint64_t *counts = btt->sizes[kind];
	char letter = kind == SEEK_Q2Q ? 'Q' : 'D';

	fprintf(out, "%s# %c buckets\n", kind == SEEK_Q2Q ? "# BTT histogram data\n" : "", letter);
	for (int i = 0; i < SIZE_BUCKETS - 1; i++)
		fprintf(out, "%4d %" PRIu64 "\n", i + 1, counts[i]);
	fprintf(out, "\n# %c bucket for > %d\n%4d %" PRIu64 "\n", letter, SIZE_BUCKETS - 1,
		SIZE_BUCKETS - 1, counts[SIZE_BUCKETS - 1]);
}
