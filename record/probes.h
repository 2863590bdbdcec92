/* Loading and attaching the BPF programs. */
#pragma once

#include "format/info.h"
#include "record/kernel.h"
#include "record/options.h"
#include "record/rings.h"

struct attached_program {
	struct bpf_link *link;
	int fd;
	unsigned kind; /* of the events it gives */
	uint64_t skips_seen;
};

struct probes {
	struct block_bpf *block;
	struct rings rings;
	VEC(struct attached_program) attached;
};

/* Attaches what the kernel allows, switched off. What it refuses goes to stderr and into `info`. */
int probes_attach(struct probes *probes, const struct options *options, const struct kernel *kernel,
		  struct trace_info *info, struct error *err);
void probes_free(struct probes *probes);

/* One switch for all programs, so that every kind of event starts and stops at the same moment. */
void probes_switch(struct probes *probes, bool on);

/* How often the kernel has skipped the program since the last call. */
uint64_t probes_new_skips(struct attached_program *program);
