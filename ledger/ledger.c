#include "ledger/ledger.h"

#define KEY_FLAGS (FLAG_SYNC | FLAG_META | FLAG_FUA | FLAG_AHEAD)

struct book *ledger_open_book(struct ledger *ledger, struct book_plan plan)
{
	struct book *book = *vec_add(&ledger->books) = book_create(&plan);
	unsigned bit = 1u << (ledger->books.count - 1);

	ledger->books_of[plan.subject] |= bit;
	ledger->books_of_bytes |= plan.has_bytes ? bit : 0;
	ledger->key_flags |= plan.by_flags ? KEY_FLAGS : 0;
	book->first = ledger->books.at[0];
	return book;
}

void ledger_forget_rows(struct ledger *ledger)
{
	for (size_t i = 0; i < ARRAY_SIZE(ledger->recent); i++)
		ledger->recent[i].found = 0;
}

void ledger_clear(struct ledger *ledger)
{
	vec_for_each(book, &ledger->books)
		book_clear(*book);
	ledger_forget_rows(ledger);
}

void ledger_free(struct ledger *ledger)
{
	ledger_clear(ledger);
	vec_for_each(book, &ledger->books)
		free(*book);
	vec_free(&ledger->books);
	vec_free(&ledger->has_device);
	call_finder_free(&ledger->calls);
	*ledger = (struct ledger){ 0 };
}

static int64_t divide_down(__int128 value, uint64_t divisor)
{
	return (int64_t)(value / divisor - (value % divisor < 0));
}

/* As after --since 0, the first event belongs to what follows it. */
int64_t ledger_step_at(const struct ledger *ledger, uint64_t time)
{
	uint64_t origin = ledger->steps.origin;

	time = MAX(time, add_saturating(ledger->covered.start, 1));
	return time == origin ? 0 : divide_down((__int128)time - 1 - origin, ledger->steps.length);
}

struct span ledger_span_of(const struct ledger *ledger, int64_t step)
{
	__int128 start = ledger->steps.origin + (__int128)step * ledger->steps.length;
	__int128 end = start + ledger->steps.length;

	return span_within(MIN(MAX(start, 0), UINT64_MAX), MIN(MAX(end, 0), UINT64_MAX),
			   ledger->covered);
}

/* Which steps of one ledger go where in another. */
struct placing {
	uint64_t factor;
	int64_t first, last;
	/* Unless NULL, a step is taken only if the first covers more of it than the second. */
	const struct ledger *own, *rival;
	bool wins_ties;
};

static bool place_step(int64_t *step, const void *context)
{
	const struct placing *placing = context;

	*step = MIN(divide_down(*step, placing->factor) - placing->first, placing->last);
	return !placing->own ||
	       span_length(ledger_span_of(placing->own, *step)) + placing->wins_ties >
		       span_length(ledger_span_of(placing->rival, *step));
}

static void rewrite(struct ledger *ledger, struct placing placing)
{
	vec_for_each(book, &ledger->books) {
		if (!(*book)->plan.by_step)
			continue;

		scoped_free struct book *old = book_create(&(*book)->plan);
		SWAP(old->rows.rows, (*book)->rows.rows);
		SWAP(old->others.rows, (*book)->others.rows);
		ranking_forget_names(&(*book)->rows);
		ranking_forget_names(&(*book)->others);
		book_add(*book, old, place_step, &placing);
		book_clear(old);
	}
	ledger->steps.length *= placing.factor;
	ledger->recent_span = (struct span){ 0 };
	ledger_forget_rows(ledger);
}

static void lengthen(struct ledger *ledger, uint64_t length)
{
	if (length > ledger->steps.length)
		rewrite(ledger,
			(struct placing){ length / ledger->steps.length, .last = INT64_MAX });
}

void ledger_reach(struct ledger *ledger, uint64_t time)
{
	uint64_t length = ledger->steps.length;

	while (ledger->steps.most && (uint64_t)(ledger_step_at(ledger, time) -
						ledger_step_at(ledger, 0)) >= ledger->steps.most)
		ledger->steps.length *= ledger->steps.growth;
	SWAP(length, ledger->steps.length);
	lengthen(ledger, length);
}

void ledger_renumber(struct ledger *ledger, uint64_t length, int64_t last)
{
	uint64_t factor = length / ledger->steps.length;

	rewrite(ledger, (struct placing){ factor, divide_down(ledger_step_at(ledger, 0), factor),
					  .last = last });
}

bool ledger_admits_device(struct ledger *ledger, unsigned device)
{
	bool *is_admitted = vec_slot(&ledger->has_device, device);

	if (!*is_admitted && (!ledger->device_limit || ledger->devices < ledger->device_limit)) {
		*is_admitted = true;
		ledger->devices++;
	}
	ledger->lacks_devices |= !*is_admitted;
	return *is_admitted;
}

static struct span hull_of(struct span a, struct span b)
{
	return (struct span){ MIN(a.start, b.start), MAX(a.end, b.end) };
}

void ledger_merge(struct ledger *into, const struct ledger *from)
{
	struct placing placing = { 1, .last = INT64_MAX };
	struct ledger aligned = { .steps = from->steps, .covered = from->covered };

	if (from->has_begun && !into->has_begun) {
		into->steps = from->steps;
		into->covered = from->covered;
		into->entries = from->entries;
		into->has_begun = true;
	} else if (from->has_begun) {
		lengthen(into, from->steps.length);
		aligned.steps = into->steps;
		placing.factor = into->steps.length / from->steps.length;
		/* Of equals, the later one has seen the end of what was in flight. */
		if (!from->is_part && span_length(span_within(from->covered.start,
							      from->covered.end, into->covered))) {
			bool is_later = from->covered.end > into->covered.end;

			rewrite(into,
				(struct placing){ 1, 0, INT64_MAX, into, &aligned, !is_later });
			placing = (struct placing){ placing.factor, 0,	  INT64_MAX,
						    &aligned,	    into, is_later };
		}
	}
	for (size_t i = 0; i < into->books.count; i++)
		book_add(into->books.at[i], from->books.at[i],
			 into->books.at[i]->plan.by_step ? place_step : NULL, &placing);
	for (size_t device = 0; device < from->has_device.count; device++)
		if (from->has_device.at[device])
			ledger_admits_device(into, device);
	ledger_forget_rows(into);
	into->lacks_devices |= from->lacks_devices;
	if (!from->has_begun)
		return;
	into->covered = hull_of(into->covered, from->covered);
	into->entries = hull_of(into->entries, from->entries);
	ledger_reach(into, into->entries.end);
}
