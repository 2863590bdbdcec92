/* Writes files on a thread of its own, so that a slow disk does not hold up the rings. */
#pragma once

#include <stdio.h>

#include "common/error.h"

struct spool;

/* NULL when there can be no thread. */
struct spool *spool_create(void);

/* Does all that is still waiting. Close the streams first. */
void spool_destroy(struct spool *spool);

/* These wait only when much is waiting already. After a failure they do nothing but fail. */
int spool_write(struct spool *spool, int fd, const void *data, size_t size);
void spool_sync_and_close(struct spool *spool, int fd);
void spool_remove(struct spool *spool, const char *path);

/* Waits until all is done. Returns the first failure, as a negative errno. */
int spool_wait(struct spool *spool);
