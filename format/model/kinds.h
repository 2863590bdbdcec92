/* The numbers that a trace stores. No includes: the BPF programs use them too. */
#pragma once

/* Up to EVENT_DRIVER_DATA they are also blktrace's. */
enum event_kind {
	EVENT_QUEUE = 1,
	EVENT_BACK_MERGE = 2,
	EVENT_FRONT_MERGE = 3,
	EVENT_GET_REQUEST = 4,
	EVENT_SLEEP = 5,
	EVENT_REQUEUE = 6,
	EVENT_ISSUE = 7,
	EVENT_COMPLETE = 8,
	EVENT_PLUG = 9,
	EVENT_UNPLUG = 10,
	EVENT_UNPLUG_TIMER = 11,
	EVENT_INSERT = 12,
	EVENT_SPLIT = 13,
	EVENT_BOUNCE = 14,
	EVENT_REMAP = 15,
	EVENT_ABORT = 16,
	EVENT_DRIVER_DATA = 17,
	EVENT_REQUEST = 18,	/* a G that also tells of its D and its C; see light.h */
	EVENT_OTHER_BLOCK = 31, /* a classic action that has no kind here */

	EVENT_MESSAGE = 32,
	EVENT_PROCESS_NOTE = 33,
	EVENT_CLOCK_NOTE = 34,
	EVENT_OTHER_NOTE = 35,

	EVENT_TASK_SAMPLE = 36,
	EVENT_SYSTEM_SAMPLE = 37, /* ends a sample of the tasks */
	EVENT_TRACEPOINT = 38,
	EVENT_COUNTERS = 39, /* the kernel's own, of one device */
	EVENT_LOSS = 40,
	EVENT_CHANGE = 41, /* of the recorded system */

	EVENT_WAIT = 42,	/* a thread was off its CPU */
	EVENT_SHORT_WAITS = 43, /* the sum of those too short to record, in the call that follows */
	EVENT_STUCK = 44,	/* a thread is still waiting */

	EVENT_BESIDE = 45, /* what another partition of its device's disk did, unrecorded */

	EVENT_SUMS = 46,      /* a row of a ledger; see sums.h */
	EVENT_SLOW_SPAN = 47, /* one of the I/Os, calls or waits that the sums include */

	EVENT_FILE_READ = 48,
	EVENT_FILE_WRITE = 49,
	EVENT_FILE_OPEN = 50,
	EVENT_FILE_SYNC = 51,
	EVENT_COMMIT = 52, /* of a journal */
	EVENT_COMMIT_PHASE = 53,
	EVENT_THROTTLE = 54,   /* a pause for dirtying too many pages; `time` is its start */
	EVENT_FAST_CALLS = 55, /* how many calls of one kind and latency were not recorded */
	EVENT_FILE_RENAME = 56,
	EVENT_FILE_UNLINK = 57,
	EVENT_FILE_TRUNCATE = 58,
	EVENT_FILE_ALLOCATE = 59,
	EVENT_FILE_SEND = 60,
	EVENT_FILE_SPLICE = 61,
	EVENT_FILE_COPY = 62,
	EVENT_FILE_FAULT = 63, /* a major page fault */
	EVENT_FILE_SYNC_RANGE = 64,
	EVENT_FILE_SYNC_MAPPING = 65,
	EVENT_FILE_SYNC_ALL = 66,
	EVENT_FILE_SYNC_FILESYSTEM = 67,
	EVENT_FILE_STAT = 68,
	EVENT_FILE_LIST = 69,
	EVENT_FILE_MAKE_FOLDER = 70,
	EVENT_FILE_CLOSE = 71, /* of a file that has no name left, and so is freed */
	EVENT_FAST_TIME = 72,  /* that one thread has spent in calls too fast to record */
	EVENT_FILE_UNMOUNT = 73,
	EVENT_KIND_COUNT = 74,	 /* above every kind that this release knows */
	EVENT_KIND_BEYOND = 255, /* stands for any higher number, which no release will use */
};

/* The low 23 bits are also blktrace's categories. */
enum event_flag {
	FLAG_READ = 1 << 0, /* not a write: also flushes and plugs */
	FLAG_WRITE = 1 << 1,
	FLAG_FLUSH = 1 << 2,
	FLAG_SYNC = 1 << 3,
	FLAG_QUEUE = 1 << 4,
	FLAG_REQUEUE = 1 << 5,
	FLAG_ISSUE = 1 << 6,
	FLAG_COMPLETE = 1 << 7,
	FLAG_FS = 1 << 8,
	FLAG_PASSTHROUGH = 1 << 9,
	FLAG_NOTE = 1 << 10,
	FLAG_AHEAD = 1 << 11,
	FLAG_META = 1 << 12,
	FLAG_DISCARD = 1 << 13,
	FLAG_DRIVER_DATA = 1 << 14,
	FLAG_FUA = 1 << 15,
	FLAG_ZONE_APPEND = 1 << 16,
	FLAG_ZONE_RESET = 1 << 17,
	FLAG_ZONE_RESET_ALL = 1 << 18,
	FLAG_ZONE_FINISH = 1 << 19,
	FLAG_ZONE_OPEN = 1 << 20,
	FLAG_ZONE_CLOSE = 1 << 21,
	FLAG_WRITE_ZEROES = 1 << 22,
	FLAG_SECURE_ERASE = 1 << 23,
	FLAG_CLASSIC_CGROUP = 1 << 24,	/* the classic record had the cgroup bit */
	FLAG_CLASSIC_PAYLOAD = 1 << 25, /* an A, X or U whose payload has an unusual size */
	FLAG_DIRECT = 1 << 26,
	FLAG_ASYNC = 1 << 27,		/* timed to its completion */
	FLAG_SUBMISSION_ONLY = 1 << 28, /* a call, a Q or a D whose completion is not told */
	FLAG_DATA_SYNC = 1 << 29,
	FLAG_INNER = 1 << 30, /* a sync that the kernel made for another operation */
};

enum wait_flag {
	WAIT_FOR_IO = 1 << 0,	       /* the kernel counts it as waiting for I/O */
	WAIT_OF_KERNEL = 1 << 1,       /* the thread is one of the kernel's */
	WAIT_OTHER_OF_KERNEL = 1 << 2, /* and so is the other task */
	WAIT_OTHER_RAN = 1 << 3,       /* the other task ran in its place, and is not who woke it */
	WAIT_CPU_LIMITED = 1 << 4,     /* its cgroup ran out of CPU time meanwhile */
	WAIT_OTHER_RAN_LONG = 1 << 5,  /* it had a long turn, and was not merely the last to run */
	WAIT_INTERRUPTIBLE = 1 << 6,   /* a signal would have ended its sleep */
	WAIT_FOLLOWS =
		1 << 7, /* the other task woke it right after a slow call, which it slept through */
};

/* Whose commit it is. */
enum journal {
	JOURNAL_JBD2,
	JOURNAL_XFS, /* a log force that someone waited for */
	JOURNAL_BTRFS,
};

enum commit_phase {
	COMMIT_LOCKING = 1,  /* waiting for those who are changing the transaction */
	COMMIT_FLUSHING = 2, /* writing the data that must precede it */
	COMMIT_LOGGING = 3,  /* writing the journal */
	COMMIT_PHASE_END,
};

enum change {
	CHANGE_RESIZE = 1,	/* of a device, or of its partitions */
	CHANGE_REPLACEMENT = 2, /* another device has taken a number */
	CHANGE_RENAME = 3,	/* of a volume */
	CHANGE_MOUNT = 4,
	CHANGE_UNMOUNT = 5,
	CHANGE_CLOCK = 6,      /* the time of day was stepped */
	CHANGE_PARTITIONS = 7, /* sectors have left a partition */
	CHANGE_TRIGGER = 8,    /* of a watch or a flight recorder */
	CHANGE_DETAIL_BEGINS = 9,
	CHANGE_DETAIL_ENDS = 10,
	CHANGE_END,
};

enum loss_cause {
	LOSS_OVERFLOW = 1, /* a ring was full */
	LOSS_SKIPPED = 2,  /* the kernel skipped a program that was already running on the CPU */
	LOSS_DAMAGE = 3,   /* part of a file is damaged or missing */
	LOSS_UNSEEN = 4,   /* the kernel counted a completion, and ran no program for it */
	LOSS_UNPLACED = 5, /* a slow operation's path could not be traced to a filesystem */
	LOSS_CAUSE_COUNT,
};

/* Of a file operation's results, those that speak of the storage and not of the program. */
static inline int error_is_of_storage(int result)
{
	switch (-result) {
	case 5:	  /* EIO */
	case 28:  /* ENOSPC */
	case 30:  /* EROFS */
	case 61:  /* ENODATA, a medium error */
	case 67:  /* ENOLINK */
	case 74:  /* EBADMSG, a bad checksum */
	case 84:  /* EILSEQ */
	case 107: /* ENOTCONN */
	case 110: /* ETIMEDOUT */
	case 116: /* ESTALE */
	case 117: /* EUCLEAN, a corrupt filesystem */
	case 121: /* EREMOTEIO */
	case 122: /* EDQUOT */
		return 1;
	default:
		return 0;
	}
}
