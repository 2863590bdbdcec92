/* A row for each bio on each device, with all that is known of it. */
#include "analyze/report.h"
#include "common/program.h"
#include "format/reading/locate.h"

static const struct column columns[] = {
	{ "host", NULL, 0, UNIT_TEXT, 0 },
	{ "recording", NULL, 0, UNIT_TEXT, 0 },
	{ "wall_ns", NULL, 0, UNIT_NUMBER, 0 },
	{ "time_ns", "TIME(s)", -11, UNIT_SECONDS, 6 },
	{ "id", NULL, 0, UNIT_NUMBER, 0 },
	{ "parent", NULL, 0, UNIT_NUMBER, 0 },
	{ "device", "DISK", -7, UNIT_TEXT, 0 },
	{ "op", NULL, 0, UNIT_TEXT, 0 },
	{ "rwbs", "T", -4, UNIT_TEXT, 0 },
	{ "sector", "SECTOR", 10, UNIT_NUMBER, 0 },
	{ "bytes", "BYTES", 8, UNIT_NUMBER, 0 },
	{ "q2g_ns", "Q2G", 8, UNIT_DURATION, 0 },
	{ "g2i_ns", "G2I", 8, UNIT_DURATION, 0 },
	{ "q2m_ns", "Q2M", 8, UNIT_DURATION, 0 },
	{ "i2d_ns", "I2D", 8, UNIT_DURATION, 0 },
	{ "m2d_ns", "M2D", 8, UNIT_DURATION, 0 },
	{ "q2d_ns", "Q2D", 8, UNIT_DURATION, 0 },
	{ "d2c_ns", "D2C", 8, UNIT_DURATION, 0 },
	{ "q2c_ns", "Q2C", 8, UNIT_DURATION, 0 },
	{ "outcome", "OUTCOME", -9, UNIT_TEXT, 0 },
	{ "error", "ERR", 3, UNIT_SIGNED, 0 },
	{ "splits", NULL, 0, UNIT_NUMBER, 0 },
	{ "merges", NULL, 0, UNIT_NUMBER, 0 },
	{ "requeues", NULL, 0, UNIT_NUMBER, 0 },
	{ "pid", "PID", -7, UNIT_NUMBER, 0 },
	{ "tid", NULL, 0, UNIT_NUMBER, 0 },
	{ "comm", "COMM", -15, UNIT_TEXT, 0 },
	{ "cgroup", NULL, 0, UNIT_TEXT, 0 },
	{ "inferred", "INFERRED", -8, UNIT_BOOL, 0 },
	{ "submitter", NULL, 0, UNIT_TEXT, 0 },
	{ "call", "CALL", -5, UNIT_TEXT, 0 },
	{ "inode", NULL, 0, UNIT_NUMBER, 0 },
	{ "file", "FILE", 0, UNIT_TEXT, 0 },
	{ "partition", NULL, 0, UNIT_TEXT, 0 },
	{ "container", NULL, 0, UNIT_TEXT, 0 },
};

static void on_io(void *context, const struct io *io)
{
	struct analysis *analysis = context;
	const struct task *owner = io->owner.task;
	uint64_t inode = io->owner.origin ? io->owner.origin->inode : 0;
	uint64_t first_seen = io_arrival(io);
	char rwbs[8];
	bool sees_bios = !io->has_request || !trace_holds(analysis->info, HOLDS_LIGHT_REQUESTS);
	bool is_passthrough = io->flags & FLAG_PASSTHROUGH;

	view_row(&analysis->view,
		 (struct cell[]){
			 cell_text(analysis->info->host),
			 cell_text(analysis->info->id ? analysis->info->id
						      : reader_file(analysis->scan.reader, 0).path),
			 report_wall_time(analysis, first_seen),
			 report_offset(analysis, first_seen),
			 cell_if(io->serial, io->serial),
			 cell_if(io->parent, io->parent),
			 cell_text(report_device_name(analysis, io->device)),
			 cell_text(class_name(io->class)),
			 cell_text(is_passthrough ? "P" : event_rwbs(io->flags, io->bytes, rwbs)),
			 cell_if(!is_passthrough, io->sector),
			 cell_number(io->bytes),
			 cell_time(io_phase(io, PHASE_Q2G)),
			 cell_time(io_phase(io, PHASE_G2I)),
			 cell_time(io_phase(io, PHASE_Q2M)),
			 cell_time(io_phase(io, PHASE_I2D)),
			 cell_time(io_phase(io, PHASE_M2D)),
			 cell_time(io_phase(io, PHASE_Q2D)),
			 cell_time(io_phase(io, PHASE_D2C)),
			 cell_time(io_phase(io, PHASE_Q2C)),
			 cell_text(outcome_name(io->outcome)),
			 cell_number((int16_t)io->error),
			 cell_if(sees_bios, io->splits),
			 cell_if(sees_bios, io->merges),
			 cell_number(io->requeues),
			 cell_number(task_process(owner)),
			 cell_number(owner->tid),
			 cell_text(owner->comm),
			 cell_text(owner_cgroup(io->owner)),
			 cell_number(owner_is_inferred(io->owner)),
			 cell_text(io->submitter->comm),
			 cell_text(call_name(io->call_kind)),
			 cell_if(inode, inode),
			 cell_text(owner_path(io->owner)),
			 report_partition(analysis, io->device, io->class, io->sector),
			 cell_text(owner_container(io->owner)),
		 });
}

static int run(void *state, struct analysis *analysis, struct error *err)
{
	scoped(traces_free) trace_vec traces = { 0 };

	(void)state;
	TRY(locate_recordings(&analysis->traces, program_warn, &traces, err));
	vec_for_each(files, &traces) {
		TRY(report_open(analysis, files, err));
		if (files == traces.at) {
			view_begin(&analysis->view);
			view_table(&analysis->view, "ios", columns, ARRAY_SIZE(columns));
		}
		scan_add_sink(&analysis->scan, (struct scan_sink){ .io = on_io,
								   .takes_requests_as_ios = true,
								   .context = analysis });
		TRY(scan_run(&analysis->scan, err));
	}
	view_table_end(&analysis->view);
	report_end(analysis);
	return 0;
}

const struct report ios_report = {
	.name = "ios",
	.purpose = "Each bio with every phase, its owner and its file",
	.examples = "  blktape-analyze ios --comm postgres sda | less -S\n"
		    "  blktape-analyze ios --csv web1.blktape web2.blktape > ios.csv",
	.opens_traces = true,
	.recorder_options = report_wants_files,
	.run = run,
};
