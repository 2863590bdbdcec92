# shellcheck shell=bash
# PostgreSQL under pgbench, whose commits wait behind a checkpoint.

as_database() {
	setpriv --reuid=nobody --regid=nogroup --clear-groups env PATH="$(echo /usr/lib/postgresql/*/bin | cut -d' ' -f1):$PATH" \
		PGHOST=/mnt/pg PGDATA=/mnt/pg PGDATABASE=postgres HOME=/mnt/pg "$@" >>"$TMPDIR/postgres.log" 2>&1
}

# The database is made in memory, and then copied to the slow disk.
checkpoint_on() {
	cause neighbour postgres
	echo "select: --file *pg_wal*"
	echo "title: checkpointer"
	chmod 1777 /dev/shm
	if [ ! -e "$TMPDIR/database" ]; then
		mkdir "$TMPDIR/database"
		mount --bind "$TMPDIR/database" /mnt
		install -d -o nobody /mnt/pg
		as_database initdb --no-sync --no-locale --wal-segsize=4
		as_database pg_ctl -w -t 300 start -o "-k /mnt/pg -h '' -F"
		as_database pgbench -i -q
		as_database pg_ctl -w -t 300 stop
		umount /mnt
	fi
	filesystem "$1" "$2"
	cp -a "$TMPDIR/database/pg" /mnt
	sync
	as_database pg_ctl -w -t 300 start -o "-k /mnt/pg -h '' -c checkpoint_flush_after=0 -c autovacuum=off -c full_page_writes=off"
	as_database psql -c "UPDATE pgbench_accounts SET abalance = 1 WHERE aid % 50 = 0"
	record --tasks --task-cmdline
	as_database pgbench -n -N -c 2 -T 12 &
	sleep 5
	as_database psql -c CHECKPOINT
	wait $!
	stop
	as_database pg_ctl -w -m immediate stop
}

incident_postgres_xfs() {
	disk d0 10 2 64
	checkpoint_on xfs /dev/d0
}

incident_postgres_volume() {
	disk d0 10 2 64
	volume data "0 1000000 linear /dev/d0 0"
	checkpoint_on ext4 /dev/mapper/data
}
