#include "replay/workers.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "common/system.h"
#include "replay/target.h"

#define THREAD_LIMIT 256

struct workers {
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	struct list waiting, completed;
	size_t unfinished;
	atomic_bool has_completed;
	int signal;
	VEC(pthread_t) threads;
	bool is_ending;
};

static int64_t clear_range(const struct job *job)
{
	const struct replay_target *target = job->target;
	bool discards = job->operation == OP_DISCARD;

	if (target->is_device)
		return ioctl(target->fd, discards ? BLKDISCARD : BLKZEROOUT,
			     (uint64_t[]){ job->offset, job->bytes });
	return fallocate(target->fd,
			 FALLOC_FL_KEEP_SIZE |
				 (discards ? FALLOC_FL_PUNCH_HOLE : FALLOC_FL_ZERO_RANGE),
			 (off_t)job->offset, (off_t)job->bytes);
}

static int64_t perform(const struct job *job)
{
	struct iovec data = { job->buffer, job->bytes };
	int fd = job->target->fd;

	if (job->operation == OP_FLUSH || job->flushes_first) {
		int result = fdatasync(fd);

		if (result || job->operation == OP_FLUSH)
			return result;
	}
	if (job->operation == OP_READ)
		return preadv(fd, &data, 1, (off_t)job->offset);
	if (job->operation == OP_WRITE)
		return pwritev2(fd, &data, 1, (off_t)job->offset, job->is_fua ? RWF_DSYNC : 0);
	return clear_range(job) ? -1 : (int64_t)job->bytes;
}

static struct job *take_first(struct list *line)
{
	struct job *job =
		list_is_empty(line) ? NULL : container_of(line->next, struct job, in_line);

	if (job)
		list_remove(&job->in_line);
	return job;
}

static void *work(void *context)
{
	struct workers *workers = context;

	pthread_mutex_lock(&workers->lock);
	while (!workers->is_ending) {
		struct job *job = take_first(&workers->waiting);

		if (!job) {
			pthread_cond_wait(&workers->has_work, &workers->lock);
			continue;
		}
		pthread_mutex_unlock(&workers->lock);
		job->issued_at = clock_now(CLOCK_MONOTONIC);
		job->result = perform(job);
		if (job->result < 0)
			job->result = -errno;
		job->completed_at = clock_now(CLOCK_MONOTONIC);

		pthread_mutex_lock(&workers->lock);
		workers->unfinished--;
		list_append(&workers->completed, &job->in_line);
		if (!atomic_exchange(&workers->has_completed, true))
			eventfd_write(workers->signal, 1);
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

struct workers *workers_create(void)
{
	struct workers *workers = alloc_one(struct workers);

	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->has_work, NULL);
	list_init(&workers->waiting);
	list_init(&workers->completed);
	workers->signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return workers;
}

void workers_destroy(struct workers *workers)
{
	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->is_ending = true;
	pthread_cond_broadcast(&workers->has_work);
	pthread_mutex_unlock(&workers->lock);
	vec_for_each(thread, &workers->threads)
		pthread_join(*thread, NULL);
	vec_free(&workers->threads);
	close(workers->signal);
	free(workers);
}

bool workers_submit(struct workers *workers, struct job *job)
{
	pthread_t thread;

	pthread_mutex_lock(&workers->lock);
	if (workers->unfinished >= workers->threads.count &&
	    workers->threads.count < THREAD_LIMIT && !pthread_create(&thread, NULL, work, workers))
		*vec_add(&workers->threads) = thread;
	if (workers->threads.count) {
		workers->unfinished++;
		list_append(&workers->waiting, &job->in_line);
	}
	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->has_work);
	return workers->threads.count;
}

int workers_fd(const struct workers *workers)
{
	return workers->signal;
}

struct job *workers_reap(struct workers *workers)
{
	if (!workers->has_completed)
		return NULL;
	pthread_mutex_lock(&workers->lock);

	struct job *job = take_first(&workers->completed);
	if (list_is_empty(&workers->completed)) {
		eventfd_read(workers->signal, &(eventfd_t){ 0 });
		workers->has_completed = false;
	}
	pthread_mutex_unlock(&workers->lock);
	return job;
}
