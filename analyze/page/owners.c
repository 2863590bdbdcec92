#include "analyze/page/owners.h"

#include "analyze/flames.h"

#define OWNERS_SHOWN 15
#define RANKING_BUDGET (16 * MIB)
#define FLAME_BYTES (500 * KIB)
#define FLAME_ROW_OVERHEAD 40

struct owner_sum {
	struct ranked ranked;
	uint64_t ios, bytes[CLASS_WRITE + 1], time;
	bool is_inferred;
};

static bool is_repeated_below(const struct owners *owners, bool has_parent)
{
	return has_parent && owners->scan->filter->devices.count != 1;
}

static struct owner_sum *sum_of_process(struct owners *owners, struct owner owner)
{
	return ranking_row(
		&owners->processes,
		&(struct ranking_key){ .names = { owner.task->comm, owner_cgroup(owner) },
				       .pid = task_process(owner.task) });
}

static struct owner_sum *sum_of_file(struct owners *owners, struct owner owner)
{
	return ranking_row(&owners->files, &(struct ranking_key){ .names = { owner_path(owner) } });
}

static void count_io(struct owner_sum *sum, const struct io *io)
{
	sum->ios++;
	sum->is_inferred |= owner_is_inferred(io->owner);
	if (io_latency(io) != NO_TIME)
		sum->time += io_latency(io);
}

static void add_io(void *context, const struct io *io)
{
	struct owners *owners = context;
	const struct origin *origin = io->owner.origin;

	if (io->complete == NO_TIME || !window_has(&owners->scan->window, io->complete) ||
	    is_repeated_below(owners, io->parent))
		return;
	if (owners->ranks_owners)
		count_io(sum_of_process(owners, io->owner), io);
	if (owners->ranks_owners && *owner_path(io->owner))
		count_io(sum_of_file(owners, io->owner), io);
	if (origin && *origin->kernel_stack)
		count_io(ranking_row(&owners->stacks,
				     &(struct ranking_key){ .names = { io->owner.task->comm,
								       origin->kernel_stack,
								       origin->user_stack } }),
			 io);
}

static void add_transfer(void *context, const struct transfer *transfer)
{
	struct owners *owners = context;

	if (transfer->class > CLASS_WRITE || !window_has(&owners->scan->window, transfer->time) ||
	    is_repeated_below(owners, transfer->has_parent))
		return;
	sum_of_process(owners, transfer->owner)->bytes[transfer->class] += transfer->bytes;
	if (*owner_path(transfer->owner))
		sum_of_file(owners, transfer->owner)->bytes[transfer->class] += transfer->bytes;
}

static void forget_names(void *context)
{
	struct owners *owners = context;

	ranking_forget_names(&owners->processes);
	ranking_forget_names(&owners->files);
	ranking_forget_names(&owners->stacks);
}

static uint64_t weigh_bytes(const struct ranked *ranked, void *context)
{
	const struct owner_sum *sum = (const struct owner_sum *)ranked;

	(void)context;
	return sum->bytes[CLASS_READ] + sum->bytes[CLASS_WRITE];
}

static uint64_t weigh_time(const struct ranked *ranked, void *context)
{
	(void)context;
	return ((const struct owner_sum *)ranked)->time;
}

static void drop_stack(struct ranked *ranked, void *context)
{
	((struct owners *)context)->time_of_dropped_stacks += weigh_time(ranked, NULL);
}

void owners_attach(struct owners *owners, struct scan *scan)
{
	owners->scan = scan;
	owners->processes = (struct ranking){ .row_size = sizeof(struct owner_sum),
					      .budget = RANKING_BUDGET,
					      .weigh = weigh_bytes,
					      .context = owners };
	owners->files = owners->stacks = owners->processes;
	owners->stacks.weigh = weigh_time;
	owners->stacks.drop = drop_stack;
	scan_add_sink(scan,
		      (struct scan_sink){ .io = add_io,
					  .transfer = owners->ranks_owners ? add_transfer : NULL,
					  .keep_names = forget_names,
					  .takes_requests_as_ios = true,
					  .context = owners });
}

static void show_ranking(const struct ranking *ranking, const char *key, struct view *view)
{
	static const struct column columns[] = {
		{ .key = "name" },
		{ .key = "cgroup" },
		{ "pid", .unit = UNIT_NUMBER },
		{ "ios", .unit = UNIT_NUMBER },
		{ "read", .unit = UNIT_NUMBER },
		{ "written", .unit = UNIT_NUMBER },
		{ "inferred", .unit = UNIT_BOOL },
		{ "shortfall", .unit = UNIT_NUMBER },
	};
	ranked_vec sorted = ranking_sorted(ranking, ranking_by_weight);

	view_table(view, key, columns, ARRAY_SIZE(columns));
	for (size_t i = 0; i < MIN(sorted.count, OWNERS_SHOWN); i++) {
		const struct ranked *row = sorted.at[i];
		const struct owner_sum *sum = (const struct owner_sum *)row;

		view_row(view, (struct cell[]){ cell_text(row->key.names[0]),
						cell_text(row->key.names[1]),
						cell_number(row->key.pid), cell_number(sum->ios),
						cell_number(sum->bytes[CLASS_READ]),
						cell_number(sum->bytes[CLASS_WRITE]),
						cell_number(sum->is_inferred),
						cell_number(row->shortfall) });
	}
	view_table_end(view);
	vec_free(&sorted);
}

static void show_stacks(const struct owners *owners, struct view *view)
{
	static const struct column columns[] = { { .key = "stack" },
						 { "total_ns", .unit = UNIT_NUMBER } };
	ranked_vec sorted = ranking_sorted(&owners->stacks, ranking_by_weight);
	uint64_t size = 0, left_out = owners->time_of_dropped_stacks;

	view_table(view, "stacks", columns, ARRAY_SIZE(columns));
	vec_for_each(row, &sorted) {
		const char *const *names = (*row)->key.names;

		if (size >= FLAME_BYTES) {
			left_out += (*row)->weight;
			continue;
		}

		scoped_free char *line = flames_fold(names[0], names[1], names[2]);
		view_row(view, (struct cell[]){ cell_text(line), cell_number((*row)->weight) });
		size += strlen(line) + FLAME_ROW_OVERHEAD;
	}
	if (left_out)
		view_row(view,
			 (struct cell[]){ cell_text("(rarer stacks)"), cell_number(left_out) });
	view_table_end(view);
	vec_free(&sorted);
}

void owners_show(const struct owners *owners, struct view *view)
{
	show_stacks(owners, view);
	if (!owners->ranks_owners)
		return;
	show_ranking(&owners->processes, "processes", view);
	show_ranking(&owners->files, "files", view);
	view_group(view, "heaviest_dropped");
	view_number(view, "processes", cell_number(owners->processes.heaviest_dropped));
	view_number(view, "files", cell_number(owners->files.heaviest_dropped));
	view_close(view);
}

void owners_free(struct owners *owners)
{
	ranking_clear(&owners->processes);
	ranking_clear(&owners->files);
	ranking_clear(&owners->stacks);
}
