/*
 * Splits one operation's duration. Each thing that it waited for claims a span, and the best claim
 * wins.
 */
#include "explain/split.h"

#define LAYER_LIMIT 16
#define PART_LIMIT 256

/* From the weakest claim to the strongest. Among I/O, a lower layer wins. */
enum rank {
	RANK_ASLEEP = 1,
	RANK_HELD_BIO,
	RANK_JOURNAL,
	RANK_IO,
	RANK_SEEN_WAITING = RANK_IO + LAYER_LIMIT,
	RANK_WITHOUT_CPU,
};

struct edge {
	uint64_t time;
	unsigned part;
	int change;
};

struct split {
	const struct inquiry *inquiry;
	struct suspect *suspect;
	VEC(struct edge) edges;
	uint64_t data_end; /* when the last of its own data was through */
};

/* What is known of a bio that belongs to the suspect. */
struct standing {
	unsigned layer;
	bool is_inferred;
};

static const struct task *other_of(const struct part *part)
{
	bool names_one = part->kind == PART_LOCK || part->kind == PART_BLOCKED_COMMIT;

	return names_one && part->wait ? wait_waker(part->wait, REASON_LOCK) : NULL;
}

static bool is_same_part(const struct part *a, const struct part *b)
{
	const struct task *first = other_of(a), *second = other_of(b);

	return a->kind == b->kind && a->device == b->device && a->is_inferred == b->is_inferred &&
	       (a->kind != PART_ASLEEP || wait_stack(a->wait) == wait_stack(b->wait)) &&
	       (first ? first->comm : NULL) == (second ? second->comm : NULL);
}

static void claim(struct split *split, struct part wanted, unsigned rank, uint64_t start,
		  uint64_t end)
{
	struct timeline *timeline = &split->suspect->own;
	struct span span = span_within(start, end, split->suspect->span);
	unsigned index = 0;

	if (!span_length(span))
		return;
	wanted.priority = 2 * (rank * PART_KINDS + wanted.kind) + !wanted.is_inferred;
	wanted.longest = span_length(span);
	while (index < timeline->parts.count && !is_same_part(&timeline->parts.at[index], &wanted))
		index++;
	if (index == PART_LIMIT)
		return;
	if (index == timeline->parts.count)
		*vec_add(&timeline->parts) = wanted;
	else if (wanted.longest > timeline->parts.at[index].longest)
		timeline->parts.at[index] = wanted;
	*vec_add(&split->edges) = (struct edge){ span.start, index, 1 };
	*vec_add(&split->edges) = (struct edge){ span.end, index, -1 };
}

static struct part plain_part(enum part_kind kind, bool is_inferred)
{
	return (struct part){ .kind = kind, .device = NO_DEVICE, .is_inferred = is_inferred };
}

static void claim_phase(struct split *split, const struct io *io, struct standing standing,
			enum part_kind kind, struct span span)
{
	struct part part = { .kind = kind,
			     .device = io->device,
			     .is_inferred = standing.is_inferred };

	claim(split, part, RANK_IO + standing.layer, span.start, span.end);
}

static void claim_for_io(struct split *split, const struct io *io, struct standing standing)
{
	uint64_t start = io_arrival(io), end = io->complete;

	*vec_slot(&split->suspect->shares_device, io->device) = true;
	if (io_is_held_back(io))
		return;
	if (io->held_by)
		claim(split, plain_part(PART_IO_LIMIT, false), RANK_IO + standing.layer,
		      io->first_seen, start);
	if (io->class == CLASS_FLUSH) {
		claim_phase(split, io, standing, PART_FLUSH, (struct span){ start, end });
	} else if (io->first_issue == NO_TIME) {
		claim_phase(split, io, standing,
			    io->has_request && end == NO_TIME ? PART_QUEUED : PART_DEVICE,
			    (struct span){ start, end });
	} else {
		/* The parts of a large bio wait for one another, and only the last one's issue is
		 * known. */
		uint64_t issue = io->splits && io->steps.issue != NO_TIME ? io->steps.issue
									  : io->first_issue;
		/* The kernel sends the flushes that a write asks for before it and after it. */
		uint64_t served =
			io->flags & FLAG_FUA && !io->splits
				? MIN(end, add_saturating(io->steps.issue, io->slowest_request))
				: end;

		claim_phase(split, io, standing, io->flags & FLAG_FLUSH ? PART_FLUSH : PART_QUEUED,
			    (struct span){ start, issue });
		claim_phase(split, io, standing, PART_DEVICE, (struct span){ issue, served });
		claim_phase(split, io, standing, PART_FLUSH, (struct span){ served, end });
	}
}

/* For a bio that none of the suspect's is the parent of. `async_bytes` is what the call has left.
 */
static bool is_own(const struct split *split, const struct io *io, uint64_t *async_bytes,
		   struct standing *standing)
{
	const struct suspect *suspect = split->suspect;
	const struct event *call = &suspect->call;
	bool is_of_thread = io->initiator->tid == suspect->task->tid;

	*standing = (struct standing){ 0 };
	if (!call->kind)
		return inquiry_device(split->inquiry, io->device)->number ==
			       suspect->device_number &&
		       io->first_seen == suspect->io.first_seen && io->sector == suspect->io.sector;
	if (io->parent &&
	    inquiry_device(split->inquiry, io->device)->number != suspect->device_number)
		return false;
	if (call->kind == EVENT_WAIT && is_of_thread)
		return true;
	if (is_of_thread && io->call_kind && io->first_seen >= suspect->span.start) {
		bool has_bytes_left = *async_bytes;

		*async_bytes = sub_saturating(*async_bytes, io->bytes);
		return has_bytes_left || !(call->flags & FLAG_ASYNC);
	}
	standing->is_inferred = true;
	if (*owner_limit(io->owner) && io->owner.task->tid == suspect->task->tid)
		return true;
	/* An fsync also waits for the writeback of its file that others have begun. */
	return call->kind == EVENT_FILE_SYNC && io->class == CLASS_WRITE &&
	       io->complete <= suspect->span.end && call->origin &&
	       !strcmp(owner_path(io->owner), suspect->path) && io->owner.origin &&
	       io->owner.origin->inode == call->origin->inode;
}

static bool is_same_journal(const struct split *split, const struct event *commit)
{
	const struct event *sync = &split->suspect->sync;

	if (commit->kind == EVENT_THROTTLE || !split->suspect->call.kind)
		return false;
	return sync->kind ? commit->filesystem == sync->filesystem
			  : inquiry_device(split->inquiry, commit->device)->number ==
				    split->suspect->device_number;
}

static int by_arrival(const void *left, const void *right)
{
	return COMPARE((*(const struct io *const *)left)->serial,
		       (*(const struct io *const *)right)->serial);
}

static void take_own(struct split *split, const struct io *io, struct standing standing)
{
	struct suspect *suspect = split->suspect;

	suspect->load += io->has_children ? 0 : io_load(io, suspect->span);
	if (io->class != CLASS_FLUSH)
		split->data_end = MAX(split->data_end, io->complete);
	claim_for_io(split, io, standing);
}

/* A bio that a cgroup's limit holds back is queued only once it is let go. */
static void claim_for_limit(struct split *split, const struct io *io)
{
	const struct suspect *suspect = split->suspect;

	if (*owner_limit(io->owner) && suspect->call.kind && io->first_seen <= suspect->span.end &&
	    !strcmp(io->owner.task->cgroup, suspect->task->cgroup))
		claim(split, plain_part(PART_IO_LIMIT, false), RANK_HELD_BIO, suspect->span.start,
		      io_arrival(io));
}

/* Those that turn out to be not its own become neighbours. */
static void claim_for_ios(struct split *split, const io_vec *ios)
{
	struct suspect *suspect = split->suspect;
	scoped(dict_free) struct dict own = { .value_size = sizeof(struct standing) };
	scoped_free bool *was_claimed = alloc_zeroed(ios->count + 1, sizeof(bool));
	VEC(const struct io *) parents_first = { 0 };
	uint64_t async_bytes = suspect->call.bytes;

	vec_for_each(io, ios)
		*vec_add(&parents_first) = io;
	vec_sort(&parents_first, by_arrival);
	vec_for_each(at, &parents_first) {
		const struct io *io = *at;
		const struct standing *parent =
			io->parent ? dict_get(&own, &io->parent, sizeof(io->parent)) : NULL;
		struct standing standing = { 0 };

		claim_for_limit(split, io);
		if (parent)
			standing = (struct standing){ MIN(parent->layer + 1, LAYER_LIMIT - 1),
						      parent->is_inferred };
		else if (!is_own(split, io, &async_bytes, &standing))
			continue;
		*(struct standing *)dict_slot(&own, &io->serial, sizeof(io->serial)) = standing;
		was_claimed[io - ios->at] = true;
		take_own(split, io, standing);
	}
	vec_free(&parents_first);
	for (size_t i = 0; i < ios->count; i++)
		if (!was_claimed[i])
			suspect_add_neighbour(suspect, &ios->at[i]);
}

/* The end of the commit that let the call go on, or 0. */
static uint64_t find_release(const struct split *split, bool *is_inferred)
{
	const struct suspect *suspect = split->suspect;
	uint64_t slack = MAX(WAKE_UP_TIME, span_length(suspect->span) / 10);
	uint64_t release = 0;

	*is_inferred = true;
	vec_for_each(commit, &suspect->commits) {
		if (!is_same_journal(split, commit) ||
		    commit->time > add_saturating(suspect->span.end, WAKE_UP_TIME))
			continue;
		if (commit->kind == EVENT_COMMIT && suspect->sync.kind &&
		    commit->transaction == suspect->sync.transaction) {
			*is_inferred = false;
			return commit->time;
		}
		/* The transaction is read as the fsync returns, when a writer may have moved it on.
		 */
		bool is_one_behind = commit->kind == EVENT_COMMIT && suspect->sync.kind &&
				     commit->transaction + 1 == suspect->sync.transaction;
		if (is_one_behind || (sub_saturating(suspect->span.end, commit->time) <= slack &&
				      class_of_span(&suspect->call) != CLASS_READ))
			release = commit->time;
	}
	return release;
}

/* Only jbd2's commits have phases. Another's stands for itself. */
static bool is_phase(const struct split *split, const struct event *commit)
{
	return is_same_journal(split, commit) &&
	       (commit->kind == EVENT_COMMIT_PHASE || commit->journal != JOURNAL_JBD2);
}

/* Where the thread's waits are not known, its commits are the best evidence. */
static void claim_for_commits(struct split *split)
{
	struct suspect *suspect = split->suspect;
	bool is_inferred;
	uint64_t release = find_release(split, &is_inferred);

	/* The journal thread has work to do before it announces a commit. */
	if (!is_inferred)
		claim(split, plain_part(PART_JOURNAL, true), RANK_JOURNAL,
		      MAX(split->data_end, event_start(&suspect->sync)), release);
	vec_for_each(commit, &suspect->commits) {
		uint64_t start = event_start(commit);

		if (commit->kind == EVENT_THROTTLE)
			claim(split, plain_part(PART_THROTTLE, false), RANK_SEEN_WAITING, start,
			      event_end_time(commit));
		if (!is_phase(split, commit))
			continue;
		/* An fsync writes its data first. Until then only a locked transaction can hold it
		 * up. */
		if (commit->time <= release)
			claim(split, plain_part(PART_JOURNAL, is_inferred), RANK_JOURNAL,
			      MAX(start, split->data_end), commit->time);
		if (commit->commit_phase == COMMIT_LOCKING &&
		    class_of_span(&suspect->call) != CLASS_READ)
			claim(split, plain_part(PART_JOURNAL, true), RANK_JOURNAL, start,
			      commit->time);
	}
}

static void claim_for_wait(struct split *split, const struct event *wait)
{
	static const struct {
		enum part_kind kind;
		enum rank rank;
	} claims[REASON_COUNT] = {
		[REASON_OTHER] = { PART_ASLEEP, RANK_ASLEEP },
		[REASON_SERVER] = { PART_ASLEEP, RANK_ASLEEP },
		[REASON_PEER] = { PART_ASLEEP, RANK_ASLEEP },
		[REASON_IO] = { PART_OTHER_IO, RANK_ASLEEP },
		[REASON_LEADER] = { PART_OTHER_IO, RANK_ASLEEP },
		[REASON_QUEUE] = { PART_OTHER_IO, RANK_ASLEEP },
		[REASON_JOURNAL] = { PART_JOURNAL, RANK_JOURNAL },
		[REASON_HANDLES] = { PART_BLOCKED_COMMIT, RANK_SEEN_WAITING },
		[REASON_LOCK] = { PART_LOCK, RANK_SEEN_WAITING },
		[REASON_FREEZE] = { PART_FREEZE, RANK_SEEN_WAITING },
		[REASON_MEMORY] = { PART_MEMORY, RANK_SEEN_WAITING },
		[REASON_DIRTY_LIMIT] = { PART_THROTTLE, RANK_SEEN_WAITING },
		[REASON_IO_LIMIT] = { PART_IO_LIMIT, RANK_SEEN_WAITING },
	};
	enum wait_reason reason = wait_reason_of(wait);
	struct part asleep = plain_part(claims[reason].kind, reason == REASON_LEADER);
	struct part runnable = plain_part(
		wait->wait_flags & WAIT_CPU_LIMITED ? PART_CPU_LIMIT : PART_CPU_WAIT, false);

	asleep.wait = runnable.wait = wait;
	claim(split, asleep, claims[reason].rank, event_start(wait), wait_woken(wait));
	claim(split, runnable, RANK_WITHOUT_CPU, wait_woken(wait), wait->time);
}

static void claim_for_waits(struct split *split, uint32_t tid)
{
	const struct thread_waits *waits = inquiry_waits_of(split->inquiry, tid);

	if (!waits)
		return;
	vec_for_each(wait, &waits->list)
		if (span_length(span_within(event_start(wait), wait->time, split->suspect->span)))
			claim_for_wait(split, wait);
}

static int by_time(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(b->change, a->change);
}

static void award(struct timeline *timeline, struct span span)
{
	struct stretch *last = timeline->stretches.count
				       ? &timeline->stretches.at[timeline->stretches.count - 1]
				       : NULL;
	struct part *parts = timeline->parts.at;
	unsigned best = 0;

	for (unsigned part = 1; part < timeline->parts.count; part++)
		if (parts[part].open_claims && parts[part].priority > parts[best].priority)
			best = part;
	parts[best].time += span_length(span);
	if (last && last->part == best)
		last->span.end = span.end;
	else
		*vec_add(&timeline->stretches) = (struct stretch){ span, best };
}

static void settle(struct split *split)
{
	uint64_t time = split->suspect->span.start;

	*vec_add(&split->edges) = (struct edge){ split->suspect->span.end, 0, 0 };
	vec_sort(&split->edges, by_time);
	vec_for_each(edge, &split->edges) {
		if (edge->time > time)
			award(&split->suspect->own, (struct span){ time, edge->time });
		time = edge->time;
		split->suspect->own.parts.at[edge->part].open_claims += edge->change;
	}
}

/* Short waits are known only by their sum, so they take their time from the running and have no
 * place. */
static void add_short_waits(struct suspect *suspect)
{
	struct part *running = NULL, waiting = plain_part(PART_CPU_WAIT, false);

	vec_for_each(part, &suspect->own.parts)
		if (part->kind == PART_RUNNING)
			running = part;
	if (!running || !suspect->short_runnable)
		return;
	waiting.time = MIN(running->time, suspect->short_runnable);
	running->time -= waiting.time;
	vec_for_each(part, &suspect->own.parts)
		if (part->kind == PART_CPU_WAIT) {
			part->time += waiting.time;
			return;
		}
	*vec_add(&suspect->own.parts) = waiting;
}

static void add_up_phases(const struct split *split)
{
	struct suspect *suspect = split->suspect;

	vec_for_each(commit, &suspect->commits) {
		if (commit->kind != EVENT_COMMIT_PHASE || !is_same_journal(split, commit))
			continue;
		vec_for_each(stretch, &suspect->own.stretches)
			if (suspect->own.parts.at[stretch->part].kind == PART_JOURNAL)
				suspect->commit_phases[commit->commit_phase % COMMIT_PHASE_END] +=
					span_length(span_within(event_start(commit), commit->time,
								stretch->span));
	}
}

void split_suspect(const struct inquiry *inquiry, struct suspect *suspect)
{
	struct split split = { .inquiry = inquiry, .suspect = suspect };

	*vec_add(&suspect->own.parts) = plain_part(PART_UNEXPLAINED, false);
	claim_for_ios(&split, &suspect->nearby);
	if (!suspect_has_waits(inquiry, suspect)) {
		claim_for_commits(&split);
	} else {
		claim_for_waits(&split, suspect->task->tid);
		if (!suspect->has_gaps)
			claim(&split, plain_part(PART_RUNNING, false), 0, inquiry->info->start_time,
			      NO_TIME);
	}
	settle(&split);
	add_short_waits(suspect);
	add_up_phases(&split);
	vec_free(&split.edges);
}
