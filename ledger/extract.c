#include "ledger/extract.h"

#include "format/model/wait_reasons.h"
#include "scan/scan.h"

#define BOOK_BUDGET (12 * MIB)

/* A row matters for how often its owner waited, how long, or for how much. */
static uint64_t weigh(const struct row *row, const struct book *book)
{
	(void)book;
	return row->sums.count + row->sums.times[TIME_WHOLE].sum / NS_PER_MS +
	       figures_bytes(&row->sums) / (64 * KIB);
}

void extract_open_books(struct ledger *ledger)
{
	for (enum subject subject = SUBJECT_REQUESTS; subject < SUBJECT_END; subject++)
		ledger_open_book(ledger,
				 (struct book_plan){ subject, .owner = OWNER_PARTY,
						     .by_device = true, .by_class = true,
						     .by_step = true, .has_times = true,
						     .has_bytes = subject == SUBJECT_REQUESTS,
						     .has_flight = subject == SUBJECT_REQUESTS,
						     .budget = BOOK_BUDGET, .weigh = weigh });
}

void amounts_add(struct amounts *sum, const struct amounts *more)
{
	sum->count += more->count;
	sum->bytes += more->bytes;
	sum->time += more->time;
	sum->queued += more->queued;
	sum->served += more->served;
	sum->flight += more->flight;
	sum->requests += more->requests;
	sum->longest = MAX(sum->longest, more->longest);
	sum->quiet = MAX(sum->quiet, more->quiet);
	sum->length += more->length;
	sum->threads |= more->threads;
}

static const char *intern(const struct extract *extract, const char *text)
{
	return names_text(extract->names, text, strlen(text));
}

static const struct party *party_of(struct extract *extract, struct party party)
{
	party.comm = intern(extract, party.comm);
	party.cgroup = intern(extract, party.cgroup);
	extract->parties.value_size = sizeof(party);
	return memcpy(dict_slot(&extract->parties, &party, sizeof(party)), &party, sizeof(party));
}

static void add_tally(struct extract *extract, struct series_key key, struct tally more)
{
	extract->series.value_size = sizeof(struct series);

	struct series *series = dict_slot(&extract->series, &key, sizeof(key));
	series->key = key;
	if (!series->tallies.count ||
	    series->tallies.at[series->tallies.count - 1].step != more.step)
		*vec_add(&series->tallies) = (struct tally){ more.step, .example = more.example };

	struct tally *tally = &series->tallies.at[series->tallies.count - 1];
	if (more.sums.longest > tally->sums.longest && more.example.pid)
		tally->example = more.example;
	amounts_add(&tally->sums, &more.sums);
	if (more.sums.count || more.sums.requests)
		tally->sums.length = (double)MAX(span_length(extract->steps.at[more.step]), 1);
}

static struct example example_of(const struct extract *extract, struct owner owner)
{
	const struct origin *origin = owner.origin ? owner.origin : &no_origin;

	if (!owner.task)
		return (struct example){ no_name, no_name, no_name, no_name, 0, 0 };
	return (struct example){ intern(extract, owner_container(owner)),
				 intern(extract, origin->path),
				 intern(extract, origin->kernel_stack),
				 intern(extract, origin->limit),
				 task_process(owner.task),
				 origin->other ? task_process(origin->other) : 0 };
}

struct placed_row {
	const struct row *row;
	enum subject subject;
};

static void add_row(struct extract *extract, struct placed_row placed, unsigned device)
{
	const struct ranking_key *names = &placed.row->ranked.key;
	const struct figures *sums = &placed.row->sums;
	const struct time_sums *times = sums->times;
	const struct party *party = party_of(
		extract,
		(struct party){ names->names[0], names->names[1], !!(names->flags & MARK_SELECTED),
				.is_kernel = comm_is_of_kernel(names->names[0]) });
	struct series_key key = { party,
				  intern(extract, names->names[2]),
				  device,
				  placed.subject,
				  names->class,
				  extract->ignores_calls ? 0 : names->flags & MARK_CALL,
				  names->flags & MARK_INFERRED ||
					  2 * sums->inferred > sums->count };
	struct tally tally = { extract->steps.count - 1,
			       { (double)times[TIME_WHOLE].count, (double)figures_bytes(sums),
				 (double)times[TIME_WHOLE].sum, (double)times[TIME_QUEUED].sum,
				 (double)times[TIME_SERVED].sum, (double)sums->in_flight,
				 .longest = (double)times[TIME_WHOLE].longest,
				 .quiet = (double)times[TIME_QUIET].longest,
				 .threads = placed.row->threads },
			       example_of(extract, placed.row->example) };
	struct series_key all_waits = { party, no_name, device, SUBJECT_WAITS, .class = ALL_WAITS };

	/* A watch counts all deletions without their times, and its detail repeats some. */
	if (key.subject == SUBJECT_CALLS && sums->untimed &&
	    (key.class == EVENT_FILE_UNLINK || key.class == EVENT_FILE_TRUNCATE))
		tally.sums.count = (double)sums->untimed;
	add_tally(extract, key, tally);
	if (key.subject == SUBJECT_WAITS && !key.call && !(names->flags & MARK_KERNEL) &&
	    key.class != REASON_OTHER && key.class != REASON_PEER && key.class != REASON_CPU_WAIT)
		add_tally(extract, all_waits, tally);
	else if (key.subject == SUBJECT_REQUESTS && !key.is_inferred && tally.sums.count)
		add_tally(extract, all_waits,
			  (struct tally){
				  tally.step, { .requests = tally.sums.count }, tally.example });
}

/* Within a step the order is that of the names, so that it does not depend on how the pass was cut.
 */
static int by_step(const void *left, const void *right)
{
	const struct placed_row *a = left, *b = right;
	const struct ranking_key *first = &a->row->ranked.key, *second = &b->row->ranked.key;
	int order = COMPARE(first->step, second->step);

	for (size_t i = 0; !order && i < RANKING_NAMES; i++)
		order = strcmp(first->names[i], second->names[i]);
	if (!order)
		order = COMPARE(a->subject, b->subject);
	return order ? order
		     : memcmp(&first->flags, &second->flags,
			      sizeof(*first) - offsetof(struct ranking_key, flags));
}

void extract_add(struct extract *extract, const struct ledger *ledger, uint64_t longest_step,
		 const u32_vec *devices)
{
	VEC(struct placed_row) rows = { 0 };

	vec_for_each(book, &ledger->books)
		for (const struct ranking *table = &(*book)->rows; table <= &(*book)->others;
		     table++)
			book_for_each(row, table)
				*vec_add(&rows) = (struct placed_row){ row, (*book)->plan.subject };
	vec_sort(&rows, by_step);
	vec_for_each(placed, &rows) {
		const struct ranking_key *key = &placed->row->ranked.key;
		struct span span = ledger_span_of(ledger, key->step);
		uint64_t before = extract->steps.count > extract->baseline_steps
					  ? extract->steps.at[extract->steps.count - 1].end
					  : 0;

		if (placed == rows.at || key->step != placed[-1].row->ranked.key.step)
			*vec_add(&extract->steps) = (struct span){
				MIN(span.start,
				    MAX(before, sub_saturating(span.end, longest_step))),
				span.end
			};
		add_row(extract, *placed,
			!devices		       ? key->device
			: key->device < devices->count ? devices->at[key->device]
						       : NO_DEVICE);
	}
	vec_free(&rows);
}

void extract_learn_stacks(struct extract *extract, const struct scan *scan)
{
	const struct trace_info *info = reader_info(scan->reader);

	for (unsigned index = 0; index < info->devices.count; index++) {
		struct stack *stack = vec_slot(&extract->stacks, index);

		stack->devices.count = 0;
		*vec_add(&stack->devices) = index;
		vec_for_each(lower, &info->devices.at[index].lower)
			trace_info_list_stack(info, *lower, &stack->devices);
		for (size_t at = 0;
		     !info->devices.at[index].lower.count && at < stack->devices.count; at++)
			for (uint64_t bits =
				     tracker_device_notes(scan->tracker, stack->devices.at[at])
					     .passes_to;
			     bits; bits &= bits - 1)
				trace_info_list_stack(
					info, info->devices.at[__builtin_ctzll(bits)].number,
					&stack->devices);
		stack->is_volume = stack->devices.count > 1;
		trace_info_list_stack(info, info->devices.at[index].backing, &stack->devices);
	}
}

void extract_add_unrecorded(struct extract *extract, const char *name, unsigned device,
			    struct span span, struct amounts sums)
{
	struct series_key key = { party_of(extract,
					   (struct party){ name, no_name, .is_unrecorded = true }),
				  no_name, device, SUBJECT_REQUESTS, .class = CLASS_WRITE };

	for (size_t step = extract->baseline_steps; step < extract->steps.count; step++) {
		double share = (double)span_length(
				       span_within(span.start, span.end, extract->steps.at[step])) /
			       (double)MAX(span_length(span), 1);

		if (share > 0)
			add_tally(extract, key,
				  (struct tally){ step,
						  { share * sums.count, share * sums.bytes,
						    share * sums.time, .served = share * sums.time,
						    .flight = share * sums.time },
						  example_of(extract, (struct owner){ 0 }) });
	}
}

struct dropping {
	size_t first, end;
};

static bool drop_tallies(struct dict_entry *entry, void *context)
{
	const struct dropping *dropped = context;
	struct series *series = dict_value(entry);
	size_t kept = 0;

	vec_for_each(tally, &series->tallies) {
		if (tally->step >= dropped->first && tally->step < dropped->end)
			continue;
		tally->step -= tally->step >= dropped->end ? dropped->end - dropped->first : 0;
		series->tallies.at[kept++] = *tally;
	}
	series->tallies.count = kept;
	if (!kept)
		vec_free(&series->tallies);
	return kept;
}

void extract_drop(struct extract *extract, size_t first, size_t end)
{
	if (first >= end)
		return;
	dict_retain(&extract->series, drop_tallies, &(struct dropping){ first, end });
	memmove(extract->steps.at + first, extract->steps.at + end,
		(extract->steps.count - end) * sizeof(struct span));
	extract->steps.count -= end - first;
}

void extract_free(struct extract *extract)
{
	extract_drop(extract, 0, extract->steps.count);
	dict_free(&extract->series);
	dict_free(&extract->parties);
	vec_free(&extract->steps);
	vec_for_each(stack, &extract->stacks)
		vec_free(&stack->devices);
	vec_free(&extract->stacks);
}
