#include "record/watch/history.h"

#include <xxhash.h>

#include "common/program.h"
#include "common/system.h"
#include "format/model/limits.h"
#include "record/watch/shelf.h"

#define MINUTE (60 * NS_PER_S)
#define LONGEST_SEGMENT (6 * 60 * MINUTE)
#define LEAST_SEGMENTS 64

/* The two clocks drift apart by less between two steps. */
#define CLOCK_STEP (500 * NS_PER_MS)

struct series {
	struct writer *writer;
	struct shelved *file;
	uint64_t lost; /* that it has told of */
};

struct history {
	const struct trace_info *recorded;
	struct trace_info info; /* of the segment in hand */
	struct shelf *shelf;
	uint64_t segment_size;
	uint64_t offset, time; /* of its clock from the monotonic one; its latest moment */
	struct series seconds, minutes;
	struct step minute;
	uint64_t minute_start, lost;
};

int history_open(const char *folder, uint64_t size, const struct trace_info *info,
		 struct history **opened, struct error *err)
{
	struct history *history = *opened = alloc_one(struct history);

	history->recorded = info;
	history->segment_size = size / LEAST_SEGMENTS;
	history->info = (struct trace_info){
		.id = alloc_printf("%032llx",
				   (unsigned long long)XXH64(info->host, strlen(info->host), 0)),
		.source = alloc_string(info->source),
		.host = alloc_string(info->host),
		.kernel = alloc_string(info->kernel),
		.machine = alloc_string(info->machine),
		.options = alloc_string(info->options),
		.objectives = info->objectives ? alloc_string(info->objectives) : NULL,
		.holds = HOLDS_HISTORY | (info->holds & ~(uint64_t)HOLDS_PATHS)
	};
	return shelf_open(folder, size, &history->shelf, &history->info.segment, err);
}

static void copy_once(char **own, const char *text)
{
	if (text && !*own)
		*own = alloc_string(text);
}

/* A name gets a number and a generation that are the same after any reboot. */
static int find_device(struct history *history, unsigned recorded, struct error *err)
{
	const struct device_info *device = &history->recorded->devices.at[recorded];
	const char *title = device_title(device);
	struct device_info wanted = { .number = device->number,
				      .generation =
					      XXH32(title, strlen(title), 0) % LIMIT_DEVICES };
	int index = trace_info_device(&history->info, device_key(&wanted), err);

	TRY(index);

	struct device_info *own = &history->info.devices.at[index];
	device_info_offer_name(own, device->name);
	copy_once(&own->label, device->label);
	copy_once(&own->model, device->model);
	copy_once(&own->scheduler, device->scheduler);
	copy_once(&own->write_cache, device->write_cache);
	for (size_t i = own->lower.count; i < device->lower.count; i++)
		*vec_add(&own->lower) = device->lower.at[i];
	own->sectors = device->sectors;
	own->disk = device->disk;
	own->backing = device->backing;
	own->queue_requests = device->queue_requests;
	own->hardware_depth = device->hardware_depth;
	own->rotational = device->rotational;
	return index;
}

static int open_file(void *context, unsigned stream, FILE **file, const char **name,
		     struct error *err)
{
	(void)stream, (void)err;
	*file = shelved_stream(context);
	*name = "the history";
	return 0;
}

static int begin_series(struct history *history, struct series *series, struct error *err)
{
	series->file =
		shelf_add(history->shelf, history->info.segment, series == &history->minutes);
	return writer_create(&history->info,
			     &(struct writer_output){ .open = open_file,
						      .context = series->file,
						      .segment = history->info.segment },
			     &series->writer, err);
}

static int begin_segment(struct history *history, uint64_t time, struct error *err)
{
	history->info.segment++;
	history->minute_start = history->info.start_time = history->info.anchor_time =
		history->info.anchor_wall = time;
	for (size_t i = 0; i < history->recorded->devices.count; i++)
		TRY(find_device(history, i, err));
	TRY(begin_series(history, &history->seconds, err));
	return begin_series(history, &history->minutes, err);
}

static int write_step(struct history *history, struct series *series, const struct step *step,
		      uint64_t start, struct error *err)
{
	scoped(names_free) struct names names = { 0 };
	struct event loss = { .kind = EVENT_LOSS,
			      .time = history->time,
			      .lost = history->lost - series->lost,
			      .lost_cause = LOSS_SKIPPED,
			      .lost_cpu = NO_CPU,
			      .task = &no_task,
			      .device = NO_DEVICE,
			      .cpu = NO_CPU };

	if (loss.lost)
		TRY(writer_add(series->writer, &loss, err));
	series->lost = history->lost;
	TRY(step_write(step, start, history->time, &names, series->writer, err));
	writer_advance(series->writer, history->time);
	return writer_flush(series->writer, err);
}

static int end_minute(struct history *history, struct error *err)
{
	step_fold(&history->minute);
	if (history->time > history->minute_start)
		TRY(write_step(history, &history->minutes, &history->minute, history->minute_start,
			       err));
	step_free(&history->minute);
	history->minute_start = history->time;
	return 0;
}

static int end_segment(struct history *history, struct error *err)
{
	TRY(end_minute(history, err));
	for (struct series *series = &history->seconds; series <= &history->minutes; series++) {
		TRY(writer_finish(series->writer, history->time, err));
		writer_destroy(series->writer);
		shelved_close(series->file);
		series->writer = NULL;
	}
	return 0;
}

int history_add(struct history *history, const struct step *step, uint64_t start, uint64_t end,
		uint64_t lost, struct error *err)
{
	scoped(step_free) struct step own = { 0 };
	uint64_t offset = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_MONOTONIC);

	/* After a step back, segments overlap, and a reader merges them as it does a set's files.
	 */
	if (MAX(offset, history->offset) - MIN(offset, history->offset) > CLOCK_STEP) {
		if (history->seconds.writer)
			TRY(end_segment(history, err));
		history->offset = offset;
	}
	if (!history->seconds.writer) {
		history->time = history->offset + start;
		TRY(begin_segment(history, history->time, err));
		TRY(write_step(history, &history->seconds, &own, history->time, err));
		TRY(write_step(history, &history->minutes, &own, history->time, err));
	}
	dict_for_each(entry, &step->rows) {
		struct step_row row = *(const struct step_row *)dict_value(entry);
		int device = row.place.device == NO_DEVICE
				     ? NO_DEVICE
				     : find_device(history, row.place.device, err);

		TRY(device);
		row.place.device = device;
		step_add(&own, &row);
		step_add(&history->minute, &row);
	}
	history->time = history->offset + end;
	history->lost = lost;
	TRY(write_step(history, &history->seconds, &own, history->offset + start, err));
	if (history->time - history->minute_start >= MINUTE)
		TRY(end_minute(history, err));
	if (writer_bytes(history->seconds.writer) >= history->segment_size ||
	    history->time - history->info.start_time >= LONGEST_SEGMENT)
		TRY(end_segment(history, err));
	shelf_wake(history->shelf);
	return 0;
}

void history_close(struct history *history)
{
	struct error err;

	if (!history)
		return;
	if (history->seconds.writer && end_segment(history, &err) < 0)
		program_warn(err.text);
	shelf_close(history->shelf);
	step_free(&history->minute);
	trace_info_free(&history->info);
	free(history);
}
