#!/bin/bash
# SQLite commits in one cgroup while a backup is written in another, both in the folder $1.
set -e
cd "$1"

in_cgroup() {
	mkdir -p "/sys/fs/cgroup/$1"
	(echo 0 >"/sys/fs/cgroup/$1/cgroup.procs" && exec "${@:2}")
}

commit_until_backed_up() {
	echo 'CREATE TABLE orders(item);'
	while [ ! -e "$TMPDIR/backed-up" ]; do
		echo 'INSERT INTO orders VALUES (1);'
		sleep 0.25
	done
}

commit_until_backed_up | in_cgroup database sqlite3 shop.db &
sleep 2
in_cgroup backup dd if=/dev/zero of=backup.tar bs=1M count=160 status=none
sleep 3
touch "$TMPDIR/backed-up"
wait
rm "$TMPDIR/backed-up"
