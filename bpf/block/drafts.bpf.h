/* Finding a request's draft again, and filling it in; see enum draft_state. */
#pragma once

#include "bpf/core/ring.bpf.h"

#if PORTABLE

/* A record has left its slot by the time of its D, so each is closed from the start. */

static __always_inline __u64 draft_open(__u64 position, const struct bio *bio)
{
	return DRAFT_CLOSED;
}

static __always_inline bool draft_takes_issue(const struct request *request)
{
	return false;
}

static __always_inline bool draft_takes_completion(const struct request *request, __u32 bytes,
						   int status)
{
	return false;
}

static __always_inline void draft_close(const struct request *request)
{
}

#else

#define PLACE_BITS 16
#define PLACE_CPU_BITS 13

/*
 * Where the draft of a bio is: its position over 8, and its CPU. Bios that share an entry do no
 * harm, since a draft names its bio, and one that is not found only stays as it is.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, __u64);
	__uint(max_entries, 1 << PLACE_BITS);
} places SEC(".maps");

static __always_inline __u64 *place_of_draft(__u64 bio)
{
	__u32 key = bio * 0x9e3779b97f4a7c15u >> (64 - PLACE_BITS);

	return bpf_map_lookup_elem(&places, &key);
}

/* Returns what its pointer must be. */
static __always_inline __u64 draft_open(__u64 position, const struct bio *bio)
{
	__u64 address = address_of(bio);
	__u64 *place = place_of_draft(address);

	if (place)
		*place = position / 8 << PLACE_CPU_BITS | bpf_get_smp_processor_id();
	return address | DRAFT_AWAITS_ISSUE;
}

/* NULL unless the request's draft is still in its ring, with that pointer. */
static __always_inline struct block_record *draft_take(const struct request *request, __u64 pointer)
{
	const __u64 *found = place_of_draft(address_of(request->bio));

	if (!found || !switches_if_on())
		return NULL;

	__u64 place = *(volatile __u64 *)found;
	__u64 position = (place >> PLACE_CPU_BITS) * 8;
	__u32 cpu = place % (1 << PLACE_CPU_BITS);
	struct ring_control *ring = bpf_map_lookup_elem(&rings, &cpu);

	if (!ring || position < *(volatile __u64 *)&ring->tail)
		return NULL;

	struct block_record *draft = ring_record_at(ring, position);

	return __sync_val_compare_and_swap(&draft->pointer, pointer, DRAFT_IN_USE) == pointer
		       ? draft
		       : NULL;
}

static __always_inline void draft_give_back(struct block_record *draft, __u64 pointer)
{
	STORE_LAST(&draft->pointer, pointer);
}

/* At least 1, so that its steps keep their order. 0 if it is too long to store. */
static __always_inline __u64 delay_since(__u64 start)
{
	__u64 delay = bpf_ktime_get_ns() - start;

	if (delay >> DELAY_BITS)
		return 0;
	return delay ? delay : 1;
}

static __always_inline bool draft_takes_issue(const struct request *request)
{
	struct block_record *draft =
		draft_take(request, address_of(request->bio) | DRAFT_AWAITS_ISSUE);

	if (!draft)
		return false;

	__u64 delay = delay_since(draft->header.time);
	__u32 opf = request->cmd_flags;
	/* Such a request has a second C, after the flush. */
	bool needs_flushes = draft->opf & ~opf & (OPF_PREFLUSH | OPF_FUA);

	if (!delay || needs_flushes || draft->sector != request->__sector) {
		draft_give_back(draft, DRAFT_CLOSED);
		return false;
	}
	draft->bytes = request->__data_len;
	draft->opf = opf;
	draft->draft.to_issue = delay;
	draft_give_back(draft, address_of(request) | DRAFT_AWAITS_COMPLETION);
	return true;
}

static __always_inline bool draft_takes_completion(const struct request *request, __u32 bytes,
						   int status)
{
	__u64 address = address_of(request);
	struct block_record *draft = draft_take(request, address | DRAFT_AWAITS_COMPLETION);

	if (!draft)
		return false;

	__u64 delay = delay_since(draft->header.time + draft->draft.to_issue);
	bool is_plain = delay && bytes == draft->bytes && draft->sector == request->__sector;

	if (is_plain) {
		draft->draft.to_completion = delay;
		draft->status = status;
	}
	draft_give_back(draft, address | DRAFT_CLOSED);
	return is_plain;
}

/* For a request that is requeued. */
static __always_inline void draft_close(const struct request *request)
{
	__u64 address = address_of(request);
	struct block_record *draft = draft_take(request, address | DRAFT_AWAITS_COMPLETION);

	if (draft)
		draft_give_back(draft, address | DRAFT_CLOSED);
}

#endif
