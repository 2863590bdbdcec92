/* Turns one CPU's events into a chunk's body. */
#pragma once

#include <zstd.h>

#include "common/error.h"
#include "format/model/bytes.h"
#include "format/model/info.h"

struct event;
struct encoder;

/* What encoders that run on one thread can share. */
struct compressor {
	ZSTD_CCtx *zstd;
	byte_vec planes;
};

void compressor_free(struct compressor *compressor);

/* Events name their devices by index into `devices`. */
struct encoder *encoder_create(const device_vec *devices);
void encoder_destroy(struct encoder *encoder);

/*
 * Events come in time order. Their tasks and origins must last until encoder_finish(). Returns
 * true when the chunk is full.
 */
bool encoder_add(struct encoder *encoder, const struct event *event);

/* Marks the tasks and origins of the unfinished chunk; see names_sweep(). */
void encoder_keep_names(const struct encoder *encoder);

/* Appends the compressed body to `body`, and starts the next chunk. */
int encoder_finish(struct encoder *encoder, struct compressor *compressor, byte_vec *body,
		   struct error *err);
