#include "record/kernel/perf_tracepoints.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "common/system.h"
#include "record/kernel/tracefs.h"

#define RING_SIZE (4 * MIB)
#define COMMS_REMEMBERED 4096

struct sample {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time, period;
	uint32_t size;
	uint16_t id; /* the first field of every tracepoint's record */
};

struct lost_samples {
	struct perf_event_header header;
	uint64_t id, count;
};

static int open_on_cpu(struct perf_tracepoints *perf, const struct tracepoint_info *tracepoint,
		       const char *filter, size_t cpu, int *ring_fd, struct error *err)
{
	struct perf_event_attr wanted = {
		.size = sizeof(wanted),
		.type = PERF_TYPE_TRACEPOINT,
		.config = tracefs_id(tracepoint),
		.sample_period = 1,
		/* Without the period, a tracepoint that counts nanoseconds gives a sample for each.
		 */
		.sample_type =
			PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
		.disabled = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
	int fd = (int)syscall(SYS_perf_event_open, &wanted, -1, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "cannot record %s:%s", tracepoint->system, tracepoint->name);
	*vec_add(&perf->events) = fd;
	if (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		return fail(err, EINVAL,
			    "the kernel refuses the filter '%s' for %s:%s; its fields are in "
			    "/sys/kernel/tracing/events/%s/%s/format",
			    filter, tracepoint->system, tracepoint->name, tracepoint->system,
			    tracepoint->name);
	if (*ring_fd)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, *ring_fd)
			       ? fail_errno(err, "cannot share a ring")
			       : 0;

	void *ring =
		mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return fail_errno(err, "cannot map a ring for -e");
	*vec_slot(&perf->rings, cpu) = ring;
	*ring_fd = fd;
	return 0;
}

int perf_tracepoints_open(struct perf_tracepoints *perf, const struct options *options,
			  struct trace_info *info, struct error *err)
{
	scoped_free int *ring_fds = alloc_zeroed(info->cpus.count + 1, sizeof(int));

	perf->by_id.value_size = sizeof(size_t);
	perf->comms.value_size = sizeof(struct task_stamp);
	vec_for_each(wish, &options->tracepoints) {
		size_t index = info->tracepoints.count;

		TRY(tracefs_add_matches(wish->pattern, info, err));
		info->long_size = sizeof(long);
		info->is_big_endian = BYTE_ORDER == BIG_ENDIAN;
		for (; index < info->tracepoints.count; index++) {
			uint16_t id = tracefs_id(&info->tracepoints.at[index]);

			*(size_t *)dict_slot(&perf->by_id, &id, sizeof(id)) = index;
			for (size_t i = 0; i < info->cpus.count; i++)
				TRY(open_on_cpu(perf, &info->tracepoints.at[index], wish->filter,
						info->cpus.at[i], &ring_fds[i], err));
		}
	}
	return 0;
}

void perf_tracepoints_switch(struct perf_tracepoints *perf, bool on)
{
	vec_for_each(fd, &perf->events)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* A sample has no name, so the thread is asked for its own, if it is still there. */
static const struct task *task_of(struct perf_tracepoints *perf, struct tasks *tasks,
				  const struct sample *sample)
{
	if (perf->comms.entries.count == COMMS_REMEMBERED)
		dict_free(&perf->comms);

	struct task_stamp *stamp = dict_slot(&perf->comms, &sample->tid, sizeof(sample->tid));

	if (stamp->tid != sample->tid) {
		scoped_free char *comm = system_read_line("/proc/%u/comm", sample->tid);

		*stamp = (struct task_stamp){ .tid = sample->tid, .pid = sample->pid };
		memcpy(stamp->comm, comm ? comm : "", comm ? MIN(strlen(comm), COMM_SIZE - 1) : 0);
	}
	return tasks_look_up(tasks, stamp)->task;
}

static void take_record(struct perf_tracepoints *perf, struct tasks *tasks,
			const struct perf_event_header *record, size_t cpu)
{
	const struct sample *sample = (const void *)record;
	const size_t *known = record->type == PERF_RECORD_SAMPLE
				      ? dict_get(&perf->by_id, &sample->id, sizeof(sample->id))
				      : NULL;

	if (record->type == PERF_RECORD_LOST)
		perf->lost += ((const struct lost_samples *)record)->count;
	if (known)
		*vec_add(&perf->batch.events) = (struct event){
			.kind = EVENT_TRACEPOINT,
			.time = sample->time,
			.tracepoint = *known,
			.task = task_of(perf, tasks, sample),
			.payload = batch_add_payload(
				&perf->batch, (const char *)sample + offsetof(struct sample, id),
				sample->size),
			.device = NO_DEVICE,
			.cpu = cpu,
		};
}

static void read_ring(struct perf_tracepoints *perf, struct tasks *tasks, size_t cpu)
{
	static _Alignas(8) char whole[UINT16_MAX + 1];
	struct perf_event_mmap_page *ring = perf->rings.at[cpu];
	const char *data = (const char *)ring + getpagesize();
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);

	for (uint64_t at = ring->data_tail, size; at < head; at += size) {
		size = ((const struct perf_event_header *)(data + at % RING_SIZE))->size;

		size_t before_end = MIN(size, RING_SIZE - at % RING_SIZE);
		memcpy(mempcpy(whole, data + at % RING_SIZE, before_end), data, size - before_end);
		take_record(perf, tasks, (const void *)whole, cpu);
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

int perf_tracepoints_drain(struct perf_tracepoints *perf, struct tasks *tasks,
			   struct writer *writer, struct error *err)
{
	for (size_t cpu = 0; cpu < perf->rings.count; cpu++) {
		batch_clear(&perf->batch);
		if (perf->rings.at[cpu])
			read_ring(perf, tasks, cpu);
		events_sort(perf->batch.events.at, perf->batch.events.count);
		vec_for_each(event, &perf->batch.events)
			TRY(writer_add(writer, event, err));
		perf->written += perf->batch.events.count;
	}
	return 0;
}

void perf_tracepoints_free(struct perf_tracepoints *perf)
{
	vec_for_each(ring, &perf->rings)
		if (*ring)
			munmap(*ring, getpagesize() + RING_SIZE);
	vec_for_each(fd, &perf->events)
		close(*fd);
	vec_free(&perf->rings);
	vec_free(&perf->events);
	dict_free(&perf->by_id);
	dict_free(&perf->comms);
	batch_free(&perf->batch);
}
