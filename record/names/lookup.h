/*
 * Finds the file of a call that was given only a name, as the kernel did a moment ago. It reads
 * nothing but the kernel's caches, so a disk that hangs cannot stop the recorder.
 */
#pragma once

#include "format/model/info.h"
#include "record/names/paths.h"

struct lookup {
	struct paths *paths;
	const struct trace_info *info;
	bool takes_every_disk;
	uint32_t root_mount; /* the id of the mount of our own root */
	struct dict folders; /* those that were found lately */
	struct dict devices; /* what each filesystem is recorded under */
	uint64_t folders_since, devices_since;
};

struct found_file {
	bool is_placed;	 /* false if its mounts can no longer be read */
	uint32_t device; /* the number that its filesystem is recorded under, or 0 */
	uint32_t filesystem;
	const char *folder, *leaf; /* together its path; until the next lookup */
};

struct lookup_query {
	const struct named_call_record *call;
	const struct typed_name *name;
	const char *text;
	size_t cpu;
};

void lookup_init(struct lookup *lookup, struct paths *paths, const struct trace_info *info,
		 bool takes_every_disk);
void lookup_free(struct lookup *lookup);

struct found_file lookup_file(struct lookup *lookup, struct lookup_query query);
