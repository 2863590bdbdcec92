#include "format/reading/packing.h"

#include <archive.h>
#include <archive_entry.h>

#include "format/model/limits.h"

#define TAR_MARK_OFFSET 257

/* A read that meets damage gives nothing, not even what came before it. */
#define LARGEST_READ (4 * KIB)

struct packing {
	struct input packed;
	struct archive *archive;
	struct archive_entry *entry;
	uint64_t unpacked;
	struct error fault; /* empty while all is well */
};

static const struct mark {
	size_t offset;
	const char *bytes;
} marks[] = {
	{ 0, "\x1f\x8b" },	   /* gzip */
	{ 0, "\xfd\x37zXZ" },	   /* xz */
	{ 0, "\x28\xb5\x2f\xfd" }, /* zstd */
	{ 0, "\x50\x2a\x4d\x18" }, /* zstd, as pzstd begins it */
	{ 0, "BZh" },		   /* bzip2 */
	{ 0, "PK\x03\x04" },	   /* zip */
	{ TAR_MARK_OFFSET, "ustar" },
};

int input_is_packed(struct input *input, struct error *err)
{
	TRY(input_want(input, 2 * (size_t)TAR_MARK_OFFSET, err));
	for (const struct mark *mark = marks; mark < marks + ARRAY_SIZE(marks); mark++) {
		size_t size = strlen(mark->bytes);

		if (mark->offset + size <= input_available(input) &&
		    !memcmp(input_data(input) + mark->offset, mark->bytes, size))
			return true;
	}
	return false;
}

static la_ssize_t give_packed(struct archive *archive, void *context, const void **data)
{
	struct input *packed = context;
	struct error err;

	if (input_want(packed, 1, &err) < 0) {
		archive_set_error(archive, EIO, "%s", err.text);
		return ARCHIVE_FATAL;
	}

	size_t size = input_available(packed);
	*data = input_data(packed);
	input_consume(packed, size);
	return (la_ssize_t)size;
}

static void note_fault(struct packing *packing)
{
	const char *reason = archive_error_string(packing->archive);

	if (!*packing->fault.text)
		error_set(&packing->fault, "cannot be unpacked to its end (%s)",
			  reason && *reason ? reason : "it is cut short");
}

bool input_next_member(struct input *input)
{
	struct packing *packing = input->packing;
	int result = archive_read_next_header(packing->archive, &packing->entry);

	input->offset = input->buffer.count = input->start = 0;
	input->at_end = result != ARCHIVE_OK && result != ARCHIVE_WARN;
	if (input->at_end)
		packing->entry = NULL;
	if (input->at_end && result != ARCHIVE_EOF)
		note_fault(packing);
	return !input->at_end;
}

int input_unpack(struct input *input, struct error *err)
{
	struct packing *packing = alloc_one(struct packing);
	struct archive *archive = packing->archive = allocated(archive_read_new());

	packing->packed = *input;
	input->path = alloc_string(input->path);
	input->packing = packing;
	input->buffer = (byte_vec){ 0 };
	vec_reserve(&input->buffer, 1);
	/* Like a pipe, it cannot seek, and its size says nothing. */
	input->stat.st_mode = S_IFIFO;

	/* Only these: libarchive would run other programs for the rest. */
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_format_tar(archive);
	archive_read_support_format_zip(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);
	if (archive_read_open(archive, &packing->packed, NULL, give_packed, NULL) != ARCHIVE_OK)
		note_fault(packing);
	else
		input_next_member(input);
	if (input_fault(input))
		return fail(err, EBADMSG, "%s %s", input->path, input_fault(input));
	return archive_format(archive) != ARCHIVE_FORMAT_RAW &&
	       archive_format(archive) != ARCHIVE_FORMAT_EMPTY;
}

const char *input_member(const struct input *input)
{
	struct archive_entry *entry = input->packing->entry;

	return entry && archive_entry_filetype(entry) == AE_IFREG ? archive_entry_pathname(entry)
								  : NULL;
}

const char *input_fault(const struct input *input)
{
	if (!input->packing)
		return NULL;
	return *input->packing->fault.text ? input->packing->fault.text
					   : input_fault(&input->packing->packed);
}

ssize_t packing_read(struct packing *packing, void *place, size_t size, struct error *err)
{
	la_ssize_t got = archive_read_data(packing->archive, place, MIN(size, LARGEST_READ));

	if (got < 0) {
		note_fault(packing);
		return 0;
	}
	packing->unpacked += got;
	if (packing->unpacked > unpacking_allowance(packing->packed.offset))
		return fail(err, E2BIG,
			    "%s unpacks to over %d times its size, which is the limit; if you "
			    "trust it, unpack it first",
			    packing->packed.path, LIMIT_UNPACKED_PER_BYTE);
	return got;
}

void packing_close(struct packing *packing)
{
	archive_read_free(packing->archive);
	input_close(&packing->packed);
	free(packing);
}
