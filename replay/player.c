#include "replay/player.h"

#include "common/system.h"
#include "replay/feed.h"

struct player {
	struct issuer *issuer;
	const struct options *options;
	/* One moment of the replay, and the moment of the original that it stands for. */
	uint64_t anchor, original_anchor;
};

/* Once both it and its original have ended. */
static void retire(void *context, struct job *job)
{
	const struct issuer *issuer = context;

	if (!job->original_has_ended || (job->is_started && !job->is_done))
		return;
	if (job->is_started && job->deadline)
		distribution_add(
			&issuer->result->lag,
			sub_saturating(job->completed_at,
				       add_saturating(job->deadline, job->original_latency)));
	free(job);
}

/* 0 when there is no waiting. */
static uint64_t deadline_of(struct player *player, uint64_t time)
{
	const struct options *options = player->options;

	if (options->speed <= 0)
		return 0;

	uint64_t deadline = add_saturating(
		player->anchor,
		options_pause(options, sub_saturating(time, player->original_anchor)));
	if (options->pace == PACE_DEPEND) {
		player->anchor = deadline;
		player->original_anchor = MAX(player->original_anchor, time);
	}
	return deadline;
}

static int start_job(struct player *player, struct step step)
{
	step.job->deadline = deadline_of(player, step.time);
	TRY(issuer_start(player->issuer, step.job));
	return player->issuer->engine.unsent_count ? 0 : issuer_tend(player->issuer, 0);
}

static int end_job(struct player *player, struct step step)
{
	struct job *job = step.job;

	if (job->is_started && !job->is_skipped && step.latency != NO_TIME) {
		distribution_add(&player->issuer->result->of[job->operation].original,
				 step.latency);
		job->original_latency = step.latency;
	}
	if (player->options->pace == PACE_DEPEND && step.time != NO_TIME) {
		while (job->is_started && !job->is_done)
			TRY(issuer_tend(player->issuer, UINT64_MAX));
		player->anchor = MAX(player->anchor, job->completed_at);
		player->original_anchor = MAX(player->original_anchor, step.time);
	}
	job->original_has_ended = true;
	retire(player->issuer, job);
	return 0;
}

static int play_steps(struct issuer *issuer, struct feed *feed)
{
	struct player player = { issuer, issuer->plan->options,
				 clock_now(CLOCK_MONOTONIC) + SPIN_TIME, issuer->plan->first_time };
	int result = 0;

	for (struct step step; feed_next(feed, &step);) {
		if (issuer_is_interrupted() || result < 0)
			feed_stop(feed);
		if (result >= 0 && step.is_end)
			result = end_job(&player, step);
		else if (result >= 0 && !issuer_is_interrupted())
			result = start_job(&player, step);
	}
	while (result >= 0 && issuer->in_flight)
		result = issuer_tend(issuer, UINT64_MAX);
	return result;
}

int play(struct issuer *issuer)
{
	struct error feed_error;
	struct feed *feed;

	issuer->done = retire;
	issuer->context = issuer;
	TRY(feed_start(issuer->plan, &feed, issuer->err));

	int played = play_steps(issuer, feed);
	int read = feed_finish(feed, played < 0 ? &feed_error : issuer->err);
	return MIN(played, read);
}
