#!/bin/bash
# Runs inside a guest: stages every incident, or those named. In each, a process called `victim` is
# slow for a known cause. NAME.blktape is the recording, and NAME.txt has the cause and the victim's
# own figures.
#
#   inside.sh BUILD [INCIDENT...]
if [ "$0" != "$TMPDIR/incidents/inside.sh" ]; then
	# A recording may hold this command line, so it must name nothing of the real machine.
	ln -s "$(dirname "$0")" "$TMPDIR/incidents"
	ln -s "$1" "$TMPDIR/build"
	exec bash "$TMPDIR/incidents/inside.sh" "$TMPDIR/build" "${@:2}"
fi
BUILD=$1
PATH=$BUILD/bin:$PATH
shift
here=$(dirname "$0")
CGROUPS=/sys/fs/cgroup

# cause KIND[|KIND...] [CULPRIT]
cause() {
	echo "cause: $*"
}

# disk NAME MILLISECONDS DEPTH SECTORS_A_REQUEST [SETTING=VALUE...]
disk() {
	local at=/sys/kernel/config/nullb/$1 setting
	mkdir "$at"
	for setting in size=600 memory_backed=1 discard=1 irqmode=2 "completion_nsec=${2}000000" \
		"hw_queue_depth=$3" "max_sectors=$4" "${@:5}" power=1; do
		echo "${setting#*=}" >"$at/${setting%=*}"
	done
}

# tune DISK SETTING VALUE
tune() {
	echo "$3" >"/sys/block/$1/queue/$2"
}

fast_disk() {
	disk "$1" 1 32 1024
}

slow_disk() {
	disk "$1" 10 2 64
	tune "$1" scheduler mq-deadline
	tune "$1" nr_requests 128
}

# filesystem TYPE DEVICE: mounted on /mnt, with 4 MiB in /mnt/data that is not cached
filesystem() {
	case $1 in
	ext4) mkfs.ext4 -qF -b 4096 -N 3000 -J size=8 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard "$2" ;;
	*) "mkfs.$1" -qfK "$2" >/dev/null ;;
	esac
	mount "$2" /mnt
	dd if=/dev/urandom of=/mnt/data bs=1M count=4 conv=fsync status=none
	dd if=/mnt/data iflag=nocache count=0 status=none
	sync
}

volume() {
	dmsetup --noudevsync create "$1" --table "$2" && dmsetup mknodes
}

change_volume() {
	dmsetup load "$1" --table "$2" && dmsetup --noudevsync suspend --nolockfs "$1" && dmsetup --noudevsync resume "$1"
}

in_cgroup() (
	mkdir -p "$CGROUPS/$1" && echo 0 >"$CGROUPS/$1/cgroup.procs" && exec "${@:2}"
)

# limit CGROUP SETTING VALUE
limit() {
	mkdir -p "$CGROUPS/$1" && echo "$3" >"$CGROUPS/$1/$2"
}

# record [OPTION...]: as a user would, by the folder
# shellcheck disable=SC2120
record() {
	blktape-record -d /mnt "$@" -o "$TMPDIR/$name.blktape" 2>"$TMPDIR/$name.log" &
	recorder=$!
	while kill -0 $recorder && ! grep -qs 'record: recording' "$TMPDIR/$name.log"; do sleep 0.3; done
}

stop() {
	kill -INT "$recorder" && wait "$recorder" && mv "$TMPDIR/$name.blktape" "$OUT"
}

# during MODE FILE COMMAND...: records 6 s of the victim, and runs COMMAND after 2 of them
during() {
	record
	victim "$1" "$2" 6 &
	local victim=$!
	sleep 2
	"${@:3}"
	wait $victim
	stop
}

# flood FILE BLOCK_SIZE COUNT [OPTION...]
flood() {
	culprit if=/dev/zero of="$1" bs="$2" count="$3" oflag=direct conv=notrunc status=none "${@:4}"
}

clean_up() {
	local at
	umount /media /mnt 2>/dev/null
	[ ! -e /dev/md0 ] || mdadm -q --stop /dev/md0
	dmsetup --noudevsync remove_all
	for at in /sys/kernel/config/nullb/*/; do echo 0 >"$at/power" && rmdir "$at"; done
}

# shellcheck source=tests/incidents/neighbours.sh
. "$here/neighbours.sh"
# shellcheck source=tests/incidents/devices.sh
. "$here/devices.sh"
# shellcheck source=tests/incidents/waits.sh
. "$here/waits.sh"
# shellcheck source=tests/incidents/postgres.sh
. "$here/postgres.sh"

modprobe -a configfs ext4 xfs btrfs overlay dm-delay dm-thin-pool raid0 raid1 raid456
modprobe null_blk nr_devices=0
mount -t configfs none /sys/kernel/config
echo '+io +cpu +memory' >$CGROUPS/cgroup.subtree_control
ln -s "$BUILD/tests/guest/victim" /run/bin/victim
ln -s "$(command -v dd)" /run/bin/culprit
ln -s "$(command -v dd)" /run/bin/bystander
cd "$TMPDIR" || exit

# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $(compgen -A function incident_ | sed 's/^incident_//')
for name in "$@"; do
	("incident_$name") >"$TMPDIR/$name.txt"
	mv "$TMPDIR/$name.txt" "$OUT"
	clean_up
	echo "$name at $SECONDS s"
done
