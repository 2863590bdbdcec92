#include "replay/player.h"

#include <signal.h>
#include <sys/prctl.h>

#include "common/system.h"
#include "common/text.h"
#include "replay/engine.h"
#include "replay/feed.h"

/* Waking from sleep takes an uncertain time, so the last of a wait is spent spinning. */
#define SPIN_TIME (400 * NS_PER_US)
#define PROGRESS_PERIOD (500 * NS_PER_MS)
#define SEND_BATCH 16

struct player {
	const struct plan *plan;
	struct replay_result *result;
	struct buffers buffers;
	struct engine engine;
	size_t in_flight, depth_limit;
	/* One moment of the replay, and the moment of the original that it stands for. */
	uint64_t anchor, original_anchor;
	uint64_t started, progress_shown;
	bool shows_progress;
	struct error *err;
};

static volatile sig_atomic_t is_interrupted;

static void interrupt(int number)
{
	(void)number;
	is_interrupted = true;
}

/* Once both it and its original have ended. */
static void retire(struct player *player, struct job *job)
{
	if (job->is_started && job->deadline)
		distribution_add(
			&player->result->lag,
			sub_saturating(job->completed_at,
				       add_saturating(job->deadline, job->original_latency)));
	free(job);
}

static void account(struct player *player, struct job *job)
{
	struct replay_result *result = player->result;
	struct operation_outcome *outcome = &result->of[job->operation];

	player->in_flight--;
	job->is_done = true;
	if (job->operation == OP_WRITE)
		buffers_give_back(&player->buffers, job->buffer, job->bytes);
	if (job->result == (int64_t)job->bytes) {
		distribution_add(&outcome->replayed, job->completed_at - job->issued_at);
	} else {
		outcome->failed++;
		if (!result->first_error)
			result->first_error = job->result < 0 ? (int)-job->result : EIO;
	}
	if (job->deadline)
		distribution_add(&result->lateness, sub_saturating(job->issued_at, job->deadline));
	result->first_issue = MIN(result->first_issue, job->issued_at);
	result->last_issue = MAX(result->last_issue, job->issued_at);
	if (job->original_has_ended)
		retire(player, job);
}

static void show_progress(struct player *player, uint64_t now)
{
	if (!player->shows_progress || now - player->progress_shown < PROGRESS_PERIOD)
		return;
	player->progress_shown = now;
	fprintf(stderr, "%s of %s I/Os, %zu in flight\033[K\r", text_count(player->started).text,
		text_count(player->plan->ios).text, player->in_flight);
}

/* Sends what is ready, and collects what has completed; if nothing has, after up to `timeout`. */
static int tend(struct player *player, uint64_t timeout)
{
	TRY(engine_send(&player->engine, player->err));

	struct job *job = engine_reap(&player->engine);
	if (!job && timeout) {
		show_progress(player, clock_now(CLOCK_MONOTONIC));
		engine_wait(&player->engine, MIN(timeout, PROGRESS_PERIOD));
		job = engine_reap(&player->engine);
	}
	for (; job; job = engine_reap(&player->engine))
		account(player, job);
	return 0;
}

static int wait_until(struct player *player, uint64_t deadline)
{
	uint64_t now;

	while ((now = clock_now(CLOCK_MONOTONIC)) < deadline && !is_interrupted)
		TRY(tend(player, sub_saturating(deadline - now, SPIN_TIME)));
	show_progress(player, now);
	return 0;
}

/* 0 when there is no waiting. */
static uint64_t deadline_of(struct player *player, uint64_t time)
{
	const struct options *options = player->plan->options;

	if (options->speed <= 0)
		return 0;

	uint64_t deadline =
		add_saturating(player->anchor,
			       (uint64_t)MIN((double)sub_saturating(time, player->original_anchor) /
						     options->speed,
					     1e18));
	if (options->pace == PACE_DEPEND) {
		player->anchor = deadline;
		player->original_anchor = MAX(player->original_anchor, time);
	}
	return deadline;
}

static int start_job(struct player *player, struct job *job, uint64_t time)
{
	struct replay_result *result = player->result;

	player->started++;
	job->deadline = deadline_of(player, time);
	if (job->is_skipped) {
		result->of[job->operation].skipped++;
		if (!job->flushes_first)
			return 0;
		job->operation = OP_FLUSH;
		job->flushes_first = false;
	}

	job->buffer = player->buffers.memory;
	while (player->in_flight >= player->depth_limit)
		TRY(tend(player, UINT64_MAX));
	while (job->operation == OP_WRITE &&
	       !(job->buffer = buffers_take_random(&player->buffers, job->bytes)))
		TRY(tend(player, UINT64_MAX));
	TRY(wait_until(player, job->deadline));
	if (is_interrupted)
		return 0;

	TRY(engine_add(&player->engine, job, player->err));
	job->is_started = true;
	player->in_flight++;
	result->of[job->operation].issued++;
	result->of[OP_FLUSH].issued += job->flushes_first;
	/* What is due goes at once. Only without deadlines do several share a system call. */
	return job->deadline || player->engine.unsent_count >= SEND_BATCH ? tend(player, 0) : 0;
}

static int end_job(struct player *player, struct step step)
{
	struct job *job = step.job;

	if (job->is_started && !job->is_skipped && step.latency != NO_TIME) {
		distribution_add(&player->result->of[job->operation].original, step.latency);
		job->original_latency = step.latency;
	}
	if (player->plan->options->pace == PACE_DEPEND && step.time != NO_TIME) {
		while (job->is_started && !job->is_done)
			TRY(tend(player, UINT64_MAX));
		player->anchor = MAX(player->anchor, job->completed_at);
		player->original_anchor = MAX(player->original_anchor, step.time);
	}
	job->original_has_ended = true;
	if (!job->is_started || job->is_done)
		retire(player, job);
	return 0;
}

static int play_steps(struct player *player, struct feed *feed)
{
	int result = 0;

	player->anchor = clock_now(CLOCK_MONOTONIC) + SPIN_TIME;
	player->original_anchor = player->plan->first_time;
	for (struct step step; feed_next(feed, &step);) {
		if (is_interrupted || result < 0)
			feed_stop(feed);
		if (result >= 0 && step.is_end)
			result = end_job(player, step);
		else if (result >= 0 && !is_interrupted)
			result = start_job(player, step.job, step.time);
	}
	while (result >= 0 && player->in_flight)
		result = tend(player, UINT64_MAX);
	return result;
}

static void player_free(struct player *player)
{
	engine_free(&player->engine);
	buffers_free(&player->buffers);
	if (player->shows_progress)
		fputs("\r\033[K", stderr);
}

int play(const struct plan *plan, struct replay_result *result, struct error *err)
{
	const struct sigaction once = { .sa_handler = interrupt, .sa_flags = SA_RESETHAND };
	const struct options *options = plan->options;
	scoped(player_free) struct player player = { plan, result, .depth_limit = DEPTH_LIMIT,
						     .shows_progress = isatty(STDERR_FILENO),
						     .err = err };
	struct error feed_error;

	/* With no deadlines, more than the device takes would only wait in the kernel. */
	vec_for_each(route, &plan->routes)
		if (options->speed <= 0 && options->pace == PACE_TIME)
			player.depth_limit = MIN(player.depth_limit, route->target.queue_depth);
	buffers_init(&player.buffers, plan->largest, options->write);
	TRY(engine_init(&player.engine, options->engine, &player.buffers, err));
	*result = (struct replay_result){ .first_issue = UINT64_MAX,
					  .used_uring = player.engine.has_ring };
	prctl(PR_SET_TIMERSLACK, 1);
	sigaction(SIGINT, &once, NULL);
	sigaction(SIGTERM, &once, NULL);

	struct feed *feed;
	TRY(feed_start(plan, &feed, err));

	int played = play_steps(&player, feed);
	int read = feed_finish(feed, played < 0 ? &feed_error : err);
	result->was_interrupted = is_interrupted;
	return MIN(played, read);
}

void replay_result_free(struct replay_result *result)
{
	for (int operation = 0; operation < OPERATIONS; operation++) {
		distribution_free(&result->of[operation].original);
		distribution_free(&result->of[operation].replayed);
	}
	distribution_free(&result->lateness);
	distribution_free(&result->lag);
}
