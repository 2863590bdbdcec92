"""The threaded code under ThreadSanitizer, which ends a program that has a race."""
import os
from pathlib import Path

import harness
from live.loop import LiveCase

os.environ["TSAN_OPTIONS"] = "exitcode=99"


def watched(name):
    """ThreadSanitizer needs its own layout of memory."""
    return "setarch", "-R", harness.BUILD / "threads/bin" / f"blktape-{name}"


class Reading(harness.Case):
    def test_whole_damaged_and_abandoned(self):
        self.unpack("noisy-neighbour")
        self.call(*watched("convert"), "-o", "whole", "noisy-neighbour")
        data = bytearray(Path("whole").read_bytes())
        data[len(data) // 2] ^= 1
        Path("damaged").write_bytes(data[:-9])
        for trace, status in (("noisy-neighbour", 0), ("whole", 0), ("damaged", 3)):
            self.call(*watched("parse"), "--all", trace, status=status)
            self.call(*watched("analyze"), "ios", "--dev", "vda", trace, status=status)
            self.assertIn(self.call(*watched("analyze"), "top", "0.01", "1", trace, status=None).returncode, (0, status))


class Recording(LiveCase):
    def test_keep_and_flight(self):
        load = self.fio("--rw=randrw", "--iodepth=8", "--time_based", "--runtime=2")
        self.call(*watched("record"), self.device, "--no-ext4", "-b", "512", "--keep", "1M", "--", *load)
        self.call(*watched("record"), self.device, "--no-ext4", "-b", "512", "--flight", "1M", "--trigger", "1us", "-o", "flight", "--", *load)
        self.assertTrue(Path("flight-2.blktape").exists())
