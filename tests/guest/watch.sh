# shellcheck shell=bash
# The watch on a volume and an array, with the kernel's counters before and after.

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

# On each filesystem, rm deletes 20 files, and sync has 2 MiB of dd's written.
scenario_watch_owners() {
	local type number
	for type in ext4 xfs btrfs; do
		wipefs -qa /dev/vda
		"mkfs.$type" -q /dev/vda >/dev/null
		mount /dev/vda /mnt
		for number in $(seq 20); do echo >"/mnt/$number"; done
		sync -f /mnt
		start_recorder "$type.blktape" --watch /dev/vda
		rm /mnt/[0-9]*
		dd if=/dev/urandom of=/mnt/data bs=1M count=2 status=none
		sync -d /mnt/data
		stop_recorder
		umount /mnt
	done
}

# The clock is set a day ahead and then two days back, with some reads at each time.
scenario_watch_clock() {
	local step segment=1
	blktape-record --watch -D kept /dev/vda 2>watch.log &
	recorder=$!
	wait_for test -e kept/history.blktape.seg1
	for step in "1 day" "2 days ago"; do
		date -s "$step" >/dev/null
		segment=$((segment + 1))
		wait_for test -e "kept/history.blktape.seg$segment"
		date +%s >>moments
		dd if=/dev/vda of=/dev/null bs=4k count=$((10 * segment)) iflag=direct status=none
		wait_for sh -c "blktape-analyze top --csv --comm dd --since $(date -u -d '1 hour ago' +%FT%TZ) --until $(date -u -d '1 hour' +%FT%TZ) kept | grep -q dd"
	done
	stop_recorder
	date -s "1 day" >/dev/null
}
