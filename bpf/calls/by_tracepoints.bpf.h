/* File operations, as the tracepoints of system calls show them. Any kernel allows this method. */
#pragma once

#include "bpf/calls/faults.bpf.h"
#include "bpf/calls/libaio.bpf.h"
#include "bpf/calls/unmounts.bpf.h"

static __always_inline void return_from_syscall(REGISTERS *saved, int result)
{
	struct thread *thread = returning_thread();

	/* After another number, the kernel must have skipped us when the call itself returned. */
	if (thread && thread->syscall == SYSCALL_NUMBER(saved))
		leave_syscall(thread, result);
}

static __always_inline void see_syscall(REGISTERS *saved, int number, const bool can_cast)
{
	__u32 kind = kind_of_syscall(number);

	follow_unmounts(saved, number);
	if (kind) {
		enter_syscall(kind, saved, can_cast);
	} else if (number == __NR_io_submit && !IS_32_BIT(saved)) {
		const __u64 arguments[ARGUMENT_COUNT] = SYSCALL_ARGUMENTS(saved);

		enter_submission(arguments[0], arguments[2]);
	}
}

#if MAY_CAST
SEC("tp_btf/sys_enter")
int SHARED_PROG(tracepoint_call_enter_casting, EVENT_FILE_READ, REGISTERS *saved, long number)
{
	see_syscall(saved, (int)number, true);
	return 0;
}
#endif

SEC("tp_btf/sys_enter")
int SHARED_PROG(tracepoint_call_enter, EVENT_FILE_READ, REGISTERS *saved, long number)
{
	see_syscall(saved, (int)number, false);
	return 0;
}

SEC("tp_btf/sys_exit")
int SHARED_PROG(tracepoint_call_return, EVENT_FILE_READ, REGISTERS *saved, long result)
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

SEC("tp_btf/mm_filemap_fault")
int SHARED_PROG(tracepoint_fault_enter, EVENT_FILE_FAULT, struct address_space *mapping,
		unsigned long page)
{
	see_fault_begin(mapping, page);
	return 0;
}

SEC("tp_btf/rss_stat")
int SHARED_PROG(tracepoint_fault_return, EVENT_FILE_FAULT)
{
	see_page_mapped();
	return 0;
}

SEC("tp_btf/iomap_dio_rw_begin")
int SHARED_PROG(tracepoint_aio_enter, EVENT_FILE_READ, struct kiocb *iocb, struct iov_iter *buffers,
		unsigned int flags, __u64 done_before)
{
	if (iocb && buffers)
		begin_direct_aio(iocb, buffers, done_before);
	return 0;
}

SEC("tp_btf/iomap_dio_complete")
int SHARED_PROG(tracepoint_aio_complete, EVENT_FILE_READ, struct kiocb *iocb, int error,
		long result)
{
	if (iocb && iocb->ki_complete)
		end_direct_aio(address_of(iocb), result);
	return 0;
}
