/* Who dirties each file, and the pauses that the kernel imposes for it. */
#pragma once

#include "bpf/calls/spans.bpf.h"

/* Before Linux 5.16 it was writeback_dirty_page, with the mapping in the same place. */
SEC("tp_btf/writeback_dirty_folio")
int SHARED_PROG(writeback_dirty_folio, EVENT_THROTTLE, void *folio, struct address_space *mapping)
{
	if (!mapping)
		return 0;

	struct inode *inode = mapping->host;
	if ((inode->i_mode & FILE_TYPE_MASK) != FILE_TYPE_REGULAR)
		return 0;
	if (!settings.has_other_volumes && !target_of_inode(inode, true))
		return 0;

	struct task_struct *task = current_task();
	struct inode_key key = key_of_inode(inode, true);
	const struct task_stamp *known = bpf_map_lookup_elem(&dirtiers, &key);
	/* Writeback itself dirties again what it cannot write yet. */
	if (known && READ(task, flags) & PF_KTHREAD)
		return 0;

	struct task_stamp stamp;
	stamp_task(&stamp, task);
	if (!known || known->tid != stamp.tid || known->comm[0] != stamp.comm[0] ||
	    known->cgroup_id != stamp.cgroup_id)
		bpf_map_update_elem(&dirtiers, &key, &stamp, BPF_ANY);
	return 0;
}

/* The kernel announces a pause just before it, in jiffies. */
static __always_inline int emit_pause(struct bdi_writeback *writeback, long jiffies)
{
	__u32 device = writeback && jiffies > 0 ? target_of(writeback->bdi->owner->devt, 0) : 0;
	struct span_record *record = device ? span_claim(device, 0) : NULL;

	if (record) {
		record->duration = jiffies;
		record->flags = FLAG_WRITE;
		span_commit(record, EVENT_THROTTLE);
	}
	return 0;
}

SEC("tp_btf/balance_dirty_pages")
int SHARED_PROG(balance_dirty_pages_8, EVENT_THROTTLE)
{
	return emit_pause(POINTER(ctx[0]), ctx[6]);
}

SEC("tp_btf/balance_dirty_pages")
int SHARED_PROG(balance_dirty_pages_12, EVENT_THROTTLE)
{
	return emit_pause(POINTER(ctx[0]), ctx[10]);
}
