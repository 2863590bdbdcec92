"""Slips on the command line get the meant result, or a message that names them."""
import os
import random
import shutil
from pathlib import Path

import classic
import harness
from classic import MS

SAMPLE = harness.ROOT / "samples/neighbour.blktape"


class Mistakes(harness.Case):
    def test_a_mistyped_report(self):
        self.assertRegex(self.analyze("sumary", SAMPLE, status=1).stderr, "sumary.* no such report.* summary, info")

    def test_options_may_come_before_the_report(self):
        meant = self.analyze("top", "-r", "1", "--comm", "dd", SAMPLE).stdout
        self.assertEqual(self.analyze("--comm", "dd", "-r", "1", "top", SAMPLE).stdout, meant)
        self.assertIn("devices", self.report("summary", "--comm", "top", SAMPLE))
        self.assertIn("name a trace", self.analyze("--comm", "dd", "hist", status=2).stderr)
        self.analyze("-o", "info", "html", SAMPLE)
        shutil.copy(SAMPLE, "top")
        self.assertEqual(self.analyze("--comm", "dd", "top", "--json").stdout, self.analyze("--comm", "dd", SAMPLE, "--json").stdout)

    def test_filters_that_leave_nothing_say_so(self):
        classic.write("plugs", [classic.event("P", 0), *classic.io(1, MS, 8), *classic.io(9 * MS, MS, 8, flags=classic.WRITE)])
        for run in self.parse, self.analyze, lambda *words: self.convert("--force", "-o", "cut", *words):
            self.assertIn("no I/O matches the filters; --comm takes one exact name", run("--comm", "dd,sqlite3", SAMPLE).stderr)
            for words in ["--op", "other"], ["--op", "read", "--since", "5ms"]:
                self.assertTrue(run(*words, "plugs").stderr.endswith("no I/O matches the filters\n"), words)
            self.assertIn("--since is after the trace, which runs from", run("--since", "100", SAMPLE).stderr)
            self.assertIn("--until is before the trace", run("--until", "2001-01-01", SAMPLE).stderr)
            self.assertEqual(run("--comm", "dd", "--since", "1", SAMPLE).stderr, "")
        self.assertIn("no I/O matches", self.analyze("top", "--op", "read", "--since", "5", SAMPLE).stderr)
        self.assertIn("takes no filter", self.analyze("info", "--comm", "dd", SAMPLE).stderr)

    def test_a_span_past_the_end_keeps_its_place(self):
        self.unpack("ext4-fsync")
        self.convert("--split", "-o", "t", "ext4-fsync")
        self.assertIn(" 100.000 s to 100.000 s", self.analyze("top", "--since", "100", "t").stdout)

    def test_other_names_for_the_same(self):
        self.assertEqual(*(self.report("slower", "0", "--op", op, SAMPLE) for op in ("flush", " FSYNC ")))
        self.assertEqual(*(self.report("top", *words, SAMPLE) for words in (["-p", "205,214"], ["--pid", "205", "--pid", "214"])))
        for name in "analyze", "convert", "replay":
            self.assertEqual(*(self.call(harness.program(name), flag).stdout for flag in ("-h", "--help")))

    def test_top_joins_processes_by_name(self):
        classic.write("t", [record for pid in (1, 2, 3) for record in (classic.name(b"job", pid=pid), *classic.io(pid * MS, MS, 8 * pid, pid=pid))])
        self.assertEqual([(row["comm"], row["ios"]) for row in self.report("top", "--by", "comm", "t")["rows"]], [("job", 3)])

    def test_no_report_replaces_a_trace(self):
        base, = self.unpack("ext4-fsync")
        shutil.copy(SAMPLE, "other")
        for victim in "other", f"{base}.blktrace.0":
            before = Path(victim).read_bytes()
            for run, *words in (self.analyze, "html", "-o"), (self.analyze, "btt", "-I"), (self.parse, "-o"):
                self.assertIn("is a trace", run(*words, victim, SAMPLE, status=1).stderr)
            self.assertEqual(Path(victim).read_bytes(), before)
        self.parse("-O", "-d", "other", SAMPLE, status=1)
        for _ in "a dump", "and the same again":
            self.parse("-O", "-d", "dump.blktrace.0", SAMPLE)

    def test_an_incomplete_trace_stays_incomplete(self):
        self.convert("--split", "-o", "t", SAMPLE)
        os.remove("t.blktape.1")
        self.convert("-o", "one", "t", status=3)
        for words in ["info"], ["info", "--verify"], ["summary"], ["top", "--since", "3"]:
            self.assertFalse(self.report(*words, "one")["complete"], words)
        self.assertIn("Part of this trace is missing", self.analyze("one").stdout)
        self.assertIn("converted from an incomplete one", self.parse("one").stderr)

    def test_a_truncated_copy_keeps_the_latencies_before_the_cut(self):
        chance = random.Random(1)
        records = [record for at in range(30000) for record in classic.io(at * MS, MS // 2, chance.randrange(1 << 29))]
        classic.write("t", [*records, *classic.io(0, MS, 1 << 30, cpu=1)])
        self.convert("-o", "whole", "t")
        data = Path("whole").read_bytes()
        Path("half").write_bytes(data[:len(data) // 2])
        device, = self.summary("half", status=3).values()
        self.assertGreater(device["q2c"]["count"], 8000)
