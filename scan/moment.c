#include "scan/moment.h"

#include <time.h>

#include "common/text.h"
#include "common/values.h"

#define SECONDS_PER_DAY 86400

#define LEAP_YEAR 72

enum zone {
	ZONE_LOCAL,
	ZONE_FIXED,
	ZONE_AMBIGUOUS,
	ZONE_INVALID
};

/* In hours. Names such as CST and IST stand for several. */
static const struct {
	const char *name;
	int offset;
} zones[] = { { "z", 0 },     { "utc", 0 },   { "gmt", 0 },   { "wet", 0 },  { "west", 1 },
	      { "cet", 1 },   { "cest", 2 },  { "eet", 2 },   { "eest", 3 }, { "msk", 3 },
	      { "hkt", 8 },   { "sgt", 8 },   { "jst", 9 },   { "kst", 9 },  { "aest", 10 },
	      { "aedt", 11 }, { "nzst", 12 }, { "nzdt", 13 }, { "est", -5 }, { "edt", -4 },
	      { "mst", -7 },  { "mdt", -6 },  { "pst", -8 },  { "pdt", -7 } };

static enum zone parse_zone(const char *text, struct tm *parts, long *offset)
{
	struct tm zone = { 0 };
	const char *rest = strptime(text, " %z ", &zone);
	scoped_free char *name = allocated(strndup(text, strcspn(text, " ")));

	*offset = zone.tm_gmtoff;
	if (rest && !*rest)
		return ZONE_FIXED;
	if (!text_matches(text, "^([A-Za-z]{1,5})? *$") || text_matches(name, "^[AaPp][Mm]$"))
		return ZONE_INVALID;
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++)
		if (!strcasecmp(name, zones[i].name)) {
			*offset = 3600L * zones[i].offset;
			return ZONE_FIXED;
		}
	tzset();
	for (int is_summer = 1; is_summer >= 0; is_summer--)
		if (!strcasecmp(name, tzname[is_summer]))
			parts->tm_isdst = is_summer;
	return !*name || parts->tm_isdst >= 0 ? ZONE_LOCAL : ZONE_AMBIGUOUS;
}

/* When the clocks go back, an hour comes twice. */
static bool comes_twice(struct tm parts)
{
	struct tm winter = parts, summer = parts;

	winter.tm_isdst = 0;
	summer.tm_isdst = 1;
	return parts.tm_isdst < 0 && mktime(&winter) != mktime(&summer) &&
	       winter.tm_hour == parts.tm_hour && summer.tm_hour == parts.tm_hour;
}

static bool parse_as(const char *text, const char *format, struct moment *moment)
{
	struct tm parts = { .tm_year = LEAP_YEAR, .tm_isdst = -1 };
	const char *tail = strptime(text, format, &parts);
	bool has_year = strpbrk(format, "Fy"), has_day = has_year || strchr(format, 'd');
	uint64_t fraction = 0;
	long offset;

	if (tail && (*tail == '.' || *tail == ','))
		for (uint64_t place = NS_PER_S / 10; isdigit((unsigned char)*++tail); place /= 10)
			fraction += place * (*tail - '0');

	enum zone zone =
		tail ? parse_zone(tail + strspn(tail, " "), &parts, &offset) : ZONE_INVALID;
	if (zone == ZONE_INVALID)
		return false;
	moment->is_utc = zone == ZONE_FIXED;
	moment->form =
		zone == ZONE_AMBIGUOUS || (has_year && zone == ZONE_LOCAL && comes_twice(parts))
			? MOMENT_AMBIGUOUS
		: has_year ? MOMENT_WALL
		: has_day  ? MOMENT_DAY_OF_YEAR
			   : MOMENT_TIME_OF_DAY;

	time_t seconds = !has_day ? (parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec -
				     offset + SECONDS_PER_DAY) %
					    SECONDS_PER_DAY
			 : moment->is_utc || !has_year ? timegm(&parts) - offset
						       : mktime(&parts);
	moment->ns = seconds * NS_PER_S + fraction;
	return seconds >= 0;
}

bool moment_parse(const char *text, struct moment *moment)
{
	/* After the plain ones come those of systemd, journald, an older MySQL and Kubernetes's own
	 * logs. */
	static const char *const formats[] = { " %F %T",    " %FT%T",	 " %Ft%T",     " %F %R",
					       " %FT%R",    " %F",	 " %T",	       " %R",
					       " %a %F %T", " %b %d %T", " %y%m%d %T", " I%m%d %T",
					       " W%m%d %T", " E%m%d %T" };

	*moment = (struct moment){ .form = MOMENT_OFFSET };
	if (parse_duration(text, NS_PER_S, &moment->ns))
		return true;
	text += starts_with(text, "# Time:") ? strlen("# Time:") : 0;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (parse_as(text, formats[i], moment))
			return true;
	return false;
}

/* In the year that brings it nearest to the trace. */
static uint64_t place_day(struct moment moment, uint64_t trace_start)
{
	time_t given = (time_t)(moment.ns / NS_PER_S), start = (time_t)(trace_start / NS_PER_S),
	       nearest = 0;
	struct tm parts, begun;

	gmtime_r(&start, &begun);
	for (int year = begun.tm_year - 1; year <= begun.tm_year + 1; year++) {
		gmtime_r(&given, &parts);
		parts.tm_year = year;
		parts.tm_isdst = -1;

		time_t seconds = moment.is_utc ? timegm(&parts) : mktime(&parts);
		nearest = llabs(seconds - start) < llabs(nearest - start) ? seconds : nearest;
	}
	return nearest * NS_PER_S + moment.ns % NS_PER_S;
}

char *moment_describe_trace(const struct trace_info *info, uint64_t origin, uint64_t end)
{
	uint64_t wall = trace_info_wall_time(info, origin);
	time_t seconds = (time_t)(wall / NS_PER_S);
	struct tm parts = { .tm_zone = "" };

	if (!wall)
		return alloc_printf("from 0 to %.3f s",
				    (double)sub_saturating(end, origin) / NS_PER_S);
	localtime_r(&seconds, &parts);
	return alloc_printf("from %s%s%s %s", text_local_time(wall).text, end ? " to " : "",
			    end ? text_local_time(trace_info_wall_time(info, end)).text : "",
			    parts.tm_zone);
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
		   uint64_t end, uint64_t *time, struct error *err)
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

	uint64_t wall = moment.form == MOMENT_WALL ? moment.ns
			: moment.form == MOMENT_DAY_OF_YEAR
				? place_day(moment, origin_wall)
				: place_time_of_day(moment, origin_wall);
	uint64_t next_day = wall + SECONDS_PER_DAY * NS_PER_S,
		 end_wall = end ? trace_info_wall_time(info, end) : 0;
	bool is_on_two_days =
		moment.form == MOMENT_TIME_OF_DAY &&
		next_day + (wall < origin_wall) * SECONDS_PER_DAY * NS_PER_S <= end_wall;

	if (moment.form == MOMENT_AMBIGUOUS || is_on_two_days) {
		scoped_free char *span = moment_describe_trace(info, origin, end);

		return fail(
			err, EINVAL, "that time is ambiguous, for the trace runs %s; give %s", span,
			is_on_two_days ? "its date too" : "its zone as an offset, such as +08:00");
	}
	wall = moment.form == MOMENT_TIME_OF_DAY && wall < origin_wall && next_day <= end_wall
		       ? next_day
		       : wall;
	*time = trace_info_time_at(info, wall);
	return 0;
}
