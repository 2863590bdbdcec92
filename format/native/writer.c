#include "format/native/writer.h"

#include "format/model/limits.h"
#include "format/native/encoder.h"
#include "format/native/frame.h"

/* When the index is this long, neighbouring entries are joined. */
#define INDEX_LIMIT 4096

struct file {
	FILE *stream;
	const char *name;
	uint64_t size, ceiling;
	struct file_totals totals;
	VEC(struct index_entry) index;
	uint64_t chunks_per_entry, chunks_in_entry;
};

/* One CPU's events, or the host's. */
struct stream {
	unsigned cpu;
	struct file *file;
	struct encoder *encoder;
	struct frame chunk; /* the one being filled */
	uint64_t file_size_at_start, file_events_at_start;
	uint64_t reach, loss_end;
	struct stream_totals totals;
};

struct writer {
	const struct trace_info *info;
	struct writer_output output;
	VEC(struct file *) files;
	struct file mirror; /* its stream is NULL if there is none */
	VEC(struct stream *) streams;
	VEC(struct stream *) by_slot; /* see slot_of() */
	struct compressor compressor;
	byte_vec body;
	uint64_t watermark;
	size_t devices_written, steps_written;
	uint64_t segment, start_time; /* of the files that are open */
	uint64_t bytes;
};

static uint16_t slot_of(unsigned cpu)
{
	return cpu + 1;
}

static uint64_t floor_of(const struct writer *writer, const struct file *file)
{
	uint64_t floor = writer->watermark;

	/* A file that holds one stream has nothing unwritten when a frame goes out. */
	if (!writer->output.split)
		vec_for_each(stream, &writer->streams)
			if ((*stream)->file == file && (*stream)->chunk.event_count)
				floor = MIN(floor, (*stream)->chunk.first_time);
	return floor;
}

static int put_frame(struct file *file, struct frame frame, const byte_vec *body, struct error *err)
{
	uint8_t header[FRAME_HEADER_SIZE];

	frame.ceiling = file->ceiling;
	file->ceiling = MAX(file->ceiling, frame.last_time);
	frame_encode(&frame, header);
	if (fwrite(header, 1, sizeof(header), file->stream) != sizeof(header) ||
	    fwrite(body->at, 1, frame.body_size, file->stream) != frame.body_size)
		return fail_errno(err, "cannot write %s", file->name);
	file->size += sizeof(header) + frame.body_size;
	return 0;
}

/* Writes writer->body as the frame's body, and empties it. */
static int write_frame(struct writer *writer, struct file *file, struct frame frame,
		       struct error *err)
{
	byte_vec *body = &writer->body;

	if (body->count > LIMIT_FRAME_BODY)
		return fail(err, E2BIG, "cannot write %s: its header is too large", file->name);
	vec_reserve(body, 1);
	frame.body_size = body->count;
	frame.body_checksum = frame_checksum(body->at, body->count);
	body->count = 0;
	TRY(put_frame(file, frame, body, err));
	writer->bytes += FRAME_HEADER_SIZE + frame.body_size;
	if (!writer->mirror.stream || frame.type == FRAME_HEAD || frame.type == FRAME_END)
		return 0;
	writer->mirror.totals.chunks += frame.type == FRAME_CHUNK;
	writer->mirror.totals.events += frame.event_count;
	return put_frame(&writer->mirror, frame, body, err);
}

static int write_header(struct writer *writer, struct file *file, unsigned stream, uint64_t segment,
			uint64_t start_time, struct error *err)
{
	struct trace_info header = *writer->info;

	header.version = FORMAT_VERSION;
	header.stream = stream;
	header.segment = segment;
	header.start_time = start_time;
	header.writer = "blktape " BLKTAPE_VERSION;
	header.save = writer->output.save;
	fields_write(&trace_info_fields, &header, &writer->body);
	return write_frame(writer, file, (struct frame){ .type = FRAME_HEAD }, err);
}

static int begin_file(struct writer *writer, struct file *file, unsigned stream, struct error *err)
{
	vec_free(&file->index);
	*file = (struct file){ .chunks_per_entry = 1 };
	TRY(writer->output.open(writer->output.context, stream, &file->stream, &file->name, err));
	return write_header(writer, file, stream, writer->segment, writer->start_time, err);
}

static int open_file(struct writer *writer, unsigned stream, struct error *err)
{
	return begin_file(writer, *vec_add(&writer->files) = alloc_one(struct file), stream, err);
}

static int open_stream(struct writer *writer, unsigned cpu, struct error *err)
{
	if (writer->output.split)
		TRY(open_file(writer, cpu, err));

	struct stream *stream = alloc_one(struct stream);
	stream->cpu = cpu;
	stream->file = writer->files.at[writer->files.count - 1];
	stream->encoder = encoder_create(&writer->info->devices);
	stream->reach = UINT64_MAX;
	*vec_add(&writer->streams) = stream;
	*vec_slot(&writer->by_slot, slot_of(cpu)) = stream;
	return 0;
}

int writer_create(const struct trace_info *info, const struct writer_output *output,
		  struct writer **created, struct error *err)
{
	struct writer *writer = *created = alloc_one(struct writer);

	writer->info = info;
	writer->output = *output;
	writer->segment = output->rotates;
	writer->start_time = info->start_time;
	writer->devices_written = info->devices.count;
	if (!output->split)
		TRY(open_file(writer, STREAM_ALL, err));
	TRY(open_stream(writer, NO_CPU, err));
	vec_for_each(cpu, &info->cpus)
		TRY(open_stream(writer, *cpu, err));
	return 0;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	vec_for_each(stream, &writer->streams) {
		encoder_destroy((*stream)->encoder);
		free(*stream);
	}
	vec_for_each(file, &writer->files) {
		vec_free(&(*file)->index);
		free(*file);
	}
	vec_free(&writer->streams);
	vec_free(&writer->by_slot);
	vec_free(&writer->files);
	vec_free(&writer->body);
	compressor_free(&writer->compressor);
	free(writer);
}

static void join_entries(struct index_entry *first, const struct index_entry *second)
{
	first->last_time = MAX(first->last_time, second->last_time);
	first->reach = MIN(first->reach, second->reach);
}

static void index_chunk(struct file *file, struct index_entry entry)
{
	if (file->chunks_in_entry++ % file->chunks_per_entry) {
		join_entries(&file->index.at[file->index.count - 1], &entry);
		return;
	}
	if (file->index.count == INDEX_LIMIT) {
		for (size_t i = 0; i < INDEX_LIMIT / 2; i++) {
			file->index.at[i] = file->index.at[2 * i];
			join_entries(&file->index.at[i], &file->index.at[2 * i + 1]);
		}
		file->index.count = INDEX_LIMIT / 2;
		file->chunks_per_entry *= 2;
	}
	file->chunks_in_entry = 1;
	*vec_add(&file->index) = entry;
}

/* New devices and steps of the clock are described before the first chunk that needs them. */
static int write_new_devices(struct writer *writer, struct error *err)
{
	const device_vec *devices = &writer->info->devices;
	struct file *file = writer->files.at[0];

	if (writer->devices_written == devices->count &&
	    writer->steps_written == writer->info->clock_steps.count)
		return 0;

	struct file_totals update = { .devices = {
					      .at = devices->at + writer->devices_written,
					      .count = devices->count - writer->devices_written,
				      } };
	writer->devices_written = devices->count;
	update.clock_steps = writer->info->clock_steps;
	writer->steps_written = update.clock_steps.count;
	fields_write(&file_totals_fields, &update, &writer->body);
	return write_frame(writer, file, (struct frame){ .type = FRAME_DEVICES }, err);
}

static int write_chunk(struct writer *writer, struct stream *stream, struct error *err)
{
	struct frame chunk = stream->chunk;
	struct file *file = stream->file;

	if (!chunk.event_count)
		return 0;
	TRY(write_new_devices(writer, err));
	TRY(encoder_finish(stream->encoder, &writer->compressor, &writer->body, err));
	index_chunk(file, (struct index_entry){ .offset = file->size,
						.last_time = MAX(chunk.last_time, stream->loss_end),
						.reach = MIN(stream->reach, chunk.first_time) });
	stream->reach = UINT64_MAX;
	stream->chunk.event_count = 0;
	stream->totals.bytes += FRAME_HEADER_SIZE + writer->body.count;
	file->totals.chunks++;
	file->totals.events += chunk.event_count;
	chunk.floor = floor_of(writer, file);
	return write_frame(writer, file, chunk, err);
}

/*
 * In a single file, a reader holds every chunk that passes a quiet CPU's unwritten events, and a
 * truncated copy is whole only up to them. So they wait for about one chunk from each stream, and
 * for enough bytes that their own small chunk adds little.
 */
static bool has_waited_enough(const struct writer *writer, const struct stream *stream)
{
	const struct file *file = stream->file;
	uint64_t streams = writer->streams.count;

	return file->totals.events - stream->file_events_at_start > streams * LIMIT_CHUNK_EVENTS &&
	       file->size - stream->file_size_at_start > streams * 4 * KIB;
}

static int write_full_chunk(struct writer *writer, struct stream *full, struct error *err)
{
	TRY(write_chunk(writer, full, err));
	if (!writer->output.split)
		vec_for_each(stream, &writer->streams)
			if (has_waited_enough(writer, *stream))
				TRY(write_chunk(writer, *stream, err));
	return 0;
}

static void count_event(struct file_totals *totals, const struct event *event)
{
	totals->block_events += event_is_block(event);
	if (event_is_activity(event)) {
		if (!totals->last_time || event->time < totals->first_time)
			totals->first_time = event->time;
		totals->last_time = MAX(totals->last_time, MAX(event->time, 1));
	} else if (event->kind == EVENT_LOSS) {
		totals->lost = add_saturating(totals->lost, event->lost);
		totals->gaps += !event->lost;
	} else if (event_is_observation(event)) {
		totals->observations++;
	}
}

int writer_add(struct writer *writer, const struct event *event, struct error *err)
{
	if (unlikely(!*vec_slot(&writer->by_slot, slot_of(event->cpu))))
		TRY(open_stream(writer, event->cpu, err));

	struct stream *stream = writer->by_slot.at[slot_of(event->cpu)];
	struct frame *chunk = &stream->chunk;

	if (unlikely(event->time < chunk->last_time)) {
		uint64_t reach = stream->reach;

		TRY(write_chunk(writer, stream, err));
		stream->reach = reach;
	}
	if (unlikely(!chunk->event_count)) {
		*chunk = (struct frame){ .type = FRAME_CHUNK,
					 .stream = stream->cpu,
					 .first_time = event->time };
		stream->file_size_at_start = stream->file->size;
		stream->file_events_at_start = stream->file->totals.events;
	}
	chunk->event_count++;
	chunk->last_time = event->time;
	if (unlikely(event->kind == EVENT_LOSS))
		stream->loss_end = MAX(stream->loss_end, event_end_time(event));
	if (unlikely(kind_of(event)->stamp == STAMP_END))
		stream->reach = MIN(stream->reach, event_start(event));
	if (unlikely(event->kind == EVENT_STUCK) && event->device != NO_DEVICE)
		stream->reach = MIN(stream->reach, sub_saturating(event->time, event->duration));
	if (!event_is_observation(event))
		stream->totals.events++;
	count_event(&stream->file->totals, event);
	if (unlikely(writer->mirror.stream))
		count_event(&writer->mirror.totals, event);
	return encoder_add(stream->encoder, event) ? write_full_chunk(writer, stream, err) : 0;
}

void writer_keep_names(const struct writer *writer)
{
	vec_for_each(stream, &writer->streams)
		encoder_keep_names((*stream)->encoder);
}

void writer_note_start(struct writer *writer, unsigned cpu, uint64_t start)
{
	struct stream *stream = *vec_slot(&writer->by_slot, slot_of(cpu));

	if (!stream)
		stream = writer->streams.at[0];
	stream->reach = MIN(stream->reach, start);
}

void writer_note_unfinished(struct writer *writer, uint64_t start)
{
	uint64_t *earliest = &writer->files.at[0]->totals.unfinished_since;

	if (!*earliest || start < *earliest)
		*earliest = MAX(start, 1);
}

void writer_advance(struct writer *writer, uint64_t time)
{
	writer->watermark = MAX(writer->watermark, time);
}

static int write_all_chunks(struct writer *writer, struct error *err)
{
	vec_for_each(stream, &writer->streams)
		TRY(write_chunk(writer, *stream, err));
	return 0;
}

static int flush_file(struct file *file, struct error *err)
{
	return fflush(file->stream) ? fail_errno(err, "cannot write %s", file->name) : 0;
}

int writer_flush(struct writer *writer, struct error *err)
{
	struct frame mark = { .type = FRAME_WATERMARK, .floor = writer->watermark };

	TRY(write_all_chunks(writer, err));
	vec_for_each(file, &writer->files) {
		TRY(write_frame(writer, *file, mark, err));
		TRY(flush_file(*file, err));
	}
	return 0;
}

static int write_end_mark(struct writer *writer, struct file *file, uint64_t stop_time,
			  struct error *err)
{
	struct file_totals totals = file->totals;

	totals.stop_time = stop_time;
	vec_for_each(entry, &file->index) {
		*vec_add(&totals.index) = entry->offset;
		*vec_add(&totals.index) = entry->last_time;
		*vec_add(&totals.index) = entry->reach;
	}
	if (file == writer->files.at[0] || file == &writer->mirror) {
		totals.devices = writer->info->devices;
		totals.clock_steps = writer->info->clock_steps;
		vec_for_each(stream, &writer->streams)
			if ((*stream)->cpu != NO_CPU)
				*vec_add(&totals.cpus) = (*stream)->cpu;
	}
	fields_write(&file_totals_fields, &totals, &writer->body);
	vec_free(&totals.index);
	vec_free(&totals.cpus);

	/* The last four bytes of the file lead back to this frame. */
	append_le(&writer->body, FRAME_HEADER_SIZE + writer->body.count + 4, 4);
	TRY(write_frame(writer, file, (struct frame){ .type = FRAME_END }, err));
	return flush_file(file, err);
}

int writer_finish(struct writer *writer, uint64_t stop_time, struct error *err)
{
	TRY(write_all_chunks(writer, err));
	vec_for_each(file, &writer->files)
		TRY(write_end_mark(writer, *file, stop_time, err));
	return 0;
}

int writer_rotate(struct writer *writer, uint64_t time, struct error *err)
{
	/* The mirror gets no header that would describe them. */
	TRY(write_new_devices(writer, err));
	TRY(writer_finish(writer, time, err));
	writer->segment++;
	writer->start_time = time;
	return begin_file(writer, writer->files.at[0], STREAM_ALL, err);
}

int writer_mirror(struct writer *writer, FILE *stream, struct error *err)
{
	writer->mirror = (struct file){ .stream = stream, .name = "to a pipe" };
	return stream ? write_header(writer, &writer->mirror, STREAM_ALL, 0,
				     MAX(writer->watermark, writer->info->start_time), err)
		      : 0;
}

int writer_finish_mirror(struct writer *writer, uint64_t stop_time, struct error *err)
{
	return writer->mirror.stream ? write_end_mark(writer, &writer->mirror, stop_time, err) : 0;
}

static int add_segment_totals(struct file *file, struct cursor end_mark, struct index_entry entry,
			      struct error *err)
{
	scoped(file_totals_free) struct file_totals added = { 0 };
	struct file_totals *totals = &file->totals;

	end_mark.left -= 4;
	TRY(fields_read(&file_totals_fields, end_mark, &added, err));
	totals->chunks += added.chunks;
	totals->events += added.events;
	totals->block_events += added.block_events;
	totals->lost += added.lost;
	totals->observations += added.observations;
	totals->first_time = totals->last_time ? totals->first_time : added.first_time;
	totals->last_time = MAX(totals->last_time, added.last_time);
	totals->unfinished_since = added.unfinished_since;
	for (size_t i = 0; i < added.index.count; i += INDEX_ENTRY_NUMBERS)
		join_entries(&entry, &(struct index_entry){ 0, added.index.at[i + 1],
							    added.index.at[i + 2] });
	index_chunk(file, entry);
	return 0;
}

int writer_add_segment(struct writer *writer, const byte_vec *segment, struct error *err)
{
	struct file *file = writer->files.at[0];
	struct index_entry entry = { .offset = file->size, .reach = UINT64_MAX };
	struct cursor in = { .at = segment->at, .left = segment->count };

	for (struct frame frame;
	     in.left && frame_decode(cursor_take(&in, FRAME_HEADER_SIZE).at, &frame);) {
		struct cursor body = cursor_take(&in, frame.body_size);

		if (frame.type == FRAME_END)
			TRY(add_segment_totals(file, body, entry, err));
		if (frame.type == FRAME_CHUNK) {
			bytes_append(&writer->body, body.at, body.left);
			TRY(write_frame(writer, file, frame, err));
		}
	}
	return 0;
}

struct stream_totals writer_stream_totals(const struct writer *writer, unsigned cpu)
{
	size_t slot = slot_of(cpu);
	const struct stream *stream =
		slot < writer->by_slot.count ? writer->by_slot.at[slot] : NULL;

	return stream ? stream->totals : (struct stream_totals){ 0 };
}

uint64_t writer_bytes(const struct writer *writer)
{
	return writer->bytes;
}
