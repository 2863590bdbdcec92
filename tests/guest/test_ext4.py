"""ext4 operations, owners and stacks on stock kernels."""
import csv
import os
from collections import Counter
from pathlib import Path

from guest.session import on_each_kernel

DEEP = "/mnt/" + "".join(f"folder-{level:092}/" for level in range(1, 31)) + r"caf\xe9/known"


class Ext4:
    def calls(self, trace):
        return [call for call in self.report("slower", "0", trace)["operations"] if call["comm"] == "calls"]

    def test_without_ext4_block_events_are_still_recorded(self):
        self.enter("absent_ext4")
        self.assertIn("not recording ext4: ext4 is not loaded", Path("ours.log").read_text())
        self.assertIn("cannot record ext4", Path("asked.log").read_text())
        self.assertEqual(self.summary("ours")["nvme0n1"]["bios"], 1)
        self.assertIn("ext4 is not loaded", self.analyze("slower", "ours", status=1).stderr)

    def test_known_calls_come_back(self):
        self.enter("calls")
        for way in ("fentry", "kprobes"):
            with self.subTest(way):
                calls = self.calls(way)
                self.assertEqual(self.report("info", way)["ext4_probes"], way)
                self.assert_same_lines(
                    sorted(f"{call['operation']} {call['direct']:d} {call['offset']} {call['bytes']} {call['result']}" for call in calls),
                    sorted(Path(f"{way}.told").read_text().splitlines()))
                self.assertEqual({call["file"] for call in calls}, {DEEP})

    def test_asynchronous_calls_last_as_long_as_their_bios(self):
        self.enter("calls")
        for way in ("fentry", "kprobes"):
            bios = [io for io in self.report("ios", way)["ios"] if io["file"] == DEEP and io["bytes"] == 4096]
            calls = [call for call in self.calls(way) if call["async"]]
            self.assertEqual(len(calls), 16)
            for call in calls:
                start = call["time_ns"] - call["latency_ns"]
                own = min((io for io in bios if io["time_ns"] >= start), key=lambda io: io["time_ns"])
                self.assertEqual((own["call"], call["submission_only"]), (call["operation"], False))
                self.assertLessEqual(own["time_ns"] + own["q2c_ns"], call["time_ns"])

    def test_ext4slower_agrees(self):
        self.enter("calls")
        for way in ("fentry", "kprobes"):
            theirs = [row for row in csv.DictReader(Path(f"{way}.peer").open(errors="replace")) if row["TASK"] == "calls"]
            ours = sorted(self.calls(way), key=lambda call: (call["time_ns"] - call["latency_ns"] * call["async"]))
            ours.pop()  # ext4slower loses a write that has an fsync inside it
            self.assertEqual([row["TYPE"] for row in theirs], [dict(fsync="F").get(call["operation"], call["operation"][0].upper()) for call in ours])
            for row, call in zip(theirs, ours):
                if not call["async"]:
                    self.assertEqual((int(row["PID"]), int(row["BYTES"]) if row["TYPE"] in "RW" else 0), (call["pid"], call["result"]))
                    self.assertAlmostEqual(int(row["LATENCY_us"]), call["latency_ns"] / 1000, delta=20_000 + call["latency_ns"] / 2000)

    def test_an_fsync_names_the_commit_that_it_waited_for(self):
        self.enter("calls")
        lines = [line.split()[7:] for line in self.parse("--all", "-q", "fentry").stdout.splitlines()]
        at, sync = next((at, line) for at, line in enumerate(lines) if line[:1] == ["fsync"])
        self.assertEqual([line[2].strip("(0123456789)") for line in lines[:at] if line[:2] == ["commit", sync[2]]],
                         ["locking", "flushing", "logging", ""])

    def test_fast_calls_are_counted(self):
        self.enter("fast_calls")
        counts = Counter()
        for bucket in self.report("hist", "--ext4", "ours")["buckets"]:
            counts[bucket["operation"]] += bucket["count"]
        self.assertEqual(counts, dict(write=3000, open=1, fsync=2))
        self.assertEqual([call["file"] for call in self.report("slower", "0", "ours")["operations"]], ["/mnt/opened-before", "/mnt/renamed"])
        self.assertIn("--ext4-min", self.analyze("slower", "ours").stderr)

    def test_top_charges_each_job_on_every_layer(self):
        self.enter("owners")
        rows = {(row["comm"], row["device"], row["direction"]): (row["ios"], row["bytes"]) for row in self.report("top", "ours")["rows"]}
        for device in ("dm-0", "nvme0n1"):
            self.assertEqual({key: counts for key, counts in rows.items() if key[1] == device},
                             {("reader", device, "R"): (320, 320 * 8192), ("writer", device, "W"): (480, 480 * 4096)})
        self.assertGreater(self.summary("ours")["nvme0n1"]["merges"], 0)

    def test_writeback_is_charged_to_who_dirtied_the_file(self):
        self.enter("owners")
        for grouping, key, name in (("process", "comm", "dd"), ("file", "file", "/mnt/bulk"), ("cgroup", "cgroup", "/batch")):
            first = self.report("top", "--dev", "vda", "--op", "write", "--by", grouping, "ours")["rows"][0]
            self.assertEqual((first[key], first["bytes"], first["inferred_ios"]), (name, 12 << 20, first["ios"]))
        self.assertIn("inferred", self.analyze("top", "ours").stdout)

    def test_stacks_tell_the_sources_apart(self):
        self.enter("stacks")
        user = dict(user=65534, group=65534, extra_groups=[]) if os.geteuid() == 0 else {}
        self.convert("-o", "one", "ours")
        with open("one", "rb") as trace, self.program_for_anyone("analyze") as analyze:
            stacks = self.call(analyze, "stacks", "-", stdin=trace, **user).stdout.split("@usecs[")[1:]
        marks = ("iomap_dio_rw", "page_cache_ra_", "wb_workfn", "jbd2_journal_commit_transaction")
        found = [{mark for mark in marks if mark in stack} for stack in stacks]
        for mark in marks:
            self.assertIn({mark}, found)
        self.assertRegex(self.analyze("stacks", "--folded", "ours").stdout, r"(?m)^calls;.*main;use_direct_io;.*pread.*;ext4_file_read_iter;.* \d+$")


on_each_kernel(Ext4, globals())
