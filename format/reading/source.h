/* One file of a trace, as a supplier to the merge. Private to the reader. */
#pragma once

#include "format/model/limits.h"
#include "format/native/decoder.h"
#include "format/reading/locate.h"
#include "format/reading/merge.h"
#include "format/reading/reader.h"

/* What the files of one trace share. */
struct trace {
	struct reader_options options;
	struct trace_info info;
	struct names names;
	struct decoder *decoder;
	struct trace_totals totals;
	bool origin_is_known;
	unsigned damage_reports;
};

struct source {
	struct supplier supplier;
	struct trace *trace;
	struct input input;
	struct member_name name;
	enum content content;

	struct {
		bool has_header, has_totals;
		unsigned stream;
		uint64_t segment, start_time;
		struct file_totals totals;
		uint64_t chunks_seen;
		bool count_is_void; /* chunks were passed over, so the totals cannot be checked */
	} native;

	struct {
		uint32_t device_number;
		int device;		  /* the last record's, or -1 */
		struct dict latest_times; /* by device and CPU */
		uint64_t latest_time;
		bool batch_has_notes;
	} classic;
};

void trace_warn(struct trace *trace, const char *format, ...) printf_like(2);

/* Warns, and marks the trace as damaged. */
void trace_damaged(struct trace *trace, const char *format, ...) printf_like(2);

/* Tells consumers that events are missing: `count` of them, or an unknown number if it is 0. */
void trace_add_gap(struct merge *merge, unsigned cpu, uint64_t from, uint64_t to, uint64_t count);

/* Says that a file cannot be read beyond a moment. */
void source_cut_short(struct source *source, struct merge *merge, uint64_t time, const char *how);

/* Before waiting on a pipe. False if the consumer wants no more. */
bool source_may_wait(const struct source *source);

/* Fails past memory_allowance(). */
int source_check_memory(const struct source *source, const struct merge *merge, struct error *err);

/* Puts the file's name before the message in `err`, and returns `result`. */
int source_fail(const struct source *source, int result, struct error *err);

/* Reads the header into `header`, and the end mark if the file can seek. */
int native_open(struct source *source, struct trace_info *header, struct error *err);
int native_take_totals(struct source *source, struct error *err);

/* The earliest start of an I/O in this file that has not ended before `time`. */
uint64_t native_reach(const struct source *source, uint64_t time);
int native_seek(struct source *source, uint64_t time, struct error *err);

int classic_open(struct source *source, struct error *err);

/* Classic records name their tasks in notes, which count only once they are in time order. */
struct classic_tasks {
	struct dict by_tid;
	const struct task *recent[256];
};

void classic_name_task(struct classic_tasks *tasks, struct names *names, struct event *event);
