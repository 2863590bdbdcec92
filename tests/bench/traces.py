"""The traces that the benchmarks read. Each is made once, and kept until `make clean`."""
import math
import shutil
from pathlib import Path

import harness
from bench.measure import call, info, loop_device
from harness import program

EVENTS = 10_000_000
RANDOM = ["--rw=randrw", "--iodepth=32"]
SEQUENTIAL = ["--rw=write", "--iodepth=64", "--iodepth_batch=16", "--iodepth_batch_complete_min=16"]


def fio(device, ios, pattern):
    return ["fio", "--output=/dev/null", "--name=job", f"--filename={device}", "--direct=1", "--ioengine=libaio", "--bs=4k",
            "--numjobs=2", "--norandommap", f"--io_size={ios // 2 * 4}k", *pattern]


def kept(name, make):
    folder = Path(name)
    if not folder.exists():
        shutil.rmtree("unfinished", ignore_errors=True)
        Path("unfinished").mkdir()
        make("unfinished/t")
        Path("unfinished").rename(folder)
    return f"{folder}/t"


def recorded(name, events, pattern=RANDOM, scheduler="none"):
    def make(base):
        with loop_device() as device:
            setting = Path(f"/sys/block/{Path(device).name}/queue/scheduler")
            before = setting.read_text().split("[")[1].split("]")[0]
            setting.write_text(scheduler)
            try:
                ios = 100_000
                for _ in ("to learn the events of an I/O", "in earnest"):
                    call(program("record"), device, "--force", "-o", base, "--", *fio(device, ios, pattern))
                    ios = math.ceil(ios * events / info(base)["events"])
            finally:
                setting.write_text(before)
    return kept(name, make)


def small():
    return recorded("random", EVENTS)


def large():
    return recorded("large", 10 * EVENTS)


def merging():
    return recorded("merging", EVENTS, SEQUENTIAL, "mq-deadline")


def classic(trace):
    return kept(f"{Path(trace).parent}-classic", lambda base: call(program("convert"), "--to", "blktrace", "--split", "-o", base, trace))


def synthetic(cpus, depth):
    return kept(f"cpus{cpus}-depth{depth}", lambda base: call(harness.BUILD / "tests/bench/synthesize", base, cpus, depth, EVENTS // 4))


def many_names(files):
    return kept(f"names{files}", lambda base: call(harness.BUILD / "tests/bench/synthesize", base, 2, 64, files, "names"))
