/* Whose a bio is, when a limit or swap has left it to one of the kernel's threads. */
#pragma once

#include "bpf/block/bio_files.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct workqueue_struct {
	char name[24];
};

struct pool_workqueue {
	struct workqueue_struct *wq;
};

struct worker {
	struct pool_workqueue *current_pwq;
};

struct kthread {
	void *data;
};

/* Until Linux 5.17, a kernel thread kept that in a field that it has no other use for. */
struct task_struct___without_worker {
	void *set_child_tid;
};

struct rb_node {
	struct rb_node *rb_left;
};

struct rb_root_cached {
	struct rb_node *rb_leftmost;
};

struct anon_vma {
	struct rb_root_cached rb_root;
};

struct anon_vma_chain {
	struct vm_area_struct *vma;
	struct rb_node rb;
};

#pragma clang attribute pop

enum req_flag_bits {
	__REQ_SWAP, /* NOLINT(bugprone-reserved-identifier): the kernel's name */
};

/* Whether this is the worker that lets go of what io.max has held back. */
static __always_inline bool is_releasing_limited_io(struct task_struct *task)
{
	static const char wanted[] = "kthrotld";
	__u64 name = 0;

	if (!(READ(task, flags) & PF_WQ_WORKER))
		return false;

	struct kthread *thread =
		bpf_core_field_exists(task->worker_private)
			? READ(task, worker_private)
			: BPF_CORE_READ((struct task_struct___without_worker *)task, set_child_tid);
	struct worker *worker = BPF_CORE_READ(thread, data);
	struct workqueue_struct *queue = BPF_CORE_READ(worker, current_pwq, wq);
	bpf_core_read(&name, sizeof(name), &queue->name);
	return name == *(const __u64 *)wanted;
}

static __always_inline const struct task_stamp *sleeper_for(__u64 cgroup_id, struct inode *inode)
{
	struct sleeper_key key = { cgroup_id, (__u64)inode };

	return bpf_map_lookup_elem(&sleepers, &key);
}

/* The process whose memory is being swapped out, or NULL. */
static __always_inline struct task_struct *owner_of_swapped(const struct bio *bio)
{
	struct mm_struct *memory = NULL;

	if (!bpf_core_field_exists(memory->owner) || !bio->bi_vcnt ||
	    !(bio->bi_opf & 1u << bpf_core_enum_value(enum req_flag_bits, __REQ_SWAP)))
		return NULL;

	/* An anonymous page has its anon_vma there, plus 1. */
	__u64 mapping = (__u64)mapping_of(bio);
	struct anon_vma *areas = POINTER(mapping - 1);
	__u64 node = (mapping & 3) == 1 ? (__u64)BPF_CORE_READ(areas, rb_root.rb_leftmost) : 0;
	struct anon_vma_chain *link = CONTAINER(node, struct anon_vma_chain, rb);
	return node ? BPF_CORE_READ(link, vma, vm_mm, owner) : NULL;
}
