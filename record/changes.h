/* What the recorder itself does, as events of its trace. */
#pragma once

#include "format/native/writer.h"

/* For a trigger, `age` is how long ago its incident began. */
int write_change(struct writer *writer, enum change change, uint64_t age, const char *text,
		 struct error *err);
