"""Runs PostgreSQL, RocksDB and SQLite under a watch, with faults and without, and judges `why` with no filter.

    tests/stage_stores.py [--build DIR] [--keep FOLDER] [PATTERN...]

A fault counts only if the store's own log shows that it was slowed, and a healthy run is one with no fault.
"""
import argparse
import contextlib
import json
import mmap
import os
import re
import shutil
import struct
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import harness
from bench.gate import as_database, database
from bench.measure import call, mounted, recording

SECONDS, FAULT_FROM, FAULT_FOR = 14, 7, 4
MS = 10 ** 6
USUAL = dict(request=300_000, mebibyte=8 * MS, flush=500_000, paused_until=0, spacing=0, channels=4)


class Disk:
    def __init__(self, undo):
        Path("settings").write_bytes(bytes(8 * len(USUAL)))
        with open("settings", "r+b") as file:
            self.settings = mmap.mmap(file.fileno(), 0)
        os.mkdir("served")
        call(harness.BUILD / "tests/stores/timed_disk", "served", "settings")
        undo.callback(call, "umount", "--lazy", Path("served").resolve())
        self.device = call("losetup", "--find", "--show", "--direct-io=on", "served/disk").strip()
        undo.callback(call, "losetup", "-d", self.device)

    def set(self, **changes):
        self.settings[:] = struct.pack(f"{len(USUAL)}Q", *{**USUAL, **changes}.values())


def timed_lines(command, pattern, feed=None):
    """When each line with a figure came, and that figure."""
    with subprocess.Popen(command, stdin=feed, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as program:
        return [(time.monotonic(), float(found[1])) for line in program.stdout if (found := re.search(pattern, line))]


@contextlib.contextmanager
def postgres(folder, variant):
    options = ("-c 4", "-c 16", "-c 4 -R 300", "-c 8 -N")[variant].split()
    call(*as_database(folder, "initdb", "--no-sync", "--no-locale"))
    with database(folder):
        call(*as_database(folder, "pgbench", "-i", "-q", "-s", "8"))
        call(*as_database(folder, "psql", "-c", "CHECKPOINT"))
        yield lambda: [(at, 1 / max(rate, 0.1)) for at, rate in timed_lines(as_database(folder, "pgbench", "-n", "-P", "1", "-T", str(SECONDS), *options), r"([\d.]+) tps, lat")]


@contextlib.contextmanager
def rocksdb(folder, variant):
    work = ("readrandom --use_direct_reads", "overwrite --sync", "readrandomwriterandom --use_direct_reads --sync --threads=2",
            "readwhilewriting --use_direct_reads --benchmark_write_rate_limit=2000000 --write_buffer_size=4000000")[variant]
    reporter = int(work.startswith("readwhilewriting"))  # whose thread 0 only writes
    common = ["db_bench", f"--db={folder}/db", "--num=200000", "--value_size=400"]
    call(*common, "--benchmarks=fillrandom,compact")
    yield lambda: [(at, 1 / max(rate, 0.1)) for at, rate in timed_lines(
        [*common, "--use_existing_db", f"--duration={SECONDS}", "--stats_interval=20", "--ops_between_duration_checks=10",
         *f"--benchmarks={work}".split()], rf"thread {reporter}: .* ops and \(([\d.]+),")]


@contextlib.contextmanager
def sqlite(folder, variant):
    mode, rows = (("delete", 1), ("wal", 1), ("wal", 50), ("truncate", 20))[variant]
    statement = f"INSERT INTO t SELECT randomblob(400) FROM generate_series(1, {rows});"
    call("sqlite3", f"{folder}/db", "CREATE TABLE t(x)")

    def run():
        script = f"echo 'PRAGMA journal_mode={mode}; PRAGMA synchronous=full;'; echo .timer on; yes '{statement}'"
        with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE) as feed:
            return timed_lines(["timeout", str(SECONDS), "stdbuf", "-oL", "sqlite3", f"{folder}/db"], r"Run Time: real ([\d.]+)", feed.stdout)

    yield run


def change(**settings):
    def fault(disk, folder):
        disk.set(**settings)
        time.sleep(FAULT_FOR)
        disk.set()
    return fault, "device", None


def pause(disk, folder):
    for _ in range(3):
        disk.set(paused_until=time.monotonic_ns() + 900 * MS)
        time.sleep(FAULT_FOR / 3)


def flood(*options):
    def fault(disk, folder):
        call("fio", "--name=job", "--thread", f"--filename={folder}/bulk", "--direct=1", "--ioengine=libaio", "--time_based", f"--runtime={FAULT_FOR}", *options)
    return fault, "neighbour", "fio"


FAULTS = dict(slow=change(request=12 * MS), flushes=change(flush=40 * MS), ceiling=change(spacing=10 * MS), pauses=(pause, "device", None),
              writes=flood("--rw=write", "--bs=1m", "--iodepth=16"), reads=flood("--rw=randread", "--bs=256k", "--iodepth=48"))
RUNS = [(store, variant, fault) for store, faults in ((postgres, "flushes writes ceiling pauses"), (rocksdb, "slow ceiling reads writes"), (sqlite, "pauses reads slow flushes"))
        for variant, name in enumerate(faults.split()) for fault in (None, name)]


def stage(store, variant, fault, trace):
    """Returns by what factor the store's log says that it was slower while a fault would be there."""
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home), contextlib.ExitStack() as undo:
        os.chmod(home, 0o755)
        disk = Disk(undo)
        kind, *options = ("xfs", "-K") if variant % 2 else ("ext4", "-E", "lazy_itable_init=0,lazy_journal_init=0,nodiscard")
        folder = undo.enter_context(mounted(kind, disk.device, *options))
        shutil.chown(folder, "nobody")
        call("dd", "if=/dev/zero", f"of={folder}/bulk", "bs=4M", "count=16", "oflag=direct")
        run = undo.enter_context(store(folder, variant))
        call("sync", "-f", folder)
        disk.set()
        with recording("--watch", "-d", folder, "-o", trace):
            start, timer = time.monotonic() + FAULT_FROM, threading.Timer(FAULT_FROM, FAULTS[fault][0] if fault else lambda *_: None, (disk, folder))
            timer.start()
            log = run()
            timer.join()
    before, during = ([latency for at, latency in log if low < at <= high] for low, high in ((0, start), (start + 0.9, start + FAULT_FOR + 0.1)))
    return (sum(during) / len(during) if during else FAULT_FOR) / (sum(before) / len(before))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--build", type=Path, default=harness.BUILD)
    parser.add_argument("--keep", type=Path, help="a folder for the traces")
    parser.add_argument("patterns", nargs="*", default=[""])
    options = parser.parse_args()
    harness.BUILD, healthy, faulty = options.build.resolve(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        for store, variant, fault in RUNS:
            name = f"{store.__name__}-{variant}-{fault or 'healthy'}"
            if not any(pattern in name for pattern in options.patterns):
                continue
            trace = (options.keep or Path(scratch)).resolve() / f"{name}.blktape"
            factor = stage(store, variant, fault, trace)
            said = json.loads(call(harness.program("analyze"), "why", "--json", trace))
            found = (said["causes"][0]["kind"], said["causes"][0]["comm"]) if said["incident"] else (said["outcome"], None)
            is_right = found == (FAULTS[fault][1:] if fault else ("steady", None))
            counts = not fault or factor >= 1.5
            print(f"{'skipped' if not counts else 'right' if is_right else 'WRONG':8}{name:22} its log: {factor:6.1f} times as slow; said {found[0]} {found[1] or ''}", flush=True)
            if counts:
                (faulty if fault else healthy).append(is_right)
    print(f"{sum(healthy)} of {len(healthy)} healthy runs and {sum(faulty)} of {len(faulty)} faults are right")
    raise SystemExit(not all(healthy) or sum(faulty) < 0.9 * len(faulty))


if __name__ == "__main__":
    main()
