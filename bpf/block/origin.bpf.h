/* Where a bio comes from: its file, who dirtied that, its cgroup and its stacks. */
#pragma once

#include "bpf/block/handed_over.bpf.h"
#include "format/model/kinds.h"

#define KERNEL_STACK_SIZE (STACK_FRAMES * sizeof(__u64))
#define USER_STACK_SIZE (STACK_FRAMES * sizeof(struct bpf_stack_build_id))

struct bio_origin {
	__u64 call_kind, cgroup_id;
	struct file_stamp file;
	const struct task_stamp *dirtier, *initiator;
	struct task_struct *swapped;
	bool was_limited;
};

/* Each copy of the Q and the G program has its own, and the kernel never lets one interrupt itself.
 */
struct stack_scratch {
	__u64 kernel[STACK_FRAMES];
	struct bpf_stack_build_id user[STACK_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, struct stack_scratch);
	__uint(max_entries, 2 * MOST_COPIES);
} stack_scratch SEC(".maps");

/*
 * Writeback that comes down from a volume that is not recorded still has the pages of its file.
 * That someone is known to have dirtied the inode is the check on that guess.
 */
__noinline __u64 inode_on_other_volume(__u64 address)
{
	struct inode *inode = host_of(mapping_of(POINTER(address)));

	if (!inode)
		return 0;

	struct inode_key key = key_of_inode(inode, false);
	if (!bpf_map_lookup_elem(&dirtiers, &key) ||
	    target_of_filesystem((__u64)BPF_CORE_READ(inode, i_sb)))
		return 0;
	return (__u64)inode;
}

/* Returns its inode, or NULL. */
static __always_inline struct inode *find_file(const struct bio *bio, const struct call *call,
					       struct bio_origin *origin)
{
	struct bio_file found = file_of_bio(bio);

	if (settings.has_other_volumes && !found.inode && bio->bi_opf & 1 &&
	    READ(current_task(), flags) & PF_KTHREAD)
		found.inode = POINTER(inode_on_other_volume(address_of(bio)));

	struct inode *inode = found.inode;
	if (!inode)
		return NULL;
	origin->file.inode = BPF_CORE_READ(inode, i_ino);
	origin->file.key = key_of_path((__u64)choose_name(found, call));
	if (!found.is_direct && bio->bi_opf & 1) {
		struct inode_key key = key_of_inode(inode, false);

		origin->dirtier = bpf_map_lookup_elem(&dirtiers, &key);
		if (origin->dirtier && origin->dirtier->pid == bpf_get_current_pid_tgid() >> 32)
			origin->dirtier = NULL;
	}
	return inode;
}

/* As find_file(), for the usual bio of a database. That takes over twenty helper calls. */
static __always_inline struct inode *
find_direct_file(const struct bio *bio, const struct call *call, struct bio_origin *origin)
{
	struct kiocb *iocb = call && call->flags & FLAG_DIRECT ? kiocb_of(bio) : NULL;
	struct file *file = iocb ? TYPED(iocb, struct kiocb)->ki_filp : NULL;

	if (!file || address_of(file) != call->file || !file->f_path.dentry->d_hash.pprev ||
	    address_of(file->f_inode->i_sb->s_bdev) != address_of(bio->bi_bdev))
		return NULL;

	__u64 name = address_of(file->f_path.dentry);
	origin->file.inode = file->f_inode->i_ino;
	origin->file.key = key_of_hashed_path(name, hash_path_casting(name));
	return POINTER(address_of(file->f_inode));
}

/* Nothing shows when a submission returns, so a request counts for as long as it is pending. */
static __always_inline const struct call *current_call(const struct thread *thread)
{
	if (!thread)
		return NULL;
	if (thread->sync.start)
		return &thread->sync;
	if (thread->call.start)
		return &thread->call;
	if (!thread->last_request)
		return NULL;

	const struct pending_call *request = bpf_map_lookup_elem(&pending, &thread->last_request);
	return request && request->task.tid == (__u32)bpf_get_current_pid_tgid() ? &request->call
										 : NULL;
}

static __always_inline void find_limited_owner(const struct bio *bio, struct inode *inode,
					       struct bio_origin *origin)
{
	__u64 request = (__u64)kiocb_of(bio);
	const struct pending_call *waiting =
		request ? bpf_map_lookup_elem(&pending, &request) : NULL;

	origin->was_limited = true;
	if (waiting) {
		origin->initiator = &waiting->task;
		origin->call_kind = waiting->call.kind;
	} else if (!origin->dirtier) {
		origin->dirtier = sleeper_for(origin->cgroup_id, inode);
	}
}

static __always_inline void find_origin(const struct bio *bio, __u32 device,
					struct bio_origin *origin, const bool can_cast)
{
	struct task_struct *task = current_task();
	struct inode *inode = NULL;

	if (READ(task, flags) & PF_KTHREAD && bpf_core_field_exists(bio->bi_blkg))
		origin->cgroup_id = bio->bi_blkg->blkcg->css.cgroup->kn->id |
				    (settings.has_v1_io ? CGROUP_OF_V1 : 0);
	if (!settings.names_files)
		return;
	/* A device that nothing holds has no filesystem and no swap. */
	if (!bios_have_devices() || bio->bi_bdev->bd_holder) {
		struct thread *thread = this_thread(settings.wait_threshold);
		const struct call *call = current_call(thread);

		if (call)
			origin->call_kind = call->kind;
		if (thread && !(thread->call.start && thread->call.device)) {
			thread->last_use = bpf_ktime_get_ns();
			thread->last_device = device;
		}
		bool has_data = bio->bi_iter.bi_size && !(bio->bi_opf & OPF_META);
		if (has_data && can_cast)
			inode = find_direct_file(bio, call, origin);
		if (has_data && !inode)
			inode = find_file(bio, call, origin);
		if (READ(task, flags) & PF_KTHREAD)
			origin->swapped = owner_of_swapped(bio);
	}
	if (origin->cgroup_id && is_releasing_limited_io(task))
		find_limited_owner(bio, inode, origin);
}

static __always_inline __u64 stack_size(long result, __u64 limit)
{
	barrier_var(result);
	return (__u64)result <= limit ? result : 0;
}

/* Claims a record, and fills all of it but the block event. */
static __always_inline struct origin_record *claim_with_origin(void *context, __u32 kind,
							       const struct bio_origin *origin,
							       __u32 *size, __u64 *position)
{
	__u32 own = settings.copy + (kind == EVENT_QUEUE ? 0 : MOST_COPIES);
	struct stack_scratch *scratch = bpf_map_lookup_elem(&stack_scratch, &own);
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

	struct mm_struct *memory = settings.user_stacks ? READ(current_task(), mm) : NULL;
	if (memory)
		program = key_of_path((__u64)dentry_of_file(READ(memory, exe_file)));

	*size = sizeof(struct origin_record) + kernel + user;
	struct origin_record *record = ring_claim_at(*size, position);
	if (!record)
		return NULL;
	record->cgroup_id = origin->cgroup_id;
	record->file = origin->file;
	/* The record is zeroed, and each line of the cache that is left alone saves time. */
	if (origin->dirtier)
		record->dirtier = *origin->dirtier;
	else if (origin->swapped)
		stamp_distant_task(&record->dirtier, origin->swapped);
	if (origin->initiator)
		record->initiator = *origin->initiator;
	if (origin->was_limited)
		record->was_limited = true;
	if (settings.kernel_stacks) {
		record->kernel_stack_size = kernel;
		bpf_probe_read_kernel(record->stacks, kernel, scratch->kernel);
	}
	if (settings.user_stacks) {
		record->program = program;
		record->user_stack_size = user;
		bpf_probe_read_kernel((void *)record->stacks + kernel, user, scratch->user);
	}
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
