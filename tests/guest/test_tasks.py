"""Task samples and extra tracepoints on stock kernels."""
import re
from pathlib import Path

import spec_reader
from guest.session import on_each_kernel


class Tasks:
    def test_both_backends_agree_with_ps(self):
        self.enter("tasks")
        starts = set()
        for backend in ("bpf", "procfs"):
            samples = self.report("tasks", backend)["samples"]
            self.assertEqual({task["cpu_percent"] for task in samples[0]["tasks"]}, {None})
            tasks = {task["pid"]: task for task in samples[-1]["tasks"]}
            for line in Path("ps.txt").read_text().splitlines():
                pid, parent, state, nice, threads, seconds, resident, comm = line.split()
                task = tasks[int(pid)]
                self.assertEqual([task[key] for key in ("ppid", "state", "nice", "threads", "comm", "user")],
                                 [int(parent), state, int(nice), int(threads), comm, "root"])
                self.assertAlmostEqual(task["resident_bytes"] / 1024, int(resident), delta=600)
                starts.add((pid, task["start_ns"]))
                if state == "R":
                    self.assertTrue(0 < task["cpu_percent"] < 200, task)
                else:
                    self.assertEqual((task["cpu_percent"], round(task["cpu_time_ns"] / 1e9 - 0.3)), (0, int(seconds)))
            threads = self.report("tasks", "--threads", "--comm", "threads", backend)["samples"][-1]["tasks"]
            self.assertEqual(len({task["tid"] for task in threads}), 4)
        self.assertEqual(len(starts), 3)

    def test_nvme_events_read_as_ftrace_prints_them(self):
        self.need_newer_than_5_10("the names of a module's constants")
        self.enter("tracepoints")
        listing = self.parse("--all", "-q", "ours").stdout
        # For %#x, the kernel prints zero as 0x0, and the C library as 0.
        ours, theirs = (re.sub(r"=0x0\b", "=0", text) for text in (listing, Path("ftrace.txt").read_text()))
        self.assert_same_lines(re.findall(r" e   N nvme:(.*)", ours), re.findall(r"\d: (nvme_.*)", theirs))
        self.assertEqual(len(re.findall(r"block:block_rq_issue: 259,0 R\w* 8192", listing)), listing.count("block:"))
        self.assertEqual(listing.count("block:"), 2)
        self.assertIn("near matches: nvme:nvme_setup_cmd", Path("typo.log").read_text())
        # This tracepoint counts nanoseconds, and each must not be a sample.
        times = re.findall(r"(\d+ +0 +[\d.]+) .*sched_stat_runtime: (.*)", self.parse("--all", "-q", "runtime").stdout)
        self.assertTrue(times)
        self.assertEqual(len(times), len(set(times)))

    def test_a_harmful_description_is_contained_and_redaction_drops_it(self):
        self.enter("tracepoints")
        self.convert("-o", "one", "ours")
        frames = list(spec_reader.frames(Path("one").read_bytes()))
        header = re.sub(rb"REC->cid", b"1/(0*0) ", frames[0][1], count=1)
        Path("harmful").write_bytes(b"".join(spec_reader.pack(frame, body) for frame, body in [(frames[0][0], header), *frames[1:]]))
        self.assertEqual(*(len(self.parse("--all", "-q", trace).stdout.splitlines()) for trace in ("harmful", "one")))
        self.convert("--redact", "-o", "clean", "one")
        self.assertNotIn(b"nvme", Path("clean").read_bytes() + self.parse("--all", "clean").stdout.encode())


on_each_kernel(Tasks, globals())
