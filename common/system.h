/* Small kernel files, clocks and randomness. */
#pragma once

#include <time.h>

#include "common/base.h"

/* The file's first line, to free; NULL when it cannot be read or is empty. */
char *system_read_line(const char *format, ...) printf_like(1);

/* The number in `folder`/`name`, or 0. */
uint64_t system_read_number(const char *folder, const char *name);

/* To free: the program of that name beside this one, or else its bare name for PATH. */
char *system_find_sibling(const char *name);

uint64_t system_random(void);

static inline uint64_t clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}
