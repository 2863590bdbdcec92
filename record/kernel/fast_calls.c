#include "record/kernel/fast_calls.h"

#include "format/model/names.h"
#include "record/kernel/libbpf.h"

struct tally {
	struct call_counts by_kernel; /* as last read */
	struct call_counts unwritten;
};

static struct tally *tally_of(struct fast_calls *calls, struct call_counts_key key)
{
	calls->tallies.value_size = sizeof(struct tally);
	return dict_slot(&calls->tallies, &key, sizeof(key));
}

struct own_key {
	struct call_counts_key call;
	struct task_stamp task;
};

void fast_calls_add(struct fast_calls *calls, struct call_counts_key key,
		    const struct task_stamp *task, uint64_t duration)
{
	int bucket = 0;

	for (uint64_t us = duration / NS_PER_US; us > 1 && bucket < LATENCY_BUCKETS - 1; us /= 2)
		bucket++;
	calls->deletions.value_size = sizeof(struct tally);

	struct tally *tally =
		key.kind == EVENT_FILE_UNLINK || key.kind == EVENT_FILE_TRUNCATE
			? dict_slot(&calls->deletions, &(struct own_key){ key, *task },
				    sizeof(struct own_key))
			: tally_of(calls, key);
	tally->unwritten.of[bucket]++;
}

static void take_growth(struct tally *tally, const struct call_counts *by_cpu, size_t cpus)
{
	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
		uint32_t sum = 0;

		for (size_t cpu = 0; cpu < cpus; cpu++)
			sum += by_cpu[cpu].of[bucket];
		tally->unwritten.of[bucket] += sum - tally->by_kernel.of[bucket];
		tally->by_kernel.of[bucket] = sum;
	}
}

static int write_tally(struct tally *tally, struct event event, struct fast_sink sink,
		       struct error *err)
{
	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
		event.latency_bucket = bucket;
		event.calls = tally->unwritten.of[bucket];
		tally->unwritten.of[bucket] = 0;
		if (event.calls)
			TRY(sink.take(sink.context, &event, err));
	}
	return 0;
}

int fast_calls_write(struct fast_calls *calls, int map_fd, uint64_t time, struct roster *roster,
		     struct tasks *tasks, struct fast_sink sink, struct error *err)
{
	size_t cpus = MAX(libbpf_num_possible_cpus(), 1);
	scoped_free struct call_counts *by_cpu = alloc_zeroed(cpus, sizeof(*by_cpu));
	struct event event = {
		.kind = EVENT_FAST_CALLS, .time = time, .task = &no_task, .cpu = NO_CPU
	};

	for (struct call_counts_key key, *last = NULL; !bpf_map_get_next_key(map_fd, last, &key);
	     last = &key)
		if (!bpf_map_lookup_elem(map_fd, &key, by_cpu))
			take_growth(tally_of(calls, key), by_cpu, cpus);
	for (struct dict *table = &calls->tallies; table <= &calls->deletions; table++)
		dict_for_each(entry, table) {
			const struct own_key *key = (const void *)entry->key;
			int device = roster_find(roster, key->call.device, 0, err);

			TRY(device);
			event.device = device;
			event.call_kind = key->call.kind;
			event.task = table == &calls->deletions
					     ? tasks_look_up(tasks, &key->task)->task
					     : &no_task;
			TRY(write_tally(dict_value(entry), event, sink, err));
		}
	dict_free(&calls->deletions);
	return 0;
}
