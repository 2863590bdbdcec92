#include "record/output/flight.h"

#include "common/program.h"
#include "common/text.h"
#include "record/output/save_queue.h"

#define NEVER UINT64_MAX

/* What follows a slow I/O is saved with it. */
#define AFTER_TRIGGER (3 * NS_PER_S)
#define BETWEEN_REQUESTS NS_PER_S

/* While triggers keep coming, the pause between their saves doubles up to this. */
#define LONGEST_PAUSE (60 * NS_PER_S)

/* The memory for saves that wait for their disk: so many buffers, and at least that much. */
#define WAITING_BUFFERS 4
#define WAITING_MEMORY (64 * MIB)

struct flight {
	const struct trace_info *info;
	uint64_t size, stretched_size;
	segment_vec segments;
	FILE *stream; /* into the last */
	struct save_queue queue;

	/* Positions, as in a segment. */
	uint64_t written, saved_until;
	uint64_t wanted_from;	  /* by the next save, or NEVER */
	uint64_t unfinished_from; /* or NEVER */

	uint64_t due; /* or NEVER */
	uint64_t last_save, last_triggered_save, pause;
	uint64_t triggers;     /* that the next save is for */
	bool wants_long_stall; /* which may stretch the buffer */
	bool has_told_of_overrun;
};

struct flight *flight_create(const struct destination *destination, const struct trace_info *info,
			     uint64_t size)
{
	struct flight *flight = alloc_one(struct flight);
	uint64_t on_disk = destination->saves_limit ? destination->saves_limit : UINT64_MAX;

	*flight = (struct flight){ .info = info,
				   .size = size,
				   .stretched_size = MIN(add_saturating(size, size), on_disk),
				   .queue.destination = destination,
				   .wanted_from = NEVER,
				   .unfinished_from = NEVER,
				   .due = NEVER };
	return flight;
}

void flight_destroy(struct flight *flight)
{
	if (!flight)
		return;
	save_queue_free(&flight->queue);
	if (flight->stream)
		fclose(flight->stream);
	segments_release(&flight->segments);
	free(flight);
}

static struct segment *open_segment_of(const struct flight *flight)
{
	return flight->segments.at[flight->segments.count - 1];
}

static ssize_t write_segment(void *cookie, const char *data, size_t size)
{
	struct flight *flight = cookie;

	flight->written += size;
	bytes_append(&open_segment_of(flight)->bytes, data, size);
	return (ssize_t)size;
}

static int open_segment(void *context, unsigned stream, FILE **file, const char **name,
			struct error *err)
{
	struct flight *flight = context;
	struct segment *segment = *vec_add(&flight->segments) = alloc_one(struct segment);

	(void)stream, (void)err;
	*segment = (struct segment){ .position = flight->written,
				     .start_time = flight->info->start_time,
				     .users = 1 };
	if (!flight->stream)
		flight->stream = allocated(fopencookie(
			flight, "w", (cookie_io_functions_t){ .write = write_segment }));
	*file = flight->stream;
	*name = "to memory";
	return 0;
}

struct writer_output flight_for_writer(struct flight *flight)
{
	return (struct writer_output){ .open = open_segment, .context = flight, .rotates = true };
}

uint64_t flight_start_time(const struct flight *flight)
{
	return flight->segments.at[0]->start_time;
}

/* Of the segment that holds that moment, or NEVER if it has gone. */
static uint64_t position_at(const struct flight *flight, uint64_t time)
{
	uint64_t position = NEVER;

	vec_for_each(segment, &flight->segments)
		if ((*segment)->start_time <= time && time != NEVER)
			position = (*segment)->position;
	return position;
}

void flight_note_rotation(struct flight *flight, uint64_t time, uint64_t unfinished_since)
{
	open_segment_of(flight)->start_time = time;
	flight->unfinished_from = position_at(flight, unfinished_since);
}

/* What the last save has is wanted again only in part, so that each save brings much that is new.
 */
static void want_from(struct flight *flight, uint64_t position)
{
	uint64_t earliest = MAX(flight->segments.at[0]->position,
				sub_saturating(flight->saved_until, flight->stretched_size / 2));

	flight->wanted_from = MIN(flight->wanted_from, MAX(position, earliest));
}

void flight_request(struct flight *flight)
{
	want_from(flight, flight->saved_until);
	flight->due = MIN(flight->due, flight->last_save + BETWEEN_REQUESTS);
	flight->queue.next_try = 0;
}

bool flight_trigger(struct flight *flight, uint64_t now, uint64_t since, const char *reason)
{
	uint64_t lead_up = sub_saturating(flight->written, flight->size / 2);
	uint64_t start = position_at(flight, since);

	flight->wants_long_stall |= start < lead_up;
	want_from(flight, MIN(start, MAX(lead_up, flight->saved_until)));
	if (flight->triggers++)
		return false;
	program_say("triggered: %s", reason);
	if (now - flight->last_triggered_save >= LONGEST_PAUSE)
		flight->pause = 0;
	flight->due = MIN(flight->due,
			  MAX(now + AFTER_TRIGGER, flight->last_triggered_save + flight->pause));
	return true;
}

static bool has_room_for_save(const struct flight *flight)
{
	uint64_t waiting = save_queue_memory(&flight->queue, flight->segments.at[0]->position);

	return waiting / WAITING_BUFFERS < flight->size || waiting < WAITING_MEMORY;
}

/* The earliest incidents are the ones to keep: they tell how it all began. */
static void give_up_oldest(struct flight *flight)
{
	if (!flight->has_told_of_overrun)
		program_say("warning: the saves that wait for their disk have filled their memory, "
			    "so of what follows them only the latest %s will be saved",
			    text_size(flight->stretched_size).text);
	flight->has_told_of_overrun = true;
	flight->wanted_from = segment_end(flight->segments.at[0]);
}

static void drop_old_segments(struct flight *flight)
{
	segment_vec *segments = &flight->segments;

	while (segments->count > 2) {
		struct segment *oldest = segments->at[0];
		uint64_t used = flight->written - oldest->position;
		bool has_room = used <= flight->stretched_size;

		if (used <= flight->size ||
		    (has_room && segment_end(oldest) > flight->unfinished_from))
			return;
		if (segment_end(oldest) > flight->wanted_from) {
			if (has_room || has_room_for_save(flight))
				return;
			give_up_oldest(flight);
		}
		segment_release(oldest);
		memmove(segments->at, segments->at + 1, --segments->count * sizeof(void *));
	}
}

bool flight_tend(struct flight *flight, uint64_t now)
{
	save_queue_tend(&flight->queue, now);
	drop_old_segments(flight);
	if (flight->due == NEVER)
		return false;

	/* The rest is for the front of the oldest segment, and for the last drain. */
	uint64_t room = (flight->wants_long_stall ? flight->stretched_size : flight->size) / 5 * 4;
	bool is_crowded = flight->written - flight->wanted_from > room;

	return is_crowded ? has_room_for_save(flight)
			  : now >= flight->due && !flight->queue.saves.count;
}

static void add_save(struct flight *flight, size_t segments, uint64_t stop_time)
{
	if (flight->triggers > 1)
		program_say("%s more triggers share this save",
			    text_count(flight->triggers - 1).text);
	save_queue_add(&flight->queue, flight->info, flight->segments.at, segments, stop_time);
}

void flight_save(struct flight *flight, uint64_t now)
{
	drop_old_segments(flight);
	add_save(flight, flight->segments.count - 1, now);
	if (flight->triggers) {
		flight->last_triggered_save = now;
		flight->pause = MIN(MAX(2 * flight->pause, AFTER_TRIGGER), LONGEST_PAUSE);
	}
	flight->last_save = now;
	flight->saved_until = open_segment_of(flight)->position;
	flight->wanted_from = flight->due = NEVER;
	flight->triggers = 0;
	flight->wants_long_stall = flight->has_told_of_overrun = false;
	save_queue_tend(&flight->queue, now);
}

int flight_finish(struct flight *flight, uint64_t stop_time, bool only_if_due, struct error *err)
{
	drop_old_segments(flight);
	if (!only_if_due || flight->due != NEVER)
		add_save(flight, flight->segments.count, stop_time);
	return save_queue_finish(&flight->queue, err);
}
