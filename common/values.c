#include "common/values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

#define TEXT_FILE_LIMIT MIB
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct unit {
	const char *name;
	uint64_t factor;
};

static char *trimmed_copy(const char *text, size_t size)
{
	for (; size && isspace((unsigned char)*text); size--)
		text++;
	while (size && isspace((unsigned char)text[size - 1]))
		size--;
	return allocated(strndup(text, size));
}

bool parse_number(const char *text, int base, uint64_t max, uint64_t *number)
{
	scoped_free char *digits = trimmed_copy(text, strlen(text));
	char *end;

	errno = 0;
	*number = strtoull(digits, &end, base);
	return isxdigit((unsigned char)*digits) && !*end && !errno && *number <= max;
}

static bool parse_scaled(const char *text, uint64_t factor, const struct unit *units,
			 uint64_t *result)
{
	char *end;
	long double value = strtold(text, &end);
	scoped_free char *suffix = trimmed_copy(end, strlen(end));

	if (*suffix) {
		while (units->name && strcasecmp(units->name, suffix) != 0)
			units++;
		if (!units->name)
			return false;
		factor = units->factor;
	}
	value = roundl(value * factor);
	if (end == text || !(value >= 0 && value < INT64_MAX))
		return false;
	*result = (uint64_t)value;
	return true;
}

static bool parse_one_duration(const char *text, uint64_t unit_ns, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "sec", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "hr", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
		{ NULL, 0 },
	};

	return parse_scaled(text, unit_ns, units, ns);
}

bool parse_duration(const char *text, uint64_t unit_ns, uint64_t *ns)
{
	uint64_t sum = 0;

	if (parse_one_duration(text, unit_ns, ns))
		return true;
	/* In "1h30m" each part needs its unit, since "1h30" could mean minutes or seconds. */
	do {
		size_t digits = strspn(text, " 0123456789.");
		size_t size = digits + strcspn(text + digits, "0123456789.");
		scoped_free char *part = allocated(strndup(text, size));
		uint64_t amount;

		if (size == digits || !parse_one_duration(part, unit_ns, &amount))
			return false;
		sum += amount;
		text += size;
	} while (*text && sum < INT64_MAX);
	if (sum >= INT64_MAX)
		return false;
	*ns = sum;
	return true;
}

bool parse_size(const char *text, uint64_t unit, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "B", 1 },	      { "K", KIB },   { "KB", KIB },	  { "KiB", KIB },
		{ "M", MIB },	      { "MB", MIB },  { "MiB", MIB },	  { "G", GIB },
		{ "GB", GIB },	      { "GiB", GIB }, { "T", GIB * KIB }, { "TB", GIB * KIB },
		{ "TiB", GIB * KIB }, { NULL, 0 },
	};

	return parse_scaled(text, unit, units, bytes);
}

void parse_list(const char *text, const char *separators, string_vec *items)
{
	while (*text) {
		size_t size = strcspn(text, separators);
		char *item = trimmed_copy(text, size);

		if (*item)
			*vec_add(items) = item;
		else
			free(item);
		text += size + (text[size] != '\0');
	}
}

void parse_devices(const char *text, string_vec *devices)
{
	parse_list(text, text[strspn(text, "0123456789, ")] ? "," : "", devices);
}

bool parse_device_number(const char *text, uint64_t *major, uint64_t *minor)
{
	size_t size = strcspn(text, ",:");
	scoped_free char *first = allocated(strndup(text, size));

	return text[size] && parse_number(first, 10, 0xfff, major) &&
	       parse_number(text + size + 1, 10, 0xfffff, minor);
}

int read_lines(const char *path, const char *what, string_vec *lines, struct error *err)
{
	scoped_free char *text = alloc_zeroed(TEXT_FILE_LIMIT + 1, 1);
	scoped_input FILE *file = fopen(path, "re");

	if (!file)
		return fail_errno(err, "cannot open the %s %s", what, path);

	size_t size = fread(text, 1, TEXT_FILE_LIMIT, file);

	if (ferror(file))
		return fail_errno(err, "cannot read the %s %s", what, path);
	if (size == TEXT_FILE_LIMIT || strlen(text) != size)
		return fail(err, EINVAL, "%s is not a %s: that is UTF-8 text under 1 MiB", path,
			    what);
	parse_list(text + (strncmp(text, BYTE_ORDER_MARK, 3) ? 0 : 3), "\r\n", lines);
	return 0;
}

unsigned option_choice(const struct argp_state *state, const char *option, const char *value,
		       const char *choices)
{
	scoped(strings_free) string_vec names = { 0 };
	scoped_free char *typed = trimmed_copy(value, strlen(value));

	parse_list(choices, ",", &names);
	for (size_t i = 0; i < names.count; i++)
		if (!strcasecmp(typed, names.at[i]))
			return i;
	argp_error(state, "%s takes one of %s; not '%s'", option, choices, value);
	return 0;
}
