"""Live reports, and the terminal view of the tasks in tmux."""
import os
import select
import signal
import subprocess
import time
from pathlib import Path

import harness
from live.loop import LiveCase

NOBODY = dict(user=65534, group=65534, extra_groups=[])


class Watching(LiveCase):
    def watch(self, *words):
        watcher = subprocess.Popen([harness.program("analyze"), *words, "--live", "--dev", self.device], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        self.addCleanup(watcher.communicate)
        self.addCleanup(watcher.terminate)
        return watcher

    def read_until(self, watcher, text):
        seen = b""
        while text not in seen:
            self.assertTrue(select.select([watcher.stdout], [], [], 15)[0], seen)
            seen += watcher.stdout.read(4096) or self.fail(seen)
        return seen

    def test_rows_come_while_the_disk_is_idle_again(self):
        for words, heading in ((["snoop"], b"TIME"), (["ios"], b"TIME"), (["top", "0.2"], b"loadavg")):
            watcher = self.watch(*words)
            self.read_until(watcher, heading)
            self.call(*self.reads(1))
            self.read_until(watcher, b" dd ")
            watcher.send_signal(signal.SIGINT)
            watcher.stdout.read()
            self.assertEqual(watcher.wait(), 0)

    def test_slower(self):
        self.mount_ext4()
        watcher = self.watch("slower", "0")
        self.read_until(watcher, b"FILENAME")
        self.call("dd", "if=/dev/zero", "of=mnt/live", "count=1", "conv=fsync")
        self.read_until(watcher, b"mnt/live")

    def test_a_count_ends_it(self):
        self.assertEqual(self.analyze("top", "0.2", "3", "--live", "--dev", self.device).stdout.count("loadavg"), 3)

    def test_tasks_need_no_root_and_keep_secrets(self):
        os.chmod(".", 0o777)
        with self.program_for_anyone("record") as recorder:
            said = self.call(recorder, "--tasks=0.1", "-o", "plain", "--", "sleep", "0.4567", **NOBODY).stderr
            self.call(recorder, "--tasks=0.1", "--task-cmdline", "-o", "full", "--", "sleep", "0.4567", **NOBODY)
            self.call(recorder, "--tasks", "--task-backend", "bpf", "-w", "1", status=1, **NOBODY)
        self.assertIn("sampling tasks from /proc", said)
        self.convert("--redact", "-o", "clean", "full")
        self.assertEqual(["sleep 0.4567" in self.analyze("tasks", "--cmdline", trace).stdout for trace in ("plain", "full", "clean")], [False, True, False])
        self.assertNotIn("nobody", self.analyze("tasks", "clean").stdout)
        result = self.report("tasks", "--user", "nobody", "--comm", "sleep", "--iterations", "2", "plain")
        self.assertEqual((result["backend"], [sample["shown"] for sample in result["samples"]]), ("procfs-top", [1, 1]))

    def test_a_task_has_its_io_beside_it(self):
        self.record(self.device, "--tasks=0.5", "--", *self.fio("--thread", "--rw=randread", "--rate_iops=200", "--time_based", "--runtime=2"))
        first = self.report("tasks", "--sort", "io", self.name)["samples"][3]["tasks"][0]
        self.assertEqual(first["comm"], "fio")
        self.assertAlmostEqual(first["read_bytes_per_second"], 200 * 4096, delta=40 * 4096)


class Terminal(LiveCase):
    def setUp(self):
        super().setUp()
        harness.need("tmux")
        self.victim = subprocess.Popen(["threads", "2", "0"], executable=harness.BUILD / "tests/guest/threads",
                                       stdout=subprocess.DEVNULL)
        self.addCleanup(self.victim.wait)
        self.addCleanup(self.victim.kill)

    def tmux(self, *words, **options):
        return self.call("tmux", "-S", self.folder / "socket", "-f", "/dev/null", *words, **options).stdout

    def open_view(self, *words):
        self.addCleanup(self.tmux, "kill-server", status=None)
        self.tmux("new-session", "-d", "-x", "120", "-y", "30", "-e", f"XDG_CONFIG_HOME={self.folder}/config",
                  " ".join([harness.program("analyze"), "tasks", *words, "; echo ended with $?; sleep 100"]))
        self.see("COMMAND")

    def see(self, text, *keys, present=True):
        if keys:
            self.tmux("send-keys", *keys)
        for _ in range(150):
            screen = self.tmux("capture-pane", "-p")
            if (text in screen) == present:
                return screen
            time.sleep(0.1)
        self.fail(f"{text!r} after {keys}:\n{screen}")

    def test_a_trace(self):
        self.record("--no-block", "--tasks=0.2", "--task-cmdline", "-o", "t", "-w", "1.3")
        self.open_view("t")
        self.see("(0.2 s)")
        self.see("(0.4 s)", "Right")
        self.see("(0.0 s)", "Left", "Left")
        self.see("(1.0 s)", "g", "1", "Enter")
        self.assertIn("(1.2 s)", self.see("The trace ends", "Space"))
        self.see(" 1 shown", "p", str(self.victim.pid), "Enter")
        self.see(" 3 shown", "H")
        self.see("threads 2 0", "c")
        self.see("- - threads", "t")
        self.see(f"of process {self.victim.pid}", "Enter")
        self.see("next sort key", "x", "h")
        self.see("cpu0", "x", "1")
        self.see("USER", "f", "b", "Enter", present=False)
        self.see(" 0 shown", "/", "no such name", "Enter")
        self.see("Only a task of a live view", "k")
        self.tmux("resize-window", "-x", "40", "-y", "8")
        self.assertEqual(len(self.see("sort mem", "s").splitlines()), 8)
        self.tmux("resize-window", "-x", "120", "-y", "30")
        self.see("COMMAND")
        self.see("ended with 0", "q")
        self.tmux("kill-server")
        self.assertIn("threads = 1", Path("config/blktape/tasks.conf").read_text())
        time.sleep(0.3)
        self.open_view("t")
        self.assertNotIn("USER", self.see("sort mem"))

    def test_live_actions_need_yes(self):
        self.open_view("--live", "--dev", self.device, "--interval", "0.2", "--pid", str(self.victim.pid))
        self.see(" 1 shown")
        self.see("Done", "r", "5", "Enter", "YES", "Enter")
        self.assertEqual(os.getpriority(os.PRIO_PROCESS, self.victim.pid), 5)
        self.see("Nothing was done", "k", "Enter", "yes", "Enter")
        self.assertIsNone(self.victim.poll())
        self.see("Type YES", "k", "KILL", "Enter")
        self.see("Done", "YES", "Enter")
        self.assertEqual(self.victim.wait(10), -signal.SIGKILL)
        self.see("ended with 0", "q")

    def test_a_task_that_has_ended_is_left_alone(self):
        self.open_view("--live", "--dev", self.device, "--pid", str(self.victim.pid))
        self.see("Type YES", "k", "Enter")
        self.victim.kill()
        self.victim.wait()
        self.see("That task has ended", "YES", "Enter")
