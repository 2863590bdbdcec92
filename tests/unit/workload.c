#include "tests/unit/workload.h"

#include "tests/unit/test.h"

/*
 * Stories run side by side in lanes. Each lane has its own sectors, and uses them again and again.
 */
#define LANES 32
#define LANE_SECTORS 4096
#define MAPPER_OFFSET 1000000

struct story {
	struct workload *workload;
	const struct workload_options *options;
	uint64_t *seed;
	unsigned lane;
	uint64_t time;
	const struct task *task, *worker;
	uint32_t flags;
	uint64_t sector;
};

static struct event *emit(struct story *story, unsigned kind, uint64_t sector, uint32_t sectors)
{
	bool by_driver = kind == EVENT_ISSUE || kind == EVENT_COMPLETE || kind == EVENT_REQUEUE;
	struct event *event = vec_add(&story->workload->events);

	/* The low bits keep the lanes' times apart. */
	story->time += LANES * (1 + random_below(story->seed, by_driver ? 20000 : 200));
	*event = (struct event){
		.kind = kind,
		.time = story->time,
		.sector = sector,
		.bytes = sectors << 9,
		.flags = story->flags | (by_driver || kind == EVENT_INSERT ? FLAG_FS : 0),
		.task = by_driver ? story->worker : story->task,
		.cpu = random_below(story->seed, 4),
		.id = by_driver && story->options->native ? 1 + 4 * story->lane : 0,
	};
	return event;
}

static struct true_bio *bio_at(const struct story *story, size_t index)
{
	return &story->workload->bios.at[index];
}

static size_t queue(struct story *story, uint64_t sector, uint32_t sectors)
{
	*vec_add(&story->workload->bios) = (struct true_bio){
		.queue = emit(story, EVENT_QUEUE, sector, sectors)->time,
		.remap = NO_TIME,
		.issue = NO_TIME,
		.owner = story->task,
		.bytes = sectors << 9,
	};
	return story->workload->bios.count - 1;
}

/* Issues and completes a request that holds the bios from `first` on. */
static void serve(struct story *story, size_t first, uint64_t sector, uint32_t sectors)
{
	while (!random_below(story->seed, 8)) {
		emit(story, EVENT_ISSUE, sector, sectors);
		emit(story, EVENT_REQUEUE, sector, sectors);
	}

	uint64_t issue = emit(story, EVENT_ISSUE, sector, sectors)->time;
	if (first + 1 == story->workload->bios.count && !(story->flags & FLAG_SYNC) &&
	    !random_below(story->seed, 8)) {
		emit(story, EVENT_COMPLETE, sector++, 1);
		sectors--;
	}
	emit(story, EVENT_COMPLETE, sector, sectors);
	for (size_t i = first; i < story->workload->bios.count; i++) {
		bio_at(story, i)->issue = issue;
		bio_at(story, i)->complete = story->time;
	}
	story->workload->requests++;
}

static void tell_plain(struct story *story)
{
	uint32_t sectors = 8 << random_below(story->seed, 4);
	size_t bio = queue(story, story->sector, sectors);

	emit(story, EVENT_GET_REQUEST, story->sector, sectors);
	if (random_below(story->seed, 2))
		emit(story, EVENT_INSERT, story->sector, sectors);
	serve(story, bio, story->sector, sectors);
}

static void tell_merges(struct story *story)
{
	uint64_t start = story->sector + 512, end = start + 8;
	size_t first = queue(story, start, 8);

	emit(story, EVENT_GET_REQUEST, start, 8);
	for (uint64_t left = 1 + random_below(story->seed, 6); left; left--) {
		uint64_t how = random_below(story->seed, 3);
		uint64_t sector = how ? (end += 8) - 8 : (start -= 8);

		queue(story, sector, 8);
		if (how == 2) {
			emit(story, EVENT_GET_REQUEST, sector, 8);
			emit(story, EVENT_BACK_MERGE, sector, 8)->flags |= FLAG_FS;
		} else {
			emit(story, how ? EVENT_BACK_MERGE : EVENT_FRONT_MERGE, sector, 8);
		}
	}
	emit(story, EVENT_INSERT, start, end - start);
	serve(story, first, start, end - start);
}

static void tell_split(struct story *story)
{
	uint32_t parts = 2 + random_below(story->seed, 3);
	size_t bio = queue(story, story->sector, 256 * parts);

	for (uint64_t part = 0, sector = story->sector; part < parts; part++, sector += 256) {
		if (part + 1 < parts)
			emit(story, EVENT_SPLIT, sector, 256)->split_sector =
				(uint32_t)(sector + 256);
		emit(story, EVENT_GET_REQUEST, sector, 256);
	}
	for (uint64_t part = 0, turn = random_below(story->seed, parts); part < parts; part++)
		serve(story, bio, story->sector + 256 * ((part + turn) % parts), 256);
}

static void flush_device(struct story *story)
{
	uint32_t flags = story->flags;

	story->flags = FLAG_READ | FLAG_FLUSH;
	emit(story, EVENT_ISSUE, 0, 0)->id += story->options->native;
	emit(story, EVENT_COMPLETE, 0, 0)->id += story->options->native;
	story->flags = flags;
}

static void tell_flush(struct story *story)
{
	uint32_t sectors = random_below(story->seed, 2) ? 8 : 0;
	uint64_t sector = sectors ? story->sector : 0;

	story->flags = FLAG_WRITE | FLAG_SYNC | FLAG_FLUSH | (sectors ? FLAG_FUA : 0);
	size_t bio = queue(story, sector, sectors);
	emit(story, EVENT_GET_REQUEST, sector, sectors);
	flush_device(story);
	story->flags = FLAG_WRITE | FLAG_SYNC;
	if (sectors) {
		serve(story, bio, sector, sectors);
		flush_device(story);
	}
	bio_at(story, bio)->complete = emit(story, EVENT_COMPLETE, sector, 0)->time;
}

static struct event *on_mapper(struct story *story, struct event *event)
{
	event->device = DEVICE_MAPPER;
	event->flags &= ~FLAG_FS;
	event->id = story->options->native && event->kind != EVENT_SPLIT ? 3 + 4 * story->lane : 0;
	return event;
}

/* dm-crypt's way: a worker sends the parts down, and the last part's C stands for the whole. */
static void tell_remap(struct story *story)
{
	uint32_t parts = 1 + random_below(story->seed, 3);
	size_t upper = queue(story, story->sector, 64 * parts);
	const struct task *owner = story->task;

	on_mapper(story, &story->workload->events.at[story->workload->events.count - 1]);
	bio_at(story, upper)->device = DEVICE_MAPPER;
	story->task = story->worker;
	for (uint32_t part = 0; part < parts; part++) {
		uint64_t from = story->sector + 64 * part, to = from + MAPPER_OFFSET;

		if (part)
			on_mapper(story, emit(story, EVENT_SPLIT, from, 64 * (parts - part)))
				->split_sector = (uint32_t)from;

		struct event *remap = emit(story, EVENT_REMAP, to, 64);
		remap->from_sector = from;
		remap->remap_devices = (uint64_t)device_number(253, 0) << 32 | device_number(8, 0);

		uint64_t remap_time = story->time;
		size_t lower = queue(story, to, 64);
		bio_at(story, lower)->remap = remap_time;
		bio_at(story, lower)->owner = owner;
		emit(story, EVENT_GET_REQUEST, to, 64);
		serve(story, lower, to, 64);
	}
	bio_at(story, upper)->complete =
		on_mapper(story, emit(story, EVENT_COMPLETE, story->sector + 64 * (parts - 1), 64))
			->time;
}

static void drop_one(struct story *story, size_t first_event, size_t first_bio)
{
	struct workload *workload = story->workload;
	struct event *victim =
		&workload->events
			 .at[first_event +
			     random_below(story->seed, workload->events.count - first_event)];

	for (size_t i = first_bio; i < workload->bios.count; i++)
		bio_at(story, i)->is_touched = true;
	if (story->options->native)
		*victim = (struct event){
			.kind = EVENT_LOSS,
			.time = victim->time,
			.lost = 1,
			.lost_cause = LOSS_OVERFLOW,
			.task = &no_task,
			.device = NO_DEVICE,
			.cpu = NO_CPU,
		};
	else
		*victim = workload->events.at[--workload->events.count];
	workload->dropped++;
}

static const struct task *make_task(struct workload *workload, uint32_t tid, const char *comm)
{
	struct task task = no_task;

	task.tid = task.pid = tid;
	task.comm = names_text(&workload->names, comm, 16);
	return names_task(&workload->names, &task);
}

static void tell_lane(struct story *story)
{
	static void (*const tellers[])(struct story *) = { tell_plain, tell_merges, tell_split,
							   tell_remap, tell_flush };
	const struct workload_options *options = story->options;
	struct workload *workload = story->workload;
	bool dropped_last = false;

	for (unsigned i = 0; i < options->stories / LANES; i++) {
		size_t first_event = workload->events.count, first_bio = workload->bios.count;

		story->task = make_task(workload, 100 + story->lane, "app");
		story->flags = random_below(story->seed, 2) ? FLAG_READ : FLAG_WRITE;
		/* Empty flushes all look alike, so only one lane has them. */
		tellers[random_below(story->seed, ARRAY_SIZE(tellers) - (story->lane > 0))](story);

		/* Nothing can tell a lost end followed by a lost start from one slow I/O. */
		bool drop = options->drop_every && i > 4 && !dropped_last &&
			    !random_below(story->seed, options->drop_every);
		if (dropped_last && options->native)
			for (size_t bio = first_bio; bio < workload->bios.count; bio++)
				bio_at(story, bio)->is_touched = true;
		if (drop)
			drop_one(story, first_event, first_bio);
		dropped_last = drop || (dropped_last && !options->native);

		/* Without ids, only its age shows that an I/O was abandoned. */
		if (drop && !options->native)
			story->time += LANES * 10 * NS_PER_MS;
	}
}

void workload_generate(const struct workload_options *options, struct workload *workload)
{
	uint64_t seed = options->seed;
	struct error err;

	*workload = (struct workload){ 0 };
	trace_info_new_id(&workload->info);
	trace_info_device(&workload->info, device_number(8, 0), &err);
	trace_info_device(&workload->info, device_number(253, 0), &err);
	for (unsigned lane = 0; lane < LANES; lane++)
		tell_lane(&(struct story){
			.workload = workload,
			.options = options,
			.seed = &seed,
			.lane = lane,
			.time = NS_PER_S + lane,
			.worker = make_task(workload, 10 + lane, "kworker"),
			/* Half of the lanes lie where a split's 32-bit sector has wrapped. */
			.sector = (uint64_t)(lane % 2) << 33 | (uint64_t)lane * LANE_SECTORS,
		});
	events_sort(workload->events.at, workload->events.count);
}

void workload_free(struct workload *workload)
{
	trace_info_free(&workload->info);
	names_free(&workload->names);
	vec_free(&workload->events);
	vec_free(&workload->bios);
}
