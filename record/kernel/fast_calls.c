#include "record/kernel/fast_calls.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/shared.h"
#include "format/model/names.h"

static int write_growth(const struct call_counts *by_cpu, size_t cpus, struct call_counts *stored,
			struct event event, struct writer *writer, struct error *err)
{
	for (int kind = 0; kind < COUNTED_CALLS; kind++)
		for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
			uint32_t sum = 0;

			for (size_t cpu = 0; cpu < cpus; cpu++)
				sum += by_cpu[cpu].of[kind][bucket];
			event.call_kind = EVENT_FILE_READ + kind;
			event.latency_bucket = bucket;
			event.calls = sum - stored->of[kind][bucket];
			stored->of[kind][bucket] = sum;
			if (event.calls)
				TRY(writer_add(writer, &event, err));
		}
	return 0;
}

int fast_calls_write(struct fast_calls *calls, int map_fd, uint64_t time, struct roster *roster,
		     struct writer *writer, struct error *err)
{
	size_t cpus = MAX(libbpf_num_possible_cpus(), 1);
	scoped_free struct call_counts *by_cpu = alloc_zeroed(cpus, sizeof(*by_cpu));
	struct event event = {
		.kind = EVENT_FAST_CALLS, .time = time, .task = &no_task, .cpu = NO_CPU
	};

	calls->stored.value_size = sizeof(struct call_counts);
	for (uint32_t number, *last = NULL; !bpf_map_get_next_key(map_fd, last, &number);
	     last = &number) {
		int device = roster_find(roster, number, 0, err);

		TRY(device);
		event.device = device;
		if (!bpf_map_lookup_elem(map_fd, &number, by_cpu))
			TRY(write_growth(by_cpu, cpus,
					 dict_slot(&calls->stored, &number, sizeof(number)), event,
					 writer, err));
	}
	return 0;
}
