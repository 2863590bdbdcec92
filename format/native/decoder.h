/* Turns a chunk's body back into events. */
#pragma once

#include "format/model/batch.h"
#include "format/model/info.h"
#include "format/model/names.h"
#include "format/native/frame.h"

struct decoder;

/* Names go into `names`, and devices that are new into `info`. */
struct decoder *decoder_create(struct trace_info *info, struct names *names);
void decoder_destroy(struct decoder *decoder);

/*
 * Fills an empty batch. -EBADMSG for a malformed chunk,
 * -ENOTSUP for one that needs a newer release, -E2BIG past a limit.
 */
int decoder_run(struct decoder *decoder, const struct frame *frame, const uint8_t *body,
		struct batch *batch, struct error *err);

/* Whether the last chunk may have had an EVENT_REQUEST. */
bool decoder_had_requests(const struct decoder *decoder);
