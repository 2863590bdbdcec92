"""A recorded partition, and what the kernel counted on another one of its disk."""
import harness
import native
from classic import MS, SDA

DB, SECOND, SDA1 = native.task("db", 10), 1000 * MS, SDA + 1
FLOOD, TRICKLE = dict(ios=200, size=1 << 20, latency=50 * MS), dict(ios=20, size=4096, latency=50 * MS)


class Beside(harness.Case):
    def staged(self, usual=MS, start=2 * SECOND, name="sda2", **other):
        """db's reads take 50 ms in the third second."""
        trace = native.with_waits(devi=[dict(numb=SDA1, name="sda1", disk=SDA, strt=2048)])
        for at in range(0, 4 * SECOND, 100 * MS):
            latency = 50 * MS if 2 * SECOND <= at < 3 * SECOND else usual
            trace.io(at + 1000, latency, 4096, file="/f", call="read", task=DB, device=SDA1)
            trace.call("read", at, latency + 5000, file="/f", task=DB, device=SDA1)
        trace.beside(start, SECOND, name, device=SDA1, **other)
        return trace.write("t", stop=5 * SECOND)

    def cause(self, *words):
        return self.report("why", *words)["causes"][0]

    def test_a_flood_there_is_the_neighbour(self):
        cause = self.cause(self.staged(**FLOOD))
        self.assertEqual((cause["kind"], cause["comm"], cause["inferred"]), ("neighbour", None, True))
        self.assertIn("sda2, which shares a disk with sda1 and was not recorded, was busy with 200 MiB a second", cause["text"])
        self.assertIn("-d 8:0", cause["advice"])

    def test_a_trickle_or_an_earlier_flood_leaves_the_device_at_fault(self):
        self.assertEqual(self.cause(self.staged(**TRICKLE))["kind"], "device")
        self.assertEqual(self.cause(self.staged(start=0, **FLOOD))["kind"], "device")

    def test_a_flood_that_changes_nothing_is_no_incident(self):
        self.assertEqual(self.report("why", self.staged(usual=50 * MS, **FLOOD))["outcome"], "steady")

    def test_a_span_that_ends_before_the_reading_still_has_it(self):
        self.assertEqual(self.cause("--until", "2.3", self.staged(**FLOOD))["kind"], "neighbour")

    def test_a_redacted_copy_keeps_the_figures(self):
        self.convert("--redact", "-o", "copy", self.staged(**FLOOD))
        self.assertIn("sda2, which shares a disk with sda1 and was not recorded, was busy with 200 MiB", self.cause("copy")["text"])

    def test_the_name_stays_text(self):
        self.assertNotIn("\033", self.analyze("why", self.staged(name="\033[2J" * 30, **FLOOD)).stdout)
