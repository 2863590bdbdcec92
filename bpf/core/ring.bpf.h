/* Writing to the per-CPU rings that shared.h describes. */
#pragma once

#include "bpf/core/disks.bpf.h"
#include "bpf/core/shared.h"

const volatile struct settings settings;

/* The recorder sets the sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, 8);
	__uint(max_entries, 1);
} rings SEC(".maps");

/* Carries no data. It wakes the recorder each time a ring has filled by a quarter. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} doorbell SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct switches);
	__uint(max_entries, 1);
} switches SEC(".maps");

static __always_inline void ring_count_loss(struct ring_control *ring)
{
	if (!ring->first_loss_time)
		ring->first_loss_time = bpf_ktime_get_ns();
	__sync_fetch_and_add(&ring->lost, 1);
}

/* NULL while recording is off. */
static __always_inline struct switches *switches_if_on(void)
{
	struct switches *state = bpf_map_lookup_elem(&switches, &(__u32){ 0 });

	return state && state->enabled ? state : NULL;
}

static __always_inline struct ring_control *ring_of_this_cpu(void)
{
	struct switches *state = switches_if_on();

	if (!state)
		return NULL;

	__u32 key = bpf_get_smp_processor_id();
	struct ring_control *ring = bpf_map_lookup_elem(&rings, &key);
	if (!ring)
		__sync_fetch_and_add(&state->lost_without_ring, 1);
	return ring;
}

static __always_inline void ring_doorbell(void)
{
	bpf_ringbuf_output(&doorbell, &(__u64){ 0 }, sizeof(__u64), BPF_RB_FORCE_WAKEUP);
}

/*
 * Each defines two functions. ring_try_claim() gives zeroed space with the time in it, or NULL when
 * there is no room. ring_commit() returns whether the record will reach the recorder.
 */
#if PORTABLE
#include "bpf/core/ring_queued.bpf.h"
#else
#include "bpf/core/ring_direct.bpf.h"
#endif

/* A claim for an event, whose loss is counted. NULL also when recording is off. */
static __always_inline void *ring_claim_at(__u64 size, __u64 *position)
{
	struct ring_control *ring = ring_of_this_cpu();

	if (!ring)
		return NULL;

	void *record = ring_try_claim(ring, size, position);
	if (!record)
		ring_count_loss(ring);
	return record;
}

static __always_inline void *ring_claim(__u64 size)
{
	__u64 position;

	return ring_claim_at(size, &position);
}

enum cgroup_subsys_id {
	io_cgrp_id,
};

/* NULL in a kernel without that controller. */
static __always_inline struct cgroup *io_cgroup_of(const struct task_struct *task, const bool typed)
{
	struct css_set *groups = FIELD(typed, task, cgroups);
	struct cgroup_subsys_state *io = NULL;

	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, io_cgrp_id))
		return NULL;

	struct cgroup_subsys_state **place =
		&groups->subsys[0] + bpf_core_enum_value(enum cgroup_subsys_id, io_cgrp_id);
	if (typed)
		return (*place)->cgroup;
	bpf_probe_read_kernel(&io, sizeof(void *), place);
	return BPF_CORE_READ(io, cgroup);
}

static __always_inline __u64 id_of_cgroup(const struct cgroup *cgroup, const bool typed)
{
	const struct kernfs_node *node = FIELD(typed, cgroup, kn);

	return FIELD(typed, node, id);
}

/* Where a task is in two hierarchies, the deeper cgroup tells more about it. */
static __always_inline __u64 cgroup_id_of(const struct task_struct *task, const bool typed)
{
	const struct css_set *groups = FIELD(typed, task, cgroups);
	const struct cgroup *unified = FIELD(typed, groups, dfl_cgrp);
	const struct cgroup *io = settings.has_v1_io ? io_cgroup_of(task, typed) : NULL;

	if (io && FIELD(typed, io, level) + !settings.has_v2 > FIELD(typed, unified, level))
		return id_of_cgroup(io, typed) | CGROUP_OF_V1;
	return id_of_cgroup(unified, typed);
}

__noinline __u64 distant_cgroup_id(__u64 task)
{
	return cgroup_id_of(POINTER(task), false);
}

static __always_inline void stamp_distant_task(struct task_stamp *stamp,
					       const struct task_struct *task)
{
	stamp->tid = BPF_CORE_READ(task, pid);
	stamp->pid = BPF_CORE_READ(task, tgid);
	stamp->cgroup_id = distant_cgroup_id(address_of(task));
	bpf_core_read(stamp->comm, sizeof(stamp->comm), &task->comm);
}

/* For the current task, or one that a tracepoint has passed. */
static __always_inline void stamp_task(struct task_stamp *stamp, const struct task_struct *task)
{
	if (PORTABLE) {
		stamp_distant_task(stamp, task);
		return;
	}
	stamp->tid = task->pid;
	stamp->pid = task->tgid;
	stamp->cgroup_id = cgroup_id_of(task, true);
	stamp->comm[0] = ((const __u64 *)task->comm)[0];
	stamp->comm[1] = ((const __u64 *)task->comm)[1];
}
