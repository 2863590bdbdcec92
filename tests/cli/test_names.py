"""Traces with more files and processes than memory should hold."""
import csv
import os
import subprocess
import tempfile

import classic
import harness
from classic import MS

FILES = 300_000
HEAVY = [f"/data/heavy-{number}" for number in range(3)]


class ManyNames(harness.Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.trace = f"{folder.name}/t"
        subprocess.run([harness.BUILD / "tests/bench/synthesize", cls.trace, "2", "16", str(FILES), "names"], check=True)

    def test_heavy_files_stay_exact(self):
        report = self.report("top", "--by", "file", "-r", "3", self.trace)
        self.assertEqual(sorted((row["file"], row["ios"], row["bytes"]) for row in report["rows"]), [(file, 1000, 4096_000) for file in HEAVY])
        self.assertEqual((report["approximate"], report["largest_shortfall"]), (True, 0))
        self.assertLess(report["heaviest_dropped"], 40960)

    @harness.plain_build_only
    def test_every_form_says_that_it_is_approximate(self):
        self.assertIn("the rows that are shown are exact", self.analyze("top", "--by", "file", "-r", "3", self.trace).stdout)
        self.assertIn("approximate", self.analyze("top", "--csv", "-r", "3", self.trace).stderr)
        self.assertFalse(self.report("top", "--by", "device", self.trace)["approximate"])
        self.assertLessEqual(set(HEAVY), set(self.report("html", self.trace)["shares"]["files"]["names"]))

    def test_names_survive_a_conversion(self):
        self.convert("-o", "copy", "--until", "0.3", self.trace)
        self.convert("-o", "clean", "--until", "0.3", "--redact", self.trace)
        source, copy, clean = ([row[-9:] for row in csv.reader(self.analyze("ios", "--csv", *words).stdout.splitlines()[1:])]
                               for words in (["--until", "0.3", self.trace], ["copy"], ["clean"]))
        self.assertGreater(len(source), 50_000)
        self.assert_same_lines(copy, source)
        pairs = {(plain[-1], hidden[-1]) for plain, hidden in zip(source, clean)}
        self.assertEqual((len(pairs), len(pairs)), (len({plain for plain, _ in pairs}), len({hidden for _, hidden in pairs})))

    @harness.plain_build_only
    def test_a_classic_thread_keeps_its_name_however_many_follow(self):
        others = (record for pid in range(1000, 81_000) for record in (classic.name(b"t%d" % pid, pid=pid, time=pid), classic.event("P", pid, pid=pid)))
        classic.write("t", [classic.name(b"daemon", pid=7), *others, *classic.io(MS, MS, 8, pid=7)])
        self.assertEqual([io["comm"] for io in self.report("ios", "t")["ios"]], ["daemon"])
        self.assertIn("D   R 8 + 8 [daemon]", self.parse("t").stdout)

    @harness.plain_build_only
    def test_memory_does_not_follow_the_names(self):
        for limit, name, *words in ((48, "analyze"), (48, "analyze", "hist"), (48, "analyze", "why"), (48, "parse"), (128, "analyze", "top", "--by", "file"),
                                    (128, "analyze", "html", "-o", os.devnull), (128, "convert", "--redact", "-o", "-")):
            done = self.call("time", "-f", "%M", harness.program(name), *words, "--jobs=2", self.trace, stdout=subprocess.DEVNULL)
            self.assertLess(int(done.stderr.split()[-1]), limit << 10, (name, words))
