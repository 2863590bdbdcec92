/* The sums of one step of time, by the names that a trace stores. */
#pragma once

#include "format/model/names.h"
#include "format/model/sums.h"
#include "format/native/writer.h"

/* What follows the names in a row's key. */
struct step_place {
	uint32_t flags; /* FLAG_ISSUE for requests */
	uint16_t device;
	uint8_t subject, class;
};

/* Start from zeroes. */
struct step {
	struct dict rows; /* a struct step_row by its names and its place */
};

struct step_row {
	const char *comm, *cgroup, *container, *waker; /* within its key */
	struct step_place place;
	struct stored_sums sums;
};

/* The row's names may be anywhere. Once there are very many, it counts without them. */
void step_add(struct step *step, const struct step_row *row);

/* Folds all but the heaviest owners into one row for each place. */
void step_fold(struct step *step);

/* The names must last until the writer is flushed. */
int step_write(const struct step *step, uint64_t start, uint64_t end, struct names *names,
	       struct writer *writer, struct error *err);

static inline void step_free(struct step *step)
{
	dict_free(&step->rows);
}
