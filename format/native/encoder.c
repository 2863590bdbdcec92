#include "format/native/encoder.h"

#include "format/model/limits.h"
#include "format/model/names.h"
#include "format/native/chunk.h"

#define TEXT_BUDGET (256 * KIB)
#define SEEN_BITS 12
#define RECENT_SHAPE_BITS 8
#define NEAR_LIMIT 128
#define ZSTD_LEVEL 1
#define ZSTD_HASH_BITS 10 /* more finds nothing more, and leaves the cache */

/* A smaller plane does not repay its own entropy table. */
#define OWN_BLOCK_MINIMUM 128

/* Everything about an event that tends to repeat. No padding: it is hashed as bytes. */
struct shape_key {
	const struct task *task;
	const struct origin *origin;
	uint64_t detail;
	uint32_t bytes, flags, payload;
	uint16_t device, error;
	uint64_t kind;
};

struct shape {
	struct shape_key key;
	uint32_t lane;
	/* Row + 1 in the shape table, for each way that the event's numbers are coded. */
	uint16_t rows[SECTOR_MODE_COUNT][NUMBER_MODE_COUNT][NUMBER_MODE_COUNT][NUMBER_MODE_COUNT];
};

struct encoder {
	const device_vec *devices;
	u64_vec columns[COLUMN_COUNT];
	struct dict texts, tasks, origins, shapes, lane_numbers;
	struct shape *recent_shapes[1 << RECENT_SHAPE_BITS];
	VEC(struct lane) lanes;
	VEC(struct seen_sector) seen;
	uint16_t seen_by_hash[1 << SEEN_BITS];
	uint32_t current;  /* in `seen` */
	u32_vec sequences; /* by device index + 1 */
	uint64_t time;
};

static void start_chunk(struct encoder *encoder)
{
	for (int i = 0; i < COLUMN_COUNT; i++)
		encoder->columns[i].count = 0;
	dict_free(&encoder->texts);
	dict_free(&encoder->tasks);
	dict_free(&encoder->origins);
	dict_free(&encoder->shapes);
	dict_free(&encoder->lane_numbers);
	vec_free(&encoder->lanes);
	vec_free(&encoder->sequences);
	encoder->seen.count = 0;
	*vec_add(&encoder->seen) = (struct seen_sector){ 0 };
	encoder->current = 0;
	memset(encoder->recent_shapes, 0, sizeof(encoder->recent_shapes));
	memset(encoder->seen_by_hash, 0, sizeof(encoder->seen_by_hash));
}

struct encoder *encoder_create(const device_vec *devices)
{
	struct encoder *encoder = alloc_one(struct encoder);

	encoder->devices = devices;
	encoder->shapes.value_size = sizeof(struct shape);
	start_chunk(encoder);
	return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
	if (!encoder)
		return;
	start_chunk(encoder);
	for (int i = 0; i < COLUMN_COUNT; i++)
		vec_free(&encoder->columns[i]);
	vec_free(&encoder->seen);
	free(encoder);
}

void encoder_keep_names(const struct encoder *encoder)
{
	dict_for_each(entry, &encoder->shapes) {
		const struct shape *shape = dict_value(entry);

		names_keep_task(shape->key.task);
		names_keep_origin(shape->key.origin);
	}
}

static inline void put(struct encoder *encoder, enum column_id column, uint64_t value)
{
	*vec_add(&encoder->columns[column]) = value;
}

/* Such a column ends at the last row that needs it. */
static void put_optional(struct encoder *encoder, enum column_id column, size_t row,
			 uint32_t reference)
{
	if (!reference)
		return;
	while (encoder->columns[column].count < row)
		put(encoder, column, 0);
	put(encoder, column, reference);
}

/* A reference to a table is its row + 1, or 0 for none. */
static uint32_t refer_to_bytes(struct encoder *encoder, const void *data, size_t size)
{
	size = MIN(size, LIMIT_TEXT);
	if (!size)
		return 0;

	uint32_t row = dict_add(&encoder->texts, data, size)->index;
	if (row == encoder->columns[COLUMN_TEXT_SIZE].count) {
		put(encoder, COLUMN_TEXT_SIZE, size);
		for (size_t i = 0; i < size; i++)
			put(encoder, COLUMN_TEXT_BYTES, ((const uint8_t *)data)[i]);
	}
	return row + 1;
}

static void put_text(struct encoder *encoder, enum column_id column, const char *text)
{
	put(encoder, column, refer_to_bytes(encoder, text, strlen(text)));
}

static void put_optional_text(struct encoder *encoder, enum column_id column, size_t row,
			      const char *text)
{
	put_optional(encoder, column, row, refer_to_bytes(encoder, text, strlen(text)));
}

static uint32_t refer_to_task(struct encoder *encoder, const struct task *task)
{
	if (!task || task == &no_task)
		return 0;

	uint32_t row = dict_add(&encoder->tasks, task, sizeof(*task))->index;
	if (row == encoder->columns[COLUMN_TASK_TID].count) {
		put(encoder, COLUMN_TASK_TID, task->tid);
		put(encoder, COLUMN_TASK_PID, task->pid);
		put_text(encoder, COLUMN_TASK_COMM, task->comm);
		put(encoder, COLUMN_TASK_CGROUP_ID, task->cgroup_id);
		put_text(encoder, COLUMN_TASK_CGROUP, task->cgroup);
		put_optional_text(encoder, COLUMN_TASK_CONTAINER, row, task->container);
		put_optional(encoder, COLUMN_TASK_INNER_TID, row, task->inner_tid);
		put_optional(encoder, COLUMN_TASK_INNER_PID, row, task->inner_pid);
	}
	return row + 1;
}

static uint32_t refer_to_origin(struct encoder *encoder, const struct origin *origin)
{
	if (!origin)
		return 0;

	uint32_t row = dict_add(&encoder->origins, origin, sizeof(*origin))->index;
	if (row == encoder->columns[COLUMN_ORIGIN_CGROUP_ID].count) {
		put(encoder, COLUMN_ORIGIN_CGROUP_ID, origin->cgroup_id);
		put_text(encoder, COLUMN_ORIGIN_CGROUP, origin->cgroup);
		put(encoder, COLUMN_ORIGIN_DIRTIER, refer_to_task(encoder, origin->dirtier));
		put(encoder, COLUMN_ORIGIN_INODE, origin->inode);
		put_text(encoder, COLUMN_ORIGIN_PATH, origin->path);
		put_text(encoder, COLUMN_ORIGIN_KERNEL_STACK, origin->kernel_stack);
		put_text(encoder, COLUMN_ORIGIN_USER_STACK, origin->user_stack);
		put_optional(encoder, COLUMN_ORIGIN_INITIATOR, row,
			     refer_to_task(encoder, origin->initiator));
		put_optional_text(encoder, COLUMN_ORIGIN_DESTINATION, row, origin->destination);
		put_optional(encoder, COLUMN_ORIGIN_OTHER, row,
			     refer_to_task(encoder, origin->other));
		put_optional_text(encoder, COLUMN_ORIGIN_CONTAINER, row, origin->container);
		put_optional_text(encoder, COLUMN_ORIGIN_LIMIT, row, origin->limit);
	}
	return row + 1;
}

static unsigned time_group(unsigned kind)
{
	return kind < TIME_GROUPS ? kind : 0;
}

static uint16_t add_shape_row(struct encoder *encoder, const struct shape_key *key, uint32_t lane,
			      struct modes modes)
{
	put(encoder, COLUMN_SHAPE_KIND, key->kind);
	put(encoder, COLUMN_SHAPE_FLAGS, key->flags);
	put(encoder, COLUMN_SHAPE_DEVICE,
	    key->device == NO_DEVICE ? 0 : device_key(&encoder->devices->at[key->device]) + 1);
	put(encoder, COLUMN_SHAPE_BYTES, key->bytes);
	put(encoder, COLUMN_SHAPE_ERROR, key->error);
	put(encoder, COLUMN_SHAPE_DETAIL, key->detail);
	put(encoder, COLUMN_SHAPE_TASK, refer_to_task(encoder, key->task));
	put(encoder, COLUMN_SHAPE_ORIGIN, refer_to_origin(encoder, key->origin));
	put(encoder, COLUMN_SHAPE_PAYLOAD, key->payload);
	put(encoder, COLUMN_SHAPE_LANE, lane);
	put(encoder, COLUMN_SHAPE_TIME_GROUP, time_group(key->kind));
	put(encoder, COLUMN_SHAPE_MODES, modes_pack(modes));
	return encoder->columns[COLUMN_SHAPE_KIND].count;
}

/* New sectors follow the task that asks for them; later steps follow the device's queue. */
static uint32_t choose_lane(struct encoder *encoder, const struct shape_key *key)
{
	bool starts_io = key->kind == EVENT_QUEUE || key->kind == EVENT_REQUEST ||
			 key->kind == EVENT_REMAP ||
			 kind_numbered(key->kind)->family != FAMILY_BLOCK;
	uint64_t lane_key[] = { key->kind, key->device, starts_io ? (uintptr_t)key->task : 0 };
	uint32_t lane = dict_add(&encoder->lane_numbers, lane_key, sizeof(lane_key))->index;

	(void)vec_slot(&encoder->lanes, lane);
	return lane;
}

static inline uint16_t *seen_slot(struct encoder *encoder, uint64_t sector)
{
	return &encoder->seen_by_hash[sector * 0x9e3779b97f4a7c15u >> (64 - SEEN_BITS)];
}

static inline void add_seen(struct encoder *encoder, uint64_t sector)
{
	encoder->current = encoder->seen.count;
	*seen_slot(encoder, sector) = encoder->current;
	*vec_add(&encoder->seen) = (struct seen_sector){ .sector = sector };
}

static inline enum sector_mode code_new_sector(struct encoder *encoder, const struct lane *lane,
					       uint64_t sector)
{
	uint64_t step = zigzag(sector - lane->end_sector);

	add_seen(encoder, sector);
	if (!step)
		return SECTOR_CONTINUES;
	if (step < 2 * (uint64_t)NEAR_LIMIT) {
		put(encoder, COLUMN_EVENT_STEP, step);
		return SECTOR_NEAR;
	}
	put(encoder, COLUMN_EVENT_SECTOR, sector);
	return SECTOR_STORED;
}

static inline enum sector_mode code_sector(struct encoder *encoder, const struct lane *lane,
					   uint64_t sector, unsigned kind)
{
	const struct seen_sector *seen = encoder->seen.at;

	if (seen[encoder->current].sector == sector)
		return SECTOR_SAME;
	/* A Q joins the end of the list, so that the steps after it come in list order. */
	if (kind == EVENT_QUEUE || kind == EVENT_REQUEST)
		return code_new_sector(encoder, lane, sector);
	if (lane->seen + 1 < encoder->seen.count && seen[lane->seen + 1].sector == sector) {
		encoder->current = lane->seen + 1;
		return SECTOR_SEEN_NEXT;
	}

	uint32_t candidate = *seen_slot(encoder, sector);
	if (seen[candidate].sector != sector)
		return code_new_sector(encoder, lane, sector);
	put(encoder, COLUMN_EVENT_STEP, zigzag((uint64_t)candidate - lane->seen));
	encoder->current = candidate;
	return SECTOR_SEEN;
}

static inline enum number_mode code_number(struct encoder *encoder, enum column_id column,
					   uint64_t number, uint64_t predicted, uint64_t stored)
{
	if (number == predicted)
		return NUMBER_PREDICTED;
	put(encoder, column, stored);
	return NUMBER_STORED;
}

static inline struct modes code_numbers(struct encoder *encoder, struct lane *lane,
					const struct event *event)
{
	struct modes modes = { 0 };
	uint64_t sector = event->sector;
	uint64_t value = event->value;

	if (event->kind == EVENT_REMAP) {
		sector = event->from_sector;
		value = zigzag(event->sector - sector);
	} else if (event->kind == EVENT_SPLIT) {
		value = zigzag(value - sector);
	}

	if (sector) {
		modes.sector = code_sector(encoder, lane, sector, event->kind);
		lane->seen = encoder->current;
		lane->end_sector = sector + (event->bytes >> 9);
	}
	if (event->id) {
		uint32_t *seen_id = &encoder->seen.at[sector ? encoder->current : 0].id;

		modes.id = code_number(encoder, COLUMN_EVENT_ID, event->id, *seen_id,
				       zigzag((uint64_t)event->id - lane->id));
		lane->id = *seen_id = event->id;
	}
	if (value) {
		modes.value = code_number(encoder, COLUMN_EVENT_VALUE, value, lane->value, value);
		lane->value = value;
	}
	if (event->sequence) {
		uint32_t *last = vec_slot(&encoder->sequences, (uint16_t)(event->device + 1));

		modes.sequence = code_number(encoder, COLUMN_EVENT_SEQUENCE, event->sequence,
					     *last + 1, event->sequence);
		*last = event->sequence;
	}
	if (event->kind == EVENT_REMAP)
		add_seen(encoder, event->sector);
	return modes;
}

static struct shape *look_up_shape(struct encoder *encoder, const struct event *event,
				   uint32_t payload)
{
	struct shape_key key = {
		.task = event->task,
		.origin = event->origin,
		.detail = event->detail,
		.bytes = event->bytes,
		.flags = event->flags,
		.payload = payload,
		.device = event->device,
		.error = event->error,
		.kind = event->kind,
	};
	struct shape *shape = dict_slot(&encoder->shapes, &key, sizeof(key));

	if (!shape->key.kind) {
		shape->key = key;
		shape->lane = choose_lane(encoder, &key);
	}
	return shape;
}

static inline struct shape *find_shape(struct encoder *encoder, const struct event *event)
{
	uint32_t payload = unlikely(event->payload) ? refer_to_bytes(encoder, event->payload->data,
								     event->payload->size)
						    : 0;
	uint64_t mixed = ((uintptr_t)event->task + (uintptr_t)event->origin) ^
			 (uint64_t)event->flags << 24 ^ (uint64_t)event->bytes << 32 ^ event->kind ^
			 event->device << 8;
	struct shape **recent =
		&encoder->recent_shapes[mixed * 0x9e3779b97f4a7c15u >> (64 - RECENT_SHAPE_BITS)];
	const struct shape_key *key = *recent ? &(*recent)->key : NULL;

	if (unlikely(!key || key->task != event->task || key->origin != event->origin ||
		     key->detail != event->detail || key->bytes != event->bytes ||
		     key->flags != event->flags || key->payload != payload ||
		     key->device != event->device || key->error != event->error ||
		     key->kind != event->kind))
		*recent = look_up_shape(encoder, event, payload);
	return *recent;
}

bool encoder_add(struct encoder *encoder, const struct event *event)
{
	struct shape *shape = find_shape(encoder, event);
	struct modes modes = code_numbers(encoder, &encoder->lanes.at[shape->lane], event);
	uint16_t *row = &shape->rows[modes.sector][modes.id][modes.value][modes.sequence];
	if (unlikely(!*row))
		*row = add_shape_row(encoder, &shape->key, shape->lane, modes);

	size_t earlier = encoder->columns[COLUMN_EVENT_SHAPE].count;
	put(encoder, COLUMN_EVENT_SHAPE, *row - 1u);
	put(encoder, COLUMN_EVENT_TIME + time_group(event->kind),
	    earlier ? event->time - encoder->time : 0);
	encoder->time = event->time;
	return earlier + 1 == LIMIT_CHUNK_EVENTS ||
	       encoder->columns[COLUMN_TEXT_BYTES].count >= TEXT_BUDGET;
}

static int compress_pending(struct compressor *compressor, ZSTD_EndDirective end, byte_vec *body,
			    struct error *err)
{
	ZSTD_inBuffer in = { compressor->planes.at, compressor->planes.count, 0 };
	size_t unwritten;

	do {
		vec_reserve(body, body->count + ZSTD_compressBound(in.size) + 32);
		ZSTD_outBuffer out = { body->at, body->capacity, body->count };

		unwritten = ZSTD_compressStream2(compressor->zstd, &out, &in, end);
		if (ZSTD_isError(unwritten))
			return fail(err, EIO, "cannot compress: %s", ZSTD_getErrorName(unwritten));
		body->count = out.pos;
	} while (unwritten);
	compressor->planes.count = 0;
	return 0;
}

static unsigned column_width(const u64_vec *column)
{
	uint64_t all_bits = 0;

	for (size_t i = 0; i < column->count; i++)
		all_bits |= column->at[i];
	return all_bits ? 8 - __builtin_clzll(all_bits) / 8 : 0;
}

static void copy_plane(uint8_t *restrict plane, const uint64_t *restrict values, size_t count,
		       unsigned shift)
{
	for (size_t i = 0; i < count; i++)
		plane[i] = values[i] >> shift;
}

/* Ending a zstd block after a plane gives that plane its own entropy table. */
static int compress_column(struct compressor *compressor, enum column_id id, const u64_vec *column,
			   byte_vec *body, struct error *err)
{
	unsigned width = column_width(column);

	append_le(&compressor->planes, column_tag(id), 4);
	append_le(&compressor->planes, column->count, 4);
	append_le(&compressor->planes, width, 1);
	for (unsigned plane = 0; plane < width; plane++) {
		copy_plane(bytes_extend(&compressor->planes, column->count), column->at,
			   column->count, 8 * plane);
		if (column->count >= OWN_BLOCK_MINIMUM)
			TRY(compress_pending(compressor, ZSTD_e_flush, body, err));
	}
	return 0;
}

int encoder_finish(struct encoder *encoder, struct compressor *compressor, byte_vec *body,
		   struct error *err)
{
	size_t size = 0;

	for (int i = 0; i < COLUMN_COUNT; i++)
		if (encoder->columns[i].count)
			size += 9 + encoder->columns[i].count * column_width(&encoder->columns[i]);

	if (!compressor->zstd)
		compressor->zstd = allocated(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_hashLog, ZSTD_HASH_BITS);
	ZSTD_CCtx_setPledgedSrcSize(compressor->zstd, size);
	for (int i = 0; i < COLUMN_COUNT; i++)
		if (encoder->columns[i].count)
			TRY(compress_column(compressor, i, &encoder->columns[i], body, err));
	TRY(compress_pending(compressor, ZSTD_e_end, body, err));
	start_chunk(encoder);
	return 0;
}

void compressor_free(struct compressor *compressor)
{
	ZSTD_freeCCtx(compressor->zstd);
	vec_free(&compressor->planes);
}
