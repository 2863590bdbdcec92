#include "format/native/index.h"

#include "format/native/native_source.h"

/* With fewer for each stretch, the index says too little of where the events are. */
#define ENTRIES_FOR_A_STRETCH 4

static size_t index_size(const struct source *source)
{
	return native_of(source)->totals.index.count / INDEX_ENTRY_NUMBERS;
}

static bool lacks_index(const struct source *source)
{
	return !index_size(source) && native_of(source)->totals.chunks;
}

static struct index_entry index_at(const struct source *source, size_t at)
{
	const uint64_t *numbers = native_of(source)->totals.index.at + at * INDEX_ENTRY_NUMBERS;

	return (struct index_entry){ numbers[0], numbers[1], numbers[2] };
}

/* The earliest start of an I/O in this file that has not ended before `time`. */
static uint64_t reach_in_file(const struct source *source, uint64_t time)
{
	uint64_t unfinished = native_of(source)->totals.unfinished_since;
	uint64_t reach = unfinished ? MIN(unfinished, time) : time;

	if (lacks_index(source))
		return 0;
	for (size_t at = 0; at < index_size(source); at++)
		if (index_at(source, at).last_time >= time)
			reach = MIN(reach, index_at(source, at).reach);
	return reach;
}

static uint64_t outlasting_end_in_file(const struct source *source, uint64_t time)
{
	uint64_t end = time;

	if (lacks_index(source))
		return UINT64_MAX;
	for (size_t at = 0; at < index_size(source); at++)
		if (index_at(source, at).reach <= time)
			end = MAX(end, index_at(source, at).last_time);
	return end;
}

static void seek_in_file(struct source *source, uint64_t time)
{
	size_t at = 0;

	if (!index_size(source))
		return;
	while (at + 1 < index_size(source) && index_at(source, at).last_time < time)
		at++;

	uint64_t offset = index_at(source, at).offset;
	if (!at || offset <= source->input.offset || offset >= (uint64_t)source->input.stat.st_size)
		return;
	native_of(source)->count_is_void = true;
	input_seek(&source->input, offset);
}

static uint64_t reach_of(const struct trace *trace, uint64_t time)
{
	uint64_t reach = time;

	vec_for_each(source, &trace->sources)
		if ((*source)->is_read)
			reach = MIN(reach, reach_in_file(*source, time));
	return reach;
}

uint64_t index_outlasting_end(const struct trace *trace, uint64_t time)
{
	uint64_t end = time;

	vec_for_each(source, &trace->sources)
		if ((*source)->is_read)
			end = MAX(end, outlasting_end_in_file(*source, time));
	return end;
}

void index_seek(struct trace *trace, uint64_t *time, uint64_t earliest)
{
	/* A recorder leads from a C back to its request's G, and from there to the Q. */
	*time = MAX(reach_of(trace, reach_of(trace, *time)), earliest);
	vec_for_each(source, &trace->sources)
		if ((*source)->is_read)
			seek_in_file(*source, *time);
}

struct weighed_entry {
	uint64_t last_time, bytes;
};

typedef VEC(struct weighed_entry) weighed_vec;

static void weigh_entries(const struct source *source, weighed_vec *entries)
{
	for (size_t at = 0; at < index_size(source); at++) {
		struct index_entry entry = index_at(source, at);
		uint64_t end = source->input.stat.st_size;

		if (at + 1 < index_size(source))
			end = MIN(end, index_at(source, at + 1).offset);
		*vec_add(entries) = (struct weighed_entry){ entry.last_time,
							    sub_saturating(end, entry.offset) };
	}
}

static int by_last_time(const void *left, const void *right)
{
	const struct weighed_entry *a = left, *b = right;

	return COMPARE(a->last_time, b->last_time);
}

/* When that part of all bytes has been passed. The entries are sorted. */
static uint64_t time_at_share(const weighed_vec *entries, unsigned part, unsigned whole)
{
	uint64_t total = 0, passed = 0;

	vec_for_each(entry, entries)
		total += entry->bytes;
	vec_for_each(entry, entries) {
		passed += entry->bytes;
		if (passed >= total / whole * part)
			return entry->last_time;
	}
	return 0;
}

void index_find_cuts(const struct trace *trace, unsigned stretches, u64_vec *cuts)
{
	uint64_t first = trace->totals.first_time, last = 0, unfinished = UINT64_MAX;
	weighed_vec entries = { 0 };

	vec_for_each(source, &trace->sources) {
		const struct file_totals *totals = &native_of(*source)->totals;

		if (!(*source)->is_read)
			continue;
		weigh_entries(*source, &entries);
		last = MAX(last, totals->last_time);
		if (totals->unfinished_since)
			unfinished = MIN(unfinished, totals->unfinished_since);
	}
	vec_sort(&entries, by_last_time);

	bool cuts_by_size = entries.count >= (size_t)ENTRIES_FOR_A_STRETCH * stretches;
	uint64_t previous = first;

	for (unsigned i = 1; entries.count && i < stretches; i++) {
		uint64_t cut = cuts_by_size ? time_at_share(&entries, i, stretches)
					    : first + sub_saturating(last, first) / stretches * i;

		/* A pass that began after an I/O without an end would not know of it. */
		if (cut > previous && cut < MIN(last, unfinished))
			previous = *vec_add(cuts) = cut;
	}
	vec_free(&entries);
}
