#include "common/phrase.h"

#include <stdarg.h>
#include <stdio.h>

void facts_printf(struct facts *facts, const char *name, bool is_known, const char *format, ...)
{
	va_list args;

	facts->values.value_size = sizeof(char *);

	char **value = dict_slot(&facts->values, name, strlen(name));
	free(*value);
	*value = NULL;
	va_start(args, format);
	if (is_known && vasprintf(value, format, args) < 0)
		*value = allocated(NULL);
	va_end(args);
}

void facts_free(struct facts *facts)
{
	dict_for_each(entry, &facts->values)
		free(*(char **)dict_value(entry));
	dict_free(&facts->values);
}

static bool add_fact(byte_vec *text, const struct facts *facts, const char **pattern)
{
	bool is_shown = **pattern != '?';
	const char *name = *pattern + !is_shown;
	size_t size = strcspn(name, "}");
	char *const *value = dict_get(&facts->values, name, size);

	*pattern = name + size + 1;
	if (value && *value && is_shown)
		bytes_append(text, *value, strlen(*value));
	return value && *value;
}

/* Up to the end of one choice. Returns whether its facts are known. */
static bool add_choice(byte_vec *text, const struct facts *facts, const char **pattern)
{
	bool is_whole = true;

	while (!strchr("|]", **pattern)) {
		char next = *(*pattern)++;

		if (next == '{')
			is_whole &= add_fact(text, facts, pattern);
		else if (next != '[')
			*vec_add(text) = next;
		for (bool has_chosen = false; next == '[' || next == '|'; next = *(*pattern)++) {
			size_t before = text->count;

			if (add_choice(text, facts, pattern) && !has_chosen)
				has_chosen = true;
			else
				text->count = before;
		}
	}
	return is_whole;
}

char *phrase_of(const struct facts *facts, const char *pattern)
{
	byte_vec text = { 0 };

	if (add_choice(&text, facts, &pattern))
		*vec_add(&text) = '\0';
	else
		vec_free(&text);
	return (char *)text.at;
}
