/* For a report that is to be shared: the whole trace without its names, in a temporary file. */
#pragma once

#include "scan/filter.h"

/*
 * `traces` then names the copy, and `filter` selects the same in it by pseudonyms. Sets `*damaged`
 * if the original is.
 */
int redacted_copy_make(string_vec *traces, struct filter *filter, bool *damaged, struct error *err);
