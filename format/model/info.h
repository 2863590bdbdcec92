/* What a trace says about itself: its header, and the end mark of each file. */
#pragma once

#include "common/dict.h"
#include "format/model/fields.h"

#define FORMAT_VERSION 1

/* A file holds one CPU's events, the host's (NO_CPU), or all of them. */
#define STREAM_ALL 0xfffeu

/* The kernel hands its minors to any disk or partition that needs one. */
#define EXTENDED_MAJOR 259

static inline uint32_t device_number(uint32_t major, uint32_t minor)
{
	return major << 20 | minor;
}

static inline uint32_t device_major(uint64_t number)
{
	return (uint32_t)number >> 20;
}

static inline uint32_t device_minor(uint64_t number)
{
	return number & 0xfffff;
}

struct partition_info {
	char *name;
	uint64_t number, start_sector, sectors;
};

/* Texts are NULL and numbers 0 where the trace does not say. */
struct device_info {
	uint64_t number;
	uint64_t generation; /* how many devices had the number before it, in this recording */
	char *name;	     /* never NULL in a reader: "MAJOR,MINOR" when there is no better */
	char *label;	     /* a device-mapper name */
	char *model;
	uint64_t sectors;
	uint64_t disk;	       /* for a partition, its disk's number */
	uint64_t start_sector; /* for a partition */
	u64_vec lower;	       /* the devices it is stacked on */
	uint64_t backing;      /* for a loop device, the one that its file is on */
	VEC(struct partition_info) partitions;
	char *scheduler;
	char *write_cache;
	uint64_t block_size, max_request_kb, queue_requests, read_ahead_kb, rotational;
	uint64_t hardware_depth; /* how many requests it takes at once, on one queue */
};

/* What tells a device from every other in its trace. */
static inline uint64_t device_key(const struct device_info *device)
{
	return device->generation << 32 | device->number;
}

/* What people call it. */
static inline const char *device_title(const struct device_info *device)
{
	return device->label && *device->label ? device->label : device->name;
}

static inline bool device_is_bcache(const struct device_info *device)
{
	return !strncmp(device->name, "bcache", strlen("bcache"));
}

enum stacks {
	STACKS_NONE,
	STACKS_KERNEL,
	STACKS_USER, /* as well */
};

/* What a trace holds, beyond the block events that every trace has. */
enum holding {
	HOLDS_DECLARATION = 1 << 0, /* without it, the other bits are derived; see contents.h */
	HOLDS_COMPLETIONS = 1 << 1,
	HOLDS_LOSSES = 1 << 2, /* every loss is an event, so without one nothing is missing */
	HOLDS_CGROUPS = 1 << 3,
	HOLDS_PATHS = 1 << 4,
	HOLDS_WAITS = 1 << 5,
	HOLDS_ONLY_REQUESTS = 1 << 6, /* and no Q events */
	HOLDS_NO_TASKS = 1 << 7,
	HOLDS_LIGHT_REQUESTS = 1 << 8, /* an EVENT_REQUEST for each, in place of its bios' events */
	HOLDS_NO_OFFSETS = 1 << 9,
	HOLDS_SUMS = 1 << 10,	 /* of all requests and waits; single ones are only its detail */
	HOLDS_HISTORY = 1 << 11, /* whose segments need no end mark */
	HOLDS_ALL_KNOWN = 2 * HOLDS_HISTORY - 1,
};

/* The operations that were recorded on one type of filesystem. */
struct recorded_operations {
	char *filesystem;
	char *method; /* "fentry", "kprobes" or "tracepoints" */
	u64_vec kinds;
	uint64_t minimum; /* shorter ones were only counted, apart from syncs */
};

/* What a trace lacks because a probe was unavailable. */
enum gap_topic {
	GAP_OTHER,
	GAP_OPERATIONS,
	GAP_TASK_IO, /* the samples number their tasks otherwise than the block events do */
	GAP_LAYER,   /* a device above, below or beside a recorded one */
};

struct unavailable_probe {
	char *name, *reason;
	uint64_t topic; /* an enum gap_topic */
};

struct tracepoint_info {
	char *system, *name;
	char *format; /* tracefs's description */
};

typedef VEC(struct device_info) device_vec;

struct trace_info {
	uint64_t version;
	uint64_t stream;
	uint64_t segment; /* from 1, in a recording that rotates */
	uint64_t save;	  /* the number in its name, if a flight recorder wrote this very file */
	char *id;	  /* the same in every file of a recording */
	char *source;	  /* "bpf" or "blktrace" */
	char *writer;
	char *host, *kernel, *machine, *boot_id;
	char *options;
	char *objectives;     /* with commas between them, or NULL */
	char *idle_name;      /* what blkparse would call thread 0 in a classic trace */
	uint64_t action_mask; /* 0 when every action was recorded */
	uint64_t is_filtered; /* a conversion kept only the I/O of some owners or operations */
	uint64_t holds;	      /* of enum holding */
	VEC(struct recorded_operations) operations;
	/* The method and minimum once more, where version 0.1.0 looks for them. */
	char *ext4_probes;
	uint64_t ext4_threshold;
	uint64_t stacks;		   /* an enum stacks */
	uint64_t start_time;		   /* monotonic; 0 when unknown */
	uint64_t anchor_time, anchor_wall; /* one moment on both clocks; 0 when unknown */
	u64_vec clock_steps; /* such a pair for each step of the time of day, in order */
	uint64_t focus_start, focus_end; /* of the incident that it was cut for; 0 for none */
	u64_vec cpus;
	device_vec devices;
	VEC(struct unavailable_probe) unavailable;
	char *task_backend; /* "bpf", "procfs-top" or "procfs-htop"; NULL when no tasks were sampled
			     */
	uint64_t task_period;
	VEC(struct tracepoint_info) tracepoints;
	uint64_t long_size, is_big_endian; /* of their records */

	/* Not stored. */
	struct dict device_index; /* an index by device_key() */
	struct ahead *ahead; /* the thread that makes changes, if it is not the one that looks */
};

/* One stretch of a file. The index is a list of these. */
struct index_entry {
	uint64_t offset;
	uint64_t last_time; /* of the latest event in it */
	uint64_t reach;	    /* the earliest start of an I/O that ends in it */
};

#define INDEX_ENTRY_NUMBERS 3

/* A file's end mark. */
struct file_totals {
	uint64_t chunks, events, block_events, lost;
	uint64_t gaps;			/* losses of an unknown count */
	uint64_t observations;		/* among the events: the kernel's counters, and changes */
	uint64_t first_time, last_time; /* of activity; 0 when there was none */
	uint64_t stop_time;		/* of the recording; 0 when unknown */
	uint64_t unfinished_since; /* the earliest start of an I/O without an end; 0 for none */
	u64_vec cpus;
	device_vec devices;
	u64_vec index;
	u64_vec clock_steps;
};

extern const struct field_table trace_info_fields, file_totals_fields;

/*
 * Call it before any change that the functions below do not make. False if nobody will look again.
 */
bool trace_info_will_change(const struct trace_info *info);

/* Gives the index for a device_key(), adding it if it is new; -E2BIG past LIMIT_DEVICES. */
int trace_info_device(struct trace_info *info, uint64_t key, struct error *err);

/* The index, or -1. A plain number stands for its first device. */
int trace_info_find_device(const struct trace_info *info, uint64_t key);

/* Whether one of its devices is only a part of a disk. */
bool trace_info_has_partition(const struct trace_info *info);

/* Moves the descriptions into `info`, where they replace those of the same devices. */
int trace_info_take_devices(struct trace_info *info, device_vec *devices, struct error *err);

/* Copies them if they are more than it has. */
void trace_info_take_steps(struct trace_info *info, const u64_vec *steps);

/* Whether the number is that of the device, or of one of its partitions. */
bool device_is_or_holds(const struct device_info *device, uint64_t number);

/* The partition of the device that holds the sector, or NULL. */
const struct partition_info *device_partition_at(const struct device_info *device, uint64_t sector);

/* Names a device that has only its number for a name. */
void device_info_offer_name(struct device_info *device, const char *name);

/* Adds to the sorted list of CPUs. Numbers past LIMIT_CPUS are ignored. */
void trace_info_add_cpu(struct trace_info *info, uint64_t cpu);

void trace_info_new_id(struct trace_info *info);
bool trace_info_is_classic(const struct trace_info *info);

/* Nanoseconds since the epoch, or 0 when the trace has no wall clock. */
uint64_t trace_info_wall_time(const struct trace_info *info, uint64_t time);

/* The first moment at which the time of day was at least `wall`. */
uint64_t trace_info_time_at(const struct trace_info *info, uint64_t wall);

/* To free as any other. */
void trace_info_copy(const struct trace_info *info, struct trace_info *copy);
void trace_info_free(struct trace_info *info);
void device_info_free(struct device_info *device);
void file_totals_free(struct file_totals *totals);

/* Adds the device with that number and all that is below it or behind it, from the top. */
void trace_info_list_stack(const struct trace_info *info, uint64_t number, u32_vec *stack);
