"""The recorder on this machine's kernel."""
import os
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import harness
from live.loop import LiveCase

NOBODY = dict(user=65534, group=65534, extra_groups=[])


class Recording(LiveCase):
    def test_full_rate_equals_diskstats_and_blkparse(self):
        harness.need("blkparse")
        before = self.diskstats()
        self.record("-d", self.device, "--", *self.fio("--rw=randrw", "--iodepth=32", "--numjobs=2", "--time_based", "--runtime=2"))
        counted = [after - earlier for after, earlier in zip(self.diskstats(), before)]

        info = self.report("info", "--verify", self.name)
        unseen = info["lost_unseen"]  # 0, unless a hardened kernel hides some tasks from BPF
        self.assertEqual((info["lost"], info["complete"], info["late"]), (unseen, True, 0))
        self.assertLess(unseen, info["events"] / 1000)
        self.assertLessEqual(info["bytes"] / info["events"], 3.5)
        device = self.summary(self.name)[self.name]
        read, write = device["classes"]["read"], device["classes"]["write"]
        self.assertEqual([read["bios"], write["bios"]], counted[::2])
        self.assertEqual((device["requests"] + unseen, device["bytes"] // 512 + 8 * unseen), (sum(counted[::2]), sum(counted[1::2])))
        self.assertEqual((device["unmatched"], device["clipped"]), (unseen, 0))

        self.convert("--to", "blktrace", "--split", "-o", "classic/", self.name)
        self.call("bash", "-c", 'cmp <(blkparse -i "classic/$1" | grep -v ^Input) <("$2" "$1" | grep -v ^Input)',
                  "-", self.name, harness.program("parse"))

    def test_flushes_hide_no_unseen_completion(self):
        self.mount_ext4()
        self.record(self.device, "--", "sh", "-c", "fio --output=/dev/null --name=job --directory=mnt --size=16m --rw=write --fsync=1; sync -f mnt")
        info = self.report("info", self.name)
        self.assertLessEqual(bool(self.summary(self.name)[self.name]["unmatched"]), bool(info["lost"]))
        self.assertLess(info["lost"], info["events"] / 100)

    def test_recorded_plus_lost_is_what_happened(self):
        recorder = self.start_recorder("-d", self.device, "-a", "issue", "-a", "complete", "-b", "16", "-n", "1")
        self.call(*self.reads(20))
        time.sleep(0.6)
        recorder.send_signal(signal.SIGSTOP)
        self.call(*self.reads(3000))
        recorder.send_signal(signal.SIGCONT)
        recorder.terminate()
        self.assertIn(b"events were lost", recorder.stderr.read())
        self.assertEqual(recorder.wait(), 0)

        info = self.report("info", self.name)
        self.assertGreater(info["lost"], 5000)
        self.assertEqual(info["events"] + info["lost"], 2 * 3020)
        self.assertIn("has lost", self.analyze(self.name).stdout)
        self.assertIn("has lost", self.parse(self.name).stderr)

    def test_devices_are_named_as_in_the_filters(self):
        other = Path(self.make_device()).name
        number = Path(f"/sys/block/{self.name}/dev").read_text().strip()
        self.record("-q", "-o", "t", "-d", f"{number}, {other.upper()}", "--", "true")
        self.assertEqual([device["name"] for device in self.report("info", "t")["devices"]], [self.name, other])
        for words, status, advice in ((["--stacks", "user"], 1, "--stacks takes"), (["--tasks", "0.5"], 1, "--tasks takes"),
                                      (["true"], 1, "goes after --"), (["-d", ""], 2, "takes a device")):
            self.assertIn(advice, self.record(self.device, "-w", "1", *words, status=status).stderr)

    def test_signals_finish_the_files(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            recorder = self.start_recorder(self.device, "-o", number.name)
            self.call(*self.reads(5))
            recorder.send_signal(number)
            self.assertRegex(recorder.stderr.read().decode(), r"CPU \d+ +[\d,]+ events +[\d,]+ bytes")
            self.assertEqual(recorder.wait(), 0)
            self.assertEqual(self.summary(number.name)[self.name]["bios"], 5)

    def test_a_killed_recorder_leaves_a_readable_trace(self):
        recorder = self.start_recorder(self.device)
        self.call(*self.reads(5))
        time.sleep(1.5)
        recorder.kill()
        recorder.wait()
        self.assertEqual(self.summary(self.name, status=3)[self.name]["q2c"]["count"], 5)

    def test_a_pipe_is_listed_while_it_is_recorded(self):
        recorder = self.start_recorder(self.device, "-o", "-", stdout=subprocess.PIPE)
        with subprocess.Popen([harness.program("parse"), "-"], stdin=recorder.stdout, stdout=subprocess.PIPE) as lister:
            self.call(*self.reads(1))
            arrived = select.select([lister.stdout], [], [], 10)[0]
            recorder.terminate()
            self.assertTrue(arrived)
            self.assertIn(b"Q   R 0 + 8 [dd]", lister.stdout.read().replace(b"RS", b" R"))
        self.assertEqual(lister.returncode, 0)

    def test_only_the_chosen_devices(self):
        second, third = self.make_device(1 << 20), self.make_device(1 << 20)
        Path("list").write_bytes(b"\xef\xbb\xbf\r\n  " + second.encode() + b" \r\n\r\n")
        script = "; ".join(" ".join(self.reads(count, device)) for count, device in ((3, self.device), (4, second), (5, third)))
        self.record("-d", self.name, "-I", "list", "-D", "new", "--", "sh", "-c", script)
        self.assertEqual({name: device["bios"] for name, device in self.summary(f"new/{os.uname().nodename}").items()},
                         {self.name: 3, Path(second).name: 4})

    def test_threads_belong_to_their_process(self):
        recorder = self.start_recorder(self.device)
        with subprocess.Popen(self.fio("--thread", "--numjobs=2", "--rw=randread", "--number_ios=10")) as fio:
            pass
        recorder.terminate()
        recorder.wait()
        self.assertEqual(self.summary(self.name, "--pid", fio.pid)[self.name]["bios"], 20)
        self.assertEqual(len(set(self.parse("-q", "-a", "queue", "-f", "%p\n", self.name).stdout.split("Input")[0].split())
                             - {str(fio.pid)}), 2)

    def test_stopwatch_and_one_file(self):
        self.record(self.device, "-w", "0.2", "-o", "one.blktape")
        self.assertEqual(os.listdir(), ["one.blktape"])
        self.assertEqual(os.stat("one.blktape").st_mode & 0o777, 0o600)
        self.assertGreaterEqual(self.report("info", "one")["duration_ns"], 200_000_000)


class Refusals(LiveCase):
    def assert_refused(self, done, cause):
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        self.assertIn(cause, done.stderr)

    def test_an_existing_trace_is_kept(self):
        self.record(self.device, "-w", "0.01")
        Path(f"{self.name}.blktape.999").write_text("from a larger machine")
        kept = {path: path.read_bytes() for path in Path().iterdir()}
        self.assert_refused(self.record(self.device, "-w", "0.01", status=1), "--force")
        self.assert_refused(self.record(self.device, "--force", "--", "no-such-command", status=1), "no-such-command")
        self.assertEqual(kept, {path: path.read_bytes() for path in Path().iterdir()})
        self.record(self.device, "-w", "0.01", "--force")
        self.assertTrue(self.report("info", self.name)["complete"])
        self.assertEqual(Path(f"{self.name}.blktape.999").read_text(), "from a larger machine")

    def test_an_unknown_device(self):
        self.assert_refused(self.record("-d", "/dev/nonesuch", status=1), "no such block device")
        self.assert_refused(self.record("-d", "/dev/null", status=1), "not a block device")
        self.assertEqual(os.listdir(), [])

    def test_without_root(self):
        shutil.copy(harness.program("record"), "recorder")
        os.chmod(".", 0o755)
        self.assert_refused(self.call("./recorder", self.device, "-w", "1", status=1, **NOBODY), "cannot write to the folder")
        os.chmod(".", 0o777)
        self.assert_refused(self.call("./recorder", self.device, "-w", "1", status=1, **NOBODY), "needs root")
        self.assertEqual(os.listdir(), ["recorder"])

    def test_without_btf(self):
        hidden = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
        self.assert_refused(self.call("unshare", "-m", "sh", "-c", hidden, "-", harness.program("record"),
                                      self.device, "-w", "1", status=1), "CONFIG_DEBUG_INFO_BTF")

    def test_network_flags_show_the_pipe(self):
        for flags in (["-l"], ["-h", "server"], ["--port=8462"]):
            self.assertIn("ssh HOST", self.record(*flags, status=2).stderr)
