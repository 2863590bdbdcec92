"""What recording costs: on this kernel, and beside blktrace in a guest."""
import os
import time
from collections import defaultdict
from pathlib import Path

import harness
from bench import traces
from bench.measure import call, cpu_seconds, heading, in_turn, info, loop_device, recording, row
from guest import vm
from harness import program

BATCHES = 8000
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
    for way in ("fentry", "kprobes"):
        row(f"A cached ext4 read, by {way}", runs[way], "us", "untraced", runs["cached"])
    row("A cached ext4 read, by fentry", runs["fentry"], "us", "ext4slower", runs["ext4slower"])
