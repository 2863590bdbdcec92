#include "replay/issuer.h"

#include <signal.h>
#include <sys/prctl.h>

#include "common/system.h"
#include "common/text.h"

#define PROGRESS_PERIOD (500 * NS_PER_MS)
#define SEND_BATCH 16

static volatile sig_atomic_t is_interrupted;

static void interrupt(int number)
{
	(void)number;
	is_interrupted = true;
}

bool issuer_is_interrupted(void)
{
	return is_interrupted;
}

static void account(struct issuer *issuer, struct job *job)
{
	struct replay_result *result = issuer->result;
	struct operation_outcome *outcome = &result->of[job->operation];

	issuer->in_flight--;
	job->is_done = true;
	if (job->operation == OP_WRITE)
		buffers_give_back(&issuer->buffers, job->buffer, job->bytes);
	if (job->result != (int64_t)job->bytes) {
		outcome->failed++;
		if (!result->first_error)
			result->first_error = job->result < 0 ? (int)-job->result : EIO;
	} else if (!job->is_repeat) {
		distribution_add(&outcome->replayed, job->completed_at - job->issued_at);
	}
	if (job->deadline)
		distribution_add(&result->lateness, sub_saturating(job->issued_at, job->deadline));
	result->first_issue = MIN(result->first_issue, job->issued_at);
	result->last_issue = MAX(result->last_issue, job->issued_at);
	issuer->done(issuer->context, job);
}

static void show_progress(struct issuer *issuer, uint64_t now)
{
	if (!issuer->shows_progress || now - issuer->progress_shown < PROGRESS_PERIOD)
		return;
	issuer->progress_shown = now;
	fprintf(stderr, "%s of %s I/Os, %zu in flight\033[K\r", text_count(issuer->started).text,
		text_count(issuer->plan->ios).text, issuer->in_flight);
}

int issuer_tend(struct issuer *issuer, uint64_t timeout)
{
	TRY(engine_send(&issuer->engine, issuer->err));

	struct job *job = engine_reap(&issuer->engine);
	if (!job && timeout) {
		show_progress(issuer, clock_now(CLOCK_MONOTONIC));
		engine_wait(&issuer->engine, MIN(timeout, PROGRESS_PERIOD));
		job = engine_reap(&issuer->engine);
	}
	for (; job; job = engine_reap(&issuer->engine))
		account(issuer, job);
	return 0;
}

static int wait_until(struct issuer *issuer, uint64_t deadline)
{
	uint64_t now;

	while ((now = clock_now(CLOCK_MONOTONIC)) < deadline && !is_interrupted)
		TRY(issuer_tend(issuer, sub_saturating(deadline - now, SPIN_TIME)));
	show_progress(issuer, now);
	return 0;
}

int issuer_start(struct issuer *issuer, struct job *job)
{
	struct replay_result *result = issuer->result;
	bool counts = !job->is_repeat;

	issuer->started += counts;
	if (job->is_skipped) {
		result->of[job->operation].skipped += counts;
		if (!job->flushes_first)
			return 0;
		job->operation = OP_FLUSH;
		job->flushes_first = false;
	}

	job->buffer = issuer->buffers.memory;
	while (issuer->in_flight >= issuer->depth_limit)
		TRY(issuer_tend(issuer, UINT64_MAX));
	while (job->operation == OP_WRITE &&
	       !(job->buffer = buffers_take_random(&issuer->buffers, job->bytes)))
		TRY(issuer_tend(issuer, UINT64_MAX));
	TRY(wait_until(issuer, job->deadline));
	if (is_interrupted)
		return 0;

	TRY(engine_add(&issuer->engine, job, issuer->err));
	job->is_started = true;
	issuer->in_flight++;
	result->repeated += !counts;
	result->of[job->operation].issued += counts;
	result->of[OP_FLUSH].issued += counts && job->flushes_first;
	/* What is due goes at once. Only without deadlines do several share a system call. */
	return job->deadline || issuer->engine.unsent_count >= SEND_BATCH
		       ? engine_send(&issuer->engine, issuer->err)
		       : 0;
}

int issuer_open(struct issuer *issuer)
{
	const struct sigaction once = { .sa_handler = interrupt, .sa_flags = SA_RESETHAND };
	const struct options *options = issuer->plan->options;

	issuer->depth_limit = DEPTH_LIMIT;
	issuer->shows_progress = isatty(STDERR_FILENO);
	/* With no deadlines, more than the device takes would only wait in the kernel. */
	vec_for_each(route, &issuer->plan->routes)
		if (options->speed <= 0 && options->pace == PACE_TIME)
			issuer->depth_limit = MIN(issuer->depth_limit, route->target.queue_depth);
	buffers_init(&issuer->buffers, issuer->plan->largest, options->write);
	TRY(engine_init(&issuer->engine, options->engine, &issuer->buffers, issuer->err));
	*issuer->result = (struct replay_result){ .first_issue = UINT64_MAX,
						  .used_uring = issuer->engine.has_ring };
	prctl(PR_SET_TIMERSLACK, 1);
	sigaction(SIGINT, &once, NULL);
	sigaction(SIGTERM, &once, NULL);
	return 0;
}

void issuer_close(struct issuer *issuer)
{
	issuer->result->was_interrupted = is_interrupted;
	engine_free(&issuer->engine);
	buffers_free(&issuer->buffers);
	if (issuer->shows_progress)
		fputs("\r\033[K", stderr);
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
