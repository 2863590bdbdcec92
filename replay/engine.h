/* Issues jobs and collects them: through io_uring where it can, else through the workers. */
#pragma once

#include <liburing.h>

#include "replay/buffers.h"
#include "replay/options.h"
#include "replay/workers.h"

#define DEPTH_LIMIT 1024

struct engine {
	struct io_uring ring;
	bool has_ring, has_fixed_buffers;
	struct workers *workers;
	struct job *unsent[DEPTH_LIMIT];
	size_t unsent_count;
	uint64_t requests; /* about as many as the kernel has made of the jobs in the ring */
};

/* Free it even if this fails. */
int engine_init(struct engine *engine, enum engine_choice choice, const struct buffers *buffers,
		struct error *err);
void engine_free(struct engine *engine);

/* It goes at the next engine_send() at the latest. */
int engine_add(struct engine *engine, struct job *job, struct error *err);
int engine_send(struct engine *engine, struct error *err);

/* A completed job, or NULL. */
struct job *engine_reap(struct engine *engine);

/* Until a job completes, a signal comes, or `timeout` has passed. */
void engine_wait(struct engine *engine, uint64_t timeout);
