/* What every file needs: small macros, scope guards and allocation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define BLKTAPE_VERSION "0.2.0"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define printf_like(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

#define scoped(release) __attribute__((cleanup(release)))
#define scoped_free scoped(free_indirect)
#define scoped_fd scoped(close_indirect)
#define scoped_input scoped(fclose_indirect) /* not for output, whose errors it would drop */

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_indirect(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void fclose_indirect(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t sub_saturating(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/*
 * Every size that comes from input is checked against a limit first, so a failed allocation means
 * that the machine is out of memory. These abort then, and never return NULL.
 */
void *allocated(void *result) __attribute__((returns_nonnull));
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
/* Zeroes that are used at random: in huge pages, if it is large. */
void *alloc_table(size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *text) __attribute__((returns_nonnull));
char *alloc_printf(const char *format, ...) printf_like(1) __attribute__((returns_nonnull));

#define alloc_one(type) ((type *)alloc_zeroed(1, sizeof(type)))

#define SWAP(a, b)                                                                                 \
	do {                                                                                       \
		__auto_type swapped = (a);                                                         \
		(a) = (b);                                                                         \
		(b) = swapped;                                                                     \
	} while (0)

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}
