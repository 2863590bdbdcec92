#include "analyze/page/glossary.h"

/* Quotes, a comma and a line's end. */
#define NAME_OVERHEAD 4

int glossary_number(struct glossary *glossary, const char *name)
{
	size_t size = strlen(name);
	const struct dict_entry *known = dict_find(&glossary->names, name, size);

	if (known)
		return (int)known->index;
	if (size + NAME_OVERHEAD > glossary->room)
		return NOT_IN_GLOSSARY;
	glossary->room -= size + NAME_OVERHEAD;
	return (int)dict_add(&glossary->names, name, size)->index;
}

void glossary_show(const struct glossary *glossary, struct view *view)
{
	view_list(view, "names");
	dict_for_each(entry, &glossary->names)
		view_string(view, NULL, entry->key);
	view_close(view);
}

void glossary_free(struct glossary *glossary)
{
	dict_free(&glossary->names);
}
