/* The tracker's insides, shared by its files. */
#pragma once

#include "common/vec.h"
#include "track/table.h"
#include "track/terms.h"

/* What a piece and an issued request have in common: they wait in a table for an event. */
struct waiter {
	struct entry entry;
	struct list
		by_age; /* a piece that is part of a request is on that request's list instead */
	uint64_t since;
	uint64_t passed_over; /* when a younger twin was chosen in its place, or NO_TIME */
};

enum piece_state {
	PIECE_REMAPPED, /* an A, so far without its Q */
	PIECE_QUEUED,
	PIECE_PLACED, /* in a request that is not issued yet */
	PIECE_ISSUED,
};

/* The sectors of a bio that travel together. Most bios are one piece. */
struct piece {
	struct waiter waiter; /* keyed by first sector */
	struct list of_bio;
	struct bio *bio;
	struct steps steps;
	uint32_t sectors;
	uint8_t state;
	bool follows; /* merged onto the back of a request */
};

struct bio {
	struct io io;
	struct list pieces;
	struct piece first_piece;
	struct entry by_id; /* on a bio-based device of a native trace; else its key is 0 */
	struct list flush_waiting;
	struct bio *upper; /* its parent, while both are in flight */
	struct list lowers;
	uint32_t bytes_below; /* how many have completed in children that end it */
	bool ends_upper; /* it is its parent, or a part of that, and the kernel reports only one end
			  */
	bool is_suspect;
	uint8_t flushes_left;	 /* that may yet be issued for it */
	bool stands_in;		 /* for all the bios of a light recording's request */
	bool was_absorbed;	 /* by another that stands in */
	bool may_vanish;	 /* its A need not be followed by anything */
	bool comes_from_outside; /* from a device that was not recorded */
	struct list of_upper;	 /* last, because only a bio with a parent touches it */
};

enum issued_state {
	ISSUED_ON_DEVICE,
	ISSUED_REQUEUED,
	ISSUED_FLUSHING, /* its data is written; an empty C will end it after the flush */
};

struct issued {
	struct waiter waiter; /* keyed by id, or without one by `position` */
	struct request request;
	struct list pieces;
	uint64_t position;
	uint32_t bytes_left;
	uint8_t state;
	bool has_id, is_suspect;
	bool counts_in_depth;
	bool follows_own_completion; /* perhaps: a C for it came just before */
	/* On a multipath path: the head, whose request it is too. */
	struct {
		struct device *device;
		uint32_t depth, class_depth;
		bool is_selected;
	} head;
};

struct depths {
	uint32_t all, by_class[CLASS_COUNT];
};

#define EARLY_COMPLETIONS 4
/* How far apart two CPUs' clocks may put a D and its C in the wrong order. */
#define CLOCK_SKEW_LIMIT NS_PER_MS

/* The drivers whose events need rules of their own; see layers.c. */
enum role {
	ROLE_PLAIN,
	ROLE_NVME, /* perhaps a multipath head */
	ROLE_HEAD,
	ROLE_BCACHE,
};

/* What the tracker has taken to be absent, for not having seen it; see handover.c. */
struct assumptions {
	bool no_queues, no_issues, no_completions, no_requests, no_passer;
};

struct device {
	uint16_t index;
	uint8_t role;
	bool has_begun;	       /* it has had a block event */
	struct device *passer; /* the head or multipath map that it is a path of, or NULL */
	struct table pieces, requests, bios_by_id;
	struct list pieces_by_age, requests_by_age;
	struct list flush_waiting; /* bios that ask for a flush or for FUA */
	size_t waiting_pieces, remapped_pieces;
	struct depths bio_depth, request_depth;
	uint64_t worst_latency, latencies;
	uint64_t quiet_since;	   /* while it has requests */
	uint64_t bios_quiet_since; /* the same, if it takes none */
	struct device_notes notes;
	struct assumptions assumed;
	struct audit audit;

	/* The latest completions that had no issue. */
	struct early_completion {
		uint64_t time, key;
		uint32_t bytes;
		uint16_t cpu;
		bool had_bios;
	} early[EARLY_COMPLETIONS];
	unsigned early_count;
};

/* Freed objects, for reuse. */
typedef VEC(void *) pool;

struct tracker {
	struct tracker_options options;
	struct tracker_sink sink;
	const struct trace_info *info;
	bool is_light;
	VEC(struct device *) devices;
	struct dict by_number; /* the latest device to have each */
	VEC(struct device *) caches, nvme_partitions;
	pool bios, pieces, requests;
	size_t in_flight, selected_in_flight;
	uint64_t serial;
	uint64_t start, now;

	/* What began before these moments was in flight during a loss. 0 when there was none. */
	uint64_t any_loss_until;
	uint64_t blind_until; /* one that can pair two I/Os without a sign */
	uint64_t kind_lost_until[EVENT_KIND_COUNT];

	/* For handover.c. */
	uint64_t serial_at_cut, fingerprint_at_cut;
	bool assumed_no_loss, assumed_no_upper;
};

/* Whoever acts on one of these facts must ask here, so that a wrong assumption is noticed. */

static inline bool assume(bool fact, bool *assumed_absent)
{
	*assumed_absent |= !fact;
	return fact;
}

static inline bool has_queues(struct device *device)
{
	return assume(device->notes.has_queues, &device->assumed.no_queues);
}

static inline bool has_issues(struct device *device)
{
	return assume(device->notes.has_issues, &device->assumed.no_issues);
}

static inline bool has_completions(struct device *device)
{
	return assume(device->notes.has_completions, &device->assumed.no_completions);
}

static inline bool has_requests(struct device *device)
{
	return assume(device->notes.takes_requests, &device->assumed.no_requests);
}

static inline bool has_passer(struct device *device)
{
	return assume(device->passer, &device->assumed.no_passer);
}

static inline void *pool_take(pool *spare, size_t size)
{
	return likely(spare->count) ? spare->at[--spare->count] : allocated(malloc(size));
}

static inline void pool_give(pool *spare, void *object)
{
	*vec_add(spare) = object;
}

static inline bool is_selected(const struct tracker *tracker, const struct event *event,
			       enum io_class class, struct owner owner)
{
	const struct tracker_options *options = &tracker->options;

	return likely(!options->select) ||
	       options->select(options->select_context, event, class, owner);
}

/* The task that queued the I/O at the top layer, as far as this event tells. */
static inline const struct task *initiator_of_event(const struct event *event)
{
	return event->origin && event->origin->initiator ? event->origin->initiator : event->task;
}

static inline struct owner owner_of_event(const struct event *event)
{
	const struct origin *origin = event->origin;

	return (struct owner){ origin && origin->dirtier ? origin->dirtier
							 : initiator_of_event(event),
			       origin };
}

static inline bool is_in_window(const struct tracker *tracker, uint64_t time)
{
	return !tracker->options.window || window_has(tracker->options.window, time);
}

static inline void count_in_window(const struct tracker *tracker, uint64_t *count)
{
	if (is_in_window(tracker, tracker->now))
		++*count;
}

static inline void witness_odd_io(const struct tracker *tracker, void *context, const struct io *io)
{
	if (tracker->options.witness)
		tracker->options.witness->odd_io(context, io,
						 tracker->devices.at[io->device]->worst_latency,
						 tracker->options.losses_are_known);
}

/* Whether selected or not. */
static inline void count_moved(struct tracker *tracker, struct device *device, enum io_class class,
			       uint32_t flags, uint32_t bytes)
{
	if (likely(tracker->options.witness))
		tracker->options.witness->progress(tracker->options.witness_context, device->index,
						   class, tracker->now);
	if (likely(!(tracker->info->holds & HOLDS_SUMS) && is_in_window(tracker, tracker->now)))
		audit_add_bytes(&device->audit, tracker->now, class, flags, bytes);
}

/* For an event that belongs to no known I/O. */
static inline bool is_selected_alone(const struct tracker *tracker, const struct event *event)
{
	return is_selected(tracker, event, class_of(event), owner_of_event(event));
}

static inline struct piece *piece_of(const struct waiter *waiter)
{
	return container_of(waiter, struct piece, waiter);
}

static inline struct issued *issued_of(const struct waiter *waiter)
{
	return (struct issued *)waiter;
}

/* Requests are found by their id, or without one by their sector. */
static inline uint64_t request_key(const struct event *event)
{
	return event->id ? event->id : event->sector;
}

static inline struct piece *piece_on_list(struct list *node)
{
	return container_of(node, struct piece, waiter.by_age);
}

static inline uint64_t piece_sector(const struct piece *piece)
{
	return piece->waiter.entry.key;
}

static inline bool same_operation(uint32_t flags, uint32_t other)
{
	return !((flags ^ other) & (FLAG_WRITE | FLAG_DISCARD | FLAG_PASSTHROUGH));
}

/* tracker.c: the device of that index, which is made if it is new. */
struct device *tracker_device(struct tracker *tracker, unsigned index);

/* Notes that it has had a block event. */
void tracker_begin_device(struct tracker *tracker, struct device *device);

/* choice.c: which of several I/Os an event belongs to. */

/*
 * How well a waiter fits an event; 0 for not at all. A fitness is FITS plus the weights of the
 * signs that speak for it, and each weight is more than all the lesser ones together.
 */
typedef unsigned fitness(const struct waiter *waiter, const struct event *event);

enum weight {
	FITS = 1,
	WEAK_SIGN = 1,
	FAIR_SIGN = 2,
	STRONG_SIGN = 4,
	DECISIVE_SIGN = 8,
};

static inline unsigned weigh(enum weight weight, bool sign)
{
	return sign ? weight : 0;
}

struct choice {
	struct waiter *waiter; /* NULL when nothing fits */
	struct waiter *stale;  /* one that a loss has probably left behind; give it up */
	bool is_suspect;
};

struct choice choose_among_twins(struct tracker *tracker, struct device *device,
				 struct entry *oldest, fitness *fit, const struct event *event);

/* The newest of the fittest. */
struct waiter *choose_newest(struct entry *oldest, fitness *fit, const struct event *event);

static inline struct choice choose(struct tracker *tracker, struct device *device,
				   const struct table *table, uint64_t key, fitness *fit,
				   const struct event *event)
{
	struct entry *entry = table_find(table, key);
	struct waiter *waiter = (struct waiter *)entry;

	if (unlikely(!entry))
		return (struct choice){ 0 };
	if (unlikely(entry_has_twins(entry) || waiter->passed_over != NO_TIME))
		return choose_among_twins(tracker, device, entry, fit, event);
	return (struct choice){ .waiter = fit(waiter, event) ? waiter : NULL };
}

/* For an event whose I/O has no beginning in the trace. */
enum outcome outcome_without_start(struct tracker *tracker, const struct device *device);

/* For an I/O that has no end in the trace. */
enum outcome outcome_without_end(const struct tracker *tracker, struct device *device,
				 const struct waiter *waiter);

static inline void note_request_time(struct io *io, uint64_t served)
{
	if (served != NO_TIME && (io->slowest_request == NO_TIME || served > io->slowest_request))
		io->slowest_request = served;
}

static inline void note_latency(struct device *device, uint64_t latency)
{
	device->latencies++;
	device->worst_latency = MAX(device->worst_latency, latency);
}

/* bios.c: from A or Q until a request takes the bio, or a bio-based device completes it. */

bool track_remap(struct tracker *tracker, struct device *device, const struct event *event);
bool track_queue(struct tracker *tracker, struct device *device, const struct event *event);
bool track_split(struct tracker *tracker, struct device *device, const struct event *event);
bool track_placement(struct tracker *tracker, struct device *device, const struct event *event);
bool track_insert(struct tracker *tracker, struct device *device, const struct event *event);
bool track_bio_completion(struct tracker *tracker, struct device *device,
			  const struct event *event);

/* Ends a bio of a bio-based device at its C. */
bool bio_complete(struct tracker *tracker, struct device *device, struct bio *bio,
		  const struct event *event);

static inline struct bio *find_by_id(const struct device *device, uint32_t id)
{
	struct entry *entry = id ? table_find(&device->bios_by_id, id) : NULL;

	return entry ? container_of(entry, struct bio, by_id) : NULL;
}

/* For a bio that an A has made: takes what only its Q, or its light request, can tell. */
void bio_take_origin(struct tracker *tracker, struct device *device, struct bio *bio,
		     const struct event *event);

/* light.c: the requests of a light recording, whose bios have no events. */

bool track_light_request(struct tracker *tracker, struct device *device, const struct event *event);
bool track_light_merge(struct tracker *tracker, struct device *device, const struct event *event);

/* For a D: given the piece that waits at its sector, or NULL, gives the one that leads it. */
struct piece *light_lead(struct tracker *tracker, struct device *device, struct piece *piece,
			 const struct event *event);

/* layers.c: which bio above an I/O comes from, and the drivers that do not report it plainly. */

void layers_add_device(struct tracker *tracker, struct device *device);

/* The recorded device that an A comes from, or NULL. */
struct device *layers_find_upper(const struct tracker *tracker, const struct event *remap);

/* The piece on that device, or NULL. */
struct piece *layers_find_parent(struct tracker *tracker, struct device *upper,
				 struct device *device, const struct event *remap);

/* For a bio that no A links to a parent. */
struct piece *layers_find_cached(struct tracker *tracker, const struct device *device,
				 uint64_t sector, const struct event *event);

/* For a G or an M of a bio without a Q, which is how a bcache without a cache passes one on. */
struct piece *layers_adopt(struct tracker *tracker, struct device *device, struct piece *remapped,
			   const struct event *event);

/* Whether an A comes from a device other than a partition of the disk. */
bool layers_is_from_another(const struct tracker *tracker, const struct event *remap);

/* At the Q of a bio that comes from outside. */
void layers_note_outsider(struct device *device, const struct io *io);

/* For the C of a bio. Returns -1 if the usual rules hold, and else whether it is selected. */
int layers_take_completion(struct tracker *tracker, struct device *device,
			   const struct event *event);

/* pieces.c: the life of pieces and their bios. */

/* How far a search through a device's waiting pieces goes, from the newest. */
#define SEARCH_LIMIT 512

static inline void piece_wait(struct device *device, struct piece *piece, uint64_t sector)
{
	table_add(&device->pieces, &piece->waiter.entry, sector);
	list_append(&device->pieces_by_age, &piece->waiter.by_age);
	device->waiting_pieces++;
	device->remapped_pieces += piece->state == PIECE_REMAPPED;
}

static inline void piece_stop_waiting(struct device *device, struct piece *piece)
{
	table_remove(&device->pieces, &piece->waiter.entry);
	list_remove(&piece->waiter.by_age);
	device->waiting_pieces--;
	device->remapped_pieces -= piece->state == PIECE_REMAPPED;
}

static inline void report_step(const struct tracker *tracker, const struct event *event,
			       const struct piece *piece)
{
	const struct bio *bio = piece->bio;

	if (tracker->sink.step && bio->io.is_selected &&
	    likely(!bio->is_suspect && bio->io.queue >= tracker->blind_until))
		tracker->sink.step(tracker->sink.context, event, &piece->bio->io, &piece->steps);
}

static inline void report_in_flight(const struct tracker *tracker, const struct io *io, bool enters)
{
	if (unlikely(tracker->sink.io_in_flight) && io->is_selected && io->queue != NO_TIME)
		tracker->sink.io_in_flight(tracker->sink.context, io, enters);
}

static inline void report_transfer(const struct tracker *tracker, const struct io *io,
				   uint32_t bytes)
{
	if (tracker->sink.transfer && likely(io->is_selected && bytes))
		tracker->sink.transfer(tracker->sink.context,
				       &(struct transfer){ tracker->now, io->owner, bytes,
							   io->device, io->class, io->parent });
}

struct bio *bio_create(struct tracker *tracker, struct device *device, const struct event *event,
		       struct bio *upper);

/* Cuts a piece after `sectors`. The rest waits, or stays in the same request. */
void piece_split(struct tracker *tracker, struct device *device, struct piece *piece,
		 uint32_t sectors);

/* Ends a piece that is on a request's list, and its bio if it was the last. */
void piece_complete(struct tracker *tracker, struct device *device, struct piece *piece,
		    const struct event *event);

/* The same where the trace tells no ends. */
void piece_end_untimed(struct tracker *tracker, struct device *device, struct piece *piece);

/* Ends a bio with all its pieces, wherever they are. */
void bio_end(struct tracker *tracker, struct device *device, struct bio *bio, enum outcome outcome);

static inline bool bio_has_vanished(const struct bio *bio)
{
	return unlikely(bio->may_vanish) && bio->first_piece.state == PIECE_REMAPPED;
}

/* Gives up a stale twin, passes the doubt on, and returns the chosen piece or NULL. */
struct piece *piece_from_choice(struct tracker *tracker, struct device *device,
				struct choice choice);

/* requests.c and completions.c: from D to C. */

bool track_issue(struct tracker *tracker, struct device *device, const struct event *event);
bool track_requeue(struct tracker *tracker, struct device *device, const struct event *event);
bool track_completion(struct tracker *tracker, struct device *device, const struct event *event);

/* Ends a request that will not complete, with its bios. */
void request_give_up(struct tracker *tracker, struct device *device, struct issued *issued,
		     enum outcome outcome);
