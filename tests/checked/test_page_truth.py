"""What the page says, in headless Chromium, beside what the other reports say."""
import collections
import random
import re
from pathlib import Path

import classic
import harness
import native
from checked.page_case import SAMPLE, PageCase, amount, chart, in_firefox
from classic import MS, WRITE

SECOND = 1000 * MS


class Truth(PageCase):
    def compare_figures(self, device, window):
        summary, shown = self.summary(*window)[device], self.table("figures")
        for name, figures in {**summary["classes"], "all with data": summary}.items():
            if name not in shown:
                self.assertFalse(figures["requests"] or figures["bytes"], name)
                continue
            row = shown[name]
            for column, value in (("IOPS", figures["iops"]), ("Bytes/s", figures["bytes_per_second"]), ("Failed", figures["errors"]),
                                  ("Latency", figures["q2c"]["mean_ns"]), ("Slowest", figures["q2c"]["max_ns"]),
                                  ("Queued", figures["q2d"]["mean_ns"]), ("On device", figures["d2c"]["mean_ns"]),
                                  ("At most", figures["d2c"]["max_ns"])):
                if name not in ("flush", "other") or column in ("On device", "At most"):
                    self.assert_shows(row[column], value and round(value, 9), (name, column, window))
            if figures["q2c"]["count"] and name != "flush":
                self.assertTrue(0.99 <= amount(row["p99 ≤"]) / figures["q2c"]["p99_ns"] <= 1.27, (row, figures["q2c"]))
        self.assert_shows(shown["all with data"]["Depth"], summary["depth_mean"] or 0, window)

    def compare_processes(self, device, window):
        wanted = collections.defaultdict(collections.Counter)
        for row in self.report("top", "-r", "1000", *window)["rows"]:
            if row["device"] == device:
                wanted[row["pid"]].update(ios=row["ios"], written=row["bytes_written"])
        shown = {int(found[1]): row for name, row in self.table("processes").items() if (found := re.search(r"\((\d+)\)", name))}
        self.assertGreaterEqual(len(shown), min(len(wanted), 9))
        for pid, row in shown.items():
            self.assertEqual(amount(row["Bios"]), wanted[pid]["ios"], (pid, window))
            self.assert_shows(row["Written"], wanted[pid]["written"], (pid, window))

    def compare_slowest(self, device, trace):
        start, end = (SECOND * time for time in self.span())
        in_flight = [io for io in self.report("ios", *trace)["ios"] if io["device"] == device and io["q2c_ns"] is not None
                     and io["time_ns"] <= end and io["time_ns"] + io["q2c_ns"] >= start]
        ended = [text for text in self.browser.texts("#bios summary") if "not ended" not in text]
        for text, io in zip(ended[:3], sorted(in_flight, key=lambda io: -io["q2c_ns"])):
            self.assert_shows(text.partition(":")[0], io["q2c_ns"], text)
            self.assertIn(f"{io['comm']} ({io['pid']})", text)
        self.assertEqual(bool(ended), bool(in_flight))

    def test_any_span_agrees_with_summary_top_and_ios(self):
        chance = random.Random(20)
        for trace in ([SAMPLE], self.unpack("dm-stack"), self.unpack("deadline-merges"), [harness.DATA / "incidents/neighbour_volume.blktape"]):
            page = self.report("html", *trace)
            browser = self.open_page(*trace)
            url = browser.value("location.href")
            for device in (each["name"] for each in page["devices"]):
                browser.go(f"{url}#device={device}")
                self.compare_figures(device, trace)
                self.compare_processes(device, trace)
                start, end = (f"{(page['start_ns'] + step * page['bin_ns']) / SECOND:.6f}" for step in
                              sorted(chance.sample(range(page["steps"] // 4, page["steps"] - 1), 2)))
                browser.go(f"{url}#device={device}&from={start}&to={end}")
                self.compare_figures(device, ["--since", start, "--until", end, *trace])
                self.compare_processes(device, ["--since", start, "--until", end, *trace])
                self.compare_slowest(device, trace)

    def test_a_page_of_a_window_has_the_values_of_that_span(self):
        self.open_page(SAMPLE, view="from=4&to=4.5")
        of_span = self.table("figures"), self.table("processes"), self.table("files")
        browser = self.open_page("--since", "4", "--until", "4.5", SAMPLE)
        self.assertEqual((self.table("figures"), self.table("processes"), self.table("files")), of_span)
        self.assertIn("10.8 MiB/s", browser.text("#load"))
        self.assertIn("only 4 s to 4.5 s", browser.text("#filters"))
        self.assertRegex(browser.text("#outlasting"), "outlast the span.*750 ms")

    def test_a_page_of_a_window_has_the_operations_that_outlast_it(self):
        for name, window, slowest, verdict in (("freeze", ("2", "2.5"), "3.18 s: write", "a frozen filesystem"), ("hung", ("4", "6"), "not ended after .* fsync", "Hung: a write of /mnt/wal")):
            browser = self.open_page("--since", window[0], "--until", window[1], harness.DATA / f"incidents/{name}.blktape")
            self.assertRegex(browser.text("#calls summary"), slowest)
            self.assertIn(verdict, browser.text("header"))

    def test_the_first_screen_has_the_name_and_the_verdict(self):
        header = self.open_page(SAMPLE).text("header")
        self.assertRegex(header, r"(?s)^neighbour.blktape on guest.*8\.8 s.*The likely cause is dd.*/mnt/backup.tar.*Limit it with io.max")
        self.assertNotRegex(Path("page.html").read_text(), r"https?:|src=")

    def test_failed_reads_come_first_and_are_not_counted_as_read(self):
        trace = self.unpack("scsi-errors-splits")
        browser = self.open_page(*trace)
        self.assertRegex(browser.text("#troubles"), "Failed: a read by dd.* and 2 more")
        self.assertEqual(self.table("figures")["read"]["Failed"], "3")
        self.assertEqual(len(browser.texts("#failed .operation")), 3)
        self.compare_figures("sda", trace)

    def test_io_that_never_ends(self):
        browser = self.open_page(SAMPLE, view="from=8.34&to=8.36")
        self.assertEqual(self.table("processes")["dd (214) with its writeback /backup"]["In flight"], "1")
        self.assertRegex(browser.text("#bios summary"), "not ended after 555 ms: write of 8 MiB, /mnt/backup.tar, by dd")

        browser = self.open_page(harness.DATA / "incidents/hung.blktape", view="from=6&to=7")
        self.assertRegex(browser.text("#troubles"), "Hung: a write of /mnt/wal by victim")
        self.assertRegex(browser.text("#calls summary"), "not ended after .* fsync, /mnt/wal, by victim")
        self.assertNotIn("No I/O", browser.text("#load"))

    def test_a_filter_is_stated(self):
        browser = self.open_page("--comm", "sqlite3", SAMPLE)
        self.assertIn("only the I/O of --comm sqlite3", browser.text("#filters"))
        self.assertEqual(list(self.table("processes")), ["sqlite3 (205) /database"])

    def steady(self):
        trace = native.Trace()
        for at in range(3000):
            trace.io(at * MS, MS // 2, 8 * at)
        return trace

    def test_a_missing_span_is_marked(self):
        trace = self.steady()
        trace.loss(2000 * MS, 100 * MS, count=40)
        browser = self.open_page(trace.write("lossy"))
        self.assertRegex(browser.text("#gaps"), r"hatched.*: (2|1\.99\d) s to 2\.1\d* s")
        self.assertIn("40", browser.text("#doubts"))

        whole = bytearray(Path(self.steady().write("whole")).read_bytes())
        third_chunk = [found.start() for found in re.finditer(b"CHNK", whole)][2]
        whole[third_chunk + 80] ^= 0xFF
        Path("damaged").write_bytes(whole)
        browser = self.open_page("damaged", status=3)
        self.assertIn("Part of this trace is missing", browser.text("#doubts"))
        self.assertRegex(browser.text("#gaps"), r"hatched.*: (1|0\.99\d) s to 1\.5\d* s")
        browser.mouse("mouseMoved", *self.point("IOPS", 1.2))
        self.assertIn("Part of the trace is missing here", browser.text("#tooltip"))

    def test_a_classic_set_that_lacks_a_file(self):
        classic.write("t", [record for at in range(60) for record in classic.io(at * MS, 1000, 8 * at, cpu=at % 3)])
        Path("t.blktrace.1").unlink()
        browser = self.open_page("t")
        self.assertRegex(browser.text("#doubts"), r"t\.blktrace\.1 is missing")
        self.assertIn("The trace names no files", browser.text("#files"))

    def test_the_blamed_device_is_charted_first_and_the_rest_are_named(self):
        trace = native.Trace()
        for disk in range(1, 13):
            number = trace.device(f"busy{disk}", classic.SDA + 16 * disk)
            for at in range(100 + disk):
                trace.io(at * 50 * MS, MS, 8 * at, device=number)
        trace.io(0, MS, 0, flags=WRITE)
        trace.io(2 * MS, None, 8, flags=WRITE)
        browser = self.open_page(trace.write("t", stop=20 * SECOND))
        self.assertRegex(browser.text("#selection"), "^sda,")
        self.assertEqual(len(self.table("devices")), 10)
        self.assertRegex(browser.text("#uncharted"), r"busy1 \(5.05 IOPS\), busy2 .*, busy3 ")

    def test_requests_without_bios_have_charts(self):
        for name, trace, steps in (("recorded", native.Trace(mask=1 << 6 | 1 << 7), "DC"), ("declared", native.Trace(hold=67), "DC"), ("plain", native.Trace(), "DC")):
            for at in range(100):
                trace.io(at * 10 * MS, MS, 8 * at, steps=steps)
            browser = self.open_page(trace.write(name))
            self.assertLessEqual({"Latency of bios", "IOPS", "Throughput"}, set(browser.texts(".chart:not([hidden]) b")), name)
            self.assertEqual(self.table("figures")["read"]["Done"], "100")

    def test_an_idle_device(self):
        browser = self.open_page(native.Trace(devi=[dict(numb=7 << 20, name="loop0")]).write("t", stop=2 * SECOND))
        self.assertEqual(browser.text().split("\n\n"), ["t on staged", "2 s · from 2027-01-15 08:00:00 UTC", "No I/O on loop0."])

    def test_a_process_keeps_its_colour(self):
        browser = self.open_page(SAMPLE)
        colours = """[...document.querySelectorAll('.key')].filter(key => /^%s\\b/.test(key.innerText))
                     .map(key => getComputedStyle(key, '::before').backgroundColor)"""
        of_dd, of_sqlite = browser.value(colours % "dd"), browser.value(colours % "sqlite3")
        self.assertGreaterEqual(len(of_dd), 4)
        self.assertEqual((len(set(of_dd)), len(set(of_sqlite)), len({*of_dd, *of_sqlite})), (1, 1, 2))

    def test_names_stay_text(self):
        browser = self.open_page(harness.DATA / "format/names.blktape")
        self.assertIn("/mnt/planted_folder/</script>", browser.text())
        self.assertEqual(browser.value("document.scripts.length"), 2)

    def test_the_workload_and_its_cache_curve(self):
        trace = native.Trace()
        for at in range(4000):
            trace.io(at * MS, MS // 2, 64 * (at % 500), sectors=64)
        browser = self.open_page(trace.write("t"))
        self.assertEqual(self.table("sizes")["32 KiB"]["Reads"], "4,000")
        self.assertIn(browser.text("#cache"), " ".join(self.analyze("workload", "t").stdout.split()))
        self.assertTrue(browser.box("#curve canvas")["width"])
        self.assertTrue(browser.box(chart("IOPS"))["height"])

    def test_many_long_names_leave_it_small_and_narrow(self):
        trace = native.Trace()
        for at in range(12000):
            trace.io(at * MS, MS // 2, 8 * at, file=f"/{at}/" + "long" * 200, task=native.task(f"p{at}", 1000 + at, cgroup=f"/{at}" + "x" * 300),
                     stack="\n".join(f"frame{depth}_{at % 300 * (depth < 60)}" for depth in range(100)))
        browser = self.open_page(trace.write("t"), width=320, phone=True)
        self.assertLess(Path("page.html").stat().st_size, 5e6)
        self.assertLessEqual(browser.value("document.documentElement.scrollWidth"), browser.value("outerWidth") if browser.program != "chromium" else 320)
        self.assertLess(browser.box("#flames")["height"], 400)
        self.assertIn("more files than the page holds", browser.text("#files"))


in_firefox(Truth, globals())
