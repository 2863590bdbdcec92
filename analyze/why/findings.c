/* What the operations that are shown have in common, in sentences. */
#include "analyze/why/words.h"
#include "format/model/containers.h"

/* In percent of their time. */
#define WORTH_MENTION 5

char *part_label(const struct why *why, const struct part *part)
{
	static const char *const labels[PART_KINDS] = {
		[PART_UNEXPLAINED] = "unexplained",
		[PART_RUNNING] = "running, or in short waits",
		[PART_ASLEEP] = "asleep in ",
		[PART_OTHER_IO] = "waiting for other I/O",
		[PART_JOURNAL] = "waiting for a journal commit",
		[PART_FLUSH] = "in a cache flush of ",
		[PART_QUEUED] = "queued for ",
		[PART_DEVICE] = "on ",
		[PART_THROTTLE] = "throttled for dirty pages",
		[PART_IO_LIMIT] = "held by an I/O limit",
		[PART_LOCK] = "waiting for a lock",
		[PART_BLOCKED_COMMIT] = "waiting for a transaction",
		[PART_FREEZE] = "waiting for a frozen filesystem",
		[PART_MEMORY] = "waiting for memory",
		[PART_CPU_WAIT] = "waiting for a CPU",
		[PART_CPU_LIMIT] = "held by a CPU limit",
	};
	const struct task *waker =
		part->kind == PART_LOCK ? wait_waker(part->wait, REASON_LOCK) : NULL;

	if (part->kind == PART_ASLEEP && *wait_stack(part->wait))
		return alloc_printf("%s%s", labels[part->kind],
				    wait_place(wait_stack(part->wait)).text);
	if (part->kind == PART_ASLEEP)
		return alloc_printf("%sthe kernel", labels[part->kind]);
	if (waker)
		return alloc_printf("%s from %s", labels[part->kind], name_or_unknown(waker->comm));
	return alloc_printf("%s%s", labels[part->kind],
			    part->device == NO_DEVICE ? "" : why_device_title(why, part->device));
}

static void add_finding(struct why *why, bool is_inferred, char *text)
{
	*vec_add(&why->findings) = (struct finding){ .text = text, .is_inferred = is_inferred };
}

static char *among_them(const struct why *why, size_t count)
{
	return why->inquiry.suspects.count > 1 ? alloc_printf(", in %zu of them", count)
					       : alloc_string("");
}

static void describe_latencies(struct why *why)
{
	const struct suspect *shown = why->inquiry.suspects.at;
	struct distribution all = { 0 };
	bool has_calls = false, has_bios = false;
	byte_vec text = { 0 };

	vec_for_each(suspect, &why->inquiry.suspects) {
		if (suspect->call.kind)
			has_calls = true;
		else
			has_bios = true;
	}
	if (has_calls)
		distribution_merge(&all, why_latencies(why, true));
	if (has_bios)
		distribution_merge(&all, why_latencies(why, false));
	/* A wait outside any operation is not among them. */
	for (size_t i = all.count; i < why->inquiry.suspects.count; i++)
		distribution_add(&all, span_length(shown[i].span));
	bytes_printf(&text, "The ");
	if (why->inquiry.suspects.count > 1)
		bytes_printf(&text, "%zu ", why->inquiry.suspects.count);
	bytes_printf(&text, "slowest of %s recorded %s%s%s took ", text_count(all.count).text,
		     has_calls ? "file operations" : "", has_calls && has_bios ? " and " : "",
		     has_bios ? "I/Os" : "");
	if (why->inquiry.suspects.count > 1)
		bytes_printf(&text, "%s to ",
			     text_duration(span_length(shown[why->inquiry.suspects.count - 1].span))
				     .text);
	bytes_printf(&text, "%s; the median is %s.", text_duration(span_length(shown->span)).text,
		     text_duration(distribution_percentile(&all, 500)).text);
	add_finding(why, false, (char *)text.at);
	distribution_free(&all);
}

static void describe_commonest(struct why *why)
{
	const struct suspect *commonest = why->inquiry.suspects.at;
	size_t most = 0;

	vec_for_each(suspect, &why->inquiry.suspects) {
		size_t alike = 0;

		vec_for_each(other, &why->inquiry.suspects)
			alike += !strcmp(other->task->comm, suspect->task->comm) &&
				 suspect_operation(other) == suspect_operation(suspect);
		if (alike > most) {
			most = alike;
			commonest = suspect;
		}
	}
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

static void describe_parts(struct why *why, uint64_t total)
{
	VEC(struct part) sums = { 0 };

	*vec_add(&sums) = (struct part){ .device = NO_DEVICE };
	vec_for_each(suspect, &why->inquiry.suspects)
		vec_for_each(part, &suspect->own.parts) {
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
			    why_percent((double)sum->time, (double)total) >= WORTH_MENTION)
				bytes_printf(&list, "%s%u%% %s", list.count ? ", " : "",
					     why_percent((double)sum->time, (double)total), label);
		}
		if (list.count)
			add_finding(why, inferred,
				    alloc_printf("%s: %s.",
						 inferred ? "More of that time was probably"
							  : "That time was",
						 list.at));
	}
	vec_free(&sums);
}

static char *name_process(const struct neighbour_key *key, bool has_several_pids)
{
	scoped_free char *home = container_phrase(key->container, key->cgroup);

	return alloc_printf("%s (pid %u%s%s%s)", *key->comm ? key->comm : "a task", key->pid,
			    has_several_pids ? " and others" : "", *key->cgroup ? ", " : "",
			    *key->cgroup ? home : "");
}

/* The other processes of one name and cgroup, over the operations that are shown. */
struct rival {
	const struct neighbour *busiest; /* its file that had most; NULL when there is no rival */
	const struct suspect *last_seen;
	uint64_t busy, bytes, bytes_written, bytes_discarded;
	double load;
	size_t operations;
	bool has_several_pids, has_several_files;
};

static void add_neighbour(struct rival *rival, const struct suspect *suspect,
			  const struct neighbour *neighbour)
{
	if (rival->last_seen != suspect) {
		rival->operations++;
		rival->busy += neighbour->busy.covered;
		rival->has_several_files |=
			rival->busiest && rival->busiest->key.path != neighbour->key.path;
	}
	rival->last_seen = suspect;
	rival->has_several_pids |= rival->busiest && rival->busiest->key.pid != neighbour->key.pid;
	if (!rival->busiest || neighbour->load > rival->busiest->load)
		rival->busiest = neighbour;
	rival->load += neighbour->load;
	rival->bytes += neighbour->bytes;
	rival->bytes_written += neighbour->bytes_written;
	rival->bytes_discarded += neighbour->bytes_discarded;
}

static struct rival find_heaviest_rival(const struct why *why)
{
	scoped(dict_free) struct dict rivals = { .value_size = sizeof(struct rival) };
	struct rival heaviest = { 0 };

	vec_for_each(suspect, &why->inquiry.suspects)
		vec_for_each(at, &suspect->ranked) {
			const char *key[] = { (*at)->key.comm, (*at)->key.cgroup };

			if (!(*at)->is_self)
				add_neighbour(dict_slot(&rivals, key, sizeof(key)), suspect, *at);
		}
	dict_for_each(entry, &rivals) {
		const struct rival *rival = dict_value(entry);

		if (!heaviest.busiest || rival->load > heaviest.load)
			heaviest = *rival;
	}
	return heaviest;
}

static void describe_rival(struct why *why, uint64_t total)
{
	struct rival rival = find_heaviest_rival(why);
	unsigned share = why_percent((double)rival.busy, (double)total);

	if (!rival.busiest || share < WORTH_MENTION)
		return;

	const struct neighbour_key *key = &rival.busiest->key;
	const char *direction = 2 * rival.bytes_discarded > rival.bytes	 ? "discards"
				: 2 * rival.bytes_written >= rival.bytes ? "writes"
									 : "reads";
	bool is_writeback = rival.busiest->is_inferred && rival.busiest->bytes_written;
	scoped_free char *name = name_process(key, rival.has_several_pids);
	scoped_free char *files =
		*key->path ? alloc_printf(" of %s%s", key->path,
					  rival.has_several_files ? " (and more)" : "")
			   : alloc_string("");
	scoped_free char *work = is_writeback ? alloc_printf("writeback%s", files)
					      : alloc_printf("%s%s by %s", direction, files, name);
	scoped_free char *among = among_them(why, rival.operations);

	add_finding(why, false,
		    alloc_printf("For %u%% of that time%s, %s was also busy with %s.", share, among,
				 why_device_title(why, key->device), work));
	if (is_writeback)
		add_finding(why, true,
			    alloc_printf("That writeback is of what %s had written.", name));
}

static void describe_cache_filler(struct why *why)
{
	const struct neighbour *largest = NULL;

	vec_for_each(suspect, &why->inquiry.suspects)
		if (suspect->cache_filler.bytes > (largest ? largest->bytes : 0))
			largest = &suspect->cache_filler;
	if (!largest)
		return;

	scoped_free char *name = name_process(&largest->key, false);
	add_finding(why, largest->is_inferred,
		    alloc_printf("Before a long cache flush of %s, %s had written %s%s%s.",
				 why_device_title(why, largest->key.device), name,
				 text_size(largest->bytes).text, *largest->key.path ? " to " : "",
				 largest->key.path));
}

/* Those of I/O that was not selected are no causes, but worth knowing. */
static void describe_other_troubles(struct why *why)
{
	vec_for_each(trouble, &why->survey.troubles) {
		bool is_cause = false;

		vec_for_each(incident, &why->survey.judgement.incidents)
			is_cause |= incident->causes.at->trouble == trouble;
		if (!is_cause)
			*vec_add(&why->findings) = (struct finding){
				.text = scan_describe_trouble(&why->analysis->scan, trouble),
				.is_trouble = true,
				.is_selected = trouble->is_selected || trouble->device == NO_DEVICE
			};
	}
}

void why_list_findings(struct why *why)
{
	uint64_t total = 0;
	size_t with_gaps = 0;

	describe_other_troubles(why);
	if (!why->inquiry.suspects.count)
		return;
	vec_for_each(suspect, &why->inquiry.suspects) {
		total = add_saturating(total, span_length(suspect->span));
		with_gaps += suspect->has_gaps;
	}
	describe_latencies(why);
	describe_commonest(why);
	describe_parts(why, total);
	describe_rival(why, total);
	describe_cache_filler(why);
	if (with_gaps) {
		scoped_free char *among = among_them(why, with_gaps);

		add_finding(
			why, false,
			alloc_printf("The record has gaps%s, so a part may be too small.", among));
	}
}
