"""`blktape`, and the path from a history to a colleague."""
import json
import os
import re
import stat
from pathlib import Path

import harness
import native
import simulator
from classic import MS

SECOND = 1000 * MS
SAMPLE = harness.ROOT / "samples/neighbour.blktape"


class FrontCase(harness.Case):
    def blktape(self, *words, **options):
        return self.call(harness.BUILD / "bin/blktape", *words, **options)


class Commands(FrontCase):
    def test_the_overview_is_short_and_leads_to_everything(self):
        page = self.blktape().stdout
        reports = re.findall(r"^  ([a-z]+)  +[A-Za-z]", self.analyze("--help").stdout, re.M)
        self.assertLess(len(page.splitlines()), 36)
        for name in (*reports, "parse", "convert", "replay", "analyze"):
            self.assertRegex(page, rf"(?m)^  (\w+ )*{name}\b")
            self.assertRegex(self.blktape(name, "--help").stdout, rf"^Usage: blktape.{name}")

    def test_a_command_is_its_program(self):
        self.assertEqual(self.blktape("top", SAMPLE).stdout, self.analyze("top", SAMPLE).stdout)
        self.assertEqual(self.blktape("parse", SAMPLE).stdout, self.parse(SAMPLE).stdout)
        self.assertEqual(self.blktape("help", "why").stdout, self.blktape("why", "--help").stdout)
        self.assertIn("0.2.0", self.blktape("--version").stdout)

    def test_a_mistake_suggests_the_right_one(self):
        for typed, meant in dict(wyh="why", incident="incidents", stauts="status", recrod="record", SHARE="share", biotop="top").items():
            self.assertIn(f"did you mean `blktape {meant}`?", self.blktape(typed, status=2).stderr)
        self.assertNotIn("did you mean", self.blktape("x" * 99, status=2).stderr)

    def test_with_no_trace_they_read_the_history(self):
        for name in ("incidents", "why", "budget", "top"):
            self.assertEqual(self.blktape(name, env={**os.environ, "BLKTAPE_HISTORY": str(SAMPLE)}).stdout, self.blktape(name, SAMPLE).stdout)
        for words in (["why"], ["status"], ["share", "-o", "x"]):
            self.assertIn("systemctl enable --now blktape-watch", self.blktape(*words, env={**os.environ, "BLKTAPE_HISTORY": "none"}, status=2).stderr)
        self.assertIn("not the folder of a watch", self.blktape("status", SAMPLE, status=1).stderr)


class Share(FrontCase):
    def verdict(self, *words, key=None):
        names = dict(line.split("\t") for line in Path(key).read_text().splitlines()) if key else {}
        said = self.report("why", "-n1", *words)
        return said["outcome"], [(cause["kind"], names.get(cause["comm"], cause["comm"])) for cause in said["causes"][:1]]

    def test_the_files_hold_no_name_and_the_key_is_private(self):
        self.blktape("share", "-o", "s", "--key", "key", SAMPLE, preexec_fn=lambda: os.umask(0o022))
        self.assertEqual({name: stat.S_IMODE(os.stat(name).st_mode) for name in os.listdir()}, {"s.blktape": 0o644, "s.html": 0o644, "key": 0o600})
        text = Path("s.html").read_text() + self.analyze("ios", "--json", "s.blktape").stdout + self.analyze("info", "--json", "s.blktape").stdout
        self.assertNotRegex(text, r'sqlite3|backup|shop\.db|guest|neighbour\.blktape|"dd"')
        culprit = self.report("why", "s.blktape")["causes"][0]["comm"]
        self.assertIn(f"{culprit}\tdd\n", Path("key").read_text())
        self.assertIn(culprit, Path("s.html").read_text())

    def test_nothing_is_overwritten(self):
        Path("s.html").write_text("mine")
        self.assertIn("--force", self.blktape("share", "-o", "s", SAMPLE, status=1).stderr)
        self.assertEqual((os.listdir(), Path("s.html").read_text()), (["s.html"], "mine"))
        self.blktape("share", "--force", "--no-redact", "-o", "s.blktape", SAMPLE)
        self.assertEqual(self.verdict("s.blktape"), ("trouble", [("neighbour", "dd")]))
        self.assertIn("is an input", self.blktape("share", "--force", "-o", "s", "s.blktape", status=1).stderr)

    def test_the_colleague_gets_the_same_verdict(self):
        traces = [*sorted(harness.DATA.glob("incidents/*.blktape")), *(simulator.write(simulator.world_of(seed), "watch", f"watch{seed}") for seed in (1, 2, 11))]
        for trace in traces[::9 if harness.is_sanitized() else 1]:
            self.blktape("share", "--force", "-o", "s", "--key", "key", trace)
            self.assertEqual(self.verdict("s.blktape", key="key"), self.verdict(trace), trace)

    def test_it_is_cut_to_the_chosen_incident_beside_a_worse_one(self):
        trace = native.Trace()
        for at in range(0, 200 * SECOND, 50 * MS):
            trace.io(at, 20 * MS if 100 <= at // SECOND < 102 else MS, at >> 16)
            trace.io(at, 45 * MS if 106 <= at // SECOND < 109 else MS, at >> 16, device=native.SDA + 16, task=native.task("other", 9))
        trace.device("sdb", native.SDA + 16)
        said = json.loads(self.blktape("share", "--json", "--incident", "1", "-o", "s", trace.write("t")).stdout)
        self.assertLess(said["end_wall_ns"] - said["start_wall_ns"], 25 * SECOND)
        self.assertEqual([self.report("why", name)["causes"][0]["device"] for name in ("t", "s.blktape")], ["sdb", "sda"])
