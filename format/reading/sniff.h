/* What a file is, from its first bytes. */
#pragma once

#include "format/reading/input.h"

struct dialect;

enum content {
	CONTENT_EMPTY,
	CONTENT_NATIVE,
	CONTENT_CLASSIC,
	CONTENT_TEXT,
	CONTENT_ARCHIVE,
	CONTENT_UNSURE, /* text that is like a trace, but needs --from or cannot be read right */
	CONTENT_OTHER,
};

/*
 * Returns an `enum content`, and from then on a compressed input gives its unpacked bytes. For
 * the last two, `err` says what the file is and what to do. `*dialect` is what the user has said
 * that any text is, or NULL; for CONTENT_TEXT it is set.
 */
int sniff(struct input *input, const struct dialect **dialect, struct error *err);

/* The same without unpacking. Whatever is packed is CONTENT_ARCHIVE. */
int sniff_as_it_is(struct input *input, const struct dialect **dialect, struct error *err);

/* NULL for content that is no trace. */
const struct source_format *format_of_content(enum content content);

/* For a trace that must be converted before it can be read: what it is, and what to do. Else NULL.
 */
const char *sniff_other_form(const struct input *input);
