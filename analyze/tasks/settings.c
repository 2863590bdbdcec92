#include "analyze/tasks/settings.h"

#include "common/outfile.h"
#include "common/program.h"
#include "common/values.h"

#define SETTING(name, member, limit)                                                               \
	{                                                                                          \
		name, offsetof(struct task_settings, member), limit                                \
	}

static const struct {
	const char *name;
	size_t offset;
	uint64_t limit;
} table[] = {
	SETTING("sort", order, TASK_ORDER_COUNT - 1),
	SETTING("reverse", is_reversed, 1),
	SETTING("tree", as_tree, 1),
	SETTING("threads", shows_threads, 1),
	SETTING("cmdline", shows_command_line, 1),
	SETTING("normalised", is_normalised, 1),
	SETTING("each_cpu", shows_each_cpu, 1),
	SETTING("hidden_columns", hidden_columns, UINT32_MAX),
	SETTING("interval_ms", interval_ms, 3600000),
};

static char *settings_path(void)
{
	const char *folder = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	return folder && *folder ? alloc_printf("%s/blktape/tasks.conf", folder)
				 : alloc_printf("%s/.config/blktape/tasks.conf", home ? home : "");
}

static bool take_line(struct task_settings *settings, const char *line)
{
	scoped(strings_free) string_vec words = { 0 };
	uint64_t value;

	parse_list(line, "=", &words);
	for (size_t i = 0; i < ARRAY_SIZE(table) && words.count == 2; i++)
		if (!strcasecmp(words.at[0], table[i].name) &&
		    parse_number(words.at[1], 10, table[i].limit, &value)) {
			memcpy((char *)settings + table[i].offset, &value, sizeof(value));
			return true;
		}
	return *line == '#';
}

void settings_load(struct task_settings *settings)
{
	scoped_free char *path = settings_path();
	scoped(strings_free) string_vec lines = { 0 };
	struct error err;

	if (!access(path, F_OK) && read_lines(path, "settings file", &lines, &err) < 0)
		program_warn(err.text);
	vec_for_each(line, &lines)
		if (!take_line(settings, *line))
			program_say("warning: %s: ignoring '%s'", path, *line);
}

void settings_save(const struct task_settings *settings)
{
	scoped_free char *path = settings_path();
	scoped_free char *folder = allocated(strndup(path, strrchr(path, '/') - path));
	scoped_free char *above = allocated(strndup(folder, strrchr(folder, '/') - folder));
	scoped(outfiles_free) struct outfiles files = { .replace = true };
	struct error err;
	FILE *out;

	mkdir(above, 0700);
	mkdir(folder, 0700);

	int result = outfiles_create(&files, path, &out, &err);
	for (size_t i = 0; i < ARRAY_SIZE(table) && result >= 0; i++)
		fprintf(out, "%s = %llu\n", table[i].name,
			(unsigned long long)*(const uint64_t *)((const char *)settings +
								table[i].offset));
	if (result < 0 || outfiles_commit(&files, &err) < 0)
		program_warn(err.text);
}
