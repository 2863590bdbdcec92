#include "ledger/fill.h"

#include "ledger/entries.h"
#include "scan/pass.h"

static void keep_names(void *context)
{
	struct ledger *ledger = context;

	call_finder_keep_names(&ledger->calls);
	vec_for_each(book, &ledger->books)
		book_keep_names(*book);
	ledger_forget_rows(ledger);
}

static void *create_part(const void *context, struct scan *stretch, unsigned stretches)
{
	const struct ledger *whole = context;
	struct ledger *part = alloc_one(struct ledger);

	*part = (struct ledger){ .steps = whole->steps,
				 .device_limit = whole->device_limit,
				 .chooser = whole->chooser,
				 .wants_detail = whole->wants_detail,
				 .scan = stretch,
				 .is_part = true };
	part->calls = (struct call_finder){ whole->calls.found, part, .is_part = true };
	for (size_t device = 0; device < whole->has_device.count; device++)
		if (whole->has_device.at[device])
			ledger_admits_device(part, device);
	vec_for_each(book, &whole->books) {
		struct book_plan plan = (*book)->plan;

		plan.budget /= stretches;
		/* What folds depends on all that came before, so the part would be in vain. */
		ledger_open_book(part, plan)->stops_at_folding = &stretch->stop;
	}
	return part;
}

static bool parts_add_up(const void *context, void *const *parts, size_t count)
{
	const struct ledger *whole = context;

	for (size_t number = 0; number < whole->books.count; number++) {
		const struct book *book = whole->books.at[number];
		size_t memory = ranking_memory(&book->rows);
		bool has_folded = book->has_folded;

		for (size_t i = 0; i < count; i++) {
			const struct book *part =
				((const struct ledger *)parts[i])->books.at[number];

			memory += ranking_memory(&part->rows);
			has_folded |= part->has_folded;
		}
		if (has_folded || memory > book->rows.budget)
			return false;
	}
	return true;
}

static void add_part(void *context, const void *gathered)
{
	const struct ledger *part = gathered;
	struct ledger *whole = context;

	ledger_merge(whole, part);
	call_finder_add(&whole->calls, &part->calls);
}

static void destroy_part(void *part)
{
	ledger_free(part);
	free(part);
}

static const struct sink_parts parts = { create_part, parts_add_up, add_part, destroy_part };

void ledger_attach(struct ledger *ledger, struct scan *scan, bool is_whole)
{
	struct scan_sink sink = { .keep_names = keep_names,
				  .ignores_block_events = true,
				  .context = ledger };

	ledger->scan = scan;
	ledger->calls.context = ledger;
	vec_for_each(book, &ledger->books) {
		const struct book_plan *plan = &(*book)->plan;

		sink.takes_requests_as_ios |= plan->subject == SUBJECT_BIOS;
		sink.takes_ios_as_requests |= plan->subject == SUBJECT_REQUESTS;
		if (plan->subject >= SUBJECT_CALLS)
			sink.event = enter_event;
		if (plan->has_bytes)
			sink.transfer = enter_transfer;
		if (plan->subject == SUBJECT_CALLS && plan->slow_spans) {
			ledger->calls.found = enter_slow_call;
			scan->follows_calls = true;
		}
		scan->follows_to_the_end |= plan->has_flight;
	}
	sink.io = sink.takes_requests_as_ios ? enter_io : NULL;
	sink.request = sink.takes_ios_as_requests ? enter_request : NULL;
	ledger->reads_sums = scan_has_sums(scan) && !ledger->wants_detail;
	if (ledger->reads_sums) {
		scan->needs_troubles = true;
		sink = (struct scan_sink){ .event = enter_event,
					   .keep_names = keep_names,
					   .ignores_block_events = true,
					   .context = ledger };
	}
	/* A later stretch cannot know the first entry. */
	if (is_whole && ledger->steps.counts != FROM_FIRST_ENTRY)
		sink.parts = &parts;
	scan_add_sink(scan, sink);
}

void ledger_finish(struct ledger *ledger)
{
	if (ledger->calls.found)
		call_finder_finish(&ledger->calls, &ledger->scan->troubles);
	if (!ledger->has_begun)
		ledger_begin(ledger, ledger->scan->window.span.end);
	ledger->covered.end = MAX(ledger->covered.start, ledger->scan->window.span.end);
}
