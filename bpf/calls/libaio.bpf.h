/* libaio's requests, from their submission to their completion. */
#pragma once

#include <linux/aio_abi.h>

#include "bpf/calls/calls.bpf.h"

#define SUBMISSION_STEP 32
#define EVENTS_SEARCHED 32

/* The head of the ring of completions, which the kernel shares with the process. */
struct completion_ring {
	__u32 id, size, head, tail;
	__u32 magic, features[2], header_size;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct aio_kiocb {
	struct file *ki_filp;
	struct io_event___kernel {
		__u64 obj;
		__s64 res;
	} ki_res;
};

/* The copy of a request that an overlay passes down. */
struct backing_aio {
	struct kiocb *orig_iocb;
};

#pragma clang attribute pop

/* Returns false for a request that is no file operation, or is not recorded. */
static __always_inline bool describe_aio(struct call *call, const struct iocb *asked,
					 struct file *file)
{
	__u32 command = asked->aio_lio_opcode;

	if (command == IOCB_CMD_PREAD || command == IOCB_CMD_PREADV)
		call->kind = EVENT_FILE_READ;
	else if (command == IOCB_CMD_PWRITE || command == IOCB_CMD_PWRITEV)
		call->kind = EVENT_FILE_WRITE;
	else if (command == IOCB_CMD_FSYNC || command == IOCB_CMD_FDSYNC)
		call->kind = EVENT_FILE_SYNC;
	else
		return false;
	call->device = target_of_file(file, call->kind, false);
	if (!call->device)
		return false;
	call->file = (__u64)file;
	call->inode = (__u64)BPF_CORE_READ(file, f_inode);
	if (call->kind == EVENT_FILE_SYNC) {
		call->flags = FLAG_FLUSH | (command == IOCB_CMD_FDSYNC ? FLAG_DATA_SYNC : 0);
		return true;
	}
	call->offset = asked->aio_offset;
	call->size = command == IOCB_CMD_PREADV || command == IOCB_CMD_PWRITEV
			     ? sum_vector(asked->aio_buf, asked->aio_nbytes)
			     : asked->aio_nbytes;
	describe_transfer(call, file, asked->aio_rw_flags, false);
	return true;
}

/* Where functions can be probed. `asked` is the kernel's copy of the caller's struct iocb. */
static __always_inline void begin_aio(__u64 request, const void *asked)
{
	struct pending_call waiting = { .call.start = bpf_ktime_get_ns(), .is_libaio = true };
	struct aio_kiocb *whole = POINTER(request);
	struct iocb copy;

	if (!bpf_probe_read_kernel(&copy, sizeof(copy), asked) &&
	    describe_aio(&waiting.call, &copy, BPF_CORE_READ(whole, ki_filp)))
		begin_request(request, &waiting);
}

static __always_inline const struct call *pending_read(__u64 request)
{
	const struct pending_call *found = bpf_map_lookup_elem(&pending, &request);

	return found && found->is_libaio && found->call.kind == EVENT_FILE_READ ? &found->call
										: NULL;
}

static __always_inline void end_simple_read(struct bio *bio)
{
	struct iomap_dio_simple *simple = CONTAINER(address_of(bio), struct iomap_dio_simple, bio);
	__u64 request = (__u64)BPF_CORE_READ(simple, iocb);
	const struct call *call = pending_read(request);

	if (call && call->size == BPF_CORE_READ(simple, size))
		end_request(request, (int)call->size);
}

/*
 * The kernel skips a kprobe in an interrupt that has hit another, and direct reads complete in
 * interrupts. So the completion of a read's last bio counts too, and whichever is first records it.
 */
static __always_inline void end_read_by_bio(struct bio *bio)
{
	struct iomap_dio *io = BPF_CORE_READ(bio, bi_private);

	if (BPF_CORE_READ(bio, bi_opf) & OPF_OP_MASK || BPF_CORE_READ(bio, bi_status))
		return;
	if (bpf_core_type_exists(struct iomap_dio_simple))
		end_simple_read(bio);
	if (!io || BPF_CORE_READ(io, ref.counter) != 1)
		return;

	__u64 request = (__u64)BPF_CORE_READ(io, iocb);
	const struct call *call = pending_read(request);
	if (!call)
		return;

	__s64 size = BPF_CORE_READ(io, size);
	__s64 left_in_file = BPF_CORE_READ(io, i_size) - (__s64)call->offset;
	int error = BPF_CORE_READ(io, error);
	end_request(request, error ? error : (int)(size < left_in_file ? size : left_in_file));
}

/*
 * With tracepoints alone, iomap shows each direct request begin and end. The others are looked at
 * when io_submit() returns: a buffered one has completed by then, and the ring has its result.
 */

static __always_inline void enter_submission(__u64 ring, __u64 requests)
{
	struct thread *thread = calling_thread(true);
	struct completion_ring header = { 0 };

	if (!thread)
		return;
	bpf_probe_read_user(&header, sizeof(header), POINTER(ring));
	__builtin_memset(&thread->submission, 0, sizeof(thread->submission));
	thread->submission.start = bpf_ktime_get_ns();
	thread->submission.ring = ring;
	thread->submission.requests = requests;
	thread->submission.first_event = header.tail;
	thread->submission.unrecorded_fd = -1;
}

static __always_inline __u64 request_at(const struct thread *thread, __u64 index)
{
	__u64 request = 0;

	bpf_probe_read_user(&request, sizeof(request),
			    POINTER(thread->submission.requests + index * sizeof(request)));
	return request;
}

static __always_inline __u8 *followed_byte(struct thread *thread, __u64 index)
{
	return &thread->submission.is_followed[index % SUBMISSION_LIMIT / 8];
}

/* Moves on to the request that the kernel has reached. */
static __always_inline bool find_current(struct thread *thread, __u64 request)
{
	for (__u32 i = 0; request && i < SUBMISSION_STEP; i++) {
		__u32 index = thread->submission.current + i;

		if (index < SUBMISSION_LIMIT && request_at(thread, index) == request) {
			thread->submission.current = index;
			return true;
		}
	}
	return false;
}

/* The request as the caller made it, or NULL. */
static __always_inline struct aio_kiocb *find_original(struct thread *thread, __u64 iocb)
{
	struct aio_kiocb *request = POINTER(iocb);
	struct backing_aio *copy = POINTER(iocb);

	if (find_current(thread, BPF_CORE_READ(request, ki_res.obj)))
		return request;
	if (!bpf_core_type_exists(struct backing_aio))
		return NULL;
	request = (void *)BPF_CORE_READ(copy, orig_iocb);
	return find_current(thread, BPF_CORE_READ(request, ki_res.obj)) ? request : NULL;
}

static __always_inline void begin_direct_aio(struct kiocb *iocb, struct iov_iter *buffers,
					     __u64 done_before)
{
	struct thread *thread = this_thread(false);

	if (!thread || !thread->submission.start || !iocb->ki_complete || !buffers->count)
		return;

	__u64 key = address_of(iocb);
	struct aio_kiocb *request = find_original(thread, key);
	if (!request)
		return;

	struct file *file = BPF_CORE_READ(request, ki_filp);
	struct pending_call waiting = {
		.call = { .start = thread->submission.start,
			  .inode = (__u64)BPF_CORE_READ(file, f_inode),
			  .file = (__u64)file,
			  .offset = iocb->ki_pos - done_before,
			  .size = buffers->count + done_before,
			  .kind = buffers->data_source ? EVENT_FILE_WRITE : EVENT_FILE_READ,
			  .device = target_of_file(file, EVENT_FILE_READ, false) },
		.is_libaio = true,
	};
	if (!waiting.call.device)
		return;
	*followed_byte(thread, thread->submission.current) |= 1 << thread->submission.current % 8;
	describe_transfer(&waiting.call, file, 0, false);
	begin_request(key, &waiting);
}

static __always_inline void end_direct_aio(__u64 request, long result)
{
	const struct pending_call *found = bpf_map_lookup_elem(&pending, &request);
	struct thread *thread = this_thread(false);

	if (!found || !found->is_libaio)
		return;
	if (!thread || !thread->submission.start || thread->last_request != request ||
	    result == (long)found->call.size) {
		end_request(request, (int)result);
		return;
	}
	/* The filesystem may try again, or go through its cache. The ring will have the result. */
	*followed_byte(thread, thread->submission.current) &=
		~(1 << thread->submission.current % 8);
	bpf_map_delete_elem(&pending, &request);
}

/* Finds a request among the completions since the last that was found. */
static __always_inline bool find_completion(struct thread *thread, __u64 request, int *result)
{
	struct completion_ring header = { 0 };
	struct io_event event;
	__u32 at = thread->submission.first_event;

	bpf_probe_read_user(&header, sizeof(header), POINTER(thread->submission.ring));
	for (int i = 0; i < EVENTS_SEARCHED && at != header.tail; i++) {
		bpf_probe_read_user(
			&event, sizeof(event),
			POINTER(thread->submission.ring + sizeof(header) + at * sizeof(event)));
		at = (at + 1) % header.size;
		if (event.obj == request) {
			thread->submission.first_event = at;
			*result = (int)event.res;
			return true;
		}
	}
	return false;
}

__noinline int end_submitted(__u64 index)
{
	struct thread *thread = this_thread(false);
	struct iocb asked;
	int result = 0;

	if (!thread || *followed_byte(thread, index) & 1 << index % 8)
		return 0;

	struct call call = { .start = thread->submission.start };
	__u64 request = request_at(thread, index);
	if (bpf_probe_read_user(&asked, sizeof(asked), POINTER(request)) ||
	    asked.aio_fildes == thread->submission.unrecorded_fd)
		return 0;
	if (!describe_aio(&call, &asked, file_of_descriptor(asked.aio_fildes))) {
		if (call.kind)
			thread->submission.unrecorded_fd = asked.aio_fildes;
		return 0;
	}

	if (!find_completion(thread, request, &result)) {
		call.flags |= FLAG_SUBMISSION_ONLY;
	} else {
		call.flags |= FLAG_ASYNC;
		if (count_if_fast(&call, bpf_ktime_get_ns() - call.start, result))
			return 0;
	}
	record_call(&call, result, NULL);
	return 0;
}

__noinline int end_some_submitted(__u64 first, __u64 end)
{
	for (__u64 i = 0; i < SUBMISSION_STEP && first + i < end; i++)
		end_submitted(first + i);
	return 0;
}

static __always_inline void leave_submission(struct thread *thread, int submitted)
{
	for (int first = 0; first < SUBMISSION_LIMIT && first < submitted; first += SUBMISSION_STEP)
		end_some_submitted(first, submitted);
	thread->submission.start = 0;
}
