/* The watch's sums. The recorder begins a new step each second, and takes the rows of the last. */
#pragma once

#include "bpf/core/targets.bpf.h"
#include "bpf/watch/shared.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct watch_state);
	__uint(max_entries, 1);
} watch_state SEC(".maps");

/* The second has no owners, and takes what the first has no room for. The recorder sets the sizes.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct watch_key);
	__type(value, struct watch_sums);
	__uint(max_entries, 1);
} watch_rows SEC(".maps"), watch_others SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 19);
} watch_spans SEC(".maps");

/* A program can be held up for long, and the recorder must not take its row meanwhile. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, struct open_rows);
	__uint(max_entries, 1);
} watch_open_rows SEC(".maps");

#define USERS 16384

/* The device that a process has used last. Each takes the place of any other with the same
 * remainder. */
struct user {
	__u32 pid, device;
	__u64 cgroups, cgroup_id; /* the address of its set of them, and the one that names it */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct user);
	__uint(max_entries, USERS);
} watch_users SEC(".maps");

static __always_inline struct user *place_of_user(__u32 pid)
{
	return bpf_map_lookup_elem(&watch_users, &(__u32){ pid % USERS });
}

static struct watch_sums no_sums;

/* NULL while the watch is off. */
static __always_inline struct watch_state *state_if_on(void)
{
	struct watch_state *state = bpf_map_lookup_elem(&watch_state, &(__u32){ 0 });

	return state && state->step ? state : NULL;
}

static __always_inline struct watch_sums *row_in(void *table, const struct watch_key *key)
{
	struct watch_sums *sums = bpf_map_lookup_elem(table, key);

	if (sums)
		return sums;
	bpf_map_update_elem(table, key, &no_sums, BPF_NOEXIST);
	return bpf_map_lookup_elem(table, key);
}

static __always_inline void set_open_row(const struct watch_key *key, __u32 step)
{
	volatile struct open_rows *open = bpf_map_lookup_elem(&watch_open_rows, &(__u32){ 0 });

	if (open)
		open->steps[key->subject % OPEN_ROWS] = step;
}

static __always_inline void close_row(const struct watch_key *key)
{
	set_open_row(key, 0);
}

/* It must be closed, even if it is NULL. */
static __always_inline struct watch_sums *open_row(struct watch_state *state, struct watch_key *key)
{
	key->step = state->step;
	set_open_row(key, key->step);
	key->cpu = bpf_get_smp_processor_id();

	struct watch_sums *sums = row_in(&watch_rows, key);
	if (sums)
		return sums;
	key->owner = (struct watch_owner){ 0 };
	key->waker[0] = key->waker[1] = 0;
	sums = row_in(&watch_others, key);
	if (!sums)
		__sync_fetch_and_add(&state->lost, 1);
	return sums;
}

/* As quarter_bucket(). Without branches, each of which would double the verifier's work. */
static __always_inline __u64 bucket_of(__u64 time)
{
	__u64 quarters = time / 250, doublings = 0;

	if (quarters < 4)
		return 0;
	for (__u64 shift = 32; shift; shift /= 2) {
		__u64 beyond = quarters >> shift >> 2;

		barrier_var(beyond);
		beyond = -beyond;
		barrier_var(beyond);
		beyond = (beyond >> 63) * shift;
		quarters >>= beyond;
		doublings += beyond;
	}
	return 4 * doublings + quarters % 4;
}

/* Returns whether it is the slowest of its row so far. */
static __always_inline bool add_time(struct watch_sums *sums, __u64 queued, __u64 served)
{
	__u64 bucket = bucket_of(served);

	if (bucket >= WATCH_BUCKETS)
		bucket = WATCH_BUCKETS - 1;
	barrier_var(bucket);
	if (bucket < WATCH_BUCKETS)
		sums->buckets[bucket]++;
	sums->timed++;
	sums->queued += queued;
	sums->served += served;
	if (queued > sums->longest_queued)
		sums->longest_queued = queued;
	if (served > sums->longest_served)
		sums->longest_served = served;
	if (queued + served <= sums->longest)
		return false;
	sums->longest = queued + served;
	return true;
}

static __always_inline void tell_of_span(const struct watch_state *state, struct watch_span *span)
{
	bool is_urgent = span->status || span->queued + span->served >= state->alarm_after;

	bpf_ringbuf_output(&watch_spans, span, sizeof(*span),
			   is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline struct watch_owner owner_of(const struct task_stamp *task)
{
	return (struct watch_owner){ task->cgroup_id, { task->comm[0], task->comm[1] } };
}
