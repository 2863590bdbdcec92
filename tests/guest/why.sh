# shellcheck shell=bash
# Delays of a known cause, for `why` to find. /dev/vda is kept busy meanwhile, and is innocent.
# shellcheck source=samples/slow-disk.sh
. samples/slow-disk.sh
SAMPLES=$PWD/samples

# beside_bystander DEVICE... -- COMMAND...
beside_bystander() {
	local bystander
	ln -sf "$(command -v fio)" "$TMPDIR/bystander"
	"$TMPDIR/bystander" --output=/dev/null --name=job --thread --filename=/dev/vda --direct=1 --rw=write --bs=1m --size=64m --rate=8m --time_based --runtime=100 &
	bystander=$!
	sleep 1.5
	blktape-record -o ours /dev/vda "$@"
	kill "$bystander"
	wait "$bystander" || true
}

scenario_why_neighbour() {
	make_slow_disk
	mount_fresh /dev/nullb0
	beside_bystander /dev/nullb0 -- "$SAMPLES/neighbour.sh" /mnt
	umount /mnt
	remove_slow_disk
}

scenario_why_throttle() {
	make_slow_disk
	mount_fresh /dev/nullb0
	echo $((40 << 20)) >/proc/sys/vm/dirty_bytes
	blktape-record -o ours /dev/nullb0 -- dd if=/dev/zero of=/mnt/bulk bs=128k count=800 status=none
	echo 20 >/proc/sys/vm/dirty_ratio
	rm /mnt/bulk
	umount /mnt
	remove_slow_disk
}

# rewrite_slowly DELAY_TABLE DD_OPTION: five rewrites of one block, which change no metadata
rewrite_slowly() {
	map slow "0 1000000 linear $NVME 0"
	mount_fresh /dev/mapper/slow lazytime
	dd if=/dev/zero of=/mnt/table bs=4k count=5 conv=fsync status=none
	reload slow "0 1000000 delay $1"
	beside_bystander /dev/mapper/slow "$NVME" -- dd if=/dev/zero of=/mnt/table bs=4k count=5 conv=notrunc "$2" status=none
	umount /mnt
	unmap slow
}

scenario_why_device() {
	rewrite_slowly "$NVME 0 200" oflag=direct
}

scenario_why_flush() {
	rewrite_slowly "$NVME 0 0 $NVME 0 0 $NVME 0 200" oflag=dsync
}

scenario_why_journal() {
	map journal "0 32768 linear $NVME 1500000"
	map data "0 1000000 linear $NVME 0"
	mkfs.ext4 -qF -b 4096 -O journal_dev /dev/mapper/journal
	mkfs.ext4 -qF -b 4096 -E lazy_itable_init=0,nodiscard -J device=/dev/mapper/journal /dev/mapper/data
	mount /dev/mapper/data /mnt
	reload journal "0 32768 delay $NVME 1500000 100"
	beside_bystander /dev/mapper/data /dev/mapper/journal "$NVME" -- dd if=/dev/zero of=/mnt/log bs=4k count=5 oflag=sync status=none
	umount /mnt
	unmap data journal
}
