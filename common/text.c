#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* Output must not depend on the reader's locale. Returns the locale to restore. */
static locale_t use_utf8(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_utf8);
	return uselocale(utf8);
}

static bool changes_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

bool text_is_plain(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

static char *escape(const char *text, bool keep_controls)
{
	size_t left = strlen(text);
	char *copy = alloc_zeroed(4 * left + 1, 1);
	char *out = copy;
	locale_t previous = use_utf8();

	while (left) {
		wchar_t character;
		size_t size = mbrtowc(&character, text, left, &(mbstate_t){ 0 });

		if (size <= left && (iswprint(character) || (keep_controls && character < ' ')) &&
		    !changes_direction(character)) {
			out = mempcpy(out, text, size);
		} else {
			out += sprintf(out, "\\x%02x", (unsigned char)*text);
			size = 1;
		}
		text += size;
		left -= size;
	}
	uselocale(previous);
	return copy;
}

char *text_printable(const char *text)
{
	return escape(text, false);
}

char *text_unicode(const char *text)
{
	return escape(text, true);
}

bool text_ends_with(const char *text, size_t size, const char *suffix)
{
	size_t length = strlen(suffix);

	return size >= length && !strncasecmp(text + size - length, suffix, length);
}

bool text_matches(const char *text, const char *pattern)
{
	regex_t compiled;

	if (!text || regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
		return false;

	bool found = !regexec(&compiled, text, 0, NULL, 0);
	regfree(&compiled);
	return found;
}

char *text_file_name(const char *text)
{
	char *name = allocated(strndup(*text ? text : "_", 128));

	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == name || !strchr("-_.,", *at)))
			*at = '_';
	return name;
}

int text_width(const char *text)
{
	size_t size = strlen(text);
	scoped_free wchar_t *wide = alloc_zeroed(size + 1, sizeof(*wide));
	locale_t previous = use_utf8();

	mbstowcs(wide, text, size);
	int width = wcswidth(wide, size);
	uselocale(previous);
	return MAX(width, 0);
}

static struct short_text scaled(uint64_t amount, double step, const char *const *units)
{
	struct short_text out;
	double value = (double)amount;
	size_t unit = 0;

	for (; value >= 999.5 && units[unit + 1]; unit++)
		value /= step;

	int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, units[unit]);
	return out;
}

struct short_text text_duration(uint64_t ns)
{
	return scaled(ns, 1000, (const char *const[]){ "ns", "us", "ms", "s", NULL });
}

struct short_text text_exact_duration(uint64_t ns)
{
	uint64_t unit = ns >= NS_PER_S ? NS_PER_S : ns >= NS_PER_MS ? NS_PER_MS : NS_PER_US;
	struct short_text out;

	if (ns < NS_PER_US)
		return text_duration(ns);
	snprintf(out.text, sizeof(out.text), "%.3f %s", (double)ns / (double)unit,
		 unit == NS_PER_S    ? "s"
		 : unit == NS_PER_MS ? "ms"
				     : "us");
	return out;
}

struct short_text text_size(uint64_t bytes)
{
	return scaled(bytes, 1024,
		      (const char *const[]){ "B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL });
}

struct short_text text_count(uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct short_text out = { 0 };
	char *at = out.text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return out;
}

struct short_text text_utc(uint64_t wall_ns)
{
	struct short_text out;
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm parts;
	size_t used = strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&seconds, &parts));

	snprintf(out.text + used, sizeof(out.text) - used, ".%09" PRIu64 "Z", wall_ns % NS_PER_S);
	return out;
}

static struct short_text local_time(uint64_t wall_ns, bool has_date)
{
	struct short_text out = { "-" };
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm parts;

	if (localtime_r(&seconds, &parts))
		strftime(out.text, sizeof(out.text), has_date ? "%F %T" : "%T", &parts);
	return out;
}

struct short_text text_time_of_day(uint64_t wall_ns)
{
	return local_time(wall_ns, false);
}

struct short_text text_local_time(uint64_t wall_ns)
{
	return local_time(wall_ns, true);
}
