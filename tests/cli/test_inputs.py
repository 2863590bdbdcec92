"""Every way to name a trace, and files as they arrive."""
import glob
import lzma
import os
import shutil
from pathlib import Path

import classic
import harness
from classic import MS
from harness import without_inputs


class Naming(harness.Case):
    def events(self, *names, **options):
        return self.report("info", "--verify", *names, **options)["events"]

    def test_every_name_gives_the_whole_trace_once(self):
        base, = self.unpack("zoned")
        os.mkdir("native")
        self.convert("--split", "-o", "native/my disk.v2", base)
        self.convert("-o", "single.blktape", base)
        self.parse("-O", "-d", "dump", base)
        shutil.copy("single.blktape", "renamed.txt")
        for names in ([base], ["zoned"], ["zoned/"], [base + ".blktrace.1"], [base + ".blktrace"], [base + ".blktrace."],
                      glob.glob("zoned/*"), [base, "zoned"], ["dump"], ["native"], ["native/my disk.v2"],
                      ["native/my disk.v2.blktape.host"], glob.glob("native/*"), ["single"], ["renamed.txt"]):
            self.assertEqual((names, self.events(*names)), (names, 510))
        for piped in ("dump", "single.blktape"):
            self.assertEqual(self.events("-", input=Path(piped).read_bytes()), 510)
        self.assertIn("510 entries", self.parse("-i", *glob.glob("zoned/*")).stdout)

    def test_what_is_no_trace_is_told_what_it_is(self):
        for what, content in {"a perf.data": b"PERFILE2" + bytes(99), "empty": b"", "text in UTF-16": "8,0".encode("utf-16"),
                              "not a blktape or blktrace trace": b"Dear diary"}.items():
            Path("file").write_bytes(content)
            for tool, flags in ((self.parse, []), (self.analyze, []), (self.convert, ["-o", "out"])):
                self.assertIn(f"file is {what}", tool(*flags, "file", status=1).stderr)
        self.assertFalse(Path("out").exists())
        self.assertIn("no trace called", self.parse("nothing", status=1).stderr)

    def test_two_recordings_are_not_mixed(self):
        base, = self.unpack("zoned")
        self.convert("--split", "-o", "a", base)
        self.convert("--split", "-o", "b", base)
        self.assertIn("different recordings", self.analyze("a", "b", status=1).stderr)
        shutil.copy("b.blktape.0", "a.blktape.0")
        self.assertIn("a.blktape.0 is from another recording", self.analyze("a", status=3).stderr)


class ClassicFiles(harness.Case):
    RECORDS = [classic.name(b"app"), classic.note(1, bytes([1, 2, 3, 4, 5, 6, 7, 0])), *classic.io(1, MS, 8),
               classic.event("U", 9 * MS, payload=(3).to_bytes(8, "big")), *classic.io(2 * MS, MS, 64, cpu=2)]

    def listing(self, name="t", **options):
        return without_inputs(self.parse("-q", "-f", r"%a %c %C %S %n %T.%t %U %z\n", name, **options).stdout)

    def setUp(self):
        super().setUp()
        classic.write("t", self.RECORDS)
        self.expected = self.listing()
        self.assertEqual(len(self.expected), 9)

    def test_a_missing_cpu_is_named(self):
        os.remove("t.blktrace.1")
        self.assertEqual(self.listing(), self.expected)
        self.assertIn("t.blktrace.1 is missing", self.analyze("t").stderr)

    def test_a_file_of_another_cpus_records(self):
        os.rename("t.blktrace.2", "other.blktrace.0")
        self.assertEqual([line.split()[1] for line in self.listing("other")], ["2"] * 4)

    def test_a_cut_record(self):
        os.truncate("t.blktrace.2", 3 * 48 + 20)
        self.assertEqual(len(self.listing(status=3)), 8)
        self.assertIn("t.blktrace.2 ends inside a record", self.analyze("t", status=3).stderr)

    def test_rubbish_between_records(self):
        data = Path("t.blktrace.2").read_bytes()
        Path("t.blktrace.2").write_bytes(data[:96] + b"rubbish" + data[96:])
        self.assertEqual(self.listing(status=3), self.expected)

    def test_other_layouts(self):
        for packing in (dict(order=">"), dict(version=8), dict(order=">", version=8)):
            classic.write("t", self.RECORDS, **packing)
            self.assertEqual(self.listing(), self.expected)

    def test_cgroup_flagged_records(self):
        classic.write("t", [record._replace(action=record.action | classic.CGROUP_BIT, payload=bytes(range(8)) + record.payload)
                            if record.letter else record for record in self.RECORDS])
        self.assertEqual(self.listing(), self.expected)
        self.convert("-o", "ours", "t")
        self.convert("--to", "blktrace", "--split", "-o", "back", "ours")
        self.assertEqual(classic.read_set("back"), classic.read_set("t"))


class NativeFiles(harness.Case):
    def test_every_format_version_opens_whole(self):
        trace = harness.DATA / "format/version-1.blktape"
        self.assertEqual(self.report("info", "--verify", trace)["version"], 1)
        self.assert_same_lines(without_inputs(self.parse("--all", trace).stdout),
                               lzma.decompress((harness.DATA / "format/version-1.txt.xz").read_bytes()).decode().splitlines())

    def test_a_missing_file_is_named(self):
        self.convert("--split", "-o", "t", *self.unpack("zoned"))
        os.remove("t.blktape.0")
        self.assertIn("t.blktape.0 is missing", self.analyze("t", status=3).stderr)
        self.assertFalse(self.report("info", "t", status=3)["complete"])

    def test_cuts_and_flips_are_noticed(self):
        classic.write("t", classic.io(0, MS, 8))
        self.convert("-o", "whole", "t")
        data = Path("whole").read_bytes()
        for at in range(0, len(data), 5 if harness.is_sanitized() else 1):
            for spoiled in (data[:at], data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1:]):
                self.assertIn(self.analyze("info", "--verify", "-", input=spoiled, status=None).returncode, (1, 3), at)

    def test_a_damaged_header_spoils_all_that_its_chunk_could_hold(self):
        """The next chunk in the file is another CPU's, and ends long before."""
        records = [record for at in range(2048) for record in classic.io(at * MS, MS // 2, 8 * at)]
        classic.write("t", records + classic.io(0, 100, 1 << 30, cpu=1))
        self.convert("-o", "whole", "t")
        data = bytearray(Path("whole").read_bytes())
        data[data.index(b"BLKTCHNK") + 20] ^= 1
        Path("spoiled").write_bytes(data)
        self.assertIn("to 2.047502 s may be missing", self.analyze("spoiled", status=3).stderr)

    def test_a_span_keeps_an_io_that_never_ends(self):
        records = [record for at in range(9000) for record in classic.io(11 * MS + at * 1000, 500, 8 * at)]
        classic.write("t", records + classic.io(0, 1, 8) + classic.io(3 * MS, 7 * MS, 1 << 29) + classic.io(11 * MS, 0, 1 << 30, steps="QGD"))
        self.convert("-o", "ours", "t")
        self.assertEqual(self.summary("--since", "0.0199", "ours")["t"]["clipped"], 1)

    def test_a_damaged_chunk_costs_only_itself(self):
        self.unpack("noisy-neighbour")
        self.convert("-o", "t", "noisy-neighbour")
        data = bytearray(Path("t").read_bytes())
        chunk = data.index(b"BLKTCHNK")
        data[chunk + 100] ^= 1
        Path("t").write_bytes(data)
        self.assertRegex(self.convert("-o", "clean", "t", status=3).stderr, r"8192 events from [\d.]+ s to [\d.]+ s are missing")
        info = self.report("info", "--verify", "clean")
        self.assertEqual((info["lost"], info["complete"]), (8192, True))
        self.assertIn(info["events"], range(31071 - 8192, 31071 - 8192 + 40))
