/* Decimal numbers for outputs of millions of lines, where printf would take most of the time. */
#pragma once

#include <endian.h>
#include <string.h>

#include "common/base.h"

/* Each function may write this many bytes past the end that it returns. */
#define DIGITS_SLACK 8

#define EIGHT_DIGITS 100000000u
#define ASCII_ZEROES 0x3030303030303030u

/* One digit a byte, the first in the lowest, for a value below 10^8. All lanes divide at once. */
static inline uint64_t digits_spread(uint32_t value)
{
	uint64_t quads = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = (quads * 10486 >> 20) & 0x0000007f0000007fu;
	uint64_t pairs = hundreds | (quads - 100 * hundreds) << 16;
	uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000fu;

	return tens | (pairs - 10 * tens) << 8;
}

static inline char *digits_store(char *at, uint64_t word, unsigned count)
{
	word = htole64(word);
	memcpy(at, &word, sizeof(word));
	return at + count;
}

/* The bits of a spread value that are leading zeroes. */
static inline unsigned digits_leading_bits(uint64_t spread)
{
	return __builtin_ctzll(spread | UINT64_C(1) << 56) & 56;
}

/* "%08u", below 10^8. */
static inline char *put_eight_digits(char *at, uint32_t value)
{
	return digits_store(at, digits_spread(value) | ASCII_ZEROES, 8);
}

static inline char *put_short_number(char *at, uint32_t value)
{
	uint64_t spread = digits_spread(value);
	unsigned leading = digits_leading_bits(spread);

	return digits_store(at, (spread | ASCII_ZEROES) >> leading, 8 - leading / 8);
}

/* "%llu" */
static inline char *put_number(char *at, uint64_t value)
{
	uint64_t high = value / EIGHT_DIGITS;

	if (likely(!high))
		return put_short_number(at, value);
	if (likely(high < EIGHT_DIGITS))
		at = put_short_number(at, high);
	else
		at = put_eight_digits(put_short_number(at, high / EIGHT_DIGITS),
				      high % EIGHT_DIGITS);
	return put_eight_digits(at, value % EIGHT_DIGITS);
}

/* The same, where one digit is the rule. */
static inline char *put_small_number(char *at, uint64_t value)
{
	*at = (char)('0' + value);
	return value < 10 ? at + 1 : put_number(at, value);
}

/* "%*llu", for a width up to 8. */
static inline char *put_padded_number(char *at, uint64_t value, unsigned width)
{
	if (unlikely(value >= EIGHT_DIGITS))
		return put_number(at, value);

	uint64_t spread = digits_spread(value);
	unsigned leading = digits_leading_bits(spread);
	unsigned dropped = MIN(leading, 8 * (8 - width));

	/* A space is a zero without bit 4. */
	uint64_t text =
		(spread | ASCII_ZEROES) ^ (0x1010101010101010u & ((UINT64_C(1) << leading) - 1));
	return digits_store(at, text >> dropped, 8 - dropped / 8);
}

#define put_literal(at, text) ((char *)mempcpy(at, text, sizeof(text) - 1))
