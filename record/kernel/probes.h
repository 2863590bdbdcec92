/* Loading and attaching the BPF programs. */
#pragma once

#include "format/model/info.h"
#include "record/kernel/features.h"
#include "record/kernel/perf_tracepoints.h"
#include "record/kernel/rings.h"
#include "record/options.h"

struct bpf_link;
struct bpf_object;
struct bpf_program;

struct attached_program {
	struct bpf_link *link;
	int fd;
	unsigned kind; /* of the events it gives */
	uint64_t skips_seen;
};

struct probes {
	struct block_bpf *block;
	struct tracepoints_bpf *tracepoints;
	struct calls_bpf *calls;
	struct bpf_link *stuck_threads; /* one of `attached`, or NULL */
	bool has_waits;
	int fast_calls_fd; /* 0 when no calls are counted */
	struct settings settings;
	struct rings rings; /* none, without block events */
	struct perf_tracepoints perf;
	VEC(struct attached_program) attached;
};

/*
 * Attaches what the kernel allows, switched off. What it refuses goes to stderr and into `info`.
 * `types` are those of the filesystems on the recorded devices.
 */
int probes_attach(struct probes *probes, const struct options *options, const struct kernel *kernel,
		  const string_vec *types, struct trace_info *info, struct error *err);
void probes_free(struct probes *probes);

/* One switch for all programs, so that every kind of event starts and stops at the same moment. */
void probes_switch(struct probes *probes, bool on);

/* Makes a record of each thread that has waited for long. */
void probes_look_for_stuck(const struct probes *probes);

/* How often the kernel has skipped the program since the last call. */
uint64_t probes_new_skips(struct attached_program *program);

/* For the files that add programs. */

/* Makes an object that is not loaded yet use the block programs' rings and tables. */
void probes_share_maps(const struct probes *probes, struct bpf_object *object);

/* Takes what an attempt to attach gave. For NULL it returns the negative errno. */
int probes_keep_link(struct probes *probes, struct bpf_link *link,
		     const struct bpf_program *program, unsigned kind);

/* Keeps the first `count`. */
void probes_detach_after(struct probes *probes, size_t count);
