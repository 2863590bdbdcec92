/* File operations, as fentry or kprobes show them. */
#pragma once

#include <linux/ptrace.h>

#include "bpf/calls/by_tracepoints.bpf.h"

/* The workers of io_uring come to the same functions, for requests that are timed already. */
static __always_inline void enter_function(__u32 kind)
{
	if (!(current_task()->flags & (PF_IO_WORKER | PF_KTHREAD)))
		enter_syscall(kind, saved_registers(), false);
}

/* The VFS functions take their offset by address. */
static __always_inline void enter_vfs(struct file *file, struct transfer transfer,
				      const void *position, const bool typed)
{
	struct thread *thread = begin_call(file, transfer.kind, typed);

	if (!thread)
		return;
	bpf_probe_read_kernel(&transfer.offset, sizeof(transfer.offset), position);
	set_transfer(&thread->call, file, transfer, typed);
	thread->syscall = SYSCALL_NUMBER(saved_registers());
}

/* `end` is end_call, end_named_call or leave_syscall. The result follows the arguments. */
#define ON_RETURN(name, function, arguments, end)                                                  \
	SEC("fexit/" function)                                                                     \
	int fentry_call_##name##_return(__u64 *ctx)                                                \
	{                                                                                          \
		struct thread *thread =                                                            \
			is_my_turn(ctx, EVENT_FILE_READ) ? returning_thread() : NULL;              \
                                                                                                   \
		if (thread)                                                                        \
			end(thread, (int)ctx[arguments]);                                          \
		return 0;                                                                          \
	}

#define end_void_call(thread, result) end_named_call(thread, 0)

/* A read or a write. `flags` and `vector` are the arguments that it has of those, or 0. */
#define ON_VFS(name, kind, arguments, flags, vector)                                               \
	SEC("fentry/vfs_" #name)                                                                   \
	int fentry_call_##name(__u64 *ctx)                                                         \
	{                                                                                          \
		if (!is_my_turn(ctx, EVENT_FILE_READ))                                             \
			return 0;                                                                  \
		enter_vfs(POINTER(ctx[0]), (struct transfer){ kind, flags, 0, ctx[2], vector },    \
			  POINTER(ctx[3]), true);                                                  \
		return 0;                                                                          \
	}                                                                                          \
	SEC("kprobe/vfs_" #name)                                                                   \
	int kprobe_call_##name(struct pt_regs *saved)                                              \
	{                                                                                          \
		const __u64 ctx[] = { PT_REGS_PARM1(saved), PT_REGS_PARM2(saved),                  \
				      PT_REGS_PARM3(saved), PT_REGS_PARM4(saved),                  \
				      PT_REGS_PARM5(saved) };                                      \
                                                                                                   \
		enter_vfs(POINTER(ctx[0]), (struct transfer){ kind, flags, 0, ctx[2], vector },    \
			  POINTER(ctx[3]), false);                                                 \
		return 0;                                                                          \
	}                                                                                          \
	ON_RETURN(name, "vfs_" #name, arguments, end_call)

/* A function that only system calls of one kind come to. */
#define ON_SYSCALL(name, function, arguments, kind, end)                                           \
	SEC("fentry/" function)                                                                    \
	int fentry_call_##name(void *ctx)                                                          \
	{                                                                                          \
		if (!is_my_turn(ctx, EVENT_FILE_READ))                                             \
			return 0;                                                                  \
		enter_function(kind);                                                              \
		return 0;                                                                          \
	}                                                                                          \
	SEC("kprobe/" function)                                                                    \
	int kprobe_call_##name(void *ctx)                                                          \
	{                                                                                          \
		enter_function(kind);                                                              \
		return 0;                                                                          \
	}                                                                                          \
	ON_RETURN(name, function, arguments, end)

/* Each probe takes a while to attach, so a function that several calls share is preferred. */
ON_VFS(read, EVENT_FILE_READ, 4, 0, 0)
ON_VFS(write, EVENT_FILE_WRITE, 4, 0, 0)
ON_VFS(readv, EVENT_FILE_READ, 5, ctx[4], ctx[1])
ON_VFS(writev, EVENT_FILE_WRITE, 5, ctx[4], ctx[1])
ON_SYSCALL(open, "do_sys_openat2", 3, EVENT_FILE_OPEN, end_named_call)
ON_SYSCALL(rename, "do_renameat2", 5, EVENT_FILE_RENAME, end_named_call)
ON_SYSCALL(unlink, "do_unlinkat", 2, EVENT_FILE_UNLINK, end_named_call)
ON_SYSCALL(fsync, SYSCALL_FUNCTION(fsync), 1, EVENT_FILE_SYNC, end_call)
ON_SYSCALL(fdatasync, SYSCALL_FUNCTION(fdatasync), 1, EVENT_FILE_SYNC, end_call)
ON_SYSCALL(truncate, SYSCALL_FUNCTION(truncate), 1, EVENT_FILE_TRUNCATE, end_named_call)
ON_SYSCALL(ftruncate, SYSCALL_FUNCTION(ftruncate), 1, EVENT_FILE_TRUNCATE, end_call)
ON_SYSCALL(fallocate, SYSCALL_FUNCTION(fallocate), 1, EVENT_FILE_ALLOCATE, end_call)
ON_SYSCALL(sendfile, SYSCALL_FUNCTION(sendfile64), 1, EVENT_FILE_SEND, end_call)
ON_SYSCALL(splice, SYSCALL_FUNCTION(splice), 1, EVENT_FILE_SPLICE, end_call)
ON_SYSCALL(copy, SYSCALL_FUNCTION(copy_file_range), 1, EVENT_FILE_COPY, end_call)
ON_SYSCALL(sync_range, SYSCALL_FUNCTION(sync_file_range), 1, EVENT_FILE_SYNC_RANGE, end_call)
ON_SYSCALL(msync, SYSCALL_FUNCTION(msync), 1, EVENT_FILE_SYNC_MAPPING, end_named_call)
ON_SYSCALL(sync_all, "ksys_sync", 0, EVENT_FILE_SYNC_ALL, end_void_call)
ON_SYSCALL(syncfs, SYSCALL_FUNCTION(syncfs), 1, EVENT_FILE_SYNC_FILESYSTEM, end_call)
ON_SYSCALL(stat, SYSCALL_FUNCTION(newfstatat), 1, EVENT_FILE_STAT, end_named_call)
ON_SYSCALL(statx, SYSCALL_FUNCTION(statx), 1, EVENT_FILE_STAT, end_named_call)
ON_SYSCALL(list, SYSCALL_FUNCTION(getdents64), 1, EVENT_FILE_LIST, end_call)
ON_SYSCALL(mkdir, "do_mkdirat", 3, EVENT_FILE_MAKE_FOLDER, end_named_call)
ON_SYSCALL(close, SYSCALL_FUNCTION(close), 1, EVENT_FILE_CLOSE, end_call)

SEC("fentry/deactivate_super")
int SHARED_PROG(fentry_call_unmount, EVENT_FILE_READ)
{
	begin_unmount(saved_registers());
	return 0;
}

SEC("fexit/deactivate_super")
int SHARED_PROG(fentry_call_unmount_return, EVENT_FILE_READ)
{
	end_unmount();
	return 0;
}

SEC("kprobe/deactivate_super")
int BPF_KPROBE(kprobe_call_unmount)
{
	begin_unmount(saved_registers());
	return 0;
}

SEC("kretprobe/deactivate_super")
int BPF_KRETPROBE(kprobe_call_unmount_return)
{
	end_unmount();
	return 0;
}

/*
 * Not return probes: the kernel has only a few for each function, and the threads that wait to read
 * a terminal or a pipe would take them all.
 */
SEC("tp_btf/sys_exit")
int BPF_PROG(kprobe_call_return, REGISTERS *saved, long result)
{
	return_from_syscall(saved, (int)result);
	return 0;
}

SEC("fentry/filemap_fault")
int SHARED_PROG(fentry_fault_enter, EVENT_FILE_FAULT, struct vm_fault *fault)
{
	enter_filemap_fault(fault);
	return 0;
}

SEC("fexit/filemap_fault")
int SHARED_PROG(fentry_fault_return, EVENT_FILE_FAULT, struct vm_fault *fault, __u32 result)
{
	leave_filemap_fault(result);
	return 0;
}

SEC("kprobe/filemap_fault")
int BPF_KPROBE(kprobe_fault_enter, struct vm_fault *fault)
{
	enter_filemap_fault(fault);
	return 0;
}

SEC("kretprobe/filemap_fault")
int BPF_KRETPROBE(kprobe_fault_return, __u32 result)
{
	leave_filemap_fault(result);
	return 0;
}

SEC("fentry/aio_prep_rw")
int SHARED_PROG(fentry_aio_enter, EVENT_FILE_READ, void *request, void *asked)
{
	begin_aio(address_of(request), asked);
	return 0;
}

SEC("fentry/aio_complete_rw")
int SHARED_PROG(fentry_aio_complete, EVENT_FILE_READ, void *request, long result)
{
	end_request(address_of(request), (int)result);
	return 0;
}

SEC("kprobe/aio_prep_rw")
int BPF_KPROBE(kprobe_aio_enter, __u64 request, void *asked)
{
	begin_aio(request, asked);
	return 0;
}

SEC("kprobe/aio_complete_rw")
int BPF_KPROBE(kprobe_aio_complete, __u64 request, long result)
{
	end_request(request, (int)result);
	return 0;
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(kprobe_aio_complete_request, struct request *request, int status, unsigned int bytes)
{
	if (!status && bytes == request->__data_len)
		end_read_by_bio(request->bio);
	return 0;
}

SEC("tp_btf/block_bio_complete")
int BPF_PROG(kprobe_aio_complete_bio, struct request_queue *queue, struct bio *bio)
{
	end_read_by_bio(bio);
	return 0;
}

static __always_inline void end_aio_sync(__u64 request)
{
	const struct pending_call *found = bpf_map_lookup_elem(&pending, &request);
	struct aio_kiocb *whole = POINTER(request);

	if (found && found->is_libaio)
		end_request(request, (int)BPF_CORE_READ(whole, ki_res.res));
}

SEC("fentry/aio_fsync")
int SHARED_PROG(fentry_queued_sync_enter, EVENT_FILE_SYNC, void *request, void *asked)
{
	begin_aio(address_of(request), asked);
	return 0;
}

SEC("fentry/aio_complete")
int SHARED_PROG(fentry_queued_sync_complete, EVENT_FILE_SYNC, void *request)
{
	end_aio_sync(address_of(request));
	return 0;
}

SEC("kprobe/aio_fsync")
int BPF_KPROBE(kprobe_queued_sync_enter, __u64 request, void *asked)
{
	begin_aio(request, asked);
	return 0;
}

SEC("kprobe/aio_complete")
int BPF_KPROBE(kprobe_queued_sync_complete, __u64 request)
{
	end_aio_sync(request);
	return 0;
}

/* Older kernels have a tracepoint only for the end of a commit. */
static __always_inline void begin_btrfs_commit(void *handle)
{
	struct btrfs_trans_handle *transaction = handle;
	struct thread *thread = this_thread(true);

	if (thread) {
		thread->commit_start = bpf_ktime_get_ns();
		thread->transaction = BPF_CORE_READ(transaction, transid);
	}
}

SEC("fentry/btrfs_commit_transaction")
int SHARED_PROG(fentry_btrfs_commit, EVENT_COMMIT, void *handle)
{
	begin_btrfs_commit(handle);
	return 0;
}

SEC("kprobe/btrfs_commit_transaction")
int BPF_KPROBE(kprobe_btrfs_commit, void *handle)
{
	begin_btrfs_commit(handle);
	return 0;
}
