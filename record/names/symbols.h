/* Function names by address, of the kernel or of one program or library. */
#pragma once

#include "common/error.h"
#include "common/vec.h"
#include "record/names/packed_texts.h"

#define BUILD_ID_SIZE 20

struct symbol {
	uint64_t address;
	uint32_t size;
	uint32_t name; /* an offset into the names */
};

/* Start from zeroes. A file's addresses are offsets into it. */
struct symbols {
	VEC(struct symbol) sorted;
	byte_vec names;			  /* the kernel's */
	struct packed_texts packed_names; /* a file's */
};

int symbols_read_kernel(struct symbols *symbols, struct error *err);

/* Also looks for its separate debugging file. `build_id` stays zeroes if it has none. */
void symbols_read_elf(struct symbols *symbols, int fd, uint8_t build_id[static BUILD_ID_SIZE]);
void symbols_free(struct symbols *symbols);

size_t symbols_memory(const struct symbols *symbols);

/* NULL when no function holds the address. It lasts until the next call. */
const char *symbols_find(const struct symbols *symbols, uint64_t address, uint64_t *offset);

/* Forty hexadecimal digits. */
void append_build_id(byte_vec *text, const uint8_t build_id[static BUILD_ID_SIZE]);
