/* From a bio to the file whose cached pages it carries. */
#pragma once

#include "bpf/core/kernel.h"

/* A tail page's second word is odd. It is its head's address, or in newer kernels a mask. */
static __always_inline struct page *head_of(struct page *page)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (__u64 *)page + 1);
	if (!(word & 1))
		return page;
	return POINTER(word >> 32 == 0xffffffff ? (__u64)page & word : word - 1);
}

static __always_inline struct address_space *mapping_of(const struct bio *bio)
{
	struct page *page = head_of(BPF_CORE_READ(bio, bi_io_vec, bv_page));

	return BPF_CORE_READ(page, mapping);
}
