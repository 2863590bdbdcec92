/* Compressed files and archives, which libarchive unpacks as they are read. */
#pragma once

#include "format/reading/input.h"

/* Makes enough bytes available, and says whether they begin a compressed file or an archive. */
int input_is_packed(struct input *input, struct error *err);

/*
 * Before anything is consumed: from now on it gives the unpacked bytes. Returns 1 for an archive,
 * where those are of its first member, and 0 for a single file.
 */
int input_unpack(struct input *input, struct error *err);

/* The name of the member in hand, or NULL if that is no plain file. */
const char *input_member(const struct input *input);

/* False after the last. */
bool input_next_member(struct input *input);

/* A damaged or cut stream ends early. At the end, this says what was wrong; else it is NULL. */
const char *input_fault(const struct input *input);

/* For input.c. */
ssize_t packing_read(struct packing *packing, void *place, size_t size, struct error *err);
void packing_close(struct packing *packing);
