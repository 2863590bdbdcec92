"""The recorder left running, and what goes wrong around it."""
import concurrent.futures
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import harness
from live.loop import LiveCase


class Faults(LiveCase):
    def start_load(self, *words):
        load = subprocess.Popen(self.fio("--rw=randrw", "--iodepth=16", "--time_based", "--runtime=600", "--thread", *words),
                                stdout=subprocess.DEVNULL)
        self.addCleanup(load.wait)
        self.addCleanup(load.kill)
        return load

    def test_a_hundred_kills(self):
        def kill_one(number):
            with subprocess.Popen([harness.program("record"), self.device, "--no-files", "-b", "1024", "-n", "1", "-o", f"t{number}"],
                                  stderr=subprocess.PIPE) as recorder:
                recorder.stderr.readline()
                live = time.time_ns()
                time.sleep(random.Random(number).uniform(0, 2.5))
                killed = time.time_ns()
                recorder.kill()
            info = self.report("info", f"t{number}", status=3)
            self.assertEqual(info["lost_to_damage"], 0)
            self.assertLessEqual(killed - max(live, info["start_wall_ns"] + info["duration_ns"]), 1e9)

        self.start_load("--rate_iops=500")
        time.sleep(1)
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(kill_one, range(100)))

    def test_a_full_disk(self):
        os.mkdir("small")
        self.call("mount", "-t", "tmpfs", "-o", "size=2m", "none", "small")
        self.addCleanup(self.call, "umount", self.folder / "small")
        self.start_load()
        self.assertIn("No space left on device", self.record(self.device, "-D", "small", "-w", "60", status=1).stderr)
        self.assertGreater(self.summary("small", status=3)[self.name]["d2c"]["count"], 1000)

    def test_a_write_error(self):
        self.start_load()
        done = self.call("prlimit", "--fsize=100000", harness.program("record"), self.device, "-w", "60", status=1)
        self.assertIn("File too large", done.stderr)
        self.assertGreater(self.report("info", self.name, status=3)["events"], 1000)

    def test_a_closed_pipe(self):
        recorder = self.start_recorder(self.device, "-o", "-", stdout=subprocess.PIPE)
        recorder.stdout.close()
        self.assertIn(b"the pipe was closed", recorder.stderr.read())
        self.assertEqual(recorder.wait(), 1)

    def test_a_stuck_output_loses_nothing_at_first(self):
        recorder = self.start_recorder(self.device, "-o", "-", "-a", "queue", stdout=subprocess.PIPE)
        self.call(*self.fio("--rw=randread", "--iodepth=16", "--norandommap", "--io_size=2000000k"))
        recorder.terminate()
        info = self.report("info", "-", input=recorder.stdout.read())
        self.assertEqual(info["lost"], 0)
        self.assertGreaterEqual(info["events"], 2 * 500_000)

    def test_a_small_ring_never_makes_a_latency_up(self):
        whole = self.start_recorder(self.device, "-o", "whole")
        self.record(self.device, "-o", "lossy", "-b", "64", "-n", "1", "--",
                    *self.fio("--rw=randread", "--size=64k", "--norandommap", "--io_size=400m", "--iodepth=32", "--numjobs=2"))
        whole.terminate()
        whole.wait()
        lossy, truth = (self.report("summary", trace) for trace in ("lossy", "whole"))
        self.assertGreater(lossy["lost"], 0)
        self.assertAlmostEqual(lossy["events"] + lossy["lost"], truth["events"] + truth["lost"], delta=3 * truth["lost"])
        for phase in ("d2c", "q2c"):
            self.assertLessEqual(lossy["devices"][0][phase]["max_ns"] or 0, truth["devices"][0][phase]["max_ns"] * 1.5)

    def test_keep_stays_within_its_size(self):
        recorder = self.start_recorder(self.device, "--keep", "1M")
        self.start_load()
        while Path(f"{self.name}.blktape.seg1").exists() or len(os.listdir()) < 3:
            self.assertLessEqual(int(self.call("du", "-sb", "--apparent-size", status=None).stdout.split()[0]), (1 << 20) + 4096)
        time.sleep(1)
        recorder.terminate()
        self.assertEqual(recorder.wait(), 0)
        segments = sorted(os.listdir(), key=lambda name: int(name.split("seg")[1]))
        self.assertLessEqual(sum(os.stat(name).st_blocks for name in segments) * 512, 1 << 20)

        events = 0
        for segment in segments:
            shutil.copy(segment, "alone")
            events += self.report("info", "--verify", "alone")["events"]
        whole = self.report("summary", self.name)
        self.assertEqual((whole["events"], whole["complete"]), (events, True))
        self.assertLessEqual(whole["devices"][0]["unmatched"], whole["lost"] + 32 * bool(whole["lost"]))
        self.assertLessEqual(whole["devices"][0]["clipped"], 32)
        os.remove(segments[1])
        self.assertIn("a segment is missing", self.analyze(self.name, status=3).stderr)

    def test_flight_saves_on_request_and_at_exit(self):
        recorder = self.start_recorder(self.device, "--flight", "1M", "-o", "t")
        self.call(*self.reads(7))
        self.assertEqual(os.listdir(), [])
        for _ in range(3):
            recorder.send_signal(signal.SIGUSR1)
        self.assertIn(b"saved", recorder.stderr.readline())
        self.assertEqual(self.summary("t")[self.name]["bios"], 7)

        self.call(*self.fio("--rw=randread", "--iodepth=16", "--norandommap", "--io_size=2000000k"))
        self.call("dd", "if=/dev/zero", f"of={self.device}", "count=1", "bs=4k", "oflag=direct")
        recorder.terminate()
        self.assertEqual(recorder.wait(), 0)
        last = max(os.listdir(), key=os.path.getmtime)
        self.assertLessEqual(len(os.listdir()), 3)
        self.assertIn(os.path.getsize(last), range(1 << 19, 1 << 20))
        self.assertEqual(self.summary(last)[self.name]["classes"]["write"]["bios"], 1)
        self.assertEqual(self.report("info", last)["events"], self.report("info", "--verify", last)["events"])

    def test_a_request_to_save_while_starting_is_kept(self):
        with subprocess.Popen([harness.program("record"), self.device, "--flight", "1M", "-w", "2", "-o", "t"],
                              stderr=subprocess.DEVNULL) as recorder:
            while recorder.poll() is None and "bpf" not in self.call("ls", "-l", f"/proc/{recorder.pid}/fd", status=None).stdout:
                pass
            recorder.send_signal(signal.SIGUSR1)
        self.assertEqual((recorder.returncode, sorted(os.listdir())), (0, ["t-2.blktape", "t.blktape"]))

    def test_a_trace_on_a_traced_disk_does_not_feed_itself(self):
        self.mount_ext4()
        self.assertIn("which is being recorded", self.record(self.device, "-D", "mnt", "--file-min", "0", "-w", "2").stderr)
        info = self.report("info", f"mnt/{self.name}")
        self.assertNotRegex(self.parse("--all", f"mnt/{self.name}").stdout, r" f +N ")
        self.assertLess(info["other_events"], 20)
        self.assertLess(info["events"], 100)

    def test_files_belong_to_who_ran_sudo_and_follow_no_link(self):
        Path("precious").write_text("kept")
        os.symlink("precious", "t.blktape.host")
        self.record(self.device, "-o", "t", "-w", "0.01", status=1)
        self.record(self.device, "-o", "t", "-w", "0.01", "--force", env=dict(os.environ, SUDO_UID="1234", SUDO_GID="1234"))
        self.assertEqual(Path("precious").read_text(), "kept")
        self.assertEqual({(path.lstat().st_uid, path.lstat().st_mode) for path in Path().glob("t.*")}, {(1234, 0o100600)})

    def test_two_capabilities_are_enough(self):
        os.chmod(".", 0o777)
        with self.program_for_anyone("record") as program:
            recorder = subprocess.Popen(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=+bpf,+perfmon",
                                         "--ambient-caps=+bpf,+perfmon", program, self.device], stderr=subprocess.PIPE)
            self.assertTrue(any(b"recording loop" in line for line in recorder.stderr))
        self.call(*self.reads(5))
        recorder.terminate()
        recorder.communicate()
        self.assertEqual(self.summary(self.name)[self.name]["bios"], 5)
