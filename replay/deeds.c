#include "replay/deeds.h"

#include "format/model/contents.h"
#include "format/model/kernel_threads.h"
#include "format/model/wait_reasons.h"

struct collector {
	const struct plan *plan;
	struct scan scan;
	struct forecasts *forecasts;
	deed_vec *deeds;
	struct dict files;
	VEC(uint16_t) routes; /* by device, from 1 */
};

static int refuse(struct error *err)
{
	return fail(err, E2BIG,
		    "--pace threads takes at most %s I/Os and operations; choose a span with "
		    "--since and --until",
		    text_count(LIMIT_DEEDS).text);
}

static void add(struct collector *collector, struct deed deed)
{
	if (collector->deeds->count >= LIMIT_DEEDS)
		scan_fail(&collector->scan, refuse(&collector->scan.err));
	else
		*vec_add(collector->deeds) = deed;
}

static bool is_sync(unsigned kind)
{
	return class_of_span(&(struct event){ .kind = kind }) == CLASS_FLUSH;
}

static void add_io(struct collector *collector, const struct io *io, enum layer layer,
		   uint64_t start)
{
	unsigned route = *vec_slot(&collector->routes, io->device);
	const struct task *task = io->initiator ?: io->submitter;
	bool is_timed = io->outcome == OUTCOME_DONE && time_between(start, io->complete) != NO_TIME;

	if (!route || collector->plan->routes.at[route - 1].layer != layer || start == NO_TIME)
		return;

	struct deed deed = { { start, is_timed ? io->complete : start },
			     io->sector,
			     io->bytes,
			     io->flags,
			     task->tid,
			     io->owner.task->tid,
			     .route = route - 1,
			     .was_merged = layer == LAYER_QUEUED && io->steps.merge != NO_TIME,
			     .is_of_kernel = comm_is_of_kernel(task->comm),
			     .is_of_jbd2 = comm_is_of_journal(task->comm) };
	/* A fast call is not recorded, so its I/O stands for it. Every sync is. */
	if (is_timed && !deed.is_of_kernel && !is_sync(io->call_kind))
		deed.forecast = forecasts_number(collector->forecasts, task->comm,
						 call_name(io->call_kind) ?: class_name(io->class));
	add(collector, deed);
}

static void on_io(void *context, const struct io *io)
{
	add_io(context, io, LAYER_QUEUED, io->queue);
}

static void on_request(void *context, const struct request *request)
{
	add_io(context,
	       &(struct io){ .complete = request->complete,
			     .sector = request->sector,
			     .owner = request->owner,
			     .submitter = request->owner.task,
			     .bytes = request->bytes,
			     .flags = request->flags,
			     .device = request->device,
			     .class = request->class,
			     .outcome = request->outcome },
	       LAYER_ISSUED, request->issue);
}

static void on_event(void *context, const struct event *event)
{
	struct collector *collector = context;
	unsigned route =
		event->device == NO_DEVICE ? 0 : *vec_slot(&collector->routes, event->device);
	struct deed deed = { { event_start(event), event->time },
			     .tid = event->task->tid,
			     .route = route - 1 };
	enum wait_reason reason = event->kind == EVENT_WAIT ? wait_reason_of(event) : REASON_OTHER;

	if (!route || event->flags & FLAG_ASYNC ||
	    (event->kind != EVENT_COMMIT && comm_is_of_kernel(event->task->comm)))
		return;
	if (event->kind == EVENT_COMMIT && event->journal != JOURNAL_BTRFS) {
		deed.kind = DEED_COMMIT;
		deed.is_of_jbd2 = event->journal == JOURNAL_JBD2;
	} else if (event_is_operation(event)) {
		deed.kind = DEED_CALL;
		deed.forecast = forecasts_number(collector->forecasts, event->task->comm,
						 call_name(event->kind));
		deed.is_sync = is_sync(event->kind);
		deed.syncs_all = event->kind == EVENT_FILE_SYNC_ALL ||
				 event->kind == EVENT_FILE_SYNC_FILESYSTEM;
		if (deed.is_sync)
			deed.file = 1 + dict_add(&collector->files, event_path(event),
						 strlen(event_path(event)))
						->index;
		collector->forecasts->has_syncs |= deed.is_sync;
	} else if (event_is_call(event) ||
		   (reason == REASON_JOURNAL && !is_sync(event->call_kind))) {
		deed.kind = DEED_JOURNAL_WAIT;
	} else if (reason == REASON_LEADER && wait_waker(event, reason)) {
		deed.kind = DEED_FOLLOWING;
		deed.other = wait_waker(event, reason)->tid;
	} else {
		return;
	}
	add(collector, deed);
}

static int by_end(const void *left, const void *right)
{
	const struct deed *a = left, *b = right;

	return COMPARE(a->span.end, b->span.end) ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->span.start, b->span.start);
}

static void collector_free(struct collector *collector)
{
	scan_close(&collector->scan);
	dict_free(&collector->files);
	vec_free(&collector->routes);
}

int deeds_collect(deed_vec *deeds, struct forecasts *forecasts, const struct plan *plan,
		  struct error *err)
{
	scoped(collector_free) struct collector collector = { plan, .forecasts = forecasts,
							      .deeds = deeds };

	if (plan->ios > LIMIT_DEEDS)
		return refuse(err);

	vec_for_each(route, &plan->routes)
		*vec_slot(&collector.routes, route->device) = route - plan->routes.at + 1;
	TRY(scan_open_again(&collector.scan, &plan->options->traces, &plan->options->filter, err));
	scan_add_sink(&collector.scan, (struct scan_sink){ .io = on_io,
							   .request = on_request,
							   .event = on_event,
							   .ignores_block_events = true,
							   .context = &collector });
	TRY(scan_run(&collector.scan, err));
	forecasts->has_operations =
		trace_holds_calls(reader_info(collector.scan.reader), EVENT_FILE_SYNC);
	vec_sort(deeds, by_end);
	return 0;
}
