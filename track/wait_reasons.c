#include "track/wait_reasons.h"

#include <stdio.h>
#include <string.h>

/*
 * The first row with a function anywhere in the stack decides. So a swap-in is a matter of memory,
 * though its innermost frames wait for I/O. A name also stands for those that begin with it.
 */
static const struct {
	enum wait_reason reason;
	const char *functions[16];
} table[] = {
	{ REASON_MEMORY,
	  { "do_swap_page", "swapin_readahead", "shmem_swapin", "try_to_free_pages",
	    "try_to_free_mem_cgroup_pages", "shrink_node", "reclaim_throttle",
	    "throttle_direct_reclaim", "mem_cgroup_handle_over_high", "try_to_compact_pages",
	    "compact_zone", "migration_entry_wait", "alloc_pages_slowpath", "mem_cgroup_oom" } },
	{ REASON_DIRTY_LIMIT, { "balance_dirty_pages" } },
	{ REASON_IO_LIMIT,
	  { "ioc_rqos_throttle", "blkcg_iolatency_throttle", "blkcg_maybe_throttle" } },
	{ REASON_FREEZE, { "percpu_rwsem_wait" } },
	{ REASON_LOCK,
	  { "rwsem_down_", "mutex_lock", "rt_mutex_", "rwbase_", "lock_extent", "wait_extent_bit",
	    "down_read", "down_write", "btrfs_scrub_pause" } },
	{ REASON_QUEUE,
	  { "blk_mq_get_tag", "wbt_wait", "rq_qos_wait", "blk_queue_enter", "bio_queue_enter" } },
	{ REASON_HANDLES, { "jbd2_journal_wait_updates" } },
	{ REASON_JOURNAL,
	  { "jbd2_log_wait_commit", "wait_transaction_", "jbd2_log_wait_for_space",
	    "add_transaction_credits", "do_get_write_access", "ext4_fc_commit",
	    "jbd2_fc_begin_commit", "xlog_", "xfs_log_force", "wait_for_commit",
	    "wait_current_trans", "wait_log_commit", "wait_for_writer", "handle_reserve_ticket" } },
	{ REASON_SERVER,
	  { "request_wait_answer", "rpc_wait_bit", "nfs_wait_", "p9_client_rpc",
	    "wait_for_response", "ceph_mdsc_wait" } },
	{ REASON_IO,
	  { "io_schedule", "folio_wait_", "wait_on_page_", "wait_on_buffer", "submit_bio_wait",
	    "bio_await", "iomap_dio_rw", "inode_dio_wait", "wb_wait_for_completion", "xfs_buf_",
	    "btrfs_start_ordered_extent", "btrfs_wait_ordered", "wait_barrier", "md_write_start",
	    "raid5_get_active_stripe", "md_bitmap_" } },
};

static const struct {
	const char *name, *phrase;
} words[REASON_COUNT] = {
	[REASON_OTHER] = { "other", "in the kernel" },
	[REASON_IO] = { "io", "for I/O" },
	[REASON_QUEUE] = { "queue", "for room in a device's queue" },
	[REASON_JOURNAL] = { "journal", "for a journal commit" },
	[REASON_HANDLES] = { "transaction", "for a change to the filesystem to end" },
	[REASON_LOCK] = { "lock", "for a lock" },
	[REASON_FREEZE] = { "freeze", "for a frozen filesystem" },
	[REASON_MEMORY] = { "memory", "for memory" },
	[REASON_DIRTY_LIMIT] = { "dirty_limit", "for dirty pages to be written" },
	[REASON_IO_LIMIT] = { "io_limit", "for its cgroup's I/O limit" },
	[REASON_SERVER] = { "server", "for the filesystem's server" },
	[REASON_CPU_WAIT] = { "cpu_wait", "for a CPU" },
	[REASON_CPU_LIMIT] = { "cpu_limit", "for its cgroup's CPU limit" },
};

static const char *next_frame(const char *frame)
{
	const char *end = strchr(frame, '\n');

	return end ? end + 1 : NULL;
}

/* The kernel's inner versions of a function begin with underscores. */
static bool frame_is(const char *frame, const char *function)
{
	frame += strspn(frame, "_");
	return *frame == *function && !strncmp(frame, function, strlen(function));
}

static bool has_function(const char *stack, const char *function)
{
	for (const char *frame = stack; frame; frame = next_frame(frame))
		if (frame_is(frame, function))
			return true;
	return false;
}

enum wait_reason wait_reason_of(const struct event *wait)
{
	const char *stack = wait_stack(wait);

	/* ext4 guards its writeback with the kind of lock that a freeze uses. */
	if (has_function(stack, "percpu_rwsem_wait") && has_function(stack, "do_writepages"))
		return REASON_LOCK;
	for (size_t row = 0; *stack && row < ARRAY_SIZE(table); row++)
		for (size_t i = 0; i < ARRAY_SIZE(table[row].functions) && table[row].functions[i];
		     i++)
			if (has_function(stack, table[row].functions[i]))
				return table[row].reason;
	return wait->wait_flags & WAIT_FOR_IO ? REASON_IO : REASON_OTHER;
}

const char *wait_reason_name(enum wait_reason reason)
{
	return words[reason].name;
}

const char *wait_reason_phrase(enum wait_reason reason)
{
	return words[reason].phrase;
}

struct short_text wait_place(const char *stack)
{
	static const char *const plain[] = { "schedule",
					     "io_schedule",
					     "bit_wait",
					     "wait_on_bit",
					     "out_of_line_wait_on_bit",
					     "wait_for_common",
					     "wait_for_completion",
					     "rwsem_down_",
					     "down_",
					     "mutex_lock",
					     "percpu_" };
	struct short_text place = { "" };

	for (const char *frame = *stack ? stack : NULL; frame; frame = next_frame(frame)) {
		bool is_plain = false;

		snprintf(place.text, sizeof(place.text), "%.*s", (int)strcspn(frame, "+\n"), frame);
		for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
			is_plain |= frame_is(frame, plain[i]);
		if (!is_plain)
			break;
	}
	return place;
}

const struct task *wait_waker(const struct event *wait, enum wait_reason reason)
{
	bool tells = reason == REASON_LOCK || reason == REASON_FREEZE || reason == REASON_HANDLES ||
		     reason == REASON_JOURNAL || reason == REASON_SERVER;

	return tells && wait->origin && !(wait->wait_flags & WAIT_OTHER_RAN) ? wait->origin->other
									     : NULL;
}
