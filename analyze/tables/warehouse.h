/*
 * The folder of an export. A file holds one device's rows of one table, host and day, and its name
 * has the span of time that they cover. A row that such a span already covers is not written again.
 */
#pragma once

#include "analyze/tables/schema.h"
#include "common/dict.h"
#include "common/error.h"
#include "track/window.h"

#define NS_PER_DAY (86400 * NS_PER_S)

/* Start from zeroes. Times are those of the wall clock. */
struct warehouse {
	char *folder, *host;
	struct short_text recording; /* how the names of its files end */
	int lock;
	struct dict shelves; /* of the host in hand, by table, day and device */
	string_vec drafts, final_names;
	uint64_t drafts_made, written[TABLE_COUNT], known[TABLE_COUNT];
	byte_vec line;
	char *first_partition;
	int result; /* of the first row that has failed */
	struct error err;
};

/* Close it even if this fails. */
int warehouse_open(struct warehouse *warehouse, const char *folder, struct error *err);
void warehouse_close(struct warehouse *warehouse);

/* The rows between these two appear only at the second, in whole files. */
void warehouse_begin(struct warehouse *warehouse, const char *host, const char *recording);
int warehouse_commit(struct warehouse *warehouse, struct error *err);

/* `span` is what the row stands for. It belongs to the day on which that ends. */
void warehouse_add(struct warehouse *warehouse, enum table_name table, const char *device,
		   struct span span, const struct cell *cells);

/* The rows so far say nothing of the time from here to the next. */
void warehouse_break(struct warehouse *warehouse, enum table_name table);

/* The next moment at which what the ledger covers of that device begins or ends, or UINT64_MAX. */
uint64_t warehouse_next_edge(struct warehouse *warehouse, const char *device, uint64_t after);

/* Gives each table a file, and writes the statements for the engines. */
int warehouse_finish(struct warehouse *warehouse, struct error *err);
