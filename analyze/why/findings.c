/* What the slow operations have in common, in sentences. */
#include "analyze/why/why.h"

/* Shares of the operations' time, in percent. */
#define WORTH_MENTION 5
#define COMPETING 25

struct rival {
	const struct neighbour *busiest; /* its file that had most */
	uint64_t busy, bytes, bytes_written;
	size_t operations;
	const struct suspect *last_seen;
};

char *part_label(const struct why *why, const struct part *part)
{
	static const char *const labels[PART_KINDS] = {
		[PART_UNEXPLAINED] = "unexplained",
		[PART_JOURNAL] = "waiting for a journal commit",
		[PART_FLUSH] = "in a cache flush of ",
		[PART_QUEUED] = "queued for ",
		[PART_DEVICE] = "on ",
		[PART_THROTTLE] = "throttled for dirty pages",
	};

	return alloc_printf("%s%s", labels[part->kind],
			    part->device == NO_DEVICE ? "" : why_device_name(why, part->device));
}

static void add_finding(struct why *why, bool is_inferred, char *text)
{
	*vec_add(&why->findings) = (struct finding){ text, is_inferred };
}

static unsigned percent(uint64_t part, uint64_t whole)
{
	return whole ? (unsigned)MIN(100.0 * (double)part / (double)whole + 0.5, 100) : 0;
}

static void describe_suspects(struct why *why)
{
	const suspect_vec *slowest = &why->chosen->slowest;
	const struct suspect *commonest = slowest->at;
	size_t most = 0;

	vec_for_each(suspect, slowest) {
		size_t alike = 0;

		vec_for_each(other, slowest)
			alike += other->task->comm == suspect->task->comm &&
				 suspect_operation(other) == suspect_operation(suspect);
		if (alike > most) {
			most = alike;
			commonest = suspect;
		}
	}
	add_finding(
		why, false,
		alloc_printf(
			"The %zu slowest of %s recorded %s took %s to %s; the median is %s.",
			slowest->count, text_count(why->chosen->latencies.count).text,
			why->chosen == &why->calls ? "ext4 operations" : "I/Os",
			text_duration(span_length(slowest->at[slowest->count - 1].span)).text,
			text_duration(span_length(slowest->at->span)).text,
			text_duration(distribution_percentile(&why->chosen->latencies, 500)).text));
	if (most > 1)
		add_finding(why, false,
			    alloc_printf("%zu of them are the same operation: %s by %s.", most,
					 suspect_operation(commonest),
					 *commonest->task->comm ? commonest->task->comm
								: "an unknown task"));
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct part *)right)->time, ((const struct part *)left)->time);
}

/* Returns the largest. */
static struct part describe_parts(struct why *why, uint64_t total)
{
	VEC(struct part) sums = { 0 };
	struct part largest;

	*vec_add(&sums) = (struct part){ .device = NO_DEVICE };
	vec_for_each(suspect, &why->chosen->slowest)
		vec_for_each(part, &suspect->parts) {
			size_t at = 0;

			while (at < sums.count && (sums.at[at].kind != part->kind ||
						   sums.at[at].device != part->device ||
						   sums.at[at].is_inferred != part->is_inferred))
				at++;
			if (at == sums.count)
				*vec_add(&sums) = *part;
			else
				sums.at[at].time += part->time;
		}
	vec_sort(&sums, by_time);
	for (int inferred = 0; inferred < 2; inferred++) {
		scoped(bytes_free) byte_vec list = { 0 };

		vec_for_each(sum, &sums) {
			scoped_free char *label = part_label(why, sum);

			if (sum->is_inferred == inferred &&
			    percent(sum->time, total) >= WORTH_MENTION)
				bytes_printf(&list, "%s%u%% %s", list.count ? ", " : "",
					     percent(sum->time, total), label);
		}
		if (list.count)
			add_finding(why, inferred,
				    alloc_printf("%s: %s.",
						 inferred ? "More of their time was probably"
							  : "Their time was",
						 list.at));
	}
	largest = sums.at[0];
	vec_free(&sums);
	return largest;
}

/* The other process that was busy for most of their time. With several files, its busiest counts.
 */
static struct rival find_rival(const struct why *why)
{
	scoped(dict_free) struct dict rivals = { .value_size = sizeof(struct rival) };
	struct rival strongest = { 0 };

	vec_for_each(suspect, &why->chosen->slowest)
		vec_for_each(at, &suspect->ranked) {
			const struct neighbour *neighbour = *at;

			if (neighbour->is_self)
				continue;

			/* By name, so that a job that starts a new process each time is still one.
			 */
			const char *key[] = { neighbour->key.comm, neighbour->key.cgroup };
			struct rival *rival = dict_slot(&rivals, key, sizeof(key));
			if (rival->last_seen != suspect) {
				rival->operations++;
				rival->busy += neighbour->busy.covered;
			}
			if (!rival->busiest || neighbour->bytes > rival->busiest->bytes)
				rival->busiest = neighbour;
			rival->last_seen = suspect;
			rival->bytes += neighbour->bytes;
			rival->bytes_written += neighbour->bytes_written;
			if (rival->busy >= strongest.busy)
				strongest = *rival;
		}
	return strongest;
}

static char *name_rival(const struct neighbour_key *key)
{
	return alloc_printf("%s (pid %u%s%s)", *key->comm ? key->comm : "a task", key->pid,
			    *key->cgroup ? ", cgroup " : "", key->cgroup);
}

static void describe_rival(struct why *why, const struct rival *rival, uint64_t total)
{
	const struct neighbour_key *key = &rival->busiest->key;
	scoped_free char *name = name_rival(key);
	scoped_free char *work =
		rival->busiest->is_inferred
			? alloc_printf("writeback%s%s", *key->path ? " of " : "", key->path)
			: alloc_printf("%s%s%s by %s",
				       2 * rival->bytes_written >= rival->bytes ? "writes"
										: "reads",
				       *key->path ? " of " : "", key->path, name);

	add_finding(why, false,
		    alloc_printf(
			    "During %zu of them, and %u%% of their time, %s was also busy with %s.",
			    rival->operations, percent(rival->busy, total),
			    why_device_name(why, key->device), work));
	if (rival->busiest->is_inferred)
		add_finding(why, true,
			    alloc_printf("That writeback is of what %s had written.", name));
}

/* Describes the largest, and gives it if such flushes are a good part of their time. */
static const struct neighbour *describe_cache_filler(struct why *why, uint64_t total)
{
	const struct neighbour *largest = NULL;
	uint64_t affected = 0;

	vec_for_each(suspect, &why->chosen->slowest) {
		const struct neighbour *filler = &suspect->cache_filler;

		affected += filler->bytes ? span_length(suspect->span) : 0;
		if (filler->bytes > (largest ? largest->bytes : 0))
			largest = filler;
	}
	if (!largest)
		return NULL;

	scoped_free char *name = name_rival(&largest->key);
	add_finding(why, largest->is_inferred,
		    alloc_printf("Before a long cache flush of %s, %s had written %s%s%s.",
				 why_device_name(why, largest->key.device), name,
				 text_size(largest->bytes).text, *largest->key.path ? " to " : "",
				 largest->key.path));
	return percent(affected, total) >= 2 * COMPETING ? largest : NULL;
}

static char *name_cause(const struct why *why, struct part largest,
			const struct neighbour_key *rival, const struct neighbour *filler)
{
	const char *device = why_device_name(why, largest.device);

	if (largest.kind == PART_UNEXPLAINED)
		return alloc_string("The trace does not show the cause: most of the time went to "
				    "no recorded I/O, commit or throttling. Look at CPU, locks, "
				    "and devices that were not recorded.");
	if (largest.kind == PART_THROTTLE)
		return alloc_string("The likely cause is dirty-page throttling: pages were dirtied "
				    "faster than the device could write them.");
	if (rival)
		return alloc_printf("The likely cause is %s%s%s: its I/O %s.",
				    *rival->comm ? rival->comm : "that task",
				    *rival->path ? " and its file " : "", rival->path,
				    largest.kind == PART_JOURNAL
					    ? "held up the journal commits that they waited for"
					    : "competed with theirs for the device");
	if (filler)
		return alloc_printf("The likely cause is %s%s%s: its writes filled the device's "
				    "cache, which a flush then had to empty.",
				    *filler->key.comm ? filler->key.comm : "that task",
				    *filler->key.path ? " and its file " : "", filler->key.path);
	if (largest.kind == PART_JOURNAL)
		return alloc_string("The likely cause is the journal: its commits were slow, and "
				    "no other process kept the device busy.");
	if (largest.kind == PART_QUEUED)
		return alloc_printf("The likely cause is the queue of %s: their own process filled "
				    "it, or the scheduler held them back.",
				    device);
	return alloc_printf(
		"The likely cause is the device: %s was slow%s, and no other process kept it busy.",
		device, largest.kind == PART_FLUSH ? " to flush its cache" : "");
}

void why_conclude(struct why *why)
{
	uint64_t total = 0;
	size_t with_gaps = 0;

	if (!why->chosen->slowest.count) {
		add_finding(why, false,
			    alloc_string("No operation or I/O that was selected has a latency."));
		return;
	}
	vec_for_each(suspect, &why->chosen->slowest) {
		total = add_saturating(total, span_length(suspect->span));
		with_gaps += suspect->has_gaps;
	}
	describe_suspects(why);

	struct part largest = describe_parts(why, total);
	struct rival rival = find_rival(why);
	if (rival.busiest && percent(rival.busy, total) >= WORTH_MENTION)
		describe_rival(why, &rival, total);

	const struct neighbour *filler = describe_cache_filler(why, total);
	if (with_gaps)
		add_finding(
			why, false,
			alloc_printf(
				"For %zu of them the record has gaps, so a part may be too small.",
				with_gaps));
	add_finding(why, true,
		    name_cause(why, largest,
			       rival.busiest && percent(rival.busy, total) >= COMPETING
				       ? &rival.busiest->key
				       : NULL,
			       filler));
}
