/* btt's data files. Each is created with its first line. */
#include <inttypes.h>

#include "analyze/btt/btt.h"

#define SEEK_RATE_PERIOD NS_PER_S

static const char *const endings[SERIES_COUNT] = {
	"_q2d",	  "_d2c",   "_q2c",   "_q2d_plat", "_d2c_plat", "_q2c_plat", "_aqd",
	"",	  "_pit",   "",	      "_live",	   "_c",	"_r",	     "_w",
	"_q2q_c", "_q2q_r", "_q2q_w", "_d2d_c",	   "_d2d_r",	"_d2d_w",
};

static double seconds_at(const struct btt *btt, uint64_t time)
{
	return in_seconds(sub_saturating(time, btt->origin));
}

/* NULL when it is not wanted, or cannot be created. */
static FILE *file_of(struct btt *btt, struct btt_device *device, enum series series)
{
	const char *start = btt->options.series[series];
	struct scan *scan = &btt->analysis->scan;

	if (start && !device->files[series] && !scan->result) {
		scoped_free char *label = text_file_name(device->label);
		scoped_free char *path = alloc_printf("%s%s%s%s.dat", start, *start ? "_" : "",
						      label, endings[series]);

		scan_fail(scan, outfiles_create(&btt->analysis->files, path, &device->files[series],
						&scan->err));
	}
	return device->files[series];
}

static void end_period(struct btt *btt, struct btt_device *device, enum series series)
{
	struct period period = device->periods[series];
	FILE *out = period.count ? file_of(btt, device, series) : NULL;
	double length = seconds_at(btt, period.last) - seconds_at(btt, period.first);

	device->periods[series] = (struct period){ 0 };
	if (out && series == SERIES_SEEK_RATE)
		fprintf(out, "%15.9f %.2f\n", seconds_at(btt, period.first),
			(double)period.count / (length > 0 ? length : 1));
	else if (out)
		fprintf(out, "%f %f\n", seconds_at(btt, period.first) + length / 2,
			in_seconds(period.sum) / (double)period.count);
}

static void add_to_period(struct btt *btt, struct btt_device *device, enum series series,
			  uint64_t time, uint64_t value)
{
	struct period *period = &device->periods[series];
	uint64_t length =
		series == SERIES_SEEK_RATE ? SEEK_RATE_PERIOD : btt->options.latency_period;

	if (!btt->options.series[series])
		return;
	if (sub_saturating(time, period->first) >= length)
		end_period(btt, device, series);
	if (!period->count++)
		period->first = time;
	period->last = time;
	period->sum += value;
}

void series_add_latency(struct btt *btt, struct btt_device *device, enum series series,
			uint64_t time, uint64_t latency)
{
	if (latency == NO_TIME)
		return;

	FILE *out = file_of(btt, device, series);
	if (out)
		fprintf(out, "%f %f\n", (double)sub_saturating(time, btt->origin) / NS_PER_S,
			(double)latency / NS_PER_S);
	add_to_period(btt, device, series + SERIES_Q2D_PERIODIC - SERIES_Q2D, time, latency);
}

void series_add_seek(struct btt *btt, struct btt_device *device, enum seek_kind kind,
		     const struct event *event, int64_t distance)
{
	enum series seeks = kind == SEEK_Q2Q ? SERIES_Q2Q_SEEKS : SERIES_D2D_SEEKS;
	bool is_write = event->flags & FLAG_WRITE;
	double time = seconds_at(btt, event->time);

	for (int direction = 0; direction <= 1 + is_write; direction += 1 + is_write) {
		FILE *out = file_of(btt, device, seeks + direction);

		if (out)
			fprintf(out, "%15.9f %13" PRId64 " %c\n", time, distance,
				is_write ? 'w' : 'r');
		out = kind == SEEK_D2D ? file_of(btt, device, SERIES_BLOCKS + direction) : NULL;
		if (out)
			fprintf(out, "%15.9f %" PRIu64 " %" PRIu64 "\n", time, event->sector,
				event->sector + (event->bytes >> 9));
	}
	if (kind == SEEK_Q2Q)
		add_to_period(btt, device, SERIES_SEEK_RATE, event->time, 0);
}

static void add_depth(struct btt *btt, struct btt_device *device, const struct event *event)
{
	bool leaves = event->kind == EVENT_REQUEUE || event->kind == EVENT_COMPLETE;
	uint64_t before = device->depth;

	device->depth += (event->kind == EVENT_ISSUE) - (leaves && before);

	FILE *out = device->depth != before ? file_of(btt, device, SERIES_DEPTH) : NULL;
	double time = seconds_at(btt, event->time);
	if (out)
		fprintf(out, "%f %" PRIu64 "\n%f %" PRIu64 "\n", time, before, time, device->depth);
}

static void print_step(const struct btt *btt, char letter, uint64_t time, uint64_t sector,
		       uint32_t bytes)
{
	if (time != NO_TIME)
		fprintf(btt->per_io, "%*.9f %c %10" PRIu64 "+%-4u\n", letter == 'Q' ? 15 : 24,
			seconds_at(btt, time), letter, sector, bytes >> 9);
}

static void print_steps(const struct btt *btt, const struct io *io)
{
	const struct completion *completion = &btt->completion;
	uint64_t number = btt->analysis->info->devices.at[io->device].number;
	uint64_t sector = completion->has_request ? completion->request.sector : io->sector;
	uint32_t bytes = completion->has_request ? completion->request.bytes : io->bytes;

	fprintf(btt->per_io, "%3u,%-3u: ", device_major(number), device_minor(number));
	print_step(btt, 'Q', io->queue, io->sector, io->bytes);
	print_step(btt, 'G', io->steps.get_request, io->sector, io->bytes);
	print_step(btt, 'I', io->steps.insert, io->sector, io->bytes);
	print_step(btt, 'M', io->steps.merge, io->sector, io->bytes);
	print_step(btt, 'D', io->steps.issue, sector, bytes);
	print_step(btt, 'C', io->complete, sector, bytes);
	fputc('\n', btt->per_io);
}

static void print_completion(struct btt *btt, struct btt_device *device)
{
	const struct completion *completion = &btt->completion;
	const struct io *first = completion->ios.at;
	FILE *trees = file_of(btt, device, SERIES_TREES);

	vec_for_each(io, &completion->ios) {
		if (btt->per_io)
			print_steps(btt, io);
		if (trees)
			fprintf(trees, "%.9f ", seconds_at(btt, io->queue));
	}
	if (btt->per_io)
		fputs("-----------------------------------------\n", btt->per_io);
	if (trees)
		fprintf(trees, "| %.9f | %.9f\n",
			first->steps.issue == NO_TIME ? 0 : seconds_at(btt, first->steps.issue),
			seconds_at(btt, first->complete));
}

void series_add_event(struct btt *btt, struct btt_device *device, const struct event *event)
{
	if (btt->completion.ios.count)
		print_completion(btt, device);
	btt->completion.ios.count = 0;
	btt->completion.has_request = false;
	if (!class_has_sectors(class_of(event)))
		return;
	add_depth(btt, device, event);
	if (btt->iostat)
		iostat_add_event(btt, device, event);
}

void series_add_message(struct btt *btt, const struct event *event)
{
	if (!btt->messages)
		return;

	scoped_free char *label = btt_label(btt, event->device, true);
	scoped_free char *text = event_message(event);
	fprintf(btt->messages, "%s %15.9f %s\n", label, seconds_at(btt, event->time), text);
}

int series_finish(struct btt *btt, struct error *err)
{
	double live_base = 0;
	FILE *out;

	vec_for_each(at, &btt->devices) {
		struct btt_device *device = *at;

		for (int series = 0; series < SERIES_COUNT; series++)
			end_period(btt, device, series);
		out = file_of(btt, device, SERIES_UNPLUGS);
		for (int i = 0; out && i < UNPLUG_BUCKETS; i++)
			fprintf(out, "%d %" PRIu64 "\n", i, device->plugs.by_depth[i]);
		out = spans_count(&device->live) ? file_of(btt, device, SERIES_LIVE) : NULL;
		if (out)
			btt_print_live(&device->live, ++live_base, out);
	}
	TRY(scan_failure(&btt->analysis->scan, err));
	if (btt->options.series[SERIES_LIVE]) {
		TRY(outfiles_create(&btt->analysis->files, "sys_live.dat", &out, err));
		btt_print_live(&btt->live, 0, out);
	}
	if (btt->iostat)
		iostat_finish(btt);
	return 0;
}
