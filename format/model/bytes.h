/* Little-endian numbers, and the one bounds-checked cursor that all decoding goes through. */
#pragma once

#include <ctype.h>
#include <endian.h>

#include "common/text.h"
#include "common/vec.h"

/* Four letters. A capital first letter marks what a reader must understand. */
#define TAG(name) ((uint32_t)(name)[0] | (name)[1] << 8 | (name)[2] << 16 | (name)[3] << 24)

static inline bool tag_is_required(uint32_t tag)
{
	return !(tag & 0x20);
}

static inline struct short_text tag_name(uint32_t tag)
{
	struct short_text name = { 0 };

	for (int i = 0; i < 4; i++, tag >>= 8)
		name.text[i] = (char)(isgraph(tag & 0xff) ? tag : '?');
	return name;
}

static inline uint64_t load_le(const void *at, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, at, size);
	return le64toh(value);
}

static inline void store_le(void *at, uint64_t value, size_t size)
{
	value = htole64(value);
	memcpy(at, &value, size);
}

static inline void append_le(byte_vec *bytes, uint64_t value, size_t size)
{
	store_le(bytes_extend(bytes, size), value, size);
}

/* Reading past the end gives zeroes and sets `overrun`, so that callers check once. */
struct cursor {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_take(struct cursor *cursor, size_t size)
{
	struct cursor taken = { .at = cursor->at, .left = size };

	if (size > cursor->left) {
		cursor->overrun = taken.overrun = true;
		cursor->left = taken.left = 0;
	} else if (size) {
		cursor->at += size;
		cursor->left -= size;
	}
	return taken;
}

static inline uint64_t cursor_le(struct cursor *cursor, size_t size)
{
	struct cursor taken = cursor_take(cursor, size);

	return taken.left ? load_le(taken.at, size) : 0;
}

static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t coded)
{
	return coded >> 1 ^ -(coded & 1);
}
