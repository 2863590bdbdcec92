#!/bin/bash
# Records the samples, inside a guest:
#
#   PYTHONPATH=tests python3 -m guest.vm 6.12 samples/record.sh OUT "$PWD/build/bin"
set -e
PATH=$1:$PATH
samples=$(dirname "$0")

mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/nvme0n1
mount /dev/nvme0n1 /mnt
cd "$TMPDIR"
blktape-record -d nvme0n1 -o demo.blktape --stacks -- "$samples/workload.sh" /mnt
umount /mnt

# shellcheck source=samples/slow-disk.sh
. "$samples/slow-disk.sh"
make_slow_disk
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/nullb0
mount /dev/nullb0 /mnt
blktape-record -d nullb0 -o neighbour.blktape --stacks -- "$samples/neighbour.sh" /mnt
cp ./*.blktape "$OUT"
