"""What older kernels lack, forced on this one; and --check."""
import os
import unittest.mock

import harness
from live.test_files import FilesCase


class Kernels(FilesCase):
    def lack(self, what):
        self.call("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", "old.so", harness.ROOT / "tests/live/old_kernel.c", "-ldl")
        patch = unittest.mock.patch.dict(os.environ, LD_PRELOAD=str(self.folder / "old.so"), OLD_KERNEL=what)
        patch.start()
        self.addCleanup(patch.stop)

    def assert_all_reads_are_timed(self):
        self.record("-d", self.device, "-o", "t", "--", *self.fio("--rw=randread", "--numjobs=4", "--iodepth=8", "--number_ios=4000"))
        device = self.summary("t")[self.name]
        self.assertEqual(device["bios"], 16000)
        self.assertGreaterEqual(device["q2c"]["count"], 16000 - self.report("info", "t")["lost"])

    def test_the_rings_shrink_to_the_limit_of_an_array(self):
        self.lack("arrays")
        self.assertIn("block events and their owners: 2.00 MiB for each CPU\n", self.record("--check").stdout.replace(", with", "\n"))
        self.assertIn("allows rings of only 2.00 MiB", self.record("--check", "-b", "4096").stderr)
        self.assert_all_reads_are_timed()

    def test_without_task_storage_the_portable_programs_record(self):
        self.lack("storage")
        self.assertIn("for older kernels", self.record("--check").stdout)
        self.assert_all_reads_are_timed()

    def test_and_a_light_recording_has_each_step_apart(self):
        self.lack("storage")
        self.record(self.device, "--light", "--no-files", "-o", "t", "--", *self.reads(100))
        info = self.report("info", "t")
        self.assertEqual((info["events"] + info["lost"], self.summary("t")[self.name]["q2c"]["count"] + info["lost"]), (300, 100))

    def test_and_they_see_every_call(self):
        folder = self.mount_new("ext4")
        self.lack("storage")
        self.check_known_calls(folder)

    def test_and_count_what_their_queues_cannot_hold(self):
        self.lack("storage")
        self.record("-d", self.device, "-o", "t", "-b", "4", "-n", "1", "--no-files", "--", "sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID', "-", *self.reads(2000))
        info = self.report("info", "t")
        self.assertGreater(info["lost"], 2000)
        self.assertGreaterEqual(info["events"] + info["lost"], 4 * 2000)

    def test_a_check_records_nothing(self):
        lines = self.record("--check").stdout.splitlines()
        self.assertEqual(os.listdir(), [])
        self.assertIn("yes  waits", lines)
        self.assertNotIn("for older kernels", lines[1])

    def test_a_check_without_root_says_so(self):
        with self.program_for_anyone("record") as record:
            self.assertIn("needs root", self.call(record, "--check", user=65534, group=65534, extra_groups=[], cwd="/", status=1).stderr)
