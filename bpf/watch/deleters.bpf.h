/* Who deletes files. The kernel discards their blocks later, in a thread of its own. */
#pragma once

#include "bpf/files/filesystems.bpf.h"
#include "bpf/watch/tables.bpf.h"
#include "format/model/kinds.h"

static __always_inline int count_deletion(struct super_block *super, __u16 kind)
{
	struct watch_state *state = state_if_on();
	struct task_struct *task = current_task();
	struct watch_key key = { .device = target_of_filesystem((__u64)super),
				 .operation = kind,
				 .subject = WATCHED_DELETION };
	struct task_stamp stamp;

	if (!state || !key.device || READ(task, flags) & PF_KTHREAD)
		return 0;
	stamp_task(&stamp, task);
	key.owner = owner_of(&stamp);

	struct watch_sums *sums = open_row(state, &key);
	if (sums)
		sums->count++;
	close_row(&key);
	return 0;
}

/* A file that has lost its last name is cut to nothing too, if it has blocks. */
SEC("tp_btf/ext4_truncate_enter")
int BPF_PROG(watch_delete_ext4, struct inode *inode)
{
	if (!inode)
		return 0;
	return count_deletion(BPF_CORE_READ(inode, i_sb), BPF_CORE_READ(inode, i_nlink)
								  ? EVENT_FILE_TRUNCATE
								  : EVENT_FILE_UNLINK);
}

SEC("tp_btf/xfs_remove")
int BPF_PROG(watch_delete_xfs, struct xfs_inode *folder)
{
	if (!folder)
		return 0;
	return count_deletion(BPF_CORE_READ(folder, i_mount, m_super), EVENT_FILE_UNLINK);
}

SEC("tp_btf/btrfs_inode_evict")
int BPF_PROG(watch_delete_btrfs, struct inode *inode)
{
	if (!inode)
		return 0;
	return BPF_CORE_READ(inode, i_nlink)
		       ? 0
		       : count_deletion(BPF_CORE_READ(inode, i_sb), EVENT_FILE_UNLINK);
}
