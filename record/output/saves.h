/* The files of a flight recorder: NAME.blktape, NAME-2.blktape and on. */
#pragma once

#include "format/model/info.h"

/* To free: the base name of the save with that number. */
char *saves_base(const char *base, unsigned number);

/*
 * Removes the oldest saves until `coming` more bytes fit within `limit`. Gives a number above
 * that of any save that there was.
 */
unsigned saves_make_room(const char *base, uint64_t limit, uint64_t coming);

/* From the first bytes of a trace. It stays empty if they hold no header. */
void saves_read_header(const byte_vec *start, struct trace_info *header);
