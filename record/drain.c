#include "record/drain.h"

#include "common/system.h"
#include "record/kernel/clock.h"
#include "record/kernel/disk_counters.h"
#include "record/kernel/fast_calls.h"

/* Interrupts leave a ring slightly out of order, so the newest events wait to be sorted. */
#define STAGE_SIZE 256
#define STAGE_HELD_BACK 32

/* The kernel's fast clock and ours may disagree by a little. */
#define CLOCK_MARGIN (10 * NS_PER_US)

/* Every second flush. */
#define FAST_CALLS_PERIOD (900 * NS_PER_MS)

/* How long to wait at the end for a program that was interrupted while writing. */
#define FINISH_PATIENCE_MS 1000

struct cpu_state {
	VEC(struct event) staged;
	u32_vec sequences;	 /* by device */
	uint64_t complete_until; /* every earlier event has been written */
	uint64_t overflowed;
	bool is_blocked; /* by a record that is still being written */
};

struct drain {
	struct probes *probes;
	struct writer *writer;
	struct translator *translator;

	uint64_t fast_calls_written, unfinished_calls;
	struct disk_counters counters;
	struct cpu_state *cpus;
	struct drain_totals totals;
	uint64_t lost_without_ring;
	uint64_t last_round;
};

struct drain *drain_create(struct probes *probes, struct translator *translator,
			   struct writer *writer)
{
	struct drain *drain = alloc_one(struct drain);

	drain->probes = probes;
	drain->writer = writer;
	drain->cpus = alloc_zeroed(probes->rings.count + 1, sizeof(*drain->cpus));
	drain->translator = translator;
	drain->last_round = drain->fast_calls_written = translator->info->start_time;
	if (probes->rings.count)
		disk_counters_begin(&drain->counters, translator->info);
	return drain;
}

void drain_destroy(struct drain *drain)
{
	if (!drain)
		return;
	for (size_t cpu = 0; cpu < drain->probes->rings.count; cpu++) {
		vec_free(&drain->cpus[cpu].staged);
		vec_free(&drain->cpus[cpu].sequences);
	}

	vec_free(&drain->counters.devices);
	free(drain->cpus);
	free(drain);
}

/* Writes the staged events that are before `until`, apart from the newest `held_back`. */
static int write_staged(struct drain *drain, size_t cpu, size_t held_back, uint64_t until,
			struct error *err)
{
	struct cpu_state *state = &drain->cpus[cpu];
	struct event *event = state->staged.at;
	size_t left = state->staged.count;

	if (!left)
		return 0;
	events_sort(event, left);
	for (; left > held_back && event->time < until; event++, left--) {
		event->cpu = cpu;
		if (likely(event_is_block(event)))
			event->sequence = ++*vec_slot(&state->sequences, event->device);
		if (event->kind == EVENT_COMPLETE || event->kind == EVENT_GET_REQUEST) {
			disk_counters_count(&drain->counters, event);
			writer_note_start(drain->writer, cpu, event->value);
			event->value = 0;
		}
		drain->totals.events += !event_is_observation(event);
		TRY(writer_add(drain->writer, event, err));
	}

	memmove(state->staged.at, event, left * sizeof(*event));
	state->staged.count = left;
	return 0;
}

static int drain_ring(struct drain *drain, size_t cpu, uint64_t round, struct error *err)
{
	struct cpu_state *state = &drain->cpus[cpu];
	struct ring_pass pass = ring_begin(&drain->probes->rings, cpu);
	size_t stage_limit = STAGE_SIZE;

	for (const struct record_header *record; (record = ring_next(&pass));) {
		int count = translate(drain->translator, cpu, record, vec_add(&state->staged), err);

		TRY(count);
		state->staged.count -= !count;
		if (state->staged.count >= stage_limit) {
			ring_release(&pass);
			TRY(write_staged(drain, cpu, STAGE_HELD_BACK, round, err));
			/*
			 * What came during this round stays, and must not be sorted again and
			 * again.
			 */
			stage_limit = STAGE_SIZE + 2 * state->staged.count;
		}
	}
	ring_release(&pass);
	state->is_blocked = ring_is_blocked(&pass);
	if (!state->is_blocked)
		state->complete_until = round;
	return write_staged(drain, cpu, 0, state->complete_until, err);
}

static int write_loss(struct drain *drain, struct event loss, struct error *err)
{
	if (!loss.lost)
		return 0;
	loss.kind = EVENT_LOSS;
	loss.time = MAX(loss.time, drain->last_round);
	loss.duration = sub_saturating(kernel_now(), loss.time);
	loss.task = &no_task;
	loss.device = NO_DEVICE;
	loss.cpu = NO_CPU;
	drain->totals.lost += loss.lost;
	drain->totals.lost_by_cause[loss.lost_cause] += loss.lost;
	return writer_add(drain->writer, &loss, err);
}

static uint64_t increase(const __u64 *counter, uint64_t *seen)
{
	uint64_t before = *seen;

	*seen = __atomic_load_n(counter, __ATOMIC_ACQUIRE);
	return *seen - before;
}

static int write_overflow(struct drain *drain, size_t cpu, struct error *err)
{
	struct ring_control *control = ring_control_of(&drain->probes->rings, cpu);
	struct event loss = {
		.lost = increase(&control->lost, &drain->cpus[cpu].overflowed),
		.lost_cause = LOSS_OVERFLOW,
		.lost_cpu = cpu,
	};

	if (loss.lost)
		loss.time = __atomic_exchange_n(&control->first_loss_time, 0, __ATOMIC_ACQ_REL);
	return write_loss(drain, loss, err);
}

static int write_losses_of_any_cpu(struct drain *drain, struct error *err)
{
	struct event loss = { .lost_cause = LOSS_SKIPPED, .lost_cpu = NO_CPU };
	uint64_t skipped[EVENT_KIND_COUNT];

	probes_count_skips(drain->probes, skipped);
	for (loss.lost_kind = 0; loss.lost_kind < EVENT_KIND_COUNT; loss.lost_kind++) {
		loss.lost = skipped[loss.lost_kind];
		TRY(write_loss(drain, loss, err));
	}
	loss.lost = increase(&drain->probes->rings.switches->unfinished_calls,
			     &drain->unfinished_calls);
	loss.lost_kind = EVENT_FILE_READ;
	TRY(write_loss(drain, loss, err));

	loss.lost = drain->translator->unplaced_calls;
	loss.lost_cause = LOSS_UNPLACED;
	drain->translator->unplaced_calls = 0;
	TRY(write_loss(drain, loss, err));

	loss.lost = increase(&drain->probes->rings.switches->lost_without_ring,
			     &drain->lost_without_ring);
	loss.lost_cause = LOSS_OVERFLOW;
	loss.lost_kind = 0;
	return write_loss(drain, loss, err);
}

static int drain_perf_tracepoints(struct drain *drain, struct error *err)
{
	struct perf_tracepoints *perf = &drain->probes->perf;

	perf->written = perf->lost = 0;
	TRY(perf_tracepoints_drain(perf, &drain->translator->tasks, drain->writer, err));
	drain->totals.events += perf->written;
	return write_loss(drain,
			  (struct event){ .lost = perf->lost,
					  .lost_cause = LOSS_OVERFLOW,
					  .lost_kind = EVENT_TRACEPOINT,
					  .lost_cpu = NO_CPU },
			  err);
}

int drain_run(struct drain *drain, struct error *err)
{
	uint64_t round = kernel_now() - CLOCK_MARGIN;
	uint64_t watermark = round;

	drain->translator->round_start = drain->last_round;
	TRY(write_losses_of_any_cpu(drain, err));
	for (size_t cpu = 0; cpu < drain->probes->rings.count; cpu++) {
		TRY(drain_ring(drain, cpu, round, err));
		TRY(write_overflow(drain, cpu, err));
		watermark = MIN(watermark, drain->cpus[cpu].complete_until);
	}
	TRY(drain_perf_tracepoints(drain, err));
	writer_advance(drain->writer, watermark);
	drain->last_round = round;
	return 0;
}

static int write_all_staged(struct drain *drain, struct error *err)
{
	for (size_t cpu = 0; cpu < drain->probes->rings.count; cpu++)
		TRY(write_staged(drain, cpu, 0, UINT64_MAX, err));
	return 0;
}

static int write_fast_calls(struct drain *drain, struct error *err)
{
	int map = drain->probes->fast_calls_fd;

	drain->fast_calls_written = drain->last_round;
	return map ? fast_calls_write(&drain->translator->fast_calls, map, drain->last_round,
				      &drain->translator->roster, drain->writer, err)
		   : 0;
}

int drain_flush(struct drain *drain, struct error *err)
{
	bool forget = translator_is_crowded(drain->translator);

	if (drain->last_round - drain->fast_calls_written >= FAST_CALLS_PERIOD)
		TRY(write_fast_calls(drain, err));
	if (forget)
		TRY(write_all_staged(drain, err));
	TRY(writer_flush(drain->writer, err));
	if (forget)
		translator_forget(drain->translator);
	return 0;
}

int drain_rotate(struct drain *drain, struct error *err)
{
	TRY(write_fast_calls(drain, err));
	return writer_rotate(drain->writer, drain->last_round, err);
}

void drain_note_unfinished(struct drain *drain)
{
	uint64_t unfinished = ids_unfinished_since(&drain->translator->ids);

	if (unfinished != UINT64_MAX)
		writer_note_unfinished(drain->writer, unfinished);
}

uint64_t drain_stop(struct drain *drain)
{
	disk_counters_end(&drain->counters, &drain->translator->roster);
	probes_switch(drain->probes, false);
	return kernel_now();
}

int drain_finish(struct drain *drain, struct error *err)
{
	bool blocked = true;

	for (int waited = 0; blocked && waited < FINISH_PATIENCE_MS; waited++) {
		usleep(1000);
		TRY(drain_run(drain, err));
		blocked = false;
		for (size_t cpu = 0; cpu < drain->probes->rings.count; cpu++)
			blocked |= drain->cpus[cpu].is_blocked;
	}
	TRY(write_all_staged(drain, err));

	TRY(write_fast_calls(drain, err));

	drain_note_unfinished(drain);

	struct event unseen = {
		.lost = sub_saturating(disk_counters_missing(&drain->counters), drain->totals.lost),
		.lost_cause = LOSS_UNSEEN,
		.lost_kind = EVENT_COMPLETE,
		.lost_cpu = NO_CPU,
	};
	return write_loss(drain, unseen, err);
}

struct drain_totals drain_totals(const struct drain *drain)
{
	return drain->totals;
}

uint64_t drain_overflowed_on(const struct drain *drain, size_t cpu)
{
	return drain->cpus[cpu].overflowed;
}
