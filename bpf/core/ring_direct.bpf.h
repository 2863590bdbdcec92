/* Claiming and committing in the ring that the recorder reads. Only ring.bpf.h includes this. */
#pragma once

/* Only an interruption between two instructions makes a claim fail. */
#define CLAIM_ATTEMPTS 4

/* A store that the recorder sees only after all earlier ones. x86 keeps them in order. */
#ifdef __TARGET_ARCH_x86
#define STORE_LAST(place, value)                                                                   \
	do {                                                                                       \
		barrier();                                                                         \
		*(volatile __typeof__(*(place)) *)(place) = (value);                               \
	} while (0)
#else
#define STORE_LAST(place, value) __sync_lock_test_and_set(place, value)
#endif

static __always_inline void *ring_record_at(struct ring_control *ring, __u64 position)
{
	return (void *)ring + RING_RECORDS_OFFSET + (position & (settings.ring_size - 8));
}

static __always_inline void *ring_try_claim(struct ring_control *ring, __u64 size, __u64 *position)
{
	__u64 head;

	for (int attempt = 0;; attempt++) {
		head = *(volatile __u64 *)&ring->head;
		/* After an interruption the tail may have passed this head, so nothing is
		 * subtracted. */
		if (attempt == CLAIM_ATTEMPTS ||
		    head + size > *(volatile __u64 *)&ring->tail + settings.ring_size)
			return NULL;
		if (__sync_val_compare_and_swap(&ring->head, head, head + size) == head)
			break;
	}

	/* The clock is read after the claim, so what the recorder has not seen claimed is later. */
	struct record_header *header = ring_record_at(ring, head);
	header->time = bpf_ktime_get_ns();
	if (__builtin_expect((head ^ (head + size)) >= settings.ring_size / 4, 0))
		ring_doorbell();
	*position = head;
	return header;
}

static __always_inline bool ring_commit(struct record_header *header, __u32 kind, __u32 size)
{
	STORE_LAST(&header->word, kind << 16 | size);
	return true;
}
