#include "format/reading/sniff.h"

#include "format/reading/source.h"

#define LOOK_AHEAD 512
#define BLKPARSE_TEXT                                                                              \
	"[0-9]+,[0-9]+[ \t]+[0-9]+[ \t]+[0-9]+[ \t]+[0-9]+\\.[0-9]{9}[ \t]|"                       \
	"Input file .* added|Reads Queued:"

static const struct source_format *const formats[CONTENT_OTHER + 1] = {
	[CONTENT_NATIVE] = &native_format,
	[CONTENT_CLASSIC] = &classic_format,
};

const struct source_format *format_of_content(enum content content)
{
	return formats[content];
}

static const struct signature {
	size_t offset;
	const char *bytes;
	const char *description;
} signatures[] = {
	{ 0, "\x1f\x8b", "gzip-compressed; unpack it with gunzip, or pipe it through zcat" },
	{ 0,
	  "\xfd"
	  "7zXZ",
	  "xz-compressed; unpack it with unxz, or pipe it through xzcat" },
	{ 0, "\x28\xb5\x2f\xfd",
	  "zstd-compressed; unpack it with unzstd, or pipe it through zstdcat" },
	{ 0, "BZh", "bzip2-compressed; unpack it with bunzip2, or pipe it through bzcat" },
	{ 0, "PK\x03\x04", "a zip archive; unpack it with unzip" },
	{ 257, "ustar", "a tar archive; unpack it with tar -xf" },
	{ 0, "PERFILE2", "a perf.data file; read it with perf script" },
	{ 0, "\x17\x08\x44tracing", "a trace-cmd file; read it with trace-cmd report" },
	{ 0, "fio version", "a fio iolog; replay it with fio --read_iolog" },
};

static const char *describe(const uint8_t *data, size_t size)
{
	for (const struct signature *known = signatures;
	     known < signatures + ARRAY_SIZE(signatures); known++) {
		size_t length = strlen(known->bytes);

		if (known->offset + length <= size &&
		    !memcmp(data + known->offset, known->bytes, length))
			return known->description;
	}

	scoped_free char *text = allocated(strndup((const char *)data, size));

	if (text_matches(text, BLKPARSE_TEXT))
		return "blkparse text; name the binary files it was printed from";
	return "not a blktape or blktrace trace";
}

int sniff(struct input *input, struct error *err)
{
	TRY(input_want(input, 8, err));

	const uint8_t *data = input_data(input);
	size_t size = input_available(input);

	if (!size)
		return CONTENT_EMPTY;
	for (int content = 0; content < CONTENT_OTHER; content++)
		if (formats[content] && formats[content]->recognises(data, size))
			return content;

	TRY(input_want(input, LOOK_AHEAD, err));
	error_set(err, "%s is %s", input->path,
		  describe(input_data(input), MIN(input_available(input), LOOK_AHEAD)));
	return CONTENT_OTHER;
}
