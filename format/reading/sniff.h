/* What a file is, from its first bytes. */
#pragma once

#include "format/reading/input.h"
#include "format/reading/terms.h"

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
