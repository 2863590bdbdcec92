/* Each dialect of text, which the first byte picks, and the choice among them. */
#include "format/text/dialect.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct dialect *const dialects[] = {
		NULL,
		&blkparse_dialect,
		&ftrace_dialect,
		&iolog_dialect,
		&msr_dialect,
		&alibaba_dialect,
		&tencent_dialect,
		&systor_dialect,
		&cloudphysics_dialect,
		&cloudphysics_us_dialect,
		&biosnoop_dialect,
		&iosnoop_dialect,
		&disksim_dialects[0],
		&fio_latency_dialect,
	};

	if (size)
		fuzz_read_as(data + 1, size - 1, 0, dialects[*data % ARRAY_SIZE(dialects)]);
	return 0;
}
