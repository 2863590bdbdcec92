/* One short program for each block tracepoint: the kernel skips a program that would nest. */
#include "bpf/block/categories.h"
#include "bpf/block/drafts.bpf.h"
#include "bpf/block/origin.bpf.h"
#include "bpf/core/targets.bpf.h"
#include "bpf/core/turns.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* When each I/O began, where the kernel does not say. The recorder sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, __u64);
	__uint(max_entries, 1);
} starts SEC(".maps");

static __always_inline void follow_start(struct block_record *record, __u32 kind)
{
	__u64 pointer = record->pointer, now = record->header.time;

	if (!settings.times_every_io || !pointer)
		return;
	if (kind == EVENT_QUEUE || kind == EVENT_ISSUE)
		bpf_map_update_elem(&starts, &pointer, &now, BPF_ANY);
	if (kind == EVENT_COMPLETE) {
		const __u64 *start = bpf_map_lookup_elem(&starts, &pointer);

		if (start && !record->request_start)
			record->request_start = *start;
		bpf_map_delete_elem(&starts, &pointer);
	}
}

/* What a tracepoint says, before it is known to be wanted. */
struct fact {
	__u32 kind, subject, opf, bytes;
	__s32 status;
	__u32 incarnation;
	__u64 sector, value, detail;
};

static __always_inline bool is_wanted(struct fact fact)
{
	return !settings.action_mask ||
	       settings.action_mask & block_categories(fact.kind, fact.subject, fact.opf);
}

static __always_inline void commit_fact(struct block_record *record, __u32 size, __u32 device,
					struct fact fact)
{
	record->header.device = device;
	stamp_task(&record->task, current_task());
	record->sector = fact.sector;
	record->value = fact.value;
	record->remap_devices = fact.detail;
	record->bytes = fact.bytes;
	record->opf = fact.opf;
	record->subject = fact.subject;
	record->status = fact.status;
	follow_start(record, fact.kind);
	ring_commit(&record->header, fact.incarnation << 8 | fact.kind, size);
}

static __always_inline int emit(__u32 device, struct fact fact)
{
	struct block_record *record = is_wanted(fact) ? ring_claim(sizeof(*record)) : NULL;

	if (record)
		commit_fact(record, sizeof(*record), device, fact);
	return 0;
}

static __always_inline struct fact bio_fact(__u32 kind, const struct bio *bio)
{
	return (struct fact){
		.kind = kind,
		.subject = SUBJECT_BIO,
		.opf = bio->bi_opf,
		.bytes = bio->bi_iter.bi_size,
		.sector = bio->bi_iter.bi_sector,
		.incarnation = incarnation_of(disk_sequence(disk_of_bio(bio))),
	};
}

static __always_inline int emit_bio(__u32 kind, const struct bio *bio)
{
	__u32 device = target_of_bio(bio);

	return device ? emit(device, bio_fact(kind, bio)) : 0;
}

static __always_inline struct fact request_fact(__u32 kind, const struct request *request)
{
	struct fact fact = {
		.kind = kind,
		.subject = SUBJECT_REQUEST,
		.opf = request->cmd_flags,
		.bytes = request->__data_len,
		.sector = request->__sector,
	};

	if ((fact.opf & OPF_OP_MASK) >= OP_FIRST_PASSTHROUGH || fact.sector == (__u64)-1)
		fact.sector = 0;
	return fact;
}

/* A queue without a disk, such as an NVMe admin queue, reads as device 0. */
static __always_inline __u32 target_of_request(const struct request *request, struct fact fact)
{
	return target_of(disk_number(disk_of_request(request)),
			 place_of(fact.sector, fact.bytes, fact.opf));
}

static __always_inline int emit_request_on(__u32 device, const struct request *request,
					   struct fact fact)
{
	fact.incarnation = incarnation_of(disk_sequence(disk_of_request(request)));
	return emit(device, fact);
}

static __always_inline int emit_request(const struct request *request, struct fact fact)
{
	__u32 device = target_of_request(request, fact);

	return device ? emit_request_on(device, request, fact) : 0;
}

static __always_inline bool draft_takes(const struct request *request, struct fact fact)
{
	if (fact.kind == EVENT_ISSUE)
		return draft_takes_issue(request);
	if (fact.kind == EVENT_COMPLETE)
		return draft_takes_completion(request, fact.bytes, fact.status);
	draft_close(request);
	return false;
}

/* For a D, an R or a C. */
static __always_inline int emit_with_pointer(const struct request *request, struct fact fact)
{
	__u32 device = target_of_request(request, fact);

	if (!device || (settings.is_light && draft_takes(request, fact)))
		return 0;
	fact.value = (__u64)request;
	return emit_request_on(device, request, fact);
}

static __always_inline int emit_queue(const struct request_queue *queue, struct fact fact)
{
	__u32 device = target_of(number_of_queue(queue), fact.sector);

	fact.incarnation = incarnation_of(sequence_of_queue(queue));
	return device ? emit(device, fact) : 0;
}

#define PROGRAM(program, name, kind, skipped)                                                      \
	SEC("tp_btf/" #name)                                                                       \
	int program(__u64 *ctx)                                                                    \
	{                                                                                          \
		return is_my_turn(ctx, kind) ? on_##name(ctx, ctx + (skipped)) : 0;                \
	}

#if PORTABLE
#define OLD_PROGRAM(name, kind, skipped) PROGRAM(old_##name, name, kind, skipped)
#else
#define OLD_PROGRAM(name, kind, skipped)
#endif

/* Begins a handler. Until Linux 5.11, `skipped` more arguments came first, such as the queue. */
#define ON_BLOCK(name, kind, skipped)                                                              \
	static __always_inline int on_##name(void *ctx, const __u64 *arguments);                   \
	PROGRAM(name, name, kind, 0)                                                               \
	OLD_PROGRAM(name, kind, skipped)                                                           \
	static __always_inline int on_##name(void *ctx, const __u64 *arguments)

static __always_inline bool takes_requests(const struct bio *bio)
{
	return disk_of_bio(bio)->queue->mq_ops;
}

/* For the first event of a bio: its Q, or in a light recording its request's draft. */
static __always_inline int emit_with_origin(void *ctx, const struct bio *bio, __u32 device,
					    struct fact fact, const bool can_cast)
{
	struct bio_origin origin = { 0 };
	struct block_record *record;
	__u32 size = sizeof(*record);
	__u64 position = 0;

	find_origin(bio, device, &origin, can_cast);
	fact.detail = origin.call_kind;
	if (origin.cgroup_id || origin.file.inode || settings.kernel_stacks)
		record = (void *)claim_with_origin(ctx, fact.kind, &origin, &size, &position);
	else
		record = ring_claim_at(size, &position);

	if (record && fact.kind == EVENT_REQUEST)
		fact.value = draft_open(position, bio);
	if (record)
		commit_fact(record, size, device, fact);
	if (settings.user_stacks)
		announce_thread();
	return 0;
}

static __always_inline int emit_queued_bio(void *ctx, const struct bio *bio, const bool can_cast)
{
	if (settings.is_light && takes_requests(bio))
		return 0;

	__u32 device = target_of_bio(bio);
	if (!device)
		return 0;

	struct fact fact = bio_fact(EVENT_QUEUE, bio);
	if (!takes_requests(bio))
		fact.value = (__u64)bio;
	return is_wanted(fact) ? emit_with_origin(ctx, bio, device, fact, can_cast) : 0;
}

ON_BLOCK(block_bio_queue, EVENT_QUEUE, 1)
{
	return emit_queued_bio(ctx, POINTER(arguments[0]), false);
}

#if MAY_CAST
SEC("tp_btf/block_bio_queue")
int SHARED_PROG(block_bio_queue_casting, EVENT_QUEUE, const struct bio *bio)
{
	return emit_queued_bio(ctx, bio, true);
}
#endif

ON_BLOCK(block_bio_backmerge, EVENT_BACK_MERGE, 2)
{
	struct bio *bio = POINTER(arguments[0]);

	return emit_bio(EVENT_BACK_MERGE, bio);
}

ON_BLOCK(block_bio_frontmerge, EVENT_FRONT_MERGE, 2)
{
	struct bio *bio = POINTER(arguments[0]);

	return emit_bio(EVENT_FRONT_MERGE, bio);
}

/* An old kernel may pass no bio, which reads as device 0. */
ON_BLOCK(block_getrq, EVENT_GET_REQUEST, 1)
{
	struct bio *bio = POINTER(arguments[0]);

	if (!settings.is_light)
		return emit_bio(EVENT_GET_REQUEST, bio);

	__u32 device = target_of_bio(bio);
	return device ? emit_with_origin(ctx, bio, device, bio_fact(EVENT_REQUEST, bio), false) : 0;
}

ON_BLOCK(block_bio_bounce, EVENT_BOUNCE, 1)
{
	struct bio *bio = POINTER(arguments[0]);

	return emit_bio(EVENT_BOUNCE, bio);
}

ON_BLOCK(block_bio_complete, EVENT_COMPLETE, 0)
{
	struct request_queue *queue = POINTER(arguments[0]);
	struct bio *bio = POINTER(arguments[1]);
	struct fact fact = bio_fact(EVENT_COMPLETE, bio);

	fact.status = bio->bi_status;
	fact.value = (__u64)bio;
	fact.incarnation = incarnation_of(sequence_of_queue(queue));

	/* bcache ends a bio on its backing partition, with sectors that count from there. */
	__u64 partition_start = partition_start_of(bio);
	__u32 device =
		target_of(number_of_queue(queue), partition_start ? partition_start : fact.sector);
	return device ? emit(device, fact) : 0;
}

ON_BLOCK(block_split, EVENT_SPLIT, 1)
{
	struct bio *bio = POINTER(arguments[0]);
	unsigned int split_sector = arguments[1];
	__u32 device = target_of_bio(bio);
	struct fact fact = bio_fact(EVENT_SPLIT, bio);

	fact.status = bio->bi_status;
	fact.value = split_sector;
	if (settings.is_light && takes_requests(bio))
		return 0;
	return device ? emit(device, fact) : 0;
}

ON_BLOCK(block_bio_remap, EVENT_REMAP, 1)
{
	struct bio *bio = POINTER(arguments[0]);
	__u32 from_device = arguments[1];
	__u64 from_sector = arguments[2];
	struct fact fact = bio_fact(EVENT_REMAP, bio);
	__u32 disk = disk_number(disk_of_bio(bio));

	/*
	 * A bio that dm sends to a partition still counts its sectors from the partition's start.
	 */
	__u64 partition_start = partition_start_of(bio);
	bool leaves_partition = partition_start && is_partition_of_bio(from_device, bio);
	if (leaves_partition)
		follow_partition(disk, from_device, partition_start,
				 fact.sector + (fact.bytes >> 9));

	/* A light recording has only the steps between devices, which then lead all the way. */
	if (settings.is_light && leaves_partition)
		return 0;
	if (settings.is_light)
		fact.sector += partition_start;

	__u32 device = target_of(disk, partition_start ? partition_start : fact.sector);

	fact.status = bio->bi_status;
	fact.value = from_sector;
	fact.detail = (__u64)from_device << 32 | disk;
	return device ? emit(device, fact) : 0;
}

ON_BLOCK(block_rq_remap, EVENT_REMAP, 1)
{
	struct request *request = POINTER(arguments[0]);
	__u32 from_device = arguments[1];
	__u64 from_sector = arguments[2];
	struct fact fact = request_fact(EVENT_REMAP, request);

	fact.value = from_sector;
	fact.detail = (__u64)from_device << 32 | disk_number(disk_of_request(request));
	return emit_request(request, fact);
}

ON_BLOCK(block_rq_insert, EVENT_INSERT, 1)
{
	struct request *request = POINTER(arguments[0]);

	return emit_request(request, request_fact(EVENT_INSERT, request));
}

ON_BLOCK(block_rq_merge, EVENT_BACK_MERGE, 1)
{
	struct request *request = POINTER(arguments[0]);

	return emit_request(request, request_fact(EVENT_BACK_MERGE, request));
}

ON_BLOCK(block_rq_issue, EVENT_ISSUE, 1)
{
	struct request *request = POINTER(arguments[0]);

	return emit_with_pointer(request, request_fact(EVENT_ISSUE, request));
}

ON_BLOCK(block_rq_requeue, EVENT_REQUEUE, 1)
{
	struct request *request = POINTER(arguments[0]);

	return emit_with_pointer(request, request_fact(EVENT_REQUEUE, request));
}

ON_BLOCK(block_rq_complete, EVENT_COMPLETE, 0)
{
	struct request *request = POINTER(arguments[0]);
	int status = (int)arguments[1];
	unsigned int bytes = arguments[2];
	struct fact fact = request_fact(EVENT_COMPLETE, request);

	fact.status = status;
	fact.bytes = bytes;
	fact.detail = request->start_time_ns;
	return emit_with_pointer(request, fact);
}

ON_BLOCK(block_plug, EVENT_PLUG, 0)
{
	struct request_queue *queue = POINTER(arguments[0]);

	return emit_queue(queue, (struct fact){ .kind = EVENT_PLUG });
}

ON_BLOCK(block_unplug, EVENT_UNPLUG, 0)
{
	struct request_queue *queue = POINTER(arguments[0]);
	unsigned int depth = arguments[1];
	bool is_explicit = arguments[2];

	return emit_queue(queue,
			  (struct fact){ .kind = is_explicit ? EVENT_UNPLUG : EVENT_UNPLUG_TIMER,
					 .value = depth });
}
