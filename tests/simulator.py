"""A seeded queueing model, which writes traces whose cause is known.

    tests/simulator.py [--build DIR] [COUNT [FIRST_SEED]]

judges `why` on so many, a third of them healthy, and on each of their variants.
"""
import argparse
import heapq
import itertools
import json
import multiprocessing
import random
import subprocess
import tempfile
from collections import Counter, defaultdict, namedtuple
from pathlib import Path

import harness
import native
from classic import FS, ISSUE, MS, READ, WRITE

SECOND, KIB = 1000 * MS, 1024
SUMS, HOLDS_SUMS = 46, 1024
REQUESTS, WAITS = 1, 4
CLASSES = dict(read=0, write=1, flush=3)
SLEEPS = dict(io=(1, "io_schedule folio_wait_bit_common"), journal=(3, "schedule jbd2_log_wait_commit"),
              lock=(5, "schedule rwsem_down_write_slowpath ext4_buffered_write_iter vfs_write"),
              freeze=(6, "schedule percpu_rwsem_wait __percpu_down_read vfs_write"), memory=(7, "io_schedule folio_wait_bit_common do_swap_page"))

Program = namedtuple("Program", "name work size think threads start end", defaults=(1, 0, 10 ** 18))
Request = namedtuple("Request", "name tid kind size start end")
Operation = namedtuple("Operation", "name tid call start end waits")
Wait = namedtuple("Wait", "reason start end waker")


class Disk:
    """First come, first served. `changes` are settings that hold within a span."""

    def __init__(self, chance, settings, changes):
        self.chance, self.usual, self.changes = chance, settings, changes
        self.free, self.admit = [0] * settings["channels"], 0

    def serve(self, now, kind, size):
        settings = dict(self.usual)
        for start, end, changed in self.changes:
            if start <= now < end:
                settings.update(changed)
                now = end if changed.get("pause") else now
        if settings.get("iops"):
            now = self.admit = max(now, self.admit + SECOND / settings["iops"])
        if settings.get("mbps"):
            now = self.admit = max(now, self.admit) + size * 1000 / settings["mbps"]
        cost = settings["flush"] if kind == "flush" else settings["latency"] + size * 1000 / settings["bandwidth"]
        end = max(now, heapq.heappop(self.free)) + cost * self.chance.lognormvariate(0, settings["jitter"])
        heapq.heappush(self.free, end)
        return int(end)


class World:
    def __init__(self, seed, story):
        self.chance = chance = random.Random(seed)
        self.length = chance.randint(8, 16) * SECOND
        self.start = int(chance.uniform(0.25, 0.6) * self.length)
        self.end = chance.choice((self.length, self.start + int(chance.uniform(0.2, 0.35) * self.length)))
        latency = self.between(80_000, 6 * MS)
        self.settings = dict(latency=latency, bandwidth=self.between(100, 1000), flush=latency * self.between(0.5, 3), channels=chance.choice((1, 1, 2, 4, 8)),
                             jitter=chance.uniform(0.05, 0.4))
        self.programs = [Program("victim", chance.choice(("read", "commit")), 4 * KIB, self.between(8, 20) * MS, chance.choice((1, 1, 2)))]
        self.changes, self.blocks, self.truth = [], [], ("steady", None)
        if chance.random() < 0.5:
            self.programs.append(Program("bystander", chance.choice(("read", "write")), chance.choice((4, 64, 512)) * KIB, self.between(10, 60) * MS))
        if chance.random() < 0.3:
            self.programs.append(Program("visitor", "read", chance.choice((4, 16)) * KIB, 30 * MS, 1, int(chance.uniform(0, 0.9) * self.length)))
        self.story = story
        story(self)
        self.run()

    def between(self, low, high):
        return low * (high / low) ** self.chance.random()

    def change(self, **settings):
        self.truth = ("device", None)
        self.changes.append((self.start, self.end, settings))

    def add_culprit(self, work, size, threads):
        self.truth = ("neighbour", "culprit")
        self.programs.append(Program("culprit", work, size, 0, threads, self.start, self.end))

    def thread(self, program, tid):
        """It yields each moment until which it sleeps."""
        now = program.start + self.chance.randrange(MS)
        while now < min(program.end, self.length):
            yield now
            start, waits = now, []
            for reason, waker, begin, end in self.blocks:
                if program.name == "victim" and begin <= now < end:
                    waits.append(Wait(reason, now, end, waker))
                    yield (now := end)
            for kind in dict(commit=("write", "flush")).get(program.work, (program.work,)):
                size = 0 if kind == "flush" else program.size
                end = self.disk.serve(now, kind, size)
                self.requests.append(Request(program.name, tid, kind, size, now, end))
                waits.append(Wait("io", now, end, None))
                yield (now := end + 5000)
            self.operations.append(Operation(program.name, tid, dict(commit="fsync").get(program.work, program.work), start, now, waits))
            now += int(program.think * self.chance.uniform(0.5, 1.5)) + 1000

    def run(self):
        self.disk, self.requests, self.operations = Disk(self.chance, self.settings, self.changes), [], []
        tids = itertools.count(1000)
        ready = [(0, tid, self.thread(program, tid)) for program in self.programs for _, tid in zip(range(program.threads), tids)]
        while ready and len(self.requests) < 12_000:
            _, tid, thread = heapq.heappop(ready)
            if (now := next(thread, None)) is not None:
                heapq.heappush(ready, (now, tid, thread))
        self.is_whole = not ready

    def slowdown_of(self, name):
        """As the program itself would measure it: by what factor, and by how much an operation."""
        inside, outside = ([each.end - each.start for each in self.operations if each.name == name and (each.end > self.start and each.start < self.end) == is_in]
                           for is_in in (True, False))
        if not inside or not outside:
            return 1, 0
        during, normal = sum(inside) / len(inside), sum(outside) / len(outside)
        return during / normal, during - normal

    def is_clear(self):
        """A fault that hurt nobody and a harmless visit that did hurt have no true answer."""
        if self.truth[0] == "steady":
            return self.is_whole and all(self.slowdown_of(name)[0] < 1.5 for name in ("victim", "bystander", "visitor"))
        factor, added = self.slowdown_of("victim")
        return self.is_whole and (self.story is pauses or factor >= 3 and added >= 2 * MS)


def nothing(world):
    pass


def steady_giant(world):
    world.programs.append(Program("giant", "read", 1024 * KIB, 2 * MS))


def harmless_backup(world):
    world.settings.update(channels=16, bandwidth=world.between(50, 200))
    world.programs.append(Program("backup", world.chance.choice(("read", "write")), 4096 * KIB, 0, world.chance.randint(1, 4), world.start, world.end))


def bursts(world):
    world.settings.update(channels=16)
    for start in range(SECOND, world.length, world.chance.randint(2, 4) * SECOND):
        world.programs.append(Program("victim", world.programs[0].work, 4 * KIB, 5 * MS, 4, start, start + SECOND // 2))


def slows(world):
    factor = world.between(4, 100)
    world.change(latency=world.settings["latency"] * factor, flush=world.settings["flush"] * factor, bandwidth=world.settings["bandwidth"] / factor)


def slows_beside_a_giant(world):
    steady_giant(world)
    slows(world)


def flushes_slowly(world):
    world.programs[0] = world.programs[0]._replace(work="commit")
    world.change(flush=world.between(20, 200) * MS)


def hits_a_ceiling(world):
    world.programs.append(Program("reader", "read", 16 * KIB, 15 * MS, 4))
    world.change(iops=world.between(30, 150))


def pauses(world):
    world.truth = ("device", None)
    for start in range(world.start, world.end, 3 * SECOND // 2):
        world.changes.append((start, start + int(world.between(300, 700) * MS), dict(pause=True)))


def large_writes(world):
    world.settings.update(bandwidth=world.between(20, 200))
    world.add_culprit(world.chance.choice(("read", "write")), world.chance.choice((512, 1024, 4096)) * KIB, world.settings["channels"] * world.chance.randint(1, 4))


def small_reads(world):
    world.settings.update(latency=world.between(2, 8) * MS, channels=world.chance.randint(1, 2))
    world.add_culprit("read", 4 * KIB, world.chance.randint(8, 32))


def fills_the_cap(world):
    world.settings.update(mbps=world.between(60, 120))
    world.add_culprit("write", 1024 * KIB, world.chance.randint(1, 4))


def syncs_often(world):
    world.settings.update(flush=world.between(5, 30) * MS, channels=1)
    world.add_culprit("commit", 4 * KIB, world.chance.randint(1, 4))


def holds_a_lock(world):
    world.truth = ("lock", "culprit")
    world.blocks = [("lock", "culprit", at, at + 150 * MS) for at in range(world.start, world.end, 200 * MS)]


def freezes(world):
    world.truth = ("freeze", "culprit")
    world.end = min(world.end, world.length - SECOND)
    world.blocks = [("freeze", "culprit", world.start, world.end)]


def swaps(world):
    world.truth = ("memory", None)
    world.blocks = [("memory", None, at, at + 40 * MS) for at in range(world.start, world.end, 50 * MS)]


HEALTHY = (nothing, steady_giant, harmless_backup, bursts)
FAULTS = (slows, slows_beside_a_giant, flushes_slowly, hits_a_ceiling, pauses, large_writes, large_writes, small_reads, fills_the_cap, syncs_often, holds_a_lock, freezes, swaps)


def world_of(seed, story=None):
    story = story or random.Random(seed).choice(HEALTHY if seed % 3 == 0 else FAULTS)
    return next(world for attempt in itertools.count() if (world := World(f"{seed} {attempt}", story)).is_clear())


def write_in_full(requests, operations, path, stop):
    trace = native.with_waits()
    for at, each in enumerate(requests):
        task = native.task(each.name, each.tid)
        if each.kind == "flush":
            trace.flush(each.start, each.end - each.start, task=task)
        else:
            trace.io(each.start, each.end - each.start, at << 14, each.size // 512, flags=WRITE if each.kind == "write" else READ, task=task)
    for each in operations:
        task = native.task(each.name, each.tid)
        if each.call == "fsync" or each.end - each.start >= MS:
            trace.call(each.call, each.start, each.end - each.start, task=task)
        for wait in each.waits:
            if wait.end - wait.start >= MS:
                trace.wait(wait.start, wait.end - wait.start, SLEEPS[wait.reason][1], call=each.call, task=task, other=wait.waker and native.task(wait.waker, 9))
    return trace.write(path, stop)


def pack_sums(spans, size, quiet, class_):
    """The places are those of docs/format.md."""
    times = (len(spans), sum(spans), max(spans))
    numbers = {104: len(spans), **dict(zip((123, 124, 125), times))}
    if class_ is not None:
        numbers.update({111: sum(spans), 112 + class_: size, **dict(zip((120, 121, 122), times)), 128: quiet})
    return b"".join(bytes((place, 8)) + number.to_bytes(8, "little") for place, number in numbers.items())


def write_as_watch(requests, operations, path, stop):
    trace, rows, last_end = native.Trace(hold=63 | HOLDS_SUMS), defaultdict(lambda: [[], 0, 0]), 0
    for each in sorted(requests, key=lambda each: each.end):
        row = rows[each.end // SECOND, each.name, REQUESTS, CLASSES[each.kind], None]
        row[:] = row[0] + [each.end - each.start], row[1] + each.size, max(row[2], each.end - max(last_end, each.start))
        last_end = each.end
    for each in operations:
        for wait in each.waits:
            if wait.end - wait.start >= MS:
                rows[wait.end // SECOND, each.name, WAITS, SLEEPS[wait.reason][0], wait.waker][0].append(wait.end - wait.start)
    for (second, name, subject, class_, waker), row in rows.items():
        trace.add(SUMS, (second + 1) * SECOND, value=SECOND, detail=subject, bytes=class_, flags=ISSUE | FS if subject == REQUESTS else 0, cpu=native.NO_CPU,
                  task=native.task(name, 0), origin=native.origin(other=waker and native.task(waker, 0)), payload=pack_sums(*row, class_ if subject == REQUESTS else None))
    return trace.write(path, stop + SECOND)


def rewritten(world, time=int, name=str):
    return ([each._replace(name=name(each.name), start=time(each.start), end=time(each.end)) for each in world.requests],
            [each._replace(name=name(each.name), start=time(each.start), end=time(each.end),
                           waits=[Wait(wait.reason, time(wait.start), time(wait.end), wait.waker and name(wait.waker)) for wait in each.waits]) for each in world.operations])


def with_guests(world, names):
    """Each reads once, and takes as long as the request before it."""
    data = [each for each in world.requests if each.kind != "flush" and each.size <= 16 * KIB]
    starts, guests, at = sorted(each.start for each in data), [], 0
    data.sort(key=lambda each: each.start)
    for number, name in enumerate(names):
        start = number * world.length // len(names)
        while at + 1 < len(starts) and starts[at + 1] <= start:
            at += 1
        end = data[at].end if start < data[at].end and data[at].end - data[at].start > 250 * MS else start + min(data[at].end - data[at].start, 250 * MS)
        guests.append(Request(name, 50_000 + number, "read", 4 * KIB, start, max(end, start + 1000)))
    return world.requests + guests, world.operations


VARIANTS = dict(
    plain=lambda world: (write_in_full, *rewritten(world)),
    watch=lambda world: (write_as_watch, *rewritten(world)),
    slower=lambda world: (write_in_full, *rewritten(world, time=lambda time: 10 * time)),
    shifted=lambda world: (write_in_full, *rewritten(world, time=lambda time: time + 1_234_567_890)),
    renamed=lambda world: (write_in_full, *rewritten(world, name=lambda name: name[::-1])),
    bystander=lambda world: (write_in_full, *with_guests(world, ["guest"] * (world.length // (50 * MS)))),
    crowd=lambda world: (write_in_full, *with_guests(world, [f"job{number}" for number in range(1000)])),
)


def write(world, variant, path):
    writer, requests, operations = VARIANTS[variant](world)
    return writer(requests, operations, path, max(each.end for each in requests + operations) + MS)


def judge(seed, variants=tuple(VARIANTS)):
    """For each variant: "right", "wrong", "missed", "alarm", or "innocent" if it names one who is."""
    world, marks = world_of(seed), {}
    with tempfile.TemporaryDirectory() as folder:
        for variant in variants:
            said = json.loads(subprocess.run([harness.program("analyze"), "why", "--json", "-n1", write(world, variant, f"{folder}/t")], capture_output=True, check=True).stdout)
            names = [cause["comm"] and cause["comm"][::-1 if variant == "renamed" else 1] for cause in said["causes"]]
            found = ("steady", None) if said["outcome"] == "steady" else (said["causes"][0]["kind"], names[0])
            marks[variant] = ("innocent" if set(names) - {None, world.truth[1]} else "right" if found == world.truth else "alarm" if world.truth[0] == "steady"
                              else "missed" if found[0] in ("steady", "unknown") else "wrong")
    return seed, world.story.__name__, marks


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--build", type=Path, default=harness.BUILD)
    parser.add_argument("--variants", default=",".join(VARIANTS))
    parser.add_argument("count", type=int, nargs="?", default=2000)
    parser.add_argument("first", type=int, nargs="?", default=0)
    options = parser.parse_args()
    harness.BUILD, totals = options.build.resolve(), defaultdict(Counter)
    with multiprocessing.get_context("fork").Pool() as pool:
        for seed, story, marks in pool.starmap(judge, [(options.first + at, options.variants.split(",")) for at in range(options.count)], 1):
            for variant, mark in marks.items():
                totals[variant][mark] += 1
            if set(marks.values()) != {"right"}:
                print(seed, story, {variant: mark for variant, mark in marks.items() if mark != "right"})
    for variant, counts in totals.items():
        print(f"{variant}: {dict(counts)}")
    raise SystemExit(any(counts["innocent"] or counts["right"] < 0.98 * options.count for counts in totals.values()))


if __name__ == "__main__":
    main()
