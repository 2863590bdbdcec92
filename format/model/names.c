#include "format/model/names.h"

const char no_name[] = "";
const struct task no_task = { .comm = no_name, .cgroup = no_name };
const struct origin no_origin = {
	.cgroup = no_name,
	.path = no_name,
	.kernel_stack = no_name,
	.user_stack = no_name,
};

const char *names_text(struct names *names, const char *text, size_t size)
{
	size = strnlen(text, size);
	return size ? dict_add(&names->texts, text, size)->key : no_name;
}

const struct task *names_task(struct names *names, const struct task *task)
{
	return (const struct task *)dict_add(&names->tasks, task, sizeof(*task))->key;
}

const struct origin *names_origin(struct names *names, const struct origin *origin)
{
	return (const struct origin *)dict_add(&names->origins, origin, sizeof(*origin))->key;
}

size_t names_memory(const struct names *names)
{
	return names->texts.memory + names->tasks.memory + names->origins.memory;
}

void names_free(struct names *names)
{
	dict_free(&names->texts);
	dict_free(&names->tasks);
	dict_free(&names->origins);
}
