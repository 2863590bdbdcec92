#include "replay/actors.h"

#include "common/system.h"

/* A thread that worked until this close to the end of the trace would have gone on. */
#define LASTING_SHARE 10

struct actor;

struct seat {
	struct actor *actor;
	uint32_t round;
};

typedef VEC(struct seat) seat_vec;

struct actor {
	const struct script *script;
	struct list among_all;
	uint32_t next, in_flight;
	uint64_t at;	/* when its last cue came, or it last stopped waiting */
	uint64_t due;	/* of its next cue, or 0 while it waits */
	uint64_t began; /* its operation, or 0 */
	bool is_repeat, is_spoilt;
	seat_vec joined; /* who waits for this round */
};

struct gate {
	seat_vec waiting;
	bool is_shut;
};

struct errand {
	struct job job;
	struct actor *actor;
	uint16_t forecast;
};

struct stage {
	struct issuer *issuer;
	struct scripts *scripts;
	const struct options *options;
	VEC(struct actor *) timers; /* a heap */
	VEC(struct gate) gates;
	struct list actors;
	size_t unfinished; /* threads that have not been through their scripts once */
	bool has_background;
};

static const struct cue *next_cue(const struct stage *stage, const struct actor *actor)
{
	static const struct cue last = { .kind = CUE_MARK };

	return actor->next < actor->script->count
		       ? &stage->scripts->cues.at[actor->script->first + actor->next]
		       : &last;
}

static void set_timer(struct stage *stage, struct actor *actor, uint64_t due)
{
	size_t at = stage->timers.count;

	actor->due = due;
	for (vec_add(&stage->timers); at && stage->timers.at[(at - 1) / 2]->due > due;
	     at = (at - 1) / 2)
		stage->timers.at[at] = stage->timers.at[(at - 1) / 2];
	stage->timers.at[at] = actor;
}

static void schedule(struct stage *stage, struct actor *actor)
{
	const struct cue *cue = next_cue(stage, actor);
	bool is_in_operation = actor->began || actor->script->is_round;

	if (actor->in_flight <= cue->allowed)
		set_timer(stage, actor,
			  add_saturating(actor->at, is_in_operation ? cue->think
								    : options_pause(stage->options,
										    cue->think)));
}

static struct actor *take_earliest(struct stage *stage)
{
	struct actor **heap = stage->timers.at, *earliest = heap[0],
		     *last = heap[--stage->timers.count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < stage->timers.count; at = child) {
		child += child + 1 < stage->timers.count && heap[child + 1]->due < heap[child]->due;
		if (heap[child]->due >= last->due)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return earliest;
}

static struct actor *enter(struct stage *stage, const struct script *script, uint64_t time)
{
	struct actor *actor = alloc_one(struct actor);

	*actor = (struct actor){ script, .at = time };
	list_append(&stage->actors, &actor->among_all);
	schedule(stage, actor);
	return actor;
}

static void leave(struct actor *actor)
{
	list_remove(&actor->among_all);
	vec_free(&actor->joined);
	free(actor);
}

static void land(struct stage *stage, struct actor *actor, uint64_t time, bool is_spoilt)
{
	actor->in_flight--;
	actor->is_spoilt |= is_spoilt;
	if (actor->due)
		return;
	actor->at = MAX(actor->at, time);
	schedule(stage, actor);
}

static void measure(const struct stage *stage, unsigned number, struct span span, bool is_spoilt)
{
	struct forecast *forecast = forecasts_at(&stage->scripts->forecasts, number);

	forecast->spoilt += is_spoilt;
	forecast_add(&forecast->replayed, &forecast->span, span);
}

static void end_errand(void *context, struct job *job)
{
	struct errand *errand = container_of(job, struct errand, job);
	bool is_spoilt = job->is_skipped || job->result != (int64_t)job->bytes;

	if (errand->forecast && !job->is_repeat)
		measure(context, errand->forecast,
			(struct span){ job->issued_at, job->completed_at }, is_spoilt);
	if (errand->actor)
		land(context, errand->actor, job->completed_at, is_spoilt);
	free(errand);
}

static int issue(struct stage *stage, struct actor *actor, const struct cue *cue)
{
	const struct plan *plan = stage->issuer->plan;
	struct errand *errand = alloc_one(struct errand);
	struct job *job = &errand->job;
	uint64_t latency = cue->end - cue->start;

	*errand = (struct errand){ { .deadline = actor->at, .is_repeat = actor->is_repeat },
				   latency ? actor : NULL,
				   cue->forecast };
	plan_place(
		plan, &plan->routes.at[cue->route],
		&(struct event){ .sector = cue->sector, .bytes = cue->bytes, .flags = cue->flags },
		job);
	if (latency && !job->is_skipped && !job->is_repeat)
		distribution_add(&stage->issuer->result->of[job->operation].original, latency);
	actor->in_flight += latency > 0;

	int result = issuer_start(stage->issuer, job);
	/* One that is left out takes as long as it did, if it was alone. */
	if (!job->is_started) {
		job->issued_at = actor->at;
		job->completed_at = actor->at =
			add_saturating(actor->at, cue->allowed ? 0 : latency);
		end_errand(stage, job);
	}
	return result;
}

/* One round serves all who wait. */
static void open_round(struct stage *stage, struct gate *gate, uint64_t time)
{
	const struct seat *chosen = gate->waiting.at;

	gate->is_shut = false;
	if (!gate->waiting.count)
		return;
	vec_for_each(seat, &gate->waiting)
		chosen = chosen->actor->is_repeat ? seat : chosen;

	const struct script *script = &stage->scripts->all.at[chosen->round];
	struct actor *round = enter(stage, script, time);
	round->is_repeat = chosen->actor->is_repeat;
	SWAP(round->joined, gate->waiting);
	gate->is_shut = *vec_slot(&stage->scripts->is_serial, script->gate);
}

static void join(struct stage *stage, struct actor *actor, const struct cue *cue)
{
	struct gate *gate = vec_slot(&stage->gates, stage->scripts->all.at[cue->round].gate);

	if (cue->end <= cue->start)
		return;
	actor->in_flight++;
	*vec_add(&gate->waiting) = (struct seat){ actor, cue->round };
	if (!gate->is_shut)
		open_round(stage, gate, actor->at);
}

/* Or the slower threads would have the disk to themselves for the rest of the replay. */
static bool goes_on(const struct stage *stage, const struct script *script)
{
	const struct cue *cues = stage->scripts->cues.at + script->first;
	uint64_t whole = span_length(stage->scripts->span), last = cues[script->count - 1].start;

	return stage->unfinished && last + whole / LASTING_SHARE >= stage->scripts->span.end &&
	       last - cues->start > whole / 2;
}

static void end_script(struct stage *stage, struct actor *actor)
{
	const struct script *script = actor->script;
	bool is_thread = !script->is_round && script != stage->scripts->all.at;

	vec_for_each(seat, &actor->joined)
		land(stage, seat->actor, actor->at, actor->is_spoilt);
	if (script->is_round)
		open_round(stage, &stage->gates.at[script->gate], actor->at);
	stage->has_background &= script != stage->scripts->all.at;
	stage->unfinished -= is_thread && !actor->is_repeat;
	if (!is_thread || !goes_on(stage, script)) {
		leave(actor);
		return;
	}
	actor->next = 0;
	actor->is_repeat = true;
	set_timer(stage, actor, clock_now(CLOCK_MONOTONIC));
}

static int perform(struct stage *stage, struct actor *actor)
{
	const struct cue *cue = next_cue(stage, actor);

	actor->at = actor->due;
	if (actor->is_repeat && !actor->script->is_round && !stage->unfinished)
		return 0;
	if (actor->next++ >= actor->script->count) {
		end_script(stage, actor);
		return 0;
	}
	if (cue->kind == CUE_IO) {
		TRY(issue(stage, actor, cue));
	} else if (cue->kind == CUE_JOIN) {
		join(stage, actor, cue);
	} else if (cue->kind == CUE_BEGIN) {
		actor->began = actor->at;
		actor->is_spoilt = false;
	} else if (cue->kind == CUE_END) {
		if (!actor->is_repeat && actor->began)
			measure(stage, cue->forecast, (struct span){ actor->began, actor->at },
				actor->is_spoilt);
		actor->began = 0;
	}
	actor->due = 0;
	schedule(stage, actor);
	return 0;
}

static void stage_free(struct stage *stage)
{
	while (!list_is_empty(&stage->actors))
		leave(container_of(stage->actors.next, struct actor, among_all));
	vec_for_each(gate, &stage->gates)
		vec_free(&gate->waiting);
	vec_free(&stage->gates);
	vec_free(&stage->timers);
}

int act(struct issuer *issuer, struct scripts *scripts)
{
	scoped(stage_free) struct stage stage = { issuer, scripts,
						  .options = issuer->plan->options };
	uint64_t start = clock_now(CLOCK_MONOTONIC) + SPIN_TIME;

	issuer->done = end_errand;
	issuer->context = &stage;
	list_init(&stage.actors);
	vec_for_each(script, &scripts->all)
		if (script->count && !script->is_round) {
			enter(&stage, script, start);
			stage.unfinished += script != scripts->all.at;
			stage.has_background |= script == scripts->all.at;
		}
	while ((stage.unfinished || stage.has_background) && !issuer_is_interrupted()) {
		uint64_t wait = stage.timers.count ? sub_saturating(stage.timers.at[0]->due,
								    clock_now(CLOCK_MONOTONIC))
						   : UINT64_MAX;

		if (!wait)
			TRY(perform(&stage, take_earliest(&stage)));
		TRY(issuer_tend(issuer, sub_saturating(wait, SPIN_TIME)));
	}
	while (issuer->in_flight)
		TRY(issuer_tend(issuer, UINT64_MAX));
	return 0;
}
