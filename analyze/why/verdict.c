/* The verdict: which causes get a paragraph, and the evidence for each. */
#include "analyze/why/words.h"

#define VERDICT_LIMIT 4
#define FAR_FASTER 20

/* Operations are no problem under the first, or under the second if they fill so little time. */
#define NEVER_SLOW NS_PER_MS
#define HICCUP (20 * NS_PER_MS)
#define RARE_SHARE 0.05

/* In percent. A cause with less than the first has the next one named too, if that has the second.
 */
#define CLEAR_SHARE 60
#define WORTH_MENTION 20

const char *cause_name(enum cause_kind kind)
{
	static const char *const names[CAUSE_KINDS] = { "hung",	     "error",	 "neighbour",
							"own_load",  "device",	 "queue",
							"journal",   "io_limit", "dirty_limit",
							"cpu_limit", "cpu_wait", "lock",
							"freeze",    "memory",	 "unknown" };

	return names[kind];
}

double cause_share(const struct why *why, const struct cause *cause)
{
	double total = 0;

	vec_for_each(victim, &why->inquiry.victims)
		total += victim->weight;
	if (total <= 0)
		return cause->kind == CAUSE_HUNG ? 100 : 0;
	return 100 * cause->time / total;
}

/* With the others of its kind, where it is told as one of them. */
static unsigned share_in(const struct victim *victim, const struct cause *cause)
{
	bool stands_for_all = is_one_of_several(cause) || cause->kind == CAUSE_CPU_WAIT;

	return why_percent(stands_for_all ? cause->kind_time : cause->time, victim->time);
}

static void add_evidence(const struct victim *victim, byte_vec *text)
{
	bytes_printf(text, "That is %u%% of the %s of %s's ", share_in(victim, victim->causes.at),
		     victim->has_incident ? "delay" : "time", name_or_unknown(victim->comm));
	if (victim->slow_count == 1)
		bytes_printf(text, "slowest operation, which took %s",
			     text_duration(victim->worst).text);
	else if (victim->has_incident || victim->may_have_faster)
		bytes_printf(text, "%s slow operations, which took up to %s",
			     text_count(victim->slow_count).text,
			     text_duration(victim->worst).text);
	else
		bytes_printf(
			text, "%s operations, which took up to %s and of which none stands out",
			text_count(victim->slow_count).text, text_duration(victim->worst).text);
	if (victim->has_incident && victim->usual < victim->worst)
		bytes_printf(text, ", while a fast one takes %s",
			     text_duration(victim->usual).text);
	bytes_printf(text, ".");
}

static void add_second_cause(const struct why *why, const struct victim *victim, byte_vec *text)
{
	if (share_in(victim, victim->causes.at) >= CLEAR_SHARE)
		return;
	vec_for_each(next, &victim->causes)
		if (next->kind != victim->causes.at->kind &&
		    share_in(victim, next) >= WORTH_MENTION) {
			scoped_free char *words = cause_phrase(why, next);

			bytes_printf(text, " Another %u%% is %s.", share_in(victim, next), words);
			return;
		}
}

/* The one that matters most among those whose leading cause it is, or NULL. */
static const struct victim *first_victim(const struct why *why, const struct cause *cause)
{
	return cause->victims ? &why->inquiry.victims.at[__builtin_ctz(cause->victims)] : NULL;
}

static struct paragraph judge(const struct why *why, const struct cause *cause)
{
	const struct victim *first = first_victim(why, cause);
	/* In its first victim's own figures. */
	const struct cause *own = first ? first->causes.at : cause;
	struct paragraph paragraph = { .cause = cause_sentence(why, own) };

	if (first) {
		byte_vec text = { 0 };

		add_evidence(first, &text);
		add_second_cause(why, first, &text);
		for (size_t i = first - why->inquiry.victims.at + 1; i < why->inquiry.victims.count;
		     i++)
			if (cause->victims & 1u << i)
				bytes_printf(&text, " The same cause slowed %s.",
					     name_or_unknown(why->inquiry.victims.at[i].comm));
		paragraph.evidence = (char *)text.at;
	}
	/* The I/O that hangs has said what to do about the threads behind it. */
	if (!cause->trouble || cause->trouble->kind != TROUBLE_HUNG_THREAD ||
	    cause == why->inquiry.causes.at || cause->trouble->reason == REASON_FREEZE)
		paragraph.advice = cause_advice(why, own);
	return paragraph;
}

/* That those who flood a device also wait for it goes without saying. */
static bool is_flood_known(const struct why *why, const struct cause *own_load)
{
	for (const struct cause *told = why->inquiry.causes.at; told < own_load; told++)
		if (told->victims && told->kind == CAUSE_NEIGHBOUR &&
		    told->device == own_load->device)
			return true;
	return false;
}

static bool is_harmless(const struct why *why, const struct victim *victim)
{
	double most_time = (double)victim->worst * (double)victim->slow_count;

	return victim->worst < NEVER_SLOW ||
	       (victim->worst < HICCUP &&
		most_time < RARE_SHARE * (double)scan_duration(&why->analysis->scan));
}

/* Whether it only repeats what has been said, or is small beside that. */
static bool is_echo(const struct why *why, const struct cause *cause)
{
	const struct victim *victim = first_victim(why, cause);

	if (!why->verdict.count)
		return false;
	if (is_harmless(why, victim))
		return true;
	switch (cause->kind) {
	case CAUSE_DEVICE:
	case CAUSE_UNKNOWN:
	case CAUSE_JOURNAL:
	case CAUSE_QUEUE:
	case CAUSE_CPU_WAIT:
		return why->inquiry.causes.at->trouble ||
		       victim->worst < why->inquiry.victims.at->worst / FAR_FASTER;
	case CAUSE_OWN_LOAD:
		return why->inquiry.causes.at->trouble || is_flood_known(why, cause);
	default:
		return false;
	}
}

/* The slowest operation of a healthy system has a cause too, and nobody should act on that. */
static void reassure(struct why *why)
{
	const char *evidence = ", and the slow ones were rare";
	uint64_t worst = 0;

	if (!why->inquiry.victims.count || why->inquiry.troubles.count || why->lack)
		return;
	vec_for_each(victim, &why->inquiry.victims) {
		if (is_harmless(why, victim))
			continue;
		if (victim->has_incident || !victim->causes.count ||
		    victim->causes.at->kind != CAUSE_DEVICE)
			return;
		evidence = ", and the device kept a steady pace";
	}
	vec_for_each(suspect, &why->inquiry.suspects)
		worst = MAX(worst, span_length(suspect->span));
	if (worst >= HICCUP)
		return;
	why->reassurance =
		alloc_printf("There may be no problem here: no operation took over %s%s.",
			     text_duration(worst).text, worst < NEVER_SLOW ? "" : evidence);
}

void why_give_verdict(struct why *why)
{
	const struct reader *reader = why->analysis->scan.reader;

	why->lack = reader_lack(reader);
	if (!why->lack && reader_totals(reader)->damaged)
		why->lack = "A part of this trace is damaged or missing, and a cause may be in "
			    "that part.";
	if (!why->lack)
		why->lack = why->background.trigger;
	reassure(why);
	vec_for_each(cause, &why->inquiry.causes) {
		bool is_news = cause->victims && !is_echo(why, cause);

		if (cause->trouble || (is_news && why->verdict.count < VERDICT_LIMIT)) {
			struct paragraph paragraph = judge(why, cause);

			paragraph.about = cause;
			*vec_add(&why->verdict) = paragraph;
		}
	}
	if (!why->verdict.count)
		*vec_add(&why->verdict) = (struct paragraph){
			.cause = alloc_string(
				"No operation or I/O that was selected has a latency.")
		};
	if (why->lack) {
		struct paragraph *first = why->verdict.at;
		scoped_free char *own = first->evidence;

		first->evidence = alloc_printf("%s%s%s", own ? own : "", own ? " " : "", why->lack);
	}
}
