"""Light recordings, staged from docs/format.md, beside full ones of the same I/O."""
import random
from pathlib import Path

import harness
import native
from classic import FS, MS, QUEUE, READ, SDA, WRITE

US = 1000
DB, LOG = native.task("db", 10), native.task("log", 11)


def stage_both(seed):
    """Some requests are stored before their issue or their completion, as the recorder leaves those that are in flight."""
    chance, full, light = random.Random(seed), native.Trace(hold=31, cpus=(0, 1)), native.light(cpus=(0, 1))
    for number in range(3000):
        start, queued, latency = number * 20 * US + 1, 2 * chance.randrange(1, 50 * US), chance.choice((5, 80, 900, 30_000)) * US + 1
        same = dict(sector=8 * number + 8, flags=chance.choice((READ, WRITE)), task=chance.choice((DB, LOG)), cpu=number % 2)
        file, error = f"/data/{number % 3}", 5 if number == 1500 else 0
        full.io(start, latency, queued=queued, file=file, error=error, **same)
        held, request = chance.choice((2, 2, 2, 2, 1, 0)), next(light.ids)
        light.request(start, queued if held else 0, latency if held == 2 else 0, file=file, id=request if held == 1 else 0,
                      error=error if held == 2 else 0, **same)
        if held == 0:
            light.block("D", start + queued, sectors=8, id=request, **same)
        if held < 2:
            light.block("C", start + queued + latency, sectors=8, id=request, error=-error & 0xFFFF, **same)
    return full.write("full", stop=200 * MS), light.write("light", stop=200 * MS)


class Light(harness.Case):
    def test_the_reports_of_requests_are_those_of_a_full_trace(self):
        stage_both(1)
        self.convert("-o", "indexed", "light")
        for words in (["top", "--by", "file"], ["top", "0.01"], ["hist", "-QF"], ["snoop", "-Q", "--csv"], ["workload"],
                      ["snoop", "--comm", "db", "--since", "0.03", "--until", "0.04"], ["top", "--jobs", "3"]):
            expected = self.analyze(*words, "full")
            self.assertGreater(len(expected.stdout), 200)
            for trace in ("light", "indexed"):
                got = self.analyze(*words, trace)
                self.assertEqual((got.stdout, got.stderr), (expected.stdout, expected.stderr), (words, trace))
        full, light = ([line for line in self.analyze("metrics", trace).stdout.splitlines() if "request" in line or "bytes" in line] for trace in ("full", "light"))
        self.assert_same_lines(light, full)

    def test_summary_gives_what_it_knows_and_no_more(self):
        full, light = (self.summary(trace)["sda"] for trace in stage_both(2))
        for key in ("requests", "bytes", "errors", "iops", "depth_mean", "depth_max", "q2d", "d2c", "q2c", "unmatched", "clipped"):
            self.assertEqual(light[key], full[key], key)
        self.assertEqual([light["bios"], light["merges"], light["splits"], light["q2g"]["count"]], [None, None, None, 0])
        self.assertIsNone(self.report("summary", "0.1", "light")["intervals"][0]["bios"])

    def test_a_conversion_keeps_one_event_for_a_request(self):
        stage_both(3)
        self.convert("--redact", "-o", "redacted", "light")
        stored = self.report("info", "light")["events"]
        self.assertLess(stored, 5000)
        for events in (self.report("info", "redacted"), self.report("info", "--verify", "redacted"), self.report("summary", "redacted")):
            self.assertEqual(events["events"], stored)
        self.assertTrue(self.report("info", "redacted")["holds"]["light"])
        self.convert("--since", "0.03", "--until", "0.04", "-o", "cut", "light")
        self.assertEqual(*(sorted(row["sector"] for row in self.report("snoop", *words)["requests"])
                           for words in (["cut"], ["--since", "0.03", "--until", "0.04", "full"])))

    def test_the_others_say_what_they_lack(self):
        stage_both(4)
        for done in (self.analyze("ios", "light"), self.analyze("why", "light"), self.analyze("summary", "light"), self.parse("light")):
            self.assertIn("This is a --light recording", done.stdout + done.stderr)
        for done in (self.analyze("btt", "light", status=1), self.convert("--to", "blktrace", "-o", "out", "light", status=1),
                     self.convert("--to", "fio", "-o", "out", "light", status=1)):
            self.assertIn("needs the events of each bio", done.stderr)
        self.assertFalse(Path("out").exists())

    def test_requests_that_merged_after_they_were_stored(self):
        trace = native.light()
        for at, (made, issued) in enumerate(((100, 100), (208, 200), (300, 300))):
            trace.request(at * 10 * MS, 0, 0, made, task=DB)
            trace.block("D", at * 10 * MS + 2 * MS, issued, 32, id=at + 1)
            trace.block("C", at * 10 * MS + 3 * MS, issued, 32, id=at + 1)
        trace.request(20 * MS + US, 0, 0, 324, task=LOG)
        trace.add(2, 21 * MS, sector=316, bytes=16 * 512, flags=READ | QUEUE | FS)
        trace.write("t", stop=5000 * MS)
        report = self.report("summary", "t")
        device, = report["devices"]
        self.assertEqual([device["q2c"]["count"], device["q2c"]["max_ns"], device["clipped"], device["unmatched"], report["troubles"]], [3, 3 * MS, 0, 0, []])
        self.assertEqual([(row["comm"], row["ios"], row["bytes"]) for row in self.report("top", "t")["rows"]], [("db", 3, 96 * 512)])

    def test_what_a_volume_passes_down_keeps_its_owners(self):
        trace = native.light()
        volume, worker = trace.device("dm-0", 253 << 20, lowr=(SDA,)), native.task("kworker/0:1", 5)
        for at, task in enumerate((DB, LOG)):
            trace.block("Q", at * MS, 8 * at, 8, device=volume, id=at + 1, task=task)
            trace.block("A", at * MS + US, 8 + 8 * at, 8, value=8 * at, detail=volume << 32 | SDA, task=worker)
            trace.block("C", 6 * MS, 8 * at, 8, of_bio=True, device=volume, id=at + 1)
        trace.request(2 * US, 2 * MS, 3 * MS, 8, 16, task=worker)
        rows = self.report("top", "--dev", "sda", trace.write("t", stop=5000 * MS))["rows"]
        self.assertEqual([(row["comm"], row["bytes"]) for row in rows], [("db", 4096), ("log", 4096)])

    def test_a_hang_and_a_failure_are_named(self):
        trace = native.light()
        trace.request(0, US, MS, 8, task=LOG, error=5)
        trace.request(2 * MS, US, 0, 64, task=DB, id=1, file="/data/table")
        causes = self.report("why", trace.write("t", stop=5000 * MS))["causes"]
        self.assertEqual([(cause["kind"], cause["comm"]) for cause in causes[:2]], [("hung", "db"), ("error", "log")])

    def test_why_blames_nobody_where_the_crowd_is_hidden(self):
        """Many readers fill a queue of two requests. A full recording names them, and here they wait unseen."""
        cause = self.report("why", "--comm", "victim", harness.DATA / "why/light-small-reads.blktape")["causes"][0]
        self.assertEqual(cause["kind"], "unknown")
        self.assertIn("without --light", cause["advice"])

    def test_a_completion_that_was_missed_is_no_hang(self):
        trace = native.light()
        trace.request(0, US, US, 64)
        trace.request(MS, US, 0, 8, id=1)
        trace.request(5 * MS, US, MS, 64, id=1)
        trace.request(4990 * MS, US, MS, 64)
        report = self.report("summary", trace.write("t", stop=5000 * MS))
        self.assertEqual((report["devices"][0]["unmatched"], report["troubles"]), (1, []))

    def test_delays_that_make_no_sense(self):
        trace = native.light()
        trace.request(0, 0, MS, 8)
        trace.request(MS, 2 ** 32 - 1, 2 ** 32 - 1, 64)
        trace.add(native.REQUEST, 2 ** 64 - 10 - native.BOOT, sector=128, bytes=512, value=0)
        self.assertEqual(self.summary(trace.write("t"))["sda"]["d2c"]["max_ns"], 2 ** 32 - 1)
