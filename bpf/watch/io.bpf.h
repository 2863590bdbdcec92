/* Sums of requests, and of bios on a device that takes none. */
#pragma once

#include "bpf/watch/dirtiers.bpf.h"

#define NOTE_BITS 13
#define NOTE_WAYS 4

/* A faster I/O is not worth a record of its own. */
#define SLOW_IO 1000000

/* What only the start of an I/O shows. */
struct note {
	__u64 queue, issue; /* the second is 0 while only the kernel knows it */
	struct task_stamp task;
	__u64 sector; /* which tells it from an earlier one of that key */
	__u32 bytes;
	__u32 opf : 30, is_inferred : 1, is_batched : 1;
};

/* Each note fills one line of the cache, and the keys are in another. */
struct notes {
	__u64 keys[NOTE_WAYS]; /* 0 for one that is free */
	__u64 evictions, unused[3];
	struct note of[NOTE_WAYS];
};

/* Cheaper than a hash table. A bio that is merged away leaves its note until another needs the
 * place. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* for its alignment */
	__type(key, __u32);
	__type(value, struct notes);
	__uint(max_entries, 1 << NOTE_BITS);
} watch_notes SEC(".maps");

static __always_inline struct notes *notes_for(__u64 key)
{
	return bpf_map_lookup_elem(&watch_notes,
				   &(__u32){ key * 0x9e3779b97f4a7c15ull >> (64 - NOTE_BITS) });
}

/* Once taken, it lasts only until the next is made. */
static __always_inline struct note *find_note(__u64 key, bool takes)
{
	struct notes *notes = notes_for(key);

	for (int way = 0; notes && way < NOTE_WAYS; way++)
		if (notes->keys[way] == key) {
			notes->keys[way] = takes ? 0 : key;
			return &notes->of[way];
		}
	return NULL;
}

static __always_inline struct note *make_note(__u64 key)
{
	struct notes *notes = notes_for(key);
	__u64 chosen = NOTE_WAYS;

	if (!notes)
		return NULL;
	for (int way = NOTE_WAYS - 1; way >= 0; way--) {
		if (notes->keys[way] == key)
			return &notes->of[way];
		if (!notes->keys[way])
			chosen = way;
	}
	if (chosen == NOTE_WAYS)
		chosen = notes->evictions++;
	barrier_var(chosen);
	chosen %= NOTE_WAYS;
	notes->keys[chosen] = key;
	notes->of[chosen].sector = ~1ull;
	return &notes->of[chosen];
}

/* An old kernel takes many calls to find a task's cgroup, so that is remembered. */
static __always_inline void stamp_user(struct task_stamp *stamp, struct task_struct *task,
				       __u32 device)
{
	__u32 pid = READ(task, tgid);
	__u64 cgroups = address_of(READ(task, cgroups));
	struct user *user = place_of_user(pid);

	if (user && user->pid == pid && user->device == device && user->cgroups == cgroups) {
		*stamp = (struct task_stamp){ .tid = READ(task, pid),
					      .pid = pid,
					      .cgroup_id = user->cgroup_id };
		if (PORTABLE)
			bpf_get_current_comm(stamp->comm, sizeof(stamp->comm));
		else
			__builtin_memcpy(stamp->comm, (const __u64 *)task->comm,
					 sizeof(stamp->comm));
		return;
	}
	stamp_task(stamp, task);
	if (user)
		*user = (struct user){ pid, device, cgroups, stamp->cgroup_id };
}

/* A kernel thread works for whoever has dirtied the pages, or at least for the bio's cgroup. */
static __always_inline void stamp_client(struct note *note, const struct bio *bio, __u32 flags)
{
	const struct task_stamp *dirtier = dirtier_of(bio);

	note->is_inferred = dirtier || flags & PF_WQ_WORKER;
	if (dirtier)
		note->task = *dirtier;
	else if (flags & PF_WQ_WORKER && bpf_core_field_exists(bio->bi_blkg))
		note->task.cgroup_id = bio->bi_blkg->blkcg->css.cgroup->kn->id |
				       (settings.has_v1_io ? CGROUP_OF_V1 : 0);
}

/* So does a program that has another's pages written, as to sync their file. */
static __always_inline void stamp_other_dirtier(struct note *note, const struct bio *bio)
{
	const struct task_stamp *dirtier = dirtier_of(bio);

	if (dirtier &&
	    (dirtier->comm[0] != note->task.comm[0] || dirtier->comm[1] != note->task.comm[1]) &&
	    dirtier->pid != note->task.pid) {
		note->task = *dirtier;
		note->is_inferred = true;
	}
}

static __always_inline void note_bio(__u64 key, const struct bio *bio, __u32 device)
{
	struct task_struct *task = current_task();
	struct note *note = make_note(key);

	if (!note)
		return;
	note->queue = bpf_ktime_get_ns();
	note->issue = 0;
	note->sector = bio->bi_iter.bi_sector;
	note->bytes = bio->bi_iter.bi_size;
	note->opf = bio->bi_opf;
	note->is_inferred = false;

	struct blk_plug *plug = READ(task, plug);
	note->is_batched = plug && READ(plug, rq_count);
	stamp_user(&note->task, task, device);

	__u32 flags = READ(task, flags);
	if (flags & PF_IO_WORKER)
		BPF_CORE_READ_INTO(&note->task.comm, task, group_leader, comm);
	else if (flags & PF_KTHREAD)
		stamp_client(note, bio, flags);
	else if (!(bio->bi_opf & OPF_IDLE)) /* which marks a direct write */
		stamp_other_dirtier(note, bio);
}

static __always_inline __u32 target_of_request(const struct request *request)
{
	bool has_sector =
		(request->cmd_flags & OPF_OP_MASK) < OP_FIRST_PASSTHROUGH && request->__data_len;

	return target_of(disk_number(disk_of_request(request)),
			 has_sector ? place_of(request->__sector, 1, 0) : 0);
}

/* One bio may pass through several devices. */
static __always_inline __u64 key_on_disk(const struct bio *bio, __u32 disk)
{
	return address_of(bio) + 1 + ((__u64)disk << 24);
}

static __always_inline int on_bio_queue(const struct bio *bio)
{
	__u32 device = disk_of_bio(bio)->queue->mq_ops ? 0 : target_of_bio(bio);

	if (device)
		note_bio(key_on_disk(bio, disk_number(disk_of_bio(bio))), bio, device);
	return 0;
}

static __always_inline int on_getrq(const struct bio *bio)
{
	__u32 device = target_of_bio(bio);

	/* The kernel issues a flush of its own for whoever asks for one. */
	if (device && bio->bi_opf & (OPF_PREFLUSH | OPF_FUA))
		note_bio(address_of(disk_of_bio(bio)), bio, device);
	if (device && bio->bi_iter.bi_size)
		note_bio(address_of(bio), bio, device);
	return 0;
}

/* After a front merge, the bio that made the request is not its first. */
static __always_inline struct note *note_of_maker(const struct request *request)
{
	const struct bio *bio = request->bio;

	if ((request->cmd_flags & OPF_OP_MASK) == OP_FLUSH)
		return find_note(address_of(disk_of_request(request)), false);
	if (!bio)
		return NULL;

	struct note *note = find_note(address_of(bio), true);
	if (note && note->sector == bio->bi_iter.bi_sector)
		return note;
	bio = request->biotail;
	note = find_note(address_of(bio), true);
	return note && note->sector == bio->bi_iter.bi_sector ? note : NULL;
}

/* From now on it is found by its request, whose bios may end one by one. */
static __always_inline struct note *note_request(const struct request *request,
						 const struct note *maker, __u64 issue)
{
	struct note made = maker ? *maker : (struct note){ .queue = issue };
	struct note *note = make_note(address_of(request));

	if (!note)
		return NULL;
	/* One that was sent back keeps its owner. */
	if (maker || note->sector != request->__sector)
		*note = made;
	/* A flush serves all who have asked, and the note is only the latest's. */
	if ((request->cmd_flags & OPF_OP_MASK) == OP_FLUSH)
		note->queue = issue;
	note->issue = issue;
	note->sector = request->__sector;
	return note;
}

static __always_inline int on_rq_issue(const struct request *request)
{
	if (target_of_request(request))
		note_request(request, note_of_maker(request), bpf_ktime_get_ns());
	return 0;
}

/* The program for the issue rests while the kernel's own time will do. */
static __always_inline struct note *note_at_end(const struct request *request, bool is_last)
{
	bool is_flush = (request->cmd_flags & OPF_OP_MASK) == OP_FLUSH;
	struct note *maker = is_flush ? NULL : note_of_maker(request);
	struct note *note = maker ? NULL : find_note(address_of(request), is_last);
	__u64 issue = request->io_start_time_ns;

	if (note)
		return note;
	if (is_flush)
		maker = issue ? note_of_maker(request) : NULL;
	if (!maker)
		return NULL;
	if (issue < maker->queue && !is_flush)
		issue = maker->queue;
	if (is_flush || !is_last) {
		note = note_request(request, maker, issue);
		return is_last ? find_note(address_of(request), true) : note;
	}
	maker->issue = issue;
	return maker;
}

/* For how long its device had completed nothing. CPUs share the time, so it is seldom written. */
static __always_inline __u64 quiet_before(struct watch_state *state, const struct watch_span *span)
{
	__u64 *last = &state->last_ends[(span->key.device * 0x9e3779b1u >> 16) % WATCH_PLACES];
	__s64 quiet = span->end - *last;

	if (quiet < SLOW_IO)
		return 0;
	*last = span->end;
	return (__u64)quiet < span->served ? (__u64)quiet : span->served;
}

static __always_inline void add_end(struct watch_state *state, struct watch_sums *sums,
				    struct watch_span *span, const struct note *note, bool is_last,
				    bool is_dated)
{
	sums->bytes += span->bytes;

	__u64 quiet = quiet_before(state, span);
	if (quiet > sums->longest_quiet)
		sums->longest_quiet = quiet;
	if (!is_last)
		return;
	sums->count++;
	sums->misdated += !is_dated;
	sums->inferred += note && note->is_inferred;

	bool is_slowest = note && add_time(sums, span->queued, span->served);
	if (span->status) {
		sums->errors++;
		if (!state->is_failure[span->status & 0xff] ||
		    span->key.operation >= OP_FIRST_PASSTHROUGH)
			return;
		is_slowest = !sums->failures++;
	}
	if (is_slowest && (span->status || span->queued + span->served >= SLOW_IO))
		tell_of_span(state, span);
}

/* `span` has the device and what the kernel tells at the end. `note` may be NULL. */
static __always_inline void count_end(struct watch_span *span, struct note *note, bool is_last,
				      bool is_dated)
{
	struct watch_state *state = state_if_on();

	span->end = bpf_ktime_get_ns();
	if (note) {
		span->key.owner = owner_of(&note->task);
		span->tid = note->task.tid;
		span->pid = note->task.pid;
		span->queued = note->issue - note->queue;
		span->served = span->end - note->issue;
	}

	struct watch_sums *sums = state ? open_row(state, &span->key) : NULL;
	if (sums && state)
		add_end(state, sums, span, note, is_last, is_dated);
	close_row(&span->key);
}

SEC("tp_btf/block_rq_complete")
int watch_rq_complete(__u64 *ctx)
{
	const struct request *request = POINTER(ctx[0]);
	__u32 device = target_of_request(request), bytes = ctx[2];

	if (!device)
		return 0;

	struct note *note = note_at_end(request, bytes >= request->__data_len);
	struct watch_span span = { .key = { .device = device,
					    .operation = request->cmd_flags & OPF_OP_MASK,
					    .incarnation = incarnation_of(
						    disk_sequence(disk_of_request(request))) },
				   .sector = request->__sector,
				   .bytes = bytes,
				   .opf = request->cmd_flags,
				   .status = (int)ctx[1] };

	/* A request that waits for a flush ends once more, without having been issued again. */
	if (note || bytes || span.key.operation == OP_FLUSH)
		count_end(&span, note, bytes >= request->__data_len,
			  request->io_start_time_ns && !(note && note->is_batched));
	return 0;
}

SEC("tp_btf/block_bio_complete")
int watch_bio_complete(__u64 *ctx)
{
	const struct request_queue *queue = POINTER(ctx[0]);
	const struct bio *bio = POINTER(ctx[1]);
	struct note *note =
		queue->mq_ops ? NULL : find_note(key_on_disk(bio, number_of_queue(queue)), true);
	__u32 device = note ? target_of(number_of_queue(queue), note->sector) : 0;

	if (!device || !note)
		return 0;

	struct watch_span span = { .key = { .device = device,
					    .operation = !note->bytes && note->opf & OPF_PREFLUSH
								 ? OP_FLUSH
								 : note->opf & OPF_OP_MASK,
					    .incarnation = incarnation_of(sequence_of_queue(queue)),
					    .subject = WATCHED_BIO },
				   .sector = note->sector,
				   .bytes = note->bytes,
				   .opf = note->opf,
				   .status = bio->bi_status };
	note->issue = note->queue;
	count_end(&span, note, true, true);
	return 0;
}

#define WATCH_PROGRAM(name, tracepoint, argument)                                                  \
	SEC("tp_btf/block_" #tracepoint)                                                           \
	int name##_##tracepoint(__u64 *ctx)                                                        \
	{                                                                                          \
		return on_##tracepoint(POINTER(ctx[argument]));                                    \
	}

WATCH_PROGRAM(watch, bio_queue, 0)
WATCH_PROGRAM(watch, getrq, 0)
WATCH_PROGRAM(watch, rq_issue, 0)

/* Until Linux 5.11, the queue came first. */
#if PORTABLE
WATCH_PROGRAM(old_watch, bio_queue, 1)
WATCH_PROGRAM(old_watch, getrq, 1)
WATCH_PROGRAM(old_watch, rq_issue, 1)
#endif
