#include "analyze/tables/export.h"

#include <libgen.h>

#include "analyze/incidents/listing.h"
#include "analyze/tables/rows.h"
#include "common/program.h"

/* blktrace's files name no host, so their folder stands for it. To free. */
static char *host_of(const char *stated, const string_vec *files)
{
	scoped_free char *path = realpath(files->at[0], NULL);

	return alloc_string(stated && *stated ? stated
			    : path	      ? basename(dirname(path))
					      : "unknown");
}

static void exporter_free(struct exporter *exporter)
{
	ledger_free(&exporter->ledger);
	dict_free(&exporter->described);
	vec_free(&exporter->operations);
}

static int export_recording(struct warehouse *warehouse, struct analysis *analysis,
			    const string_vec *files, struct error *err)
{
	scoped(exporter_free) struct exporter exporter = { .analysis = analysis, warehouse };

	TRY(report_open(analysis, files, err));
	if (analysis->info->is_filtered)
		return fail(err, EINVAL,
			    "%s holds only some of its devices' I/O; export the trace that it was "
			    "cut from",
			    files->at[0]);
	analysis->scan.reads_sums = analysis->scan.has_selected = analysis->scan.needs_no_bios =
		true;
	sums_rows_attach(&exporter);
	TRY(event_rows_attach(&exporter, files, err));

	scoped_free char *host = host_of(analysis->info->host, files);
	warehouse_begin(warehouse, host, analysis->info->id ?: "");
	TRY(scan_run(&analysis->scan, err));
	if (!analysis->info->anchor_wall)
		return fail(err, EINVAL,
			    "%s has no time of day, so its rows belong to no day; `blktape-analyze "
			    "ios --csv` lists them",
			    files->at[0]);
	sums_rows_finish(&exporter);
	return warehouse_commit(warehouse, err);
}

/* Time may lie between two saves, so each stands alone. The saves of a history have its detail. */
static int export_source(struct warehouse *warehouse, struct analysis *analysis,
			 const string_vec *files, struct error *err)
{
	scoped_free char *first = alloc_string(files->at[0]);
	scoped_free char *folder = alloc_printf("%s/incidents", dirname(first));
	scoped(traces_free) trace_vec saves = { 0 };

	TRY(report_open(analysis, files, err));

	bool has_saves = trace_holds(analysis->info, HOLDS_HISTORY) && word_is_trace(folder),
	     is_saves = analysis->info->save;
	scan_close(&analysis->scan);
	if (!is_saves)
		TRY(export_recording(warehouse, analysis, files, err));
	for (size_t i = 0; is_saves && i < files->count; i++)
		TRY(export_recording(warehouse, analysis,
				     &(string_vec){ .at = files->at + i, .count = 1 }, err));
	if (has_saves)
		TRY(locate_recordings(&(string_vec){ .at = &folder, .count = 1 }, NULL, &saves,
				      err));
	vec_for_each(save, &saves)
		TRY(export_source(warehouse, analysis, save, err));
	return 0;
}

static int by_host(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	return strcmp(a->host, b->host) ?: COMPARE(a->wall.start, b->wall.start);
}

/* Another recording may give an incident another device, so a host's are filed together. */
static int export_incidents(struct warehouse *warehouse, struct listing *listing, struct error *err)
{
	uint64_t reached = 0;

	vec_sort(&listing->all, by_host);
	vec_for_each(listed, &listing->all) {
		const string_vec *files = &listing->sources.at[listed->source];
		scoped_free char *host = host_of(listed->host, files),
				 *victims = listing_victims(listed),
				 *trace = listing_trace(listing, listed);

		if (!warehouse->host || strcmp(host, warehouse->host) != 0) {
			TRY(warehouse_commit(warehouse, err));
			warehouse_begin(warehouse, host, "");
			reached = 0;
		}
		if (listed->wall.start > reached)
			warehouse_break(warehouse, TABLE_INCIDENTS);
		reached = MAX(reached, listed->wall.end);
		warehouse_add(warehouse, TABLE_INCIDENTS, "all", listed->wall,
			      (struct cell[]){
				      cell_text(listed->device), cell_number(listed->wall.start),
				      cell_number(listed->wall.end),
				      cell_text(cause_name(listed->kind)), cell_text(listed->comm),
				      cell_text(victims),
				      cell_number((uint64_t)MIN(listed->extra, (double)INT64_MAX)),
				      cell_text(trace) });
	}
	return warehouse_commit(warehouse, err);
}

static void tell_totals(const struct warehouse *warehouse)
{
	scoped(bytes_free) byte_vec text = { 0 };
	uint64_t known = 0;

	for (enum table_name table = 0; table < TABLE_COUNT; table++) {
		bytes_printf(&text, "%s%s %s", table ? ", " : "", schemas[table].name,
			     text_count(warehouse->written[table]).text);
		known += warehouse->known[table];
	}
	program_say("new rows: %s; %s repeated rows were left out", (char *)text.at,
		    text_count(known).text);
}

static void analysis_close(struct analysis *analysis)
{
	scan_close(&analysis->scan);
}

int tables_export(const string_vec *traces, const struct filter *filter, const char *folder,
		  bool *damaged, struct error *err)
{
	scoped(listing_free) struct listing listing = { 0 };
	scoped(analysis_close) struct analysis analysis = { *filter, .view.format = VIEW_CSV };
	scoped(warehouse_close) struct warehouse warehouse = { 0 };

	TRY(listing_find_sources(&listing, traces, err));
	TRY(warehouse_open(&warehouse, folder, err));
	vec_for_each(source, &listing.sources)
		TRY(export_source(&warehouse, &analysis, source, err));
	TRY(listing_fill(&listing, &analysis, err));
	TRY(export_incidents(&warehouse, &listing, err));
	TRY(warehouse_finish(&warehouse, err));
	*damaged = analysis.damaged_earlier;
	tell_totals(&warehouse);
	return 0;
}
