/*
 * Splits one operation's duration. Each thing that it waited for claims a span, and the best claim
 * wins.
 */
#include "explain/timelines.h"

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
	const struct suspect *suspect;
	struct timeline *timeline;
	VEC(struct edge) edges;
	uint64_t data_end; /* when the last of its own data was through */
};

static const char *holder_of(const struct part *part)
{
	bool names_one =
		part->wait && (part->kind == PART_LOCK || part->kind == PART_BLOCKED_COMMIT);

	return names_one ? (wait_waker(part->wait, REASON_LOCK) ?: &no_task)->comm : NULL;
}

static bool is_same_part(const struct part *a, const struct part *b)
{
	return a->kind == b->kind && a->device == b->device && a->is_inferred == b->is_inferred &&
	       (a->kind != PART_ASLEEP || wait_stack(a->wait) == wait_stack(b->wait)) &&
	       holder_of(a) == holder_of(b);
}

static void claim(struct split *split, struct part wanted, unsigned rank, uint64_t start,
		  uint64_t end)
{
	struct timeline *timeline = split->timeline;
	struct span span = span_within(start, end, split->suspect->span);

	if (!span_length(span))
		return;
	wanted.priority = 2 * (rank * PART_KINDS + wanted.kind) + !wanted.is_inferred;
	wanted.longest = span_length(span);

	struct part *known = vec_find(each, &timeline->parts, is_same_part(each, &wanted));
	unsigned index = known ? (size_t)(known - timeline->parts.at) : timeline->parts.count;
	if (index == PART_LIMIT)
		return;
	if (!known || wanted.longest > known->longest)
		*vec_slot(&timeline->parts, index) = wanted;
	*vec_add(&split->edges) = (struct edge){ span.start, index, 1 };
	*vec_add(&split->edges) = (struct edge){ span.end, index, -1 };
}

static struct part plain_part(enum part_kind kind, bool is_inferred)
{
	return (struct part){ .kind = kind, .device = NO_DEVICE, .is_inferred = is_inferred };
}

static unsigned rank_of(const struct nearby_io *own)
{
	return RANK_IO + MIN(own->layer, LAYER_LIMIT - 1);
}

static void claim_phase(struct split *split, const struct nearby_io *own, enum part_kind kind,
			uint64_t start, uint64_t end)
{
	claim(split, (struct part){ kind, own->io.device, .is_inferred = own->is_inferred },
	      rank_of(own), start, end);
}

static void claim_for_io(struct split *split, const struct nearby_io *own)
{
	const struct io *io = &own->io;
	uint64_t start = io_arrival(io), end = io->complete;

	if (io->class != CLASS_FLUSH)
		split->data_end = MAX(split->data_end, end);
	if (io_is_held_back(io))
		return;
	if (io->held_by)
		claim(split, plain_part(PART_IO_LIMIT, false), rank_of(own), io->first_seen, start);
	if (io->class == CLASS_FLUSH) {
		claim_phase(split, own, PART_FLUSH, start, end);
	} else if (io->first_issue == NO_TIME) {
		claim_phase(split, own,
			    io->has_request && end == NO_TIME ? PART_QUEUED : PART_DEVICE, start,
			    end);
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

		claim_phase(split, own, io->flags & FLAG_FLUSH ? PART_FLUSH : PART_QUEUED, start,
			    issue);
		claim_phase(split, own, PART_DEVICE, issue, served);
		claim_phase(split, own, PART_FLUSH, served, end);
	}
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

/* A bio that a cgroup's limit holds back is queued only once it is let go. */
static void claim_for_limit(struct split *split, const struct io *io)
{
	const struct suspect *suspect = split->suspect;

	if (*owner_limit(io->owner) && suspect->call.kind && io->first_seen <= suspect->span.end &&
	    !strcmp(io->owner.task->cgroup, suspect->task->cgroup))
		claim(split, plain_part(PART_IO_LIMIT, false), RANK_HELD_BIO, suspect->span.start,
		      io_arrival(io));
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
	const struct suspect *suspect = split->suspect;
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
			award(split->timeline, (struct span){ time, edge->time });
		time = edge->time;
		split->timeline->parts.at[edge->part].open_claims += edge->change;
	}
}

/* Short waits are known only by their sum, so they take their time from the running and have no
 * place. */
static void add_short_waits(struct timeline *timeline)
{
	struct part *running = vec_find(each, &timeline->parts, each->kind == PART_RUNNING);
	struct part *waiting = vec_find(each, &timeline->parts, each->kind == PART_CPU_WAIT);
	struct part more = plain_part(PART_CPU_WAIT, false);

	if (!running || !timeline->of->short_runnable)
		return;
	more.time = MIN(running->time, timeline->of->short_runnable);
	running->time -= more.time;
	if (waiting)
		waiting->time += more.time;
	else
		*vec_add(&timeline->parts) = more;
}

static void add_up_phases(const struct split *split)
{
	struct timeline *timeline = split->timeline;

	vec_for_each(commit, &split->suspect->commits) {
		if (commit->kind != EVENT_COMMIT_PHASE || !is_same_journal(split, commit))
			continue;
		vec_for_each(stretch, &timeline->stretches)
			if (timeline->parts.at[stretch->part].kind == PART_JOURNAL)
				timeline->commit_phases[commit->commit_phase % COMMIT_PHASE_END] +=
					span_length(span_within(event_start(commit), commit->time,
								stretch->span));
	}
}

static void draw(struct split *split)
{
	const struct suspect *suspect = split->suspect;
	const struct trace_info *info = split->inquiry->info;

	*split->timeline = (struct timeline){ .of = suspect };
	*vec_add(&split->timeline->parts) = plain_part(PART_UNEXPLAINED, false);
	vec_for_each(nearby, &suspect->nearby) {
		claim_for_limit(split, &nearby->io);
		if (nearby->is_own)
			claim_for_io(split, nearby);
	}
	if (!trace_holds(info, HOLDS_WAITS) || !suspect->call.kind ||
	    suspect->call.flags & FLAG_ASYNC) {
		claim_for_commits(split);
	} else {
		vec_for_each(wait, inquiry_waits_of(split->inquiry, suspect->task->tid))
			if (span_length(span_within(event_start(wait), wait->time, suspect->span)))
				claim_for_wait(split, wait);
		if (!suspect->has_gaps)
			claim(split, plain_part(PART_RUNNING, false), 0, info->start_time, NO_TIME);
	}
	settle(split);
	add_short_waits(split->timeline);
	add_up_phases(split);
	vec_free(&split->edges);
}

void timelines_draw(struct timelines *timelines)
{
	vec_for_each(suspect, &timelines->inquiry.suspects)
		draw(&(struct split){ &timelines->inquiry, suspect,
				      .timeline = vec_add(&timelines->all) });
}

void timelines_free(struct timelines *timelines)
{
	vec_for_each(timeline, &timelines->all) {
		vec_free(&timeline->parts);
		vec_free(&timeline->stretches);
	}
	vec_free(&timelines->all);
	inquiry_free(&timelines->inquiry);
}
