"""top, hist, snoop, ios, slower and stacks, on staged and recorded traces."""
import csv
import re

import classic
import harness
from classic import MS, WRITE

DEMO = harness.ROOT / "samples/demo.blktape"


class Classic(harness.Case):
    def setUp(self):
        super().setUp()
        records = [classic.name(b"reader", pid=1), classic.name(b"=writer", pid=2)]
        for at in range(30):
            records += classic.io(at * 100 * MS, MS, 64 * at, pid=1)
        for at in range(5):
            records += classic.io(at * 100 * MS + 5 * MS, 20 * MS, 10 ** 6 + 1024 * at, 512, flags=WRITE, pid=2)
        classic.write("t", records)

    def test_top(self):
        self.assertEqual([line.split() for line in self.analyze("top", "t").stdout.splitlines()[2:]], [
            "PID COMM D MAJ MIN DISK I/O Kbytes AVGms".split(),
            "2 =writer W 8 0 t 5 1280 20.00".split(),
            "1 reader R 8 0 t 30 120 1.00".split()])
        self.assertEqual([row["pid"] for row in self.report("top", "-s", "io", "-r", "1", "t")["rows"]], [1])

    def test_intervals(self):
        rows = self.report("top", "1", "2", "-p", "1", "t")["rows"]
        self.assertEqual([(row["start_ns"], row["ios"], row["bytes_per_second"]) for row in rows], [(0, 10, 40960), (1000 * MS, 10, 40960)])
        self.assertEqual([bucket["count"] for bucket in self.report("hist", "2", "--op", "read", "t")["buckets"]], [20, 10])

    def test_hist(self):
        self.assertEqual(re.findall(r"(\d+) -> (\d+) +: ([1-9]\d*) +\|(\**)", self.analyze("hist", "t").stdout),
                         [("512", "1023", "30", "*" * 40), ("16384", "32767", "5", "*" * 6)])
        self.assertEqual([(bucket["flags"], bucket["low_ns"]) for bucket in self.report("hist", "-mF", "t")["buckets"]],
                         [("Read", 0), ("Write", 16 * MS)])

    def test_snoop(self):
        self.assertEqual(self.analyze("snoop", "-Q", "t").stdout.splitlines()[2].split(),
                         "0.025002 =writer 2 t W 1000000 262144 0.002 20.000".split())

    def test_snoop_leaves_out_what_is_faster_than_a_minimum(self):
        for least, count in (("1", 35), ("1001us", 5), ("20", 5), ("21", 0)):
            self.assertEqual(len(self.report("snoop", "-m", least, "t")["requests"]), count, least)

    def test_ios(self):
        row = list(csv.DictReader(self.analyze("ios", "--csv", "t").stdout.splitlines()))[1]
        self.assertEqual([row[key] for key in ("time_ns", "comm", "q2g_ns", "g2i_ns", "d2c_ns", "q2c_ns")],
                         ["5000000", "'=writer", "1000", "", "20000000", "20002000"])

    def test_issues_and_completions_are_enough(self):
        classic.write("t", classic.io(0, MS, 8, steps="DC"))
        self.assertEqual(self.report("top", "t")["rows"][0]["mean_ns"], MS)
        self.assertEqual(self.report("ios", "t")["ios"][0]["d2c_ns"], MS)

    def test_missing_data_names_the_flag(self):
        for words, flag in ((["stacks"], "--stacks"), (["slower"], "--no-files"), (["hist", "--files"], "--no-files"), (["top", "--by", "file"], "--no-files")):
            done = self.analyze(*words, "--json", "t", status=1)
            self.assertEqual((done.stdout, flag in done.stderr), ("", True))


class Recorded(harness.Case):
    def test_a_stack_is_counted_once(self):
        self.unpack("noisy-neighbour")
        disk = self.summary("noisy-neighbour")["vda"]
        self.assertEqual(sum(bucket["count"] for bucket in self.report("hist", "--op", "read,write", "noisy-neighbour")["buckets"]), disk["requests"])
        self.assertEqual(sum(row["bytes"] for row in self.report("top", "--dev", "vda", "noisy-neighbour")["rows"]), disk["bytes"])

    def test_the_sample(self):
        self.assertIn(("/mnt/backup.tar", 48 << 20), [(row["file"], row["bytes"]) for row in self.report("top", "--by", "file", DEMO)["rows"]])
        self.assertIn("/mnt/shop.db", {call["file"] for call in self.report("slower", "0", "--comm", "sqlite3", DEMO)["operations"]})
        timed = [io for io in self.report("ios", DEMO)["ios"] if io["q2c_ns"]]
        self.assertEqual(sum(bucket["count"] for bucket in self.report("stacks", DEMO)["buckets"]), len(timed))
        self.assertEqual(sum(stack["total_ns"] for stack in self.report("stacks", "--folded", DEMO)["stacks"]), sum(io["q2c_ns"] for io in timed))

    def test_only_all_lists_the_new_events(self):
        self.convert("--to", "blktrace", "--split", "-o", "classic/", DEMO)
        self.assert_same_lines(harness.without_inputs(self.parse(DEMO).stdout), harness.without_inputs(self.peer("blkparse", "classic/nvme0n1")))
        self.assertRegex(self.parse("--all", DEMO).stdout, r"f   N fdatasync transaction \d+ = 0 \( *\d+\) \[sqlite3\] /mnt/shop.db")
