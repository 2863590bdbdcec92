#include "format/model/containers.h"

#define HEX_DIGITS "0123456789abcdef"
#define SHORT_ID_SIZE 12
#define SHORTEST_ID_PREFIX 4
#define POD_UID_SIZE 36
#define STATIC_POD_UID_SIZE 32 /* a hash of its manifest */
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

static size_t size_of_uid(const char *uid)
{
	return strspn(uid, HEX_DIGITS "-_");
}

/* Kubernetes calls a pod's cgroup podUID, or kubepods-CLASS-podUID.slice with "_" for "-". */
static const char *find_pod_uid(const char *cgroup)
{
	for (const char *at = strstr(cgroup, "kubepods"); at && (at = strstr(at + 1, "pod"));) {
		const char *uid = at + strlen("pod");

		if (size_of_uid(uid) == POD_UID_SIZE || size_of_uid(uid) == STATIC_POD_UID_SIZE)
			return uid;
	}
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

/* systemd writes a dash in a name as \x2d. */
static const char *unescaped(struct names *names, const char *name, size_t size)
{
	static const char dash[] = "\\x2d";
	scoped_free char *plain = allocated(strndup(name, size));

	for (char *at = plain; (at = strstr(at, dash));) {
		*at++ = '-';
		memmove(at, at + strlen(dash) - 1, strlen(at + strlen(dash) - 1) + 1);
	}
	return names_text(names, plain, strlen(plain));
}

/* NULL unless the path goes on with a container's name, as its runtime puts it there. */
static const char *name_at(struct names *names, const char *path, bool is_top)
{
	static const struct {
		const char *before, *after;
		bool only_at_top;
	} forms[] = {
		{ "lxc.payload.", "", false },
		{ "lxc.payload/", "", false },
		{ "lxc/", "", true },
		{ "runc-", ".scope", false },
		{ "crun-", ".scope", false },
		{ "systemd-nspawn@", ".service", false },
		{ "machine.slice/machine-", ".scope", false },
	};

	/* A virtual machine has no units that could be taken for the host's. */
	if (!strncmp(path, "machine.slice/machine-qemu", strlen("machine.slice/machine-qemu")))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t before = strlen(forms[i].before), after = strlen(forms[i].after);

		if (strncmp(path, forms[i].before, before) != 0 ||
		    (forms[i].only_at_top && !is_top))
			continue;

		size_t size = strcspn(path + before, "/");
		if (size > after && text_ends_with(path + before, size, forms[i].after))
			return unescaped(names, path + before, size - after);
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
		const char *named = name_at(names, part, part <= cgroup + 1);

		if (named)
			return named;
		/* nspawn puts all that runs in a container below this. */
		if (*unit && size == strlen("payload") && !strncmp(part, "payload", size))
			return unescaped(names, unit, strrchr(unit, '.') - unit);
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
	if (strlen(wanted) != size_of_uid(in_cgroup))
		return false;
	for (size_t i = 0; wanted[i]; i++)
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
