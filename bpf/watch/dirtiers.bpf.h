/* Who last dirtied each file, for whom its writeback then counts. */
#pragma once

#include "bpf/core/pages.bpf.h"
#include "bpf/watch/tables.bpf.h"

#define DIRTIER_BITS 15

/* Each takes the place of any other with the same hash. */
struct dirtier {
	__u64 mapping;
	struct task_stamp task;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct dirtier);
	__uint(max_entries, 1 << DIRTIER_BITS);
} watch_dirtiers SEC(".maps");

static __always_inline struct dirtier *place_of_dirtier(__u64 mapping)
{
	return bpf_map_lookup_elem(&watch_dirtiers, &(__u32){ mapping * 0x9e3779b97f4a7c15ull >>
							      (64 - DIRTIER_BITS) });
}

/* NULL unless it writes the cached pages of a file. */
static __always_inline const struct task_stamp *dirtier_of(const struct bio *bio)
{
	__u64 mapping = (bio->bi_opf & (OPF_OP_MASK | OPF_META)) == OP_WRITE && bio->bi_iter.bi_size
				? (__u64)mapping_of(bio)
				: 0;
	const struct dirtier *dirtier = mapping ? place_of_dirtier(mapping) : NULL;

	return dirtier && dirtier->mapping == mapping ? &dirtier->task : NULL;
}

/* Before Linux 5.16 it was writeback_dirty_page, with the mapping in the same place. */
SEC("tp_btf/writeback_dirty_folio")
int BPF_PROG(watch_dirty, void *folio, struct address_space *mapping)
{
	struct task_struct *task = current_task();
	struct dirtier *dirtier = mapping ? place_of_dirtier(address_of(mapping)) : NULL;

	/* Writeback itself dirties again what it cannot write yet. */
	if (!dirtier || READ(task, flags) & PF_KTHREAD ||
	    (mapping->host->i_mode & FILE_TYPE_MASK) != FILE_TYPE_REGULAR)
		return 0;
	if (dirtier->mapping != address_of(mapping) ||
	    dirtier->task.tid != (__u32)READ(task, pid)) {
		stamp_task(&dirtier->task, task);
		if (READ(task, flags) & PF_IO_WORKER)
			BPF_CORE_READ_INTO(&dirtier->task.comm, task, group_leader, comm);
		dirtier->mapping = address_of(mapping);
	}
	return 0;
}
