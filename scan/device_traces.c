#include "scan/device_traces.h"

#include "format/reading/locate.h"
#include "format/reading/reader.h"

static bool has_device(const string_vec *files, const char *name)
{
	struct reader *reader = NULL;
	struct error ignored;
	bool has = locate_is_native(files->at[0]) &&
		   reader_open(files, &(struct reader_options){ 0 }, &reader, &ignored) >= 0 &&
		   device_named(&reader_info(reader)->devices, name, &ignored) >= 0;

	reader_close(reader);
	return has;
}

/* A file of the only such recording, to free; or NULL. */
static char *find_recording(char *folder, const char *device)
{
	scoped(traces_free) trace_vec recordings = { 0 };
	const char *found = NULL;
	struct error ignored;

	locate_recordings(&(string_vec){ .at = &folder, .count = 1 }, NULL, &recordings, &ignored);
	vec_for_each(files, &recordings) {
		if (!has_device(files, device))
			continue;
		if (found)
			return NULL;
		found = files->at[0];
	}
	return found ? alloc_string(found) : NULL;
}

void device_traces_resolve(string_vec *traces, struct filter *filter)
{
	bool selects = !filter->devices.count;

	vec_for_each(name, traces) {
		scoped(strings_free) string_vec paths = { 0 };
		struct error ignored;

		if (!access(*name, F_OK) || locate_trace(*name, NULL, &paths, &ignored) != -ENOENT)
			continue;

		struct member_name member = member_name_parse(*name);
		scoped_free char *base =
			allocated(strndup(*name, member.family == CONTENT_CLASSIC ? member.base_size
										  : strlen(*name)));
		const char *device = basename(base);
		scoped_free char *folder = alloc_printf("%.*s.", (int)(device - base), base);
		char *recording = find_recording(folder, device);

		if (!recording)
			continue;
		if (selects)
			*vec_add(&filter->devices) = alloc_string(device);
		free(*name);
		*name = recording;
	}
}
