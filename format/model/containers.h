/*
 * A container's short name. The recorder stores the one that its runtime gave it. Where a trace has
 * none, it is derived from the cgroup. A systemd unit counts as a container.
 */
#pragma once

#include "common/text.h"
#include "format/model/names.h"

#define CONTAINER_ID_SIZE 64

/* Where the id of the innermost container begins in the path, or NULL. */
const char *container_find_id(const char *cgroup);

/* Its first 12 characters, as the runtimes show it; or "". */
struct short_text container_short_id(const char *cgroup);

/* Interned; "" for a cgroup that is of no container or unit. */
const char *container_of_cgroup(struct names *names, const char *cgroup);

bool container_is_unit(const char *container);

/* A unit shares the host's files, while each container has a /data of its own. */
static inline bool container_has_own_files(const char *container)
{
	return *container && !container_is_unit(container);
}

/* By its name, a part of "namespace/pod/name", the start of its id, or its pod's uid. */
bool container_is_called(const char *container, const char *cgroup, const char *wanted);

/* To free: "container web", "unit cron.service" or "cgroup /batch". Either may be NULL. */
char *container_phrase(const char *container, const char *cgroup);
