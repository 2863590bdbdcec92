#include "record/output/spool.h"

#include <pthread.h>

#include "common/list.h"
#include "record/output/destination.h"

/* Past this the recorder waits, its rings fill, and what they lose is counted. */
#define BACKLOG_LIMIT (16 * MIB)

enum task_kind {
	TASK_CREATE,
	TASK_WRITE,
	TASK_CLOSE,
	TASK_REMOVE
};

struct spool_task {
	struct list in_order;
	enum task_kind kind;
	struct spooled_file *file;
	size_t size;
	char data[];
};

struct spool {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_room;
	struct list tasks;
	size_t backlog;
	int result;
	enum spool_failure on_failure;
	bool is_ending;
};

static int write_all(int fd, const char *data, size_t size)
{
	for (ssize_t done; size; data += done, size -= done) {
		done = write(fd, data, size);
		if (done < 0)
			return error_code(errno);
	}
	return 0;
}

static int sync_and_close(struct spooled_file *file)
{
	int fd = file->fd;

	free(file);
	if (fd < 0)
		return 0;

	/* A pipe cannot be synced. */
	int result = fsync(fd) && errno != EINVAL ? error_code(errno) : 0;
	return close(fd) ? error_code(errno) : result;
}

static int perform(const struct spool_task *task, int earlier_result)
{
	struct error ignored;

	if (task->kind == TASK_CLOSE)
		return sync_and_close(task->file);
	if (earlier_result)
		return earlier_result;
	if (task->kind == TASK_REMOVE)
		return unlink(task->data) && errno != ENOENT ? error_code(errno) : 0;
	if (task->kind == TASK_WRITE)
		return write_all(task->file->fd, task->data, task->size);
	task->file->fd = destination_create(task->data, &ignored);
	return MIN(task->file->fd, 0);
}

static void *work(void *context)
{
	struct spool *spool = context;

	pthread_mutex_lock(&spool->lock);
	while (!spool->is_ending || !list_is_empty(&spool->tasks)) {
		if (list_is_empty(&spool->tasks)) {
			pthread_cond_wait(&spool->has_work, &spool->lock);
			continue;
		}

		struct spool_task *task =
			container_of(spool->tasks.next, struct spool_task, in_order);
		int earlier_result = spool->on_failure == SPOOL_STOPS ? spool->result : 0;
		list_remove(&task->in_order);
		pthread_mutex_unlock(&spool->lock);

		int result = perform(task, earlier_result);
		pthread_mutex_lock(&spool->lock);
		spool->result = earlier_result ? earlier_result : result;
		spool->backlog -= sizeof(*task) + task->size;
		free(task);
		pthread_cond_signal(&spool->has_room);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

struct spool *spool_create(enum spool_failure on_failure)
{
	struct spool *spool = alloc_one(struct spool);

	spool->on_failure = on_failure;
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->has_work, NULL);
	pthread_cond_init(&spool->has_room, NULL);
	list_init(&spool->tasks);
	errno = pthread_create(&spool->thread, NULL, work, spool);
	if (!errno)
		return spool;
	free(spool);
	return NULL;
}

void spool_destroy(struct spool *spool)
{
	if (!spool)
		return;
	pthread_mutex_lock(&spool->lock);
	spool->is_ending = true;
	pthread_cond_signal(&spool->has_work);
	pthread_mutex_unlock(&spool->lock);
	pthread_join(spool->thread, NULL);
	free(spool);
}

/* Then waits until no more than `backlog` is left. `task` may be NULL. */
static int submit(struct spool *spool, struct spool_task *task, size_t backlog)
{
	pthread_mutex_lock(&spool->lock);
	if (task) {
		list_append(&spool->tasks, &task->in_order);
		spool->backlog += sizeof(*task) + task->size;
		pthread_cond_signal(&spool->has_work);
	}
	while (spool->backlog > backlog)
		pthread_cond_wait(&spool->has_room, &spool->lock);

	int result = spool->result;
	pthread_mutex_unlock(&spool->lock);
	return result;
}

static int add_task(struct spool *spool, enum task_kind kind, struct spooled_file *file,
		    const void *data, size_t size)
{
	struct spool_task *task = allocated(malloc(sizeof(*task) + size));

	*task = (struct spool_task){ .kind = kind, .file = file, .size = size };
	memcpy(task->data, data, size);
	return submit(spool, task, BACKLOG_LIMIT);
}

void spool_create_file(struct spool *spool, struct spooled_file *file, const char *path)
{
	file->fd = -1;
	add_task(spool, TASK_CREATE, file, path, strlen(path) + 1);
}

int spool_write(struct spool *spool, struct spooled_file *file, const void *data, size_t size)
{
	return add_task(spool, TASK_WRITE, file, data, size);
}

void spool_sync_and_close(struct spool *spool, struct spooled_file *file)
{
	add_task(spool, TASK_CLOSE, file, "", 0);
}

void spool_remove(struct spool *spool, const char *path)
{
	add_task(spool, TASK_REMOVE, NULL, path, strlen(path) + 1);
}

int spool_wait(struct spool *spool)
{
	return submit(spool, NULL, 0);
}
