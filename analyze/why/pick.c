/* The first pass: finds whose operations were slow, and picks those to look into. */
#include "analyze/why/why.h"

#define GROUP_LIMIT 256
#define VICTIM_LIMIT 6

/* Of one victim's slow operations, so many are looked into. */
#define EXAMINED_LIMIT 48

/* What is so many times faster than the slowest is beside the point. */
#define LEAST_OF_SLOWEST 10

/*
 * An operation stands out from so many times its usual time on. Those that do are an incident if
 * they lost this share of all the time, or if one took so many times its usual time.
 */
#define OUTLIER_FACTOR 1.3
#define INCIDENT_SHARE 0.05
#define STALL_FACTOR 10

/* Nobody need be waiting for writeback, so its time counts for less. */
#define BACKGROUND_WEIGHT 0.1
#define LEAST_VICTIM_SHARE 0.05

enum group_kind {
	GROUP_CALLS,
	GROUP_BIOS,
	GROUP_BACKGROUND,
	GROUP_BIOS_OF_CALLS, /* which their calls stand for */
	GROUP_KINDS,
};

struct group {
	VEC(struct candidate) slowest;	    /* slowest first */
	VEC(struct distribution) latencies; /* by sort_of() */
	uint64_t worst;
	double time;
};

/* The processes of one name. */
struct command {
	struct group groups[GROUP_KINDS];
};

struct picker {
	struct why *why;
	struct dict commands;
	const char *recent_comm;
	struct command *recent;
	struct call_finder calls;
};

/* A write and an fsync have different usual times. */
static unsigned sort_of(unsigned call_kind, enum io_class class)
{
	if (!call_kind)
		return class;
	return call_kind >= EVENT_FILE_READ ? 1 + call_kind - EVENT_FILE_READ : 0;
}

static void command_free(struct command *command)
{
	for (int kind = 0; kind < GROUP_KINDS; kind++) {
		vec_free(&command->groups[kind].slowest);
		vec_for_each(latencies, &command->groups[kind].latencies)
			distribution_free(latencies);
		vec_free(&command->groups[kind].latencies);
	}
}

static uint64_t worst_of_command(const struct command *command)
{
	uint64_t worst = 0;

	for (int kind = 0; kind < GROUP_KINDS; kind++)
		worst = MAX(worst, command->groups[kind].worst);
	return worst;
}

static bool is_slower_than(struct dict_entry *entry, void *context)
{
	if (worst_of_command(dict_value(entry)) > *(const uint64_t *)context)
		return true;
	command_free(dict_value(entry));
	return false;
}

/* Drops the faster half. Of those that are equally slow, it keeps none. */
static void make_room(struct picker *picker)
{
	u64_vec worsts = { 0 };

	dict_for_each(entry, &picker->commands)
		*vec_add(&worsts) = worst_of_command(dict_value(entry));
	vec_sort(&worsts, compare_numbers);
	if (worsts.count)
		dict_retain(&picker->commands, is_slower_than, &worsts.at[worsts.count / 2]);
	vec_free(&worsts);
}

static struct group *group_of(struct picker *picker, const struct task *task, enum group_kind kind)
{
	if (task->comm != picker->recent_comm) {
		if (picker->commands.entries.count >= GROUP_LIMIT)
			make_room(picker);
		picker->recent = dict_slot(&picker->commands, task->comm, strlen(task->comm));
		picker->recent_comm = task->comm;
	}
	return &picker->recent->groups[kind];
}

/* NULL unless it is among the group's slowest so far. */
static struct candidate *admit(struct group *group, unsigned sort, struct span span)
{
	size_t at = group->slowest.count;

	distribution_add(vec_slot(&group->latencies, sort), span_length(span));
	group->worst = MAX(group->worst, span_length(span));
	group->time += (double)span_length(span);
	while (at && span_length(group->slowest.at[at - 1].span) < span_length(span))
		at--;
	if (at == WHY_COUNT_LIMIT)
		return NULL;
	if (group->slowest.count < WHY_COUNT_LIMIT)
		(void)vec_add(&group->slowest);
	memmove(group->slowest.at + at + 1, group->slowest.at + at,
		(group->slowest.count - 1 - at) * sizeof(*group->slowest.at));
	group->slowest.at[at] = (struct candidate){ .span = span };
	return &group->slowest.at[at];
}

static void pick_call(void *context, const struct found_call *found)
{
	struct picker *picker = context;
	struct candidate *candidate = admit(group_of(picker, found->call->task, GROUP_CALLS),
					    sort_of(found->call->kind, 0), found->span);

	distribution_add(&picker->why->call_latencies, span_length(found->span));
	if (candidate)
		*candidate = candidate_of_call(found);
}

static void keep_names(void *context)
{
	struct picker *picker = context;

	picker->recent_comm = NULL;
	dict_for_each(entry, &picker->commands)
		for (int kind = 0; kind < GROUP_KINDS; kind++)
			vec_for_each(candidate,
				     &((struct command *)dict_value(entry))->groups[kind].slowest)
				candidate_keep_names(candidate);
}

/* A classic trace has no dirtiers, and shows writeback as the kernel's workers' own. */
static bool is_writeback(const struct io *io)
{
	return io->class == CLASS_WRITE &&
	       (owner_is_inferred(io->owner) ||
		!strncmp(io->owner.task->comm, "kworker/", strlen("kworker/")));
}

static enum group_kind kind_of_bio(const struct why *why, const struct io *io)
{
	if (why->wants_ios)
		return GROUP_BIOS;
	/* A trace without waits has no call for an I/O that hangs. */
	if (io->call_kind &&
	    (io->complete != NO_TIME || trace_holds(why->analysis->info, HOLDS_WAITS)))
		return GROUP_BIOS_OF_CALLS;
	return is_writeback(io) ? GROUP_BACKGROUND : GROUP_BIOS;
}

static void pick_io(void *context, const struct io *io)
{
	struct picker *picker = context;
	struct why *why = picker->why;

	uint64_t end = io->complete;

	/* The pass has ended when these come. */
	if (io->outcome == OUTCOME_CLIPPED && end == NO_TIME && io->queue != NO_TIME)
		end = tracker_troubles(why->analysis->scan.tracker)->end;
	else if (io->outcome != OUTCOME_DONE)
		return;
	if (io->first_seen > end || (io->parent && !why->analysis->filter.devices.count) ||
	    (io->complete == NO_TIME && end - io->first_seen < HANG_AGE))
		return;

	struct span span = { MIN(io->queue, io->first_issue), end };
	struct candidate *candidate = admit(group_of(picker, io->owner.task, kind_of_bio(why, io)),
					    sort_of(0, io->class), span);
	distribution_add(&why->io_latencies, span_length(span));
	if (candidate) {
		candidate->io = *io;
		candidate->is_unfinished = io->complete == NO_TIME;
	}
}

static void survey(void *context, const struct event *event)
{
	struct why *why = ((struct picker *)context)->why;

	if (unlikely(event->kind == EVENT_COMMIT_PHASE))
		dict_add(&why->journal_threads, &event->task->tid, sizeof(uint32_t));
	if (unlikely(event->kind == EVENT_FAST_CALLS) && event->call_kind < EVENT_KIND_COUNT)
		why->has_fast_calls[event->call_kind] = true;
}

/* The group that speaks for one command. */
struct choice {
	const struct group *group;
	double factor;
	bool is_incident;
	struct victim victim;
};

typedef VEC(struct choice) choice_vec;

static struct choice choose_group(const struct why *why, const struct command *command)
{
	/* A call is what a program feels, so bios must be far slower to speak in its place. */
	static const double preferences[] = {
		[GROUP_CALLS] = 10, [GROUP_BIOS] = 1, [GROUP_BACKGROUND] = BACKGROUND_WEIGHT
	};
	int best = GROUP_BIOS_OF_CALLS;
	double best_score = -1;

	for (size_t kind = 0; kind < ARRAY_SIZE(preferences); kind++) {
		const struct group *group = &command->groups[kind];
		double score = preferences[kind] * (double)group->worst;

		if (group->slowest.count && score > best_score) {
			best = (int)kind;
			best_score = score;
		}
	}

	const struct group *group = &command->groups[best];
	/* A journal's own I/O is a part of the calls that wait for it. */
	if (!group->slowest.count ||
	    (why->call_latencies.count &&
	     dict_find(&why->journal_threads, &candidate_task(group->slowest.at)->tid,
		       sizeof(uint32_t))))
		return (struct choice){ 0 };
	return (struct choice){ .group = group,
				.factor = best == GROUP_BACKGROUND || best == GROUP_BIOS_OF_CALLS
						  ? BACKGROUND_WEIGHT
						  : 1 };
}

static uint64_t usual_time(const struct group *group, const struct candidate *candidate)
{
	return usual_of(&group->latencies.at[sort_of(candidate->call.kind, candidate->io.class)]);
}

/* If some operations stand out, the question is about those. Otherwise it is about all. */
static bool has_incident(const struct group *group)
{
	double lost = 0;

	vec_for_each(candidate, &group->slowest) {
		double time = (double)span_length(candidate->span),
		       usual = (double)usual_time(group, candidate);

		if (time >= STALL_FACTOR * usual && candidate == group->slowest.at)
			return true;
		if (time >= OUTLIER_FACTOR * usual &&
		    span_length(candidate->span) >= group->worst / LEAST_OF_SLOWEST)
			lost += time - usual;
	}
	return lost > INCIDENT_SHARE * group->time;
}

static uint64_t least_slow(const struct choice *choice, uint64_t usual)
{
	uint64_t least = choice->group->worst / LEAST_OF_SLOWEST;

	return choice->is_incident ? MAX(least, (uint64_t)MIN(OUTLIER_FACTOR * (double)usual, 1e19))
				   : least;
}

/* The slowest counts in any case. */
static bool is_slow(const struct choice *choice, const struct candidate *candidate)
{
	return candidate == choice->group->slowest.at ||
	       span_length(candidate->span) >=
		       least_slow(choice, usual_time(choice->group, candidate));
}

static uint64_t count_at_least(const struct distribution *latencies, uint64_t least)
{
	uint64_t low = 1, high = latencies->count + 1;

	while (low < high) {
		uint64_t rank = low + (high - low) / 2;

		if (distribution_at_rank(latencies, rank) >= least)
			high = rank;
		else
			low = rank + 1;
	}
	return latencies->count + 1 - low;
}

/* Of its slowest operation. A wait outside any is recorded only if long, and so has no usual time.
 */
static uint64_t usual_to_quote(const struct group *group)
{
	vec_for_each(candidate, &group->slowest)
		if (candidate->call.kind != EVENT_WAIT)
			return usual_time(group, candidate);
	return group->worst;
}

static int by_end(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->end, ((const struct span *)right)->end);
}

/* Its weight is the time for which it had a slow operation, however many at once. */
static void weigh(struct choice *choice)
{
	const struct group *group = choice->group;
	struct span examined[EXAMINED_LIMIT];
	struct spans slow = { 0 };
	uint64_t count = 0, all = 0;

	choice->is_incident = has_incident(group);
	vec_for_each(candidate, &group->slowest)
		if (count < EXAMINED_LIMIT && is_slow(choice, candidate))
			examined[count++] = candidate->span;
	vec_for_each(latencies, &group->latencies)
		if (latencies->count)
			all += count_at_least(latencies, least_slow(choice, usual_of(latencies)));
	qsort(examined, count, sizeof(*examined), by_end);
	for (size_t i = 0; i < count; i++)
		spans_add(&slow, examined[i].start, examined[i].end, 1);
	choice->victim =
		(struct victim){ .comm = candidate_task(group->slowest.at)->comm,
				 .slow_count = count < EXAMINED_LIMIT ? count : MAX(count, all),
				 .worst = group->worst,
				 .usual = usual_to_quote(group),
				 .has_incident = choice->is_incident,
				 .weight = choice->factor * (double)MAX(slow.covered, 1) };
	spans_free(&slow);
}

static int by_weight(const void *left, const void *right)
{
	const struct victim *a = &((const struct choice *)left)->victim,
			    *b = &((const struct choice *)right)->victim;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->comm, b->comm);
}

struct ranked_candidate {
	const struct candidate *candidate;
	double score;
	int victim;
	uint64_t usual;
};

static int by_score(const void *left, const void *right)
{
	const struct ranked_candidate *a = left, *b = right;

	return a->score != b->score ? COMPARE(b->score, a->score)
				    : COMPARE(a->candidate->span.end, b->candidate->span.end);
}

static void add_suspect(struct why *why, const struct ranked_candidate *ranked)
{
	struct suspect *suspect = why_add_suspect(why, ranked->candidate);

	suspect->victim = ranked->victim;
	suspect->usual = ranked->usual;
}

static int by_length(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;

	return span_length(a->span) != span_length(b->span)
		       ? COMPARE(span_length(b->span), span_length(a->span))
		       : COMPARE(a->span.end, b->span.end);
}

static void choose_suspects(struct why *why, const choice_vec *choices)
{
	VEC(struct ranked_candidate) all = { 0 };

	vec_for_each(choice, choices) {
		int index = (int)(choice - choices->at);
		bool is_victim =
			index < VICTIM_LIMIT &&
			choice->victim.weight >= LEAST_VICTIM_SHARE * choices->at->victim.weight;

		if (is_victim)
			*vec_add(&why->victims) = choice->victim;
		size_t examined = 0;
		vec_for_each(candidate, &choice->group->slowest) {
			bool is_examined = is_victim && is_slow(choice, candidate) &&
					   examined++ < EXAMINED_LIMIT;

			*vec_add(&all) = (struct ranked_candidate){
				candidate, choice->factor * (double)span_length(candidate->span),
				is_examined ? index : -1,
				choice->is_incident ? usual_time(choice->group, candidate) : 0
			};
		}
	}
	vec_sort(&all, by_score);
	why->shown = MIN(why->count, all.count);
	vec_for_each(ranked, &all)
		if (why->suspects.count < why->shown || ranked->victim >= 0)
			add_suspect(why, ranked);
	if (why->shown)
		qsort(why->suspects.at, why->shown, sizeof(*why->suspects.at), by_length);
	vec_free(&all);
}

static void choose(struct picker *picker)
{
	choice_vec choices = { 0 };

	dict_for_each(entry, &picker->commands) {
		struct choice choice = choose_group(picker->why, dict_value(entry));

		if (choice.group) {
			weigh(&choice);
			choice.victim.may_have_faster =
				picker->why->has_fast_calls[choice.group->slowest.at->call.kind];
			*vec_add(&choices) = choice;
		}
	}
	vec_sort(&choices, by_weight);
	choose_suspects(picker->why, &choices);
	vec_free(&choices);
}

static void picker_free(struct picker *picker)
{
	dict_for_each(entry, &picker->commands)
		command_free(dict_value(entry));
	dict_free(&picker->commands);
	call_finder_free(&picker->calls);
}

int why_pick(struct why *why, struct error *err)
{
	scoped(picker_free) struct picker picker = {
		.why = why,
		.commands.value_size = sizeof(struct command),
		.calls = { .found = pick_call, .context = &picker },
	};
	struct scan *scan = &why->analysis->scan;

	if (!why->wants_ios)
		call_finder_attach(&picker.calls, scan);
	scan_add_sink(scan, (struct scan_sink){ .io = pick_io,
						.takes_requests_as_ios = true,
						.keep_names = keep_names,
						.any_event = survey,
						.context = &picker });
	TRY(scan_run(scan, err));
	if (!why->wants_ios)
		call_finder_finish(&picker.calls);
	scan_list_troubles(scan, &why->troubles);
	choose(&picker);
	return 0;
}
