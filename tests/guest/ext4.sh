# shellcheck shell=bash
# ext4 operations, owners and stacks.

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
	blktape-record -d "$NVME" -o ours -- dd if="$NVME" of=/dev/null count=1 iflag=direct status=none 2>ours.log
	blktape-record -d "$NVME" -o asked --ext4-min 0 -w 1 2>asked.log || true
}

scenario_calls() {
	local peer deep
	mount_fresh "$NVME"
	deep=/mnt/$(printf 'folder-%092d/' $(seq 30))$'caf\xe9'
	mkdir -p "$deep"
	for way in fentry kprobes; do
		stdbuf -oL ext4slower --csv --min 0 >"$way.peer" &
		peer=$!
		start_recorder "$way" -d "$NVME" --ext4-min 0 --ext4-probes "$way"
		wait_for grep -q ENDTIME "$way.peer"
		known_calls "$deep" >"$way.told"
		sleep 0.5
		stop_recorder
		kill "$peer"
		wait "$peer" || true
	done
	umount /mnt
}

scenario_fast_calls() {
	mount_fresh "$NVME"
	mkfs.ext4 -qF /dev/vda 16m
	mount /dev/vda /media
	exec 7>/mnt/opened-before
	start_recorder ours -d "$NVME" --ext4-min 5000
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
