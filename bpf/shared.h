/* What the BPF programs and the recorder agree on. None of it reaches a trace as it is. */
#pragma once

#include <linux/types.h>

#define MAX_TARGETS 256
#define COMM_SIZE 16

/* A disk, or the sectors of one of its partitions. */
struct target {
	__u32 disk;
	__u32 device;
	__u64 first_sector, end_sector;
};

/*
 * Each CPU has a ring: this block, the records, and room for one record to run past the end, so
 * that none is ever split. Programs nest, so they claim space atomically. A record is complete once
 * its first word is not zero; the recorder zeroes what it has read.
 */
struct ring_control {
	__u64 head; /* bytes claimed */
	__u64 lost;
	__u64 first_loss_time; /* since the recorder last cleared it */
	__u64 own_cache_line[5];
	__u64 tail; /* bytes read */
};

#define RING_RECORDS_OFFSET 4096
#define RING_MAX_RECORD 8192

/* Shared by every program. */
struct switches {
	__u64 enabled;
	__u64 lost_without_ring; /* on a CPU that was added after the start */
};

struct record_header {
	union {
		struct {
			__u16 size; /* a multiple of 8 */
			__u16 kind; /* enum event_kind */
		};
		__u32 word;
	};
	__u32 device;
	__u64 time;
};

struct task_stamp {
	__u32 tid, pid;
	__u64 cgroup_id;
	__u64 comm[COMM_SIZE / 8];
};

enum block_subject {
	SUBJECT_BIO,
	SUBJECT_REQUEST,
};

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
	};
	__u32 bytes;
	__u32 opf : 23;
	__u32 subject : 1;
	__s32 status : 8; /* a blk_status_t, or before Linux 5.16 a negative errno */
};

_Static_assert(sizeof(struct record_header) == 16, "the recorder reads what BPF wrote");
_Static_assert(sizeof(struct block_record) == 80, "the recorder reads what BPF wrote");

/* The parts of a kernel's operation word that have never moved. */
#define OPF_OP_MASK 0xff
#define OPF_SYNC (1 << 11)
#define OPF_META (1 << 12)
#define OPF_FUA (1 << 17)
#define OPF_PREFLUSH (1 << 18)
#define OPF_READ_AHEAD (1 << 19)

enum kernel_op {
	OP_FLUSH = 2,
	OP_DISCARD = 3,
	OP_SECURE_ERASE = 5,
	OP_WRITE_ZEROES = 9,
	OP_FIRST_PASSTHROUGH = 32,
};
