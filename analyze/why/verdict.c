/* The verdict: which incidents get a paragraph, and the evidence for each. */
#include <inttypes.h>

#include "analyze/incidents/recurrence.h"
#include "analyze/incidents/saves.h"
#include "analyze/why/words.h"

#define MOST_PARAGRAPHS 4
#define MOST_VICTIMS_TOLD 5

/* Whether finding nothing means that there was nothing. */
static bool has_seen_all(const struct why *why)
{
	const struct reader *reader = why->analysis->scan.reader;

	return trace_holds(why->analysis->info, HOLDS_COMPLETIONS) && !reader_lack(reader) &&
	       !reader_totals(reader)->damaged;
}

const char *why_outcome(const struct why *why)
{
	if (why->told.count)
		return why->told.at[0]->causes.at->kind == CAUSE_UNKNOWN ? "unknown" : "trouble";
	return has_seen_all(why) ? "steady" : "unknown";
}

/* A save is about what triggered it, and a cut about the incident that it was made for. A watch
 * judges a second only when that has ended. */
static bool is_asked_about(const struct why *why, const struct incident *incident)
{
	const struct background *known = &why->survey.background;
	const struct trace_info *info = why->analysis->info;

	if (why->analysis->filter.since.form || why->analysis->filter.until.form)
		return true;
	if (info->focus_end)
		return spans_meet(incident->span,
				  (struct span){ info->focus_start, info->focus_end });
	return !info->save || !known->trigger ||
	       spans_meet(incident->span,
			  (struct span){ sub_saturating(known->triggered.start, HANG_AGE),
					 known->triggered.end + HANG_AGE });
}

/* What hangs makes everything else slow too. */
static bool is_news(const struct why *why, const struct incident *incident)
{
	const struct incident *main = why->told.count ? why->told.at[0] : NULL;
	const struct cause *cause = incident->causes.at;

	if (vec_find(told, &why->told,
		     *told == incident ||
			     (!cause->trouble && causes_are_alike((*told)->causes.at, cause))))
		return false;
	if (!main || (cause->trouble && !why->number))
		return is_asked_about(why, incident);
	return why->told.count < MOST_PARAGRAPHS && spans_meet(main->span, incident->span) &&
	       cause->kind != CAUSE_UNKNOWN &&
	       (main->causes.at->kind == CAUSE_HUNG
			? cause->trouble || cause->kind >= CAUSE_IO_LIMIT
			: incident->weight * FAR >= main->weight);
}

static void choose(struct why *why)
{
	for (;;) {
		const struct incident *next = NULL;

		vec_for_each(incident, &why->survey.judgement.incidents)
			if (is_news(why, incident) && (!next || incident_is_worse(incident, next)))
				next = incident;
		if (!next)
			return;
		*vec_add(&why->told) = next;
	}
}

static void add_moment(const struct why *why, uint64_t time, byte_vec *text)
{
	struct cell wall = report_wall_time(why->analysis, time);

	if (wall.is_known)
		bytes_printf(text, "%s, ",
			     trace_holds(why->analysis->info, HOLDS_HISTORY)
				     ? text_local_time(wall.number).text
				     : text_time_of_day(wall.number).text);
	bytes_printf(text, "%.1f s into the trace",
		     (double)report_offset(why->analysis, time).number / NS_PER_S);
}

/* Such as "db's 40 fsyncs took 52 ms on average and up to 90 ms, against 700 us normally". */
static void add_victim(const struct victim *victim, byte_vec *text)
{
	const struct amounts *during = &victim->during;
	const char *what = victim_operation(victim);

	if (during->count > 1)
		bytes_printf(text, "%s %s%s of %s took %s on average and up to %s",
			     text_count(whole(during->count)).text, what,
			     victim->measured.subject == SUBJECT_CALLS	 ? " calls"
			     : victim->measured.subject == SUBJECT_WAITS ? "s"
									 : " requests",
			     name_or_unknown(victim->comm), text_time(mean_of(during)).text,
			     text_time(during->longest).text);
	else
		bytes_printf(text, "one %s of %s took %s", what, name_or_unknown(victim->comm),
			     text_time(during->time).text);
	if (victim->normal.count > 0)
		bytes_printf(text, ", against %s normally",
			     text_time(mean_of(&victim->normal)).text);
	else if (victim->normal.length > 0)
		bytes_printf(text, ", while normally few or none are long enough to record");
}

static struct paragraph tell(const struct why *why, const struct incident *incident)
{
	struct cause cause = *incident->causes.at;
	u64_vec starts = { 0 };
	size_t pauses = 0;
	byte_vec text = { 0 };

	if (cause.trouble) {
		/* The I/O that hangs has said what to do about the threads behind it. */
		bool needs_advice = cause.trouble->kind != TROUBLE_HUNG_THREAD ||
				    incident == why->told.at[0] ||
				    cause.trouble->reason == REASON_FREEZE;

		return (struct paragraph){ cause_sentence(why, &cause, LIKELY), NULL,
					   needs_advice ? cause_advice(why, &cause) : NULL,
					   incident };
	}
	bytes_printf(&text, "For %s from ", text_duration(span_length(incident->span)).text);
	add_moment(why, incident->span.start, &text);
	bytes_printf(&text, ", ");
	add_victim(incident->victims.at, &text);
	bytes_printf(&text, ". This cause has %u%% of %s.",
		     why_percent(cause.time, incident->victims.at->delay),
		     incident->victims.at->normal.length > 0
			     ? "the added time"
			     : "that time, and the trace has no normal to compare with");
	if (incident->breach.objective)
		bytes_printf(&text, " That breaches the objective %s, for %s of %s took longer.",
			     incident->breach.objective->typed,
			     text_count(incident->breach.counts.slow).text,
			     text_count(incident->breach.counts.all).text);
	for (size_t i = 1; i < MIN(incident->victims.count, MOST_VICTIMS_TOLD); i++)
		bytes_printf(&text, " The same cause slowed %s.",
			     name_or_unknown(incident->victims.at[i].comm));
	if (incident->causes.count > 1 && incident->causes.at[1].kind < CAUSE_UNKNOWN &&
	    incident->causes.at[1].time >= LEAST_SHARE * incident->victims.at->delay) {
		scoped_free char *lesser =
			cause_sentence(why, &incident->causes.at[1], "A lesser cause is");

		bytes_printf(&text, " %s", lesser);
	}
	vec_for_each(other, &why->survey.judgement.incidents)
		if (causes_are_alike(other->causes.at, &cause) &&
		    other->causes.at->sign == cause.sign) {
			*vec_add(&starts) = other->span.start;
			pauses += other->causes.at->pauses;
		}
	if (starts.count > 1 && pauses > starts.count) {
		bytes_printf(&text, " The trace has %s%zu such pauses in all.",
			     cause.may_have_more_pauses ? "at least " : "", pauses);
	} else if (starts.count > 1) {
		scoped_free char *how_often = recurrence_phrase(&starts);

		bytes_printf(&text, " It happened %s.", how_often);
	}
	vec_free(&starts);
	return (struct paragraph){ cause_sentence(why, &cause, LIKELY), (char *)text.at,
				   cause_advice(why, &cause), incident };
}

static char *reassure(const struct why *why)
{
	const struct incident *usual = &why->survey.judgement.usual;
	byte_vec text = { 0 };

	if (!trace_holds(why->analysis->info, HOLDS_COMPLETIONS))
		return alloc_string("No operation or I/O that was selected has a latency. Record "
				    "again with blktape-record.");
	bytes_printf(&text, "%s nothing%s left its normal, hung or failed.",
		     has_seen_all(why) ? "There is no problem to be seen here:"
				       : "In what the trace has,",
		     why->survey.troubles.count || !report_sees_everything(why->analysis)
			     ? " that was asked about"
			     : "");
	if (!usual->victims.count)
		return (char *)text.at;

	scoped_free char *where = cause_sentence(why, usual->causes.at, "Most of that went to");
	bytes_printf(&text, " Of the work that waited most, ");
	add_victim(usual->victims.at, &text);
	bytes_printf(&text, ".%s%s", usual->causes.at->kind == CAUSE_UNKNOWN ? "" : " ",
		     usual->causes.at->kind == CAUSE_UNKNOWN ? "" : where);
	return (char *)text.at;
}

/* What else the reader should know, after the first paragraph's evidence. */
static void add_remarks(const struct why *why, struct paragraph *first)
{
	const struct reader *reader = why->analysis->scan.reader;
	const struct background *known = &why->survey.background;
	const struct incident *main = first->about;
	double others = vec_sum(other, &why->survey.judgement.incidents,
				!main || !(causes_are_alike(other->causes.at, main->causes.at) ||
					   spans_meet(other->span, main->span)),
				1);
	scoped_free char *save = main ? save_of_incident(why->analysis, main->span) : NULL;
	scoped(bytes_free) byte_vec text = { 0 };

	if (first->evidence)
		bytes_printf(&text, " %s", first->evidence);
	if (known->trigger && why->analysis->info->save) {
		bytes_printf(&text, " This save was triggered at ");
		add_moment(why, known->triggered.end, &text);
		bytes_printf(&text, ": %s.", known->trigger);
	}
	if (save)
		bytes_printf(&text, " Its single operations are in %s.", save);
	if (others > 0)
		bytes_printf(&text, " `blktape incidents` lists %.0f more at other times.", others);
	if (reader_lack(reader) || reader_totals(reader)->damaged)
		bytes_printf(&text, " %s",
			     reader_lack(reader)
				     ?: "A part of this trace is damaged or missing, and a cause "
					"may be in that part.");
	free(first->evidence);
	first->evidence = text.count ? alloc_string((char *)text.at + 1) : NULL;
}

int why_give_verdict(struct why *why, struct error *err)
{
	const incident_vec *all = &why->survey.judgement.incidents;

	if (why->number > all->count)
		return fail(err, EINVAL,
			    "there is no incident %" PRIu64 "; `blktape incidents` lists %zu",
			    why->number, all->count);
	if (why->number)
		*vec_add(&why->told) = &all->at[why->number - 1];
	choose(why);
	vec_for_each(told, &why->told)
		*vec_add(&why->verdict) = tell(why, *told);
	if (!why->told.count)
		*vec_add(&why->verdict) = (struct paragraph){ .cause = reassure(why) };
	add_remarks(why, why->verdict.at);
	return 0;
}
