"""Hangs and failures, which no latency shows."""
import errno
import os
from pathlib import Path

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

    def test_one_hang_is_one_trouble(self):
        trace = native.with_waits()
        for at in range(3):
            trace.io(at * MS, None, 8 * at, task=native.task("db", 10 + at), file="/table")
            trace.stuck(3 * SECOND, 3 * SECOND, "io_schedule __iomap_dio_rw", call="read", task=native.task("db", 10 + at))
        text, = self.told(trace.write("t", stop=3 * SECOND))
        self.assertIn("and 2 more like it", text)

    def test_a_wait_for_a_peer_is_no_hang(self):
        interruptible = dict(bytes=64)
        for call, stack, fields in (("sendfile", "sk_stream_wait_memory tcp_sendmsg_locked do_sendfile", {}), ("splice", "pipe_wait_readable splice_from_pipe_next", {}),
                                    ("splice", "__mutex_lock splice_file_to_pipe do_splice", {}),
                                    ("splice", "__mutex_lock pipe_lock splice_file_to_pipe", {}), ("fault", "do_nanosleep hrtimer_nanosleep", {}),
                                    ("open", "wait_for_partner fifo_open", {}), ("sendfile", "a_protocol_to_come", interruptible), ("splice", "", interruptible),
                                    (None, "percpu_rwsem_wait __percpu_down_read cgroup_can_fork", {})):
            trace = native.with_waits()
            trace.stuck(5 * SECOND, 5 * SECOND, stack, call=call, task=DB, **fields)
            self.assertEqual(self.told(trace.write("t", stop=5 * SECOND)), [], stack)
            self.assertNotRegex(self.analyze("metrics", "t").stdout, r"(?m)^blktape_oldest_stuck_seconds\S* [1-9]")
        for call, stack in (("sendfile", "io_schedule folio_wait_bit_common filemap_splice_read do_sendfile"), ("read", "request_wait_answer fuse_simple_request"),
                            ("splice", "rwsem_down_write_slowpath ext4_buffered_write_iter iter_file_splice_write")):
            trace = native.with_waits()
            trace.stuck(5 * SECOND, 5 * SECOND, stack, call=call, task=DB, bytes=64 * (call == "read"))
            self.assertEqual(len(self.told(trace.write("t", stop=5 * SECOND))), 1, stack)

    def test_an_end_that_was_missed_is_no_hang_though_the_disk_is_busy_again(self):
        trace = native.with_waits()
        trace.io(0, MS, 8)
        trace.io(2 * MS, None, 16)
        trace.counters(SECOND, read=8192)
        trace.io(4999 * MS, None, 24)
        trace.counters(5 * SECOND, read=8192, in_flight=1)
        self.assertEqual(self.told(trace.write("t", stop=5 * SECOND)), [])

    def test_a_refusal_is_no_failure_of_the_storage(self):
        for name, error, size, is_failure in (("fallocate", errno.ENOSPC, 1 << 40, False), ("fallocate", errno.ENOSPC, 16 << 20, True),
                                              ("sendfile", errno.ETIMEDOUT, 1, False), ("sendfile", errno.EIO, 1, True), ("read", errno.ETIMEDOUT, 1, True),
                                              ("open", errno.EROFS, 0, False), ("write", errno.EROFS, 1, True)):
            trace = native.with_waits(devi=[dict(numb=classic.SDA, name="sda", size=10 << 21)])
            trace.call(name, 0, MS, file="/f", size=size, error=-error & 0xFFFF)
            self.assertEqual(len(self.told(trace.write("t"))), is_failure, (name, error))
            self.assertIn(f'blktape_file_errors_total{{device="sda"}} {is_failure:d}\n', self.analyze("metrics", "t").stdout)

    def test_requests_without_bios_fail_and_hang_too(self):
        line = "  dd-7 [000] {}: block_rq_{}: 8,0 {} () {} [{}]\n".format
        first = line("1.000000", "issue", "R 4096", "8 + 8", "dd") + line("1.001000", "complete", "R", "8 + 8", 0)
        Path("failed").write_text(first + line("2.000000", "issue", "FF 0", "0 + 0", "dd") + line("2.001000", "complete", "FF", f"{2 ** 64 - 1} + 0", -5)
                                  + line("2.001001", "complete", "WS", "0 + 0", -5))
        Path("hung").write_text(first + "".join(line(f"{second}.000000", "issue", "R 4096", f"{8 * second} + 8", "dd") for second in (2, 9)))
        for trace, kind, words in (("failed", "error", "^Failed: a flush .*error\\)\\.$"), ("hung", "hung", "^Hung: a read .* for 7.00 s")):
            why = self.report("why", trace)
            self.assertEqual((why["causes"][0]["kind"], len(why["troubles"])), (kind, 1))
            self.assertRegex(why["troubles"][0], words)

    def test_a_missing_file_reaches_the_verdict(self):
        self.unpack("md-raid1")
        self.convert("--split", "-o", "ours", "md-raid1")
        os.remove("md-raid1/sda.blktrace.0")
        os.remove("ours.blktape.1")
        for trace, status in (("md-raid1/sda", 0), ("ours", 3)):
            verdict = " ".join(self.report("why", trace, status=status)["verdict"])
            self.assertRegex(verdict, "(CPU's file|file of CPU 1) is missing")
            self.assertNotIn("no problem", verdict)
        self.assertNotRegex(self.analyze("why", "md-raid1/sda").stdout, r"slowed \.|by  \(")
