/* Naming files. Each ring carries a path once, and later records refer to it by a key. */
#pragma once

#include "bpf/ring.bpf.h"

#define NAME_SIZE 256
#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_REGULAR 0100000

/* NOLINTBEGIN(performance-no-int-to-ptr): a global function takes its pointers as numbers */

/* The next two are global, so that the verifier looks at each once and not for every level. */
__noinline int copy_name(__u64 position, __u32 used, __u64 dentry)
{
	__u32 cpu = bpf_get_smp_processor_id();
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	__u64 size =
		(BPF_CORE_READ((struct dentry *)dentry, d_name.hash_len) >> 32) % NAME_SIZE + 1;

	if (!ring)
		return 0;

	struct path_record *record =
		ring + RING_RECORDS_OFFSET + (position & (settings.ring_size - 8));
	/* A rename may have made it longer since it was measured. */
	if (used + size > record->size)
		return 0;
	barrier_var(used);
	bpf_probe_read_kernel(record->names + used % PATH_NAMES_SIZE, size - 1,
			      BPF_CORE_READ((struct dentry *)dentry, d_name.name));
	return size;
}

__noinline int name_size(__u64 dentry)
{
	return (BPF_CORE_READ((struct dentry *)dentry, d_name.hash_len) >> 32) % NAME_SIZE + 1;
}

static __always_inline struct dentry *parent_of(struct dentry *dentry)
{
	struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

	return parent == dentry ? NULL : parent;
}

/* The size of the names below the filesystem's root, or of as many as fit. */
__noinline int measure_path(__u64 leaf)
{
	struct dentry *dentry = (struct dentry *)leaf;
	__u32 size = 0;

	for (int depth = 0; depth < PATH_DEPTH; depth++) {
		struct dentry *parent = parent_of(dentry);

		if (!parent)
			break;
		size += name_size((__u64)dentry);
		dentry = parent;
	}
	return size;
}

/* Returns whether it reached the root. */
__noinline int copy_path(__u64 position, __u64 leaf)
{
	struct dentry *dentry = (struct dentry *)leaf;
	__u32 used = 0;

	for (int depth = 0; depth < PATH_DEPTH; depth++) {
		struct dentry *parent = parent_of(dentry);

		if (!parent)
			return true;

		__u32 size = copy_name(position, used, (__u64)dentry);
		if (!size)
			break;
		used += size;
		dentry = parent;
	}
	return false;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
	return hash ^ hash >> 32;
}

/* It changes when the file or any folder above it is renamed or moved. */
__noinline int hash_path(__u64 leaf)
{
	struct dentry *dentry = (struct dentry *)leaf;
	__u64 hash = 0;

	for (int depth = 0; depth < PATH_DEPTH && dentry; depth++) {
		hash = mix(hash + (__u64)dentry, BPF_CORE_READ(dentry, d_name.hash_len));
		dentry = parent_of(dentry);
	}
	return (int)hash;
}

/* NOLINTEND(performance-no-int-to-ptr) */

static __always_inline bool emit_path(struct ring_control *ring, struct dentry *dentry, __u64 key)
{
	__u32 size = measure_path((__u64)dentry);

	if (size > PATH_NAMES_SIZE)
		size = PATH_NAMES_SIZE;

	__u32 record_size = (sizeof(struct path_record) + size + 7) & ~7;
	__u64 position;
	struct path_record *record = ring_try_claim(ring, record_size, &position);
	if (!record)
		return false;
	record->key = key;
	record->filesystem = BPF_CORE_READ(dentry, d_inode, i_sb, s_dev);
	record->size = size;
	record->pid = bpf_get_current_pid_tgid() >> 32;
	record->is_whole = copy_path(position, (__u64)dentry);
	ring_commit(&record->header, RECORD_PATH, record_size);
	return true;
}

/* `dentry` may be NULL. */
static __always_inline struct file_stamp stamp_file(struct inode *inode, struct dentry *dentry)
{
	struct file_stamp stamp = { .inode = BPF_CORE_READ(inode, i_ino) };
	struct ring_control *ring = ring_of_this_cpu();

	if (!ring || !dentry || BPF_CORE_READ(dentry, d_inode) != inode)
		return stamp;

	/* Each new second changes the key too, for the sake of mounts that move. */
	__u64 key = mix(mix((__u64)dentry, stamp.inode), hash_path((__u64)dentry));
	key = mix(key, bpf_ktime_get_ns() >> 30) | 1;

	__u64 *slot = &ring->named_files[(key >> 1) % FILE_SLOTS];
	if (*slot == key || emit_path(ring, dentry, key))
		*slot = stamp.key = key;
	return stamp;
}

static __always_inline struct file_stamp stamp_open_file(struct file *file)
{
	return stamp_file(BPF_CORE_READ(file, f_inode), BPF_CORE_READ(file, f_path.dentry));
}

/* Any one of its names, if the kernel still has one cached. */
static __always_inline struct dentry *dentry_of(struct inode *inode)
{
	void *alias = BPF_CORE_READ(inode, i_dentry.first);
	struct dentry___named_union *older = NULL;
	struct dentry *newer = NULL;

	if (!alias)
		return NULL;
	if (bpf_core_field_exists(newer->d_alias))
		return alias - bpf_core_field_offset(newer->d_alias);
	return alias - bpf_core_field_offset(older->d_u.d_alias);
}
