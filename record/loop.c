/*
 * The recorder's loop. It sleeps until a ring is a quarter full, a signal comes or a timer is due.
 * Each round samples the tasks if it is time, drains every ring into the writer, and then rotates
 * or saves. Twice a second it writes out the unfinished chunks. No round waits for the disk:
 * output/spool.h does that.
 */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "common/system.h"
#include "record/kernel/clock.h"
#include "record/progress.h"
#include "record/recording.h"
#include "record/triggers.h"

#define FLUSH_PERIOD (500 * NS_PER_MS)

/* While events come, names are looked up this soon, before short-lived owners go. */
#define BUSY_DRAIN_PERIOD (50 * NS_PER_MS)

/* Every second flush. */
#define STUCK_PERIOD (900 * NS_PER_MS)

/* --keep and --flight drop this fraction of their size at a time. */
#define SEGMENTS 16

/* Returns 0 when the recording should stop. */
static int wait_until(struct recording *recording, uint64_t deadline, struct error *err)
{
	enum {
		SIGNALS,
		DOORBELL,
		MOUNTS,
		CLOCK,
		ALARM
	};
	struct mounts *mounts = &recording->translator.paths.mounts;
	bool awaits_mounts = kernel_now() >= mounts->next_refresh;
	struct pollfd watched[] = {
		[SIGNALS] = { .fd = recording->signals, .events = POLLIN },
		[DOORBELL] = { .fd = rings_doorbell_fd(&recording->probes.rings),
			       .events = POLLIN },
		[MOUNTS] = { .fd = awaits_mounts ? mounts->changes : -1, .events = POLLPRI },
		[CLOCK] = { .fd = recording->readings.clock_steps, .events = POLLIN },
		[ALARM] = { .fd = tables_alarm_fd(&recording->watch.tables), .events = POLLIN },
	};
	uint64_t until = awaits_mounts ? deadline : MIN(deadline, mounts->next_refresh);
	struct timespec timeout = timespec_of(sub_saturating(until, kernel_now()));
	struct signalfd_siginfo received;

	ppoll(watched, ARRAY_SIZE(watched), &timeout, NULL);
	if (watched[CLOCK].revents)
		TRY(readings_clock(&recording->readings, err));
	if (watched[MOUNTS].revents)
		TRY(readings_mounts(&recording->readings, mounts, err));
	if (watched[DOORBELL].revents)
		rings_silence_doorbell(&recording->probes.rings);
	if (!watched[SIGNALS].revents || read(recording->signals, &received, sizeof(received)) <= 0)
		return 1;
	if (received.ssi_signo == SIGUSR1 && recording->options.is_watch)
		TRY(watch_trigger(&recording->watch, kernel_now(), "SIGUSR1", err));
	else if (received.ssi_signo == SIGUSR1 && recording->flight)
		flight_request(recording->flight);
	return received.ssi_signo == SIGUSR1 ||
	       (received.ssi_signo == SIGCHLD && !command_has_ended(&recording->command));
}

static int rotate(struct recording *recording, struct error *err)
{
	struct flight *flight = recording->flight;

	TRY(drain_rotate(recording->drain, err));
	recording->segment_began = writer_bytes(recording->writer);
	if (flight)
		flight_note_rotation(flight, drain_time(recording->drain),
				     recording->probes.settings.times_every_io
					     ? ids_unfinished_since(&recording->translator.ids,
								    flight_start_time(flight))
					     : UINT64_MAX);
	return readings_devices(&recording->readings, true, err);
}

static int save(struct recording *recording, struct error *err)
{
	probes_look_for_stuck(&recording->probes);
	TRY(readings_devices(&recording->readings, true, err));
	TRY(drain_run(recording->drain, err));

	uint64_t now = kernel_now();

	drain_note_unfinished(recording->drain);
	TRY(rotate(recording, err));
	flight_save(recording->flight, now);
	return 0;
}

static int tend_segments(struct recording *recording, uint64_t now, struct error *err)
{
	uint64_t size = recording->options.keep + recording->options.flight;

	if (recording->flight) {
		if (!recording->options.is_watch)
			TRY(triggers_check(&recording->triggers, recording, now, err));
		if (flight_tend(recording->flight, now))
			return save(recording, err);
	}
	if (size && writer_bytes(recording->writer) - recording->segment_began >= size / SEGMENTS)
		return rotate(recording, err);
	return 0;
}

static uint64_t next_due(const struct recording *recording)
{
	return recording->options.is_watch ? watch_due(&recording->watch) : recording->sampler.due;
}

/* The counters are read just as a step ends, so that the two can be compared. */
static int take_sums(struct recording *recording, struct error *err)
{
	int has_ended_step = watch_take(&recording->watch, false, err);

	return has_ended_step > 0 ? readings_devices(&recording->readings, false, err)
				  : has_ended_step;
}

int recording_run(struct recording *recording, struct error *err)
{
	uint64_t began = recording->info.start_time;
	uint64_t end =
		recording->options.duration ? began + recording->options.duration : UINT64_MAX;
	uint64_t next_flush = began + FLUSH_PERIOD;
	uint64_t next_drain = began + BUSY_DRAIN_PERIOD;
	uint64_t next_look = began + STUCK_PERIOD;

	int goes_on;

	while ((goes_on = wait_until(
			recording, MIN(MIN(end, next_due(recording)), MIN(next_drain, next_flush)),
			err)) > 0) {
		uint64_t now = kernel_now();
		uint64_t events_before = drain_totals(recording->drain).events;

		if (now >= end)
			return 0;
		uint64_t sample_due = recording->sampler.due;
		if (recording->options.is_watch)
			TRY(take_sums(recording, err));
		TRY(sampler_run(&recording->sampler, recording->writer, err));
		if (now >= next_look) {
			probes_look_for_stuck(&recording->probes);
			next_look = now + STUCK_PERIOD;
		}
		TRY(drain_run(recording->drain, err));
		TRY(tend_segments(recording, now, err));
		if (recording->options.is_watch)
			TRY(watch_tend(&recording->watch, err));
		next_drain = drain_totals(recording->drain).events > events_before ||
					     recording->options.tracepoints.count
				     ? now + BUSY_DRAIN_PERIOD
				     : UINT64_MAX;
		/*
		 * Someone may be waiting to see the sample. The next drain lets it pass the
		 * watermark.
		 */
		if (recording->sampler.due != sample_due && !recording->destination.base)
			next_flush = MIN(next_flush, now + NS_PER_MS);
		if (now >= next_flush) {
			if (!recording->options.is_watch)
				TRY(readings_devices(&recording->readings, false, err));
			TRY(drain_flush(recording->drain, err));
			TRY(feed_tend(&recording->feed, now, err));
			if (recording->destination.base && !recording->options.command &&
			    !recording->options.is_watch && !recording->options.is_quiet)
				progress_update(recording->drain, recording->writer, now - began);
			next_flush = now + FLUSH_PERIOD;
		}
	}
	return goes_on;
}
