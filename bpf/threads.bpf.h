/* What each thread is in the middle of, and who dirtied each file. All programs share these. */
#pragma once

#include "bpf/ring.bpf.h"

struct call {
	__u64 start;	  /* 0 when there is none */
	__u64 file, iocb; /* addresses */
	__u64 offset;
	__u32 bytes, kind, flags, device;
};

struct thread {
	struct call call;
	struct call sync; /* apart, because a synchronous write has one inside it */
	/* An asynchronous call can complete before it has returned. */
	__s64 early_result;
	bool has_ended_early;
	bool was_announced; /* to the recorder, which must find its libraries before it exits */
	__u64 commit_start, phase_start;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

static __always_inline struct thread *this_thread(bool create)
{
	return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL,
				    create ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

struct inode_key {
	__u64 number;
	__u32 filesystem, generation;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct inode_key);
	__type(value, struct task_stamp);
	__uint(max_entries, 32768);
} dirtiers SEC(".maps");

static __always_inline struct inode_key key_of_inode(struct inode *inode, const bool typed)
{
	struct super_block *filesystem = FIELD(typed, inode, i_sb);

	return (struct inode_key){ FIELD(typed, inode, i_ino), FIELD(typed, filesystem, s_dev),
				   FIELD(typed, inode, i_generation) };
}
