#include "format/reading/ahead.h"

#include <pthread.h>

#include "format/model/batch.h"

#define BLOCK_EVENTS 2048
#define BLOCK_PAYLOAD_MEMORY MIB
#define BLOCKS 16

struct block {
	struct batch batch;
	struct trace_totals totals;
};

struct ahead {
	struct ahead_source source;
	pthread_t thread;
	pid_t process; /* a child of it has no such thread */
	struct block blocks[BLOCKS];

	pthread_mutex_t lock;
	pthread_cond_t for_thread, for_consumer;
	size_t filled, given, returned; /* counts of blocks */
	bool consumer_waits, is_stopping, has_ended;
	int result;
	struct error err;
};

static struct block *block_in_hand(struct ahead *ahead)
{
	return &ahead->blocks[ahead->filled % BLOCKS];
}

/* Returns false if the consumer wants no more. */
static bool publish(struct ahead *ahead, bool until_idle)
{
	struct block *block = block_in_hand(ahead);
	bool has_events = block->batch.events.count;

	block->totals = *ahead->source.totals;
	pthread_mutex_lock(&ahead->lock);
	if (has_events && !ahead->is_stopping)
		ahead->filled++;
	pthread_cond_signal(&ahead->for_consumer);
	while (!ahead->is_stopping &&
	       (until_idle ? !ahead->consumer_waits || ahead->returned < ahead->filled
			   : ahead->filled - ahead->returned == BLOCKS))
		pthread_cond_wait(&ahead->for_thread, &ahead->lock);

	bool goes_on = !ahead->is_stopping;
	pthread_mutex_unlock(&ahead->lock);
	batch_clear(&block_in_hand(ahead)->batch);
	return goes_on;
}

bool ahead_catch_up(struct ahead *ahead)
{
	return publish(ahead, true);
}

static inline void copy_events(struct batch *batch, const struct event *events, size_t count)
{
	vec_reserve(&batch->events, batch->events.count + count);

	struct event *copy = batch->events.at + batch->events.count;
	batch->events.count += count;
	for (const struct event *event = events; event < events + count; event++, copy++) {
		/* The other core had these lines last. */
		__builtin_prefetch((char *)copy + 1024, 1);
		__builtin_prefetch((char *)copy + 1024 + 64, 1);
		*copy = *event;
		if (unlikely(event->payload))
			copy->payload = event > events && event[-1].payload == event->payload
						? copy[-1].payload
						: batch_add_payload(batch, event->payload->data,
								    event->payload->size);
	}
}

static void *read_all(void *context)
{
	struct ahead *ahead = context;
	const struct event *events;
	int count;

	while ((count = ahead->source.next(ahead->source.context, &events, &ahead->err)) > 0)
		for (int taken = 0; taken < count; taken += 64) {
			struct batch *batch = &block_in_hand(ahead)->batch;

			copy_events(batch, events + taken, MIN(count - taken, 64));
			if (unlikely(batch->events.count > BLOCK_EVENTS - 64 ||
				     batch->payload_memory > BLOCK_PAYLOAD_MEMORY) &&
			    !publish(ahead, false))
				return NULL;
		}

	publish(ahead, false);
	pthread_mutex_lock(&ahead->lock);
	ahead->result = count;
	ahead->has_ended = true;
	pthread_cond_signal(&ahead->for_consumer);
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

void ahead_start(const struct ahead_source *source, struct ahead **started)
{
	struct ahead *ahead = *started = alloc_one(struct ahead);

	ahead->source = *source;
	ahead->process = getpid();
	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->for_thread, NULL);
	pthread_cond_init(&ahead->for_consumer, NULL);
	if (pthread_create(&ahead->thread, NULL, read_all, ahead)) {
		free(ahead);
		*started = NULL;
	}
}

bool ahead_is_orphaned(const struct ahead *ahead)
{
	return ahead->process != getpid();
}

void ahead_stop(struct ahead *ahead)
{
	if (!ahead)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->is_stopping = true;
	pthread_cond_signal(&ahead->for_thread);
	pthread_mutex_unlock(&ahead->lock);
	pthread_join(ahead->thread, NULL);
	for (int i = 0; i < BLOCKS; i++)
		batch_free(&ahead->blocks[i].batch);
	free(ahead);
}

int ahead_next(struct ahead *ahead, const struct event **events, struct trace_totals *totals,
	       struct error *err)
{
	if (ahead_is_orphaned(ahead))
		return fail(err, ECHILD,
			    "reading began before fork(); open the trace again in the child");
	pthread_mutex_lock(&ahead->lock);
	ahead->returned = ahead->given;
	ahead->consumer_waits = true;
	/* Waking a thread is dear, so it waits until it has much to do. */
	if (ahead->filled - ahead->returned <= BLOCKS / 2)
		pthread_cond_signal(&ahead->for_thread);
	while (ahead->given == ahead->filled && !ahead->has_ended)
		pthread_cond_wait(&ahead->for_consumer, &ahead->lock);
	ahead->consumer_waits = false;

	const struct block *block =
		ahead->given < ahead->filled ? &ahead->blocks[ahead->given++ % BLOCKS] : NULL;
	pthread_mutex_unlock(&ahead->lock);

	*totals = block ? block->totals : *ahead->source.totals;
	if (!block) {
		*err = ahead->err;
		return ahead->result;
	}
	*events = block->batch.events.at;
	return (int)block->batch.events.count;
}
