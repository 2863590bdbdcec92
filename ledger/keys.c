#include "ledger/keys.h"

#include "format/model/containers.h"
#include "scan/state.h"

static const char *container_id(struct book *book, const char *cgroup)
{
	if (cgroup != book->last_cgroup)
		book->last_id = names_text(&book->ids, container_short_id(cgroup).text,
					   sizeof(struct short_text));
	book->last_cgroup = cgroup;
	return book->last_id;
}

static bool is_chosen(const struct ledger *ledger, enum subject subject, const struct entry *entry)
{
	const struct filter *filter = ledger->chooser;
	const struct device_info *device =
		entry->device == NO_DEVICE
			? NULL
			: &reader_info(ledger->scan->reader)->devices.at[entry->device];
	unsigned call = subject == SUBJECT_CALLS ? entry->class : entry->marks & MARK_CALL;
	enum io_class class = subject <= SUBJECT_BIOS ? entry->class
			      : call_name(call) ? class_of_span(&(struct event){ .kind = call })
						: CLASS_OTHER;
	bool is_there = !device || filter_wants_device(filter, device);

	for (size_t i = 0; !is_there && i < device->partitions.count; i++)
		is_there = filter_wants_partition(filter, &device->partitions.at[i]);
	return is_there && (!filter->classes || filter->classes & 1u << class) &&
	       filter_wants_owner(filter, entry->owner);
}

/* The kernel's workers take turns at one job, so they are one. */
static const char *job_of(const struct task *task)
{
	return starts_with(task->comm, "kworker/") ? "kworker" : task->comm;
}

/* Its third name is a wait's waker. Only the bios that a limit has held back count. */
static bool name_party(const struct ledger *ledger, enum subject subject, const struct entry *entry,
		       struct ranking_key *key)
{
	key->names[0] = job_of(entry->owner.task);
	key->names[1] =
		subject == SUBJECT_WAITS ? entry->owner.task->cgroup : owner_cgroup(entry->owner);
	key->names[2] = entry->waker ? job_of(entry->waker) : entry->limit;
	key->flags = entry->marks | (owner_is_inferred(entry->owner) ? MARK_INFERRED : 0) |
		     (!ledger->chooser || is_chosen(ledger, subject, entry) ? MARK_SELECTED : 0);
	return subject != SUBJECT_BIOS || entry->limit;
}

static inline bool name_owner(const struct ledger *ledger, struct book *book,
			      const struct entry *entry, struct ranking_key *key)
{
	struct owner owner = entry->owner;
	const char **names = key->names;

	switch (book->plan.owner) {
	case OWNER_NONE:
		return true;
	case OWNER_PARTY:
		return name_party(ledger, book->plan.subject, entry, key);
	case OWNER_CGROUP:
		names[0] = owner_cgroup(owner);
		return true;
	case OWNER_CONTAINER:
		names[0] = owner_container(owner);
		names[1] = container_id(book, owner_membership(owner).cgroup);
		return true;
	case OWNER_FILE:
		names[0] = owner_path(owner);
		names[1] = owner_path_container(owner);
		return true;
	case OWNER_STACK:
		if (!owner.origin || !*owner.origin->kernel_stack)
			return false;
		names[1] = owner.origin->kernel_stack;
		names[2] = owner.origin->user_stack;
		break;
	case OWNER_PROGRAM:
		names[1] = owner_cgroup(owner);
		names[2] = entry->waker ? entry->waker->comm : NULL;
		break;
	case OWNER_RESIDENT:
		names[1] = *owner_container(owner) ? owner_container(owner) : owner_cgroup(owner);
		/* fall through */
	case OWNER_PROCESS:
		key->pid = task_process(owner.task);
		break;
	case OWNER_COMM:
		break;
	}
	names[0] = owner.task->comm;
	return true;
}

static struct row *look_up(struct ledger *ledger, struct book *book, const struct entry *entry)
{
	const struct book_plan *plan = &book->plan;
	struct ranking_key key = { .step = plan->by_step ? entry->step : 0,
				   .flags = plan->by_flags ? entry->flags : 0,
				   .device = plan->by_device ? entry->device : 0,
				   .class = plan->by_class ? entry->class : 0 };

	if ((plan->layers == TOP_LAYER && entry->has_parent) ||
	    (plan->layers == BOTTOM_LAYER && entry->has_children) ||
	    !name_owner(ledger, book, entry, &key))
		return NULL;
	if (ledger->device_limit && plan->by_step && plan->by_device &&
	    !(entry->device < ledger->has_device.count && ledger->has_device.at[entry->device]) &&
	    !ledger_admits_device(ledger, entry->device))
		return NULL;

	struct row *row = ranking_row(&book->rows, &key);
	row->has_dirtier |=
		unlikely(owner_is_inferred(entry->owner)) && !*owner_limit(entry->owner);
	return row;
}

struct row *row_first_found(struct ledger *ledger, struct recent_entry *recent, size_t number)
{
	struct book *book = ledger->books.at[number];
	size_t rows = book->rows.rows.entries.count;
	struct row *row = look_up(ledger, book, &recent->entry);

	if (book->rows.rows.entries.count < rows)
		ledger_forget_rows(ledger);
	recent->found |= 1u << number;
	return recent->rows[number] = row;
}
