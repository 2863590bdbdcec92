# shellcheck shell=bash
# A disk of about 35 MB/s, /dev/nullb0, and writeback that starts early. For a guest only.
make_slow_disk() {
	modprobe null_blk gb=1 bs=4096 memory_backed=1 irqmode=2 completion_nsec=7000000 hw_queue_depth=1 max_sectors=512
	echo mq-deadline >/sys/block/nullb0/queue/scheduler
	echo 64 >/sys/block/nullb0/queue/nr_requests
	echo $((16 << 20)) >/proc/sys/vm/dirty_background_bytes
}

remove_slow_disk() {
	modprobe -r null_blk
	echo 10 >/proc/sys/vm/dirty_background_ratio
}
