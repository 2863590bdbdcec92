"""Runs the benchmarks, and prints their tables: each figure is a median, with half its range.

    tests/benchmark.py [--build DIR] [PART...]

It needs root, and a machine that is doing nothing else.
"""
import argparse
import os
import platform
import re
from pathlib import Path

import harness
from bench import cost, gate, reading, replaying, sampling, watching, workloads

PARTS = {part.__name__: part for part in (reading.speed, reading.scaling, reading.jobs, reading.page, reading.names, reading.size, cost.cost, cost.file_calls, cost.waits,
                                          cost.emulated, watching.watch, watching.programs, watching.history, replaying.replay, sampling.tasks, workloads.text, workloads.curves, workloads.imitation, gate.gate)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=harness.BUILD)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    options = parser.parse_args()
    if os.geteuid() or set(options.parts) - set(PARTS):
        parser.error("run it as root, with parts from: " + ", ".join(PARTS))
    harness.BUILD = options.build.resolve()
    (harness.BUILD / "bench").mkdir(exist_ok=True)
    os.chdir(harness.BUILD / "bench")

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{os.cpu_count()} CPUs, {model[1] if model else platform.machine()}, Linux {platform.release()}")
    for name in options.parts or PARTS:
        PARTS[name]()


if __name__ == "__main__":
    main()
