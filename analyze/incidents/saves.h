/* A history has only sums. The detail of an incident is in one of the saves beside it. */
#pragma once

#include "analyze/report.h"

/* Of those files, a save that holds the beginning of that span of the wall clock; or NULL. */
const char *save_holding(const string_vec *paths, struct span wall);

/* To free: the save that such an incident of the history has triggered; or NULL. */
char *save_of_incident(const struct analysis *analysis, struct span span);
