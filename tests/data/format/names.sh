#!/bin/bash
# Records names.blktape, which has a planted name in every field, inside a guest:
#
#   PYTHONPATH=tests python3 -m guest.vm 6.12 tests/data/format/names.sh OUT "$PWD/build/bin"
set -e
PATH=$1:$PATH
cd "$TMPDIR"
busybox hostname planted_host
modprobe dm-mod
dmsetup create --noudevsync planted_volume --table '0 200000 linear /dev/nvme0n1 0'
dmsetup mknodes
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/mapper/planted_volume
mount /dev/mapper/planted_volume /mnt
mkdir -p '/mnt/planted_folder/<' /sys/fs/cgroup/planted_cgroup
echo 0 >/sys/fs/cgroup/planted_cgroup/cgroup.procs
objcopy --redefine-sym use_direct_io=planted_function "$1/../tests/guest/calls" planted_comm

cat >workload <<'END'
(cd /mnt/planted_folder && exec "$TMPDIR/planted_comm" planted_argument >/dev/null)
for name in '</script>' $'="\'\033[1m\nsecond'; do
	(
		exec python3 -IS -c 'import sys; open("/proc/self/comm", "w").write(sys.argv[1]); open("/mnt/planted_folder/" + sys.argv[1], "w").write("data")' "$name"
	)
	sync "/mnt/planted_folder/$name" /mnt/planted_folder
done
sync -f /mnt
END
blktape-record planted_volume nvme0n1 -o planted_option.blktape --file-min 0 --stacks=user -- bash workload
cp planted_option.blktape "$OUT/names.blktape"
