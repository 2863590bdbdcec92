/* Which process keeps a history. It locks the byte of the folder that has its id for a number. */
#pragma once

#include <fcntl.h>

#include "common/base.h"

static inline void keeper_announce(int folder)
{
	fcntl(folder, F_OFD_SETLK,
	      &(struct flock){ .l_type = F_RDLCK, .l_start = getpid(), .l_len = 1 });
}

/* 0 for none. */
static inline pid_t keeper_of(int folder)
{
	struct flock lock = { .l_type = F_WRLCK };

	return fcntl(folder, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK ? 0
									   : (pid_t)lock.l_start;
}
