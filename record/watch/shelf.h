/* The files of a history. A thread writes them, and what its disk will not take waits in memory. */
#pragma once

#include <stdio.h>

#include "common/error.h"

struct shelf;
struct shelved;

/* Tells the number of the last segment that is there, or 0. */
int shelf_open(const char *folder, uint64_t size, struct shelf **shelf, uint64_t *last_segment,
	       struct error *err);

/* Gives its disk a moment for what is left. Takes NULL too. */
void shelf_close(struct shelf *shelf);

struct shelved *shelf_add(struct shelf *shelf, uint64_t segment, bool is_of_minutes);
FILE *shelved_stream(const struct shelved *file);
void shelved_close(struct shelved *file);

/* After a flush. */
void shelf_wake(struct shelf *shelf);
