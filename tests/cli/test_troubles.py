"""Hangs and failures, which no latency shows."""
import errno

import classic
import harness
import native
from classic import MS, WRITE

DB = native.task("db", 10)
SECOND = 1000 * MS


class Troubles(harness.Case):
    def told(self, path):
        """Every report that notes them must say the same."""
        texts = self.report("summary", path)["troubles"]
        for report in ("summary", "top", "slower", "why"):
            done = self.analyze(report, path)
            for text in texts:
                self.assertIn(text, done.stdout + done.stderr, report)
        page = self.analyze("html", "-o", "-", path).stdout.replace("\\/", "/")
        for text in texts:
            self.assertIn(text, page)
        return texts

    def test_a_write_that_never_ends(self):
        trace = native.with_waits()
        trace.io(0, MS, 8, flags=WRITE)
        trace.io(SECOND, None, 16, flags=WRITE, task=DB, file="/log")
        text, = self.told(trace.write("t", stop=6 * SECOND))
        self.assertIn("Hung: a write of /log by db (pid 10) has been on sda for 5.00 s", text)

    def test_a_hang_that_is_not_selected_is_still_told_first(self):
        trace = native.with_waits()
        trace.call("write", 0, 50 * MS, file="/other")
        trace.io(SECOND, None, 16, flags=WRITE, task=DB, file="/log")
        self.assertRegex(self.analyze("why", "--file", "/other", trace.write("t", stop=6 * SECOND)).stdout, "^Hung: .* The filters do not select it")

    def test_an_old_dm_may_count_a_write_twice_for_its_flush(self):
        trace = native.with_waits()
        volume = trace.device("dm-0", 254 << 20)
        trace.counters(0, device=volume)
        trace.block("Q", MS, 8, 8, WRITE | classic.FLUSH, device=volume, id=1)
        trace.block("C", 2 * MS, 8, 8, WRITE, of_bio=True, device=volume, id=1)
        trace.counters(SECOND, written=8192, device=volume)
        self.assertIs(self.report("summary", trace.write("t", stop=SECOND))["agrees_with_kernel"], True)

    def test_a_bio_that_dm_fails_is_not_missed_in_its_counters(self):
        trace = native.with_waits()
        volume = trace.device("dm-0", 254 << 20)
        trace.counters(0, read=512, device=volume)
        trace.block("Q", MS, 8, 8, device=volume, id=1)
        trace.block("C", 2 * MS, 8, 8, of_bio=True, device=volume, id=1, error=-errno.EIO & 0xFFFF)
        trace.counters(SECOND, read=512, device=volume)
        self.assertIs(self.report("summary", trace.write("t", stop=SECOND))["agrees_with_kernel"], True)

    def test_the_lowest_layer_is_named(self):
        trace = native.with_waits()
        volume = trace.device("dm-0", 254 << 20, labl="data", lowr=(classic.SDA,))
        trace.stacked_io(volume, 0, None, 8, task=DB)
        text, = self.told(trace.write("t", stop=3 * SECOND))
        self.assertIn("on sda", text)

    def test_what_is_in_flight_at_the_end_does_not_hang(self):
        trace = native.with_waits()
        trace.io(0, MS, 8)
        trace.io(4900 * MS, None, 16)
        self.assertEqual(self.told(trace.write("t", stop=5 * SECOND)), [])

    def test_nor_does_what_the_kernel_has_completed(self):
        trace = native.with_waits()
        trace.counters(0)
        trace.io(MS, None, 16)
        trace.counters(5 * SECOND, read=4096)
        self.assertEqual(self.told(trace.write("t", stop=5 * SECOND)), [])

    def test_what_hung_before_the_recording(self):
        trace = native.with_waits()
        for second in range(4):
            trace.counters(second * SECOND, in_flight=2)
            trace.stuck(second * SECOND, (60 + second) * SECOND, "io_schedule folio_wait_writeback ext4_sync_file", call="fsync", file="/log", task=DB)
        thread, device = self.told(trace.write("t", stop=3 * SECOND))
        self.assertIn("sda has had 2 I/Os in flight since before the recording", device)
        self.assertIn("an fsync of /log by db (pid 10) has waited 63.0 s for I/O", thread)
        self.assertIn("ext4_sync_file", self.analyze("why", "t").stdout)

    def test_a_thread_that_went_on_does_not_hang(self):
        trace = native.with_waits()
        trace.stuck(2 * SECOND, 2 * SECOND, "percpu_rwsem_wait", call="write", task=DB)
        trace.call("write", 0, 2500 * MS, file="/log", task=DB)
        self.assertEqual(self.told(trace.write("t", stop=2600 * MS)), [])

    def test_failures_come_before_slowness(self):
        trace = native.with_waits()
        trace.io(0, 900 * MS, 8)
        trace.io(SECOND, MS, 64, error=errno.EIO, task=DB, file="/table")
        trace.call("write", 2 * SECOND, 1000, file="/log", error=-errno.ENOSPC & 0xFFFF)
        trace.call("open", 2 * SECOND, 1000, file="/none", error=-errno.ENOENT & 0xFFFF)
        io, call = self.told(trace.write("t"))
        self.assertIn("Failed: a read of /table by db (pid 10) on sda, at sector 64", io)
        self.assertIn("No space left on device", call)
        self.assertEqual([cause["kind"] for cause in self.report("why", "t")["causes"][:2]], ["error", "error"])
