/*
 * Where file operations are seen, by each of three methods. A program's name begins with its method
 * and its group, by which record/kernel/file_probes.c picks it.
 */
#include <linux/ptrace.h>

#include "bpf/faults.bpf.h"
#include "bpf/libaio.bpf.h"
#include "bpf/syscalls.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* The workers of io_uring come to the same functions, for requests that are timed already. */
static __always_inline void enter_function(__u32 kind)
{
	if (!(bpf_get_current_task_btf()->flags & (PF_IO_WORKER | PF_KTHREAD)))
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
		struct thread *thread = returning_thread();                                        \
                                                                                                   \
		if (thread)                                                                        \
			end(thread, (int)ctx[arguments]);                                          \
		return 0;                                                                          \
	}

/* A read or a write. `flags` and `vector` are the arguments that it has of those, or 0. */
#define ON_VFS(name, kind, arguments, flags, vector)                                               \
	SEC("fentry/vfs_" #name)                                                                   \
	int fentry_call_##name(__u64 *ctx)                                                         \
	{                                                                                          \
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

static __always_inline void return_from_syscall(REGISTERS *saved, int result)
{
	struct thread *thread = returning_thread();

	/* After another number, the kernel must have skipped us when the call itself returned. */
	if (thread && thread->syscall == SYSCALL_NUMBER(saved))
		leave_syscall(thread, result);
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

static __always_inline void see_syscall(REGISTERS *saved, int number, const bool can_cast)
{
	__u32 kind = kind_of_syscall(number);

	if (kind) {
		enter_syscall(kind, saved, can_cast);
	} else if (number == __NR_io_submit && !IS_32_BIT(saved)) {
		const __u64 arguments[ARGUMENT_COUNT] = SYSCALL_ARGUMENTS(saved);

		enter_submission(arguments[0], arguments[2]);
	}
}

SEC("tp_btf/sys_enter")
int BPF_PROG(tracepoint_call_enter_casting, REGISTERS *saved, long number)
{
	see_syscall(saved, (int)number, true);
	return 0;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(tracepoint_call_enter, REGISTERS *saved, long number)
{
	see_syscall(saved, (int)number, false);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(tracepoint_call_return, REGISTERS *saved, long result)
{
	int number = SYSCALL_NUMBER(saved);

	if (number == __NR_io_submit) {
		struct thread *thread = this_thread(false);

		if (thread && thread->submission.start)
			leave_submission(thread, (int)result);
	} else if (kind_of_syscall(number)) {
		return_from_syscall(saved, (int)result);
	}
	return 0;
}

SEC("fentry/filemap_fault")
int BPF_PROG(fentry_fault_enter, struct vm_fault *fault)
{
	enter_filemap_fault(fault);
	return 0;
}

SEC("fexit/filemap_fault")
int BPF_PROG(fentry_fault_return, struct vm_fault *fault, __u32 result)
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

SEC("tp_btf/mm_filemap_fault")
int BPF_PROG(tracepoint_fault_enter, struct address_space *mapping, unsigned long page)
{
	see_fault_begin(mapping, page);
	return 0;
}

SEC("tp_btf/rss_stat")
int BPF_PROG(tracepoint_fault_return)
{
	see_page_mapped();
	return 0;
}

SEC("fentry/aio_prep_rw")
int BPF_PROG(fentry_aio_enter, void *request, void *asked)
{
	begin_aio(address_of(request), asked);
	return 0;
}

SEC("fentry/aio_complete_rw")
int BPF_PROG(fentry_aio_complete, void *request, long result)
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

SEC("tp_btf/iomap_dio_rw_begin")
int BPF_PROG(tracepoint_aio_enter, struct kiocb *iocb, struct iov_iter *buffers, unsigned int flags,
	     __u64 done_before)
{
	if (iocb && buffers)
		begin_direct_aio(iocb, buffers, done_before);
	return 0;
}

SEC("tp_btf/iomap_dio_complete")
int BPF_PROG(tracepoint_aio_complete, struct kiocb *iocb, int error, long result)
{
	if (iocb && iocb->ki_complete)
		end_direct_aio(address_of(iocb), result);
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
int BPF_PROG(fentry_queued_sync_enter, void *request, void *asked)
{
	begin_aio(address_of(request), asked);
	return 0;
}

SEC("fentry/aio_complete")
int BPF_PROG(fentry_queued_sync_complete, void *request)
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
int BPF_PROG(fentry_btrfs_commit, void *handle)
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
