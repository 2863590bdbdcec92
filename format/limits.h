/* What a trace may ask of a reader. docs/format.md lists the same figures. */
#pragma once

#include "common/base.h"

#define LIMIT_CPUS 8192
#define LIMIT_DEVICES 4096
#define LIMIT_FILES 65536

#define LIMIT_CHUNK_EVENTS 8192
#define LIMIT_CHUNK_COLUMNS (4 * MIB) /* after decompression */
#define LIMIT_FRAME_BODY (8 * MIB)
#define LIMIT_TEXT 65535 /* a name, a path, a stack or a payload */

/* Distinct tasks, paths and stacks, which a reader keeps until it closes. */
#define LIMIT_NAMES_MEMORY GIB

/* Chunks that cover the same moment, which a reader must hold together. */
#define LIMIT_MERGE_MEMORY (2 * GIB)
