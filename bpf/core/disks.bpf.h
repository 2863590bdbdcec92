/* From a bio, a request or a queue to its disk. The way changed between Linux 5.10 and 5.15. */
#pragma once

#include "bpf/core/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct hd_struct {
	__u64 start_sect;
};

struct disk_part_tbl {
	void *part[1]; /* of struct hd_struct, or in Linux 5.11 of struct block_device */
};

struct gendisk___old {
	struct disk_part_tbl *part_tbl;
	struct kobject *slave_dir;
};

struct block_device___old {
	struct hd_struct *bd_part;
};

struct bio___old {
	struct gendisk *bi_disk;
	__u8 bi_partno;
};

struct request___old {
	struct gendisk *rq_disk;
};

struct kobject {
	struct kobject *parent;
	struct kernfs_node *sd;
};

struct request_queue___old {
	struct kobject kobj;
};

#pragma clang attribute pop

static __always_inline __u32 disk_number(const struct gendisk *disk)
{
	return (__u32)disk->major << 20 | disk->first_minor;
}

/* Before disks had a sequence, the inode number of a folder in sysfs tells them apart. */
static __always_inline __u64 disk_sequence(const struct gendisk *disk)
{
	if (bpf_core_field_exists(disk->diskseq))
		return disk->diskseq;
	return PORTABLE ? BPF_CORE_READ((struct gendisk___old *)disk, slave_dir, sd, id) : 0;
}

static __always_inline bool bios_have_devices(void)
{
	return !PORTABLE || bpf_core_field_exists(((struct bio *)NULL)->bi_bdev);
}

static __always_inline struct gendisk *disk_of_bio(const struct bio *bio)
{
	return bios_have_devices() ? bio->bi_bdev->bd_disk : ((struct bio___old *)bio)->bi_disk;
}

static __always_inline struct gendisk *disk_of_request(const struct request *request)
{
	if (!PORTABLE || bpf_core_field_exists(request->q->disk))
		return request->q->disk;
	return ((struct request___old *)request)->rq_disk;
}

static __always_inline __u32 number_of_queue(const struct request_queue *queue)
{
	if (!PORTABLE || bpf_core_field_exists(queue->disk))
		return disk_number(queue->disk);

	/* In sysfs it is below its disk. */
	struct device *disk =
		(void *)BPF_CORE_READ((struct request_queue___old *)queue, kobj.parent);
	return BPF_CORE_READ(disk, devt);
}

static __always_inline __u64 sequence_of_queue(const struct request_queue *queue)
{
	return !PORTABLE || bpf_core_field_exists(queue->disk) ? disk_sequence(queue->disk) : 0;
}

/* Its first sector on its disk. */
static __always_inline __u64 start_of_device(struct block_device *device, const bool typed)
{
	if (!PORTABLE || bpf_core_field_exists(device->bd_start_sect))
		return FIELD(typed, device, bd_start_sect);
	return BPF_CORE_READ((struct block_device___old *)device, bd_part, start_sect);
}

/* The first sector of the partition that it was sent to; 0 for a whole disk. */
static __always_inline __u64 partition_start_of(const struct bio *bio)
{
	if (bios_have_devices())
		return bio->bi_bdev->bd_start_sect;

	const struct bio___old *old = (void *)bio;
	__u64 index = old->bi_partno;
	void *partition = NULL;

	if (!index)
		return 0;

	struct disk_part_tbl *table = BPF_CORE_READ((struct gendisk___old *)old->bi_disk, part_tbl);
	bpf_probe_read_kernel(&partition, sizeof(partition), &table->part[0] + index);
	if (bpf_core_type_exists(struct hd_struct))
		return BPF_CORE_READ((struct hd_struct *)partition, start_sect);
	return start_of_device(partition, false);
}

static __always_inline bool is_partition_of_bio(__u32 number, const struct bio *bio)
{
	if (bios_have_devices())
		return number == bio->bi_bdev->bd_dev;

	const struct bio___old *old = (void *)bio;
	return number == disk_number(old->bi_disk) + old->bi_partno;
}

/* For is_place_of(). An old bio forgets its partition before it is queued. */
static __always_inline __u64 place_of_bio(const struct bio *bio)
{
	return bios_have_devices() ? (__u64)BPF_CORE_READ(bio, bi_bdev)
				   : (__u64)BPF_CORE_READ((struct bio___old *)bio, bi_disk);
}

static __always_inline bool is_place_of(__u64 place, struct block_device *device)
{
	return place ==
	       (bios_have_devices() ? (__u64)device : (__u64)BPF_CORE_READ(device, bd_disk));
}
