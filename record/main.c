/* blktape-record: sets the recording up, runs it until it is told to stop, and finishes it. */
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "common/program.h"
#include "record/command.h"
#include "record/devices.h"
#include "record/host.h"
#include "record/progress.h"

#define FLUSH_PERIOD (500 * NS_PER_MS)

/* While events come, names are looked up this soon, before short-lived owners go. */
#define BUSY_DRAIN_PERIOD (50 * NS_PER_MS)

struct recording {
	struct options options;
	struct trace_info info;
	struct kernel kernel;
	struct output output;
	struct probes probes;
	struct translator translator;
	struct writer *writer;
	struct drain *drain;
	struct command command;
	int signals;
};

static void recording_free(struct recording *recording)
{
	drain_destroy(recording->drain);
	writer_destroy(recording->writer);
	translator_free(&recording->translator);
	probes_free(&recording->probes);
	output_free(&recording->output);
	kernel_close(&recording->kernel);
	trace_info_free(&recording->info);
	options_free(&recording->options);
	close_indirect(&recording->signals);
}

/* SIGPIPE and SIGXFSZ are only blocked, so that the write fails and says why. */
static int catch_signals(struct recording *recording, struct error *err)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGCHLD);
	if (signal(SIGHUP, SIG_DFL) == SIG_IGN)
		signal(SIGHUP, SIG_IGN); /* under nohup */
	else
		sigaddset(&set, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	recording->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	if (recording->signals < 0 || sigprocmask(SIG_BLOCK, &set, NULL))
		return fail_errno(err, "cannot catch signals");
	return 0;
}

/* Everything that can be refused comes before the first change on disk. */
static int prepare(struct recording *recording, struct error *err)
{
	const struct options *options = &recording->options;
	struct trace_info *info = &recording->info;

	TRY(host_describe(info, err));
	info->options = alloc_string(options->typed);
	info->action_mask = options->action_mask;
	info->stacks = options->stacks;
	TRY(devices_choose(options, info, err));
	TRY(output_plan(&recording->output, options, info, err));
	if (options->command)
		TRY(command_check(options->command[0], err));
	TRY(kernel_open(&recording->kernel, err));
	TRY(probes_attach(&recording->probes, options, &recording->kernel, info, err));
	kernel_close(&recording->kernel);
	TRY(translator_init(&recording->translator, info, &recording->kernel, err));
	return catch_signals(recording, err);
}

static int start(struct recording *recording, struct error *err)
{
	struct writer_output files = output_for_writer(&recording->output);
	struct trace_info *info = &recording->info;

	TRY(output_prepare(&recording->output, err));
	info->start_time = host_clock(CLOCK_MONOTONIC);
	probes_switch(&recording->probes, true);
	TRY(writer_create(info, &files, &recording->writer, err));
	TRY(writer_flush(recording->writer, err));
	recording->drain =
		drain_create(&recording->probes, &recording->translator, recording->writer);

	progress_live(&recording->options, info, &recording->output);
	if (recording->options.command)
		TRY(command_start(&recording->command, recording->options.command,
				  recording->output.base, err));

	/* After the command, which must not inherit it. A busy machine must not starve the drain.
	 */
	setpriority(PRIO_PROCESS, 0, -10);
	return 0;
}

/* Returns false when the recording should stop. */
static bool wait_until(struct recording *recording, uint64_t deadline)
{
	struct pollfd watched[] = {
		{ .fd = recording->signals, .events = POLLIN },
		{ .fd = rings_doorbell_fd(&recording->probes.rings), .events = POLLIN },
		{ .fd = recording->translator.paths.mounts.changes, .events = POLLPRI },
	};
	uint64_t left = sub_saturating(deadline, host_clock(CLOCK_MONOTONIC));
	struct timespec timeout = { (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };
	struct signalfd_siginfo received;

	ppoll(watched, ARRAY_SIZE(watched), &timeout, NULL);
	if (watched[2].revents)
		mounts_refresh(&recording->translator.paths.mounts);
	if (watched[1].revents)
		rings_silence_doorbell(&recording->probes.rings);
	if (!watched[0].revents || read(recording->signals, &received, sizeof(received)) <= 0)
		return true;
	return received.ssi_signo == SIGCHLD && !command_has_ended(&recording->command);
}

static int run(struct recording *recording, struct error *err)
{
	uint64_t began = recording->info.start_time;
	uint64_t end =
		recording->options.duration ? began + recording->options.duration : UINT64_MAX;
	uint64_t next_flush = began + FLUSH_PERIOD;
	uint64_t next_drain = began + BUSY_DRAIN_PERIOD;

	while (wait_until(recording, MIN(end, MIN(next_drain, next_flush)))) {
		uint64_t now = host_clock(CLOCK_MONOTONIC);
		uint64_t events_before = drain_totals(recording->drain).events;

		if (now >= end)
			break;
		TRY(drain_run(recording->drain, err));
		next_drain = drain_totals(recording->drain).events > events_before
				     ? now + BUSY_DRAIN_PERIOD
				     : UINT64_MAX;
		if (now >= next_flush) {
			TRY(drain_flush(recording->drain, err));
			if (recording->output.base && !recording->options.command)
				progress_update(recording->drain, recording->writer, now - began);
			next_flush = now + FLUSH_PERIOD;
		}
	}
	return 0;
}

static int finish(struct recording *recording, struct error *err)
{
	uint64_t stop_time = drain_stop(recording->drain);

	TRY(drain_finish(recording->drain, err));
	TRY(writer_finish(recording->writer, stop_time, err));
	TRY(output_finish(&recording->output, err));
	progress_final(recording->drain, recording->writer, recording->probes.rings.count,
		       stop_time - recording->info.start_time);
	return 0;
}

static int record(struct recording *recording, struct error *err)
{
	TRY(prepare(recording, err));

	int result = start(recording, err);
	if (result < 0) {
		output_discard(&recording->output);
		return result;
	}
	result = run(recording, err);
	progress_clear();
	if (result >= 0)
		result = finish(recording, err);
	command_stop(&recording->command);
	return result == -EPIPE ? fail(err, EIO, "stopped: the pipe was closed by its reader")
				: result;
}

int main(int argc, char **argv)
{
	scoped(recording_free) struct recording recording = { .signals = -1 };
	struct error err;

	program_start();
	options_parse(argc, argv, &recording.options);
	return program_finish(record(&recording, &err), false, &err);
}
