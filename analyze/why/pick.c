/* Picks the operations whose timelines are shown. */
#include "analyze/why/why.h"
#include "ledger/fill.h"

#define BUDGET (6 * MIB)
#define PERIODS 32

/* A program feels its operations, so background I/O must be so many times slower to come first. */
#define PREFERENCE 10

/* The books: the slowest operations and bios of each period, and then the latencies of all. */
#define SLOW_BOOKS 2

static uint64_t weigh(const struct row *row, const struct book *book)
{
	(void)book;
	return row->slowest.kept.count ? span_length(row->slowest.kept.at->span) : 0;
}

void why_attach_picks(struct why *why)
{
	enum layers layers = why->analysis->filter.devices.count ? ALL_LAYERS : TOP_LAYER;
	struct ledger *picks = &why->picks;

	*picks = (struct ledger){ { .length = NS_PER_S, PERIODS, .growth = 2 },
				  .wants_detail = true };
	for (int book = 0; book < 2 * SLOW_BOOKS; book++) {
		struct book_plan plan = { book % 2 ? SUBJECT_BIOS : SUBJECT_CALLS,
					  book % 2 ? layers : ALL_LAYERS, .timing = TIME_WHOLE,
					  .scale = scale_fine };

		if (book < SLOW_BOOKS)
			plan = (struct book_plan){ plan.subject,
						   plan.layers,
						   OWNER_COMM,
						   .by_step = true,
						   .slow_spans =
							   book || !why->wants_ios ? why->count : 0,
						   .budget = BUDGET,
						   .weigh = weigh };
		ledger_open_book(picks, plan);
	}
	ledger_attach(picks, &why->analysis->scan, true);
}

const struct distribution *why_latencies(const struct why *why, bool of_calls)
{
	return row_histogram(
		book_row(why->picks.books.at[SLOW_BOOKS + !of_calls], (struct ranking_key){ 0 }));
}

struct candidate {
	const struct slow_span *slow;
	int relevance;
	double score;
};

/* Unless one incident is asked about, what lies in none will do too. */
static bool fits(const struct why *why, const struct incident *told, struct span span)
{
	return spans_meet(told->span, span) ||
	       !(why->number || why->analysis->info->save || why->analysis->info->focus_end ||
		 vec_find(each, &why->survey.judgement.incidents, spans_meet(each->span, span)));
}

static struct candidate rate(const struct why *why, const struct slow_span *slow)
{
	const char *comm = slow_span_task(slow)->comm;
	bool is_in_call = slow->io.call_kind && !why->wants_ios &&
			  (!slow->is_unfinished || trace_holds(why->analysis->info, HOLDS_WAITS));
	bool is_background = !slow->call.kind && !why->wants_ios &&
			     (io_is_writeback(&slow->io) || comm_is_of_kernel(comm));
	struct candidate candidate = { slow, is_in_call ? -1 : 0,
				       (double)span_length(slow->span) /
					       (is_background ? PREFERENCE : 1) };

	vec_for_each(told, &why->told)
		vec_for_each(victim, &(*told)->victims)
			if (!is_in_call && !is_background && !strcmp(victim->comm, comm) &&
			    fits(why, *told, slow->span))
				candidate.relevance = 1;
	if (slow->is_unfinished && !is_in_call)
		candidate.relevance = span_length(slow->span) >= HANG_AGE ? 1 : INT_MIN;
	return candidate;
}

static int by_interest(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->relevance != b->relevance)
		return COMPARE(b->relevance, a->relevance);
	return a->score != b->score ? COMPARE(b->score, a->score)
				    : COMPARE(a->slow->span.end, b->slow->span.end);
}

static int by_length(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;

	return span_length(a->span) != span_length(b->span)
		       ? COMPARE(span_length(b->span), span_length(a->span))
		       : COMPARE(a->span.end, b->span.end);
}

void why_pick(struct why *why)
{
	VEC(struct candidate) all = { 0 };

	for (int book = 0; book < SLOW_BOOKS; book++)
		for (const struct ranking *table = &why->picks.books.at[book]->rows;
		     table <= &why->picks.books.at[book]->others; table++)
			book_for_each(row, table)
				vec_for_each(slow, &row->slowest.kept)
					*vec_add(&all) = rate(why, slow);
	vec_sort(&all, by_interest);
	/* An I/O that belongs to an operation is shown only where none is. */
	for (size_t i = 0; i < MIN(all.count, why->count) &&
			   all.at[i].relevance >= MIN(MAX(all.at->relevance, -1), 0);
	     i++)
		inquiry_add(&why->timelines.inquiry, all.at[i].slow, why->analysis->info);
	vec_sort(&why->timelines.inquiry.suspects, by_length);
	vec_free(&all);
}
