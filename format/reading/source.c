#include "format/reading/source.h"

#include <stdarg.h>

#include "format/model/contents.h"

/* A file of rubbish must not bury the terminal. */
#define DAMAGE_REPORT_LIMIT 20
#define WARNINGS_KEPT 30

void source_destroy(struct source *source)
{
	input_close(&source->input);
	free(source->state);
	free(source);
}

static void warn_with(struct trace *trace, const char *format, va_list args)
{
	struct error message;

	vsnprintf(message.text, sizeof(message.text), format, args);
	if (!trace->options.warn || !trace_info_will_change(&trace->info))
		return;
	trace->options.warn(message.text);
	if (trace->warnings.count < WARNINGS_KEPT)
		*vec_add(&trace->warnings) = alloc_string(message.text);
}

void trace_warn(struct trace *trace, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	warn_with(trace, format, args);
	va_end(args);
}

void trace_lacks(struct trace *trace, const char *format, ...)
{
	struct error message;
	va_list args;

	va_start(args, format);
	vsnprintf(message.text, sizeof(message.text), format, args);
	va_end(args);
	if (!trace->lack)
		trace->lack = text_printable(message.text);
}

void trace_damaged(struct trace *trace, const char *format, ...)
{
	va_list args;

	trace->totals.damaged = true;
	if (trace->damage_reports > DAMAGE_REPORT_LIMIT)
		return;
	if (trace->damage_reports++ == DAMAGE_REPORT_LIMIT) {
		trace_warn(trace, "there is more damage, which is not listed");
		return;
	}
	va_start(args, format);
	warn_with(trace, format, args);
	va_end(args);
}

struct event gap_between(uint64_t from, uint64_t to)
{
	return (struct event){
		.kind = EVENT_LOSS,
		.time = from,
		.duration = sub_saturating(to, from),
		.lost_cpu = NO_CPU,
		.lost_cause = LOSS_DAMAGE,
		.task = &no_task,
		.device = NO_DEVICE,
		.cpu = NO_CPU,
	};
}

static void add_alone(struct merge *merge, struct event event)
{
	struct batch *batch = merge_new_batch(merge);

	*vec_add(&batch->events) = event;
	merge_add_batch(merge, batch);
}

void trace_add_gap(struct merge *merge, unsigned cpu, uint64_t from, uint64_t to, uint64_t count)
{
	struct event gap = gap_between(from, to);

	gap.lost = count;
	gap.lost_cpu = cpu < LIMIT_CPUS ? cpu : NO_CPU;
	add_alone(merge, gap);
}

void trace_add_gap_of_losses(struct trace *trace)
{
	struct event gap = gap_between(0, UINT64_MAX);

	gap.lost_kind = EVENT_LOSS;
	add_alone(trace->merge, gap);
	contents_derive(&trace->info);
	trace->info.holds &= ~(uint64_t)HOLDS_LOSSES;
}

void source_cut_short(struct source *source, struct merge *merge, uint64_t time, const char *how)
{
	trace_damaged(source->trace, "%s %s; it was read up to byte %llu", source->input.path, how,
		      (unsigned long long)source->input.offset);
	trace_add_gap(merge, source->name.family == CONTENT_OTHER ? NO_CPU : source->name.stream,
		      MAX(time, source->covers_from), source->covers_until, 0);
}

int source_fail(const struct source *source, int result, struct error *err)
{
	if (result < 0) {
		struct error cause = *err;

		error_set(err, "%s: %s", source->input.path, cause.text);
	}
	return result;
}

int source_check_memory(const struct source *source, const struct merge *merge, struct error *err)
{
	const struct trace *trace = source->trace;
	uint64_t allowance = memory_allowance(trace->totals.bytes_read);

	if (merge_memory(merge) + names_memory(&trace->names) <= allowance)
		return 0;
	return fail(err, E2BIG, "%s: its %s would take over %s, which is the limit for %s of trace",
		    source->input.path,
		    merge_memory(merge) > allowance / 2 ? "overlapping chunks" : "distinct names",
		    text_size(allowance).text, text_size(trace->totals.bytes_read).text);
}

bool source_may_wait(const struct source *source)
{
	const struct reader_options *options = &source->trace->options;

	return !options->idle || options->idle(options->context, source->supplier.floor);
}

bool sources_share_set(const struct source *a, const struct source *b)
{
	return a->name.family != CONTENT_OTHER && a->name.family == b->name.family &&
	       a->name.base_size == b->name.base_size &&
	       !strncmp(a->input.path, b->input.path, a->name.base_size);
}
