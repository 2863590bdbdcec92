"""--light on this machine's kernel, and rings that need more than one thread."""
import os
from pathlib import Path

import harness
from live.loop import LiveCase
from live.test_files import FilesCase


class Light(FilesCase):
    def test_each_request_is_one_event_and_equals_diskstats(self):
        before = self.diskstats()
        self.record(self.device, "--light", "--no-files", "-o", "t", "--", *self.fio("--rw=randrw", "--iodepth=32", "--numjobs=2", "--number_ios=50000"))
        counted = [after - earlier for after, earlier in zip(self.diskstats(), before)]
        info, device = self.report("info", "--verify", "t"), self.summary("t")[self.name]
        unseen = info["lost_unseen"]
        self.assertEqual((info["lost"], info["late"]), (unseen, 0))
        self.assertEqual((device["requests"] + unseen, device["bytes"] // 512 + 8 * unseen), (sum(counted[::2]), sum(counted[1::2])))
        self.assertEqual((device["d2c"]["count"], device["unmatched"] + device["clipped"]), (device["requests"], unseen))
        self.assertLess(info["events"], 1.2 * device["requests"])

    def check_split_and_merged_io(self, filesystem):
        folder = self.mount_new(filesystem)
        setting = Path(f"/sys/block/{self.name}/queue/max_sectors_kb")
        self.addCleanup(setting.write_text, setting.read_text())
        setting.write_text("64")
        self.record(self.device, "--light", "-o", "t", "--", "sh", "-ec", """
            dd if=/dev/zero of="$0/direct" bs=1M count=4 oflag=direct status=none
            dd if="$0/direct" of=/dev/null bs=256k iflag=direct status=none
            head -c 4M /dev/zero >"$0/buffered"; sync -f "$0" """, folder)
        for command, operation, file in (("dd", "write", "direct"), ("dd", "read", "direct"), ("head", "write", "buffered")):
            moved = self.summary("--comm", command, "--op", operation, "--file", folder / file, "t")[self.name]["bytes"]
            # btrfs reads again what met a page fault.
            self.assertIn(moved + (self.report("info", "t")["lost"] << 16), range(4 << 20, 5 << 20), (command, operation))

    def test_split_and_merged_io_keeps_its_file_and_its_owner_on_ext4(self):
        self.check_split_and_merged_io("ext4")

    def test_and_on_xfs(self):
        self.check_split_and_merged_io("xfs")

    def test_and_on_btrfs(self):
        self.check_split_and_merged_io("btrfs")

    def test_it_is_replayed(self):
        self.record(self.device, "--light", "--no-files", "-o", "t", "--", *self.reads(500))
        target = self.make_device()
        self.record(target, "--no-files", "-o", "again", "--", harness.program("replay"), "--speed", "max", "--target", target, "t")
        self.assertEqual(self.summary("--comm", "blktape-replay", "again")[Path(target).name]["bios"], 500)

    def test_a_slow_request_triggers_a_save(self):
        log = self.record(self.device, "--light", "--no-files", "--flight", "1M", "--trigger", "1us", "--", "sh", "-c", '"$@"; sleep 0.7', "-", *self.reads(5)).stderr
        self.assertIn("an I/O or a file operation took", log)

    def test_it_contradicts_a_mask(self):
        self.assertIn("--light contradicts", self.record(self.device, "--light", "-a", "issue", status=2).stderr)


class Draining(LiveCase):
    def test_rings_that_fill_up_get_more_threads_and_lose_nothing(self):
        cpus = sorted(os.sched_getaffinity(0))[:2]
        if len(cpus) < 2:
            self.skipTest("it needs two CPUs")
        # While the recorder is stopped, each of two rings of 1 MiB is filled by over a half.
        load = "".join(f'taskset -c {cpu} "$@"; ' for cpu in cpus)
        log = self.record(self.device, "--no-files", "-b", "1024", "-n", "1", "-o", "t.blktape", "--", "sh", "-c",
                          f"kill -STOP $PPID; {load} kill -CONT $PPID", "-", *self.reads(1400)).stderr
        self.assertIn("Up to 2 threads drained the rings", log)
        info = self.report("info", "--verify", "t.blktape")
        self.assertEqual((info["lost"], info["late"]), (info["lost_unseen"], 0))
        self.assertEqual(self.summary("t.blktape")[self.name]["q2c"]["count"], 2800 - info["lost"])

    def test_a_small_load_needs_no_other_thread(self):
        self.assertNotIn("threads drained", self.record(self.device, "--no-files", "--", *self.reads(10)).stderr)
