/* One short program for each block tracepoint: the kernel skips a program that would nest. */
#include "bpf/categories.h"
#include "bpf/origin.bpf.h"
#include "bpf/targets.bpf.h"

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
	stamp_task(&record->task, bpf_get_current_task_btf());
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

static __always_inline __u32 target_of_bio(const struct bio *bio)
{
	return target_of(disk_number(bio->bi_bdev->bd_disk), bio->bi_iter.bi_sector);
}

static __always_inline struct fact bio_fact(__u32 kind, const struct bio *bio)
{
	return (struct fact){
		.kind = kind,
		.subject = SUBJECT_BIO,
		.opf = bio->bi_opf,
		.bytes = bio->bi_iter.bi_size,
		.sector = bio->bi_iter.bi_sector,
		.incarnation = incarnation_of(disk_sequence(bio->bi_bdev->bd_disk)),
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
static __always_inline int emit_request(const struct request *request, struct fact fact)
{
	__u32 device = target_of(disk_number(request->q->disk), fact.sector);

	fact.incarnation = incarnation_of(disk_sequence(request->q->disk));
	return device ? emit(device, fact) : 0;
}

static __always_inline int emit_with_pointer(const struct request *request, struct fact fact)
{
	fact.value = (__u64)request;
	return emit_request(request, fact);
}

static __always_inline int emit_queue(const struct request_queue *queue, struct fact fact)
{
	__u32 device = target_of(disk_number(queue->disk), fact.sector);

	fact.incarnation = incarnation_of(disk_sequence(queue->disk));
	return device ? emit(device, fact) : 0;
}

SEC("tp_btf/block_bio_queue")
int BPF_PROG(block_bio_queue, struct bio *bio)
{
	__u32 device = target_of_bio(bio);

	if (!device)
		return 0;

	struct fact fact = bio_fact(EVENT_QUEUE, bio);
	if (!bio->bi_bdev->bd_disk->queue->mq_ops)
		fact.value = (__u64)bio;
	if (!is_wanted(fact))
		return 0;

	struct bio_origin origin = { 0 };
	find_origin(bio, device, &origin);
	fact.detail = origin.call_kind;
	if (!origin.cgroup_id && !origin.file.inode && !settings.kernel_stacks)
		return emit(device, fact);

	__u32 size;
	struct origin_record *record = claim_with_origin(ctx, &origin, &size);
	if (record)
		commit_fact(&record->block, size, device, fact);
	if (settings.user_stacks)
		announce_thread();
	return 0;
}

SEC("tp_btf/block_bio_backmerge")
int BPF_PROG(block_bio_backmerge, struct bio *bio)
{
	return emit_bio(EVENT_BACK_MERGE, bio);
}

SEC("tp_btf/block_bio_frontmerge")
int BPF_PROG(block_bio_frontmerge, struct bio *bio)
{
	return emit_bio(EVENT_FRONT_MERGE, bio);
}

SEC("tp_btf/block_getrq")
int BPF_PROG(block_getrq, struct bio *bio)
{
	return emit_bio(EVENT_GET_REQUEST, bio);
}

SEC("tp_btf/block_bio_bounce")
int BPF_PROG(block_bio_bounce, struct bio *bio)
{
	return emit_bio(EVENT_BOUNCE, bio);
}

SEC("tp_btf/block_bio_complete")
int BPF_PROG(block_bio_complete, struct request_queue *queue, struct bio *bio)
{
	struct fact fact = bio_fact(EVENT_COMPLETE, bio);

	fact.status = bio->bi_status;
	fact.value = (__u64)bio;
	fact.incarnation = incarnation_of(disk_sequence(queue->disk));

	/* bcache ends a bio on its backing partition, with sectors that count from there. */
	__u64 partition_start = bio->bi_bdev->bd_start_sect;
	__u32 device = target_of(disk_number(queue->disk),
				 partition_start ? partition_start : fact.sector);
	return device ? emit(device, fact) : 0;
}

SEC("tp_btf/block_split")
int BPF_PROG(block_split, struct bio *bio, unsigned int split_sector)
{
	__u32 device = target_of_bio(bio);
	struct fact fact = bio_fact(EVENT_SPLIT, bio);

	fact.status = bio->bi_status;
	fact.value = split_sector;
	return device ? emit(device, fact) : 0;
}

SEC("tp_btf/block_bio_remap")
int BPF_PROG(block_bio_remap, struct bio *bio, __u32 from_device, __u64 from_sector)
{
	struct fact fact = bio_fact(EVENT_REMAP, bio);
	__u32 disk = disk_number(bio->bi_bdev->bd_disk);

	/*
	 * A bio that dm sends to a partition still counts its sectors from the partition's start.
	 */
	__u64 partition_start = bio->bi_bdev->bd_start_sect;
	if (partition_start && from_device == bio->bi_bdev->bd_dev)
		follow_partition(disk, from_device, partition_start,
				 fact.sector + (fact.bytes >> 9));

	__u32 device = target_of(disk, partition_start ? partition_start : fact.sector);

	fact.status = bio->bi_status;
	fact.value = from_sector;
	fact.detail = (__u64)from_device << 32 | disk;
	return device ? emit(device, fact) : 0;
}

SEC("tp_btf/block_rq_remap")
int BPF_PROG(block_rq_remap, struct request *request, __u32 from_device, __u64 from_sector)
{
	struct fact fact = request_fact(EVENT_REMAP, request);

	fact.value = from_sector;
	fact.detail = (__u64)from_device << 32 | disk_number(request->q->disk);
	return emit_request(request, fact);
}

SEC("tp_btf/block_rq_insert")
int BPF_PROG(block_rq_insert, struct request *request)
{
	return emit_request(request, request_fact(EVENT_INSERT, request));
}

SEC("tp_btf/block_rq_merge")
int BPF_PROG(block_rq_merge, struct request *request)
{
	return emit_request(request, request_fact(EVENT_BACK_MERGE, request));
}

SEC("tp_btf/block_rq_issue")
int BPF_PROG(block_rq_issue, struct request *request)
{
	return emit_with_pointer(request, request_fact(EVENT_ISSUE, request));
}

SEC("tp_btf/block_rq_requeue")
int BPF_PROG(block_rq_requeue, struct request *request)
{
	return emit_with_pointer(request, request_fact(EVENT_REQUEUE, request));
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(block_rq_complete, struct request *request, int status, unsigned int bytes)
{
	struct fact fact = request_fact(EVENT_COMPLETE, request);

	fact.status = status;
	fact.bytes = bytes;
	fact.detail = request->start_time_ns;
	return emit_with_pointer(request, fact);
}

SEC("tp_btf/block_plug")
int BPF_PROG(block_plug, struct request_queue *queue)
{
	return emit_queue(queue, (struct fact){ .kind = EVENT_PLUG });
}

SEC("tp_btf/block_unplug")
int BPF_PROG(block_unplug, struct request_queue *queue, unsigned int depth, bool is_explicit)
{
	return emit_queue(queue,
			  (struct fact){ .kind = is_explicit ? EVENT_UNPLUG : EVENT_UNPLUG_TIMER,
					 .value = depth });
}
