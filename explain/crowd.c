/*
 * Whose fault the time on a device was: the device's, its queue's, or that of whoever else was
 * there. The blame is shared by load, because a fellow victim is in flight as long as the culprit.
 */
#include "explain/crowd.h"

#include "explain/cause_list.h"

#define NEIGHBOUR_LIMIT 4096

/* What a bio, or each piece that is split off it, costs its device beyond its bytes. */
#define BIO_COST (64.0 * KIB)

/* No I/O is more work than this for its time in flight, as a quick discard would seem to be. */
#define BYTES_PER_NS 4.0

/* So many bytes in flight are as much company as one more I/O. */
#define BYTES_LIKE_ONE_IO (128.0 * KIB)

/* In I/Os. Fewer than the first keep nobody waiting, and one operation is large from the second. */
#define LEAST_CROWD 3
#define LARGE_OPERATION 8
#define LEAST_COMPANY 0.05

/* One I/O of up to 64 KiB at a time, which any device must bear. */
#define LONE_COMPANION 1.5

/* A device has stalled when it delivers less than this share of its best. */
#define STALLED_SHARE 0.1

/* A request was not slowed by its company if it took at most so many times as long as a lone one.
 */
#define UNHINDERED_FACTOR 2

#define NEARLY_FULL 0.75

/* From so many times its usual time on, a device at its usual pace must have had more to do. */
#define MORE_WORK_FACTOR 4

/* Those of the heaviest neighbours. */
#define DEVICES_COMPARED 8

/* A process of the victim's own name is a neighbour from this share on, and else its own workload.
 */
#define SIBLING_SHARE 0.33

double io_load(const struct io *io, struct span bounds)
{
	uint64_t end = io->complete == NO_TIME ? bounds.end : io->complete;
	double overlap = (double)span_length(span_within(io_arrival(io), end, bounds));
	double share = overlap / (double)MAX(sub_saturating(end, io_arrival(io)), 1);
	/* One that ends with the operation may only have been stuck beside it. */
	bool was_served = end < bounds.end - span_length(bounds) / 10;
	double work = io->bytes + io->splits * BIO_COST;

	return MIN(share * work + was_served * BIO_COST, overlap * BYTES_PER_NS);
}

double io_presence(const struct io *io, struct span bounds)
{
	double overlap = (double)span_length(span_within(io_arrival(io), io->complete, bounds));

	return overlap / (double)MAX(span_length(bounds), 1) * (1 + io->bytes / BYTES_LIKE_ONE_IO);
}

struct unrecorded unrecorded_of(const struct event *beside)
{
	double bytes = 512.0 * (double)beside->beside_sectors, ios = MAX(beside->beside_ios, 1);
	double stay = (double)beside->beside_stay, time = (double)MAX(beside->duration, 1);
	struct unrecorded other = {
		.rate = MIN(bytes + ios * BIO_COST, stay * BYTES_PER_NS) / time,
		.presence = stay / time * (1 + bytes / ios / BYTES_LIKE_ONE_IO),
		.bytes_per_second = (uint64_t)MIN(bytes / time * NS_PER_S, (double)INT64_MAX),
	};

	if (beside->payload)
		memcpy(other.name, beside->payload->data,
		       MIN(beside->payload->size, sizeof(other.name) - 1));
	return other;
}

/* One device during one operation. */
struct scene {
	const struct inquiry *inquiry;
	const struct suspect *suspect;
	unsigned device;
	struct device_use use;
	double presence, load; /* of the others */
	double written;	       /* the load of those who mostly wrote */
};

static bool is_in_scene(const struct scene *scene, const struct neighbour *neighbour)
{
	return neighbour->key.device == scene->device;
}

static struct scene scene_of(const struct inquiry *inquiry, const struct suspect *suspect,
			     unsigned device)
{
	struct scene scene = { .inquiry = inquiry, .suspect = suspect, .device = device };

	if (device < suspect->use.count)
		scene.use = suspect->use.at[device];
	dict_for_each(entry, &suspect->neighbours) {
		const struct neighbour *neighbour = dict_value(entry);

		if (!is_in_scene(&scene, neighbour))
			continue;
		scene.presence += neighbour->presence;
		scene.load += neighbour->load;
		scene.written +=
			2 * neighbour->bytes_written > neighbour->bytes ? neighbour->load : 0;
	}
	return scene;
}

static const struct pace *pace_of(const struct scene *scene)
{
	static const struct pace unknown;

	return scene->device < scene->inquiry->paces.count
		       ? &scene->inquiry->paces.at[scene->device]
		       : &unknown;
}

static bool has_stalled(const struct scene *scene)
{
	return scene->use.delivered <=
	       STALLED_SHARE * pace_best_rate(pace_of(scene)) * (double)scene->use.busy.covered;
}

/* While it had any. */
static double mean_depth(const struct scene *scene)
{
	return scene->use.stay / (double)MAX(scene->use.busy.covered, 1);
}

/* The crowd is measured over the whole operation, though it may have come for only `time` of it. */
static bool is_crowded(const struct scene *scene, double time)
{
	double stay = MAX(time, (double)scene->use.busy.covered);

	return scene->presence * (double)span_length(scene->suspect->span) >= LEAST_CROWD * stay;
}

/* Whether the operation's own I/O is a crowd by itself. */
static bool is_large(const struct scene *scene, double time)
{
	return scene->use.own_presence * (double)span_length(scene->suspect->span) >=
	       LARGE_OPERATION * MAX(time, (double)scene->use.busy.covered);
}

static bool is_sibling(const struct scene *scene, const struct neighbour *neighbour)
{
	return !strcmp(neighbour->key.comm, scene->suspect->task->comm) &&
	       !strcmp(neighbour->key.cgroup, scene->suspect->task->cgroup);
}

/* The load of those that are of another program. */
static double foreign_load(const struct scene *scene)
{
	double load = 0;

	dict_for_each(entry, &scene->suspect->neighbours) {
		const struct neighbour *neighbour = dict_value(entry);

		if (is_in_scene(scene, neighbour) && !neighbour->is_self &&
		    !is_sibling(scene, neighbour))
			load += neighbour->load;
	}
	return load;
}

struct culprit neighbour_as_culprit(const struct neighbour *neighbour)
{
	return (struct culprit){ neighbour->key.comm, neighbour->key.cgroup,
				 neighbour->key.container, neighbour->key.path,
				 neighbour->key.pid };
}

static void blame_itself(const struct suspect *suspect, struct cause cause, cause_vec *causes)
{
	const struct task *task = suspect->task;

	cause.kind = CAUSE_OWN_LOAD;
	cause.culprit = (struct culprit){ task->comm, task->cgroup, task->container, suspect->path,
					  task_process(task) };
	causes_add(causes, cause);
}

/* Divides `time` by load. A small operation takes no share, for it is no load on a device. */
static void share_out(const struct scene *scene, struct cause seed, double time, cause_vec *causes)
{
	scoped(dict_free) struct dict by_process = { .value_size = sizeof(double) };
	double own_load = is_large(scene, seed.time) || scene->load <= 0 ? scene->use.own_load : 0;
	double total = MAX(scene->load + own_load, 1);
	struct cause own = seed;

	own.time = time * own_load / total;
	blame_itself(scene->suspect, own, causes);
	dict_for_each(entry, &scene->suspect->neighbours) {
		const struct neighbour *neighbour = dict_value(entry);

		if (is_in_scene(scene, neighbour))
			*(double *)dict_slot(&by_process, &neighbour->key.pid, sizeof(uint32_t)) +=
				neighbour->load;
	}
	dict_for_each(entry, &scene->suspect->neighbours) {
		const struct neighbour *neighbour = dict_value(entry);
		struct cause cause = seed;

		if (!is_in_scene(scene, neighbour))
			continue;
		cause.load_share =
			*(double *)dict_slot(&by_process, &neighbour->key.pid, sizeof(uint32_t)) /
			total;
		cause.is_sibling = is_sibling(scene, neighbour);
		cause.kind =
			neighbour->is_self || (cause.is_sibling && cause.load_share < SIBLING_SHARE)
				? CAUSE_OWN_LOAD
				: CAUSE_NEIGHBOUR;
		cause.time = time * neighbour->load / total;
		cause.culprit = neighbour_as_culprit(neighbour);
		cause.neighbour = neighbour;
		cause.is_inferred |= neighbour->is_inferred;
		causes_add(causes, cause);
	}
}

/* Whoever waits for a free request is missing from a light recording, and so from its crowds. */
static bool is_light(const struct inquiry *inquiry)
{
	return trace_holds(inquiry->info, HOLDS_LIGHT_REQUESTS);
}

static bool has_waited_for_room(const struct suspect *suspect)
{
	vec_for_each(part, &suspect->own.parts)
		if (part->wait && wait_reason_of(part->wait) == REASON_QUEUE)
			return true;
	return false;
}

/* With very few requests, even a full queue does not look like a crowd. */
static bool may_hide_crowd(const struct scene *scene)
{
	uint64_t requests = inquiry_device(scene->inquiry, scene->device)->queue_requests;
	bool has_few = requests && requests <= 2 * (uint64_t)LEAST_CROWD;

	return is_light(scene->inquiry) && scene->presence >= LEAST_COMPANY &&
	       (has_few || has_waited_for_room(scene->suspect));
}

static void blame_device(const struct scene *scene, enum cause_kind kind, struct cause cause,
			 cause_vec *causes)
{
	cause.kind = may_hide_crowd(scene) ? CAUSE_UNKNOWN : kind;
	cause.depth = mean_depth(scene);
	cause.had_company = scene->presence + scene->use.beside.presence >= LEAST_COMPANY;
	cause.had_stalled =
		kind == CAUSE_DEVICE && is_crowded(scene, cause.time) && has_stalled(scene);
	causes_add(causes, cause);
}

static double occupied_time(const struct scene *scene)
{
	return (double)MAX(scene->use.busy.covered, scene->use.refusing);
}

static bool is_device_full(const struct scene *scene)
{
	if ((double)scene->use.refusing > occupied_time(scene) / 2)
		return true;
	return mean_depth(scene) >=
	       NEARLY_FULL * (double)inquiry_device(scene->inquiry, scene->device)->hardware_depth;
}

static bool has_used_every_request(const struct scene *scene)
{
	uint64_t requests = inquiry_device(scene->inquiry, scene->device)->queue_requests;

	return requests && mean_depth(scene) >= NEARLY_FULL * (double)requests;
}

/* Whether the block layer held I/O back that the device could have taken. */
static bool is_fault_of_queue(const struct scene *scene, double time)
{
	if (occupied_time(scene) < time / 2)
		return true;
	if (is_device_full(scene))
		return false;
	if (has_used_every_request(scene))
		return true;
	/* A scheduler or wbt rightly holds back a flood, and then the flood is the cause. */
	return scene->use.own_presence < LARGE_OPERATION &&
	       foreign_load(scene) < (scene->load + scene->use.own_load) / 2 &&
	       scene->written < scene->load / 2 && !has_stalled(scene);
}

/* The share of a request's time that it would also have taken alone; 0 if its company was all. */
static double unhindered_share(const struct scene *scene, const struct part *part)
{
	uint64_t lone = pace_lone_latency(pace_of(scene), part->class, scene->suspect->span.end);

	if (part->kind == PART_QUEUED || lone == NO_TIME || part->request_time == NO_TIME ||
	    part->request_time / UNHINDERED_FACTOR > lone)
		return 0;
	if (!scene->suspect->usual || part->request_time <= lone)
		return 1;
	return (double)lone / (double)part->request_time;
}

static bool blame_filler(const struct suspect *suspect, struct cause cause, cause_vec *causes)
{
	const struct neighbour *filler = &suspect->cache_filler;

	if (!filler->bytes)
		return false;
	cause.kind = filler->is_self ? CAUSE_OWN_LOAD : CAUSE_NEIGHBOUR;
	cause.device = filler->key.device;
	cause.culprit = neighbour_as_culprit(filler);
	cause.is_sibling = !strcmp(filler->key.comm, suspect->task->comm);
	cause.neighbour = filler;
	cause.is_inferred = cause.filled_cache = true;
	causes_add(causes, cause);
	return true;
}

/* Whether the operation stands out, though the device's requests took about as long as ever. */
static bool has_kept_pace(const struct scene *scene, const struct part *part)
{
	uint64_t usual = pace_usual_latency(pace_of(scene), part->class);

	if (!scene->suspect->usual || usual == NO_TIME || !scene->use.timed_requests)
		return false;

	double mean = scene->use.latency_sum / scene->use.timed_requests;
	return MAX(mean, (double)part->request_time) <= UNHINDERED_FACTOR * (double)usual;
}

/* Too few at once for a crowd may still be work without end, as when wbt paces a flood. */
static bool blame_steady_work(const struct scene *scene, const struct part *part,
			      struct cause cause, cause_vec *causes)
{
	if (part->kind == PART_FLUSH || !has_kept_pace(scene, part))
		return false;
	if (part->kind == PART_QUEUED && scene->presence > LONE_COMPANION) {
		share_out(scene, cause, cause.time, causes);
		return true;
	}
	if (cause.time < MORE_WORK_FACTOR * (double)scene->suspect->usual)
		return false;
	if (!cause.is_through_journal) {
		blame_itself(scene->suspect, cause, causes);
		return true;
	}
	cause.kind = CAUSE_JOURNAL;
	cause.kept_pace = true;
	causes_add(causes, cause);
	return true;
}

/* Where another partition crowded the disk, and did more there than all that was recorded. */
static bool blame_beside(const struct scene *scene, struct cause cause, cause_vec *causes)
{
	const struct suspect *suspect = scene->suspect;
	double load = scene->use.beside.rate * (double)span_length(suspect->span);

	if (scene->use.beside.presence < LEAST_CROWD || load <= scene->load + scene->use.own_load)
		return false;
	/* If every operation is this slow on the device, it may be as slow without that crowd. */
	cause.kind = suspect->usual || cause.part == PART_QUEUED ? CAUSE_NEIGHBOUR : CAUSE_UNKNOWN;
	cause.beside = &suspect->use.at[scene->device].beside;
	cause.is_inferred = true;
	causes_add(causes, cause);
	return true;
}

/* It has a device for its data, and another for its metadata. */
static bool is_pool(const struct device_info *device)
{
	return device->label && device->lower.count > 1;
}

/*
 * md holds I/O back for a resync, and a thin volume for the other volumes of its pool. Neither
 * passes through the device that is held up.
 */
static bool waits_for_those_below(const struct inquiry *inquiry, unsigned index)
{
	const struct trace_info *info = inquiry->info;
	const struct device_info *device = inquiry_device(inquiry, index);
	int lower = device->lower.count == 1 ? trace_info_find_device(info, *device->lower.at) : -1;

	return !strncmp(device->name, "md", strlen("md")) ||
	       (lower >= 0 && is_pool(&info->devices.at[lower]));
}

static bool blame_crowded_device(const struct inquiry *inquiry, const struct suspect *suspect,
				 struct cause seed, bool takes_stall, cause_vec *causes)
{
	struct scene fullest = { .device = NO_DEVICE };

	vec_for_each(neighbour, &suspect->ranked) {
		if ((*neighbour)->key.device == fullest.device)
			continue;

		struct scene scene = scene_of(inquiry, suspect, (*neighbour)->key.device);
		if (scene.presence > fullest.presence)
			fullest = scene;
		if (neighbour - suspect->ranked.at == DEVICES_COMPARED)
			break;
	}
	if (fullest.device == NO_DEVICE || occupied_time(&fullest) < seed.time / 2)
		return false;
	/* It may have waited for a request, and then only another program's crowd is a sure cause.
	 */
	if (is_light(inquiry) && takes_stall &&
	    (!is_crowded(&fullest, seed.time) || foreign_load(&fullest) < fullest.load / 2))
		return false;
	seed.device = fullest.device;
	seed.is_inferred = true;
	if (blame_beside(&fullest, seed, causes))
		return true;
	if (has_used_every_request(&fullest) && !is_device_full(&fullest) &&
	    foreign_load(&fullest) < fullest.load / 2)
		blame_device(&fullest, CAUSE_QUEUE, seed, causes);
	else if (is_crowded(&fullest, seed.time) && !has_stalled(&fullest))
		share_out(&fullest, seed, seed.time, causes);
	else if (takes_stall)
		blame_device(&fullest, CAUSE_DEVICE, seed, causes);
	else
		return false;
	return true;
}

bool crowd_blame_devices(const struct inquiry *inquiry, const struct suspect *suspect,
			 struct cause seed, cause_vec *causes)
{
	return !suspect->lacks_others &&
	       blame_crowded_device(inquiry, suspect, seed, seed.part == PART_OTHER_IO, causes);
}

void crowd_blame_part(const struct inquiry *inquiry, const struct suspect *suspect,
		      const struct part *part, struct cause seed, cause_vec *causes)
{
	struct scene scene = scene_of(inquiry, suspect, part->device);

	seed.device = part->device;
	seed.request_time = part->request_time;
	if (suspect->lacks_others) {
		seed.kind = CAUSE_UNKNOWN;
		causes_add(causes, seed);
		return;
	}
	if (part->kind == PART_FLUSH && blame_filler(suspect, seed, causes))
		return;
	if (blame_beside(&scene, seed, causes))
		return;
	if (waits_for_those_below(inquiry, part->device) &&
	    blame_crowded_device(inquiry, suspect, seed, false, causes))
		return;

	if (part->kind == PART_QUEUED && is_fault_of_queue(&scene, seed.time)) {
		blame_device(&scene, CAUSE_QUEUE, seed, causes);
		return;
	}

	bool is_light_load = !is_crowded(&scene, seed.time) && !is_large(&scene, seed.time);
	if (is_light_load && !has_stalled(&scene) && !may_hide_crowd(&scene) &&
	    blame_steady_work(&scene, part, seed, causes))
		return;

	/* Readers do not make a flush slow. */
	bool is_innocent_crowd = part->kind == PART_FLUSH && scene.written < scene.load / 2;
	bool is_device_alone = has_stalled(&scene) || is_innocent_crowd || is_light_load;
	struct cause of_device = seed;

	if (!is_device_alone)
		of_device.time *= unhindered_share(&scene, part);
	blame_device(&scene, CAUSE_DEVICE, of_device, causes);
	share_out(&scene, seed, seed.time - of_device.time, causes);
}

static struct neighbour_key key_of(const struct io *io)
{
	return (struct neighbour_key){ io->owner.task->comm,	     owner_cgroup(io->owner),
				       owner_container(io->owner),   owner_path(io->owner),
				       task_process(io->owner.task), io->device };
}

struct neighbour *crowd_count_io(struct dict *neighbours, const struct io *io)
{
	struct neighbour_key key = key_of(io);

	neighbours->value_size = sizeof(struct neighbour);
	if (neighbours->entries.count >= NEIGHBOUR_LIMIT &&
	    !dict_find(neighbours, &key, sizeof(key)))
		return NULL;

	struct neighbour *neighbour = dict_slot(neighbours, &key, sizeof(key));
	neighbour->key = key;
	neighbour->ios++;
	neighbour->bytes += io->bytes;
	neighbour->bytes_written += io->class == CLASS_WRITE ? io->bytes : 0;
	neighbour->bytes_discarded += io->class == CLASS_DISCARD ? io->bytes : 0;
	neighbour->is_inferred |= owner_is_inferred(io->owner);
	return neighbour;
}

void crowd_add_neighbour(struct suspect *suspect, const struct io *io)
{
	struct span span = span_within(io_arrival(io), io->complete, suspect->span);

	if (!span_length(span) || io_is_held_back(io))
		return;

	struct neighbour *neighbour = crowd_count_io(&suspect->neighbours, io);
	suspect->has_gaps |= !neighbour;
	if (!neighbour)
		return;
	neighbour->is_self = neighbour->key.pid == task_process(suspect->task);
	neighbour->is_passed_down |= io->has_children;
	if (io->held_by || *owner_limit(io->owner))
		neighbour->limit = io->held_by ? io->held_by : owner_limit(io->owner);
	neighbour->load += io_load(io, suspect->span);
	neighbour->presence += io_presence(io, suspect->span);
	spans_add(&neighbour->busy, span.start, span.end, 1);
}
