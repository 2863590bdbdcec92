/* The table of reports, and which of them a command line names. */
#pragma once

#include "analyze/report.h"

/* It ends in NULL, and the first is the default. */
extern const struct report *const reports[];

/* NULL when there is none. */
const struct report *report_named(const char *word);

/* Where the report's name is, or 0. argp cannot tell, because it needs that report's options first.
 */
int catalog_find(int argc, char **argv);

/* Fails for a first word that is no trace either, and so may be a report's name with a slip in it.
 */
int catalog_check_word(const char *word, struct error *err);
