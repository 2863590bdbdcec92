# shellcheck shell=bash
# Task samples beside ps, and extra tracepoints beside ftrace.

scenario_tasks() {
	local busy sleeping threaded other
	"$BIN/../tests/guest/threads" 3 1 >ready &
	threaded=$!
	wait_for test -s ready
	nice -n 7 sleep 100 &
	sleeping=$!
	sh -c 'while :; do :; done' &
	busy=$!
	blktape-record --no-block --tasks=0.5 --task-backend bpf -o bpf -w 3 &
	other=$!
	blktape-record --no-block --tasks=0.5 --task-backend procfs --task-scan htop -o procfs -w 4
	wait "$other"
	ps -o pid=,ppid=,state=,ni=,nlwp=,cputimes=,rss=,comm= -p "$threaded,$sleeping,$busy" >ps.txt
	kill "$busy" "$sleeping" "$threaded"
}

scenario_tracepoints() {
	local tracing=/sys/kernel/tracing
	start_recorder ours --no-block -e nvme:nvme_setup_cmd -e 'nvme:nvme_com*' -e block:block_rq_issue --filter 'bytes == 8192'
	echo 1 | tee "$tracing"/events/nvme/nvme_{setup_cmd,complete_rq}/enable >/dev/null
	dd if="$NVME" of=/dev/null bs=8k count=2 skip=5 iflag=direct status=none
	dd if=/dev/zero of="$NVME" bs=4k count=3 seek=900 oflag=direct,dsync status=none
	blkdiscard -f -o 8M -l 1M "$NVME"
	echo 0 >"$tracing/events/nvme/enable"
	stop_recorder
	cat "$tracing/trace" >ftrace.txt
	blktape-record -q --no-block -o runtime -e sched:sched_stat_runtime -- true
	blktape-record --no-block -e nvme:nvme_setup_command 2>typo.log || true
}
