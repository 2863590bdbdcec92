#include "analyze/why/saves.h"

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

	if (reader_open(&(string_vec){ .at = &path, .count = 1 }, &(struct reader_options){ 0 },
			&reader, &ignored) >= 0 &&
	    reader_info(reader)->save && reader_recorded_totals(reader, &totals))
		span = (struct span){ trace_info_wall_time(reader_info(reader),
							   reader_info(reader)->start_time),
				      trace_info_wall_time(reader_info(reader), totals.stop_time) };
	reader_close(reader);
	return span;
}

char *save_of_incident(const struct analysis *analysis, struct span span)
{
	scoped_free char *first = alloc_string(reader_file(analysis->scan.reader, 0).path);
	scoped_free char *folder = alloc_printf("%s/incidents/", dirname(first));
	scoped(strings_free) string_vec paths = { 0 };
	uint64_t start = trace_info_wall_time(analysis->info, span.start),
		 end = add_saturating(trace_info_wall_time(analysis->info, span.end), LATEST_END);
	const char *found = NULL;

	if (!trace_holds(analysis->info, HOLDS_HISTORY) || list_folder(folder, &paths) < 0)
		return NULL;
	vec_for_each(path, &paths) {
		struct span saved = text_ends_with(*path, strlen(*path), ".blktape")
					    ? span_of_save(*path)
					    : (struct span){ 0 };

		if (saved.start <= start && saved.end > start && saved.end <= end) {
			found = *path;
			end = saved.end;
		}
	}
	return found ? alloc_string(found) : NULL;
}
