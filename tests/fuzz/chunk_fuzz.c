/* The chunk decoder, behind its checksum and its compression: a count, a span, and the columns. */
#include <zstd.h>

#include "format/model/batch.h"
#include "format/model/bytes.h"
#include "format/native/decoder.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { .at = data, .left = size };
	struct frame frame = { .event_count = cursor_le(&in, 2) };
	scoped(trace_info_free) struct trace_info info = { 0 };
	scoped(names_free) struct names names = { 0 };
	scoped(batch_free) struct batch batch = { 0 };
	scoped_free uint8_t *body = alloc_zeroed(ZSTD_compressBound(size), 1);
	struct decoder *decoder = decoder_create(&info, &names);
	struct error err;

	frame.last_time = cursor_le(&in, 8);
	frame.body_size = ZSTD_compress(body, ZSTD_compressBound(size), in.at, in.left, 1);
	if (decoder_run(decoder, &frame, body, &batch, &err) >= 0)
		vec_for_each(event, &batch.events)
			fuzz_touch(event, &info);
	decoder_destroy(decoder);
	return 0;
}
