#include "format/reading/file_names.h"

#include <inttypes.h>

#include "common/values.h"
#include "format/model/event.h"
#include "format/model/info.h"

static struct member_name parse_plain(const char *path)
{
	struct member_name name = { .family = CONTENT_OTHER };
	const char *dot = strrchr(path, '.');
	uint64_t cpu = NO_CPU, segment;

	if (dot && !strncasecmp(dot, ".seg", 4) &&
	    parse_number(dot + 4, 10, UINT64_MAX, &segment) &&
	    text_ends_with(path, dot - path, ".blktape"))
		return (struct member_name){ CONTENT_NATIVE, dot - path - strlen(".blktape"),
					     STREAM_ALL, .segment = segment };
	if (!dot || (strcasecmp(dot, ".host") != 0 && !parse_number(dot + 1, 10, NO_CPU - 2, &cpu)))
		return name;

	size_t size = dot - path;
	if (text_ends_with(path, size, ".blktape"))
		return (struct member_name){ CONTENT_NATIVE, size - strlen(".blktape"),
					     .stream = cpu };
	if (text_ends_with(path, size, ".blktrace") && cpu != NO_CPU)
		return (struct member_name){ CONTENT_CLASSIC, size - strlen(".blktrace"),
					     .stream = cpu };
	return name;
}

char *name_without_packer(const char *path)
{
	static const char *const packers[] = { ".gz", ".xz", ".zst", ".bz2" };
	size_t size = strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(packers); i++)
		if (text_ends_with(path, size, packers[i]))
			return allocated(strndup(path, size - strlen(packers[i])));
	return alloc_string(path);
}

struct member_name member_name_parse(const char *path)
{
	scoped_free char *plain = name_without_packer(path);

	return parse_plain(plain);
}

char *member_path(const char *base, unsigned stream)
{
	if (stream == STREAM_ALL)
		return alloc_printf("%s.blktape", base);
	if (stream == NO_CPU)
		return alloc_printf("%s.blktape.host", base);
	return alloc_printf("%s.blktape.%u", base, stream);
}

char *member_segment_path(const char *base, uint64_t segment)
{
	return alloc_printf("%s.blktape.seg%" PRIu64, base, segment);
}

char *member_base(const char *name)
{
	const char *dot = strrchr(name, '.');

	return allocated(strndup(name, dot && dot > name && !strcmp(dot, ".blktape")
					       ? (size_t)(dot - name)
					       : strlen(name)));
}
