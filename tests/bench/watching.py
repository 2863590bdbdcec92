"""What the watch adds to a database, measured in short windows with its programs attached and detached in turn."""
import contextlib
import ctypes
import os
import platform
import re
import shutil
import statistics
import struct
import subprocess
import time
from pathlib import Path

import harness
from bench.gate import as_database, database
from bench.measure import call, cpu_seconds, heading, loop_device, mounted, recording, row, seconds, time_in_turn

WINDOW, PAIRS = 0.015, 1000
GET_PROGRAM, OPEN_TRACEPOINT, COUNT_RUNS = 13, 17, 32
TRACING = "26"
LIBC = ctypes.CDLL(None, use_errno=True)


def bpf(command, request):
    result = LIBC.syscall({"x86_64": 321, "aarch64": 280}[platform.machine()], command, request.ljust(64, b"\0"), 64)
    if result < 0:
        raise OSError(ctypes.get_errno(), "bpf")
    return result


def descriptions(pid):
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            yield dict(re.findall(r"^(\w+):\s*(.*)$", path.read_text(), re.M))


def mebibytes(pid):
    tables = {each["map_id"]: int(each["memlock"]) for each in descriptions(pid) if "map_id" in each and "memlock" in each}
    return (sum(tables.values()) + 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])) / 2**20


def completions(device):
    counters = Path(f"/sys/block/{Path(device).name}/stat").read_text().split()
    return int(counters[0]) + int(counters[15])


def rate_in_window(device, programs):
    links = [bpf(OPEN_TRACEPOINT, struct.pack("QI", 0, program)) for program in programs]
    time.sleep(0.003)
    before, start = completions(device), time.perf_counter()
    time.sleep(WINDOW)
    rate = (completions(device) - before) / (time.perf_counter() - start)
    for link in links:
        os.close(link)
    return rate


def show_cost(name, device, programs, target=None, count=PAIRS):
    pairs = [{on: rate_in_window(device, programs if on else []) for on in (pair % 2, 1 - pair % 2)} for pair in range(count)]
    for program in programs:
        os.close(program)
    watched = statistics.mean(pair[1] for pair in pairs)
    differences = [100 * (pair[0] - pair[1]) / watched for pair in pairs]
    margin = 1.96 * statistics.stdev(differences) / len(differences) ** 0.5
    row(f"{name}, {len(programs)} programs, within ±{margin:.1f} at 95%", [statistics.mean(differences)], "% more time", at_most=target)


def programs_of(pid, are_attached):
    """Those for tracepoints, in the order in which they were loaded."""
    links = {each["prog_id"]: each["link_type"] for each in descriptions(pid) if "link_type" in each}
    loaded = {each["prog_id"] for each in descriptions(pid) if each.get("prog_type") == TRACING}
    wanted = [each for each, kind in links.items() if kind in ("raw_tracepoint", "tracing")] if are_attached else loaded - set(links)
    return [bpf(GET_PROGRAM, struct.pack("I", each)) for each in sorted(map(int, wanted))]


def show_peers(name, device, *commands):
    with contextlib.ExitStack() as stack:
        peers = [stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)) for command in commands]
        time.sleep(2)
        programs = [programs_of(peer.pid, True) if peer.poll() is None else [] for peer in peers]
        for peer in peers:
            peer.kill()
    name = f"{name}, {' with '.join(command[0] for command in commands)}"
    if all(programs):
        show_cost(name, device, sum(programs, []))
    else:
        print(f"| {name} | It does not attach here |  |  |  |")


def compare(name, device, command, target, full_target):
    """A watch that is alive drains a full recording's programs. Its own stay switched on after it is killed."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as load:
        with recording("--watch", "-d", device, "-o", "watch.blktape") as watch:
            time.sleep(2)
            before = cpu_seconds(watch.pid)
            time.sleep(5)
            row(f"{name}, the watch's process", [20 * (cpu_seconds(watch.pid) - before)], "% of a core", at_most=0.5)
            row(f"{name}, its memory and tables", [mebibytes(watch.pid)], "MiB", at_most=64)
            show_cost(f"{name}, a full recording", device, programs_of(watch.pid, False), full_target, PAIRS // 3)
            programs = programs_of(watch.pid, True)
            watch.kill()
        show_cost(f"{name}, the watch", device, programs, target)
        for others in ([], [["offcputime"]], [["ext4slower"]]):
            show_peers(name, device, ["biolatency", "-d", Path(device).name], *others)
        load.terminate()


def watch():
    heading("The watch")
    with loop_device(2 << 30) as device, mounted("ext4", device, "-E", "lazy_itable_init=0,lazy_journal_init=0") as folder:
        common = ["db_bench", f"--db={folder}/db", "--num=500000", "--value_size=400"]
        call(*common, "--benchmarks=fillrandom,compact")
        compare("db_bench", device, [*common, "--use_existing_db", "--readonly", "--benchmarks=readrandom", "--use_direct_reads", "--duration=600"], 4, 12)
        shutil.chown(folder, "nobody")
        call(*as_database(folder, "initdb", "--no-sync", "--no-locale"))
        with database(folder):
            call(*as_database(folder, "pgbench", "-i", "-q", "-s", "4"))
            compare("pgbench", device, as_database(folder, "pgbench", "-n", "-c", "1", "-T", "600"), 1, 3)


def programs():
    """dd's write to /dev/null is a system call too, and counts."""
    heading("BPF programs run for one direct read by `dd`")
    reads = 100_000
    with loop_device() as device, mounted("ext4", device, "-E", "lazy_itable_init=0,lazy_journal_init=0") as folder:
        call("dd", "if=/dev/zero", f"of={folder}/file", "bs=4k", f"count={reads}", "conv=fsync")
        counting = bpf(COUNT_RUNS, b"")
        for name, words, target in (("A full recording", ["-o", "cost"], 14), ("The watch", ["--watch", "-o", "watch.blktape"], None)):
            with recording("-d", device, *words) as recorder:
                def runs():
                    return sum(int(each.get("run_cnt", 0)) for each in descriptions(recorder.pid))
                before = runs()
                call("dd", f"if={folder}/file", "of=/dev/null", "bs=4k", "iflag=direct")
                row(name, [(runs() - before) / reads], "runs", at_most=target)
        os.close(counting)


def history():
    heading("A month of history")
    shutil.rmtree("month", ignore_errors=True)
    os.mkdir("month")
    call(harness.BUILD / "tests/bench/month", "month")
    row("Its size", [sum(path.stat().st_size for path in Path("month").iterdir()) / 2**20], "MiB", at_most=1024)
    commands = {"`info`": ["info"], "`summary` of an hour": ["summary", "--since", str(29 * 86400), "--until", str(29 * 86400 + 3600)], "`summary` of all": ["summary"]}
    for name, runs in time_in_turn({name: [harness.program("analyze"), *words, "month"] for name, words in commands.items()}, 3).items():
        row(name, seconds(runs), "s", at_most=2)
    shutil.rmtree("month")
