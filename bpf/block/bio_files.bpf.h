/* Which file a bio is for. The ways there are guesses, so each result is checked. */
#pragma once

#include "bpf/core/pages.bpf.h"
#include "bpf/core/threads.bpf.h"
#include "bpf/files/files.bpf.h"

#define LARGEST_BIO (1 << 30)

struct bio_file {
	struct inode *inode;
	struct dentry *dentry; /* the name that it was opened by, if that is known */
	bool is_direct;
};

/* `device` is from place_of_bio(). */
__noinline int is_file_on(__u64 address, __u64 device)
{
	struct inode *inode = POINTER(address);

	if (!inode || (BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK) != FILE_TYPE_REGULAR)
		return false;

	struct super_block *super = BPF_CORE_READ(inode, i_sb);
	return is_place_of(device, BPF_CORE_READ(super, s_bdev)) ||
	       target_of_btrfs((__u64)super, device);
}

/*
 * A light recording meets a large bio only after it was split. Each part but the last shares the
 * pages of the whole, and leads to it. Returns the address of the whole, or 0.
 */
static __always_inline __u64 whole_of(const struct bio *bio)
{
	if (!settings.is_light || bio->bi_vcnt)
		return 0;

	struct bio *whole = POINTER(address_of(bio->bi_private));
	__u64 pages = whole ? (__u64)BPF_CORE_READ(whole, bi_io_vec) : 0;

	return pages && pages == address_of(bio->bi_io_vec) ? (__u64)whole : 0;
}

static __always_inline struct kiocb *kiocb_of(const struct bio *bio)
{
	struct bio *whole = POINTER(whole_of(bio));
	void *private = whole ? BPF_CORE_READ(whole, bi_private) : bio->bi_private;
	struct kiocb *iocb = NULL;

	if (bpf_core_type_exists(struct iomap_dio_simple) && !(bio->bi_opf & OPF_OP_MASK)) {
		struct iomap_dio_simple *simple = CONTAINER(whole ? (__u64)whole : address_of(bio),
							    struct iomap_dio_simple, bio);
		__u64 size = BPF_CORE_READ(simple, size);
		bool may_be_part =
			settings.is_light && size > bio->bi_iter.bi_size && size <= LARGEST_BIO;

		if (size == bio->bi_iter.bi_size || may_be_part)
			return BPF_CORE_READ(simple, iocb);
	}
	/* What iomap hangs on a direct bio begins with its kiocb. */
	if (private)
		bpf_probe_read_kernel(&iocb, sizeof(void *), private);
	return iocb;
}

static __always_inline struct inode *host_of(struct address_space *mapping)
{
	/* The low bits mark anonymous memory. */
	return mapping && !((__u64)mapping & 3) ? BPF_CORE_READ(mapping, host) : NULL;
}

/* For the bios whose pages do not lead to the file: direct, compressed, split or mirrored ones. */
__noinline __u64 btrfs_inode_of(__u64 address, __u64 device)
{
	struct bio *bio = POINTER(address);
	__u32 room_before = BPF_CORE_READ(bio, bi_pool, front_pad);
	struct btrfs_bio *whole = NULL;

	if (!bpf_core_type_exists(struct btrfs_io_stripe))
		return 0;
	if (room_before < bpf_core_field_offset(whole->bio)) {
		/* A mirror's copy is a plain bio, which leads to the original. */
		struct btrfs_io_stripe *stripe = BPF_CORE_READ(bio, bi_private);

		if (room_before || !stripe || BPF_CORE_READ(bio, bi_vcnt) ||
		    !bpf_core_field_exists(stripe->bioc))
			return 0;
		bio = BPF_CORE_READ(stripe, bioc, orig_bio);
	}
	whole = CONTAINER((__u64)bio, struct btrfs_bio, bio);

	struct inode *inode = NULL;
	if (bpf_core_field_exists(whole->inode)) {
		inode = &BPF_CORE_READ(whole, inode)->vfs_inode;
	} else if (bpf_core_field_exists(whole->private)) {
		struct btrfs_dio_private *direct = BPF_CORE_READ(whole, private);
		struct compressed_bio *compressed = (void *)direct;

		if (!direct)
			inode = host_of(mapping_of(bio));
		else
			inode = BPF_CORE_READ(direct, inode);
		if (direct && !is_file_on((__u64)inode, device))
			inode = BPF_CORE_READ(compressed, inode);
	}
	return is_file_on((__u64)inode, device) ? (__u64)inode : 0;
}

static __always_inline struct bio_file file_of_bio(const struct bio *bio)
{
	__u64 device = place_of_bio(bio);
	struct kiocb *iocb = kiocb_of(bio);
	struct file *file = iocb ? BPF_CORE_READ(iocb, ki_filp) : NULL;
	struct inode *inode = file ? BPF_CORE_READ(file, f_inode) : NULL;

	if (inode && is_file_on((__u64)inode, device))
		return (struct bio_file){ inode, dentry_of_file(file), true };

	__u64 whole = whole_of(bio);

	inode = bio->bi_vcnt || whole ? host_of(mapping_of(bio)) : NULL;
	if (inode && is_file_on((__u64)inode, device))
		return (struct bio_file){ .inode = inode };

	inode = POINTER(btrfs_inode_of(whole ? whole : address_of(bio), device));
	if (!inode)
		return (struct bio_file){ 0 };

	/* Compressed data is in pages that belong to nothing. */
	struct address_space *mapping = mapping_of(bio);
	return (struct bio_file){ inode, NULL, mapping && host_of(mapping) != inode };
}

static __always_inline bool has_name(struct dentry *dentry)
{
	return dentry && BPF_CORE_READ(dentry, d_hash.pprev);
}

/* The name that its user knows. `call` is what the thread is in, or NULL. */
static __always_inline struct dentry *choose_name(struct bio_file found, const struct call *call)
{
	struct dentry *used = call && call->file && real_inode(call->inode) == (__u64)found.inode
				      ? dentry_of_file(POINTER(call->file))
				      : NULL;

	if (has_name(used))
		return used;
	if (has_name(found.dentry))
		return found.dentry;

	struct dentry *newest = dentry_of(found.inode);
	if (has_name(newest))
		return newest;

	/* An overlay copies a file up into a nameless one, while a thread opens it. */
	struct nameidata *lookup = BPF_CORE_READ(current_task(), nameidata);
	struct dentry *opened = lookup ? BPF_CORE_READ(lookup, path.dentry) : NULL;
	struct inode *original = opened ? BPF_CORE_READ(opened, d_inode) : NULL;
	if (original && is_overlay(original) &&
	    (BPF_CORE_READ(original, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_REGULAR)
		return opened;
	if (used)
		return used;
	return found.dentry ? found.dentry : newest;
}
