/* blktape-convert --to tables: recordings and histories as tables for DuckDB and Spark. */
#pragma once

#include "scan/filter.h"

/* Sets `*damaged` if any of them is. */
int tables_export(const string_vec *traces, const struct filter *filter, const char *folder,
		  bool *damaged, struct error *err);
