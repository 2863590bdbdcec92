/* Stacks as text, named while the code that they ran is still there. */
#pragma once

#include <linux/bpf.h>

#include "format/model/names.h"
#include "record/names/symbols.h"

struct stack_namer {
	struct names *names;
	struct dict named; /* by raw frames */
	struct symbols kernel;
	uint64_t module_count, modules_checked;
	struct dict binaries; /* by device and inode */
	struct dict by_build_id;
	size_t binary_memory;
};

/* Leave it zeroes if no stacks are recorded. */
int stack_namer_init(struct stack_namer *namer, struct names *names, struct error *err);
void stack_namer_free(struct stack_namer *namer);

/* Reads those that the recorder itself uses, such as libc, before time is short. */
void stack_namer_learn_libraries(struct stack_namer *namer);

/* Before the names are freed. */
void stack_namer_forget(struct stack_namer *namer);

/* These give interned texts. */
const char *name_kernel_stack(struct stack_namer *namer, const __u64 *frames, size_t count);
const char *name_user_stack(struct stack_namer *namer, uint32_t pid, const char *program,
			    const struct bpf_stack_build_id *frames, size_t count);
