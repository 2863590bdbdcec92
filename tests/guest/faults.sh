# shellcheck shell=bash
# CPUs and devices that come and go, and a device that turns slow.

read_on() {
	taskset -c "$1" dd if="$2" of=/dev/null bs=4k count="$3" iflag=direct status=none
}

# reload NAME TABLE
reload() {
	dmsetup reload --noudevsync "$1" --table "$2"
	dmsetup resume --noudevsync --nolockfs "$1"
}

scenario_hotplug() {
	local switch=/sys/devices/system/cpu/cpu1/online
	modprobe null_blk gb=1
	echo 0 >"$switch"
	start_recorder ours --no-files /dev/nullb0 "$NVME"
	read_on 0 /dev/nullb0 3
	echo 1 >"$switch"
	read_on 1 /dev/nullb0 4
	echo 0 >"$switch"
	modprobe -r null_blk
	read_on 0 "$NVME" 5
	stop_recorder
	echo 1 >"$switch"
}

scenario_trigger() {
	map slow "0 204800 linear $NVME 0"
	start_recorder ours --no-files /dev/mapper/slow --flight 1M --trigger 300
	read_on 0 /dev/mapper/slow 20
	sleep 1
	cp ours.log before.log
	reload slow "0 204800 delay $NVME 0 600"
	read_on 1 /dev/mapper/slow 1
	reload slow "0 204800 linear $NVME 0"
	read_on 0 /dev/mapper/slow 5
	wait_for test -e ours.blktape
	stop_recorder
	unmap slow
}

scenario_replay_on_swap() {
	local trace=$OLDPWD/samples/demo.blktape
	mkswap -q /dev/vda 8192
	swapon /dev/vda
	blktape-replay --write --force --target /dev/vda "$trace" 2>swap.log || true
	swapoff /dev/vda
	wipefs -qa /dev/vda
	[ ! -e /proc/sys/kernel/io_uring_disabled ] || echo 2 >/proc/sys/kernel/io_uring_disabled
	blktape-replay --json --speed max --op read --target /dev/vda "$trace" >reads.json
	[ ! -e /proc/sys/kernel/io_uring_disabled ] || echo 0 >/proc/sys/kernel/io_uring_disabled
}
