"""blktape-analyze btt beside Debian's btt."""
import os
import random
import re
import statistics
from pathlib import Path

import classic
import harness
from classic import MS, SDA, event

RIGHT = ("deadline-merges", "bfq-messages", "scsi-requeues", "zoned")
SDB = SDA + 16
DATA_FILES = "-l l -q q -z z -Q Q -s s -m m -B B -I I -L 0.2 -p p -P P -u u -Z".split()


def without_medians(text):
    text = re.sub(r"(?m)^(.{10} \| +\d+ +[\d.]+) +\d+ \|", r"\1 |", text)
    return re.sub(r"(?m)^([QD]SK \S+ \S+ \S+) \d+", r"\1", text).splitlines()


def row(text, label, after=""):
    return re.search(rf"(?m)^ *{re.escape(label)} +(.*)", text[text.index(after):])[1].replace("|", " ").split()


def two_disks(seed):
    chance, records, time = random.Random(seed), [], 0
    for number in range(300):
        where = dict(pid=1000 + number % 7, device=chance.choice((SDA, SDB)))
        if number < 7:
            records.append(classic.name(b"job%d/1" % (number % 5), time=time, **where))
        records += classic.io(time, chance.randrange(1, 10 ** chance.randrange(4, 8)), 64 * chance.randrange(10 ** 5), **where)
        records += [event("P", time + 5, **where),
                    event(chance.choice(("U", "UT")), time + 900, payload=chance.randrange(120).to_bytes(8, "big"), **where)]
        time += chance.choice((MS, 3 * MS, 200 * MS)) + chance.randrange(MS)
    return records + [classic.note(2, b"a message", time=5000 * MS + 1, device=SDB)]


class BttCase(harness.Case):
    def both(self, bases, *flags):
        """Gives what each prints and writes, by file name; "" is standard output."""
        bases = [self.folder / base for base in bases]
        self.peer("blkparse", "-q", "-O", "-d", "dump", *(word for base in bases for word in ("-i", base)))
        results = []
        for command in ([harness.program("analyze"), "btt", *bases], ["btt", "-i", self.folder / "dump"]):
            folder = Path(f"run{len(os.listdir())}")
            folder.mkdir()
            printed = self.call(*command, *flags, cwd=folder).stdout
            results.append({"": printed, **{path.name: path.read_text() for path in folder.iterdir()}})
        return results

    def assert_same_text(self, ours, theirs):
        self.assert_same_lines(without_medians(ours), without_medians(theirs))


class LikeBtt(BttCase):
    def test_tables_of_recordings(self):
        for recording in RIGHT:
            bases = self.unpack(recording)
            for flags in ([], ["-A"], ["-a", "-r", "-d", "0.01"], ["-A", "-e", "fio"]):
                with self.subTest(recording=recording, flags=flags):
                    ours, theirs = self.both(bases, *flags)
                    self.assert_same_text(ours[""], theirs[""])
                    self.assertEqual(list(ours), [""])

    def test_several_devices_and_their_options(self):
        classic.write("t", two_disks(1))
        Path("map").write_text("sda 8,0\nsdb 8,16\n")
        for flags in (["-A"], ["-D", "8,16"], ["-M", self.folder / "map", "-A"]):
            with self.subTest(flags=flags):
                ours, theirs = self.both(["t"], *flags)
                self.assert_same_text(ours[""], theirs[""])

    def test_a_window(self):
        ours, theirs = self.both(self.unpack("deadline-merges"), "-t", "2", "-T", "4.8")
        self.assert_same_text(*(side[""].split("Device Q2Q Seek")[0] for side in (ours, theirs)))

    def test_every_file(self):
        classic.write("t", two_disks(2))
        ours, theirs = self.both(["t"], "-X", "-o", "out", *DATA_FILES)
        self.assertEqual(sorted(ours), sorted(name for name in theirs if not name.endswith("_fp.dat")))
        for name in set(ours) - {"", "I"}:
            with self.subTest(name):
                self.assert_same_text(ours[name], theirs[name])
        self.assert_same_lines(*([line[:92] for line in side["I"].splitlines() if not line.startswith("TOTAL")]
                                 for side in (ours, theirs)))

    def test_merged_bios_in_the_files(self):
        ours, theirs = self.both(self.unpack("deadline-merges"), *DATA_FILES)
        for name in ("l_259,0_d2c.dat", "q_259,0_q2c.dat", "z_259,0_q2d.dat", "259,0_pit.dat", "p"):
            self.assert_same_lines(*(sorted(side[name].split()) for side in (ours, theirs)))

    def test_a_dump_and_a_converted_trace_give_the_same(self):
        bases = self.unpack("bfq-messages")
        ours, _ = self.both(bases, "-A")
        self.convert("-o", "native", *bases)
        for trace in ("dump", "native"):
            self.assertEqual(self.analyze("btt", "-A", "-i", trace).stdout, ours[""])

    def test_a_map_as_people_save_it(self):
        classic.write("t", classic.io(0, MS, 8))
        Path("map").write_bytes(b"\xef\xbb\xbf\r\nDevice  maj,min\r\n  ../disk \t8,0 \r\n\r\n")
        self.assertIn("../disk |", self.analyze("btt", "-M", "map", "-l", "l", "t").stdout)
        self.assertTrue(Path("l__._disk_d2c.dat").exists())
        Path("map").write_text("sda\n")
        self.assertIn("'sda' is not", self.analyze("btt", "-M", "map", "t", status=1).stderr)


class UnlikeBtt(BttCase):
    """Each of these is in docs/compatibility.md."""

    def test_the_median(self):
        chance = random.Random(3)
        distances = [chance.randrange(1, 10 ** 9) for _ in range(101)]
        records, sector = [], 0
        for number, distance in enumerate(distances):
            records += classic.io(number * MS, 1000, sector + distance)
            sector += distance + 8
        classic.write("t", records)
        ours, theirs = self.both(["t"])
        self.assertEqual([int(row(side[""], "(  8,  0)", "Q2Q Seek")[2]) for side in (ours, theirs)],
                         [statistics.median(distances), 0])

    def test_split_bios_and_major_254(self):
        self.unpack("noisy-neighbour")
        records = classic.read_set("noisy-neighbour/vda")
        issued, worst = {}, 0
        for record in records:
            if record.letter == "D" and record.bytes:
                issued[record.sector] = record.time
            elif record.letter == "C" and record.bytes:
                worst = max(worst, record.time - issued.pop(record.sector))
        ours, theirs = self.both(["noisy-neighbour/vda"])
        bios = sum(record.letter == "Q" and record.bytes > 0 for record in records)
        self.assertEqual(row(ours[""], "D2C")[2:], [f"{worst / 1e9:.9f}", str(bios)])
        self.assertEqual(row(ours[""], "Q2C")[3], str(bios))
        self.assertEqual(("Q2Cdm" in ours[""], "Q2Cdm" in theirs[""]), (False, True))

    def test_nested_ios_and_an_open_plug(self):
        ours, theirs = self.both(self.unpack("nvme-randrw"), "-X", "-o", "out")
        self.assertEqual(row(ours["out.xvg"], "D2C")[1::2], ["0.004072182", "2400"])
        self.assertFalse(any(record.letter in ("U", "UT") for record in classic.read_set("nvme-randrw/nvme0n1")))
        self.assertEqual(("PLG" in ours["out.xvg"], "PLG" in theirs["out.xvg"]), (False, True))

    def test_only_issues_and_completions(self):
        classic.write("t", classic.io(0, 3 * MS, 8, steps="DC") + classic.io(9 * MS, MS, 64, steps="DC"))
        done = self.analyze("btt", "t")
        self.assertEqual(row(done.stdout, "D2C"), ["0.001000000", "0.002000000", "0.003000000", "2"])
        self.assertIn("Q phases are absent", done.stderr)

    def test_one_active_period(self):
        classic.write("t", classic.io(0, 8000, 8))
        self.assertEqual(row(self.analyze("btt", "t").stdout, "Total Sys"), ["1", "0.000008000", "0.000000000", "80.00"])

    def test_a_requeued_request_leaves_the_device(self):
        classic.write("t", [event(letter, at * MS, 8, 8) for at, letter in enumerate("QGDRDC")])
        self.analyze("btt", "-Q", "Q", "t")
        self.assertEqual(Path("Q_8,0_aqd.dat").read_text().split()[3::4], ["1", "0", "1", "0"])

    def test_iostat_columns(self):
        classic.write("t", classic.io(0, 200 * MS - 2000, 8) + classic.io(400 * MS, 100 * MS - 2000, 64, flags=classic.WRITE, device=SDB)
                      + classic.io(MS, 100 * MS - 2000, 800))
        self.analyze("btt", "-I", "I", "-S", "0.25", "t")
        text = Path("I").read_text()
        self.assertEqual(row(text, "(  8,  0)", "\n\nDevice")[9:13], ["0.60", "150.00", "100.00", "40.00"])
        self.assertEqual(row(text, "TOTAL", "\n\nDevice")[2:4], ["4.00", "2.00"])
        self.assertEqual(text.count("(  8,  0)"), 2)

    def test_json_and_csv(self):
        classic.write("t", classic.io(0, MS, 8) + classic.io(5 * MS, MS, 800, steps="QGD"))
        stages = self.report("btt", "t")["stages"]
        self.assertIn(dict(device="t", process=None, stage="D2C", count=1, min_ns=MS, mean_ns=MS, max_ns=MS), stages)
        self.assertEqual(len(self.analyze("btt", "--csv", "t").stdout.splitlines()), 1 + len(stages))
