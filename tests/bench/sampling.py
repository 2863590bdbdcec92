"""Sampling tasks, beside top and htop."""
import os
import subprocess
import time

import harness
from bench.measure import cpu_seconds, heading, in_turn, row
from harness import program

PERIOD, SAMPLES = 0.2, 15


def cost_of(*command):
    """Milliseconds of CPU for each sample, once it has started."""
    controller, terminal = os.openpty()
    with subprocess.Popen(list(map(str, command)), stdin=terminal, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                          env=dict(os.environ, TERM="xterm", HTOPRC="/dev/null")) as sampler:
        time.sleep(1.5)
        before = cpu_seconds(sampler.pid)
        time.sleep(PERIOD * SAMPLES)
        used = cpu_seconds(sampler.pid) - before
        sampler.terminate()
    os.close(controller)
    os.close(terminal)
    return used / SAMPLES * 1000


def tasks():
    heading("Sampling 2,000 threads")
    record = [program("record"), "--no-block", f"--tasks={PERIOD}", "--force", "-o", "tasks"]
    with subprocess.Popen([harness.BUILD / "tests/guest/threads", "2000", "0"], stdout=subprocess.PIPE) as crowd:
        crowd.stdout.readline()
        runs = in_turn({"bpf": lambda: cost_of(*record, "--task-backend", "bpf"),
                        "procfs": lambda: cost_of(*record, "--task-backend", "procfs", "--task-scan", "htop"),
                        "top": lambda: cost_of("top", "-b", "-H", "-d", PERIOD),
                        "htop": lambda: cost_of("htop", "-d", round(PERIOD * 10))}, rounds=3)
        crowd.kill()
    row("CPU for a sample, by the iterator", runs["bpf"], "ms", "top -b -H", runs["top"], faster=3)
    row("CPU for a sample, by the iterator", runs["bpf"], "ms", "htop", runs["htop"])
    row("CPU for a sample, from /proc", runs["procfs"], "ms", "top -b -H", runs["top"])
