"""What recording costs: on this kernel, and beside blktrace in a guest."""
import os
import re
import time
from collections import defaultdict
from pathlib import Path

import harness
from bench import traces
from bench.measure import call, cpu_seconds, heading, in_turn, info, loop_device, mounted, recording, row
from guest import vm
from harness import program

BATCHES = 8000
IOS = 800_000
NOISE_NS = 5
SUBMIT_EVENTS = ("block_bio_queue", "block_getrq", "block_rq_insert", "block_rq_issue")


def submit_path():
    with loop_device() as device:
        submit = [harness.BUILD / "tests/bench/submit", device, BATCHES]
        number = os.major(os.stat(device).st_rdev) << 20 | os.minor(os.stat(device).st_rdev)
        perf = ["perf", "record", "-q", "-m", "8M", "-o", "perf.data", "-e", "block:block_plug", "-e", "block:block_unplug",
                *(word for event in SUBMIT_EVENTS for word in ("-e", f"block:{event}", "--filter", f"dev == {number}"))]

        # What biolatency does, by tracepoints and for this device alone.
        only = f"/args->dev == {number}/"
        counting = (f"tracepoint:block:block_rq_issue {only} {{ @start[args->dev, args->sector] = nsecs; }} "
                    f"tracepoint:block:block_rq_complete {only} {{ $start = @start[args->dev, args->sector]; "
                    "if ($start) { @usecs = hist((nsecs - $start) / 1000); delete(@start[args->dev, args->sector]); } }")

        def traced(name, *options):
            with recording(device, "-o", name, *options):
                return float(call(*submit))

        def counted():
            return float(re.search(r"^[\d.]+$", call("bpftrace", "-q", "-e", counting, "-c", " ".join(map(str, submit))), re.M)[0])

        runs = in_turn({"none": lambda: float(call(*submit)), "perf": lambda: float(call(*perf, "--", *submit)), "bpftrace": counted,
                        "stacks": lambda: traced("cost", "--stacks"), "blktape": lambda: traced("cost"), "light": lambda: traced("light", "--light"),
                        "blocks": lambda: traced("blocks", "--no-files"), "least": lambda: traced("least", "--light", "--no-files")}, rounds=7)
    actions = call(program("parse"), "-q", "--comm", "submit", "-f", "%a %C\n", "cost").splitlines()
    events = sum(line.endswith(" submit") and line[0] != "C" for line in actions) / BATCHES
    added = {name: [time - min(runs["none"]) for time in sorted(runs[name])[:3]] for name in runs}
    by_event, by_io = ({name: [time / count for time in times] for name, times in added.items()} for count in (events, 64))
    row("Added to the submit path, an event", by_event["blktape"], "ns", "perf record", by_event["perf"], faster=5)
    row("Added with `--no-files`, an event", by_event["blocks"], "ns", "perf record", by_event["perf"], faster=5)
    row("Added with `--stacks`, an event", by_event["stacks"], "ns", "perf record, no stacks", by_event["perf"])
    row("Added with `--light`, an I/O", by_io["light"], "ns", "in full", by_io["blktape"], faster=2)
    row("Added with `--light --no-files`, an I/O", by_io["least"], "ns", "`--no-files`", by_io["blocks"], faster=2)
    row("Added with `--light --no-files`, an I/O", by_io["least"], "ns", "bpftrace's histogram", by_io["bpftrace"])


def added_in_pairs(pairs, rounds):
    """Each pair is two functions that give times. They run back to back, since the machine's speed drifts by more than is measured."""
    runs = in_turn({name: lambda pair=pair: [after - before for before, after in zip(pair[0](), pair[1]())] for name, pair in pairs.items()}, rounds)
    # The middle half, so that one disturbed round does not set the range.
    return [{name: sorted(run[load] for run in runs[name])[rounds // 4:rounds - rounds // 4] for name in runs} for load in (0, 1)]


class Loads:
    def __init__(self, folder, *loads):
        self.folder, self.loads = folder, loads
        (folder / "file").write_bytes(bytes(4096))

    def run(self, *before):
        return [float(call(*before, harness.BUILD / "tests/bench/submit", self.folder / "file", batches, load)) / 64 for load, batches in self.loads]

    def traced(self, *options):
        with recording("-d", self.folder, "-o", "cost", *options):
            return self.run()

    def under_perf(self, *events):
        return self.run("perf", "record", "-q", "-o", "/dev/null", *(f"-e{event}" for event in events), "--")


def file_calls():
    heading("Added by file operations")
    for type_ in ("btrfs", "xfs", "ext4"):
        with loop_device() as device, mounted(type_, device) as folder:
            loads = Loads(folder, ("cached", 3000), ("other", 6000))
            read, other = added_in_pairs({"ours": (loads.run, lambda: loads.traced("--file-probes", "tracepoints"))}, rounds=11)
            perf_read, perf_other = added_in_pairs({"perf": (loads.run, lambda: loads.under_perf("raw_syscalls:sys_enter", "raw_syscalls:sys_exit"))}, rounds=1)
            row(f"A cached read on {type_}, by tracepoints", read["ours"], "ns", "perf record", perf_read["perf"], at_most=250)
            if type_ == "ext4":
                row("An unrelated system call, by tracepoints", other["ours"], "ns", "perf record", perf_other["perf"], at_most=150)
                read, other = added_in_pairs({"ours": (loads.run, lambda: loads.traced("--no-files"))}, rounds=11)
                row("A cached read, with `--no-files`", read["ours"], "ns", at_most=NOISE_NS)
                row("An unrelated system call, with `--no-files`", other["ours"], "ns", at_most=NOISE_NS)


def waits():
    heading("Added by waits")
    with loop_device() as device, mounted("ext4", device) as folder:
        loads = Loads(folder, ("switch", 1000), ("cached", 3000))
        switch, read = added_in_pairs({"ours": (lambda: loads.traced("--no-waits"), loads.traced)}, rounds=15)
        perf, _ = added_in_pairs({"perf": (loads.run, lambda: loads.under_perf("sched:sched_switch", "sched:sched_waking"))}, rounds=1)
    row("A context switch", switch["ours"], "ns", "perf record", perf["perf"], at_most=200)
    row("A cached read", read["ours"], "ns", at_most=20)


def own_cpu():
    with loop_device() as device:
        def busy(name, *options):
            with recording(device, "-o", name, *options) as recorder:
                before = cpu_seconds(recorder.pid)
                call(*traces.fio(device, IOS, traces.RANDOM))
                time.sleep(0.6)
                return (cpu_seconds(recorder.pid) - before) * 1e9 / IOS

        def idle():
            with recording(device, "-o", "idle") as recorder:
                time.sleep(1)
                before = cpu_seconds(recorder.pid)
                time.sleep(5)
                return (cpu_seconds(recorder.pid) - before) / 5 * 100

        runs = in_turn({"full": lambda: busy("cost"), "light": lambda: busy("light", "--light"), "idle": idle}, rounds=3)
    row("The recorder's own CPU, an event", [each * IOS / info("cost")["events"] for each in runs["full"]], "ns", at_most=80)
    row("The recorder's own CPU with `--light`, an I/O", runs["light"], "ns", "in full", runs["full"], faster=3)
    row("Size with `--light`, an I/O", [info("light")["bytes"] / IOS], "B", "in full", [info("cost")["bytes"] / IOS], at_most=8)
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
