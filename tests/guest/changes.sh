# shellcheck shell=bash
# What changes while a recording runs.

write_blocks() {
	dd if=/dev/zero of="$1" bs=4k count="$2" oflag=direct conv=notrunc status=none
}

# Sees to it that the recorder has described a volume, before that goes.
await_described() {
	wait_for sh -c "blktape-analyze info --verify --json ours 2>/dev/null | grep -q $1"
}

scenario_changes() {
	partition_nvme
	map alpha "0 8192 linear /dev/vda 0"
	start_recorder ours --no-files /dev/mapper/alpha "${NVME}p2"
	write_blocks /dev/mapper/alpha 10
	unmap alpha
	map beta "0 16384 linear /dev/vda 0"
	write_blocks /dev/mapper/beta 30
	await_described beta
	dmsetup rename --noudevsync beta gamma

	resizepart "$NVME" 2 1048576
	dd if="${NVME}p2" of=/dev/null bs=4k skip=70000 count=20 iflag=direct status=none
	dd if="$NVME" of=/dev/null bs=4k skip=200000 count=3 iflag=direct status=none
	stop_recorder
	unmap gamma
	clear_nvme
}

scenario_clock() {
	local first
	start_recorder flight --no-files /dev/vda --flight 1M
	first=$recorder
	start_recorder ours --no-files /dev/vda
	date +%s >moments.txt
	read_on 0 /dev/vda 1
	date +%s >>moments.txt
	date -s '1 hour' >/dev/null
	wait_for sh -c 'blktape-parse --all ours 2>/dev/null | grep -q "clock stepped"'
	date +%s >>moments.txt
	read_on 0 /dev/vda 1
	date +%s >>moments.txt
	stop_recorder
	recorder=$first
	stop_recorder
	date -s '1 hour ago' >/dev/null

	unshare --time --monotonic=-10 --fork blktape-record -q --no-files -o shifted /dev/vda -- dd if=/dev/vda of=/dev/null bs=4k count=1 iflag=direct
}

# refuse TARGET: keeps what a replay that would write to it says
refuse() {
	blktape-replay --write --force --wrap --op write --dry-run --target "$1" "$OLDPWD/samples/demo.blktape" >/dev/null 2>>refusals.txt || return 0
	echo "allowed $1" >>refusals.txt
}

scenario_guard() {
	local loop
	modprobe -a loop ext4
	partition_nvme
	mkfs.ext4 -qF "${NVME}p1" 8m
	loop=$(losetup --find --show "${NVME}p1")
	mount "$loop" /mnt
	refuse "$NVME"
	refuse "${NVME}p2"
	umount /mnt
	losetup -d "$loop"

	loop=$(losetup --find --show --offset 1M "$NVME")
	refuse "${NVME}p1"
	mount "${NVME}p1" /mnt
	refuse "$loop"
	umount /mnt
	losetup -d "$loop"

	map first "0 65536 linear ${NVME}p2 0"
	map second "0 65536 linear ${NVME}p2 65536"
	map alias "0 65536 striped 2 128 /dev/vda 0 ${NVME}p2 98304"
	mkfs.ext4 -qF /dev/mapper/second 8m
	mount /dev/mapper/second /mnt
	refuse /dev/mapper/first
	refuse "${NVME}p2"
	refuse /dev/mapper/alias
	umount /mnt
	unmap first second alias
	wipefs -qa "${NVME}p1"
	clear_nvme
}
