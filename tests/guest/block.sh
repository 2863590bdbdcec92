# shellcheck shell=bash
# Block workloads that blktrace and blktape record at once. Each leaves the disks as it found them.
# shellcheck disable=SC2317 # the workloads are called by name

NVME=/dev/nvme0n1

partition_nvme() {
	printf ',128M\n,256M\n' | sfdisk -q "$NVME"
	wait_for test -b "${NVME}p2"
}

clear_nvme() {
	sfdisk -q --delete "$NVME"
}

# map NAME TABLE
map() {
	modprobe dm-mod
	echo "$2" | dmsetup create --noudevsync "$1"
	dmsetup mknodes
}

unmap() {
	dmsetup remove --noudevsync "$@"
}

scenario_nvme() {
	workload() {
		io --filename="$NVME" --rw=randrw --numjobs=2 --iodepth=16 --number_ios=600
		blkdiscard -f -o 1M -l 4M "$NVME"
		blkdiscard -f -z -o 8M -l 1M "$NVME"
	}
	record_both workload "$NVME"
}

scenario_merges() {
	workload() {
		io --filename="$NVME" --rw=write --iodepth=64 --iodepth_batch=16 --number_ios=512
		io --filename="$NVME" --rw=write:-8k --iodepth=64 --iodepth_batch=16 --number_ios=256
		io --filename="$NVME" --rw=randwrite --size=1m --iodepth=128 --iodepth_batch=128
		dd if="$NVME" of=/dev/null bs=64k count=128 status=none
	}
	echo mq-deadline >/sys/block/nvme0n1/queue/scheduler
	light=yes record_both workload "$NVME"
	echo none >/sys/block/nvme0n1/queue/scheduler
}

scenario_partition() {
	workload() {
		mount -o discard "${NVME}p2" /mnt
		io --directory=/mnt --direct=0 --ioengine=psync --rw=randwrite --size=1m --fsync=4
		dd if=/dev/zero of=/mnt/large bs=1M count=16 conv=fsync status=none
		rm /mnt/large
		umount /mnt
		dd if="${NVME}p1" of=/dev/null bs=4k skip=7 count=8 iflag=direct status=none
		dd if="$NVME" of=/dev/null bs=4k count=1 iflag=direct status=none
	}
	partition_nvme
	mkfs.ext4 -qF "${NVME}p2"
	light=yes record_both workload "${NVME}p2"
	clear_nvme
}

scenario_dm() {
	workload() {
		io --filename=/dev/mapper/upper --rw=randrw --bsrange=4k-256k --iodepth=8 --number_ios=150 --fsync=25
		dd if=/dev/zero of=/dev/mapper/upper bs=4k count=4 oflag=direct,dsync status=none
	}
	partition_nvme
	map striped "0 262144 striped 2 128 /dev/vda 2048 ${NVME}p2 0"
	map upper "0 200000 linear /dev/mapper/striped 4096"
	light=yes record_both workload /dev/dm-1 /dev/dm-0 /dev/vda "$NVME"
	unmap upper striped
	clear_nvme
}

# record_md LEVEL
record_md() {
	workload() {
		io --filename=/dev/md0 --rw=randrw --bsrange=4k-256k --iodepth=8 --number_ios=150 --fsync=25
		sleep 1 # md marks the array clean
	}
	modprobe "raid$1"
	mdadm -q --create /dev/md0 --run --assume-clean --metadata=1.2 --level="$1" --raid-devices=2 "${@:2}" /dev/vda "$NVME"
	record_both workload /dev/md0 /dev/vda "$NVME"
	mdadm -q --stop /dev/md0
	mdadm --zero-superblock /dev/vda "$NVME"
}

scenario_mirror() {
	record_md 1
}

scenario_stripe() {
	record_md 0 --chunk=64
}

scenario_scsi() {
	local knobs=/sys/bus/pseudo/drivers/scsi_debug
	workload() {
		sg_inq /dev/sda >/dev/null
		sg_turs /dev/sda
		dd if=/dev/zero of=/dev/sda bs=1M count=2 oflag=direct,dsync status=none
		blkdiscard -o 4M -l 1M /dev/sda
		echo 2 >"$knobs/opts" # a medium error at sector 4660
		dd if=/dev/sda of=/dev/null bs=64k skip=36 count=1 iflag=direct status=none || true
		echo 32768 >"$knobs/opts" # the host is busy
		echo 7 >"$knobs/every_nth"
		io --filename=/dev/sda --size=16m --rw=randrw --iodepth=8 --number_ios=200
		echo 0 >"$knobs/opts"
	}
	modprobe sd_mod
	modprobe scsi_debug dev_size_mb=32 lbpu=1
	wait_for test -b /dev/sda
	echo 128 >/sys/block/sda/queue/max_sectors_kb
	light=yes record_both workload /dev/sda
	wait_for modprobe -r scsi_debug
}

scenario_zoned() {
	workload() {
		dd if=/dev/zero of=/dev/nullb0 bs=64k count=16 oflag=direct status=none
		blkzone finish -c 1 /dev/nullb0
		blkzone reset -c 2 /dev/nullb0
	}
	modprobe null_blk zoned=1 zone_size=4 gb=1
	record_both workload /dev/nullb0
	modprobe -r null_blk
}

# A disk that appears while every disk is recorded.
scenario_every_disk() {
	start_recorder ours
	modprobe null_blk gb=1
	dd if=/dev/nullb0 of=/dev/null bs=4k count=5 iflag=direct status=none
	dd if=/dev/vda of=/dev/null bs=4k count=7 iflag=direct status=none
	stop_recorder
	modprobe -r null_blk
}

# What every kernel must get right, with the options that a user would give.
scenario_four_jobs() {
	blktape-record --check >check.txt
	start_recorder ours /dev/vda
	grep ' vda ' /proc/diskstats >before
	io --filename=/dev/vda --rw=randread --numjobs=4 --iodepth=8 --number_ios=4000
	grep ' vda ' /proc/diskstats >after
	stop_recorder
	blktape-analyze top 1 1 --live >top.txt
}

scenario_symbols() {
	cut -d ' ' -f 3 /proc/kallsyms >symbols
}

scenario_ftrace_text() {
	local instance=/sys/kernel/tracing/instances/text
	mkdir $instance
	echo 4096 >$instance/buffer_size_kb
	start_recorder ours --no-files /dev/nvme0n1
	echo 1 >$instance/events/block/enable
	io --filename=/dev/nvme0n1 --rw=randrw --bsrange=4k-64k --iodepth=4 --number_ios=200 --fsync=20
	blkdiscard -f -l 1m /dev/nvme0n1
	echo 0 >$instance/events/block/enable
	stop_recorder
	cp $instance/trace text
	rmdir $instance
}
