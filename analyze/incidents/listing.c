#include "analyze/incidents/listing.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "analyze/incidents/saves.h"
#include "common/program.h"
#include "common/values.h"
#include "format/reading/candidates.h"

#define DEEPEST 4

/* A folder that holds no trace stands for its folders, such as one for each host. */
static void expand(const char *name, int depth, string_vec *names)
{
	scoped_free char *prefix = alloc_printf("%s/", name);
	scoped(strings_free) string_vec entries = { 0 };
	size_t before = names->count;
	struct stat status;

	if (depth < DEEPEST && !access(prefix, F_OK) && !word_is_trace(name) &&
	    list_folder(prefix, &entries) >= 0)
		vec_for_each(entry, &entries)
			if ((*entry)[strlen(prefix)] != '.' && !stat(*entry, &status) &&
			    S_ISDIR(status.st_mode))
				expand(*entry, depth + 1, names);
	if (names->count == before && (!depth || word_is_trace(name)))
		*vec_add(names) = alloc_string(name);
}

int listing_find_sources(struct listing *listing, const string_vec *names, struct error *err)
{
	scoped(strings_free) string_vec all = { 0 };

	vec_for_each(name, names) {
		expand(*name, 0, &all);
		listing->has_descended |= strcmp(all.at[all.count - 1], *name) != 0;
	}
	return locate_recordings(&all, NULL, &listing->sources, err);
}

static const char *keep(struct listing *listing, const char *text)
{
	return text ? names_text(&listing->names, text, strlen(text)) : no_name;
}

static void add_incident(struct listing *listing, const struct analysis *analysis,
			 const struct survey *survey, const struct incident *incident,
			 size_t source)
{
	const struct cause *cause = incident->causes.at;
	const struct device_info *device = survey_device(survey, analysis, cause->device);
	struct listed *listed = vec_add(&listing->all);

	*listed = (struct listed){ keep(listing, analysis->info->host),
				   keep(listing, cause->culprit.comm),
				   keep(listing, device ? (analysis->view.format == VIEW_TEXT
								   ? device_title(device)
								   : device->name)
							: NULL),
				   .kind = cause->kind,
				   .sign = cause->sign,
				   .has_wall = analysis->info->anchor_wall,
				   .weight = incident->weight,
				   .source = source,
				   .number = incident - survey->judgement.incidents.at + 1 };
	listed->wall =
		listed->has_wall
			? (struct span){ report_wall_time(analysis, incident->span.start).number,
					 report_wall_time(analysis, incident->span.end).number }
			: (struct span){ report_offset(analysis, incident->span.start).number,
					 report_offset(analysis, incident->span.end).number };
	listed->extra = cause->trouble ? cause->time : 0;
	if (cause->trouble && *listed->comm)
		*vec_add(&listed->victims) = listed->comm;
	vec_for_each(victim, &incident->victims) {
		*vec_add(&listed->victims) = keep(listing, victim->comm);
		listed->extra += victim->delay;
	}
}

static int by_start(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;

	if (a->wall.start != b->wall.start)
		return COMPARE(a->wall.start, b->wall.start);
	return a->source != b->source ? COMPARE(a->source, b->source)
				      : COMPARE(a->number, b->number);
}

/* Two recordings of one host may hold the same. One of them may know less of its cause. */
static bool is_same(const struct listed *a, const struct listed *b)
{
	bool has_one_cause = (a->kind == b->kind && a->comm == b->comm && a->device == b->device) ||
			     a->kind == CAUSE_UNKNOWN || b->kind == CAUSE_UNKNOWN;

	return a->source != b->source && a->host == b->host && a->has_wall && b->has_wall &&
	       spans_meet(a->wall, b->wall) && has_one_cause;
}

static bool is_worse(const struct listed *a, const struct listed *b)
{
	if ((a->kind <= CAUSE_ERROR) != (b->kind <= CAUSE_ERROR))
		return a->kind <= CAUSE_ERROR;
	return a->weight > b->weight;
}

static void drop_repeats(struct listing *listing)
{
	size_t kept = 0, first_open = 0;

	vec_for_each(next, &listing->all) {
		struct listed *known = NULL;

		while (first_open < kept && listing->all.at[first_open].wall.end < next->wall.start)
			first_open++;
		for (size_t i = first_open; !known && i < kept; i++)
			known = is_same(&listing->all.at[i], next) ? &listing->all.at[i] : NULL;
		if (!known) {
			listing->all.at[kept++] = *next;
			continue;
		}

		struct span hull = { known->wall.start, MAX(known->wall.end, next->wall.end) };
		if (known->kind == CAUSE_UNKNOWN ||
		    (next->kind != CAUSE_UNKNOWN && is_worse(next, known)))
			SWAP(*known, *next);
		known->wall = hull;
		vec_free(&next->victims);
	}
	listing->all.count = kept;
}

int listing_fill(struct listing *listing, struct analysis *analysis, struct error *err)
{
	vec_for_each(source, &listing->sources) {
		scoped(survey_free) struct survey survey = { listing->breaches,
							     .baseline = listing->baseline };

		TRY(report_open(analysis, source, err));
		analysis->scan.reads_sums = true;
		SWAP(analysis->traces, *source);

		int result = survey_run(&survey, analysis, err);
		SWAP(analysis->traces, *source);
		TRY(result);
		vec_for_each(incident, &survey.judgement.incidents)
			add_incident(listing, analysis, &survey, incident,
				     source - listing->sources.at);
	}
	vec_sort(&listing->all, by_start);
	drop_repeats(listing);
	return 0;
}

/* A folder stands for the many files of a history. */
char *listing_trace(const struct listing *listing, const struct listed *listed)
{
	const string_vec *files = &listing->sources.at[listed->source];
	const char *first = (files->count > 1 ? save_holding(files, listed->wall) : NULL)
				    ?: files->at[0],
		   *slash = strrchr(first, '/');

	return alloc_printf(
		"%.*s", (int)(slash && starts_with(slash, "/history.") ? slash - first : INT_MAX),
		first);
}

char *listing_victims(const struct listed *listed)
{
	byte_vec victims = { 0 };

	vec_for_each(victim, &listed->victims)
		bytes_printf(&victims, "%s%s", victims.count ? ", " : "", *victim);
	return (char *)victims.at;
}

/* Turns a number of the listing, or 0 for the worst, into a source and the number there. */
static int choose(const struct listing *listing, uint64_t *number, size_t *source,
		  struct error *err)
{
	if (*number > listing->all.count)
		return fail(err, EINVAL,
			    "there is no incident %" PRIu64 "; `blktape incidents` lists %zu",
			    *number, listing->all.count);

	const struct listed *chosen = *number ? &listing->all.at[*number - 1] : listing->all.at;
	if (!*number)
		vec_for_each(listed, &listing->all)
			chosen = is_worse(listed, chosen) ? listed : chosen;
	if (chosen) {
		scoped_free char *trace = listing_trace(listing, chosen),
				 *name = text_printable(trace);

		program_say("this is incident %td of %zu, from %s", chosen - listing->all.at + 1,
			    listing->all.count, name);
	}
	*source = chosen ? chosen->source : 0;
	*number = chosen ? chosen->number : 0;
	return 0;
}

int listing_open_one(const struct survey *plan, struct analysis *analysis, uint64_t *number,
		     struct error *err)
{
	scoped(listing_free) struct listing listing = { plan->breaches,
							.baseline = plan->baseline };

	TRY(listing_find_sources(&listing, &analysis->traces, err));
	if (listing.sources.count > 1) {
		size_t source = 0;

		TRY(listing_fill(&listing, analysis, err));
		TRY(choose(&listing, number, &source, err));
		SWAP(analysis->traces, listing.sources.at[source]);
	} else if (listing.has_descended) {
		SWAP(analysis->traces, listing.sources.at[0]);
	}
	return report_open(analysis, &analysis->traces, err);
}

uint64_t listing_take_number(const char *value, const struct argp_state *state)
{
	uint64_t number = 0;

	if (!parse_number(value, 10, UINT32_MAX, &number) || !number)
		argp_error(state, "--incident takes a number that `blktape incidents` shows");
	return number;
}

void listing_free(struct listing *listing)
{
	vec_for_each(listed, &listing->all)
		vec_free(&listed->victims);
	vec_free(&listing->all);
	traces_free(&listing->sources);
	names_free(&listing->names);
}
