#include "format/model/wait_reasons.h"

#include <stdio.h>
#include <string.h>

#include "format/model/failures.h"

#define ROW_SIZE 20

/*
 * A string is one way to wait, by the names that it has in different kernels. One that some kernel
 * inlines has its caller beside it. A name also stands for those that begin with it. A test looks
 * each string up in the symbols of real kernels.
 */
typedef const char *const function_list[ROW_SIZE];

/*
 * The first row with a function anywhere in the stack decides. So a swap-in is a matter of memory,
 * though its innermost frames wait for I/O.
 */
static const struct {
	enum wait_reason reason;
	function_list functions;
} table[] = {
	{ REASON_MEMORY,
	  { "do_swap_page", "swapin_readahead", "shmem_swapin", "try_to_free_pages",
	    "try_to_free_mem_cgroup_pages", "shrink_node reclaim_throttle",
	    "mem_cgroup_handle_over_high", "try_to_compact_pages", "compact_zone",
	    "migration_entry_wait", "alloc_pages_slowpath", "try_charge mem_cgroup_oom" } },
	{ REASON_DIRTY_LIMIT, { "balance_dirty_pages" } },
	{ REASON_IO_LIMIT,
	  { "ioc_rqos_throttle blkcg_iolatency_throttle", "blkcg_maybe_throttle" } },
	{ REASON_LOCK,
	  { "percpu_rwsem_wait", "rwsem_down_ rwbase_", "mutex_lock", "rt_mutex_",
	    "lock_extent btrfs_lock_extent wait_extent_bit", "down_read", "down_write",
	    "btrfs_scrub_pause" } },
	{ REASON_QUEUE,
	  { "blk_mq_get_tag", "wbt_wait", "rq_qos_wait", "blk_queue_enter bio_queue_enter" } },
	{ REASON_HANDLES, { "jbd2_journal_wait_updates jbd2_journal_lock_updates" } },
	{ REASON_JOURNAL,
	  { "jbd2_log_wait_commit", "jbd2_log_wait_for_space",
	    "start_this_handle add_transaction_credits wait_transaction_", "do_get_write_access",
	    "ext4_fc_commit", "jbd2_fc_begin_commit", "xlog_", "xfs_log_force", "xfs_log_reserve",
	    "xfs_iunpin_wait xfs_buf_wait_unpin", "wait_for_commit", "wait_current_trans",
	    "wait_log_commit", "reserve_bytes" } },
	/* Whoever has the buffer may be in a transaction, and not waiting for its I/O. */
	{ REASON_LOCK, { "xfs_buf_lock" } },
	{ REASON_SERVER,
	  { "request_wait_answer fuse_simple_request", "fuse_get_req", "rpc_", "nfs_", "nfs4_",
	    "p9_client_rpc", "wait_for_response smb_send_rqst", "ceph_mdsc_", "nbd_queue_rq" } },
	{ REASON_IO,
	  { "io_schedule", "folio_wait_ wait_on_page_", "wait_on_buffer",
	    "submit_bio_wait bio_await", "iomap_dio_rw", "inode_dio_wait", "wb_wait_for_completion",
	    "xfs_buf_", "btrfs_start_ordered_extent", "btrfs_wait_ordered", "md_handle_request",
	    "md_write_start", "md_super_wait", "md_bitmap_", "wait_barrier",
	    "raid5_get_active_stripe" } },
	/* What is left of it is the wait for the log's other writers. */
	{ REASON_JOURNAL, { "btrfs_sync_log" } },
};

/* Cgroups, CPU hotplug and ext4's writeback have the same kind of lock as a freeze. These ask for
 * that one. */
static function_list freeze_callers = {
	"vfs_ kernel_write ksys_ do_writev do_pwritev",
	"mnt_want_write ovl_start_write",
	"aio_write io_write io_kiocb_start_write",
	"do_ftruncate do_sys_ftruncate",
	"do_splice direct_splice_actor do_sendfile",
	"ext4_page_mkwrite btrfs_page_mkwrite filemap_page_mkwrite f2fs_",
	"ext4_evict_inode ext4_release_dquot",
	"xfs_",
	"start_transaction btrfs_",
	"freeze_super",
	"do_coredump vfs_coredump",
};

/* A trace may not say which sleeps were interruptible, and these have locks of their own too. */
static function_list peer_functions = {
	"sock_",
	"sk_stream_wait_",
	"unix_",
	"tcp_",
	"pipe_ anon_pipe_",
	"splice_from_pipe_next splice_file_to_pipe splice_pipe_to_pipe splice_to_socket",
	"ipipe_prep opipe_prep wait_for_space vmsplice_ link_pipe",
	"fifo_open",
	"tty_",
	"futex_",
	"hrtimer_nanosleep",
	"do_epoll_wait",
	"do_select",
	"do_sys_poll",
	"do_wait",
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
	[REASON_PEER] = { "peer", "for a socket, a pipe or another program" },
	[REASON_LEADER] = { "leader", "for another thread's operation" },
	[REASON_CPU_WAIT] = { "cpu_wait", "for a CPU" },
	[REASON_CPU_LIMIT] = { "cpu_limit", "for its cgroup's CPU limit" },
};

static const char *next_frame(const char *frame)
{
	const char *end = strchr(frame, '\n');

	return end ? end + 1 : NULL;
}

/* The kernel's inner versions of a function begin with underscores. */
static bool frame_is(const char *frame, const char *names)
{
	frame += strspn(frame, "_");
	for (size_t size; *names; names += size + (names[size] == ' ')) {
		size = strcspn(names, " ");
		if (*frame == *names && !strncmp(frame, names, size))
			return true;
	}
	return false;
}

static bool frame_is_listed(const char *frame, function_list functions)
{
	for (size_t i = 0; i < ROW_SIZE && functions[i]; i++)
		if (frame_is(frame, functions[i]))
			return true;
	return false;
}

static bool has_function(const char *stack, function_list functions)
{
	for (const char *frame = stack; frame; frame = next_frame(frame))
		if (frame_is_listed(frame, functions))
			return true;
	return false;
}

static bool is_of_freeze(const char *stack)
{
	const char *frame = stack;

	while (frame && !frame_is(frame, "percpu_rwsem_wait"))
		frame = next_frame(frame);
	while (frame && frame_is(frame, "percpu_ sb_"))
		frame = next_frame(frame);
	return frame && frame_is_listed(frame, freeze_callers);
}

static enum wait_reason look_up(const char *stack)
{
	for (size_t row = 0; *stack && row < ARRAY_SIZE(table); row++)
		if (has_function(stack, table[row].functions))
			return table[row].reason;
	return REASON_OTHER;
}

enum wait_reason wait_reason_of(const struct event *wait)
{
	const char *stack = wait_stack(wait);
	enum wait_reason reason = look_up(stack);

	if (wait->wait_flags & WAIT_FOLLOWS)
		return REASON_LEADER;
	if (reason != REASON_LOCK && reason != REASON_OTHER)
		return reason;
	if (is_of_freeze(stack))
		return REASON_FREEZE;
	/* Without a stack, an interruptible read or write may be one of FUSE. */
	if (has_function(stack, peer_functions) ||
	    (!reason && wait->wait_flags & WAIT_INTERRUPTIBLE &&
	     (*stack || !call_name(wait->call_kind) || kind_has_peer(wait->call_kind))))
		return REASON_PEER;
	return !reason && wait->wait_flags & WAIT_FOR_IO ? REASON_IO : reason;
}

bool wait_is_for_storage(const struct event *wait, enum wait_reason reason)
{
	/* Outside an operation, a lock may be anyone's. */
	return reason != REASON_PEER &&
	       (wait->call_kind || (reason != REASON_OTHER && reason != REASON_LOCK));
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
		     reason == REASON_JOURNAL || reason == REASON_SERVER || reason == REASON_LEADER;

	return tells && wait->origin && !(wait->wait_flags & WAIT_OTHER_RAN) ? wait->origin->other
									     : NULL;
}
