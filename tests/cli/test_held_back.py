"""Bios that one thread remaps and another queues later, as under io.max or md's bitmap."""
import harness
import native
from classic import MS, SDA

DB, WORKER = native.task("db", 10, cgroup="/db"), native.task("kworker/0:1", 7)
LIMIT = "io.max of /db is 8:0 riops=10"
VOLUME, SECOND = 254 << 20, 1000 * MS


class HeldBack(harness.Case):
    def remapped(self):
        """db's read of a volume has been sent down to sda, and goes no further."""
        trace = native.with_waits()
        trace.device("dm-0", VOLUME, labl="data", lowr=(SDA,))
        trace.block("Q", 1000, 8, 8, device=VOLUME, id=100, task=DB, origin=native.origin("/f"), detail=native.CALLS["read"])
        trace.block("A", 2000, 2056, 8, value=8, detail=VOLUME << 32 | SDA, task=DB)
        return trace

    def released(self):
        trace = self.remapped()
        trace.block("Q", 300 * MS, 2056, 8, task=WORKER, origin=native.origin(limit=LIMIT))
        trace.io(300 * MS, MS, 2056, steps="GDC", task=WORKER)
        trace.block("C", 302 * MS, 8, 8, of_bio=True, device=VOLUME, id=100)
        trace.call("read", 0, 303 * MS, file="/f", task=DB, device=VOLUME)
        return trace.write("t", stop=5 * SECOND)

    def test_it_is_one_bio_of_the_thread_that_sent_it(self):
        rows = self.report("top", "--by", "comm", "--dev", "sda", self.released())["rows"]
        self.assertEqual([(row["comm"], row["ios"]) for row in rows], [("db", 1)])

    def test_nothing_is_left_to_hang(self):
        self.assertEqual(self.report("summary", self.released())["troubles"], [])

    def test_the_delay_is_that_of_the_limit(self):
        cause = self.report("why", self.released())["causes"][0]
        self.assertEqual((cause["kind"], cause["limit"]), ("io_limit", LIMIT))

    def test_a_device_is_not_said_to_hang_on_what_it_never_got(self):
        text, = self.report("summary", self.remapped().write("t", stop=5 * SECOND))["troubles"]
        self.assertIn("has been on data", text)
