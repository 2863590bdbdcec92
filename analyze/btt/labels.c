/* What btt calls a device: its numbers, or its name in a map. */
#include "analyze/btt/btt.h"
#include "common/values.h"

int btt_read_device_map(struct btt *btt, struct error *err)
{
	scoped(strings_free) string_vec lines = { 0 };
	const char *path = btt->options.device_map;

	btt->labels.value_size = sizeof(char *);
	TRY(read_lines(path, "device map", &lines, err));
	vec_for_each(line, &lines) {
		scoped(strings_free) string_vec words = { 0 };
		uint64_t major, minor;

		parse_list(*line, " \t,:", &words);
		if (words.count && !strcasecmp(words.at[0], "device"))
			continue;
		if (words.count < 3 || !parse_number(words.at[1], 10, 0xfff, &major) ||
		    !parse_number(words.at[2], 10, 0xfffff, &minor))
			return fail(err, EINVAL, "%s: '%s' is not 'NAME MAJOR,MINOR'", path, *line);

		uint64_t number = device_number(major, minor);
		char **label = dict_slot(&btt->labels, &number, sizeof(number));
		free(*label);
		*label = text_printable(words.at[0]);
	}
	return 0;
}

char *btt_label(const struct btt *btt, unsigned device, bool for_table)
{
	uint64_t number = btt->analysis->info->devices.at[device].number;
	char **mapped = dict_get(&btt->labels, &number, sizeof(number));

	if (mapped)
		return alloc_string(*mapped);
	return alloc_printf(for_table ? "(%3u,%3u)" : "%u,%u", device_major(number),
			    device_minor(number));
}
