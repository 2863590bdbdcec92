/* What the slow operations have in common, in sentences. */
#include "analyze/why/why.h"

/* Shares of the operations' time, in percent. */
#define WORTH_MENTION 5
#define COMPETING 25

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
			    part->device == NO_DEVICE ? "" : why_device_title(why, part->device));
}

static void add_finding(struct why *why, bool is_inferred, char *text)
{
	*vec_add(&why->findings) = (struct finding){ text, is_inferred };
}

static unsigned percent(uint64_t part, uint64_t whole)
{
	return whole ? (unsigned)MIN(100.0 * (double)part / (double)whole + 0.5, 100) : 0;
}

static char *among_them(const struct why *why, size_t count)
{
	return why->chosen->slowest.count > 1 ? alloc_printf(", in %zu of them", count)
					      : alloc_string("");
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
	scoped_free char *count =
		slowest->count > 1 ? alloc_printf("%zu ", slowest->count) : alloc_string("");
	scoped_free char *least =
		slowest->count > 1
			? alloc_printf(
				  "%s to ",
				  text_duration(span_length(slowest->at[slowest->count - 1].span))
					  .text)
			: alloc_string("");

	add_finding(
		why, false,
		alloc_printf(
			"The %sslowest of %s recorded %s took %s%s; the median is %s.", count,
			text_count(why->chosen->latencies.count).text,
			why->chosen == &why->calls ? "file operations" : "I/Os", least,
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
						 inferred ? "More of that time was probably"
							  : "That time was",
						 list.at));
	}
	largest = sums.at[0];
	vec_free(&sums);
	return largest;
}

static char *name_rival(const struct neighbour_key *key, bool has_several_pids)
{
	return alloc_printf("%s (pid %u%s%s%s)", *key->comm ? key->comm : "a task", key->pid,
			    has_several_pids ? " and others" : "", *key->cgroup ? ", cgroup " : "",
			    key->cgroup);
}

static void describe_rival(struct why *why, const struct rival *rival, uint64_t total)
{
	const struct neighbour_key *key = &rival->busiest->key;
	scoped_free char *name = name_rival(key, rival->has_several_pids);
	scoped_free char *files =
		*key->path ? alloc_printf(" of %s%s", key->path,
					  rival->has_several_files ? " (and more)" : "")
			   : alloc_string("");
	const char *direction = 2 * rival->bytes_written >= rival->bytes ? "writes" : "reads";
	scoped_free char *work = rival->busiest->is_inferred
					 ? alloc_printf("writeback%s", files)
					 : alloc_printf("%s%s by %s", direction, files, name);

	scoped_free char *among = among_them(why, rival->operations);

	add_finding(why, false,
		    alloc_printf("For %u%% of that time%s, %s was also busy with %s.",
				 percent(rival->busy, total), among,
				 why_device_title(why, key->device), work));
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

	scoped_free char *name = name_rival(&largest->key, false);
	add_finding(why, largest->is_inferred,
		    alloc_printf("Before a long cache flush of %s, %s had written %s%s%s.",
				 why_device_title(why, largest->key.device), name,
				 text_size(largest->bytes).text, *largest->key.path ? " to " : "",
				 largest->key.path));
	return percent(affected, total) >= 2 * COMPETING ? largest : NULL;
}

static char *accuse(const struct neighbour_key *key, const char *how)
{
	return alloc_printf("The likely cause is %s%s%s: %s.", *key->comm ? key->comm : "that task",
			    *key->path ? " and its file " : "", key->path, how);
}

/* When no other process is to blame. */
static char *name_cause_within(const struct why *why, struct part largest,
			       const struct blame *blame, uint64_t total)
{
	const char *device = why_device_title(why, largest.device);
	const char *others = percent(blame->rival.busy, total) >= WORTH_MENTION
				     ? "the other I/O was too little to explain that"
				     : "no other process was busy there";

	if (largest.kind == PART_JOURNAL)
		return alloc_printf(
			"The likely cause is the journal: its commits were slow, and %s.", others);
	if (largest.kind == PART_QUEUED)
		return alloc_printf("The likely cause is the queue of %s: the same process filled "
				    "it, or the scheduler held the I/O back.",
				    device);
	if (largest.kind == PART_DEVICE && percent(blame->own, total) >= 2 * COMPETING)
		return alloc_printf(
			"The likely cause is the same process: its own I/O kept %s busy.", device);
	return alloc_printf("The likely cause is the device: %s was slow%s, and %s.", device,
			    largest.kind == PART_FLUSH ? " to flush its cache" : "", others);
}

static char *name_cause(const struct why *why, struct part largest, const struct blame *blame,
			const struct neighbour *filler, uint64_t total)
{
	const struct rival *rival = &blame->rival;

	if (largest.kind == PART_THROTTLE)
		return alloc_string("The likely cause is dirty-page throttling: pages were dirtied "
				    "faster than the device could write them.");
	if (why->analysis->info->is_filtered)
		return alloc_string(
			"The trace does not show the cause: it was filtered when it was converted, "
			"and may lack other I/O. Look at the whole recording.");
	if (largest.kind == PART_UNEXPLAINED)
		return alloc_string("The trace does not show the cause: most of the time went to "
				    "no recorded I/O, commit or throttling. Look at CPU, locks, "
				    "and devices that were not recorded.");
	if (rival->busiest && percent(rival->blame, total) >= COMPETING)
		return accuse(&rival->busiest->key,
			      largest.kind == PART_JOURNAL ? "its I/O held up the journal's commits"
							   : "its I/O competed for the device");
	if (rival->busiest && percent(blame->others, total) >= COMPETING)
		return alloc_printf("The likely cause is several other processes together, with %s "
				    "in the lead: their I/O competed for the device.",
				    *rival->busiest->key.comm ? rival->busiest->key.comm
							      : "an unknown task");
	if (filler)
		return accuse(
			&filler->key,
			"its writes filled the device's cache, which a flush then had to empty");
	return name_cause_within(why, largest, blame, total);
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
	struct blame blame = why_blame(why);

	if (blame.rival.busiest && percent(blame.rival.busy, total) >= WORTH_MENTION)
		describe_rival(why, &blame.rival, total);

	const struct neighbour *filler = describe_cache_filler(why, total);

	if (with_gaps) {
		scoped_free char *among = among_them(why, with_gaps);

		add_finding(
			why, false,
			alloc_printf("The record has gaps%s, so a part may be too small.", among));
	}
	add_finding(why, true, name_cause(why, largest, &blame, filler, total));
}
