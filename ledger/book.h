/* A book is the sums of one subject under one key, such as bios by process. */
#pragma once

#include "common/distribution.h"
#include "format/model/names.h"
#include "format/model/sums.h"
#include "ledger/ranking.h"
#include "ledger/slow_spans.h"

/* What the names of a row's key are. */
enum owner_key {
	OWNER_NONE,
	OWNER_PROGRAM,	 /* command name, cgroup, and the command name of a wait's waker */
	OWNER_PARTY,	 /* the same, with marks; see name_party() */
	OWNER_COMM,	 /* command name */
	OWNER_PROCESS,	 /* the same, with the pid */
	OWNER_RESIDENT,	 /* the same, and its container or else its cgroup */
	OWNER_CGROUP,	 /* its path */
	OWNER_CONTAINER, /* name and short id */
	OWNER_FILE,	 /* path, and the container in which that has its meaning */
	OWNER_STACK, /* command name, kernel stack, user stack; nothing without a stack counts */
};

/* In the flags of an OWNER_PARTY's key. Below them is the call that a wait was in. */
enum party_mark {
	MARK_CALL = 0xff,
	MARK_SELECTED = 1 << 8,
	MARK_INFERRED = 1 << 9,
	MARK_KERNEL = 1 << 10,
};

/* On a stack of devices, one I/O appears on several. */
enum layers {
	ALL_LAYERS,
	TOP_LAYER,
	BOTTOM_LAYER,
};

#define SECTOR_ROWS 48

/* It starts fine, and halves its detail whenever a sector lies beyond it. */
struct sector_map {
	unsigned shift;
	uint32_t bios[SECTOR_ROWS];
};

/* Its key's class is an enum io_class, a kind of call or an enum wait_reason. */
struct row {
	struct ranked ranked;
	struct figures sums;
	bool has_dirtier; /* its owner is known only for having dirtied a file */
	uint32_t threads; /* of its requests: a bit for each, which some may share */

	/* Where the book asks for them. The pointers are NULL while there is nothing. */
	struct distribution *histogram;
	struct sector_map *sectors;
	struct slowest slowest, failed;
	struct owner example; /* of an OWNER_PARTY: whose the slowest was */
	uint64_t example_time;
};

struct book;

struct book_plan {
	enum subject subject;
	enum layers layers;

	enum owner_key owner;
	bool by_device, by_class, by_flags, by_step;

	/* What it keeps beside the counts. */
	bool has_bytes, has_times, has_sectors;
	bool has_flight;		  /* needs steps */
	unsigned slow_spans;		  /* for each row */
	enum timing timing;		  /* of the histogram */
	uint64_t (*scale)(uint64_t time); /* what the histogram counts; NULL for no histogram */

	/* Past the budget, the lighter half of the owners folds into `others`. 0 for no limit. */
	size_t budget;
	uint64_t (*weigh)(const struct row *row,
			  const struct book *book); /* or NULL, for the count */
	unsigned weighing;			    /* for that function */
};

struct book {
	struct book_plan plan;
	struct ranking rows;
	struct ranking others; /* keyed without an owner */
	bool has_folded;
	bool *stops_at_folding; /* may be NULL */
	struct book *first;	/* of its ledger, which may have the totals to weigh a row by */
	struct names ids;	/* of containers */
	const char *last_cgroup, *last_id;
};

#define book_for_each(each, ranking)                                                               \
	dict_for_each(each##_entry, &(ranking)->rows)                                              \
		for (struct row * (each) = dict_value(each##_entry); (each); (each) = NULL)

/* The scale that keeps times within 1%. */
uint64_t scale_fine(uint64_t time);

struct book *book_create(const struct book_plan *plan);
void book_clear(struct book *book);
void book_keep_names(struct book *book);

/* Zeroes for one that it lacks. */
const struct row *book_row(struct book *book, struct ranking_key key);

/* Adds the rows to which `place` agrees, each in the step that it leaves in `*step`. */
void book_add(struct book *into, const struct book *from,
	      bool (*place)(int64_t *step, const void *context), const void *context);

void row_add(struct row *sum, const struct row *more, size_t slow_spans);
void row_free(struct row *row);

static inline void row_offer_example(struct row *row, struct owner owner, uint64_t time)
{
	if (time != NO_TIME && (time > row->example_time || !row->example.task)) {
		row->example = owner;
		row->example_time = time;
	}
}

static inline const struct distribution *row_histogram(const struct row *row)
{
	static const struct distribution empty;

	return row->histogram ? row->histogram : &empty;
}

/* Until a row has at least 2^shift sectors. */
void sector_map_coarsen(struct sector_map *map, unsigned shift);
