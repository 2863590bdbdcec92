#include "ledger/background.h"

#include "format/model/samples.h"

#define TITLE_LIMIT 65536
#define TITLE_SIZE 80

/* Triggers that follow within this time share a save. */
#define ONE_INCIDENT (3 * NS_PER_S)

static void add_title(struct background *background, const struct event *event)
{
	scoped(names_free) struct names scratch = { 0 };
	struct task_sample sample = task_sample_unpack(event, &scratch);
	uint32_t pid = task_process(event->task);

	if (sample.is_thread || !*sample.command_line ||
	    background->titles.entries.count >= TITLE_LIMIT)
		return;

	char *title = dict_slot(&background->titles, &pid, sizeof(pid));
	size_t size = MIN(strlen(sample.command_line), TITLE_SIZE - 1);
	/* A program that sets its title pads it. */
	while (size && sample.command_line[size - 1] == ' ')
		size--;
	memcpy(title, sample.command_line, size);
	title[size] = '\0';
}

const char *background_title_of(const struct background *background, uint32_t pid)
{
	return dict_get(&background->titles, &pid, sizeof(pid));
}

static void note_trigger(struct background *background, const struct event *event)
{
	if (background->trigger && event->time - background->triggered.end < ONE_INCIDENT)
		return;
	free(background->trigger);
	background->trigger = event_message(event);
	background->triggered =
		(struct span){ sub_saturating(event->time, event->duration), event->time };
}

static void add_beside(struct background *background, const struct event *event)
{
	struct beside *beside = vec_add(&background->beside);

	*beside = (struct beside){ .device = event->device,
				   { event_start(event), event->time },
				   { event->beside_ios, 512.0 * (double)event->beside_sectors,
				     .time = (double)event->beside_stay } };
	if (event->payload)
		memcpy(beside->name, event->payload->data,
		       MIN(event->payload->size, sizeof(beside->name) - 1));
}

static void add_event(void *context, const struct event *event)
{
	struct background *background = context;

	if (event->kind == EVENT_TASK_SAMPLE)
		add_title(background, event);
	else if (event->kind == EVENT_CHANGE && event->change == CHANGE_TRIGGER)
		note_trigger(background, event);
	else if (event->kind == EVENT_BESIDE && event->device != NO_DEVICE)
		add_beside(background, event);
	else if (event->kind == EVENT_SUMS)
		background->longest_step = MAX(background->longest_step, event->duration);
	else if (event->kind == EVENT_STUCK)
		background->longest_span = MAX(background->longest_span, event->asleep_for);
	else if (!event_is_call(event) && event->kind != EVENT_LOSS)
		background->longest_span =
			MAX(background->longest_span, event_end_time(event) - event_start(event));
}

static inline void note_stay(struct background *background, uint64_t start, uint64_t end)
{
	if (unlikely(end == NO_TIME))
		end = reader_totals(background->scan->reader)->last_time;
	background->longest_span = MAX(background->longest_span, sub_saturating(end, start));
}

static void add_io(void *context, const struct io *io)
{
	note_stay(context, io->first_seen, io->complete);
}

static void add_request(void *context, const struct request *request)
{
	struct background *background = context;

	note_stay(background, request->issue, request->complete);
	if (unlikely(request->class == CLASS_FLUSH) && request_latency(request) != NO_TIME)
		background->longest_flush =
			MAX(background->longest_flush, request_latency(request));
}

static void *create_part(const void *context, struct scan *stretch, unsigned stretches)
{
	struct background *part = alloc_one(struct background);

	(void)context, (void)stretches;
	*part = (struct background){ .titles.value_size = TITLE_SIZE, .scan = stretch };
	return part;
}

static void add_part(void *context, const void *gathered)
{
	const struct background *part = gathered;
	struct background *whole = context;

	vec_for_each(beside, &part->beside)
		*vec_add(&whole->beside) = *beside;
	if (part->trigger) {
		free(whole->trigger);
		whole->trigger = alloc_string(part->trigger);
		whole->triggered = part->triggered;
	}
	whole->longest_flush = MAX(whole->longest_flush, part->longest_flush);
	dict_for_each(entry, &part->titles)
		if (whole->titles.entries.count < TITLE_LIMIT)
			memcpy(dict_slot(&whole->titles, entry->key, entry->key_size),
			       dict_value(entry), TITLE_SIZE);
	whole->longest_span = MAX(whole->longest_span, part->longest_span);
}

static void destroy_part(void *part)
{
	background_free(part);
	free(part);
}

void background_attach(struct background *background, struct scan *scan)
{
	static const struct sink_parts parts = { create_part, NULL, add_part, destroy_part };

	background->titles.value_size = TITLE_SIZE;
	background->scan = scan;
	scan_add_sink(scan, (struct scan_sink){ .io = add_io,
						.request = add_request,
						.any_event = add_event,
						.takes_ios_as_requests = true,
						.ignores_block_events = true,
						.parts = &parts,
						.context = background });
}

void background_free(struct background *background)
{
	dict_free(&background->titles);
	free(background->trigger);
	vec_free(&background->beside);
}
