#include "explain/scene.h"

void scene_compare(struct scene *scene, const struct series *victim)
{
	const struct span *steps = scene->extract->steps.at;
	size_t own = 0;

	scene->length =
		(double)MAX(sub_saturating(steps[scene->last].end, steps[scene->first].start), 1);
	for (size_t step = 0; step < scene->extract->steps.count; step++)
		scene->normal_length +=
			scene->roles[step] == ROLE_NORMAL ? (double)span_length(steps[step]) : 0;
	extract_for_each(series, scene->extract) {
		struct comparison each = { series, series->key,
					   .example = series->tallies.at->example };
		double most = -1;

		vec_for_each(tally, &series->tallies) {
			enum role role = scene->roles[tally->step];

			if (role != ROLE_NONE)
				amounts_add(role == ROLE_DURING ? &each.during : &each.normal,
					    &tally->sums);
			if (role == ROLE_DURING && tally->example.pid && tally->sums.time > most) {
				most = tally->sums.time;
				each.example = tally->example;
			}
		}
		scene->has_syncs |= each.key.party == victim->key.party &&
				    each.key.subject == SUBJECT_CALLS &&
				    each.key.class == EVENT_FILE_SYNC && each.during.count > 0;
		own = series == victim ? scene->all.count : own;
		*vec_add(&scene->all) = each;
	}
	scene->victim = &scene->all.at[own];
	scene->length = MAX(scene->length, scene->victim->during.longest);
	scene->delay = extra_of(scene->victim);
}

double increase_of(const struct scene *scene, const struct comparison *each)
{
	double work = work_of(&each->during, &each->normal);
	/* A moment without harm may only be the beginning of this. */
	double harmless =
		MAX(each->normal.length, MIN(scene->length, scene->normal_length) / FACTOR);
	double usual = each->normal.count / MAX(harmless, 1) * scene->length;

	if (work <= 0)
		return each->during.flight > 0 && usual <= 0;
	return work >= FACTOR * usual ? 1 - usual / work : 0;
}
