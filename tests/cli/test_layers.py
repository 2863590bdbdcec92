"""Drivers whose events need rules of their own, on traces from real kernels, and the check against the kernel's counters."""
import random
from collections import Counter
from pathlib import Path

import harness
import native
from classic import DISCARD, MS, SDA, WRITE

LAYERS = harness.DATA / "layers"


def figures(device, *keys):
    return tuple(device[key]["count"] if key in ("q2c", "d2c") else device[key] for key in keys)


class Stacks(harness.Case):
    def linked(self, trace, device):
        """The owners of the device's bios that have a parent."""
        return Counter(io["comm"] for io in self.report("ios", "--dev", device, trace)["ios"] if io["parent"])

    def assert_all_timed(self, devices):
        for device in devices.values():
            self.assertEqual(figures(device, "unmatched", "clipped", "oldest_unfinished_ns", "q2c"), (0, 0, None, device["bios"]), device["name"])

    def test_bcache(self):
        for trace, disk, count, size in (("bcache.blktape", "nullb2", 100, 409600), ("bcache-classic", "sda", 5, 81920)):
            devices = self.summary(LAYERS / trace)
            self.assertEqual(figures(devices[disk], "requests", "bytes"), (count, size))
            self.assertEqual(figures(devices["bcache0"], "q2c", "bytes"), (count, size))
            self.assertEqual(sum(self.linked(LAYERS / trace, disk).values()), count)
            self.assert_all_timed(devices)

    def test_bcache_in_a_dump_without_names_or_with_the_disk_alone(self):
        self.parse("-O", "-d", "dump", LAYERS / "bcache-classic")
        self.assertEqual({name: figures(device, "q2c", "bytes") for name, device in self.summary("dump").items()},
                         {"252,0": (5, 81920), "8,0": (5, 81920)})
        self.assertEqual(figures(self.summary(LAYERS / "bcache-classic/sda")["sda"], "requests", "bytes", "clipped"), (5, 81920, 0))

    def test_bcache_without_a_cache(self):
        trace = native.Trace()
        upper = trace.device("bcache0", 252 << 20, lowr=(SDA,))
        for at in range(4):
            trace.block("Q", at * MS, 8 * at, 8, device=upper, id=1000)
            trace.io(at * MS + 1000, 100_000, 8 * at + 16, steps="GDC")
        self.assert_all_timed(self.summary(trace.write("t")))
        self.assertEqual([figures(device, "bios", "bytes") for device in self.summary("t").values()], [(4, 16384)] * 2)

    def test_bios_that_show_no_end_have_no_absurd_depth(self):
        trace = native.Trace()
        for at in range(4):
            trace.block("Q", at * MS, 8 * at, 8, id=1000)
        self.assertLessEqual(self.summary(trace.write("t", stop=5 * MS))["sda"]["depth_mean"], 1)

    def test_discards_of_separate_ranges_in_one_request(self):
        trace, flags = native.Trace(), WRITE | DISCARD
        for letter, time, sector, sectors in (("Q", 0, 9000, 8), ("G", 1, 9000, 8), ("Q", 2, 500, 16), ("Q", 3, 20000, 8), ("D", 4, 9000, 32), ("C", 9, 9000, 32)):
            trace.block(letter, time * 1000, sector, sectors, flags, id=int(letter in "DC"))
        self.assert_all_timed(self.summary(trace.write("t", stop=MS)))
        self.assertEqual([(row["comm"], row["ios"], row["bytes"]) for row in self.report("top", "t")["rows"]], [("job", 3, 16384)])

    def test_dm_multipath(self):
        trace = LAYERS / "dm-multipath.blktape"
        devices = self.summary(trace)
        self.assertEqual((devices["dm-0"]["requests"], devices["dm-0"]["classes"]["other"]["requests"]), (100, 0))
        self.assertEqual(self.linked(trace, "nullb0,nullb1"), {"dd": 100})
        Path("target").write_bytes(bytes(1 << 20))
        self.assertIn("dm-0's bios go to", self.call(harness.program("replay"), "--dry-run", "--target", "target", trace).stdout)
        self.assert_all_timed(devices)

    def test_nvme_multipath(self):
        trace = LAYERS / "nvme-multipath.blktape"
        self.assertEqual(figures(self.summary("--dev", "nvme1n1", trace)["nvme1n1"], "q2c", "bytes", "requests", "d2c"), (512, 2 << 20, 452, 452))
        self.assertEqual(len(self.report("snoop", "--dev", "nvme1n1", trace)["requests"]), 452)
        self.assertIn("It is a path of nvme1n1", self.analyze(trace).stdout)
        self.assert_all_timed(self.summary(trace))

    def test_a_head_without_its_paths_is_not_passed_off_as_whole(self):
        self.convert("--dev", "nvme1n1", "-o", "head", LAYERS / "nvme-multipath.blktape")
        self.assertIn("the trace lacks its paths", self.analyze("top", "head").stderr)

    def test_a_flush_that_a_device_drops_is_no_hang(self):
        self.assert_all_timed(self.summary(LAYERS / "dm-thin.blktape"))
        # A classic trace does not say which devices have a write cache.
        self.convert("--to", "blktrace", "-o", "classic", LAYERS / "dm-thin.blktape")
        self.assert_all_timed(self.summary("classic"))

    def test_volumes_go_by_their_names_in_text(self):
        trace = LAYERS / "dm-thin.blktape"
        for report in ("top", "snoop", "ios", "why", "summary 100", f"diff {trace}"):
            text = self.analyze(*report.split(), trace).stdout
            self.assertRegex(text, r"\bthin\b(?!\.blktape)", report)
            self.assertNotIn("dm-2", text, report)
        self.assertIn("dm-2", [row["device"] for row in self.report("top", trace)["rows"]])

    def test_partitions_of_a_whole_disk(self):
        trace = LAYERS / "partitions.blktape"
        self.assertEqual([(part["name"], part["bios"]) for part in self.summary(trace)["vda"]["partitions"]], [("vda1", 3), ("vda2", 5)])
        for name, count in (("vda1", 3), ("/dev/vda2", 5), ("254:2", 5), ("vda1,vda2", 8)):
            self.assertEqual(figures(self.summary("--dev", name, trace)["vda"], "bios", "requests", "bytes"), (count, count, 4096 * count))
        self.assertEqual({io["partition"] for io in self.report("ios", "--dev", "vda2", trace)["ios"]}, {"vda2"})
        self.assertIn("/dev/vda2 read 40960 4096", self.convert("--to", "fio", "--dev", "vda2", "-o", "-", trace).stdout)

    def test_a_missing_layer_is_named(self):
        self.assertRegex(self.analyze("top", LAYERS / "crypt-disk-only.blktape").stderr, "40 of the bios on vda came through device 253:0")
        self.assertEqual(self.analyze("top", LAYERS / "partitions.blktape").stderr, "")

    def test_passthrough_has_no_sector(self):
        commands = [row for row in self.report("snoop", LAYERS / "nvme-passthrough.blktape")["requests"] if row["passthrough"]]
        self.assertEqual({(row["rwbs"], row["sector"]) for row in commands}, {("P", None)})

    def test_an_iolog_of_a_partition(self):
        done = self.convert("--to", "fio", "-o", "-", LAYERS / "partition-writes.blktape")
        writes = [line.split()[3:] for line in done.stdout.splitlines() if " write " in line]
        self.assertEqual(writes[0][0], "0")
        self.assertLess(max(int(size) for _, size in writes), 1 << 20)
        self.assertIn("fio will write to /dev/vda2", done.stderr)
        self.assertRegex(done.stderr, "left out .* operations")

    def test_two_devices_with_one_number(self):
        trace = native.Trace(devi=[dict(numb=SDA, name="dm-0", labl="alpha"), dict(numb=SDA, gene=1, name="dm-0", labl="beta")])
        for at in range(5):
            trace.io(at * MS, 100_000, 8 * at, device=SDA if at < 2 else 1 << 32 | SDA)
        self.convert("--redact", "-o", "redacted", trace.write("t"))
        for name in ("t", "redacted"):
            self.assertEqual([device["bios"] for device in self.report("summary", name)["devices"]], [2, 3])


class SelfCheck(harness.Case):
    def staged(self, in_flight=0):
        trace = native.Trace()
        trace.counters(0, read=1 << 30)
        for at in range(100):
            trace.io((1 + at) * MS, 100_000, 8 * at, flags=WRITE if at % 2 else 1)
        trace.counters(102 * MS, read=(1 << 30) + 50 * 4096, written=(50 + in_flight) * 4096, in_flight=in_flight)
        return trace

    def test_a_whole_trace_agrees(self):
        report = self.report("summary", self.staged().write("t", stop=102 * MS))
        self.assertEqual((report["agrees_with_kernel"], *figures(report["devices"][0], "bytes", "kernel_bytes")), (True, 409600, 409600))
        self.assertEqual(self.analyze("top", "t").stderr, "")
        self.assertEqual(self.summary("-", input=Path("t").read_bytes())["sda"]["kernel_bytes"], 409600)

    def test_events_that_were_removed_unannounced_are_noticed(self):
        for seed in range(5):
            trace, chance = self.staged(), random.Random(seed)
            gone = {8 * at for at in chance.sample(range(1, 100), 1 + seed // 2)}
            kinds = (1, 4, 7, 8) if seed % 2 else (8,)
            trace.events = [event for event in trace.events if not (event.kind in kinds and event.sector in gone)]
            trace.write("t", stop=102 * MS)
            self.assertIs(self.report("summary", "t")["agrees_with_kernel"], False)
        for report in ("summary", "top", "hist", "snoop", "ios", "why", "btt", "diff t", "html -o page.html"):
            done = self.analyze(*report.split(), "t")
            self.assertIn("The figures for sda differ from the kernel's", done.stdout + done.stderr, report)
        self.assertIn("differ from the kernel's", Path("page.html").read_text())

    def test_so_are_completions_that_come_twice(self):
        trace = self.staged()
        trace.events += [event._replace(time=event.time + 10, id=0) for event in trace.events if event.kind == 8]
        self.assertIs(self.report("summary", trace.write("t"))["agrees_with_kernel"], False)

    def test_io_at_an_edge_is_no_difference(self):
        self.assertIs(self.report("summary", self.staged(in_flight=3).write("t"))["agrees_with_kernel"], True)

    def test_filters_and_cuts_raise_no_alarm(self):
        self.staged().write("t", stop=102 * MS)
        for words in (["--op", "read"], ["--op", "other"], ["--since", "0.05"], ["--until", "0.05"]):
            self.convert("--force", "-o", "cut", *words, "t")
            for report in (self.report("summary", *words, "t"), self.report("summary", "cut")):
                self.assertIsNot(report["agrees_with_kernel"], False)
                self.assertIsNone(report["devices"][0]["kernel_bytes"])
        self.convert("--redact", "-o", "redacted", "t")
        self.assertEqual(self.summary("redacted")["sda"]["kernel_bytes"], 409600)


class Clock(harness.Case):
    def test_times_of_day_follow_a_step(self):
        second, noon = 1000 * MS, 1_800_000_000
        trace = native.Trace(step=(native.BOOT + 5 * second, (noon + 3605) * second))
        for at in (1, 7, 9):
            trace.io(at * second, MS, 8 * at)
        self.convert("-o", "copy", trace.write("t"))
        self.assertEqual([io["wall_ns"] // second - noon for io in self.report("ios", "copy")["ios"]], [1, 3607, 3609])
        for since, sectors in (("2027-01-15 09:00:08Z", [72]), ("2027-01-15 08:30:00Z", [56, 72])):
            self.assertEqual([io["sector"] for io in self.report("ios", "--since", since, "t")["ios"]], sectors)
