/* What a trace may ask of a reader. docs/format.md lists the same figures. */
#pragma once

#include "common/base.h"

#define LIMIT_CPUS 8192
#define LIMIT_DEVICES 8192
#define LIMIT_PARTITIONS 256
#define LIMIT_CLOCK_STEPS 4096
#define LIMIT_TRACEPOINTS 512
#define LIMIT_FILES 65536

#define LIMIT_CHUNK_EVENTS 8192
#define LIMIT_CHUNK_COLUMNS (4 * MIB) /* after decompression */
#define LIMIT_FRAME_BODY (8 * MIB)
#define LIMIT_TEXT 65535 /* a name, a path, a stack or a payload */

/*
 * The memory for reading a trace: mostly the chunks that cover one moment, and the distinct names.
 * Compression lets a small file ask for far more than a real one of its size does.
 */
#define LIMIT_MEMORY_BASE (256 * MIB)
#define LIMIT_MEMORY_PER_BYTE 256
#define LIMIT_MEMORY (4 * GIB)

static inline uint64_t memory_allowance(uint64_t bytes_read)
{
	return MIN(LIMIT_MEMORY_BASE + LIMIT_MEMORY_PER_BYTE * bytes_read, LIMIT_MEMORY);
}

/* Of a trace in text. */
#define LIMIT_LINE (64 * KIB)

/* What a compressed file or an archive may unpack to. Real traces stay below a hundred times. */
#define LIMIT_UNPACKED_BASE (256 * MIB)
#define LIMIT_UNPACKED_PER_BYTE 500

static inline uint64_t unpacking_allowance(uint64_t packed_bytes)
{
	return LIMIT_UNPACKED_BASE + LIMIT_UNPACKED_PER_BYTE * packed_bytes;
}
