/* Threads that do jobs with ordinary system calls: all of them, or those that io_uring lacks. */
#pragma once

#include "replay/job.h"

struct workers;

struct workers *workers_create(void);
void workers_destroy(struct workers *workers);

/* False if there is no thread and can be none. */
bool workers_submit(struct workers *workers, struct job *job);

/* Readable when jobs have completed. */
int workers_fd(const struct workers *workers);

/* A completed job, or NULL. */
struct job *workers_reap(struct workers *workers);
