/* The kernel writes a filesystem out only after umount2() has returned, on the way to the program.
 */
#pragma once

#include "bpf/calls/syscalls.bpf.h"

static __always_inline bool begin_unmount(REGISTERS *saved)
{
	struct thread *thread = SYSCALL_NUMBER(saved) == __NR_umount2 && !IS_32_BIT(saved)
					? begin_named_call(EVENT_FILE_UNMOUNT, AT_FDCWD, 0)
					: NULL;

	if (thread)
		thread->syscall = __NR_umount2;
	return thread;
}

/* Returns whether the current thread was in one. */
__noinline int end_unmount(void)
{
	struct thread *thread = returning_thread();

	if (!thread || thread->call.kind != EVENT_FILE_UNMOUNT)
		return false;
	end_unplaced_call(0);
	thread->call.start = 0;
	return true;
}

/* No tracepoint shows that end, so the thread's next system call stands for it. */
static __always_inline void follow_unmounts(REGISTERS *saved, int number)
{
	struct switches *state = switches_if_on();

	if (state && state->unmounts && end_unmount())
		__sync_fetch_and_add(&state->unmounts, -1);
	if (state && number == __NR_umount2 && begin_unmount(saved))
		__sync_fetch_and_add(&state->unmounts, 1);
}
