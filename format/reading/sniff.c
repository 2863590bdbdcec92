#include "format/reading/sniff.h"

#include "format/reading/packing.h"
#include "format/reading/source.h"
#include "format/text/dialect.h"

#define MOST_LAYERS 3

static const struct source_format *const formats[CONTENT_OTHER + 1] = {
	[CONTENT_NATIVE] = &native_format,
	[CONTENT_CLASSIC] = &classic_format,
	[CONTENT_TEXT] = &text_format,
};

const struct source_format *format_of_content(enum content content)
{
	return formats[content];
}

static const struct signature {
	const char *bytes;
	const char *description;
} signatures[] = {
	{ "PERFILE2", "a perf.data file; print it with `perf script`, and give blktape that text" },
	{ "\x17\x08\x44tracing",
	  "a trace-cmd file; print it with `trace-cmd report`, and give blktape that text" },
	{ "\xff\xfe", "text in UTF-16; save it as UTF-8" },
	{ "\xfe\xff", "text in UTF-16; save it as UTF-8" },
};

const char *sniff_other_form(const struct input *input)
{
	for (const struct signature *known = signatures;
	     known < signatures + ARRAY_SIZE(signatures); known++) {
		size_t length = strlen(known->bytes);

		if (length <= input_available(input) &&
		    !memcmp(input_data(input), known->bytes, length))
			return known->description;
	}
	return NULL;
}

int sniff_as_it_is(struct input *input, const struct dialect **dialect, struct error *err)
{
	TRY(input_want(input, 8, err));
	if (!input_available(input))
		return CONTENT_EMPTY;
	for (int content = CONTENT_NATIVE; content <= CONTENT_CLASSIC; content++)
		if (formats[content]->recognises(input_data(input), input_available(input)))
			return content;

	int packer = input_packer(input, err);
	TRY(packer);
	if (packer)
		return CONTENT_ARCHIVE;

	const char *description = sniff_other_form(input);
	if (description) {
		error_set(err, "%s is %s", input->path, description);
		return CONTENT_OTHER;
	}
	if (*dialect)
		return CONTENT_TEXT;

	int is_alike = dialect_recognise(input, dialect, err);
	TRY(is_alike);
	if (*dialect)
		return CONTENT_TEXT;
	return is_alike ? CONTENT_UNSURE : CONTENT_OTHER;
}

int sniff(struct input *input, const struct dialect **dialect, struct error *err)
{
	for (int layers = 0; layers <= MOST_LAYERS; layers++) {
		int content = sniff_as_it_is(input, dialect, err);

		if (content >= 0 && content != CONTENT_ARCHIVE && !formats[content] &&
		    input_fault(input)) {
			error_set(err, "%s %s", input->path, input_fault(input));
			return CONTENT_OTHER;
		}
		if (content != CONTENT_ARCHIVE)
			return content;

		int packer = input_packer(input, err);
		TRY(packer);
		input_unpack(input, packer);
		if (packer == PACKER_ARCHIVE)
			return CONTENT_ARCHIVE;
	}
	error_set(err, "%s is compressed many times over; unpack it first", input->path);
	return CONTENT_OTHER;
}
