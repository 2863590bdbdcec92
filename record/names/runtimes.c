#include "record/names/runtimes.h"

#include <fcntl.h>
#include <glob.h>
#include <json-c/json.h>

#include "common/values.h"
#include "format/model/containers.h"
#include "record/names/mount_table.h"

#define CONTAINERD_BUNDLES "/run{,/k3s}/containerd/io.containerd.runtime.v2.task/*/"
#define NAME_PARTS 3

/* A JSON file in a folder that has the id for its name, and the members that make up the name. */
static const struct described_in {
	const char *folder, *file;
	const char *parts[NAME_PARTS];
} descriptions[] = {
	{ CONTAINERD_BUNDLES,
	  "config.json",
	  { "/annotations/io.kubernetes.cri.sandbox-namespace",
	    "/annotations/io.kubernetes.cri.sandbox-name",
	    "/annotations/io.kubernetes.cri.container-name" } },
	{ CONTAINERD_BUNDLES, "config.json", { "/annotations/nerdctl~1name" } },
	{ "/run/containers/storage/*-containers/",
	  "userdata/config.json",
	  { "/annotations/io.kubernetes.pod.namespace", "/annotations/io.kubernetes.pod.name",
	    "/annotations/io.kubernetes.container.name" } },
	{ "/var/lib/docker/containers/", "config.v2.json", { "/Name" } },
};

static void json_free(struct json_object **object)
{
	json_object_put(*object);
}

/* "" when it lacks that text. */
static const char *text_at(struct json_object *object, const char *pointer)
{
	struct json_object *found = NULL;

	json_pointer_get(object, pointer, &found);
	return json_object_is_type(found, json_type_string) ? json_object_get_string(found) : "";
}

static char *name_in_description(const struct described_in *place, const char *id)
{
	scoped_free char *pattern = alloc_printf("%s%s/%s", place->folder, id, place->file);
	scoped(globfree) glob_t found = { 0 };
	byte_vec name = { 0 };

	if (glob(pattern, GLOB_BRACE, NULL, &found))
		return NULL;

	scoped(json_free) struct json_object *description =
		json_object_from_file(found.gl_pathv[0]);
	for (int i = 0; i < NAME_PARTS && place->parts[i]; i++) {
		const char *part = text_at(description, place->parts[i]);

		/* Docker's begin with a slash. */
		part += strspn(part, "/");
		if (*part)
			bytes_printf(&name, "%s%s", name.count ? "/" : "", part);
	}
	return (char *)name.at;
}

/* The kubelet links each container's log as POD_NAMESPACE_NAME-ID.log. */
static char *name_in_kubelet_logs(const char *id)
{
	scoped_free char *pattern = alloc_printf("/var/log/containers/*_*_*-%s.log", id);
	scoped(globfree) glob_t found = { 0 };

	if (glob(pattern, 0, NULL, &found))
		return NULL;

	char *rest = strrchr(found.gl_pathv[0], '/') + 1;
	const char *pod = strsep(&rest, "_");
	const char *space = strsep(&rest, "_");
	return alloc_printf("%s/%s/%.*s", space, pod, (int)(strrchr(rest, '-') - rest), rest);
}

static char *name_in_podman_lists(const char *id)
{
	scoped(globfree) glob_t found = { 0 };

	glob("/var/lib/containers/storage/*-containers/*containers.json", 0, NULL, &found);
	for (size_t file = 0; file < found.gl_pathc; file++) {
		scoped(json_free) struct json_object *list =
			json_object_from_file(found.gl_pathv[file]);
		size_t count = json_object_is_type(list, json_type_array)
				       ? json_object_array_length(list)
				       : 0;

		for (size_t i = 0; i < count; i++) {
			struct json_object *container = json_object_array_get_idx(list, i);

			if (!strcmp(text_at(container, "/id"), id))
				return alloc_string(text_at(container, "/names/0"));
		}
	}
	return NULL;
}

/* Run by hand, runc and crun call a container's cgroup by its name. */
static char *name_in_runtime_state(const char *cgroup)
{
	static const char *const folders[] = { "/run/runc", "/run/crun" };
	const char *last = strrchr(cgroup, '/');

	for (size_t i = 0; last && last[1] && i < ARRAY_SIZE(folders); i++) {
		scoped_free char *state = alloc_printf("%s%s", folders[i], last);

		if (!access(state, F_OK))
			return alloc_string(last + 1);
	}
	return NULL;
}

char *runtimes_name(const char *cgroup)
{
	if (!container_find_id(cgroup))
		return name_in_runtime_state(cgroup);

	scoped_free char *id = allocated(strndup(container_find_id(cgroup), CONTAINER_ID_SIZE));
	char *name = NULL;

	for (size_t i = 0; !name && i < ARRAY_SIZE(descriptions); i++)
		name = name_in_description(&descriptions[i], id);
	if (!name)
		name = name_in_kubelet_logs(id);
	return name ? name : name_in_podman_lists(id);
}

/* Takes `outside`, which may be NULL. */
static void add_alias(alias_vec *aliases, char *outside, const char *inside)
{
	if (outside)
		*vec_add(aliases) = (struct alias){ outside, alloc_string(inside) };
}

static void add_layers(alias_vec *aliases, const struct mount *overlay)
{
	scoped(strings_free) string_vec lists = { 0 };
	scoped(strings_free) string_vec layers = { 0 };

	mount_option(overlay, "upperdir", &lists);
	mount_option(overlay, "lowerdir", &lists);
	mount_option(overlay, "lowerdir+", &lists);
	vec_for_each(list, &lists)
		parse_list(*list, ":", &layers);
	vec_for_each(layer, &layers)
		add_alias(aliases, mount_layer(overlay, *layer), overlay->target);
}

alias_vec runtimes_aliases(const struct hierarchies *hierarchies, const char *cgroup)
{
	scoped_free char *members = alloc_printf(".%s/cgroup.procs", cgroup);
	scoped_fd int fd = hierarchies_open_file(hierarchies, members);
	scoped(mount_table_free) struct mount_table theirs = { 0 };
	scoped(mount_table_free) struct mount_table ours = { 0 };
	alias_vec aliases = { 0 };
	char first[16] = "";

	if (fd < 0 || read(fd, first, sizeof(first) - 1) <= 0)
		return aliases;
	first[strcspn(first, "\n")] = '\0';
	mount_table_read(&theirs, first, 0);
	mount_table_read(&ours, "self", 0);
	vec_for_each(mount, &theirs.mounts) {
		const struct mount *same = mount_showing(&ours, mount->filesystem, mount->root, 0);

		if (same)
			add_alias(&aliases,
				  alloc_printf("%s%s", same->target,
					       path_within(mount->root, same->root)),
				  mount->target);
		if (!strcmp(mount->type, "overlay") && !*mount->root)
			add_layers(&aliases, mount);
	}
	return aliases;
}

void aliases_free(alias_vec *aliases)
{
	vec_for_each(alias, aliases) {
		free(alias->outside);
		free(alias->inside);
	}
	vec_free(aliases);
}
