/* The tables of an export. docs/fleet.md describes their columns. */
#pragma once

#include "common/view/cells.h"

enum table_name {
	TABLE_LEDGER,
	TABLE_INCIDENTS,
	TABLE_OPERATIONS,
	TABLE_WAITS,
	TABLE_IOS,
	TABLE_DEVICES,
	TABLE_COUNT,
};

struct table_schema {
	const char *name;
	const struct column *columns;
	size_t count;
};

extern const struct table_schema schemas[TABLE_COUNT];

/* The statements that make each table a view, when they are run in the export's folder. */
void schema_for_duckdb(FILE *out);
void schema_for_spark(FILE *out);
