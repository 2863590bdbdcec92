/* Writing to the per-CPU rings that shared.h describes. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/shared.h"

/* Only an interrupt between two instructions makes a claim fail. */
#define CLAIM_ATTEMPTS 4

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

static __always_inline struct ring_control *ring_of_this_cpu(void)
{
	__u32 key = 0;
	struct switches *state = bpf_map_lookup_elem(&switches, &key);

	if (!state || !state->enabled)
		return NULL;
	key = bpf_get_smp_processor_id();

	struct ring_control *ring = bpf_map_lookup_elem(&rings, &key);
	if (!ring)
		__sync_fetch_and_add(&state->lost_without_ring, 1);
	return ring;
}

static __always_inline void ring_doorbell(void)
{
	bpf_ringbuf_output(&doorbell, &(__u64){ 0 }, sizeof(__u64), BPF_RB_FORCE_WAKEUP);
}

/* Claims zeroed space and stamps the time. NULL when the ring is full. */
static __always_inline void *ring_try_claim(struct ring_control *ring, __u64 size, __u64 *position)
{
	__u64 head;

	for (int attempt = 0;; attempt++) {
		head = *(volatile __u64 *)&ring->head;
		if (attempt == CLAIM_ATTEMPTS ||
		    head + size - *(volatile __u64 *)&ring->tail > settings.ring_size)
			return NULL;
		if (__sync_val_compare_and_swap(&ring->head, head, head + size) == head)
			break;
	}

	/* The clock is read after the claim, so what the recorder has not seen claimed is later. */
	struct record_header *header =
		(void *)ring + RING_RECORDS_OFFSET + (head & (settings.ring_size - 8));
	header->time = bpf_ktime_get_ns();
	if (__builtin_expect((head ^ (head + size)) >= settings.ring_size / 4, 0))
		ring_doorbell();
	*position = head;
	return header;
}

/* The same for an event, whose loss is counted. NULL also when recording is off. */
static __always_inline void *ring_claim(__u64 size)
{
	struct ring_control *ring = ring_of_this_cpu();
	__u64 position;

	if (!ring)
		return NULL;

	void *record = ring_try_claim(ring, size, &position);
	if (!record)
		ring_count_loss(ring);
	return record;
}

static __always_inline void ring_commit(struct record_header *header, __u32 kind, __u32 size)
{
#ifdef __TARGET_ARCH_x86
	barrier(); /* x86 keeps stores in order */
	*(volatile __u32 *)&header->word = kind << 16 | size;
#else
	__sync_lock_test_and_set(&header->word, kind << 16 | size);
#endif
}

static __always_inline void stamp_task(struct task_stamp *stamp, const struct task_struct *task)
{
	stamp->tid = task->pid;
	stamp->pid = task->tgid;
	stamp->cgroup_id = task->cgroups->dfl_cgrp->kn->id;
	stamp->comm[0] = ((const __u64 *)task->comm)[0];
	stamp->comm[1] = ((const __u64 *)task->comm)[1];
}
