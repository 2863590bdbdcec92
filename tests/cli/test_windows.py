"""The meter: windows add up, and every report gives the same figures."""
import collections
import random

import classic
import harness
import native
from classic import DISCARD, MS, READ, WRITE

NEIGHBOUR = harness.ROOT / "samples/neighbour.blktape"
SECOND = 1000 * MS
DM = 253 << 20
COUNTS = "bios", "requests", "bytes", "merges", "splits", "requeues", "errors"
LETTERS = dict(read="R", write="W", discard="D")


def span(since, until):
    return [*(["--since", f"{since}ns"] if since is not None else []), *(["--until", f"{until}ns"] if until is not None else [])]


def random_trace(seed):
    """Two layers, three owners, merges across owners, splits, flushes, errors and hangs. Many times fall on whole milliseconds."""
    chance, trace = random.Random(seed), native.Trace()
    trace.device("dm-0", DM, lowr=(classic.SDA,))
    tasks = [native.task(comm, pid, cgroup=f"/{comm}") for pid, comm in enumerate(("db", "backup", "log"), 10)]
    trace.io(0, MS - 2000, 8, task=tasks[0])
    for number in range(1, 300):
        start, latency = chance.randrange(1, 900) * MS, chance.choice((1, 2, 30, 400)) * MS - 2000
        task, flags, sector = chance.choice(tasks), chance.choice((READ, WRITE, WRITE, WRITE | DISCARD)), number << 14
        shape, request = chance.randrange(20), next(trace.ids)
        if shape < 5:
            trace.stacked_io(DM, start, latency, sector, task=task, flags=flags, via=native.task("kworker", 5))
        elif shape < 8:
            for step, time, at, owner in (("Q", 0, 0, task), ("G", 10, 0, task), ("Q", 20, 8, tasks[0]), ("M", 30, 8, tasks[0])):
                trace.block(step, start + time, sector + at, 8, flags, task=owner)
            trace.block("D", start + 2000, sector, 16, flags, id=request)
            trace.block("C", start + 2000 + latency, sector, 16, flags, id=request)
        elif shape < 11:
            trace.block("Q", start, sector, 768, flags, task=task)
            for part in range(3):
                trace.io(start + 10 + part * latency, latency - 3000, sector + 256 * part, 256, steps="GDC", task=task, flags=flags)
        elif shape == 11:
            trace.flush(start + number, latency // 1000, task=task)
        else:
            trace.io(start, None if shape == 12 else latency, sector, task=task, flags=flags, error=5 * (shape == 13))
    return trace.write(f"seed{seed}.blktape", stop=2500 * MS)


class Properties(harness.Case):
    def traces(self):
        """Each with the filters that suit it."""
        for seed in (1,) if harness.is_sanitized() else (1, 2):
            staged = random_trace(seed)
            self.convert("-o", f"indexed{seed}.blktape", staged)
            yield f"indexed{seed}.blktape", ([], ["--comm", "db"], ["--pid", "11"], ["--cgroup", "/log"], ["--op", "write"], ["--dev", "sda"],
                                             ["--dev", "dm-0", "--comm", "backup", "--op", "read"])
        yield NEIGHBOUR, ([], ["--comm", "dd"])
        if harness.is_sanitized():
            return
        for recording, filters in (("noisy-neighbour", ["--comm", "jbd2/dm-0-8"]), ("scsi-errors-splits", ["--op", "read"]), ("md-raid1", ["--dev", "vda"])):
            self.unpack(recording)
            yield recording, ([], filters)

    def borders(self, chance, trace):
        """Some are the very moments of completions."""
        ends = [io["time_ns"] + io["q2c_ns"] for io in self.report("ios", trace)["ios"] if io["q2c_ns"]]
        return sorted({*chance.sample(ends, 2), *(chance.randrange(1, max(ends)) for _ in range(2))})

    def totals(self, *words):
        """What must add up, by device and class."""
        report, totals = self.report("summary", *words), collections.Counter()
        for device in report["devices"]:
            totals.update({(device["name"], key): device[key] for key in ("unmatched", "clipped", "flush_queued")})
            for name, figures in (("data", device), *device["classes"].items()):
                totals.update({(device["name"], name, key): figures[key] or 0 for key in COUNTS})
                totals.update({(device["name"], name, phase): figures[phase]["count"] for phase in ("d2c", "q2c", "q2d")})
                totals[device["name"], name, "time"] += (figures["depth_mean"] or 0) * report["duration_ns"]
                if figures["depth_mean"]:
                    self.assertLessEqual(figures["depth_mean"], figures["depth_max"] * (1 + 1e-9), (words, device["name"], name))
        totals["duration"] = report["duration_ns"]
        return totals

    def assert_same_totals(self, parts, whole, context):
        for key in {*parts, *whole}:
            self.assertAlmostEqual(parts[key], whole[key], delta=whole[key] * 1e-8 * ("time" in key), msg=(key, context))

    def test_windows_that_tile_a_trace_add_up(self):
        chance = random.Random(14)
        for trace, selections in self.traces():
            borders = [None, *self.borders(chance, trace), None]
            for filters in selections:
                parts = collections.Counter()
                for since, until in zip(borders, borders[1:]):
                    parts.update(self.totals(*span(since, until), *filters, trace))
                self.assert_same_totals(parts, self.totals(*filters, trace), (trace, filters, borders))

    def test_an_interval_is_a_window(self):
        for trace, selections in self.traces():
            length = 250 * MS if "indexed" in str(trace) else self.report("summary", trace)["duration_ns"] // 4
            report = self.report("summary", f"{length}ns", *selections[1], trace)
            for row in report["intervals"] + report["totals"]:
                since = row["start_ns"] if row["start_ns"] >= 0 else None
                window = self.summary(*span(since, row["end_ns"]), *selections[1], trace)[row["device"]]
                self.assertEqual((row["requests"] or 0, row["bytes"], row["errors"], row["iops"], row["d2c_mean_ns"]),
                                 (window["requests"] or 0, window["bytes"], window["errors"], window["iops"], window["d2c"]["mean_ns"]), (trace, row))
                self.assertAlmostEqual(row["depth_mean"], window["depth_mean"] or 0, 6, (trace, row))
                self.assertLessEqual(row["depth_mean"], row["depth_max"] + 1e-6)

    def assert_top_agrees(self, summary, words):
        rows = self.report("top", "--by", "comm", *words)["rows"]
        for device in summary["devices"]:
            for name, letter in LETTERS.items():
                own, figures = [row for row in rows if (row["device"], row["direction"]) == (device["name"], letter)], device["classes"][name]
                self.assertEqual((sum(row["bytes"] for row in own), sum(row["ios"] for row in own)), (figures["bytes"], figures["q2c"]["count"]), words)
                self.assertAlmostEqual(sum(row["bytes_per_second"] for row in own), figures["bytes_per_second"], delta=len(own))
        self.assertLessEqual({row["end_ns"] - row["start_ns"] for row in rows}, {summary["duration_ns"]})

    def assert_diff_agrees(self, devices, words):
        for row in (row for row in self.report("diff", *words, words[-1])["rows"] if not row["metric"].startswith("call")):
            figures = devices[row["device"]]["classes"][row["class"]]
            if row["metric"] in figures:
                self.assertAlmostEqual(row["a"], figures[row["metric"]], delta=row["a"] * 1e-8, msg=(row, words))
            elif row["metric"] != "size_p50_bytes":
                self.assertAlmostEqual(row["a"], figures[row["metric"][:3]][row["metric"][4:]], delta=1)

    def assert_page_agrees(self, summary, devices, words):
        page = self.report("html", *words)
        for chart in page["devices"]:
            device, sums = devices[chart["name"]], {}
            self.assertEqual([chart[key] for key in ("iops", "bytes_per_second", "depth_mean")], [device[key] for key in ("iops", "bytes_per_second", "depth_mean")])
            for name, cells in chart["cells"].items():
                rows = [[int(number) for number in cell.split(",")[:13]] for cell in (cells or "").split()]
                _, count, _, moved, in_flight, _, _, served, on_device, queued, in_queue, _, _ = map(sum, zip([0] * 13, *rows))
                figures = device["classes"].get(name)
                sums[name] = count, in_flight
                if figures and rows:
                    self.assertEqual(moved, figures["bytes"], words)
                    self.assertAlmostEqual(in_queue / max(queued, 1), figures["q2d"]["mean_ns"] or 0, delta=1)
                    self.assertAlmostEqual(on_device / max(served, 1), figures["d2c" if chart["takes_requests"] else "q2c"]["mean_ns"] or 0, delta=1)
            count, in_flight = map(sum, zip(*(sums[name] for name in ("read", "write", "discard"))))
            self.assertEqual(count, device["requests"] or device["q2c"]["count"] * (not chart["takes_requests"]), words)
            self.assertAlmostEqual(in_flight / summary["duration_ns"], device["depth_mean"] or 0, delta=0.001)

    def test_the_reports_agree_under_every_filter(self):
        chance = random.Random(41)
        for trace, selections in self.traces():
            borders = self.borders(chance, trace)
            for words in ([*filters, *window, trace] for filters in selections for window in ([], span(borders[0], borders[2]))):
                summary = self.report("summary", *words)
                devices = {device["name"]: device for device in summary["devices"]}
                self.assert_top_agrees(summary, words)
                self.assert_diff_agrees(devices, words)
                self.assert_page_agrees(summary, devices, words)
                buckets = self.report("hist", "-D", *words)["buckets"]
                for name, device in devices.items():
                    timed = sum(figures["q2c" if device["requests"] is None else "d2c"]["count"] for figures in device["classes"].values())
                    self.assertEqual(sum(bucket["count"] for bucket in buckets if bucket["device"] == name), timed, words)


class Definitions(harness.Case):
    def test_a_short_window(self):
        disk = self.summary("--since", "4.30", "--until", "4.31", NEIGHBOUR)["nullb0"]
        self.assertEqual((disk["requests"], disk["bytes"], round(disk["depth_mean"], 2), disk["depth_max"]), (1, 124 << 10, 0.96, 1))

    def test_intervals_stay_inside_the_span(self):
        for report, table in (("top", "rows"), ("hist", "buckets"), ("summary", "intervals")):
            rows = self.report(report, "0.01", "--since", "4.30", "--until", "4.32", NEIGHBOUR)[table]
            self.assertEqual({(row["start_ns"], row["end_ns"]) for row in rows}, {(4300 * MS, 4310 * MS), (4310 * MS, 4320 * MS)})

    def test_idle_time_at_both_ends_counts_in_every_rate(self):
        trace = native.Trace()
        for number in range(100):
            trace.io(4 * SECOND + number * 10 * MS, MS, 2048 * number, 2048, flags=WRITE)
        trace.write("t", stop=6250 * MS)
        row, = self.report("top", "t")["rows"]
        self.assertEqual((row["bytes_per_second"], row["start_ns"], self.summary("t")["sda"]["bytes_per_second"]), (16 << 20, -4 * SECOND, 16 << 20))

    def test_a_median_size_is_one_that_was_used(self):
        for sectors in (16, 2001):
            classic.write("t", [record for at, size in enumerate([1] * 5 + [sectors] * 30 + [4096] * 5) for record in classic.io(at * MS, MS // 2, at << 13, size)])
            self.assertEqual([row["a"] for row in self.report("diff", "t", "t")["rows"] if row["metric"] == "size_p50_bytes"], [512 * sectors])

    def test_a_hang_is_in_the_depth_of_each_interval(self):
        trace = native.Trace()
        trace.io(0, None, 8, queued=0)
        trace.io(SECOND + 1, 2 * SECOND, 64, queued=0)
        rows = self.report("summary", "1", trace.write("t", stop=5 * SECOND))["intervals"]
        self.assertEqual([(round(row["depth_mean"], 3), row["depth_max"], row["requests"]) for row in rows],
                         [(1, 1, 0), (2, 2, 0), (2, 2, 0), (1, 2, 1), (1, 1, 0)])

    def test_an_io_that_outlasts_a_window_by_minutes_counts_once(self):
        classic.write("t", [*classic.io(0, 200 * SECOND, 8), *(record for at in range(1, 199) for record in classic.io(at * SECOND, MS, 64))])
        early, late = (self.summary(*window, "t")["t"] for window in (span(None, 10 * SECOND), span(10 * SECOND, None)))
        self.assertEqual((early["bios"], late["bios"], round(early["depth_mean"], 2), early["longest_outlasting_ns"]), (9, 190, 1, 200 * SECOND + 2000))

    def test_a_long_idle_stretch_is_one_row(self):
        classic.write("t", classic.io(0, MS, 8) + classic.io(3 * SECOND, MS, 8) + classic.io(2 ** 62, MS, 8))
        rows = self.report("summary", "1", "t")["intervals"]
        self.assertEqual([row["requests"] for row in rows], [1, 0, 0, 1, 0, 1])
        self.assertEqual([row["start_ns"] for row in rows[1:]], [row["end_ns"] for row in rows[:-1]])
        self.assertEqual(len(self.report("summary", "1", "2", "t")["intervals"]), 2)

    def test_traces_may_be_called_by_numbers(self):
        classic.write("1", classic.io(0, MS, 8))
        classic.write("2", classic.io(0, MS, 8, device=DM))
        self.assertEqual(set(self.summary("1", "2")), {"1", "2"})

    def test_a_lost_completion_is_owned_up_to(self):
        trace = native.Trace()
        trace.io(0, None, 8)
        trace.loss(MS, MS, 1)
        self.assertIn("counted towards the depth", self.analyze("summary", "1", trace.write("t", stop=3 * SECOND)).stderr)
        self.assertEqual([self.summary("t")["sda"][key] for key in ("unmatched", "depth_mean")], [1, None])
