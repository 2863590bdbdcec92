"""Runs the fuzzers from seeds that it makes, and keeps what they find.

    tests/fuzzing.py BUILD SECONDS [FUZZER...]
"""
import concurrent.futures
import gzip
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

import classic
import harness
import spec_reader
import texts

FUZZERS = sorted(path.stem for path in (harness.ROOT / "tests/fuzz").glob("*_fuzz.c"))


def chunk_seeds(trace):
    for frame, body in spec_reader.frames(trace):
        if frame.type == "CHNK":
            yield struct.pack("<HQ", frame.count, frame.last_time - frame.first_time) + spec_reader.decompress(body)


def report_seeds():
    """Whole I/Os in the layout of reports_fuzz.c, for each command."""
    chance = random.Random(1)
    for choice in range(64):
        events = bytes([choice])
        for _ in range(6):
            who, sector, write = chance.randrange(256), chance.randrange(32), chance.choice((1, 2, 6))
            for kind, flags in ((1, 16), (4, 16), (12, 272), (7, 320), (8, 384), (chance.randrange(48, 56), 0)):
                events += struct.pack("<BBBHBBBBBB", who, kind, 9, flags | write, 0, sector, 8, 40 * (kind > 40), 0, kind in (7, 8))
        yield events


def text_seeds():
    """In the layout of text_fuzz.c."""
    formats = ["blkparse", "ftrace", "fio", "msr", "alibaba", "tencent", "systor", "cloudphysics", "cloudphysics-us", "biosnoop", "iosnoop", "disksim-ms"]
    for format_, _, text in texts.EXAMPLES.values():
        yield bytes([1 + formats.index(format_)]) + text.encode()
        yield b"\0" + text.encode()
    listing = subprocess.run([harness.program("parse"), "-t", harness.DATA / "blktrace/dm-stack.tar.xz"], capture_output=True, check=True).stdout
    yield b"\1" + listing[:3000] + listing[-3000:]
    yield b"\0" + gzip.compress(listing[:1000], mtime=0)


def seeds(fuzzer):
    records = [classic.name(b"seed"), classic.note(1, bytes(8)), classic.note(2, b"text"), *classic.io(0, 5000, 8),
               classic.event("A", 9000, payload=bytes(16), cpu=1)]
    packed = [b"".join(record.pack(**layout) for record in records) for layout in ({}, dict(order=">", version=8))]
    if fuzzer == "classic_fuzz":
        return packed
    if fuzzer == "template_fuzz":
        return [rb"%a%c%C%d%D%e%m%M%n%N%p%P%s%S%t%T%u%U%z %-9C %012S\t\n%%"]
    if fuzzer == "text_fuzz":
        return text_seeds()
    if fuzzer == "reports_fuzz":
        return report_seeds()
    convert = [harness.program("convert"), "-o", "-"]
    traces = [subprocess.run([*convert, "-"], input=packed[0], capture_output=True, check=True).stdout,
              subprocess.run([*convert, "--comm", "dd", "--op", "read,flush,other", harness.ROOT / "samples/demo.blktape"], capture_output=True, check=True).stdout]
    return traces if fuzzer == "native_fuzz" else [seed for trace in traces for seed in chunk_seeds(trace)]


def fuzz(fuzzer, corpus, *limits):
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(fuzzer)):
        (corpus / f"seed-{number}").write_bytes(seed)
    return subprocess.run([harness.BUILD / "fuzz/tests/fuzz" / fuzzer, "-max_len=8192", "-timeout=10", "-close_fd_mask=3",
                           f"-artifact_prefix={corpus}-", *limits, corpus], capture_output=True, text=True, errors="replace")


def main(build, seconds, *chosen):
    harness.BUILD = Path(build).resolve()

    def run(fuzzer):
        done = fuzz(fuzzer, harness.BUILD / "fuzz/corpus" / fuzzer, f"-max_total_time={seconds}")
        lines = done.stderr.splitlines()
        print(f"{fuzzer}:", *(lines[-60:] if done.returncode else lines[-2:]), sep="\n  ", flush=True)
        return done.returncode

    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        return int(any(list(pool.map(run, chosen or FUZZERS))))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
