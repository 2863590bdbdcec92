#include "format/native/decoder.h"

#include <zstd.h>

#include "format/model/containers.h"
#include "format/model/limits.h"
#include "format/native/chunk.h"

#define EVENT_COLUMNS (COLUMN_COUNT - COLUMN_EVENT_SHAPE)
#define TABLE_ROW_LIMIT (2 * LIMIT_CHUNK_EVENTS)
#define TEXT_ROW_LIMIT (16 * LIMIT_CHUNK_EVENTS)

struct column {
	const uint8_t *planes;
	uint32_t count, width;
};

struct text {
	struct cursor bytes;
	const char *name;	       /* once used as a name */
	const struct payload *payload; /* once used as a payload */
	const char *container;	       /* if it is a cgroup */
};

struct shape {
	struct event event;
	struct lane *lane;
	uint32_t *last_sequence;
	struct modes modes;
	uint8_t time_column;
};

struct decoder {
	struct trace_info *info;
	struct names *names;
	ZSTD_DCtx *zstd;
	byte_vec raw;
	bool malformed;
	struct column columns[COLUMN_COUNT];
	VEC(struct text) texts;
	VEC(const struct task *) tasks;
	VEC(const struct origin *) origins;
	VEC(struct shape) shapes;
	struct lane lanes[LIMIT_CHUNK_EVENTS];
	uint32_t sequences[LIMIT_DEVICES + 1];
	struct seen_sector seen[2 * LIMIT_CHUNK_EVENTS + 1];
	/* An event takes at most two numbers from a column, so reads stay inside unchecked. */
	uint64_t numbers[(EVENT_COLUMNS + 2) * LIMIT_CHUNK_EVENTS];
};

/* The state of one pass over the events. */
struct walk {
	const uint64_t *next[EVENT_COLUMNS];
	struct seen_sector *seen;
	uint64_t seen_count, current;
	bool malformed;
};

struct decoder *decoder_create(struct trace_info *info, struct names *names)
{
	struct decoder *decoder = alloc_one(struct decoder);

	decoder->info = info;
	decoder->names = names;
	decoder->zstd = allocated(ZSTD_createDCtx());
	return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
	ZSTD_freeDCtx(decoder->zstd);
	vec_free(&decoder->raw);
	vec_free(&decoder->texts);
	vec_free(&decoder->tasks);
	vec_free(&decoder->origins);
	vec_free(&decoder->shapes);
	free(decoder);
}

static int decompress(struct decoder *decoder, const uint8_t *body, size_t body_size,
		      struct error *err)
{
	unsigned long long size = ZSTD_getFrameContentSize(body, body_size);

	if (size >= ZSTD_CONTENTSIZE_ERROR)
		return fail(err, EBADMSG, "a chunk is not a zstd frame");
	if (size > LIMIT_CHUNK_COLUMNS)
		return fail(err, E2BIG, "a chunk expands to %s; the limit is %s",
			    text_size(size).text, text_size(LIMIT_CHUNK_COLUMNS).text);
	vec_reserve(&decoder->raw, size);
	decoder->raw.count = size;
	if (ZSTD_decompressDCtx(decoder->zstd, decoder->raw.at, size, body, body_size) != size)
		return fail(err, EBADMSG, "a chunk does not decompress");
	return 0;
}

static uint32_t row_limit(enum column_id id)
{
	if (id == COLUMN_TEXT_BYTES)
		return LIMIT_CHUNK_COLUMNS;
	if (id == COLUMN_TEXT_SIZE)
		return TEXT_ROW_LIMIT;
	return id < COLUMN_SHAPE_KIND ? TABLE_ROW_LIMIT : LIMIT_CHUNK_EVENTS;
}

static int find_columns(struct decoder *decoder, struct error *err)
{
	struct cursor in = { .at = decoder->raw.at, .left = decoder->raw.count };

	memset(decoder->columns, 0, sizeof(decoder->columns));
	while (in.left) {
		uint32_t tag = cursor_le(&in, 4);
		struct column column = { .count = cursor_le(&in, 4) };
		int id = 0;

		column.width = cursor_le(&in, 1);
		column.planes = cursor_take(&in, (size_t)column.count * column.width).at;
		while (id < COLUMN_COUNT && column_tag(id) != tag)
			id++;
		if (in.overrun ||
		    (id < COLUMN_COUNT && (column.width > 8 || column.count > row_limit(id))))
			return fail(err, EBADMSG, "a chunk has an impossible column");
		if (id < COLUMN_COUNT)
			decoder->columns[id] = column;
		else if (tag_is_required(tag))
			return fail(err, ENOTSUP, "column '%s' needs a newer blktape",
				    tag_name(tag).text);
	}
	return 0;
}

/* A column that is absent or short reads as zeroes. */
static uint64_t cell(const struct decoder *decoder, enum column_id id, size_t row)
{
	const struct column *column = &decoder->columns[id];
	uint64_t value = 0;

	for (size_t plane = 0; row < column->count && plane < column->width; plane++)
		value |= (uint64_t)column->planes[plane * column->count + row] << 8 * plane;
	return value;
}

static uint64_t cell_below(struct decoder *decoder, enum column_id id, size_t row, uint64_t limit)
{
	uint64_t value = cell(decoder, id, row);

	decoder->malformed |= value >= limit;
	return value < limit ? value : 0;
}

static void read_texts(struct decoder *decoder)
{
	const struct column *bytes = &decoder->columns[COLUMN_TEXT_BYTES];
	struct cursor in = { .at = bytes->planes, .left = bytes->width ? bytes->count : 0 };

	/* All-zero bytes need no plane. */
	if (!bytes->width && bytes->count) {
		static uint8_t zeroes[LIMIT_CHUNK_COLUMNS];

		in = (struct cursor){ .at = zeroes, .left = bytes->count };
	}

	decoder->texts.count = 0;
	*vec_add(&decoder->texts) = (struct text){ .name = no_name };
	for (size_t row = 0; row < decoder->columns[COLUMN_TEXT_SIZE].count; row++) {
		size_t size = cell_below(decoder, COLUMN_TEXT_SIZE, row, LIMIT_TEXT + 1);

		*vec_add(&decoder->texts) = (struct text){ .bytes = cursor_take(&in, size),
							   .name = size ? NULL : no_name };
	}
	decoder->malformed |= in.overrun;
}

static const char *name_cell(struct decoder *decoder, enum column_id id, size_t row)
{
	struct text *text = &decoder->texts.at[cell_below(decoder, id, row, decoder->texts.count)];

	if (!text->name)
		text->name = text->bytes.left
				     ? names_text(decoder->names, (const char *)text->bytes.at,
						  text->bytes.left)
				     : no_name;
	return text->name;
}

static const struct payload *payload_cell(struct decoder *decoder, size_t row, struct batch *batch)
{
	size_t index = cell_below(decoder, COLUMN_SHAPE_PAYLOAD, row, decoder->texts.count);
	struct text *text = &decoder->texts.at[index];

	if (!text->payload && text->bytes.left)
		text->payload = batch_add_payload(batch, text->bytes.at, text->bytes.left);
	return text->payload;
}

static const struct task *task_cell(struct decoder *decoder, enum column_id id, size_t row)
{
	return decoder->tasks.at[cell_below(decoder, id, row, decoder->tasks.count)];
}

static const struct task *optional_task_cell(struct decoder *decoder, enum column_id id, size_t row)
{
	const struct task *task = task_cell(decoder, id, row);

	return task == &no_task ? NULL : task;
}

/* Of the cgroup in that row. Many rows may share a long path, so each is looked at only once. */
static const char *container_cell(struct decoder *decoder, enum column_id id,
				  enum column_id of_cgroup, size_t row)
{
	const char *stored = name_cell(decoder, id, row);
	struct text *cgroup =
		&decoder->texts.at[cell_below(decoder, of_cgroup, row, decoder->texts.count)];

	if (*stored)
		return stored;
	if (!cgroup->container)
		cgroup->container =
			container_of_cgroup(decoder->names, name_cell(decoder, of_cgroup, row));
	return cgroup->container;
}

static void read_tasks(struct decoder *decoder)
{
	decoder->tasks.count = 0;
	*vec_add(&decoder->tasks) = &no_task;
	for (size_t row = 0; row < decoder->columns[COLUMN_TASK_TID].count; row++) {
		struct task task = {
			.tid = cell(decoder, COLUMN_TASK_TID, row),
			.pid = cell(decoder, COLUMN_TASK_PID, row),
			.comm = name_cell(decoder, COLUMN_TASK_COMM, row),
			.cgroup_id = cell(decoder, COLUMN_TASK_CGROUP_ID, row),
			.cgroup = name_cell(decoder, COLUMN_TASK_CGROUP, row),
			.container = container_cell(decoder, COLUMN_TASK_CONTAINER,
						    COLUMN_TASK_CGROUP, row),
			.inner_tid = cell(decoder, COLUMN_TASK_INNER_TID, row),
			.inner_pid = cell(decoder, COLUMN_TASK_INNER_PID, row),
		};

		*vec_add(&decoder->tasks) = names_task(decoder->names, &task);
	}
}

static void read_origins(struct decoder *decoder)
{
	decoder->origins.count = 0;
	*vec_add(&decoder->origins) = NULL;
	for (size_t row = 0; row < decoder->columns[COLUMN_ORIGIN_CGROUP_ID].count; row++) {
		struct origin origin = {
			.cgroup_id = cell(decoder, COLUMN_ORIGIN_CGROUP_ID, row),
			.cgroup = name_cell(decoder, COLUMN_ORIGIN_CGROUP, row),
			.container = container_cell(decoder, COLUMN_ORIGIN_CONTAINER,
						    COLUMN_ORIGIN_CGROUP, row),
			.dirtier = optional_task_cell(decoder, COLUMN_ORIGIN_DIRTIER, row),
			.initiator = optional_task_cell(decoder, COLUMN_ORIGIN_INITIATOR, row),
			.other = optional_task_cell(decoder, COLUMN_ORIGIN_OTHER, row),
			.limit = name_cell(decoder, COLUMN_ORIGIN_LIMIT, row),
			.inode = cell(decoder, COLUMN_ORIGIN_INODE, row),
			.path = name_cell(decoder, COLUMN_ORIGIN_PATH, row),
			.destination = name_cell(decoder, COLUMN_ORIGIN_DESTINATION, row),
			.kernel_stack = name_cell(decoder, COLUMN_ORIGIN_KERNEL_STACK, row),
			.user_stack = name_cell(decoder, COLUMN_ORIGIN_USER_STACK, row),
		};

		*vec_add(&decoder->origins) = names_origin(decoder->names, &origin);
	}
}

static int read_shape(struct decoder *decoder, size_t row, uint16_t cpu, struct batch *batch,
		      struct error *err)
{
	uint64_t kind = MIN(cell(decoder, COLUMN_SHAPE_KIND, row), EVENT_KIND_BEYOND);
	uint64_t number =
		cell_below(decoder, COLUMN_SHAPE_DEVICE, row, (uint64_t)LIMIT_DEVICES << 32 | 1);
	int device = number ? trace_info_device(decoder->info, number - 1, err) : NO_DEVICE;
	size_t origin = cell_below(decoder, COLUMN_SHAPE_ORIGIN, row, decoder->origins.count);

	TRY(device);
	struct shape shape = {
		.event = {
			.kind = kind,
			.cpu = cpu,
			.device = device,
			.flags = cell(decoder, COLUMN_SHAPE_FLAGS, row),
			.bytes = cell(decoder, COLUMN_SHAPE_BYTES, row),
			.error = cell(decoder, COLUMN_SHAPE_ERROR, row),
			.detail = cell(decoder, COLUMN_SHAPE_DETAIL, row),
			.task = task_cell(decoder, COLUMN_SHAPE_TASK, row),
			.origin = decoder->origins.at[origin],
			.payload = payload_cell(decoder, row, batch),
		},
		.lane = &decoder->lanes[cell_below(decoder, COLUMN_SHAPE_LANE, row, LIMIT_CHUNK_EVENTS)],
		.last_sequence = &decoder->sequences[(uint16_t)(device + 1)],
		.modes = modes_unpack(cell_below(decoder, COLUMN_SHAPE_MODES, row, 1 << 10)),
		.time_column = COLUMN_EVENT_TIME + cell_below(decoder, COLUMN_SHAPE_TIME_GROUP, row, TIME_GROUPS),
	};
	enum kind_place place = kind_of(&shape.event)->place;

	*shape.lane = (struct lane){ 0 };
	*shape.last_sequence = 0;
	decoder->malformed |= !kind || (place != PLACE_ANY && !number) ||
			      (place == PLACE_DEVICE_AND_CPU && cpu == NO_CPU) ||
			      shape.modes.sector >= SECTOR_MODE_COUNT ||
			      MAX(shape.modes.id, MAX(shape.modes.value, shape.modes.sequence)) >=
				      NUMBER_MODE_COUNT;
	*vec_add(&decoder->shapes) = shape;
	return 0;
}

static void expand_column(const struct column *column, uint64_t *restrict numbers)
{
	size_t count = column->count;

	if (!column->width) {
		memset(numbers, 0, count * sizeof(*numbers));
		return;
	}
	for (size_t i = 0; i < count; i++)
		numbers[i] = column->planes[i];
	for (size_t plane = 1; plane < column->width; plane++) {
		const uint8_t *restrict bytes = column->planes + plane * count;

		for (size_t i = 0; i < count; i++)
			numbers[i] |= (uint64_t)bytes[i] << 8 * plane;
	}
}

static inline uint64_t take(struct walk *walk, enum column_id id)
{
	return *walk->next[id - COLUMN_EVENT_SHAPE]++;
}

static inline void add_seen(struct walk *walk, uint64_t sector)
{
	walk->current = walk->seen_count++;
	walk->seen[walk->current] = (struct seen_sector){ .sector = sector };
}

static inline void go_to_seen(struct walk *walk, uint64_t index)
{
	if (likely(index < walk->seen_count))
		walk->current = index;
	else
		walk->malformed = true;
}

static inline uint64_t decode_sector(struct walk *walk, const struct shape *shape)
{
	struct lane *lane = shape->lane;

	switch (shape->modes.sector) {
	case SECTOR_ZERO:
		return 0;
	case SECTOR_SAME:
		break;
	case SECTOR_SEEN_NEXT:
		go_to_seen(walk, lane->seen + 1);
		break;
	case SECTOR_SEEN:
		go_to_seen(walk, lane->seen + unzigzag(take(walk, COLUMN_EVENT_STEP)));
		break;
	case SECTOR_CONTINUES:
		add_seen(walk, lane->end_sector);
		break;
	case SECTOR_NEAR:
		add_seen(walk, lane->end_sector + unzigzag(take(walk, COLUMN_EVENT_STEP)));
		break;
	default:
		add_seen(walk, take(walk, COLUMN_EVENT_SECTOR));
	}

	uint64_t sector = walk->seen[walk->current].sector;
	lane->seen = walk->current;
	lane->end_sector = sector + (shape->event.bytes >> 9);
	return sector;
}

static inline void decode_event(struct walk *walk, const struct shape *shape, struct event *event)
{
	struct lane *lane = shape->lane;
	struct modes modes = shape->modes;
	uint64_t sector = decode_sector(walk, shape);
	uint64_t value = 0;

	if (modes.id) {
		uint32_t *seen_id = &walk->seen[modes.sector ? walk->current : 0].id;

		if (modes.id == NUMBER_STORED)
			*seen_id = lane->id + unzigzag(take(walk, COLUMN_EVENT_ID));
		event->id = lane->id = *seen_id;
	}
	if (modes.value) {
		if (modes.value == NUMBER_STORED)
			lane->value = take(walk, COLUMN_EVENT_VALUE);
		value = lane->value;
	}
	if (modes.sequence)
		event->sequence = *shape->last_sequence =
			modes.sequence == NUMBER_STORED ? take(walk, COLUMN_EVENT_SEQUENCE)
							: *shape->last_sequence + 1;

	event->sector = sector;
	event->value = value;
	if (shape->event.kind == EVENT_REMAP) {
		event->from_sector = sector;
		event->sector = sector + unzigzag(value);
		add_seen(walk, event->sector);
	} else if (shape->event.kind == EVENT_SPLIT) {
		event->split_sector = sector + unzigzag(value);
	}
}

static bool decode_events(struct decoder *decoder, const struct frame *frame, struct batch *batch)
{
	struct walk walk = { .seen = decoder->seen, .seen_count = 1 };
	const uint64_t *ends[EVENT_COLUMNS];
	uint64_t *free_space = decoder->numbers;

	for (int i = 0; i < EVENT_COLUMNS; i++) {
		const struct column *column = &decoder->columns[COLUMN_EVENT_SHAPE + i];

		expand_column(column, free_space);
		walk.next[i] = free_space;
		ends[i] = free_space += column->count;
	}
	walk.seen[0] = (struct seen_sector){ 0 };
	vec_reserve(&batch->events, frame->event_count);

	const struct shape *shapes = decoder->shapes.at;
	size_t shape_count = decoder->shapes.count;
	struct event *event = batch->events.at;
	uint64_t time = frame->first_time;

	for (size_t left = frame->event_count; left; left--) {
		uint64_t row = take(&walk, COLUMN_EVENT_SHAPE);

		if (unlikely(row >= shape_count))
			return false;

		const struct shape *shape = &shapes[row];
		if (unlikely(__builtin_add_overflow(time, take(&walk, shape->time_column), &time)))
			return false;
		*event = shape->event;
		event->time = time;
		decode_event(&walk, shape, event);
		event++;
	}
	batch->events.count = event - batch->events.at;
	return !walk.malformed && time == frame->last_time &&
	       !memcmp(walk.next, ends, sizeof(ends));
}

int decoder_run(struct decoder *decoder, const struct frame *frame, const uint8_t *body,
		struct batch *batch, struct error *err)
{
	if (frame->event_count > LIMIT_CHUNK_EVENTS)
		return fail(err, E2BIG, "a chunk has %u events; the limit is %d",
			    frame->event_count, LIMIT_CHUNK_EVENTS);
	if (frame->stream >= LIMIT_CPUS && frame->stream != NO_CPU)
		return fail(err, E2BIG, "a chunk is from CPU %u; the limit is %d CPUs",
			    frame->stream, LIMIT_CPUS);
	TRY(decompress(decoder, body, frame->body_size, err));
	TRY(find_columns(decoder, err));

	decoder->malformed = false;
	read_texts(decoder);
	read_tasks(decoder);
	read_origins(decoder);
	decoder->shapes.count = 0;
	for (size_t row = 0; row < decoder->columns[COLUMN_SHAPE_KIND].count; row++)
		TRY(read_shape(decoder, row, frame->stream, batch, err));

	if (decoder->malformed || !decode_events(decoder, frame, batch))
		return fail(err, EBADMSG, "a chunk's columns contradict one another");
	return 0;
}

bool decoder_had_requests(const struct decoder *decoder)
{
	vec_for_each(shape, &decoder->shapes)
		if (shape->event.kind == EVENT_REQUEST)
			return true;
	return false;
}
