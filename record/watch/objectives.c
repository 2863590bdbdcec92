#include "record/watch/objectives.h"

#include "common/text.h"

/* An fsync may wait for its data, a commit and a flush in turn. */
#define WAITS_OF_A_CALL 4

bool objectives_take_step(struct watched_objectives *watched, const struct trace_info *info,
			  const struct step *step)
{
	bool is_suspect = false;

	for (size_t i = 0; i < watched->rules.count; i++)
		dict_for_each(entry, &step->rows) {
			const struct objective *objective = &watched->rules.at[i];
			const struct step_row *row = dict_value(entry);

			is_suspect |= objective->call && row->place.device != NO_DEVICE &&
				      row->sums.figures.times[TIME_WHOLE].longest >
					      objective->limit / WAITS_OF_A_CALL;
			if (row->place.subject == SUBJECT_REQUESTS &&
			    objective_takes_requests(objective, info, row->place.device,
						     row->place.class))
				objective_counts_add(&watched->counts[i],
						     objective_count_sums(objective, &row->sums));
		}
	return is_suspect;
}

void objectives_take_call(struct watched_objectives *watched, const struct trace_info *info,
			  const struct event *event)
{
	for (size_t i = 0; i < watched->rules.count; i++)
		objective_counts_add(&watched->counts[i],
				     objective_count_event(&watched->rules.at[i], info, event));
}

char *objectives_judge(struct watched_objectives *watched, bool of_calls)
{
	char *reason = NULL;

	for (size_t i = 0; i < watched->rules.count; i++) {
		const struct objective *objective = &watched->rules.at[i];

		if (!!objective->call != of_calls)
			continue;

		bool is_breached = objective_is_breached(objective, watched->counts[i]);
		if (!reason && is_breached && !watched->was_breached[i])
			reason = alloc_printf("%s of %s took longer than the objective %s allows",
					      text_count(watched->counts[i].slow).text,
					      text_count(watched->counts[i].all).text,
					      objective->typed);
		watched->was_breached[i] = is_breached;
		watched->counts[i] = (struct objective_counts){ 0 };
	}
	return reason;
}
