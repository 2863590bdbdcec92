#include "parse/track/filter.h"

#include <time.h>

#include "common/values.h"

#define SECONDS_PER_DAY 86400

enum {
	OPTION_SINCE = 0x1000,
	OPTION_UNTIL,
	OPTION_DEV,
	OPTION_PID,
	OPTION_COMM,
	OPTION_CGROUP,
	OPTION_OP,
};

static const struct argp_option option_table[] = {
	{ "since", OPTION_SINCE, "TIME", 0,
	  "Only I/O in flight from then on: seconds into the trace, 14:05:30, or '2026-01-31 "
	  "14:05:30'",
	  0 },
	{ "until", OPTION_UNTIL, "TIME", 0, "Only I/O that began by then", 0 },
	{ "dev", OPTION_DEV, "DEV,...", 0, "Only these devices, by name or MAJOR:MINOR", 0 },
	{ "pid", OPTION_PID, "PID,...", 0, "Only I/O that these processes own", 0 },
	{ "comm", OPTION_COMM, "NAME", 0,
	  "Only I/O that commands of this name own; repeat for more", 0 },
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "Only I/O owned within this cgroup; repeat for more",
	  0 },
	{ "op", OPTION_OP, "OP,...", 0, "Only read, write, discard, flush or other", 0 },
	{ 0 },
};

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
	*time = wall >= origin_wall ? add_saturating(origin, wall - origin_wall)
				    : sub_saturating(origin, origin_wall - wall);
	return 0;
}

static void add_devices(struct filter *filter, const char *value, const struct argp_state *state)
{
	size_t before = filter->devices.count;

	/* "8,0" is one device, as blkparse prints it. */
	parse_list(value, strspn(value, "0123456789, ") == strlen(value) ? "" : ",",
		   &filter->devices);
	if (filter->devices.count == before)
		argp_error(state, "--dev takes a device");
}

static void add_pids(struct filter *filter, const char *value, const struct argp_state *state)
{
	scoped(strings_free) string_vec items = { 0 };

	parse_list(value, ", ", &items);
	if (!items.count)
		argp_error(state, "--pid takes a process id");
	vec_for_each(item, &items)
		if (!parse_number(*item, 10, UINT32_MAX, vec_add(&filter->pids)))
			argp_error(state, "--pid takes process ids, not '%s'", *item);
}

static void add_classes(struct filter *filter, const char *value, const struct argp_state *state)
{
	scoped(strings_free) string_vec items = { 0 };
	size_t known = 0;

	parse_list(value, ",", &items);
	vec_for_each(item, &items)
		for (int class = 0; class < CLASS_COUNT; class ++)
			if (!strcasecmp(*item, class_name(class))) {
				filter->classes |= 1u << class;
				known++;
			}
	if (!known || known < items.count)
		argp_error(state, "--op takes read, write, discard, flush or other, not '%s'",
			   value);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct filter *filter = state->input;

	switch (key) {
	case OPTION_SINCE:
	case OPTION_UNTIL:
		if (!moment_parse(value, key == OPTION_SINCE ? &filter->since : &filter->until))
			argp_error(state,
				   "'%s' is not a time; give seconds into the trace, HH:MM:SS, or "
				   "'YYYY-MM-DD HH:MM:SS'",
				   value);
		break;
	case OPTION_DEV:
		add_devices(filter, value, state);
		break;
	case OPTION_PID:
		add_pids(filter, value, state);
		break;
	case OPTION_COMM:
		*vec_add(&filter->comms) = alloc_string(value);
		break;
	case OPTION_CGROUP:
		*vec_add(&filter->cgroups) = alloc_string(value);
		break;
	case OPTION_OP:
		add_classes(filter, value, state);
		break;
	case ARGP_KEY_END:
		if (filter->since.form == filter->until.form &&
		    filter->since.form != MOMENT_TIME_OF_DAY && filter->since.ns > filter->until.ns)
			argp_error(state, "--since is after --until");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp filter_options = { .options = option_table, .parser = parse_option };

void filter_free(struct filter *filter)
{
	strings_free(&filter->devices);
	strings_free(&filter->comms);
	strings_free(&filter->cgroups);
	vec_free(&filter->pids);
}

bool filter_picks_ios(const struct filter *filter)
{
	return filter->devices.count || filter->comms.count || filter->cgroups.count ||
	       filter->pids.count || filter->classes;
}

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

bool device_is_called(const struct device_info *device, const char *name)
{
	char *rest;
	unsigned long major = strtoul(name, &rest, 10);
	uint64_t minor;

	if (rest != name && (*rest == ',' || *rest == ':') &&
	    parse_number(rest + 1, 10, UINT32_MAX, &minor))
		return major == device_major(device->number) &&
		       minor == device_minor(device->number);
	name = after_prefix(after_prefix(name, "/dev/"), "mapper/");
	return !strcasecmp(name, device->name) || (device->label && !strcmp(name, device->label));
}

bool filter_wants_device(const struct filter *filter, const struct device_info *device)
{
	vec_for_each(name, &filter->devices)
		if (device_is_called(device, *name))
			return true;
	return !filter->devices.count;
}

static bool wants_pid(const struct filter *filter, const struct task *task)
{
	vec_for_each(pid, &filter->pids)
		if (*pid == task_process(task))
			return true;
	return !filter->pids.count;
}

/* The kernel keeps 15 bytes of a name, and people type all of it. */
static bool wants_comm(const struct filter *filter, const struct task *task)
{
	vec_for_each(comm, &filter->comms)
		if (!strncmp(*comm, task->comm, 15))
			return true;
	return !filter->comms.count;
}

static bool is_within(const char *cgroup, const char *ancestor)
{
	ancestor = after_prefix(after_prefix(ancestor, "/sys/fs/cgroup"), "/");

	size_t size = strlen(ancestor);
	size -= size && ancestor[size - 1] == '/';
	return *cgroup == '/' && !strncmp(cgroup + 1, ancestor, size) &&
	       (!size || !cgroup[1 + size] || cgroup[1 + size] == '/');
}

static bool wants_cgroup(const struct filter *filter, struct owner owner)
{
	vec_for_each(cgroup, &filter->cgroups)
		if (is_within(owner_cgroup(owner), *cgroup))
			return true;
	return !filter->cgroups.count;
}

bool filter_wants_task(const struct filter *filter, const struct task *task)
{
	return wants_pid(filter, task) && wants_comm(filter, task);
}

bool filter_wants_owner(const struct filter *filter, struct owner owner)
{
	return filter_wants_task(filter, owner.task) && wants_cgroup(filter, owner);
}
