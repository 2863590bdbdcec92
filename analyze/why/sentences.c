/* What each cause was, and what to try. The first row that fits and whose facts are known speaks.
 */
#include "analyze/why/words.h"

struct wording {
	enum cause_kind kind;
	enum sign sign; /* SIGN_PLAIN fits any */
	const char *pattern;
};

#define WHO "[ (pid {pid}[, \"{title}\"][{?cgroup}, {home}])|{?cgroup} ({home})]"
#define WITH_FILE "{name}[ and its file {file}]" WHO
#define USER "[{?itself}{name}" WHO " itself|" WITH_FILE "]: {?name}"
#define RATE                                                                                       \
	". That work was {rate} requests[ and {bytes}] a second[, against {normal_rate} requests " \
	"a second normally]"
#define COMPETED                                                                                   \
	"its {work} [{?journal}on {device} held up the journal's commits|competed for "            \
	"{device}]" RATE
#define PURPOSE "{?flush} to flush its cache|{?journal} to write the journal"
#define SLOW                                                                                       \
	"[was slow[" PURPOSE "], at {latency} a {class} against {normal} normally, and nobody's "  \
	"added work explains that|took {latency}[" PURPOSE "| a {class}]|was busy]"
#define LIMIT(of)                                                                                  \
	"[the {control} of {home}|{?container}the " of                                             \
	" limit that holds for {home}: {setting}|a cgroup's " of " limit: {limit}|the " of         \
	" controller of {home}[, in {place}]]"
#define AT_HOME "[{?cgroup}, in {home}]"

/* A program's own load is told as a neighbour's. */
static const struct wording accusations[] = {
	{ CAUSE_NEIGHBOUR, SIGN_UNRECORDED,
	  "a neighbour: {comm}, which shares a disk with {device} and was not recorded, was busy[ "
	  "with {bytes} a second]" },
	{ CAUSE_NEIGHBOUR, SIGN_FILLED_CACHE,
	  USER "its writes filled the cache of {device}, which a flush then had to empty" },
	{ CAUSE_NEIGHBOUR, SIGN_MORE_READS,
	  USER "it read far more from {device}, which was no slower, as when a cache has become "
	       "too small" RATE },
	{ CAUSE_NEIGHBOUR, SIGN_DELETES,
	  "{name}" WHO
	  "[{?itself} itself]: the discards of what it had deleted competed for {device}" RATE },
	{ CAUSE_NEIGHBOUR, SIGN_COMMITS,
	  USER "the journal's {work} for its syncs competed for {device}" RATE },
	{ CAUSE_NEIGHBOUR, SIGN_SEVERAL, "several programs together, led by " USER COMPETED },
	{ CAUSE_NEIGHBOUR, SIGN_PLAIN,
	  "[" USER COMPETED "|its own I/O, which kept {device} busy]" },
	{ CAUSE_DEVICE, SIGN_PAUSE,
	  "the device: {device} completed nothing for [up to {pause}, {pauses} times|{pause}]" },
	{ CAUSE_DEVICE, SIGN_CEILING,
	  "the device: {device} delivered a flat [{rate} IOPS|{bytes} a second], which looks like "
	  "a provider's limit. It " SLOW },
	{ CAUSE_DEVICE, SIGN_PLAIN, "the device: {device} " SLOW },
	{ CAUSE_QUEUE, SIGN_FULL_QUEUE,
	  "the queue of {device}: nr_requests is {tags}, though the device takes {depth} requests "
	  "at once" },
	{ CAUSE_QUEUE, SIGN_PLAIN,
	  "the queue of {device}: [its scheduler {scheduler}|the block layer] held I/O back while "
	  "the device had room" },
	{ CAUSE_JOURNAL, SIGN_PLAIN,
	  "the journal: its commits were large or slow, and no other program's I/O explains "
	  "that" AT_HOME },
	{ CAUSE_IO_LIMIT, SIGN_PLAIN,
	  LIMIT("I/O") "[, which held back writes of " WITH_FILE
		       " that the filesystem had to wait for]" },
	{ CAUSE_CPU_LIMIT, SIGN_PLAIN, LIMIT("CPU") },
	{ CAUSE_DIRTY_LIMIT, SIGN_PLAIN,
	  "dirty-page throttling: [{?comm}" WITH_FILE
	  " dirtied pages faster than the device could write them|pages were dirtied faster than "
	  "the device could write them" AT_HOME "]" },
	{ CAUSE_CPU_WAIT, SIGN_PLAIN,
	  "a shortage of CPU: the thread was ready to run[, while {comm}" WHO " ran]" },
	{ CAUSE_LOCK, SIGN_PLAIN,
	  "a lock or a transaction[, held by {comm}" WHO "][ while it used {file}]" },
	{ CAUSE_FREEZE, SIGN_PLAIN,
	  "a frozen filesystem, [which was thawed by {comm}" WHO "|as for a snapshot]" },
	{ CAUSE_MEMORY, SIGN_PLAIN,
	  "a shortage of memory" AT_HOME
	  "[{?place}: the thread waited for [{?swap}swap|reclaim]]" },
	{ CAUSE_UNKNOWN, SIGN_PLAIN,
	  "{?filtered}it was filtered when it was converted, and may lack other I/O" },
	{ CAUSE_UNKNOWN, SIGN_OWNERLESS,
	  "{work} competed for {device}, and the trace does not tell for whom" },
	{ CAUSE_UNKNOWN, SIGN_PLAIN,
	  "[the thread waited {reason}, in {place}|the time went to no recorded I/O, commit or "
	  "wait]" },
	{ 0 },
};

static const struct wording advice[] = {
	{ CAUSE_HUNG, SIGN_PLAIN,
	  "{?thread}{?frozen}Thaw the filesystem with fsfreeze -u, and find the snapshot or backup "
	  "that froze it." },
	{ CAUSE_HUNG, SIGN_PLAIN,
	  "{?thread}Check the kernel's log and the state of [{device}|the device]. "
	  "`blktape-analyze waits` lists every stuck thread." },
	{ CAUSE_HUNG, SIGN_PLAIN,
	  "Check the kernel's log, and whether [{device}|the device] is suspended or has lost its "
	  "way to the storage." },
	{ CAUSE_ERROR, SIGN_PLAIN, "{?full}Free some space, or raise the quota." },
	{ CAUSE_ERROR, SIGN_PLAIN,
	  "Check the kernel's log and the health of [{device}|the device], and make sure that its "
	  "data has a copy." },
	{ CAUSE_NEIGHBOUR, SIGN_MORE_READS,
	  "Give its cache more memory, or find the work that reads so much." },
	{ CAUSE_NEIGHBOUR, SIGN_PLAIN,
	  "{?itself}Issue less or smaller I/O at once, or give it a faster device." },
	{ CAUSE_NEIGHBOUR, SIGN_UNRECORDED,
	  "Record again with -d {disk} added, which is the whole disk, to see whose I/O that is." },
	{ CAUSE_NEIGHBOUR, SIGN_DELETES,
	  "Delete in smaller steps, or mount without the discard option and run fstrim at a quiet "
	  "time." },
	{ CAUSE_NEIGHBOUR, SIGN_COMMITS, "Have it sync less often, or move it off {device}." },
	{ CAUSE_NEIGHBOUR, SIGN_PLAIN,
	  "{?flush}Have it sync less often, or move it off {device}." },
	{ CAUSE_NEIGHBOUR, SIGN_PLAIN,
	  "{?resync}See in /proc/mdstat whether the array is being checked or rebuilt, and lower "
	  "its sync_speed_min and sync_speed_max." },
	{ CAUSE_NEIGHBOUR, SIGN_PLAIN,
	  "That thread may only pass on the I/O of device {source}. Record that device too, to see "
	  "whose it is." },
	{ CAUSE_NEIGHBOUR, SIGN_PLAIN,
	  "[Limit it with io.max on the cgroup of {container}|Limit it with io.max on "
	  "{cgroup}|Slow that work down or run it at another time], or move it off {device}." },
	{ CAUSE_DEVICE, SIGN_PLAIN,
	  "{?loop}{device} is backed by a file, which losetup names. Look for the cause there." },
	{ CAUSE_DEVICE, SIGN_PLAIN,
	  "{?volume}See with `dmsetup status` whether the volume {device} has a snapshot, a full "
	  "pool or a lost path. Find out whether it was suspended, and check what is below it." },
	{ CAUSE_DEVICE, SIGN_PLAIN,
	  "Check the health of {device} and of what is behind it, and any limits that its provider "
	  "sets." },
	{ CAUSE_QUEUE, SIGN_FULL_QUEUE, "Raise nr_requests of {device}." },
	{ CAUSE_QUEUE, SIGN_PLAIN, "{?scheduler}Try the scheduler none on {device}." },
	{ CAUSE_QUEUE, SIGN_PLAIN,
	  "Look at nr_requests and wbt_lat_usec of {device}, and at whether the CPUs are too busy "
	  "to issue its I/O." },
	{ CAUSE_JOURNAL, SIGN_PLAIN,
	  "See with `blktape-analyze top` who changed much there, and whether it is mounted with "
	  "data=journal. Record an external journal's device too." },
	{ CAUSE_IO_LIMIT, SIGN_PLAIN,
	  "Raise that limit, or [{?name}move that work to another filesystem|do less I/O in that "
	  "cgroup]." },
	{ CAUSE_DIRTY_LIMIT, SIGN_PLAIN,
	  "{?name}Have that process write more slowly or with direct I/O, or give its cgroup a "
	  "memory limit of its own." },
	{ CAUSE_DIRTY_LIMIT, SIGN_PLAIN,
	  "Write more slowly, or raise vm.dirty_bytes or the cgroup's memory limit." },
	{ CAUSE_CPU_LIMIT, SIGN_PLAIN,
	  "Raise [{?quota}cpu.cfs_quota_us|cpu.max], or shorten its period." },
	{ CAUSE_CPU_WAIT, SIGN_PLAIN,
	  "Give it a higher priority or cpu.weight, or move the other work away." },
	{ CAUSE_LOCK, SIGN_PLAIN,
	  "Keep that work away from the files that they share, or have it done in smaller pieces "
	  "or at another time." },
	{ CAUSE_FREEZE, SIGN_PLAIN, "Shorten the freeze, or take the snapshot at a quieter time." },
	{ CAUSE_MEMORY, SIGN_PLAIN,
	  "Raise its memory.max or memory.high, or free memory on the machine." },
	{ CAUSE_UNKNOWN, SIGN_PLAIN, "{?filtered}Look at the whole recording." },
	{ CAUSE_UNKNOWN, SIGN_PLAIN,
	  "{?watch}Record it in full next time, with blktape-record -d FOLDER." },
	{ CAUSE_UNKNOWN, SIGN_PLAIN,
	  "{?light}{?queue}Record again without --light, which leaves out who waits for a device's "
	  "queue." },
	{ CAUSE_UNKNOWN, SIGN_PLAIN,
	  "{?waits}{?server}Look at that server, or the FUSE daemon, and the way to it." },
	{ CAUSE_UNKNOWN, SIGN_PLAIN,
	  "{?waits}See `blktape-analyze waits --by stack`, and record again with no -d, for every "
	  "disk." },
	{ CAUSE_UNKNOWN, SIGN_PLAIN,
	  "Record again with blktape-record -d FOLDER, which also shows what threads wait for." },
	{ 0 },
};

static char *put_in_words(const struct why *why, const struct cause *cause,
			  const struct wording *row)
{
	enum cause_kind kind = cause->kind == CAUSE_OWN_LOAD ? CAUSE_NEIGHBOUR : cause->kind;
	scoped(facts_free) struct facts facts = { 0 };
	char *text = NULL;

	facts_of_cause(why, cause, &facts);
	for (; row->pattern && !text; row++)
		if (row->kind == kind && (row->sign == SIGN_PLAIN || row->sign == cause->sign))
			text = phrase_of(&facts, row->pattern);
	return text ?: alloc_string(cause_name(cause->kind));
}

char *cause_sentence(const struct why *why, const struct cause *cause, const char *lead)
{
	if (cause->trouble)
		return scan_describe_trouble(&why->analysis->scan, cause->trouble);

	scoped_free char *text = put_in_words(why, cause, accusations);
	return alloc_printf(
		"%s %s.",
		cause->kind == CAUSE_UNKNOWN ? "The trace does not show the cause:" : lead, text);
}

char *cause_advice(const struct why *why, const struct cause *cause)
{
	return put_in_words(why, cause, advice);
}
