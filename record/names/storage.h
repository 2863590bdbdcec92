/* What a mounted filesystem keeps its data on. */
#pragma once

#include "record/names/mount_table.h"

/*
 * Adds the numbers of its block devices, with the one that it writes to first. A filesystem that
 * has none, such as NFS, stands for itself, by a number with major 0. `own` is our table of mounts.
 */
void storage_of_mount(const struct mount_table *own, const struct mount *mount, u64_vec *numbers);

/* Whether it is a view of the kernel, such as /proc, that stores nothing. */
bool storage_is_virtual(const struct mount *mount);
