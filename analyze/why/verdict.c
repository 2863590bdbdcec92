/* The verdict, in words: for each cause, what it was, the evidence, and what to try. */
#include <inttypes.h>

#include "analyze/why/why.h"
#include "format/model/containers.h"

#define VERDICT_LIMIT 4
#define FAR_FASTER 20

/* Operations are no problem under the first, or under the second if they fill so little time. */
#define NEVER_SLOW NS_PER_MS
#define HICCUP (20 * NS_PER_MS)
#define RARE_SHARE 0.05

/* In percent. A cause with less than the first has the next one named too, if that has the second.
 */
#define CLEAR_SHARE 60
#define WORTH_MENTION 20

const char *cause_name(enum cause_kind kind)
{
	static const char *const names[CAUSE_KINDS] = { "hung",	     "error",	 "neighbour",
							"own_load",  "device",	 "queue",
							"journal",   "io_limit", "dirty_limit",
							"cpu_limit", "cpu_wait", "lock",
							"freeze",    "memory",	 "unknown" };

	return names[kind];
}

double cause_share(const struct why *why, const struct cause *cause)
{
	double total = 0;

	vec_for_each(victim, &why->victims)
		total += victim->weight;
	if (total <= 0)
		return cause->kind == CAUSE_HUNG ? 100 : 0;
	return 100 * cause->time / total;
}

static bool has_text(const char *text)
{
	return text && *text;
}

static bool is_own_cgroup(const char *cgroup)
{
	return has_text(cgroup) && strcmp(cgroup, "/") != 0;
}

static char *home_of(const struct culprit *culprit)
{
	return container_phrase(culprit->container, culprit->cgroup);
}

/* Such as `dd and its file /backup.tar (pid 7, cgroup /backup)`. */
static char *name_culprit(const struct why *why, const struct cause *cause, bool with_file)
{
	const struct culprit *culprit = &cause->culprit;
	const char *title = why_title_of(why, culprit->pid);
	scoped_free char *home = home_of(culprit);
	byte_vec text = { 0 };

	bytes_printf(&text, "%s", has_text(culprit->comm) ? culprit->comm : "an unknown task");
	if (with_file && has_text(culprit->path))
		bytes_printf(&text, " and its file %s", culprit->path);
	if (!culprit->pid)
		return (char *)text.at;
	bytes_printf(&text, " (pid %u%s", culprit->pid,
		     cause->has_several_pids ? " and others" : "");
	if (has_text(title))
		bytes_printf(&text, ", \"%s\"", title);
	if (is_own_cgroup(culprit->cgroup))
		bytes_printf(&text, ", %s", home);
	bytes_printf(&text, ")");
	return (char *)text.at;
}

static const char *work_of(const struct neighbour *neighbour)
{
	if (!neighbour)
		return "I/O";
	if (2 * neighbour->bytes_discarded > neighbour->bytes)
		return "discards";
	if (2 * neighbour->bytes_written < neighbour->bytes)
		return "reads";
	return neighbour->is_inferred ? "writeback" : "writes";
}

static bool is_one_of_several(const struct cause *cause)
{
	return (cause->kind == CAUSE_NEIGHBOUR || cause->kind == CAUSE_CPU_WAIT) &&
	       cause->time < cause->kind_time / 2;
}

/* With the others of its kind, where it is told as one of them. */
static unsigned share_in(const struct victim *victim, const struct cause *cause)
{
	bool stands_for_all = is_one_of_several(cause) || cause->kind == CAUSE_CPU_WAIT;

	return why_percent(stands_for_all ? cause->kind_time : cause->time, victim->time);
}

static char *describe_beside(const struct why *why, const struct cause *cause)
{
	return alloc_printf(
		"%s, which shares a disk with %s and was not recorded, was busy with %s a second",
		*cause->beside->name ? cause->beside->name : "another partition",
		why_device_title(why, cause->device),
		text_size(cause->beside->bytes_per_second).text);
}

static char *accuse_neighbour(const struct why *why, const struct cause *cause)
{
	scoped_free char *name = name_culprit(why, cause, true);
	const char *device = why_device_title(why, cause->device),
		   *work = work_of(cause->neighbour);

	if (cause->beside) {
		scoped_free char *evidence = describe_beside(why, cause);

		return alloc_printf("a neighbour: %s", evidence);
	}
	if (cause->filled_cache)
		return alloc_printf(
			"%s: its writes filled the cache of %s, which a flush then had to empty",
			name, device);
	if (is_one_of_several(cause))
		return alloc_printf("several other processes together, with %s in the lead: their "
				    "I/O competed for %s",
				    name, device);
	if (cause->is_through_journal)
		return alloc_printf("%s: its %s on %s held up the journal's commits", name, work,
				    device);
	return alloc_printf("%s: its %s competed for %s", name, work, device);
}

static char *accuse_itself(const struct why *why, const struct cause *cause)
{
	scoped_free char *name = name_culprit(why, cause, false);

	if (cause->device == NO_DEVICE || cause->part == PART_RUNNING)
		return alloc_printf("the size of the operations of %s, which kept a CPU busy",
				    name);
	bool discards = cause->neighbour ? !strcmp(work_of(cause->neighbour), "discards")
					 : cause->class == CLASS_DISCARD;
	return alloc_printf("%s itself: its own %s %s %s%s", name, discards ? "discards" : "I/O",
			    cause->filled_cache ? "filled the cache of" : "kept",
			    why_device_title(why, cause->device),
			    cause->filled_cache ? "" : " busy");
}

static char *accuse_device(const struct why *why, const struct cause *cause)
{
	const char *others = cause->had_stalled	  ? "it delivered little to anyone meanwhile"
			     : cause->had_company ? "the other I/O there does not explain that"
						  : "no other process was busy there";
	scoped_free char *each =
		cause->request_time && cause->request_time != NO_TIME && cause->part != PART_QUEUED
			? alloc_printf(", at up to %s for one request",
				       text_duration(cause->request_time).text)
			: alloc_string("");

	return alloc_printf("the device: %s was slow%s%s, and %s",
			    why_device_title(why, cause->device),
			    cause->part == PART_FLUSH	? " to flush its cache"
			    : cause->is_through_journal ? " to write the journal"
							: "",
			    each, others);
}

static bool is_short_of_tags(const struct device_info *device, const struct cause *cause)
{
	return device->queue_requests && device->queue_requests < device->hardware_depth &&
	       2 * cause->depth >= (double)device->queue_requests;
}

static bool has_scheduler(const struct device_info *device)
{
	return has_text(device->scheduler) && strcmp(device->scheduler, "none") != 0;
}

static char *accuse_queue(const struct why *why, const struct cause *cause)
{
	const struct device_info *device = why_device(why, cause->device);

	if (is_short_of_tags(device, cause))
		return alloc_printf("the queue of %s: nr_requests is %" PRIu64
				    ", though the device takes %" PRIu64 " requests at once",
				    device_title(device), device->queue_requests,
				    device->hardware_depth);
	return alloc_printf("the queue of %s: %s%s held %s back while the device had room",
			    device_title(device),
			    has_scheduler(device) ? "its scheduler " : "the block layer",
			    has_scheduler(device) ? device->scheduler : "",
			    cause->is_through_journal ? "the journal's I/O" : "I/O");
}

static char *accuse_holder(const struct why *why, const struct cause *cause)
{
	const char *what = cause->part == PART_BLOCKED_COMMIT
				   ? "a transaction that kept the journal from committing"
				   : "a lock";
	scoped_free char *name = name_culprit(why, cause, false);
	byte_vec text = { 0 };

	bytes_printf(&text, "%s, held by %s", what, name);
	if (cause->reason != REASON_COUNT)
		bytes_printf(&text, " while it waited %s%s%s", wait_reason_phrase(cause->reason),
			     has_text(cause->culprit.path) ? " on " : "",
			     has_text(cause->culprit.path) ? cause->culprit.path : "");
	else if (cause->neighbour)
		bytes_printf(&text, " during its %s on %s", work_of(cause->neighbour),
			     why_device_title(why, cause->neighbour->key.device));
	return (char *)text.at;
}

static char *accuse_limit(const struct cause *cause, const char *what)
{
	const struct culprit *culprit = &cause->culprit;
	scoped_free char *home = home_of(culprit);

	/* A limit whose value was read is "io.max of PATH is VALUE". */
	if (has_text(cause->limit) && !strchr(cause->limit, '/'))
		return alloc_printf("the %s of %s", cause->limit, home);
	if (has_text(cause->limit) && has_text(culprit->container) && strstr(cause->limit, " is "))
		return alloc_printf("the %s limit that holds for %s: %.*s%s", what, home,
				    (int)strcspn(cause->limit, " "), cause->limit,
				    strstr(cause->limit, " is "));
	if (has_text(cause->limit))
		return alloc_printf("a cgroup's %s limit: %s", what, cause->limit);
	return alloc_printf("the %s controller of %s, in %s", what, home,
			    wait_place(cause->stack ? cause->stack : "").text);
}

/* What follows "the likely cause is". */
static char *accuse(const struct why *why, const struct cause *cause)
{
	scoped_free char *name = name_culprit(why, cause, false);
	bool is_known = has_text(cause->culprit.comm),
	     has_cgroup = is_own_cgroup(cause->culprit.cgroup);
	scoped_free char *home = home_of(&cause->culprit);
	const char *in_cgroup = has_cgroup ? " in " : "", *cgroup = has_cgroup ? home : "";

	switch (cause->kind) {
	case CAUSE_NEIGHBOUR:
		return accuse_neighbour(why, cause);
	case CAUSE_OWN_LOAD:
		return accuse_itself(why, cause);
	case CAUSE_DEVICE:
		return accuse_device(why, cause);
	case CAUSE_QUEUE:
		return accuse_queue(why, cause);
	case CAUSE_JOURNAL:
		if (cause->kept_pace)
			return alloc_printf("the journal: its commits were large, for %s wrote "
					    "them at its usual pace",
					    why_device_title(why, cause->device));
		return alloc_string(
			"the journal: its commits were slow, and no recorded I/O explains that");
	case CAUSE_IO_LIMIT:
		return accuse_limit(cause, "I/O");
	case CAUSE_CPU_LIMIT:
		return accuse_limit(cause, "CPU");
	case CAUSE_DIRTY_LIMIT:
		return alloc_printf("dirty-page throttling%s%s: pages were dirtied faster than the "
				    "device could write them",
				    in_cgroup, cgroup);
	case CAUSE_CPU_WAIT:
		return alloc_printf("a shortage of CPU: %s was ready to run%s%s%s",
				    cause->is_through_journal ? "the journal's thread"
							      : "the thread",
				    is_known ? ", while " : "", is_known ? name : "",
				    !is_known		       ? ""
				    : is_one_of_several(cause) ? " and other programs ran"
							       : " ran");
	case CAUSE_LOCK:
		return accuse_holder(why, cause);
	case CAUSE_FREEZE:
		return alloc_printf("a frozen filesystem, %s%s",
				    is_known ? "which was thawed by " : "as for a snapshot",
				    is_known ? name : "");
	case CAUSE_MEMORY:
		return alloc_printf(
			"a shortage of memory%s%s: the thread waited for %s", in_cgroup, cgroup,
			text_matches(cause->stack, "swapin|do_swap_page") ? "swap" : "reclaim");
	default:
		return alloc_string(cause->part == PART_RUNNING ? "time that the thread ran"
								: "of no known cause");
	}
}

static char *describe_unknown(const struct why *why, const struct cause *cause)
{
	if (why->analysis->info->is_filtered)
		return alloc_string(
			"it was filtered when it was converted, and may lack other I/O");
	if (cause->beside)
		return describe_beside(why, cause);
	if (cause->part == PART_RUNNING)
		return alloc_string("the thread was running, or in waits too short to record");
	if (has_text(cause->stack))
		return alloc_printf("the thread waited %s, in %s",
				    cause->reason == REASON_IO ? "for I/O that was not recorded"
							       : wait_reason_phrase(cause->reason),
				    wait_place(cause->stack).text);
	return alloc_string("the time went to no recorded I/O, commit or wait");
}

char *cause_sentence(const struct why *why, const struct cause *cause)
{
	if (cause->trouble)
		return scan_describe_trouble(&why->analysis->scan, cause->trouble);

	scoped_free char *words =
		cause->kind == CAUSE_UNKNOWN ? describe_unknown(why, cause) : accuse(why, cause);
	bool is_unknown = cause->kind == CAUSE_UNKNOWN;
	if (cause->is_lesser)
		return alloc_printf("%s %s.",
				    is_unknown ? "For a lesser part," : "A lesser cause is", words);
	return alloc_printf(
		"%s %s.", is_unknown ? "The trace does not show the cause:" : "The likely cause is",
		words);
}

static char *advise_on_unknown(const struct why *why, const struct cause *cause)
{
	const struct trace_info *info = why->analysis->info;

	if (info->is_filtered)
		return alloc_string("Look at the whole recording.");
	if (trace_holds(info, HOLDS_LIGHT_REQUESTS) &&
	    (cause->reason == REASON_QUEUE || cause->had_company))
		return alloc_string("Record again without --light, which leaves out who waits for "
				    "a device's queue.");
	if (!trace_holds(info, HOLDS_WAITS))
		return alloc_string("Record again with blktape-record -d FOLDER, which also shows "
				    "what threads wait for.");
	if (cause->part == PART_RUNNING)
		return alloc_string("Profile it with perf, or record again with --file-min 0.");
	if (cause->reason == REASON_SERVER)
		return alloc_string("Look at that server, or the FUSE daemon, and the way to it.");
	return alloc_string("See `blktape-analyze waits --by stack`, and record again with no -d, "
			    "for every disk.");
}

static char *advise_on_trouble(const struct why *why, const struct trouble *trouble)
{
	const char *device = trouble->device == NO_DEVICE ? "the device"
							  : why_device_title(why, trouble->device);

	if (trouble->error == (uint16_t)-ENOSPC || trouble->error == (uint16_t)-EDQUOT)
		return alloc_string("Free some space, or raise the quota.");
	if (trouble->error)
		return alloc_printf("Check the kernel's log and the health of %s, and make sure "
				    "that its data has a copy.",
				    device);
	if (trouble->kind != TROUBLE_HUNG_THREAD)
		return alloc_printf("Check the kernel's log, and whether %s is suspended or has "
				    "lost its way to the storage.",
				    device);
	if (trouble->reason == REASON_FREEZE)
		return alloc_string("Thaw the filesystem with fsfreeze -u, and find the snapshot "
				    "or backup that froze it.");
	return alloc_printf("Check the kernel's log and the state of %s. `blktape-analyze waits` "
			    "lists every stuck thread.",
			    device);
}

/* The number of a device that was not recorded, if the culprit may have worked for it; or 0. */
static uint32_t hidden_source(const struct why *why, const struct cause *cause)
{
	if (!thread_passes_io_on(cause->culprit.comm))
		return 0;
	for (unsigned i = 0; i < why->analysis->info->devices.count; i++) {
		struct device_notes notes = tracker_device_notes(why->context.tracker, i);

		if (notes.ownerless)
			return notes.unrecorded_upper;
	}
	return 0;
}

static char *advise_on_device(const struct device_info *device)
{
	if (text_matches(device->name, "^loop[0-9]"))
		return alloc_printf("%s is a file on another device, which losetup names. Look for "
				    "the cause there.",
				    device_title(device));
	return alloc_printf("Check the health of %s and of what is behind it, and any limits that "
			    "its provider sets.",
			    device_title(device));
}

char *cause_advice(const struct why *why, const struct cause *cause)
{
	static const char *const advice[CAUSE_KINDS] = {
		[CAUSE_OWN_LOAD] = "Issue less or smaller I/O at once, or give it a faster device.",
		[CAUSE_JOURNAL] = ("If the journal is on a device of its own, record that too. "
				   "Otherwise sync less often, or enlarge the journal."),
		[CAUSE_IO_LIMIT] = "Raise that limit, or do less I/O in that cgroup.",
		[CAUSE_DIRTY_LIMIT] =
			"Write more slowly, or raise vm.dirty_bytes or the cgroup's memory limit.",
		[CAUSE_CPU_LIMIT] = "Raise cpu.max, or shorten its period.",
		[CAUSE_CPU_WAIT] =
			"Give it a higher priority or cpu.weight, or move the other work away.",
		[CAUSE_LOCK] = ("Keep that work away from the files that they share, or have it "
				"done in smaller pieces or at another time."),
		[CAUSE_FREEZE] = "Shorten the freeze, or take the snapshot at a quieter time.",
		[CAUSE_MEMORY] =
			"Raise its memory.max or memory.high, or free memory on the machine.",
	};
	const char *device = why_device_title(why, cause->device);

	if (cause->trouble)
		return advise_on_trouble(why, cause->trouble);
	if (cause->beside) {
		uint32_t disk = why_device(why, cause->device)->disk;

		return alloc_printf("Record again with -d %u:%u added, which is the whole disk, to "
				    "see whose I/O that is.",
				    device_major(disk), device_minor(disk));
	}
	if (cause->kept_pace)
		return alloc_string("See with `blktape-analyze top` who changed much in this "
				    "filesystem, and whether it is mounted with data=journal.");
	switch (cause->kind) {
	case CAUSE_NEIGHBOUR:
		if (text_matches(cause->culprit.comm, "^md[0-9]+_(resync|raid|reshape)"))
			return alloc_string(
				"See in /proc/mdstat whether the array is being checked or "
				"rebuilt, and lower its sync_speed_min and sync_speed_max.");
		if (hidden_source(why, cause))
			return alloc_printf(
				"That thread may only pass on the I/O of device %u:%u. Record "
				"that device too, to see whose it is.",
				device_major(hidden_source(why, cause)),
				device_minor(hidden_source(why, cause)));
		if (has_text(cause->culprit.container) && !cause->is_sibling)
			return alloc_printf(
				"Limit it with io.max on the cgroup of %s, or move it off %s.",
				cause->culprit.container, device);
		if (is_own_cgroup(cause->culprit.cgroup) && !cause->is_sibling)
			return alloc_printf("Limit it with io.max on %s, or move it off %s.",
					    cause->culprit.cgroup, device);
		return alloc_printf(
			"Slow that work down or run it at another time, or move it off %s.",
			device);
	case CAUSE_DEVICE:
		return advise_on_device(why_device(why, cause->device));
	case CAUSE_QUEUE:
		if (is_short_of_tags(why_device(why, cause->device), cause))
			return alloc_printf("Raise nr_requests of %s.", device);
		if (has_scheduler(why_device(why, cause->device)))
			return alloc_printf("Try the scheduler none on %s.", device);
		return alloc_printf(
			"Look at nr_requests and wbt_lat_usec of %s, and at whether the "
			"CPUs are too busy to issue its I/O.",
			device);
	case CAUSE_UNKNOWN:
		return advise_on_unknown(why, cause);
	default:
		return alloc_string(advice[cause->kind]);
	}
}

static void add_evidence(const struct victim *victim, byte_vec *text)
{
	bytes_printf(text, "That is %u%% of the %s of %s's ", share_in(victim, victim->causes.at),
		     victim->has_incident ? "delay" : "time",
		     *victim->comm ? victim->comm : "an unknown task");
	if (victim->slow_count == 1)
		bytes_printf(text, "slowest operation, which took %s",
			     text_duration(victim->worst).text);
	else if (victim->has_incident || victim->may_have_faster)
		bytes_printf(text, "%s slow operations, which took up to %s",
			     text_count(victim->slow_count).text,
			     text_duration(victim->worst).text);
	else
		bytes_printf(
			text, "%s operations, which took up to %s and of which none stands out",
			text_count(victim->slow_count).text, text_duration(victim->worst).text);
	if (victim->has_incident && victim->usual < victim->worst)
		bytes_printf(text, ", while a fast one takes %s",
			     text_duration(victim->usual).text);
	bytes_printf(text, ".");
}

static void add_second_cause(const struct why *why, const struct victim *victim, byte_vec *text)
{
	if (share_in(victim, victim->causes.at) >= CLEAR_SHARE)
		return;
	vec_for_each(next, &victim->causes)
		if (next->kind != victim->causes.at->kind &&
		    share_in(victim, next) >= WORTH_MENTION) {
			scoped_free char *words = accuse(why, next);

			bytes_printf(text, " Another %u%% is %s.", share_in(victim, next), words);
			return;
		}
}

/* The one that matters most among those whose leading cause it is, or NULL. */
static const struct victim *first_victim(const struct why *why, const struct cause *cause)
{
	return cause->victims ? &why->victims.at[__builtin_ctz(cause->victims)] : NULL;
}

static struct paragraph judge(const struct why *why, const struct cause *cause)
{
	const struct victim *first = first_victim(why, cause);
	/* In its first victim's own figures. */
	const struct cause *own = first ? first->causes.at : cause;
	struct paragraph paragraph = { .cause = cause_sentence(why, own) };

	if (first) {
		byte_vec text = { 0 };

		add_evidence(first, &text);
		add_second_cause(why, first, &text);
		for (size_t i = first - why->victims.at + 1; i < why->victims.count; i++)
			if (cause->victims & 1u << i)
				bytes_printf(&text, " The same cause slowed %s.",
					     why->victims.at[i].comm);
		paragraph.evidence = (char *)text.at;
	}
	/* The I/O that hangs has said what to do about the threads behind it. */
	if (!cause->trouble || cause->trouble->kind != TROUBLE_HUNG_THREAD ||
	    cause == why->causes.at || cause->trouble->reason == REASON_FREEZE)
		paragraph.advice = cause_advice(why, own);
	return paragraph;
}

/* That those who flood a device also wait for it goes without saying. */
static bool is_flood_known(const struct why *why, const struct cause *own_load)
{
	for (const struct cause *told = why->causes.at; told < own_load; told++)
		if (told->victims && told->kind == CAUSE_NEIGHBOUR &&
		    told->device == own_load->device)
			return true;
	return false;
}

static bool is_harmless(const struct why *why, const struct victim *victim)
{
	double most_time = (double)victim->worst * (double)victim->slow_count;

	return victim->worst < NEVER_SLOW ||
	       (victim->worst < HICCUP &&
		most_time < RARE_SHARE * (double)scan_duration(&why->analysis->scan));
}

/* Whether it only repeats what has been said, or is small beside that. */
static bool is_echo(const struct why *why, const struct cause *cause)
{
	const struct victim *victim = first_victim(why, cause);

	if (!why->verdict.count)
		return false;
	if (is_harmless(why, victim))
		return true;
	switch (cause->kind) {
	case CAUSE_DEVICE:
	case CAUSE_UNKNOWN:
	case CAUSE_JOURNAL:
	case CAUSE_QUEUE:
	case CAUSE_CPU_WAIT:
		return why->causes.at->trouble ||
		       victim->worst < why->victims.at->worst / FAR_FASTER;
	case CAUSE_OWN_LOAD:
		return why->causes.at->trouble || is_flood_known(why, cause);
	default:
		return false;
	}
}

/* The slowest operation of a healthy system has a cause too, and nobody should act on that. */
static void reassure(struct why *why)
{
	uint64_t worst = 0;

	if (!why->victims.count || why->troubles.count)
		return;
	vec_for_each(victim, &why->victims) {
		if (!is_harmless(why, victim))
			return;
	}
	vec_for_each(suspect, &why->suspects)
		worst = MAX(worst, span_length(suspect->span));
	if (worst >= HICCUP)
		return;
	why->reassurance =
		alloc_printf("There may be no problem here: no operation took over %s%s.",
			     text_duration(worst).text,
			     worst < NEVER_SLOW ? "" : ", and the slow ones were rare");
}

void why_give_verdict(struct why *why)
{
	reassure(why);
	vec_for_each(cause, &why->causes) {
		bool is_news = cause->victims && !is_echo(why, cause);

		if (cause->trouble || (is_news && why->verdict.count < VERDICT_LIMIT)) {
			struct paragraph paragraph = judge(why, cause);

			paragraph.about = cause;
			*vec_add(&why->verdict) = paragraph;
		}
	}
	if (!why->verdict.count)
		*vec_add(&why->verdict) = (struct paragraph){
			.cause = alloc_string(
				"No operation or I/O that was selected has a latency.")
		};
}
