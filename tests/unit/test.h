/* cmocka, and a seeded source of random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* common/error.h has ours */

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...)                                                                             \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
                                                                                                   \
		return cmocka_run_group_tests(tests, NULL, NULL);                                  \
	}

static inline uint64_t random_bits(uint64_t *seed)
{
	uint64_t bits = *seed += 0x9e3779b97f4a7c15u;

	bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93u;
	bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93u;
	return bits ^ bits >> 32;
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return random_bits(seed) % limit;
}

/* Every magnitude is as likely as any other. */
static inline uint64_t random_magnitude(uint64_t *seed)
{
	return random_bits(seed) >> random_below(seed, 64);
}
