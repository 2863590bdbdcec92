"""Takes slow statements from PostgreSQL's log, and judges what `budget` says of each.

    tests/stage_statements.py [--build DIR]

On a disk that pauses, a statement's storage time is its share of the pause. On a healthy one, those that sleep or wait for a row have none.
"""
import argparse
import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path

import harness
from bench.gate import as_database, database
from bench.measure import call, mounted, recording
from stage_stores import MS, Disk

PAUSE = 2.0
LINE = re.compile(r"^(\S+ \S+ \S+) \[(\d+)\] LOG:  duration: ([\d.]+) ms  statement: (.*)", re.M)


def end_of(line):
    return datetime.strptime(line[0][:23] + "+0000", "%Y-%m-%d %H:%M:%S.%f%z").timestamp()


def budget(line):
    until, pid, took, _ = line
    return json.loads(call(harness.program("analyze"), "budget", "--json", "--pid", pid, "--until", until, "--took", took, "db.blktape"))


def stage(kind, *options):
    """Returns when the pause began."""
    with contextlib.ExitStack() as undo:
        disk = Disk(undo)
        folder = undo.enter_context(mounted(kind, disk.device, *options))
        shutil.chown(folder, "nobody")
        call(*as_database(folder, "initdb", "--no-sync", "--no-locale"))
        with open(folder / "pg/postgresql.conf", "a") as settings:
            settings.write(f"log_min_duration_statement=500\nlogging_collector=on\nlog_directory='{os.getcwd()}/log'\nlog_filename=log\n")
        os.mkdir("log")
        shutil.chown("log", "nobody")
        undo.enter_context(database(folder))
        call(*as_database(folder, "pgbench", "-i", "-q", "-s", "8"))
        call(*as_database(folder, "psql", "-c", "CHECKPOINT", "-c", "CREATE TABLE t AS SELECT 1 AS x"))
        disk.set()
        with recording("-d", folder, "-o", "db.blktape"), subprocess.Popen(as_database(folder, "pgbench", "-n", "-c", "16", "-T", "10"), stdout=subprocess.DEVNULL):
            with subprocess.Popen(as_database(folder, "psql", "-c", "BEGIN; UPDATE t SET x = 2; SELECT pg_sleep(2); COMMIT"), stdout=subprocess.DEVNULL):
                time.sleep(0.7)
                call(*as_database(folder, "psql", "-c", "UPDATE t SET x = 3"))
            time.sleep(3)
            disk.set(paused_until=time.monotonic_ns() + int(PAUSE * 1000 * MS))
            return time.time()


def judge(kind, paused):
    lines = LINE.findall(Path("log/log").read_text())
    healthy = [line for line in lines if "UPDATE t " in line[3]]
    stalled = sorted((line for line in lines if end_of(line) > paused), key=lambda line: -float(line[2]))
    errors, followers = [], 0
    for line in stalled:
        end = end_of(line)
        truth, said = min(end, paused + PAUSE) - max(end - float(line[2]) / 1000, paused), budget(line)
        errors.append(abs(said["storage_ns"] / 1e9 / truth - 1))
        followers += "waited for" in said["answer"]
    calm = sum(budget(line)["answer"].startswith("It was not storage") for line in healthy)
    print(f"{kind:6} the slowest statement is off by {errors[0]:.1%}; {sum(error <= 0.1 for error in errors)} of {len(errors)} are within 10%, and {followers} waited for "
          f"another backend; {calm} of {len(healthy)} that slept or waited for a row were not storage", flush=True)
    return errors[0] <= 0.1 and followers > 0 and calm == len(healthy) == 2


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--build", type=Path, default=harness.BUILD)
    harness.BUILD, are_right = parser.parse_args().build.resolve(), []
    os.environ["TZ"] = "UTC"
    for kind, *options in (("ext4", "-E", "lazy_itable_init=0,lazy_journal_init=0,nodiscard"), ("xfs", "-K"), ("btrfs", "-K")):
        with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
            os.chmod(home, 0o755)
            are_right.append(judge(kind, stage(kind, *options)))
    raise SystemExit(not all(are_right))


if __name__ == "__main__":
    main()
