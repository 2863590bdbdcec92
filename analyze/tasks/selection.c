#include "analyze/tasks/selection.h"

#include "common/values.h"

#define DEPTH_LIMIT 32

static bool is_wanted(const struct task_sample *sample, const struct task_query *query)
{
	uint64_t uid;

	if (*query->user && strcmp(query->user, sample->user) != 0 &&
	    !(parse_number(query->user, 10, UINT32_MAX, &uid) && uid == sample->uid))
		return false;
	return (strcasestr(sample->task->comm, query->search) ||
		strcasestr(sample->command_line, query->search)) &&
	       filter_wants_task(query->filter, sample->task);
}

static double weight(const struct task_row *row, enum task_order order)
{
	if (order == BY_CPU)
		return row->cpu;
	if (order == BY_IO)
		return (double)row->io.bytes[0] + (double)row->io.bytes[1] + (double)row->io.ios;
	return order == BY_MEMORY ? (double)row->sample.resident
	       : order == BY_TIME ? (double)row->sample.cpu_time
				  : 0;
}

static int by_order(const void *left, const void *right, void *context)
{
	const struct task_settings *settings = context;
	const struct task_row *a = ((const struct shown_row *)left)->row,
			      *b = ((const struct shown_row *)right)->row;
	int order = settings->order == BY_NAME
			    ? strcmp(a->sample.task->comm, b->sample.task->comm)
			    : COMPARE(weight(b, settings->order), weight(a, settings->order));

	order = order ? order : COMPARE(a->sample.task->tid, b->sample.task->tid);
	return settings->is_reversed ? -order : order;
}

struct node {
	size_t first_child, next_sibling; /* positions + 1 */
	bool is_placed, has_parent;
};

static void place(const shown_vec *sorted, struct node *nodes, size_t at, unsigned depth,
		  shown_vec *tree)
{
	if (nodes[at].is_placed || depth == DEPTH_LIMIT)
		return;
	nodes[at].is_placed = true;
	*vec_add(tree) = (struct shown_row){ sorted->at[at].row, depth };
	for (size_t child = nodes[at].first_child; child; child = nodes[child - 1].next_sibling)
		place(sorted, nodes, child - 1, depth + 1, tree);
}

/* Siblings keep their order. What lies too deep, or in a cycle, starts again at the left. */
static void arrange_as_tree(shown_vec *shown)
{
	scoped(dict_free) struct dict by_id = { .value_size = sizeof(size_t) };
	scoped_free struct node *nodes = alloc_zeroed(shown->count + 1, sizeof(*nodes));
	shown_vec tree = { 0 };

	for (size_t i = 0; i < shown->count; i++)
		*(size_t *)dict_slot(&by_id, &shown->at[i].row->sample.task->tid,
				     sizeof(uint32_t)) = i;
	for (size_t i = shown->count; i--;) {
		const size_t *found =
			dict_get(&by_id, &shown->at[i].row->sample.parent, sizeof(uint32_t));
		struct node *parent = found ? &nodes[*found] : NULL;

		nodes[i].has_parent = parent;
		if (parent) {
			nodes[i].next_sibling = parent->first_child;
			parent->first_child = i + 1;
		}
	}
	for (int has_parent = 0; has_parent < 2; has_parent++)
		for (size_t i = 0; i < shown->count; i++)
			if (nodes[i].has_parent == has_parent)
				place(shown, nodes, i, 0, &tree);
	vec_free(shown);
	*shown = tree;
}

void select_rows(const struct task_frame *frame, const struct task_query *query, shown_vec *shown)
{
	scoped(dict_free) struct dict with_threads = { 0 };
	struct task_settings settings = query->settings;

	shown->count = 0;
	vec_for_each(row, &frame->rows)
		if (row->sample.is_thread && settings.shows_threads)
			dict_add(&with_threads, &row->sample.task->pid, sizeof(uint32_t));
	vec_for_each(row, &frame->rows)
		if (row->sample.is_thread ==
			    !!dict_find(&with_threads, &row->sample.task->pid, sizeof(uint32_t)) &&
		    is_wanted(&row->sample, query))
			*vec_add(shown) = (struct shown_row){ row, 0 };
	if (shown->count)
		qsort_r(shown->at, shown->count, sizeof(*shown->at), by_order, &settings);
	if (settings.as_tree)
		arrange_as_tree(shown);
}
