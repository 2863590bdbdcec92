"""blktape-replay beside fio and btreplay. Each is judged from a recording of it."""
import os
import random
from pathlib import Path

import classic
from bench.measure import call, heading, in_turn, loop_device, recording, row
from harness import program

SECONDS = 5


def write_trace(iops, count, device):
    """Evenly spaced reads, each of a block of its own."""
    number = os.major(os.stat(device).st_rdev) << 20 | os.minor(os.stat(device).st_rdev)
    name = Path(device).name
    blocks = random.Random(1).sample(range(1 << 18), count)
    classic.write(name, [record for at, block in enumerate(blocks) for record in classic.io(at * 10 ** 9 // iops, 20_000, 8 * block, device=number)])
    call("blkparse", "-q", "-O", "-d", "replay.bin", name)
    call("btrecord", name)
    return {8 * block: at * 10 ** 9 // iops for at, block in enumerate(blocks)}


def commands(device, at_once):
    name = Path(device).name
    return {
        "blktape": [program("replay"), "--target", device, f"{name}.blktrace.0", *["--speed", "max"] * at_once],
        "fio": ["fio", "--name=replay", "--read_iolog=replay.bin", f"--replay_redirect={device}", "--direct=1", "--ioengine=libaio",
                "--iodepth=128", f"--replay_no_stall={at_once:d}"],
        **({} if at_once else {"btreplay": ["btreplay", name]}),
    }


def observe(device, command, due):
    """Its duration, and its p99 lateness once its start is set where it is never early."""
    with recording(device, "--no-files", "-A", "10", "-o", "/dev/shm/blktape-bench.blktape"):
        call(*command)
    lines = call(program("parse"), "-q", "-F", "Q,%S %T.%9t\n", "/dev/shm/blktape-bench.blktape").splitlines()
    os.remove("/dev/shm/blktape-bench.blktape")
    seen = {int(words[0]): float(words[1]) * 1e9 for words in map(str.split, lines) if len(words) == 2}
    times = [time for sector, time in seen.items() if sector in due]
    offsets = sorted(time - due[sector] for sector, time in seen.items() if sector in due)
    return max(times) - min(times), offsets[len(offsets) * 99 // 100] - offsets[0]


def replay():
    heading("Replay")
    with loop_device() as device:
        for iops in (250, 20_000):
            due = write_trace(iops, SECONDS * iops, device)
            runs = in_turn({name: lambda command=command: observe(device, command, due) for name, command in commands(device, False).items()}, rounds=3)
            error = {name: [abs(duration / max(due.values()) - 1) * 100 for duration, _ in runs[name]] for name in runs}
            late = {name: [lateness / 1000 for _, lateness in runs[name]] for name in runs}
            row(f"Error in duration at {iops:,} IOPS", error["blktape"], "%", "fio", error["fio"], at_most=0.1)
            for peer in ("fio", "btreplay"):
                row(f"p99 lateness at {iops:,} IOPS", late["blktape"], "us", peer, late[peer], faster=1)
        due = write_trace(20_000, 250_000, device)
        runs = in_turn({name: lambda command=command: observe(device, command, due)[0] / 1e9 for name, command in commands(device, True).items()})
        row("250,000 reads at `--speed max`", runs["blktape"], "s", "fio", runs["fio"], faster=1)
