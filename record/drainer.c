#include "record/drainer.h"

/* Interrupts leave a ring slightly out of order, so the newest events wait to be sorted. */
#define STAGE_SIZE 256
#define STAGE_HELD_BACK 32

struct drainer *drainer_create(struct translator *translator, uint64_t counting_start)
{
	struct drainer *drainer = alloc_one(struct drainer);

	drainer->translation.translator = translator;
	drainer->counters.start_time = counting_start;
	return drainer;
}

void drainer_destroy(struct drainer *drainer)
{
	compressor_free(&drainer->compressor);
	vec_free(&drainer->counters.devices);
	free(drainer);
}

static inline int write_event(struct drainer *drainer, struct drained_cpu *cpu, struct event *event,
			      struct error *err)
{
	event->cpu = cpu->number;
	if (likely(event_is_block(event)))
		event->sequence = ++*vec_slot(&cpu->sequences, event->device);
	if (event->kind == EVENT_COMPLETE || event->kind == EVENT_GET_REQUEST) {
		disk_counters_count(&drainer->counters, event);
		stream_note_start(cpu->stream, event->value);
		event->value = 0;
	} else if (event->kind == EVENT_REQUEST) {
		disk_counters_count(&drainer->counters, event);
	}
	drainer->events += !event_is_observation(event);
	return stream_add(cpu->stream, event, &drainer->compressor, err);
}

/* Writes the staged events that are before `until`, apart from the newest `held_back`. */
static int write_staged(struct drainer *drainer, struct drained_cpu *cpu, size_t held_back,
			uint64_t until, struct error *err)
{
	struct event *event = cpu->staged.at;
	size_t left = cpu->staged.count;

	if (!left)
		return 0;
	events_sort(event, left);
	for (; left > held_back && event->time < until; event++, left--)
		TRY(write_event(drainer, cpu, event, err));
	memmove(cpu->staged.at, event, left * sizeof(*event));
	cpu->staged.count = left;
	return 0;
}

int drainer_take_ring(struct drainer *drainer, const struct rings *rings, struct drained_cpu *cpu,
		      uint64_t round, struct error *err)
{
	struct ring_pass pass = ring_begin(rings, cpu->number);
	size_t stage_limit = STAGE_SIZE;

	translation_begin(&drainer->translation);
	for (const struct record_header *record; (record = ring_next(&pass));) {
		int count = translate(&drainer->translation, cpu->number, record,
				      vec_add(&cpu->staged), err);

		TRY(count);
		cpu->staged.count -= !count;
		if (cpu->staged.count >= stage_limit && cpu->stream) {
			ring_release(&pass);
			TRY(write_staged(drainer, cpu, STAGE_HELD_BACK, round, err));
			/* What came during this round stays, and must not be sorted again and
			 * again. */
			stage_limit = STAGE_SIZE + 2 * cpu->staged.count;
		}
	}
	ring_release(&pass);
	translation_end(&drainer->translation);

	cpu->is_blocked = ring_is_blocked(&pass) || (cpu->staged.count && !cpu->stream);
	if (!cpu->is_blocked)
		cpu->complete_until = round;
	return cpu->stream ? write_staged(drainer, cpu, 0, cpu->complete_until, err) : 0;
}

int drainer_write_all_staged(struct drainer *drainer, struct drained_cpu *cpu, struct error *err)
{
	return write_staged(drainer, cpu, 0, UINT64_MAX, err);
}
