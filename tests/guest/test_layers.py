"""Every kind of storage stack against /proc/diskstats, and what changes while recording."""
from pathlib import Path

import native
import spec_reader
from classic import WRITE
from guest import session

COLUMNS = dict(read=5, write=9, discard=16)
TOPS = ("thin", "cached", "secret", "paths", "md0", "md5", "bcache0")


def counted(moment):
    lines = (line.split() for line in Path(f"{moment}.txt").read_text().splitlines())
    return {fields[2]: {kind: 512 * int(fields[at]) for kind, at in COLUMNS.items()} for fields in lines}


class Layers:
    def devices(self, trace):
        """The kernel skips a program that an interrupt would nest, and so `lost` need not be 0."""
        report = self.report("summary", trace)
        self.assertLess(report["lost"], 10)
        for device in report["devices"]:
            device["has_gap"] = bool(device["unmatched"] or device["clipped"])
            self.assertTrue(report["lost"] or not device["has_gap"], device["name"])
        self.assertTrue(report["lost"] or report["agrees_with_kernel"])
        return {device["label"] or device["name"]: device for device in report["devices"]}

    def test_every_layer_has_the_kernels_bytes(self):
        self.enter("layers")
        devices, head = self.devices("every"), "nvme1n1"
        inner, outer = ((counted(f"{edge}-before"), counted(f"{edge}-after")) for edge in ("inner", "outer"))
        self.assertLessEqual({*TOPS, "pool", "vda", "nvme0n1", "nullb0", "nullb1", head}, devices.keys())
        for title, device in devices.items():
            name = device["name"]
            if device["has_gap"]:
                continue
            self.assertEqual(device["q2c"]["count"], device["bios"], title)
            # Linux 6.1 keeps no counters for a multipath head, so it is compared with its paths.
            sources = [path for path in devices if "c" in path and path.startswith("nvme")] if name == head else [name]
            for kind in COLUMNS:
                if name in ("md0", "bcache0") and kind == "discard":
                    # The kernel does not count these, or not in every release.
                    self.assertEqual(device["classes"][kind]["bytes"], 2 << 20)
                    continue
                # The two bounds differ only by what a driver wrote on its own while the recorder started or stopped.
                least, most = (sum(after[source][kind] - before[source][kind] for source in sources) for before, after in (inner, outer))
                self.assertTrue(least <= device["classes"][kind]["bytes"] <= most, (title, kind, least, device["classes"][kind]["bytes"], most))
        for title in (*TOPS, head):
            self.assertGreater(devices[title]["bytes"], 2 << 20)

    def test_requests_that_are_removed_from_a_real_trace_are_noticed(self):
        self.enter("layers")
        self.convert("-o", "one", "--dev", "nvme0n1", "every")
        _, events = spec_reader.read("one")
        victim = next(event for event in events if event.kind == 8 and event.bytes > 4096 and not event.flags & WRITE)
        cases = [([event for event in events if event.sector != victim.sector], False)]
        for kept, agrees in cases if self.devices("every")["nvme0n1"]["has_gap"] else [*cases, (events, True)]:
            trace = native.Trace(devi=[dict(numb=victim.device, name="nvme0n1")], strt=min(event.time for event in events))
            trace.events = kept
            self.assertIs(self.report("summary", trace.write("copy"))["agrees_with_kernel"], agrees)

    def test_what_a_layer_passes_down_keeps_its_owner(self):
        self.enter("layers")
        ios = self.report("ios", "every")["ios"]
        by_id, names = {io["id"]: io for io in ios}, {device["name"]: title for title, device in self.devices("every").items()}
        uppers = {names[by_id[io["parent"]]["device"]] for io in ios if io["parent"] and io["comm"] in ("fio", "dd")}
        self.assertLessEqual({*TOPS, "pool", "nvme1n1"}, uppers)

    def test_naming_a_head_or_a_bcache_is_enough(self):
        self.enter("layers")
        every, head = self.devices("every"), "nvme1n1"
        for trace, name in (("head", head), ("bcache", "bcache0")):
            alone = self.devices(trace)[name]
            self.assertGreater(alone["q2c"]["count"], 30)
            if not alone["has_gap"] and not every[name]["has_gap"]:
                self.assertEqual((alone["bytes"], alone["requests"]), (every[name]["bytes"], every[name]["requests"]))
        self.assertGreater(every[head]["requests"], 0)

    def test_a_reused_number_and_a_resized_partition(self):
        self.enter("changes")
        self.assertEqual({title: device["bios"] for title, device in self.devices("ours").items()}, {"alpha": 10, "gamma": 30, "nvme0n1p2": 20})
        listing = self.parse("--all", "ours").stdout
        self.assertIn("replaced: the number is now that of", listing)
        self.assertIn("resized: nvme0n1p2 has 512 MiB", listing)
        self.convert("-o", "copy.blktape", "--dev", "gamma", "ours")
        self.assertEqual(len(self.report("ios", "copy.blktape")["ios"]), 30)

    def test_replay_decides_by_the_storage_underneath(self):
        self.enter("guard")
        verdicts = ("nvme0n1 is mounted on /mnt, as /dev/loop", "allowed /dev/nvme0n1p2", "nvme0n1p1 is held by /dev/loop", "is mounted on /mnt, as /dev/nvme0n1p1",
                    "allowed /dev/mapper/first", "nvme0n1p2 is mounted on /mnt, as /dev/mapper/second", "alias is mounted on /mnt, as /dev/mapper/second")
        for line, verdict in zip(Path("refusals.txt").read_text().splitlines(), verdicts, strict=True):
            self.assertIn(verdict, line)

    def test_a_stepped_clock(self):
        self.enter("clock")
        moments = [int(line) for line in Path("moments.txt").read_text().split()]
        for trace in ("ours", "flight.blktape"):
            before, after = (io["wall_ns"] // 10 ** 9 for io in self.report("ios", trace)["ios"])
            self.assertTrue(moments[0] <= before <= moments[1] and moments[2] <= after <= moments[3], (moments, before, after))

    def test_a_time_namespace(self):
        self.enter("clock")
        interval, = self.report("top", "shifted")["rows"]
        self.assertTrue(interval["start_ns"] <= 0 <= interval["end_ns"], interval)
        self.assertEqual(self.summary("shifted")["vda"]["kernel_bytes"], 4096)


session.on_each_kernel(Layers, globals())
