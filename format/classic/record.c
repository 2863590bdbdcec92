#include "format/classic/record.h"

#define CGROUP_BIT 0x100
#define CGROUP_ID_SIZE 8

enum note_code {
	NOTE_PROCESS,
	NOTE_CLOCK,
	NOTE_MESSAGE,
};

static void set_kind(struct event *event, unsigned code)
{
	static const uint8_t notes[] = {
		[NOTE_PROCESS] = EVENT_PROCESS_NOTE,
		[NOTE_CLOCK] = EVENT_CLOCK_NOTE,
		[NOTE_MESSAGE] = EVENT_MESSAGE,
	};
	bool is_note = event->flags & FLAG_NOTE;

	if (likely(!is_note && code >= EVENT_QUEUE && code <= EVENT_DRIVER_DATA)) {
		event->kind = code;
	} else if (is_note && code < ARRAY_SIZE(notes)) {
		event->kind = notes[code];
	} else {
		event->kind = is_note ? EVENT_OTHER_NOTE : EVENT_OTHER_BLOCK;
		event->classic_code = code;
	}
}

static unsigned code_of(const struct event *event)
{
	switch (event->kind) {
	case EVENT_REQUEST:
		return EVENT_GET_REQUEST;
	case EVENT_PROCESS_NOTE:
		return NOTE_PROCESS;
	case EVENT_CLOCK_NOTE:
		return NOTE_CLOCK;
	case EVENT_MESSAGE:
		return NOTE_MESSAGE;
	case EVENT_OTHER_BLOCK:
	case EVENT_OTHER_NOTE:
		return (uint16_t)event->classic_code;
	default:
		return event->kind;
	}
}

/* The payloads that hold numbers, always big-endian, have fields of their own in an event. */
static size_t numeric_payload_size(unsigned kind)
{
	if (kind == EVENT_REMAP)
		return 16;
	return kind == EVENT_SPLIT || kind == EVENT_UNPLUG || kind == EVENT_UNPLUG_TIMER ? 8 : 0;
}

static void take_payload(struct event *event, struct cursor payload, bool big_endian,
			 struct batch *batch)
{
	size_t numeric_size = numeric_payload_size(event->kind);

	if (numeric_size && payload.left == numeric_size) {
		if (event->kind == EVENT_REMAP)
			event->remap_devices = classic_load(cursor_take(&payload, 8).at, 8, true);
		event->value = classic_load(payload.at, 8, true);
		return;
	}
	if (numeric_size)
		event->flags |= FLAG_CLASSIC_PAYLOAD;

	if (event->kind == EVENT_CLOCK_NOTE && payload.left == 8) {
		uint8_t clock[8];

		store_le(clock, classic_load(payload.at, 4, big_endian), 4);
		store_le(clock + 4, classic_load(payload.at + 4, 4, big_endian), 4);
		event->payload = batch_add_payload(batch, clock, sizeof(clock));
	} else if (payload.left) {
		event->payload = batch_add_payload(batch, payload.at, payload.left);
	}
}

void classic_to_event(const struct classic_record *record, const uint8_t *payload,
		      struct names *names, struct batch *batch, struct event *event)
{
	struct cursor rest = { .at = payload, .left = record->payload_size };
	unsigned code = (uint16_t)record->action;

	*event = (struct event){
		.time = record->time,
		.sector = record->sector,
		.bytes = record->bytes,
		.sequence = record->sequence,
		.flags = record->action >> 16 & FLAGS_CLASSIC_V2,
		.cpu = record->cpu,
		.error = record->error,
	};
	if (unlikely(code & CGROUP_BIT) && rest.left >= CGROUP_ID_SIZE) {
		struct origin origin = no_origin;

		origin.cgroup_id = classic_load(cursor_take(&rest, CGROUP_ID_SIZE).at,
						CGROUP_ID_SIZE, record->big_endian);
		event->origin = names_origin(names, &origin);
		event->flags |= FLAG_CLASSIC_CGROUP;
		code &= ~CGROUP_BIT;
	} else if (unlikely(code == (CGROUP_BIT | NOTE_MESSAGE)) && event->flags & FLAG_NOTE) {
		event->flags |= FLAG_CLASSIC_CGROUP;
		code = NOTE_MESSAGE;
	}
	set_kind(event, code);
	take_payload(event, rest, record->big_endian, batch);
}

void classic_append_payload(const struct event *event, byte_vec *out)
{
	if (numeric_payload_size(event->kind) && !(event->flags & FLAG_CLASSIC_PAYLOAD)) {
		if (event->kind == EVENT_REMAP)
			append_le(out, __builtin_bswap64(event->remap_devices), 8);
		append_le(out, __builtin_bswap64(event->value), 8);
	} else if (event->payload) {
		bytes_append(
			out, event->payload->data,
			MIN(event->payload->size, UINT16_MAX - CGROUP_ID_SIZE * !!event->origin));
	}
}

void classic_append(const struct event *event, uint32_t device_number, byte_vec *out)
{
	bool has_cgroup = event->flags & FLAG_CLASSIC_CGROUP;
	uint32_t action = (event->flags & FLAGS_CLASSIC_V1) << 16 | code_of(event) |
			  (has_cgroup ? CGROUP_BIT : 0);
	size_t start = out->count;

	bytes_extend(out, CLASSIC_V1_SIZE);
	if (has_cgroup && event->origin)
		append_le(out, event->origin->cgroup_id, CGROUP_ID_SIZE);
	classic_append_payload(event, out);

	uint8_t *record = out->at + start;
	store_le(record, CLASSIC_MAGIC | 7, 4);
	store_le(record + 4, event->sequence, 4);
	store_le(record + 8, event->time, 8);
	store_le(record + 16, event->sector, 8);
	store_le(record + 24, event->bytes, 4);
	store_le(record + 28, action, 4);
	store_le(record + 32, event->task->tid, 4);
	store_le(record + 36, device_number, 4);
	store_le(record + 40, event->cpu, 4);
	store_le(record + 44, event->error, 2);
	store_le(record + 46, out->count - start - CLASSIC_V1_SIZE, 2);
}
