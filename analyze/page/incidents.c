/* Each incident, with its normal beside it. */
#include "analyze/page/page.h"
#include "analyze/why/words.h"

#define MOST_INCIDENTS 300

static int worst_first(const void *left, const void *right)
{
	const struct incident *a = *(const struct incident *const *)left,
			      *b = *(const struct incident *const *)right;

	return incident_is_worse(b, a) - incident_is_worse(a, b);
}

static struct cell mean_cell(const struct amounts *sums)
{
	return cell_if(sums->count > 0, whole(mean_of(sums)));
}

static void show_incident(const struct page *page, const struct incident *incident,
			  struct view *view)
{
	const struct cause *cause = incident->causes.at;
	const struct victim *victim = incident->victims.count ? incident->victims.at : NULL;
	scoped_free char *sentence = cause_sentence(&page->why, cause, LIKELY);

	view_group(view, NULL);
	view_number(view, "number",
		    cell_number(incident - page->why.survey.judgement.incidents.at + 1));
	page_show_time(page, "start_ns", incident->span.start);
	page_show_time(page, "end_ns", incident->span.end);
	view_string(view, "kind", cause_name(cause->kind));
	view_string(view, "culprit", cause->trouble ? NULL : cause->culprit.comm);
	view_string(view, "device", why_device_name(&page->why, cause->device));
	view_string(view, "sentence", sentence);
	view_string(view, "victim", victim ? victim->comm : cause->culprit.comm);
	view_string(view, "operation", victim ? victim_operation(victim) : NULL);
	view_number(view, "during_ns", victim ? mean_cell(&victim->during) : NO_CELL);
	view_number(view, "normal_ns", victim ? mean_cell(&victim->normal) : NO_CELL);
	view_close(view);
}

void incidents_show(const struct page *page)
{
	struct view *view = &page->analysis->view;
	VEC(const struct incident *) ranked = { 0 };

	vec_for_each(incident, &page->why.survey.judgement.incidents)
		*vec_add(&ranked) = incident;
	vec_sort(&ranked, worst_first);
	view_number(view, "incident_count", cell_number(ranked.count));
	view_list(view, "incidents");
	for (size_t i = 0; i < MIN(ranked.count, MOST_INCIDENTS); i++)
		show_incident(page, ranked.at[i], view);
	view_close(view);
	vec_free(&ranked);
}
