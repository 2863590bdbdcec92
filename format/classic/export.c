#include "format/classic/export.h"

#include "format/classic/record.h"

/* Stands in for the thread in the key that says a device has had its clock note. */
#define CLOCK_KEY UINT64_MAX

/* Past this many, threads are announced again, which does no harm. */
#define THREADS_REMEMBERED 65536

static void append_note(const struct exporter *exporter, const struct event *event, unsigned kind,
			const void *data, size_t size, byte_vec *out)
{
	struct batch scratch = { 0 };
	struct event note = {
		.kind = kind,
		.flags = FLAG_NOTE,
		.time = event->time,
		.cpu = event->cpu,
		.task = kind == EVENT_PROCESS_NOTE ? event->task : &no_task,
		.payload = batch_add_payload(&scratch, data, size),
	};

	classic_append(&note, exporter->info->devices.at[event->device].number, out);
	batch_free(&scratch);
}

static bool is_first(struct exporter *exporter, unsigned device, uint64_t thread)
{
	uint64_t key[] = { device, thread };

	return dict_add_new(&exporter->announced, key, sizeof(key));
}

static const char *first_name(struct exporter *exporter, const struct task *task)
{
	exporter->names.value_size = CLASSIC_COMM_SIZE;

	char *name = dict_slot(&exporter->names, &task->tid, sizeof(task->tid));
	if (!*name)
		strncpy(name, task->comm, CLASSIC_COMM_SIZE - 1);
	return name;
}

static void announce(struct exporter *exporter, const struct event *event, byte_vec *out)
{
	uint64_t wall = trace_info_wall_time(exporter->info, event->time);

	if (exporter->announced.entries.count >= THREADS_REMEMBERED)
		exporter_free(exporter);

	if (wall && is_first(exporter, event->device, CLOCK_KEY)) {
		uint8_t clock[8];

		store_le(clock, wall / NS_PER_S, 4);
		store_le(clock + 4, wall % NS_PER_S, 4);
		append_note(exporter, event, EVENT_CLOCK_NOTE, clock, sizeof(clock), out);
	}
	if (is_first(exporter, event->device, event->task->tid))
		append_note(exporter, event, EVENT_PROCESS_NOTE, first_name(exporter, event->task),
			    CLASSIC_COMM_SIZE, out);
}

void exporter_append(struct exporter *exporter, const struct event *event, uint64_t time_shift,
		     byte_vec *out)
{
	uint32_t place[] = { event->device + 1, event->task->tid };

	if (!event_is_classic(event))
		return;
	if (memcmp(place, exporter->last_place, sizeof(place)) != 0) {
		memcpy(exporter->last_place, place, sizeof(place));
		if (!trace_info_is_classic(exporter->info))
			announce(exporter, event, out);
	}

	struct event shifted = *event;
	shifted.time = sub_saturating(event->time, time_shift);
	classic_append(&shifted, exporter->info->devices.at[event->device].number, out);
}

void exporter_free(struct exporter *exporter)
{
	dict_free(&exporter->announced);
	dict_free(&exporter->names);
}
