#include "format/model/contents.h"

#include "format/model/kinds.h"

/* No completion has one of these categories. */
#define WITHOUT_COMPLETIONS (FLAG_QUEUE | FLAG_REQUEUE | FLAG_ISSUE | FLAG_NOTE | FLAG_DRIVER_DATA)

bool trace_holds_calls(const struct trace_info *info, unsigned kind)
{
	vec_for_each(operations, &info->operations)
		vec_for_each(held, &operations->kinds)
			if (*held == kind)
				return true;
	return false;
}

uint64_t trace_call_minimum(const struct trace_info *info)
{
	uint64_t minimum = 0;

	vec_for_each(operations, &info->operations)
		minimum = MAX(minimum, operations->minimum);
	return minimum;
}

void contents_declare(struct trace_info *info, bool has_paths)
{
	info->holds = HOLDS_DECLARATION | HOLDS_LOSSES | HOLDS_CGROUPS;
	if (!info->action_mask || info->action_mask & ~(uint64_t)WITHOUT_COMPLETIONS)
		info->holds |= HOLDS_COMPLETIONS;
	if (has_paths)
		info->holds |= HOLDS_PATHS;
}

static void add_ext4_operations(struct trace_info *info)
{
	struct recorded_operations *ext4 = vec_add(&info->operations);

	*ext4 = (struct recorded_operations){ .filesystem = alloc_string("ext4"),
					      .method = alloc_string(info->ext4_probes),
					      .minimum = info->ext4_threshold };
	if (strcmp(ext4->method, "tracepoints") != 0) {
		*vec_add(&ext4->kinds) = EVENT_FILE_READ;
		*vec_add(&ext4->kinds) = EVENT_FILE_WRITE;
		*vec_add(&ext4->kinds) = EVENT_FILE_OPEN;
	}
	*vec_add(&ext4->kinds) = EVENT_FILE_SYNC;
}

void contents_declare_ext4_syncs(struct trace_info *info, uint64_t minimum)
{
	info->ext4_probes = alloc_string("tracepoints");
	info->ext4_threshold = minimum;
	add_ext4_operations(info);
}

void contents_declare_operations(struct trace_info *info, const string_vec *types,
				 const char *method, const u64_vec *kinds, uint64_t minimum)
{
	info->ext4_probes = alloc_string(method);
	info->ext4_threshold = minimum;
	for (size_t i = 0; i < MAX(types->count, 1); i++) {
		struct recorded_operations *operations = vec_add(&info->operations);

		*operations = (struct recorded_operations){
			.filesystem = alloc_string(types->count ? types->at[i] : "any"),
			.method = alloc_string(method),
			.minimum = minimum,
		};
		vec_for_each(kind, kinds)
			*vec_add(&operations->kinds) = *kind;
	}
}

/* Version 0.1.0 named files whenever it tried for ext4, even where the kernel had none. */
static void derive_for_first_release(struct trace_info *info)
{
	bool tried_for_ext4 = info->ext4_probes;

	vec_for_each(gap, &info->unavailable)
		if (gap->name && !strncmp(gap->name, "ext4", strlen("ext4"))) {
			gap->topic = GAP_OPERATIONS;
			tried_for_ext4 = true;
		}
	contents_declare(info, tried_for_ext4);
}

void contents_derive(struct trace_info *info)
{
	if (trace_holds(info, HOLDS_DECLARATION))
		return;
	/* blktrace does not store its mask, so only the events can show that completions are
	 * absent. */
	if (trace_info_is_classic(info))
		info->holds = HOLDS_DECLARATION | HOLDS_COMPLETIONS;
	else
		derive_for_first_release(info);
	if (info->ext4_probes && !info->operations.count)
		add_ext4_operations(info);
}
