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

file_calls() {
	for load in cached other; do
		echo "$1-$load $(submit /mnt/file 1000 "$load")"
	done
}
export -f file_calls

for _ in 1 2 3; do
	workload=(/dev/nullb0 300)
	beside none sleep 1000
	beside blktrace blktrace -b 4096 /dev/nullb0
	beside blktape blktape-record --force --no-files /dev/nullb0
	workload=(/mnt/file 1000 cached)
	beside ext4slower ext4slower
	file_calls untraced
	for way in fentry kprobes tracepoints; do
		blktape-record --force /mnt --file-probes "$way" -- bash -c "file_calls $way"
	done
done >"$OUT/times"
