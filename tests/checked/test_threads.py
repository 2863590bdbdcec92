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

    def test_stretches(self):
        for words in (["summary"], ["top", "--by", "container"], ["hist", "-D"], ["metrics"], ["why"], ["html", "--json"]):
            for trace in ("layers/dm-thin", "incidents/errors"):
                done = self.call(*watched("analyze"), *words, "--jobs=8", harness.DATA / f"{trace}.blktape", env={**os.environ, "BLKTAPE_DEBUG": "1"})
                self.assertGreater(done.stderr.count("was used"), 1)


class Recording(LiveCase):
    def test_keep_and_flight(self):
        load = self.fio("--rw=randrw", "--iodepth=8", "--time_based", "--runtime=2")
        self.call(*watched("record"), self.device, "--no-files", "-b", "512", "--keep", "1M", "--", *load)
        self.call(*watched("record"), self.device, "--no-files", "-b", "512", "--flight", "1M", "--trigger", "1us", "-o", "flight", "--", "sh", "-c", '"$@"; sleep 2', "sh", *load)
        self.assertTrue(Path("flight-2.blktape").exists())

    def test_a_watch_with_a_history(self):
        self.call(*watched("record"), self.device, "--no-files", "--watch", "--trigger", "1us", "-D", "kept", "--", *self.fio("--rw=randrw", "--rate_iops=500", "--time_based", "--runtime=2"))
        self.assertGreater(self.summary("kept")[self.name]["requests"], 0)

    def test_several_drainers(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("it needs two CPUs")
        self.mount_ext4()
        jobs = ["fio", "--output=/dev/null", "--name=job", "--directory=mnt", "--size=4m", "--direct=1", "--ioengine=libaio", "--rw=randrw", "--iodepth=8",
                "--numjobs=2", f"--cpus_allowed={','.join(map(str, os.sched_getaffinity(0)))}", "--cpus_allowed_policy=split", "--time_based", "--runtime=2"]
        stalls = '"$@" & for _ in 1 2 3 4 5 6 7 8; do kill -STOP $PPID; sleep 0.2; kill -CONT $PPID; sleep 0.1; done; wait'
        log = self.call(*watched("record"), self.device, "-b", "128", "-n", "1", "-o", "t.blktape", "--", "sh", "-c", stalls, "-", *jobs).stderr
        self.assertIn("Up to 2 threads", log)
