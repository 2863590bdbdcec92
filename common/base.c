#include "common/base.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

void *allocated(void *result)
{
	if (!result) {
		fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
		abort();
	}
	return result;
}

void *alloc_zeroed(size_t count, size_t size)
{
	return allocated(calloc(count ? count : 1, size));
}

void *alloc_table(size_t size)
{
	const size_t huge_page = 2 * MIB;

	if (size % huge_page)
		return alloc_zeroed(1, size);

	void *table = allocated(aligned_alloc(huge_page, size));
	madvise(table, size, MADV_HUGEPAGE);
	return memset(table, 0, size);
}

char *alloc_string(const char *text)
{
	return allocated(strdup(text));
}

char *alloc_printf(const char *format, ...)
{
	char *text;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return allocated(length < 0 ? NULL : text);
}
