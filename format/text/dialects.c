/* The table of dialects, and which of them a file is in. */
#include "format/text/dialect.h"
#include "format/text/lines.h"

/* So many lines of one dialect settle it. */
#define ENOUGH_LINES 64

/* Those that a file's content can point to. Where several fit, the earlier is the likelier. */
static const struct dialect *const dialects[] = {
	&blkparse_dialect,	  &ftrace_dialect,	&iolog_dialect,	      &biosnoop_dialect,
	&iosnoop_dialect,	  &disksim_dialects[0], &fio_latency_dialect, &msr_dialect,
	&alibaba_dialect,	  &tencent_dialect,	&systor_dialect,      &cloudphysics_dialect,
	&cloudphysics_us_dialect,
};

/* The same in other units. */
static const struct dialect *const variants[] = {
	&disksim_dialects[1],
	&disksim_dialects[2],
	&disksim_dialects[3],
	&old_fio_latency_dialect,
};

const struct dialect *dialect_named(const char *name)
{
	static const char *const printers_like_ftrace[] = { "perf", "trace-cmd", "systrace",
							    "blk" };

	for (size_t i = 0; i < ARRAY_SIZE(printers_like_ftrace); i++)
		if (!strcasecmp(name, printers_like_ftrace[i]))
			return &ftrace_dialect;
	for (size_t i = 0; i < ARRAY_SIZE(dialects); i++)
		if (!strcasecmp(name, dialects[i]->name))
			return dialects[i];
	for (size_t i = 0; i < ARRAY_SIZE(variants); i++)
		if (!strcasecmp(name, variants[i]->name))
			return variants[i];
	return strcasecmp(name, "iolog") ? NULL : &iolog_dialect;
}

struct evidence {
	const struct dialect *dialect;
	struct dialect_state state;
	unsigned sure, doubtful, refused; /* lines */
	const char *objection;
};

static unsigned lines_that_fit(const struct evidence *evidence)
{
	return evidence->sure + evidence->doubtful + evidence->refused;
}

static bool is_proof(const struct evidence *evidence)
{
	return evidence->sure && evidence->sure >= evidence->doubtful;
}

static void gather(const struct input *input, struct evidence *all)
{
	struct lines lines = lines_of(input, lines_find_end(input));
	struct statement statement;
	bool has_enough = false;

	for (struct words line; !has_enough && lines_next(&lines, &line);)
		for (struct evidence *each = all; each < all + ARRAY_SIZE(dialects); each++) {
			enum line_kind kind =
				dialect_read(each->dialect, &each->state, line, &statement);

			each->sure += kind == LINE_EVENT || kind == LINE_HEADING;
			each->doubtful += kind == LINE_DOUBTFUL_EVENT && !statement.is_odd;
			if (kind == LINE_REFUSED && !each->refused++)
				each->objection = statement.objection;
			has_enough |= each->sure == ENOUGH_LINES && is_proof(each);
		}
}

static bool looks_binary(const struct input *input)
{
	return memchr(input_data(input), '\0', MIN(input_available(input), 512));
}

/* Each says what must be true of the file, since only its owner knows. */
static void advise(const struct input *input, const struct evidence *all, unsigned most,
		   struct error *err)
{
	scoped(bytes_free) byte_vec advice = { 0 };
	bool is_like_disksim = false;

	for (const struct evidence *each = all; each < all + ARRAY_SIZE(dialects); each++) {
		if (lines_that_fit(each) < most)
			continue;
		if (each->objection) {
			error_set(err, "%s cannot be read: %s", input->path, each->objection);
			return;
		}
		/* Whole numbers between blanks are far more often DiskSim's than a table's. */
		if (is_like_disksim)
			continue;
		is_like_disksim = each->dialect == disksim_dialects;
		bytes_printf(&advice, "%s", advice.count ? "; " : "");
		if (each->dialect->advice)
			bytes_printf(&advice, "%s", each->dialect->advice);
		else
			bytes_printf(&advice, "if it is in the format %s, give --from %s",
				     each->dialect->name, each->dialect->name);
	}
	error_set(err, "%s has lines that do not prove its format; %s", input->path,
		  (char *)advice.at);
}

int dialect_recognise(struct input *input, const struct dialect **dialect, struct error *err)
{
	struct evidence all[ARRAY_SIZE(dialects)] = { 0 };
	unsigned most = 0, proofs = 0;

	*dialect = NULL;
	if (looks_binary(input)) {
		error_set(err, "%s is not a blktape or blktrace trace, nor text", input->path);
		return 0;
	}
	TRY(lines_fill(input, SURVEY_SIZE, err));
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		all[i] = (struct evidence){ .dialect = dialects[i],
					    .state = dialect_begin(dialects[i], input->path) };
	gather(input, all);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		most = MAX(most, lines_that_fit(&all[i]));
	for (size_t i = 0; most && i < ARRAY_SIZE(all); i++)
		if (lines_that_fit(&all[i]) == most && is_proof(&all[i]) && !proofs++)
			*dialect = dialects[i];
	if (proofs == 1)
		return 1;
	*dialect = NULL;
	if (most)
		advise(input, all, most, err);
	else
		error_set(err,
			  "%s is not a blktape or blktrace trace, and its first lines are in no "
			  "format that blktape knows; --from FORMAT takes one of " DIALECT_NAMES,
			  input->path);
	return most != 0;
}
