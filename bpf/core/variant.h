/*
 * Each program is compiled twice. The PORTABLE variant is for kernels that lack task storage, a
 * typed current task or atomic exchanges, as Linux 5.10 does. It is slower.
 */
#pragma once

#ifndef PORTABLE
#define PORTABLE 0
#endif

/* What libbpf 0.5 lacks. */
#ifndef barrier
#define barrier() asm volatile("" ::: "memory")
#endif
#ifndef barrier_var
#define barrier_var(variable) asm volatile("" : "+r"(variable))
#endif
#ifndef bpf_core_field_offset
#define bpf_core_field_offset(field) __builtin_preserve_field_info(field, BPF_FIELD_BYTE_OFFSET)
#define LIBBPF_HAS_WEAK_FUNCTIONS 0
#else
#define LIBBPF_HAS_WEAK_FUNCTIONS 1
#endif

/* A field of the current task, or of what that leads to. */
#if PORTABLE
#define READ(pointer, field)                                                                       \
	({                                                                                         \
		__auto_type holder_##field = (pointer);                                            \
		BPF_CORE_READ(holder_##field, field);                                              \
	})
#define current_task() ((struct task_struct *)POINTER(bpf_get_current_task()))
#else
#define READ(pointer, field) ((pointer)->field)
#define current_task() bpf_get_current_task_btf()
#endif
