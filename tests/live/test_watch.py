"""--watch: sums that equal the kernel's, detail after a trigger, and a history that goes on."""
import csv
import gzip
import re
import signal
import subprocess
import time
from pathlib import Path

import harness
import prometheus
from live.loop import LiveCase
from live.test_files import need_filesystem


class Watch(LiveCase):
    def await_line(self, recorder, words):
        return next(line for line in map(bytes.decode, recorder.stderr) if words in line)

    def stop(self, recorder):
        recorder.terminate()
        self.assertEqual(recorder.wait(), 0)

    def test_its_sums_are_the_kernels_and_a_full_recordings(self):
        full = self.start_recorder("-d", self.device, "--no-files", "-o", "full")
        before = self.diskstats()
        self.record("--watch", "-d", self.device, "-o", "w.blktape", "--metrics", "m.prom", "--",
                    *self.fio("--rw=randrw", "--iodepth=8", "--bsrange=4k-64k", "--io_size=60m", "--rate_iops=1000"))
        reads, read_sectors, writes, written_sectors = (after - earlier for after, earlier in zip(self.diskstats(), before))
        self.stop(full)
        summary = self.report("summary", "w.blktape")
        self.assertEqual((summary["events"], summary["troubles"], summary["agrees_with_kernel"]), (0, [], True))
        for name, count, sectors in (("read", reads, read_sectors), ("write", writes, written_sectors)):
            own, other = (self.summary(trace)[self.name]["classes"][name] for trace in ("w.blktape", "full"))
            self.assertAlmostEqual(own["requests"], count, delta=summary["lost"])
            self.assertAlmostEqual(own["bytes"], 512 * sectors, delta=65536 * summary["lost"])
            self.assertAlmostEqual(own["d2c"]["p50_ns"] / other["d2c"]["p50_ns"], 1, delta=0.3)
            self.assertEqual(prometheus.samples(Path("m.prom").read_text())["requests_total", self.name, name], own["requests"])
        total = summary["devices"][0]["requests"]
        self.assertAlmostEqual(sum(row["ios"] for row in self.report("top", "--comm", "fio", "w.blktape")["rows"]), total, delta=summary["lost"])
        self.assertEqual(sum(row["count"] for row in self.report("hist", "w.blktape")["buckets"]), summary["devices"][0]["d2c"]["count"])
        self.assertEqual(sum(row["requests"] for row in self.report("summary", "1", "w.blktape")["intervals"]), total)
        self.assertEqual(self.report("html", "w.blktape")["bin_ns"], 10**9)
        self.assertIn("without detail", self.analyze("ios", "w.blktape").stderr)
        self.assertIn("needs single I/Os", self.analyze("top", "--by", "file", "w.blktape", status=1).stderr)
        self.convert("--redact", "-o", "redacted.blktape", "w.blktape")
        self.assertEqual(self.report("summary", "redacted.blktape")["devices"][0]["requests"], total)

    def test_under_load_it_goes_by_the_kernels_time_of_issue(self):
        full = self.start_recorder("-d", self.device, "--no-files", "-o", "full")
        before = self.diskstats()
        self.record("--watch", "-d", self.device, "-o", "w.blktape", "--", *self.fio("--ioengine=psync", "--rw=randread", "--bs=64k", "--io_size=2000m", "--rate_iops=8000"))
        self.stop(full)
        own, other = (self.summary(trace)[self.name]["classes"]["read"] for trace in ("w.blktape", "full"))
        lost = self.report("summary", "w.blktape")["lost"]
        self.assertAlmostEqual(own["requests"], self.diskstats()[0] - before[0], delta=lost)
        self.assertAlmostEqual(own["d2c"]["p50_ns"] / other["d2c"]["p50_ns"], 1, delta=0.3)
        self.assertAlmostEqual(self.summary("--comm", "fio", "w.blktape")[self.name]["requests"], 32000, delta=lost + 10)

    def test_what_only_the_kernel_counted_is_a_loss(self):
        def counters(reads, writes, flushes):
            number = Path(f"/sys/block/{self.name}/dev").read_text().strip().replace(":", " ")
            return f"{number} {self.name} {reads} 0 0 0 {writes} 0 0 0 0 0 0 0 0 0 0 {flushes} 0\n"

        for counted, unseen in (((17, 3, 0), 7 + 3), ((17, 3, 2), 7 + 2), ((10, 0, 0), 0)):
            Path("counters").write_text(counters(0, 0, 0))
            Path("later").write_text(counters(*counted))
            self.call("unshare", "-m", "sh", "-ec", 'mount --bind counters /proc/diskstats; exec "$@"', "-", harness.program("record"), "--watch", "-d", self.device, "--force",
                      "-o", "w.blktape", "--", "sh", "-c", f"dd if={self.device} of=/dev/null bs=4k count=10 iflag=direct; cat later >counters")
            missed = 10 - self.report("summary", "w.blktape")["devices"][0]["requests"]
            self.assertEqual(self.report("info", "--verify", "w.blktape")["lost_unseen"], unseen + missed, counted)
            self.assertEqual(f"has lost {unseen + missed} events. Its sums" in self.analyze("summary", "w.blktape").stdout, unseen + missed > 1)

    def test_flushes_are_no_loss(self):
        folder = self.mount_ext4()
        self.record("--watch", "-d", folder, "-o", "w.blktape", "--", "dd", "if=/dev/zero", f"of={folder}/data", "bs=4k", "count=300", "oflag=dsync")
        self.assertLess(self.report("info", "w.blktape")["lost"], 30)

    def test_writeback_counts_for_its_dirtier(self):
        for type_, *options in (("ext4", "-E", "lazy_itable_init=0,lazy_journal_init=0"), ("xfs",), ("btrfs",)):
            with self.subTest(type_):
                need_filesystem(type_)
                self.call("wipefs", "-a", self.device)
                self.call(f"mkfs.{type_}", "-q", *options, self.device)
                folder = self.mount(self.device, at=type_)
                self.call("sync", "-f", folder)
                before = self.diskstats()
                self.record("--watch", "-d", folder, "--force", "-o", "w.blktape", "--", "sh", "-c", f"dd if=/dev/urandom of={folder}/data bs=1M count=8; sync -f {folder}")
                summary = self.report("summary", "w.blktape")
                self.assertAlmostEqual(summary["devices"][0]["classes"]["write"]["bytes"], 512 * (self.diskstats()[3] - before[3]), delta=summary["lost"] << 22)
                self.assertAlmostEqual(self.summary("--comm", "dd", "w.blktape")[self.name]["classes"]["write"]["bytes"], 8 << 20, delta=summary["lost"] << 22)
                self.call("umount", folder)

    def test_writeback_that_another_program_begins_is_still_the_dirtiers(self):
        folder = self.mount_ext4()
        self.record("--watch", "-d", folder, "-o", "w.blktape", "--", "sh", "-c", f"dd if=/dev/urandom of={folder}/data bs=1M count=8; sync -d {folder}/data")
        self.assertAlmostEqual(self.summary("--comm", "dd", "w.blktape")[self.name]["classes"]["write"]["bytes"], 8 << 20,
                               delta=self.report("summary", "w.blktape")["lost"] << 22)

    def test_deletions_count_for_whoever_made_them(self):
        for type_ in ("ext4", "xfs", "btrfs"):
            with self.subTest(type_):
                need_filesystem(type_)
                self.call("wipefs", "-a", self.device)
                self.call(f"mkfs.{type_}", "-q", self.device)
                folder = self.mount(self.device, at=type_)
                self.call("sh", "-c", f"for n in $(seq 40); do echo >{folder}/$n; echo >elsewhere$n; done; sync -f {folder}")
                self.record("--watch", "-d", folder, "--force", "-o", "w.blktape", "--", "sh", "-c", f"rm {folder}/[0-9]* elsewhere*")
                self.convert("--to", "tables", "-o", f"{type_}-tables", "w.blktape")
                rows = [row for path in Path(f"{type_}-tables").glob("ledger/*/*/*.operations+*") for row in csv.DictReader(gzip.open(path, "rt"))]
                self.assertEqual({(row["comm"], row["class"]) for row in rows}, {("rm", "unlink")})
                self.assertEqual(sum(int(row["count"]) for row in rows), 40)
                self.call("umount", folder)

    def test_a_stall_brings_detail_and_is_saved(self):
        folder = self.mount_ext4()
        recorder = self.start_recorder("--watch", "-d", self.device, "-D", "kept")
        writer = subprocess.Popen(["fio", "--output=/dev/null", "--name=job", f"--filename={folder}/data", "--size=1m", "--rw=randwrite", "--direct=1", "--thread",
                                   "--rate_iops=200", "--time_based", "--runtime=60"])
        self.addCleanup(writer.wait)
        self.addCleanup(writer.kill)
        time.sleep(1.5)
        self.call("fsfreeze", "-f", folder)
        try:
            self.await_line(recorder, "triggered")
        finally:
            self.call("fsfreeze", "-u", folder)
        save = re.search(r"to (\S+)", self.await_line(recorder, "saved"))[1]
        self.stop(recorder)
        why = self.report("why", "--comm", "fio", save)
        self.assertEqual((why["causes"][0]["kind"], why["causes"][0]["pid"] > 1), ("freeze", True))
        self.assertIn("This save was triggered", why["verdict"][0])
        self.assertGreater(len(self.report("ios", save)["ios"]), 100)
        self.assertEqual(self.report("summary", save)["troubles"], [])
        self.assertEqual(self.report("waits", "kept")["rows"][0]["reason"], "freeze")
        self.assertIn(Path(save).name, " ".join(self.report("why", "kept")["verdict"]))
        self.analyze("share", "-o", "sent", "kept")
        self.assertEqual((self.report("why", "sent.blktape")["causes"][0]["kind"], len(self.report("ios", "sent.blktape")["ios"]) > 100), ("freeze", True))
        self.convert("--to", "tables", "-o", "tables", "kept")
        self.assertEqual([len(list(Path("tables", name).glob(f"*/*/{self.name}+*"))) for name in ("ledger", "ios", "devices")], [1, 1, 1])

    def test_a_history_goes_on_after_a_kill(self):
        for count, end in ((100, signal.SIGKILL), (30, signal.SIGTERM)):
            began = time.strftime("%Y-%m-%dT%H:%M:%S")
            recorder = self.start_recorder("--watch", "-d", self.device, "-D", "kept")
            self.call(*self.reads(count))
            while end == signal.SIGKILL and self.analyze("top", "--comm", "dd", "kept", status=None).stdout.count("dd") == 0:
                self.assertIsNone(recorder.poll())
                time.sleep(0.2)
            if end == signal.SIGKILL:
                self.assertIn("another watch", self.record("--watch", "-d", self.device, "-D", "kept", status=1).stderr)
                status = self.report("status", "kept")
                self.assertEqual((status["healthy"], status["pid"], status["incidents"]), (True, recorder.pid, []))
                self.assertTrue(0 < status["process_cpu"] < 1 and status["programs_cpu"] is not None and status["memory_bytes"] > 1 << 20, status)
                time.sleep(0.2)
            recorder.send_signal(end)
            recorder.wait()
            time.sleep(1.0 if end == signal.SIGKILL else 0)
        self.assertEqual(self.summary("--comm", "dd", "kept")[self.name]["requests"], 130)
        self.assertEqual(self.summary("--comm", "dd", "--since", began, "kept")[self.name]["requests"], 30)
        self.assertEqual(list(Path("kept/incidents").iterdir()), [])
        self.assertIn("not running", self.analyze("status", "kept", status=1).stdout)
