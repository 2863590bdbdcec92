# shellcheck shell=bash
# File operations, owners and stacks.

# mount_fresh DEVICE [MOUNT_OPTIONS]
mount_fresh() {
	mkfs.ext4 -qF -b 4096 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard -J size=8 "$1" 400m
	mount -o "${2:-defaults}" "$1" /mnt
}

known_calls() {
	(cd "$1" && exec "$BIN/../tests/guest/calls")
}

# Scenarios run in the order of their names, and this one comes before ext4 is loaded.
scenario_absent_ext4() {
	start_recorder ours -d "$NVME" --file-min 0
	mount_fresh "$NVME"
	dd if=/dev/zero of=/mnt/late count=1 conv=fsync status=none
	stop_recorder
	umount /mnt
}

# ext4 on a disk, XFS on a volume, and btrfs mirrored over two.
mount_each_filesystem() {
	mkdir /run/ext4 /run/xfs /run/btrfs
	mount_fresh "$NVME"
	mount --move /mnt /run/ext4
	map for-xfs "0 655360 linear /dev/vda 0"
	map left "0 524288 linear /dev/vda 655360"
	map right "0 524288 linear /dev/vda 1179648"
	mkfs.xfs -qfK /dev/mapper/for-xfs
	mkfs.btrfs -qfK -d raid1 -m raid1 /dev/mapper/left /dev/mapper/right >/dev/null
	mount /dev/mapper/for-xfs /run/xfs
	mount -o device=/dev/mapper/right /dev/mapper/left /run/btrfs
}

write_while_frozen() {
	exec 7>"$1/frozen"
	fsfreeze -f "$1"
	dd if=/dev/zero count=1 status=none >&7 &
	wait_for grep -q 'rwsem_wait' "/proc/$!/stack"
	sleep 0.3
	fsfreeze -u "$1"
	wait $!
	exec 7>&-
}

# use_filesystem FOLDER WAY
use_filesystem() {
	local folder=$1/$2
	mkdir "$folder"
	known_calls "$folder" >"$2.${1##*/}.told"
	"$TMPDIR/bulk" if=/dev/zero of="$folder/bulk" bs=1M count=2 status=none
	sync -f "$folder"
	write_while_frozen "$1"
}

scenario_calls() {
	local peers=() ways=(fentry kprobes) deep
	[[ $(uname -r) != 5.10.* ]] || ways=(tracepoints)
	ln -s "$(command -v dd)" "$TMPDIR/bulk"
	mount_each_filesystem
	deep=/run/ext4/$(printf 'folder-%092d/' $(seq 30))$'caf\xe9'
	mkdir -p "$deep"
	for type in ext4 xfs btrfs; do
		stdbuf -oL "${type}slower" --csv --min 0 >"$type.peer" 2>"$type.peer.log" &
		peers+=($!)
		wait_for sh -c "grep -q ENDTIME $type.peer || ! kill -0 $!"
	done
	for way in "${ways[@]}"; do
		start_recorder "$way" -d /run/ext4,/run/xfs,/run/btrfs --file-min 0 --file-probes "$way"
		for type in ext4 xfs btrfs; do use_filesystem "/run/$type" "$way"; done
		dd if=/dev/zero of="$deep/long" count=1 status=none
		umount /run/ext4
		mount "$NVME" /run/ext4
		stop_recorder
		kill "${peers[@]}" 2>/dev/null || true
	done
	wait

	blktape-record -d vda --file-probes tracepoints -o below -- dd if=/dev/zero of=/run/xfs/unseen count=1 conv=fsync status=none 2>below.log
	umount /run/ext4 /run/xfs /run/btrfs
	btrfs device scan --forget
	unmap for-xfs
	unmap left
	unmap right
	wipefs -aq /dev/vda
}

# A buffered read is tried several times before its page has come.
scenario_calls_queued() {
	map late "0 819200 linear $NVME 0"
	mount_fresh /dev/mapper/late
	dd if=/dev/zero of=/mnt/cold bs=1M count=2 oflag=direct status=none
	dmsetup reload late --table "0 819200 delay $NVME 0 10 $NVME 0 0"
	dmsetup resume --noudevsync late
	start_recorder ours -d /mnt --file-min 0
	io --filename=/mnt/cold --size=2m --direct=0 --ioengine=io_uring --rw=randread --number_ios=100 --write_lat_log=fio
	stop_recorder
	umount /mnt
	unmap late
}

scenario_fast_calls() {
	mount_fresh "$NVME"
	mkfs.ext4 -qF /dev/vda 16m
	mount /dev/vda /media
	exec 7>/mnt/opened-before
	start_recorder ours -d "$NVME" --file-min 5000
	dd if=/dev/zero bs=100 count=3000 conv=fsync status=none >&7
	dd if=/dev/zero of=/media/elsewhere bs=100 count=10 conv=fsync status=none
	mv /mnt/opened-before /mnt/renamed
	sync /mnt/renamed
	stop_recorder
	exec 7>&-
	umount /mnt /media
}

scenario_owners() {
	local key=00112233445566778899aabbccddeeff
	ln -s "$(command -v fio)" "$TMPDIR/reader"
	ln -s "$(command -v fio)" "$TMPDIR/writer"
	echo mq-deadline >/sys/block/nvme0n1/queue/scheduler
	map secret "0 204800 crypt aes-cbc-plain $key 0 $NVME 2048"
	mount_fresh /dev/vda
	mkdir /sys/fs/cgroup/batch

	start_recorder ours /dev/mapper/secret "$NVME" /dev/vda
	set -- --output=/dev/null --name=job --thread --direct=1 --ioengine=libaio --filename=/dev/mapper/secret --iodepth=32 --iodepth_batch=8
	"$TMPDIR/reader" "$@" --rw=read --bs=8k --number_ios=320 &
	"$TMPDIR/writer" "$@" --rw=write --bs=4k --offset=50m --number_ios=480
	wait $!
	(echo 0 >/sys/fs/cgroup/batch/cgroup.procs && exec dd if=/dev/zero of=/mnt/bulk bs=1M count=12 status=none)
	sync -f /mnt
	stop_recorder

	rmdir /sys/fs/cgroup/batch
	umount /mnt
	unmap secret
	echo none >/sys/block/nvme0n1/queue/scheduler
}

scenario_stacks() {
	mount_fresh "$NVME"
	dd if=/dev/zero of=/mnt/old bs=1M count=2 oflag=direct status=none
	start_recorder ours -d "$NVME" --stacks=user
	cat /mnt/old >/dev/null
	for _ in 1 2 3; do known_calls /mnt >/dev/null; done
	dd if=/dev/zero of=/mnt/new bs=1M count=2 status=none
	sync -f /mnt
	stop_recorder
	umount /mnt
}
