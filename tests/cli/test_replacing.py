"""No output takes the place of a trace, an archive or data, unless it is forced to."""
import gzip
import os
import shutil
from pathlib import Path

import harness
import texts

DEMO = harness.ROOT / "samples/demo.blktape"
OUTPUTS = (["parse", "-o"], ["parse", "-O", "-d"], ["analyze", "html", "-o"], ["analyze", "metrics", "-o"], ["analyze", "btt", "-p"], ["convert", "-o"])


class Replacing(harness.Case):
    def precious(self):
        self.unpack("zoned")
        classic = Path("zoned/nullb0.blktrace.0").read_bytes()
        archives = [Path(shutil.make_archive("packed", kind, "zoned")).read_bytes() for kind in ("tar", "zip", "xztar")]
        return [DEMO.read_bytes(), classic, gzip.compress(classic), *archives, texts.EXAMPLES["msr"][2].encode(), texts.EXAMPLES["blkparse"][2].encode(),
                texts.EXAMPLES["blkparse"][2].encode("utf-16")]

    def test_no_output_option_replaces_a_trace(self):
        contents = self.precious()
        for name, *words in OUTPUTS:
            for content in contents[:2] if harness.is_sanitized() else contents:
                Path("out").write_bytes(content)
                self.assertIn("--force", self.call(harness.program(name), *words, "out", "zoned", status=1).stderr)
                self.assertEqual(Path("out").read_bytes(), content, words)
            self.call(harness.program(name), *words, "out", "--force", "zoned")
            self.assertNotEqual(Path("out").read_bytes(), content, words)
        self.assertEqual([name for name in os.listdir() if name.startswith(".")], [])

    def test_a_command_can_be_run_again(self):
        for _ in range(2):
            self.parse("-o", "listing", "-d", "dump", DEMO)
            self.analyze("html", "-o", "page", DEMO)
        self.unpack("zoned")
        os.symlink(harness.program("parse"), "blkparse")
        self.call("./blkparse", "-o", "listing", "-d", "dump", "zoned/nullb0")
        self.assertEqual(self.summary("dump").keys() | self.summary("listing").keys(), {"nullb0", "251,0"})

    def test_force_removes_only_the_set_that_it_replaces(self):
        for form in ("blktape", "blktrace"):
            self.convert("--to", form, "--split", "-o", form, DEMO)
            self.convert("--to", form, "-o", f"{form}.{form}.2026", DEMO)
            Path(f"{form}.{form}.99").write_text("notes")
            self.convert("--to", form, "--split", "--force", "--until", "0.1", "-o", form, DEMO)
            self.assertEqual(Path(f"{form}.{form}.99").read_text(), "notes")
            os.remove(f"{form}.{form}.99")
            self.assertGreater(self.report("summary", f"{form}.{form}.2026")["events"], 2 * self.report("summary", form)["events"])
            self.assertIn("2026 is named like a part", self.analyze(form).stderr)
            Path(f"{form}.{form}.1").write_text("notes")
            self.assertIn("is in the way", self.convert("--to", form, "--split", "--force", "-o", form, DEMO, status=1).stderr)
            self.assertEqual(Path(f"{form}.{form}.1").read_text(), "notes")

    def test_a_replay_spares_a_file_that_holds_data(self):
        Path("writes").write_text(texts.log((0, "Write", 8192 * at, 4096, 0.001) for at in range(4)))
        replay = [harness.program("replay"), "--write", "--target", "target", "writes"]
        Path("target").write_bytes(bytes(1 << 20))
        for _ in range(2):
            self.call(*replay)
        for content in (bytes(3 << 20) + b"\1", os.urandom(1 << 20), Path("target").read_bytes() + b"a row\n"):
            Path("target").write_bytes(content)
            self.assertIn("holds data", self.call(*replay, status=1).stderr)
            self.assertEqual(Path("target").read_bytes(), content)
        self.call(*replay, "--force")
        self.assertNotEqual(Path("target").read_bytes(), content)
