"""Reading text, the miss-ratio curve, and how well a fio job imitates a program."""
import bisect
import json
import os
import re
import statistics
from pathlib import Path

import harness
from bench import traces
from bench.measure import call, heading, loop_device, mounted, row, seconds, time_in_turn
from harness import program

LINES = 2_000_000
LOG_LINES = {
    "ftrace": lambda at, sector: (f"             fio-4242    [001] ..... {100 + at / 1e5:.6f}: block_rq_issue: 8,0 R 4096 () {sector} + 8 be,0,4 [fio]\n"
                                  f"          <idle>-0       [001] d.h1. {100 + (at + 0.5) / 1e5:.6f}: block_rq_complete: 8,0 R () {sector} + 8 be,0,4 [0]\n"),
    "fio": lambda at, sector: ("" if at else "fio version 3 iolog\n") + f"{at * 10} /dev/nvme0n1 read {sector * 512} 4096\n",
    "msr": lambda at, sector: f"{128166000000000000 + at * 100},web,0,Read,{sector * 512},4096,900\n",
    "alibaba": lambda at, sector: f"{at % 100},R,{sector * 512},4096,{1577808000000000 + at * 10}\n",
    "tencent": lambda at, sector: f"{1538323200 + at // 100_000},{sector},8,0,{1000 + at % 100}\n",
}


def workload_of(*words):
    return json.loads(call(program("analyze"), "workload", "--json", *words))


def text():
    heading("Reading text")
    for format_ in ("blkparse", *LOG_LINES):
        if format_ == "blkparse":
            call(program("parse"), "-o", "text", traces.small())
        else:
            Path("text").write_text("".join(LOG_LINES[format_](at, at * 7919 % 10**8 * 8) for at in range(LINES)))
        megabytes = os.path.getsize("text") / 1e6
        runs = time_in_turn({"ours": [program("analyze"), "text"], "wc": ["env", "LC_ALL=C", "wc", "-w", "text"]}, rounds=3)
        ours, theirs = ([1000 * each / megabytes for each in seconds(runs[name])] for name in runs)
        row(f"`summary` of {format_}, a MB", ours, "ms", "wc -w", theirs, at_most=5)
    os.remove("text")


def curves():
    heading("`workload` on 100M block accesses")
    for pattern in ("uniform", "zipf", "loop"):
        trace = traces.kept(f"accesses-{pattern}", lambda base: call(
            "sh", "-c", '"$0" "$1" 12500000 "$2.exact" | "$3" -o "$2" -', harness.BUILD / "tests/bench/accesses", pattern, base, program("convert")))
        working_set, *points = Path(f"{trace}.exact").read_text().splitlines()
        result = workload_of(trace)
        sizes = [point["cache_bytes"] for point in result["cache"]["curve"]]
        errors = [abs(result["cache"]["curve"][max(bisect.bisect_right(sizes, int(size)) - 1, 0)]["miss_ratio"] - float(ratio))
                  for size, ratio in map(str.split, points)]
        runs = time_in_turn({report: [program("analyze"), report, trace] for report in ("workload", "summary")}, rounds=3)
        row(f"{pattern}: mean error of the curve", [100 * statistics.mean(errors)], "%", at_most=1)
        row(f"{pattern}: error of the working set", [100 * abs(result["working_set_bytes"] / int(working_set) - 1)], "%", at_most=2)
        row(f"{pattern}: time", seconds(runs["workload"]), "s", "`summary`", seconds(runs["summary"]), within=2)
        row(f"{pattern}: memory", [run.mib for run in runs["workload"]], "MiB", at_most=64)


PROGRAMS = {
    "SQLite": ("sqlite3 db 'create table t(x)'",
               "for i in $(seq 400); do sqlite3 db 'insert into t values (randomblob(20000))'; sleep 0.01; done"),
    "db_bench": ("db_bench --db=db --benchmarks=fillrandom --num=500000 --value_size=400",
                 "db_bench --db=db --use_existing_db --benchmarks=readwhilewriting --num=500000 --value_size=400 --duration=8 "
                 "--use_direct_reads --benchmark_read_rate_limit=3000 --benchmark_write_rate_limit=10000000"),
    "A backup": ("mkdir data; for i in $(seq 200); do dd if=/dev/urandom of=data/$i bs=${i}0k count=1 oflag=direct; done",
                 "tar --checkpoint=100 --checkpoint-action='exec=sleep 0.02' -cf backup.tar data; sync -f ."),
}


def imitation():
    heading("A fio job's difference from the program")
    for name, (prepare, run) in PROGRAMS.items():
        with loop_device(4 << 30) as device, mounted("ext4", device, "-E", "lazy_itable_init=0,lazy_journal_init=0") as folder:
            def record(command):
                call("sync", "-f", folder)
                call(program("record"), device, "--force", "-o", "imitated.blktape", "--", "sh", "-c", f"cd {folder}; {command}")
                return workload_of("imitated.blktape")

            call("sh", "-c", prepare, cwd=folder)
            original = record(run)
            job = call(program("analyze"), "workload", "--fio", "imitated.blktape")
            (folder / "job.fio").write_text(re.sub("runtime=.*", "runtime=15", job))
            call("fio", "--create_only=1", "job.fio", cwd=folder)
            copy = record("fio job.fio")
        for title, key in (("IOPS", "iops_mean"), ("mean size", "size_mean")):
            row(f"{name}: {title}", [100 * abs(copy["all"][key] / original["all"][key] - 1)], "%", at_most=10)
        for title, direction, key in (("read share", "read", "requests_percent"), ("sequential share", "all", "sequential_percent")):
            row(f"{name}: {title}, of {original[direction][key]:.0f}%", [abs(copy[direction][key] - original[direction][key])], "points", at_most=10)
