/* Major page faults in mapped files. One inside a recorded call is part of that call. */
#pragma once

#include "bpf/calls/calls.bpf.h"

#define VM_FAULT_SIGBUS 0x2
#define VM_FAULT_MAJOR 0x4
#define VM_FAULT_RETRY 0x400

static __always_inline __u64 finished_faults(const struct task_struct *task)
{
	return READ(task, min_flt) + READ(task, maj_flt);
}

static __always_inline struct thread *begin_fault(struct inode *inode, struct file *file,
						  __u64 page)
{
	const struct thread *known = this_thread(false);

	if (known && known->call.start && known->call.kind != EVENT_FILE_FAULT)
		return NULL;

	__u32 device = target_of_inode(inode, false);
	struct thread *thread = calling_thread(device);
	if (!thread)
		return NULL;
	thread->before_fault.faults = finished_faults(current_task());
	thread->call = (struct call){ .start = bpf_ktime_get_ns(),
				      .inode = (__u64)inode,
				      .file = (__u64)file,
				      .offset = page << settings.page_shift,
				      .kind = EVENT_FILE_FAULT,
				      .flags = FLAG_READ,
				      .device = device };
	return thread;
}

static __always_inline struct thread *faulting_thread(void)
{
	struct thread *thread = this_thread(false);

	return thread && thread->call.start && thread->call.kind == EVENT_FILE_FAULT ? thread
										     : NULL;
}

static __always_inline void enter_filemap_fault(struct vm_fault *fault)
{
	struct file *file = BPF_CORE_READ(fault, vma, vm_file);

	begin_fault(BPF_CORE_READ(file, f_inode), file, BPF_CORE_READ(fault, pgoff));
}

/* The kernel also counts a fault as major if it let go of its lock to wait, and must try again. */
static __always_inline void leave_filemap_fault(__u32 result)
{
	struct thread *thread = faulting_thread();

	if (!thread)
		return;
	if (result & (VM_FAULT_MAJOR | VM_FAULT_RETRY | VM_FAULT_SIGBUS))
		end_call(thread, result & VM_FAULT_SIGBUS ? -EIO : 0);
	thread->call.start = 0;
}

/*
 * No tracepoint ends a fault. It is over when its page is mapped, and it was major if the thread
 * has slept or read since it began.
 */

static __always_inline __u64 bytes_read(const struct task_struct *task)
{
	return bpf_core_field_exists(task->ioac.read_bytes)
		       ? FIELD(!PORTABLE, task, ioac.read_bytes)
		       : 0;
}

static __always_inline void see_fault_begin(struct address_space *mapping, __u64 page)
{
	const struct task_struct *task = current_task();
	struct thread *thread = faulting_thread();

	if (!mapping)
		return;
	/* The second try of the same fault. */
	if (thread && thread->before_fault.faults == finished_faults(task))
		return;
	thread = begin_fault(BPF_CORE_READ(mapping, host), NULL, page);
	if (thread) {
		thread->before_fault.sleeps = READ(task, nvcsw);
		thread->before_fault.bytes_read = bytes_read(task);
	}
}

static __always_inline void see_page_mapped(void)
{
	const struct task_struct *task = current_task();
	struct thread *thread = faulting_thread();

	if (!thread)
		return;
	if (thread->before_fault.faults == finished_faults(task) &&
	    (thread->before_fault.sleeps != READ(task, nvcsw) ||
	     thread->before_fault.bytes_read != bytes_read(task)))
		end_call(thread, 0);
	thread->call.start = 0;
}
