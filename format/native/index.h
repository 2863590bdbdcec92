/* What the files' indexes allow. These are operations of struct source_format. */
#pragma once

#include "format/reading/source.h"

void index_seek(struct trace *trace, uint64_t *time, uint64_t earliest);
void index_find_cuts(const struct trace *trace, unsigned stretches, u64_vec *cuts);

/* Without an index, that may be never. */
uint64_t index_outlasting_end(const struct trace *trace, uint64_t time);
