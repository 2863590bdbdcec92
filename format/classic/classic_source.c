/* Reads one blktrace file: a CPU's own, a blkparse dump, or the stream of `blktrace -o -`. */
#include <inttypes.h>

#include "format/classic/record.h"
#include "format/classic/thread_names.h"
#include "format/reading/packing.h"
#include "format/reading/source.h"

#define BLKPARSE_READ_AHEAD 512
#define BATCH_EVENTS 1024
#define BATCH_PAYLOAD_MEMORY (256 * KIB)

/*
 * `blktrace -o -` writes each CPU's records in bursts, so a stream is held back until every CPU
 * has caught up, within these bounds.
 */
#define STREAM_LAG (2 * NS_PER_S)
#define STREAM_MEMORY (40 * MIB)
#define STREAM_QUIET_MS 700

struct classic_file {
	uint32_t device_number;
	int device;		  /* the last record's, or -1 */
	struct dict latest_times; /* by device and CPU */
	uint64_t latest_time;
	bool batch_has_notes;
};

static struct classic_file *classic_of(const struct source *source)
{
	return source->state;
}

static int find_device(struct source *source, uint32_t number, struct error *err)
{
	struct trace_info *info = &source->trace->info;
	int device = trace_info_device(info, number, err);

	TRY(source_fail(source, device, err));
	if (classic_of(source)->device < 0 && source->name.family != CONTENT_OTHER) {
		scoped_free char *base =
			allocated(strndup(source->input.path, source->name.base_size));

		bool is_taken = false;

		vec_for_each(other, &info->devices)
			is_taken |= !strcmp(other->name, basename(base));
		if (!is_taken && trace_info_will_change(info))
			device_info_offer_name(&info->devices.at[device], basename(base));
	}
	classic_of(source)->device = device;
	classic_of(source)->device_number = number;
	return 0;
}

static void take_clock(struct trace_info *info, const struct event *note)
{
	if (info->anchor_wall || !note->payload || note->payload->size != 8)
		return;
	trace_info_will_change(info);
	info->anchor_time = note->time;
	info->anchor_wall =
		load_le(note->payload->data, 4) * NS_PER_S + load_le(note->payload->data + 4, 4);
}

/* blkparse passes these on untouched. */
static bool is_note(const struct event *event)
{
	return !event_is_activity(event) ||
	       (event->kind == EVENT_MESSAGE && event->flags & FLAG_CLASSIC_CGROUP);
}

static int add_record(struct source *source, const struct classic_record *record,
		      const uint8_t *payload, struct batch *batch, struct error *err)
{
	if (unlikely(classic_of(source)->device < 0 ||
		     record->device != classic_of(source)->device_number))
		TRY(find_device(source, record->device, err));

	struct event *event = vec_add(&batch->events);
	classic_to_event(record, payload, &source->trace->names, batch, event);
	event->device = classic_of(source)->device;
	event->id = record->pid; /* until name_tasks() */
	classic_of(source)->batch_has_notes |= is_note(event);
	return 0;
}

/* `blkparse -d` makes events start at time 0, but leaves its notes on the old clock. */
static void take_notes(struct source *source, struct batch *batch)
{
	bool may_be_dump = source->name.family == CONTENT_OTHER;
	uint64_t next_time = UINT64_MAX;

	vec_for_each(event, &batch->events)
		if (may_be_dump && !is_note(event))
			next_time = event->time;

	if (may_be_dump && next_time == UINT64_MAX && batch->events.count == BATCH_EVENTS)
		next_time = classic_of(source)->latest_time;
	for (size_t i = batch->events.count; i--;) {
		struct event *event = &batch->events.at[i];

		if (!is_note(event))
			next_time = event->time;
		else if (may_be_dump && event->time >= next_time &&
			 event->time - next_time >= STREAM_LAG)
			event->time = next_time;
		else if (event->kind == EVENT_CLOCK_NOTE)
			take_clock(&source->trace->info, event);
	}
	classic_of(source)->batch_has_notes = false;
}

static bool starts_record(const uint8_t *data, size_t size)
{
	struct classic_layout layout = classic_layout(data);

	return layout.size && (size < layout.size || classic_parse(data, layout).cpu < LIMIT_CPUS);
}

static int skip_damage(struct source *source, struct merge *merge, struct error *err)
{
	struct input *input = &source->input;
	uint64_t start = input->offset;
	uint64_t from = classic_of(source)->latest_time;
	uint64_t to = UINT64_MAX;

	do {
		input_consume(input, 1);
		TRY(input_want(input, CLASSIC_V2_SIZE, err));
	} while (input_available(input) >= 4 &&
		 !starts_record(input_data(input), input_available(input)));

	if (input_available(input) < 4)
		input_consume(input, input_available(input));
	else if (input_available(input) >= classic_layout(input_data(input)).size)
		to = classic_parse(input_data(input), classic_layout(input_data(input))).time;
	trace_damaged(source->trace, "%s holds no records from byte %" PRIu64 " to %" PRIu64,
		      input->path, start, input->offset);
	trace_add_gap(merge, NO_CPU, from, to, 0);
	return 1;
}

/* Takes the whole records that are in the buffer. Returns how many bytes the next one needs. */
static int fill_batch(struct source *source, struct batch *batch, struct error *err)
{
	struct input *input = &source->input;

	vec_reserve(&batch->events, BATCH_EVENTS);
	while (batch->events.count < BATCH_EVENTS && batch->payload_memory < BATCH_PAYLOAD_MEMORY) {
		const uint8_t *data = input_data(input);
		size_t available = input_available(input);

		if (available < CLASSIC_V1_SIZE)
			return CLASSIC_V1_SIZE;

		struct classic_layout layout = classic_layout(data);
		if (!layout.size || available < layout.size)
			return layout.size;

		struct classic_record record = classic_parse(data, layout);
		int size = layout.size + record.payload_size;
		if (record.cpu >= LIMIT_CPUS)
			return 0;
		if (available < (size_t)size)
			return size;
		TRY(add_record(source, &record, data + layout.size, batch, err));
		input_consume(input, size);
		source->trace->totals.bytes_read += size;
	}
	return 0;
}

/* Stops early at damage, at the end, and when a pipe has no more for now. */
static int read_batch(struct source *source, struct batch *batch, struct error *err)
{
	struct input *input = &source->input;

	for (;;) {
		int needed = fill_batch(source, batch, err);

		if (needed <= 0 || input->at_end ||
		    (batch->events.count && !input_ready(input, needed, 0)))
			return needed;
		TRY(input_want(input, needed, err));
	}
}

static void note_streams(struct source *source, const struct batch *batch)
{
	vec_for_each(event, &batch->events) {
		bool run_ends = event + 1 == batch->events.at + batch->events.count ||
				event[1].cpu != event->cpu || event[1].device != event->device;

		if (run_ends) {
			struct dict *latest_times = &classic_of(source)->latest_times;
			uint16_t stream[] = { event->device, event->cpu };
			size_t known = latest_times->entries.count;
			struct dict_entry *entry = dict_add(latest_times, stream, sizeof(stream));

			*(uint64_t *)dict_value(entry) = event->time;
			if (entry->index == known)
				trace_info_add_cpu(&source->trace->info, event->cpu);
		}
	}
}

/*
 * Stopping at the start of the latest batch sorts whatever disorder lies within a batch's length.
 */
static uint64_t choose_floor(const struct source *source, const struct merge *merge,
			     uint64_t batch_start)
{
	const struct dict *streams = &classic_of(source)->latest_times;
	bool is_one_cpu = source->name.family != CONTENT_OTHER && streams->entries.count == 1;

	if (is_one_cpu || merge_memory(merge) > STREAM_MEMORY)
		return batch_start;

	/* Until the first bursts are in, nobody knows which CPUs there are. */
	uint64_t caught_up = source->supplier.floor ? batch_start : 0;
	dict_for_each(stream, streams)
		if (stream->index < LIMIT_CPUS)
			caught_up = MIN(caught_up, *(uint64_t *)dict_value(stream));
		else
			break;
	return MAX(caught_up, sub_saturating(batch_start, STREAM_LAG));
}

static int supply_batch(struct supplier *self, struct merge *merge, struct error *err)
{
	struct source *source = container_of(self, struct source, supplier);
	struct input *input = &source->input;

	if (!input_ready(input, CLASSIC_V1_SIZE, 0)) {
		if (!source_may_wait(source))
			return 0;
		if (self->floor <= classic_of(source)->latest_time &&
		    !input_ready(input, CLASSIC_V1_SIZE, STREAM_QUIET_MS)) {
			self->floor = add_saturating(classic_of(source)->latest_time, 1);
			return 1;
		}
	}

	struct batch *batch = merge_new_batch(merge);
	int needed = read_batch(source, batch, err);
	size_t count = batch->events.count;

	if (count) {
		if (classic_of(source)->batch_has_notes)
			take_notes(source, batch);
		note_streams(source, batch);
		events_sort(batch->events.at, count);
		classic_of(source)->latest_time =
			MAX(classic_of(source)->latest_time, batch->events.at[count - 1].time);
		self->floor =
			MAX(self->floor, choose_floor(source, merge, batch->events.at[0].time));
	}
	merge_add_batch(merge, batch);
	TRY(needed);
	TRY(source_check_memory(source, merge, err));
	if (count)
		return 1;
	if (!needed)
		return skip_damage(source, merge, err);
	if (input_fault(input) || input_available(input))
		source_cut_short(source, merge, classic_of(source)->latest_time,
				 input_fault(input) ?: "ends inside a record");
	return 0;
}

/*
 * The idle tasks of all CPUs are thread 0. blkparse begins by reading ahead in each file in turn,
 * and keeps the first name that it meets.
 */
static void find_idle_name(struct source *source)
{
	struct cursor in = { .at = input_data(&source->input),
			     .left = input_available(&source->input) };
	char **name = &source->trace->info.idle_name;

	for (int left = BLKPARSE_READ_AHEAD; left && !*name && in.left >= CLASSIC_V2_SIZE; left--) {
		struct classic_layout layout = classic_layout(in.at);

		if (!layout.size)
			return;

		struct classic_record record =
			classic_parse(cursor_take(&in, layout.size).at, layout);
		struct cursor payload = cursor_take(&in, record.payload_size);
		if (!record.pid && record.action == FLAG_NOTE << 16 && payload.left)
			*name = allocated(strndup((const char *)payload.at,
						  MIN(payload.left, CLASSIC_COMM_SIZE)));
	}
}

static int open_file(struct source *source, struct error *err)
{
	struct input *input = &source->input;

	classic_of(source)->device = -1;
	classic_of(source)->latest_times.value_size = sizeof(uint64_t);

	TRY(input_want(input,
		       S_ISREG(input->stat.st_mode) ? BLKPARSE_READ_AHEAD * 2 * CLASSIC_V1_SIZE
						    : CLASSIC_V1_SIZE,
		       err));
	find_idle_name(source);

	/* Devices are numbered in the order that their files were named. */
	struct classic_layout layout = classic_layout(input_data(input));
	if (input_available(input) < layout.size)
		return 0;
	return find_device(source, classic_parse(input_data(input), layout).device, err);
}

/* blkparse joins them too, but that is rarely what was meant. */
static void warn_of_second_recording(struct trace *trace)
{
	VEC(const struct source *) first_of = { 0 };

	vec_for_each(source, &trace->sources) {
		if ((*source)->name.family != CONTENT_CLASSIC || !(*source)->is_read ||
		    classic_of(*source)->device < 0)
			continue;

		const struct source **first = vec_slot(&first_of, classic_of(*source)->device);
		if (!*first)
			*first = *source;
		if (!sources_share_set(*first, *source) &&
		    (*first)->name.stream == (*source)->name.stream) {
			trace_warn(trace,
				   "%s and %s are two recordings of one device. They are read as "
				   "one, so rates "
				   "include the time between them; `diff` compares two",
				   (*first)->input.path, (*source)->input.path);
			break;
		}
	}
	vec_free(&first_of);
}

static void report_missing(const struct source *next, unsigned cpu)
{
	scoped_free char *files = alloc_printf(
		"%.*s.blktrace.%u%s", (int)next->name.base_size, next->input.path, cpu,
		next->name.stream > cpu + 1 ? " (with those up to the next file)" : "");

	trace_warn(next->trace, "%s is missing; that CPU may have been offline", files);
	trace_lacks(next->trace,
		    "A CPU's file is missing: %s. Unless that CPU was offline, these figures leave "
		    "out its I/O, and a cause may be among it.",
		    files);
}

static int open_set(struct trace *trace, struct error *err)
{
	const struct source *previous = NULL;

	trace->info.source = alloc_string("blktrace");
	vec_for_each(at, &trace->sources) {
		struct source *source = *at;
		unsigned expected = previous && sources_share_set(previous, source)
					    ? previous->name.stream + 1
					    : 0;

		if (source->name.family == CONTENT_CLASSIC && source->name.stream > expected)
			report_missing(source, expected);
		if (source->is_read)
			TRY(open_file(source, err));
		previous = source;
	}
	warn_of_second_recording(trace);
	return 0;
}

static void close_set(struct trace *trace)
{
	vec_for_each(source, &trace->sources)
		dict_free(&classic_of(*source)->latest_times);
	thread_names_free(trace->state);
}

static bool recognises(const uint8_t *data, size_t size)
{
	return size >= 4 && classic_layout(data).size;
}

/* Records name their tasks in notes, which count only once they are in time order. */
static void name_tasks(struct trace *trace, struct event *events, int count)
{
	for (struct event *event = events; event < events + count; event++)
		if (likely(!event->task)) {
			event->task =
				thread_names_task(trace->state, &trace->names, event->id, event);
			event->id = 0;
		}
}

static void keep_names(struct trace *trace)
{
	thread_names_forget_tasks(trace->state);
}

const struct source_format classic_format = {
	.name = "blktrace",
	.trace_state_size = sizeof(struct thread_names),
	.source_state_size = sizeof(struct classic_file),
	.recognises = recognises,
	.open = open_set,
	.supply = supply_batch,
	.close = close_set,
	.complete_events = name_tasks,
	.keep_names = keep_names,
};
