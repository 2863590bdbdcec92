"""blktape-parse beside Debian's blkparse."""
import os
import re
import subprocess
import time
from pathlib import Path

import classic
import harness
from classic import MS, event
from harness import RECORDINGS, without_inputs

# %U, %u and %z are where blkparse is wrong; they have tests of their own.
EVERY_LETTER = r"%a|%c|%C|%d|%D|%e|%m|%M|%n|%N|%p|%P|%s|%S|%t|%T|%-9C|%9C|%012S|%-3a|%12t|%5g|%%\t\n"


def unwrapped(listing):
    """blkparse lets a requeue take a dispatch total below zero."""
    return re.sub(r" 18446744073PiB", "        0KiB", listing).splitlines()


class LikeBlkparse(harness.Case):
    def compare(self, *flags):
        for recording in RECORDINGS:
            with self.subTest(recording):
                inputs = [f"-i{base}" for base in self.unpack(recording)]
                self.assert_same_lines(self.parse(*inputs, *flags).stdout.splitlines(),
                                       unwrapped(self.peer("blkparse", *inputs, *flags)))

    def test_plain(self):
        self.compare()

    def test_quiet(self):
        self.compare("-q")

    def test_by_thread(self):
        self.compare("-s")

    def test_by_name(self):
        self.compare("--per-program-stats", "--hash-by-name", "-q")

    def test_window(self):
        self.compare("-w", "0.1:0.3")

    def test_masks(self):
        self.compare("-a", "issue", "-a", "complete")
        self.compare("-A", "2")

    def test_every_format_letter(self):
        self.compare("-f", EVERY_LETTER)

    def test_format_of_one_action(self):
        self.compare("-F", r"U,%a %U\n", "-F", r"X,%U\n", "-F", r"C,%S\n")

    def test_converted_traces_list_the_same(self):
        for recording in RECORDINGS:
            inputs = [f"-i{base}" for base in self.unpack(recording)]
            self.convert("-o", f"{recording}.blktape", recording)
            self.assert_same_lines(without_inputs(self.parse(f"{recording}.blktape").stdout),
                                   without_inputs(self.peer("blkparse", *inputs)))

    def test_elapsed_times(self):
        for recording in ("scsi-requeues", "bfq-messages"):
            base, = self.unpack(recording)
            self.assert_same_lines(self.parse("-t", "-s", base).stdout.splitlines(),
                                   unwrapped(self.peer("blkparse", "-t", "-s", "-i", base)))

    def test_files_and_dump(self):
        self.unpack("deadline-merges")
        self.parse("-D", "deadline-merges", "-i", "nvme0n1", "-o", "ours.txt", "-d", "ours.bin")
        self.peer("blkparse", "-D", "deadline-merges", "-i", "nvme0n1", "-o", "theirs.txt", "-d", "theirs.bin")
        self.assertEqual(Path("ours.txt").read_text(), Path("theirs.txt").read_text())
        self.assertEqual(sorted(classic.read("ours.bin")), sorted(classic.read("theirs.bin")))
        self.assert_same_lines(self.parse("-q", "theirs.bin").stdout.splitlines()[:-1],
                               without_inputs(self.parse("-q", "deadline-merges").stdout))
        self.assertEqual(without_inputs(self.parse("-O", "deadline-merges").stdout), [])

    def test_messages(self):
        classic.write("t", [classic.note(2, b"hello"), *classic.io(MS, MS, 8), classic.name(b"app")])
        self.assertEqual(self.parse("t").stdout, self.peer("blkparse", "-i", "t"))
        self.parse("t", "-M", "-d", "quiet.bin")
        self.assertNotIn(b"hello", Path("quiet.bin").read_bytes())

    def test_payloads_and_large_totals(self):
        command = dict(flags=classic.READ | classic.PC, payload=b"\x12\0\1\0\0\0")
        classic.write("t", [event("D", 0, 0, 1, **command), event("C", 5, 0, 1, **command),
                            *classic.io(MS, 5 * MS, 1 << 40, 4_000_000, pid=4_000_000)])
        self.assertEqual(self.parse("t").stdout, self.peer("blkparse", "-i", "t"))


class UnlikeBlkparse(harness.Case):
    """Each row of docs/compatibility.md, against a value worked out here."""

    def lines(self, *words):
        return without_inputs(self.parse("-q", *words).stdout)

    def test_direct_issue_is_timed_from_its_request(self):
        classic.write("t", classic.io(0, MS, 8) + classic.io(7 * MS, MS, 16))
        self.assertEqual([line.split("+ 8 ")[1] for line in self.lines("-t", "-a", "issue", "t")], ["(    1000) [(null)]"] * 2)

    def test_elapsed_is_a_dash_where_there_is_none(self):
        classic.write("t", classic.io(0, 3 * MS, 8))
        self.assertEqual(self.lines("-f", r"%a %u %U\n", "t"), ["Q - 0", "G - 0", "D 1 0", "C 3000 0"])

    def test_wall_clock(self):
        base, = self.unpack("zoned")
        records = classic.read_set(base)
        clock = next(record for record in records if record.action == classic.NOTIFY << 16 | 1)
        wall = (int.from_bytes(clock.payload[:4], "little") * 10**9 + int.from_bytes(clock.payload[4:], "little")
                + next(record for record in records if record.letter).time - clock.time)
        self.assertEqual(self.lines("-f", r"%z\n", base)[0],
                         time.strftime("%T", time.localtime(wall // 10**9)) + f".{wall % 10**9 // 1000:06}")

    def test_dispatched_bytes_do_not_wrap(self):
        classic.write("t", [event("D", 0, 8, 8), event("R", 1, 8, 8, cpu=1)])
        self.assertEqual(re.findall(r"Read Dispatches: +\d+, +(\w+)", self.parse("t").stdout), ["4KiB", "0KiB", "0KiB"])

    def test_all_shows_messages_with_a_cgroup(self):
        base, = self.unpack("bfq-messages")
        written = [record.payload[8:].decode() for record in classic.read_set(base) if record.action & 0xFFFF == 0x102]
        self.assertEqual(sorted(line.split(" m   N ")[1] for line in self.lines("--all", base) if " m   N " in line), sorted(written))

    def test_disorder_within_a_file_is_sorted(self):
        Path("t.blktrace.0").write_bytes(b"".join(event("Q", at, at, 8).pack() for at in (10, 30, 20, 40)))
        self.assertEqual(self.lines("-f", r"%S\n", "t"), ["10", "20", "30", "40"])

    def test_each_device_in_a_file_has_its_own_summary(self):
        classic.write("t", classic.io(0, MS, 8) + classic.io(0, MS, 8, device=classic.SDA + 16, steps="QC"))
        self.assertEqual(re.findall(r"Events \((.*)\): (\d+)", self.parse("t").stdout), [("t", "4"), ("8,16", "2")])

    def test_names_stay_text(self):
        classic.write("t", [classic.name(b"a\033[2J\nb"), event("Q", 1, 8, 8)])
        self.assertEqual(self.lines("-f", r"%C\n", "t"), [r"a\x1b[2J\x0ab"])


class Output(harness.Case):
    def test_filters_keep_whole_ios(self):
        classic.write("t", [classic.name(b"mine"), classic.name(b"other", pid=7), *classic.io(10, MS, 8, steps="QG"),
                            *classic.io(10, MS, 8, steps="DC", pid=7), *classic.io(20, MS, 64, pid=7)])
        self.assertEqual(without_inputs(self.parse("-q", "--comm", "mine", "-f", r"%a %S\n", "t").stdout),
                         ["Q 8", "G 8", "D 8", "C 8"])

    def test_a_classic_pipe_is_listed_before_it_ends(self):
        with subprocess.Popen([harness.program("parse"), "-i", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as lister:
            lister.stdin.write(b"".join(record.pack() for record in classic.io(0, MS, 8, cpu=1) + classic.io(-MS, 5, 64)))
            lister.stdin.flush()
            self.assertIn(b" Q   R 64 + 8", lister.stdout.readline())
            lister.stdin.close()

    def test_head_ends_it_quietly(self):
        self.unpack("noisy-neighbour")
        done = self.call("sh", "-c", f"{harness.program('parse')} noisy-neighbour | head -n 1")
        self.assertEqual((done.stdout.count("\n"), done.stderr), (1, ""))

    def test_a_failed_write_is_reported(self):
        base, = self.unpack("zoned")
        with open("/dev/full", "w") as full:
            for tool in (self.parse, self.analyze):
                self.assertIn("No space left", tool(base, stdout=full, status=1).stderr)
        self.assertIn("No space left", self.convert("-o", "/dev/full", base, status=1).stderr)

    def test_an_input_is_never_the_output(self):
        base, = self.unpack("zoned")
        size = os.path.getsize(f"{base}.blktrace.1")
        self.assertIn("is an input", self.parse(base, "-o", f"{base}.blktrace.1", status=1).stderr)
        self.assertIn("is an input", self.convert(base, "--force", "--to=blktrace", "--split", "-o", base, status=1).stderr)
        self.assertEqual((os.path.getsize(f"{base}.blktrace.1"), len(os.listdir("zoned"))), (size, 2))

    def test_usage_errors(self):
        for flags in ([], ["-w", "3:1", "t"], ["-a", "sideways", "t"], ["-f", r"\q", "t"], ["-f", "%99999S", "t"],
                      ["-F", "Z,x", "t"], ["--since", "soon", "t"], ["--op", "erase", "t"]):
            self.parse(*flags, status=2)
