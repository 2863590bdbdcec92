"""How often `diff --fail-if` is wrong about PostgreSQL."""
import contextlib
import glob
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench.measure import call, heading, row
from harness import program

PAIRS = 20
RULE = "p99>+50%"


def as_database(folder, name, *words):
    tools = glob.glob("/usr/lib/postgresql/*/bin")[0]
    return ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env", f"--chdir={folder}", f"PGHOST={folder}", f"PGDATA={folder}/pg",
            "PGDATABASE=postgres", f"{tools}/{name}", *words]


@contextlib.contextmanager
def slow_disk(home, rate):
    """The image in `home`, behind bindfs: at half the rate, each write takes twice as long."""
    with contextlib.ExitStack() as undo:
        call("bindfs", f"--write-rate={rate}", home / "image", home / "slowed")
        undo.callback(call, "umount", "--lazy", home / "slowed")
        device = call("losetup", "--find", "--show", home / "slowed/disk").strip()
        undo.callback(call, "losetup", "-d", device)
        call("mount", device, home / "mnt")
        undo.callback(call, "umount", home / "mnt")
        yield home / "mnt"


@contextlib.contextmanager
def database(folder):
    call(*as_database(folder, "pg_ctl", "-w", "-l", "/dev/null", "start", "-o", f"-k {folder} -h '' -c full_page_writes=off"))
    try:
        yield
    finally:
        server = Path("/proc") / (folder / "pg/postmaster.pid").read_text().split()[0] / "cwd"
        call(*as_database(folder, "pg_ctl", "-w", "stop"))
        while server.exists():  # it keeps the filesystem busy for a moment more
            time.sleep(0.01)


def record_runs(home, rate, names):
    with slow_disk(home, rate) as folder, database(folder):
        for name in ("warm-up", *names):
            call(program("record"), "--force", "-d", folder, "-o", f"gate-{name}.blktape", "--", *as_database(folder, "pgbench", "-n", "-N", "-c", "2", "-T", "4"))


def prepare(home):
    os.chmod(home, 0o755)
    for name in ("image", "slowed", "mnt"):
        (home / name).mkdir()
    call("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", home / "image/disk", "512m")
    with slow_disk(home, "1000M") as folder:
        shutil.chown(folder, "nobody")
        call(*as_database(folder, "initdb", "--no-sync", "--no-locale"))
        with database(folder):
            call(*as_database(folder, "pgbench", "-i", "-q"))


def compare(a, b):
    done = subprocess.run([program("analyze"), "diff", "--json", f"--fail-if={RULE}", f"gate-{a}.blktape", f"gate-{b}.blktape"], capture_output=True)
    if done.returncode not in (0, 4):
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def gate():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as home:
        prepare(Path(home))
        record_runs(Path(home), "2M", [f"{side}{pair}" for pair in range(PAIRS) for side in "ab"])
        record_runs(Path(home), "1M", [f"slow{pair}" for pair in range(PAIRS)])
    equal, slow = ([compare(f"a{pair}", f"{other}{pair}") for pair in range(PAIRS)] for other in ("b", "slow"))
    heading(f"`diff --fail-if '{RULE}'` on {PAIRS} pairs of pgbench runs")
    row("Equal runs that fail", [sum(bool(result["broken"]) for result in equal)], "pairs", at_most=1)
    row("Rows of equal runs that are called different", [100 * statistics.mean(each["verdict"] in ("higher", "lower") for result in equal for each in result["rows"])], "%")
    row("Runs on a disk half as fast that pass", [sum(not result["broken"] for result in slow)], "pairs", at_most=0)
    row("Their median write, over that of the others",
        [each["ratio"] for result in slow for each in result["rows"] if (each["class"], each["metric"]) == ("write", "q2c_p50_ns")], "times")
