#include "record/names/packed_texts.h"

#include <zstd.h>

/* Each block also holds the start of the next, so that no text spans two. */
#define BLOCK (16 * KIB)
#define STORED (BLOCK + PACKED_TEXT_LIMIT)

uint64_t packed_texts_add(struct packed_texts *texts, int fd, uint64_t offset, uint64_t size,
			  size_t budget)
{
	uint64_t place = texts->block_ends.count * BLOCK;
	ZSTD_CCtx *compressor = allocated(ZSTD_createCCtx());
	byte_vec *packed = &texts->packed;
	char plain[STORED];

	for (uint64_t done = 0; done < size && packed->count < budget; done += BLOCK) {
		ssize_t got = pread(fd, plain, MIN(size - done, STORED), (off_t)(offset + done));

		if (got <= 0)
			break;
		vec_reserve(packed, packed->count + ZSTD_COMPRESSBOUND(STORED));
		packed->count += ZSTD_compressCCtx(compressor, packed->at + packed->count,
						   ZSTD_COMPRESSBOUND(STORED), plain, got, 1);
		*vec_add(&texts->block_ends) = packed->count;
	}
	ZSTD_freeCCtx(compressor);
	return place;
}

const char *packed_texts_find(const struct packed_texts *texts, uint64_t place)
{
	static char plain[STORED + 1];
	uint64_t block = place / BLOCK;

	if (block >= texts->block_ends.count)
		return NULL;

	uint32_t start = block ? texts->block_ends.at[block - 1] : 0;
	size_t size = ZSTD_decompress(plain, STORED, texts->packed.at + start,
				      texts->block_ends.at[block] - start);
	char *text = plain + place % BLOCK;

	if (ZSTD_isError(size) || place % BLOCK >= size)
		return NULL;
	plain[size] = '\0';
	text[MIN(strcspn(text, "\n"), PACKED_TEXT_LIMIT)] = '\0';
	return *text ? text : NULL;
}

void packed_texts_free(struct packed_texts *texts)
{
	vec_free(&texts->packed);
	vec_free(&texts->block_ends);
}
