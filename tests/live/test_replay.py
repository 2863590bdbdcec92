"""blktape-replay, checked by recording it."""
import hashlib
import csv
import json
import os
import zlib
from collections import Counter
from pathlib import Path

import classic
import harness
import native
import texts
from classic import DISCARD, FLUSH, FUA, MS, WRITE
from live.loop import LiveCase


class Replay(LiveCase):
    def replay(self, *words, target=None, **options):
        return self.call(harness.program("replay"), "--target", target or self.device, *words, **options)

    def fidelity(self, *words, **options):
        return json.loads(self.replay("--json", *words, **options).stdout)

    def recorded(self, *words):
        """The bios that a replay queues."""
        self.record(self.device, "--force", "-o", "replayed", "--", harness.program("replay"), "--target", self.device, "--write", "--force", *words)
        return sorted(self.report("ios", "--comm", "blktape-replay", "replayed")["ios"]
                      + [io for io in self.report("ios", "replayed")["ios"] if io["comm"].startswith("iou-wrk")], key=lambda io: io["time_ns"])

    def checksum(self, path):
        return hashlib.sha256(Path(path).read_bytes()).digest()

    def write_mixture(self):
        kinds = (0, WRITE, WRITE | FUA, WRITE | DISCARD, WRITE | FLUSH | FUA)
        classic.write("t", [record for at in range(20) for record in classic.io(at * 10 * MS, MS, 64 * at, 16, "QC", flags=kinds[at % 5])])

    def test_the_noisy_neighbour_comes_back(self):
        self.unpack("noisy-neighbour")
        queued = [record for record in classic.read_set("noisy-neighbour/vda") if record.letter == "Q"]
        ios = self.recorded("--dev", "vda", "--at", "q", "--speed", "4", "noisy-neighbour")
        self.assertEqual(Counter((io["sector"], io["bytes"], "F" in io["rwbs"][1:]) for io in ios if io["bytes"]),
                         Counter((record.sector, record.bytes, bool(record.flags & FUA)) for record in queued if record.bytes))
        self.assertEqual((sum(io["bytes"] > 0 for io in ios), sum(io["op"] == "flush" for io in ios)), (3614, 649))

    def test_a_target_that_cannot_keep_up_is_told(self):
        Path("log").write_text(texts.log((at / 1e6, "Read", at % 200 << 22, 4 << 20, 1e-6) for at in range(4000)))
        self.assertIn("--pace threads", self.replay("log").stdout)
        Path("log").write_text(texts.log((at / 100, "Read", 0, 4096, 30) for at in range(10)))
        result = self.fidelity("log")
        self.assertEqual((result["issued"], result["fell_behind"]), (10, False))

    def test_each_operation_in_order_by_each_engine(self):
        self.write_mixture()
        for engine in ("uring", "threads"):
            ios = [io for io in self.recorded("--engine", engine, "--pace", "depend", "t") if io["bytes"] or engine == "uring"]
            cycle = ["read", "write", "write", "discard"] + ["flush"] * (engine == "uring") + ["write"]
            self.assertEqual([io["op"] for io in ios], cycle * 4)
            self.assertEqual([io["sector"] for io in ios if io["bytes"]], list(range(0, 1280, 64)))

    def test_write_zeroes_and_requests_of_a_recording(self):
        self.record(self.device, "-o", "zeroes", "--", "blkdiscard", "-z", "-o", "1M", "-l", "2M", self.device)
        rows = self.fidelity("--write", "--at", "d", "--op", "write", "zeroes")["operations"]
        self.assertIn(("write-zeroes", 1, 0), [(row["operation"], row["issued"], row["failed"]) for row in rows])

    def test_a_requeued_request_is_issued_once(self):
        base, = self.unpack("scsi-requeues")
        self.assertEqual(self.fidelity("--write", "--at", "d", "--speed", "max", base)["issued"], 200)

    def test_csv_has_the_operations(self):
        classic.write("t", [*classic.io(0, MS, 8), *classic.io(MS, MS, 64, flags=WRITE)])
        rows = csv.DictReader(self.replay("--csv", "t").stdout.splitlines())
        self.assertEqual([(row["operation"], row["issued"], row["skipped"]) for row in rows], [("read", "1", "0"), ("write", "0", "1")])

    def test_pacing(self):
        classic.write("t", [record for at in range(10) for record in classic.io(at * 100 * MS, 80 * MS, 8 * at)])
        self.assertGreaterEqual(self.fidelity("--speed", "2", "t")["duration_ns"], 400 * MS)
        self.assertTrue(170 * MS <= self.fidelity("--pace", "depend", "t")["duration_ns"] < 800 * MS)

    def predict(self, trace, *words):
        result = self.fidelity("--pace", "threads", *words, trace.write("t"))
        return {(row["comm"], row["operation"]): row for row in result["predicted"]}, result

    def commits(self, trace, task, times):
        """Each writes its data for 40 ms, works for 5 ms, and waits 40 ms for the journal."""
        for number, at in enumerate(times):
            trace.io(at + MS // 10, 40 * MS, 8 * number, flags=WRITE, call="fsync", task=task)
            trace.io(at + 45 * MS, 40 * MS, 4096 + 8 * number, flags=WRITE | FLUSH | FUA, task=native.JOURNAL)
            trace.commit(at + 45 * MS - 1000, 40 * MS + 10_000, number)
            trace.call("fsync", at, 85 * MS + 50_000, file="/log", task=task)
        return trace

    def test_threads_keep_their_order_and_their_think_time(self):
        trace = self.commits(native.with_waits(), native.task("db", 7), range(0, 1000 * MS, 100 * MS))
        rows, result = self.predict(trace, "--write")
        self.assertEqual((list(rows), rows["db", "fsync"]["count"], rows["db", "fsync"]["original_mean_ns"]), ([("db", "fsync")], 10, 85 * MS + 50_000))
        self.assertTrue(4 * MS < rows["db", "fsync"]["p50_ns"] < 40 * MS, rows)
        self.assertGreater(result["duration_ns"], 9 * 19 * MS)
        self.assertEqual([io["sector"] for io in self.recorded("--pace", "threads", "t") if io["bytes"]], [at + journal for at in range(0, 80, 8) for journal in (0, 4096)])

    def test_a_commit_without_its_writes_is_not_predicted(self):
        rows, result = self.predict(self.commits(native.with_waits(), native.task("db", 7), (0, 100 * MS)))
        self.assertIsNone(rows["db", "fsync"]["mean_ns"])
        self.assertIn("skipped or failed has no prediction", result["cautions"][0])

    def test_threads_do_not_wait_for_each_other_and_the_background_keeps_its_pace(self):
        trace = native.with_waits()
        for at in range(0, 1000 * MS, 50 * MS):
            trace.io(at, 49 * MS, at >> 12, task=native.task("eager", 7))
            trace.io(at, MS, 8 + (at >> 12), task=native.task("idler", 8))
        trace.io(1300 * MS, MS, 64, flags=WRITE, task=native.task("kworker/u4:1", 9))
        rows, result = self.predict(trace, "--write")
        self.assertGreater(rows["eager", "read"]["per_second"], 3 * rows["idler", "read"]["per_second"])
        self.assertEqual(([row["count"] for row in rows.values()], result["issued"]), ([20, 20], 41))
        self.assertGreater(result["duration_ns"], 1250 * MS)

    def test_a_thread_that_finishes_early_goes_on(self):
        trace = native.with_waits()
        for at in range(0, 500 * MS, 50 * MS):
            trace.io(at, 49 * MS, at >> 12, task=native.task("eager", 7))
            trace.io(at, MS, 8 + (at >> 12), task=native.task("idler", 8))
        _, result = self.predict(trace)
        self.assertEqual((result["issued"], result["repeated"] > 10), (20, True))

    def test_a_range_of_the_target(self):
        self.write_mixture()
        for pace in ("time", "threads"):
            ios = [io for io in self.recorded("--pace", pace, "--offset", "8M", "--size", "128K", "--wrap", "t") if io["bytes"]]
            self.assertEqual((len(ios), min(io["sector"] for io in ios), max(io["sector"] for io in ios)), (20, 16384, 16384 + 192))
        for words, cause in ((("--size", "128K"), "--wrap folds"), (("--offset", "2G"), "reach past"), (("--offset", "100"), "a multiple")):
            self.assertIn(cause, self.replay(*words, "t", status=1).stderr)
        self.mount_ext4()
        self.assertIn("mounted", self.replay("--write", "--force", "--offset", "900M", "t", status=1).stderr)

    def test_written_data_does_not_compress_or_repeat(self):
        classic.write("t", [record for at in range(256) for record in classic.io(at * 1000, 500, 8 * at, flags=WRITE)])
        self.replay("--write", "t")
        with open(self.device, "rb") as device:
            data = device.read(1 << 20)
        self.assertGreater(len(zlib.compress(data)), len(data))
        self.assertEqual(len({data[at:at + 512] for at in range(0, len(data), 512)}), 2048)

    def test_without_write_nothing_changes(self):
        target = self.make_device(1 << 20)
        Path(target).write_bytes(os.urandom(1 << 20))
        before = self.checksum(target)
        self.write_mixture()
        result = self.fidelity("t", target=target)
        self.assertEqual((result["issued"], result["skipped"]), (8, 16))
        self.assertIn("replayed", self.replay("--write", "--dry-run", "t", target=target).stdout)
        self.assertEqual(self.checksum(target), before)
        self.replay("--write", "t", target=target)
        self.assertNotEqual(self.checksum(target), before)

    def assert_refused(self, cause, *words, target=None):
        written = self.diskstats()[3]
        self.assertIn(cause, self.replay("--write", *words, "t", target=target, status=1).stderr)
        self.assertEqual(self.diskstats()[3], written)

    def test_a_target_in_use_is_refused(self):
        self.write_mixture()
        held = os.open(self.device, os.O_RDONLY | os.O_EXCL)
        self.assert_refused("held", "--force")
        os.close(held)
        self.assert_refused("is the trace", "--force", target="t.blktrace.0")

        Path("image").write_bytes(bytes(1 << 20))
        self.addCleanup(self.call, "losetup", "-d", self.call("losetup", "--find", "--show", "image").stdout.strip())
        self.assert_refused("held by /dev/loop", "--force", target="image")
        self.mount_ext4()
        self.assertIn("mounted", self.replay("--write", "--force", "t", status=1).stderr)

    def attach(self, *words):
        device = self.call("losetup", "--find", "--show", *words).stdout.strip()
        self.addCleanup(self.call, "losetup", "-d", device)
        return device

    def test_so_is_one_whose_blocks_are_in_use_by_another_way(self):
        self.write_mixture()
        Path("image").write_bytes(bytes(16 << 20))
        os.link("image", "link")
        first = self.attach("--sizelimit", "8M", "image")
        os.remove("image")
        self.call("mkfs.ext4", "-q", first)
        os.mkdir("mnt")
        self.call("mount", "-o", "ro", first, "mnt")
        self.addCleanup(self.call, "umount", self.folder / "mnt")
        before = self.checksum("link")
        for target in ("link", self.attach("--offset", "7M", "--sizelimit", "2M", "link"), self.attach(first)):
            self.assertRegex(self.replay("--write", "--force", "t", target=target, status=1).stderr, "held by|mounted")
        self.assertEqual(self.checksum("link"), before)
        self.replay("--write", "t", target=self.attach("--offset", "9M", "link"))

    def test_a_thread_that_cannot_start(self):
        self.write_mixture()
        done = self.call("prlimit", f"--stack={1 << 40}", f"--as={1 << 32}", harness.program("replay"), "--target", self.device, "t", status=1)
        self.assertIn("cannot start a thread", done.stderr)

    def test_a_formatted_target_needs_force(self):
        self.write_mixture()
        self.call("mkfs.ext4", "-q", self.device, "16m")
        self.assert_refused("holds ext4")
        self.replay("--write", "--force", "t")
        Path("image").write_bytes(bytes(4 << 20))
        self.call("sfdisk", "-q", "image", input=b",1M\n")
        self.assert_refused("holds dos partitions", target="image")

    def test_a_target_that_does_not_fit(self):
        classic.write("t", classic.io(0, MS, 4097, 2, flags=WRITE))
        small = self.make_device(1 << 20)
        self.assert_refused("--wrap", target=small)
        self.assertEqual(self.fidelity("--write", "--wrap", "t", target=small)["failed"], 0)
        self.call("losetup", "--sector-size", "4096", self.device)
        self.addCleanup(self.call, "losetup", "--sector-size", "512", self.device)
        self.assert_refused("--align")
        self.assertEqual([(io["sector"], io["bytes"]) for io in self.recorded("--align", "t")], [(4096, 4096)])

    def test_one_layer_or_a_map(self):
        self.unpack("dm-stack")
        self.assertEqual([route["device"] for route in self.fidelity("--dry-run", "dm-stack")["routes"]], ["dm-0"])
        self.assertIn("--map", self.replay("--dev", "sda,vda", "dm-stack", status=1).stderr)
        result = self.call(harness.program("replay"), "--json", "--write", "--speed", "max", "--map", f"sda={self.device},vda={self.make_device()}", "dm-stack")
        self.assertEqual(sum(row["issued"] for row in json.loads(result.stdout)["operations"] if row["operation"] != "flush"),
                         sum(self.summary("dm-stack")[name]["bios"] for name in ("sda", "vda")))
