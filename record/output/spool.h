/* Writes files on a thread of its own, so that a slow disk does not hold up the rings. */
#pragma once

#include <stdio.h>

#include "common/error.h"

struct spool;

/* Once it is given to a spool, only that touches it. */
struct spooled_file {
	int fd;
};

enum spool_failure {
	SPOOL_STOPS, /* after a failure, it does nothing but fail */
	SPOOL_GOES_ON,
};

/* NULL when there can be no thread. */
struct spool *spool_create(enum spool_failure on_failure);

/* Does all that is still waiting. Close the streams first. */
void spool_destroy(struct spool *spool);

/* These wait only when much is waiting already. Closing frees the file. */
void spool_create_file(struct spool *spool, struct spooled_file *file, const char *path);
int spool_write(struct spool *spool, struct spooled_file *file, const void *data, size_t size);
void spool_sync_and_close(struct spool *spool, struct spooled_file *file);
void spool_remove(struct spool *spool, const char *path);

/* Waits until all is done. Returns the first failure, as a negative errno. */
int spool_wait(struct spool *spool);
