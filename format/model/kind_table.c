#include "format/model/kind_table.h"

#define BLOCK .family = FAMILY_BLOCK, .place = PLACE_DEVICE_AND_CPU, .is_activity = true
#define NOTE .family = FAMILY_NOTE, .place = PLACE_DEVICE_AND_CPU
#define SAMPLE .family = FAMILY_SAMPLE, .is_activity = true
#define CALL .family = FAMILY_CALL, .place = PLACE_DEVICE, .is_activity = true, .stamp = STAMP_END
#define FILESYSTEM .family = FAMILY_FILESYSTEM, .place = PLACE_DEVICE, .is_activity = true
#define WAIT .family = FAMILY_WAIT, HARMLESS
#define LEDGER .family = FAMILY_LEDGER, .is_activity = true, .stamp = STAMP_END, .is_unlisted = true
#define TRANSFER .has_offset = true, .moves_data = true
#define HARMLESS .redaction = REDACT_KEEP_NUMBERS

const struct kind kind_table[UINT8_MAX + 1] = {
	[EVENT_QUEUE] = { "queue", "Q", BLOCK, HARMLESS },
	[EVENT_BACK_MERGE] = { "back merge", "M", BLOCK, HARMLESS },
	[EVENT_FRONT_MERGE] = { "front merge", "F", BLOCK, HARMLESS },
	[EVENT_GET_REQUEST] = { "get request", "G", BLOCK, HARMLESS },
	[EVENT_SLEEP] = { "sleep", "S", BLOCK, HARMLESS },
	[EVENT_REQUEUE] = { "requeue", "R", BLOCK, HARMLESS },
	[EVENT_ISSUE] = { "issue", "D", BLOCK, HARMLESS },
	[EVENT_COMPLETE] = { "complete", "C", BLOCK, HARMLESS },
	[EVENT_PLUG] = { "plug", "P", BLOCK, HARMLESS, .is_plugging = true },
	[EVENT_UNPLUG] = { "unplug", "U", BLOCK, HARMLESS, .is_plugging = true },
	[EVENT_UNPLUG_TIMER] = { "implicit unplug", "UT", BLOCK, HARMLESS, .is_plugging = true },
	[EVENT_INSERT] = { "insert", "I", BLOCK, HARMLESS },
	[EVENT_SPLIT] = { "split", "X", BLOCK, HARMLESS },
	[EVENT_BOUNCE] = { "bounce", "B", BLOCK, HARMLESS },
	[EVENT_REMAP] = { "remap", "A", BLOCK, HARMLESS },
	[EVENT_ABORT] = { "abort", BLOCK },
	[EVENT_DRIVER_DATA] = { "driver data", BLOCK },
	[EVENT_REQUEST] = { "request", "G", BLOCK, HARMLESS },
	[EVENT_OTHER_BLOCK] = { "other action", BLOCK },

	[EVENT_MESSAGE] = { "message", "m", NOTE, .is_activity = true },
	[EVENT_PROCESS_NOTE] = { "process note", NOTE, .redaction = REDACT_PROCESS_NOTE,
				 .is_unlisted = true },
	[EVENT_CLOCK_NOTE] = { "clock note", NOTE, .redaction = REDACT_CLOCK_NOTE,
			       .is_unlisted = true },
	[EVENT_OTHER_NOTE] = { "other note", NOTE, .is_unlisted = true },

	[EVENT_TASK_SAMPLE] = { "task sample", SAMPLE, .redaction = REDACT_TASK_SAMPLE,
				.is_unlisted = true },
	[EVENT_SYSTEM_SAMPLE] = { "system sample", SAMPLE, .redaction = REDACT_SYSTEM_SAMPLE },
	[EVENT_TRACEPOINT] = { "tracepoint", .family = FAMILY_TRACEPOINT, .is_activity = true },
	[EVENT_COUNTERS] = { "counters", .family = FAMILY_BOOKKEEPING, .stamp = STAMP_START,
			     .redaction = REDACT_COUNTERS, .is_unlisted = true },
	[EVENT_BESIDE] = { "I/O beside", .family = FAMILY_BOOKKEEPING, .stamp = STAMP_END,
			   .redaction = REDACT_DEVICE_NAME, .is_unlisted = true },
	[EVENT_CHANGE] = { "change", .family = FAMILY_BOOKKEEPING, HARMLESS },
	[EVENT_LOSS] = { "loss", .family = FAMILY_BOOKKEEPING, .stamp = STAMP_START, HARMLESS },

	[EVENT_WAIT] = { "wait", WAIT, .stamp = STAMP_END },
	[EVENT_SHORT_WAITS] = { "short waits", WAIT },
	[EVENT_FAST_TIME] = { "fast time", WAIT, .stamp = STAMP_END, .is_unlisted = true },
	[EVENT_STUCK] = { "stuck", WAIT },

	[EVENT_SUMS] = { "sums", LEDGER, .redaction = REDACT_SUMS },
	[EVENT_SLOW_SPAN] = { "slow span", LEDGER, HARMLESS },

	[EVENT_FILE_READ] = { "read", "R", CALL, HARMLESS, TRANSFER },
	[EVENT_FILE_WRITE] = { "write", "W", CALL, HARMLESS, TRANSFER },
	[EVENT_FILE_OPEN] = { "open", "O", CALL, HARMLESS },
	[EVENT_FILE_SYNC] = { "fsync", "S", CALL, HARMLESS },
	[EVENT_FILE_RENAME] = { "rename", "N", CALL, HARMLESS },
	[EVENT_FILE_UNLINK] = { "unlink", "U", CALL, HARMLESS },
	[EVENT_FILE_TRUNCATE] = { "truncate", "T", CALL, HARMLESS, .has_offset = true },
	[EVENT_FILE_ALLOCATE] = { "fallocate", "A", CALL, HARMLESS, .has_offset = true },
	[EVENT_FILE_SEND] = { "sendfile", "C", CALL, HARMLESS, TRANSFER },
	[EVENT_FILE_SPLICE] = { "splice", "C", CALL, HARMLESS, TRANSFER },
	[EVENT_FILE_COPY] = { "copy_file_range", "C", CALL, HARMLESS, TRANSFER },
	[EVENT_FILE_FAULT] = { "fault", "M", CALL, HARMLESS, .has_offset = true },
	[EVENT_FILE_SYNC_RANGE] = { "sync_file_range", "S", CALL, HARMLESS },
	[EVENT_FILE_SYNC_MAPPING] = { "msync", "S", CALL, HARMLESS },
	[EVENT_FILE_SYNC_ALL] = { "sync", "S", CALL, HARMLESS },
	[EVENT_FILE_SYNC_FILESYSTEM] = { "syncfs", "S", CALL, HARMLESS },
	[EVENT_FILE_STAT] = { "stat", "L", CALL, HARMLESS },
	[EVENT_FILE_LIST] = { "getdents", "L", CALL, HARMLESS },
	[EVENT_FILE_MAKE_FOLDER] = { "mkdir", "D", CALL, HARMLESS },
	[EVENT_FILE_CLOSE] = { "close", "U", CALL, HARMLESS },
	[EVENT_FILE_UNMOUNT] = { "umount", "S", CALL, HARMLESS },
	[EVENT_COMMIT] = { "journal commit", FILESYSTEM, HARMLESS, .stamp = STAMP_END },
	[EVENT_COMMIT_PHASE] = { "commit phase", FILESYSTEM, HARMLESS, .stamp = STAMP_END },
	[EVENT_THROTTLE] = { "throttled", FILESYSTEM, HARMLESS, .stamp = STAMP_START },
	[EVENT_FAST_CALLS] = { "fast calls", FILESYSTEM, HARMLESS },
};
