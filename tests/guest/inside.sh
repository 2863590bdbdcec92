#!/bin/bash
# Runs inside the guest: every scenario, or those named, each into its own folder of $OUT.
#
#   inside.sh BIN [SCENARIO...]
BIN=$1
PATH=$BIN:$PATH
shift
here=$(dirname "$0")

wait_for() {
	local deadline=$((SECONDS + 120))
	while [ $SECONDS -lt $deadline ]; do
		"$@" 2>/dev/null && return
		[ -z "$recorder" ] || kill -0 "$recorder" || break
		sleep 0.1
	done
	echo "gave up waiting for: $*"
	return 1
}

# start_recorder NAME OPTION...
start_recorder() {
	blktape-record -o "$@" 2>"$1.log" &
	recorder=$!
	wait_for grep -q '^blktape-record: recording' "$1.log"
}

stop_recorder() {
	kill -TERM "$recorder"
	wait "$recorder"
	recorder=
}

# record_both WORKLOAD DEVICE...: blktrace and blktape at once, into classic/ and ours.blktape.*
# If $light is set, a light recording goes into light.blktape.*
record_both() {
	local workload=$1 tracer light_recorder
	shift
	mkdir classic
	blktrace -b 2048 -D classic "$@" >blktrace.log 2>&1 &
	tracer=$!
	[ -z "$light" ] || start_recorder light --light --no-files "$@"
	light_recorder=$recorder
	start_recorder ours --no-files "$@" # which starts much sooner under emulation
	wait_for test -e "classic/$(basename "$(realpath "${!#}")").blktrace.1"
	sleep 1 # blktrace opens its files, and only then starts
	"$workload"
	sleep 0.3
	kill -TERM "$tracer"
	stop_recorder
	[ -z "$light" ] || recorder=$light_recorder stop_recorder
	wait "$tracer"
}

io() {
	fio --output=/dev/null --name=job --thread --direct=1 --ioengine=libaio --size=64m "$@"
}

# shellcheck source=tests/guest/block.sh
. "$here/block.sh"
# shellcheck source=tests/guest/files.sh
. "$here/files.sh"
# shellcheck source=tests/guest/faults.sh
. "$here/faults.sh"
# shellcheck source=tests/guest/layers.sh
. "$here/layers.sh"
# shellcheck source=tests/guest/changes.sh
. "$here/changes.sh"
# shellcheck source=tests/guest/why.sh
. "$here/why.sh"
# shellcheck source=tests/guest/waits.sh
. "$here/waits.sh"
# shellcheck source=tests/guest/tasks.sh
. "$here/tasks.sh"
# shellcheck source=tests/guest/containers.sh
. "$here/containers.sh"
# shellcheck source=tests/guest/watch.sh
. "$here/watch.sh"

# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $(compgen -A function scenario_ | sed 's/^scenario_//')
for name in "$@"; do
	mkdir "$TMPDIR/$name"
	(
		cd "$TMPDIR/$name" || exit
		set -e
		"scenario_$name"
	) >"$TMPDIR/$name/log" 2>&1
	echo $? >"$TMPDIR/$name/status"
	cp -r "$TMPDIR/$name" "$OUT/"
	rm -rf "${TMPDIR:?}/$name"
	echo "$name: status $(cat "$OUT/$name/status") at $SECONDS s"
done
