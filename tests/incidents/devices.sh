# shellcheck shell=bash
# Incidents in which a device or its queue is at fault.

light_reader() {
	bystander if=/mnt/data of=/dev/null bs=16k count=60 iflag=direct status=none
}

incident_slow_device() {
	cause device
	disk d0 60 32 1024
	filesystem ext4 /dev/d0
	during read /mnt/data light_reader
}

incident_slow_commits() {
	cause device
	disk d0 40 32 1024
	filesystem xfs /dev/d0
	during commit /mnt/wal light_reader
}

incident_slow_partition() {
	cause device
	disk d0 50 32 1024
	addpart /dev/d0 1 2048 700000
	addpart /dev/d0 2 702048 400000
	filesystem ext4 /dev/d0p1
	during read /mnt/data bystander if=/dev/d0p2 of=/dev/null bs=16k count=60 iflag=direct status=none
}

# delay_writes MILLISECONDS
delay_writes() {
	change_volume data "0 1000000 delay /dev/d0 0 0 /dev/d0 0 $1"
}

on_volume() {
	fast_disk d0
	volume data "0 1000000 delay /dev/d0 0 0"
	filesystem "$1" /dev/mapper/data
}

incident_slow_volume() {
	cause device
	on_volume btrfs
	during commit /mnt/wal delay_writes 150
	delay_writes 0
}

# The readers come just as it slows down, so it delivers as much as before.
slow_down_with_readers() {
	change_volume data "0 1000000 delay /dev/d0 0 120"
	seq 6 | xargs -P 6 -I N bystander if=/mnt/data of=/dev/null bs=64k count=20 iflag=direct status=none
	delay_writes 0
}

incident_slow_volume_with_readers() {
	cause device
	on_volume xfs
	during read /mnt/data slow_down_with_readers
}

# bad_blocks FIRST_SECTOR COUNT
bad_blocks() {
	cause error
	echo "+$1-$(($1 + $2))" >/sys/kernel/config/nullb/d0/badblocks
	record
	victim read /mnt/data 3
	stop
}

incident_errors() {
	fast_disk d0
	filesystem ext4 /dev/d0
	bad_blocks "$(filefrag -b512 -e /mnt/data | awk '$1 == "0:" { print $4 + 800 }')" 400
}

incident_errors_xfs() {
	fast_disk d0
	volume data "0 1000000 linear /dev/d0 0"
	filesystem xfs /dev/mapper/data
	bad_blocks "$(filefrag -b512 -e /mnt/data | awk '$1 == "0:" { print $4 + 800 }')" 100
}

incident_hung() {
	cause hung
	on_volume ext4
	record
	victim commit /mnt/wal 4 >/dev/null &
	sleep 2
	delay_writes 600000
	sleep 5
	stop
	delay_writes 0
	wait
}

# The recorder is started because something hangs already.
incident_hung_before() {
	cause hung
	on_volume xfs
	victim commit /mnt/wal 3 >/dev/null &
	sleep 1
	delay_writes 600000
	sleep 2
	record
	sleep 3
	stop
	delay_writes 0
	wait
}

incident_suspended() {
	cause hung
	on_volume btrfs
	record
	victim read /mnt/data 3 >/dev/null &
	sleep 1
	dmsetup --noudevsync suspend --nolockfs data
	sleep 4
	stop
	dmsetup --noudevsync resume data
	wait
}

# few_tags FILESYSTEM READERS: the disk would take 64 requests at once
few_tags() {
	local readers=()
	cause queue
	disk d0 20 64 1024
	filesystem "$1" /dev/d0
	tune d0 scheduler none
	tune d0 nr_requests 4
	record
	for _ in $(seq "$2"); do
		victim read /mnt/data 4 &
		readers+=($!)
	done
	wait "${readers[@]}"
	stop
}

incident_tags() {
	few_tags ext4 24
}

incident_tags_xfs() {
	few_tags xfs 12
}

# Its readers also wait for one another's locks on the same blocks.
incident_tags_btrfs() {
	few_tags btrfs 16
}

# The array's thread queues the writes that wait for its bitmap.
incident_slow_mirror() {
	cause device
	fast_disk m0
	disk m1 50 32 1024
	mdadm -C /dev/md0 -q --run -l 1 -n 2 --assume-clean --bitmap=internal /dev/m0 /dev/m1 2>/dev/null
	filesystem ext4 /dev/md0
	during commit /mnt/wal light_reader
}
