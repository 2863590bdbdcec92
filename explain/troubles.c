#include "explain/troubles.h"

#include "format/model/failures.h"
#include "format/model/names.h"

/* The recorder looks for stuck threads about once a second, and just before it stops. */
#define LAST_LOOK NS_PER_S

/* The kernel counts a request a little after its D. */
#define READING_MARGIN (10 * NS_PER_MS)

#define THREAD_LIMIT 65536

void troubles_free(struct troubles *troubles)
{
	vec_free(&troubles->devices);
	dict_free(&troubles->threads);
	dict_free(&troubles->hung_owners);
}

static void keep_names_of(const struct trouble *trouble)
{
	if (trouble->count)
		owner_keep_names(trouble->owner);
}

void troubles_keep_names(const struct troubles *troubles)
{
	vec_for_each(device, &troubles->devices) {
		keep_names_of(&device->hung);
		keep_names_of(&device->failed_io);
		keep_names_of(&device->failed_calls[0]);
		keep_names_of(&device->failed_calls[1]);
	}
	dict_for_each(entry, &troubles->threads)
		names_keep_event(&((const struct stuck_thread *)dict_value(entry))->seen);
}

/* One that is selected is the better example, and then an earlier one. */
static bool is_better_example(const struct trouble *a, const struct trouble *b)
{
	if (a->is_selected != b->is_selected)
		return a->is_selected;
	if (a->since != b->since)
		return a->since < b->since;
	return a->kind == TROUBLE_HUNG_THREAD && a->owner.task->tid < b->owner.task->tid;
}

static void add_alike(struct trouble *known, struct trouble another)
{
	another.count = known->count + 1;
	if (!known->count || is_better_example(&another, known))
		*known = another;
	known->count = another.count;
}

static bool is_hung(const struct troubles *troubles, const struct device_troubles *device,
		    const struct io *io, uint64_t worst_latency, bool losses_are_known)
{
	uint64_t age = sub_saturating(troubles->end, io->first_seen);
	uint64_t last_moved =
		device->last_moved[io->class == CLASS_FLUSH ? CLASS_WRITE : io->class];
	bool stands_still = sub_saturating(troubles->end, last_moved) >= MAX(HANG_AGE, age / 2);

	/*
	 * If the kernel has since had nothing in flight, it was the end that we missed. But dm may
	 * count a bio only once it passes it on.
	 */
	bool must_be_counted =
		io->has_request || io->has_children || io->outcome != OUTCOME_CLIPPED;

	if (age < HANG_AGE || io->class == CLASS_OTHER || io_is_held_back(io) ||
	    (must_be_counted && device->readings && !device->in_flight) ||
	    (io->first_issue != NO_TIME && device->last_idle > io->first_issue + READING_MARGIN))
		return false;
	/* blktrace may have dropped its end, unless nothing has completed since. */
	if (!losses_are_known)
		return worst_latency && last_moved < io->first_seen + HANG_AGE && stands_still;
	if (io->outcome != OUTCOME_CLIPPED)
		return stands_still && device->readings;
	if (stands_still)
		return true;

	/* While its device works, one that is queued or partly done only waits for its turn. */
	bool is_with_driver =
		io->first_issue != NO_TIME || !io->has_request || io->class == CLASS_FLUSH;
	uint64_t waited =
		io->first_issue != NO_TIME ? sub_saturating(troubles->end, io->first_issue) : age;
	return is_with_driver && !io->has_children && io->slowest_request == NO_TIME &&
	       waited >= MAX(HANG_AGE, HANG_FACTOR * MIN(worst_latency, UINT64_MAX / HANG_FACTOR));
}

static void add_io(void *context, const struct io *io, uint64_t worst_latency,
		   bool losses_are_known)
{
	struct troubles *troubles = context;
	struct device_troubles *device = vec_slot(&troubles->devices, io->device);
	struct trouble trouble = { .device = io->device,
				   .since = io->first_seen,
				   .what = class_name(io->class),
				   .owner = io->owner,
				   .sector = io->sector,
				   .root = io->root,
				   .serial = io->serial,
				   .is_selected = io->is_selected };

	if (block_error_is_failure(io->error, io->flags)) {
		trouble.kind = TROUBLE_FAILED_IO;
		trouble.error = io->error;
		add_alike(&device->failed_io, trouble);
	} else if (io->complete == NO_TIME &&
		   is_hung(troubles, device, io, worst_latency, losses_are_known)) {
		trouble.kind = TROUBLE_HUNG_IO;
		trouble.age = troubles->end - io->first_seen;
		trouble.is_queued = io->has_request && io->bytes && io->first_issue == NO_TIME;
		add_alike(&device->hung, trouble);
		dict_add(&troubles->hung_owners, &io->owner.task->tid, sizeof(uint32_t));
	}
}

static bool is_stuck_still(struct dict_entry *entry, void *context)
{
	const struct stuck_thread *thread = dict_value(entry);

	return thread->seen.kind &&
	       add_saturating(thread->seen.time, 2 * LAST_LOOK) >= *(const uint64_t *)context;
}

static void add_stuck(struct troubles *troubles, const struct event *event, bool is_selected)
{
	uint64_t now = event->time;
	size_t count = troubles->threads.entries.count;

	troubles->threads.value_size = sizeof(struct stuck_thread);
	if (count >= THREAD_LIMIT)
		return;
	*(struct stuck_thread *)dict_slot(&troubles->threads, &event->task->tid, sizeof(uint32_t)) =
		(struct stuck_thread){ *event, is_selected };
	/* Each time that the table has doubled, those that have gone on leave it. */
	if (troubles->threads.entries.count > count && __builtin_popcountll(count + 1) == 1)
		dict_retain(&troubles->threads, is_stuck_still, &now);
}

static void add_event(void *context, const struct trace_info *info, const struct event *event,
		      bool is_selected)
{
	struct troubles *troubles = context;
	if (event->kind == EVENT_STUCK) {
		add_stuck(troubles, event, is_selected);
		return;
	}

	struct stuck_thread *thread =
		dict_get(&troubles->threads, &event->task->tid, sizeof(uint32_t));
	if (thread && !(event->flags & FLAG_ASYNC))
		thread->seen.kind = 0;
	if (event_is_operation(event) && call_has_failed(info, event))
		add_alike(&vec_slot(&troubles->devices, event->device)
				   ->failed_calls[error_is_of_room(event->error)],
			  (struct trouble){ .kind = TROUBLE_FAILED_CALL,
					    .device = event->device,
					    .since = event->time,
					    .what = call_name(event->kind),
					    .owner = { event->task, event->origin },
					    .error = event->error,
					    .is_selected = is_selected });
}

static void add_reading(void *context, const struct event *reading, uint64_t traced)
{
	struct troubles *troubles = context;
	struct device_troubles *device = vec_slot(&troubles->devices, reading->device);
	struct counters counters = counters_unpack(reading);
	uint64_t untraced =
		sub_saturating(counters.of[KERNEL_IN_FLIGHT], traced == ONLY_SUMS ? 0 : traced);

	/* Then the counters are the only sign of a hang, whenever it begins. */
	if (traced == ONLY_SUMS &&
	    (!device->in_flight || counters_completed(&counters) != device->last_completed))
		device->readings = 0;
	if (!device->readings++) {
		device->first_reading = reading->time;
		device->first_completed = counters_completed(&counters);
		device->untraced = untraced;
		device->began_clear = !traced;
		device->is_of_watch = traced == ONLY_SUMS;
	}
	device->last_reading = reading->time;
	device->in_flight = counters.of[KERNEL_IN_FLIGHT];
	if (!device->in_flight)
		device->last_idle = reading->time;
	device->untraced = MIN(device->untraced, untraced);
	device->was_certain |= !traced && device->readings > 1;
	device->last_completed = counters_completed(&counters);
}

static bool is_stuck_at(const struct stuck_thread *thread, uint64_t end)
{
	return thread->seen.kind && add_saturating(thread->seen.time, LAST_LOOK) >= end;
}

bool troubles_may_last(const struct troubles *troubles, uint64_t end)
{
	dict_for_each(entry, &troubles->threads)
		if (is_stuck_at(dict_value(entry), end))
			return true;
	return false;
}

static void add_earlier_failure(struct trouble *known, struct trouble earlier,
				uint64_t serial_shift)
{
	uint64_t count = earlier.count + known->count;

	if (earlier.serial) {
		earlier.serial += serial_shift;
		earlier.root += serial_shift;
	}
	if (known->count)
		add_alike(&earlier, *known);
	*known = earlier;
	known->count = count;
}

static void add_earlier_readings(struct device_troubles *device,
				 const struct device_troubles *earlier)
{
	if (!earlier->readings)
		return;
	if (device->readings) {
		device->untraced = MIN(device->untraced, earlier->untraced);
	} else {
		device->untraced = earlier->untraced;
		device->in_flight = earlier->in_flight;
		device->last_completed = earlier->last_completed;
	}
	device->was_certain |= earlier->was_certain || device->began_clear;
	device->began_clear = earlier->began_clear;
	device->last_idle = MAX(device->last_idle, earlier->last_idle);
	device->first_reading = earlier->first_reading;
	device->first_completed = earlier->first_completed;
	device->readings += earlier->readings;
}

void troubles_add_earlier(struct troubles *troubles, const struct troubles *earlier,
			  uint64_t serial_shift)
{
	vec_for_each(before, &earlier->devices) {
		struct device_troubles *device =
			vec_slot(&troubles->devices, before - earlier->devices.at);

		add_earlier_failure(&device->failed_io, before->failed_io, serial_shift);
		for (int i = 0; i < 2; i++)
			add_earlier_failure(&device->failed_calls[i], before->failed_calls[i],
					    serial_shift);
		add_earlier_readings(device, before);
		for (int class = 0; class < CLASS_COUNT; ++class)
			device->last_moved[class] =
				MAX(device->last_moved[class], before->last_moved[class]);
	}
}

bool troubles_is_still_stuck(const struct troubles *troubles, const struct stuck_thread *thread)
{
	return troubles->end && is_stuck_at(thread, troubles->end);
}

/* The same I/O is on every layer above the one that has the trouble. */
static void add_lowest(trouble_vec *list, const struct trouble *trouble)
{
	if (!trouble->count)
		return;

	struct trouble *known =
		vec_find(each, list,
			 each->kind == trouble->kind && each->root && each->root == trouble->root);
	if (!known || trouble->serial - trouble->root > known->serial - known->root)
		*(known ?: vec_add(list)) = *trouble;
}

static void add_earlier_hang(const struct troubles *troubles, unsigned index, trouble_vec *list)
{
	const struct device_troubles *device = &troubles->devices.at[index];
	uint64_t age = sub_saturating(troubles->end, device->first_reading);

	/* A pass that ends early has not seen whether it went on. */
	bool has_other_word = device->is_of_watch &&
			      (device->hung.count ||
			       add_saturating(device->last_reading, 2 * LAST_LOOK) < troubles->end);

	if (device->readings > 1 && !has_other_word && device->untraced &&
	    age >= SHORTEST_STANDSTILL &&
	    (device->was_certain || device->last_completed == device->first_completed))
		*vec_add(list) = (struct trouble){ .kind = TROUBLE_HUNG_EARLIER,
						   .device = index,
						   .count = device->untraced,
						   .since = device->first_reading,
						   .age = age,
						   .owner.task = &no_task,
						   .is_selected = true };
}

static bool is_flowing(const struct troubles *troubles)
{
	vec_for_each(device, &troubles->devices)
		for (int class = 0; class < CLASS_COUNT; ++class)
			if (device->last_moved[class] &&
			    sub_saturating(troubles->end, device->last_moved[class]) < HANG_AGE)
				return true;
	return false;
}

static bool is_thread_hung(const struct event *seen, enum wait_reason reason, bool has_hung_io,
			   bool flows)
{
	bool awaits_device = reason == REASON_IO || reason == REASON_QUEUE ||
			     reason == REASON_JOURNAL || reason == REASON_HANDLES ||
			     reason == REASON_DIRTY_LIMIT || reason == REASON_LOCK;

	if (seen->asleep_for < HANG_AGE || reason == REASON_PEER)
		return false;
	/* It may wait for a device that has nothing to do with this trace. */
	if (seen->device == NO_DEVICE)
		return has_hung_io
			       ? awaits_device
			       : !flows && (reason == REASON_FREEZE || reason == REASON_JOURNAL ||
					    seen->wait_flags & WAIT_FOR_IO);
	if (!wait_is_for_storage(seen, reason))
		return has_hung_io && reason == REASON_LOCK;
	return has_hung_io || !awaits_device || !flows;
}

static void add_threads(const struct troubles *troubles, trouble_vec *list)
{
	struct trouble by_reason[REASON_COUNT] = { 0 };
	bool has_hung_io = list->count, flows = is_flowing(troubles);
	const struct trouble *oldest =
		vec_best(each, list, each->kind == TROUBLE_HUNG_IO, (double)each->age);

	dict_for_each(entry, &troubles->threads) {
		const struct stuck_thread *thread = dict_value(entry);
		const struct event *seen = &thread->seen;

		if (!troubles_is_still_stuck(troubles, thread))
			continue;

		enum wait_reason reason = wait_reason_of(seen);
		bool is_told_as_io =
			(reason == REASON_IO || reason == REASON_QUEUE) &&
			dict_find(&troubles->hung_owners, entry->key, entry->key_size) && oldest &&
			seen->asleep_for / 2 <= oldest->age;

		if (!is_told_as_io && is_thread_hung(seen, reason, has_hung_io, flows))
			add_alike(&by_reason[reason],
				  (struct trouble){
					  .kind = TROUBLE_HUNG_THREAD,
					  .device = seen->device,
					  .since = sub_saturating(seen->time, seen->duration),
					  .age = seen->duration,
					  .what = call_name(seen->call_kind),
					  .owner = { seen->task, seen->origin },
					  .reason = reason,
					  .is_selected = thread->is_selected });
	}
	for (int reason = 0; reason < REASON_COUNT; reason++)
		add_lowest(list, &by_reason[reason]);
}

/* They may have been read in different stretches, which do not share their names. */
static bool is_same_task(const struct task *a, const struct task *b)
{
	return a->tid == b->tid && a->pid == b->pid && !strcmp(a->comm, b->comm);
}

static bool is_echo_of_io(const trouble_vec *list, const struct trouble *call)
{
	return call->count && vec_find(known, list,
				       known->kind == TROUBLE_FAILED_IO &&
					       is_same_task(known->owner.task, call->owner.task) &&
					       known->is_selected >= call->is_selected);
}

static int by_kind_and_age(const void *left, const void *right)
{
	const struct trouble *a = left, *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return a->since != b->since ? COMPARE(a->since, b->since) : COMPARE(a->device, b->device);
}

/* A thread that has hung far longer than any I/O that was seen tells how bad it is. */
static void lead_with_oldest(trouble_vec *list)
{
	vec_for_each(trouble, list) {
		struct trouble oldest = *trouble;

		if (oldest.kind != TROUBLE_HUNG_THREAD || oldest.device == NO_DEVICE ||
		    oldest.age / 2 <= list->at->age)
			continue;
		memmove(list->at + 1, list->at, (size_t)(trouble - list->at) * sizeof(oldest));
		*list->at = oldest;
	}
}

void troubles_list(const struct troubles *troubles, trouble_vec *list)
{
	vec_for_each(device, &troubles->devices) {
		add_lowest(list, &device->hung);
		add_earlier_hang(troubles, device - troubles->devices.at, list);
	}
	add_threads(troubles, list);
	vec_for_each(device, &troubles->devices)
		add_lowest(list, &device->failed_io);
	vec_for_each(device, &troubles->devices) {
		if (!is_echo_of_io(list, &device->failed_calls[0]))
			add_lowest(list, &device->failed_calls[0]);
		add_lowest(list, &device->failed_calls[1]);
	}
	vec_sort(list, by_kind_and_age);
	lead_with_oldest(list);
}

static void note_progress(void *context, unsigned device, enum io_class class, uint64_t now)
{
	vec_slot(&((struct troubles *)context)->devices, device)->last_moved[class] = now;
}

const struct tracker_witness troubles_witness = { add_io, note_progress, add_event, add_reading };

void troubles_list_now(const struct troubles *troubles, const struct tracker *tracker, uint64_t now,
		       trouble_vec *list)
{
	struct troubles copy = { .threads = troubles->threads, .end = now };

	vec_for_each(device, &troubles->devices)
		*vec_add(&copy.devices) = *device;
	tracker_show_unfinished(tracker, &copy);
	troubles_list(&copy, list);
	vec_free(&copy.devices);
	dict_free(&copy.hung_owners);
}
