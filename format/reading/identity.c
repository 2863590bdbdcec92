#include "format/reading/identity.h"

#include <fcntl.h>
#include <xxhash.h>

#include "format/classic/record.h"
#include "format/model/limits.h"
#include "format/native/frame.h"

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH64(text ? text : "", text ? strlen(text) : 0, seed);
}

/* A recorder reads the clocks once, as it starts. */
uint64_t identity_of_flight(const struct trace_info *header)
{
	if (!header->save)
		return 0;
	return hash_text(header->boot_id, header->anchor_time) | 1;
}

static struct file_identity identify_native(int fd, const struct frame *frame)
{
	scoped(trace_info_free) struct trace_info header = { 0 };
	scoped_free uint8_t *body = alloc_zeroed(frame->body_size + 1, 1);
	struct error ignored;

	if (pread(fd, body, frame->body_size, FRAME_HEADER_SIZE) != frame->body_size ||
	    fields_read(&trace_info_fields, (struct cursor){ .at = body, .left = frame->body_size },
			&header, &ignored) < 0)
		return (struct file_identity){ .content = CONTENT_OTHER };
	return (struct file_identity){ .content = CONTENT_NATIVE,
				       .stream = header.stream,
				       .segment = header.segment,
				       .save = header.save,
				       .set = hash_text(header.id, 0),
				       .flight = identity_of_flight(&header) };
}

struct file_identity identity_of_file(const char *path)
{
	struct stat status;
	bool is_regular = !stat(path, &status) && S_ISREG(status.st_mode);
	scoped_fd int fd = is_regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	uint8_t start[MAX(FRAME_HEADER_SIZE, CLASSIC_V2_SIZE)] = { 0 };
	ssize_t size = read(fd, start, sizeof(start));
	struct classic_layout layout = classic_layout(start);
	struct frame frame;

	if (size >= FRAME_HEADER_SIZE && frame_decode(start, &frame) && frame.type == FRAME_HEAD &&
	    frame.body_size <= LIMIT_FRAME_BODY)
		return identify_native(fd, &frame);
	if (layout.size && size >= layout.size)
		return (struct file_identity){ .content = CONTENT_CLASSIC,
					       .stream = classic_parse(start, layout).cpu };
	return (struct file_identity){ .content = size ? CONTENT_OTHER : CONTENT_EMPTY };
}

bool identity_fits_name(struct file_identity identity, struct member_name name)
{
	return identity.content == CONTENT_EMPTY ||
	       (identity.content == name.family && identity.stream == name.stream &&
		identity.segment == name.segment);
}
