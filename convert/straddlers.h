/* The I/Os in flight where a cut begins. That shows only at their end, so a pass goes ahead. */
#pragma once

#include "scan/scan.h"

/* Fills `found` for scan.straddlers. */
int straddlers_find(const string_vec *traces, const struct filter *filter, struct dict *found,
		    struct error *err);
