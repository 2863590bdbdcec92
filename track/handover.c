#include "track/handover.h"

#include <xxhash.h>

#include "track/state.h"

struct fingerprint {
	const struct tracker *tracker;
	uint64_t hash;
	uint64_t oldest; /* the earliest start of what is in flight */
};

#define MIX(print, ...)                                                                            \
	mix(print, (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ }))

static void mix(struct fingerprint *print, const void *data, size_t size)
{
	print->hash = XXH3_64bits_withSeed(data, size, print->hash);
}

/* Each tracker numbers its bios from its own start. */
static uint64_t bios_since(const struct fingerprint *print, uint64_t serial)
{
	return serial ? print->tracker->serial - serial : UINT64_MAX;
}

/* Its times and its place in the stack tell which events it has come from, and so its names. */
static void mix_bio(struct fingerprint *print, const struct bio *bio)
{
	const struct io *io = &bio->io;

	MIX(print, bios_since(print, io->serial), bios_since(print, io->parent),
	    bios_since(print, io->root), io->first_seen, io->queue, io->first_issue,
	    io->slowest_request, io->sector, io->owner.task->tid, io->bytes, io->flags, io->splits,
	    io->merges, io->requeues, io->depth, io->class_depth, io->error, io->has_request,
	    io->has_children, io->lacks_queue, io->has_unselected_parent, io->is_selected);
	MIX(print, bio->by_id.key, bio->upper != NULL, bio->bytes_below, bio->ends_upper,
	    bio->is_suspect, bio->may_vanish, bio->comes_from_outside, bio->stands_in,
	    bio->flushes_left);
	print->oldest = MIN(print->oldest, io->first_seen);
}

static void mix_pieces(struct fingerprint *print, const struct list *pieces)
{
	list_for_each(node, pieces) {
		const struct piece *piece = piece_on_list(node);

		MIX(print, piece_sector(piece), piece->waiter.since, piece->sectors, piece->state,
		    piece->follows);
		mix(print, &piece->steps, sizeof(piece->steps));
		mix_bio(print, piece->bio);
	}
}

static void mix_request(struct fingerprint *print, const struct issued *issued)
{
	const struct request *request = &issued->request;

	MIX(print, request->queue, request->issue, request->complete, request->sector,
	    request->owner.task->tid, request->bytes, request->bytes_completed, request->flags,
	    request->bios, request->requeues, request->depth, request->class_depth, request->error,
	    request->outcome, request->uncounted, request->has_selected_parent,
	    request->has_children, request->is_selected);
	MIX(print, issued->waiter.since, issued->position, issued->bytes_left, issued->state,
	    issued->is_suspect, issued->counts_in_depth, issued->follows_own_completion);
	if (issued->head.device)
		MIX(print, issued->head.device->index, issued->head.depth, issued->head.class_depth,
		    issued->head.is_selected);
	mix_pieces(print, &issued->pieces);
	print->oldest = MIN(print->oldest, MIN(request->issue, issued->waiter.since));
}

static void mix_device(struct fingerprint *print, const struct device *device, uint64_t cut)
{
	if (device->waiting_pieces || device->requests.keys)
		MIX(print, device->index, device->request_depth.all ? device->quiet_since : 0,
		    device->bio_depth.all && !device->notes.has_issues ? device->bios_quiet_since
								       : 0);
	mix_pieces(print, &device->pieces_by_age);
	list_for_each(node, &device->requests_by_age)
		mix_request(print, container_of(node, struct issued, waiter.by_age));

	for (unsigned age = 1; age <= MIN(device->early_count, EARLY_COMPLETIONS); age++) {
		const struct early_completion *early =
			&device->early[(device->early_count - age) % EARLY_COMPLETIONS];

		if (cut - early->time <= CLOCK_SKEW_LIMIT)
			MIX(print, device->index, early->time, early->bytes, early->had_bios);
	}
}

static uint64_t fingerprint_of(const struct tracker *tracker, uint64_t cut)
{
	struct fingerprint print = { .tracker = tracker, .oldest = cut };

	vec_for_each(device, &tracker->devices)
		if (*device)
			mix_device(&print, *device, cut);
	vec_for_each(cache, &tracker->caches)
		MIX(&print, (*cache)->index);
	MIX(&print, tracker->nvme_partitions.count);

	/* A loss that ended before all of that began can spoil nothing more. */
	MIX(&print, MAX(tracker->blind_until, print.oldest));
	for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
		MIX(&print, MAX(tracker->kind_lost_until[kind], print.oldest));
	return print.hash;
}

void handover_begin(struct tracker *later, uint64_t cut)
{
	later->fingerprint_at_cut = fingerprint_of(later, cut);
	later->serial_at_cut = later->serial;
	later->assumed_no_loss = later->assumed_no_upper = false;
	vec_for_each(at, &later->devices) {
		struct device *device = *at;

		if (!device)
			continue;
		device->assumed = (struct assumptions){ 0 };
		device->audit = (struct audit){ .may_count_short = device->audit.may_count_short };
		device->worst_latency = device->latencies = 0;
		device->notes.anomalies = device->notes.ambiguous = device->notes.ownerless = 0;
		device->notes.unrecorded_upper = 0;
	}
}

static bool refutes(const struct device *earlier, struct assumptions assumed)
{
	const struct device_notes *notes = &earlier->notes;

	return (assumed.no_queues && notes->has_queues) ||
	       (assumed.no_issues && notes->has_issues) ||
	       (assumed.no_completions && notes->has_completions) ||
	       (assumed.no_requests && notes->takes_requests) ||
	       (assumed.no_passer && earlier->passer);
}

static bool can_follow(const struct tracker *later, const struct tracker *earlier, uint64_t cut)
{
	if (fingerprint_of(earlier, cut) != later->fingerprint_at_cut || later->assumed_no_upper ||
	    (later->assumed_no_loss && earlier->any_loss_until))
		return false;

	for (size_t i = 0; i < earlier->devices.count; i++) {
		const struct device *before = earlier->devices.at[i];
		const struct device *after = i < later->devices.count ? later->devices.at[i] : NULL;

		if (before && MAX(before->audit.first.end, before->audit.last.end) > cut)
			return false;
		if (before && after && refutes(before, after->assumed))
			return false;
	}
	return true;
}

static void add_earlier_notes(struct device_notes *notes, const struct device_notes *earlier)
{
	notes->has_queues |= earlier->has_queues;
	notes->has_issues |= earlier->has_issues;
	notes->has_completions |= earlier->has_completions;
	notes->has_untimed |= earlier->has_untimed;
	notes->was_repartitioned |= earlier->was_repartitioned;
	notes->takes_requests |= earlier->takes_requests;
	notes->passes_to |= earlier->passes_to;
	notes->anomalies += earlier->anomalies;
	notes->ambiguous += earlier->ambiguous;
	notes->ownerless += earlier->ownerless;
	if (!notes->unrecorded_upper)
		notes->unrecorded_upper = earlier->unrecorded_upper;
}

/* A device that has taken a number later keeps it. */
static void begin_as_earlier(struct tracker *later, struct device *device)
{
	uint32_t number = later->info->devices.at[device->index].number;
	struct device **holder = dict_get(&later->by_number, &number, sizeof(number));

	if (!holder || (*holder)->index < device->index)
		tracker_begin_device(later, device);
	device->has_begun = true;
}

static void add_earlier_device(struct tracker *later, const struct device *earlier)
{
	struct device *device = tracker_device(later, earlier->index);

	if (earlier->has_begun)
		begin_as_earlier(later, device);
	if (earlier->role == ROLE_HEAD)
		device->role = ROLE_HEAD;
	if (earlier->passer && !device->passer)
		device->passer = tracker_device(later, earlier->passer->index);
	device->worst_latency = MAX(device->worst_latency, earlier->worst_latency);
	device->latencies += earlier->latencies;
	add_earlier_notes(&device->notes, &earlier->notes);
	audit_add_earlier(&device->audit, &earlier->audit);
}

bool handover_complete(struct tracker *later, const struct tracker *earlier, uint64_t cut,
		       uint64_t *serial_shift)
{
	if (!can_follow(later, earlier, cut))
		return false;

	vec_for_each(device, &earlier->devices)
		if (*device)
			add_earlier_device(later, *device);
	*serial_shift = later->serial_at_cut - earlier->serial;
	later->any_loss_until = MAX(later->any_loss_until, earlier->any_loss_until);
	later->now = MAX(later->now, earlier->now);
	return true;
}
