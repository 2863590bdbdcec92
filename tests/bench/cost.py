"""What recording costs: on this kernel, and beside blktrace in a guest."""
import os
import time
from collections import defaultdict
from pathlib import Path

import harness
from bench import traces
from bench.measure import call, cpu_seconds, heading, in_turn, info, loop_device, mounted, recording, row
from guest import vm
from harness import program

BATCHES = 8000
NOISE_NS = 5
SUBMIT_EVENTS = ("block_bio_queue", "block_getrq", "block_rq_insert", "block_rq_issue")


def submit_path():
    with loop_device() as device:
        submit = [harness.BUILD / "tests/bench/submit", device, BATCHES]
        number = os.major(os.stat(device).st_rdev) << 20 | os.minor(os.stat(device).st_rdev)
        perf = ["perf", "record", "-q", "-m", "8M", "-o", "perf.data", "-e", "block:block_plug", "-e", "block:block_unplug",
                *(word for event in SUBMIT_EVENTS for word in ("-e", f"block:{event}", "--filter", f"dev == {number}"))]

        def traced(*options):
            with recording(device, "-o", "cost", *options):
                return float(call(*submit))

        runs = in_turn({"none": lambda: float(call(*submit)), "perf": lambda: float(call(*perf, "--", *submit)),
                        "stacks": lambda: traced("--stacks"), "blktape": traced}, rounds=7)
    actions = call(program("parse"), "-q", "--comm", "submit", "-f", "%a %C\n", "cost").splitlines()
    events = sum(line.endswith(" submit") and line[0] != "C" for line in actions) / BATCHES
    added = {name: [(time - min(runs["none"])) / events for time in sorted(runs[name])[:3]] for name in runs}
    row("Added to the submit path, an event", added["blktape"], "ns", "perf record", added["perf"], faster=5)
    row("Added with `--stacks`, an event", added["stacks"], "ns", "perf record, no stacks", added["perf"])


def file_calls_on(type_):
    with loop_device() as device, mounted(type_, device) as folder:
        (folder / "file").write_bytes(bytes(4096))

        def batches(*before):
            return [float(call(*before, harness.BUILD / "tests/bench/submit", folder / "file", 20_000, load)) / 64 for load in ("cached", "other")]

        def traced(*options):
            with recording("-d", folder, "-o", "cost", *options):
                return batches()

        perf = "perf", "record", "-q", "-o", "/dev/null", "-e", "raw_syscalls:sys_enter", "-e", "raw_syscalls:sys_exit", "--"
        runs = in_turn({"none": batches, "perf": lambda: batches(*perf), "no files": lambda: traced("--no-files"),
                        "tracepoints": lambda: traced("--file-probes", "tracepoints")}, rounds=7)
    return [{name: [time - min(run[load] for run in runs["none"]) for time in sorted(run[load] for run in runs[name])[:3]] for name in runs} for load in (0, 1)]


def file_calls():
    heading("Added by file operations")
    for type_ in ("btrfs", "xfs", "ext4"):
        read, other = file_calls_on(type_)
        row(f"A cached read on {type_}, by tracepoints", read["tracepoints"], "ns", "perf record", read["perf"], at_most=250)
    row("An unrelated system call, by tracepoints", other["tracepoints"], "ns", "perf record", other["perf"], at_most=150)
    row("A cached read, with `--no-files`", read["no files"], "ns", "a second untraced run", read["none"][1:], at_most=NOISE_NS)
    row("An unrelated system call, with `--no-files`", other["no files"], "ns", "a second untraced run", other["none"][1:], at_most=NOISE_NS)


def waits():
    heading("Added by waits")
    with loop_device() as device, mounted("ext4", device) as folder:
        (folder / "file").write_bytes(bytes(4096))

        def batches(*before):
            return [float(call(*before, harness.BUILD / "tests/bench/submit", folder / "file", 5000, load)) / 64 for load in ("switch", "cached")]

        def traced(*options):
            with recording("-d", folder, "-o", "cost", *options):
                return batches()

        perf = "perf", "record", "-q", "-o", "/dev/null", "-e", "sched:sched_switch", "-e", "sched:sched_waking", "--"
        runs = in_turn({"none": batches, "perf": lambda: batches(*perf), "without": lambda: traced("--no-waits"), "with": traced}, rounds=9)

    def added(name, base, load):
        return [time - min(run[load] for run in runs[base]) for time in sorted(run[load] for run in runs[name])[:3]]

    row("A context switch", added("with", "without", 0), "ns", "perf record", added("perf", "none", 0), at_most=200)
    row("A cached read", added("with", "without", 1), "ns", "a second run with `--no-waits`", added("without", "without", 1)[1:], at_most=20)


def own_cpu():
    with loop_device() as device:
        def busy():
            with recording(device, "-o", "cost") as recorder:
                before = cpu_seconds(recorder.pid)
                call(*traces.fio(device, 800_000, traces.RANDOM))
                time.sleep(0.6)
                used = cpu_seconds(recorder.pid) - before
            return used * 1e9 / info("cost")["events"]

        def idle():
            with recording(device, "-o", "cost") as recorder:
                time.sleep(1)
                before = cpu_seconds(recorder.pid)
                time.sleep(5)
                return (cpu_seconds(recorder.pid) - before) / 5 * 100

        runs = in_turn({"busy": busy, "idle": idle}, rounds=3)
    row("The recorder's own CPU, an event", runs["busy"], "ns", at_most=60)
    row("The idle recorder's CPU, of a core", runs["idle"], "%", at_most=0.1)


def cost():
    heading("Recording")
    submit_path()
    own_cpu()


def emulated():
    heading("In an emulated 6.12 guest")
    with open("console", "wb") as console:
        if vm.run("6.12", Path(__file__).with_name("guest.sh"), "guest", [str(harness.BUILD)], console=console) != 0:
            raise SystemExit(Path("console").read_text(errors="replace"))
    runs = defaultdict(list)
    for line in Path("guest/times").read_text().splitlines():
        name, batch = line.split()
        runs[name].append(float(batch) / 64 / 1000)
    row("Submitting a read", runs["blktape"], "us", "blktrace", runs["blktrace"])
    row("Submitting a read", runs["blktape"], "us", "untraced", runs["none"])
    for load, work in (("cached", "A cached read"), ("other", "An unrelated system call")):
        for way in ("fentry", "kprobes", "tracepoints"):
            row(f"{work}, by {way}", runs[f"{way}-{load}"], "us", "untraced", runs[f"untraced-{load}"])
    row("A cached read, by fentry", runs["fentry-cached"], "us", "ext4slower", runs["ext4slower"])
