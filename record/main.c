/* blktape-record: sets the recording up, runs it until it is told to stop, and finishes it. */
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/sysmacros.h>

#include "common/program.h"
#include "common/text.h"
#include "format/model/contents.h"
#include "record/check.h"
#include "record/coverage.h"
#include "record/kernel/clock.h"
#include "record/kernel/objects.h"
#include "record/names/devices.h"
#include "record/names/host.h"
#include "record/output/converter.h"
#include "record/output/messages.h"
#include "record/progress.h"
#include "record/recording.h"

/* A record in a ring compresses at least this well. */
#define LEAST_COMPRESSION 16

static void recording_free(struct recording *recording)
{
	watch_free(&recording->watch);
	drain_destroy(recording->drain);
	readings_free(&recording->readings);
	writer_destroy(recording->writer);
	feed_free(&recording->feed);
	translator_free(&recording->translator);
	sampler_free(&recording->sampler);
	probes_free(&recording->probes);
	output_free(&recording->output);
	destination_free(&recording->destination);
	kernel_close(&recording->kernel);
	trace_info_free(&recording->info);
	options_free(&recording->options);
	close_indirect(&recording->signals);
}

/* Loading takes a while. Ctrl-C may end it, but a request to save waits for the recording. */
static void defer_save_requests(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

/* SIGPIPE is only blocked, so that the write fails and says why. */
static int catch_signals(struct recording *recording, struct error *err)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGUSR1);
	if (signal(SIGHUP, SIG_DFL) == SIG_IGN)
		signal(SIGHUP, SIG_IGN); /* under nohup */
	else
		sigaddset(&set, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	recording->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	sigaddset(&set, SIGPIPE);
	if (recording->signals < 0 || sigprocmask(SIG_BLOCK, &set, NULL))
		return fail_errno(err, "cannot catch signals");
	return 0;
}

/* A segment ends only after every ring has been emptied into it. */
static int check_size(const struct recording *recording, struct error *err)
{
	const struct rings *rings = &recording->probes.rings;
	uint64_t size = recording->options.keep + recording->options.flight;
	uint64_t needed = rings->size * rings->count / LEAST_COMPRESSION;

	if (size && size < needed)
		return fail(err, EINVAL,
			    "with these rings, --keep and --flight need %s or more; or lower -b",
			    text_size(needed).text);
	return 0;
}

static void warn_of_own_disk(const struct recording *recording)
{
	const char *folder = recording->destination.folder;
	struct stat status;

	if (folder ? stat(folder, &status) : fstat(STDOUT_FILENO, &status))
		return;

	const struct device_info *device =
		recording->probes.rings.count
			? devices_find_under(&recording->info, device_number(major(status.st_dev),
									     minor(status.st_dev)))
			: NULL;
	if (device)
		program_say("warning: the trace goes to %s, which is being recorded, so it will "
			    "show its own writes; -D /dev/shm or another disk avoids that",
			    device->name);
}

/* Its bios are linked to those below only by their exact sectors and sizes. */
static void give_up_light_for_bcache(struct options *options, const struct trace_info *info)
{
	vec_for_each(device, &info->devices)
		if (options->is_light && device_is_bcache(device)) {
			program_say(
				"warning: %s needs the events of each bio, so --light is ignored",
				device->name);
			options->is_light = false;
		}
}

/* Everything that can be refused comes before the first change on disk. */
static int prepare(struct recording *recording, struct error *err)
{
	struct options *options = &recording->options;
	struct trace_info *info = &recording->info;
	scoped(strings_free) string_vec types = { 0 };

	TRY(host_describe(info, err));
	info->options = alloc_string(options->typed);

	byte_vec rules = { 0 };
	for (size_t i = 0; i < options->objectives.count; i++)
		bytes_printf(&rules, "%s%s", i ? "," : "", options->objectives.at[i].typed);
	info->objectives = (char *)rules.at;
	info->action_mask = options->action_mask;
	info->stacks = options->stacks;
	TRY(devices_choose(options, info, err));
	give_up_light_for_bcache(options, info);
	TRY(destination_plan(&recording->destination, options, info, err));
	TRY(feed_check(options->metrics, err));
	if (options->command)
		TRY(command_check(options->command[0], err));
	if (!options->no_block)
		TRY(kernel_open(&recording->kernel, err));
	coverage_survey(options, info, &types);
	TRY(probes_attach(&recording->probes, options, &recording->kernel, &types, info, err));
	if (options->is_watch) {
		probes_rest(&recording->probes);
		TRY(tables_attach(&recording->watch.tables, &recording->probes, options,
				  &recording->kernel, &types, info, err));
	}
	kernel_close(&recording->kernel);
	TRY(sampler_init(&recording->sampler, options, info, err));
	contents_declare(info, recording->probes.rings.count && !options->no_files);
	if (recording->probes.has_waits || (options->is_watch && !options->no_waits))
		info->holds |= HOLDS_WAITS;
	if (options->is_watch)
		info->holds |= HOLDS_SUMS;
	if (options->is_light)
		info->holds |= HOLDS_LIGHT_REQUESTS;
	TRY(check_size(recording, err));
	TRY(translator_init(&recording->translator, options, info, &recording->kernel, err));
	coverage_tell_gaps(info);
	return catch_signals(recording, err);
}

static int start_watch(struct recording *recording, struct error *err)
{
	struct watch *watch = &recording->watch;

	watch->options = &recording->options;
	watch->probes = &recording->probes;
	watch->translator = &recording->translator;
	watch->readings = &recording->readings;
	watch->drain = recording->drain;
	watch->writer = recording->writer;
	watch->flight = recording->flight;
	/* Loading the programs has left much behind. */
	malloc_trim(0);
	return watch_start(watch, err);
}

static int start(struct recording *recording, struct error *err)
{
	const struct options *options = &recording->options;
	struct trace_info *info = &recording->info;

	TRY(destination_prepare(&recording->destination, err));
	if (options->history)
		TRY(history_open(options->folder, options->history, info, &recording->watch.history,
				 err));
	if (options->acts_as_blktrace)
		TRY(converter_start(&recording->converter, options, err));
	TRY(output_start(&recording->output, &recording->destination, options->keep, err));
	warn_of_own_disk(recording);
	if (options->flight)
		recording->flight = flight_create(&recording->destination, info, options->flight);

	struct writer_output files = options->flight ? flight_for_writer(recording->flight)
						     : output_for_writer(&recording->output);
	info->start_time = kernel_now();
	probes_switch(&recording->probes, true);
	TRY(writer_create(info, &files, &recording->writer, err));
	TRY(writer_flush(recording->writer, err));
	TRY(output_begin(&recording->output, err));
	recording->feed = (struct feed){ .path = options->metrics, .writer = recording->writer };
	TRY(feed_tend(&recording->feed, info->start_time, err));
	recording->drain =
		drain_create(&recording->probes, &recording->translator, recording->writer);
	readings_init(&recording->readings, &recording->translator.roster, recording->writer,
		      recording->probes.rings.count);
	probes_look_for_stuck(&recording->probes);
	if (options->is_watch)
		TRY(start_watch(recording, err));
	TRY(readings_clock(&recording->readings, err));
	TRY(readings_devices(&recording->readings, true, err));

	if (!options->is_quiet)
		progress_live(options, recording->probes.rings.count, info,
			      &recording->destination);
	if (recording->options.command)
		TRY(command_start(&recording->command, recording->options.command,
				  recording->destination.base, err));

	/*
	 * After the command, which must not inherit it. A busy machine must not starve the drain.
	 */
	setpriority(PRIO_PROCESS, 0, -10);
	return 0;
}

static int finish(struct recording *recording, struct error *err)
{
	probes_look_for_stuck(&recording->probes);
	if (recording->options.is_watch)
		TRY(watch_take(&recording->watch, true, err));
	/* The drain comes first, since it may meet a new device. */
	TRY(drain_run(recording->drain, err));
	TRY(drain_note_unseen(recording->drain, recording->watch.unseen.count, err));
	TRY(readings_devices(&recording->readings, true, err));

	uint64_t stop_time = drain_stop(recording->drain);

	TRY(drain_finish(recording->drain, err));
	TRY(writer_finish(recording->writer, stop_time, err));
	TRY(output_finish(&recording->output, err));
	TRY(converter_finish(recording->converter, err));
	if (recording->flight)
		TRY(flight_finish(recording->flight, stop_time, recording->options.is_watch, err));
	TRY(feed_finish(&recording->feed, stop_time, err));

	uint64_t lost = drain_totals(recording->drain).lost;
	if (!recording->options.is_quiet && recording->options.is_watch)
		program_say("watched for %s; %s %s lost",
			    text_duration(stop_time - recording->info.start_time).text,
			    text_count(lost).text, lost == 1 ? "event was" : "events were");
	else if (!recording->options.is_quiet)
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
		flight_destroy(recording->flight);
		return result;
	}
	messages_detach();
	result = recording_run(recording, err);
	if (!recording->options.is_quiet)
		progress_clear();
	if (result >= 0)
		result = finish(recording, err);
	command_stop(&recording->command);
	flight_destroy(recording->flight);
	messages_rejoin();
	return result == -EPIPE ? fail(err, EIO, "stopped: the pipe was closed by its reader")
				: result;
}

int main(int argc, char **argv)
{
	scoped(recording_free) struct recording recording = { .signals = -1 };
	struct error err;

	defer_save_requests();
	program_start();
	objects_init();
	options_parse(argc, argv, &recording.options);

	int result = recording.options.only_checks ? check_machine(&recording, &err)
						   : record(&recording, &err);
	return program_finish(result, false, &err);
}
