#include "record/watch/watch.h"

#include "common/program.h"
#include "format/model/wait_reasons.h"
#include "record/changes.h"
#include "record/kernel/clock.h"
#include "record/watch/naming.h"

#define STEP NS_PER_S
#define DETAIL_TIME (3 * NS_PER_S)
#define BETWEEN_DETAILS (5 * NS_PER_S)
#define HOUR (3600 * NS_PER_S)
#define BETWEEN_LOOKS (HOUR / 6)
#define HANG_TIME NS_PER_S

/* After so many in a step, only a slower one is kept. */
#define SPANS_IN_A_STEP 8

int watch_start(struct watch *watch, struct error *err)
{
	kernel_row_vec none = { 0 };

	watch->step_start = watch->translator->objectives.judged_at =
		watch->translator->info->start_time;
	watch->step_end = watch->step_start + STEP;
	tables_turn(&watch->tables, &none);
	vec_free(&none);
	unseen_begin(&watch->unseen, watch->translator->info);
	/* It makes the start the trace's time zero, so that intervals of whole seconds are whole
	 * steps. */
	return step_write(&(struct step){ 0 }, watch->step_start, watch->step_start,
			  &watch->translator->names, watch->writer, err);
}

void watch_free(struct watch *watch)
{
	history_close(watch->history);
	tables_free(&watch->tables);
	dict_free(&watch->normals.of);
	dict_free(&watch->normals.paces);
	vec_free(&watch->hangs_seen);
	vec_free(&watch->unseen.disks);
}

uint64_t watch_due(const struct watch *watch)
{
	return watch->detail_end ? MIN(watch->detail_end, watch->step_end) : watch->step_end;
}

/* If there is any to spare. Returns whether it has begun. */
static int begin_detail(struct watch *watch, uint64_t now, struct error *err)
{
	uint64_t *oldest = &watch->details[watch->detail_count % DETAILS_IN_AN_HOUR];

	if (now < watch->next_detail || (*oldest && now - *oldest <= HOUR + DETAIL_TIME))
		return 0;
	TRY(write_change(watch->writer, CHANGE_DETAIL_BEGINS, 0, "the detail begins", err));
	watch->translator->detail_since = *oldest = now;
	probes_wake(watch->probes);
	watch->detail_count++;
	/* Just after the save, in which what is still in flight then shows. */
	watch->detail_end = kernel_now() + DETAIL_TIME;
	watch->next_detail = watch->detail_end + BETWEEN_DETAILS;
	return 1;
}

int watch_trigger(struct watch *watch, uint64_t since, const char *reason, struct error *err)
{
	uint64_t now = kernel_now();
	int has_detail = begin_detail(watch, now, err);

	TRY(has_detail);
	if (watch->flight)
		flight_trigger(watch->flight, now, since, reason);
	else if (has_detail)
		program_say("triggered: %s", reason);
	return write_change(watch->writer, CHANGE_TRIGGER, sub_saturating(now, since), reason, err);
}

static int trigger_for(struct watch *watch, uint64_t since, char *reason, struct error *err)
{
	scoped_free char *text = reason;

	return text ? watch_trigger(watch, since, text, err) : 0;
}

static char *judge_span(struct watch *watch, const struct event *span)
{
	const struct trace_info *info = watch->translator->info;
	bool is_of_storage =
		span->kind != EVENT_WAIT || wait_is_for_storage(span, wait_reason_of(span));

	if (span->error)
		return alloc_printf("an I/O on %s failed: %s",
				    device_title(&info->devices.at[span->device]),
				    strerror(-(int16_t)span->error));
	if (watch->options->trigger && span->duration > watch->options->trigger && is_of_storage)
		return alloc_printf("an I/O or a wait for one took %s",
				    text_duration(span->duration).text);
	return is_of_storage ? normals_judge_span(&watch->normals, info, span) : NULL;
}

static int take_spans(struct watch *watch, struct error *err)
{
	scoped_free char *reason = NULL;
	uint64_t since = 0;

	tables_take_spans(&watch->tables);
	vec_for_each(span, &watch->tables.spans) {
		uint64_t time = span->queued + span->served;
		bool is_kept = span->status || watch->spans_in_step < SPANS_IN_A_STEP ||
			       time > watch->longest_in_step;
		struct event event;

		if (span->pid == watch->probes->settings.recorder_pid ||
		    (!is_kept && time < watch->tables.state->alarm_after))
			continue;
		TRY(name_span(watch->translator, &watch->tables, span, &event, err));
		if (!reason && (reason = judge_span(watch, &event)))
			since = event_start(&event);
		/* The detail has it already. */
		if (!is_kept ||
		    (watch->detail_end && event_start(&event) >= watch->translator->detail_since))
			continue;
		watch->spans_in_step++;
		watch->longest_in_step = MAX(watch->longest_in_step, time);
		/* One that was held up on its way here must not break the trace's order. */
		event.time = MAX(event.time, drain_time(watch->drain));
		TRY(writer_add(watch->writer, &event, err));
	}
	watch->tables.spans.count = 0;
	return reason ? watch_trigger(watch, since, reason, err) : 0;
}

static int gather_step(struct watch *watch, const kernel_row_vec *rows, struct step *step,
		       struct error *err)
{
	vec_for_each(summed, rows) {
		struct step_row row;

		TRY(name_row(watch->translator, &watch->tables, summed, &row, err));
		step_add(step, &row);
	}
	step_fold(step);
	return 0;
}

static int tend_objectives(struct watch *watch, const struct step *step, uint64_t end,
			   struct error *err)
{
	struct watched_objectives *watched = &watch->translator->objectives;

	if (objectives_take_step(watched, watch->translator->info, step) &&
	    end >= watch->next_look) {
		watch->next_look = end + BETWEEN_LOOKS;
		TRY(begin_detail(watch, kernel_now(), err));
	}
	if (end - watched->judged_at < OBJECTIVE_WINDOW)
		return 0;
	watched->judged_at = end;
	return trigger_for(watch, end - OBJECTIVE_WINDOW, objectives_judge(watched, false), err);
}

static int end_step(struct watch *watch, uint64_t end, struct error *err)
{
	const struct trace_info *info = watch->translator->info;
	scoped(step_free) struct step step = { 0 };
	kernel_row_vec rows = { 0 };
	disk_line_vec lines = { 0 };

	diskstats_read(&lines);

	uint64_t start = watch->step_start, lost = tables_turn(&watch->tables, &rows);
	int result = gather_step(watch, &rows, &step, err);

	unseen_check(&watch->unseen, info, &lines, &step);
	tables_choose_programs(watch->probes, &rows);
	vec_free(&lines);
	vec_free(&rows);
	TRY(result);
	TRY(drain_note_loss(watch->drain, lost, err));
	TRY(step_write(&step, start, end, &watch->translator->names, watch->writer, err));
	if (watch->history)
		TRY(history_add(watch->history, &step, start, end, drain_totals(watch->drain).lost,
				err));
	watch->step_start = end;
	watch->spans_in_step = 0;
	watch->longest_in_step = 0;
	TRY(trigger_for(watch, start, normals_judge_step(&watch->normals, info, &step), err));
	return tend_objectives(watch, &step, end, err);
}

int watch_take(struct watch *watch, bool is_last, struct error *err)
{
	uint64_t now = kernel_now();

	TRY(take_spans(watch, err));
	if (now < watch->step_end && !is_last)
		return 0;

	/* After a pause of the recorder itself, one step covers all of it. */
	uint64_t end = is_last ? now : now - (now - watch->step_end) % STEP;
	watch->step_end = end + STEP;
	TRY(end_step(watch, MAX(end, drain_time(watch->drain)), err));
	return 1;
}

static int look_for_hangs(struct watch *watch, struct error *err)
{
	struct worst worst = watch->translator->worst;
	uint64_t now = kernel_now(),
		 limit = watch->options->trigger ? watch->options->trigger : HANG_TIME;

	watch->translator->worst = (struct worst){ 0 };
	if (worst.stuck_since > watch->stuck_seen_until) {
		watch->stuck_seen_until = sub_saturating(now, limit);
		TRY(trigger_for(watch, worst.stuck_since,
				alloc_printf("a file operation has waited for %s",
					     text_duration(now - worst.stuck_since).text),
				err));
	}
	for (size_t i = 0; i < watch->readings->devices.count; i++) {
		uint64_t progress = watch->readings->devices.at[i].last_progress,
			 *seen = vec_slot(&watch->hangs_seen, i);

		if (!progress || progress == *seen ||
		    !watch->readings->devices.at[i].stored.of[KERNEL_IN_FLIGHT] ||
		    sub_saturating(watch->readings->read_at, progress) < HANG_TIME)
			continue;
		*seen = progress;
		TRY(trigger_for(watch, progress,
				alloc_printf("%s has completed nothing for %s",
					     device_title(&watch->translator->info->devices.at[i]),
					     text_duration(now - progress).text),
				err));
	}
	return 0;
}

int watch_tend(struct watch *watch, struct error *err)
{
	TRY(drain_note_unseen(watch->drain, watch->unseen.count, err));
	TRY(look_for_hangs(watch, err));
	if (!watch->detail_end || kernel_now() < watch->detail_end)
		return 0;
	watch->detail_end = 0;
	probes_rest(watch->probes);
	TRY(write_change(watch->writer, CHANGE_DETAIL_ENDS, 0, "the detail ends", err));
	return trigger_for(watch, watch->translator->detail_since,
			   objectives_judge(&watch->translator->objectives, true), err);
}
