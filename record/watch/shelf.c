#include "record/watch/shelf.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/file.h>

#include "common/program.h"
#include "common/system.h"
#include "format/reading/candidates.h"
#include "format/reading/identity.h"
#include "format/reading/keeper.h"
#include "record/output/destination.h"

#define MOST_WAITING (16 * MIB)
#define PATIENCE_SECONDS 5

/* Of the size. Then a day of seconds goes with a month of minutes. */
#define EIGHTHS_FOR_SECONDS 5

struct shelved {
	struct shelf *shelf;
	char *path;
	FILE *stream; /* NULL once it is closed */
	byte_vec waiting;
	bool is_cut; /* memory could not hold the rest */

	/* The thread's own. */
	int fd;
	byte_vec taken;
};

struct shelf {
	char *folder, *base;
	uint64_t size;
	int lock_fd;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct shelved *) files; /* oldest first */
	size_t waiting;
	bool is_woken, is_closing, has_failed;
};

static char *path_of(const struct shelf *shelf, uint64_t segment, bool is_of_minutes)
{
	return is_of_minutes ? alloc_printf("%s/.minutes-%" PRIu64, shelf->folder, segment)
			     : member_segment_path(shelf->base, segment);
}

static void list_segments(const struct shelf *shelf, u64_vec *numbers)
{
	scoped(candidates_free) struct candidates found = { 0 };

	candidates_find_members(shelf->base, CONTENT_NATIVE, &found);
	vec_for_each(path, &found.ranked[RANK_NATIVE]) {
		struct member_name name = member_name_parse(*path);

		if (name.segment && identity_fits_name(identity_of_file(*path), name))
			*vec_add(numbers) = name.segment;
	}
	vec_sort(numbers, compare_numbers);
}

static uint64_t disk_use(const char *path)
{
	struct stat status;

	return stat(path, &status)
		       ? 0
		       : MAX((uint64_t)status.st_blocks * 512, (uint64_t)status.st_size);
}

/* The newest segments stay as they are, then come those in minutes, and the oldest go. */
static void make_room(const struct shelf *shelf)
{
	u64_vec numbers = { 0 };
	uint64_t used = shelf->size / 32; /* for the segment in hand to grow */

	list_segments(shelf, &numbers);
	for (size_t i = numbers.count; i-- > 0;) {
		scoped_free char *seconds = path_of(shelf, numbers.at[i], false);
		scoped_free char *minutes = path_of(shelf, numbers.at[i], true);
		bool is_old = i + 1 < numbers.count;

		if (is_old && used + disk_use(seconds) + disk_use(minutes) >
				      shelf->size / 8 * EIGHTHS_FOR_SECONDS)
			rename(minutes, seconds);
		used += disk_use(seconds) + disk_use(minutes);
		if (is_old && used > shelf->size) {
			unlink(seconds);
			unlink(minutes);
		}
	}
	vec_free(&numbers);
}

/* Returns how much it has written. */
static size_t write_taken(struct shelved *file)
{
	struct shelf *shelf = file->shelf;
	struct error err;

	if (file->fd < 0) {
		make_room(shelf);
		file->fd = destination_create(file->path, &err);
	}

	ssize_t written = file->fd < 0 ? -1 : write(file->fd, file->taken.at, file->taken.count);
	if (written < 0 && !shelf->has_failed)
		program_say("warning: cannot write %s: %s; the history waits in memory", file->path,
			    strerror(file->fd < 0 ? -file->fd : errno));
	shelf->has_failed = written < 0;
	if (written <= 0)
		return 0;
	file->taken.count -= written;
	memmove(file->taken.at, file->taken.at + written, file->taken.count);
	return written;
}

/* With the lock, which it lets go of meanwhile. */
static void write_files(struct shelf *shelf)
{
	for (size_t i = 0; i < shelf->files.count;) {
		struct shelved *file = shelf->files.at[i];
		bool is_closed = !file->stream;

		if (file->waiting.count)
			bytes_append(&file->taken, file->waiting.at, file->waiting.count);
		file->waiting.count = 0;
		pthread_mutex_unlock(&shelf->lock);

		size_t written = file->taken.count ? write_taken(file) : 0;
		bool is_done = is_closed && !file->taken.count;
		if (is_done) {
			fdatasync(file->fd);
			close_indirect(&file->fd);
		}
		pthread_mutex_lock(&shelf->lock);
		shelf->waiting -= written;
		if (file->taken.count)
			return;
		if (!is_done) {
			i++;
			continue;
		}
		memmove(shelf->files.at + i, shelf->files.at + i + 1,
			(--shelf->files.count - i) * sizeof(void *));
		bytes_free(&file->waiting);
		bytes_free(&file->taken);
		free(file->path);
		free(file);
	}
}

static void *run(void *context)
{
	struct shelf *shelf = context;

	pthread_mutex_lock(&shelf->lock);
	for (bool is_last = false; !is_last;) {
		while (!shelf->is_woken)
			pthread_cond_wait(&shelf->changed, &shelf->lock);
		shelf->is_woken = false;
		is_last = shelf->is_closing;
		write_files(shelf);
	}
	pthread_mutex_unlock(&shelf->lock);
	return NULL;
}

int shelf_open(const char *folder, uint64_t size, struct shelf **opened, uint64_t *last_segment,
	       struct error *err)
{
	struct shelf *shelf = alloc_one(struct shelf);
	u64_vec numbers = { 0 };

	*shelf = (struct shelf){ alloc_string(folder),
				 alloc_printf("%s/history", folder),
				 size,
				 open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	if (flock(shelf->lock_fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(err, EBUSY,
			    "another watch keeps its history in %s; choose another folder with -D",
			    folder);
	keeper_announce(shelf->lock_fd);
	list_segments(shelf, &numbers);
	*last_segment = numbers.count ? numbers.at[numbers.count - 1] : 0;
	vec_free(&numbers);

	scoped_free char *orphan = path_of(shelf, *last_segment + 1, true);
	unlink(orphan);
	errno = pthread_create(&shelf->thread, NULL, run, shelf);
	if (errno)
		return fail_errno(err, "cannot start a thread");
	*opened = shelf;
	return 0;
}

void shelf_wake(struct shelf *shelf)
{
	pthread_mutex_lock(&shelf->lock);
	shelf->is_woken = true;
	pthread_cond_signal(&shelf->changed);
	pthread_mutex_unlock(&shelf->lock);
}

void shelf_close(struct shelf *shelf)
{
	struct timespec deadline =
		timespec_of(clock_now(CLOCK_REALTIME) + PATIENCE_SECONDS * NS_PER_S);

	if (!shelf)
		return;
	pthread_mutex_lock(&shelf->lock);
	shelf->is_closing = true;
	pthread_mutex_unlock(&shelf->lock);
	shelf_wake(shelf);
	if (pthread_timedjoin_np(shelf->thread, NULL, &deadline) || shelf->files.count) {
		program_say("warning: the end of the history could not be written to %s",
			    shelf->folder);
		return;
	}
	close_indirect(&shelf->lock_fd);
	vec_free(&shelf->files);
	free(shelf->folder);
	free(shelf->base);
	free(shelf);
}

static ssize_t take_bytes(void *cookie, const char *data, size_t size)
{
	struct shelved *file = cookie;
	struct shelf *shelf = file->shelf;

	pthread_mutex_lock(&shelf->lock);
	if (!file->is_cut && shelf->waiting > MOST_WAITING) {
		file->is_cut = true;
		program_say("warning: the history that waits for its disk has filled its memory, "
			    "so %s lacks the rest",
			    file->path);
	}
	if (!file->is_cut) {
		bytes_append(&file->waiting, data, size);
		shelf->waiting += size;
	}
	pthread_mutex_unlock(&shelf->lock);
	return (ssize_t)size;
}

struct shelved *shelf_add(struct shelf *shelf, uint64_t segment, bool is_of_minutes)
{
	struct shelved *file = alloc_one(struct shelved);

	*file = (struct shelved){ shelf, path_of(shelf, segment, is_of_minutes), .fd = -1 };
	file->stream =
		allocated(fopencookie(file, "w", (cookie_io_functions_t){ .write = take_bytes }));
	pthread_mutex_lock(&shelf->lock);
	*vec_add(&shelf->files) = file;
	pthread_mutex_unlock(&shelf->lock);
	return file;
}

FILE *shelved_stream(const struct shelved *file)
{
	return file->stream;
}

void shelved_close(struct shelved *file)
{
	struct shelf *shelf = file->shelf;

	fclose(file->stream);
	pthread_mutex_lock(&shelf->lock);
	file->stream = NULL;
	pthread_mutex_unlock(&shelf->lock);
}
