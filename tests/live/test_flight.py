"""A recorder that is left on: every incident is saved, whatever its output does, and nothing else is one."""
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import harness
import prometheus
from live.loop import LiveCase

# All that a busy, healthy host does and that looks like trouble.
HEALTHY = """
import mmap, os, signal, socket, subprocess, threading, time
def idle(work, *words):
    threading.Thread(target=work, args=words, daemon=True).start()
data = os.open("mnt/data", os.O_RDWR)
ours, theirs = socket.socketpair()
idle(os.sendfile, ours.fileno(), data, 0, 1 << 22)
idle(os.splice, os.pipe()[0], os.open("mnt/sink", os.O_WRONLY | os.O_CREAT), 1)
os.mkfifo("mnt/fifo")
subprocess.Popen(["timeout", "1.2", "cat", "mnt/fifo"])
slow, reader = socket.socketpair()
idle(os.sendfile, slow.fileno(), data, 0, 1 << 20)
try:
    os.posix_fallocate(os.open("mnt/huge", os.O_WRONLY | os.O_CREAT), 0, 1 << 40)
except OSError:
    os.truncate("mnt/huge", 0)
for step in range(25):
    os.pwrite(data, b"x", 0)
    os.fsync(data)
    time.sleep(0.1)
    if step == 15:
        reader.recv(1 << 20, socket.MSG_WAITALL)
os.kill(os.getppid(), signal.SIGTERM)
time.sleep(0.5)
"""


class Flight(LiveCase):
    def flood(self, reads):
        self.call(*self.fio("--rw=randread", "--iodepth=16", "--norandommap", f"--io_size={4 * reads}k"))

    def mount_another(self, at):
        device = self.make_device()
        self.call("mkfs.ext4", "-q", device, "64m")
        return self.mount(device, at=at)

    @contextlib.contextmanager
    def frozen(self, folder):
        self.call("fsfreeze", "-f", folder)
        try:
            yield
        finally:
            self.call("fsfreeze", "-u", folder)

    def make_stalling_disk(self):
        """Its writes wait while the filesystem below it is frozen."""
        self.mount_another("below")
        self.call("truncate", "-s", "8m", "below/disk")
        disk = self.call("losetup", "--find", "--show", "below/disk").stdout.strip()
        self.addCleanup(self.call, "losetup", "-d", disk)
        return disk

    def stall(self, disk, sector, meanwhile):
        with self.frozen("below"):
            writer = subprocess.Popen(["dd", "if=/dev/zero", f"of={disk}", "bs=512", f"seek={sector}", "count=1", "oflag=direct", "status=none"])
            meanwhile()
        writer.wait()

    def stalls_in(self, disk, saves):
        return {row["sector"] for save in saves for row in self.report("snoop", "--dev", disk, save)["requests"] if (row["latency_ns"] or 0) > 2e8}

    def stop(self, recorder):
        recorder.terminate()
        said = recorder.stderr.read().decode()
        self.assertEqual(recorder.wait(), 0, said)
        return said

    def test_every_stall_is_in_some_save(self):
        disk = self.make_stalling_disk()
        recorder = self.start_recorder(self.device, disk, "--no-files", "--flight", "1M", "--trigger", "200", "-o", "t")
        for sector in range(1, 5):
            self.stall(disk, sector, lambda: time.sleep(0.4))
            self.flood(200_000 * (sector % 2))
        # The buffer turns over while this one lasts.
        self.stall(disk, 5, lambda: (time.sleep(0.4), self.flood(120_000)))
        self.flood(250_000)
        self.stop(recorder)
        saves = sorted(Path().glob("t*.blktape"))
        self.assertEqual(self.stalls_in(disk, saves), {1, 2, 3, 4, 5})
        # The last stall may get a second save for its end, and so may the flood if the host pauses. One more is made at the stop.
        self.assertLessEqual(len(saves), 7 + 2 * len(self.stalls_in(self.device, saves)))

    def test_a_hang_triggers_once_while_it_lasts(self):
        disk = self.make_stalling_disk()
        recorder = self.start_recorder(disk, "--no-files", "--flight", "1M", "--trigger", "200", "-o", "t")
        self.call(*self.reads(1, disk))
        with self.frozen("below"):
            writer = subprocess.Popen(["dd", "if=/dev/zero", f"of={disk}", "bs=512", "count=1", "oflag=direct", "status=none"])
            self.assertIn(b"has waited for", recorder.stderr.readline())
            self.assertIn(b"saved", recorder.stderr.readline())
        writer.wait()

    def test_a_stall_outlasts_a_full_disk(self):
        disk = self.make_stalling_disk()
        self.mount("-t", "tmpfs", "-o", "size=8m", "none", at="out")
        recorder = self.start_recorder(self.device, disk, "--no-files", "--flight", "1M", "--keep-saves", "4M", "--trigger", "200", "-D", "out", "-o", "t")
        recorder.send_signal(signal.SIGUSR1)
        self.assertIn(b"saved", recorder.stderr.readline())
        self.call("dd", "if=/dev/zero", "of=out/filler", status=1)
        for sector in (1, 2):
            self.stall(disk, sector, lambda: time.sleep(0.4))
            self.flood(250_000)
        self.assertEqual(sorted(name for name in os.listdir("out") if name[0] != "."), ["filler", "t.blktape"])
        os.remove("out/filler")
        self.assertIn("No space left on device; the save stays in memory", self.stop(recorder))
        self.assertEqual(self.stalls_in(disk, Path("out").glob("*.blktape")), {1, 2})

    def test_a_frozen_output_holds_up_no_ring(self):
        self.mount_another("out")
        for mode in (["--keep", "4M"], ["--flight", "2M", "--trigger", "1us"]):
            with open("out/log", "w+") as log:
                recorder = subprocess.Popen([harness.program("record"), self.device, "--no-files", *mode, "-D", "out", "-o", mode[0][2:]], stderr=log)
                self.addCleanup(recorder.kill)
                while recorder.poll() is None and "recording" not in Path("out/log").read_text():
                    time.sleep(0.05)
                with self.frozen("out"):
                    self.call(*self.fio("--rw=randread", "--iodepth=16", "--norandommap", "--io_size=600000k", "--rate_iops=60000"))
                recorder.terminate()
                self.assertEqual(recorder.wait(), 0)
            self.assertIn("Lost: 0 to ring overflows", Path("out/log").read_text())

    def test_saves_count_each_io_once(self):
        recorder = self.start_recorder(self.device, "--no-files", "--flight", "1M", "-o", "t")
        for count in (100, 20):
            self.call(*self.reads(count))
            recorder.send_signal(signal.SIGUSR1)
            self.assertIn(b"saved", recorder.stderr.readline())
        self.call(*self.reads(3))
        self.assertEqual(self.summary(".")[self.name]["bios"], 120)
        self.assertEqual(len(self.report("ios", "t-2.blktape", "t.blktape")["ios"]), 120)
        self.flood(250_000)
        self.stop(recorder)
        self.assertIn("None of these saves holds", self.analyze(".").stdout)
        self.assertEqual(self.summary(".")[self.name]["bios"], 120 + self.summary("t-3.blktape")[self.name]["bios"])

    def test_force_spares_what_is_not_of_the_set(self):
        self.record(self.device, "-w", "0.01", "-o", "t")
        self.record(self.device, "-w", "0.01", "-o", "other")
        os.rename("other.blktape.0", "t.blktape.4000")
        self.convert("-o", "t.blktape.2026", "t.blktape.host", status=3)
        self.record(self.device, "-w", "0.01", "-o", "t", "--force")
        self.assertTrue(os.path.exists("t.blktape.2026") and os.path.exists("t.blktape.4000"))
        Path("t.blktape.0").write_text("notes")
        self.assertIn("is in the way", self.record(self.device, "-w", "0.01", "-o", "t", "--force", status=1).stderr)
        self.assertTrue(os.path.exists("t.blktape.host"))

    def test_a_healthy_host_raises_no_alarm(self):
        folder = self.mount_ext4()
        self.call("dd", "if=/dev/zero", "of=mnt/data", "bs=1M", "count=4", "oflag=direct")
        said = self.record("-d", folder, "--flight", "4M", "--trigger", "1000", "--trigger-errors", "--metrics", "new/m.prom", "-o", "t", "--",
                           sys.executable, "-c", HEALTHY).stderr
        self.assertNotIn("triggered", said)
        self.assertEqual([text for text in self.report("summary", "t")["troubles"] if "does not tell on which device" not in text], [])
        self.assertIn("peer", [row["reason"] for row in self.report("waits", "t")["rows"]])
        self.assertIn("blktape_file_errors_total", Path("new/m.prom").read_text())

        # Each tenth of a second stands for a minute.
        steps = [dict(re.findall(r"(?m)^(blktape_.*) (\S+)$", step)) for step in self.analyze("metrics", "0.1", "t").stdout.split("\n\n")]
        series = {name: " ".join(step.get(name, "_") for step in steps) for name in steps[-1] if self.name in name}
        self.assertIn(f'blktape_oldest_stuck_seconds{{device="{self.name}"}}', series)
        self.assertEqual({value for name, values in series.items() if "stuck" in name for value in values.split()} - {"_"}, {"0.000"})
        for minute in (6, 12, len(steps) - 1):
            prometheus.assert_firing(self, [], series, f"{minute}m")

    def test_a_late_collection_is_no_latency(self):
        folder = self.mount_ext4()
        self.call("dd", "if=/dev/zero", "of=mnt/data", "bs=1M", "count=1", "oflag=direct", "conv=fsync")
        for when in ("at-once", "late"):
            self.record("-d", folder, "--file-min", "0", "-o", when, "--", harness.BUILD / "tests/guest/collect_late", "mnt/data", when)
            rows = [json.loads(line) for line in self.analyze("slower", "0", "--jsonl", when).stdout.splitlines()]
            latencies = {row["operation"]: row["latency_ns"] for row in rows if row["async"]}
            self.assertEqual(sorted(latencies), ["fsync", "read", "write"])
            self.assertLess(max(latency or 0 for latency in latencies.values()), 2e8, latencies)
            self.assertTrue(when == "late" or all(latencies.values()), latencies)

    def test_a_limit_of_either_cgroup_version_keeps_its_owner(self):
        folder = self.mount_ext4()
        self.call("dd", "if=/dev/zero", "of=mnt/data", "bs=1M", "count=1", "oflag=direct")
        number = Path(f"/sys/block/{self.name}/dev").read_text().strip()
        is_v1 = os.path.ismount("/sys/fs/cgroup/blkio")
        group = Path("/sys/fs/cgroup/blkio" if is_v1 else "/sys/fs/cgroup") / f"blktape-test-{os.getpid()}"
        setting, value = ("blkio.throttle.read_iops_device", f"{number} 20") if is_v1 else ("io.max", f"{number} riops=20")
        group.mkdir()
        self.addCleanup(group.rmdir)
        if not (group / setting).exists():
            self.skipTest("the I/O controller is not enabled")
        (group / setting).write_text(value)
        self.record("-d", folder, "-o", "t", "--", "sh", "-c", f'echo $$ >{group}/cgroup.procs; exec "$@"', "-", *self.reads(20, "mnt/data"))
        self.assertEqual({(io["comm"], io["cgroup"]) for io in self.report("ios", "--file", "data", "t")["ios"]}, {("dd", f"/{group.name}")})
        self.assertEqual(self.report("why", "t")["causes"][0]["limit"], f"{setting} of /{group.name} is {value}")
        self.assertNotIn("writeback", self.analyze("top", "--op", "read", "t").stdout + self.analyze("html", "--json", "--op", "read", "t").stdout)

    def test_a_path_is_found_among_thousands_of_mounts(self):
        folder = self.mount_ext4()
        self.mount("-t", "tmpfs", "none", at="pods")
        self.addCleanup(self.call, "umount", "-l", "pods")
        os.mkdir("mnt/inner")
        self.call(sys.executable, "-c", "import ctypes, os\nfor pod in range(3000):\n os.mkdir(f'pods/{pod}')\n"
                                        " assert not ctypes.CDLL(None).mount(b'mnt/inner', b'pods/%d' % pod, None, ctypes.c_ulong(4096), None)")
        self.record("-d", folder, "--file-min", "0", "-o", "t", "--", "sh", "-c",
                    "for n in 1 2 3; do umount pods/$n; sleep 0.05; mount --bind mnt/inner pods/$n; echo >pods/$n/f$n; rm pods/$n/f$n; done; sleep 0.2")
        self.assertEqual([row["file"] for row in self.report("slower", "0", "t")["operations"] if row["operation"] == "unlink"],
                         [f"{folder}/inner/f{number}" for number in (1, 2, 3)])
