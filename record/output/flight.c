#include "record/output/flight.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/program.h"
#include "common/text.h"
#include "format/reading/locate.h"
#include "record/output/saves.h"

/* What follows a slow I/O is saved with it. */
#define AFTER_TRIGGER (3 * NS_PER_S)
#define BETWEEN_TRIGGERS (60 * NS_PER_S)
#define BETWEEN_SAVES NS_PER_S

struct segment {
	byte_vec bytes;
	unsigned users; /* changed by the main thread alone */
};

typedef VEC(struct segment *) segment_vec;

/* All that its thread touches. */
struct save {
	const char *base;
	uint64_t disk_limit; /* 0 for none */
	unsigned number;
	struct trace_info info;
	segment_vec segments;
	uint64_t stop_time;
	char *temporary;
	FILE *file;
	pthread_t thread;
	bool has_thread;
	atomic_bool is_done;
	int result;
	struct error err;
};

struct flight {
	const struct destination *destination;
	const struct trace_info *info;
	uint64_t limit, used;
	uint64_t written, written_at_trigger;
	segment_vec segments;
	FILE *stream; /* into the last */
	struct save *save;
	uint64_t due; /* UINT64_MAX for never */
	uint64_t last_save, last_trigger, ignored_triggers;
};

struct flight *flight_create(const struct destination *destination, const struct trace_info *info,
			     uint64_t size)
{
	struct flight *flight = alloc_one(struct flight);

	*flight = (struct flight){
		.destination = destination, .info = info, .limit = size, .due = UINT64_MAX
	};
	return flight;
}

static void segment_release(struct segment *segment)
{
	if (--segment->users)
		return;
	vec_free(&segment->bytes);
	free(segment);
}

static ssize_t write_segment(void *cookie, const char *data, size_t size)
{
	struct flight *flight = cookie;
	segment_vec *segments = &flight->segments;

	flight->written += size;
	for (flight->used += size; flight->used > flight->limit && segments->count > 1;) {
		flight->used -= segments->at[0]->bytes.count;
		segment_release(segments->at[0]);
		memmove(segments->at, segments->at + 1, --segments->count * sizeof(void *));
	}
	bytes_append(&segments->at[segments->count - 1]->bytes, data, size);
	return (ssize_t)size;
}

static int open_segment(void *context, unsigned stream, FILE **file, const char **name,
			struct error *err)
{
	struct flight *flight = context;
	struct segment *segment = alloc_one(struct segment);

	(void)stream, (void)err;
	segment->users = 1;
	*vec_add(&flight->segments) = segment;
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

static int open_save(void *context, unsigned stream, FILE **file, const char **name,
		     struct error *err)
{
	struct save *save = context;
	int fd = destination_create(save->temporary, err);

	(void)stream;
	TRY(fd);
	*file = save->file = allocated(fdopen(fd, "w"));
	*name = save->base;
	return 0;
}

static int write_segments(struct save *save, struct error *err)
{
	struct writer *writer;
	int result = writer_create(
		&save->info,
		&(struct writer_output){ .open = open_save, .context = save, .save = save->number },
		&writer, err);

	vec_for_each(segment, &save->segments)
		if (result >= 0)
			result = writer_add_segment(writer, &(*segment)->bytes, err);
	if (result >= 0)
		result = writer_finish(writer, save->stop_time, err);
	if (result >= 0 && fsync(fileno(save->file)))
		result = fail_errno(err, "cannot write %s", save->base);
	writer_destroy(writer);
	return result;
}

static unsigned first_free_number(const char *first_base, unsigned number)
{
	for (;; number++) {
		scoped_free char *base = saves_base(first_base, number);
		scoped(strings_free) string_vec existing = { 0 };
		scoped_free char *path = member_path(base, STREAM_ALL);

		if (!access(path, F_OK))
			continue;
		locate_existing(base, CONTENT_NATIVE, &existing);
		if (!existing.count)
			return number;
	}
}

/* Another file may have taken its number meanwhile. */
static int give_name(const struct save *save, struct error *err)
{
	for (unsigned number = save->number;; number = first_free_number(save->base, number + 1)) {
		scoped_free char *base = saves_base(save->base, number);
		scoped_free char *path = member_path(base, STREAM_ALL);

		if (!renameat2(AT_FDCWD, save->temporary, AT_FDCWD, path, RENAME_NOREPLACE) ||
		    (errno == EINVAL && !link(save->temporary, path))) {
			program_say("saved the last %s to %s",
				    text_duration(save->stop_time - save->info.start_time).text,
				    path);
			return 0;
		}
		if (errno != EEXIST)
			return fail_errno(err, "cannot create %s", path);
	}
}

/* The segments have headers and marks that the save leaves out, so it is no larger. */
static uint64_t size_of(const struct save *save)
{
	uint64_t size = 0;

	vec_for_each(segment, &save->segments)
		size += (*segment)->bytes.count;
	return roundup(size, 4 * KIB);
}

static void *run_save(void *context)
{
	struct save *save = context;

	save->number = 1;
	if (save->disk_limit)
		save->number = saves_make_room(save->base, save->disk_limit, size_of(save));
	save->number = first_free_number(save->base, save->number);
	save->result = write_segments(save, &save->err);
	if (save->result >= 0)
		save->result = give_name(save, &save->err);
	if (save->file) {
		fclose(save->file);
		unlink(save->temporary);
	}
	save->is_done = true;
	return NULL;
}

static int end_save(struct flight *flight, struct error *err)
{
	scoped_free struct save *save = flight->save;

	if (!save)
		return 0;
	if (save->has_thread)
		pthread_join(save->thread, NULL);
	vec_for_each(segment, &save->segments)
		segment_release(*segment);
	vec_free(&save->segments);
	trace_info_free(&save->info);
	free(save->temporary);
	flight->save = NULL;
	*err = save->err;
	return save->result;
}

int flight_save(struct flight *flight, uint64_t now, bool is_last, struct error *err)
{
	scoped(trace_info_free) struct trace_info oldest = { 0 };

	TRY(end_save(flight, err));

	struct save *save = flight->save = alloc_one(struct save);
	for (size_t i = 0; i < flight->segments.count - !is_last; i++)
		(*vec_add(&save->segments) = flight->segments.at[i])->users++;
	trace_info_copy(flight->info, &save->info);
	trace_info_new_id(&save->info);
	saves_read_header(&flight->segments.at[0]->bytes, &oldest);
	save->info.start_time = oldest.start_time;
	save->stop_time = now;
	save->base = flight->destination->base;
	save->disk_limit = flight->destination->saves_limit;
	save->temporary =
		alloc_printf("%s/.blktape-%s", flight->destination->folder, save->info.id);
	int refusal = pthread_create(&save->thread, NULL, run_save, save);
	save->has_thread = !refusal;
	if (refusal) {
		program_say(
			"warning: cannot start a thread (%s), so events may be lost while saving",
			strerror(refusal));
		run_save(save);
	}

	if (flight->ignored_triggers)
		program_say("%s more triggers came too soon after another",
			    text_count(flight->ignored_triggers).text);
	flight->ignored_triggers = 0;
	flight->last_save = now;
	flight->due = UINT64_MAX;
	return is_last ? end_save(flight, err) : 0;
}

void flight_request(struct flight *flight)
{
	flight->due = 0;
}

void flight_trigger(struct flight *flight, uint64_t now, const char *reason)
{
	if (flight->last_trigger && now - flight->last_trigger < BETWEEN_TRIGGERS) {
		flight->ignored_triggers += flight->due == UINT64_MAX;
		return;
	}
	program_say("triggered: %s", reason);
	flight->last_trigger = now;
	flight->written_at_trigger = flight->written;
	flight->due = MIN(flight->due, now + AFTER_TRIGGER);
}

int flight_is_due(struct flight *flight, uint64_t now, struct error *err)
{
	if (flight->save && flight->save->is_done)
		TRY(end_save(flight, err));

	/* What follows a trigger must not push out what caused it. */
	bool is_crowded = flight->due != UINT64_MAX &&
			  flight->written - flight->written_at_trigger > flight->limit / 3;
	return !flight->save && (now >= flight->due || is_crowded) &&
	       now - flight->last_save >= BETWEEN_SAVES;
}

void flight_destroy(struct flight *flight)
{
	struct error ignored;

	if (!flight)
		return;
	end_save(flight, &ignored);
	if (flight->stream)
		fclose(flight->stream);
	vec_for_each(segment, &flight->segments)
		segment_release(*segment);
	vec_free(&flight->segments);
	free(flight);
}
