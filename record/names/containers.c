#include "record/names/containers.h"

#include <pthread.h>

#include "common/system.h"
#include "format/model/containers.h"
#include "record/names/mount_table.h"
#include "record/names/runtimes.h"

#define PATIENCE (200 * NS_PER_MS)

/* A new container gets its mounts only after its first I/O, so they are read often at first. */
#define FIRST_MOUNTS_LIFE NS_PER_MS
#define MOUNTS_LIFE (30 * NS_PER_S)

/* All that its thread touches. */
struct inquiry {
	pthread_t thread;
	struct hierarchies hierarchies;
	char *cgroup;
	bool is_of_mounts;
	char *name;
	alias_vec aliases;
};

struct known_container {
	const char *name;
	alias_vec aliases;
	uint64_t mounts_due, mounts_life;
	const char *last_outside, *last_inside;
};

static void *inquire(void *context)
{
	struct inquiry *inquiry = context;

	if (inquiry->is_of_mounts)
		inquiry->aliases = runtimes_aliases(&inquiry->hierarchies, inquiry->cgroup);
	else
		inquiry->name = runtimes_name(inquiry->cgroup);
	return NULL;
}

static void inquiry_destroy(struct inquiry **inquiry)
{
	if (!*inquiry)
		return;
	free((*inquiry)->cgroup);
	free((*inquiry)->name);
	aliases_free(&(*inquiry)->aliases);
	free(*inquiry);
	*inquiry = NULL;
}

static struct known_container *known_of(struct containers *containers, const char *cgroup)
{
	containers->by_cgroup.value_size = sizeof(struct known_container);
	return dict_slot(&containers->by_cgroup, cgroup, strlen(cgroup));
}

static void take_answer(struct containers *containers)
{
	struct inquiry *answer = containers->open;
	struct known_container *known = known_of(containers, answer->cgroup);

	if (!answer->is_of_mounts)
		known->name = answer->name && *answer->name
				      ? names_text(containers->names, answer->name, NAME_MAX)
				      : container_of_cgroup(containers->names, answer->cgroup);
	/* What a container did just before it ended still needs its last mounts. */
	if (answer->aliases.count) {
		aliases_free(&known->aliases);
		known->aliases = answer->aliases;
		answer->aliases = (alias_vec){ 0 };
		known->last_outside = NULL;
	}
	inquiry_destroy(&containers->open);
}

/* An answer that comes late still counts. */
static bool is_held_up(struct containers *containers)
{
	if (containers->open && !pthread_tryjoin_np(containers->open->thread, NULL))
		take_answer(containers);
	return containers->open;
}

static void ask(struct containers *containers, const char *cgroup, bool is_of_mounts)
{
	struct inquiry *inquiry = containers->open = alloc_one(struct inquiry);
	struct timespec deadline = timespec_of(clock_now(CLOCK_REALTIME) + PATIENCE);

	*inquiry = (struct inquiry){ .hierarchies = containers->hierarchies,
				     .cgroup = alloc_string(cgroup),
				     .is_of_mounts = is_of_mounts };
	if (pthread_create(&inquiry->thread, NULL, inquire, inquiry))
		inquiry_destroy(&containers->open);
	else if (!pthread_timedjoin_np(inquiry->thread, NULL, &deadline))
		take_answer(containers);
}

const char *containers_name(struct containers *containers, const char *cgroup)
{
	const struct known_container *known = known_of(containers, cgroup);

	if (!is_held_up(containers) && !known->name)
		ask(containers, cgroup, false);
	return known->name ? known->name : container_of_cgroup(containers->names, cgroup);
}

static bool has_own_root(const alias_vec *aliases)
{
	vec_for_each(alias, aliases)
		if (!*alias->inside && *alias->outside)
			return true;
	return false;
}

static void read_mounts(struct containers *containers, const char *cgroup,
			struct known_container *known, uint64_t time)
{
	ask(containers, cgroup, true);
	if (has_own_root(&known->aliases))
		known->mounts_life = MOUNTS_LIFE;
	else
		known->mounts_life =
			MIN(MAX(2 * known->mounts_life, FIRST_MOUNTS_LIFE), MOUNTS_LIFE);
	known->mounts_due = time + known->mounts_life;
}

static const char *path_inside(struct names *names, const alias_vec *aliases, const char *path)
{
	const struct alias *closest = NULL;

	vec_for_each(alias, aliases)
		if (path_within(path, alias->outside) &&
		    (!closest || strlen(alias->outside) > strlen(closest->outside)))
			closest = alias;
	if (!closest)
		return path;

	scoped_free char *inside =
		alloc_printf("%s%s", closest->inside, path_within(path, closest->outside));
	return names_text(names, *inside ? inside : "/", PATH_MAX);
}

const char *containers_path(struct containers *containers, const struct task *viewer,
			    const char *path, uint64_t time)
{
	if (*path != '/' || !container_has_own_files(viewer->container))
		return path;

	struct known_container *known = known_of(containers, viewer->cgroup);
	if (!is_held_up(containers) && time >= known->mounts_due)
		read_mounts(containers, viewer->cgroup, known, time);
	if (path != known->last_outside) {
		known->last_outside = path;
		known->last_inside = path_inside(containers->names, &known->aliases, path);
	}
	return known->last_inside;
}

void containers_forget(struct containers *containers)
{
	dict_for_each(entry, &containers->by_cgroup)
		aliases_free(&((struct known_container *)dict_value(entry))->aliases);
	dict_free(&containers->by_cgroup);
}

void containers_free(struct containers *containers)
{
	if (is_held_up(containers))
		pthread_detach(containers->open->thread);
	containers_forget(containers);
}
