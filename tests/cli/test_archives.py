"""Compressed files and archives."""
import bz2
import gzip
import lzma
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import harness
import texts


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

    def test_a_wrong_checksum_is_refused(self):
        os.mkdir("logs")
        Path("logs/a.csv").write_text(texts.log((at, "Read", 0, 4096, 0.001) for at in range(20_000)))
        shutil.make_archive("logs", "tar", "logs")
        with zipfile.ZipFile("logs.zip", "w") as archive:
            archive.write("logs/a.csv")
        for good in (gzip.compress(Path("logs/a.csv").read_bytes(), 0), gzip.compress(Path("logs.tar").read_bytes(), 0), Path("logs.zip").read_bytes()):
            Path("t").write_bytes(good)
            self.assertEqual(self.summary("t")["host_0"]["requests"], 20_000)
            Path("t").write_bytes(good.replace(b",4096,", b",8192,", 1))
            for words in ([], ["--until", "5"]):
                self.assertIn("fails its checksum", self.analyze(*words, "t", status=1).stderr)
        content = Path("dm-stack/vda.blktrace.0").read_bytes()
        Path("t").write_bytes(gzip.compress(content * 5, 0)[:-8] + bytes(8))
        self.assertIn("fails its checksum", self.analyze("--until", "0.001", "t", status=1).stderr)

    def test_names_in_any_script_and_links(self):
        os.rename("dm-stack", "データ")
        for kind in ("zip", "gztar"):
            self.assertEqual(self.report("summary", shutil.make_archive("packed", kind, base_dir="データ"), env=dict(os.environ, LC_ALL="C")), self.whole)
        for folder, link in (("hard", os.link), ("soft", lambda target, name: os.symlink(f"../{target}", name))):
            os.mkdir(folder)
            for path in Path("データ").iterdir():
                link(path, f"{folder}/{path.name}")
        with tarfile.open("t.tgz", "w:gz") as archive:
            for folder in ("soft", "データ", "hard"):
                archive.add(folder)
        for folder in ("hard", "soft"):
            self.assertEqual(self.report("summary", f"t.tgz/{folder}"), self.whole)
        self.assertIn("is a link to", self.analyze(shutil.make_archive("links", "tar", base_dir="soft"), status=1).stderr)

    def test_no_member_is_passed_by_in_silence(self):
        Path("dm-stack/more.7z").write_bytes(b"7z\xbc\xaf\x27\x1c\0")
        self.assertIn("more.7z, which was not read", self.analyze(shutil.make_archive("packed", "zip", "dm-stack")).stderr)
        os.mkdir("set")
        Path("set/web_1.csv").write_text(texts.EXAMPLES["msr"][2])
        Path("set/web_12.csv").write_text(texts.EXAMPLES["msr"][2], encoding="utf-16")
        for trace in ("set", shutil.make_archive("packed", "zip", "set")):
            self.assertIn("web_12.csv", self.analyze(trace, status=1).stderr)

    def test_a_bomb_is_refused(self):
        Path("bomb").write_bytes(bz2.compress(b"x" * (8 << 20)) * 1000)
        self.assertIn("which is the limit", self.analyze("--from", "msr", "bomb", status=1).stderr)
