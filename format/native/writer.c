#include "format/native/writer.h"

#include "format/model/limits.h"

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

/* A stream, and where it goes. */
struct outlet {
	struct stream stream;
	struct file *file;
	uint64_t file_size_at_start, file_events_at_start; /* of its open chunk */
	struct stream_totals totals;
};

struct writer {
	const struct trace_info *info;
	struct writer_output output;
	VEC(struct file *) files;
	struct file mirror; /* its stream is NULL if there is none */
	VEC(struct outlet *) outlets;
	VEC(struct outlet *) by_slot; /* see slot_of() */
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

/* The time of the first event that is not written yet, or UINT64_MAX. */
static uint64_t first_unwritten(const struct stream *stream)
{
	uint64_t first =
		stream->open.frame.event_count ? stream->open.frame.first_time : UINT64_MAX;

	vec_for_each(chunk, &stream->sealed)
		if (chunk->frame.event_count)
			first = MIN(first, chunk->frame.first_time);
	return first;
}

static uint64_t floor_of(const struct writer *writer, const struct outlet *outlet)
{
	uint64_t floor = MIN(writer->watermark, first_unwritten(&outlet->stream));

	if (!writer->output.split)
		vec_for_each(other, &writer->outlets)
			floor = MIN(floor, first_unwritten(&(*other)->stream));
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

int writer_open_stream(struct writer *writer, unsigned cpu, struct error *err)
{
	if (writer->output.split)
		TRY(open_file(writer, cpu, err));

	struct outlet *outlet = alloc_one(struct outlet);
	stream_init(&outlet->stream, cpu, &writer->info->devices);
	outlet->file = writer->files.at[writer->files.count - 1];
	*vec_add(&writer->outlets) = outlet;
	*vec_slot(&writer->by_slot, slot_of(cpu)) = outlet;
	return 0;
}

int writer_create(const struct trace_info *info, const struct writer_output *output,
		  struct writer **created, struct error *err)
{
	struct writer *writer = *created = alloc_one(struct writer);

	writer->info = info;
	writer->output = *output;
	writer->segment = output->rotates ? 1 : output->segment;
	writer->start_time = info->start_time;
	writer->devices_written = info->devices.count;
	if (!output->split)
		TRY(open_file(writer, STREAM_ALL, err));
	TRY(writer_open_stream(writer, NO_CPU, err));
	vec_for_each(cpu, &info->cpus)
		TRY(writer_open_stream(writer, *cpu, err));
	return 0;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	vec_for_each(outlet, &writer->outlets) {
		stream_free(&(*outlet)->stream);
		free(*outlet);
	}
	vec_for_each(file, &writer->files) {
		vec_free(&(*file)->index);
		free(*file);
	}
	vec_free(&writer->outlets);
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

static void count_chunk(struct file_totals *totals, const struct chunk *chunk)
{
	totals->chunks++;
	totals->events += chunk->frame.event_count;
	totals->block_events += chunk->block_events;
	totals->lost = add_saturating(totals->lost, chunk->lost);
	totals->gaps += chunk->gaps;
	totals->observations += chunk->observations;
	if (chunk->last_activity &&
	    (!totals->last_time || chunk->first_activity < totals->first_time))
		totals->first_time = chunk->first_activity;
	totals->last_time = MAX(totals->last_time, chunk->last_activity);
}

static int write_chunk(struct writer *writer, struct outlet *outlet, struct chunk *chunk,
		       struct error *err)
{
	struct frame frame = chunk->frame;
	struct file *file = outlet->file;

	TRY(write_new_devices(writer, err));
	index_chunk(file, (struct index_entry){ file->size, chunk->latest_end, chunk->reach });
	count_chunk(&file->totals, chunk);
	if (writer->mirror.stream)
		count_chunk(&writer->mirror.totals, chunk);
	outlet->totals.events += frame.event_count - chunk->observations;
	outlet->totals.bytes += FRAME_HEADER_SIZE + chunk->body.count;

	bytes_append(&writer->body, chunk->body.at, chunk->body.count);
	vec_free(&chunk->body);
	chunk->frame.event_count = 0;
	frame.floor = floor_of(writer, outlet);
	return write_frame(writer, file, frame, err);
}

static void begin_waiting(struct outlet *outlet)
{
	outlet->file_size_at_start = outlet->file->size;
	outlet->file_events_at_start = outlet->file->totals.events;
}

static int write_sealed(struct writer *writer, struct outlet *outlet, struct error *err)
{
	vec_for_each(chunk, &outlet->stream.sealed)
		TRY(write_chunk(writer, outlet, chunk, err));
	outlet->stream.sealed.count = 0;
	begin_waiting(outlet);
	return 0;
}

static int write_stream(struct writer *writer, struct outlet *outlet, struct error *err)
{
	TRY(stream_seal(&outlet->stream, &writer->compressor, err));
	return write_sealed(writer, outlet, err);
}

/*
 * In a single file, a reader holds every chunk that passes a quiet CPU's unwritten events, and a
 * truncated copy is whole only up to them. So they wait for about one chunk from each stream, and
 * for enough bytes that their own small chunk adds little.
 */
static bool has_waited_enough(const struct writer *writer, const struct outlet *outlet)
{
	const struct file *file = outlet->file;
	uint64_t streams = writer->outlets.count;

	return file->totals.events - outlet->file_events_at_start > streams * LIMIT_CHUNK_EVENTS &&
	       file->size - outlet->file_size_at_start > streams * 4 * KIB;
}

int writer_collect(struct writer *writer, struct error *err)
{
	vec_for_each(outlet, &writer->outlets)
		if ((*outlet)->stream.sealed.count)
			TRY(write_sealed(writer, *outlet, err));
	if (writer->output.split)
		return 0;
	vec_for_each(outlet, &writer->outlets)
		if (!(*outlet)->stream.open.frame.event_count)
			begin_waiting(*outlet);
		else if (has_waited_enough(writer, *outlet))
			TRY(write_stream(writer, *outlet, err));
	return 0;
}

static struct outlet *outlet_of(const struct writer *writer, unsigned cpu)
{
	return slot_of(cpu) < writer->by_slot.count ? writer->by_slot.at[slot_of(cpu)] : NULL;
}

struct stream *writer_find_stream(const struct writer *writer, unsigned cpu)
{
	struct outlet *outlet = outlet_of(writer, cpu);

	return outlet ? &outlet->stream : NULL;
}

int writer_add(struct writer *writer, const struct event *event, struct error *err)
{
	if (unlikely(!outlet_of(writer, event->cpu)))
		TRY(writer_open_stream(writer, event->cpu, err));

	struct stream *stream = &writer->by_slot.at[slot_of(event->cpu)]->stream;

	TRY(stream_add(stream, event, &writer->compressor, err));
	return unlikely(stream->sealed.count) ? writer_collect(writer, err) : 0;
}

void writer_keep_names(const struct writer *writer)
{
	vec_for_each(outlet, &writer->outlets)
		encoder_keep_names((*outlet)->stream.encoder);
}

void writer_note_start(struct writer *writer, unsigned cpu, uint64_t start)
{
	struct outlet *outlet = outlet_of(writer, cpu);

	stream_note_start(outlet ? &outlet->stream : &writer->outlets.at[0]->stream, start);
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
	vec_for_each(outlet, &writer->outlets)
		TRY(write_stream(writer, *outlet, err));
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
		vec_for_each(outlet, &writer->outlets)
			if ((*outlet)->stream.cpu != NO_CPU)
				*vec_add(&totals.cpus) = (*outlet)->stream.cpu;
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
	const struct outlet *outlet = outlet_of(writer, cpu);

	return outlet ? outlet->totals : (struct stream_totals){ 0 };
}

uint64_t writer_bytes(const struct writer *writer)
{
	return writer->bytes;
}
