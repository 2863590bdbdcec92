/* Compressed files and archives. Each is a layer around an input, which unpacks as it is read. */
#pragma once

#include "format/reading/input.h"

enum packer {
	PACKER_NONE,
	PACKER_GZIP,
	PACKER_OTHER, /* xz, zstd or bzip2 */
	PACKER_ARCHIVE,
};

/* Makes enough bytes available, and returns the `enum packer` that they begin with. */
int input_packer(struct input *input, struct error *err);

/* Before anything is consumed: from now on it gives the unpacked bytes. */
void input_unpack(struct input *input, enum packer packer);

struct member {
	const char *name; /* never NULL; the rest last until the next member */
	const char *hard_link, *symbolic_link;
	bool is_file;
};

/* For an archive: from now on it gives the bytes of its next member. False after the last. */
bool input_next_member(struct input *input, struct member *member);

/* A damaged or cut stream ends early. At the end, this says what was wrong; else it is NULL. */
const char *input_fault(const struct input *input);

/* Fails if a checksum has shown that what was read is not what was packed. */
int input_verify(const struct input *input, struct error *err);
