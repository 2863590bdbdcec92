#include "ledger/fill.h"
#include "ledger/store.h"
#include "scan/scan.h"
#include "tests/unit/test.h"
#include "tests/unit/workload.h"

#define SEEDS 4
#define STORIES 10000
#define STEPS 40

struct temporary {
	char path[32];
	FILE *file;
	struct writer *writer;
};

static struct error err;

static int open_temporary(void *context, unsigned stream, FILE **file, const char **name,
			  struct error *unused)
{
	struct temporary *trace = context;

	(void)stream, (void)unused;
	*name = trace->path;
	*file = trace->file = fdopen(mkstemp(strcpy(trace->path, "/tmp/blktape-test-XXXXXX")), "w");
	return 0;
}

static void begin_trace(struct temporary *trace, const struct trace_info *info)
{
	assert_int_equal(
		writer_create(info,
			      &(struct writer_output){ .open = open_temporary, .context = trace },
			      &trace->writer, &err),
		0);
}

static void end_trace(struct temporary *trace)
{
	assert_int_equal(writer_finish(trace->writer, 0, &err), 0);
	writer_destroy(trace->writer);
	assert_int_equal(fclose(trace->file), 0);
}

struct staged {
	struct workload workload;
	struct temporary trace;
	uint64_t first, duration, step;
};

static void stage(struct staged *staged, uint64_t seed)
{
	workload_generate(&(struct workload_options){ seed, STORIES, .native = true },
			  &staged->workload);
	staged->first = staged->workload.events.at->time;
	staged->duration =
		staged->workload.events.at[staged->workload.events.count - 1].time - staged->first;
	staged->step = staged->duration / STEPS;
	begin_trace(&staged->trace, &staged->workload.info);
	vec_for_each(event, &staged->workload.events) {
		writer_advance(staged->trace.writer, event->time);
		writer_note_start(staged->trace.writer, event->cpu, staged->first);
		assert_int_equal(writer_add(staged->trace.writer, event, &err), 0);
		if ((event - staged->workload.events.at) % 500 == 0)
			assert_int_equal(writer_flush(staged->trace.writer, &err), 0);
	}
	end_trace(&staged->trace);
}

static void unstage(struct staged *staged)
{
	unlink(staged->trace.path);
	workload_free(&staged->workload);
}

struct filled {
	struct filter filter;
	struct scan scan;
	struct ledger ledger;
};

static void fill(struct filled *filled, char *path)
{
	assert_int_equal(scan_open_again(&filled->scan, &(string_vec){ .at = &path, .count = 1 },
					 &filled->filter, &err),
			 0);
	ledger_attach(&filled->ledger, &filled->scan, true);
	assert_int_equal(scan_run(&filled->scan, &err), 0);
	ledger_finish(&filled->ledger);
}

/* The span counts from the first event, and an end of 0 is the trace's. */
static struct filled *fill_span(struct staged *staged, struct span span, unsigned jobs)
{
	struct filled *filled = alloc_one(struct filled);

	filled->filter.jobs = jobs;
	if (span.start)
		filled->filter.since = (struct moment){ MOMENT_OFFSET, .ns = span.start };
	if (span.end)
		filled->filter.until = (struct moment){ MOMENT_OFFSET, .ns = span.end };
	ledger_open_for_storing(&filled->ledger, staged->step);
	fill(filled, staged->trace.path);
	return filled;
}

static void discard(struct filled *filled)
{
	ledger_free(&filled->ledger);
	scan_close(&filled->scan);
	free(filled);
}

static void assert_has_rows_of(const struct ledger *ledger, const struct ledger *expected,
			       bool with_slow_spans)
{
	for (size_t book = 0; book < expected->books.count; book++)
		book_for_each(row, &expected->books.at[book]->rows) {
			const struct row *own = book_row(ledger->books.at[book], row->ranked.key);

			if (expected->books.at[book]->plan.owner)
				assert_memory_equal(&own->sums, &row->sums, sizeof(row->sums));
			for (unsigned bucket = 0; bucket < QUARTER_BUCKETS; bucket++)
				assert_int_equal(
					distribution_count_near(row_histogram(own), bucket),
					distribution_count_near(row_histogram(row), bucket));
			if (!with_slow_spans)
				continue;
			assert_int_equal(own->slowest.kept.count, row->slowest.kept.count);
			for (size_t i = 0; i < row->slowest.kept.count; i++) {
				assert_memory_equal(&own->slowest.kept.at[i].span,
						    &row->slowest.kept.at[i].span,
						    sizeof(struct span));
				assert_string_equal(slow_span_task(&own->slowest.kept.at[i])->comm,
						    slow_span_task(&row->slowest.kept.at[i])->comm);
			}
		}
}

static void assert_same(const struct ledger *a, const struct ledger *b, bool with_slow_spans)
{
	assert_true(a->books.at[0]->rows.rows.entries.count >= STEPS / 4);
	assert_int_equal(a->steps.length, b->steps.length);
	assert_has_rows_of(a, b, with_slow_spans);
	assert_has_rows_of(b, a, with_slow_spans);
}

static struct figures total_of(const struct book *book)
{
	struct figures total = { 0 };

	book_for_each(row, &book->rows)
		figures_add(&total, &row->sums);
	book_for_each(row, &book->others)
		figures_add(&total, &row->sums);
	return total;
}

TEST(any_number_of_stretches_gives_the_same_ledger)
{
	unsigned joined = 0;

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct staged staged;

		stage(&staged, seed);

		struct filled *whole = fill_span(&staged, (struct span){ 0 }, 1),
			      *cut = fill_span(&staged, (struct span){ 0 }, 1 + seed);
		joined += !!cut->scan.stretches;
		assert_int_equal(total_of(whole->ledger.books.at[1]).count,
				 staged.workload.bios.count);
		assert_same(&whole->ledger, &cut->ledger, true);
		discard(whole), discard(cut), unstage(&staged);
	}
	assert_true(joined >= SEEDS / 2);
}

/* The second begins so long before the first ends. */
static void check_merging(uint64_t seed, unsigned steps_of_overlap)
{
	struct staged staged;

	stage(&staged, seed);

	uint64_t cut = staged.duration / 4 + random_below(&seed, staged.duration / 2);
	uint64_t overlap =
		steps_of_overlap ? staged.step * steps_of_overlap + random_below(&seed, staged.step)
				 : 0;
	struct filled *whole = fill_span(&staged, (struct span){ 0 }, 1);
	struct filled *parts[] = { fill_span(&staged, (struct span){ 0, cut }, 1),
				   fill_span(&staged, (struct span){ cut - overlap, 0 }, 1) };
	bool is_reversed = random_below(&seed, 2);

	ledger_merge(&parts[is_reversed]->ledger, &parts[!is_reversed]->ledger);
	assert_same(&whole->ledger, &parts[is_reversed]->ledger, false);
	ledger_merge(&parts[is_reversed]->ledger, &whole->ledger);
	assert_same(&whole->ledger, &parts[is_reversed]->ledger, false);
	discard(parts[is_reversed]), discard(parts[!is_reversed]), discard(whole), unstage(&staged);
}

TEST(any_split_merges_to_the_same_ledger)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		check_merging(seed, 0);
}

TEST(where_two_overlap_each_step_counts_once)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		check_merging(seed, seed);
}

TEST(steps_merge_and_owners_fold_without_changing_a_total)
{
	struct filled *small = alloc_one(struct filled);
	struct staged staged;

	stage(&staged, 7);

	struct filled *whole = fill_span(&staged, (struct span){ 0 }, 1);
	struct book_plan plan = whole->ledger.books.at[0]->plan;

	plan.budget = 8 * KIB;
	small->ledger.steps = (struct steps_of_time){ 0, 1, 8, 2, FROM_BOOT };

	struct book *book = ledger_open_book(&small->ledger, plan);
	fill(small, staged.trace.path);

	struct figures expected = total_of(whole->ledger.books.at[0]), total = total_of(book);
	assert_true(book->has_folded);
	assert_in_range(small->ledger.steps.length, staged.duration / 8, staged.duration / 3);
	assert_memory_equal(&total, &expected, sizeof(total));
	discard(small), discard(whole), unstage(&staged);
}

TEST(a_stored_ledger_reads_back_the_same)
{
	struct filled *back = alloc_one(struct filled);
	struct temporary stored;
	struct staged staged;

	stage(&staged, 8);

	struct filled *whole = fill_span(&staged, (struct span){ 0 }, 1);
	staged.workload.info.start_time = staged.first;
	begin_trace(&stored, &staged.workload.info);
	assert_int_equal(ledger_write(&whole->ledger, stored.writer, &err), 0);
	end_trace(&stored);
	ledger_open_for_storing(&back->ledger, staged.step);
	fill(back, stored.path);
	assert_same(&whole->ledger, &back->ledger, true);
	unlink(stored.path);
	discard(back), discard(whole), unstage(&staged);
}

RUN_TESTS(cmocka_unit_test(any_number_of_stretches_gives_the_same_ledger),
	  cmocka_unit_test(any_split_merges_to_the_same_ledger),
	  cmocka_unit_test(where_two_overlap_each_step_counts_once),
	  cmocka_unit_test(steps_merge_and_owners_fold_without_changing_a_total),
	  cmocka_unit_test(a_stored_ledger_reads_back_the_same))
