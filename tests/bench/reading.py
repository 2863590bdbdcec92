"""The offline tools: speed, memory, scaling and size."""
import os
import re
import subprocess
import tarfile
from pathlib import Path

import harness
from bench import traces
from bench.measure import call, heading, in_turn, info, row, seconds, time_in_turn, timed
from harness import program


def speed():
    analyze, parse = program("analyze"), program("parse")
    for title, trace in (("Random I/O", traces.small()), ("Merging I/O", traces.merging())):
        classic = traces.classic(trace)
        heading(f"{title}, {info(trace)['events'] / 1e6:.1f}M events")
        runs = time_in_turn({
            "blkparse": ["blkparse", classic],
            "native": [parse, trace],
            "classic": [parse, classic],
            "peer": ["sh", "-c", 'blkparse -q -O -d dump "$0" && btt -i dump', classic],
            **{report: [analyze, report, trace] for report in ("btt", "summary", "top", "hist")},
            "`snoop`": [analyze, "snoop", trace],
            "`ios --csv`": [analyze, "ios", "--csv", trace],
        }, rounds=3)
        os.remove("dump")
        row("Listing", seconds(runs["native"]), "s", "blkparse", seconds(runs["blkparse"]), faster=40)
        row("Listing of classic files", seconds(runs["classic"]), "s", "blkparse", seconds(runs["blkparse"]), faster=15)
        for report, target in (("btt", 40), ("summary", 45)):
            row(f"`{report}`", seconds(runs[report]), "s", "blkparse -d, btt", seconds(runs["peer"]), faster=target)
        for report in ("top", "hist"):
            row(f"`{report}`", seconds(runs[report]), "s", "`summary`", seconds(runs["summary"]), within=1.3)
        for report in ("`snoop`", "`ios --csv`"):
            row(report, seconds(runs[report]), "s", "the listing", seconds(runs["native"]), within=1.2)
        row("Memory of `btt`", [run.mib for run in runs["btt"]], "MiB", "blkparse -d, btt", [run.mib for run in runs["peer"]], at_most=64)


def scaling():
    analyze, large = program("analyze"), traces.large()
    middle = info(large)["duration_ns"] // 2_000_000_000
    heading("Scaling of `summary`")
    runs = time_in_turn({
        "small": [analyze, traces.small()],
        "large": [analyze, large],
        "btt": [analyze, "btt", large],
        "info": [analyze, "info", large],
        "second": [analyze, "--since", middle, "--until", middle + 1, large],
        "why": [analyze, "why", "--since", middle, "--until", middle + 1, large],
        "plain": [analyze, traces.synthetic(2, 64)],
        "wide": [analyze, traces.synthetic(256, 64)],
        "deep": [analyze, traces.synthetic(2, 10_000)],
    })
    row("100M events", seconds(runs["large"]), "s", "10M", seconds(runs["small"]), within=11)
    row("`info` of 100M", seconds(runs["info"]), "s", "full pass", seconds(runs["large"]), within=0.02)
    row("One second of 100M", seconds(runs["second"]), "s", "full pass", seconds(runs["large"]), within=0.02)
    row("`why` on one second of 100M", seconds(runs["why"]), "s", "full pass", seconds(runs["large"]), within=0.05)
    row("256 CPU files", seconds(runs["wide"]), "s", "2 files", seconds(runs["plain"]), within=2)
    row("10,000 I/Os in flight", seconds(runs["deep"]), "s", "64", seconds(runs["plain"]), within=2)
    for work, name, limit in (("10M events", "small", 64), ("100M events", "large", 64), ("100M events, `btt`", "btt", 64), ("256 CPU files", "wide", 256)):
        row(f"Memory, {work}", [run.mib for run in runs[name]], "MiB", at_most=limit)


def longest_stretch(*command):
    log = subprocess.run(command, env={**os.environ, "BLKTAPE_DEBUG": "1"}, capture_output=True, text=True, check=True).stderr
    if "read again" in log:
        raise SystemExit(log)
    return max(map(float, re.findall(r"took (\S+) s", log)))


def jobs():
    """On one CPU, because two that share a core slow each other down, and that would count as CPU time."""
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    for events, trace, rounds in (("7M", traces.recorded("seven", 7_000_000), 7), ("100M", traces.large(), 3)):
        one, many = ([*pinned, program("analyze"), f"--jobs={count}", trace] for count in (1, 16))
        runs = in_turn({"one": lambda: timed(*one), "many": lambda: timed(*many), "longest": lambda: longest_stretch(*many)}, rounds)
        one_cpu, many_cpu = ([run.cpu_seconds for run in runs[name]] for name in ("one", "many"))
        heading(f"`summary --jobs 16` of {events} events")
        row("CPU time of all threads", many_cpu, "s", "`--jobs 1`", one_cpu, within=1.2)
        row("CPU time of the longest stretch", runs["longest"], "s", "`--jobs 1`", one_cpu, faster=8)
        row("Memory", [run.mib for run in runs["many"]], "MiB", "`--jobs 1`", [run.mib for run in runs["one"]])


def page():
    analyze = program("analyze")
    for events, trace, rounds in (("10M", traces.small(), 7), ("100M", traces.large(), 3)):
        heading(f"The page and `why`, of {events} events")
        runs = time_in_turn({"`html`": [analyze, "html", "-o", "page.html", trace], "`why`": [analyze, "why", trace], "summary": [analyze, trace]}, rounds=rounds)
        for work in ("`html`", "`why`"):
            row(work, seconds(runs[work]), "s", "`summary`", seconds(runs["summary"]), within=2)
        row("The page's size", [os.path.getsize("page.html") / 1e6], "MB", at_most=5)


def names():
    analyze = program("analyze")
    works = {"`summary`": ([analyze], 48), "Listing": ([program("parse")], 48), "`top --by file`": ([analyze, "top", "--by", "file"], 128),
             "`html`": ([analyze, "html", "-o", "-"], 128), "`--redact`": ([program("convert"), "--redact", "-o", "-"], 128)}
    heading("Memory for distinct files and processes")
    for work, (command, limit) in works.items():
        runs = time_in_turn({files: [*command, traces.many_names(files)] for files in (300_000, 3_000_000)}, rounds=1)
        few, many = ([run.mib for run in each] for each in runs.values())
        row(f"{work}, 300,000", few, "MiB", at_most=limit)
        row(f"{work}, 3 million", many, "MiB", "300,000", few, within=None if "redact" in work else 1.1)


def converted_size(classic):
    call(program("convert"), "--force", "-o", "converted", classic)
    return info("converted")


def packed_size(command, paths):
    return sum(len(subprocess.run([*command, path], capture_output=True, check=True).stdout) for path in paths)


def size():
    heading("Bytes an event")
    classic = traces.classic(traces.small())
    files = list(Path(classic).parent.iterdir())
    events = info(traces.small())["events"]
    row("Recording of random I/O", [info(traces.small())["bytes_per_event"]], "B", "blktrace", [sum(path.stat().st_size for path in files) / events], at_most=3.0)
    row("Recording of merging I/O", [info(traces.merging())["bytes_per_event"]], "B", at_most=3.0)
    row("Classic files of random I/O, converted", [converted_size(classic)["bytes_per_event"]], "B", "zstd", [packed_size(["zstd", "-c"], files) / events], at_most=2.3)
    for recording in harness.RECORDINGS:
        with tarfile.open(harness.DATA / f"blktrace/{recording}.tar.xz") as archive:
            archive.extractall(recording)
        ours = converted_size(recording)
        events = ours["events"] + ours["other_events"]
        if events > 5000:
            row(f"{recording}, converted", [ours["bytes"] / events], "B", "xz -6", [packed_size(["xz", "-6c"], Path(recording).iterdir()) / events], within=1)
