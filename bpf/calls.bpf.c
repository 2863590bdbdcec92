/* ext4's read, write and open, which have no tracepoints: by fentry, or by kprobes. */
#include <linux/ptrace.h>

#include "bpf/spans.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define IOCB_APPEND 0x10
#define IOCB_DIRECT (1 << 17)
#define EIOCBQUEUED 529

struct pending_call {
	struct call call;
	struct task_stamp task;
};

/* Asynchronous calls, by their kiocb. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct pending_call);
	__uint(max_entries, 32768);
} pending SEC(".maps");

/* By device. The counters only grow, and the recorder stores the differences. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__type(key, __u32);
	__type(value, struct call_counts);
	__uint(max_entries, MAX_TARGETS);
} fast_calls SEC(".maps");

static const struct call_counts no_calls;

static __always_inline struct switches *switches_if_on(void)
{
	struct switches *state = bpf_map_lookup_elem(&switches, &(__u32){ 0 });

	return state && state->enabled ? state : NULL;
}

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

/* Returns false when it cannot, and then the call is recorded instead. */
static __always_inline bool count_fast(const struct call *call, __u64 duration)
{
	__u32 device = call->device;
	__u64 kind = call->kind - EVENT_FILE_READ;
	struct call_counts *counts = bpf_map_lookup_elem(&fast_calls, &device);

	if (!switches_if_on())
		return true;
	if (!counts) {
		bpf_map_update_elem(&fast_calls, &device, &no_calls, BPF_NOEXIST);
		counts = bpf_map_lookup_elem(&fast_calls, &device);
	}
	barrier_var(kind);
	if (!counts || kind >= COUNTED_CALLS)
		return false;
	__sync_fetch_and_add(&counts->of[kind][binary_logarithm(duration / 1000) % LATENCY_BUCKETS],
			     1);
	return true;
}

/* `submitter` is NULL when that is the current task. */
static __always_inline void end_call(const struct call *call, __s64 result,
				     const struct task_stamp *submitter)
{
	__u64 duration = bpf_ktime_get_ns() - call->start;

	if (duration < settings.call_threshold && count_fast(call, duration))
		return;

	struct span_record *record = span_claim_call(call, result);
	if (!record)
		return;
	if (submitter)
		record->task = *submitter;
	span_commit(record, call->kind);
}

static __always_inline struct thread *begin_call(struct file *file, __u32 kind, const bool typed)
{
	struct inode *inode = FIELD(typed, file, f_inode);
	__u32 device = target_of_call(FIELD(typed, inode, i_sb), typed);
	struct thread *thread = this_thread(device);

	if (!thread)
		return NULL;
	/* Return probes run out when many threads wait. The kernel counts what fexit skips. */
	if (!typed && thread->call.start)
		count_unfinished();
	thread->has_ended_early = false;
	thread->call = (struct call){ .start = device ? bpf_ktime_get_ns() : 0,
				      .file = (__u64)file,
				      .kind = kind,
				      .device = device };
	return device ? thread : NULL;
}

static __always_inline int begin_transfer(struct kiocb *iocb, struct iov_iter *buffers, __u32 kind,
					  const bool typed)
{
	struct file *file = FIELD(typed, iocb, ki_filp);
	struct thread *thread = begin_call(file, kind, typed);

	if (!thread)
		return 0;

	struct call *call = &thread->call;
	int flags = FIELD(typed, iocb, ki_flags);
	call->bytes = FIELD(typed, buffers, count);
	call->offset = kind == EVENT_FILE_WRITE && flags & IOCB_APPEND
			       ? BPF_CORE_READ(file, f_inode, i_size)
			       : FIELD(typed, iocb, ki_pos);
	call->flags = (kind == EVENT_FILE_WRITE ? FLAG_WRITE : FLAG_READ) |
		      (flags & IOCB_DIRECT ? FLAG_DIRECT : 0);
	if (!settings.sees_async_ends || !(flags & IOCB_DIRECT) ||
	    !BPF_CORE_READ(iocb, ki_complete))
		return 0;

	call->iocb = (__u64)iocb;
	call->flags |= FLAG_ASYNC;
	struct pending_call waiting = { .call = *call };
	stamp_task(&waiting.task, bpf_get_current_task_btf());
	if (bpf_map_lookup_elem(&pending, &waiting.call.iocb))
		count_unfinished();
	bpf_map_update_elem(&pending, &waiting.call.iocb, &waiting, BPF_ANY);
	return 0;
}

static __always_inline int return_from_call(__s64 result)
{
	struct thread *thread = this_thread(false);

	if (!thread || !thread->call.start)
		return 0;

	struct call call = thread->call;
	/* From here on, a completion that interrupts us records the call itself. */
	thread->call.start = 0;
	barrier();
	if (result == -EIOCBQUEUED && call.iocb) {
		if (!thread->has_ended_early)
			return 0;
		result = thread->early_result;
	} else if (result == -EIOCBQUEUED) {
		call.flags |= FLAG_SUBMISSION_ONLY;
		result = 0;
	} else if (call.iocb && !thread->has_ended_early) {
		bpf_map_delete_elem(&pending, &call.iocb);
	}
	end_call(&call, result, NULL);
	return 0;
}

static __always_inline int complete_direct(__u64 iocb, __s64 result)
{
	struct pending_call *found = bpf_map_lookup_elem(&pending, &iocb);

	if (!found)
		return 0;

	struct pending_call ended = *found;
	struct thread *thread = this_thread(false);
	bpf_map_delete_elem(&pending, &iocb);
	if (thread && thread->call.start && thread->call.iocb == iocb) {
		thread->early_result = result;
		thread->has_ended_early = true;
	} else {
		end_call(&ended.call, result, &ended.task);
	}
	return 0;
}

/* For kernels without the tracepoint: what the function is about to return. */
static __always_inline int complete_direct_io(struct iomap_dio *io)
{
	struct kiocb *iocb = BPF_CORE_READ(io, iocb);
	struct pending_call *found = bpf_map_lookup_elem(&pending, &iocb);

	if (!found)
		return 0;

	__s64 size = BPF_CORE_READ(io, size);
	__s64 left_in_file = BPF_CORE_READ(io, i_size) - found->call.offset;
	int error = BPF_CORE_READ(io, error);
	if (found->call.kind == EVENT_FILE_READ && size > left_in_file)
		size = left_in_file;
	return complete_direct((__u64)iocb, error ? error : size);
}

SEC("tp_btf/iomap_dio_complete")
int BPF_PROG(tracepoint_complete, struct kiocb *iocb, int error, long result)
{
	return complete_direct((__u64)iocb, result);
}

SEC("fentry/ext4_file_read_iter")
int BPF_PROG(fentry_read, struct kiocb *iocb, struct iov_iter *buffers)
{
	return begin_transfer(iocb, buffers, EVENT_FILE_READ, true);
}

SEC("fexit/ext4_file_read_iter")
int BPF_PROG(fentry_read_return, struct kiocb *iocb, struct iov_iter *buffers, long result)
{
	return return_from_call(result);
}

SEC("fentry/ext4_file_write_iter")
int BPF_PROG(fentry_write, struct kiocb *iocb, struct iov_iter *buffers)
{
	return begin_transfer(iocb, buffers, EVENT_FILE_WRITE, true);
}

SEC("fexit/ext4_file_write_iter")
int BPF_PROG(fentry_write_return, struct kiocb *iocb, struct iov_iter *buffers, long result)
{
	return return_from_call(result);
}

SEC("fentry/ext4_file_open")
int BPF_PROG(fentry_open, struct inode *inode, struct file *file)
{
	begin_call(file, EVENT_FILE_OPEN, true);
	return 0;
}

SEC("fexit/ext4_file_open")
int BPF_PROG(fentry_open_return, struct inode *inode, struct file *file, int result)
{
	return return_from_call(result);
}

SEC("fentry/iomap_dio_complete")
int BPF_PROG(fentry_complete, struct iomap_dio *io)
{
	return complete_direct_io(io);
}

SEC("kprobe/ext4_file_read_iter")
int BPF_KPROBE(kprobe_read, struct kiocb *iocb, struct iov_iter *buffers)
{
	return begin_transfer(iocb, buffers, EVENT_FILE_READ, false);
}

SEC("kretprobe/ext4_file_read_iter")
int BPF_KRETPROBE(kprobe_read_return, long result)
{
	return return_from_call(result);
}

SEC("kprobe/ext4_file_write_iter")
int BPF_KPROBE(kprobe_write, struct kiocb *iocb, struct iov_iter *buffers)
{
	return begin_transfer(iocb, buffers, EVENT_FILE_WRITE, false);
}

SEC("kretprobe/ext4_file_write_iter")
int BPF_KRETPROBE(kprobe_write_return, long result)
{
	return return_from_call(result);
}

SEC("kprobe/ext4_file_open")
int BPF_KPROBE(kprobe_open, struct inode *inode, struct file *file)
{
	begin_call(file, EVENT_FILE_OPEN, false);
	return 0;
}

SEC("kretprobe/ext4_file_open")
int BPF_KRETPROBE(kprobe_open_return, int result)
{
	return return_from_call(result);
}

SEC("kprobe/iomap_dio_complete")
int BPF_KPROBE(kprobe_complete, struct iomap_dio *io)
{
	return complete_direct_io(io);
}

/*
 * A read completes in an interrupt, and the kernel skips that kprobe if it has interrupted another.
 * So the completion of its last bio counts too, and whichever comes first records the call.
 */
static __always_inline void complete_bio(struct bio *bio)
{
	struct iomap_dio *io = BPF_CORE_READ(bio, bi_private);

	if (io && !(BPF_CORE_READ(bio, bi_opf) & OPF_OP_MASK) && !BPF_CORE_READ(bio, bi_status) &&
	    BPF_CORE_READ(io, ref.counter) == 1)
		complete_direct_io(io);
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(kprobe_complete_request, struct request *request, int status, unsigned int bytes)
{
	if (!status && bytes == request->__data_len)
		complete_bio(request->bio);
	return 0;
}

SEC("tp_btf/block_bio_complete")
int BPF_PROG(kprobe_complete_bio, struct request_queue *queue, struct bio *bio)
{
	complete_bio(bio);
	return 0;
}
