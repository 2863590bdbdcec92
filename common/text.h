/* Names from a trace as harmless text, and numbers as people read them. */
#pragma once

#include "common/base.h"

/*
 * A copy to free, in valid UTF-8. Bytes that are not UTF-8 become \xNN, and so do those of
 * characters that cannot be printed.
 */
char *text_printable(const char *text) __attribute__((returns_nonnull));

/* The same, but it keeps ASCII control characters, for formats that escape those themselves. */
char *text_unicode(const char *text) __attribute__((returns_nonnull));

/* Printable ASCII, which needs no escapes and takes a column a byte. */
bool text_is_plain(const char *text);

/* Whether its first `size` bytes do, in any letter case. */
bool text_ends_with(const char *text, size_t size, const char *suffix);

/* Whether an extended regular expression is found in the text, which may be NULL. */
bool text_matches(const char *text, const char *pattern);

/* A copy to free that is one short, plain part of a path. */
char *text_file_name(const char *text) __attribute__((returns_nonnull));

/* The terminal columns that printable text takes. */
int text_width(const char *text);

struct short_text {
	char text[48];
};

/* Three significant digits and a unit: "47.5 ms", "1.25 GiB". */
struct short_text text_duration(uint64_t ns);
struct short_text text_size(uint64_t bytes);

/* Three decimals: "47.516 ms". */
struct short_text text_exact_duration(uint64_t ns);

/* "1,234,567" */
struct short_text text_count(uint64_t count);

/* "2026-01-31T12:00:00.000000000Z", from nanoseconds since the epoch. */
struct short_text text_utc(uint64_t wall_ns);

/* "12:00:00" in local time, from the same. */
struct short_text text_time_of_day(uint64_t wall_ns);

/* "2026-01-31 12:00:00", likewise. */
struct short_text text_local_time(uint64_t wall_ns);
