/* The reader of our files: as they are, and with their checksums mended. */
#include "format/model/bytes.h"
#include "format/native/frame.h"
#include "tests/fuzz/fuzz.h"

#define BODY_CHECKSUM_AT (FRAME_HEADER_SIZE - 8)
#define HEADER_CHECKSUM_AT (FRAME_HEADER_SIZE - 4)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(bytes_free) byte_vec mended = { 0 };
	uint64_t latest = 0;

	fuzz_read(data, size, 0);
	bytes_append(&mended, data, size);
	for (size_t at = 0, body; at + FRAME_HEADER_SIZE <= size; at += FRAME_HEADER_SIZE + body) {
		uint8_t *header = mended.at + at;

		body = MIN(load_le(header + 8, 4), size - at - FRAME_HEADER_SIZE);
		latest = MAX(latest, load_le(header + 24, 8));
		store_le(header + BODY_CHECKSUM_AT,
			 frame_checksum(header + FRAME_HEADER_SIZE, body), 4);
		store_le(header + HEADER_CHECKSUM_AT, frame_checksum(header, HEADER_CHECKSUM_AT),
			 4);
	}
	fuzz_read(mended.at, size, 0);
	fuzz_read(mended.at, size, latest);
	return 0;
}
