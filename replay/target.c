#include "replay/target.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "common/system.h"
#include "replay/contents.h"
#include "replay/guard.h"

static uint64_t queue_setting(const struct replay_target *target, const char *name)
{
	static const char *const places[] = { "queue", "../queue" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		scoped_free char *line =
			system_read_line("/sys/dev/block/%u:%u/%s/%s", major(target->stat.st_rdev),
					 minor(target->stat.st_rdev), places[i], name);

		if (line && strtoul(line, NULL, 10))
			return strtoul(line, NULL, 10);
	}
	return UINT32_MAX;
}

/* 0 before Linux 6.1, whose headers are the first to name it. */
static unsigned direct_alignment(int fd)
{
	const unsigned wanted = 0x2000; /* STATX_DIOALIGN */
	const size_t offset = 0x9c;	/* of stx_dio_offset_align */
	struct statx file = { 0 };
	uint32_t alignment;

	statx(fd, "", AT_EMPTY_PATH, wanted, &file);
	memcpy(&alignment, (const char *)&file + offset, sizeof(alignment));
	return alignment;
}

static int measure(struct replay_target *target, const struct options *options, struct error *err)
{
	int block_size = 0, is_read_only = 0;

	target->size = target->stat.st_size;
	target->largest_request = target->queue_depth = UINT32_MAX;
	if (!target->is_device) {
		target->block_size = MAX(direct_alignment(target->fd), 512);
		return 0;
	}
	if (ioctl(target->fd, BLKGETSIZE64, &target->size) ||
	    ioctl(target->fd, BLKSSZGET, &block_size) || ioctl(target->fd, BLKROGET, &is_read_only))
		return fail_errno(err, "cannot measure %s", target->path);
	target->block_size = block_size;
	target->largest_request = queue_setting(target, "max_sectors_kb") * KIB;
	target->queue_depth = queue_setting(target, "nr_requests");
	return options->write && is_read_only
		       ? fail(err, EROFS, "%s is read-only; leave out --write", target->path)
		       : 0;
}

static int confine(struct replay_target *target, const struct options *options, struct error *err)
{
	if (options->offset % target->block_size)
		return fail(err, EINVAL,
			    "%s has blocks of %s, so --offset must be a multiple of that",
			    target->path, text_size(target->block_size).text);
	if (options->offset > target->size || options->size > target->size - options->offset)
		return fail(err, ENOSPC,
			    "%s holds %s bytes, and --offset and --size reach past that",
			    target->path, text_count(target->size).text);
	target->start = options->offset;
	target->size = options->size ?: target->size - options->offset;
	return 0;
}

int target_open(struct replay_target *target, const char *path, const struct options *options,
		const stat_vec *inputs, struct error *err)
{
	*target = (struct replay_target){ .path = path, .fd = -1 };
	if (stat(path, &target->stat))
		return fail_errno(err, "cannot open %s", path);
	target->is_device = S_ISBLK(target->stat.st_mode);
	if (!target->is_device && !S_ISREG(target->stat.st_mode))
		return fail(err, EINVAL, "%s is neither a block device nor a file", path);
	vec_for_each(input, inputs)
		if (input->st_dev == target->stat.st_dev && input->st_ino == target->stat.st_ino)
			return fail(err, EINVAL, "%s is the trace; name another target", path);
	if (options->write)
		TRY(guard_check(path, &target->stat, inputs, err));

	/* O_EXCL also keeps anyone from mounting it meanwhile. */
	int mode = (options->write && !options->dry_run ? O_RDWR : O_RDONLY) |
		   (options->write && target->is_device ? O_EXCL : 0);
	target->fd = open(path, mode | O_DIRECT | O_CLOEXEC);
	if (target->fd < 0 && errno == EBUSY)
		return fail(err, EBUSY,
			    "%s or a partition of it is mounted, swap, or held by dm, md or "
			    "another program",
			    path);
	if (target->fd < 0)
		return fail_errno(err, "cannot open %s for direct I/O", path);
	TRY(measure(target, options, err));
	TRY(confine(target, options, err));
	return options->write && !options->force ? contents_check(path, target->is_device, err) : 0;
}

void target_close(struct replay_target *target)
{
	close_indirect(&target->fd);
}
