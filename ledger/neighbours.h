/* Who else had I/O on a device within a span, by process and file. */
#pragma once

#include "track/spans.h"
#include "track/tracker.h"

/* No padding: it is hashed as bytes. Its names belong to the reader. */
struct neighbour_key {
	const char *comm, *cgroup, *container, *path;
	uint32_t pid, device;
};

struct neighbour {
	struct neighbour_key key;
	struct spans busy;
	uint64_t ios, bytes;
	double load; /* see io_load() */
	bool is_inferred;
	bool is_passed_down; /* so a device below has the same I/O again */
};

/* The work that an I/O is for its device within a span, in bytes. */
double io_load(const struct io *io, struct span bounds);

/* Its entry in a dictionary of them, or NULL if that is full. */
struct neighbour *neighbours_count_io(struct dict *neighbours, const struct io *io);

/* The same, with its time and its load within the span. False if the dictionary is full. */
bool neighbours_add_io(struct dict *neighbours, const struct io *io, struct span bounds);

void neighbour_keep_names(const struct neighbour *neighbour);
void neighbours_free(struct dict *neighbours);
