/* The first pass: finds whose operations were slow, and picks those to look into. */
#include "analyze/why/why.h"
#include "ledger/call_finder.h"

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
	struct slowest slowest;
	VEC(struct distribution) latencies; /* by sort_of() */
	uint64_t worst;
	double time;
};

/* The processes of one name. */
struct command {
	struct group groups[GROUP_KINDS];
};

struct picker {
	const struct why *why;
	struct scan *scan;
	bool has_dropped;
	struct distribution call_latencies, io_latencies;
	struct dict journal_threads;
	bool has_fast_calls[EVENT_KIND_COUNT]; /* by their kind */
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
		vec_free(&command->groups[kind].slowest.kept);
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

	/* What it drops depends on all that came before. */
	picker->has_dropped = true;
	picker->scan->stop |= picker->calls.is_part;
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
static inline struct slow_span *admit(struct group *group, unsigned sort, struct span span)
{
	distribution_add(vec_slot(&group->latencies, sort), span_length(span));
	group->worst = MAX(group->worst, span_length(span));
	group->time += (double)span_length(span);
	return slowest_admit(&group->slowest, WHY_COUNT_LIMIT, span);
}

static void pick_call(void *context, const struct found_call *found)
{
	struct picker *picker = context;
	struct slow_span *candidate = admit(group_of(picker, found->call->task, GROUP_CALLS),
					    sort_of(found->call->kind, 0), found->span);

	distribution_add(&picker->call_latencies, span_length(found->span));
	if (candidate)
		*candidate = slow_span_of_call(found);
}

static void keep_names(void *context)
{
	struct picker *picker = context;

	call_finder_keep_names(&picker->calls);
	picker->recent_comm = NULL;
	dict_for_each(entry, &picker->commands)
		for (int kind = 0; kind < GROUP_KINDS; kind++)
			slowest_keep_names(
				&((struct command *)dict_value(entry))->groups[kind].slowest);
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
	const struct why *why = picker->why;
	uint64_t end = io->complete;

	/* The pass has ended when these come. */
	if (io->outcome == OUTCOME_CLIPPED && end == NO_TIME && io->queue != NO_TIME)
		end = why->analysis->scan.troubles.end;
	else if (io->outcome != OUTCOME_DONE)
		return;
	if (io->first_seen > end || (io->parent && !why->analysis->filter.devices.count) ||
	    (io->complete == NO_TIME && end - io->first_seen < HANG_AGE))
		return;

	struct span span = { MIN(io->queue, io->first_issue), end };
	struct slow_span *candidate = admit(group_of(picker, io->owner.task, kind_of_bio(why, io)),
					    sort_of(0, io->class), span);
	distribution_add(&picker->io_latencies, span_length(span));
	if (candidate) {
		candidate->io = *io;
		candidate->is_unfinished = io->complete == NO_TIME;
	}
}

static void survey(void *context, const struct event *event)
{
	struct picker *picker = context;

	if (unlikely(event->kind == EVENT_COMMIT_PHASE))
		dict_add(&picker->journal_threads, &event->task->tid, sizeof(uint32_t));
	if (unlikely(event->kind == EVENT_FAST_CALLS) && event->call_kind < EVENT_KIND_COUNT)
		picker->has_fast_calls[event->call_kind] = true;
}

static void pick_event(void *context, const struct event *event)
{
	call_finder_take(&((struct picker *)context)->calls, event);
}

static void *create_part(const void *context, struct scan *stretch, unsigned stretches)
{
	struct picker *part = alloc_one(struct picker);

	(void)stretches;
	*part = *(const struct picker *)context;
	part->scan = stretch;
	part->calls = (struct call_finder){ pick_call, part, .is_part = true };
	return part;
}

static bool parts_add_up(const void *context, void *const *parts, size_t count)
{
	const struct picker *whole = context;
	scoped(dict_free) struct dict names = { 0 };

	for (size_t i = 0; i <= count; i++)
		dict_for_each(entry,
			      &(i < count ? (const struct picker *)parts[i] : whole)->commands)
			dict_add(&names, entry->key, entry->key_size);
	return !whole->has_dropped && names.entries.count < GROUP_LIMIT;
}

static void group_add(struct group *sum, const struct group *group)
{
	slowest_merge(&sum->slowest, &group->slowest, WHY_COUNT_LIMIT);
	vec_for_each(latencies, &group->latencies)
		distribution_merge(vec_slot(&sum->latencies, latencies - group->latencies.at),
				   latencies);
	sum->worst = MAX(sum->worst, group->worst);
	sum->time += group->time;
}

static void add_part(void *context, const void *gathered)
{
	const struct picker *part = gathered;
	struct picker *whole = context;

	dict_for_each(entry, &part->commands)
		for (int kind = 0; kind < GROUP_KINDS; kind++)
			group_add(&((struct command *)dict_slot(&whole->commands, entry->key,
								entry->key_size))
					   ->groups[kind],
				  &((const struct command *)dict_value(entry))->groups[kind]);
	call_finder_add(&whole->calls, &part->calls);
	distribution_merge(&whole->call_latencies, &part->call_latencies);
	distribution_merge(&whole->io_latencies, &part->io_latencies);
	dict_for_each(entry, &part->journal_threads)
		dict_add(&whole->journal_threads, entry->key, entry->key_size);
	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
		whole->has_fast_calls[kind] |= part->has_fast_calls[kind];
}

static void picker_free(struct picker *picker)
{
	dict_for_each(entry, &picker->commands)
		command_free(dict_value(entry));
	dict_free(&picker->commands);
	dict_free(&picker->journal_threads);
	distribution_free(&picker->call_latencies);
	distribution_free(&picker->io_latencies);
	call_finder_free(&picker->calls);
}

static void destroy_part(void *part)
{
	picker_free(part);
	free(part);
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

		if (group->slowest.kept.count && score > best_score) {
			best = (int)kind;
			best_score = score;
		}
	}

	const struct group *group = &command->groups[best];
	/* A journal's own I/O is a part of the calls that wait for it. */
	if (!group->slowest.kept.count ||
	    (why->call_latencies.count &&
	     dict_find(&why->journal_threads, &slow_span_task(group->slowest.kept.at)->tid,
		       sizeof(uint32_t))))
		return (struct choice){ 0 };
	return (struct choice){ .group = group,
				.factor = best == GROUP_BACKGROUND || best == GROUP_BIOS_OF_CALLS
						  ? BACKGROUND_WEIGHT
						  : 1 };
}

static uint64_t usual_time(const struct group *group, const struct slow_span *candidate)
{
	return usual_of(&group->latencies.at[sort_of(candidate->call.kind, candidate->io.class)]);
}

/* If some operations stand out, the question is about those. Otherwise it is about all. */
static bool has_incident(const struct group *group)
{
	double lost = 0;

	vec_for_each(candidate, &group->slowest.kept) {
		double time = (double)span_length(candidate->span),
		       usual = (double)usual_time(group, candidate);

		if (time >= STALL_FACTOR * usual && candidate == group->slowest.kept.at)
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
static bool is_slow(const struct choice *choice, const struct slow_span *candidate)
{
	return candidate == choice->group->slowest.kept.at ||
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
	vec_for_each(candidate, &group->slowest.kept)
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
	vec_for_each(candidate, &group->slowest.kept)
		if (count < EXAMINED_LIMIT && is_slow(choice, candidate))
			examined[count++] = candidate->span;
	vec_for_each(latencies, &group->latencies)
		if (latencies->count)
			all += count_at_least(latencies, least_slow(choice, usual_of(latencies)));
	qsort(examined, count, sizeof(*examined), by_end);
	for (size_t i = 0; i < count; i++)
		spans_add(&slow, examined[i].start, examined[i].end, 1);
	choice->victim =
		(struct victim){ .comm = slow_span_task(group->slowest.kept.at)->comm,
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
	const struct slow_span *candidate;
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

struct suspect *why_add_suspect(struct why *why, const struct slow_span *candidate)
{
	struct suspect *suspect = vec_add(&why->inquiry.suspects);
	bool is_call = candidate->call.kind;
	unsigned device = is_call ? candidate->call.device : candidate->io.device;

	*suspect = (struct suspect){
		.span = candidate->span,
		.call = candidate->call,
		.sync = candidate->sync,
		.io = candidate->io,
		.is_unfinished = candidate->is_unfinished,
		.task = slow_span_task(candidate),
		.path = is_call ? event_path(&candidate->call) : owner_path(candidate->io.owner),
		.device_number = report_device(why->analysis, device)->number,
		.victim = -1,
	};
	return suspect;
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
			*vec_add(&why->inquiry.victims) = choice->victim;
		size_t examined = 0;
		vec_for_each(candidate, &choice->group->slowest.kept) {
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
		if (why->inquiry.suspects.count < why->shown || ranked->victim >= 0)
			add_suspect(why, ranked);
	if (why->shown)
		qsort(why->inquiry.suspects.at, why->shown, sizeof(*why->inquiry.suspects.at),
		      by_length);
	vec_free(&all);
}

static void choose(struct why *why, const struct picker *picker)
{
	choice_vec choices = { 0 };

	dict_for_each(entry, &picker->commands) {
		struct choice choice = choose_group(why, dict_value(entry));

		if (choice.group) {
			weigh(&choice);
			choice.victim.may_have_faster =
				picker->has_fast_calls[choice.group->slowest.kept.at->call.kind];
			*vec_add(&choices) = choice;
		}
	}
	vec_sort(&choices, by_weight);
	choose_suspects(why, &choices);
	vec_free(&choices);
}

int why_pick(struct why *why, struct error *err)
{
	static const struct sink_parts parts = { create_part, parts_add_up, add_part,
						 destroy_part };
	struct scan *scan = &why->analysis->scan;
	scoped(picker_free) struct picker picker = {
		.why = why,
		.scan = scan,
		.commands.value_size = sizeof(struct command),
		.calls = { .found = pick_call, .context = &picker },
	};

	scan->follows_calls |= !why->wants_ios;
	scan_add_sink(scan, (struct scan_sink){ .io = pick_io,
						.event = why->wants_ios ? NULL : pick_event,
						.any_event = survey,
						.keep_names = keep_names,
						.takes_requests_as_ios = true,
						.ignores_block_events = true,
						.parts = &parts,
						.context = &picker });
	TRY(scan_run(scan, err));
	if (!why->wants_ios)
		call_finder_finish(&picker.calls, &scan->troubles);
	scan_list_troubles(scan, &why->inquiry.troubles);
	SWAP(why->call_latencies, picker.call_latencies);
	SWAP(why->io_latencies, picker.io_latencies);
	SWAP(why->journal_threads, picker.journal_threads);
	choose(why, &picker);
	return 0;
}
