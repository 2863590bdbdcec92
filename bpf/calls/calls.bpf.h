/*
 * The life of a file operation, whatever probe sees it. It begins, and is kept with its thread or,
 * if asynchronous, in `pending`. When it ends it is counted if it was fast, and else recorded.
 */
#pragma once

#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/uio.h>

#include "bpf/calls/spans.bpf.h"

/* No single call moves more. */
#define LARGEST_TRANSFER 0x7ffff000

/* Results with which the kernel starts an interrupted call again. */
#define FIRST_RESTART 512
#define LAST_RESTART 516

#define AT_FILE_POSITION (-1ull)
#define WRITE_APPENDS 0x10 /* RWF_APPEND */
#define VECTOR_STEP 8
#define FAST_TIME_TOLD 4000000
#define STALL_SHARE 8	     /* so small a part of a stall is beside the point */
#define SHORT_WAITS_SHARE 20 /* one part in so many */

static struct call_counts no_calls;

static __always_inline void count_unfinished(void)
{
	struct switches *state = switches_if_on();

	if (state)
		__sync_fetch_and_add(&state->unfinished_calls, 1);
}

static __always_inline __u32 binary_logarithm(__u64 value)
{
	__u32 logarithm = 0;

	/* Without branches, each of which would double the verifier's work. */
	for (__u32 bits = 16; bits; bits /= 2) {
		__u32 step = (((1ull << bits) - 1 - value) >> 63) * bits;

		barrier_var(step);
		value >>= step;
		logarithm += step;
	}
	return logarithm;
}

/* Returns false for a call that must be recorded instead. The recorder counts truncates by thread.
 */
static __always_inline bool count_if_fast(const struct call *call, __u64 duration, int result)
{
	struct call_counts_key key = { call->device, call->kind };

	if (duration >= settings.call_threshold || call->kind == EVENT_FILE_SYNC ||
	    call->kind == EVENT_FILE_TRUNCATE || error_is_of_storage(result))
		return false;
	if (!switches_if_on())
		return true;

	struct call_counts *counts = bpf_map_lookup_elem(&fast_calls, &key);
	if (!counts) {
		bpf_map_update_elem(&fast_calls, &key, &no_calls, BPF_NOEXIST);
		counts = bpf_map_lookup_elem(&fast_calls, &key);
	}
	if (!counts)
		return false;

	__u32 bucket = duration < 2000 ? 0 : binary_logarithm(duration / 1000);
	__sync_fetch_and_add(&counts->of[bucket % LATENCY_BUCKETS], 1);
	return true;
}

__noinline __u64 sum_vector_step(__u64 address, __u64 count)
{
	struct iovec parts[VECTOR_STEP] = { 0 };
	__u64 sum = 0;

	if (count > VECTOR_STEP)
		count = VECTOR_STEP;
	barrier_var(count);
	bpf_probe_read_user(parts, count * sizeof(*parts), POINTER(address));
	for (int i = 0; i < VECTOR_STEP; i++)
		sum += parts[i].iov_len;
	return sum;
}

/* The bytes of an array of struct iovec in the current process. */
__noinline __u64 sum_vector(__u64 address, __u64 count)
{
	__u64 sum = 0;

	for (__u64 done = 0; done < UIO_MAXIOV && done < count; done += VECTOR_STEP)
		sum += sum_vector_step(address + done * sizeof(struct iovec), count - done);
	return sum;
}

static __always_inline void set_result(struct span_record *record, int result)
{
	if (result <= -FIRST_RESTART && result >= -LAST_RESTART)
		record->error = -EINTR;
	else if (result < 0)
		record->error = result;
}

static __always_inline struct file_stamp stamp_of_call(const struct call *call)
{
	if (!call->inode)
		return (struct file_stamp){ 0 };

	struct inode *real = POINTER(real_inode(call->inode));
	struct dentry *name =
		call->file ? dentry_of_file(POINTER(call->file)) : dentry_of(POINTER(call->inode));

	return (struct file_stamp){ key_of_path((__u64)name), BPF_CORE_READ(real, i_ino) };
}

/* `submitter` is NULL when that is the current task. */
static __always_inline void record_call(const struct call *call, int result,
					const struct task_stamp *submitter)
{
	struct inode *real = POINTER(real_inode(call->inode));
	struct file_stamp file = stamp_of_call(call);
	__u64 destination = call->destination
				    ? key_of_path((__u64)dentry_of_file(POINTER(call->destination)))
				    : 0;
	struct span_record *record = span_claim(call->device, call->start);

	if (!record)
		return;
	if (submitter)
		record->task = *submitter;
	record->file = file;
	record->destination = destination;
	record->position = call->offset;
	record->bytes = call->size < LARGEST_TRANSFER ? call->size : LARGEST_TRANSFER;
	record->flags = call->flags;
	/* The time until its program collected it says nothing of the storage. */
	if (call->flags & FLAG_SUBMISSION_ONLY && submitter)
		record->duration = 0;
	set_result(record, result);
	if (call->kind == EVENT_FILE_SYNC) {
		record->detail = BPF_CORE_READ(real, i_sb, s_dev);
	} else {
		record->id = BPF_CORE_READ(real, i_sb, s_dev);
		record->detail = call->kind == EVENT_FILE_ALLOCATE ? call->size
				 : result > 0			   ? result
								   : 0;
	}
	span_commit(record, call->kind);
}

/* Only if they are enough to matter. */
static __always_inline void record_short_waits(const struct call *call)
{
	if (SHORT_WAITS_SHARE * (call->short_sleep + call->short_runnable) <=
	    bpf_ktime_get_ns() - call->start)
		return;

	struct span_record *record = span_claim(call->device, 0);
	if (record) {
		record->duration = call->short_sleep + call->short_runnable;
		record->position = call->short_runnable;
		record->detail = call->kind;
		span_commit(record, EVENT_SHORT_WAITS);
	}
}

/* Whoever it wakes next may have waited for that. A longer stall just before still counts. */
static __always_inline void note_stall(struct thread *thread, __u64 start, __u64 end, __u32 device)
{
	__u64 grace = thread->stall.length / STALL_SHARE;

	if (end - start >= grace || end - thread->stall.start > thread->stall.length + grace) {
		thread->stall.start = start;
		thread->stall.length = end - start;
	}
	thread->stall.end = end;
	thread->stall.device = device;
}

__noinline int tell_fast_time(void)
{
	struct thread *thread = this_thread(false);
	struct span_record *record =
		thread ? span_claim(thread->call.device, thread->fast_since) : NULL;

	if (!record || !thread)
		return 0;
	record->position = thread->fast_time;
	thread->fast_time = 0;
	span_commit(record, EVENT_FAST_TIME);
	return 0;
}

/* The slow part of end_call(). */
__noinline int record_own_call(int result)
{
	struct thread *thread = this_thread(false);

	if (!thread)
		return 0;
	if (thread->call.vector)
		thread->call.size = sum_vector(thread->call.vector, thread->call.size);

	__u64 now = bpf_ktime_get_ns();
	if (now - thread->call.start >= settings.wait_threshold) {
		record_short_waits(&thread->call);
		note_stall(thread, thread->call.start, now, thread->call.device);
	}
	record_call(&thread->call, result, NULL);
	return 0;
}

static __always_inline void add_fast_time(struct thread *thread, __u64 duration)
{
	if (!settings.wait_threshold)
		return;
	if (!thread->fast_time)
		thread->fast_since = thread->call.start;
	thread->fast_time += duration;
	if (thread->fast_time >= FAST_TIME_TOLD)
		tell_fast_time();
}

static __always_inline void end_call(struct thread *thread, int result)
{
	__u64 duration = bpf_ktime_get_ns() - thread->call.start;
	bool is_counted = count_if_fast(&thread->call, duration, result);

	if (!is_counted)
		record_own_call(result);
	if (is_counted ||
	    (thread->call.kind == EVENT_FILE_TRUNCATE && duration < settings.call_threshold))
		add_fast_time(thread, duration);
	thread->call.start = 0;
}

/*
 * The current thread, ready for a new call; or NULL if `is_wanted` is false or its calls do not
 * count. A call whose end was missed must not be ended by a later one, so it is dropped here.
 */
static __always_inline struct thread *calling_thread(bool is_wanted)
{
	struct thread *thread = this_thread(is_wanted);

	if (!thread)
		return NULL;
	if (thread->call.start && thread->call.device && thread->call.kind != EVENT_FILE_FAULT)
		count_unfinished();
	thread->call.start = 0;
	thread->syscall = NO_SYSCALL;
	if (thread->role == ROLE_UNKNOWN)
		thread->role = is_recorder() ? ROLE_IGNORED : ROLE_WATCHED;
	return is_wanted && thread->role == ROLE_WATCHED ? thread : NULL;
}

/* As target_of_filesystem(), which for btrfs would double the cost of a cached read. */
__noinline int remembered_target(__u64 filesystem)
{
	struct thread *thread = this_thread(false);
	__u64 now = bpf_jiffies64();

	if (!thread)
		return target_of_filesystem(filesystem);
	/* No filesystem is unmounted and replaced within one tick. */
	if (thread->found_for != filesystem || thread->found_at != now) {
		thread->found_target = target_of_filesystem(filesystem);
		thread->found_for = filesystem;
		thread->found_at = now;
	}
	return (int)thread->found_target;
}

/* Only a sync or a listing counts on a folder, and nothing on a device node or a pipe. */
static __always_inline __u32 target_of_file(struct file *file, __u32 kind, const bool typed)
{
	if (!file)
		return 0;

	struct inode *inode = FIELD(typed, file, f_inode);
	__u32 type = FIELD(typed, inode, i_mode) & FILE_TYPE_MASK;
	if (type != FILE_TYPE_REGULAR &&
	    (type != FILE_TYPE_FOLDER ||
	     (kind != EVENT_FILE_SYNC && kind != EVENT_FILE_SYNC_FILESYSTEM &&
	      kind != EVENT_FILE_LIST)))
		return 0;

	struct super_block *super = FIELD(typed, inode, i_sb);
	if (typed && FIELD(typed, super, s_magic) == BTRFS_SUPER_MAGIC)
		return remembered_target(address_of(super));
	return target_of_inode(inode, typed);
}

/* Returns the thread, whose call the caller fills in further; or NULL if it is not recorded. */
static __always_inline struct thread *begin_call(struct file *file, __u32 kind, const bool typed)
{
	__u32 device = target_of_file(file, kind, typed);
	struct thread *thread = calling_thread(device);

	if (!thread)
		return NULL;
	thread->call = (struct call){ .start = bpf_ktime_get_ns(),
				      .inode = (__u64)FIELD(typed, file, f_inode),
				      .file = (__u64)file,
				      .kind = kind,
				      .device = device };
	thread->last_use = thread->call.start;
	thread->last_device = device;
	return thread;
}

/* Sets the flags of a read or a write, and the offset where the file decides it. */
static __always_inline void describe_transfer(struct call *call, struct file *file, __u32 own_flags,
					      const bool typed)
{
	__u32 open_flags = FIELD(typed, file, f_flags);

	call->flags |= call->kind == EVENT_FILE_WRITE ? FLAG_WRITE : FLAG_READ;
	if (open_flags & O_DIRECT)
		call->flags |= FLAG_DIRECT;
	if (call->kind == EVENT_FILE_WRITE && (open_flags & O_APPEND || own_flags & WRITE_APPENDS))
		call->offset = BPF_CORE_READ(file, f_inode, i_size);
	else if (call->offset == AT_FILE_POSITION)
		call->offset = FIELD(typed, file, f_pos);
}

struct transfer {
	__u32 kind, flags;
	__u64 offset, size, vector;
};

static __always_inline void set_transfer(struct call *call, struct file *file,
					 struct transfer transfer, const bool typed)
{
	call->offset = transfer.offset;
	call->size = transfer.size;
	call->vector = transfer.vector;
	describe_transfer(call, file, transfer.flags, typed);
}

static __always_inline struct file *file_of_task(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = READ(READ(task, files), fdt);
	struct file *file = NULL;

	if (descriptor < READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *),
				      (void *)READ(table, fd) + descriptor * 8ul);
	return file;
}

static __always_inline struct file *file_of_descriptor(__u32 descriptor)
{
	return file_of_task(current_task(), descriptor);
}

/* Keeps an asynchronous call until its request completes. */
static __always_inline void begin_request(__u64 request, struct pending_call *waiting)
{
	struct thread *thread = calling_thread(true);

	if (!thread)
		return;
	waiting->call.flags |= FLAG_ASYNC;
	stamp_task(&waiting->task, current_task());
	thread->last_request = request;
	if (!bpf_map_update_elem(&pending, &request, waiting, BPF_NOEXIST))
		return;

	const struct pending_call *stale = bpf_map_lookup_elem(&pending, &request);
	if (stale && stale->call.device)
		count_unfinished();
	bpf_map_update_elem(&pending, &request, waiting, BPF_ANY);
}

/* Whoever deletes the entry records the call, because two probes may see one completion. */
__noinline int end_request(__u64 request, int result)
{
	const struct pending_call *found = bpf_map_lookup_elem(&pending, &request);

	if (!found)
		return 0;

	struct pending_call ended = *found;
	if (!bpf_map_delete_elem(&pending, &request) && ended.call.device &&
	    !count_if_fast(&ended.call, bpf_ktime_get_ns() - ended.call.start, result))
		record_call(&ended.call, result, &ended.task);
	return 0;
}
