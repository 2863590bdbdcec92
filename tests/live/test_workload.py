"""perf's text and `workload`, beside a recording."""
from pathlib import Path

import harness
from live.loop import LiveCase


class Beside(LiveCase):
    def test_perf_script_agrees_with_a_recording(self):
        harness.need("perf")
        number = Path(f"/sys/block/{self.name}/dev").read_text().strip()
        major, minor = map(int, number.split(":"))
        events = [word for name in ("bio_queue", "getrq", "rq_issue", "rq_complete")
                  for word in ("-e", f"block:block_{name}", "--filter", f"dev == {major << 20 | minor}")]
        self.record(self.device, "-o", "ours", "--", "perf", "record", "-q", "-o", "perf.data", "-a", "-m", "1024", *events, "--",
                    *self.fio("--rw=randrw", "--bsrange=4k-64k", "--number_ios=500", "--fsync=20"))
        Path("text").write_text(self.peer("perf", "script", "-i", "perf.data"))
        theirs, ours = (self.report("summary", "--comm", "fio", trace)["devices"][0]["classes"] for trace in ("text", "ours"))
        for class_ in ("read", "write", "flush"):
            self.assertGreater(ours[class_]["bios"], 5)
            self.assertEqual(theirs[class_]["bios"], ours[class_]["bios"])
            # Some kernels hide an interrupted task's events from either tool.
            self.assertAlmostEqual(theirs[class_]["bytes"], ours[class_]["bytes"], delta=0.05 * ours[class_]["bytes"])

    def test_bytes_written_for_each_byte_of_a_program(self):
        self.mount_ext4()
        self.call("sync", "-f", "mnt")
        for minimum, written in (("0", 51200), ("1000", None)):
            self.record(self.device, "--force", "--file-min", minimum, "-o", "t", "--", "dd", "if=/dev/zero", "of=mnt/file", "bs=512", "count=100", "oflag=dsync")
            result = self.report("workload", "t")
            self.assertEqual(result["program_written_bytes"], written)
            self.assertEqual(result["write_amplification"], written and round(result["write"]["bytes"] / written, 2))
