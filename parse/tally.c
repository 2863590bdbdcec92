#include "parse/tally.h"

static struct process_tally *process_of(struct tally *tally, struct thread *thread)
{
	if (likely(thread->tally))
		return thread->tally;
	if (!thread->name)
		thread_set_name(thread, "unknown");

	tally->processes.value_size = sizeof(struct process_tally);
	struct process_tally *process = dict_value(
		tally->by_name ? dict_add(&tally->processes, thread->name, strlen(thread->name))
			       : dict_add(&tally->processes, &thread->tid, sizeof(thread->tid)));

	if (process->thread)
		process->has_several_threads = true;
	else
		process->thread = thread;
	return thread->tally = process;
}

static inline void count(struct counts *counts, enum counter counter, const struct event *event)
{
	struct amount *amount = &counts->of[!!(event->flags & FLAG_PASSTHROUGH)][counter]
					   [!!(event->flags & FLAG_WRITE)];

	amount->count++;
	amount->kib += event->bytes >> 10;
	amount->odd_bytes += event->bytes & 1023;
}

void tally_add(struct tally *tally, struct counts *cpu_counts, const struct event *event,
	       struct thread *thread)
{
	static const uint8_t counters[EVENT_KIND_COUNT] = {
		[EVENT_QUEUE] = COUNTER_QUEUED,	     [EVENT_ISSUE] = COUNTER_DISPATCHED,
		[EVENT_REQUEUE] = COUNTER_REQUEUED,  [EVENT_COMPLETE] = COUNTER_COMPLETED,
		[EVENT_BACK_MERGE] = COUNTER_MERGED, [EVENT_FRONT_MERGE] = COUNTER_MERGED,
		[EVENT_UNPLUG] = COUNTER_UNPLUG,     [EVENT_UNPLUG_TIMER] = COUNTER_TIMER_UNPLUG,
	};
	struct device_tally *device = &tally->devices.at[event->device];
	enum counter counter = counters[event->kind];
	bool is_write = event->flags & FLAG_WRITE;
	uint32_t depth = device->depth[is_write];

	if (unlikely(!device->events++))
		device->first_time = event->time;
	depth += counter == COUNTER_DISPATCHED;
	depth -= depth && (counter == COUNTER_COMPLETED || counter == COUNTER_REQUEUED);
	device->depth[is_write] = depth;
	device->max_depth[is_write] = MAX(device->max_depth[is_write], depth);

	count(cpu_counts, counter, event);
	if (unlikely(tally->per_process) && counter)
		count(&process_of(tally, thread)->counts, counter, event);
}

void tally_add_wait(struct tally *tally, struct thread *thread, enum wait wait, bool is_write,
		    uint64_t ns)
{
	uint64_t *longest = &process_of(tally, thread)->longest_wait[wait][is_write];

	*longest = MAX(*longest, ns);
}

void tally_free(struct tally *tally)
{
	vec_for_each(device, &tally->devices) {
		vec_for_each(counts, &device->cpus)
			free(*counts);
		vec_free(&device->cpus);
	}
	vec_free(&tally->devices);
	dict_free(&tally->processes);
}
