#include "format/reading/packing.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <zlib.h>

#include "format/model/limits.h"

#define TAR_BLOCK 512
#define TAR_SUM_AT 148
#define TAR_SUM_SIZE 8

/* A read of libarchive's that meets damage gives nothing, not even what came before it. */
#define LARGEST_READ (4 * KIB)

struct packing {
	enum packer packer;
	struct input packed;
	/* Made at the first read. libarchive would not check gzip's checksum. */
	struct archive *archive;
	z_stream *gzip;
	uint64_t unpacked;
	char *fault; /* NULL while all is well */
	bool has_ended, fails_checksum;
};

static const struct mark {
	const char *bytes;
	enum packer packer;
} marks[] = {
	{ "\x1f\x8b", PACKER_GZIP },
	{ "\xfd\x37zXZ", PACKER_OTHER },
	{ "\x28\xb5\x2f\xfd", PACKER_OTHER }, /* zstd */
	{ "\x50\x2a\x4d\x18", PACKER_OTHER }, /* zstd, as pzstd begins it */
	{ "BZh", PACKER_OTHER },
	{ "PK\x03\x04", PACKER_ARCHIVE },
};

/* The oldest kind has no mark, but each has the sum of its header. */
static bool is_tar(const uint8_t *header)
{
	char stated[TAR_SUM_SIZE + 1] = "";
	unsigned long sum = 0;

	memcpy(stated, header + TAR_SUM_AT, TAR_SUM_SIZE);
	for (int at = 0; at < TAR_BLOCK; at++)
		sum += at >= TAR_SUM_AT && at < TAR_SUM_AT + TAR_SUM_SIZE ? ' ' : header[at];
	return memchr(header, '\0', TAR_BLOCK) && strtoul(stated, NULL, 8) == sum;
}

int input_packer(struct input *input, struct error *err)
{
	TRY(input_want(input, TAR_BLOCK, err));
	for (const struct mark *mark = marks; mark < marks + ARRAY_SIZE(marks); mark++) {
		size_t size = strlen(mark->bytes);

		if (size <= input_available(input) && !memcmp(input_data(input), mark->bytes, size))
			return mark->packer;
	}
	return input_available(input) >= TAR_BLOCK && is_tar(input_data(input)) ? PACKER_ARCHIVE
										: PACKER_NONE;
}

static void note_fault(struct packing *packing, const char *reason)
{
	packing->has_ended = true;
	packing->fails_checksum |= reason && (strstr(reason, "CRC") || strstr(reason, " check"));
	if (!packing->fault)
		packing->fault = alloc_printf("cannot be unpacked to its end (%s)",
					      reason && *reason ? reason : "it is cut short");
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

static void open_archive(struct packing *packing)
{
	struct archive *archive = packing->archive = allocated(archive_read_new());

	/* Only these: libarchive would run other programs for the rest. */
	if (packing->packer == PACKER_ARCHIVE) {
		archive_read_support_format_tar(archive);
		archive_read_support_format_zip(archive);
	} else {
		archive_read_support_filter_xz(archive);
		archive_read_support_filter_zstd(archive);
		archive_read_support_filter_bzip2(archive);
		archive_read_support_format_raw(archive);
		archive_read_support_format_empty(archive);
	}
	if (archive_read_open(archive, &packing->packed, NULL, give_packed, NULL) != ARCHIVE_OK)
		note_fault(packing, archive_error_string(archive));
}

static bool read_header(struct packing *packing, struct member *member)
{
	struct archive_entry *entry;
	int result = archive_read_next_header(packing->archive, &entry);

	if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
		packing->has_ended = true;
		if (result != ARCHIVE_EOF)
			note_fault(packing, archive_error_string(packing->archive));
		return false;
	}

	const char *name = archive_entry_pathname(entry);
	*member = (struct member){ .name = name ? name : "(a name that cannot be decoded)",
				   .hard_link = archive_entry_hardlink(entry),
				   .symbolic_link = archive_entry_symlink(entry),
				   .is_file = archive_entry_filetype(entry) == AE_IFREG };
	return true;
}

/* libarchive drops a name that the locale cannot write. */
static bool next_header(struct packing *packing, struct member *member)
{
	if (!packing->archive && !packing->has_ended)
		open_archive(packing);
	if (packing->has_ended)
		return false;

	locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	locale_t own = uselocale(unicode);
	bool has_member = read_header(packing, member);

	uselocale(own);
	if (unicode)
		freelocale(unicode);
	return has_member;
}

bool input_next_member(struct input *input, struct member *member)
{
	struct packing *packing = input->packing;
	struct error err;

	input_seek(input, 0);
	input->at_end = !next_header(packing, member);
	/* A tar's end mark comes before the checksum of what compresses it. */
	if (input->at_end && packing->packed.packing && input_skip_rest(&packing->packed, &err) < 0)
		note_fault(packing, err.text);
	return !input->at_end;
}

static ssize_t read_by_libarchive(struct packing *packing, void *place, size_t size)
{
	if (!packing->archive && !next_header(packing, &(struct member){ 0 }))
		return 0;

	la_ssize_t got = archive_read_data(packing->archive, place, MIN(size, LARGEST_READ));
	if (got < 0)
		note_fault(packing, archive_error_string(packing->archive));
	return MAX(got, 0);
}

/* Files of gzip may be joined, and a tape pads them with zeroes. */
static int find_next_gzip(struct packing *packing, struct error *err)
{
	struct input *packed = &packing->packed;

	for (;; input_consume(packed, 1)) {
		TRY(input_want(packed, 1, err));
		packing->has_ended = !input_available(packed);
		if (packing->has_ended || *input_data(packed))
			return 0;
	}
}

static ssize_t read_gzip(struct packing *packing, void *place, size_t size, struct error *err)
{
	struct input *packed = &packing->packed;
	z_stream *gzip = packing->gzip;

	if (!gzip) {
		gzip = packing->gzip = alloc_one(z_stream);
		allocated(inflateInit2(gzip, 16 + MAX_WBITS) == Z_OK ? gzip : NULL);
	}
	gzip->next_out = place;
	gzip->avail_out = MIN(size, UINT32_MAX);
	while (gzip->next_out == place && !packing->has_ended) {
		TRY(input_want(packed, 1, err));
		gzip->next_in = (Bytef *)input_data(packed);
		gzip->avail_in = MIN(input_available(packed), UINT32_MAX);

		int result = inflate(gzip, Z_NO_FLUSH);
		input_consume(packed, gzip->next_in - input_data(packed));
		if (result == Z_STREAM_END) {
			inflateReset(gzip);
			TRY(find_next_gzip(packing, err));
		} else if (result != Z_OK) {
			/* Other data after a whole stream says nothing against that. */
			note_fault(packing, gzip->msg && strstr(gzip->msg, "header")
						    ? "other data follows it"
						    : gzip->msg);
		}
	}
	return gzip->next_out - (Bytef *)place;
}

static int verify(const struct packing *packing, struct error *err)
{
	if (!packing->fails_checksum)
		return input_verify(&packing->packed, err);
	return fail(err, EBADMSG,
		    "%s fails its checksum, so any part of it may have changed; get another copy, "
		    "or unpack it yourself to read it as it is",
		    packing->packed.path);
}

int input_verify(const struct input *input, struct error *err)
{
	return input->packing ? verify(input->packing, err) : 0;
}

static ssize_t packing_read(struct packing *packing, void *place, size_t size, struct error *err)
{
	ssize_t got = 0;

	if (!packing->has_ended)
		got = packing->packer == PACKER_GZIP ? read_gzip(packing, place, size, err)
						     : read_by_libarchive(packing, place, size);
	if (got < 0)
		return got;
	TRY(verify(packing, err));
	packing->unpacked += got;
	if (packing->unpacked > unpacking_allowance(input_unwrapped(&packing->packed)->offset))
		return fail(err, E2BIG,
			    "%s unpacks to over %d times its size, which is the limit; if you "
			    "trust it, unpack it first",
			    packing->packed.path, LIMIT_UNPACKED_PER_BYTE);
	return got;
}

const char *input_fault(const struct input *input)
{
	if (!input->packing)
		return NULL;

	const char *below = input_fault(&input->packing->packed);
	return below ? below : input->packing->fault;
}

static void packing_rest(struct packing *packing)
{
	if (packing->gzip)
		inflateEnd(packing->gzip);
	free(packing->gzip);
	archive_read_free(packing->archive);
	packing->gzip = NULL;
	packing->archive = NULL;
	packing->has_ended = true;
	input_rest(&packing->packed);
}

static void packing_rewind(struct packing *packing)
{
	free(packing->fault);
	*packing = (struct packing){ .packer = packing->packer, .packed = packing->packed };
	input_rewind(&packing->packed);
}

static void packing_open_again(const struct packing *packing, struct input *copy)
{
	input_open_again(&packing->packed, copy);
	input_unpack(copy, packing->packer);
}

static void packing_close(struct packing *packing)
{
	packing_rest(packing);
	input_close(&packing->packed);
	free(packing->fault);
	free(packing);
}

static const struct unpacker unpacker = { packing_read, packing_rest, packing_rewind,
					  packing_open_again, packing_close };

void input_unpack(struct input *input, enum packer packer)
{
	struct packing *packing = alloc_one(struct packing);

	*packing = (struct packing){ .packer = packer, .packed = *input };
	*input = (struct input){ .path = alloc_string(input->path),
				 .packing = packing,
				 .unpacker = &unpacker,
				 .packed = &packing->packed,
				 .stat = input->stat,
				 .is_stdin = input->is_stdin,
				 .is_stream = input->is_stream };
	vec_reserve(&input->buffer, 1);
	/* Like a pipe, it cannot seek, and its size says nothing. */
	input->stat.st_mode = S_IFIFO;
}
