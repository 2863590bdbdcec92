/* Renders `why`: its verdict in text, and the same facts as data. */
#include "analyze/flames.h"
#include "analyze/why/words.h"

#define STACK_IN_TEXT 12

static struct cell cell_real(double value)
{
	return cell_if(value > 0, whole(value + 0.5));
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
	view_number(view, "normal_ns", cell_real(victim ? mean_of(&victim->normal) : 0));
	view_number(view, "during_ns", cell_real(victim ? mean_of(&victim->during) : 0));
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

char *why_describe_other(const struct why *why, const struct trouble *trouble)
{
	if (vec_find(incident, &why->survey.judgement.incidents,
		     incident->causes.at->trouble == trouble))
		return NULL;
	return scan_describe_trouble(&why->analysis->scan, trouble);
}

static void say_other_troubles(const struct why *why, bool are_selected, struct view *view)
{
	vec_for_each(trouble, &why->survey.troubles) {
		scoped_free char *text = why_describe_other(why, trouble);

		if (!text || (trouble->is_selected || trouble->device == NO_DEVICE) != are_selected)
			continue;
		view_say(view, "%s %s", text,
			 are_selected ? "It may be on a filesystem that was not recorded."
				      : "The filters do not select it.");
		view_blank_line(view);
	}
}

void why_show_verdict(const struct why *why, struct view *view)
{
	say_other_troubles(why, false, view);
	view_list(view, "verdict");
	vec_for_each(paragraph, &why->verdict) {
		const struct cause *cause = paragraph->about ? paragraph->about->causes.at : NULL;
		const char *lines[] = { paragraph->cause, paragraph->evidence, paragraph->advice };
		scoped(bytes_free) byte_vec text = { 0 };

		for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
			if (lines[i]) {
				view_say(view, "%s", lines[i]);
				bytes_printf(&text, "%s%s", i ? " " : "", lines[i]);
			}
		view_string(view, NULL, (char *)text.at);
		if (cause && cause->trouble && cause->stack)
			flames_say_frames(view, cause->stack, STACK_IN_TEXT);
		view_blank_line(view);
	}
	view_close(view);
	say_other_troubles(why, true, view);
}

static void show_findings(const struct why *why, bool are_inferred, struct view *view)
{
	view_list(view, are_inferred ? "inferred" : "observed");
	vec_for_each(trouble, &why->survey.troubles) {
		scoped_free char *text = are_inferred ? NULL : why_describe_other(why, trouble);

		if (text)
			view_string(view, NULL, text);
	}
	why_sum_up(why, are_inferred, view);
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

void why_show_grounds(const struct why *why, struct view *view)
{
	show_causes(why, view);
	why_show_operations(why, view);
	why_show_findings(why, view);
}
