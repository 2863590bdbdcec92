#include "record/names/mounts.h"

#include <fcntl.h>

#include "common/system.h"
#include "format/model/info.h"
#include "record/kernel/clock.h"

/* Another namespace does not tell us of its changes. */
#define FOREIGN_LIFE NS_PER_S

/* Each change has the whole table read again, which may take at most this part of the time. */
#define REFRESH_SHARE 20
#define SLIGHT_WORK NS_PER_MS

/* In place of a process's id. */
#define OURSELVES UINT32_MAX

void mounts_init(struct mounts *mounts)
{
	*mounts = (struct mounts){ .changes = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC) };
	mount_table_read(&mounts->own, "self", 0);
}

void mounts_free(struct mounts *mounts)
{
	mount_table_free(&mounts->own);
	for (size_t i = 0; i < FOREIGN_TABLES; i++)
		mount_table_free(&mounts->foreign[i].table);
	close_indirect(&mounts->changes);
}

void mounts_refresh(struct mounts *mounts, uint64_t now)
{
	uint64_t pause = mounts->next_refresh - mounts->refreshed_at;
	bool was_put_off = now < mounts->next_refresh + pause;
	uint64_t worked = clock_now(CLOCK_THREAD_CPUTIME_ID);

	mount_table_refresh(&mounts->own, now, was_put_off ? mounts->refreshed_at : now);
	worked = clock_now(CLOCK_THREAD_CPUTIME_ID) - worked;
	mounts->refreshed_at = now;
	mounts->next_refresh = now + (worked > SLIGHT_WORK ? REFRESH_SHARE * worked : 0);
}

static bool is_fresh(const struct foreign_table *foreign, uint64_t time)
{
	return foreign->pid && sub_saturating(time, foreign->read_at) < FOREIGN_LIFE;
}

/* As it is now. */
static const struct foreign_table *read_table_of(struct mounts *mounts, uint32_t pid)
{
	struct foreign_table *foreign = &mounts->foreign[mounts->next_foreign];
	scoped_free char *process = alloc_printf("%u", pid);

	mount_table_free(&foreign->table);
	foreign->pid = pid;
	foreign->read_at = kernel_now();
	mount_table_read(&foreign->table, pid == OURSELVES ? "self" : process, 0);
	/* A process that has exited must not push out a table that is of use. */
	if (foreign->table.mounts.count)
		mounts->next_foreign = (mounts->next_foreign + 1) % FOREIGN_TABLES;
	return foreign;
}

static const struct foreign_table *table_of(struct mounts *mounts, uint32_t pid, uint64_t time)
{
	for (size_t i = 0; i < FOREIGN_TABLES; i++)
		if (mounts->foreign[i].pid == pid && mounts->foreign[i].read_at >= time)
			return &mounts->foreign[i];
	return read_table_of(mounts, pid);
}

const struct mount_table *mounts_own_since(struct mounts *mounts, uint64_t time)
{
	return &table_of(mounts, OURSELVES, time)->table;
}

const struct foreign_table *mounts_find_foreign(struct mounts *mounts, uint32_t id, uint32_t pid,
						uint32_t parent_pid, uint64_t time)
{
	const struct foreign_table *latest = NULL;

	for (const struct foreign_table *known = mounts->foreign;
	     known < mounts->foreign + FOREIGN_TABLES; known++)
		if (is_fresh(known, time) && mount_numbered(&known->table, id, time) &&
		    (!latest || known->read_at > latest->read_at))
			latest = known;
	/* One from before the call may lack a mount that it went through. */
	if (latest && latest->read_at >= time)
		return latest;

	const struct foreign_table *foreign = table_of(mounts, pid, time);
	if (!mount_numbered(&foreign->table, id, time))
		foreign = table_of(mounts, parent_pid, time);
	if (mount_numbered(&foreign->table, id, time))
		return foreign;
	return latest && mount_numbered(&latest->table, id, time) ? latest : NULL;
}

static const struct mount *find_showing(struct mounts *mounts, uint32_t filesystem,
					const char *path, uint32_t pid, uint64_t time)
{
	const struct mount *mount = mount_showing(&mounts->own, filesystem, path, time);

	for (size_t i = 0; !mount && i < FOREIGN_TABLES; i++)
		if (is_fresh(&mounts->foreign[i], time))
			mount = mount_showing(&mounts->foreign[i].table, filesystem, path, time);
	return mount ? mount
		     : mount_showing(&table_of(mounts, pid, time)->table, filesystem, path, time);
}

/* The kernel writes an overlay's files in its upper folder, where nobody knows them. */
static char *through_overlay(const struct mount_table *table, char *path, uint64_t time)
{
	vec_for_each(index, &table->overlays) {
		const struct mount *overlay = &table->mounts.at[*index];
		const char *in_upper = path_within(path, overlay->upper);

		if (time >= overlay->gone || *overlay->root ||
		    (!in_upper && !path_within(path, overlay->work)))
			continue;

		char *shown = alloc_printf("%s%s", overlay->target,
					   in_upper ? in_upper : "/(a file being copied up)");
		free(path);
		return shown;
	}
	return path;
}

char *mounts_place(struct mounts *mounts, uint32_t filesystem, const char *path, uint32_t pid,
		   uint64_t time)
{
	const struct mount *mount = find_showing(mounts, filesystem, path, pid, time);

	if (!mount)
		return alloc_printf("[%u,%u]%s", device_major(filesystem), device_minor(filesystem),
				    path);

	const char *below = path_within(path, mount->root);
	return through_overlay(
		&mounts->own,
		alloc_printf("%s%s", mount->target, *mount->target || *below ? below : "/"), time);
}
