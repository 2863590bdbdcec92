/* From a file to the recorded device that it is on: directly, or through btrfs or an overlay. */
#pragma once

#include <linux/magic.h>

#include "bpf/core/targets.bpf.h"
#include "bpf/files/filesystem_types.h"

#define BTRFS_MEMBERS 64

static __always_inline bool is_overlay(struct inode *inode)
{
	return bpf_core_type_exists(struct ovl_inode) &&
	       BPF_CORE_READ(inode, i_sb, s_magic) == OVERLAYFS_SUPER_MAGIC;
}

/* The inode that holds the data. Only a file of an overlay has another than its own. */
__noinline __u64 real_inode(__u64 inode)
{
	if (!is_overlay(POINTER(inode)))
		return inode;

	struct ovl_inode *overlay = CONTAINER(inode, struct ovl_inode, vfs_inode);
	struct dentry *upper = BPF_CORE_READ(overlay, __upperdentry);
	if (upper)
		return (__u64)BPF_CORE_READ(upper, d_inode);
	if (bpf_core_field_exists(overlay->oe))
		return (__u64)BPF_CORE_READ(overlay, oe, __lowerstack[0].dentry, d_inode);
	if (bpf_core_field_exists(overlay->lowerpath))
		return (__u64)BPF_CORE_READ(overlay, lowerpath.dentry, d_inode);
	return (__u64)BPF_CORE_READ(overlay, lower);
}

static __always_inline __u32 target_of_device(struct block_device *device, const bool typed)
{
	struct gendisk *disk = FIELD(typed, device, bd_disk);

	return target_of((__u32)FIELD(typed, disk, major) << 20 | FIELD(typed, disk, first_minor),
			 start_of_device(device, typed));
}

/* With `wanted` not 0, only the member at that place counts. Global, to keep the loop below small.
 */
__noinline int lower_member(__u64 node, __u64 wanted, __u32 lowest)
{
	/* Older verifiers look at a global function even if nothing calls it. */
	if (!bpf_core_type_exists(struct btrfs_device))
		return 0;

	struct btrfs_device *member = CONTAINER(node, struct btrfs_device, dev_list);
	struct block_device *device = BPF_CORE_READ(member, bdev);
	__u32 target = device && (!wanted || is_place_of(wanted, device))
			       ? target_of_device(device, false)
			       : 0;

	return (int)(target && (!lowest || target < lowest) ? target : lowest);
}

/* The lowest of its devices that is recorded, or 0. */
__noinline int target_of_btrfs(__u64 filesystem, __u64 wanted)
{
	struct super_block *super = POINTER(filesystem);

	if (!bpf_core_type_exists(struct btrfs_fs_info) ||
	    BPF_CORE_READ(super, s_magic) != BTRFS_SUPER_MAGIC)
		return 0;

	struct btrfs_fs_info *info = BPF_CORE_READ(super, s_fs_info);
	struct list_head *head = &BPF_CORE_READ(info, fs_devices)->devices;
	struct list_head *node = BPF_CORE_READ(head, next);
	__u32 lowest = 0;
	for (int i = 0; i < BTRFS_MEMBERS && node != head; i++) {
		lowest = lower_member((__u64)node, wanted, lowest);
		node = BPF_CORE_READ(node, next);
	}
	return (int)lowest;
}

/* One without any block device, such as NFS, is recorded under its own number if it was named. */
__noinline int target_of_filesystem(__u64 filesystem)
{
	struct super_block *super = POINTER(filesystem);
	struct block_device *device = BPF_CORE_READ(super, s_bdev);

	if (device)
		return (int)target_of_device(device, false);

	int target = target_of_btrfs(filesystem, 0);
	if (target || !settings.target_count)
		return target;
	return (int)target_of(BPF_CORE_READ(super, s_dev), 0);
}

/* The common case makes no call. */
static __always_inline __u32 target_of_inode(struct inode *inode, const bool typed)
{
	struct super_block *super = FIELD(typed, inode, i_sb);
	struct block_device *device = FIELD(typed, super, s_bdev);

	if (device)
		return target_of_device(device, typed);
	if (FIELD(typed, super, s_magic) != OVERLAYFS_SUPER_MAGIC)
		return target_of_filesystem(address_of(super));

	struct inode *real = POINTER(real_inode(address_of(inode)));
	__u32 target = target_of_filesystem((__u64)BPF_CORE_READ(real, i_sb));
	return target ? target : target_of_filesystem(address_of(super));
}
