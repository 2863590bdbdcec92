/* Renders `why`: a chart for each operation in text, and the same facts as data. */
#include "analyze/flames.h"
#include "analyze/why/words.h"
#include "format/model/containers.h"

#define CHART_WIDTH 40
#define NEIGHBOURS_IN_DATA 20
#define TIMELINE_LIMIT 500

#define STACK_IN_TEXT 12
#define LEAST_PERCENT_IN_TEXT 0.5

static const char *const kind_names[PART_KINDS] = {
	"unexplained", "running", "asleep",   "other_io",  "journal", "flush",
	"queued",      "device",  "throttle", "io_limit",  "lock",    "transaction",
	"freeze",      "memory",  "cpu_wait", "cpu_limit",
};

const char *part_kind_name(enum part_kind kind)
{
	return kind_names[kind];
}

/* '#' where the part has half of a column or more, and '.' where it has some. */
static void draw(const struct suspect *suspect, unsigned part, char chart[static CHART_WIDTH + 1])
{
	unsigned __int128 length = span_length(suspect->span);

	for (int column = 0; column < CHART_WIDTH; column++) {
		struct span cell = {
			suspect->span.start + (uint64_t)(length * column / CHART_WIDTH),
			suspect->span.start + (uint64_t)(length * (column + 1) / CHART_WIDTH)
		};
		uint64_t covered = 0;

		vec_for_each(stretch, &suspect->own.stretches)
			if (stretch->part == part)
				covered += span_length(
					span_within(stretch->span.start, stretch->span.end, cell));
		chart[column] = *(!covered ? " " : covered >= span_length(cell) / 2 ? "#" : ".");
	}
	chart[CHART_WIDTH] = '\0';
}

static double percent_of(const struct suspect *suspect, uint64_t time)
{
	return 100 * (double)time / (double)MAX(span_length(suspect->span), 1);
}

static void say_part(const struct why *why, const struct suspect *suspect, unsigned index,
		     struct view *view)
{
	const struct part *part = &suspect->own.parts.at[index];
	scoped_free char *label = part_label(why, part);
	char chart[CHART_WIDTH + 1];

	draw(suspect, index, chart);
	view_say(view, "   |%s| %8s %3.0f%%  %s%s", chart, text_duration(part->time).text,
		 percent_of(suspect, part->time), label, part->is_inferred ? " (inferred)" : "");
}

char *why_meanwhile(const struct why *why, const struct suspect *suspect, size_t rank)
{
	const struct neighbour *neighbour = rank < MIN(suspect->ranked.count, NEIGHBOURS_IN_TEXT)
						    ? suspect->ranked.at[rank]
						    : NULL;

	if (!neighbour || percent_of(suspect, neighbour->busy.covered) < LEAST_PERCENT_IN_TEXT)
		return NULL;

	const struct neighbour_key *key = &neighbour->key;
	const char *home = *key->container ? key->container : key->cgroup;
	return alloc_printf("Meanwhile on %s, %.0f%% of the time: %s, %s (pid %u%s%s)%s%s%s",
			    why_device_title(why, key->device),
			    percent_of(suspect, neighbour->busy.covered),
			    text_size(neighbour->bytes).text, name_or_unknown(key->comm), key->pid,
			    *home ? ", " : "", home, *key->path ? ", " : "", key->path,
			    neighbour->is_self	     ? " (the same process)"
			    : neighbour->is_inferred ? " (owner inferred)"
						     : "");
}

static void say_suspect(const struct why *why, const struct suspect *suspect, struct view *view)
{
	struct cell wall = report_wall_time(why->analysis, suspect->span.start);
	const struct neighbour *filler = &suspect->cache_filler;
	const uint64_t *phases = suspect->commit_phases;
	double offset = (double)report_offset(why->analysis, suspect->span.start).number / NS_PER_S;
	scoped_free char *start = suspect->span.start < why->analysis->info->start_time
					  ? alloc_string("before the recording,")
					  : alloc_printf("%.6f s", offset);

	view_say(view, "%s%s%s by %s (pid %u) %s %s, from %s%s%s", suspect_operation(suspect),
		 *suspect->path ? " of " : "", suspect->path, name_or_unknown(suspect->task->comm),
		 task_process(suspect->task),
		 suspect->is_unfinished ? "had not ended after" : "took",
		 text_duration(span_length(suspect->span)).text, start, wall.is_known ? " at " : "",
		 wall.is_known ? text_time_of_day(wall.number).text : "");
	for (unsigned part = 1; part < suspect->own.parts.count; part++)
		if (percent_of(suspect, suspect->own.parts.at[part].time) >= LEAST_PERCENT_IN_TEXT)
			say_part(why, suspect, part, view);
	if (suspect->own.parts.at->time || !suspect_has_waits(&why->inquiry, suspect))
		say_part(why, suspect, 0, view);
	if (phases[COMMIT_LOCKING] || phases[COMMIT_FLUSHING] || phases[COMMIT_LOGGING])
		view_say(view, "   The commit spent %s locking, %s writing data and %s logging.",
			 text_duration(phases[COMMIT_LOCKING]).text,
			 text_duration(phases[COMMIT_FLUSHING]).text,
			 text_duration(phases[COMMIT_LOGGING]).text);
	for (size_t rank = 0; rank < NEIGHBOURS_IN_TEXT; rank++) {
		scoped_free char *line = why_meanwhile(why, suspect, rank);

		if (line)
			view_say(view, "   %s", line);
	}
	if (filler->bytes)
		view_say(view, "   Written to %s since the flush before: %s, %s (pid %u)%s%s",
			 why_device_title(why, filler->key.device), text_size(filler->bytes).text,
			 name_or_unknown(filler->key.comm), filler->key.pid,
			 *filler->key.path ? ", " : "", filler->key.path);
	if (suspect->has_gaps)
		view_say(view, "   The record of this time has gaps.");
	view_blank_line(view);
}

static void show_parts(const struct why *why, const struct suspect *suspect, struct view *view)
{
	static const struct column columns[] = {
		{ "rank", .unit = UNIT_NUMBER },
		{ .key = "part" },
		{ .key = "device" },
		{ .key = "label" },
		{ "inferred", .unit = UNIT_BOOL },
		{ "duration_ns", .unit = UNIT_NUMBER },
	};

	view_table(view, "parts", columns, ARRAY_SIZE(columns));
	vec_for_each(part, &suspect->own.parts) {
		scoped_free char *label = part_label(why, part);

		view_row(view, (struct cell[]){ cell_number(suspect - why->inquiry.suspects.at + 1),
						cell_text(kind_names[part->kind]),
						cell_text(why_device_name(why, part->device)),
						cell_text(label), cell_number(part->is_inferred),
						cell_number(part->time) });
	}
	view_table_end(view);
}

static void show_timeline(const struct suspect *suspect, struct view *view)
{
	static const struct column columns[] = { { "start_ns", .unit = UNIT_NUMBER },
						 { "end_ns", .unit = UNIT_NUMBER },
						 { "part", .unit = UNIT_NUMBER } };

	view_table(view, "timeline", columns, ARRAY_SIZE(columns));
	vec_for_each(stretch, &suspect->own.stretches)
		if (suspect->own.stretches.count <= TIMELINE_LIMIT ||
		    span_length(stretch->span) >= span_length(suspect->span) / TIMELINE_LIMIT)
			view_row(view,
				 (struct cell[]){
					 cell_number(stretch->span.start - suspect->span.start),
					 cell_number(stretch->span.end - suspect->span.start),
					 cell_number(stretch->part) });
	view_table_end(view);
}

static void show_neighbours(const struct why *why, const struct suspect *suspect, const char *table,
			    const struct neighbour *const *list, size_t count, struct view *view)
{
	static const struct column columns[] = {
		{ .key = "device" },
		{ .key = "comm" },
		{ "pid", .unit = UNIT_NUMBER },
		{ .key = "cgroup" },
		{ .key = "container" },
		{ .key = "file" },
		{ "ios", .unit = UNIT_NUMBER },
		{ "bytes", .unit = UNIT_NUMBER },
		{ "busy_ns", .unit = UNIT_NUMBER },
		{ "inferred", .unit = UNIT_BOOL },
		{ "same_process", .unit = UNIT_BOOL },
		{ "load_percent", .unit = UNIT_REAL },
	};

	view_table(view, table, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < MIN(count, NEIGHBOURS_IN_DATA); i++) {
		const struct neighbour *neighbour = list[i];
		const struct neighbour_key *key = &neighbour->key;

		view_row(view,
			 (struct cell[]){ cell_text(why_device_name(why, key->device)),
					  cell_text(key->comm), cell_number(key->pid),
					  cell_text(key->cgroup), cell_text(key->container),
					  cell_text(key->path), cell_number(neighbour->ios),
					  cell_number(neighbour->bytes),
					  cell_number(neighbour->busy.covered),
					  cell_number(neighbour->is_inferred),
					  cell_number(neighbour->is_self),
					  cell_ratio(100 * neighbour->load,
						     neighbour->load > 0 ? suspect->load : 0) });
	}
	view_table_end(view);
}

static void show_suspect(const struct why *why, const struct suspect *suspect, struct view *view)
{
	view_group(view, NULL);
	view_string(view, "operation", suspect_operation(suspect));
	view_string(view, "comm", suspect->task->comm);
	view_number(view, "pid", cell_number(task_process(suspect->task)));
	view_string(view, "cgroup", suspect->task->cgroup);
	view_string(view, "container", suspect->task->container);
	view_string(view, "file", suspect->path);
	view_number(view, "time_ns", report_offset(why->analysis, suspect->span.start));
	view_number(view, "wall_ns", report_wall_time(why->analysis, suspect->span.start));
	view_number(view, "latency_ns", cell_number(span_length(suspect->span)));
	view_flag(view, "has_gaps", suspect->has_gaps);
	view_flag(view, "unfinished", suspect->is_unfinished);
	show_parts(why, suspect, view);
	show_timeline(suspect, view);
	view_group(view, "commit_ns");
	for (int phase = COMMIT_LOCKING; phase < COMMIT_PHASE_END; phase++)
		view_number(view, commit_phase_name(phase),
			    cell_number(suspect->commit_phases[phase]));
	view_close(view);
	show_neighbours(why, suspect, "neighbours", suspect->ranked.at, suspect->ranked.count,
			view);
	show_neighbours(why, suspect, "written_before_flush",
			&(const struct neighbour *){ &suspect->cache_filler },
			suspect->cache_filler.bytes > 0, view);
	view_close(view);
}

static struct cell cell_real(double value)
{
	return cell_if(value > 0, (uint64_t)MIN(value + 0.5, (double)INT64_MAX));
}

static void show_cause(const struct why *why, const struct incident *incident,
		       const struct cause *cause, struct view *view)
{
	const struct victim *victim = incident->victims.at;
	bool leads = cause == incident->causes.at, has_ceiling = cause->sign == SIGN_CEILING;
	scoped_free char *text = cause_sentence(why, cause,
						!why->told.count ? "The time goes to"
						: leads		 ? LIKELY
								 : "A lesser cause is");
	scoped_free char *advice = why->told.count ? cause_advice(why, cause) : NULL;

	view_group(view, NULL);
	view_string(view, "kind", cause_name(cause->kind));
	view_field(view, (struct column){ "share_percent", .unit = UNIT_REAL },
		   victim ? cell_ratio(100 * cause->time, victim->delay)
			  : cell_ratio(cause->kind == CAUSE_HUNG ? 100 : 0, 1));
	view_string(view, "device", why_device_name(why, cause->device));
	view_string(view, "comm", cause->sign == SIGN_UNRECORDED ? NULL : cause->culprit.comm);
	view_number(view, "pid", cell_if(cause->culprit.pid, cause->culprit.pid));
	view_string(view, "title",
		    background_title_of(&why->survey.background, cause->culprit.pid));
	view_string(view, "cgroup", cause->culprit.cgroup);
	view_string(view, "container", cause->culprit.container);
	view_string(view, "file", cause->culprit.path);
	view_string(view, "limit", cause->limit);
	view_string(view, "stack", cause->stack);
	view_flag(view, "inferred", cause->is_inferred);
	view_number(view, "normal_ns",
		    cell_real(victim ? victim->normal.time / MAX(victim->normal.count, 1) : 0));
	view_number(view, "during_ns",
		    cell_real(victim ? victim->during.time / MAX(victim->during.count, 1) : 0));
	view_number(view, "pause_ns", cell_real(cause->pause));
	view_number(view, "iops_ceiling", cell_real(has_ceiling ? cause->rate : 0));
	view_number(view, "bytes_per_second_ceiling",
		    cell_real(has_ceiling ? cause->byte_rate : 0));
	view_string(view, "text", text);
	view_string(view, "advice", advice);
	view_list(view, "victims");
	vec_for_each(each, &incident->victims)
		if (leads)
			view_string(view, NULL, each->comm);
	view_close(view);
	view_close(view);
}

/* The leading cause of each incident that is told, and then the first one's lesser ones. */
static void show_causes(const struct why *why, struct view *view)
{
	const struct incident *main =
		why->told.count ? why->told.at[0] : &why->survey.judgement.usual;

	view_string(view, "outcome", why_outcome(why));
	if (why->told.count) {
		view_group(view, "incident");
		view_number(view, "start_ns", report_offset(why->analysis, main->span.start));
		view_number(view, "end_ns", report_offset(why->analysis, main->span.end));
		view_string(view, "objective",
			    main->breach.objective ? main->breach.objective->typed : NULL);
		view_number(view, "start_wall_ns",
			    report_wall_time(why->analysis, main->span.start));
		view_close(view);
	} else {
		view_number(view, "incident", NO_CELL);
	}
	view_list(view, "causes");
	vec_for_each(told, &why->told)
		show_cause(why, *told, (*told)->causes.at, view);
	for (size_t i = !!why->told.count; i < main->causes.count; i++)
		if (main->causes.at[i].kind != CAUSE_NONE &&
		    (!i ||
		     main->causes.at[i].time * FACTOR >= LEAST_SHARE * main->victims.at->delay))
			show_cause(why, main, &main->causes.at[i], view);
	view_close(view);
}

static void say_other_troubles(const struct why *why, bool are_selected, struct view *view)
{
	vec_for_each(finding, &why->findings)
		if (finding->is_trouble && finding->is_selected == are_selected) {
			view_say(view, "%s %s", finding->text,
				 are_selected ? "It may be on a filesystem that was not recorded."
					      : "The filters do not select it.");
			view_blank_line(view);
		}
}

static void say_verdict(const struct why *why, struct view *view)
{
	say_other_troubles(why, false, view);
	for (size_t i = 0; i < why->verdict.count; i++) {
		const struct paragraph *paragraph = &why->verdict.at[i];
		const struct cause *cause = paragraph->about ? paragraph->about->causes.at : NULL;

		view_say(view, "%s", paragraph->cause);
		if (paragraph->evidence)
			view_say(view, "%s", paragraph->evidence);
		if (paragraph->advice)
			view_say(view, "%s", paragraph->advice);
		if (cause && cause->trouble && cause->stack)
			flames_say_frames(view, cause->stack, STACK_IN_TEXT);
		view_blank_line(view);
	}
	say_other_troubles(why, true, view);
}

static void show_paragraph(const struct paragraph *paragraph, struct view *view)
{
	scoped(bytes_free) byte_vec text = { 0 };

	bytes_printf(&text, "%s", paragraph->cause);
	if (paragraph->evidence)
		bytes_printf(&text, " %s", paragraph->evidence);
	if (paragraph->advice)
		bytes_printf(&text, " %s", paragraph->advice);
	view_string(view, NULL, (char *)text.at);
}

static void show_findings(const struct why *why, bool are_inferred, struct view *view)
{
	bool has_heading = false;

	view_list(view, are_inferred ? "inferred" : "observed");
	vec_for_each(finding, &why->findings) {
		if (finding->is_inferred != are_inferred)
			continue;
		view_string(view, NULL, finding->text);
		if (finding->is_trouble)
			continue;
		if (!has_heading)
			view_say(view, are_inferred ? "Inferred" : "Observed");
		has_heading = true;
		view_say(view, "  %s", finding->text);
	}
	/* In text, the verdict has a place of its own. */
	if (are_inferred == (why->told.count || why->survey.judgement.usual.causes.count))
		view_string(view, NULL, why->verdict.at->cause);
	view_close(view);
}

void why_show_findings(const struct why *why, struct view *view)
{
	show_findings(why, false, view);
	show_findings(why, true, view);
}

void why_show(const struct why *why, struct view *view)
{
	say_verdict(why, view);
	view_list(view, "verdict");
	vec_for_each(paragraph, &why->verdict)
		show_paragraph(paragraph, view);
	view_close(view);
	show_causes(why, view);

	view_list(view, "operations");
	vec_for_each(suspect, &why->inquiry.suspects) {
		if (view->format == VIEW_TEXT)
			say_suspect(why, suspect, view);
		else
			show_suspect(why, suspect, view);
	}
	view_close(view);
	why_show_findings(why, view);
}
