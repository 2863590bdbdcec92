#include "analyze/why/background.h"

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

static void note_change(struct background *background, const struct event *event)
{
	if (event->change == CHANGE_DETAIL_BEGINS)
		*vec_add(&background->details) = (struct span){ event->time, NO_TIME };
	if (event->change == CHANGE_DETAIL_ENDS && background->details.count)
		background->details.at[background->details.count - 1].end = event->time;
	if (event->change != CHANGE_TRIGGER ||
	    (background->trigger && event->time - background->triggered_at < ONE_INCIDENT))
		return;

	scoped_free char *reason = event_message(event);
	free(background->trigger);
	background->trigger = alloc_printf(
		"The watch was triggered at %.3f s: %s. It has only sums and the slowest spans "
		"from before that, so a cause that had ended by then may be missing.",
		(double)sub_saturating(event->time, background->scan->origin) / NS_PER_S, reason);
	background->triggered_at = event->time;
}

static void add_event(void *context, const struct event *event)
{
	struct background *background = context;

	if (event->kind == EVENT_TASK_SAMPLE)
		add_title(background, event);
	else if (event->kind == EVENT_CHANGE)
		note_change(background, event);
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
	pace_add(vec_slot(&background->paces, request->device), request, background->is_part);
}

static void *create_part(const void *context, struct scan *stretch, unsigned stretches)
{
	struct background *part = alloc_one(struct background);

	(void)context, (void)stretches;
	*part = (struct background){ .titles.value_size = TITLE_SIZE,
				     .scan = stretch,
				     .is_part = true };
	return part;
}

static void add_part(void *context, const void *gathered)
{
	const struct background *part = gathered;
	struct background *whole = context;

	vec_for_each(pace, &part->paces)
		pace_merge(vec_slot(&whole->paces, pace - part->paces.at), pace);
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
	vec_for_each(pace, &background->paces)
		pace_free(pace);
	vec_free(&background->paces);
	dict_free(&background->titles);
	free(background->trigger);
	vec_free(&background->details);
}
