/*
 * Splits one operation's duration. Each thing that it waited for claims a span; the best claim
 * wins.
 */
#include "analyze/why/why.h"

#define LAYER_LIMIT 16

/* How soon after a commit a call must return to be taken for waiting on it. */
#define WAKE_UP_TIME (2 * NS_PER_MS)

struct edge {
	uint64_t time;
	unsigned part;
	int change;
};

struct split {
	const struct trace_info *info;
	struct suspect *suspect;
	VEC(struct edge) edges;
	uint64_t data_end; /* when the last of its own data was through */
};

/* What is known of a bio that belongs to the suspect. */
struct standing {
	unsigned layer;
	bool is_inferred;
};

static void claim(struct split *split, enum part_kind kind, unsigned device,
		  struct standing standing, uint64_t start, uint64_t end)
{
	struct suspect *suspect = split->suspect;
	struct span span = span_within(start, end, suspect->span);
	unsigned layer = kind == PART_THROTTLE ? LAYER_LIMIT : standing.layer;
	unsigned part = 0;

	if (!span_length(span))
		return;
	while (part < suspect->parts.count &&
	       (suspect->parts.at[part].kind != kind || suspect->parts.at[part].device != device ||
		suspect->parts.at[part].is_inferred != standing.is_inferred))
		part++;
	if (part == suspect->parts.count)
		*vec_add(&suspect->parts) =
			(struct part){ kind, device, standing.is_inferred,
				       .priority = 2 * (layer * PART_KINDS + kind) +
						   !standing.is_inferred };
	*vec_add(&split->edges) = (struct edge){ span.start, part, 1 };
	*vec_add(&split->edges) = (struct edge){ span.end, part, -1 };
}

static void claim_for_io(struct split *split, const struct io *io, struct standing standing)
{
	uint64_t start = io->first_seen, end = io->complete;

	*vec_slot(&split->suspect->shares_device, io->device) = true;
	split->suspect->own_load += io_load(io, split->suspect->span);
	if (io->class != CLASS_FLUSH)
		split->data_end = MAX(split->data_end, end);
	if (io->class == CLASS_FLUSH) {
		claim(split, PART_FLUSH, io->device, standing, start, end);
	} else if (io->first_issue == NO_TIME) {
		claim(split, io->has_request && end == NO_TIME ? PART_QUEUED : PART_DEVICE,
		      io->device, standing, start, end);
	} else {
		/* The kernel sends the flushes that a write asks for before it and after it. */
		uint64_t served =
			io->flags & FLAG_FUA && !io->splits
				? MIN(end, add_saturating(io->steps.issue, io->slowest_request))
				: end;

		claim(split, io->flags & FLAG_FLUSH ? PART_FLUSH : PART_QUEUED, io->device,
		      standing, start, io->first_issue);
		claim(split, PART_DEVICE, io->device, standing, io->first_issue, served);
		claim(split, PART_FLUSH, io->device, standing, served, end);
	}
}

/*
 * For a bio that none of the suspect's is the parent of. `async_bytes` is what the call has left.
 */
static bool is_own(const struct split *split, const struct io *io, uint64_t *async_bytes,
		   struct standing *standing)
{
	const struct suspect *suspect = split->suspect;
	const struct event *call = &suspect->call;
	bool is_on_device = split->info->devices.at[io->device].number == suspect->device_number;

	*standing = (struct standing){ .layer = 1 };
	if (!call->kind)
		return is_on_device && io->first_seen == suspect->io.first_seen &&
		       io->sector == suspect->io.sector;
	if (!is_on_device)
		return false;
	if (io->initiator->tid == call->task->tid && io->call_kind &&
	    io->first_seen >= suspect->span.start) {
		bool has_bytes_left = *async_bytes;

		*async_bytes = sub_saturating(*async_bytes, io->bytes);
		return has_bytes_left || !(call->flags & FLAG_ASYNC);
	}
	/* An fsync also waits for the writeback of its file that others have begun. */
	standing->is_inferred = true;
	return call->kind == EVENT_FILE_SYNC && io->class == CLASS_WRITE &&
	       io->complete <= suspect->span.end && call->origin &&
	       !strcmp(owner_path(io->owner), suspect->path) && io->owner.origin &&
	       io->owner.origin->inode == call->origin->inode;
}

static int by_arrival(const void *left, const void *right)
{
	return COMPARE((*(const struct io *const *)left)->serial,
		       (*(const struct io *const *)right)->serial);
}

static void claim_for_ios(struct split *split)
{
	struct suspect *suspect = split->suspect;
	scoped(dict_free) struct dict own = { .value_size = sizeof(struct standing) };
	scoped_free bool *was_claimed = alloc_zeroed(suspect->nearby.count + 1, sizeof(bool));
	VEC(const struct io *) parents_first = { 0 };
	uint64_t async_bytes = suspect->call.bytes;

	vec_for_each(io, &suspect->nearby)
		*vec_add(&parents_first) = io;
	vec_sort(&parents_first, by_arrival);
	vec_for_each(at, &parents_first) {
		const struct io *io = *at;
		const struct standing *parent =
			io->parent ? dict_get(&own, &io->parent, sizeof(io->parent)) : NULL;
		struct standing standing;

		if (parent) {
			standing = *parent;
			standing.layer = MIN(standing.layer + 1, LAYER_LIMIT - 1);
		} else if (!is_own(split, io, &async_bytes, &standing)) {
			continue;
		}
		*(struct standing *)dict_slot(&own, &io->serial, sizeof(io->serial)) = standing;
		was_claimed[io - suspect->nearby.at] = true;
		claim_for_io(split, io, standing);
	}
	vec_free(&parents_first);
	for (size_t i = 0; i < suspect->nearby.count; i++)
		if (!was_claimed[i])
			why_add_neighbour(suspect, &suspect->nearby.at[i]);
}

static bool is_same_journal(const struct split *split, const struct event *commit)
{
	const struct event *sync = &split->suspect->sync;

	if (commit->kind == EVENT_THROTTLE || !split->suspect->call.kind)
		return false;
	return sync->kind ? commit->filesystem == sync->filesystem
			  : split->info->devices.at[commit->device].number ==
				    split->suspect->device_number;
}

/* The end of the commit that let the call go on, or 0. */
static uint64_t find_release(const struct split *split, bool *is_inferred)
{
	const struct suspect *suspect = split->suspect;
	uint64_t slack = MAX(WAKE_UP_TIME, span_length(suspect->span) / 10);
	uint64_t release = 0;

	*is_inferred = true;
	vec_for_each(commit, &suspect->waits) {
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

static void claim_for_waits(struct split *split)
{
	const struct standing observed = { 0 }, inferred = { .is_inferred = true };
	struct suspect *suspect = split->suspect;
	bool is_inferred;
	uint64_t release = find_release(split, &is_inferred);

	/* The journal thread has work to do before it announces a commit. */
	if (!is_inferred)
		claim(split, PART_JOURNAL, NO_DEVICE, inferred,
		      MAX(split->data_end, event_start(&suspect->sync)), release);
	vec_for_each(wait, &suspect->waits) {
		uint64_t start = event_start(wait);

		if (wait->kind == EVENT_THROTTLE)
			claim(split, PART_THROTTLE, NO_DEVICE, observed, start,
			      add_saturating(start, wait->duration));
		/* Only jbd2's commits have phases. */
		if (!is_same_journal(split, wait) ||
		    (wait->kind != EVENT_COMMIT_PHASE && wait->journal == JOURNAL_JBD2))
			continue;
		/*
		 * An fsync writes its data first. Until then only a locked transaction can hold it
		 * up.
		 */
		if (wait->time <= release)
			claim(split, PART_JOURNAL, NO_DEVICE, is_inferred ? inferred : observed,
			      MAX(start, split->data_end), wait->time);
		if (wait->commit_phase == COMMIT_LOCKING &&
		    class_of_span(&suspect->call) != CLASS_READ)
			claim(split, PART_JOURNAL, NO_DEVICE, inferred, start, wait->time);
		if (wait->time <= release)
			suspect->commit_phases[wait->commit_phase % COMMIT_PHASE_END] +=
				span_length(span_within(MAX(start, split->data_end), wait->time,
							suspect->span));
	}
}

static int by_time(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(b->change, a->change);
}

static void award(struct suspect *suspect, struct span span)
{
	struct stretch *last =
		suspect->timeline.count ? &suspect->timeline.at[suspect->timeline.count - 1] : NULL;
	struct part *parts = suspect->parts.at;
	unsigned best = 0;

	for (unsigned part = 1; part < suspect->parts.count; part++)
		if (parts[part].open_claims && parts[part].priority > parts[best].priority)
			best = part;
	parts[best].time += span_length(span);
	if (last && last->part == best)
		last->span.end = span.end;
	else
		*vec_add(&suspect->timeline) = (struct stretch){ span, best };
}

void why_split(const struct why *why, struct suspect *suspect)
{
	struct split split = { .info = reader_info(why->context.reader), .suspect = suspect };
	uint64_t time = suspect->span.start;

	*vec_add(&suspect->parts) = (struct part){ .kind = PART_UNEXPLAINED, .device = NO_DEVICE };
	claim_for_ios(&split);
	claim_for_waits(&split);
	*vec_add(&split.edges) = (struct edge){ suspect->span.end, 0, 0 };
	vec_sort(&split.edges, by_time);
	vec_for_each(edge, &split.edges) {
		if (edge->time > time)
			award(suspect, (struct span){ time, edge->time });
		time = edge->time;
		suspect->parts.at[edge->part].open_claims += edge->change;
	}
	vec_free(&split.edges);
}
