#include "scan/filter_options.h"

#include "common/values.h"
#include "format/text/dialect.h"

enum {
	OPTION_SINCE = 0x1000,
	OPTION_UNTIL,
	OPTION_DEV,
	OPTION_PID,
	OPTION_TID,
	OPTION_COMM,
	OPTION_CGROUP,
	OPTION_CONTAINER,
	OPTION_OP,
	OPTION_FILE,
	OPTION_FROM,
	OPTION_JOBS,
};

static const struct argp_option option_table[] = {
	{ "since", OPTION_SINCE, "TIME", 0,
	  "Only I/O in flight from then on: seconds into the trace, 14:05:30, or '2026-01-31 "
	  "14:05:30'",
	  0 },
	{ "until", OPTION_UNTIL, "TIME", 0, "Only I/O that began by then", 0 },
	{ "dev", OPTION_DEV, "DEV,...", 0, "Only these devices, by name or MAJOR:MINOR", 0 },
	{ "pid", OPTION_PID, "PID,...", 0,
	  "Only I/O that these processes own, by their ids on the host or in their container", 0 },
	{ "tid", OPTION_TID, "TID,...", 0, "Likewise, only these threads", 0 },
	{ "comm", OPTION_COMM, "NAME", 0,
	  "Only I/O that commands of this name own; repeat for more", 0 },
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "Only I/O owned in this cgroup; repeat for more", 0 },
	{ "container", OPTION_CONTAINER, "NAME,...", 0,
	  "Only I/O owned in these containers, pods or systemd units, by name or id", 0 },
	{ "file", OPTION_FILE, "GLOB", 0,
	  "Only I/O and operations on such files, such as '*.db' or a folder; repeat for more", 0 },
	{ "op", OPTION_OP, "OP,...", 0,
	  "Only read, write, discard, flush (also called fsync) or other", 0 },
	{ "from", OPTION_FROM, "FORMAT", 0,
	  "Read a trace in text as this, if its content leaves a doubt: " DIALECT_NAMES, 1 },
	{ "jobs", OPTION_JOBS, "N", 0,
	  "Read with up to N threads (default: one for each CPU). The result is the same", 1 },
	{ 0 },
};

void filter_add_devices(struct filter *filter, const char *value, const struct argp_state *state)
{
	size_t before = filter->devices.count;

	parse_devices(value, &filter->devices);
	if (filter->devices.count == before)
		argp_error(state, "--dev takes a device");
}

static void add_ids(u64_vec *ids, const char *option, const char *what, const char *value,
		    const struct argp_state *state)
{
	scoped(strings_free) string_vec items = { 0 };

	parse_list(value, ", ", &items);
	if (!items.count)
		argp_error(state, "%s takes a %s id", option, what);
	vec_for_each(item, &items)
		if (!parse_number(*item, 10, UINT32_MAX, vec_add(ids)))
			argp_error(state, "%s takes %s ids, not '%s'", option, what, *item);
}

void filter_add_pids(struct filter *filter, const char *value, const struct argp_state *state)
{
	add_ids(&filter->pids, "--pid", "process", value, state);
}

static void add_containers(struct filter *filter, const char *value, const struct argp_state *state)
{
	size_t before = filter->containers.count;

	parse_list(value, ",", &filter->containers);
	if (filter->containers.count == before)
		argp_error(state, "--container takes a name or an id");
}

static void add_classes(struct filter *filter, const char *value, const struct argp_state *state)
{
	scoped(strings_free) string_vec items = { 0 };

	parse_list(value, ",", &items);
	if (!items.count)
		*vec_add(&items) = alloc_string(value);
	vec_for_each(item, &items) {
		unsigned choice = option_choice(state, "--op", *item,
						"read, write, discard, flush, other, fsync");

		filter->classes |= 1u << (choice < CLASS_COUNT ? choice : CLASS_FLUSH);
	}
}

/* The shell completes a folder with a slash, which no path has. */
static void add_file(struct filter *filter, const char *value, const struct argp_state *state)
{
	size_t size = strlen(value);

	if (!size)
		argp_error(state, "--file takes a glob, such as '*.db'");
	while (size && value[size - 1] == '/')
		size--;
	*vec_add(&filter->files) = allocated(strndup(value, size));
}

static unsigned count_of_jobs(const char *value, const struct argp_state *state)
{
	uint64_t jobs = 0;

	if (!parse_number(value, 10, UINT32_MAX, &jobs) || !jobs)
		argp_error(state, "--jobs takes a number above 0, not '%s'", value);
	return jobs;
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
		filter_add_devices(filter, value, state);
		break;
	case OPTION_PID:
		filter_add_pids(filter, value, state);
		break;
	case OPTION_TID:
		add_ids(&filter->tids, "--tid", "thread", value, state);
		break;
	case OPTION_COMM:
		*vec_add(&filter->comms) = alloc_string(value);
		break;
	case OPTION_CGROUP:
		*vec_add(&filter->cgroups) = alloc_string(value);
		break;
	case OPTION_CONTAINER:
		add_containers(filter, value, state);
		break;
	case OPTION_FILE:
		add_file(filter, value, state);
		break;
	case OPTION_OP:
		add_classes(filter, value, state);
		break;
	case OPTION_FROM:
		filter->dialect = dialect_named(value);
		if (!filter->dialect)
			argp_error(state, "--from takes one of " DIALECT_NAMES ", not '%s'", value);
		break;
	case OPTION_JOBS:
		filter->jobs = count_of_jobs(value, state);
		break;
	case ARGP_KEY_END:
		if (filter->since.form == filter->until.form && filter->since.form <= MOMENT_WALL &&
		    filter->since.ns > filter->until.ns)
			argp_error(state, "--since is after --until");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp filter_options = { .options = option_table, .parser = parse_option };
