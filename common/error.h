/* A failing function returns a negative errno and leaves a message for the user. */
#pragma once

#include <errno.h>

#include "common/base.h"

struct error {
	char text[1024];
};

void error_set(struct error *err, const char *format, ...) printf_like(2);

/* Appends ": " and errno's description to the message. Returns errno. */
int error_set_errno(struct error *err, const char *format, ...) printf_like(2);

static inline int error_code(int positive_errno)
{
	return positive_errno > 0 ? -positive_errno : -EIO;
}

#define fail(err, code, ...) (error_set(err, __VA_ARGS__), -(code))
#define fail_errno(err, ...) error_code(error_set_errno(err, __VA_ARGS__))

/* Returns from the caller when a step fails. */
#define TRY(step)                                                                                  \
	do {                                                                                       \
		int try_result = (step);                                                           \
		if (try_result < 0)                                                                \
			return try_result;                                                         \
	} while (0)
