"""Scratch loop devices, and a recorder that runs beside the test."""
import os
import subprocess
import unittest
from pathlib import Path

import harness


class LiveCase(harness.Case):
    def setUp(self):
        if os.geteuid():
            raise unittest.SkipTest("recording needs root")
        if not Path("/sys/kernel/btf/vmlinux").exists():
            raise unittest.SkipTest("this kernel has no BTF")
        harness.need("losetup", "fio")
        super().setUp()
        self.device = self.make_device()
        self.name = Path(self.device).name

    def make_device(self, size=1 << 30):
        """Its backing is in memory, so that the machine's own disks see none of the load."""
        backing = os.memfd_create("blktape-test")
        self.addCleanup(os.close, backing)
        os.ftruncate(backing, size)
        made = self.call("losetup", "--find", "--show", f"/proc/{os.getpid()}/fd/{backing}", status=None)
        if made.returncode:
            raise unittest.SkipTest(f"no loop device: {made.stderr.strip()}")
        device = made.stdout.strip()
        self.addCleanup(self.call, "losetup", "-d", device)
        if Path("/run/udev/control").exists():
            self.call("udevadm", "settle")
        return device

    def mount(self, *words, at="mnt"):
        os.mkdir(at)
        self.call("mount", *words, at)
        self.addCleanup(self.unmount, at)
        return self.folder.resolve() / at

    def unmount(self, at):
        if os.path.ismount(self.folder / at):
            self.call("umount", self.folder / at)

    def mount_ext4(self):
        harness.need("mkfs.ext4")
        self.call("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", self.device, "256m")
        return self.mount(self.device)

    def record(self, *words, **options):
        return self.call(harness.program("record"), *words, **options)

    def start_recorder(self, *words, **options):
        recorder = subprocess.Popen([harness.program("record"), *map(str, words)], stderr=subprocess.PIPE, **options)
        self.addCleanup(recorder.communicate)
        self.addCleanup(recorder.kill)
        for line in recorder.stderr:
            if line.startswith(b"blktape-record: recording"):
                return recorder
        self.fail("the recorder did not start")

    def fio(self, *words):
        return ["fio", "--output=/dev/null", "--name=job", f"--filename={self.device}", "--direct=1",
                "--ioengine=libaio", *words]

    def reads(self, count, device=None):
        return ["dd", f"if={device or self.device}", "of=/dev/null", "bs=4k", f"count={count}", "iflag=direct", "status=none"]

    def diskstats(self):
        for line in Path("/proc/diskstats").read_text().splitlines():
            fields = line.split()
            if fields[2] == self.name:
                return [int(fields[at]) for at in (3, 5, 7, 9)]
