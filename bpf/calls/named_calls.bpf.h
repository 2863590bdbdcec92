/* Calls that are given a name, not a descriptor: open, rename, unlink, truncate, stat and mkdir. */
#pragma once

#include "bpf/calls/calls.bpf.h"

/* Only the length of what is read into it matters, so programs may share it. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, char[TYPED_NAME_SIZE]);
	__uint(max_entries, 1);
} name_scratch SEC(".maps");

/* Its device is known only at its end. */
static __always_inline struct thread *begin_named_call(__u32 kind, int folder_fd, __u64 name)
{
	struct thread *thread = calling_thread(true);

	if (thread) {
		thread->call = (struct call){ .start = bpf_ktime_get_ns(), .kind = kind };
		thread->name = (struct name_argument){ name, folder_fd };
		thread->new_name.text = 0;
	}
	return thread;
}

static __always_inline struct path *start_of_lookup(int folder_fd, bool is_absolute)
{
	struct fs_struct *folders = BPF_CORE_READ(current_task(), fs);

	if (is_absolute)
		return &folders->root;
	if (folder_fd == AT_FDCWD)
		return &folders->pwd;

	struct file *folder = file_of_descriptor(folder_fd);
	return folder ? &folder->f_path : NULL;
}

/* Its size stays 0 if it cannot be read, and then the kernel could not either. */
static __always_inline struct typed_name measure_name(struct name_argument name)
{
	char *scratch = bpf_map_lookup_elem(&name_scratch, &(__u32){ 0 });
	char first = 0;

	if (!scratch || !name.text)
		return (struct typed_name){ 0 };
	bpf_probe_read_user(&first, 1, POINTER(name.text));

	long size = bpf_probe_read_user_str(scratch, TYPED_NAME_SIZE, POINTER(name.text));
	struct path *start = start_of_lookup(name.folder_fd, first == '/');
	if (size < 2 || !start)
		return (struct typed_name){ 0 };

	struct mount *mount = CONTAINER((__u64)BPF_CORE_READ(start, mnt), struct mount, mnt);
	return (struct typed_name){ key_of_path((__u64)BPF_CORE_READ(start, dentry)),
				    BPF_CORE_READ(mount, mnt_id), size };
}

static __always_inline __u64 bounded_size(__u64 size)
{
	barrier_var(size);
	return size <= TYPED_NAME_SIZE ? size : 0;
}

__noinline int record_named_call(int result)
{
	struct thread *thread = this_thread(false);

	if (!thread)
		return 0;

	struct typed_name name = measure_name(thread->name);
	struct typed_name new_name = measure_name(thread->new_name);
	__u64 size = bounded_size(name.size), new_size = bounded_size(new_name.size);
	__u32 record_size = (sizeof(struct named_call_record) + size + new_size + 7) & ~7;
	struct named_call_record *record = size ? ring_claim(record_size) : NULL;
	if (!record)
		return 0;

	struct task_struct *task = current_task();
	record->span.duration = record->span.header.time - thread->call.start;
	record->span.position = thread->call.offset;
	stamp_task(&record->span.task, task);
	set_result(&record->span, result);
	record->kind = thread->call.kind;
	record->parent_pid = READ(READ(task, real_parent), tgid);
	record->name = name;
	record->new_name = new_name;
	bpf_probe_read_user(record->texts, size, POINTER(thread->name.text));
	bpf_probe_read_user(record->texts + size, new_size, POINTER(thread->new_name.text));
	bool is_kept = record->span.duration >= settings.call_threshold;
	ring_commit(&record->span.header, RECORD_NAMED_CALL, record_size);
	/* The name must be looked up before its links change or its process exits. */
	if (is_kept)
		ring_doorbell();
	return 0;
}

/* Failed opens are everywhere, so the fast ones are not even counted. */
__noinline int end_open(int result)
{
	struct thread *thread = this_thread(false);

	if (!thread)
		return 0;
	if (result < 0)
		return bpf_ktime_get_ns() - thread->call.start >= settings.call_threshold ||
				       error_is_of_storage(result)
			       ? record_named_call(result)
			       : 0;

	struct file *file = file_of_descriptor(result);
	thread->call.device = target_of_file(file, EVENT_FILE_OPEN, false);
	if (!thread->call.device || BPF_CORE_READ(file, f_flags) & O_PATH)
		return 0;
	thread->call.file = (__u64)file;
	thread->call.inode = (__u64)BPF_CORE_READ(file, f_inode);
	end_call(thread, 0);
	return 0;
}

/* A stat is too common to be looked up unless it is slow, and the others name no file. Their own
 * I/O shows where they were. */
__noinline int end_unplaced_call(int result)
{
	struct thread *thread = this_thread(false);

	if (!thread)
		return 0;
	if (thread->call.kind == EVENT_FILE_STAT &&
	    bpf_ktime_get_ns() - thread->call.start >= settings.call_threshold)
		return record_named_call(result);
	if (thread->last_use < thread->call.start)
		return 0;
	thread->call.device = thread->last_device;
	end_call(thread, result);
	return 0;
}

/* One too fast to be kept is time on storage if it has used a device. */
__noinline int end_change_of_name(int result)
{
	struct thread *thread = this_thread(false);

	if (!thread)
		return 0;

	__u64 duration = bpf_ktime_get_ns() - thread->call.start;
	record_named_call(result);
	if (duration < settings.call_threshold && thread->last_use >= thread->call.start) {
		thread->call.device = thread->last_device;
		add_fast_time(thread, duration);
	}
	return 0;
}

static __always_inline bool is_placed_by_its_io(__u32 kind)
{
	return kind == EVENT_FILE_STAT || kind == EVENT_FILE_SYNC_MAPPING ||
	       kind == EVENT_FILE_SYNC_ALL || kind == EVENT_FILE_UNMOUNT;
}

static __always_inline void end_named_call(struct thread *thread, int result)
{
	if (thread->call.kind == EVENT_FILE_OPEN)
		end_open(result);
	else if (is_placed_by_its_io(thread->call.kind))
		end_unplaced_call(result);
	else
		end_change_of_name(result);
	thread->call.start = 0;
}
