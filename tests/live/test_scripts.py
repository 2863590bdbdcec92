"""blktrace's companions, run unchanged through our links, and the recorder's small habits."""
import os
import pty
import shlex
import sys
from pathlib import Path

import harness
from live.loop import LiveCase


class Links(LiveCase):
    def through_links(self, *command, **options):
        return self.call(*command, env={**os.environ, "PATH": f"{harness.BUILD}/lib/blktape:{os.environ['PATH']}"}, **options)

    def while_reading(self, command, count):
        """Reads once the recorder has begun, and then ends that."""
        return self.through_links("bash", "-c", f"""rm -f log; set -m; {command} 2>log & job=$!
            until grep -qs recording log; do kill -0 $job || exit; sleep 0.05; done
            {shlex.join(self.reads(count))}
            pkill -TERM -g $job -x blktrace; wait $job""").stdout

    def test_blktrace_writes_classic_files_and_overwrites(self):
        for words, base in (("", self.name), ("-D dir -o named", "dir/named")):
            for count in (7, 0, 3):
                self.while_reading(f"blktrace -d {self.device} {words}", count)
                self.assertEqual(self.peer("blkparse", "-q", "-f", "%a %C\n", "-i", base, status=None).count("Q dd"), count)

    def test_btrace(self):
        harness.need("btrace")
        # Debian's has the programs' full paths in it.
        mounts = "".join(f"mount --bind {harness.program(ours)} $(which -a {theirs} | tail -1); " for ours, theirs in (("record", "blktrace"), ("parse", "blkparse")))
        command = f"{mounts} PATH=$PATH:{harness.BUILD}/bin btrace -r /sys/kernel/debug {self.device}"
        self.assertEqual(self.while_reading(f"unshare --mount sh -ec {shlex.quote(command)}", 5).count(" Q "), 5)

    def test_iowatcher_and_the_data_of_bno_plot(self):
        harness.need("iowatcher", "mpstat")
        self.record(self.device, "-o", "native", "--", *self.reads(50))
        self.through_links("iowatcher", "-t", "native", "-o", "native.svg")
        self.through_links("iowatcher", "-d", self.device, "-t", "own", "-o", "own.svg", "-p", "sh", "-c",
                           f"for turn in 1 2 3 4 5 6; do sleep 0.5; {shlex.join(self.reads(50))}; done")
        for picture in ("native.svg", "own.svg"):
            self.assertIn("Device IO", Path(picture).read_text())

        self.through_links("btt", "-i", "native.dump", "-B", "blocks")
        self.assertEqual(len(next(Path().glob("blocks_*_r.dat")).read_text().splitlines()), 50)


class Habits(LiveCase):
    def test_a_device_list_with_comments(self):
        Path("list").write_text(f"# the disks\r\n{self.device}  # scratch\r\n\r\n")
        self.record("-I", "list", "-o", "t", "--", *self.reads(2))
        self.assertEqual(self.summary("t")[self.name]["kernel_bytes"], 8192)

    def test_quiet_on_a_terminal(self):
        ours, theirs = pty.openpty()
        self.call("sh", "-c", f"{harness.program('record')} -q --no-files -d {self.device} -w 0.6 2>&1; echo end", stdout=theirs)
        self.assertEqual(os.read(ours, 1000), b"end\r\n")
        os.close(ours)
        os.close(theirs)

    def test_a_flight_recorder_that_cannot_start_a_thread_says_so(self):
        done = self.call("prlimit", f"--stack={1 << 40}", f"--as={1 << 32}", harness.program("record"), self.device, "--flight", "4M",
                         "-o", "t", "--", *self.reads(2), status=1)
        self.assertIn("cannot start a thread", done.stderr)

    def test_task_rates_in_a_pid_namespace_are_not_zero(self):
        done = self.call("unshare", "--pid", "--fork", "--mount-proc", harness.program("record"), self.device, "-o", "t", "-w", "0.5",
                         "--tasks=0.1", "--task-backend", "procfs")
        self.assertIn("not recording the I/O rates of tasks", done.stderr)
        self.assertRegex(self.analyze("tasks", "--json", "t").stdout, r'"read_bytes_per_second": ?null')

    def synced(self, script):
        self.record(self.device, "-o", "t", "--", "sh", "-ec", script)
        return [call["file"] for call in self.report("slower", "0", "--op", "fsync", "t")["operations"]]

    def test_a_renamed_folder(self):
        mount = self.mount_ext4()
        self.assertEqual(self.synced("mkdir -p mnt/old/deep; touch mnt/old/deep/f; sync mnt/old/deep/f; mv mnt/old mnt/new; sync mnt/new/deep/f"),
                         [f"{mount}/old/deep/f", f"{mount}/new/deep/f"])

    def test_a_filesystem_that_moves_to_another_namespace(self):
        self.call("mkfs.ext4", "-q", self.device, "32m")
        await_listed = lambda text: f"for _ in $(seq -s ' ' 100); do {harness.program('parse')} --all t 2>/dev/null | grep -q {text} && break; sleep 0.1; done"
        files = self.synced(f"""mkdir a b; mount {self.device} a; touch a/public; sync a/public; {await_listed('public')}
            umount a; {await_listed('unmounted')}
            unshare --mount sh -ec "mount {self.device} b; touch b/private
                {shlex.quote(sys.executable)} -c 'import os, sys; os.fsync(os.open(sys.argv[1], 0)); os.system(sys.argv[2])' b/private \\"{await_listed('private')}\\"" """)
        self.assertEqual(files, [f"{self.folder.resolve()}/a/public", f"{self.folder.resolve()}/b/private"])

    def test_a_program_with_millions_of_symbols(self):
        harness.need("cc", "time")
        names = (f"_ZN4some9namespace24AClassWithALongEnoughName{at * 2654435761 % (1 << 32):x}E6methodEv" for at in range(1_500_000))
        Path("many.s").write_text("".join(f".type {name},@function\n{name}: nop\n.size {name},1\n" for name in names) + '.section .note.GNU-stack,""\n')
        Path("main.c").write_text("""
            #include <fcntl.h>
            #include <unistd.h>
            int main(int count, char **words) { char block[512]; return pread(open(words[1], O_RDONLY), block, 512, 1 << 29) < 0 || sleep(2); }""")
        self.call("cc", "-static", "-Wl,--build-id", "-o", "many", "main.c", "many.s")
        peaks = [int(self.call("time", "-f", "%M", harness.program("record"), "-q", "--force", "--no-files", stacks, "-o", "t", self.device,
                               "--", "./many", self.device).stderr.split()[-1]) for stacks in ("--stacks", "--stacks=user")]
        self.assertLess(peaks[1] - peaks[0], 128 << 10, peaks)
        self.assertRegex(self.analyze("stacks", "--comm", "many", "t").stdout, r"pread\w*\+")
