#include "analyze/tables/schema.h"

#define TEXT(name)                                                                                 \
	{                                                                                          \
#name, .unit = UNIT_TEXT                                                           \
	}
#define NUMBER(name)                                                                               \
	{                                                                                          \
#name, .unit = UNIT_SIGNED                                                         \
	}
#define FLAG(name)                                                                                 \
	{                                                                                          \
#name, .unit = UNIT_BOOL                                                           \
	}

static const struct column ledger[] = {
	TEXT(device),	NUMBER(start_ns), NUMBER(end_ns),    TEXT(subject),	TEXT(class),
	TEXT(comm),	TEXT(cgroup),	  TEXT(waker),	     NUMBER(count),	NUMBER(failed),
	NUMBER(bytes),	NUMBER(timed),	  NUMBER(queued_ns), NUMBER(served_ns), NUMBER(total_ns),
	NUMBER(max_ns), NUMBER(p50_ns),	  NUMBER(p99_ns),
};

static const struct column incidents[] = {
	TEXT(device), NUMBER(start_ns), NUMBER(end_ns),	  TEXT(kind),
	TEXT(comm),   TEXT(victims),	NUMBER(extra_ns), TEXT(trace),
};

static const struct column operations[] = {
	TEXT(device), NUMBER(start_ns),	   NUMBER(end_ns), NUMBER(operation_id), TEXT(operation),
	TEXT(comm),   NUMBER(pid),	   NUMBER(tid),	   TEXT(cgroup),	 TEXT(container),
	TEXT(file),   NUMBER(file_offset), NUMBER(bytes),  NUMBER(result),	 FLAG(is_async),
};

static const struct column waits[] = {
	TEXT(device),	       NUMBER(start_ns), NUMBER(end_ns),    NUMBER(operation_id),
	TEXT(reason),	       TEXT(comm),	 NUMBER(pid),	    NUMBER(tid),
	TEXT(cgroup),	       TEXT(waker),	 NUMBER(waker_tid), NUMBER(runnable_ns),
	TEXT(kernel_function),
};

static const struct column ios[] = {
	TEXT(device),	      NUMBER(start_ns), NUMBER(end_ns), NUMBER(operation_id),
	TEXT(class),	      TEXT(comm),	NUMBER(pid),	NUMBER(tid),
	TEXT(cgroup),	      TEXT(container),	TEXT(file),	FLAG(is_inferred),
	FLAG(is_passed_down), NUMBER(sector),	NUMBER(bytes),	NUMBER(queued_ns),
	NUMBER(served_ns),    NUMBER(total_ns), NUMBER(error),
};

static const struct column devices[] = {
	TEXT(device),	  TEXT(label),	   TEXT(model),	      NUMBER(bytes), FLAG(is_rotational),
	FLAG(is_stacked), TEXT(scheduler), TEXT(write_cache), TEXT(kernel),
};

#define SCHEMA(name)                                                                               \
	{                                                                                          \
#name, name, ARRAY_SIZE(name)                                                      \
	}

const struct table_schema schemas[TABLE_COUNT] = {
	SCHEMA(ledger), SCHEMA(incidents), SCHEMA(operations),
	SCHEMA(waits),	SCHEMA(ios),	   SCHEMA(devices),
};

static const char *type_of(const struct column *column)
{
	return column->unit == UNIT_TEXT   ? "STRING"
	       : column->unit == UNIT_BOOL ? "BOOLEAN"
					   : "BIGINT";
}

void schema_for_duckdb(FILE *out)
{
	for (const struct table_schema *table = schemas; table < schemas + TABLE_COUNT; table++) {
		fprintf(out,
			"CREATE VIEW %s AS FROM read_csv('%s/*/*/*.csv.gz', header = true, "
			"auto_detect = false,\n"
			"  hive_types = {host: 'STRING', day: 'DATE'}, columns = {",
			table->name, table->name);
		for (size_t i = 0; i < table->count; i++)
			fprintf(out, "%s'%s': '%s'", i ? ", " : "", table->columns[i].key,
				type_of(&table->columns[i]));
		fputs("});\n", out);
	}
}

void schema_for_spark(FILE *out)
{
	for (const struct table_schema *table = schemas; table < schemas + TABLE_COUNT; table++) {
		fprintf(out, "CREATE TEMPORARY VIEW %s (", table->name);
		for (size_t i = 0; i < table->count; i++)
			fprintf(out, "%s %s, ", table->columns[i].key, type_of(&table->columns[i]));
		fprintf(out,
			"host STRING, day DATE)\n  USING csv OPTIONS (path '%s', header 'true', "
			"escape '\"', mode 'FAILFAST');\n",
			table->name);
	}
}
