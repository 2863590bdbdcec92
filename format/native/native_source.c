#include "format/native/native_source.h"
#include "format/reading/packing.h"

#include <inttypes.h>

#include "format/reading/expansion.h"

enum frame_state {
	FRAME_INTACT,
	FRAME_BAD_HEADER,
	FRAME_BAD_BODY,
	FRAME_CUT,
};

/* A chunk that stays compressed until its first event is due. */
struct waiting_chunk {
	struct supplier supplier;
	struct source *source;
	struct frame frame;
	uint8_t body[];
};

/* Returns an `enum frame_state` for the frame at the input's position, and consumes nothing. */
static int peek_frame(struct source *source, struct frame *frame, struct error *err)
{
	struct input *input = &source->input;

	TRY(input_want(input, FRAME_HEADER_SIZE, err));
	if (input_available(input) < FRAME_HEADER_SIZE)
		return FRAME_CUT;
	if (!frame_decode(input_data(input), frame))
		return FRAME_BAD_HEADER;
	if (frame->body_size > LIMIT_FRAME_BODY)
		return fail(err, E2BIG, "%s: a frame claims %s; the limit is %s", input->path,
			    text_size(frame->body_size).text, text_size(LIMIT_FRAME_BODY).text);
	TRY(input_want(input, FRAME_HEADER_SIZE + frame->body_size, err));
	if (input_available(input) < FRAME_HEADER_SIZE + frame->body_size)
		return FRAME_CUT;
	if (frame_checksum(input_data(input) + FRAME_HEADER_SIZE, frame->body_size) !=
	    frame->body_checksum)
		return FRAME_BAD_BODY;
	return FRAME_INTACT;
}

static struct cursor consume_frame(struct source *source, const struct frame *frame)
{
	struct cursor body = { .at = input_data(&source->input) + FRAME_HEADER_SIZE,
			       .left = frame->body_size };

	input_consume(&source->input, FRAME_HEADER_SIZE + frame->body_size);
	return body;
}

static double seconds_in(const struct trace *trace, uint64_t time)
{
	uint64_t origin =
		trace->origin_is_known ? trace->totals.first_time : trace->info.start_time;

	return (double)sub_saturating(time, origin) / NS_PER_S;
}

static void report_lost_chunk(struct source *source, const struct frame *chunk, struct merge *merge)
{
	struct trace *trace = source->trace;

	trace_damaged(trace, "%s has a damaged chunk: %u events from %.6f s to %.6f s are missing",
		      source->input.path, chunk->event_count, seconds_in(trace, chunk->first_time),
		      seconds_in(trace, chunk->last_time));
	trace_add_gap(merge, chunk->stream, chunk->first_time, chunk->last_time,
		      chunk->event_count);
}

static int decode_chunk(struct supplier *self, struct merge *merge, struct error *err)
{
	struct waiting_chunk *chunk = container_of(self, struct waiting_chunk, supplier);
	struct trace *trace = chunk->source->trace;
	struct batch *batch = merge_new_batch(merge);
	int result =
		decoder_run(native_set_of(trace)->decoder, &chunk->frame, chunk->body, batch, err);

	if (result < 0)
		batch_clear(batch);
	else if (batch->events.count && decoder_had_requests(native_set_of(trace)->decoder))
		expansion_add(merge, batch, self->order, &native_set_of(trace)->last_derived_id);
	merge_add_batch(merge, batch);
	if (result == -EBADMSG) {
		report_lost_chunk(chunk->source, &chunk->frame, merge);
		return 0;
	}
	trace_info_add_cpu(&trace->info, chunk->frame.stream);
	TRY(source_fail(chunk->source, result, err));
	return source_check_memory(chunk->source, merge, err);
}

static void release_chunk(struct supplier *self)
{
	free(container_of(self, struct waiting_chunk, supplier));
}

/* A save is a copy of the recorder's chunks, so where two overlap, theirs are the same. */
static bool is_repeated(struct native_set *set, const struct frame *chunk)
{
	uint64_t key[] = { chunk->first_time, chunk->last_time,
			   (uint64_t)chunk->stream << 32 | chunk->body_checksum };

	return set->has_overlaps && !dict_add_new(&set->chunks, key, sizeof(key));
}

static void hold_chunk(struct source *source, const struct frame *frame, struct cursor body,
		       struct merge *merge)
{
	if (is_repeated(native_set_of(source->trace), frame))
		return;

	struct waiting_chunk *chunk = allocated(malloc(sizeof(*chunk) + body.left));

	chunk->supplier = (struct supplier){
		.floor = frame->first_time,
		.memory = sizeof(*chunk) + body.left,
		.order = frame->stream == NO_CPU ? NO_CPU : frame->stream + 1, /* after the files */
		.supply = decode_chunk,
		.release = release_chunk,
	};
	chunk->source = source;
	chunk->frame = *frame;
	memcpy(chunk->body, body.at, body.left);
	merge_add_supplier(merge, &chunk->supplier);
}

/* The size is not known, so look for the next intact header. */
static int skip_damage(struct source *source, struct merge *merge, struct error *err)
{
	struct input *input = &source->input;
	uint64_t start = input->offset;
	uint64_t from = MAX(source->supplier.floor, source->covers_from);
	struct frame next;

	do {
		input_consume(input, 1);
		TRY(input_want(input, FRAME_HEADER_SIZE, err));
		if (input_available(input) < FRAME_HEADER_SIZE) {
			source_cut_short(source, merge, from, "ends in damaged data");
			return 0;
		}
	} while (!frame_decode(input_data(input), &next));

	native_of(source)->count_is_void = true;
	if (!start)
		trace_damaged(source->trace, "%s has a damaged header", input->path);
	if (!next.ceiling || next.ceiling < from) {
		if (start)
			trace_damaged(source->trace,
				      "%s is damaged from byte %" PRIu64 " to %" PRIu64
				      "; no events are missing",
				      input->path, start, input->offset);
		return 1;
	}

	trace_damaged(source->trace,
		      "%s is damaged from byte %" PRIu64 " to %" PRIu64
		      ": events from %.6f s to %.6f s may be missing",
		      input->path, start, input->offset, seconds_in(source->trace, from),
		      seconds_in(source->trace, next.ceiling));
	trace_add_gap(merge, native_of(source)->stream, from, next.ceiling, 0);
	return 1;
}

static int read_totals(struct cursor body, struct file_totals *totals, struct error *err)
{
	file_totals_free(totals);
	if (body.left < 4)
		return fail(err, EBADMSG, "its end mark is empty");
	body.left -= 4;
	return fields_read(&file_totals_fields, body, totals, err);
}

int native_take_totals(struct source *source, struct error *err)
{
	struct trace_info *info = &source->trace->info;

	vec_for_each(cpu, &native_of(source)->totals.cpus)
		trace_info_add_cpu(info, *cpu);
	trace_info_take_steps(info, &native_of(source)->totals.clock_steps);
	source->trace->totals.stop_time =
		MAX(source->trace->totals.stop_time, native_of(source)->totals.stop_time);
	return source_fail(source,
			   trace_info_take_devices(info, &native_of(source)->totals.devices, err),
			   err);
}

static int finish(struct source *source, struct cursor body, struct error *err)
{
	struct input *input = &source->input;
	const struct file_totals *totals = &native_of(source)->totals;

	if (!native_of(source)->has_totals) {
		trace_info_will_change(&source->trace->info);
		TRY(source_fail(source, read_totals(body, &native_of(source)->totals, err), err));
		TRY(native_take_totals(source, err));
	}
	if (!native_of(source)->count_is_void && native_of(source)->chunks_seen != totals->chunks)
		trace_damaged(source->trace,
			      "%s has %" PRIu64 " chunks, but was written with %" PRIu64,
			      input->path, native_of(source)->chunks_seen, totals->chunks);
	TRY(input_want(input, 1, err));
	if (input_available(input))
		trace_damaged(source->trace,
			      "%s goes on after its end mark, and the rest was not read; "
			      "join files with blktape-convert",
			      input->path);
	return 0;
}

static int add_devices(struct source *source, struct cursor body, struct error *err)
{
	scoped(file_totals_free) struct file_totals update = { 0 };

	/* The end mark has described them already, and as they were last. */
	if (native_of(source)->has_totals)
		return 0;
	TRY(fields_read(&file_totals_fields, body, &update, err));
	trace_info_take_steps(&source->trace->info, &update.clock_steps);
	return trace_info_take_devices(&source->trace->info, &update.devices, err);
}

int native_supply(struct supplier *self, struct merge *merge, struct error *err)
{
	struct source *source = container_of(self, struct source, supplier);
	struct frame frame;

	if (!input_ready(&source->input, FRAME_HEADER_SIZE, 0) && !source_may_wait(source))
		return 0;

	int state = peek_frame(source, &frame, err);
	TRY(state);
	if (state == FRAME_BAD_HEADER)
		return skip_damage(source, merge, err);
	/* A watch is still writing it, or was killed. */
	if (state == FRAME_CUT && source->trace->info.holds & HOLDS_HISTORY &&
	    native_of(source)->has_header && !input_fault(&source->input))
		return 0;
	if (state == FRAME_CUT) {
		source_cut_short(source, merge, self->floor, "is unfinished or cut short");
		return 0;
	}

	struct cursor body = consume_frame(source, &frame);
	native_of(source)->chunks_seen += frame.type == FRAME_CHUNK;
	source->trace->totals.bytes_read += frame.body_size;
	TRY(source_check_memory(source, merge, err));
	self->floor = MAX(self->floor, frame.floor);

	if (state == FRAME_BAD_BODY && frame.type == FRAME_CHUNK)
		report_lost_chunk(source, &frame, merge);
	else if (state == FRAME_BAD_BODY)
		trace_damaged(source->trace, "%s has a damaged %s frame; no events are missing",
			      source->input.path, tag_name(frame.type).text);
	else if (frame.type == FRAME_CHUNK)
		hold_chunk(source, &frame, body, merge);
	else if (frame.type == FRAME_END)
		return finish(source, body, err);
	else if (frame.type == FRAME_DEVICES)
		TRY(source_fail(source, add_devices(source, body, err), err));
	else if (frame.type == FRAME_HEAD)
		trace_damaged(source->trace, "%s has a second header", source->input.path);
	else if (frame.type != FRAME_WATERMARK && tag_is_required(frame.type))
		return fail(err, ENOTSUP, "%s: frame '%s' needs a newer blktape",
			    source->input.path, tag_name(frame.type).text);
	return frame.type != FRAME_END;
}

/* A missing or damaged end mark is reported when reading gets there. */
static int look_for_totals(struct source *source, struct error *err)
{
	struct input *input = &source->input;
	uint64_t resume = input->offset;
	uint64_t size = input->stat.st_size;
	struct frame frame;

	if (!S_ISREG(input->stat.st_mode) || size < resume + FRAME_HEADER_SIZE + 4)
		return 0;
	input_seek(input, size - 4);
	TRY(input_want(input, 4, err));

	uint64_t mark_size = input_available(input) >= 4 ? load_le(input_data(input), 4) : 0;
	if (mark_size >= FRAME_HEADER_SIZE && mark_size <= size - resume) {
		input_seek(input, size - mark_size);
		if (peek_frame(source, &frame, err) == FRAME_INTACT && frame.type == FRAME_END &&
		    frame.body_size == mark_size - FRAME_HEADER_SIZE)
			native_of(source)->has_totals =
				read_totals(consume_frame(source, &frame),
					    &native_of(source)->totals, err) >= 0;
	}
	input_seek(input, resume);
	return 0;
}

int native_open(struct source *source, struct trace_info *header, struct error *err)
{
	struct frame frame;
	int state = peek_frame(source, &frame, err);

	TRY(state);

	native_of(source)->stream =
		source->name.family == CONTENT_NATIVE ? source->name.stream : STREAM_ALL;
	if (state == FRAME_INTACT && frame.type == FRAME_HEAD) {
		int result =
			fields_read(&trace_info_fields, consume_frame(source, &frame), header, err);

		if (header->version > FORMAT_VERSION)
			result = fail(err, ENOTSUP,
				      "format version %" PRIu64 " needs a newer blktape",
				      header->version);
		TRY(source_fail(source, result, err));
		native_of(source)->has_header = true;
		native_of(source)->stream = header->stream;
		native_of(source)->segment = header->segment;
		native_of(source)->start_time = header->start_time;
		native_of(source)->save = header->save;
	} else if (state == FRAME_INTACT) {
		trace_damaged(source->trace, "%s has lost its beginning", source->input.path);
	}
	return look_for_totals(source, err);
}

bool native_is_sound(struct source *source)
{
	uint64_t chunks = 0, floor = 0;
	struct frame frame;
	struct error ignored;

	while (peek_frame(source, &frame, &ignored) == FRAME_INTACT) {
		consume_frame(source, &frame);
		if (frame.type == FRAME_END)
			return chunks == native_of(source)->totals.chunks &&
			       source->input.offset == (uint64_t)source->input.stat.st_size;
		if (frame.type == FRAME_CHUNK && frame.first_time >= floor)
			chunks++;
		else if (frame.type != FRAME_WATERMARK && frame.type != FRAME_DEVICES)
			return false;
		floor = MAX(floor, frame.floor);
	}
	return false;
}
