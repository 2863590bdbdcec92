#include <inttypes.h>
#include <stdio.h>

#include "common/digits.h"
#include "common/distribution.h"
#include "common/phrase.h"
#include "common/text.h"
#include "common/values.h"
#include "tests/unit/test.h"

TEST(digits_equal_printf)
{
	uint64_t seed = 1;

	for (uint64_t i = 0; i < 300000; i++) {
		uint64_t value = i < 100000 ? i : random_magnitude(&seed);
		int width = 1 + i % 8;
		char ours[40], theirs[40];

		*put_padded_number(ours, value, width) = '\0';
		snprintf(theirs, sizeof(theirs), "%*" PRIu64, width, value);
		assert_string_equal(ours, theirs);
		*put_number(ours, value) = '\0';
		assert_string_equal(ours, theirs + strspn(theirs, " "));
	}
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(percentiles_are_within_one_percent)
{
	for (uint64_t seed = 1; seed < 60; seed++) {
		struct distribution distribution = { 0 };
		u64_vec values = { 0 };
		uint64_t random = seed;

		while (values.count < seed * seed) {
			*vec_add(&values) = random_magnitude(&random);
			distribution_add(&distribution, values.at[values.count - 1]);
		}
		vec_sort(&values, by_value);
		assert_int_equal(distribution_min(&distribution), values.at[0]);
		for (unsigned per_thousand = 1; per_thousand <= 1000; per_thousand += 37) {
			uint64_t exact = values.at[(values.count * per_thousand + 999) / 1000 - 1];

			assert_in_range(distribution_percentile(&distribution, per_thousand),
					exact - exact / 100, add_saturating(exact, exact / 100));
		}
		distribution_free(&distribution);
		vec_free(&values);
	}
}

TEST(values_are_read_as_people_type_them)
{
	uint64_t value;

	assert_true(parse_duration(" 1.5 ", NS_PER_S, &value) && value == 1500 * NS_PER_MS);
	assert_true(parse_duration("0.000000001", NS_PER_S, &value) && value == 1);
	assert_true(parse_duration("20 MS", NS_PER_S, &value) && value == 20 * NS_PER_MS);
	assert_true(parse_size("2gib", 1, &value) && value == 2 * GIB);
	assert_true(parse_size("64", KIB, &value) && value == 64 * KIB);
	assert_false(parse_duration("", 1, &value) || parse_duration("-1", 1, &value) ||
		     parse_duration("nan", 1, &value) || parse_duration("1e30", 1, &value) ||
		     parse_duration("1,5", 1, &value) ||
		     parse_number("-1", 10, UINT64_MAX, &value));
}

TEST(amounts_keep_three_digits)
{
	assert_string_equal(text_duration(999).text, "999 ns");
	assert_string_equal(text_duration(999600).text, "1.00 ms");
	assert_string_equal(text_exact_duration(47516400).text, "47.516 ms");
	assert_string_equal(text_size(1536).text, "1.50 KiB");
	assert_string_equal(text_count(1234567).text, "1,234,567");
}

TEST(names_cannot_drive_a_terminal)
{
	scoped_free char *text = text_printable(
		"a\033[2J\n\xff\xc2\x9b\xe2\x80\xae\xc3\xa9"); /* NOLINT(misc-misleading-bidirectional)
								*/

	assert_string_equal(text, "a\\x1b[2J\\x0a\\xff\\xc2\\x9b\\xe2\\x80\\xae\xc3\xa9");
}

TEST(a_phrase_takes_the_first_choice_that_is_known)
{
	scoped(facts_free) struct facts facts = { 0 };

	facts_text(&facts, "comm", "{pid}[a|b]");
	facts_text(&facts, "file", "");
	facts_printf(&facts, "pid", true, "%d", 7);
	facts_flag(&facts, "late", true);

	scoped_free char *text = phrase_of(
		&facts, "{comm}[ of {file}|[{?late} late][{?early} early] as {pid}| never].");
	assert_string_equal(text, "{pid}[a|b] late as 7.");
	assert_null(phrase_of(&facts, "[{pid}] of {file}"));
}

RUN_TESTS(cmocka_unit_test(digits_equal_printf),
	  cmocka_unit_test(percentiles_are_within_one_percent),
	  cmocka_unit_test(values_are_read_as_people_type_them),
	  cmocka_unit_test(amounts_keep_three_digits),
	  cmocka_unit_test(a_phrase_takes_the_first_choice_that_is_known),
	  cmocka_unit_test(names_cannot_drive_a_terminal))
