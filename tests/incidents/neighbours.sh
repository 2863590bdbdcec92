# shellcheck shell=bash
# Incidents in which another's I/O is in the way.

buffered_writer_on() {
	cause neighbour culprit
	slow_disk d0
	filesystem "$1" /dev/d0
	during commit /mnt/wal culprit if=/dev/zero of=/mnt/bulk bs=1M count=16 conv=fsync status=none
}

incident_neighbour() {
	buffered_writer_on ext4
}

incident_neighbour_btrfs() {
	buffered_writer_on btrfs
}

eight_writers() {
	seq 8 | xargs -P 8 -I N culprit if=/dev/zero of=/mnt/bulkN bs=1M count=3 oflag=direct conv=notrunc status=none
}

incident_neighbour_xfs() {
	cause neighbour culprit
	disk d0 10 2 64
	filesystem xfs /dev/d0
	seq 8 | xargs -I N fallocate -l 4M /mnt/bulkN
	during commit /mnt/wal eight_writers
}

incident_neighbour_volume() {
	cause neighbour culprit
	slow_disk d0
	volume data "0 600000 linear /dev/d0 0"
	volume other "0 600000 linear /dev/d0 600000"
	filesystem ext4 /dev/mapper/data
	during commit /mnt/wal flood /dev/mapper/other 4M 5
}

incident_neighbour_stripe() {
	cause neighbour culprit
	disk d0 15 2 64
	disk d1 15 2 64
	volume data "0 1048576 striped 2 128 /dev/d0 0 /dev/d1 0"
	filesystem xfs /dev/mapper/data
	during read /mnt/data culprit if=/dev/mapper/data of=/dev/null bs=8M count=3 iflag=direct status=none
}

incident_neighbour_crypt() {
	cause neighbour culprit
	slow_disk d0
	volume data "0 1000000 crypt cipher_null-ecb - 0 /dev/d0 0"
	filesystem xfs /dev/mapper/data
	fallocate -l 32M /mnt/bulk
	during overwrite /mnt/data flood /mnt/bulk 2M 8
}

# Past its rate, the device sends requests back, and so is nearly empty all the while.
incident_neighbour_capped_device() {
	cause neighbour culprit
	disk d0 1 32 256 mbps=8
	filesystem xfs /dev/d0
	fallocate -l 32M /mnt/bulk
	during read /mnt/data flood /mnt/bulk 4M 5
}

write_back() {
	culprit if=/dev/zero of=/mnt/bulk bs=1M count=32 status=none
	sync
}

# wbt lets only two of its requests at a time reach each disk.
incident_neighbour_raid0() {
	cause neighbour culprit
	slow_disk m0
	slow_disk m1
	mdadm -C /dev/md0 -q --run -l 0 -n 2 -c 64 /dev/m0 /dev/m1 2>/dev/null
	filesystem xfs /dev/md0
	during commit /mnt/wal write_back
}

# Its data goes through the journal, where nothing tells whose it is.
incident_data_journal() {
	cause journal
	slow_disk d0
	filesystem ext4 /dev/d0
	umount /mnt
	mount -o data=journal /dev/d0 /mnt
	during commit /mnt/wal culprit if=/dev/zero of=/mnt/bulk bs=1M count=3 status=none
}

write_back_on_media() {
	culprit if=/dev/zero of=/media/bulk bs=1M count=20 status=none
	sync -f /media
}

# The other volume is not recorded, and its writeback comes from a worker of the kernel.
incident_neighbour_filesystem() {
	cause neighbour culprit
	echo "title: /media/bulk"
	slow_disk d0
	volume data "0 700000 linear /dev/d0 0"
	volume other "0 500000 linear /dev/d0 700000"
	mkfs.ext4 -qF -N 3000 -J size=8 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard /dev/mapper/other
	mount /dev/mapper/other /media
	filesystem xfs /dev/mapper/data
	during commit /mnt/wal write_back_on_media
}

# The folder brings only its own partition.
incident_neighbour_partition() {
	cause neighbour
	echo "title: d0p2"
	slow_disk d0
	addpart /dev/d0 1 2048 700000
	addpart /dev/d0 2 702048 400000
	filesystem ext4 /dev/d0p1
	during commit /mnt/wal flood /dev/d0p2 4M 5
}

# The other volume is not recorded, and the pool's worker passes its writes on.
incident_neighbour_thin() {
	cause neighbour
	slow_disk d0
	fast_disk meta
	volume pool "0 1048576 thin-pool /dev/meta /dev/d0 2048 0 1 skip_block_zeroing"
	dmsetup message pool 0 "create_thin 0"
	dmsetup message pool 0 "create_thin 1"
	volume data "0 700000 thin /dev/mapper/pool 0"
	volume other "0 700000 thin /dev/mapper/pool 1"
	filesystem ext4 /dev/mapper/data
	during commit /mnt/wal flood /dev/mapper/other 4M 5
}

many_readers() {
	seq 12 | xargs -P 12 -I N culprit if=/mnt/bulk of=/dev/null bs=4k count=40 skip=N00 iflag=direct status=none
}

incident_small_reads() {
	cause neighbour culprit
	disk d0 10 2 64
	filesystem ext4 /dev/d0
	dd if=/dev/zero of=/mnt/bulk bs=1M count=6 oflag=direct status=none
	during read /mnt/data many_readers
}

# An append to a large file in an overlay copies it up.
incident_copy_up() {
	cause 'neighbour|lock' culprit
	slow_disk d0
	filesystem ext4 /dev/d0
	mkdir /mnt/{image,upper,work}
	dd if=/dev/zero of=/mnt/image/model bs=1M count=16 conv=fsync status=none
	mount -t overlay overlay -o lowerdir=/mnt/image,upperdir=/mnt/upper,workdir=/mnt/work /media
	during commit /mnt/wal culprit if=/dev/zero of=/media/model count=1 oflag=append conv=notrunc status=none
}

fstrim_on() {
	cause neighbour fstrim
	slow_disk d0
	tune d0 wbt_lat_usec 0
	filesystem "$1" /dev/d0
	tune d0 discard_max_bytes 262144
	during commit /mnt/wal fstrim -l 150M /mnt
}

incident_fstrim() {
	fstrim_on ext4
}

incident_fstrim_xfs() {
	fstrim_on xfs
}

# reads_by_fio FILESYSTEM OPTION...
reads_by_fio() {
	cause neighbour culprit
	slow_disk d0
	filesystem "$1" /dev/d0
	fallocate -l 32M /mnt/bulk
	rm -rf fio go
	mkdir fio
	ln -s "$(command -v fio)" fio/victim
	record
	fio/victim --name=job --thread --max-jobs=4 --filename=/mnt/data "${@:2}" --rw=randread --time_based --runtime=6 \
		--exec_prerun="touch $TMPDIR/go" --output-format=json --output=fio/result &
	until [ -e go ]; do sleep 0.3; done
	sleep 2
	flood /mnt/bulk 4M 4
	wait $!
	stop
	awk '/"lat_ns"/ { within = 1 } within && /"max"/ { printf "worst %.1f ms\n", $3 / 1e6; exit }' fio/result
}

incident_io_uring() {
	reads_by_fio ext4 --ioengine=io_uring
}

# Its own second read is no part of the delay, for that was there before.
incident_libaio_btrfs() {
	reads_by_fio btrfs --ioengine=libaio --direct=1 --iodepth=2
}

faults_on() {
	slow_disk d0
	filesystem "$1" /dev/d0
	fallocate -l 32M /mnt/bulk
	during mmap /mnt/data flood /mnt/bulk 4M 5
}

incident_mmap() {
	cause neighbour culprit
	faults_on ext4
}

# On btrfs the same flood slows the reads by less than a fifth. That is no incident.
incident_mmap_btrfs() {
	cause device
	faults_on btrfs
}

repair() {
	echo repair >/sys/block/md0/md/sync_action
}

# repair_of FILESYSTEM LEVEL DISK...
repair_of() {
	local each
	for each in "${@:3}"; do slow_disk "${each#/dev/}"; done
	mdadm -C /dev/md0 -q --run -l "$2" -n $(($# - 2)) --assume-clean --bitmap=none "${@:3}" 2>/dev/null
	filesystem "$1" /dev/md0
	echo 200000 >/sys/block/md0/md/sync_speed_min
	during commit /mnt/wal repair
	echo idle >/sys/block/md0/md/sync_action
}

incident_md_resync() {
	cause neighbour md0_resync
	repair_of ext4 1 /dev/m0 /dev/m1
}

incident_raid5_resync() {
	cause neighbour md0_raid5
	repair_of ext4 5 /dev/m0 /dev/m1 /dev/m2
}
