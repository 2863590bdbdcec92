#include "scan/moment.h"

#include <time.h>

#include "common/values.h"

#define SECONDS_PER_DAY 86400

/* What follows the seconds: a fraction, then perhaps Z or an offset from UTC. */
static bool parse_tail(const char *text, uint64_t *fraction, bool *has_zone, long *zone_offset)
{
	struct tm zone = { 0 };

	*fraction = 0;
	if (*text == '.')
		for (uint64_t place = NS_PER_S / 10; isdigit((unsigned char)*++text); place /= 10)
			*fraction += place * (*text - '0');
	text += strspn(text, " ");

	const char *after_zone = !strcasecmp(text, "z") || !strcasecmp(text, "utc")
					 ? ""
					 : strptime(text, "%z", &zone);
	*has_zone = after_zone;
	*zone_offset = zone.tm_gmtoff;
	text = after_zone ? after_zone : text;
	return !text[strspn(text, " ")];
}

bool moment_parse(const char *text, struct moment *moment)
{
	static const char *const formats[] = { " %F %T", " %FT%T", " %Ft%T", " %F %R",
					       " %FT%R", " %F",	   " %T",    " %R" };

	*moment = (struct moment){ .form = MOMENT_OFFSET };
	if (parse_duration(text, NS_PER_S, &moment->ns))
		return true;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm parts = { .tm_isdst = -1 };
		const char *tail = strptime(text, formats[i], &parts);
		uint64_t fraction;
		long offset;
		time_t seconds;

		if (!tail || !parse_tail(tail, &fraction, &moment->is_utc, &offset))
			continue;
		if (strstr(formats[i], "%F")) {
			moment->form = MOMENT_WALL;
			seconds = moment->is_utc ? timegm(&parts) - offset : mktime(&parts);
		} else {
			moment->form = MOMENT_TIME_OF_DAY;
			seconds = (parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec -
				   offset + SECONDS_PER_DAY) %
				  SECONDS_PER_DAY;
		}
		moment->ns = seconds * NS_PER_S + fraction;
		return seconds >= 0;
	}
	return false;
}

/* The first such time of day that is not over an hour before the trace begins. */
static uint64_t place_time_of_day(struct moment moment, uint64_t trace_start)
{
	time_t earliest = (time_t)(trace_start / NS_PER_S) - 3600;
	struct tm day;

	(moment.is_utc ? gmtime_r : localtime_r)(&earliest, &day);

	int seconds = (int)(moment.ns / NS_PER_S);
	day.tm_mday += seconds < day.tm_hour * 3600 + day.tm_min * 60 + day.tm_sec;
	day.tm_hour = seconds / 3600;
	day.tm_min = seconds / 60 % 60;
	day.tm_sec = seconds % 60;
	day.tm_isdst = -1;
	return (moment.is_utc ? timegm(&day) : mktime(&day)) * NS_PER_S + moment.ns % NS_PER_S;
}

int moment_resolve(struct moment moment, const struct trace_info *info, uint64_t origin,
		   uint64_t *time, struct error *err)
{
	if (moment.form == MOMENT_UNSET)
		return 0;
	if (moment.form == MOMENT_OFFSET) {
		*time = add_saturating(origin, moment.ns);
		return 0;
	}

	uint64_t origin_wall = trace_info_wall_time(info, origin);
	if (!origin_wall)
		return fail(err, EINVAL,
			    "this trace has no wall clock; give --since and --until as seconds "
			    "into it");

	uint64_t wall =
		moment.form == MOMENT_WALL ? moment.ns : place_time_of_day(moment, origin_wall);
	*time = trace_info_time_at(info, wall);
	return 0;
}
