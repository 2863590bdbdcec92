"""blktape-convert, and what Debian's tools make of its output."""
import os
from pathlib import Path

import classic
import harness


class Convert(harness.Case):
    def test_classic_files_come_back_byte_for_byte(self):
        for recording in harness.RECORDINGS:
            self.unpack(recording)
            self.convert("-o", f"{recording}.blktape", recording)
            self.convert("--to", "blktrace", "--split", "-o", f"{recording}-back/", f"{recording}.blktape")
            self.assertEqual(sorted(os.listdir(f"{recording}-back")), sorted(os.listdir(recording)))
            for name in os.listdir(recording):
                self.assertTrue(Path(recording, name).read_bytes() == Path(f"{recording}-back", name).read_bytes(), name)

    def test_odd_records_come_back_too(self):
        odd = classic.event("Q", 5)._replace(action=classic.DRIVER << 16 | 17, payload=b"\0\1\0")
        classic.write("t", [odd, odd._replace(action=0x10063), classic.note(9, b"future"), classic.event("A", 7, payload=b"short"),
                            classic.event("U", 8), classic.event("C", 9, 2**64 - 1, error=65531, cpu=3)])
        self.convert("-o", "ours", "t")
        self.convert("--to", "blktrace", "--split", "-o", "back", "ours")
        self.assertEqual(classic.read_set("back"), classic.read_set("t"))

    def test_an_existing_file_needs_force(self):
        base, = self.unpack("zoned")
        Path("out").write_text("precious")
        self.assertIn("--force", self.convert("-o", "out", base, status=1).stderr)
        self.assertEqual(Path("out").read_text(), "precious")
        self.convert("--force", "-o", "out", base)

    def test_a_recording_works_in_the_classic_tools(self):
        trace = harness.DATA / "format/version-1.blktape"
        bios = self.summary(trace)["nvme0n1"]["bios"]
        self.convert("--to", "blktrace", "--dev", "nvme0n1", "--split", "-o", "nvme0n1", trace)
        self.convert("--to", "blktrace", "--dev", "nvme0n1", "-o", "merged.bin", trace)

        self.assertIn("[fio]", self.peer("blkparse", "-i", "nvme0n1"))
        self.assertRegex(self.peer("btt", "-i", "merged.bin"), r"D2C +\d")
        self.peer("iowatcher", "-t", "nvme0n1", "-o", "picture.svg")
        self.assertIn("</svg>", Path("picture.svg").read_text())
        self.peer("btrecord", "nvme0n1")
        self.assertGreater(sum(path.stat().st_size for path in Path().glob("*.replay.*")), 16 * bios)
        self.assertEqual(self.replayed("merged.bin"), bios)

    def replayed(self, log):
        issued = self.peer("fio", "--name=replay", f"--read_iolog={log}", "--ioengine=null", "--replay_no_stall=1",
                           "--replay_redirect=target").split("issued rwts: total=")[1].split()[0]
        return sum(map(int, issued.split(",")[:3]))

    def test_an_iolog_has_each_bio_once(self):
        if int(self.peer("fio", "--version").split(".")[1].split("-")[0]) < 31:
            self.skipTest("version 3 iologs need fio 3.31")
        self.unpack("noisy-neighbour")
        self.assertIn("repeat", self.convert("--to", "fio", "-o", "top.log", "noisy-neighbour").stderr)
        self.convert("--to", "fio", "--dev", "vda", "-o", "disk.log", "noisy-neighbour")
        for log, device in (("top.log", "dm-0"), ("disk.log", "vda")):
            header, *lines = [line.split() for line in Path(log).read_text().splitlines()]
            queued = [(record.sector * 512, record.bytes) for record in classic.read_set(f"noisy-neighbour/{device}")
                      if record.letter == "Q" and record.bytes]
            self.assertEqual(header, "fio version 3 iolog".split())
            self.assertEqual([(int(line[3]), int(line[4])) for line in lines if line[2] == "write"], queued)
            self.assertEqual(sum(line[2] == "sync" for line in lines), 649)
            self.assertEqual(self.replayed(log), 3614)
