/* The kernel's threads that do I/O, by their names, which is all that some traces have. */
#pragma once

#include "common/base.h"

/* The beginning that tells its job, or NULL. */
const char *kernel_thread_prefix(const char *comm);

bool comm_is_of_kernel(const char *comm);

static inline bool comm_is_of_journal(const char *comm)
{
	return starts_with(comm, "jbd2/");
}

/* A thread of an application, which the kernel runs for it. */
#define URING_WORKER "iou-"
