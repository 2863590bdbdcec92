"""`why` on recordings of incidents whose cause is known. `make incidents` stages them."""
import re

import harness
from incidents import judge

FOLDER = harness.DATA / "incidents"


class Incidents(harness.Case):
    def test_every_incident_has_a_recording(self):
        staged = re.findall(r"^incident_(\w+)\(", "".join(path.read_text() for path in harness.ROOT.glob("tests/incidents/*.sh")), re.M)
        self.assertEqual(sorted(staged), sorted(path.stem for path in FOLDER.glob("*.blktape")))

    def test_the_number_of_timelines_does_not_change_a_verdict(self):
        for trace in sorted(FOLDER.glob("*.blktape"))[::4 if harness.is_sanitized() else 1]:
            one, many = (self.report("why", "-n", count, trace) for count in (1, 100))
            self.assertEqual(one["verdict"], many["verdict"], trace)

    def test_a_redacted_copy_has_the_same_cause_and_no_names(self):
        for name in ("inode_lock", "io_max", "cpu_max", "hung", "freeze"):
            self.convert("--redact", "-o", name, FOLDER / f"{name}.blktape")
            self.assertEqual(*(self.report("why", trace)["causes"][0]["kind"] for trace in (name, FOLDER / f"{name}.blktape")))
            self.assertNotRegex(self.parse("--all", name).stdout + self.analyze("why", name).stdout, "victim|culprit|capped|/mnt")

    def test_limited_io_keeps_its_owner(self):
        for name in ("io_max", "io_max_writes"):
            rows = self.report("top", "--by", "comm", FOLDER / f"{name}.blktape")["rows"]
            self.assertEqual([row for row in rows if row["comm"].startswith("kworker") and row["direction"] == "R"], [])
            self.assertGreater(sum(row["ios"] for row in rows if row["comm"] == "victim"), 30)

    def test_io_that_was_held_back_leaves_no_phantoms(self):
        for name in ("io_max_volume", "io_max_partition", "io_max_volume_on_partition", "slow_mirror"):
            summary = self.report("summary", FOLDER / f"{name}.blktape")
            self.assertEqual((summary["troubles"], summary["agrees_with_kernel"]), ([], True), name)

    def test_a_worker_of_a_pool_is_not_to_be_limited(self):
        cause = self.report("why", "--comm", "victim", FOLDER / "neighbour_thin.blktape")["causes"][0]
        self.assertIn("Record that device too", cause["advice"])


for each in sorted(FOLDER.glob("*.blktape")):
    setattr(Incidents, f"test_{each.stem}", lambda self, trace=each: self.assertEqual(judge.faults_of(trace), []))
