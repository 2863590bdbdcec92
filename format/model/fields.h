/* Structures as tagged, sized fields. One table describes each, to write, read and free it. */
#pragma once

#include "common/error.h"
#include "format/model/bytes.h"

enum field_type {
	FIELD_NUMBER,  /* uint64_t */
	FIELD_TEXT,    /* char *, NULL when absent */
	FIELD_NUMBERS, /* u64_vec */
	FIELD_RECORDS, /* a VEC of the structures that `inner` describes; the field repeats */
};

struct field {
	char tag[5];
	enum field_type type;
	size_t offset;
	const struct field_table *inner;
};

struct field_table {
	const struct field *fields;
	size_t count;
	size_t record_size;
	size_t record_limit;
};

#define FIELD_TABLE(fields, type, limit)                                                           \
	{                                                                                          \
		fields, ARRAY_SIZE(fields), sizeof(type), limit                                    \
	}

/* Zeroes and absent texts are left out. */
void fields_write(const struct field_table *table, const void *record, byte_vec *out);

/* -EBADMSG for malformed fields, -ENOTSUP for a required one that this release does not know. */
int fields_read(const struct field_table *table, struct cursor in, void *record, struct error *err);

void fields_free(const struct field_table *table, void *record);
