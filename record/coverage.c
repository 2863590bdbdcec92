#include "record/coverage.h"

#include "common/program.h"
#include "common/text.h"
#include "record/names/devices.h"
#include "record/names/storage.h"
#include "record/names/sysfs.h"

/* Of each sort. A disk under a hundred volumes must not fill the terminal. */
#define MOST_NAMED 4

void coverage_note_gap(struct trace_info *info, enum gap_topic topic, const char *name,
		       const char *reason)
{
	*vec_add(&info->unavailable) =
		(struct unavailable_probe){ alloc_string(name), alloc_string(reason), topic };
}

void coverage_tell_gaps(const struct trace_info *info)
{
	vec_for_each(gap, &info->unavailable) {
		scoped_free char *name = text_printable(gap->name);
		scoped_free char *reason = text_printable(gap->reason);

		program_say("not recording %s: %s", name, reason);
	}
}

bool coverage_has_type(const string_vec *types, const char *type)
{
	vec_for_each(known, types)
		if (!strcmp(*known, type))
			return true;
	return false;
}

static struct device_info described(uint32_t number)
{
	struct device_info device = {
		.number = number,
		.name = alloc_printf("%u,%u", device_major(number), device_minor(number)),
	};

	sysfs_describe(&device);
	return device;
}

/* Notes those of `numbers` that are not recorded. `relation` is such as "below sda". */
static void note_layers(struct trace_info *info, const u64_vec *numbers, const char *relation)
{
	scoped(bytes_free) byte_vec names = { 0 };
	size_t missing = 0;

	vec_for_each(number, numbers) {
		if (devices_recorded_as(info, *number, false) || ++missing > MOST_NAMED)
			continue;

		scoped(device_info_free) struct device_info device = described(*number);
		bytes_printf(&names, "%s%s", names.count ? "," : "", device_title(&device));
	}
	if (!missing)
		return;

	const char *more = missing > MOST_NAMED ? " and more" : "";
	scoped_free char *name = alloc_printf("%s%s, %s", (char *)names.at, more, relation);
	scoped_free char *advice = alloc_printf(
		"add -d %s%s, or give -d a folder to get every layer", (char *)names.at, more);
	coverage_note_gap(info, GAP_LAYER, name, advice);
}

/* Then it was wanted for that volume's sake, and the other volumes on it are not missed. */
static bool is_under_recorded(const struct trace_info *info, const struct device_info *device)
{
	vec_for_each(upper, &info->devices)
		vec_for_each(lower, &upper->lower)
			if (device_is_or_holds(device, *lower))
				return true;
	return false;
}

static void survey_layers(struct trace_info *info, const struct device_info *device)
{
	scoped_free char *below = alloc_printf("below %s", device_title(device));
	scoped_free char *above = alloc_printf("above %s", device_title(device));
	u64_vec upper = { 0 };

	note_layers(info, &device->lower, below);
	if (is_under_recorded(info, device))
		return;
	devices_list_upper(device, &upper);
	note_layers(info, &upper, above);
	vec_free(&upper);
}

struct survey {
	const struct options *options;
	struct trace_info *info;
	string_vec *types;
	size_t missing_filesystems;
};

static void note_filesystem(struct survey *survey, const struct mount *mount, uint32_t number)
{
	const struct device_info *recorded = devices_find_under(survey->info, number);

	if (!recorded || is_under_recorded(survey->info, recorded) || survey->options->no_files ||
	    ++survey->missing_filesystems > MOST_NAMED)
		return;

	const char *folder = *mount->target ? mount->target : "/";
	scoped(device_info_free) struct device_info holder = described(number);
	scoped_free char *name = alloc_printf("the file operations in %s", folder);
	scoped_free char *advice =
		alloc_printf("its %s is on %s, above %s; add -d %s", mount->type,
			     device_title(&holder), device_title(recorded), folder);
	coverage_note_gap(survey->info, GAP_OPERATIONS, name, advice);
}

static void survey_mount(struct survey *survey, const struct mount_table *table,
			 const struct mount *mount)
{
	bool takes_every_disk = !options_name_devices(survey->options);
	bool is_overlay = !strcmp(mount->type, "overlay"), is_recorded = false;
	u64_vec numbers = { 0 };

	/* An overlay's layers are mounts too, and looking for them could wait for a disk. */
	if (is_overlay)
		*vec_add(&numbers) = mount->filesystem;
	else
		storage_of_mount(table, mount, &numbers);
	vec_for_each(number, &numbers)
		is_recorded |= devices_recorded_as(survey->info, *number, takes_every_disk) != 0;
	if (is_recorded && !coverage_has_type(survey->types, mount->type))
		*vec_add(survey->types) = alloc_string(mount->type);
	if (is_recorded && !takes_every_disk) {
		scoped_free char *relation =
			alloc_printf("which the %s in %s also uses", mount->type,
				     *mount->target ? mount->target : "/");

		note_layers(survey->info, &numbers, relation);
	} else if (!is_recorded && numbers.count && device_major(numbers.at[0])) {
		note_filesystem(survey, mount, numbers.at[0]);
	}
	vec_free(&numbers);
}

void coverage_survey(const struct options *options, struct trace_info *info, string_vec *types)
{
	struct survey survey = { .options = options, .info = info, .types = types };
	scoped(mount_table_free) struct mount_table table = { 0 };

	if (options->no_block || options->acts_as_blktrace)
		return;
	mount_table_read(&table, "self", 0);
	dict_for_each(entry, &table.by_filesystem) {
		const u32_vec *indexes = dict_value(entry);

		survey_mount(&survey, &table, &table.mounts.at[indexes->at[0]]);
	}
	for (size_t i = 0; options_name_devices(options) && i < info->devices.count; i++)
		survey_layers(info, &info->devices.at[i]);
}
