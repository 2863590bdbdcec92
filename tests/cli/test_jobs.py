"""--jobs: the same bytes for any number, whatever lies across a cut."""
import os
import random
from pathlib import Path

import harness
import native
import spec_reader
from classic import MS, READ, WRITE

US = 1000
TASKS = [native.task("db", 10), native.task("log", 11)]


def stage(seed, mishaps):
    """Times are coarse, so that events of several CPUs tie. Sectors are few, so that twins occur."""
    chance, trace = random.Random(seed), native.Trace(hold=31, cpus=(0, 1, 2, 3))
    volume, quiet = trace.device("dm-0", 253 << 20), trace.device("sdb", 8 << 20 | 16)
    moved = 0
    for number in range(1500):
        start, latency = number * MS, chance.choice((1, 1, 2, 5)) * MS
        io = dict(sector=8 * chance.randrange(1, 200), flags=chance.choice((READ, WRITE)), task=chance.choice(TASKS), file=f"/{number % 5}")
        mishap = chance.choice(mishaps) if mishaps and chance.random() < 0.01 else None
        if mishap == "error":
            trace.io(start, latency, error=5, **io)
            trace.call("write", start, latency + MS, error=-5 & 0xFFFF, task=io["task"])
        elif mishap == "slow":
            trace.io(start, 300 * MS, **io)
        elif mishap == "loss":
            trace.loss(start, 3 * MS, 2, letter=chance.choice((None, "D")))
            trace.io(start, latency, steps="QGC", **io)
        elif mishap == "headless":
            trace.io(start, latency, steps=chance.choice(("C", "DC")), device=chance.choice((quiet, native.SDA)), **io)
        elif mishap == "endless" and number > 700:
            trace.io(start, None, steps=chance.choice(("QG", "QGD")), **io)
        elif mishap == "stuck":
            trace.stuck(start, 2000 * MS, "percpu_rwsem_wait", call="write", task=native.task("frozen", 50 + number % 2))
        elif number % 400 == 5:
            trace.io(start, latency, device=quiet, **io)
        elif number % 7 == 0:
            trace.stacked_io(volume, start, latency, **io)
        elif number % 50 == 1:
            trace.flush(start, latency)
        else:
            trace.io(start, latency - 2000, cpu=chance.randrange(4), **io)
        moved += 2048
        if number % 170 == 0:
            trace.counters(start, read=moved, written=moved if number < 900 or seed % 2 else moved // 4, in_flight=number % 3)
    return trace.write("staged", stop=1600 * MS)


class Jobs(harness.Case):
    def read(self, jobs, *words, status=0):
        """Gives the output, and how many stretches it came from."""
        done = self.analyze(*words, f"--jobs={jobs}", env={**os.environ, "BLKTAPE_DEBUG": "1"}, status=status)
        lines = done.stderr.splitlines()
        return (done.stdout, [line for line in lines if ": stretch " not in line]), sum(line.endswith("was used") for line in lines)

    def assert_same(self, *words, jobs=(2, 7, 16), status=0):
        expected, _ = self.read(1, *words, status=status)
        results = [self.read(count, *words, status=status) for count in jobs]
        for got, _ in results:
            self.assertEqual(got, expected, words)
        return [used for _, used in results]

    def test_a_plain_trace_is_read_in_every_stretch(self):
        self.convert("--split", "-o", "t", stage(1, ()))
        for words in (["summary", "--json"], ["summary", "--comm", "db", "--dev", "sda"], ["top", "--by", "file"], ["hist", "-DF"]):
            self.assertEqual(self.assert_same(*words, "t", jobs=(2, 5)), [2, 5])

    def test_whatever_lies_across_a_cut(self):
        kinds = ("error", "slow", "loss", "headless", "endless", "stuck")
        used = []
        for seed, mishaps in enumerate([*((kind,) for kind in kinds), ("loss", "headless"), kinds]):
            self.convert("--force", "-o", "t", stage(seed, mishaps))
            used += self.assert_same("summary", "--json", "t")
            self.assert_same("top", "--json", "t", jobs=(7,))
        self.assertTrue(16 in used and set(used) - {0, 1, 2, 7, 16}, f"some cuts must hold, and some must not: {used}")

    def test_real_stacks_and_incidents(self):
        traces = [*harness.DATA.glob("layers/*.blktape"), *(harness.DATA / f"incidents/{name}.blktape" for name in ("errors", "freeze", "hung", "neighbour_crypt"))]
        self.assertGreater(sum(self.assert_same("summary", "--json", trace, jobs=(9,))[0] for trace in traces), 5 * len(traces))
        self.assertEqual(self.assert_same("hist", "--files", harness.DATA / "incidents/freeze.blktape", jobs=(4,)), [4])

    def test_damage_is_told_once_and_in_order(self):
        self.convert("-o", "whole", stage(2, ()))
        data = Path("whole").read_bytes()
        frames = [spec_reader.pack(frame, body) for frame, body in spec_reader.frames(data)]
        flipped = bytearray(data)
        flipped[len(data) // 2] ^= 1
        for damaged in (flipped, b"".join(frames[:-2] + frames[-1:]), data[:-9]):
            Path("t").write_bytes(damaged)
            self.assertLessEqual(max(self.assert_same("summary", "t", status=3)), 1)

    def test_every_reader_takes_it(self):
        self.convert("--jobs", "1", "-o", "t", stage(3, ()))
        self.assertEqual(self.parse("--jobs", "1", "t").stdout, self.parse("--jobs", "8", "t").stdout)
        for words in (["btt"], ["summary", "--until", "0.3"], ["top", "0.1", "2"], ["why"]):
            self.assert_same(*words, "t", jobs=(3,))
        self.assertLessEqual(self.assert_same("summary", "t", jobs=(100_000,)), [64])
        for wrong in ("0", "-1", "many"):
            self.assertIn("--jobs takes a number above 0", self.analyze(f"--jobs={wrong}", "t", status=2).stderr)
