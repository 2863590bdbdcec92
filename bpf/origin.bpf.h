/* Where a bio comes from: its file, who dirtied that, its cgroup and its stacks. */
#pragma once

#include "bpf/files.bpf.h"
#include "bpf/threads.bpf.h"

#define KERNEL_STACK_SIZE (STACK_FRAMES * sizeof(__u64))
#define USER_STACK_SIZE (STACK_FRAMES * sizeof(struct bpf_stack_build_id))

struct bio_origin {
	__u64 call_kind, cgroup_id;
	struct file_stamp file;
	const struct task_stamp *dirtier;
};

/* Only the Q program uses it, and the kernel never lets that interrupt itself. */
struct stack_scratch {
	__u64 kernel[STACK_FRAMES];
	struct bpf_stack_build_id user[STACK_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, struct stack_scratch);
	__uint(max_entries, 1);
} stack_scratch SEC(".maps");

/* The paths to a bio's inode are guesses, and only a real one passes this. */
static __always_inline bool is_file_of(struct inode *inode, const struct bio *bio)
{
	return inode && BPF_CORE_READ(inode, i_sb, s_bdev) == bio->bi_bdev &&
	       (BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_REGULAR;
}

static __always_inline struct kiocb *kiocb_of(const struct bio *bio)
{
	struct kiocb *iocb = NULL;

	if (bpf_core_type_exists(struct iomap_dio_simple) && !(bio->bi_opf & OPF_OP_MASK)) {
		const struct iomap_dio_simple *simple = NULL;
		__u64 address = (__u64)bio;

		bpf_probe_read_kernel(&simple, sizeof(address),
				      &address); /* so that it is only a number */
		simple = (void *)simple - bpf_core_field_offset(simple->bio);
		if (BPF_CORE_READ(simple, size) == bio->bi_iter.bi_size)
			return BPF_CORE_READ(simple, iocb);
	}
	/* What iomap hangs on a direct bio begins with its kiocb. */
	if (bio->bi_private)
		bpf_probe_read_kernel(&iocb, sizeof(void *), bio->bi_private);
	return iocb;
}

static __always_inline struct file *direct_file_of(const struct bio *bio)
{
	struct kiocb *iocb = kiocb_of(bio);

	if (!iocb)
		return NULL;

	struct file *file = BPF_CORE_READ(iocb, ki_filp);
	return file && is_file_of(BPF_CORE_READ(file, f_inode), bio) ? file : NULL;
}

/* A tail page's second word is odd. It is its head's address, or in newer kernels a mask. */
static __always_inline struct page *head_of(struct page *page)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (__u64 *)page + 1);
	if (!(word & 1))
		return page;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (struct page *)(word >> 32 == 0xffffffff ? (__u64)page & word : word - 1);
}

static __always_inline struct inode *cached_file_of(const struct bio *bio)
{
	if (!bio->bi_vcnt)
		return NULL;

	struct page *page = head_of(BPF_CORE_READ(bio, bi_io_vec, bv_page));
	struct address_space *mapping = BPF_CORE_READ(page, mapping);
	/* The low bits mark anonymous memory. */
	if (!mapping || (__u64)mapping & 3)
		return NULL;

	struct inode *inode = BPF_CORE_READ(mapping, host);
	return is_file_of(inode, bio) ? inode : NULL;
}

static __always_inline void find_file(const struct bio *bio, struct bio_origin *origin)
{
	struct file *file = direct_file_of(bio);
	struct inode *inode = file ? BPF_CORE_READ(file, f_inode) : cached_file_of(bio);

	if (!inode)
		return;
	origin->file =
		stamp_file(inode, file ? BPF_CORE_READ(file, f_path.dentry) : dentry_of(inode));
	if (!file && bio->bi_opf & 1) {
		struct inode_key key = key_of_inode(inode, false);

		origin->dirtier = bpf_map_lookup_elem(&dirtiers, &key);
		if (origin->dirtier && origin->dirtier->pid == bpf_get_current_pid_tgid() >> 32)
			origin->dirtier = NULL;
	}
}

static __always_inline void find_origin(const struct bio *bio, struct bio_origin *origin)
{
	if (bpf_get_current_task_btf()->flags & PF_KTHREAD && bpf_core_field_exists(bio->bi_blkg))
		origin->cgroup_id = bio->bi_blkg->blkcg->css.cgroup->kn->id;
	/* A device that nothing holds has no filesystem. */
	if (!settings.names_files || !bio->bi_bdev->bd_holder)
		return;

	const struct thread *thread = this_thread(false);
	if (thread && thread->sync.start)
		origin->call_kind = EVENT_FILE_SYNC;
	else if (thread && thread->call.start)
		origin->call_kind = thread->call.kind;
	if (bio->bi_iter.bi_size && !(bio->bi_opf & OPF_META))
		find_file(bio, origin);
}

static __always_inline __u64 stack_size(long result, __u64 limit)
{
	barrier_var(result);
	return (__u64)result <= limit ? result : 0;
}

/* Claims a record, and fills all of it but the block event. */
static __always_inline struct origin_record *
claim_with_origin(void *context, const struct bio_origin *origin, __u32 *size)
{
	struct stack_scratch *scratch = bpf_map_lookup_elem(&stack_scratch, &(__u32){ 0 });
	__u64 kernel = 0, user = 0, program = 0;

	if (!scratch)
		return NULL;
	if (settings.kernel_stacks)
		kernel = stack_size(bpf_get_stack(context, scratch->kernel, KERNEL_STACK_SIZE, 0),
				    KERNEL_STACK_SIZE);
	if (settings.user_stacks)
		user = stack_size(bpf_get_stack(context, scratch->user, USER_STACK_SIZE,
						BPF_F_USER_STACK | BPF_F_USER_BUILD_ID),
				  USER_STACK_SIZE);

	if (settings.user_stacks && bpf_get_current_task_btf()->mm)
		program = stamp_open_file(bpf_get_current_task_btf()->mm->exe_file).key;

	*size = sizeof(struct origin_record) + kernel + user;
	struct origin_record *record = ring_claim(*size);
	if (!record)
		return NULL;
	record->cgroup_id = origin->cgroup_id;
	record->file = origin->file;
	record->program = program;
	if (origin->dirtier)
		record->dirtier = *origin->dirtier;
	record->kernel_stack_size = kernel;
	record->user_stack_size = user;
	if (settings.kernel_stacks)
		bpf_probe_read_kernel(record->stacks, kernel, scratch->kernel);
	if (settings.user_stacks)
		bpf_probe_read_kernel((void *)record->stacks + kernel, user, scratch->user);
	return record;
}

/* The recorder must read a process's libraries while it lives. */
static __always_inline void announce_thread(void)
{
	struct thread *thread = this_thread(true);

	if (thread && !thread->was_announced) {
		thread->was_announced = true;
		ring_doorbell();
	}
}
