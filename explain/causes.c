#include "explain/causes.h"

#include "explain/cause_list.h"
#include "explain/crowd.h"

#define CHAIN_LIMIT 8

/* An operation that runs for long may do so for its size. */
#define LARGE_CALL MIB

/* Of an ordinary cause, so that an operation always has one. */
#define LEAST_LEFT 0.01

/* An operation that takes under so many times its usual time stands out only a little. */
#define JITTER_FACTOR 2

/* Of the writeback during a pause. Whoever has so much of it used up the dirty pages. */
#define MAIN_DIRTIER_SHARE 0.75

/* Causes with a smaller share are not listed. */
#define LEAST_SHARE 0.02

static struct culprit culprit_of(const struct task *task)
{
	return task ? (struct culprit){ task->comm, task->cgroup, task->container, NULL,
					task_process(task) }
		    : (struct culprit){ 0 };
}

static struct culprit cgroup_as_culprit(const struct task *task)
{
	return (struct culprit){ .cgroup = task->cgroup, .container = task->container };
}

/* What a thread slept in for most of a span, by its longest such wait; or NULL. */
static const struct event *main_wait(const struct inquiry *inquiry, uint32_t tid, struct span span)
{
	const struct thread_waits *waits = inquiry_waits_of(inquiry, tid);
	uint64_t times[REASON_COUNT] = { 0 }, longest[REASON_COUNT] = { 0 };
	const struct event *examples[REASON_COUNT] = { 0 };

	if (!waits)
		return NULL;
	vec_for_each(wait, &waits->list) {
		uint64_t time = span_length(span_within(event_start(wait), wait_woken(wait), span));
		enum wait_reason reason = time ? wait_reason_of(wait) : REASON_OTHER;

		/* Both are waits for its device. */
		if (reason == REASON_QUEUE)
			reason = REASON_IO;
		times[reason] += time;
		if (time > longest[reason]) {
			longest[reason] = time;
			examples[reason] = wait;
		}
	}
	for (int reason = 0; reason < REASON_COUNT; reason++)
		if (times[reason] > span_length(span) / 2)
			return examples[reason];
	return NULL;
}

struct holder {
	const struct task *task;  /* NULL when it is not known */
	const struct event *wait; /* what it was in meanwhile, or NULL */
	bool is_kernel;
};

/* Whoever wakes a waiter has just let go. If it was itself waiting for a lock, the chain goes on.
 */
static struct holder find_holder(const struct inquiry *inquiry, const struct event *wait,
				 struct span bounds)
{
	struct holder holder = { 0 };

	for (int step = 0; wait && step < CHAIN_LIMIT; step++) {
		const struct task *waker = wait_waker(wait, REASON_LOCK);

		if (!waker)
			break;
		bounds = span_within(event_start(wait), wait_woken(wait), bounds);
		holder = (struct holder){ waker, main_wait(inquiry, waker->tid, bounds),
					  wait->wait_flags & WAIT_OTHER_OF_KERNEL };
		if (!holder.wait || wait_reason_of(holder.wait) != REASON_LOCK)
			break;
		wait = holder.wait;
	}
	return holder;
}

/* The task's I/O, if it had some in flight for most of `time`; or NULL. */
static const struct neighbour *io_meanwhile(const struct suspect *suspect, const struct task *task,
					    double time)
{
	vec_for_each(neighbour, &suspect->ranked)
		if ((*neighbour)->key.pid == task_process(task) &&
		    (double)(*neighbour)->busy.covered > time / 2)
			return *neighbour;
	return NULL;
}

static void blame_holder(const struct inquiry *inquiry, const struct suspect *suspect,
			 const struct part *part, struct cause cause, cause_vec *causes)
{
	struct holder holder = find_holder(inquiry, part->wait, suspect->span);
	enum wait_reason reason = holder.wait ? wait_reason_of(holder.wait) : REASON_COUNT;
	bool awaited_device =
		reason == REASON_IO || reason == REASON_QUEUE || reason == REASON_JOURNAL;
	bool is_fellow = holder.task && !strcmp(holder.task->comm, suspect->task->comm);

	/*
	 * A worker of the kernel or a fellow victim holds on only because a device keeps it
	 * waiting. So does any transaction that waits for one.
	 */
	bool is_held_up = awaited_device && (is_fellow || part->kind == PART_BLOCKED_COMMIT);
	if ((holder.is_kernel || is_held_up) &&
	    crowd_blame_devices(inquiry, suspect, cause, causes))
		return;
	cause.kind = CAUSE_LOCK;
	cause.culprit = culprit_of(holder.task);
	cause.culprit.path = holder.wait ? event_path(holder.wait) : NULL;
	cause.reason = reason;
	if (holder.task && !holder.wait)
		cause.neighbour = io_meanwhile(suspect, holder.task, cause.time);
	causes_add(causes, cause);
}

/* A worker of the kernel is often the last to run, though only for a moment. */
static bool shows_who_ran(const struct event *wait)
{
	if (!wait->origin || !(wait->wait_flags & WAIT_OTHER_RAN))
		return false;
	return wait->wait_flags & WAIT_OTHER_RAN_LONG || !(wait->wait_flags & WAIT_OTHER_OF_KERNEL);
}

/* Another process that had nearly all the writeback meanwhile, or NULL. */
static const struct neighbour *main_dirtier(const struct suspect *suspect)
{
	const struct neighbour *most = NULL;
	double all = 0;

	vec_for_each(neighbour, &suspect->ranked) {
		if (!(*neighbour)->is_inferred && !(*neighbour)->is_self)
			continue;
		all += (double)(*neighbour)->bytes_written;
		if (!most || (*neighbour)->bytes_written > most->bytes_written)
			most = *neighbour;
	}
	if (!most || most->is_self || (double)most->bytes_written <= MAIN_DIRTIER_SHARE * all)
		return NULL;
	return most;
}

/* A commit may need another's writes, and then ends soon after its limit has let them through. */
static bool blame_limit_of_another(const struct suspect *suspect, struct cause cause,
				   cause_vec *causes)
{
	uint64_t late = suspect->span.end - span_length(suspect->span) / 4;

	vec_for_each(at, &suspect->ranked) {
		const struct neighbour *neighbour = *at;

		if (!neighbour->limit || !neighbour->bytes_written || neighbour->busy.end < late)
			continue;
		cause.kind = CAUSE_IO_LIMIT;
		cause.limit = neighbour->limit;
		cause.neighbour = neighbour;
		cause.culprit = neighbour_as_culprit(neighbour);
		cause.is_inferred = true;
		causes_add(causes, cause);
		return true;
	}
	return false;
}

/* For a part that is its own cause. */
static void blame_wait(const struct suspect *suspect, const struct part *part, struct cause cause,
		       cause_vec *causes)
{
	static const enum cause_kind kinds[PART_KINDS] = {
		[PART_THROTTLE] = CAUSE_DIRTY_LIMIT, [PART_IO_LIMIT] = CAUSE_IO_LIMIT,
		[PART_FREEZE] = CAUSE_FREEZE,	     [PART_MEMORY] = CAUSE_MEMORY,
		[PART_CPU_WAIT] = CAUSE_CPU_WAIT,    [PART_CPU_LIMIT] = CAUSE_CPU_LIMIT,
	};
	const struct event *wait = part->wait;

	cause.kind = kinds[part->kind];
	cause.limit = part->limit;
	if (part->kind == PART_THROTTLE)
		cause.neighbour = main_dirtier(suspect);
	if (cause.neighbour)
		cause.culprit = neighbour_as_culprit(cause.neighbour);
	else if (part->kind == PART_FREEZE)
		cause.culprit = culprit_of(wait_waker(wait, REASON_FREEZE));
	else if (part->kind != PART_CPU_WAIT)
		cause.culprit = cgroup_as_culprit(wait ? wait->task : suspect->task);
	else if (wait && shows_who_ran(wait))
		cause.culprit = culprit_of(wait->origin->other);
	causes_add(causes, cause);
}

/* `cause` has the time, and the kind that holds if nothing explains it. */
static void blame_part(const struct inquiry *inquiry, const struct suspect *suspect,
		       const struct part *part, struct cause cause, cause_vec *causes)
{
	cause.part = part->kind;
	cause.class = part->class;
	cause.is_inferred |= part->is_inferred;
	cause.stack = part->wait ? wait_stack(part->wait) : NULL;
	cause.reason = part->wait ? wait_reason_of(part->wait) : REASON_OTHER;
	switch (part->kind) {
	case PART_FLUSH:
	case PART_QUEUED:
	case PART_DEVICE:
		crowd_blame_part(inquiry, suspect, part, cause, causes);
		return;
	case PART_LOCK:
	case PART_BLOCKED_COMMIT:
		blame_holder(inquiry, suspect, part, cause, causes);
		return;
	case PART_OTHER_IO:
		if (crowd_blame_devices(inquiry, suspect, cause, causes) ||
		    blame_limit_of_another(suspect, cause, causes))
			return;
		break;
	case PART_RUNNING:
		if (call_size(&suspect->call) >= LARGE_CALL && event_is_call(&suspect->call)) {
			cause.kind = CAUSE_OWN_LOAD;
			cause.culprit = culprit_of(suspect->task);
			cause.culprit.path = suspect->path;
		}
		break;
	case PART_UNEXPLAINED:
	case PART_ASLEEP:
	case PART_JOURNAL:
		break;
	default:
		blame_wait(suspect, part, cause, causes);
		return;
	}
	causes_add(causes, cause);
}

/* A wait for a commit is for whatever the commit was waiting for. */
static void blame_journal(const struct inquiry *inquiry, const struct suspect *suspect,
			  unsigned index, cause_vec *causes)
{
	const struct timeline *journal = &suspect->journal;
	scoped_free double *times = alloc_zeroed(journal->parts.count, sizeof(*times));
	const struct stretch *inner = journal->stretches.at;
	bool is_guess = suspect->own.parts.at[index].is_inferred;

	vec_for_each(outer, &suspect->own.stretches) {
		if (outer->part != index)
			continue;
		while (inner->span.end <= outer->span.start)
			inner++;
		for (const struct stretch *at = inner;
		     at < journal->stretches.at + journal->stretches.count &&
		     at->span.start < outer->span.end;
		     at++)
			times[at->part] += (double)span_length(
				span_within(at->span.start, at->span.end, outer->span));
	}
	for (size_t i = 0; i < journal->parts.count; i++)
		if (times[i] > 0)
			blame_part(inquiry, suspect, &journal->parts.at[i],
				   (struct cause){ .kind = is_guess ? CAUSE_UNKNOWN : CAUSE_JOURNAL,
						   .time = times[i],
						   .device = suspect->call.device,
						   .is_inferred = is_guess,
						   .is_through_journal = true },
				   causes);
}

/* Takes up to `time` evenly off the causes whose kinds have a bit in `kinds`, and gives the rest.
 */
static double take_off(cause_vec *causes, unsigned kinds, double time)
{
	double sum = 0;

	vec_for_each(cause, causes)
		if (kinds & 1u << cause->kind)
			sum += cause->time;
	vec_for_each(cause, causes)
		if (kinds & 1u << cause->kind)
			cause->largest = cause->time *= MAX(1 - time / sum, LEAST_LEFT);
	return MAX(time - sum, 0);
}

/*
 * What any such operation takes does not explain why this one stands out. Most of that is time on
 * the device. But where it stands out only a little, the jitter of a CPU must not become the cause.
 */
static void take_off_usual(cause_vec *causes, const struct suspect *suspect)
{
	unsigned ordinary = 1u << CAUSE_DEVICE | 1u << CAUSE_JOURNAL | 1u << CAUSE_OWN_LOAD |
			    1u << CAUSE_UNKNOWN;
	double usual = (double)suspect->usual;

	if (span_length(suspect->span) / JITTER_FACTOR < suspect->usual)
		ordinary |= 1u << CAUSE_CPU_WAIT;
	else
		usual = take_off(causes, 1u << CAUSE_DEVICE, usual);
	take_off(causes, ordinary, usual);
}

static void blame_suspect(const struct inquiry *inquiry, const struct suspect *suspect,
			  struct victim *victim)
{
	cause_vec causes = { 0 };

	for (unsigned i = 0; i < suspect->own.parts.count; i++) {
		const struct part *part = &suspect->own.parts.at[i];

		if (part->time && part->kind == PART_JOURNAL)
			blame_journal(inquiry, suspect, i, &causes);
		else if (part->time)
			blame_part(inquiry, suspect, part,
				   (struct cause){ .kind = CAUSE_UNKNOWN,
						   .time = (double)part->time,
						   .device = NO_DEVICE },
				   &causes);
	}
	take_off_usual(&causes, suspect);
	vec_for_each(cause, &causes) {
		victim->time += cause->time;
		causes_add(&victim->causes, *cause);
	}
	vec_free(&causes);
}

static int by_likelihood(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	if (!a->victims != !b->victims)
		return a->victims ? -1 : 1;
	if (a->kind_time != b->kind_time)
		return COMPARE(b->kind_time, a->kind_time);
	return a->time != b->time ? COMPARE(b->time, a->time)
				  : COMPARE(a->culprit.pid, b->culprit.pid);
}

static bool is_neighbour_too(const cause_vec *causes, const struct cause *own)
{
	vec_for_each(cause, causes)
		if (cause->victims &&
		    (cause->kind == CAUSE_NEIGHBOUR || cause->kind == CAUSE_LOCK) &&
		    is_same_text(cause->culprit.comm, own->culprit.comm))
			return true;
	return false;
}

/* A kind counts as a whole, so that five neighbours are not outvoted one by one. */
static void rank(cause_vec *causes)
{
	double by_kind[CAUSE_KINDS] = { 0 };

	vec_for_each(cause, causes)
		by_kind[cause->kind] += cause->time;
	vec_for_each(cause, causes) {
		cause->kind_time =
			cause->kind == CAUSE_OWN_LOAD ? cause->time : by_kind[cause->kind];
		/* That a culprit also slows itself is the lesser news. */
		if (cause->kind == CAUSE_OWN_LOAD && is_neighbour_too(causes, cause))
			cause->kind_time = 0;
	}
	vec_sort(causes, by_likelihood);
}

static bool is_hang(const struct trouble *trouble)
{
	return trouble->kind != TROUBLE_FAILED_IO && trouble->kind != TROUBLE_FAILED_CALL;
}

/* A hang of anyone's I/O is a cause if something that was selected hangs too. */
static void add_troubles(struct inquiry *inquiry, double total)
{
	bool is_any_hang_selected = false;

	vec_for_each(trouble, &inquiry->troubles)
		is_any_hang_selected |= is_hang(trouble) && trouble->is_selected;
	vec_for_each(trouble, &inquiry->troubles) {
		if (is_hang(trouble) ? !is_any_hang_selected : !trouble->is_selected)
			continue;

		struct cause *cause = vec_add(&inquiry->causes);
		*cause = (struct cause){ .kind = is_hang(trouble) ? CAUSE_HUNG : CAUSE_ERROR,
					 .time = is_hang(trouble) ? MIN((double)trouble->age, total)
								  : 0,
					 .culprit = culprit_of(trouble->owner.task),
					 .device = trouble->device,
					 .is_inferred = owner_is_inferred(trouble->owner),
					 .trouble = trouble };
		cause->culprit.path = owner_path(trouble->owner);
		if (trouble->kind == TROUBLE_HUNG_THREAD && trouble->owner.origin)
			cause->stack = trouble->owner.origin->kernel_stack;
	}
}

void causes_find(struct inquiry *inquiry)
{
	cause_vec all = { 0 };
	double total = 0;

	vec_for_each(suspect, &inquiry->suspects)
		if (suspect->victim >= 0)
			blame_suspect(inquiry, suspect, &inquiry->victims.at[suspect->victim]);
	vec_for_each(victim, &inquiry->victims) {
		rank(&victim->causes);
		total += victim->weight;
		vec_for_each(own, &victim->causes) {
			struct cause cause = *own;

			cause.time *= victim->weight / victim->time;
			cause.largest *= victim->weight / victim->time;
			cause.victims =
				own == victim->causes.at ? 1u << (victim - inquiry->victims.at) : 0;
			causes_add(&all, cause);
		}
	}
	rank(&all);
	add_troubles(inquiry, total);
	vec_for_each(cause, &all) {
		cause->is_lesser = !cause->victims;
		if (cause->victims || cause->time >= LEAST_SHARE * total)
			*vec_add(&inquiry->causes) = *cause;
	}
	vec_free(&all);
}
