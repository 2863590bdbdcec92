/* As kernel.h, for the filesystems. Each may be a module, and then only a loaded one has types. */
#pragma once

#include "bpf/core/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ext4_inode_info {
	struct inode vfs_inode;
	unsigned int i_sync_tid, i_datasync_tid;
};

struct journal_s {
	struct block_device *j_fs_dev;
};

struct transaction_s {
	unsigned int t_tid;
};

struct xfs_mount {
	struct super_block *m_super;
};

struct xfs_inode {
	struct xfs_mount *i_mount;
};

struct xfs_cil {
	__u64 xc_push_seq;
};

struct xlog {
	struct xfs_mount *l_mp;
	struct xfs_cil *l_cilp;
};

enum xlog_iclog_state {
	XLOG_STATE_ACTIVE,
	XLOG_STATE_DIRTY,
};

struct xlog_in_core {
	struct xlog *ic_log;
	enum xlog_iclog_state ic_state;
};

struct list_head {
	struct list_head *next;
};

struct btrfs_device {
	struct list_head dev_list;
	struct block_device *bdev;
};

struct btrfs_fs_devices {
	struct list_head devices;
};

struct btrfs_fs_info {
	struct btrfs_fs_devices *fs_devices;
	struct super_block *sb;
};

enum btrfs_trans_state {
	TRANS_STATE_COMPLETED,
};

struct btrfs_transaction {
	enum btrfs_trans_state state;
};

struct btrfs_trans_handle {
	__u64 transid;
	struct btrfs_transaction *transaction;
	struct btrfs_fs_info *fs_info;
};

struct btrfs_inode {
	struct inode vfs_inode;
};

struct btrfs_bio {
	struct btrfs_inode *inode; /* since Linux 6.3 */
	void *private;
	struct bio bio;
};

/* Until then, `private` leads to one of these two. */
struct btrfs_dio_private {
	struct inode *inode;
};

struct compressed_bio {
	struct inode *inode;
};

struct btrfs_io_context {
	struct bio *orig_bio;
};

struct btrfs_io_stripe {
	struct btrfs_io_context *bioc;
};

struct ovl_path {
	struct dentry *dentry;
};

struct ovl_entry {
	struct ovl_path __lowerstack[1];
};

/* Each kernel has one of the last three. */
struct ovl_inode {
	struct inode vfs_inode;
	struct dentry *__upperdentry;
	struct ovl_entry *oe;
	struct ovl_path lowerpath;
	struct inode *lower;
};

#pragma clang attribute pop
