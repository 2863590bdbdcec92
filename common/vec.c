#include "common/vec.h"

#include <stdarg.h>
#include <stdio.h>

void *vec_grow(void *elements, size_t *capacity, size_t wanted, size_t element_size)
{
	size_t grown = MAX(MAX(wanted, 2 * *capacity), 4);
	char *moved = allocated(reallocarray(elements, grown, element_size));

	memset(moved + *capacity * element_size, 0, (grown - *capacity) * element_size);
	*capacity = grown;
	return moved;
}

void strings_free(string_vec *strings)
{
	vec_for_each(string, strings)
		free(*string);
	vec_free(strings);
}

void bytes_printf(byte_vec *bytes, const char *format, ...)
{
	for (size_t room = 128;;) {
		va_list args;

		vec_reserve(bytes, bytes->count + room);
		va_start(args, format);
		size_t size = vsnprintf((char *)bytes->at + bytes->count, room, format, args);
		va_end(args);
		if (size < room) {
			bytes->count += size;
			return;
		}
		room = size + 1;
	}
}

int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
