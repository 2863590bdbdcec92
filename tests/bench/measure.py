"""Running things in turn, and printing a row of the table."""
import contextlib
import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from harness import program

Run = namedtuple("Run", "seconds cpu_seconds mib")
ROUNDS = 5


def call(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return done.stdout


def info(trace):
    return json.loads(call(program("analyze"), "info", "--json", trace))


def timed(*command):
    """GNU time starts it, because a child inherits its parent's peak memory."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%U %S %M", *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    seconds = time.perf_counter() - start
    user, system, kib = map(float, done.stderr.split()[-3:])
    return Run(seconds, user + system, kib / 1024)


def in_turn(jobs, rounds=ROUNDS):
    """Runs each function once a round, and gives each one's results."""
    results = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            results[name].append(job())
    return results


def time_in_turn(commands, rounds=ROUNDS):
    return in_turn({name: lambda command=command: timed(*command) for name, command in commands.items()}, rounds)


def seconds(runs):
    return [run.seconds for run in runs]


def figure(values, unit):
    middle = statistics.median(values)
    spread = f" ±{(max(values) - min(values)) / 2 / abs(middle):.0%}" if len(values) > 1 and middle else ""
    return f"{float(f'{middle:.3g}'):,.10g} {unit}{spread}"


def heading(title):
    print(f"\n| {title} | blktape | Beside it | Ratio | Target |\n|---|---|---|---|---|", flush=True)


def comparison(own, other):
    """Always a number of 1 or more, which is easier to picture than 0.00127."""
    if min(own, other) <= 0:
        return "too small to compare"
    return f"{float(f'{max(own, other) / min(own, other):.3g}'):,.10g} times {'less' if own < other else 'more'}"


def row(work, ours, unit, peer="", theirs=(), faster=None, within=None, at_most=None):
    """`faster` is a target for theirs / ours, `within` one for ours / theirs, and `at_most` one for ours."""
    own = statistics.median(ours)
    ratio = target = ""
    if theirs:
        other = statistics.median(theirs)
        times = other / own if faster else own / other
        ratio = comparison(own, other)
    if faster or within or at_most is not None:
        met = times >= faster if faster else times <= within if within else own <= at_most
        if at_most is not None:
            target = f"at most {at_most} {unit}"
        elif 1 in (faster, within):
            target = "no more"
        else:
            target = comparison(1, faster) if faster else ("at most " if within > 1 else "") + comparison(within, 1)
        target += ": met" if met else ": MISSED"
    print(f"| {work} | {figure(ours, unit)} | {f'{peer} {figure(theirs, unit)}' if theirs else ''} | {ratio} | {target} |", flush=True)


@contextlib.contextmanager
def loop_device(size=1 << 30):
    """Backed by memory, and written whole, so that reads are real."""
    backing = os.memfd_create("blktape-bench")
    os.posix_fallocate(backing, 0, size)
    device = call("losetup", "--find", "--show", f"/proc/{os.getpid()}/fd/{backing}").strip()
    try:
        yield device
    finally:
        call("losetup", "-d", device)
        os.close(backing)


@contextlib.contextmanager
def mounted(type_, device, *options):
    call(f"mkfs.{type_}", "-q", *options, device)
    with tempfile.TemporaryDirectory() as folder:
        call("mount", device, folder)
        try:
            yield Path(folder)
        finally:
            call("umount", folder)


@contextlib.contextmanager
def recording(*words):
    recorder = subprocess.Popen([program("record"), "--force", *map(str, words)], stderr=subprocess.PIPE, text=True)
    try:
        if not any(line.startswith("blktape-record: recording") for line in recorder.stderr):
            raise SystemExit("the recorder did not start")
        yield recorder
    finally:
        recorder.send_signal(signal.SIGTERM)
        recorder.communicate()


def cpu_seconds(pid):
    """Of all its threads."""
    return sum(int(open(f"/proc/{pid}/task/{thread}/schedstat").read().split()[0]) for thread in os.listdir(f"/proc/{pid}/task")) / 1e9
