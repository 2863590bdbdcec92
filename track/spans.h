/* The union of spans of time that come in the order of their ends. */
#pragma once

#include "common/vec.h"
#include "track/window.h"

/* Start from zeroes. */
struct spans {
	VEC(struct span) kept; /* apart from one another, and in order */
	uint64_t forgotten;
	uint64_t covered; /* the time within them all */
	uint64_t end;
};

/* Spans that are less than `gap` apart become one. */
static inline void spans_add(struct spans *spans, uint64_t start, uint64_t end, uint64_t gap)
{
	for (; spans->kept.count; spans->kept.count--) {
		struct span last = spans->kept.at[spans->kept.count - 1];

		if (start >= last.end && start - last.end >= gap)
			break;
		start = MIN(start, last.start);
		end = MAX(end, last.end);
		spans->covered -= last.end - last.start;
	}
	*vec_add(&spans->kept) = (struct span){ start, end };
	spans->covered += end - start;
	spans->end = end;
}

/* Keeps only the totals of those that end before `time`. No span may start before it afterwards. */
static inline void spans_forget_before(struct spans *spans, uint64_t time)
{
	size_t old = 0;

	while (old < spans->kept.count && spans->kept.at[old].end < time)
		old++;
	spans->forgotten += old;
	spans->kept.count -= old;
	if (old)
		memmove(spans->kept.at, spans->kept.at + old,
			spans->kept.count * sizeof(struct span));
}

static inline uint64_t spans_count(const struct spans *spans)
{
	return spans->forgotten + spans->kept.count;
}

static inline void spans_free(struct spans *spans)
{
	vec_free(&spans->kept);
}
