/* blktrace's records, to and from events. */
#pragma once

#include "format/model/batch.h"
#include "format/model/bytes.h"
#include "format/model/names.h"

#define CLASSIC_MAGIC 0x65617400u
#define CLASSIC_V1_SIZE 48
#define CLASSIC_V2_SIZE 64
#define CLASSIC_COMM_SIZE 16

/* Each record's magic gives its byte order and version. */
struct classic_layout {
	uint8_t size; /* without the payload; 0 when these bytes start no record */
	bool big_endian;
};

static inline struct classic_layout classic_layout(const uint8_t magic[static 4])
{
	uint32_t word = load_le(magic, 4);
	bool big_endian = (word & ~0xffu) != CLASSIC_MAGIC;

	if (big_endian)
		word = __builtin_bswap32(word);
	return (struct classic_layout){ .size = word == (CLASSIC_MAGIC | 7)   ? CLASSIC_V1_SIZE
						: word == (CLASSIC_MAGIC | 8) ? CLASSIC_V2_SIZE
									      : 0,
					.big_endian = big_endian };
}

/* A record's fixed part, in this machine's byte order. */
struct classic_record {
	uint64_t time, sector, action;
	uint32_t sequence, bytes, pid, device, cpu;
	uint16_t error, payload_size;
	bool big_endian;
};

static inline uint64_t classic_load(const uint8_t *at, size_t size, bool big_endian)
{
	uint64_t value = load_le(at, size);

	return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline struct classic_record classic_parse(const uint8_t *at, struct classic_layout layout)
{
	bool big = layout.big_endian;
	bool wide = layout.size == CLASSIC_V2_SIZE;
	const uint8_t *tail = at + (wide ? 40 : 36);

	return (struct classic_record){
		.sequence = classic_load(at + 4, 4, big),
		.time = classic_load(at + 8, 8, big),
		.sector = classic_load(at + 16, 8, big),
		.bytes = classic_load(at + 24, 4, big),
		.action = wide ? classic_load(at + 32, 8, big) : classic_load(at + 28, 4, big),
		.pid = classic_load(at + (wide ? 28 : 32), 4, big),
		.device = classic_load(tail, 4, big),
		.cpu = classic_load(tail + 4, 4, big),
		.error = classic_load(tail + 8, 2, big),
		.payload_size = classic_load(tail + 10, 2, big),
		.big_endian = big,
	};
}

/* Fills all but the event's device and task. */
void classic_to_event(const struct classic_record *record, const uint8_t *payload,
		      struct names *names, struct batch *batch, struct event *event);

/* Appends the payload that blktrace would have written, less any cgroup id. */
void classic_append_payload(const struct event *event, byte_vec *out);

/* Appends a little-endian 48-byte record and its payload. */
void classic_append(const struct event *event, uint32_t device_number, byte_vec *out);
