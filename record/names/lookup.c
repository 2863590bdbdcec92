#include "record/names/lookup.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/text.h"
#include "format/model/kinds.h"
#include "record/names/devices.h"
#include "record/names/storage.h"

/* Links and mounts change, so only a burst of calls shares what was found. */
#define FOLDER_LIFE NS_PER_MS
#define FOLDER_MEMORY MIB

/* As in the kernel. */
#define MOST_LINKS 40

struct known_folder {
	bool is_placed;
	uint32_t device, filesystem;
	char *path; /* as the mounts show it; NULL unless it is recorded */
};

/* Where a lookup starts. */
struct start {
	const struct mount_table *table;
	uint32_t pid; /* of a process with that table; 0 for our own */
	char *folder; /* NULL when it is not known */
};

struct walk {
	const struct mount_table *table;
	uint64_t time, wall_time;
	int root; /* a descriptor of that table's root */
	int links;
	uint32_t mount; /* the id of the last one that it has entered, or 0 */
};

void lookup_init(struct lookup *lookup, struct paths *paths, const struct trace_info *info,
		 bool takes_every_disk)
{
	struct statx root = { 0 };

	statx(AT_FDCWD, "/", AT_STATX_DONT_SYNC, STATX_MNT_ID, &root);
	*lookup = (struct lookup){ paths,
				   info,
				   takes_every_disk,
				   root.stx_mnt_id,
				   .folders.value_size = sizeof(struct known_folder),
				   .devices.value_size = sizeof(uint32_t) };
}

static void forget_folders(struct lookup *lookup)
{
	dict_for_each(entry, &lookup->folders)
		free(((struct known_folder *)dict_value(entry))->path);
	dict_free(&lookup->folders);
}

void lookup_free(struct lookup *lookup)
{
	forget_folders(lookup);
	dict_free(&lookup->devices);
}

static int open_cached(int folder, const char *name)
{
	struct open_how how = { .flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
				.resolve = RESOLVE_CACHED | RESOLVE_NO_SYMLINKS };

	return (int)syscall(SYS_openat2, folder, name, &how, sizeof(how));
}

/*
 * A network filesystem on the way allows no cached lookup. A local one that is mounted below it is
 * still safe to enter, since the kernel holds on to every mount point.
 */
static int open_from_mount(const struct walk *walk, const char *path)
{
	const struct mount *mount = mount_holding(walk->table, path, walk->time);
	const char *below = mount ? path_within(path, mount->target) : "";

	if (!*below || !*mount->target ||
	    (!device_major(mount->filesystem) &&
	     !text_matches(mount->type, "^(btrfs|overlay|tmpfs)$")))
		return -1;

	scoped(close_indirect) int top = openat(walk->root, mount->target + 1, O_PATH | O_CLOEXEC);
	return open_cached(top, below + 1);
}

/* To free; NULL unless the path is a symbolic link that the kernel has cached. */
static char *cached_link(struct walk *walk, const char *path)
{
	scoped(close_indirect) int link = open_cached(walk->root, path + 1);
	char target[PATH_MAX];
	struct statx status;

	if (link < 0 && errno == EAGAIN)
		link = open_from_mount(walk, path);

	if (link < 0 || statx(link, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
			      STATX_CTIME | STATX_MNT_ID, &status))
		return NULL;
	walk->mount = status.stx_mnt_id;

	/* A link that is newer than the call is not the one that it went through. */
	if (status.stx_ctime.tv_sec * NS_PER_S + status.stx_ctime.tv_nsec > walk->wall_time)
		return NULL;

	ssize_t size = readlinkat(link, "", target, sizeof(target));
	return size > 0 ? allocated(strndup(target, size)) : NULL;
}

/* Goes on from `path`, which has no links. What is gone or is not cached counts as a folder. */
static void follow(struct walk *walk, byte_vec *path, const char *name)
{
	scoped_free char *copy = alloc_string(name);

	for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
		size_t before = path->count;

		if (!strcmp(part, "..")) {
			const uint8_t *last = memrchr(path->at, '/', path->count);

			walk->mount = 0;
			path->count = last ? last - path->at : 0;
		} else if (*part && strcmp(part, ".") != 0) {
			bytes_printf(path, "/%s", part);

			scoped_free char *target = walk->links < MOST_LINKS
							   ? cached_link(walk, (char *)path->at)
							   : NULL;
			if (target) {
				walk->links++;
				walk->mount = 0;
				path->count = *target == '/' ? 0 : before;
				follow(walk, path, target);
			}
		}
	}
	path->at[path->count] = '\0';
}

static struct start find_start(struct lookup *lookup, struct lookup_query query,
			       const struct path_slot *slot)
{
	struct mounts *mounts = &lookup->paths->mounts;
	uint64_t time = query.call->span.header.time;
	uint32_t id = query.name->mount;
	struct start start = { .table = &mounts->own };
	const struct mount *mount = mount_numbered(start.table, id, time);

	/* After a chroot, our table lacks the mount of our own root. */
	if (!mount && id == lookup->root_mount && *query.text == '/') {
		start.folder = alloc_string("");
		return start;
	}
	if (!mount || mount->filesystem != slot->filesystem) {
		const struct foreign_table *foreign = mounts_find_foreign(
			mounts, id, query.call->span.task.pid, query.call->parent_pid, time);

		if (!foreign)
			return start;
		start = (struct start){ .table = &foreign->table, .pid = foreign->pid };
		mount = mount_numbered(start.table, id, time);
	}

	const char *below = path_within(slot->path, mount->root);
	if (below)
		start.folder = alloc_printf("%s%s", mount->target, below);
	return start;
}

static uint32_t device_of(struct lookup *lookup, const struct mount *mount)
{
	bool is_new = dict_add_new(&lookup->devices, &mount->filesystem, sizeof(uint32_t));
	uint32_t *device = dict_slot(&lookup->devices, &mount->filesystem, sizeof(uint32_t));
	u64_vec numbers = { 0 };

	if (is_new)
		storage_of_mount(&lookup->paths->mounts.own, mount, &numbers);
	vec_for_each(number, &numbers)
		if (!*device)
			*device = devices_recorded_as(lookup->info, *number,
						      lookup->takes_every_disk);
	vec_free(&numbers);
	return *device;
}

/* We read of a new mount a little later, and among thousands of them much later. */
static const struct mount_table *table_after(struct lookup *lookup, const struct walk *walk,
					     const char *path)
{
	struct mounts *mounts = &lookup->paths->mounts;
	const struct mount *known = mount_numbered(walk->table, walk->mount, walk->time);

	if (walk->table != &mounts->own || !walk->mount || walk->mount == lookup->root_mount ||
	    walk->time < mounts->refreshed_at || (known && path_within(path, known->target)))
		return walk->table;
	return mounts_own_since(mounts, walk->time);
}

static struct known_folder find_folder(struct lookup *lookup, struct lookup_query query,
				       const struct path_slot *slot, const char *name)
{
	uint64_t time = query.call->span.header.time;
	struct start start = find_start(lookup, query, slot);
	scoped(bytes_free) byte_vec path = { 0 };

	if (!start.folder)
		return (struct known_folder){ 0 };

	scoped_free char *root_name =
		start.pid ? alloc_printf("/proc/%u/root", start.pid) : alloc_string("/");
	scoped(close_indirect) int root = open(root_name, O_PATH | O_CLOEXEC);
	bytes_printf(&path, "%s", start.folder);
	free(start.folder);

	struct walk walk = { start.table, time, trace_info_wall_time(lookup->info, time),
			     .root = root };
	follow(&walk, &path, name);

	const struct mount *mount =
		mount_holding(table_after(lookup, &walk, (char *)path.at), (char *)path.at, time);
	struct known_folder folder = { .is_placed = true,
				       .device = mount ? device_of(lookup, mount) : 0 };
	if (folder.device) {
		scoped_free char *within = alloc_printf(
			"%s%s", mount->root, path_within((char *)path.at, mount->target));

		folder.filesystem = mount->filesystem;
		folder.path = mounts_place(&lookup->paths->mounts, mount->filesystem, within,
					   query.call->span.task.pid, time);
	}
	return folder;
}

static void forget_what_is_old(struct lookup *lookup, uint64_t time)
{
	uint64_t refreshed_at = lookup->paths->mounts.refreshed_at;
	uint64_t age = MAX(time, lookup->folders_since) - MIN(time, lookup->folders_since);
	bool spans_change = (time < refreshed_at) != (lookup->folders_since < refreshed_at);

	if (age > FOLDER_LIFE || spans_change || lookup->devices_since != refreshed_at ||
	    lookup->folders.memory > FOLDER_MEMORY) {
		forget_folders(lookup);
		lookup->folders_since = time;
	}
	if (lookup->devices_since != refreshed_at)
		dict_free(&lookup->devices);
	lookup->devices_since = refreshed_at;
}

/* A rename or an unlink is of a link itself. The other calls go where it leads. */
static const char *find_leaf(struct lookup_query query)
{
	const char *end = query.text + strlen(query.text);

	if (query.call->kind != EVENT_FILE_RENAME && query.call->kind != EVENT_FILE_UNLINK)
		return end;

	const char *last = strrchr(query.text, '/');
	return last ? last + 1 : query.text;
}

struct found_file lookup_file(struct lookup *lookup, struct lookup_query query)
{
	const struct path_slot *slot = paths_slot(lookup->paths, query.cpu, query.name->folder);

	if (!slot || !slot->is_whole)
		return (struct found_file){ 0 };
	forget_what_is_old(lookup, query.call->span.header.time);

	const char *leaf = find_leaf(query);
	scoped_free char *name = allocated(strndup(query.text, leaf - query.text));
	scoped_free char *key = alloc_printf("%u %s//%s", query.name->mount, slot->path, name);
	struct known_folder *folder = dict_slot(&lookup->folders, key, strlen(key));
	if (!folder->is_placed)
		*folder = find_folder(lookup, query, slot, name);
	return (struct found_file){ folder->is_placed, folder->device, folder->filesystem,
				    folder->path, leaf };
}
