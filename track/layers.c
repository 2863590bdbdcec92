/*
 * Links the devices of a stack. Most drivers announce each bio that they pass down with an A, and
 * its end with a C. These do not:
 *
 * - bcache has no A, and reports its C on the backing device, at that device's sector.
 *   Without a cache it has no C either, and the backing device no Q.
 * - An NVMe multipath head has a C only for the first bio of each request on a path.
 * - A request-based dm map passes whole requests down, after their D.
 */
#include "track/search.h"

/* Where make-bcache puts the data on a backing device, unless told otherwise. */
#define BCACHE_DATA_OFFSET 16

/* Devices that are searched one by one. */
#define SPECIAL_LIMIT 64

static const struct device_info *info_of(const struct tracker *tracker, const struct device *device)
{
	return &tracker->info->devices.at[device->index];
}

static void add_cache(struct tracker *tracker, struct device *device)
{
	device->role = ROLE_BCACHE;
	device->audit.may_count_short = true;
	if (tracker->caches.count < SPECIAL_LIMIT)
		*vec_add(&tracker->caches) = device;
}

void layers_add_device(struct tracker *tracker, struct device *device)
{
	const struct device_info *info = info_of(tracker, device);

	if (device_is_bcache(info))
		add_cache(tracker, device);
	if (starts_with(info->name, "nvme"))
		device->role = ROLE_NVME;
	if (device->role == ROLE_NVME && info->disk &&
	    tracker->nvme_partitions.count < SPECIAL_LIMIT)
		*vec_add(&tracker->nvme_partitions) = device;
}

struct device *layers_find_upper(const struct tracker *tracker, const struct event *remap)
{
	uint32_t from = remap_from(remap);
	struct device **upper = dict_get(&tracker->by_number, &from, sizeof(from));

	if (upper)
		return (*upper)->index != remap->device ? *upper : NULL;
	/* Only a partition of the head may have been recorded. */
	vec_for_each(partition, &tracker->nvme_partitions) {
		const struct device_info *info = info_of(tracker, *partition);

		if (info->disk == from &&
		    (!remap->bytes || remap->from_sector - info->start_sector < info->sectors))
			return *partition;
	}
	return NULL;
}

static struct piece *find_in_request(struct device *upper, const struct event *remap)
{
	struct list *node = upper->requests_by_age.previous;

	for (int left = SEARCH_LIMIT; left && node != &upper->requests_by_age;
	     left--, node = node->previous) {
		struct issued *issued = issued_of(container_of(node, struct waiter, by_age));

		if (issued->state != ISSUED_ON_DEVICE || issued->position != remap->from_sector ||
		    issued->bytes_left != remap->bytes ||
		    !same_operation(issued->request.flags, remap->flags))
			continue;
		issued->request.has_children = true;
		list_for_each(member, &issued->pieces)
			piece_on_list(member)->bio->io.has_children = true;
		return list_is_empty(&issued->pieces) ? NULL : piece_on_list(issued->pieces.next);
	}
	return NULL;
}

struct piece *layers_find_parent(struct tracker *tracker, struct device *upper,
				 struct device *device, const struct event *remap)
{
	/* No other NVMe disk passes bios on. */
	if (unlikely(upper->role == ROLE_NVME) && !upper->notes.has_issues) {
		upper->role = ROLE_HEAD;
		upper->notes.has_issues = upper->notes.takes_requests = true;
	}
	if (likely(!has_issues(upper)))
		return find_source(tracker, upper, remap->from_sector, remap);

	/* On a path, the A stands for the Q. */
	device->passer = upper;
	device->notes.has_queues |= has_queues(upper);
	return upper->role == ROLE_HEAD ? find_source(tracker, upper, remap->from_sector, remap)
					: find_in_request(upper, remap);
}

/* A classic trace does not say what lies below a device. */
static bool may_lie_below(const struct device_info *lower, const struct device_info *upper)
{
	for (size_t i = 0; i < MIN(upper->lower.count, SPECIAL_LIMIT); i++)
		if (device_is_or_holds(lower, upper->lower.at[i]))
			return true;
	return !upper->lower.count && lower != upper;
}

/* The cache's own sectors say nothing, but the thread that queued a bio passes it on at once. */
static struct piece *newest_of_thread(const struct device *cache, const struct event *event)
{
	if (list_is_empty(&cache->pieces_by_age))
		return NULL;

	struct piece *piece = piece_on_list(cache->pieces_by_age.previous);
	const struct io *io = &piece->bio->io;
	bool fits = io->submitter->tid == event->task->tid &&
		    same_operation(io->flags, event->flags) && event->bytes <= io->bytes;

	return fits ? piece : NULL;
}

struct piece *layers_find_cached(struct tracker *tracker, const struct device *device,
				 uint64_t sector, const struct event *event)
{
	struct piece *by_sector = NULL, *by_thread = NULL;

	vec_for_each(cache, &tracker->caches) {
		const struct device_info *info = info_of(tracker, *cache);

		if (device->role == ROLE_BCACHE || !may_lie_below(info_of(tracker, device), info))
			continue;

		struct piece *piece =
			sector >= BCACHE_DATA_OFFSET
				? find_source(tracker, *cache, sector - BCACHE_DATA_OFFSET, event)
				: NULL;
		if (piece && (!by_sector || piece->waiter.since > by_sector->waiter.since))
			by_sector = piece;
		if (!by_thread && info->lower.count)
			by_thread = newest_of_thread(*cache, event);
	}
	return by_sector ? by_sector : by_thread;
}

struct piece *layers_adopt(struct tracker *tracker, struct device *device, struct piece *remapped,
			   const struct event *event)
{
	struct piece *piece = remapped;

	if (!piece) {
		struct piece *parent = layers_find_cached(tracker, device, event->sector, event);

		if (!parent)
			return NULL;
		piece = &bio_create(tracker, device, event, parent->bio)->first_piece;
		report_in_flight(tracker, &piece->bio->io, true);
	}

	const struct bio *upper = piece->bio->upper;
	if (upper && tracker->devices.at[upper->io.device]->role == ROLE_BCACHE)
		piece->bio->ends_upper = device->notes.has_queues = true;
	return piece;
}

bool layers_is_from_another(const struct tracker *tracker, const struct event *remap)
{
	const struct device_info *info = &tracker->info->devices.at[remap->device];
	uint32_t from = remap_from(remap);

	if (device_is_or_holds(info, from) || device_major(from) == EXTENDED_MAJOR)
		return false;
	/* Without a description, a partition shows only by its major number. */
	return info->sectors || device_major(from) != device_major(info->number);
}

bool thread_passes_io_on(const char *comm)
{
	return starts_with(comm, "kworker/") || starts_with(comm, "dmcrypt_write") ||
	       (starts_with(comm, "md") && strstr(comm, "_raid"));
}

void layers_note_outsider(struct device *device, const struct io *io)
{
	if (io->is_selected && thread_passes_io_on(io->owner.task->comm))
		device->notes.ownerless++;
}

static unsigned fits_whole(const struct waiter *waiter, const struct event *event)
{
	const struct io *io = &piece_of(waiter)->bio->io;

	return io->bytes == event->bytes && same_operation(io->flags, event->flags) &&
	       piece_sector(piece_of(waiter)) == io->sector;
}

static struct bio *find_completed(const struct device *cache, const struct event *event)
{
	if (event->id)
		return find_by_id(cache, event->id);

	struct piece *piece =
		find_newest(cache, event->sector - BCACHE_DATA_OFFSET, fits_whole, event);
	return piece ? piece->bio : NULL;
}

/* In a classic trace it may have any name, and shows only by what it does. */
static void discover_cache(struct tracker *tracker, const struct event *event)
{
	for (size_t i = 0; i < MIN(tracker->devices.count, SPECIAL_LIMIT); i++) {
		struct device *other = tracker->devices.at[i];

		if (other && other->role == ROLE_PLAIN && !other->notes.has_issues &&
		    !other->notes.has_completions && find_completed(other, event))
			add_cache(tracker, other);
	}
}

int layers_take_completion(struct tracker *tracker, struct device *device,
			   const struct event *event)
{
	bool takes_requests = has_issues(device) || info_of(tracker, device)->scheduler;

	if (unlikely(device->role == ROLE_HEAD)) {
		struct bio *bio = find_by_id(device, event->id);

		/* One that reached no path has failed here. */
		if (bio && !bio->io.has_children)
			return bio_complete(tracker, device, bio, event);
		return bio ? bio->io.is_selected : is_selected_alone(tracker, event);
	}
	if (takes_requests)
		discover_cache(tracker, event);
	vec_for_each(cache, &tracker->caches) {
		struct bio *bio = *cache != device && (event->id || takes_requests)
					  ? find_completed(*cache, event)
					  : NULL;

		if (bio && !find_by_id(device, event->id)) {
			(*cache)->notes.has_completions = true;
			return bio_complete(tracker, *cache, bio, event);
		}
	}
	/* It ends a bio of a bcache that was not recorded. */
	if (takes_requests && !table_find(&device->requests, request_key(event)))
		return is_selected_alone(tracker, event);
	return -1;
}
