/* A growable array. All zeroes is an empty one. */
#pragma once

#include <string.h>

#include "common/base.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *at; /* NOLINT(bugprone-macro-parentheses) */                                 \
		size_t count, capacity;                                                            \
	}

/* New elements are zero. */
void *vec_grow(void *elements, size_t *capacity, size_t wanted, size_t element_size)
	__attribute__((returns_nonnull));

#define vec_element_size(vec) sizeof(__typeof__(*(vec)->at))

#define vec_reserve(vec, wanted)                                                                   \
	((void)(likely((wanted) <= (vec)->capacity && (vec)->at) ||                                \
		((vec)->at =                                                                       \
			 vec_grow((vec)->at, &(vec)->capacity, wanted, vec_element_size(vec)))))

/* Adds an element and gives its address. After a shrink it holds old contents. */
#define vec_add(vec) (vec_reserve(vec, (vec)->count + 1), &(vec)->at[(vec)->count++])

/* The element at `index`; the array grows with zeroes to hold it. */
#define vec_slot(vec, index)                                                                       \
	(likely((size_t)(index) < (vec)->count)                                                    \
		 ? &(vec)->at[index]                                                               \
		 : (vec_reserve(vec, (size_t)(index) + 1), (vec)->count = (size_t)(index) + 1,     \
		    &(vec)->at[index]))

#define vec_for_each(element, vec)                                                                 \
	for (__typeof__(*(vec)->at) *(element) = (vec)->at;                                        \
	     (element) && (element) < (vec)->at + (vec)->count; (element)++)

#define vec_sort(vec, compare)                                                                     \
	((vec)->count ? qsort((vec)->at, (vec)->count, vec_element_size(vec), compare) : (void)0)

/* The first element that meets a condition, or NULL. */
#define vec_find(element, vec, condition)                                                          \
	({                                                                                         \
		__typeof__(*(vec)->at) *element##_found = NULL;                                    \
		vec_for_each(element, vec)                                                         \
			if (condition) {                                                           \
				element##_found = (element);                                       \
				break;                                                             \
			}                                                                          \
		element##_found;                                                                   \
	})

/* Of the elements that meet a condition, the first with the highest score above 0; or NULL. */
#define vec_best(element, vec, condition, score)                                                   \
	({                                                                                         \
		__typeof__(*(vec)->at) *best_ = NULL;                                              \
		double most_ = 0;                                                                  \
		vec_for_each(element, vec) {                                                       \
			double score_ = (condition) ? (score) : 0;                                 \
			best_ = score_ > most_ ? (element) : best_;                                \
			most_ = MAX(most_, score_);                                                \
		}                                                                                  \
		best_;                                                                             \
	})

#define vec_sum(element, vec, condition, value)                                                    \
	({                                                                                         \
		double sum_ = 0;                                                                   \
		vec_for_each(element, vec)                                                         \
			sum_ += (condition) ? (value) : 0;                                         \
		sum_;                                                                              \
	})

/* How many elements, from the first on, meet a condition that none after them meets. */
#define vec_count_leading(element, vec, condition)                                                 \
	({                                                                                         \
		size_t low_ = 0;                                                                   \
		for (size_t high_ = (vec)->count; low_ < high_;) {                                 \
			size_t middle_ = low_ + (high_ - low_) / 2;                                \
			const __typeof__(*(vec)->at) *(element) = &(vec)->at[middle_];             \
			if (condition)                                                             \
				low_ = middle_ + 1;                                                \
			else                                                                       \
				high_ = middle_;                                                   \
		}                                                                                  \
		low_;                                                                              \
	})

#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->capacity = 0)

typedef VEC(uint8_t) byte_vec;
typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
typedef VEC(char *) string_vec;

static inline uint8_t *bytes_extend(byte_vec *bytes, size_t size)
{
	vec_reserve(bytes, bytes->count + size);
	bytes->count += size;
	return bytes->at + bytes->count - size;
}

static inline void bytes_append(byte_vec *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(bytes_extend(bytes, size), data, size);
}

/* Appends no NUL, but leaves one after the end. */
void bytes_printf(byte_vec *bytes, const char *format, ...) printf_like(2);

static inline void bytes_free(byte_vec *bytes)
{
	vec_free(bytes);
}

/* Frees the strings too. */
void strings_free(string_vec *strings);

/* For sort functions: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Sorts a u64_vec upwards. */
int compare_numbers(const void *left, const void *right);
