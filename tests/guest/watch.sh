# shellcheck shell=bash
# The watch on a volume and an array, with the kernel's counters before and after.
# shellcheck disable=SC2154 # inside.sh sets $recorder

scenario_watch() {
	local device
	map volume "0 200000 linear /dev/vda 0"
	partition_nvme
	modprobe raid1
	mdadm -q --create /dev/md0 --run --assume-clean --metadata=1.2 --level=1 --raid-devices=2 "${NVME}p1" "${NVME}p2" <<<y
	start_recorder ours.blktape --watch /dev/mapper/volume /dev/vda /dev/md0
	cp /proc/diskstats before
	kill -USR1 "$recorder" # the detail must not count a second time
	wait_for grep -q triggered ours.blktape.log
	for device in /dev/mapper/volume /dev/md0; do
		io --filename=$device --rw=randrw --bsrange=4k-256k --iodepth=8 --number_ios=150 --fsync=25
		dd if=$device of=/dev/null bs=8M count=2 iflag=direct status=none
	done
	cp /proc/diskstats after
	stop_recorder
	mdadm -q --stop /dev/md0
	mdadm --zero-superblock "${NVME}p1" "${NVME}p2"
	unmap volume
	clear_nvme
}
