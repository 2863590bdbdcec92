/* What no percentile shows, and so no rule would catch: failures, hangs and a full disk. */
#include <math.h>

#include "analyze/diff/diff.h"
#include "format/model/failures.h"

/* What ends after all has still hung, if it took so many times as long as any of A's. */
#define STALL_FACTOR 10

static void add_trouble(struct mishaps *mishaps, const struct scan *scan,
			const struct trouble *trouble)
{
	*vec_add(&mishaps->all) = (struct mishap){ .text = scan_describe_trouble(scan, trouble),
						   .count = trouble->count,
						   .kind = trouble->kind,
						   .error = trouble->error };
}

static void note_call(void *context, const struct event *event)
{
	struct mishaps *mishaps = context;

	if (event_is_operation(event) && event->device != NO_DEVICE &&
	    !call_may_await_peer(event) && !(event->flags & FLAG_SUBMISSION_ONLY))
		mishaps->longest_call = MAX(mishaps->longest_call, event->duration);
}

void mishaps_attach(struct mishaps *mishaps, struct scan *scan)
{
	scan_add_sink(scan, (struct scan_sink){ .event = note_call, .context = mishaps });
}

void mishaps_gather(struct mishaps *mishaps, struct scan *scan, const struct meter *meter)
{
	const struct reader *reader = scan->reader;
	trouble_vec troubles = { 0 };

	scan_list_all_troubles(scan, &troubles);
	vec_for_each(trouble, &troubles)
		add_trouble(mishaps, scan, trouble);
	vec_free(&troubles);
	for (unsigned device = 0; device < reader_info(reader)->devices.count; device++)
		for (int class = 0; class < CLASS_OTHER; ++class) {
			struct load load =
				meter_load(meter, device, meter_class(meter, device, class));

			mishaps->ios += load.layer->completed;
			/* A large discard may well take seconds. */
			if (class != CLASS_DISCARD)
				mishaps->longest = MAX(mishaps->longest, load.stays->max);
		}
	/* Damage has an exit status of its own. */
	mishaps->may_hide_some = !reader_totals(reader)->damaged &&
				 (!reader_is_complete(reader) || reader_lack(reader));
}

void mishaps_free(struct mishaps *mishaps)
{
	vec_for_each(mishap, &mishaps->all)
		free(mishap->text);
	vec_free(&mishaps->all);
}

static double count_alike(const struct mishaps *mishaps, const struct mishap *example)
{
	double count = 0;

	vec_for_each(mishap, &mishaps->all)
		if (mishap->kind == example->kind && mishap->error == example->error)
			count += (double)mishap->count;
	return count;
}

/* Beyond what A's own failures would come to in as many I/Os, and beyond chance. */
static bool is_new(const struct mishaps *a, const struct mishaps *b, const struct mishap *failure)
{
	double expected = count_alike(a, failure) * (double)MAX(b->ios, 1) / (double)MAX(a->ios, 1);

	return count_alike(b, failure) > expected + 3 * sqrt(expected);
}

static bool test_stall(struct gate *gate, const char *what, uint64_t of_a, uint64_t of_b)
{
	bool is_stall = of_b >= HANG_AGE && of_b / STALL_FACTOR >= of_a;

	if (is_stall)
		*vec_add(&gate->broken) =
			alloc_printf("by a hang in B. %s %s, and in A none over %s.", what,
				     text_duration(of_b).text, text_duration(of_a).text);
	return is_stall;
}

void gate_test_mishaps(struct gate *gate, const struct mishaps *a, const struct mishaps *b)
{
	if (!gate->rules.count)
		return;
	vec_for_each(mishap, &b->all)
		if (!mishap->error)
			*vec_add(&gate->broken) = alloc_printf("by a hang in B. %s", mishap->text);
		else if (error_is_of_room(mishap->error))
			*vec_add(&gate->broken) =
				alloc_printf("by a full disk in B. %s", mishap->text);
		else if (is_new(a, b, mishap))
			*vec_add(&gate->broken) =
				alloc_printf("by new errors in B. %s", mishap->text);
	if (!test_stall(gate, "A request was on its device for", a->longest, b->longest) &&
	    a->longest_call)
		test_stall(gate, "A file operation took", a->longest_call, b->longest_call);
	if (b->may_hide_some)
		*vec_add(&gate->broken) = alloc_string(
			"by a gap in B. It is incomplete, so it could hide a hang or an error.");
}
