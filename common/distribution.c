#include "common/distribution.h"

void distribution_add_row(struct distribution *distribution, unsigned row)
{
	distribution->rows[row] = alloc_zeroed(DISTRIBUTION_ROW, sizeof(uint64_t));
	distribution->memory += DISTRIBUTION_ROW * sizeof(uint64_t);
}

uint64_t distribution_count_near(const struct distribution *distribution, uint64_t value)
{
	struct bucket_place place = distribution_place(value);

	return distribution->rows[place.row] ? distribution->rows[place.row][place.column] : 0;
}

void distribution_merge(struct distribution *into, const struct distribution *from)
{
	for (int row = 0; row < DISTRIBUTION_ROWS; row++) {
		if (!from->rows[row])
			continue;
		if (!into->rows[row])
			distribution_add_row(into, row);
		for (int i = 0; i < DISTRIBUTION_ROW; i++)
			into->rows[row][i] += from->rows[row][i];
	}
	into->count += from->count;
	into->sum += from->sum;
	into->max = MAX(into->max, from->max);
	into->inverted_min = MAX(into->inverted_min, from->inverted_min);
}

void distribution_free(struct distribution *distribution)
{
	for (int row = 0; row < DISTRIBUTION_ROWS; row++)
		free(distribution->rows[row]);
	*distribution = (struct distribution){ 0 };
}

uint64_t distribution_min(const struct distribution *distribution)
{
	return ~distribution->inverted_min;
}

uint64_t distribution_mean(const struct distribution *distribution)
{
	return (distribution->sum + distribution->count / 2) / distribution->count;
}

static uint64_t middle_of(unsigned row, uint64_t bucket)
{
	if (!row)
		return bucket;
	return ((DISTRIBUTION_ROW + bucket) << (row - 1)) + (UINT64_C(1) << (row - 1)) / 2;
}

uint64_t distribution_at_rank(const struct distribution *distribution, uint64_t rank)
{
	uint64_t below = 0;

	for (int row = 0; row < DISTRIBUTION_ROWS && rank < distribution->count; row++)
		for (int i = 0; distribution->rows[row] && i < DISTRIBUTION_ROW; i++) {
			below += distribution->rows[row][i];
			if (below >= rank)
				return MAX(distribution_min(distribution),
					   MIN(middle_of(row, i), distribution->max));
		}
	return distribution->max;
}

uint64_t distribution_percentile(const struct distribution *distribution, unsigned per_thousand)
{
	return distribution_at_rank(
		distribution, ((unsigned __int128)distribution->count * per_thousand + 999) / 1000);
}

double distribution_sum_of_squares(const struct distribution *distribution)
{
	double sum = 0;

	for (int row = 0; row < DISTRIBUTION_ROWS; row++)
		for (int i = 0; distribution->rows[row] && i < DISTRIBUTION_ROW; i++)
			sum += (double)distribution->rows[row][i] * (double)middle_of(row, i) *
			       (double)middle_of(row, i);
	return sum;
}
