/* An event as tracefs prints it with the option `fields`: "dev=0x800010 (8388624) rwbs=R ...". */
#include "format/text/kernel_words.h"

/* What follows "NAME=", or nothing. The name of a task comes after every field that we take. */
static struct words value_of(struct words fields, const char *name)
{
	size_t size = strlen(name);

	for (struct words word; words_size(word = take_word(&fields));)
		if (words_size(word) > size && !memcmp(word.at, name, size) && word.at[size] == '=')
			return (struct words){ word.at + size + 1, fields.end };
	return fields;
}

static bool read_number(struct words fields, const char *name, uint64_t *number)
{
	struct words value = value_of(fields, name);

	return take_text(&value, "0x") && take_hex(&value, number);
}

static struct words read_comm(struct words fields)
{
	struct words comm = value_of(fields, "comm");
	const char *next = words_find(comm, " cmd=");

	return words_trimmed((struct words){ comm.at, next ? next : comm.end });
}

bool ftrace_rewrite_fields(struct words fields, enum body body, char *text, size_t size)
{
	struct words letters = value_of(fields, "rwbs"), comm = read_comm(fields);
	uint64_t device, sector, sectors = 0, bytes = 0, other = 0, from = 0;
	int comm_size = (int)MIN(words_size(comm), 64);

	if (body == BODY_PLUG || body == BODY_UNPLUG) {
		read_number(fields, "nr_rq", &other);
		return snprintf(text, size, "[%.*s] %u", comm_size, comm.at, (uint32_t)other);
	}
	letters = take_word(&letters);
	if (!read_number(fields, "dev", &device) || !read_number(fields, "sector", &sector) ||
	    (body != BODY_SPLIT && !read_number(fields, "nr_sector", &sectors)))
		return false;

	int at = snprintf(text, size, "%u,%u %.*s ", device_major(device), device_minor(device),
			  (int)MIN(words_size(letters), 16), letters.at);
	if (body == BODY_REQUEST && read_number(fields, "bytes", &bytes))
		at += snprintf(text + at, size - at, "%u ", (uint32_t)bytes);
	at += snprintf(text + at, size - at, "%s%llu ",
		       body == BODY_REQUEST || body == BODY_REQUEST_END ? "() " : "",
		       (unsigned long long)sector);
	if (body == BODY_SPLIT)
		return read_number(fields, "new_sector", &other) &&
		       snprintf(text + at, size - at, "/ %llu [%.*s]", (unsigned long long)other,
				comm_size, comm.at);
	at += snprintf(text + at, size - at, "+ %u ", (uint32_t)sectors);
	if (body == BODY_REMAP)
		return read_number(fields, "old_dev", &from) &&
		       read_number(fields, "old_sector", &other) &&
		       snprintf(text + at, size - at, "<- (%u,%u) %llu", device_major(from),
				device_minor(from), (unsigned long long)other);
	if (body == BODY_BIO || body == BODY_REQUEST)
		return snprintf(text + at, size - at, "[%.*s]", comm_size, comm.at);
	read_number(fields, "error", &other);
	return snprintf(text + at, size - at, "[%d]", (int32_t)other);
}
