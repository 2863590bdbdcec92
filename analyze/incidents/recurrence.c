#include "analyze/incidents/recurrence.h"

#include "common/text.h"
#include "explain/thresholds.h"

char *recurrence_phrase(const u64_vec *starts)
{
	u64_vec gaps = { 0 };
	size_t regular = 0;

	for (size_t i = 1; i < starts->count; i++)
		*vec_add(&gaps) = starts->at[i] - starts->at[i - 1];
	vec_sort(&gaps, compare_numbers);

	uint64_t period = gaps.count ? gaps.at[gaps.count / 2] : 0,
		 minutes = (period / NS_PER_S + 30) / 60;
	vec_for_each(gap, &gaps)
		regular += (double)(MAX(*gap, period) - MIN(*gap, period)) <= FLAT * (double)period;

	bool has_period = gaps.count > 1 && (double)regular >= NEARLY_ALL * (double)gaps.count;
	vec_free(&gaps);
	if (!has_period)
		return alloc_printf("%zu times", starts->count);
	if (minutes > 1 && (double)(MAX(minutes * 60, period / NS_PER_S) -
				    MIN(minutes * 60, period / NS_PER_S)) <= FLAT * 60)
		return alloc_printf("every %s minutes, %zu times", text_count(minutes).text,
				    starts->count);
	return alloc_printf("every %s, %zu times", text_duration(period).text, starts->count);
}
