/* blktape-parse's -f formats. */
#include "format/model/names.h"
#include "parse/template.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped_free char *format = alloc_printf("%.*s", (int)size, size ? (const char *)data : "");
	scoped(trace_info_free) struct trace_info info = { .anchor_wall = size % 2 * NS_PER_S };
	scoped(threads_free) struct threads threads = { 0 };
	scoped(bytes_free) byte_vec out = { 0 };
	struct template *template = NULL;
	struct error err;

	trace_info_device(&info, UINT32_MAX, &err);
	if (template_compile(format, &template, &err) >= 0)
		for (unsigned kind = EVENT_QUEUE; kind <= EVENT_REMAP; kind++) {
			uint64_t large = UINT64_MAX >> 4 * (kind - 1);
			struct event event = { .kind = kind,
					       .time = large,
					       .sector = large,
					       .value = large,
					       .bytes = large,
					       .flags = large,
					       .task = &no_task };

			template_print(template,
				       &(struct line){ &event, &info,
						       threads_find(&threads, &no_task), large,
						       large },
				       &out);
		}
	template_destroy(template);
	return 0;
}
