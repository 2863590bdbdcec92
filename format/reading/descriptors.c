#include "format/reading/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>

/* The rest is for outputs, and for the program that uses our library. */
#define SHARE_OF_LIMIT 4

static atomic_uint_fast64_t kept_open;

static bool may_keep_another(void)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && kept_open < limit.rlim_cur / SHARE_OF_LIMIT;
}

struct descriptor *descriptor_adopt(int fd, const struct stat *status, const char *path)
{
	struct descriptor *descriptor = alloc_one(struct descriptor);

	*descriptor = (struct descriptor){ fd, NULL, status->st_dev, status->st_ino, .users = 1 };
	if (path && S_ISREG(status->st_mode) && status->st_nlink && !may_keep_another())
		descriptor->path = realpath(path, NULL);
	if (descriptor->path) {
		close(fd);
		descriptor->fd = -1;
	} else {
		kept_open++;
	}
	return descriptor;
}

void descriptor_release(struct descriptor *descriptor)
{
	if (!descriptor || --descriptor->users)
		return;
	if (descriptor->fd >= 0) {
		close(descriptor->fd);
		kept_open--;
	}
	free(descriptor->path);
	free(descriptor);
}

ssize_t descriptor_read_at(const struct descriptor *descriptor, void *place, size_t size,
			   uint64_t offset)
{
	if (descriptor->fd >= 0)
		return pread(descriptor->fd, place, size, (off_t)offset);

	scoped_fd int fd = open(descriptor->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;
	if (status.st_dev == descriptor->device && status.st_ino == descriptor->inode)
		return pread(fd, place, size, (off_t)offset);
	errno = ESTALE;
	return -1;
}
