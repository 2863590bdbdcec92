/* A large table of NUL-ended texts, kept compressed. A program's names can take hundreds of MiB. */
#pragma once

#include "common/vec.h"

#define PACKED_TEXT_LIMIT 500

/* Start from zeroes. */
struct packed_texts {
	byte_vec packed;
	u32_vec block_ends;
};

/* Adds `size` bytes from a file, and gives the place of the first. Past `budget` bytes it adds no
 * more. */
uint64_t packed_texts_add(struct packed_texts *texts, int fd, uint64_t offset, uint64_t size,
			  size_t budget);

/* Its first line, which lasts until the next call. NULL if it is empty, or was not added. */
const char *packed_texts_find(const struct packed_texts *texts, uint64_t place);

void packed_texts_free(struct packed_texts *texts);
