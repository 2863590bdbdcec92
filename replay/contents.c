#include "replay/contents.h"

#include <blkid/blkid.h>
#include <fcntl.h>

#include "format/reading/packing.h"
#include "replay/buffers.h"

#define SECTOR 512

static int refuse(const char *path, const char *what, const char *more, struct error *err)
{
	return fail(err, EEXIST,
		    "%s holds %s%s, which --write would destroy; add --force if you mean to", path,
		    what, more);
}

static int refuse_if_formatted(const char *path, struct error *err)
{
	blkid_probe probe = blkid_new_probe_from_filename(path);
	const char *type = "something";
	int result = 0;

	if (!probe)
		return fail_errno(err, "cannot look at what %s holds", path);
	blkid_probe_enable_partitions(probe, true);
	if (blkid_do_safeprobe(probe) != 1) {
		bool is_table = blkid_probe_lookup_value(probe, "TYPE", &type, NULL) &&
				!blkid_probe_lookup_value(probe, "PTTYPE", &type, NULL);

		result = refuse(path, type, is_table ? " partitions" : "", err);
	}
	blkid_free_probe(probe);
	return result;
}

static bool is_blank(const uint8_t *data, size_t size)
{
	return !*data && !memcmp(data, data + 1, size - 1);
}

static int refuse_any_data(const char *path, struct error *err)
{
	scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
	scoped_free uint8_t *data = alloc_zeroed(MIB, 1);
	ssize_t size = 0;

	for (off_t at = 0; (at = lseek(fd, at, SEEK_DATA)) >= 0; at += size) {
		size = pread(fd, data, MIB, at);
		if (size <= 0)
			return size ? fail_errno(err, "cannot look at what %s holds", path) : 0;
		for (ssize_t done = 0; done < size; done += SECTOR)
			if (!is_blank(data + done, MIN(SECTOR, size - done)) &&
			    (size - done < SECTOR || !buffers_could_write(data + done, SECTOR)))
				return refuse(path, "data", "", err);
		posix_fadvise(fd, at, size, POSIX_FADV_DONTNEED);
	}
	return errno == ENXIO ? 0 : fail_errno(err, "cannot look at what %s holds", path);
}

/* A spare disk is seldom blank, so only what begins like a file counts. */
static int refuse_image_of_file(const char *path, struct error *err)
{
	scoped(input_close) struct input input = { 0 };
	size_t text = 0;

	TRY(input_open(&input, path, err));

	int packer = input_packer(&input, err);
	TRY(packer);
	while (text < MIN(input_available(&input), SECTOR) &&
	       (input_data(&input)[text] >= ' ' || strchr("\t\r\n", input_data(&input)[text] ?: 1)))
		text++;
	if (text == SECTOR && memchr(input_data(&input), '\n', input_available(&input)))
		return refuse(path, "text", "", err);
	return packer ? refuse(path, "an archive", "", err) : 0;
}

int contents_check(const char *path, bool is_device, struct error *err)
{
	TRY(refuse_if_formatted(path, err));
	return is_device ? refuse_image_of_file(path, err) : refuse_any_data(path, err);
}
