#include "record/progress.h"

#include "common/program.h"

#define NAMES_SHOWN 8

void progress_live(const struct options *options, bool has_block_events,
		   const struct trace_info *info, const struct destination *destination)
{
	scoped(bytes_free) byte_vec names = { 0 };
	bool named = options_name_devices(options);

	for (size_t i = 0; named && i < MIN(info->devices.count, NAMES_SHOWN); i++) {
		bytes_append(&names, ", ", i ? 2 : 0);
		bytes_append(&names, info->devices.at[i].name, strlen(info->devices.at[i].name));
	}
	bytes_append(&names, "", 1);
	if (options->history) {
		program_say("recording %s to a history in %s; SIGUSR1 saves an incident",
			    named ? (char *)names.at : "every disk", options->folder);
		return;
	}
	program_say("recording %s%s to %s%s%s%s",
		    named	       ? (char *)names.at
		    : has_block_events ? "every disk"
				       : "no disk",
		    named && info->devices.count > NAMES_SHOWN ? " and more" : "",
		    options->flight ? "memory; SIGUSR1 saves " : "",
		    destination->base		? destination->base
		    : options->acts_as_blktrace ? "blktrace's format"
						: "standard output",
		    !destination->base				  ? ""
		    : options->keep				  ? ".blktape.seg*"
		    : destination->is_one_file || options->flight ? ".blktape"
								  : ".blktape.*",
		    options->command || options->duration ? "" : "; Ctrl-C stops");
}

void progress_update(const struct drain *drain, const struct writer *writer, uint64_t elapsed)
{
	struct drain_totals totals = drain_totals(drain);

	if (isatty(STDERR_FILENO))
		fprintf(stderr, "%llu s, %s events, %s, %s lost\033[K\r",
			(unsigned long long)(elapsed / NS_PER_S), text_count(totals.events).text,
			text_size(writer_bytes(writer)).text, text_count(totals.lost).text);
}

void progress_clear(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

void progress_final(const struct drain *drain, const struct writer *writer, size_t cpu_count,
		    uint64_t elapsed)
{
	struct drain_totals totals = drain_totals(drain);
	uint64_t bytes = writer_bytes(writer);

	for (size_t cpu = 0; cpu < cpu_count; cpu++) {
		struct stream_totals written = writer_stream_totals(writer, cpu);

		if (written.events || drain_overflowed_on(drain, cpu))
			fprintf(stderr, "  CPU %-3zu %14s events %14s bytes %10s lost\n", cpu,
				text_count(written.events).text, text_count(written.bytes).text,
				text_count(drain_overflowed_on(drain, cpu)).text);
	}
	fprintf(stderr, "  Total   %14s events %14s bytes in %s", text_count(totals.events).text,
		text_count(bytes).text, text_duration(elapsed).text);
	if (totals.events)
		fprintf(stderr, ", %.2f bytes an event", (double)bytes / (double)totals.events);
	fprintf(stderr, "\n  Lost: %s to ring overflows, %s to skipped programs%s\n",
		text_count(totals.lost_by_cause[LOSS_OVERFLOW]).text,
		text_count(totals.lost_by_cause[LOSS_SKIPPED]).text,
		totals.lost > totals.lost_by_cause[LOSS_OVERFLOW] +
					totals.lost_by_cause[LOSS_SKIPPED]
			? ", and those below"
			: "");

	if (totals.most_threads > 1)
		fprintf(stderr, "  Up to %u threads drained the rings\n", totals.most_threads);
	if (totals.lost_by_cause[LOSS_UNSEEN])
		program_say("warning: completions are lost, %s in all: the kernel counted them, "
			    "but did not show them to BPF",
			    text_count(totals.lost_by_cause[LOSS_UNSEEN]).text);
	if (totals.lost_by_cause[LOSS_UNPLACED])
		program_say("warning: also lost: %s renames or unlinks, perhaps of other "
			    "filesystems. Their processes had mounts of their own, and exited "
			    "before those could be read",
			    text_count(totals.lost_by_cause[LOSS_UNPLACED]).text);
	if (totals.lost_by_cause[LOSS_OVERFLOW])
		program_warn("events were lost; give the rings more room with -b, or write to a "
			     "faster disk");
	if (!totals.events && cpu_count)
		program_warn("no events: there was no such I/O while recording");
}
