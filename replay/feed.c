#include "replay/feed.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#define BLOCK_STEPS 1024
#define BLOCKS 16

/* Jobs whose end has not come, beyond which the trace is taken to lack the ends. */
#define OPEN_LIMIT 65536

struct step_block {
	struct step steps[BLOCK_STEPS];
	size_t count;
};

struct feed {
	const struct plan *plan;
	struct scan scan;
	VEC(const struct route *) routes; /* by device */
	struct table open_jobs;
	struct list by_age;
	size_t open_count;
	int result;
	struct error err;

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct step_block blocks[BLOCKS];
	size_t filled, emptied, taken;
	bool has_ended;
	atomic_bool is_stopping;
};

static void publish(struct feed *feed, bool is_last)
{
	pthread_mutex_lock(&feed->lock);
	feed->filled++;
	feed->has_ended = is_last;
	pthread_cond_signal(&feed->changed);
	while (!is_last && feed->filled - feed->emptied == BLOCKS)
		pthread_cond_wait(&feed->changed, &feed->lock);
	if (!is_last)
		feed->blocks[feed->filled % BLOCKS].count = 0;
	pthread_mutex_unlock(&feed->lock);
	feed->scan.stop |= feed->is_stopping;
}

static void add_step(struct feed *feed, struct step step)
{
	struct step_block *block = &feed->blocks[feed->filled % BLOCKS];

	block->steps[block->count++] = step;
	if (block->count == BLOCK_STEPS)
		publish(feed, false);
}

static uint64_t key_of(unsigned device, uint64_t sector)
{
	return sector ^ (uint64_t)device << 52;
}

/* Among the open jobs at a sector: the one that began at `start`, or else as `requeued` says. */
static struct job *find_job(const struct feed *feed, uint64_t key, uint64_t start, bool requeued)
{
	struct entry *oldest = table_find(&feed->open_jobs, key), *entry = oldest;

	for (int left = 64; entry && left; left--) {
		struct job *job = container_of(entry, struct job, entry);

		if (start != NO_TIME ? job->start == start : job->was_requeued == requeued)
			return job;
		entry = entry_of_twin(entry->twins.next);
		if (entry == oldest)
			break;
	}
	return NULL;
}

static void end_job(struct feed *feed, struct job *job, uint64_t time, uint64_t latency)
{
	if (!job)
		return;
	table_remove(&feed->open_jobs, &job->entry);
	list_remove(&job->by_age);
	feed->open_count--;
	add_step(feed, (struct step){ job, true, time, latency });
}

static void end_oldest_job(struct feed *feed)
{
	end_job(feed, container_of(feed->by_age.next, struct job, by_age), NO_TIME, NO_TIME);
}

static const struct route *route_at(struct feed *feed, unsigned device, enum layer layer)
{
	const struct route *route = *vec_slot(&feed->routes, device);

	return route && route->layer == layer ? route : NULL;
}

static void on_event(void *context, const struct event *event)
{
	struct feed *feed = context;

	if (event->kind != EVENT_QUEUE && event->kind != EVENT_ISSUE &&
	    event->kind != EVENT_REQUEUE)
		return;

	const struct route *route = route_at(
		feed, event->device, event->kind == EVENT_QUEUE ? LAYER_QUEUED : LAYER_ISSUED);
	uint64_t key = key_of(event->device, event->sector);
	if (!route)
		return;

	/* A request that the driver gave back is still one request. */
	struct job *job = event->kind == EVENT_QUEUE
				  ? NULL
				  : find_job(feed, key, NO_TIME, event->kind == EVENT_ISSUE);
	if (job) {
		job->was_requeued = !job->was_requeued;
		job->start = job->was_requeued ? job->start : event->time;
	} else if (event->kind != EVENT_REQUEUE) {
		job = alloc_one(struct job);
		job->start = event->time;
		plan_place(feed->plan, route, event, job);
		table_add(&feed->open_jobs, &job->entry, key);
		list_append(&feed->by_age, &job->by_age);
		add_step(feed, (struct step){ .job = job, .time = event->time });
		if (++feed->open_count > OPEN_LIMIT)
			end_oldest_job(feed);
	}
}

static void on_io(void *context, const struct io *io)
{
	if (route_at(context, io->device, LAYER_QUEUED) && io->queue != NO_TIME)
		end_job(context,
			find_job(context, key_of(io->device, io->sector), io->queue, false),
			io->outcome == OUTCOME_DONE ? io->complete : NO_TIME,
			io_phase(io, PHASE_Q2C));
}

static void on_request(void *context, const struct request *request)
{
	if (route_at(context, request->device, LAYER_ISSUED) && request->issue != NO_TIME)
		end_job(context,
			find_job(context, key_of(request->device, request->sector), request->issue,
				 false),
			request->outcome == OUTCOME_DONE ? request->complete : NO_TIME,
			request_latency(request));
}

static void *read_trace(void *context)
{
	struct feed *feed = context;
	const struct options *options = feed->plan->options;

	/* This thread only, and those that it starts. */
	setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + 5);
	scan_add_sink(&feed->scan, (struct scan_sink){ .io = on_io,
						       .request = on_request,
						       .event = on_event,
						       .context = feed });
	feed->result = scan_open_again(&feed->scan, &options->traces, &options->filter, &feed->err);
	if (feed->result >= 0)
		feed->result = scan_run(&feed->scan, &feed->err);
	while (feed->open_count)
		end_oldest_job(feed);
	publish(feed, true);
	return NULL;
}

static void feed_free(struct feed *feed)
{
	scan_close(&feed->scan);
	table_free(&feed->open_jobs);
	vec_free(&feed->routes);
	free(feed);
}

int feed_start(const struct plan *plan, struct feed **started, struct error *err)
{
	struct feed *feed = *started = alloc_one(struct feed);

	feed->plan = plan;
	vec_for_each(route, &plan->routes)
		*vec_slot(&feed->routes, route->device) = route;
	table_init(&feed->open_jobs);
	list_init(&feed->by_age);
	pthread_mutex_init(&feed->lock, NULL);
	pthread_cond_init(&feed->changed, NULL);
	int refusal = pthread_create(&feed->thread, NULL, read_trace, feed);
	if (refusal) {
		feed_free(feed);
		return fail(err, refusal, "cannot start a thread to read the trace: %s",
			    strerror(refusal));
	}

	pthread_mutex_lock(&feed->lock);
	while (!feed->has_ended && feed->filled < BLOCKS)
		pthread_cond_wait(&feed->changed, &feed->lock);
	pthread_mutex_unlock(&feed->lock);
	return 0;
}

bool feed_next(struct feed *feed, struct step *step)
{
	if (feed->taken == feed->blocks[feed->emptied % BLOCKS].count) {
		pthread_mutex_lock(&feed->lock);
		feed->emptied++;
		feed->taken = 0;
		if (feed->filled - feed->emptied <= BLOCKS / 2)
			pthread_cond_signal(&feed->changed);
		while (feed->emptied == feed->filled && !feed->has_ended)
			pthread_cond_wait(&feed->changed, &feed->lock);

		bool is_over = feed->emptied == feed->filled ||
			       !feed->blocks[feed->emptied % BLOCKS].count;
		pthread_mutex_unlock(&feed->lock);
		if (is_over)
			return false;
	}
	*step = feed->blocks[feed->emptied % BLOCKS].steps[feed->taken++];
	return true;
}

void feed_stop(struct feed *feed)
{
	feed->is_stopping = true;
}

int feed_finish(struct feed *feed, struct error *err)
{
	pthread_join(feed->thread, NULL);

	int result = feed->result;
	*err = feed->err;
	feed_free(feed);
	return result;
}
