/* Naming files. Each ring carries a path once, and later records refer to it by a key. */
#pragma once

#include "bpf/files/filesystems.bpf.h"

#define NAME_SIZE 256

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

static __always_inline struct dentry *parent_of(struct dentry *dentry, const bool typed)
{
	struct dentry *parent = FIELD(typed, dentry, d_parent);

	return parent == dentry ? NULL : parent;
}

/* The size of the names below the filesystem's root, or of as many as fit. */
__noinline int measure_path(__u64 leaf)
{
	struct dentry *dentry = (struct dentry *)leaf;
	__u32 size = 0;

	for (int depth = 0; depth < PATH_DEPTH; depth++) {
		struct dentry *parent = parent_of(dentry, false);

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
		struct dentry *parent = parent_of(dentry, false);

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
static __always_inline __u64 hash_dentries(struct dentry *dentry, const bool typed)
{
	struct inode *inode = FIELD(typed, dentry, d_inode);
	__u64 hash = FIELD(typed, inode, i_ino);

	for (int depth = 0; depth < PATH_DEPTH && dentry; depth++) {
		hash = mix(hash + address_of(dentry), FIELD(typed, dentry, d_name.hash_len));
		dentry = parent_of(dentry, typed);
	}
	return hash;
}

__noinline __u64 hash_path(__u64 leaf)
{
	return hash_dentries((struct dentry *)leaf, false);
}

#if MAY_CAST
__noinline __u64 hash_path_casting(__u64 leaf)
{
	return hash_dentries(TYPED((void *)leaf, struct dentry), true);
}
#else
#define hash_path_casting hash_path
#endif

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
	return ring_commit(&record->header, RECORD_PATH, record_size);
}

/* Makes sure that this CPU's ring has carried the path. Returns its key, or 0. */
__noinline __u64 key_of_hashed_path(__u64 leaf, __u64 hash)
{
	struct ring_control *ring = ring_of_this_cpu();

	if (!ring)
		return 0;

	/* Each new second changes the key too, for the sake of mounts that move. */
	__u64 key = mix(hash, bpf_jiffies64() / settings.jiffies_in_second) | 1;

	__u64 *slot = &ring->named_files[(key >> 1) % FILE_SLOTS];
	if (*slot != key && !emit_path(ring, POINTER(leaf), key))
		return 0;
	*slot = key;
	return key;
}

__noinline __u64 key_of_path(__u64 leaf)
{
	return leaf ? key_of_hashed_path(leaf, hash_path(leaf)) : 0;
}

static __always_inline struct dentry *dentry_of_file(struct file *file)
{
	return BPF_CORE_READ(file, f_path.dentry);
}

/* Its newest name, if the kernel still has one cached. */
static __always_inline struct dentry *dentry_of(struct inode *inode)
{
	__u64 alias = (__u64)BPF_CORE_READ(inode, i_dentry.first);
	struct dentry *dentry = NULL;

	if (!alias)
		return NULL;
	if (bpf_core_field_exists(dentry->d_alias))
		dentry = CONTAINER(alias, struct dentry, d_alias);
	else
		dentry = (void *)CONTAINER(alias, struct dentry___named_union, d_u.d_alias);
	return BPF_CORE_READ(dentry, d_inode) == inode ? dentry : NULL;
}
