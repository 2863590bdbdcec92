"""Hangs, failures, and I/O that a limit or swap hands to the kernel's threads."""
from pathlib import Path

from guest.session import on_each_kernel


class Waits:
    def test_a_hang_from_before_the_start_is_saved_while_it_lasts(self):
        self.enter("hang")
        self.assertIn("has waited for", Path("ours.log").read_text())
        causes = self.report("why", "ours.blktape")["causes"]
        self.assertEqual(causes[0]["kind"], "hung")
        thread, = [cause for cause in causes if cause["kind"] == "hung" and cause["comm"] == "dd"]
        self.assertEqual(thread["file"], None if self.series == "5.10" else "/mnt/early")
        self.assertIn("ext4_file_write_iter", thread["stack"])

    def test_a_failure_triggers_a_save_that_holds_it(self):
        self.enter("trigger_errors")
        self.assertNotIn("triggered", Path("before.log").read_text())
        cause = self.report("why", "ours.blktape")["causes"][0]
        self.assertEqual((cause["kind"], cause["comm"]), ("error", "dd"))
        self.assertIn("at sector 2048", cause["text"])

    def test_reads_that_a_limit_held_keep_their_owner(self):
        self.enter("limits")
        self.assertEqual([(io["comm"], io["cgroup"]) for io in self.report("ios", "--op", "read", "--file", "/mnt/data", "--dev", "nvme0n1", "ours")["ios"]][:6],
                         [("dd", "/slow")] * 6)
        limits = [cause["limit"] for cause in self.report("why", "--comm", "dd", "ours")["causes"] if cause["kind"] == "io_limit"]
        self.assertRegex("".join(limits), r"^io.max of /slow is \d+:\d+ riops=2$")

    def test_swap_keeps_its_owner(self):
        self.enter("limits")
        self.assertEqual(self.report("top", "--by", "comm", "--dev", "vda", "--op", "write", "ours")["rows"][0]["comm"], "hungry")


on_each_kernel(Waits, globals())
