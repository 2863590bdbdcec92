/* What the running kernel offers, from its BTF. */
#pragma once

#include "common/error.h"

struct btf;

struct kernel {
	struct btf *btf;
	bool has_queues;	     /* BPF ring buffers, without which nothing can be recorded */
	bool has_typed_tasks;	     /* and so the rest that the fast programs need, probably */
	bool can_cast;		     /* see TYPED() in bpf/core/kernel.h */
	bool preempts_tracepoints;   /* see bpf/core/turns.bpf.h */
	uint32_t op_flags[256];	     /* event flags that blktrace's categories lack, by operation */
	uint16_t status_errors[256]; /* event errors, by a record's status byte */
};

int kernel_open(struct kernel *kernel, struct error *err);
void kernel_close(struct kernel *kernel);

int kernel_fail_as_too_old(struct error *err);

/* How many arguments a tracepoint passes, or -1 when there is no such tracepoint. */
int kernel_tracepoint_arguments(const struct btf *btf, const char *name);

bool kernel_has_function(const struct btf *btf, const char *name);

bool kernel_has_structure(const struct btf *btf, const char *name);

#define NO_PLACE_TO_PROBE "this kernel has no place to probe for it"
#define NO_MODULE_TYPES "this kernel does not describe the types of its modules, as Linux 5.11 does"

bool kernel_lacks_types_of(const struct kernel *kernel, const char *module);

/* Why a tracepoint of that filesystem was not found. */
const char *kernel_explain_absence(const struct kernel *kernel, const char *filesystem);
