"""Records programs on one modelled disk, and compares what a replay predicts for another with the same programs really run there.

    tests/stage_predictions.py [--build DIR] [PATTERN...]
"""
import argparse
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness
from bench.gate import as_database, database
from bench.measure import call, mounted, recording
from stage_stores import MS, Disk

FILESYSTEMS = dict(ext4=("-E", "lazy_itable_init=0,lazy_journal_init=0,nodiscard"), xfs=("-K",), btrfs=("-K",))
TARGETS = {"slower flushes": dict(flush=6 * MS), "fewer channels": dict(channels=1), "a ceiling of IOPS": dict(spacing=MS)}
USUAL = dict(request=500_000, channels=8)


def fio(folder, seconds):
    """A program that commits and one that reads with three threads. Gives the mean of each, as fio measured it."""
    jobs = json.loads(call("fio", "--output-format=json", f"--directory={folder}", "--bs=4k", "--time_based", f"--runtime={seconds}", "--thinktime=1000", "--group_reporting",
                           "--name=log", "--rw=write", "--fdatasync=1", "--size=64M", "--fallocate=none", "--create_on_open=1", f"--filename=log{seconds}",
                           "--name=reader", "--new_group", "--rw=randread", "--direct=1", "--numjobs=3", "--filename=data"))["jobs"]
    return dict(fsync=jobs[0]["sync"]["lat_ns"]["mean"], read=jobs[1]["read"]["clat_ns"]["mean"])


@contextlib.contextmanager
def two_programs(folder):
    call("dd", "if=/dev/zero", f"of={folder}/data", "bs=4M", "count=8", "conv=fsync", "oflag=direct")
    yield lambda seconds: fio(folder, seconds)


@contextlib.contextmanager
def pgbench(folder):
    def run(seconds):
        call(*as_database(folder, "psql", "-c", "SELECT pg_stat_reset_shared('wal')"))
        said = call(*as_database(folder, "pgbench", "-n", "-N", "-c", "4", "-T", str(seconds)))
        mean = call(*as_database(folder, "psql", "-Atc", "SELECT pg_sleep(1)", "-c", "SELECT wal_sync_time / wal_sync FROM pg_stat_wal"))
        return dict(fsync=float(mean) * MS, tps=float(said.split("tps = ")[1].split()[0]))

    shutil.chown(folder, "nobody")
    call(*as_database(folder, "initdb", "--no-sync", "--no-locale"))
    with open(folder / "pg/postgresql.conf", "a") as settings:
        settings.write("track_wal_io_timing=on\nautovacuum=off\n")
    with database(folder):
        call(*as_database(folder, "pgbench", "-i", "-q", "-s", "4"))
        call(*as_database(folder, "psql", "-c", "CHECKPOINT"))
        yield run


def stage(kind, program):
    """For each target and figure: the original, the truth and the prediction."""
    with contextlib.ExitStack() as undo:
        disk, truths = Disk(undo), {}
        with mounted(kind, disk.device, *FILESYSTEMS[kind]) as folder, program(folder) as run:
            subprocess.run(["sync", "-f", folder], check=True)
            disk.set(**USUAL)
            with recording("-d", folder, "-o", "t.blktape"):
                original = run(2)
            for number, (name, settings) in enumerate(TARGETS.items()):
                subprocess.run(["sync", "-f", folder], check=True)
                disk.set(**{**USUAL, **settings})
                truths[name] = run(3 + number)
        for name, settings in TARGETS.items():
            disk.set(**{**USUAL, **settings})
            said = json.loads(call(harness.program("replay"), "--json", "--pace", "threads", "--write", "--force", "--target", disk.device, "t.blktape"))
            predicted = {row["operation"]: row["mean_ns"] for row in reversed(said["predicted"])}
            predicted["tps"] = original.get("tps", 0) * said["original_duration_ns"] / said["duration_ns"]
            for figure, truth in truths[name].items():
                yield name, figure, original[figure], truth, predicted[figure]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--build", type=Path, default=harness.BUILD)
    parser.add_argument("patterns", nargs="*", default=[""])
    options = parser.parse_args()
    harness.BUILD, misses = options.build.resolve(), 0
    for kind, program in (*((kind, two_programs) for kind in FILESYSTEMS), ("ext4", pgbench)):
        if not any(pattern in f"{kind} {program.__name__}" for pattern in options.patterns):
            continue
        with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
            os.chmod(home, 0o755)
            for name, figure, *values in stage(kind, program):
                original, truth, predicted = (value if figure == "tps" else value / MS for value in values)
                misses += program is two_programs and abs(predicted / truth - 1) > 0.15
                print(f"{program.__name__:13}{kind:6}{name:18}{figure:6} was {original:7.2f}, is {truth:7.2f}, predicted {predicted:7.2f} ({predicted / truth - 1:+.0%})", flush=True)
    raise SystemExit(misses > 0)


if __name__ == "__main__":
    main()
