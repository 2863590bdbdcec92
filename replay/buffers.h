/* Memory for the data: one area that all reads share, and fresh random bytes for each write. */
#pragma once

#include "common/vec.h"

struct buffers {
	char *memory;
	size_t size, read_size, used, lent;
	VEC(char *) spare[64]; /* by the logarithm of their size */
	uint64_t random;
};

void buffers_init(struct buffers *buffers, size_t largest, bool for_writes);
void buffers_free(struct buffers *buffers);

/* NULL when there is no room until some come back. */
char *buffers_take_random(struct buffers *buffers, size_t size);
void buffers_give_back(struct buffers *buffers, char *buffer, size_t size);

/* Whether a sector is of the random data that some replay has written. */
bool buffers_could_write(const uint8_t *data, size_t size);
