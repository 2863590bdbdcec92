/* A history has only sums. The detail of an incident is in one of the saves beside it. */
#pragma once

#include "analyze/report.h"

/* To free: the first save that holds the beginning of that span of the history; or NULL. */
char *save_of_incident(const struct analysis *analysis, struct span span);
