/* The lines of --all: events that blkparse does not have. */
#include <inttypes.h>

#include "format/model/names.h"
#include "format/model/wait_reasons.h"
#include "parse/line.h"

static void print_loss(const struct event *loss, byte_vec *out)
{
	static const char *const causes[LOSS_CAUSE_COUNT] = {
		"unknown cause",
		"ring overflow",
		"skipped program",
		"damaged or missing file",
		"not shown to BPF, at some time before",
		"the file of a rename or an unlink was not found",
	};

	if (loss->lost)
		bytes_printf(out, "%" PRIu64 " event%s lost", loss->lost,
			     loss->lost == 1 ? "" : "s");
	else
		bytes_printf(out, "events lost");
	if (loss->lost_cpu != NO_CPU)
		bytes_printf(out, " on CPU %u", loss->lost_cpu);
	if (event_end_time(loss) == UINT64_MAX)
		bytes_printf(out, " from here on");
	else
		bytes_printf(out, " within %s", text_duration(loss->duration).text);
	bytes_printf(out, " (%s)",
		     causes[loss->lost_cause < LOSS_CAUSE_COUNT ? loss->lost_cause : 0]);
}

static void print_message(const struct event *event, byte_vec *out)
{
	scoped_free char *text = event_message(event);

	bytes_append(out, text, strlen(text));
}

static void print_change(const struct event *event, byte_vec *out)
{
	static const char *const changes[CHANGE_END] = {
		"changed",	 "resized",	  "replaced",  "renamed", "mounted", "unmounted",
		"clock stepped", "repartitioned", "triggered", "detail",  "detail"
	};

	bytes_printf(out, "     0  c   N %s%s",
		     changes[event->change < CHANGE_END ? event->change : 0],
		     event->payload ? ": " : "");
	if (event->payload)
		print_message(event, out);
}

static void print_call(const struct event *event, byte_vec *out)
{
	bytes_printf(out, "%s",
		     event->flags & FLAG_DATA_SYNC ? "fdatasync" : call_name(event->kind));
	if (kind_of(event)->moves_data)
		bytes_printf(out, " %" PRIu64 " + %u%s", event->offset, event->bytes,
			     event->flags & FLAG_DIRECT ? " direct" : "");
	else if (event->kind == EVENT_FILE_ALLOCATE)
		bytes_printf(out, " %" PRIu64 " + %" PRIu64, event->offset, event->allocated);
	else if (kind_of(event)->has_offset)
		bytes_printf(out, " %" PRIu64, event->offset);
	if (event->flags & FLAG_ASYNC)
		bytes_printf(out, " async");
	if (event->flags & FLAG_SUBMISSION_ONLY)
		bytes_printf(out, " submitted");
	if (event->flags & FLAG_INNER)
		bytes_printf(out, " inner");
	if (event->kind == EVENT_FILE_SYNC && event->transaction)
		bytes_printf(out, " transaction %" PRIu64, event->transaction - 1);
	bytes_printf(out, " = %" PRId64, call_result(event));
}

static void print_span(const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;
	const char *phase = event->journal == JOURNAL_XFS ? "log-force"
							  : commit_phase_name(event->commit_phase);

	bytes_printf(out, " %5u  %c   N ", event->task->tid,
		     event_is_call(event)	     ? 'f'
		     : event->kind == EVENT_THROTTLE ? 't'
						     : 'j');
	if (event_is_call(event))
		print_call(event, out);
	else if (event->kind == EVENT_THROTTLE)
		bytes_printf(out, "throttled");
	else
		bytes_printf(out, "commit %" PRIu64 "%s%s", event->transaction - 1,
			     *phase ? " " : "", phase);
	bytes_printf(out, " (%8" PRIu64 ") %s", event->duration, line->thread->label);
	if (*event_path(event)) {
		scoped_free char *path = text_printable(event_path(event));

		bytes_printf(out, " %s", path);
	}
	if (*event_destination(event)) {
		scoped_free char *path = text_printable(event_destination(event));

		bytes_printf(out, " -> %s", path);
	}
}

static void print_wait(const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;
	const struct origin *origin = event->origin ? event->origin : &no_origin;
	scoped(bytes_free) byte_vec text = { 0 };

	bytes_printf(&text, "%s (%8" PRIu64 ")", kind_of(event)->name, event->duration);
	bytes_printf(&text, " [%s]", event->task->comm);
	if (call_name(event->call_kind))
		bytes_printf(&text, " in %s", call_name(event->call_kind));
	if (event->kind != EVENT_STUCK)
		bytes_printf(&text, " runnable %" PRIu64, event->runnable);
	if (*origin->kernel_stack)
		bytes_printf(&text, " at %s", wait_place(origin->kernel_stack).text);
	if (origin->other)
		bytes_printf(&text, " %s %s/%u",
			     event->wait_flags & WAIT_OTHER_RAN ? "after" : "woken during",
			     origin->other->comm, origin->other->tid);
	if (*origin->limit)
		bytes_printf(&text, "; %s", origin->limit);

	scoped_free char *printable = text_printable((char *)text.at);
	bytes_printf(out, " %5u  w   N %s", event->task->tid, printable);
}

static void print_fast_calls(const struct event *event, byte_vec *out)
{
	const char *name = call_name(event->call_kind);

	bytes_printf(out, "     0  f   N %" PRIu64 " fast %s calls under %" PRIu64 " us",
		     event->calls, name ? name : "?", UINT64_C(2) << event->latency_bucket % 63);
}

static void print_tracepoint(struct line_cache *cache, const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;
	const struct tracepoint_info *known =
		event->tracepoint < line->info->tracepoints.count
			? &line->info->tracepoints.at[event->tracepoint]
			: NULL;
	scoped_free char *decoded = tracepoint_decode(&cache->tracepoints, event);
	scoped_free char *raw =
		alloc_printf("%s:%s: %s", known && known->system ? known->system : "?",
			     known && known->name ? known->name : "?", decoded ? decoded : "");
	scoped_free char *text = text_printable(raw);

	bytes_printf(out, " %5u  e   N %s", event->task->tid, text);
	if (!decoded)
		line_print_payload(event, out);
}

void line_print_extra(struct line_cache *cache, const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;

	line_print_start(cache, line, out);
	if (event->kind == EVENT_MESSAGE) {
		bytes_printf(out, "     0  m   N ");
		print_message(event, out);
	} else if (event->kind == EVENT_LOSS) {
		bytes_printf(out, "     0  l   N ");
		print_loss(event, out);
	} else if (event->kind == EVENT_CHANGE) {
		print_change(event, out);
	} else if (event->kind == EVENT_TRACEPOINT) {
		print_tracepoint(cache, line, out);
	} else if (event->kind == EVENT_SYSTEM_SAMPLE) {
		bytes_printf(out, "     0  s   N tasks sampled");
	} else if (event->kind == EVENT_FAST_CALLS) {
		print_fast_calls(event, out);
	} else if (event_is_wait(event)) {
		print_wait(line, out);
	} else if (event_is_of_filesystem(event)) {
		print_span(line, out);
	} else {
		bytes_printf(out, " %5u  ?   N action %" PRIu64 " ", event->task->tid,
			     event->kind == EVENT_OTHER_BLOCK ? event->classic_code : event->kind);
		line_print_payload(event, out);
	}
	bytes_append(out, "\n", 1);
}
