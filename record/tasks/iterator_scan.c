#include "common/procfs.h"
#include "record/kernel/objects.h"
#include "record/tasks/task_scan.h"

#define READ_SIZE (64 * KIB)
#define TASK_NOLOAD 0x400

struct task_iterator {
	struct bpf_object *object;
	struct bpf_link *link;
	byte_vec records;
};

void task_iterator_destroy(struct task_iterator *iterator)
{
	if (!iterator)
		return;
	bpf_link__destroy(iterator->link);
	bpf_object__close(iterator->object);
	vec_free(&iterator->records);
	free(iterator);
}

struct task_iterator *task_iterator_create(void)
{
	struct task_iterator *iterator = alloc_one(struct task_iterator);

	/* It needs nothing that the portable variant does more slowly. */
	iterator->object = object_open(OBJECT_TASKS, true, NULL);
	if (!bpf_object__load(iterator->object))
		iterator->link = bpf_program__attach(
			bpf_object__find_program_by_name(iterator->object, "sample_thread"));
	if (iterator->link)
		return iterator;

	int reason = errno;
	task_iterator_destroy(iterator);
	errno = reason;
	return NULL;
}

static char state_letter(const struct thread_record *record)
{
	unsigned bits = (record->state | record->exit_state) & 0x7f;

	if (record->state & TASK_NOLOAD)
		return 'I';
	return "RSDTtXZP"[bits ? 32 - __builtin_clz(bits) : 0];
}

static struct task_sample sample_of(struct task_list *list, const struct thread_record *record)
{
	struct task task = { .tid = record->tid,
			     .pid = record->pid,
			     .comm = names_text(list->names, (const char *)record->comm, COMM_SIZE),
			     .cgroup = no_name,
			     .container = no_name };

	return (struct task_sample){
		.task = names_task(list->names, &task),
		.start = record->start - record->start % NS_PER_TICK, /* as /proc has it */
		.cpu_time = record->cpu_time,
		.priority = record->priority,
		.nice = record->nice,
		.state = state_letter(record),
		.is_thread = true,
	};
}

/* Threads come in the order of their ids, so those of one process need not be together. */
static void add_samples(struct task_list *list, const struct thread_record *records, size_t count)
{
	scoped(dict_free) struct dict processes = { 0 };

	for (const struct thread_record *record = records; record < records + count; record++) {
		if (record->tid != record->pid ||
		    !dict_add_new(&processes, &record->pid, sizeof(record->pid)))
			continue;

		struct task_sample *process = vec_add(&list->samples);
		*process = sample_of(list, record);
		process->is_thread = false;
		process->cpu_time = record->exited_cpu_time;
		process->resident = record->resident_pages * getpagesize();
		process->parent = record->parent;
		process->uid = record->uid;
	}
	for (int is_second_turn = 0; is_second_turn < 2; is_second_turn++)
		for (const struct thread_record *record = records; record < records + count;
		     record++) {
			const struct dict_entry *found =
				dict_find(&processes, &record->pid, sizeof(record->pid));
			struct task_sample *process =
				found ? &list->samples.at[found->index] : NULL;

			if (process && !is_second_turn) {
				process->cpu_time += record->cpu_time;
				process->threads++;
			} else if (process && process->threads > 1) {
				*vec_add(&list->samples) = sample_of(list, record);
			}
		}
	list->scanned = count;
}

int task_iterator_scan(struct task_iterator *iterator, struct task_list *list, struct error *err)
{
	scoped_fd int fd = bpf_iter_create(bpf_link__fd(iterator->link));
	byte_vec *records = &iterator->records;
	ssize_t size = fd;

	for (records->count = 0; fd >= 0; records->count += MAX(size, 0)) {
		vec_reserve(records, records->count + READ_SIZE);
		size = read(fd, records->at + records->count, READ_SIZE);
		if (!size || (size < 0 && errno != EAGAIN))
			break;
	}
	if (size < 0)
		return fail_errno(err, "cannot iterate over the tasks");
	add_samples(list, (const struct thread_record *)records->at,
		    records->count / sizeof(struct thread_record));
	return 0;
}
