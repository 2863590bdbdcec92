/* What is under way, in each thread and apart from any; and who dirtied each file. All programs
 * share these. */
#pragma once

#include "bpf/core/ring.bpf.h"

struct call {
	__u64 start; /* 0 when there is none */
	/* Addresses. A fault may have only an inode, and only a copy has a destination. */
	__u64 inode, file, destination;
	__u64 offset; /* for a sync, its transaction */
	__u64 size;   /* in bytes, or with a vector the number of its parts */
	__u64 vector; /* the address of the caller's struct iovec array, or 0 */
	__u64 short_sleep, short_runnable; /* the waits that were too short to record */
	__u32 kind, flags, device;
};

/* A name that a call was given, at an address of the caller's. */
struct name_argument {
	__u64 text;
	int folder_fd;
};

/* Of the requests of one io_submit(), only so many are looked at. */
#define SUBMISSION_LIMIT 1024

#define NO_SYSCALL (-1)

enum thread_role {
	ROLE_UNKNOWN,
	ROLE_WATCHED,
	ROLE_IGNORED,
};

/* The time off its CPU that a thread is in. */
struct wait {
	__u64 left; /* 0 when it is not followed */
	__u64 woken;
	__u32 flags, throttles;
	bool is_sleep, has_stack;
	struct task_stamp waker;
	__u64 stack[WAIT_FRAMES];
};

struct thread {
	__u64 shift; /* as in the switches, when it was last seen */
	struct call call;
	__u64 last_use; /* when it last began a call or queued a bio, on... */
	__u32 last_device;
	__u32 found_target; /* of the filesystem below, whose devices took a search */
	__u64 found_for, found_at;
	__u8 role;
	bool was_announced; /* to the recorder, which must find its libraries before it exits */

	int syscall; /* the number of the one that `call` is, or NO_SYSCALL */
	struct name_argument name, new_name;
	struct call sync;   /* ext4's own, which may be inside another call */
	__u64 last_request; /* the key in `pending` of what it submitted last */
	struct {
		__u64 start, ring, requests;
		__u32 first_event, unrecorded_fd;
		__u32 current;				/* the index of the request in hand */
		__u8 is_followed[SUBMISSION_LIMIT / 8]; /* a bit for each that is in `pending` */
	} submission;					/* the io_submit() that it is in */
	struct {
		__u64 faults, sleeps, bytes_read;
	} before_fault;
	__u64 last_collection;	       /* of io_uring's deferred completions */
	__u64 sleeps_after_collecting; /* if it waits for them next, its count of sleeps by then;
					  else 0 */
	__u64 commit_start, phase_start, log_force_start;
	__u64 transaction; /* that it commits, on btrfs */
	struct wait wait;
	__u64 fast_since,
		fast_time; /* of the calls too fast to record, which it has not yet told */
	struct {
		__u64 start, length,
			end; /* the end is that of any far shorter one right after it */
		__u32 device;
	} stall; /* its latest slow call, or its wait for another's */
};

#if PORTABLE

/* Those that have exited are pushed out in time. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct thread);
	__uint(max_entries, 16384);
} threads SEC(".maps");

static struct thread new_thread;

static __always_inline struct thread *stored_thread(struct task_struct *task, bool create)
{
	/* An id is reused, but not with the same start. */
	__u64 key = READ(task, start_boottime) << 22 | (__u32)READ(task, pid);
	struct thread *thread = bpf_map_lookup_elem(&threads, &key);

	if (thread || !create)
		return thread;
	bpf_map_update_elem(&threads, &key, &new_thread, BPF_NOEXIST);
	return bpf_map_lookup_elem(&threads, &key);
}

#else

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

static __always_inline struct thread *stored_thread(struct task_struct *task, bool create)
{
	return bpf_task_storage_get(&threads, task, NULL,
				    create ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

#endif

/* What was under way when the programs came to rest has ended unseen. */
static __always_inline struct thread *thread_of(struct task_struct *task, bool create)
{
	struct thread *thread = stored_thread(task, create);
	const struct switches *state = settings.is_watch ? switches_if_on() : NULL;

	if (thread && state && thread->shift != state->shift) {
		thread->shift = state->shift;
		thread->call.start = thread->sync.start = thread->submission.start = 0;
		thread->commit_start = thread->phase_start = thread->log_force_start = 0;
		thread->wait.left = thread->last_request = 0;
	}
	return thread;
}

static __always_inline struct thread *this_thread(bool create)
{
	return thread_of(current_task(), create);
}

/* The recorder's own calls would give it something to write each time that it writes. */
static __always_inline bool is_recorder(void)
{
	struct bpf_pidns_info ids;

	return !bpf_get_ns_current_pid_tgid(settings.recorder_namespace_device,
					    settings.recorder_namespace, &ids, sizeof(ids)) &&
	       ids.tgid == settings.recorder_pid;
}

struct pending_call {
	struct call call;
	struct task_stamp task;
	bool is_libaio;
};

/* Asynchronous calls, by the address of the kernel's request. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct pending_call);
	__uint(max_entries, 32768);
} pending SEC(".maps");

/* With inode 0 it stands for any I/O of the cgroup. */
struct sleeper_key {
	__u64 cgroup_id, inode;
};

/* Who last went to sleep for such I/O. A bio that a cgroup's limit holds back has no other link. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct sleeper_key);
	__type(value, struct task_stamp);
	__uint(max_entries, 4096);
} sleepers SEC(".maps");

/* A dirty inode stays where it is. The rest tells it from the next one at that address. */
struct inode_key {
	__u64 address;
	__u32 number, generation;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct inode_key);
	__type(value, struct task_stamp);
	__uint(max_entries, 32768);
} dirtiers SEC(".maps");

static __always_inline struct inode_key key_of_inode(struct inode *inode, const bool typed)
{
	return (struct inode_key){ (__u64)inode, FIELD(typed, inode, i_ino),
				   FIELD(typed, inode, i_generation) };
}

/* Of the calls too fast to record. The counters only grow, and the recorder stores the differences.
 */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__type(key, struct call_counts_key);
	__type(value, struct call_counts);
	__uint(max_entries, 4 * MAX_TARGETS);
} fast_calls SEC(".maps");
