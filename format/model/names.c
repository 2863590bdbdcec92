#include "format/model/names.h"

const char no_name[] = "";
const struct task no_task = { .comm = no_name, .cgroup = no_name, .container = no_name };
const struct origin no_origin = {
	.cgroup = no_name,
	.container = no_name,
	.path = no_name,
	.destination = no_name,
	.limit = no_name,
	.kernel_stack = no_name,
	.user_stack = no_name,
};

static const void *intern(struct dict *dict, const void *key, size_t size)
{
	dict->value_size = sizeof(bool);
	return dict_add(dict, key, size)->key;
}

const char *names_text(struct names *names, const char *text, size_t size)
{
	size = strnlen(text, size);
	return size ? intern(&names->texts, text, size) : no_name;
}

const struct task *names_task(struct names *names, const struct task *task)
{
	return intern(&names->tasks, task, sizeof(*task));
}

const struct origin *names_origin(struct names *names, const struct origin *origin)
{
	return intern(&names->origins, origin, sizeof(*origin));
}

/* Returns false if it was marked already. */
static bool mark(const void *interned)
{
	bool *is_marked = dict_value(container_of(interned, struct dict_entry, key));
	bool was_marked = *is_marked;

	*is_marked = true;
	return !was_marked;
}

void names_keep_text(const char *text)
{
	if (text && *text)
		mark(text);
}

void names_keep_task(const struct task *task)
{
	if (!task || task == &no_task || !mark(task))
		return;
	names_keep_text(task->comm);
	names_keep_text(task->cgroup);
	names_keep_text(task->container);
}

void names_keep_origin(const struct origin *origin)
{
	if (!origin || !mark(origin))
		return;
	names_keep_text(origin->cgroup);
	names_keep_text(origin->container);
	names_keep_task(origin->dirtier);
	names_keep_task(origin->initiator);
	names_keep_text(origin->path);
	names_keep_text(origin->destination);
	names_keep_text(origin->limit);
	names_keep_task(origin->other);
	names_keep_text(origin->kernel_stack);
	names_keep_text(origin->user_stack);
}

void names_keep_event(const struct event *event)
{
	names_keep_task(event->task);
	names_keep_origin(event->origin);
}

static bool take_mark(struct dict_entry *entry, void *context)
{
	bool *is_marked = dict_value(entry);
	bool was_marked = *is_marked;

	(void)context;
	*is_marked = false;
	return was_marked;
}

void names_sweep(struct names *names)
{
	dict_retain(&names->texts, take_mark, NULL);
	dict_retain(&names->tasks, take_mark, NULL);
	dict_retain(&names->origins, take_mark, NULL);
	names->memory_after_sweep = names_memory(names);
}

void names_free(struct names *names)
{
	dict_free(&names->texts);
	dict_free(&names->tasks);
	dict_free(&names->origins);
}
