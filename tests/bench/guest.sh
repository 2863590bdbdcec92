#!/bin/bash
# Inside a guest, where blktrace and fentry work: the time of a batch under each tracer.
set -e
PATH=$1/bin:$1/tests/bench:$PATH
cd "$TMPDIR"
modprobe null_blk gb=1
mkfs.ext4 -q /dev/vda 64m
mount /dev/vda /mnt
head -c 4096 /dev/zero >/mnt/file

beside() {
	local name=$1 tracer
	"${@:2}" >/dev/null &
	tracer=$!
	sleep 4
	echo "$name $(submit "${workload[@]}")"
	kill "$tracer"
	wait "$tracer" || true
}

for _ in 1 2 3; do
	workload=(/dev/nullb0 300)
	beside none sleep 1000
	beside blktrace blktrace -b 4096 /dev/nullb0
	beside blktape blktape-record --force --no-ext4 /dev/nullb0
	workload=(/mnt/file 1000 cached)
	beside cached sleep 1000
	beside ext4slower ext4slower
	for way in fentry kprobes; do
		echo "$way $(blktape-record --force /dev/vda --ext4-probes "$way" -- submit "${workload[@]}")"
	done
done >"$OUT/times"
