"""Compressed files and archives."""
import bz2
import gzip
import lzma
import os
import shutil
import tarfile
from pathlib import Path

import harness


class Archives(harness.Case):
    def setUp(self):
        super().setUp()
        self.unpack("dm-stack")
        self.whole = self.report("summary", "dm-stack")

    def test_each_kind_opens_in_every_tool(self):
        Path("dm-stack/notes.txt").write_text(self.parse("dm-stack").stdout)
        Path("dm-stack/._sda.blktrace.0").write_text("from a Mac")
        for kind in ("tar", "gztar", "xztar", "bztar", "zip"):
            os.rename(shutil.make_archive("packed", kind, base_dir="dm-stack"), "any name")
            self.assertEqual(self.report("summary", "any name"), self.whole, kind)
            self.assertEqual(self.report("summary", "-", input=Path("any name").read_bytes()), self.whole, kind)
        self.assertEqual(self.parse("any name").stdout.count("\n"), self.parse("dm-stack").stdout.count("\n"))
        self.assertEqual(self.report("why", "any name"), self.report("why", "dm-stack"))
        self.convert("--force", "-o", "any name", "any name", status=1)

    def test_a_compressed_trace(self):
        self.convert("-o", "t.blktape", "dm-stack")
        content = Path("t.blktape").read_bytes()
        harness.need("zstd")
        for packed in (gzip.compress(content), lzma.compress(content), bz2.compress(content), self.call("zstd", input=content, binary=True).stdout):
            Path("packed").write_bytes(packed)
            self.assertEqual(self.report("summary", "packed")["devices"], self.whole["devices"])

    def test_of_several_traces_one_must_be_named(self):
        with tarfile.open("both.tar", "w") as archive:
            archive.add("dm-stack", "./before")
            archive.add("dm-stack", "../after")
        self.assertIn("both.tar/before/", self.analyze("both.tar", status=1).stderr)
        self.assertEqual(self.report("summary", "both.tar/before"), self.whole)
        self.assertEqual(list(self.summary("both.tar/before/sda")), ["sda"])
        self.assertIn("no trace called never", self.analyze("both.tar/never", status=1).stderr)
        self.assertFalse(Path("../after").exists())

    def test_a_cut_archive_gives_what_it_has_and_says_so(self):
        content = Path(shutil.make_archive("packed", "gztar", "dm-stack")).read_bytes()
        Path("cut").write_bytes(content[:len(content) * 3 // 4])
        self.assertIn("cannot be unpacked", self.analyze("cut", status=3).stderr)
        self.assertFalse(self.report("summary", "cut", status=3)["complete"])

    def test_a_bomb_is_refused(self):
        Path("bomb").write_bytes(bz2.compress(b"x" * (8 << 20)) * 1000)
        self.assertIn("which is the limit", self.analyze("--from", "msr", "bomb", status=1).stderr)
