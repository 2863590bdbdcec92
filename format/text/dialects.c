/* The table of dialects, and which of them a file is in. */
#include "format/text/dialect.h"
#include "format/text/lines.h"

/* So many lines of one dialect settle it. */
#define ENOUGH_LINES 64

static const struct dialect *const dialects[] = {
	&blkparse_dialect, &ftrace_dialect,  &iolog_dialect,  &msr_dialect,
	&alibaba_dialect,  &tencent_dialect, &systor_dialect, &cloudphysics_dialect,
};

const struct dialect *dialect_named(const char *name)
{
	static const char *const printers_like_ftrace[] = { "perf", "trace-cmd", "systrace" };

	for (size_t i = 0; i < ARRAY_SIZE(printers_like_ftrace); i++)
		if (!strcasecmp(name, printers_like_ftrace[i]))
			return &ftrace_dialect;
	for (size_t i = 0; i < ARRAY_SIZE(dialects); i++)
		if (!strcasecmp(name, dialects[i]->name))
			return dialects[i];
	return strcasecmp(name, "iolog") ? NULL : &iolog_dialect;
}

struct evidence {
	const struct dialect *dialect;
	struct dialect_state state;
	unsigned sure, doubtful; /* lines */
};

static void gather(const struct input *input, struct evidence *all)
{
	struct lines lines = lines_of(input, lines_find_end(input));
	struct statement statement;

	for (struct words line; lines_next(&lines, &line);)
		for (struct evidence *each = all; each < all + ARRAY_SIZE(dialects); each++) {
			enum line_kind kind =
				dialect_read(each->dialect, &each->state, line, &statement);

			each->sure += kind == LINE_EVENT || kind == LINE_HEADING;
			each->doubtful += kind == LINE_DOUBTFUL_EVENT;
			if (each->sure == ENOUGH_LINES)
				return;
		}
}

static int by_weight(const void *left, const void *right)
{
	const struct evidence *a = left, *b = right;

	return a->sure != b->sure ? COMPARE(b->sure, a->sure) : COMPARE(b->doubtful, a->doubtful);
}

static bool looks_binary(const struct input *input)
{
	return memchr(input_data(input), '\0', MIN(input_available(input), 512));
}

int dialect_recognise(struct input *input, const struct dialect **dialect, struct error *err)
{
	struct evidence all[ARRAY_SIZE(dialects)] = { 0 };

	*dialect = NULL;
	if (looks_binary(input)) {
		error_set(err, "%s is not a blktape or blktrace trace, nor text", input->path);
		return 0;
	}
	TRY(lines_fill(input, err));
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		all[i].dialect = dialects[i];
	gather(input, all);
	qsort(all, ARRAY_SIZE(all), sizeof(*all), by_weight);

	if (all[0].sure > all[1].sure)
		*dialect = all[0].dialect;
	else if (all[0].sure)
		error_set(err, "%s could be in two formats; say which, with --from %s or --from %s",
			  input->path, all[0].dialect->name, all[1].dialect->name);
	else if (all[0].doubtful)
		error_set(err,
			  "%s may be in the format %s, but its lines do not prove that; if it is, "
			  "give --from %s",
			  input->path, all[0].dialect->name, all[0].dialect->name);
	else
		error_set(err,
			  "%s is not a blktape or blktrace trace, and its first lines are in no "
			  "format "
			  "that blktape knows; --from FORMAT reads it as one of " DIALECT_NAMES,
			  input->path);
	return 0;
}
