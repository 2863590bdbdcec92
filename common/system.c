#include "common/system.h"

#include <ctype.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

char *system_read_line(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	scoped_input FILE *file = fopen(path, "re");
	if (!file)
		return NULL;

	char *line = NULL;
	ssize_t size = getline(&line, &(size_t){ 0 }, file);
	while (size > 0 && isspace((unsigned char)line[size - 1]))
		line[--size] = '\0';
	if (size > 0)
		return line;
	free(line);
	return NULL;
}

uint64_t system_read_number(const char *folder, const char *name)
{
	scoped_free char *line = system_read_line("%s/%s", folder, name);

	return line ? strtoull(line, NULL, 10) : 0;
}

char *system_find_sibling(const char *name)
{
	scoped_free char *own = realpath("/proc/self/exe", NULL);
	scoped_free char *beside = alloc_printf("%s/%s", own ? dirname(own) : "", name);

	return alloc_string(access(beside, X_OK) ? name : beside);
}

uint64_t system_random(void)
{
	uint64_t random;

	if (getentropy(&random, sizeof(random)))
		abort();
	return random;
}
