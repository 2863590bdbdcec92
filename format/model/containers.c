#include "format/model/containers.h"

#define HEX_DIGITS "0123456789abcdef"
#define SHORT_ID_SIZE 12
#define SHORTEST_ID_PREFIX 4
#define POD_UID_SIZE 36
#define POD_UID_SHOWN 8

const char *container_find_id(const char *cgroup)
{
	const char *id = NULL;

	for (const char *at = cgroup; *at;) {
		size_t digits = strspn(at, HEX_DIGITS);

		if (digits == CONTAINER_ID_SIZE)
			id = at;
		at += MAX(digits, 1);
	}
	return id;
}

struct short_text container_short_id(const char *cgroup)
{
	const char *id = container_find_id(cgroup);
	struct short_text out = { "" };

	if (id)
		memcpy(out.text, id, SHORT_ID_SIZE);
	return out;
}

/* Kubernetes calls a pod's cgroup podUID, or kubepods-CLASS-podUID.slice with "_" for "-". */
static const char *find_pod_uid(const char *cgroup)
{
	for (const char *at = strstr(cgroup, "kubepods"); at && (at = strstr(at + 1, "pod"));)
		if (strspn(at + strlen("pod"), HEX_DIGITS "-_") == POD_UID_SIZE)
			return at + strlen("pod");
	return NULL;
}

static bool names_a_unit(const char *part, size_t size)
{
	return text_ends_with(part, size, ".service") || text_ends_with(part, size, ".scope");
}

bool container_is_unit(const char *container)
{
	return names_a_unit(container, strlen(container));
}

/* NULL unless the part of the path is named by a runtime that puts the container's name there. */
static const char *name_in_part(struct names *names, const char *part, size_t size)
{
	static const struct {
		const char *before, *after;
	} forms[] = { { "lxc.payload.", "" }, { "runc-", ".scope" }, { "crun-", ".scope" } };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t before = strlen(forms[i].before), after = strlen(forms[i].after);

		if (size > before + after && !strncmp(part, forms[i].before, before) &&
		    text_ends_with(part, size, forms[i].after))
			return names_text(names, part + before, size - before - after);
	}
	return NULL;
}

const char *container_of_cgroup(struct names *names, const char *cgroup)
{
	const char *id = container_find_id(cgroup), *pod = find_pod_uid(cgroup), *unit = no_name;

	if (id)
		return names_text(names, id, SHORT_ID_SIZE);
	if (pod)
		return names_text(names, pod - strlen("pod"), strlen("pod") + POD_UID_SHOWN);
	for (const char *part = cgroup; *part;) {
		size_t size = strcspn(part, "/");
		const char *named = name_in_part(names, part, size);

		if (named)
			return named;
		if (names_a_unit(part, size))
			unit = names_text(names, part, size);
		part += MAX(size, 1);
	}
	return unit;
}

static bool has_parts(const char *container, const char *wanted)
{
	size_t size = strlen(wanted);

	for (const char *part = container; part;) {
		if (!strncmp(part, wanted, size) &&
		    (!part[size] || part[size] == '/' || !strcmp(part + size, ".service")))
			return true;
		part = strchr(part, '/');
		if (part)
			part++;
	}
	return false;
}

static bool is_same_uid(const char *in_cgroup, const char *wanted)
{
	if (strlen(wanted) != POD_UID_SIZE)
		return false;
	for (size_t i = 0; i < POD_UID_SIZE; i++)
		if (in_cgroup[i] != wanted[i] && !(in_cgroup[i] == '_' && wanted[i] == '-'))
			return false;
	return true;
}

bool container_is_called(const char *container, const char *cgroup, const char *wanted)
{
	if (!*container)
		return false;
	/* kubectl shows an id as containerd://ID. */
	if (strstr(wanted, "://"))
		wanted = strstr(wanted, "://") + strlen("://");
	if (has_parts(container, wanted))
		return true;

	const char *id = container_find_id(cgroup), *pod = find_pod_uid(cgroup);
	size_t size = strlen(wanted);
	return (id && size >= SHORTEST_ID_PREFIX && !strncasecmp(id, wanted, size)) ||
	       (pod && is_same_uid(pod, wanted));
}

char *container_phrase(const char *container, const char *cgroup)
{
	if (container && *container)
		return alloc_printf("%s %s", container_is_unit(container) ? "unit" : "container",
				    container);
	return alloc_printf("cgroup %s", cgroup && *cgroup ? cgroup : "of the process");
}
