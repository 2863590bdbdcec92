/* A device or file to replay on, and the checks that keep its data safe. */
#pragma once

#include "common/outfile.h"
#include "replay/options.h"

struct replay_target {
	const char *path;
	int fd;
	bool is_device;
	uint64_t start, size; /* of the range that may be used */
	uint64_t block_size;
	uint64_t largest_request, queue_depth; /* of a device; else very large */
	struct stat stat;
};

/* Close it even if this fails. */
int target_open(struct replay_target *target, const char *path, const struct options *options,
		const stat_vec *inputs, struct error *err);
void target_close(struct replay_target *target);
