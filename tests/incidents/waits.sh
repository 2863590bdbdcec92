# shellcheck shell=bash
# Incidents in which the time does not go to a device.

six_busy_loops() {
	local loops=()
	renice -n 19 -p "$(pidof victim)" >/dev/null
	for _ in $(seq 6); do
		timeout 4 sh -c "while :; do :; done" &
		loops+=($!)
	done
	wait "${loops[@]}"
}

incident_cpu_hogs() {
	cause cpu_wait
	fast_disk d0
	filesystem ext4 /dev/d0
	during commit /mnt/wal six_busy_loops
}

# The kernel lets others run for a moment each second, and its own workers go first.
real_time_loop() {
	taskset -p 2 "$(pidof victim)" >/dev/null
	taskset 1 timeout 3 taskset 2 chrt -f 10 sh -c "while :; do :; done"
}

incident_real_time_hog() {
	cause cpu_wait sh
	fast_disk d0
	filesystem xfs /dev/d0
	during read /mnt/data real_time_loop
}

# cap_victim SETTING VALUE
cap_victim() {
	limit "capped-$1" "$1" "$2"
	pidof victim >"$CGROUPS/capped-$1/cgroup.procs"
}

incident_cpu_max() {
	cause cpu_limit
	fast_disk d0
	filesystem ext4 /dev/d0
	during commit /mnt/wal cap_victim cpu.max "2000 200000"
}

incident_cpu_max_btrfs() {
	cause cpu_limit
	fast_disk d0
	filesystem btrfs /dev/d0
	during read /mnt/data cap_victim cpu.max "1000 100000"
}

limit_reads() {
	cap_victim io.max "$(cat /sys/block/d0/dev) riops=10"
	for _ in $(seq 10); do light_reader; done
}

incident_io_max() {
	cause io_limit
	fast_disk d0
	filesystem ext4 /dev/d0
	during read /mnt/data limit_reads
}

incident_io_max_writes() {
	cause io_limit
	fast_disk d0
	filesystem xfs /dev/d0
	limit slow io.max "$(cat /sys/block/d0/dev) wbps=40960"
	record
	in_cgroup slow victim commit /mnt/wal 5
	stop
}

# The victim has no limit, but each of its commits needs the writes of one who has.
incident_io_max_of_another() {
	cause io_limit culprit
	fast_disk d0
	filesystem btrfs /dev/d0
	mount -o remount,flushoncommit,notreelog /mnt
	limit backup io.max "$(cat /sys/block/d0/dev) wbps=1000000"
	during commit /mnt/wal in_cgroup backup culprit if=/dev/zero of=/mnt/bulk bs=1M count=3 status=none
}

# The limit is on the disk, and takes hold after the bio was remapped.
limited_reads_on() {
	cause io_limit
	filesystem "$1" "$2"
	limit "slow-$1" io.max "$(cat /sys/block/d0/dev) rbps=40960"
	record
	in_cgroup "slow-$1" victim read /mnt/data 4
	stop
}

incident_io_max_volume() {
	fast_disk d0
	volume data "0 1000000 linear /dev/d0 0"
	limited_reads_on ext4 /dev/mapper/data
}

incident_io_max_partition() {
	fast_disk d0
	addpart /dev/d0 1 2048 1000000
	limited_reads_on xfs /dev/d0p1
}

incident_io_max_volume_on_partition() {
	fast_disk d0
	addpart /dev/d0 1 2048 1000000
	volume data "0 1000000 linear /dev/d0p1 0"
	limited_reads_on btrfs /dev/mapper/data
}

freeze() {
	fsfreeze -f /mnt
	sleep 3
	fsfreeze -u /mnt
}

incident_freeze() {
	cause freeze
	fast_disk d0
	filesystem ext4 /dev/d0
	during commit /mnt/wal freeze
}

incident_freeze_xfs() {
	cause freeze
	fast_disk d0
	filesystem xfs /dev/d0
	during write /mnt/data freeze
}

# Direct writes that extend a file hold its lock.
inode_lock_on() {
	cause lock culprit
	slow_disk d0
	filesystem "$1" /dev/d0
	during write /mnt/data flood /mnt/data 8M 2 seek=1
}

incident_inode_lock() {
	inode_lock_on ext4
}

incident_inode_lock_xfs() {
	inode_lock_on xfs
}

incident_inode_lock_btrfs() {
	inode_lock_on btrfs
}

incident_dirty_limit() {
	cause dirty_limit
	slow_disk d0
	filesystem ext4 /dev/d0
	echo $((8 << 20)) >/proc/sys/vm/dirty_bytes
	ln -s "$(command -v dd)" victim
	record
	./victim if=/dev/zero of=/mnt/bulk bs=128k count=240 status=none
	stop
	echo 20 >/proc/sys/vm/dirty_ratio
}

incident_dirty_limit_of_another() {
	cause dirty_limit culprit
	slow_disk d0
	filesystem xfs /dev/d0
	echo $((8 << 20)) >/proc/sys/vm/dirty_bytes
	during write /mnt/data culprit if=/dev/zero of=/mnt/bulk bs=1M count=24 status=none
	echo 20 >/proc/sys/vm/dirty_ratio
}

# Nobody names the disk that has the swap.
incident_swap() {
	cause memory
	fast_disk d0
	disk swap 5 4 256
	filesystem ext4 /dev/d0
	mkswap -q /dev/swap
	swapon /dev/swap
	limit small memory.max 24M
	record
	in_cgroup small victim swapped /mnt/data 4
	stop
	swapoff /dev/swap
}
