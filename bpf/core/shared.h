/* What the BPF programs and the recorder agree on. None of it reaches a trace as it is. */
#pragma once

#include <linux/types.h>

#define MAX_TARGETS 256
#define COMM_SIZE 16
#define MOST_COPIES 3

/* A disk, or one of its partitions. */
struct recorded_range {
	__u32 disk;
	__u32 device;
};

/* Fixed before the programs are loaded, so the kernel drops the code that is not needed. */
struct settings {
	__u64 ring_size;
	__u64 queue_size;     /* see ring_queued.bpf.h */
	__u32 copy, copies;   /* see turns.bpf.h */
	__u64 call_threshold; /* shorter calls are only counted */
	__u32 action_mask;    /* 0 means every action */
	__u64 wait_threshold; /* shorter waits are summed; 0 when none are recorded */
	__u64 stuck_threshold;
	__u8 names_files, kernel_stacks, user_stacks;
	__u8 page_shift;
	__u8 is_light;
	__u8 has_other_volumes; /* a recorded device is under one that is not */
	__u8 has_v1_io;		/* the I/O controller is in a hierarchy of cgroup v1 */
	__u8 has_v2;		/* is mounted, so that its cgroups have names */
	__u8 is_watch;		/* so the programs rest most of the time */
	__u8 times_every_io;	/* for the trigger */
	__u64 recorder_namespace_device, recorder_namespace;
	__u32 recorder_pid;
	__u32 jiffies_in_second;
	__u32 target_count; /* 0 means every disk */
	struct recorded_range targets[MAX_TARGETS];
};

#define FILE_SLOTS 1024
#define RING_SLOTS 4

/*
 * Each CPU has a ring: this block, the records, and room for one record to run past the end, so
 * that none is ever split. Programs nest, so they claim space atomically. A record is complete once
 * its first word is not zero; the recorder zeroes what it has read.
 */
struct ring_control {
	__u64 head; /* bytes claimed */
	__u64 lost;
	__u64 first_loss_time;	   /* since the recorder last cleared it */
	__u32 writers[RING_SLOTS]; /* see ring_queued.bpf.h */
	__u64 own_cache_line[3];
	__u64 tail; /* bytes read */
	__u64 own_cache_line_too[7];
	__u64 named_files[FILE_SLOTS]; /* the keys whose paths this ring has carried */
};

#define RING_RECORDS_OFFSET 12288
#define RING_MAX_RECORD 8192

#define RESCUED_KINDS 74

/* Shared by every program. */
struct switches {
	__u64 enabled;
	__u64 shift;		      /* counts how often the programs have woken or come to rest */
	__u64 lost_without_ring;      /* on a CPU that was added after the start */
	__u64 unfinished_calls;	      /* whose end was never seen */
	__u64 unmounts;		      /* whose end is being looked for */
	__u64 rescued[RESCUED_KINDS]; /* by kind: what a later copy has done for the first */

	/* Where each recorded partition is now. The programs follow it when it is resized. */
	struct sector_range {
		__u64 first, end;
	} partitions[MAX_TARGETS];
};

struct record_header {
	union {
		struct {
			__u16 size;	  /* a multiple of 8 */
			__u8 kind;	  /* enum event_kind */
			__u8 incarnation; /* see incarnation_of(); 0 when it is not known */
		};
		__u32 word;
	};
	__u32 device;
	__u64 time;
};

/* Tells a disk from the last one with its number. The kernel counts `sequence` up for each new one.
 */
static inline __u8 incarnation_of(__u64 sequence)
{
	return sequence ? (__u32)sequence % 255 + 1 : 0;
}

#define ROOT_CGROUP_ID 1

/* Each hierarchy numbers its cgroups by itself, so this bit marks an id in v1's blkio. */
#define CGROUP_OF_V1 (1ull << 62)

struct task_stamp {
	__u32 tid, pid;
	__u64 cgroup_id;
	__u64 comm[COMM_SIZE / 8];
};

enum block_subject {
	SUBJECT_BIO,
	SUBJECT_REQUEST,
};

/*
 * The record of an EVENT_REQUEST is a draft: it stays open in its ring, and the programs for D and
 * C fill it in there. The low bits of its `pointer` say what it waits for. Whoever changes it must
 * first exchange those atomically. The recorder closes a draft when it gets to it, and later steps
 * then have records of their own.
 */
enum draft_state {
	DRAFT_CLOSED,
	DRAFT_AWAITS_ISSUE,	 /* the pointer is its first bio */
	DRAFT_AWAITS_COMPLETION, /* the pointer is the request */
	DRAFT_IN_USE,
};

#define DRAFT_STATE_MASK 3ull
#define DELAY_BITS 28

struct block_record {
	struct record_header header;
	struct task_stamp task;
	__u64 sector;
	union {
		__u64 pointer; /* of a request, or of the bio of a bio-based device */
		__u64 value;   /* as in struct event */
	};
	union {
		__u64 request_start; /* C */
		__u64 remap_devices; /* A */
		__u64 call_kind;     /* Q */
		struct {
			__u64 call_kind : 8;
			__u64 to_issue : DELAY_BITS, to_completion : DELAY_BITS; /* 0 until then */
		} draft; /* of an EVENT_REQUEST */
	};
	__u32 bytes;
	__u32 opf : 23;
	__u32 subject : 1;
	__s32 status : 8; /* a blk_status_t, or before Linux 5.16 a negative errno */
};

/* All zeroes for no file. Its path came earlier in the same ring, under this key. */
struct file_stamp {
	__u64 key, inode;
};

#define RECORD_PATH 0xff /* a record's kind that is no event */
#define PATH_NAMES_SIZE 4096
#define PATH_DEPTH 128

struct path_record {
	struct record_header header;
	__u64 key;
	__u32 filesystem;
	__u32 pid; /* that uses the file, perhaps in a mount namespace of its own */
	__u16 size;
	__u16 is_whole;
	char names[]; /* from the file up to the filesystem's root, each with a NUL */
};

#define STACK_FRAMES 127

/* A Q about which more is known. */
struct origin_record {
	struct block_record block;
	__u64 cgroup_id; /* that the kernel charged, if a kernel thread submits */
	struct file_stamp file;
	struct task_stamp dirtier, initiator;
	__u64 was_limited; /* by its cgroup, which is `cgroup_id` */
	__u64 program; /* the key of its path, for naming a user stack after the process has gone */
	__u32 kernel_stack_size, user_stack_size;
	__u64 stacks[]; /* addresses, and then struct bpf_stack_build_id */
};

/* A call, a commit or a pause. The fields are those of struct event. */
struct span_record {
	struct record_header header;
	struct task_stamp task;
	struct file_stamp file;
	__u64 destination; /* the key of a second file's path */
	__u64 duration, position, detail;
	__u32 bytes, flags;
	__s32 error;
	__u32 id;
};

#define WAIT_FRAMES 40

/* A wait, or a thread that is stuck. */
struct wait_record {
	struct span_record span;
	struct task_stamp other;
	__u64 stack[WAIT_FRAMES]; /* zeroes follow its end */
};

#define RECORD_NAMED_CALL 0xfe
#define TYPED_NAME_SIZE 4000

/* A name as a process passed it, and where the kernel began to look it up. */
struct typed_name {
	__u64 folder; /* the key of that folder's path */
	__u32 mount;  /* its id */
	__u32 size;   /* with the NUL; 0 for no name */
};

/*
 * A call that names its file. No tracepoint shows which file that was, so the record has no device,
 * and the recorder looks the name up.
 */
struct named_call_record {
	struct span_record span;
	__u32 kind;
	__u32 parent_pid; /* who probably shares its mounts, and lives longer */
	struct typed_name name, new_name;
	char texts[];
};

#define LATENCY_BUCKETS 32

struct call_counts_key {
	__u32 device, kind;
};

struct call_counts {
	__u32 of[LATENCY_BUCKETS];
};

_Static_assert(sizeof(struct named_call_record) + 2ul * TYPED_NAME_SIZE <= RING_MAX_RECORD,
	       "it must fit behind the ring");
_Static_assert(sizeof(struct ring_control) <= RING_RECORDS_OFFSET, "the records follow it");
_Static_assert(sizeof(struct record_header) == 16, "the recorder reads what BPF wrote");
_Static_assert(sizeof(struct block_record) == 80, "the recorder reads what BPF wrote");

/* The parts of a kernel's operation word that have never moved. */
#define OPF_OP_MASK 0xff
#define OPF_SYNC (1 << 11)
#define OPF_META (1 << 12)
#define OPF_IDLE (1 << 15)
#define OPF_FUA (1 << 17)
#define OPF_PREFLUSH (1 << 18)
#define OPF_READ_AHEAD (1 << 19)

enum kernel_op {
	OP_WRITE = 1,
	OP_FLUSH = 2,
	OP_DISCARD = 3,
	OP_SECURE_ERASE = 5,
	OP_FIRST_PASSTHROUGH = 32,
};

/* What the task iterator gives for each thread. */
struct thread_record {
	__u32 tid, pid, parent, uid;
	__u64 start, cpu_time, exited_cpu_time, resident_pages;
	__s32 priority, nice;
	__u32 state, exit_state;
	__u64 comm[COMM_SIZE / 8];
};
