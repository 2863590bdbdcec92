#include "ledger/breaches.h"

#include <argp.h>

#include "format/model/contents.h"

void breaches_take_option(struct breaches *breaches, const char *rule,
			  const struct argp_state *state)
{
	struct error err;

	if (objectives_add(&breaches->objectives, rule, &err) < 0)
		argp_error(state, "%s", err.text);
}

/* One that goes on from the window before is the same. */
void breaches_finish(struct breaches *breaches)
{
	for (size_t i = 0; i < breaches->objectives.count; i++) {
		struct breach *open = &breaches->open[i], *same = NULL;
		bool is_breached = objective_is_breached(&breaches->objectives.at[i], open->counts);

		open->objective = &breaches->objectives.at[i];
		for (size_t at = breaches->found.count;
		     is_breached && breaches->was_breached[i] && !same && at-- > 0;)
			same = breaches->found.at[at].objective == open->objective
				       ? &breaches->found.at[at]
				       : NULL;
		if (same && open->span.start <= same->span.end + OBJECTIVE_WINDOW) {
			same->span.end = open->span.end;
			objective_counts_add(&same->counts, open->counts);
		} else if (is_breached) {
			*vec_add(&breaches->found) = *open;
		}
		breaches->was_breached[i] = is_breached;
		*open = (struct breach){ 0 };
	}
}

static void count(struct breaches *breaches, size_t number, struct objective_counts counts,
		  struct span span)
{
	struct breach *open = &breaches->open[number];

	if (counts.slow)
		open->span = (struct span){ open->counts.slow ? MIN(open->span.start, span.start)
							      : span.start,
					    MAX(open->span.end, span.end) };
	objective_counts_add(&open->counts, counts);
	objective_counts_add(&breaches->totals[number], counts);
}

/* Fast calls are counted for nobody, so with a filter they are left out. */
static bool begins_to_count(struct breaches *breaches, struct owner owner, uint64_t time)
{
	if (time > breaches->window_end) {
		breaches_finish(breaches);
		breaches->window_end = add_saturating(time, OBJECTIVE_WINDOW);
	}
	return !breaches->chooser || filter_wants_owner(breaches->chooser, owner);
}

static void take_event(void *context, const struct event *event)
{
	struct breaches *breaches = context;

	if (event_is_block(event) ||
	    !begins_to_count(breaches, (struct owner){ event->task, event->origin }, event->time))
		return;
	for (size_t i = 0; i < breaches->objectives.count; i++)
		count(breaches, i,
		      objective_count_event(&breaches->objectives.at[i],
					    reader_info(breaches->scan->reader), event),
		      (struct span){ event_start(event), event->time });
}

static void take_request(void *context, const struct request *request)
{
	struct breaches *breaches = context;

	if (request_latency(request) == NO_TIME ||
	    !begins_to_count(breaches, request->owner, request->complete))
		return;
	for (size_t i = 0; i < breaches->objectives.count; i++) {
		const struct objective *objective = &breaches->objectives.at[i];
		struct span span = { objective->is_of_device_time
					     ? request->issue
					     : MIN(request->queue, request->issue),
				     request->complete };

		if (objective_takes_requests(objective, reader_info(breaches->scan->reader),
					     request->device, request->class))
			count(breaches, i,
			      (struct objective_counts){ 1, span_length(span) > objective->limit },
			      span);
	}
}

int breaches_attach(struct breaches *breaches, struct scan *scan, struct error *err)
{
	const struct trace_info *info = reader_info(scan->reader);

	breaches->scan = scan;
	for (size_t i = 0; i < breaches->objectives.count; i++)
		if (breaches->objectives.at[i].call &&
		    (trace_holds(info, HOLDS_HISTORY) || !info->operations.count))
			return fail(
				err, ENODATA,
				"this %s has no file operations to judge '%s' by; give that to the "
				"recorder, or use a rule on requests such as 'flush:p99>10ms'",
				trace_holds(info, HOLDS_HISTORY) ? "history" : "trace",
				breaches->objectives.at[i].typed);
	TRY(objectives_add(&breaches->objectives, info->objectives, err));
	if (breaches->objectives.count)
		scan_add_sink(scan, (struct scan_sink){
					    .event = take_event,
					    .request = scan_has_sums(scan) ? NULL : take_request,
					    .takes_ios_as_requests = true,
					    .ignores_block_events = true,
					    .context = breaches });
	return 0;
}
