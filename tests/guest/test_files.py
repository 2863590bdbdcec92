"""File operations, owners and stacks on stock kernels."""
import csv
import os
import statistics
from collections import Counter
from itertools import product
from pathlib import Path

import known_calls
from guest.session import on_each_kernel, only_in_matrix

DEEP = "/run/ext4/" + "".join(f"folder-{level:092}/" for level in range(1, 31)) + r"caf\xe9/long"
WAYS = ("fentry", "kprobes")
TYPES = ("ext4", "xfs", "btrfs")


class Files:
    def enter_calls(self):
        self.need_newer_than_5_10("calls by fentry and kprobes, commits and btrfs's files")
        self.enter("calls")

    def calls(self, trace, *filters):
        return self.report("slower", "0", *filters, trace)["operations"]

    def test_a_filesystem_whose_module_comes_late_has_its_operations(self):
        self.enter("absent_ext4")
        self.assertEqual([(call["operation"], call["file"]) for call in self.calls("ours", "--comm", "dd")],
                         [(operation, "/mnt/late") for operation in ("open", "write", "fsync")])
        self.assertIn("ext4 was loaded after", Path("ours.log").read_text())

    def test_known_calls_come_back(self):
        self.enter_calls()
        for way, type_ in product(WAYS, TYPES):
            with self.subTest(way=way, type=type_):
                self.assertEqual(self.report("info", way)["ext4_probes"], way)
                known_calls.check(self, way, Path(f"{way}.{type_}.told").read_text(), f"/run/{type_}/{way}")
        self.assertIn(DEEP, {call["file"] for call in self.calls("fentry")})

    def test_syncs_and_owners_are_there_or_named_as_missing(self):
        self.enter("calls")
        trace = next(Path().glob("*.ext4.told")).name.split(".")[0]
        missing = [gap["name"] for gap in self.report("info", trace)["unavailable"]]
        for type_ in (each for each in TYPES if f"the files of {each}" not in missing):
            folder = f"/run/{type_}/{trace}"
            told = [call.what for call in known_calls.told(Path(f"{trace}.{type_}.told").read_text(), folder) if call.what.startswith("fsync")]
            ours = [call.what for call in known_calls.recorded(self, trace, folder) if call.what.startswith("fsync")]
            self.assert_same_lines(ours, told[:3] if "io_uring's requests" in missing else told)
            self.assertEqual({row["comm"] for row in self.report("top", "--file", f"{folder}/bulk", trace)["rows"]}, {"bulk"})
        self.assertNotIn("the files of ext4", missing)

    def test_a_folder_brings_every_layer(self):
        self.enter_calls()
        info = self.report("info", "fentry")
        self.assertEqual({device["label"] or device["name"] for device in info["devices"]}, {"nvme0n1", "for-xfs", "left", "right", "vda"})
        self.assertEqual({operations["filesystem"] for operations in info["holds"]["operations"]}, set(TYPES))
        self.assertEqual(info["unavailable"], [])

    def test_a_disk_under_a_volume_says_what_to_add(self):
        self.enter("calls")
        advice = "its xfs is on for-xfs, above vda; add -d /run/xfs"
        self.assertIn(advice, Path("below.log").read_text())
        self.assertIn(advice, self.analyze("slower", "below").stderr)
        self.assertRegex(self.analyze("summary", "below").stdout, r"This trace lacks .*for-xfs.*, above vda\. When recording, add -d")

    def test_writeback_has_its_file_and_dirtier_on_each_filesystem(self):
        self.enter_calls()
        for way, type_ in product(WAYS, TYPES):
            with self.subTest(way=way, type=type_):
                rows = self.report("top", "--file", f"/run/{type_}/{way}/bulk", way)["rows"]
                self.assertEqual({(row["comm"], row["direction"]) for row in rows}, {("bulk", "W")})
                self.assertEqual(sorted(row["bytes"] >> 20 for row in rows), dict(ext4=[2], xfs=[2, 2], btrfs=[2, 2, 4])[type_])

    def test_direct_bios_have_their_file_on_each_filesystem(self):
        self.enter_calls()
        for type_ in TYPES:
            with self.subTest(type_):
                bios = self.report("ios", "--comm", "calls", "--op", "read", "--file", f"/run/{type_}/fentry/known", "fentry")["ios"]
                self.assertIn(8192, {io["bytes"] for io in bios})

    def test_a_write_to_a_frozen_filesystem_takes_as_long_as_the_freeze(self):
        self.enter_calls()
        for way, type_ in product(WAYS, TYPES):
            write, = self.calls(way, "--op", "write", "--file", f"/run/{type_}/frozen")
            self.assertGreater(write["latency_ns"], 300e6)

    def test_an_unmount_is_an_operation_with_its_io(self):
        self.enter_calls()
        for way in WAYS:
            call, = (call for call in self.calls(way, "--comm", "umount") if call["operation"] == "umount")
            self.assertEqual(call["device"], "nvme0n1")
            self.assertIn("umount", {io["call"] for io in self.report("ios", "--comm", "umount", way)["ios"]})

    def test_each_journal_has_its_commits(self):
        self.enter_calls()
        for way in WAYS:
            lines = self.parse("--all", "-q", way).stdout
            self.assertRegex(lines, r" j +N commit \d+ log-force \(")
            self.assertRegex(lines, r" j +N commit \d+ \( *\d+\) \[jbd2")
            self.assertRegex(lines, r" j +N commit \d+ \( *\d+\) \[sync\]")

    def test_asynchronous_calls_last_as_long_as_their_bios(self):
        self.enter_calls()
        for way in WAYS:
            known = "--comm", "calls", "--file", f"/run/ext4/{way}/known"
            bios = self.report("ios", *known, way)["ios"]
            calls = [call for call in self.calls(way, *known) if call["async"] and call["direct"] and call["bytes"] == 4096]
            self.assertEqual(len(calls), 17)
            for call in calls:
                start = call["time_ns"] - call["latency_ns"]
                own = min((io for io in bios if io["time_ns"] >= start), key=lambda io: io["time_ns"])
                self.assertEqual((own["call"], call["submission_only"]), (call["operation"], False))
                self.assertLessEqual(own["time_ns"] + own["q2c_ns"], call["time_ns"])

    def test_the_slower_tools_agree(self):
        """They time a filesystem's own function, which lies within the system call."""
        self.enter_calls()
        compared = 0
        for type_ in TYPES:
            theirs = [row for row in csv.DictReader(Path(f"{type_}.peer").open(errors="replace")) if row["TASK"] == "bulk" and row["TYPE"] == "W"]
            ours = self.calls("fentry", "--op", "write", "--file", f"/run/{type_}/fentry/bulk")
            if not theirs and Path(f"{type_}.peer.log").read_text():
                continue  # it does not start on this kernel
            compared += 1
            self.assertEqual([(int(row["PID"]), int(row["BYTES"])) for row in theirs], [(call["pid"], call["result"]) for call in ours])
            for row, call in zip(theirs, ours):
                self.assertLessEqual(int(row["LATENCY_us"]) * 1000, call["latency_ns"])
        self.assertGreater(compared, 0)

    @only_in_matrix
    def test_a_buffered_io_uring_read_is_one_call_as_long_as_fio_says(self):
        self.need_newer_than_5_10("io_uring's requests")
        self.enter("calls_queued")
        theirs = [int(line.split(",")[1]) for line in Path("fio_lat.1.log").read_text().splitlines()]
        ours = self.calls("ours", "--op", "read")
        self.assertEqual([call["async"] for call in ours], [True] * 100)
        # Where a slow guest kept fio from collecting a read at once, its end is not known.
        timed = [(call, latency) for call, latency in zip(ours, theirs) if call["result"] is not None]
        self.assertEqual({call["result"] for call, _ in timed}, {4096})
        for call, latency in timed:
            self.assertLessEqual(call["latency_ns"], latency)
        self.assertGreater(statistics.median(call["latency_ns"] for call, _ in timed), 5e6)

    def test_an_fsync_names_the_commit_that_it_waited_for(self):
        self.enter_calls()
        lines = [line.split()[7:] for line in self.parse("--all", "-q", "--dev", "nvme0n1", "fentry").stdout.splitlines()]
        at, sync = next((at, line) for at, line in enumerate(lines) if line[:1] == ["fsync"])
        self.assertEqual([line[2].strip("(0123456789)") for line in lines[:at] if line[:2] == ["commit", sync[2]]],
                         ["locking", "flushing", "logging", ""])

    def test_fast_calls_are_counted(self):
        self.enter("fast_calls")
        counts = Counter()
        for bucket in self.report("hist", "--files", "ours")["buckets"]:
            counts[bucket["operation"]] += bucket["count"]
        self.assertEqual(counts, dict(write=3000, open=1, rename=1, fsync=2))
        self.assertEqual([call["file"] for call in self.report("slower", "0", "ours")["operations"]], ["/mnt/opened-before", "/mnt/renamed"])
        self.assertIn("--file-min", self.analyze("slower", "ours").stderr)

    def test_top_charges_each_job_on_every_layer(self):
        self.need_newer_than_5_10("whose writes dm-crypt passes down")
        self.enter("owners")
        top = self.report("top", "ours")
        rows = {(row["comm"], row["device"], row["direction"]): row for row in top["rows"] if row["device"] != "vda"}
        jobs = {("reader", "R"): (320, 8192), ("writer", "W"): (480, 4096)}
        self.assertEqual(set(rows), {(comm, device, direction) for comm, direction in jobs for device in ("dm-0", "nvme0n1")})
        # The kernel skips a completion that interrupts another. Its bytes are missing, and it is counted as lost.
        unfinished = 0
        for (comm, _, direction), row in rows.items():
            count, size = jobs[comm, direction]
            self.assertEqual(row["ios"], count)
            self.assertLessEqual(row["bytes"], count * size)
            unfinished += row["bytes"] < count * size
        self.assertLessEqual(unfinished, top["lost"])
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


on_each_kernel(Files, globals())
