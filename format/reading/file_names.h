/* The names of a trace's files: making them, and taking them apart. */
#pragma once

#include "format/reading/terms.h"

/* What "BASE.blktrace.CPU", "BASE.blktape.CPU", "BASE.blktape.host" or "BASE.blktape.segN" says. */
struct member_name {
	enum content family; /* CONTENT_OTHER for any other name */
	size_t base_size;
	unsigned stream;
	uint64_t segment; /* 0 for none */
};

/* To free: the path without a closing ".gz" or the like. */
char *name_without_packer(const char *path);

/* Such an ending may follow the rest. */
struct member_name member_name_parse(const char *path);

/* "BASE.blktape.3", "BASE.blktape.host" or "BASE.blktape", to free. */
char *member_path(const char *base, unsigned stream);
char *member_segment_path(const char *base, uint64_t segment);

/* `name` without a closing ".blktape", to free. */
char *member_base(const char *name);
