#include "record/watch/step.h"

#define ROWS_GATHERED 4096
#define ROWS_KEPT 512

static void add_without_names(struct step *step, const struct step_row *row)
{
	step_add(step, &(struct step_row){ .place = row->place, .sums = row->sums });
}

void step_add(struct step *step, const struct step_row *row)
{
	const char *names[] = { row->comm, row->cgroup, row->container, row->waker };
	scoped(bytes_free) byte_vec key = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		bytes_append(&key, names[i] ? names[i] : "", names[i] ? strlen(names[i]) + 1 : 1);
	bytes_append(&key, &row->place, sizeof(row->place));
	if (row->comm && step->rows.entries.count >= ROWS_GATHERED &&
	    !dict_find(&step->rows, key.at, key.count)) {
		add_without_names(step, row);
		return;
	}
	step->rows.value_size = sizeof(struct step_row);

	struct dict_entry *entry = dict_add(&step->rows, key.at, key.count);
	struct step_row *sum = dict_value(entry);

	sum->comm = entry->key;
	sum->cgroup = strchr(sum->comm, '\0') + 1;
	sum->container = strchr(sum->cgroup, '\0') + 1;
	sum->waker = strchr(sum->container, '\0') + 1;
	sum->place = row->place;
	stored_sums_add(&sum->sums, &row->sums);
}

/* Time counts both those who load a device and those who suffer from it. */
static int by_time(const void *left, const void *right)
{
	const struct step_row *a = *(const struct step_row *const *)left,
			      *b = *(const struct step_row *const *)right;

	return COMPARE(b->sums.figures.times[TIME_WHOLE].sum,
		       a->sums.figures.times[TIME_WHOLE].sum);
}

void step_fold(struct step *step)
{
	VEC(const struct step_row *) rows = { 0 };
	struct step kept = { 0 };

	if (step->rows.entries.count <= ROWS_KEPT)
		return;
	dict_for_each(entry, &step->rows)
		*vec_add(&rows) = dict_value(entry);
	vec_sort(&rows, by_time);
	for (size_t i = 0; i < rows.count; i++)
		if (i < ROWS_KEPT)
			step_add(&kept, rows.at[i]);
		else
			add_without_names(&kept, rows.at[i]);
	vec_free(&rows);
	dict_free(&step->rows);
	*step = kept;
}

static const struct task *task_named(struct names *names, const char *comm, const char *cgroup,
				     const char *container)
{
	return names_task(
		names,
		&(struct task){ .comm = names_text(names, comm, strlen(comm)),
				.cgroup = names_text(names, cgroup, strlen(cgroup)),
				.container = names_text(names, container, strlen(container)) });
}

int step_write(const struct step *step, uint64_t start, uint64_t end, struct names *names,
	       struct writer *writer, struct error *err)
{
	scoped(batch_free) struct batch payloads = { 0 };
	struct event event = { .kind = EVENT_SUMS,
			       .time = end,
			       .duration = end - start,
			       .task = &no_task,
			       .device = NO_DEVICE,
			       .cpu = NO_CPU };

	/* A row without a subject shows that the step was watched. */
	if (!step->rows.entries.count)
		return writer_add(writer, &event, err);
	dict_for_each(entry, &step->rows) {
		const struct step_row *row = dict_value(entry);
		struct origin origin = no_origin;

		origin.other = task_named(names, row->waker, "", "");
		event.origin = *row->waker ? names_origin(names, &origin) : NULL;
		event.task = task_named(names, row->comm, row->cgroup, row->container);
		event.sums_subject = row->place.subject;
		event.sums_class = row->place.class;
		event.flags = row->place.flags;
		event.device = row->place.device;
		event.payload = sums_pack(&row->sums, &payloads);
		TRY(writer_add(writer, &event, err));
	}
	return 0;
}
