/*
 * timed_disk FOLDER SETTINGS: serves FOLDER/disk from memory, as slowly as the file SETTINGS says
 * at that moment. A loop device with direct I/O makes it a disk.
 */
#define FUSE_USE_VERSION 312
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/system.h"

#define DISK_SIZE (3072 * MIB)
#define MOST_CHANNELS 64

/* Times are in nanoseconds. The spacing is the least between two requests. */
static const volatile struct {
	uint64_t request, mebibyte, flush, paused_until, spacing, channels;
} * settings;

static char *contents;

static void take_time(uint64_t cost)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static uint64_t busy_until[MOST_CHANNELS], last_start;
	uint64_t *channel = busy_until, now = clock_now(CLOCK_MONOTONIC);

	pthread_mutex_lock(&lock);
	for (uint64_t *other = busy_until;
	     other < busy_until + MIN(settings->channels, MOST_CHANNELS); other++)
		channel = *other < *channel ? other : channel;
	last_start = MAX(MAX(now, settings->paused_until), last_start + settings->spacing);
	*channel = MAX(*channel, last_start) + cost;

	struct timespec end = timespec_of(*channel);
	pthread_mutex_unlock(&lock);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

static int transfer(void *to, const void *from, size_t size, off_t offset)
{
	if (offset + size > DISK_SIZE)
		return -EIO;
	memcpy(to, from, size);
	take_time(settings->request + settings->mebibyte * size / MIB);
	return (int)size;
}

static int on_read(const char *path, char *data, size_t size, off_t offset,
		   struct fuse_file_info *file)
{
	(void)path, (void)file;
	return transfer(data, contents + offset, size, offset);
}

static int on_write(const char *path, const char *data, size_t size, off_t offset,
		    struct fuse_file_info *file)
{
	(void)path, (void)file;
	return transfer(contents + offset, data, size, offset);
}

static int on_sync(const char *path, int is_of_data, struct fuse_file_info *file)
{
	(void)path, (void)is_of_data, (void)file;
	take_time(settings->flush);
	return 0;
}

static int on_stat(const char *path, struct stat *status, struct fuse_file_info *file)
{
	(void)file;
	*status = (struct stat){ .st_mode = path[1] ? S_IFREG | 0600 : S_IFDIR | 0700,
				 .st_nlink = 1,
				 .st_size = DISK_SIZE };
	return !path[1] || !strcmp(path, "/disk") ? 0 : -ENOENT;
}

static void *on_start(struct fuse_conn_info *connection, struct fuse_config *config)
{
	config->direct_io = true;
	connection->congestion_threshold = connection->max_background = 128;
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = { .init = on_start,
							   .getattr = on_stat,
							   .read = on_read,
							   .write = on_write,
							   .fsync = on_sync };
	char *words[] = { argv[0], argv[1], "-o", "max_threads=128", NULL };

	if (argc != 3)
		return 2;
	settings = mmap(NULL, sizeof(*settings), PROT_READ, MAP_SHARED, open(argv[2], O_RDONLY), 0);
	contents = mmap(NULL, DISK_SIZE, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (settings == MAP_FAILED || contents == MAP_FAILED)
		return 1;
	prctl(PR_SET_TIMERSLACK, 1);
	return fuse_main(ARRAY_SIZE(words) - 1, words, &operations, NULL);
}
