/* blktape: leads to the program or the report that a command names. */
#include "common/program.h"
#include "common/system.h"

#define LONGEST_WORD 32

struct command {
	const char *heading; /* of those from here on; or NULL */
	const char *name, *purpose;
	bool is_program; /* and not a report of blktape-analyze */
};

static const struct command commands[] = {
	{ "Is it on? (`sudo systemctl enable --now blktape-watch` leaves it on.)", "status",
	  "Whether the watch runs, what it costs, and how far back it reaches", false },
	{ NULL, "record", "Record now, in full or as a watch", true },
	{ "What happened?", "incidents", "Each stall, hang and failure, with its cause", false },
	{ NULL, "top", "Who used the disks", false },
	{ NULL, "summary", "Rates and latencies, as iostat gives them", false },
	{ "Why?", "why", "The cause of the worst incident, or of --incident N", false },
	{ NULL, "budget", "Whether one slow query waited for storage", false },
	{ NULL, "diff", "What changed between two traces", false },
	{ "How do I send it to a colleague?", "share",
	  "One incident as a small trace and a page, without names", false },
	{ NULL, "html", "A page for a whole trace", false },
	{ NULL, "convert", "A cut, another tool's format, or tables for a fleet", true },
	{ "Would another disk do?", "workload", "What the work needs of a disk", false },
	{ NULL, "replay", "What the programs would feel on another one", true },
	{ "What exactly went on?", "slower", NULL, false },
	{ .name = "waits" },
	{ .name = "hist" },
	{ .name = "stacks" },
	{ .name = "snoop" },
	{ .name = "ios" },
	{ .name = "tasks" },
	{ .name = "btt" },
	{ .name = "metrics" },
	{ .name = "info" },
	{ .name = "parse", .is_program = true },
	{ .name = "analyze", .is_program = true },
};

#define for_each_command(each)                                                                     \
	for (const struct command *(each) = commands; (each) < commands + ARRAY_SIZE(commands);    \
	     (each)++)

static void show_overview(void)
{
	printf("Usage: blktape COMMAND [OPTION...] [TRACE...]\n"
	       "Find out why storage was slow. `blktape COMMAND --help` explains each command.\n");
	for_each_command(command)
	{
		if (command->heading)
			printf("\n%s\n%s", command->heading, command->purpose ? "" : " ");
		if (command->purpose)
			printf("  %-10s %s\n", command->name, command->purpose);
		else
			printf(" %s", command->name);
	}
	printf("\n\nWith no TRACE, status, incidents, top, why, budget and share read the watch's\n"
	       "history in " SERVICE_HISTORY ", which needs root.\n");
}

/* The fewest letters to add, drop, change or swap. */
static size_t distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD),
	       cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= rows; i++)
		for (size_t j = 0; j <= columns; j++) {
			cost[i][j] =
				!i || !j ? i + j
					 : MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					       cost[i - 1][j - 1] + ((a[i - 1] | ' ') != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	return cost[rows][columns];
}

/* NULL if none is near. */
static const char *suggest(const char *word)
{
	static const char *const meanings[][2] = {
		{ "watch", "record --watch" }, { "blktrace", "record" }, { "blkparse", "parse" },
		{ "biotop", "top" },	       { "biosnoop", "snoop" },	 { "biolatency", "hist" },
		{ "iostat", "summary" },       { "explain", "why" },	 { "report", "html" },
		{ "export", "convert" },
	};
	const char *nearest = NULL;
	size_t least = 2 + strlen(word) / 5;

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (!strcasecmp(word, meanings[i][0]))
			return meanings[i][1];
	for_each_command(command)
	{
		size_t apart = strlen(word) > 1 && starts_with(command->name, word)
				       ? 1
				       : distance(word, command->name);

		nearest = apart < least ? command->name : nearest;
		least = MIN(least, apart);
	}
	return nearest;
}

/* A report keeps this program's name, for its messages. */
static int run(const struct command *command, char **argv)
{
	scoped_free char *name =
		alloc_printf("blktape-%s", command->is_program ? command->name : "analyze");
	scoped_free char *path = system_find_sibling(name);

	if (command->is_program)
		*++argv = name;
	execvp(path, argv);
	program_say("cannot run %s: %s; is it installed?", name, strerror(errno));
	return EXIT_FAILED;
}

int main(int argc, char **argv)
{
	char help[] = "--help";
	struct error err;

	if (argc == 3 && !strcmp(argv[1], "help")) {
		argv[1] = argv[2];
		argv[2] = help;
	}
	for_each_command(command) if (argc > 1 &&
				      !strcmp(argv[1], command->name)) return run(command, argv);
	if (argc == 1 || !strcmp(argv[1], "help") || !strcmp(argv[1], help) ||
	    !strcmp(argv[1], "-h")) {
		show_overview();
	} else if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		printf("blktape version " BLKTAPE_VERSION "\n");
	} else {
		if (suggest(argv[1]))
			program_say("there is no command '%s'; did you mean `blktape %s`?", argv[1],
				    suggest(argv[1]));
		else
			program_say("there is no command '%s'; `blktape` alone lists them, and the "
				    "command comes first",
				    argv[1]);
		return EXIT_USAGE;
	}
	return program_finish(0, false, &err);
}
