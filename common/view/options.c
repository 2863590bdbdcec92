#include "common/view/options.h"

#include "common/view/view.h"

#define OPTION_FORMAT 0x3000

static const struct argp_option option_table[] = {
	{ "json", OPTION_FORMAT + VIEW_JSON, NULL, 0, "Write JSON; times are integer nanoseconds",
	  0 },
	{ "csv", OPTION_FORMAT + VIEW_CSV, NULL, 0, "Write the report's table as CSV", 0 },
	{ "jsonl", OPTION_FORMAT + VIEW_JSON_LINES, NULL, 0, "Write that table as JSON Lines", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	enum view_format *format = state->input;

	(void)value;
	if (key < OPTION_FORMAT + VIEW_JSON || key > OPTION_FORMAT + VIEW_JSON_LINES)
		return ARGP_ERR_UNKNOWN;
	if (*format != VIEW_TEXT && OPTION_FORMAT + (int)*format != key)
		argp_error(state, "choose one of --json, --csv and --jsonl");
	*format = key - OPTION_FORMAT;
	return 0;
}

const struct argp view_options = { .options = option_table, .parser = parse_option };
