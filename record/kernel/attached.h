/* The BPF programs that are loaded and attached. */
#pragma once

#include "format/model/info.h"
#include "format/model/kinds.h"
#include "record/kernel/features.h"
#include "record/kernel/perf_tracepoints.h"
#include "record/kernel/rings.h"
#include "record/options.h"

struct bpf_link;
struct bpf_object;
struct bpf_program;

/* One of `recorded`. */
#define FILE_OPERATIONS "file operations"

struct attached_program {
	struct bpf_link *link; /* NULL while it rests */
	struct bpf_program *program;
	bool is_of_watch;
	int fd;
	unsigned kind; /* of the events it gives */
	bool is_spare; /* a later copy of the one before it; see bpf/core/turns.bpf.h */
	uint64_t skips_seen;
};

struct probes {
	struct bpf_object *block[MOST_COPIES], *tracepoints[MOST_COPIES], *calls[MOST_COPIES];
	bool is_portable;		/* see bpf/core/variant.h */
	struct bpf_link *stuck_threads; /* one of `attached`, or NULL */
	bool has_waits;
	bool may_meet_bios; /* some recorded device may take no requests */
	int fast_calls_fd;  /* 0 when no calls are counted */
	struct settings settings;
	struct rings rings; /* none, without block events */
	struct perf_tracepoints perf;
	VEC(struct attached_program) attached;
	string_vec recorded;		    /* what they give beside block events, in words */
	uint64_t skipped[EVENT_KIND_COUNT]; /* but for those that were reported as lost */
};

/* Takes what an attempt to attach gave. For NULL it returns the negative errno. */
int probes_keep_link(struct probes *probes, struct bpf_link *link, struct bpf_program *program,
		     unsigned kind, bool is_spare);

/* Keeps the first `count`. */
void probes_detach_after(struct probes *probes, size_t count);
