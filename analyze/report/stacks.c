/* A latency histogram for each stack that began an I/O, in biostacks.bt's layout. */
#include <inttypes.h>

#include "analyze/demangle.h"
#include "analyze/flames.h"
#include "analyze/report.h"
#include "common/program.h"
#include "common/values.h"
#include "common/view/histogram.h"
#include "ledger/ranking.h"

enum {
	OPTION_PHASE = 256,
	OPTION_FOLDED,
};

#define STACKS_BUDGET (48 * MIB)

enum stack_name {
	NAME_KERNEL,
	NAME_USER,
	NAME_COMM, /* only for --folded */
};

struct stack {
	struct ranked ranked;
	struct histogram histogram;
	uint64_t time;
};

struct stacks_state {
	const struct analysis *analysis;
	enum phase phase;
	bool is_folded;
	struct ranking stacks;
	uint64_t untimed, stackless, dropped;
};

static void on_io(void *context, const struct io *io)
{
	struct stacks_state *state = context;
	const struct origin *origin = io->owner.origin;
	uint64_t latency = io_phase(io, state->phase);

	/* Q2C is the top layer's, unless one device is asked for. Only the lowest has a D. */
	if (state->phase == PHASE_Q2C && io->parent && state->analysis->filter.devices.count != 1)
		return;
	state->untimed += io->outcome == OUTCOME_UNMATCHED;
	if (latency == NO_TIME)
		return;
	if (!origin || (!*origin->kernel_stack && !*origin->user_stack)) {
		state->stackless++;
		return;
	}

	struct ranking_key key = { .names = { origin->kernel_stack, origin->user_stack,
					      state->is_folded ? io->owner.task->comm : NULL } };
	struct stack *stack = ranking_row(&state->stacks, &key);
	stack->time += latency;
	histogram_add(&stack->histogram, latency / NS_PER_US, 1);
}

static void forget_names(void *context)
{
	ranking_forget_names(&((struct stacks_state *)context)->stacks);
}

static uint64_t weigh_stack(const struct ranked *ranked, void *context)
{
	(void)context;
	return ((const struct stack *)ranked)->time;
}

static void drop_stack(struct ranked *ranked, void *context)
{
	((struct stacks_state *)context)->dropped +=
		((const struct stack *)ranked)->histogram.total;
}

static int by_count(const void *left, const void *right)
{
	const struct stack *a = *(struct stack *const *)left, *b = *(struct stack *const *)right;

	return a->histogram.total != b->histogram.total
		       ? COMPARE(a->histogram.total, b->histogram.total)
		       : COMPARE(a->time, b->time);
}

static void show_histograms(const struct stacks_state *state, struct view *view)
{
	static const struct column columns[] = { { .key = "kernel_stack" },
						 { .key = "user_stack" },
						 HISTOGRAM_COLUMNS };
	ranked_vec sorted = ranking_sorted(&state->stacks, by_count);

	view_table(view, "buckets", columns, ARRAY_SIZE(columns));
	vec_for_each(at, &sorted) {
		const struct stack *stack = (const struct stack *)*at;
		const char *const *names = stack->ranked.key.names;
		scoped_free char *user = demangle_stack(names[NAME_USER]);
		struct cell cells[ARRAY_SIZE(columns)] = { cell_text(names[NAME_KERNEL]),
							   cell_text(user) };

		view_say(view, "@usecs[");
		flames_say_frames(view, names[NAME_KERNEL], SIZE_MAX);
		if (*names[NAME_USER])
			view_say(view, ",");
		flames_say_frames(view, user, SIZE_MAX);
		view_say(view, "]:");
		view_histogram(view, &stack->histogram, HISTOGRAM_BPFTRACE, NS_PER_US, cells);
		view_blank_line(view);
	}
	view_table_end(view);
	vec_free(&sorted);
}

static void show_folded(const struct stacks_state *state, struct view *view)
{
	static const struct column columns[] = { { .key = "stack" },
						 { "total_ns", .unit = UNIT_NUMBER } };
	scoped(dict_free) struct dict lines = { .value_size = sizeof(uint64_t) };

	dict_for_each(entry, &state->stacks.rows) {
		const struct stack *stack = dict_value(entry);
		const char *const *names = stack->ranked.key.names;
		scoped_free char *line =
			flames_fold(names[NAME_COMM], names[NAME_KERNEL], names[NAME_USER]);

		*(uint64_t *)dict_slot(&lines, line, strlen(line)) += stack->time;
	}
	view_table(view, "stacks", columns, ARRAY_SIZE(columns));
	dict_for_each(line, &lines) {
		uint64_t time = *(uint64_t *)dict_value(line);

		if (view->format == VIEW_TEXT)
			view_say(view, "%s %" PRIu64, line->key, time / NS_PER_US);
		else
			view_row(view, (struct cell[]){ cell_text(line->key), cell_number(time) });
	}
	view_table_end(view);
}

static int run(void *context, struct analysis *analysis, struct error *err)
{
	struct stacks_state *state = context;
	struct view *view = &analysis->view;

	if (!analysis->info->stacks)
		return fail(err, ENODATA,
			    "this trace has no stacks; record with blktape-record --stacks");
	scan_add_sink(
		&analysis->scan,
		(struct scan_sink){ .io = on_io, .keep_names = forget_names, .context = state });
	TRY(scan_run(&analysis->scan, err));

	view_begin(view);
	(state->is_folded ? show_folded : show_histograms)(state, view);
	view_number(view, "untimed", cell_number(state->untimed));
	view_number(view, "without_stack", cell_number(state->stackless));
	if (!state->is_folded &&
	    (state->untimed || state->stackless || !state->stacks.rows.entries.count))
		view_say(view, "%zu stacks. Left out: %s unmatched I/Os, and %s without a stack.",
			 state->stacks.rows.entries.count, text_count(state->untimed).text,
			 text_count(state->stackless).text);
	view_flag(view, "approximate", ranking_is_approximate(&state->stacks));
	if (ranking_is_approximate(&state->stacks))
		program_say("warning: approximate: there were too many stacks, so rare ones with "
			    "%s I/Os in all were dropped. None had more than %s",
			    text_count(state->dropped).text,
			    text_duration(state->stacks.heaviest_dropped).text);
	report_end(analysis);
	return 0;
}

static error_t parse_option(int key, char *value, struct argp_state *argp)
{
	static const enum phase phases[] = { PHASE_Q2C, PHASE_Q2D, PHASE_D2C };
	struct stacks_state *state = argp->input;

	if (key == OPTION_PHASE)
		state->phase = phases[option_choice(argp, "--phase", value, "q2c, q2d, d2c")];
	else if (key == OPTION_FOLDED)
		state->is_folded = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void init(void *state, struct analysis *analysis)
{
	*(struct stacks_state *)state = (struct stacks_state){
		.analysis = analysis,
		.phase = PHASE_Q2C,
		.stacks = { .row_size = sizeof(struct stack),
			    .budget = STACKS_BUDGET,
			    .weigh = weigh_stack,
			    .drop = drop_stack,
			    .context = state },
	};
}

static void free_state(void *state)
{
	ranking_clear(&((struct stacks_state *)state)->stacks);
}

static void recorder_options(const void *state, string_vec *options)
{
	(void)state;
	*vec_add(options) = alloc_string("--stacks");
}

static const struct argp_option option_table[] = {
	{ "phase", OPTION_PHASE, "PHASE", 0, "q2c (default), q2d or d2c", 0 },
	{ "folded", OPTION_FOLDED, NULL, 0,
	  "A line for each stack with its microseconds, for flame graph tools", 0 },
	{ 0 },
};

const struct report stacks_report = {
	.name = "stacks",
	.purpose = "Latency by the stack that queued the I/O, as biostacks shows it",
	.examples = "  blktape-analyze stacks --op read sda\n"
		    "  blktape-analyze stacks --folded sda | flamegraph.pl > io.svg",
	.options = &(const struct argp){ .options = option_table, .parser = parse_option },
	.state_size = sizeof(struct stacks_state),
	.init = init,
	.recorder_options = recorder_options,
	.run = run,
	.free = free_state,
};
