/* Taking a line apart. A function that finds what it looks for moves past it. */
#pragma once

#include <ctype.h>

#include "common/base.h"

/* What is left of a line. It has no closing NUL. */
struct words {
	const char *at, *end;
};

static inline size_t words_size(struct words words)
{
	return words.end - words.at;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool words_begin_with(struct words words, char c)
{
	return words.at < words.end && *words.at == c;
}

static inline void skip_blanks(struct words *words)
{
	const char *at = words->at;

	while (at < words->end && is_blank(*at))
		at++;
	words->at = at;
}

static inline struct words words_trimmed(struct words words)
{
	skip_blanks(&words);
	while (words.end > words.at && is_blank(words.end[-1]))
		words.end--;
	return words;
}

static inline bool words_are(struct words words, const char *text)
{
	return words_size(words) == strlen(text) && !memcmp(words.at, text, strlen(text));
}

static inline bool words_are_any_case(struct words words, const char *text)
{
	return words_size(words) == strlen(text) && !strncasecmp(words.at, text, strlen(text));
}

/* The place of `text` in them, or NULL. */
static inline const char *words_find(struct words words, const char *text)
{
	return memmem(words.at, words_size(words), text, strlen(text));
}

/* The rest skip blanks first. */

static inline bool take_char(struct words *words, char c)
{
	skip_blanks(words);
	if (!words_begin_with(*words, c))
		return false;
	words->at++;
	return true;
}

static inline bool take_text(struct words *words, const char *text)
{
	size_t size = strlen(text);

	skip_blanks(words);
	if (words_size(*words) < size || memcmp(words->at, text, size) != 0)
		return false;
	words->at += size;
	return true;
}

/* Up to the next blank. Empty at the end. */
static inline struct words take_word(struct words *words)
{
	skip_blanks(words);

	struct words word = { words->at, words->at };
	while (word.end < words->end && !is_blank(*word.end))
		word.end++;
	words->at = word.end;
	return word;
}

static inline bool take_number(struct words *words, uint64_t max, uint64_t *number)
{
	skip_blanks(words);

	const char *at = words->at;
	uint64_t value = 0;

	for (; at < words->end && is_digit(*at); at++) {
		unsigned digit = *at - '0';

		if (unlikely(value >= UINT64_MAX / 10) &&
		    (value > UINT64_MAX / 10 || digit > UINT64_MAX % 10))
			return false;
		value = value * 10 + digit;
	}
	if (at == words->at || value > max)
		return false;
	words->at = at;
	*number = value;
	return true;
}

static inline bool words_are_number(struct words word, uint64_t max, uint64_t *number)
{
	return take_number(&word, max, number) && !words_size(word);
}

static inline bool take_hex(struct words *words, uint64_t *number)
{
	skip_blanks(words);

	const char *first = words->at;

	for (*number = 0; words->at < words->end && isxdigit((unsigned char)*words->at);
	     words->at++)
		*number = *number * 16 + (is_digit(*words->at) ? *words->at - '0'
							       : (*words->at | 0x20) - 'a' + 10);
	return words->at > first && words->at - first <= 16;
}

/* For a line in which a name may have blanks. What is left is trimmed. */
static inline struct words take_last_word(struct words *words)
{
	struct words word = { words->end, words->end };

	while (word.at > words->at && !is_blank(word.at[-1]))
		word.at--;
	*words = words_trimmed((struct words){ words->at, word.at });
	return word;
}

/* So that two such times can be added. */
#define TIME_LIMIT (UINT64_MAX / 2)

/* A count of `unit_ns`, with any decimals after a point or a comma. */
static inline bool take_time(struct words *words, uint64_t unit_ns, uint64_t *ns)
{
	uint64_t whole, fraction = 0;

	if (!take_number(words, UINT64_MAX, &whole) || __builtin_mul_overflow(whole, unit_ns, ns) ||
	    *ns >= TIME_LIMIT)
		return false;
	if (!words_begin_with(*words, '.') && !words_begin_with(*words, ','))
		return true;

	const char *at = words->at + 1;
	int places = 0;

	for (; at < words->end && is_digit(*at); at++)
		if (places < 9) {
			fraction = fraction * 10 + (*at - '0');
			places++;
		}
	for (; places < 9; places++)
		fraction *= 10;
	*ns += fraction * unit_ns / NS_PER_S;
	words->at = at;
	return true;
}
