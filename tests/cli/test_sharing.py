"""Cuts, redaction, Perfetto, rows from many hosts, and names that try to be more than text."""
import csv
import json
import re
from pathlib import Path

import classic
import harness
import native
import spec_reader
from classic import MS

DEMO = harness.ROOT / "samples/demo.blktape"
NAMES = harness.DATA / "format/names.blktape"
READERS = (["summary"], ["info"], ["btt", "-A"], ["top"], ["top", "--by", "file"], ["top", "--by", "cgroup"], ["snoop"], ["ios"],
           ["slower", "0"], ["stacks"], ["stacks", "--folded"], ["why"])


def decompressed(path):
    return b"".join(spec_reader.decompress(body) if frame.type == "CHNK" else body for frame, body in spec_reader.frames(Path(path).read_bytes()))


class Cuts(harness.Case):
    def test_a_cut_of_the_flushes_keeps_their_owners(self):
        self.unpack("noisy-neighbour")
        self.convert("--op", "flush", "-o", "cut", "noisy-neighbour")
        owners = [[row["comm"] for row in self.report("snoop", "--dev", "vda", *words)["requests"]]
                  for words in (["cut"], ["--op", "flush", "noisy-neighbour"])]
        self.assertEqual(*owners)
        self.assertIn("jbd2/dm-0-8", owners[0])

    def test_whole_ios_are_kept(self):
        classic.write("t", [classic.name(b"job"), *classic.io(0, MS, 8), *classic.io(2 * MS, 50 * MS, 16), *classic.io(5 * MS, MS, 24),
                            *classic.io(20 * MS, MS, 32), *classic.io(29 * MS, 40 * MS, 40), *classic.io(35 * MS, MS, 48)])
        for form in ("blktape", "blktrace"):
            self.convert("--to", form, "--since", "0.01", "--until", "0.03", "-o", form, "-", input=Path("t.blktrace.0").read_bytes())
            self.assertEqual(sorted((io["sector"], io["d2c_ns"], io["comm"]) for io in self.report("ios", form)["ios"]),
                             [(16, 50 * MS, "job"), (32, MS, "job"), (40, 40 * MS, "job")])

    def test_a_cut_of_a_recording_has_the_ios_of_its_span(self):
        span = ("--since", "2.5", "--until", "4", harness.ROOT / "samples/neighbour.blktape")
        self.convert("-o", "cut", *span)
        self.assert_same_lines(*([(io["wall_ns"], io["q2c_ns"]) for io in self.report("ios", *words)["ios"]] for words in (["cut"], span)))

    def test_a_cut_of_the_lower_layer_keeps_its_owners(self):
        self.unpack("noisy-neighbour")
        selection = "--dev", "vda", "--comm", "jbd2/dm-0-8", "noisy-neighbour"
        self.convert("-o", "cut", *selection)
        self.assertEqual([(row["comm"], row["direction"], row["ios"]) for row in self.report("top", "cut")["rows"]],
                         [(row["comm"], row["direction"], row["ios"]) for row in self.report("top", *selection)["rows"]])
        self.assertIn(("jbd2/dm-0-8", 2831), [(row["comm"], row["ios"]) for row in self.report("top", "cut")["rows"]])
        self.assertIn("473 bios will seem to belong", self.convert("--to", "blktrace", "-o", "classic", *selection).stderr)

    def test_and_its_files_even_when_redacted(self):
        trace = native.Trace()
        trace.stacked_io(trace.device("dm-0", 253 << 20), 0, MS, 8, task=native.task("planted", 9), via=native.task("kworker", 5), file="/planted")
        self.convert("--dev", "sda", "-o", "cut", trace.write("t"))
        self.convert("--redact", "-o", "clean", "cut")
        self.assertEqual([(io["comm"], io["submitter"], io["file"]) for io in self.report("ios", "cut")["ios"]], [("planted", "kworker", "/planted")])
        self.assertEqual([io["pid"] for io in self.report("ios", "clean")["ios"]], [9])
        self.assertNotIn(b"planted", decompressed("clean"))


class Redaction(harness.Case):
    def test_no_name_survives(self):
        planted = set(re.findall(rb"planted_[a-z]+", decompressed(NAMES)))
        self.assertGreaterEqual(len(planted), 7, planted)
        self.convert("--redact", "-o", "clean", NAMES)
        self.assertNotIn(b"planted", decompressed("clean"))
        before, after = (self.report("info", trace) for trace in (NAMES, "clean"))
        self.assertEqual((after["boot_id"], after["options"], after["events"]), (None, None, before["events"]))
        self.assertNotEqual(after["id"], before["id"])
        for form in ("blktrace", "fio", "perfetto"):
            self.convert("--redact", "--to", form, "-o", form, NAMES)
            self.assertNotIn(b"planted", Path(form).read_bytes())

    def test_nor_in_a_classic_trace(self):
        classic.write("planted", [classic.name(b"planted"), classic.note(2, b"planted"), classic.note(9, b"planted"), *classic.io(1, MS, 8),
                                  classic.event("D", 9, flags=classic.PC, payload=b"planted"), classic.event("A", 9, payload=b"planted")])
        self.convert("--redact", "-o", "clean", "planted")
        self.assertNotIn(b"planted", decompressed("clean"))

    def test_pseudonyms_are_consistent_and_new_each_time(self):
        for name in ("one", "two"):
            self.convert("--redact", "-o", name, DEMO)
        for grouping, key in (("file", "file"), ("process", "comm")):
            plain, one, two = (self.report("top", "--by", grouping, trace)["rows"] for trace in (DEMO, "one", "two"))
            self.assertEqual(sorted(row["bytes"] for row in one), sorted(row["bytes"] for row in plain))
            self.assertLessEqual({row[key] for row in one} & {row[key] for row in two}, {None})
        self.assertIn("ext4_sync_file", self.analyze("stacks", "one").stdout)


class Names(harness.Case):
    def test_they_stay_text(self):
        self.assertIn("\\x1b", self.parse("--all", NAMES).stdout)
        self.assertNotIn("\033", self.parse("--all", "-s", NAMES).stdout)
        for words in READERS:
            with self.subTest(words):
                text = self.analyze(*words, NAMES).stdout
                self.assertNotRegex(text, "\033|\nsecond")
                self.report(*words, NAMES)
                header, *rows = csv.reader(self.analyze(*words, "--csv", NAMES).stdout.splitlines())
                self.assertEqual({len(row) for row in rows}, {len(header)})
                self.assertEqual([cell for row in rows for cell in row if cell.startswith("=") or "\033" in cell], [])
        self.assertIn("=\"'\033[1m\nsecond", {io["comm"] for io in self.report("ios", NAMES)["ios"]})


class Exports(harness.Case):
    def test_perfetto(self):
        events = json.loads(self.convert("--to", "perfetto", "-o", "-", DEMO).stdout)["traceEvents"]
        tracks = {event["args"]["name"]: event["pid"] for event in events if event["ph"] == "M"}
        self.assertLessEqual({"nvme0n1", "sqlite3", "dd"}, set(tracks))
        on_disk = [event for event in events if event["pid"] == tracks["nvme0n1"] and event["name"] == "read"]
        reads = self.summary(DEMO)["nvme0n1"]["classes"]["read"]["d2c"]
        self.assertEqual(len(on_disk), 2 * reads["count"])
        self.assertAlmostEqual(max(end["ts"] - start["ts"] for start, end in zip(on_disk[::2], on_disk[1::2])) * 1000, reads["max_ns"], delta=1)
        json.loads(self.convert("--to", "perfetto", "-o", "-", NAMES).stdout)

    def test_rows_of_many_traces(self):
        self.convert("--split", "-o", "set", NAMES)
        rows = [json.loads(line) for line in self.analyze("ios", "--jsonl", DEMO, *Path().glob("set.*")).stdout.splitlines()]
        self.assertEqual(len(rows), sum(len(self.report("ios", trace)["ios"]) for trace in (DEMO, NAMES)))
        self.assertEqual({row["host"] for row in rows}, {"guest", "planted_host"})
        self.assertGreater(min(row["wall_ns"] for row in rows), 1.7e18)
        self.assertEqual(len(self.analyze("ios", "--csv", DEMO, "set").stdout.splitlines()), 1 + len(rows))
