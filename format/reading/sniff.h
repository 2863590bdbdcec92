/* What a file is, from its first bytes. */
#pragma once

#include "format/reading/input.h"

enum content {
	CONTENT_EMPTY,
	CONTENT_NATIVE,
	CONTENT_CLASSIC,
	CONTENT_OTHER,
};

/* Returns an `enum content`. For CONTENT_OTHER, `err` says what the file is and what to do. */
int sniff(struct input *input, struct error *err);

/* NULL for content that cannot be read. */
const struct source_format *format_of_content(enum content content);
