/* What the arguments of each system call mean. */
#pragma once

#include <asm/unistd.h>

#include "bpf/calls/named_calls.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs___x86 {
	unsigned long di, si, dx, r10, r8, r9, orig_ax, sp;
};

struct pt_regs___arm64 {
	__u64 regs[31], sp, pstate, orig_x0;
	int syscallno;
};

#pragma clang attribute pop

#ifdef __TARGET_ARCH_x86
#define REGISTERS struct pt_regs___x86
#define SYSCALL_FUNCTION(name) "__x64_sys_" #name
#define SYSCALL_NUMBER(saved) ((int)(saved)->orig_ax)
#define SYSCALL_ARGUMENTS(saved)                                                                   \
	{                                                                                          \
		(saved)->di, (saved)->si, (saved)->dx, (saved)->r10, (saved)->r8, (saved)->r9      \
	}
#define IS_32_BIT(saved) (FIELD(!PORTABLE, current_task(), thread_info.status) & 2)
#else
#define REGISTERS struct pt_regs___arm64
#define SYSCALL_FUNCTION(name) "__arm64_sys_" #name
#define SYSCALL_NUMBER(saved) ((saved)->syscallno)
#define SYSCALL_ARGUMENTS(saved)                                                                   \
	{                                                                                          \
		(saved)->orig_x0, (saved)->regs[1], (saved)->regs[2], (saved)->regs[3],            \
			(saved)->regs[4], (saved)->regs[5]                                         \
	}
#define IS_32_BIT(saved) ((saved)->pstate & 0x10)
#endif

#define ARGUMENT_COUNT 6

static __always_inline REGISTERS *saved_registers(void)
{
	return POINTER(bpf_task_pt_regs(current_task()));
}

/* The kind of event, or 0. */
static __always_inline __u32 kind_of_syscall(int number)
{
	switch (number) {
	case __NR_read:
	case __NR_pread64:
	case __NR_readv:
	case __NR_preadv:
	case __NR_preadv2:
		return EVENT_FILE_READ;
	case __NR_write:
	case __NR_pwrite64:
	case __NR_writev:
	case __NR_pwritev:
	case __NR_pwritev2:
		return EVENT_FILE_WRITE;
#ifdef __NR_open
	case __NR_open:
	case __NR_creat:
		return EVENT_FILE_OPEN;
	case __NR_rename:
		return EVENT_FILE_RENAME;
	case __NR_unlink:
		return EVENT_FILE_UNLINK;
	case __NR_stat:
	case __NR_lstat:
		return EVENT_FILE_STAT;
	case __NR_mkdir:
		return EVENT_FILE_MAKE_FOLDER;
#endif
	case __NR_openat:
	case __NR_openat2:
		return EVENT_FILE_OPEN;
	case __NR_fsync:
	case __NR_fdatasync:
		return EVENT_FILE_SYNC;
#ifdef __NR_renameat
	case __NR_renameat:
#endif
	case __NR_renameat2:
		return EVENT_FILE_RENAME;
	case __NR_unlinkat:
		return EVENT_FILE_UNLINK;
	case __NR_truncate:
	case __NR_ftruncate:
		return EVENT_FILE_TRUNCATE;
	case __NR_fallocate:
		return EVENT_FILE_ALLOCATE;
	case __NR_sendfile:
		return EVENT_FILE_SEND;
	case __NR_splice:
		return EVENT_FILE_SPLICE;
	case __NR_copy_file_range:
		return EVENT_FILE_COPY;
	case __NR_sync_file_range:
		return EVENT_FILE_SYNC_RANGE;
	case __NR_msync:
		return EVENT_FILE_SYNC_MAPPING;
	case __NR_sync:
		return EVENT_FILE_SYNC_ALL;
	case __NR_syncfs:
		return EVENT_FILE_SYNC_FILESYSTEM;
	case __NR_newfstatat:
	case __NR_statx:
		return EVENT_FILE_STAT;
	case __NR_getdents64:
		return EVENT_FILE_LIST;
	case __NR_mkdirat:
		return EVENT_FILE_MAKE_FOLDER;
	case __NR_close:
		return EVENT_FILE_CLOSE;
	default:
		return 0;
	}
}

/* x86 still has the calls from before those that end in "at". */
static __always_inline bool takes_folder(int number)
{
#ifdef __NR_open
	if (number == __NR_open || number == __NR_creat || number == __NR_rename ||
	    number == __NR_unlink || number == __NR_stat || number == __NR_lstat ||
	    number == __NR_mkdir)
		return false;
#endif
	return true;
}

static __always_inline struct thread *enter_transfer(__u32 kind, int number, const __u64 *arguments,
						     const bool can_cast)
{
	struct transfer transfer = { .kind = kind,
				     .offset = AT_FILE_POSITION,
				     .size = arguments[2] };
	struct file *file = file_of_descriptor(arguments[0]);

	if (number != __NR_read && number != __NR_write && number != __NR_readv &&
	    number != __NR_writev)
		transfer.offset = arguments[3];
	if (number != __NR_read && number != __NR_write && number != __NR_pread64 &&
	    number != __NR_pwrite64)
		transfer.vector = arguments[1];
	if (number == __NR_pwritev2)
		transfer.flags = arguments[5];
	if (can_cast)
		file = TYPED(file, struct file);
	struct thread *thread = begin_call(file, kind, can_cast);
	if (thread)
		set_transfer(&thread->call, file, transfer, can_cast);
	return thread;
}

static __always_inline struct thread *enter_sync(int number, const __u64 *arguments)
{
	struct thread *thread =
		begin_call(file_of_descriptor(arguments[0]), EVENT_FILE_SYNC, false);

	if (thread)
		thread->call.flags = FLAG_FLUSH | (number == __NR_fdatasync ? FLAG_DATA_SYNC : 0);
	return thread;
}

static __always_inline struct thread *enter_named(__u32 kind, int number, const __u64 *arguments)
{
	struct name_argument name = { arguments[0], AT_FDCWD },
			     new_name = { arguments[1], AT_FDCWD };

	if (takes_folder(number)) {
		name = (struct name_argument){ arguments[1], (int)arguments[0] };
		new_name = (struct name_argument){ arguments[3], (int)arguments[2] };
	}
	if (number == __NR_unlinkat && arguments[2] & AT_REMOVEDIR)
		return NULL;

	struct thread *thread = begin_named_call(kind, name.folder_fd, name.text);
	if (thread && kind == EVENT_FILE_RENAME)
		thread->new_name = new_name;
	return thread;
}

static __always_inline struct thread *enter_truncate(int number, const __u64 *arguments)
{
	struct thread *thread =
		number == __NR_truncate
			? begin_named_call(EVENT_FILE_TRUNCATE, AT_FDCWD, arguments[0])
			: begin_call(file_of_descriptor(arguments[0]), EVENT_FILE_TRUNCATE, false);

	if (thread)
		thread->call.offset = arguments[1];
	return thread;
}

static __always_inline struct thread *enter_allocate(const __u64 *arguments)
{
	struct thread *thread =
		begin_call(file_of_descriptor(arguments[0]), EVENT_FILE_ALLOCATE, false);

	if (thread) {
		thread->call.offset = arguments[2];
		thread->call.size = arguments[3];
	}
	return thread;
}

/* A call on an open file that says nothing more. A close counts only if it frees the file, which is
 * then gone. */
__noinline int enter_plain(__u32 kind, __u32 descriptor, int number)
{
	struct file *file = file_of_descriptor(descriptor);
	bool is_close = kind == EVENT_FILE_CLOSE;
	struct thread *thread = is_close && (!file || BPF_CORE_READ(file, f_inode, i_nlink))
					? NULL
					: begin_call(file, kind, false);

	if (!thread)
		return 0;
	thread->syscall = number;
	if (is_close)
		thread->call.file = thread->call.inode = 0;
	return 0;
}

struct copy_end {
	struct file *file;
	__u64 offset_address; /* 0 for the file's position */
};

/* It is a call on the source if that is recorded, and otherwise one on the destination. */
static __always_inline struct thread *begin_copy(__u32 kind, struct copy_end from,
						 struct copy_end to, __u64 size)
{
	bool reads = target_of_file(from.file, kind, false);
	bool writes = target_of_file(to.file, kind, false);
	struct copy_end end = reads ? from : to;
	struct file *file = end.file;
	struct thread *thread = begin_call(file, kind, false);

	if (!thread)
		return NULL;
	thread->call.size = size;
	thread->call.flags = reads ? FLAG_READ : FLAG_WRITE;
	if (BPF_CORE_READ(file, f_flags) & O_DIRECT)
		thread->call.flags |= FLAG_DIRECT;
	if (reads && writes)
		thread->call.destination = (__u64)to.file;
	if (end.offset_address)
		bpf_probe_read_user(&thread->call.offset, sizeof(__u64),
				    POINTER(end.offset_address));
	else
		thread->call.offset = BPF_CORE_READ(file, f_pos);
	return thread;
}

static __always_inline struct thread *enter_copy(__u32 kind, const __u64 *arguments)
{
	if (kind == EVENT_FILE_SEND)
		return begin_copy(
			kind, (struct copy_end){ file_of_descriptor(arguments[1]), arguments[2] },
			(struct copy_end){ file_of_descriptor(arguments[0]), 0 }, arguments[3]);
	return begin_copy(kind, (struct copy_end){ file_of_descriptor(arguments[0]), arguments[1] },
			  (struct copy_end){ file_of_descriptor(arguments[2]), arguments[3] },
			  arguments[4]);
}

/* With a constant `kind`, only the code for that kind remains. */
static __always_inline void enter_syscall(__u32 kind, REGISTERS *saved, const bool can_cast)
{
	const __u64 arguments[ARGUMENT_COUNT] = SYSCALL_ARGUMENTS(saved);
	int number = SYSCALL_NUMBER(saved);
	struct thread *thread = NULL;

	/* A 32-bit program has other numbers. */
	if (IS_32_BIT(saved))
		return;
	switch (kind) {
	case EVENT_FILE_READ:
	case EVENT_FILE_WRITE:
		thread = enter_transfer(kind, number, arguments, can_cast);
		break;
	case EVENT_FILE_SYNC:
		thread = enter_sync(number, arguments);
		break;
	case EVENT_FILE_OPEN:
	case EVENT_FILE_RENAME:
	case EVENT_FILE_UNLINK:
	case EVENT_FILE_STAT:
	case EVENT_FILE_MAKE_FOLDER:
	case EVENT_FILE_SYNC_MAPPING:
	case EVENT_FILE_SYNC_ALL:
		thread = enter_named(kind, number, arguments);
		break;
	case EVENT_FILE_SYNC_RANGE:
	case EVENT_FILE_SYNC_FILESYSTEM:
	case EVENT_FILE_LIST:
	case EVENT_FILE_CLOSE:
		enter_plain(kind, arguments[0], number);
		break;
	case EVENT_FILE_TRUNCATE:
		thread = enter_truncate(number, arguments);
		break;
	case EVENT_FILE_ALLOCATE:
		thread = enter_allocate(arguments);
		break;
	default:
		thread = enter_copy(kind, arguments);
	}
	if (thread)
		thread->syscall = number;
}

/* The thread, if it is in a call that its return from this system call ends. */
static __always_inline struct thread *returning_thread(void)
{
	struct thread *thread = this_thread(false);

	return thread && thread->call.start && thread->call.kind != EVENT_FILE_FAULT ? thread
										     : NULL;
}

static __always_inline void leave_syscall(struct thread *thread, int result)
{
	if (thread->call.device)
		end_call(thread, result);
	else
		end_named_call(thread, result);
}
