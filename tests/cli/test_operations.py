"""File operations of every kind, and selecting by file, on staged traces."""
import json
from pathlib import Path

import harness
import native
from classic import READ, WRITE

MS = 1_000_000


class Operations(harness.Case):
    def stage(self, **header):
        trace = native.Trace(**header)
        for at, file in enumerate(("/db/pg_wal/0001", "/db/base/table.db", "/db-old/table.db", "/logs/a[1].txt")):
            trace.call("write", 20 * at * MS, 12 * MS, file=file, flags=WRITE)
            trace.io(20 * at * MS + 1000, 10 * MS, sector=8 * (at + 1), file=file, flags=WRITE, call="write")
        trace.io(90 * MS, MS, sector=800)
        trace.call("rename", 100 * MS, 11 * MS, file="/db/tmp", destination="/db/pg_wal/new\x1b[2J")
        trace.call("fallocate", 120 * MS, 13 * MS, file="/big", size=5 << 30, sector=4096)
        trace.call("sendfile", 140 * MS, 14 * MS, file="/www/page", size=100, flags=READ)
        trace.call("fault", 160 * MS, 15 * MS, file="/lib/code", sector=8192, flags=READ)
        trace.call("fsync", 180 * MS, 16 * MS, file="/db/sync", flags=native.INNER)
        return trace.write("t")

    def listed(self, *words):
        return [(call["operation"], call["file"]) for call in self.report("slower", *words)["operations"]]

    def test_each_kind_is_listed_with_its_own_figures(self):
        calls = self.report("slower", self.stage())["operations"][4:]
        self.assertEqual([(call["operation"], call["offset"], call["bytes"], call["result"], call["destination"]) for call in calls],
                         [("rename", 0, 0, 0, "/db/pg_wal/new\x1b[2J"), ("fallocate", 4096, 5 << 30, 0, None), ("sendfile", 0, 100, 100, None), ("fault", 8192, 0, 0, None)])
        self.assertEqual([name for name, _ in self.listed("--op", "read", "t")], ["sendfile", "fault"])
        for flag in ("--files", "--files"):
            self.assertEqual({bucket["operation"] for bucket in self.report("hist", flag, "t")["buckets"]}, {"write", "rename", "fallocate", "sendfile", "fault"})
        for text in (self.analyze("slower", "t").stdout, self.parse("--all", "t").stdout):
            self.assertRegex(text, r"/db/tmp +-> /db/pg_wal/new")
            self.assertNotIn("\x1b", text)

    def test_a_glob_is_of_a_path_a_folder_or_a_name(self):
        self.stage()
        for glob, files in {"*pg_wal*": ["/db/pg_wal/0001", "/db/tmp"], "table.db": ["/db/base/table.db", "/db-old/table.db"], "/db/base/": ["/db/base/table.db"],
                            "/db": ["/db/pg_wal/0001", "/db/base/table.db", "/db/tmp"], "/logs/a[1].txt": ["/logs/a[1].txt"], "pg_wal": ["/db/pg_wal/0001", "/db/tmp"],
                            "base/*.db": ["/db/base/table.db"], "able.db": []}.items():
            self.assertEqual([file for _, file in self.listed("--file", glob, "t")], files, glob)
        self.assertIn("--file matches", self.analyze("slower", "--file", "absent", "t").stderr)
        self.assertIn("--file takes a glob", self.analyze("slower", "--file", "", "t", status=2).stderr)

    def test_every_reader_selects_by_file(self):
        picks = "--file", "*.db", "--file", "0001", self.stage()
        self.assertEqual(self.summary(*picks)["sda"]["bios"], 3)
        self.assertEqual(sum(row["ios"] for row in self.report("top", *picks)["rows"]), 3)
        self.assertEqual(self.parse("-q", "-f", "%a %S\n", *picks).stdout.splitlines()[:-1], [f"{step} {sector}" for sector in (8, 16, 24) for step in "QGDC"])
        self.assertEqual(len(self.report("why", *picks)["operations"]), 3)
        self.convert("-o", "cut", *picks)
        self.assertEqual((self.summary("cut")["sda"]["bios"], len(self.listed("cut")), self.report("info", "cut")["filtered"]), (3, 3, True))

    def test_a_trace_without_names_cannot_be_selected_by_file(self):
        self.unpack("ext4-fsync")
        self.assertIn("names no files", self.analyze("summary", "--file", "*", "ext4-fsync", status=1).stderr)

    def test_a_missing_layer_is_told_and_redaction_keeps_no_name(self):
        self.stage(unav=[dict(name="payroll, above sda", why_="add -d payroll", topc=3), dict(name="the file operations in /payroll", why_="add -d /payroll", topc=1)])
        self.assertIn("This trace lacks payroll, above sda. When recording, add -d payroll.", self.analyze("summary", "t").stdout)
        self.assertIn("add -d /payroll", self.analyze("slower", "t").stderr)
        self.convert("--redact", "-o", "clean", "t")
        self.assertNotIn(b"payroll", Path("clean").read_bytes())
        self.assertIn("lacks a layer", self.analyze("summary", "clean").stdout)
        rename, = (call for call in self.report("slower", "clean")["operations"] if call["operation"] == "rename")
        self.assertNotIn("pg_wal", json.dumps(rename))
        self.assertTrue(rename["destination"])

    def test_an_old_trace_of_another_filesystem_says_why_it_has_no_operations(self):
        trace = native.Trace()
        trace.io(0, MS, sector=8)
        self.assertIn("only those of an ext4", self.analyze("slower", trace.write("t")).stderr)

    def test_an_fsync_that_waits_for_a_log_force_waits_for_the_journal(self):
        trace = native.Trace()
        trace.call("fsync", 0, 50 * MS, file="/db/wal", transaction=7)
        trace.commit(MS, 48 * MS, transaction=7, task=native.JOB, journal=native.XFS)
        self.assertRegex(self.analyze("why", trace.write("t")).stdout, r"48.0 ms +96% +waiting for a journal commit\n")
