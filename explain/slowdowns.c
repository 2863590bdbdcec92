/*
 * Each step scores the time by which it passed a bar above the normal, or fell short of it. A
 * slowdown is a run of steps whose scores add up to a notable delay. The normal is the other steps.
 */
#include "explain/slowdowns.h"

#define ROUNDS 3

struct search {
	const struct extract *extract;
	const struct series *series;
	struct bar bar;
	bool is_of_volume;
	double least; /* delay of an operation */
	struct amounts normal;
	double usual_longest;
	uint8_t *roles;
};

static int by_size(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

/* Of a step: the time of an operation, or the share of the step that they fill. */
static double level_of(const struct search *search, const struct amounts *sums)
{
	return search->is_of_volume ? sums->time / sums->length : latency_of(sums);
}

static double score_of(const struct search *search, const struct amounts *sums)
{
	double level = level_of(search, &search->normal);

	if (search->is_of_volume)
		return sums->time - sums->length * MAX(search->bar.factor * level, LEAST_SHARE);

	double score = sums->time - work_of(sums, &search->normal) *
					    MAX(search->bar.factor * level, level + search->least);
	/* Among very many operations, one that stalls hardly moves the mean. */
	return sums->longest >= MAX(search->bar.notable,
				    FAR * MAX(search->usual_longest, search->least))
		       ? MAX(score, sums->longest)
		       : score;
}

/* Of the steps that have the role, or of all. */
static double quantile_of(const struct search *search, bool is_of_longest, double share)
{
	VEC(double) values = { 0 };

	vec_for_each(tally, &search->series->tallies)
		if (tally->sums.length > 0 &&
		    (!is_of_longest || search->roles[tally->step] == ROLE_NORMAL))
			*vec_add(&values) = is_of_longest ? tally->sums.longest
							  : level_of(search, &tally->sums);
	vec_sort(&values, by_size);

	double value = values.count ? values.at[(size_t)(share * (double)values.count)] : 0;
	vec_free(&values);
	return value;
}

/* False if they are too few. */
static bool learn_normal(struct search *search)
{
	double steps = 0, all = 0, count = 0;

	search->normal = (struct amounts){ 0 };
	vec_for_each(tally, &search->series->tallies) {
		all += tally->sums.length > 0;
		count += tally->sums.count;
		if (search->roles[tally->step] == ROLE_NORMAL) {
			amounts_add(&search->normal, &tally->sums);
			steps++;
		}
	}
	search->usual_longest = quantile_of(search, true, NEARLY_ALL);
	/* A program gets less done while it is slow, so much work makes up for few steps. */
	all /= search->normal.count >= LEAST_SHARE * count ? FACTOR : 1;
	return steps > 0 && (search->extract->baseline_steps || steps >= LEAST_NORMAL * all);
}

size_t slowdown_first_step(const struct extract *extract, const struct tally *tally)
{
	const struct span *steps = extract->steps.at;
	double start =
		(double)steps[tally->step].start + tally->sums.length / 2 - tally->sums.longest;
	size_t step = tally->step;

	while (step > extract->baseline_steps && (double)steps[step - 1].end > start)
		step--;
	return step;
}

/* A great delay carries along the steps around it that are far better, and those are its normal. */
static struct slowdown trim(const struct search *search, const struct tally *first,
			    const struct tally *last, double excess)
{
	struct amounts all = { 0 };
	double felt = 0;

	for (const struct tally *at = first; at <= last; at++) {
		amounts_add(&all, &at->sums);
		felt += at->sums.length > 0 ? level_of(search, &at->sums) * at->sums.time : 0;
	}

	double least = level_of(search, &all) / FAR;
	while (first < last && (first->sums.length <= 0 || level_of(search, &first->sums) < least))
		first++;
	while (first < last && (last->sums.length <= 0 || level_of(search, &last->sums) < least))
		last--;
	/* It may have ended early in its last step, whose many fast operations then hide it. */
	last -= first < last && level_of(search, &last->sums) * FAR < felt / all.time;
	return (struct slowdown){ search->series, slowdown_first_step(search->extract, first),
				  last->step, excess, search->is_of_volume };
}

static void find_runs(const struct search *search, slowdown_vec *found)
{
	const struct span *steps = search->extract->steps.at;
	const struct tally *end = search->series->tallies.at + search->series->tallies.count;

	for (const struct tally *first = search->series->tallies.at; first < end; first++) {
		const struct tally *best = first;
		double sum = 0, most = 0;

		if (first->sums.length <= 0 || first->step < search->extract->baseline_steps)
			continue;
		for (const struct tally *at = first; at < end; at++) {
			if (at->sums.length <= 0)
				continue;
			if ((double)sub_saturating(steps[at->step].start, steps[best->step].end) >
			    AFTERMATH + at->sums.longest)
				break;
			sum += score_of(search, &at->sums);
			if (sum <= MAX(most - search->bar.notable, 0))
				break;
			best = sum > most ? at : best;
			most = MAX(most, sum);
		}
		/* A few slow operations in a row may be chance. */
		if (most >= search->bar.notable *
				    MAX(1, FAR * MAX(latency_of(&search->normal), search->least) /
						   NOTABLE_DELAY))
			*vec_add(found) = trim(search, first, best, most);
		first = best;
	}
}

/* A baseline is the normal by itself. The steps next to a run may hold its beginning or its end,
 * so they give no rate, and a latency only if it is too good for luck and there is no other. */
static void assign_roles(const struct search *search, const slowdown_vec *runs, bool has_baseline,
			 size_t margin)
{
	vec_for_each(tally, &search->series->tallies)
		search->roles[tally->step] =
			tally->sums.length > 0 && has_baseline == (tally->step <
								   search->extract->baseline_steps)
				? ROLE_NORMAL
				: ROLE_NONE;
	vec_for_each(run, runs)
		for (size_t step = MAX(sub_saturating(run->first, margin),
				       search->extract->baseline_steps);
		     step < MIN(run->last + 1 + margin, search->extract->steps.count); step++)
			search->roles[step] = ROLE_NONE;
}

/* The first guess is that share of its steps, the best ones. False if no normal is left. */
static bool search_from(struct search *search, double share, slowdown_vec *found)
{
	bool has_baseline = search->series->tallies.at->step < search->extract->baseline_steps;
	double low = quantile_of(search, false, share);
	slowdown_vec runs = { 0 };

	vec_for_each(tally, &search->series->tallies)
		if (tally->sums.length > 0 &&
		    (has_baseline ? tally->step < search->extract->baseline_steps
				  : level_of(search, &tally->sums) <= low))
			search->roles[tally->step] = ROLE_NORMAL;
	for (int round = 0; learn_normal(search) && round < ROUNDS; round++) {
		runs.count = 0;
		find_runs(search, &runs);
		assign_roles(search, &runs, has_baseline, 1);
		if (!learn_normal(search) && !search->is_of_volume &&
		    quantile_of(search, false, 1 / FACTOR) >= FAR * low)
			assign_roles(search, &runs, has_baseline, 0);
	}

	bool has_normal = learn_normal(search);
	for (size_t i = 0; has_normal && i < runs.count; i++)
		*vec_add(found) = runs.at[i];
	vec_free(&runs);
	return has_normal;
}

/* A flush is only the end of a commit, whose writes must not hide its delay. */
static double least_delay_of(const struct extract *extract, struct series_key key)
{
	struct amounts sums = { 0 };

	if (key.subject != SUBJECT_REQUESTS || key.class != CLASS_FLUSH)
		return LEAST_DELAY;
	key.class = CLASS_WRITE;

	const struct series *writes = dict_get(&extract->series, &key, sizeof(key));
	for (size_t i = 0; writes && i < writes->tallies.count; i++)
		amounts_add(&sums, &writes->tallies.at[i].sums);
	return MAX(latency_of(&sums), LEAST_DELAY);
}

void slowdowns_find(const struct extract *extract, const struct series *series, struct bar bar,
		    bool is_of_volume, uint8_t *roles, slowdown_vec *found)
{
	struct search search = { extract,
				 series,
				 is_of_volume ? (struct bar){ FAR, FAR * NOTABLE_DELAY } : bar,
				 is_of_volume,
				 least_delay_of(extract, series->key),
				 .roles = roles };
	size_t before = found->count;

	memset(roles, ROLE_NONE, extract->steps.count);
	/* Where the steps differ much by chance, a low guess makes one run of them all. */
	if (!search_from(&search, LEAST_NORMAL, found) && !search_from(&search, 1 / FACTOR, found))
		search_from(&search, NEARLY_ALL, found);

	/* Whoever slowed it even a little did not do so without harm. */
	vec_for_each(tally, &series->tallies)
		if (tally->sums.length > 0 && score_of(&search, &tally->sums) > 0)
			roles[tally->step] = ROLE_NONE;
	/* A load that comes in bursts has more reads often, and so is no news. */
	if (is_of_volume &&
	    (found->count != before + 1 || !memchr(roles, ROLE_NORMAL, found->at[before].first)))
		found->count = before;
}
