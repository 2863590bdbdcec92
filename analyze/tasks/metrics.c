#include "analyze/tasks/metrics.h"

struct task_key {
	uint64_t start;
	uint32_t id, is_thread;
};

static struct task_key key_of(const struct task_sample *sample)
{
	return (struct task_key){ sample->start, sample->task->tid, sample->is_thread };
}

static void add_io(struct dict *totals, struct task_key key, const struct io *io)
{
	totals->value_size = sizeof(struct task_io);

	struct task_io *sum = dict_slot(totals, &key, sizeof(key));
	sum->ios++;
	if (io->class <= CLASS_WRITE)
		sum->bytes[io->class] += io->bytes;
	if (io_phase(io, PHASE_Q2C) != NO_TIME) {
		sum->timed++;
		sum->latency += io_phase(io, PHASE_Q2C);
	}
}

void metrics_add_io(struct task_metrics *metrics, const struct io *io)
{
	if (io->parent || io->complete == NO_TIME)
		return;
	add_io(&metrics->io, (struct task_key){ .id = task_process(io->owner.task) }, io);
	add_io(&metrics->io, (struct task_key){ .id = io->owner.task->tid, .is_thread = true }, io);
}

static void index_rows(const struct task_frame *frame, bool by_process, struct dict *index)
{
	index->value_size = sizeof(void *);
	vec_for_each(row, &frame->rows) {
		struct task_key key = by_process ? (struct task_key){ .id = row->sample.task->pid }
						 : key_of(&row->sample);

		if (!by_process || !row->sample.is_thread)
			*(const struct task_row **)dict_slot(index, &key, sizeof(key)) = row;
	}
}

static void measure_rows(struct task_metrics *metrics)
{
	scoped(dict_free) struct dict earlier = { 0 }, processes = { 0 };
	const struct task_frame *before = &metrics->frame;
	struct task_frame *frame = &metrics->next;

	index_rows(before, false, &earlier);
	index_rows(frame, true, &processes);
	vec_for_each(row, &frame->rows) {
		struct task_sample *sample = &row->sample;
		struct task_key own = key_of(sample), of_process = { .id = sample->task->pid };
		struct task_key of_io = { .id = sample->task->tid, .is_thread = sample->is_thread };
		const struct task_row *const *same = dict_get(&earlier, &own, sizeof(own));
		const struct task_row *const *process =
			dict_get(&processes, &of_process, sizeof(of_process));
		const struct task_io *io = dict_get(&metrics->io, &of_io, sizeof(of_io));

		row->cpu = same && frame->elapsed
				   ? 100 *
					     (double)sub_saturating(sample->cpu_time,
								    (*same)->sample.cpu_time) /
					     (double)frame->elapsed
				   : -1;
		row->io = io ? *io : (struct task_io){ 0 };
		if (sample->is_thread && process) {
			sample->uid = (*process)->sample.uid;
			sample->user = (*process)->sample.user;
			sample->resident = (*process)->sample.resident;
			sample->command_line = (*process)->sample.command_line;
			sample->parent = sample->task->tid == sample->task->pid
						 ? (*process)->sample.parent
						 : sample->task->pid;
		}
	}
}

static void measure_cpus(const struct task_frame *before, struct task_frame *frame)
{
	frame->cpus.count = 0;
	for (size_t i = 0; i < frame->system.cpus.count; i++) {
		struct cpu_times now = frame->system.cpus.at[i],
				 then = i < before->system.cpus.count ? before->system.cpus.at[i]
								      : now;

		*vec_add(&frame->cpus) =
			now.total > then.total ? 100 * (double)sub_saturating(now.busy, then.busy) /
							 (double)(now.total - then.total)
					       : -1;
	}
}

static void sweep_own_names(struct task_metrics *metrics)
{
	vec_for_each(row, &metrics->frame.rows) {
		names_keep_text(row->sample.user);
		names_keep_text(row->sample.command_line);
	}
	names_sweep(&metrics->names);
}

bool metrics_add_event(struct task_metrics *metrics, const struct event *event)
{
	struct task_frame *next = &metrics->next;

	if (likely(event->kind != EVENT_TASK_SAMPLE && event->kind != EVENT_SYSTEM_SAMPLE))
		return false;
	/* Rows of a sample whose end is missing must not join the next. */
	if (event->time - next->time > 1)
		next->rows.count = 0;
	next->time = event->time;
	if (event->kind == EVENT_TASK_SAMPLE) {
		*vec_add(&next->rows) =
			(struct task_row){ .sample = task_sample_unpack(event, &metrics->names) };
		return false;
	}

	system_sample_unpack(event, &next->system);
	next->elapsed = metrics->has_frame
				? sub_saturating(next->system.uptime, metrics->frame.system.uptime)
				: 0;
	if (metrics->has_frame && next->elapsed < metrics->interval - metrics->interval / 20)
		return false;
	measure_rows(metrics);
	measure_cpus(&metrics->frame, next);
	dict_free(&metrics->io);

	struct task_frame spent = metrics->frame;
	metrics->frame = *next;
	*next = spent;
	next->rows.count = 0;
	/* A process can change its command line any number of times. */
	if (names_are_crowded(&metrics->names))
		sweep_own_names(metrics);
	return metrics->has_frame = true;
}

void metrics_keep_names(const struct task_metrics *metrics)
{
	vec_for_each(row, &metrics->frame.rows)
		names_keep_task(row->sample.task);
	vec_for_each(row, &metrics->next.rows)
		names_keep_task(row->sample.task);
}

static void frame_free(struct task_frame *frame)
{
	vec_free(&frame->system.cpus);
	vec_free(&frame->cpus);
	vec_free(&frame->rows);
}

void metrics_free(struct task_metrics *metrics)
{
	frame_free(&metrics->frame);
	frame_free(&metrics->next);
	names_free(&metrics->names);
	dict_free(&metrics->io);
	*metrics = (struct task_metrics){ 0 };
}
