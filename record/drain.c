#include "record/drain.h"

#include "common/parallel.h"
#include "common/system.h"
#include "record/drainer.h"
#include "record/kernel/clock.h"
#include "record/kernel/disk_counters.h"
#include "record/kernel/fast_calls.h"

#define MOST_DRAINERS 32
/* Each time that this much has gone by, the load before it counts half. */
#define LOAD_MEMORY (100 * NS_PER_MS)
/* A ring with less does not repay a thread. */
#define BUSY_RING (8 * KIB)
/* The kernel's fast clock and ours may disagree by a little. */
#define CLOCK_MARGIN (10 * NS_PER_US)

/* Every second flush. */
#define FAST_CALLS_PERIOD (900 * NS_PER_MS)

/* How long to wait at the end for a program that was interrupted while writing. */
#define FINISH_PATIENCE_MS 1000

struct drain {
	struct probes *probes;
	struct writer *writer;
	struct translator *translator;

	uint64_t fast_calls_written, unfinished_calls;
	struct disk_counters counters;
	struct drained_cpu *cpus;
	VEC(struct drainer *) drainers; /* as many as have been needed at once */
	struct drain_totals totals;
	uint64_t lost_without_ring;
	uint64_t round, last_round;
	uint64_t busy_time,
		elapsed; /* lately: how long all drainers together worked, and of how long */
	size_t next_cpu; /* that no drainer has taken in this round */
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
	for (size_t cpu = 0; cpu < probes->rings.count; cpu++)
		drain->cpus[cpu] =
			(struct drained_cpu){ .number = cpu,
					      .stream = writer_find_stream(writer, cpu) };
	*vec_add(&drain->drainers) = drainer_create(translator, drain->counters.start_time);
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

	vec_for_each(drainer, &drain->drainers)
		drainer_destroy(*drainer);
	vec_free(&drain->drainers);
	vec_free(&drain->counters.devices);
	free(drain->cpus);
	free(drain);
}

/* Enough that each is busy for at most half of the time, and twice that if a ring is filling up. */
static unsigned count_drainers(const struct drain *drain)
{
	const struct rings *rings = &drain->probes->rings;
	uint64_t wanted = 1 + 2 * drain->busy_time / MAX(drain->elapsed, LOAD_MEMORY / 2);
	unsigned busy_rings = 0;
	bool is_behind = false;

	for (size_t cpu = 0; cpu < rings->count; cpu++) {
		uint64_t backlog = ring_backlog(rings, cpu);

		if (backlog >= BUSY_RING)
			busy_rings++;
		is_behind |= backlog > rings->size / 2;
	}
	if (is_behind)
		wanted *= 2;
	if (wanted == 1 || busy_rings <= 1)
		return 1;
	return MIN(MIN(wanted, busy_rings), MIN(parallel_cpus(), MOST_DRAINERS));
}

/* Each thread takes the next ring that is left, so a busy CPU holds up only one of them. */
static void take_rings(void *context, unsigned number)
{
	struct drain *drain = context;
	struct drainer *drainer = drain->drainers.at[number];
	const struct rings *rings = &drain->probes->rings;
	uint64_t start = kernel_now();

	while (drainer->result >= 0) {
		size_t cpu = __atomic_fetch_add(&drain->next_cpu, 1, __ATOMIC_RELAXED);

		if (cpu >= rings->count)
			break;
		drainer->result = drainer_take_ring(drainer, rings, &drain->cpus[cpu], drain->round,
						    &drainer->err);
	}
	drainer->busy_time = kernel_now() - start;
}

static int drain_rings(struct drain *drain, struct error *err)
{
	drain->elapsed += sub_saturating(drain->round, drain->last_round);
	for (; drain->elapsed > LOAD_MEMORY; drain->elapsed /= 2)
		drain->busy_time /= 2;

	unsigned count = count_drainers(drain);

	while (drain->drainers.count < count)
		*vec_add(&drain->drainers) =
			drainer_create(drain->translator, drain->counters.start_time);
	drain->next_cpu = 0;
	parallel_run(count, take_rings, drain);

	for (unsigned number = 0; number < count; number++) {
		const struct drainer *drainer = drain->drainers.at[number];

		drain->busy_time += drainer->busy_time;
		if (drainer->result < 0) {
			*err = drainer->err;
			return drainer->result;
		}
	}
	return writer_collect(drain->writer, err);
}

/* For a CPU that has come online. Its events are written in the next round. */
static int give_stream(struct drain *drain, struct drained_cpu *cpu, struct error *err)
{
	if (cpu->stream || !cpu->staged.count)
		return 0;
	if (!writer_find_stream(drain->writer, cpu->number))
		TRY(writer_open_stream(drain->writer, cpu->number, err));
	cpu->stream = writer_find_stream(drain->writer, cpu->number);
	return 0;
}

static void forget_translations(struct drain *drain)
{
	vec_for_each(drainer, &drain->drainers)
		(*drainer)->translation = (struct translation){ .translator = drain->translator };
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

int drain_note_loss(struct drain *drain, uint64_t count, struct error *err)
{
	return write_loss(drain,
			  (struct event){ .lost = count,
					  .lost_cause = LOSS_OVERFLOW,
					  .lost_kind = EVENT_COMPLETE,
					  .lost_cpu = NO_CPU },
			  err);
}

int drain_note_unseen(struct drain *drain, uint64_t missing, struct error *err)
{
	return write_loss(drain,
			  (struct event){ .lost = sub_saturating(missing, drain->totals.lost),
					  .lost_cause = LOSS_UNSEEN,
					  .lost_kind = EVENT_COMPLETE,
					  .lost_cpu = NO_CPU },
			  err);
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

	drain->round = round;
	drain->translator->round_start = drain->last_round;
	TRY(write_losses_of_any_cpu(drain, err));
	TRY(drain_rings(drain, err));
	if (ids_forget_unused(&drain->translator->ids))
		forget_translations(drain);
	for (size_t cpu = 0; cpu < drain->probes->rings.count; cpu++) {
		TRY(give_stream(drain, &drain->cpus[cpu], err));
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
		TRY(drainer_write_all_staged(drain->drainers.at[0], &drain->cpus[cpu], err));
	return writer_collect(drain->writer, err);
}

static int write_count(void *context, const struct event *event, struct error *err)
{
	struct drain *drain = context;

	objectives_take_call(&drain->translator->objectives, drain->translator->info, event);
	return writer_add(drain->writer, event, err);
}

static int write_fast_calls(struct drain *drain, struct error *err)
{
	int map = drain->probes->fast_calls_fd;

	drain->fast_calls_written = drain->last_round;
	return map ? fast_calls_write(&drain->translator->fast_calls, map, drain->last_round,
				      &drain->translator->roster, &drain->translator->tasks,
				      (struct fast_sink){ write_count, drain }, err)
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
	if (forget) {
		translator_forget(drain->translator);
		forget_translations(drain);
	}
	return 0;
}

int drain_rotate(struct drain *drain, struct error *err)
{
	TRY(write_fast_calls(drain, err));
	return writer_rotate(drain->writer, drain->last_round, err);
}

uint64_t drain_time(const struct drain *drain)
{
	return drain->last_round;
}

void drain_note_unfinished(struct drain *drain)
{
	uint64_t unfinished = ids_unfinished_since(&drain->translator->ids, 0);

	if (unfinished != UINT64_MAX && unfinished >= drain->translator->detail_since)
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
	vec_for_each(drainer, &drain->drainers)
		disk_counters_add(&drain->counters, &(*drainer)->counters);

	return drain->probes->settings.is_watch
		       ? 0
		       : drain_note_unseen(drain, disk_counters_missing(&drain->counters), err);
}

struct drain_totals drain_totals(const struct drain *drain)
{
	struct drain_totals totals = drain->totals;

	totals.most_threads = drain->drainers.count;
	vec_for_each(drainer, &drain->drainers)
		totals.events += (*drainer)->events;
	return totals;
}

uint64_t drain_overflowed_on(const struct drain *drain, size_t cpu)
{
	return drain->cpus[cpu].overflowed;
}
