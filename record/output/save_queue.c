#include "record/output/save_queue.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/program.h"
#include "common/text.h"
#include "format/native/writer.h"
#include "record/output/saves.h"

/* Each try fills a disk that is short of room for a moment, so they grow rarer. */
#define FIRST_PAUSE NS_PER_S
#define LONGEST_PAUSE (30 * NS_PER_S)

/* All that its thread touches. */
struct save {
	const struct destination *destination;
	struct trace_info info;
	segment_vec segments;
	uint64_t stop_time;
	char *temporary;

	/* Of one try. */
	unsigned number;
	FILE *file;
	pthread_t thread;
	bool has_thread;
	atomic_bool is_done;
	int result;
	struct error err;
};

static int open_save(void *context, unsigned stream, FILE **file, const char **name,
		     struct error *err)
{
	struct save *save = context;
	int fd = destination_create(save->temporary, err);

	(void)stream;
	TRY(fd);
	*file = save->file = allocated(fdopen(fd, "w"));
	*name = save->destination->base;
	return 0;
}

static int write_segments(struct save *save, struct error *err)
{
	struct writer *writer;
	int result = writer_create(
		&save->info,
		&(struct writer_output){ .open = open_save, .context = save, .save = save->number },
		&writer, err);

	vec_for_each(segment, &save->segments)
		if (result >= 0)
			result = writer_add_segment(writer, &(*segment)->bytes, err);
	if (result >= 0)
		result = writer_finish(writer, save->stop_time, err);
	if (result >= 0 && fsync(fileno(save->file)))
		result = fail_errno(err, "cannot write %s", save->destination->base);
	writer_destroy(writer);
	return result;
}

/* To free: its path. Another file may have taken its number meanwhile. */
static char *give_name(struct save *save, struct error *err)
{
	const char *base = save->destination->base;

	for (;; save->number = saves_free_number(base, save->number + 1)) {
		char *path = saves_path(base, save->number);

		if (!renameat2(AT_FDCWD, save->temporary, AT_FDCWD, path, RENAME_NOREPLACE) ||
		    (errno == EINVAL && !link(save->temporary, path)))
			return path;

		int result = fail_errno(err, "cannot create %s", path);
		free(path);
		if (result != -EEXIST)
			return NULL;
	}
}

/* Only then does a new name outlast a crash. Some filesystems have nothing to sync. */
static bool sync_folder(const char *folder)
{
	scoped_fd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && (!fsync(fd) || errno == EINVAL);
}

static int try_save(struct save *save, struct error *err)
{
	const struct destination *destination = save->destination;
	const char *base = destination->base;

	save->number =
		saves_free_number(base, destination->saves_limit ? saves_last_number(base) + 1 : 1);
	TRY(write_segments(save, err));

	scoped_free char *path = give_name(save, err);
	if (!path)
		return -EIO;
	if (sync_folder(destination->folder) && destination->saves_limit)
		saves_remove_oldest(base, destination->saves_limit, save->number);
	program_say("saved the last %s to %s",
		    text_duration(save->stop_time - save->info.start_time).text, path);
	return 0;
}

static void *run_try(void *context)
{
	struct save *save = context;

	save->result = try_save(save, &save->err);
	if (save->file) {
		fclose(save->file);
		unlink(save->temporary);
	}
	save->file = NULL;
	save->is_done = true;
	return NULL;
}

void save_queue_add(struct save_queue *queue, const struct trace_info *info,
		    struct segment *const *segments, size_t count, uint64_t stop_time)
{
	struct save *save = *vec_add(&queue->saves) = alloc_one(struct save);

	for (size_t i = 0; i < count; i++)
		(*vec_add(&save->segments) = segments[i])->users++;
	trace_info_copy(info, &save->info);
	trace_info_new_id(&save->info);
	save->info.start_time = segments[0]->start_time;
	save->stop_time = stop_time;
	save->destination = queue->destination;
	save->temporary = alloc_printf("%s/.blktape-%s", queue->destination->folder, save->info.id);
}

uint64_t save_queue_memory(const struct save_queue *queue, uint64_t position)
{
	uint64_t memory = 0, counted_until = 0;

	vec_for_each(save, &queue->saves)
		vec_for_each(segment, &(*save)->segments)
			if ((*segment)->position >= counted_until &&
			    (*segment)->position < position) {
				memory += (*segment)->bytes.count;
				counted_until = segment_end(*segment);
			}
	return memory;
}

static void await_try(struct save *save)
{
	if (save->has_thread)
		pthread_join(save->thread, NULL);
	save->has_thread = false;
}

static void remove_first(struct save_queue *queue)
{
	struct save *save = queue->saves.at[0];

	await_try(save);
	segments_release(&save->segments);
	trace_info_free(&save->info);
	free(save->temporary);
	free(save);
	memmove(queue->saves.at, queue->saves.at + 1, --queue->saves.count * sizeof(void *));
}

static void end_try(struct save_queue *queue, uint64_t now)
{
	struct save *save = queue->saves.at[0];

	await_try(save);
	if (save->result >= 0) {
		remove_first(queue);
		queue->pause = 0;
		return;
	}
	save->is_done = false;
	queue->pause = MIN(MAX(2 * queue->pause, FIRST_PAUSE), LONGEST_PAUSE);
	queue->next_try = now + queue->pause;
	program_say("warning: %s; the save stays in memory, and is tried again within %s",
		    save->err.text, text_duration(queue->pause).text);
}

static void begin_try(struct save *save)
{
	int refusal = pthread_create(&save->thread, NULL, run_try, save);

	save->has_thread = !refusal;
	if (refusal) {
		save->result =
			fail(&save->err, refusal, "cannot start a thread: %s", strerror(refusal));
		save->is_done = true;
	}
}

void save_queue_tend(struct save_queue *queue, uint64_t now)
{
	if (queue->saves.count && queue->saves.at[0]->is_done)
		end_try(queue, now);
	if (queue->saves.count && !queue->saves.at[0]->has_thread && now >= queue->next_try)
		begin_try(queue->saves.at[0]);
}

int save_queue_finish(struct save_queue *queue, struct error *err)
{
	int result = 0;

	for (; queue->saves.count; remove_first(queue)) {
		struct save *save = queue->saves.at[0];

		await_try(save);
		if (!save->is_done || save->result < 0)
			run_try(save);
		if (save->result < 0) {
			result = save->result;
			*err = save->err;
		}
	}
	return result;
}

void save_queue_free(struct save_queue *queue)
{
	while (queue->saves.count)
		remove_first(queue);
	vec_free(&queue->saves);
}
