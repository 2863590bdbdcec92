#include "replay/buffers.h"

#include "common/dict.h"

#define WRITE_AREA (64 * MIB)
#define HUGE_PAGE (2 * MIB)

/* Each with its inverse, modulo 2^64. */
#define FIRST_FACTOR 0x9e3779b97f4a7c15u
#define FIRST_INVERSE 0xf1de83e19937733du
#define SECOND_FACTOR 0xd6e8feb86659fd93u
#define SECOND_INVERSE 0xcfee444d8b59a89bu

static unsigned size_class(size_t size)
{
	return 64 - __builtin_clzll(MAX(size, 4 * KIB) - 1);
}

void buffers_init(struct buffers *buffers, size_t largest, bool for_writes)
{
	size_t read_size = roundup(MAX(largest, 1), HUGE_PAGE);
	size_t size =
		read_size + (for_writes ? MAX(WRITE_AREA, (size_t)1 << size_class(largest)) : 0);

	*buffers = (struct buffers){ alloc_table(size), size, read_size, read_size,
				     .random = hash_seed() };
}

void buffers_free(struct buffers *buffers)
{
	for (size_t i = 0; i < ARRAY_SIZE(buffers->spare); i++)
		vec_free(&buffers->spare[i]);
	free(buffers->memory);
}

/* A scrambled counter, so no two blocks are ever the same. */
static void fill(uint64_t *words, size_t count, uint64_t *counter)
{
	uint64_t first = *counter;

	for (size_t i = 0; i < count; i++) {
		uint64_t mixed = (first + i) * FIRST_FACTOR;

		mixed = (mixed ^ mixed >> 32) * SECOND_FACTOR;
		words[i] = mixed ^ mixed >> 32;
	}
	*counter += count;
}

static uint64_t counter_behind(const uint8_t *data)
{
	uint64_t word;

	memcpy(&word, data, sizeof(word));
	word = (word ^ word >> 32) * SECOND_INVERSE;
	return (word ^ word >> 32) * FIRST_INVERSE;
}

bool buffers_could_write(const uint8_t *data, size_t size)
{
	size_t last = size / sizeof(uint64_t) - 1;

	return counter_behind(data + last * sizeof(uint64_t)) == counter_behind(data) + last;
}

char *buffers_take_random(struct buffers *buffers, size_t size)
{
	unsigned class = size_class(size);
	size_t whole = (size_t)1 << class;
	char *buffer;

	if (!buffers->lent && !buffers->spare[class].count) {
		for (size_t i = 0; i < ARRAY_SIZE(buffers->spare); i++)
			buffers->spare[i].count = 0;
		buffers->used = buffers->read_size;
	}
	if (buffers->spare[class].count) {
		buffer = buffers->spare[class].at[--buffers->spare[class].count];
	} else if (buffers->used + whole <= buffers->size) {
		buffer = buffers->memory + buffers->used;
		buffers->used += whole;
	} else {
		return NULL;
	}
	buffers->lent++;
	fill((uint64_t *)buffer, size / sizeof(uint64_t), &buffers->random);
	return buffer;
}

void buffers_give_back(struct buffers *buffers, char *buffer, size_t size)
{
	*vec_add(&buffers->spare[size_class(size)]) = buffer;
	buffers->lent--;
}
