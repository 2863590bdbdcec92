/* What a new trace takes the place of. A name alone never makes a file a part of the old one. */
#pragma once

#include "common/error.h"
#include "common/vec.h"
#include "format/reading/file_names.h"

/* Adds the files of the trace that is called `base` now. */
void replacing_find(const char *base, enum content family, string_vec *paths);

/* Fails if the new set needs the name of a file that is not among those `replaced`. */
int replacing_check(const char *path, const string_vec *replaced, struct error *err);
