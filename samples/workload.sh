#!/bin/bash
# A database that commits, a reader and a bulk writer, in the folder $1.
set -e
cd "$1"
fio --output=/dev/null --name=table --rw=write --bs=1m --size=8m --end_fsync=1

for row in $(seq 40); do
	echo "CREATE TABLE IF NOT EXISTS orders(item); INSERT INTO orders VALUES ($row);"
done | sqlite3 shop.db &
fio --output=/dev/null --name=table --ioengine=libaio --direct=1 --rw=randread --bs=16k --size=8m --iodepth=8 &
dd if=/dev/zero of=backup.tar bs=1M count=48 status=none
wait
sync -f .
