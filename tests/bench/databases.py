"""What recording adds to a database's transaction, in CPU time of the whole machine."""
import contextlib
import os
import re
import shutil
import time
from pathlib import Path

from bench.gate import as_database, database
from bench.measure import call, heading, in_turn, loop_device, mounted, recording, row

ROUNDS = 11
WAYS = {"in full": ([], 3), "`--light`": (["--light"], 1), "`--light --no-files`": (["--light", "--no-files"], None)}


def busy_seconds():
    """The kernel times idleness exactly, and the rest only by ticks."""
    ticks = [int(each) for each in Path("/proc/stat").read_text().split()[1:9]]
    idle, waiting, stolen = ticks[3], ticks[4], ticks[7]
    return time.monotonic() * os.cpu_count() - (idle + waiting + stolen) / os.sysconf("SC_CLK_TCK")


def compare(name, folder, transact):
    """`transact` runs for about two seconds, and gives its number of transactions."""
    def cost(options):
        with contextlib.nullcontext() if options is None else recording("-d", folder, "-o", "database", *options):
            before = busy_seconds()
            transactions = transact()
            return (busy_seconds() - before) / transactions

    def added(options):
        """Against the runs just before and after it, since the machine's speed drifts."""
        traced = cost(options)
        untraced.append(cost(None))
        return 100 * (2 * traced / sum(untraced[-2:]) - 1)

    transact()
    untraced = [cost(None)]
    runs = in_turn({way: lambda options=options: added(options) for way, (options, _) in WAYS.items()}, ROUNDS)
    row(f"{name}, untraced", [1e6 * each for each in untraced], "us")
    for way, (_, target) in WAYS.items():
        row(f"{name}, {way}", sorted(runs[way])[ROUNDS // 4:-(ROUNDS // 4)], "% more", at_most=target)


def pgbench(folder):
    shutil.chown(folder, "nobody")
    call(*as_database(folder, "initdb", "--no-sync", "--no-locale"))
    with database(folder):
        call(*as_database(folder, "pgbench", "-i", "-q", "-s", "4"))
        compare("pgbench", folder, lambda: int(re.search(r"processed: (\d+)", call(*as_database(folder, "pgbench", "-n", "-c", "2", "-T", "2")))[1]))


def db_bench(folder):
    common = ["db_bench", f"--db={folder}/db", "--num=500000", "--value_size=400"]
    call(*common, "--benchmarks=fillrandom,compact")
    reads = [*common, "--use_existing_db", "--readonly", "--benchmarks=readrandom", "--use_direct_reads", "--duration=2"]
    compare("db_bench", folder, lambda: int(re.search(r"(\d+) operations", call(*reads))[1]))


def databases():
    heading("CPU time for a transaction, with the recorder's")
    for load in (pgbench, db_bench):
        with loop_device(2 << 30) as device, mounted("ext4", device, "-E", "lazy_itable_init=0,lazy_journal_init=0") as folder:
            load(folder)
