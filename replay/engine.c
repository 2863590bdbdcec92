#include "replay/engine.h"

#include <poll.h>
#include <sys/syscall.h>

#include "common/program.h"
#include "common/system.h"
#include "replay/target.h"

/* Of Linux 5.15. Debian 11 has neither its name nor liburing's call for it. */
#define REGISTER_MOST_WORKERS 19

int engine_init(struct engine *engine, enum engine_choice choice, const struct buffers *buffers,
		struct error *err)
{
	int result = choice == ENGINE_THREADS
			     ? 0
			     : io_uring_queue_init(2 * DEPTH_LIMIT, &engine->ring, 0);

	engine->workers = workers_create();
	if (result < 0 && choice == ENGINE_URING)
		return fail(err, ENOTSUP, "io_uring is not available: %s; use --engine threads",
			    strerror(-result));
	if (result < 0)
		program_say("io_uring is not available (%s), so threads are used",
			    strerror(-result));
	engine->has_ring = choice != ENGINE_THREADS && !result;
	if (engine->has_ring) {
		/* With these the kernel makes one bio of an I/O, however large it is. */
		engine->has_fixed_buffers = !io_uring_register_buffers(
			&engine->ring, &(struct iovec){ buffers->memory, buffers->size }, 1);
		syscall(SYS_io_uring_register, engine->ring.ring_fd, REGISTER_MOST_WORKERS,
			(unsigned[]){ DEPTH_LIMIT / 4, 0 }, 2);
	}
	return 0;
}

void engine_free(struct engine *engine)
{
	if (engine->has_ring)
		io_uring_queue_exit(&engine->ring);
	workers_destroy(engine->workers);
}

static uint64_t requests_of(const struct job *job)
{
	return 1 + sub_saturating(job->bytes, 1) / job->target->largest_request;
}

static void prepare_transfer(struct engine *engine, struct job *job, struct io_uring_sqe *entry)
{
	bool is_write = job->operation == OP_WRITE;
	int opcode = engine->has_fixed_buffers
			     ? (is_write ? IORING_OP_WRITE_FIXED : IORING_OP_READ_FIXED)
			     : (is_write ? IORING_OP_WRITE : IORING_OP_READ);

	io_uring_prep_rw(opcode, entry, job->target->fd, job->buffer, job->bytes, job->offset);
	entry->rw_flags = is_write && job->is_fua ? RWF_DSYNC : 0;
	/*
	 * io_uring first tries without waiting, and the device would see a bio that must wait
	 * twice.
	 */
	if (requests_of(job) > 1 || engine->requests > job->target->queue_depth)
		entry->flags |= IOSQE_ASYNC;
}

int engine_add(struct engine *engine, struct job *job, struct error *err)
{
	if (!engine->has_ring || job->operation > OP_FLUSH)
		return workers_submit(engine->workers, job)
			       ? 0
			       : fail(err, EAGAIN, "cannot start a thread");

	struct io_uring_sqe *entry = io_uring_get_sqe(&engine->ring);
	engine->requests += requests_of(job);
	if (job->operation == OP_FLUSH || job->flushes_first)
		io_uring_prep_fsync(entry, job->target->fd, IORING_FSYNC_DATASYNC);
	if (job->flushes_first) {
		/* If it fails, so does what is linked to it. */
		entry->flags |= IOSQE_IO_LINK;
		io_uring_sqe_set_data(entry, NULL);
		entry = io_uring_get_sqe(&engine->ring);
	}
	if (job->operation != OP_FLUSH)
		prepare_transfer(engine, job, entry);
	io_uring_sqe_set_data(entry, job);
	engine->unsent[engine->unsent_count++] = job;
	return 0;
}

int engine_send(struct engine *engine, struct error *err)
{
	if (!engine->unsent_count)
		return 0;

	uint64_t now = clock_now(CLOCK_MONOTONIC);
	while (engine->unsent_count)
		engine->unsent[--engine->unsent_count]->issued_at = now;
	while (io_uring_sq_ready(&engine->ring)) {
		int result = io_uring_submit(&engine->ring);

		if (result < 0 && result != -EINTR && result != -EAGAIN)
			return fail(err, EIO, "io_uring refuses the I/O: %s", strerror(-result));
	}
	return 0;
}

struct job *engine_reap(struct engine *engine)
{
	for (struct io_uring_cqe *completion;
	     engine->has_ring && !io_uring_peek_cqe(&engine->ring, &completion);) {
		struct job *job = io_uring_cqe_get_data(completion);
		int result = completion->res;

		io_uring_cqe_seen(&engine->ring, completion);
		if (!job)
			continue;
		job->result = result;
		job->completed_at = clock_now(CLOCK_MONOTONIC);
		engine->requests -= requests_of(job);
		return job;
	}
	return workers_reap(engine->workers);
}

void engine_wait(struct engine *engine, uint64_t timeout)
{
	struct pollfd watched[] = {
		{ .fd = workers_fd(engine->workers), .events = POLLIN },
		{ .fd = engine->has_ring ? engine->ring.ring_fd : -1, .events = POLLIN },
	};
	struct timespec limit = timespec_of(timeout);

	ppoll(watched, ARRAY_SIZE(watched), &limit, NULL);
}
