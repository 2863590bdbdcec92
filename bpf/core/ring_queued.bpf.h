/*
 * Claiming and committing without atomic exchanges. A record is written in one of a few slots of
 * its CPU's ring, and then copied into a queue that the kernel guards. Only ring.bpf.h includes
 * this.
 */
#pragma once

struct queue_template {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
};

/* One for each CPU. The recorder makes them. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
	__array(values, struct queue_template);
} queues SEC(".maps");

static __always_inline void *slot_of(struct ring_control *ring, __u64 slot)
{
	return (void *)ring + RING_RECORDS_OFFSET + slot * RING_MAX_RECORD;
}

/* Whoever interrupts another finds that slot taken. Returns RING_SLOTS if all are. */
__noinline int take_slot(void)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring_control *ring = bpf_map_lookup_elem(&rings, &cpu);

	for (int slot = 0; ring && slot < RING_SLOTS; slot++) {
		__sync_fetch_and_add(&ring->writers[slot], 1);
		if (*(volatile __u32 *)&ring->writers[slot] == 1)
			return slot;
		__sync_fetch_and_add(&ring->writers[slot], -1);
	}
	return RING_SLOTS;
}

/* Returns false if the queue is full. */
__noinline int send_slot(__u64 slot, __u64 size)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring_control *ring = bpf_map_lookup_elem(&rings, &cpu);
	void *queue = bpf_map_lookup_elem(&queues, &cpu);

	/* The verifier must see the checks on the very copies that are used. */
	barrier_var(slot);
	barrier_var(size);
	if (!ring || !queue || slot >= RING_SLOTS || size > RING_MAX_RECORD)
		return false;

	struct record_header *header = slot_of(ring, slot);
	bool is_sent = !bpf_ringbuf_output(queue, header, size, BPF_RB_NO_WAKEUP);

	if (!is_sent && header->kind != RECORD_PATH)
		ring_count_loss(ring);
	/* The room behind the last slot stays zero. */
	bpf_probe_read_kernel(header, size, slot_of(ring, RING_SLOTS));
	__sync_fetch_and_add(&ring->writers[slot], -1);

	__u64 head = ring->head;
	ring->head = head + size;
	if ((head ^ (head + size)) >= settings.queue_size / 4)
		ring_doorbell();
	return is_sent;
}

static __always_inline void *ring_try_claim(struct ring_control *ring, __u64 size, __u64 *position)
{
	__u64 slot = (__u32)take_slot();

	barrier_var(slot);
	if (slot >= RING_SLOTS)
		return NULL;

	struct record_header *header = slot_of(ring, slot);
	header->word = slot; /* until it is committed */
	header->time = bpf_ktime_get_ns();
	*position = slot * RING_MAX_RECORD;
	return header;
}

static __always_inline bool ring_commit(struct record_header *header, __u32 kind, __u32 size)
{
	__u32 slot = header->word;

	header->word = kind << 16 | size;
	return send_slot(slot, size);
}
