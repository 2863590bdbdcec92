"""blktape-convert --to tables."""
import csv
import gzip
import os
import resource
import signal
from pathlib import Path

import harness
import native
import simulator
from classic import MS

SECOND = 1000 * MS
SAMPLE = harness.ROOT / "samples/neighbour.blktape"
TABLES = ("ledger", "incidents", "operations", "waits", "ios", "devices")


def rows(folder, table):
    return [{**row, **dict(part.split("=") for part in path.parts[-3:-1])}
            for path in sorted(Path(folder, table).glob("*/*/*")) for row in csv.DictReader(gzip.open(path, "rt"))]


def totals(folder):
    requests = [row for row in rows(folder, "ledger") if row["subject"] == "request"]
    return {"requests": sum(int(row["count"]) for row in requests), "bytes": sum(int(row["bytes"]) for row in requests),
            **{table: len(rows(folder, table)) for table in TABLES[1:]}}


def steady(start, end, **header):
    trace = native.with_waits(strt=native.BOOT + start, **header)
    for at in range(start, end, 10 * MS):
        trace.io(at + MS, MS, at >> 12, call="read")
        trace.call("read", at + MS // 2, 2 * MS, file="/data")
    return trace


class Tables(harness.Case):
    def export(self, *words, to="out", **options):
        return self.convert("--to", "tables", "-o", to, *words, **options)

    def test_the_tables_agree_with_the_reports(self):
        self.export(SAMPLE)
        self.assertEqual(sorted(os.listdir("out")), sorted((*TABLES, "duckdb.sql", "spark.sql")))
        disk, found = self.summary(SAMPLE)["nullb0"], totals("out")
        self.assertEqual((found["ios"], found["bytes"]), (sum(io["outcome"] == "done" for io in self.report("ios", SAMPLE)["ios"]), disk["bytes"]))
        self.assertEqual(found["operations"], len(self.report("slower", "0", SAMPLE)["operations"]))
        self.assertEqual([(row["kind"], row["comm"], row["host"], row["day"]) for row in rows("out", "incidents")], [("neighbour", "dd", "guest", "2026-12-25")])

    def test_keys_join(self):
        self.export(harness.ROOT / "samples/pause.blktape")
        operations = {row["operation_id"]: row for row in rows("out", "operations")}
        self.assertEqual(len(operations), len(rows("out", "operations")))
        for table in ("ios", "waits"):
            joined = [(row, operations[row["operation_id"]]) for row in rows("out", table) if row["operation_id"]]
            self.assertGreater(len(joined), 10)
            self.assertTrue(all(int(whole["start_ns"]) <= int(part["end_ns"]) and int(part["start_ns"]) <= int(whole["end_ns"]) for part, whole in joined))
        self.assertEqual({row["device"] for row in rows("out", "ledger")} - {""}, {row["device"] for row in rows("out", "devices")})

    def test_saves_that_overlap_count_once_in_any_order(self):
        spans = {"a": (0, 2340 * MS), "b": (1570 * MS, 4210 * MS), "c": (3990 * MS, 6 * SECOND), "whole": (0, 6 * SECOND)}
        for number, (name, span) in enumerate(spans.items()):
            steady(*span, uuid=str(number) * 32).write(name, stop=span[1])
        for order in (["whole"], "abc", "cab", "cbaab", ["b", "whole", "a"]):
            for name in order:
                self.export(name, to="".join(order) + ".out")
            self.assertEqual(totals("".join(order) + ".out"), dict(requests=600, bytes=600 * 4096, incidents=0, operations=600, waits=0, ios=600, devices=1), order)
        self.export("a", "b", "c")
        self.assertEqual(totals("out"), totals("whole.out"))

    def test_a_watch_has_sums_and_counts_once_beside_a_recording(self):
        world = simulator.world_of(11)
        simulator.write(world, "watch", "watch")
        self.export("watch")
        once = totals("out")
        self.assertEqual((once["requests"], once["ios"], once["incidents"]), (len(world.requests), 0, 1))
        self.assertIn("ledger 0, incidents 0", self.export("watch").stderr)
        self.export(simulator.write(world, "plain", "full"))
        self.assertEqual((totals("out")["requests"], totals("out")["incidents"]), (len(world.requests), 1))
        self.assertEqual(sum(int(row["count"]) for row in rows("out", "ledger") if row["subject"] == "operation"), totals("out")["operations"])

    def test_two_recorders_see_one_event_a_little_apart(self):
        self.export(steady(0, SECOND).write("a"))
        self.export(steady(0, 2 * SECOND, uuid="1" * 32, wall=1_800_000_000 * SECOND + 700).write("b"))
        self.assertEqual([totals("out")[name] for name in ("ios", "operations", "requests")], [200] * 3)

    def test_days_and_strange_names(self):
        trace = steady(0, 2 * SECOND, host="../a b/=", wall=1_800_057_599 * SECOND)
        trace.io(5 * MS, MS, 8, task=native.task('a,"b\n', 7))
        self.export(trace.write("t"))
        self.assertEqual([str(path.relative_to("out/ledger")) for path in sorted(Path("out/ledger").glob("*/*"))],
                         [f"host=%2E.%2Fa%20b%2F%3D/day=2027-01-{day}" for day in (15, 16)])
        self.assertEqual(len({row["comm"] for row in rows("out", "ios")}), 2)
        self.assertEqual((totals("out")["requests"], totals("out")["devices"]), (201, 2))

    def test_an_interrupted_export_leaves_no_half_file(self):
        for handling, status in ((signal.SIG_IGN, 1), (signal.SIG_DFL, None)):
            def limit():
                signal.signal(signal.SIGXFSZ, handling)
                resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

            self.assertTrue(self.export(SAMPLE, preexec_fn=limit, restore_signals=False, status=status).returncode)
            self.assertEqual(list(Path("out").glob("[a-z]*")), [])
        self.export(SAMPLE)
        self.export(SAMPLE, to="clean")
        self.assertEqual(totals("out"), totals("clean"))
        self.assertFalse(Path("out/.unfinished").exists())

    def test_what_would_hide_rows_is_refused(self):
        self.assertIn("choose among it in the query", self.export("--comm", "dd", SAMPLE, status=2).stderr)
        self.convert("--comm", "dd", "-o", "part", SAMPLE)
        self.assertIn("only some of its devices' I/O", self.export("part", status=1).stderr)
