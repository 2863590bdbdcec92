#include "record/options.h"

#include <argp.h>

#include "common/program.h"
#include "common/values.h"
#include "format/classic/mask_options.h"
#include "format/model/info.h"

/* blktrace's defaults, for when only one of -b and -n is given. */
#define DEFAULT_BUFFER (512 * KIB)
#define DEFAULT_BUFFER_COUNT 4

#define DEFAULT_HISTORY GIB
#define WATCH_FLIGHT (8 * MIB)
#define WATCH_RING (4 * MIB)

enum {
	OPTION_FORCE = 256,
	OPTION_FILE_MIN,
	OPTION_FILE_PROBES,
	OPTION_NO_FILES,
	OPTION_STACKS,
	OPTION_KEEP,
	OPTION_FLIGHT,
	OPTION_KEEP_SAVES,
	OPTION_WATCH,
	OPTION_HISTORY,
	OPTION_METRICS,
	OPTION_TRIGGER,
	OPTION_TRIGGER_ERRORS,
	OPTION_OBJECTIVE,
	OPTION_NO_WAITS,
	OPTION_LIGHT,
	OPTION_CHECK,
	OPTION_NO_BLOCK,
	OPTION_FILTER,
	OPTION_TASKS,
	OPTION_TASK_BACKEND,
	OPTION_TASK_SCAN,
	OPTION_TASK_CMDLINE,
};

struct parse_state {
	struct options *options;
	uint64_t buffer_size, buffer_count;
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "What to record:", 1 },
	{ "dev", 'd', "DEV,...", 0,
	  "Disks or partitions, by name or MAJOR:MINOR; or a folder, for its filesystem and every "
	  "layer below it (default: every disk)",
	  0 },
	{ "input-devs", 'I', "FILE", 0, "Also the devices listed in FILE, one a line", 0 },
	{ "stopwatch", 'w', "SECONDS", 0, "Stop after this long", 0 },
	{ "watch", OPTION_WATCH, NULL, 0,
	  "Only sums for each second, and detail after something goes wrong: cheap enough to leave "
	  "on. With -o it writes one file, and with -D alone a history and the incidents",
	  0 },
	{ "light", OPTION_LIGHT, NULL, 0,
	  "One event for each request, and none for its bios: cheaper to leave on", 0 },
	{ "file-min", OPTION_FILE_MIN, "MS", 0,
	  "Keep the file operations that take this long, and count the rest (default: 1). Every "
	  "fsync is kept",
	  0 },
	{ "file-probes", OPTION_FILE_PROBES, "KIND", 0,
	  "fentry, kprobes or tracepoints (default: the first that works)", 0 },
	{ "no-files", OPTION_NO_FILES, NULL, 0,
	  "Block events only: no file operations, file names or waits", 0 },
	{ "no-waits", OPTION_NO_WAITS, NULL, 0, "Not what threads wait for, nor which are stuck",
	  0 },
	{ "stacks", OPTION_STACKS, "user", OPTION_ARG_OPTIONAL,
	  "The kernel stack that queues each bio; with =user, the user stack too", 0 },
	{ "event", 'e', "SYSTEM:EVENT", 0, "Also these tracepoints; globs work. Repeat for more",
	  0 },
	{ "filter", OPTION_FILTER, "EXPRESSION", 0, "The kernel's filter for the -e before it", 0 },
	{ "tasks", OPTION_TASKS, "SECONDS", OPTION_ARG_OPTIONAL,
	  "Sample every task this often, from 0.1 to 3600 (default: 1)", 0 },
	{ "task-backend", OPTION_TASK_BACKEND, "NAME", 0, "auto (default), bpf or procfs", 0 },
	{ "task-scan", OPTION_TASK_SCAN, "NAME", 0,
	  "With procfs: top for processes (default), or htop for every thread", 0 },
	{ "task-cmdline", OPTION_TASK_CMDLINE, NULL, 0,
	  "Also their command lines, which may hold secrets", 0 },
	{ "no-block", OPTION_NO_BLOCK, NULL, 0, "No device at all: only --tasks and -e", 0 },
	{ NULL, 0, NULL, 0, "Where to put it:", 3 },
	{ "output", 'o', "NAME", 0,
	  "Write NAME.blktape.CPU and NAME.blktape.host (default: the device's name, or the "
	  "host's). A NAME that ends in .blktape is one file, and - is standard output",
	  0 },
	{ "output-dir", 'D', "DIR", 0, "Write into DIR", 0 },
	{ "check", OPTION_CHECK, NULL, 0, "Only print what this machine can and cannot record", 0 },
	{ "force", OPTION_FORCE, NULL, 0, "Replace a trace of the same name", 0 },
	{ "quiet", 'q', NULL, 0, "No progress and no closing totals", 0 },
	{ "keep", OPTION_KEEP, "SIZE", 0,
	  "Rotate through NAME.blktape.segN, and keep at most SIZE on disk", 0 },
	{ "flight", OPTION_FLIGHT, "SIZE", 0,
	  "Keep the latest SIZE in memory, and save it on SIGUSR1 and at exit: to NAME.blktape, "
	  "then NAME-2.blktape and on",
	  0 },
	{ "keep-saves", OPTION_KEEP_SAVES, "SIZE", 0,
	  "With --flight or a history, remove the oldest saves so that they take at most SIZE", 0 },
	{ "history", OPTION_HISTORY, "SIZE", 0,
	  "With --watch -D, keep at most SIZE of sums (default: 1G)", 0 },
	{ "metrics", OPTION_METRICS, "FILE", 0,
	  "With --watch, --flight or --keep, also keep Prometheus's metrics current in FILE", 0 },
	{ "trigger", OPTION_TRIGGER, "MS", 0,
	  "With --flight or --watch, also save when an I/O or a file operation takes longer, even "
	  "if it never "
	  "ends",
	  0 },
	{ "objective", OPTION_OBJECTIVE, "RULE", 0,
	  "What you call slow, such as 'fsync:p99>10ms'. The trace keeps it, and a breach triggers "
	  "a watch; repeat for more",
	  0 },
	{ "trigger-errors", OPTION_TRIGGER_ERRORS, NULL, 0,
	  "With --flight, also save when one fails", 0 },
	{ NULL, 0, NULL, 0, "Each CPU's ring holds SIZE times COUNT (default: 8 MiB):", 4 },
	{ "buffer-size", 'b', "SIZE", 0, "In KiB, or with a unit", 0 },
	{ "num-sub-buffers", 'n', "COUNT", 0, "A multiplier, as in blktrace", 0 },
	{ "relay", 'r', "PATH", OPTION_HIDDEN, NULL, 0 },
	{ "listen", 'l', NULL, OPTION_HIDDEN, NULL, 0 },
	{ "host", 'h', "HOST", OPTION_HIDDEN | OPTION_ARG_OPTIONAL, NULL, 0 },
	{ "port", 'p', "PORT", OPTION_HIDDEN | OPTION_ARG_OPTIONAL, NULL, 0 },
	{ "no-sendfile", 's', NULL, OPTION_HIDDEN, NULL, 0 },
	{ 0 },
};

/* A watch with a history saves its incidents as a flight recorder does. */
static void plan_watch(struct options *options, const struct argp_state *state)
{
	bool has_history = options->is_watch && options->folder && !options->name;

	if (options->history && !has_history)
		argp_error(state, "--history needs --watch and -D, and no -o");
	if (!options->is_watch)
		return;
	if (options->keep || options->flight || options->no_block || options->action_mask ||
	    options->task_period || options->tracepoints.count || options->acts_as_blktrace)
		argp_error(state, "--watch contradicts --keep, --flight, --no-block, --tasks, -a, "
				  "-A, -e and blktrace's format");
	options->ring_size = WATCH_RING;
	if (!has_history)
		return;
	options->history = options->history ? options->history : DEFAULT_HISTORY;
	options->flight =
		MAX(WATCH_FLIGHT, WATCH_RING / 8 * (uint64_t)sysconf(_SC_NPROCESSORS_CONF));
	options->keep_saves = options->keep_saves ? options->keep_saves
						  : MAX(options->history / 4, options->flight);
}

static void finish_parsing(struct parse_state *parse, const struct argp_state *state)
{
	struct options *options = parse->options;

	plan_watch(options, state);
	if (options->command && !*options->command)
		argp_error(state, "a command must follow --");
	if (options->acts_as_blktrace && (options->keep || options->flight || options->command))
		argp_error(state, "--keep, --flight and a command need blktape-record");
	if (options->folder && options->name && !strcmp(options->name, "-"))
		argp_error(state, "-D has no meaning with -o -");
	if (options->has_task_options && !options->task_period)
		argp_error(state, "the --task- options need --tasks");
	if (options->no_block &&
	    (options_name_devices(options) || options->stacks || options->asked_for_files ||
	     options->trigger || options->triggers_on_errors))
		argp_error(state, "--no-block contradicts a device, --stacks, --trigger and the "
				  "file options");
	if (options->is_light &&
	    (options->action_mask || options->no_block || options->acts_as_blktrace))
		argp_error(state, "--light contradicts -a, -A, --no-block and blktrace's format");
	if (options->only_checks && (options->no_block || options->command))
		argp_error(state, "--check contradicts --no-block and a command");
	if (options->no_block && !options->task_period && !options->tracepoints.count)
		argp_error(state, "--no-block leaves nothing to record; add --tasks or -e");
	if (options->keep && options->flight)
		argp_error(state, "choose --keep or --flight, not both");
	if ((options->keep || options->flight) && options->name && !strcmp(options->name, "-"))
		argp_error(state, "--keep and --flight write files, so -o - will not do");
	if (options->trigger && !options->flight && !options->is_watch)
		argp_error(state, "--trigger needs --flight or --watch");
	if (options->triggers_on_errors && !options->flight && !options->is_watch)
		argp_error(state, "--trigger-errors needs --flight");
	if (options->keep_saves && (!options->flight || options->keep_saves < options->flight))
		argp_error(state, "--keep-saves needs --flight, and must be at least its size");
	if (options->metrics && !options->flight && !options->keep && !options->is_watch)
		argp_error(state,
			   "--metrics needs --flight or --keep, or --watch; without a trace, run "
			   "blktape-analyze metrics --live");
	if (options->no_files && options->asked_for_files)
		argp_error(state, "--no-files contradicts the other file options");
	if (parse->buffer_size || parse->buffer_count)
		options->ring_size =
			(parse->buffer_size ? parse->buffer_size : DEFAULT_BUFFER) *
			(parse->buffer_count ? parse->buffer_count : DEFAULT_BUFFER_COUNT);
}

/* An empty name, as an unset variable gives, must not mean every disk. */
static void take_devices(string_vec *devices, const char *value, const struct argp_state *state)
{
	size_t before = devices->count;

	/* A path, such as one in /dev/disk/by-id, may have a comma of its own. */
	if (!access(value, F_OK))
		*vec_add(devices) = alloc_string(value);
	else
		parse_devices(value, devices);
	if (devices->count == before)
		argp_error(state, "--dev takes a device");
}

static void take_size(uint64_t *size, const char *value, const struct argp_state *state)
{
	if (!parse_size(value, 1, size) || *size < MIB)
		argp_error(state, "'%s' is not a size of 1M or more, such as 64M or 2G", value);
}

static error_t parse_extra_option(int key, const char *value, const struct argp_state *state,
				  struct options *options)
{
	options->has_task_options |= key >= OPTION_TASK_BACKEND && key <= OPTION_TASK_CMDLINE;
	switch (key) {
	case 'e':
		*vec_add(&options->tracepoints) = (struct wanted_tracepoint){ .pattern = value };
		break;
	case OPTION_FILTER:
		if (!options->tracepoints.count)
			argp_error(state, "--filter follows the -e that it is for");
		else
			options->tracepoints.at[options->tracepoints.count - 1].filter = value;
		break;
	case OPTION_TASKS:
		if (!parse_duration(value ? value : "1", NS_PER_S, &options->task_period) ||
		    options->task_period < NS_PER_S / 10 || options->task_period > 3600 * NS_PER_S)
			argp_error(state, "--tasks takes from 0.1 to 3600 seconds");
		break;
	case OPTION_TASK_BACKEND:
		options->task_backend =
			option_choice(state, "--task-backend", value, "auto, bpf, procfs");
		break;
	case OPTION_TASK_SCAN:
		options->scans_threads = option_choice(state, "--task-scan", value, "top, htop");
		break;
	case OPTION_TASK_CMDLINE:
		options->records_command_lines = true;
		break;
	case OPTION_NO_BLOCK:
		options->no_block = true;
		break;
	case 'q':
		options->is_quiet = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static error_t parse_service_option(int key, const char *value, const struct argp_state *state,
				    struct options *options)
{
	switch (key) {
	case OPTION_KEEP:
	case OPTION_FLIGHT:
		take_size(key == OPTION_KEEP ? &options->keep : &options->flight, value, state);
		break;
	case OPTION_WATCH:
		options->is_watch = true;
		break;
	case OPTION_HISTORY:
		take_size(&options->history, value, state);
		break;
	case OPTION_TRIGGER:
		if (!parse_duration(value, NS_PER_MS, &options->trigger) || !options->trigger)
			argp_error(state, "--trigger takes milliseconds above 0");
		break;
	case OPTION_OBJECTIVE: {
		struct error err;

		if (objectives_add(&options->objectives, value, &err) < 0)
			argp_error(state, "%s", err.text);
		break;
	}
	case OPTION_TRIGGER_ERRORS:
		options->triggers_on_errors = true;
		break;
	case OPTION_KEEP_SAVES:
		take_size(&options->keep_saves, value, state);
		break;
	case OPTION_METRICS:
		if (!*value || !strcmp(value, "-"))
			argp_error(state, "--metrics takes the name of a file");
		options->metrics = value;
		break;
	default:
		return parse_extra_option(key, value, state, options);
	}
	return 0;
}

static error_t parse_source_option(int key, const char *value, const struct argp_state *state,
				   struct options *options)
{
	static const char *const probe_kinds[] = { "fentry", "kprobes", "tracepoints" };

	options->asked_for_files |= key == OPTION_FILE_MIN || key == OPTION_FILE_PROBES;
	switch (key) {
	case OPTION_FILE_MIN:
		if (!parse_duration(value, NS_PER_MS, &options->file_threshold) ||
		    options->file_threshold > 3600 * NS_PER_S)
			argp_error(state, "--file-min takes milliseconds, up to an hour");
		break;
	case OPTION_FILE_PROBES:
		options->file_probes = probe_kinds[option_choice(state, "--file-probes", value,
								 "fentry, kprobes, tracepoints")];
		break;
	case OPTION_NO_FILES:
		options->no_files = true;
		break;
	case OPTION_NO_WAITS:
		options->no_waits = true;
		break;
	case OPTION_LIGHT:
		options->is_light = true;
		break;
	case OPTION_STACKS:
		options->stacks =
			STACKS_KERNEL +
			(value ? option_choice(state, "--stacks", value, "kernel, user") : 0);
		break;
	default:
		return parse_service_option(key, value, state, options);
	}
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct parse_state *parse = state->input;
	struct options *options = parse->options;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->action_mask;
		break;
	case 'd':
	case ARGP_KEY_ARG:
		take_devices(&options->devices, value, state);
		break;
	case 'I':
		*vec_add(&options->device_lists) = alloc_string(value);
		break;
	case 'w':
		if (!parse_duration(value, NS_PER_S, &options->duration) || !options->duration)
			argp_error(state, "-w takes a number of seconds above 0");
		break;
	case 'o':
	case 'D':
		if (!*value)
			argp_error(state, "-%c takes a name", key);
		*(key == 'o' ? &options->name : &options->folder) = value;
		break;
	case OPTION_CHECK:
		options->only_checks = true;
		break;
	case OPTION_FORCE:
		options->force = true;
		break;
	case 'b':
		if (!parse_size(value, KIB, &parse->buffer_size) || !parse->buffer_size ||
		    parse->buffer_size > GIB)
			argp_error(state, "-b takes a size in KiB, up to 1 GiB");
		break;
	case 'n':
		if (!parse_number(value, 10, 65536, &parse->buffer_count) || !parse->buffer_count)
			argp_error(state, "-n takes a count from 1 to 65536");
		break;
	case 'r': /* where blktrace finds debugfs */
		break;
	case 'l':
	case 'h':
	case 'p':
	case 's':
		argp_error(state,
			   "-%c is one of blktrace's network flags. Use a pipe instead:\n"
			   "  ssh HOST sudo blktape-record -d DEV -w 30 -o - > NAME.blktape",
			   key);
		break;
	case ARGP_KEY_END:
		finish_parsing(parse, state);
		break;
	default:
		return parse_source_option(key, value, state, options);
	}
	return 0;
}

static char *join(int count, char **words)
{
	byte_vec text = { 0 };

	for (int i = 0; i < count; i++) {
		bytes_append(&text, " ", i > 0);
		bytes_append(&text, words[i], strlen(words[i]));
	}
	bytes_append(&text, "", 1);
	return (char *)text.at;
}

void options_parse(int argc, char **argv, struct options *options)
{
	static const struct argp_child children[] = { { &mask_options, 0, NULL, 2 }, { 0 } };
	static const struct argp parser = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "[DEV|FOLDER...] [-- COMMAND...]",
		.doc = "Record storage activity into a compressed trace. Needs root.\n"
		       "Stops at Ctrl-C, after -w, or when COMMAND exits.\v"
		       "Examples:\n"
		       "  blktape-record -d /dev/nvme0n1 -w 30\n"
		       "  blktape-record -d /var/lib/postgresql -w 30\n"
		       "  blktape-record -d sda -d sdb -o backup -- rsync -a /srv /mnt\n"
		       "  blktape-record --watch -D /var/log/blktape\n"
		       "  blktape-record --flight 64M --trigger 500 -D /var/log/blktape\n"
		       "  blktape-record -d sda -o - | blktape-parse -",
		.children = children,
	};
	int own = 1;

	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	options->command = own < argc ? argv + own + 1 : NULL;
	options->file_threshold = NS_PER_MS;
	options->no_files = options->acts_as_blktrace = program_is_called("blktrace");
	options->typed = join(own - 1, argv + 1);
	argp_parse(&parser, own, argv, 0, NULL, &(struct parse_state){ .options = options });
}

void options_free(struct options *options)
{
	strings_free(&options->devices);
	strings_free(&options->device_lists);
	vec_free(&options->tracepoints);
	free(options->typed);
}
