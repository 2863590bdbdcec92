#include "analyze/tasks/table.h"

#include <inttypes.h>

#define CPUS_A_LINE 6

const struct column task_columns[TASK_COLUMNS] = {
	{ "time_ns", NULL, 0, UNIT_NUMBER, 0 },
	{ "tid", "PID", 7, UNIT_NUMBER, 0 },
	{ "user", "USER", -8, UNIT_TEXT, 0 },
	{ "priority", "PR", 3, UNIT_SIGNED, 0 },
	{ "nice", "NI", 3, UNIT_SIGNED, 0 },
	{ "state", "S", 1, UNIT_TEXT, 0 },
	{ "cpu_percent", "%CPU", 5, UNIT_REAL, 1 },
	{ "memory_percent", "%MEM", 4, UNIT_REAL, 1 },
	{ "resident_bytes", "RES", 8, UNIT_SIZE, 0 },
	{ NULL, "TIME+", 9, UNIT_TEXT, 0 },
	{ "read_bytes_per_second", "READ/s", 8, UNIT_SIZE, 0 },
	{ "write_bytes_per_second", "WRITE/s", 8, UNIT_SIZE, 0 },
	{ "latency_ns", "LATENCY", 7, UNIT_DURATION, 0 },
	{ NULL, "COMMAND", 0, UNIT_TEXT, 0 },
	{ "pid", NULL, 0, UNIT_NUMBER, 0 },
	{ "ppid", NULL, 0, UNIT_NUMBER, 0 },
	{ "threads", NULL, 0, UNIT_NUMBER, 0 },
	{ "start_ns", NULL, 0, UNIT_NUMBER, 0 },
	{ "cpu_time_ns", NULL, 0, UNIT_NUMBER, 0 },
	{ "comm", NULL, 0, UNIT_TEXT, 0 },
	{ "cmdline", NULL, 0, UNIT_TEXT, 0 },
};

static struct cell known_percent(double percent)
{
	return cell_ratio(percent, percent >= 0);
}

static struct short_text percent_text(double percent)
{
	struct short_text out = { "    -" };

	if (percent >= 0)
		snprintf(out.text, sizeof(out.text), "%4.0f%%", MIN(percent, 100));
	return out;
}

static double mean_cpu(const struct task_frame *frame)
{
	double sum = 0, known = 0;

	vec_for_each(cpu, &frame->cpus) {
		sum += MAX(*cpu, 0);
		known += *cpu >= 0;
	}
	return known > 0 ? sum / known : -1;
}

static void say_heading(const struct task_table *table, struct view *view)
{
	const struct task_frame *frame = table->frame;
	const struct system_sample *system = &frame->system;
	uint64_t minutes = system->uptime / NS_PER_S / 60;

	view_say(view, "%s (%.1f s)  up %" PRIu64 ":%02" PRIu64 "  load %.2f %.2f %.2f",
		 text_time_of_day(report_wall_time(table->analysis, frame->time).number).text,
		 (double)sub_saturating(frame->time, table->analysis->info->start_time) / NS_PER_S,
		 minutes / 60, minutes % 60, (double)system->load[0] / 100,
		 (double)system->load[1] / 100, (double)system->load[2] / 100);
	view_say(view, "%" PRIu64 " tasks scanned by %s, %zu shown", system->scanned,
		 table->analysis->info->task_backend, table->shown->count);
	view_say(view, "CPU%s  memory %s of %s  swap %s of %s", percent_text(mean_cpu(frame)).text,
		 text_size(sub_saturating(system->memory, system->memory_available)).text,
		 text_size(system->memory).text,
		 text_size(sub_saturating(system->swap, system->swap_free)).text,
		 text_size(system->swap).text);
	for (size_t first = 0; first < frame->cpus.count && table->settings->shows_each_cpu;
	     first += CPUS_A_LINE) {
		scoped(bytes_free) byte_vec line = { 0 };

		for (size_t cpu = first; cpu < MIN(first + CPUS_A_LINE, frame->cpus.count); cpu++)
			bytes_printf(&line, "cpu%-3zu%s  ", cpu,
				     percent_text(frame->cpus.at[cpu]).text);
		view_say(view, "%s", line.at);
	}
	view_blank_line(view);
}

void table_show_heading(const struct task_table *table, struct view *view)
{
	const struct task_frame *frame = table->frame;
	const struct system_sample *system = &frame->system;

	say_heading(table, view);
	view_number(view, "wall_ns", report_wall_time(table->analysis, frame->time));
	view_number(view, "uptime_ns", cell_number(system->uptime));
	view_number(view, "scanned", cell_number(system->scanned));
	view_number(view, "shown", cell_number(table->shown->count));
	view_field(view, (struct column){ "cpu_percent", .unit = UNIT_REAL },
		   known_percent(mean_cpu(frame)));
	view_number(view, "memory_bytes", cell_number(system->memory));
	view_number(view, "memory_available_bytes", cell_number(system->memory_available));
	view_list(view, "load");
	for (int i = 0; i < 3; i++)
		view_field(view, (struct column){ .unit = UNIT_REAL },
			   cell_ratio((double)system->load[i], 100));
	view_close(view);
}

void table_open(struct task_table *table, struct view *view)
{
	for (int i = 0; i < TASK_COLUMNS; i++) {
		table->columns[i] = task_columns[i];
		if (table->settings->hidden_columns >> i & 1)
			table->columns[i].heading = NULL;
	}
	view_table(view, "tasks", view->format == VIEW_TEXT ? table->columns : task_columns,
		   TASK_COLUMNS);
}

static struct cell rate_of(const struct task_table *table, uint64_t bytes)
{
	const struct trace_info *info = table->analysis->info;

	vec_for_each(gap, &info->unavailable)
		if (gap->topic == GAP_TASK_IO)
			return NO_CELL;
	return info->devices.count ? cell_rate(bytes, table->frame->elapsed) : NO_CELL;
}

static void show_row(const struct task_table *table, const struct shown_row *shown,
		     struct view *view)
{
	const struct task_row *row = shown->row;
	const struct task_sample *sample = &row->sample;
	uint64_t hundredths = sample->cpu_time / (10 * NS_PER_MS);
	double cpus = table->settings->is_normalised ? (double)MAX(table->frame->cpus.count, 1) : 1;
	bool is_text = view->format == VIEW_TEXT;
	scoped_free char *user =
		*sample->user ? alloc_printf("%.*s", is_text ? 8 : INT32_MAX, sample->user)
			      : alloc_printf("%u", sample->uid);
	scoped_free char *time =
		alloc_printf("%" PRIu64 ":%02" PRIu64 ".%02" PRIu64, hundredths / 6000,
			     hundredths / 100 % 60, hundredths % 100);
	scoped_free char *command = alloc_printf(
		"%*s%s", 2 * (int)shown->depth, shown->depth ? "- " : "",
		table->settings->shows_command_line && *sample->command_line ? sample->command_line
									     : sample->task->comm);

	view_row(view, (struct cell[TASK_COLUMNS]){
			       cell_number(sub_saturating(table->frame->time,
							  table->analysis->info->start_time)),
			       cell_number(sample->task->tid),
			       cell_text(user),
			       cell_number(sample->priority),
			       cell_number(sample->nice),
			       cell_text((char[]){ sample->state, '\0' }),
			       known_percent(row->cpu / cpus),
			       cell_ratio(100 * (double)sample->resident,
					  (double)table->frame->system.memory),
			       cell_number(sample->resident),
			       cell_text(time),
			       rate_of(table, row->io.bytes[0]),
			       rate_of(table, row->io.bytes[1]),
			       cell_if(row->io.timed, row->io.latency / MAX(row->io.timed, 1)),
			       cell_text(command),
			       cell_number(sample->task->pid),
			       cell_number(sample->parent),
			       cell_if(!sample->is_thread, sample->threads),
			       cell_number(sample->start),
			       cell_number(sample->cpu_time),
			       cell_text(sample->task->comm),
			       cell_text(sample->command_line),
		       });
}

void table_show_rows(const struct task_table *table, size_t first, size_t count, struct view *view)
{
	for (size_t i = first; i < table->shown->count && i - first < count; i++)
		show_row(table, &table->shown->at[i], view);
}
