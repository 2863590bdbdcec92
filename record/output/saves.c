#include "record/output/saves.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "common/program.h"
#include "format/model/limits.h"
#include "format/native/frame.h"
#include "format/reading/file_names.h"

struct old_save {
	unsigned number;
	uint64_t size;
};

char *saves_base(const char *base, unsigned number)
{
	return number == 1 ? alloc_string(base) : alloc_printf("%s-%u", base, number);
}

static char *path_of(const char *base, unsigned number)
{
	scoped_free char *numbered = saves_base(base, number);

	return member_path(numbered, STREAM_ALL);
}

void saves_read_header(const byte_vec *start, struct trace_info *header)
{
	struct frame frame;
	struct error ignored;

	if (start->count >= FRAME_HEADER_SIZE && frame_decode(start->at, &frame) &&
	    frame.type == FRAME_HEAD && frame.body_size <= start->count - FRAME_HEADER_SIZE)
		fields_read(&trace_info_fields,
			    (struct cursor){ .at = start->at + FRAME_HEADER_SIZE,
					     .left = frame.body_size },
			    header, &ignored);
}

/* What it takes on disk, or 0 unless it was saved under this number. A cut, a link or a new name is
 * someone's own.
 */
static uint64_t size_of_save(const char *path, unsigned number)
{
	scoped_fd int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	scoped(trace_info_free) struct trace_info header = { 0 };
	scoped(bytes_free) byte_vec start = { 0 };
	struct stat status;
	struct frame frame;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    read(fd, bytes_extend(&start, FRAME_HEADER_SIZE), FRAME_HEADER_SIZE) !=
		    FRAME_HEADER_SIZE ||
	    !frame_decode(start.at, &frame) || frame.body_size > LIMIT_FRAME_BODY ||
	    read(fd, bytes_extend(&start, frame.body_size), frame.body_size) != frame.body_size)
		return 0;
	saves_read_header(&start, &header);
	return header.save == number ? MAX(status.st_size, status.st_blocks * 512) : 0;
}

/* 0 unless the file has the name of a save. */
static unsigned number_of(const char *file, const char *name)
{
	size_t size = strlen(name);

	if (strncmp(file, name, size) != 0)
		return 0;

	unsigned long number = file[size] == '-' ? strtoul(file + size + 1, NULL, 10) : 1;
	scoped_free char *expected = path_of(name, number);
	return number < INT_MAX && !strcmp(file, expected) ? number : 0;
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(((const struct old_save *)left)->number,
		       ((const struct old_save *)right)->number);
}

unsigned saves_make_room(const char *base, uint64_t limit, uint64_t coming)
{
	scoped_free char *copy = alloc_string(base);
	const char *name = strrchr(base, '/') ? strrchr(base, '/') + 1 : base;
	DIR *folder = opendir(dirname(copy));
	VEC(struct old_save) saves = { 0 };
	uint64_t used = coming;
	unsigned last = 0;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		unsigned number = number_of(entry->d_name, name);
		scoped_free char *path = path_of(base, number);
		uint64_t size = number ? size_of_save(path, number) : 0;

		if (!size)
			continue;
		*vec_add(&saves) = (struct old_save){ number, size };
		last = MAX(last, number);
		used += size;
	}
	if (folder)
		closedir(folder);

	vec_sort(&saves, by_number);
	for (size_t i = 0; i < saves.count && used > limit; i++) {
		scoped_free char *path = path_of(base, saves.at[i].number);

		if (unlink(path)) {
			program_say("warning: cannot remove %s: %s", path, strerror(errno));
			continue;
		}
		program_say("removed %s, the oldest save", path);
		used -= saves.at[i].size;
	}
	vec_free(&saves);
	return last + 1;
}
