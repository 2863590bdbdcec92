# shellcheck shell=bash
# Hangs, failures, and I/O that a limit or swap hands to the kernel's threads.

is_asleep() {
	grep -q '^State:.D' "/proc/$1/status"
}

# One write hangs before the recorder starts, and still hangs when it saves.
scenario_hang() {
	local early
	map hang "0 1000000 delay $NVME 0 0"
	mount_fresh /dev/mapper/hang
	dd if=/dev/zero of=/mnt/early bs=4k count=1 conv=fsync status=none
	reload hang "0 1000000 delay $NVME 0 0 $NVME 0 900000"
	dd if=/dev/zero of=/mnt/early bs=4k count=1 oflag=direct conv=notrunc status=none &
	early=$!
	wait_for is_asleep $early
	start_recorder ours -d /mnt --flight 4M --trigger 1000
	wait_for test -e ours.blktape
	stop_recorder
	reload hang "0 1000000 linear $NVME 0"
	wait $early
	umount /mnt
	unmap hang
}

# A request hangs in a loop device, because the volume below it is suspended.
scenario_light_hang() {
	local loop writer
	modprobe loop
	map below "0 8192 linear $NVME 0"
	loop=$(losetup --find --show --direct-io=on /dev/mapper/below)
	start_recorder ours "$loop" --light --no-files --flight 1M --trigger 1000
	dmsetup suspend --noudevsync below
	dd if=/dev/zero of="$loop" bs=4k seek=3 count=1 oflag=direct status=none &
	writer=$!
	wait_for test -e ours.blktape
	stop_recorder
	dmsetup resume --noudevsync below
	wait $writer
	losetup -d "$loop"
	wait_for unmap below
}

scenario_trigger_errors() {
	map failing "0 2048 linear $NVME 0
2048 2048 error"
	start_recorder ours /dev/mapper/failing --no-files --flight 1M --trigger-errors
	read_on 0 /dev/mapper/failing 20
	sleep 1
	cp ours.log before.log
	dd if=/dev/mapper/failing of=/dev/null bs=4k skip=256 count=1 iflag=direct status=none || true
	wait_for test -e ours.blktape
	stop_recorder
	unmap failing
}

disable_controllers() {
	sed -E 's/[^ ]+/-&/g' /sys/fs/cgroup/cgroup.subtree_control >"$TMPDIR/controllers"
	cat "$TMPDIR/controllers" >/sys/fs/cgroup/cgroup.subtree_control
}

# limited CGROUP SETTING VALUE COMMAND...
limited() (
	mkdir "/sys/fs/cgroup/$1"
	echo "$3" >"/sys/fs/cgroup/$1/$2"
	echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
	exec "${@:4}"
)

scenario_limits() {
	echo '+io +memory' >/sys/fs/cgroup/cgroup.subtree_control
	mount_fresh "$NVME"
	dd if=/dev/zero of=/mnt/data bs=4k count=20 conv=fsync status=none
	mkswap -q /dev/vda 65536
	swapon /dev/vda
	ln -s "$BIN/../tests/guest/victim" "$TMPDIR/hungry"
	start_recorder ours -d /mnt -d /dev/vda
	limited slow io.max "$(cat "/sys/block/${NVME#/dev/}/dev") riops=2" dd if=/mnt/data of=/dev/null bs=4k count=6 iflag=direct status=none
	limited small memory.max 40M "$TMPDIR/hungry" swapped /mnt/data 1
	stop_recorder
	swapoff /dev/vda
	wipefs -qa /dev/vda
	umount /mnt
	rmdir /sys/fs/cgroup/{slow,small}
	disable_controllers
}
