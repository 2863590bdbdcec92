#include "track/tracker.h"
#include "format/model/contents.h"

#include "track/state.h"

/* A device that completes nothing, because C was not recorded, should not fill the whole limit. */
#define LIMIT_WITHOUT_COMPLETIONS 32768

struct tracker *tracker_create(const struct trace_info *info, const struct tracker_options *options,
			       const struct tracker_sink *sink)
{
	struct tracker *tracker = alloc_one(struct tracker);

	tracker->info = info;
	tracker->is_light = trace_holds(info, HOLDS_LIGHT_REQUESTS);
	tracker_connect(tracker, options, sink);
	tracker->start = NO_TIME;
	tracker->by_number.value_size = sizeof(void *);
	return tracker;
}

void tracker_connect(struct tracker *tracker, const struct tracker_options *options,
		     const struct tracker_sink *sink)
{
	tracker->options = *options;
	tracker->sink = *sink;
}

struct device *tracker_device(struct tracker *tracker, unsigned index)
{
	struct device *device = *vec_slot(&tracker->devices, index);

	if (device)
		return device;
	device = alloc_one(struct device);
	table_init(&device->pieces);
	table_init(&device->requests);
	table_init(&device->bios_by_id);
	list_init(&device->pieces_by_age);
	list_init(&device->requests_by_age);
	list_init(&device->flush_waiting);
	device->index = index;
	layers_add_device(tracker, device);
	return tracker->devices.at[index] = device;
}

void tracker_begin_device(struct tracker *tracker, struct device *device)
{
	uint32_t number = tracker->info->devices.at[device->index].number;

	device->has_begun = true;
	*(struct device **)dict_slot(&tracker->by_number, &number, sizeof(number)) = device;
}

static struct waiter *oldest_on(struct list *by_age)
{
	return list_is_empty(by_age) ? NULL : container_of(by_age->next, struct waiter, by_age);
}

/* Returns false when nothing is in flight on the device. */
static bool give_up_oldest(struct tracker *tracker, struct device *device, bool at_end)
{
	struct waiter *piece = oldest_on(&device->pieces_by_age);
	struct waiter *request = oldest_on(&device->requests_by_age);
	struct waiter *oldest =
		!piece || (request && (at_end || request->since < piece->since)) ? request : piece;

	if (!oldest)
		return false;

	enum outcome outcome = at_end || !has_completions(device)
				       ? outcome_without_end(tracker, device, oldest)
				       : OUTCOME_UNMATCHED;
	if (oldest == request)
		request_give_up(tracker, device, issued_of(request), outcome);
	else
		bio_end(tracker, device, piece_of(piece)->bio, outcome);
	return true;
}

static size_t load_of(const struct device *device)
{
	return device ? device->waiting_pieces + device->request_depth.all + device->requests.keys
		      : 0;
}

/* Frees a good deal at once, because finding the fullest device is not free. */
static void make_room(struct tracker *tracker)
{
	size_t goal = LIMIT_IN_FLIGHT - LIMIT_IN_FLIGHT / 64;

	while (tracker->in_flight > goal) {
		size_t fullest = 0;

		vec_for_each(device, &tracker->devices)
			fullest = MAX(fullest, load_of(*device));
		vec_for_each(device, &tracker->devices)
			for (int turn = 0; *device && turn < 64 && load_of(*device) >= fullest / 2;
			     turn++)
				give_up_oldest(tracker, *device, false);
	}
}

void tracker_finish(struct tracker *tracker)
{
	vec_for_each(device, &tracker->devices)
		while (*device && give_up_oldest(tracker, *device, true))
			;
}

static void pool_free(pool *spare)
{
	vec_for_each(object, spare)
		free(*object);
	vec_free(spare);
}

void tracker_destroy(struct tracker *tracker)
{
	if (!tracker)
		return;
	tracker->sink = (struct tracker_sink){ 0 };
	tracker->options.witness = NULL;
	tracker_finish(tracker);
	vec_for_each(device, &tracker->devices) {
		if (!*device)
			continue;
		table_free(&(*device)->pieces);
		table_free(&(*device)->requests);
		table_free(&(*device)->bios_by_id);
		free(*device);
	}
	vec_free(&tracker->devices);
	dict_free(&tracker->by_number);
	vec_free(&tracker->caches);
	vec_free(&tracker->nvme_partitions);
	pool_free(&tracker->bios);
	pool_free(&tracker->pieces);
	pool_free(&tracker->requests);
	free(tracker);
}

static bool can_mispair(unsigned lost_kind)
{
	return kind_numbered(lost_kind)->family == FAMILY_BLOCK &&
	       !kind_numbered(lost_kind)->is_plugging;
}

/*
 * To pair the start of one I/O with the end of another, both an end and a start must be missing.
 * While only one kind of event is being lost, the next event shows the gap.
 */
static void track_loss(struct tracker *tracker, const struct event *loss)
{
	uint64_t until = add_saturating(event_end_time(loss), 1);
	unsigned kind = loss->lost_kind < EVENT_KIND_COUNT ? loss->lost_kind : 0;

	if (kind && !can_mispair(kind))
		return;
	tracker->any_loss_until = MAX(tracker->any_loss_until, until);
	tracker->kind_lost_until[kind] = MAX(tracker->kind_lost_until[kind], until);
	for (unsigned other = 0; other < EVENT_KIND_COUNT; other++)
		if (other != kind || !kind)
			tracker->blind_until = MAX(tracker->blind_until,
						   MIN(until, tracker->kind_lost_until[other]));
}

static inline bool dispatch(struct tracker *tracker, struct device *device,
			    const struct event *event)
{
	switch (event->kind) {
	case EVENT_QUEUE:
		return track_queue(tracker, device, event);
	case EVENT_REMAP:
		return track_remap(tracker, device, event);
	case EVENT_SPLIT:
		return track_split(tracker, device, event);
	case EVENT_REQUEST:
		return track_light_request(tracker, device, event);
	case EVENT_BACK_MERGE:
		return tracker->is_light ? track_light_merge(tracker, device, event)
					 : track_placement(tracker, device, event);
	case EVENT_GET_REQUEST:
	case EVENT_FRONT_MERGE:
	case EVENT_SLEEP:
		return track_placement(tracker, device, event);
	case EVENT_INSERT:
		return track_insert(tracker, device, event);
	case EVENT_ISSUE:
		return track_issue(tracker, device, event);
	case EVENT_REQUEUE:
		return track_requeue(tracker, device, event);
	case EVENT_COMPLETE:
		return track_completion(tracker, device, event);
	default:
		return is_selected_alone(tracker, event);
	}
}

/* A bio-based driver counts a bio just before its C, so on each CPU one may be between the two. */
static uint64_t bios_unsettled(const struct tracker *tracker, struct device *device, uint64_t now)
{
	if (list_is_empty(&device->pieces_by_age) || has_requests(device))
		return 0;
	/* When nothing has been queued lately, what is open is more likely to have lost its C. */
	if (sub_saturating(now, piece_on_list(device->pieces_by_age.previous)->waiter.since) >
	    NS_PER_S / 10)
		return 0;
	return MIN(device->bio_depth.all, MAX(tracker->info->cpus.count, 1));
}

static void track_counters(struct tracker *tracker, const struct event *event)
{
	const struct window *window = tracker->options.window;

	/* The kernel has counted what such a trace leaves out. */
	if (tracker->info->is_filtered || tracker->info->action_mask)
		return;
	if (event->device == NO_DEVICE || (window && !window_has(window, event->time)))
		return;

	struct device *device = tracker_device(tracker, event->device);
	audit_add_reading(&device->audit, event, bios_unsettled(tracker, device, event->time));
	if (tracker->options.witness)
		tracker->options.witness->counters(
			tracker->options.witness_context, event,
			tracker->info->holds & HOLDS_SUMS
				? ONLY_SUMS
				: MAX(device->bio_depth.all, device->request_depth.all));
}

static bool is_past_window(const struct tracker *tracker, uint64_t time)
{
	return tracker->options.window && time > tracker->options.window->span.end;
}

static bool track_sums(struct tracker *tracker, const struct event *event)
{
	bool is_of_io =
		event->sums_subject == SUBJECT_REQUESTS || event->sums_subject == SUBJECT_BIOS;

	if (event_sums_requests(event)) {
		struct device *device = tracker_device(tracker, event->device);
		struct stored_sums sums;

		sums_unpack(event, &sums);
		device->notes.has_completions = true;
		device->notes.takes_requests |= !!(event->flags & FLAG_ISSUE);
		if (tracker->options.witness)
			tracker->options.witness->progress(tracker->options.witness_context,
							   device->index, event->sums_class,
							   event->time);
		if (is_in_window(tracker, event->time))
			audit_add_sums(&device->audit, event->sums_class, &sums.figures);
	}
	return is_in_window(tracker, event->time) &&
	       is_selected(tracker, event,
			   is_of_io && event->sums_class < CLASS_COUNT ? event->sums_class
								       : CLASS_OTHER,
			   owner_of_event(event));
}

/* A watch stores only those that its detail lacks. */
static bool track_slow_span(struct tracker *tracker, const struct event *event)
{
	if (event->stands_for != EVENT_COMPLETE || event->device == NO_DEVICE)
		return is_selected(tracker, event, CLASS_OTHER, owner_of_event(event));

	struct io io = io_of_slow_span(event);

	tracker_device(tracker, event->device);
	io.is_selected = is_selected(tracker, event, io.class, io.owner);
	io.serial = io.root = ++tracker->serial;
	if (io.error && is_in_window(tracker, event->time))
		witness_odd_io(tracker, tracker->options.witness_context, &io);
	if (io.is_selected && tracker->sink.io && tracker->info->holds & HOLDS_SUMS)
		tracker->sink.io(tracker->sink.context, &io);
	return io.is_selected;
}

/* What is in flight will end unseen, which is no sign of a hang. */
static void end_detail(struct tracker *tracker)
{
	const struct tracker_witness *witness = tracker->options.witness;

	tracker->options.witness = NULL;
	vec_for_each(device, &tracker->devices)
		while (*device && give_up_oldest(tracker, *device, false))
			;
	tracker->options.witness = witness;
}

static bool track_other(struct tracker *tracker, const struct event *event)
{
	if (event->kind == EVENT_SUMS)
		return track_sums(tracker, event);
	if (event->kind == EVENT_SLOW_SPAN)
		return track_slow_span(tracker, event);
	if (event->kind == EVENT_CHANGE && event->change == CHANGE_DETAIL_ENDS)
		end_detail(tracker);
	if (event->kind == EVENT_LOSS)
		track_loss(tracker, event);
	if (event->kind == EVENT_COUNTERS)
		track_counters(tracker, event);
	if (event->kind == EVENT_CHANGE && event->change == CHANGE_PARTITIONS &&
	    event->device != NO_DEVICE)
		tracker_device(tracker, event->device)->notes.was_repartitioned = true;
	if (event_is_of_filesystem(event) || event_is_wait(event)) {
		bool is_wanted =
			is_selected(tracker, event, class_of_span(event), owner_of_event(event));

		if (tracker->options.witness && (event_is_call(event) || event_is_wait(event)) &&
		    (is_in_window(tracker, event->time) ||
		     (is_wanted && is_past_window(tracker, event->time))))
			tracker->options.witness->call_or_wait(tracker->options.witness_context,
							       tracker->info, event, is_wanted);
		return is_wanted;
	}

	/* Notes and losses hold for every selection. */
	bool has_owner = event_is_activity(event) || event->kind == EVENT_COUNTERS ||
			 kind_of(event)->family == FAMILY_UNKNOWN;
	return !has_owner || is_selected_alone(tracker, event);
}

bool tracker_add(struct tracker *tracker, const struct event *event)
{
	if (unlikely(!event_is_block(event)))
		return track_other(tracker, event);

	struct device *device = *vec_slot(&tracker->devices, event->device);
	if (unlikely(!device || !device->has_begun)) {
		device = tracker_device(tracker, event->device);
		tracker_begin_device(tracker, device);
		tracker->start = MIN(tracker->start, event->time);
	}
	tracker->now = event->time;

	if (unlikely(tracker->in_flight >= LIMIT_WITHOUT_COMPLETIONS)) {
		if (tracker->in_flight >= LIMIT_IN_FLIGHT)
			make_room(tracker);
		else if (!has_completions(device) && load_of(device) >= LIMIT_WITHOUT_COMPLETIONS)
			give_up_oldest(tracker, device, false);
	}
	return dispatch(tracker, device, event);
}

static void keep_names_of_pieces(const struct list *pieces)
{
	list_for_each(node, pieces)
		io_keep_names(&piece_on_list(node)->bio->io);
}

void tracker_keep_names(const struct tracker *tracker)
{
	vec_for_each(device, &tracker->devices) {
		if (!*device)
			continue;
		keep_names_of_pieces(&(*device)->pieces_by_age);
		list_for_each(node, &(*device)->requests_by_age) {
			const struct issued *issued =
				container_of(node, struct issued, waiter.by_age);

			owner_keep_names(issued->request.owner);
			keep_names_of_pieces(&issued->pieces);
		}
	}
}

uint64_t tracker_now(const struct tracker *tracker)
{
	return tracker->now;
}

size_t tracker_selected_in_flight(const struct tracker *tracker)
{
	return tracker->selected_in_flight;
}

uint64_t tracker_oldest_issue(const struct tracker *tracker)
{
	uint64_t oldest = NO_TIME;

	vec_for_each(device, &tracker->devices)
		if (*device)
			list_for_each(node, &(*device)->requests_by_age)
				oldest = MIN(oldest,
					     container_of(node, struct waiter, by_age)->since);
	return oldest;
}

static const struct device *device_at(const struct tracker *tracker, unsigned index)
{
	return index < tracker->devices.count ? tracker->devices.at[index] : NULL;
}

struct device_notes tracker_device_notes(const struct tracker *tracker, unsigned index)
{
	const struct device *device = device_at(tracker, index);
	const struct device_info *info = &tracker->info->devices.at[index];

	if (!device || !(device->has_begun || device->notes.has_completions))
		return (struct device_notes){ .takes_requests = info->scheduler };

	struct device_notes notes = device->notes;
	if (device->passer)
		notes.path_of = &tracker->info->devices.at[device->passer->index];
	notes.lacks_paths = device->role == ROLE_NVME && info->sectors && !info->scheduler &&
			    notes.has_queues && !notes.has_issues && !tracker->info->action_mask;
	return notes;
}

struct audit_result tracker_audit(const struct tracker *tracker, unsigned index)
{
	const struct device *device = device_at(tracker, index);
	const struct window *window = tracker->options.window;

	return device && window ? audit_judge(&device->audit, window->span.start, window->span.end)
				: (struct audit_result){ 0 };
}
