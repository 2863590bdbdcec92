/*
 * Where threads are when they are off their CPU. A thread is followed while it is in a call or a
 * commit of jbd2, and for a while after it has used a recorded device. Any other costs one lookup.
 */
#pragma once

#include "bpf/calls/faults.bpf.h"
#include "bpf/calls/syscalls.bpf.h"
#include "bpf/waits/busy_cpus.bpf.h"
#include "bpf/waits/followers.bpf.h"
#include "bpf/waits/sleeps.bpf.h"

#define RECENT_NS 1000000000ull
#define CPU_GROUP_LEVELS 8

/* A call by name has no device yet. It may be anywhere, such as the open of a pipe. */
static __always_inline bool is_at_work(const struct thread *thread)
{
	return (thread->call.start && thread->call.device) || thread->sync.start;
}

static __always_inline __u32 device_of_thread(const struct thread *thread, __u64 now)
{
	if (thread->call.start && thread->call.device)
		return thread->call.device;
	if (thread->sync.start)
		return thread->sync.device;
	return thread->phase_start || now - thread->last_use < RECENT_NS ? thread->last_device : 0;
}

/* How often its cgroup and those above it have run out of CPU time. */
static __always_inline __u32 count_throttles(struct task_struct *task)
{
	struct task_group *group = NULL;
	__u32 count = 0;

	if (!bpf_core_field_exists(task->sched_task_group) ||
	    !bpf_core_field_exists(group->cfs_bandwidth.nr_throttled))
		return 0;
	group = task->sched_task_group;
	for (int level = 0; level < CPU_GROUP_LEVELS && group->parent; level++) {
		count += group->cfs_bandwidth.nr_throttled;
		group = group->parent;
	}
	return count;
}

static __always_inline __u32 flags_of_sleep(struct task_struct *task)
{
	return state_of(task) & TASK_UNINTERRUPTIBLE ? 0 : WAIT_INTERRUPTIBLE;
}

static __always_inline void set_sleeper(struct sleeper_key key, struct task_struct *task)
{
	const struct task_stamp *known = bpf_map_lookup_elem(&sleepers, &key);
	struct task_stamp stamp;

	if (known && known->tid == (__u32)task->pid)
		return;
	stamp_task(&stamp, task);
	bpf_map_update_elem(&sleepers, &key, &stamp, BPF_ANY);
}

/* Under cgroup v2, the root has no limits. */
static __always_inline void note_sleeper(struct task_struct *task, const struct thread *thread)
{
	const struct cgroup *cgroup = io_cgroup_of(task, !PORTABLE);

	if (task->flags & PF_KTHREAD || !cgroup || (!settings.has_v1_io && !READ(cgroup, level)))
		return;

	struct sleeper_key key = { .cgroup_id = id_of_cgroup(cgroup, !PORTABLE) |
						(settings.has_v1_io ? CGROUP_OF_V1 : 0) };
	set_sleeper(key, task);
	if (thread && thread->call.start && thread->call.inode) {
		key.inode = real_inode(thread->call.inode);
		set_sleeper(key, task);
	}
}

/*
 * Nothing shows the end of a fault whose page another thread has mapped, and the kernel may skip us
 * at the end of a system call. The thread's later sleeps are no part of such a call.
 */
static __always_inline void drop_ended_call(struct task_struct *task, struct thread *thread)
{
	if (thread->call.kind == EVENT_FILE_FAULT) {
		if (thread->before_fault.faults != finished_faults(task))
			thread->call.start = 0;
	} else if (!PORTABLE && thread->syscall != NO_SYSCALL) {
		REGISTERS *saved = POINTER(bpf_task_pt_regs(task));

		if (SYSCALL_NUMBER(saved) == thread->syscall)
			return;
		if (thread->call.device)
			count_unfinished();
		thread->call.start = 0;
	}
}

static __always_inline void leave_cpu(void *context, struct task_struct *task, bool is_sleep)
{
	struct thread *thread = thread_of(task, false);
	__u32 flags = flags_of_task(task);

	if (flags & WAIT_FOR_IO)
		note_sleeper(task, thread);
	if (!thread || thread->role == ROLE_IGNORED)
		return;
	if (thread->call.start)
		drop_ended_call(task, thread);

	bool is_busy = is_at_work(thread) || thread->phase_start;
	thread->wait.left = 0;
	if (!is_busy && is_sleep && !is_uninterruptible(state_of(task)))
		return;

	__u64 now = bpf_ktime_get_ns();
	if (!is_busy && !thread->call.start && !device_of_thread(thread, now))
		return;

	struct wait *wait = &thread->wait;
	wait->left = now;
	wait->woken = is_sleep ? 0 : now;
	wait->is_sleep = is_sleep;
	wait->flags = flags | (is_sleep ? flags_of_sleep(task) : 0);
	wait->throttles = count_throttles(task);
	wait->waker.tid = 0;
	/*
	 * Sleeps for I/O are many, so their stacks are taken only once they have proved long. The
	 * kernel then leaves out its locking functions, which the other sleeps need.
	 */
	wait->has_stack = is_sleep && !(flags & WAIT_FOR_IO);
	if (wait->has_stack)
		bpf_get_stack(context, wait->stack, sizeof(wait->stack), 0);
}

/* Fills in the thread, its call and its stack. `thread` and `call` may be NULL. */
static __always_inline struct wait_record *claim_wait(struct task_struct *task,
						      const struct thread *thread,
						      const struct call *call, bool is_sleep)
{
	struct file_stamp file =
		call && call->inode ? stamp_of_call(call) : (struct file_stamp){ 0 };
	struct wait_record *record = ring_claim(sizeof(*record));

	if (!record)
		return NULL;
	stamp_task(&record->span.task, task);
	record->span.file = file;
	record->span.detail = call ? call->kind : 0;
	if (thread && thread->wait.left && thread->wait.has_stack)
		bpf_probe_read_kernel(record->stack, sizeof(record->stack), thread->wait.stack);
	else if (is_sleep)
		bpf_get_task_stack(task, record->stack, sizeof(record->stack), 0);
	return record;
}

static __always_inline const struct call *call_of(const struct thread *thread)
{
	if (thread->call.start)
		return &thread->call;
	return thread->sync.start ? &thread->sync : NULL;
}

/* While a thread opens a file, the kernel knows where it has got to. */
static __always_inline __u32 device_of_lookup(struct task_struct *task)
{
	struct nameidata *lookup = BPF_CORE_READ(task, nameidata);
	struct inode *reached = lookup ? BPF_CORE_READ(lookup, path.dentry, d_inode) : NULL;

	return reached ? target_of_inode(reached, false) : 0;
}

/* For a thread that has been runnable since `since`. Gives the flags that describe that task. */
static __always_inline __u32 stamp_who_ran(struct task_stamp *stamp, __u64 since,
					   struct task_struct *previous,
					   const struct cpu_turns *turns)
{
	if (turns->ended > since && is_remembered(turns, bpf_ktime_get_ns())) {
		*stamp = turns->task;
		return WAIT_OTHER_RAN | WAIT_OTHER_RAN_LONG |
		       (turns->is_of_kernel ? WAIT_OTHER_OF_KERNEL : 0);
	}
	stamp_task(stamp, previous);
	return WAIT_OTHER_RAN | (previous->flags & PF_KTHREAD ? WAIT_OTHER_OF_KERNEL : 0);
}

static __always_inline void record_wait(struct task_struct *task, struct thread *thread,
					struct task_struct *previous, const struct cpu_turns *turns,
					__u64 runnable)
{
	const struct wait *wait = &thread->wait;
	__u32 flags =
		wait->flags | (count_throttles(task) != wait->throttles ? WAIT_CPU_LIMITED : 0);

	/* Outside a call, having to share the CPU has nothing to do with storage. */
	if (!wait->is_sleep && !is_at_work(thread) && !thread->phase_start &&
	    !(flags & WAIT_CPU_LIMITED) &&
	    !(thread->call.start && device_of_thread(thread, wait->left)))
		return;

	__u32 device = device_of_thread(thread, wait->left);
	if (!device)
		device = device_of_lookup(task);
	/* A rename or an unlink does not show its filesystem, and may be on a recorded one. */
	if (!device && (!thread->call.start || thread->call.kind == EVENT_FILE_OPEN ||
			is_placed_by_its_io(thread->call.kind)))
		return;

	struct wait_record *record = claim_wait(task, thread, call_of(thread), wait->is_sleep);
	if (!record)
		return;
	record->span.header.device = device;
	record->span.duration = record->span.header.time - wait->left;
	record->span.position = wait->woken ? record->span.header.time - wait->woken : 0;
	record->other = wait->waker;
	if (2 * runnable > record->span.duration) {
		flags &= ~WAIT_OTHER_OF_KERNEL;
		flags |= stamp_who_ran(&record->other, wait->woken, previous, turns);
	}
	record->span.bytes = flags;
	ring_commit(&record->span.header, EVENT_WAIT, sizeof(*record));
}

static __always_inline void reach_cpu(struct task_struct *task, struct task_struct *previous,
				      const struct cpu_turns *turns)
{
	struct thread *thread = thread_of(task, false);

	if (!thread || !thread->wait.left)
		return;

	__u64 now = bpf_ktime_get_ns();
	__u64 length = now - thread->wait.left;
	__u64 runnable = thread->wait.woken ? now - thread->wait.woken : 0;
	if (length >= settings.wait_threshold) {
		record_wait(task, thread, previous, turns, runnable);
	} else {
		thread->call.short_sleep += length - runnable;
		thread->call.short_runnable += runnable;
	}
	thread->wait.left = 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(wait_switch, bool is_preempted, struct task_struct *previous, struct task_struct *next)
{
	if (!previous || !next)
		return 0;

	const struct cpu_turns *turns = change_turns(previous, next);
	if (previous->pid)
		leave_cpu(ctx, previous, !is_preempted && state_of(previous));
	if (next->pid && turns)
		reach_cpu(next, previous, turns);
	return 0;
}

/* It runs in the waker, which for an interrupt is whichever task was there. */
SEC("tp_btf/sched_waking")
int BPF_PROG(wait_waking, struct task_struct *task)
{
	struct task_struct *waker = current_task();
	struct thread *thread = task ? thread_of(task, false) : NULL;

	if (task && (!thread || !thread->wait.left))
		look_for_follower(task, waker);
	if (!thread || !thread->wait.left || thread->wait.woken)
		return 0;
	thread->wait.woken = bpf_ktime_get_ns();
	stamp_task(&thread->wait.waker, waker);
	if (READ(waker, flags) & PF_KTHREAD)
		thread->wait.flags |= WAIT_OTHER_OF_KERNEL;
	return 0;
}

/* The call of a thread that went to sleep before the probes were there, from its registers. */
static __always_inline struct call recover_call(struct task_struct *task)
{
	REGISTERS *saved = POINTER(bpf_task_pt_regs(task));
	const __u64 arguments[ARGUMENT_COUNT] = SYSCALL_ARGUMENTS(saved);
	int number = SYSCALL_NUMBER(saved);
	struct call call = { .kind = task->flags & (PF_KTHREAD | PF_IO_WORKER)
					     ? 0
					     : kind_of_syscall(number) };

	if (!call.kind || call.kind == EVENT_FILE_OPEN || call.kind == EVENT_FILE_RENAME ||
	    call.kind == EVENT_FILE_UNLINK || call.kind == EVENT_FILE_MAKE_FOLDER ||
	    is_placed_by_its_io(call.kind) || number == __NR_truncate)
		return call;

	struct file *file = file_of_task(task, arguments[0]);
	call.device = target_of_file(file, call.kind, false);
	if (call.device) {
		call.file = (__u64)file;
		call.inode = (__u64)BPF_CORE_READ(file, f_inode);
	} else if (file &&
		   (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_BLOCK) {
		struct bdev_inode *node = CONTAINER((__u64)BPF_CORE_READ(file, f_mapping, host),
						    struct bdev_inode, vfs_inode);

		call.device = target_of_device(&node->bdev, false);
	}
	return call;
}

/* The scheduler has a clock of its own, on which the recorder has only just begun to run. */
static __always_inline __u64 time_since_it_ran(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->sched_info.last_arrival))
		return 0;

	__u64 now = FIELD(!PORTABLE, current_task(), sched_info.last_arrival);
	return now > task->sched_info.last_arrival ? now - task->sched_info.last_arrival : 0;
}

/* The recorder runs this for every thread, about once a second. */
SEC("iter/task")
int stuck_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || !state_of(task))
		return 0;

	const struct thread *thread = thread_of(task, false);
	__u64 now = bpf_ktime_get_ns(), asleep_for, age;
	struct call call = { 0 };
	__u32 device;

	if (thread && thread->role == ROLE_IGNORED)
		return 0;
	if (thread && thread->wait.left) {
		const struct call *open = call_of(thread);

		if (open)
			call = *open;
		asleep_for = now > thread->wait.left ? now - thread->wait.left : 0;
		age = call.start && now > call.start ? now - call.start : asleep_for;
		device = device_of_thread(thread, now - asleep_for);
	} else if (is_uninterruptible(state_of(task))) {
		if (!PORTABLE)
			call = recover_call(task);
		age = asleep_for = time_since_it_ran(task);
		device = call.device;
	} else {
		return 0;
	}

	struct wait_record *record =
		age >= settings.stuck_threshold ? claim_wait(task, thread, &call, true) : NULL;
	if (!record)
		return 0;
	record->span.header.device = device ? device : device_of_lookup(task);
	record->span.duration = age;
	record->span.position = asleep_for;
	record->span.bytes = flags_of_task(task) | flags_of_sleep(task);
	ring_commit(&record->span.header, EVENT_STUCK, sizeof(*record));
	return 0;
}
