#include "format/model/objective.h"

#include "common/text.h"
#include "common/values.h"

static void take_selector(struct objective *objective, const char *word)
{
	for (int class = 0; class < CLASS_COUNT; ++class)
		if (!strcasecmp(word, class_name(class))) {
			objective->classes = 1u << class;
			return;
		}
	for (unsigned kind = 0; kind < EVENT_KIND_COUNT; kind++)
		if (call_name(kind) &&
		    !strcasecmp(word + (strncasecmp(word, "file_", 5) ? 0 : 5), call_name(kind))) {
			objective->call = kind;
			return;
		}
	snprintf(objective->device, sizeof(objective->device), "%s",
		 word + (starts_with(word, "/dev/") ? strlen("/dev/") : 0));
}

static bool parse(const char *text, struct objective *objective)
{
	scoped(strings_free) string_vec sides = { 0 }, words = { 0 };

	*objective = (struct objective){ .classes = 1u << CLASS_READ | 1u << CLASS_WRITE |
						    1u << CLASS_FLUSH };
	for (size_t size = 0; *text && size + 1 < sizeof(objective->typed); text++)
		if (!strchr(" \t\r\n", *text))
			objective->typed[size++] = *text;
	if (*text ||
	    !text_matches(
		    objective->typed,
		    "^([-/"
		    "_.a-zA-Z0-9]+:){0,2}(([qQdD]2[cC]|call)_)?[pP](50|90|99)>[0-9.]+[a-zA-Z]+$"))
		return false;
	parse_list(objective->typed, ">", &sides);
	parse_list(sides.at[0], ":", &words);
	for (size_t i = 0; i + 1 < words.count; i++)
		take_selector(objective, words.at[i]);

	const char *metric = words.at[words.count - 1];
	objective->is_of_device_time = !strncasecmp(metric, "d2c", 3);
	objective->per_thousand = 10 * strtoul(metric + strlen(metric) - 2, NULL, 10);
	return parse_duration(sides.at[1], 1, &objective->limit) &&
	       (objective->call || !starts_with(metric, "call"));
}

int objectives_add(struct objectives *objectives, const char *rules, struct error *err)
{
	scoped(strings_free) string_vec texts = { 0 };

	parse_list(rules ? rules : "", ",", &texts);
	vec_for_each(text, &texts) {
		struct objective objective;
		bool is_new = true;

		if (!parse(*text, &objective))
			return fail(err, EINVAL,
				    "an objective is a rule in quotes on p50, p90 or p99, such as "
				    "'fsync:p99>10ms' or 'sda:read:p90>2ms', and not '%s'",
				    *text);
		for (size_t i = 0; i < objectives->count; i++)
			is_new &= strcmp(objectives->at[i].typed, objective.typed) != 0;
		if (is_new && objectives->count == MOST_OBJECTIVES)
			return fail(err, E2BIG, "more than %d objectives, which is the limit",
				    MOST_OBJECTIVES);
		if (is_new)
			objectives->at[objectives->count++] = objective;
	}
	return 0;
}

static bool is_on_device(const struct objective *objective, const struct trace_info *info,
			 unsigned index)
{
	const struct device_info *device =
		index < info->devices.count ? &info->devices.at[index] : NULL;

	return device && (!*objective->device || !strcasecmp(objective->device, device->name) ||
			  !strcmp(objective->device, device_title(device)));
}

bool objective_takes_requests(const struct objective *objective, const struct trace_info *info,
			      unsigned device, enum io_class class)
{
	return !objective->call && objective->classes & 1u << class &&
	       is_on_device(objective, info, device);
}

struct objective_counts objective_count_sums(const struct objective *objective,
					     const struct stored_sums *sums)
{
	struct objective_counts counts = { 0 };

	for (unsigned bucket = 0; bucket < QUARTER_BUCKETS; bucket++)
		objective_counts_add(
			&counts,
			(struct objective_counts){ sums->buckets[bucket],
						   quarter_bucket_middle(bucket) > objective->limit
							   ? sums->buckets[bucket]
							   : 0 });
	return counts;
}

struct objective_counts objective_count_event(const struct objective *objective,
					      const struct trace_info *info,
					      const struct event *event)
{
	struct stored_sums sums;

	if (event_sums_requests(event) &&
	    objective_takes_requests(objective, info, event->device, event->sums_class)) {
		sums_unpack(event, &sums);
		return objective_count_sums(objective, &sums);
	}
	if (!objective->call || !is_on_device(objective, info, event->device))
		return (struct objective_counts){ 0 };
	if (event->kind == EVENT_FAST_CALLS && event->call_kind == objective->call)
		return (struct objective_counts){
			event->calls,
			event->latency_bucket < 32 &&
					NS_PER_US << event->latency_bucket >= objective->limit
				? event->calls
				: 0
		};

	bool counts = event->kind == objective->call && event_is_operation(event) &&
		      !(event->flags & FLAG_SUBMISSION_ONLY);
	return (struct objective_counts){ counts, counts && event->duration > objective->limit };
}
