/* io_uring's requests, from their submission to their completion, however many tries they take. */
#pragma once

#include "bpf/calls/calls.bpf.h"

/* These numbers never change, but older headers lack the later ones. */
enum uring_operation {
	URING_READV = 1,
	URING_WRITEV = 2,
	URING_FSYNC = 3,
	URING_READ_FIXED = 4,
	URING_WRITE_FIXED = 5,
	URING_FALLOCATE = 17,
	URING_READ = 22,
	URING_WRITE = 23,
	URING_FTRUNCATE = 55,
	URING_READV_FIXED = 60,
	URING_WRITEV_FIXED = 61,
};

#define PROMPT_COLLECTION_NS 200000

#define URING_DATA_SYNC 1
#define URING_DEFERS_COMPLETIONS (1u << 13) /* IORING_SETUP_DEFER_TASKRUN */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct io_cqe {
	int res;
};

struct io_ring_ctx {
	unsigned int flags;
};

/* A request begins with one of the three structures after it. */
struct io_kiocb {
	struct file *file;
	__u8 opcode;
	struct io_cqe cqe;
	struct io_ring_ctx *ctx;
};

struct io_rw {
	struct kiocb kiocb;
	__u64 addr;
	__u32 len;
	int flags;
};

struct io_sync {
	__s64 len, off;
	int flags;
};

struct io_ftrunc {
	__s64 len;
};

#pragma clang attribute pop

static __always_inline __u32 kind_of_uring(__u32 operation)
{
	switch (operation) {
	case URING_READ:
	case URING_READV:
	case URING_READ_FIXED:
	case URING_READV_FIXED:
		return EVENT_FILE_READ;
	case URING_WRITE:
	case URING_WRITEV:
	case URING_WRITE_FIXED:
	case URING_WRITEV_FIXED:
		return EVENT_FILE_WRITE;
	case URING_FSYNC:
		return EVENT_FILE_SYNC;
	case URING_FALLOCATE:
		return EVENT_FILE_ALLOCATE;
	case URING_FTRUNCATE:
		return EVENT_FILE_TRUNCATE;
	default:
		return 0;
	}
}

static __always_inline void describe_uring(struct call *call, __u32 operation, void *request)
{
	struct io_ftrunc *truncation = request;
	struct io_sync *sync = request;
	struct io_rw *transfer = request;

	if (call->kind == EVENT_FILE_SYNC) {
		call->flags = FLAG_FLUSH |
			      (BPF_CORE_READ(sync, flags) & URING_DATA_SYNC ? FLAG_DATA_SYNC : 0);
	} else if (call->kind == EVENT_FILE_ALLOCATE) {
		call->offset = BPF_CORE_READ(sync, off);
		call->size = BPF_CORE_READ(sync, len);
	} else if (call->kind == EVENT_FILE_TRUNCATE) {
		if (bpf_core_type_exists(struct io_ftrunc))
			call->offset = BPF_CORE_READ(truncation, len);
	} else {
		call->offset = BPF_CORE_READ(transfer, kiocb.ki_pos);
		call->size = BPF_CORE_READ(transfer, len);
		if (operation <= URING_WRITEV || operation >= URING_READV_FIXED)
			call->size = sum_vector(BPF_CORE_READ(transfer, addr), call->size);
	}
}

/* A request gets its file only when it is first tried, so every one waits in `pending`. */
SEC("tp_btf/io_uring_submit_req")
int SHARED_PROG(uring_submit, EVENT_FILE_READ, struct io_kiocb *request)
{
	__u32 operation = request ? request->opcode : 0;
	struct pending_call waiting = { .call.kind = kind_of_uring(operation) };

	if (!request || !waiting.call.kind)
		return 0;
	waiting.call.start = bpf_ktime_get_ns();
	describe_uring(&waiting.call, operation, request);
	begin_request(address_of(request), &waiting);
	return 0;
}

static __always_inline bool defers_completions(struct io_kiocb *request)
{
	return BPF_CORE_READ(request, ctx, flags) & URING_DEFERS_COMPLETIONS;
}

/* Otherwise it may have ended at any time since then. Its ring's thread is the current one. */
static __always_inline bool is_collected_promptly(const struct call *call)
{
	const struct thread *thread = this_thread(false);
	__u64 since = thread && thread->last_collection > call->start ? thread->last_collection
								      : call->start;

	return bpf_ktime_get_ns() - since < PROMPT_COLLECTION_NS ||
	       (thread && thread->sleeps_after_collecting &&
		thread->sleeps_after_collecting == READ(current_task(), nvcsw));
}

static __always_inline void end_uring(__u64 key, int result, bool is_collection)
{
	struct io_kiocb *request = POINTER(key);
	struct pending_call *found = key ? bpf_map_lookup_elem(&pending, &key) : NULL;
	__u32 kind = found && !found->is_libaio ? kind_of_uring(BPF_CORE_READ(request, opcode)) : 0;

	if (!found || !kind || (!is_collection && !defers_completions(request)))
		return;
	/* Some kernels leave the end of a direct write to the collection too. */
	if (!is_collection && kind == EVENT_FILE_WRITE &&
	    found->task.tid == (__u32)bpf_get_current_pid_tgid())
		return;

	struct call *call = &found->call;
	/* btrfs goes on with the rest after a page fault. */
	if (!is_collection && (result <= 0 || (!call->vector && (__u64)result != call->size)))
		return;

	struct file *file = BPF_CORE_READ(request, file);
	if (is_collection && defers_completions(request) && !is_collected_promptly(call))
		call->flags |= FLAG_SUBMISSION_ONLY;
	call->device = target_of_file(file, kind, false);
	call->file = (__u64)file;
	call->inode = (__u64)BPF_CORE_READ(file, f_inode);
	if (kind == EVENT_FILE_READ || kind == EVENT_FILE_WRITE) {
		__u64 offset = call->offset;
		struct io_rw *transfer = POINTER(key);

		describe_transfer(call, file, BPF_CORE_READ(transfer, flags), false);
		/* An offset that the file decides has moved on by now. */
		if (call->offset != offset && result > 0 && call->offset >= (__u64)result)
			call->offset -= result;
	}
	end_request(key, result);
}

SEC("tp_btf/io_uring_complete")
int SHARED_PROG(uring_complete, EVENT_FILE_READ, void *ring, void *argument)
{
	struct io_kiocb *request = POINTER(address_of(argument));

	end_uring(address_of(argument), BPF_CORE_READ(request, cqe.res), true);
	return 0;
}

/*
 * A ring that defers its completions shows them only when its program asks, which may be much
 * later. Direct I/O shows its true end in iomap. For the rest, we follow when the program asks.
 */

SEC("tp_btf/iomap_dio_complete")
int SHARED_PROG(deferred_direct_end, EVENT_FILE_READ, struct kiocb *iocb, int error, long result)
{
	if (iocb && iocb->ki_complete && result != -EAGAIN)
		end_uring(address_of(iocb), (int)result, false);
	return 0;
}

SEC("tp_btf/io_uring_cqring_wait")
int BPF_PROG(collection_wait)
{
	struct thread *thread = this_thread(true);

	if (thread)
		thread->sleeps_after_collecting = READ(current_task(), nvcsw) + 1;
	return 0;
}

SEC("tp_btf/io_uring_local_work_run")
int BPF_PROG(collection_end)
{
	struct thread *thread = this_thread(false);

	if (thread) {
		thread->last_collection = bpf_ktime_get_ns();
		thread->sleeps_after_collecting = 0;
	}
	return 0;
}
