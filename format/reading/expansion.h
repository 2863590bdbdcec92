/* Supplies a chunk of a light recording, with the D and the C of each request in their places. */
#pragma once

#include "format/reading/merge.h"

/* Takes the batch's contents over. `last_id` counts the ids that it gives to derived events. */
void expansion_add(struct merge *merge, struct batch *stored, uint16_t order, uint32_t *last_id);
