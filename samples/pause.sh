#!/bin/bash
# Records PostgreSQL on a volume that pauses, inside a guest:
#
#   PYTHONPATH=tests python3 -m guest.vm 6.12 samples/pause.sh OUT "$PWD/build/bin"
set -e
PATH=$1:$(echo /usr/lib/postgresql/*/bin | cut -d' ' -f1):$PATH
export PGHOST=/mnt/pg PGDATA=/mnt/pg PGDATABASE=postgres HOME=/mnt/pg DM_DISABLE_UDEV=1

as_database() {
	setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
}

modprobe dm-mod
dmsetup create data --table "0 2000000 linear /dev/nvme0n1 0"
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/mapper/data
mount /dev/mapper/data /mnt
chmod 1777 /dev/shm
install -d -o nobody /mnt/pg
cd /mnt
as_database initdb --no-sync --no-locale
as_database pg_ctl -w -t 300 -l /dev/shm/log start -o "-k /mnt/pg -h '' -c log_min_duration_statement=1000"
as_database pgbench -i -q
as_database psql -c CHECKPOINT

as_database pgbench -n -N -c 16 -R 30 -T 40 &
sleep 8
blktape-record -d /mnt -w 12 -o "$OUT/pause.blktape" 2>"$TMPDIR/said" &
until grep -q 'record: recording' "$TMPDIR/said"; do sleep 0.2; done
sleep 4
dmsetup suspend --nolockfs --noflush data
sleep 4
dmsetup resume data
wait
grep -h duration /dev/shm/log >"$OUT/pause.log"
