#include "analyze/incidents/saves.h"

#include <libgen.h>

#include "format/reading/candidates.h"

/* One that ends later than this after the incident was triggered by something else. */
#define LATEST_END (10 * NS_PER_S)

/* By the wall clock. Zeroes for a file that is no whole save. */
static struct span span_of_save(char *path)
{
	struct reader *reader = NULL;
	struct trace_totals totals;
	struct span span = { 0 };
	struct error ignored;

	if (text_ends_with(path, strlen(path), ".blktape") &&
	    reader_open(&(string_vec){ .at = &path, .count = 1 }, &(struct reader_options){ 0 },
			&reader, &ignored) >= 0 &&
	    reader_info(reader)->save && reader_recorded_totals(reader, &totals))
		span = (struct span){ trace_info_wall_time(reader_info(reader),
							   reader_info(reader)->start_time),
				      trace_info_wall_time(reader_info(reader), totals.stop_time) };
	reader_close(reader);
	return span;
}

const char *save_holding(const string_vec *paths, struct span wall)
{
	const char *found = NULL;
	uint64_t best = UINT64_MAX;

	vec_for_each(path, paths) {
		struct span saved = span_of_save(*path);
		/* The first that has all of it, or else the one that has most. */
		uint64_t rank = saved.end >= wall.end ? saved.end - wall.end
						      : INT64_MAX + (wall.end - saved.end) / 2;

		if (saved.start <= add_saturating(wall.start, NS_PER_S) && saved.end > wall.start &&
		    rank < best) {
			found = *path;
			best = rank;
		}
	}
	return found;
}

char *save_of_incident(const struct analysis *analysis, struct span span)
{
	scoped_free char *first = alloc_string(reader_file(analysis->scan.reader, 0).path);
	scoped_free char *folder = alloc_printf("%s/incidents/", dirname(first));
	scoped(strings_free) string_vec paths = { 0 };
	struct span wall = { trace_info_wall_time(analysis->info, span.start),
			     trace_info_wall_time(analysis->info, span.end) };
	size_t kept = 0;

	if (!trace_holds(analysis->info, HOLDS_HISTORY) || list_folder(folder, &paths) < 0)
		return NULL;
	vec_for_each(path, &paths)
		if (span_of_save(*path).end <= add_saturating(wall.end, LATEST_END)) {
			SWAP(*path, paths.at[kept]);
			kept++;
		}

	const char *found = save_holding(&(string_vec){ .at = paths.at, .count = kept }, wall);
	return found ? alloc_string(found) : NULL;
}
