#include "format/model/fields.h"

#include "format/model/limits.h"

typedef VEC(char) record_vec;

static size_t begin_field(byte_vec *out, const struct field *field)
{
	append_le(out, TAG(field->tag), 4);
	append_le(out, 0, 4);
	return out->count;
}

static void end_field(byte_vec *out, size_t start)
{
	store_le(out->at + start - 4, out->count - start, 4);
}

static void write_plain(const struct field *field, const void *member, byte_vec *out)
{
	size_t start = begin_field(out, field);

	if (field->type == FIELD_NUMBER) {
		for (uint64_t rest = *(const uint64_t *)member; rest; rest >>= 8)
			append_le(out, rest, 1);
	} else if (field->type == FIELD_TEXT) {
		const char *text = *(char *const *)member;

		bytes_append(out, text, text ? strnlen(text, LIMIT_TEXT) : 0);
	} else {
		vec_for_each(number, (const u64_vec *)member)
			append_le(out, *number, 8);
	}
	end_field(out, start);
	if (out->count == start)
		out->count -= 8;
}

void fields_write(const struct field_table *table, const void *record, byte_vec *out)
{
	for (const struct field *field = table->fields; field < table->fields + table->count;
	     field++) {
		const void *member = (const char *)record + field->offset;

		if (field->type != FIELD_RECORDS) {
			write_plain(field, member, out);
			continue;
		}

		const record_vec *records = member;
		for (size_t i = 0; i < records->count; i++) {
			size_t start = begin_field(out, field);

			fields_write(field->inner, records->at + i * field->inner->record_size,
				     out);
			end_field(out, start);
		}
	}
}

static int read_record(const struct field *field, struct cursor value, record_vec *records,
		       struct error *err)
{
	const struct field_table *inner = field->inner;

	if (records->count >= inner->record_limit)
		return fail(err, E2BIG, "more than %zu '%s' fields, which is the limit",
			    inner->record_limit, field->tag);
	if (records->count == records->capacity)
		records->at = vec_grow(records->at, &records->capacity, 0, inner->record_size);
	return fields_read(inner, value, records->at + records->count++ * inner->record_size, err);
}

static int read_field(const struct field *field, struct cursor value, void *member,
		      struct error *err)
{
	if (field->type == FIELD_RECORDS)
		return read_record(field, value, member, err);

	if (field->type == FIELD_NUMBER && value.left <= 8) {
		*(uint64_t *)member = cursor_le(&value, value.left);
	} else if (field->type == FIELD_TEXT && value.left <= LIMIT_TEXT) {
		free(*(char **)member);
		*(char **)member = allocated(strndup((const char *)value.at, value.left));
	} else if (field->type == FIELD_NUMBERS && value.left % 8 == 0) {
		while (value.left)
			*vec_add((u64_vec *)member) = cursor_le(&value, 8);
	} else {
		return fail(err, EBADMSG, "field '%s' has an impossible size", field->tag);
	}
	return 0;
}

int fields_read(const struct field_table *table, struct cursor in, void *record, struct error *err)
{
	while (in.left) {
		uint32_t tag = cursor_le(&in, 4);
		struct cursor value = cursor_take(&in, cursor_le(&in, 4));
		size_t i = 0;

		if (in.overrun)
			return fail(err, EBADMSG, "a field runs past its end");
		while (i < table->count && TAG(table->fields[i].tag) != tag)
			i++;
		if (i < table->count)
			TRY(read_field(&table->fields[i], value,
				       (char *)record + table->fields[i].offset, err));
		else if (tag_is_required(tag))
			return fail(err, ENOTSUP, "field '%s' needs a newer blktape",
				    tag_name(tag).text);
	}
	return 0;
}

void fields_free(const struct field_table *table, void *record)
{
	for (const struct field *field = table->fields; field < table->fields + table->count;
	     field++) {
		void *member = (char *)record + field->offset;

		if (field->type == FIELD_TEXT) {
			free(*(char **)member);
		} else if (field->type == FIELD_NUMBERS) {
			free(((u64_vec *)member)->at);
		} else if (field->type == FIELD_RECORDS) {
			record_vec *records = member;

			for (size_t i = 0; i < records->count; i++)
				fields_free(field->inner,
					    records->at + i * field->inner->record_size);
			free(records->at);
		}
	}
	memset(record, 0, table->record_size);
}
