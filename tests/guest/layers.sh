# shellcheck shell=bash
# Every kind of storage stack at once, beside the kernel's own counters.

HEAD=nvme1n1

attach_paths() {
	for slot in 0000:00:1{0,1}.0; do
		echo nvme >"/sys/bus/pci/devices/$slot/driver_override"
		echo "$slot" >/sys/bus/pci/drivers/nvme/bind
		wait_for test -b "/dev/$HEAD"
	done
	wait_for test -e /sys/block/nvme1c2n1
}

# Reads and writes of mixed sizes that merge and split, then flushes, FUA and a discard, which raid5 and an old null_blk refuse.
exercise() {
	io --filename="$1" --size=8m --rw=randrw --bsrange=4k-256k --iodepth=8 --number_ios=24 --fsync=6 \
		--name=merging --filename="$1" --direct=1 --ioengine=libaio --size=128k --rw=write --iodepth=16 --iodepth_batch=16
	dd if=/dev/zero of="$1" bs=3M count=1 oflag=direct,dsync status=none
	[ "$1" = /dev/md5 ] || [ "$(lsblk -bdnro DISC-MAX "$1")" = 0 ] || blkdiscard -f -o 4M -l 2M "$1" 2>/dev/null
}

# make_md NAME LEVEL DEVICE...
make_md() {
	mdadm -q --create "/dev/$1" --run --assume-clean --metadata=1.2 --chunk=64 --level="$2" --raid-devices=$(($# - 2)) "${@:3}"
}

build_layers() {
	modprobe -a null_blk bcache dm-thin-pool dm-cache dm-cache-smq dm-crypt dm-multipath dm-round-robin raid0 raid456 xts
	for disk in /dev/vda "$NVME"; do
		(echo 'label: gpt' && printf ',32M\n%.0s' {1..7}) | sfdisk -q "$disk"
	done
	wait_for test -b "${NVME}p7"
	dd if=/dev/zero of=/dev/vda1 bs=4k count=1 oflag=direct status=none
	dd if=/dev/zero of=/dev/vda2 bs=4k count=1 oflag=direct status=none
	map pool "0 65536 thin-pool /dev/vda1 ${NVME}p1 128 0"
	dmsetup message pool 0 "create_thin 0"
	map thin "0 32768 thin /dev/mapper/pool 0"
	map cached "0 65536 cache /dev/vda2 /dev/vda3 ${NVME}p2 128 1 writethrough smq 0"
	map secret "0 65536 crypt aes-xts-plain64 $(printf '%032d%032d' 1 2) 0 ${NVME}p3 0 1 allow_discards"
	map paths "0 65536 multipath 0 0 1 1 round-robin 0 2 1 /dev/nullb0 1 /dev/nullb1 1"
	map striped "0 16384 striped 2 128 ${NVME}p6 0 ${NVME}p6 32768"
	make_md md0 0 /dev/vda4 "${NVME}p4"
	make_md md5 5 /dev/vda5 "${NVME}p5" /dev/vda6
	make-bcache --wipe-bcache --bucket 32k -B /dev/vda7 -C "${NVME}p7" >/dev/null
	echo /dev/vda7 >/sys/fs/bcache/register
	echo "${NVME}p7" >/sys/fs/bcache/register
	wait_for test -b /dev/bcache0
	# When its cache seems slow, bcache goes past it, and does not count those bytes.
	echo 0 | tee /sys/fs/bcache/*-*/congested_{read,write}_threshold_us >/dev/null
}

remove_layers() {
	echo 1 | tee /sys/block/bcache0/bcache/stop /sys/fs/bcache/*-*/stop >/dev/null
	mdadm -q --stop /dev/md0 /dev/md5
	unmap thin pool cached secret paths striped
	wait_for modprobe -r null_blk
	wait_for wipefs -qa /dev/vda7 "${NVME}p7"
	wipefs -qa /dev/vda[1-6] "$NVME"p[1-6]
	wait_for wipefs -qa /dev/vda
	wait_for wipefs -qa "$NVME"
	for slot in 0000:00:1{0,1}.0; do
		echo "$slot" >/sys/bus/pci/drivers/nvme/unbind
	done
}

scenario_layers() {
	local recorders=()
	modprobe null_blk gb=1 nr_devices=2 memory_backed=1 discard=1 cache_size=16
	build_layers
	attach_paths
	cp /proc/diskstats outer-before.txt
	for recording in every "head $HEAD" "bcache bcache0" "light --light thin pool cached secret paths striped md0 md5 vda nvme0n1 nullb0 nullb1 $HEAD"; do
		# shellcheck disable=SC2086
		start_recorder $recording --no-files
		recorders+=("$recorder")
	done
	cp /proc/diskstats inner-before.txt
	for device in mapper/{thin,cached,secret,paths} md0 md5 bcache0 "$HEAD"; do
		exercise "/dev/$device"
	done
	# Two ranges in one request, where both stripes are on one disk.
	blkdiscard -f -l 1M /dev/mapper/striped 2>/dev/null
	sleep 2 # md marks its arrays clean, and dm commits its metadata
	cp /proc/diskstats inner-after.txt
	for recorder in "${recorders[@]}"; do
		stop_recorder
	done
	cp /proc/diskstats outer-after.txt
	remove_layers
}
