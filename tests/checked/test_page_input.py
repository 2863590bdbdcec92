"""The page under a mouse, a finger, a keyboard and a printer."""
import math
from pathlib import Path

import harness
import native
from checked.page_case import SAMPLE, PageCase, chart, in_firefox
from classic import MS

# The sample's slowest bio: where it ends, and its height in a chart from 1 ms to 1 s.
SPIKE = "Latency of bios", 4.562, math.log10(750) / 3
SPIKE_TEXT = "750 ms: write of 8 MiB, /mnt/backup.tar, by dd (214) from 3.811869 s"


class Input(PageCase):
    def test_dragging_selects_a_span_for_the_whole_page(self):
        browser = self.open_page(SAMPLE)
        whole = self.span(), self.table("processes"), browser.texts("#calls summary")
        browser.drag(self.point("IOPS", 0.505), self.point("IOPS", 1.495))
        self.assertEqual([round(time, 1) for time in self.span()], [0.5, 1.5])
        self.assertEqual([name for name in self.table("processes") if "dd" in name], [])
        self.assertNotIn("/mnt/backup.tar", self.table("files"))
        self.assertRegex(browser.text("#calls summary"), r"by sqlite3 \(205\) from [01]\.")
        browser.click(browser.middle("#reset"))
        self.assertEqual((self.span(), self.table("processes"), browser.texts("#calls summary")), whole)

    def test_a_click_says_what_a_mark_was_and_the_address_keeps_it(self):
        browser = self.open_page(SAMPLE)
        browser.mouse("mouseMoved", *self.point(*SPIKE))
        self.assertIn(SPIKE_TEXT, browser.text("#tooltip"))
        self.assertRegex(browser.text("#tooltip"), r"\ndd \(214\): 1 I/O")
        browser.click(self.point(*SPIKE))
        browser.drag(self.point("IOPS", 4.3), self.point("IOPS", 4.8))
        span = self.span()
        browser.open(browser.value("location.href"))
        self.assertEqual(self.span(), span)
        self.assertRegex(browser.text(".picked:not([hidden])"), r"(?s)750 ms.*queued for nullb0.*on nullb0")

    def test_an_operation_opens_its_timeline_of_waits(self):
        browser = self.open_page(harness.DATA / "incidents/freeze.blktape")
        self.assertNotIn("%", browser.text("#calls .operation"))
        browser.click(browser.middle("#calls summary"))
        self.assertRegex(browser.text("#calls .operation"), r"(9\d|100)%: .*fr(ozen|eeze)")

    def test_the_verdict_leads_to_its_slowest_case(self):
        browser = self.open_page(SAMPLE)
        browser.click(browser.middle("#verdict .link"))
        self.assertIn("137 ms: fsync", browser.text(".picked:not([hidden])"))

    def test_times_that_do_not_fit_are_told(self):
        browser = self.open_page(SAMPLE, view="from=90&to=100")
        whole = self.span()
        self.assertEqual((whole[1] - whole[0] > 8, "shows everything" in browser.text("#misfit")), (True, True))
        for typed, start in (("noon", whole[0]), ("15:27:07", 4.03)):
            browser.value("document.getElementById('from').select()")
            browser.press(*typed, "Tab")
            self.assertEqual((self.span()[0], browser.value("document.getElementById('misfit').hidden")), (start, typed != "noon"))

    def test_back_returns_to_the_chosen_device(self):
        browser = self.open_page(*self.unpack("dm-stack"))
        first = browser.text("#selection")
        browser.value("document.getElementById('device').focus()")
        browser.press("ArrowDown")
        second = browser.text("#selection"), self.table("figures"), browser.value("document.getElementById('device').value")
        self.assertNotEqual(second[0], first)
        Path("elsewhere.html").write_text("<p>Another page")
        browser.go(Path("elsewhere.html").resolve().as_uri())
        browser.back()
        self.assertEqual((browser.text("#selection"), self.table("figures"), browser.value("document.getElementById('device').value")), second)
        browser.back()
        self.assertEqual(browser.text("#selection"), first)

    def test_a_finger_scrolls_taps_and_zooms_by_button(self):
        browser = self.open_page(SAMPLE, width=360, height=700, phone=True)
        whole = self.span()
        self.assertEqual(browser.value("document.documentElement.scrollWidth"), 360)
        browser.touch(self.point(*SPIKE))
        browser.wait_for("!!document.querySelector('.picked:not([hidden])')")
        self.assertIn(SPIKE_TEXT, browser.text(".picked:not([hidden])"))
        browser.touch(self.point("Throughput", 6))
        browser.wait_for("document.getElementById('tooltip').innerText.includes('Throughput: ')")
        browser.touch(browser.middle("#closer"))
        browser.wait_for("location.hash.includes('from')")
        self.assertAlmostEqual(sum(self.span()) / 2, 6, delta=0.1)

        browser.touch(browser.middle("#reset"))
        browser.wait_for("!location.hash.includes('from')")
        (x, y), before = self.point("IOPS", 3), browser.value("scrollY")
        browser.touch(*[(x + 2 * step, y - 20 * step) for step in range(10)])
        browser.wait_for(f"scrollY > {before} + 100")
        self.assertEqual(self.span(), whole)

    def test_a_spike_of_one_step_shows_at_320_px(self):
        trace = native.Trace()
        for at in range(1000):
            trace.io(at * 100 * MS, MS, 8 * at)
        for at in range(300):
            trace.io(50_020 * MS + 1000 * at, MS, 100_000 + 8 * at)
        browser = self.open_page(trace.write("t"), width=320, phone=True)
        highest_bar = browser.value(f"""(() => {{
            const canvas = document.querySelector("{chart('IOPS')} canvas"), {{data}} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const at = data.findIndex((_, at) => at % 4 == 0 && data.slice(at, at + 4).join() == "47,102,144,255");
            return at / data.length;
        }})()""")
        self.assertTrue(0 < highest_bar < 0.2, highest_bar)

    def test_the_keyboard_reads_selects_and_opens(self):
        browser = self.open_page(SAMPLE)
        whole = self.span()
        for _ in range(20):
            if browser.value("document.activeElement.ariaLabel == 'Latency of bios'"):
                break
            browser.press("Tab")
        browser.press("Home", *["PageDown"] * 5)
        self.assertRegex(browser.text("#tooltip"), r"(?s)^4\.13 s to 4\.14 s.*750 ms.*dd \(214\)")
        browser.press("Enter")
        self.assertIn(SPIKE_TEXT, browser.text(".picked:not([hidden])"))
        browser.press("ArrowRight", "ArrowRight", shift=True)
        browser.press("Enter")
        self.assertEqual(self.span(), (4.13, 4.16))
        browser.press("-")
        self.assertAlmostEqual(self.span()[1] - self.span()[0], 0.06)
        browser.press("Escape")
        self.assertEqual(self.span(), whole)

        browser.value("document.getElementById('from').select()")
        browser.press("3", "Tab")
        self.assertEqual(self.span(), (3, whole[1]))

    def is_in_sight(self, selector):
        return self.browser.value(f"(box => box.height > 0 && box.top >= 0 && box.bottom <= innerHeight + 1)(document.querySelector({selector!r}).getBoundingClientRect())")

    def test_a_link_leads_to_the_operation_that_was_opened_in_a_list(self):
        browser = self.open_page(SAMPLE)
        for name in ("calls", "bios"):
            browser.click(browser.middle(f"#{name} > p .link"))
            wanted = browser.text(f"#{name} .operation:nth-of-type(17) summary")
            browser.click(browser.middle(f"#{name} .operation:nth-of-type(17) summary"))
            browser.open(browser.value("location.href"))
            self.assertEqual(browser.texts("section > .operation[open] summary"), [wanted])
            self.assertTrue(self.is_in_sight("section > .operation[open]"))

    def test_the_keyboard_reaches_every_operation_and_keeps_its_place(self):
        browser = self.open_page(SAMPLE, view="from=4&to=5")
        count = int(browser.text("#calls > p .link").split()[-1])
        while browser.value("(more => (more?.focus(), !!more))(document.querySelector('#calls > p .link'))"):
            browser.press("Enter")
            self.assertEqual(browser.value("document.activeElement.tagName"), "SUMMARY")
        self.assertEqual(len(browser.texts("#calls summary")), count)
        browser.press("Enter", "Tab", "Enter")
        self.assertEqual((self.span() != (4, 5), browser.value("!!document.activeElement.closest('#calls')")), (True, True))

        browser.value(f"document.querySelector({chart('The slowest file operations')!r}).focus()")
        browser.press("Escape")
        for _ in range(3):
            browser.press("ArrowDown")
        self.assertEqual(browser.text(".picked:not([hidden]) summary"), browser.texts("#calls summary")[2])
        browser.value("document.getElementById('reset').focus()")
        browser.press("Enter")
        self.assertEqual(browser.value("document.activeElement.id"), "reset")

    def test_the_slowest_case_on_a_stack_of_devices(self):
        trace = native.Trace()
        volume = trace.device("dm-0", 253 << 20, lowr=(native.SDA,))
        for at in range(0, 8000 * MS, 50 * MS):
            trace.stacked_io(volume, at, (45 if at == 4500 * MS else 30 if 4000 * MS <= at < 6000 * MS else 1) * MS, at >> 16)
        browser = self.open_page(trace.write("t"))
        browser.click(browser.middle("#verdict .link"))
        self.assertRegex(browser.text(".picked:not([hidden])"), r"(?s)^45(\.\d)? ms: read.*dm-0")
        self.assertTrue(self.is_in_sight(".picked:not([hidden])"))

    def test_a_time_from_a_log_and_the_clock_on_the_axis(self):
        browser = self.open_page(SAMPLE)
        for line in ("2026-12-25 15:27:07.000 UTC [221] LOG:  duration: 12 ms", "2026-12-25T16:27:07.000000+01:00", "Dec 25 15:27:07 guest kernel: x",
                     "2026-12-25 16:27:07 CET", "I1225 15:27:07.000000 1 x.go", "2026-12-25T15:27:07Z"):
            browser.click(browser.middle("#reset"))
            browser.value(f"(field => (field.value = {line!r}, field.dispatchEvent(new Event('change'))))(document.getElementById('from'))")
            browser.settle()
            self.assertEqual(self.span()[0], 4.03, line)
        browser.value("(real => CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) { (window.drawn ??= []).push(text); real.call(this, text, ...rest); })"
                      "(CanvasRenderingContext2D.prototype.fillText) && 0")
        browser.click(browser.middle("#clock"))
        self.assertRegex(" ".join(browser.value("window.drawn")), r"15:27:09")
        self.assertRegex(browser.value("document.getElementById('from').value"), r"^2026-12-25 15:27:0[67]")

    def test_an_operation_names_its_neighbour_as_why_does(self):
        line = next(line.strip() for line in self.analyze("why", "-n1", SAMPLE).stdout.splitlines() if "Meanwhile" in line)
        browser = self.open_page(SAMPLE)
        browser.click(browser.middle("#calls summary"))
        self.assertIn(line, browser.text("#calls .operation"))

    def test_an_incident_has_its_normal_beside_it(self):
        browser = self.open_page(SAMPLE)
        (row,) = self.table("incidents").values()
        self.assertEqual((row["Normally"], row["Then"], row["Victim"]), ("11.2 ms", "52 ms", "fsync of sqlite3"))
        browser.mouse("mouseMoved", *self.point("Incidents", 5))
        self.assertIn("The likely cause is dd", browser.text("#tooltip"))

    def test_the_tables_scroll_on_a_phone(self):
        browser = self.open_page(SAMPLE, width=360, height=700, phone=True)
        self.assertTrue(browser.value("document.documentElement.scrollWidth <= innerWidth"))
        self.assertEqual(browser.value("new Set([...document.querySelector('#figures tr').children].map(cell => cell.getBoundingClientRect().top)).size"), 1)
        self.assertGreater(browser.value("(box => (box.scrollLeft = 999, box.scrollLeft))(document.getElementById('figures').parentElement)"), 0)

    def test_paper_has_everything_and_its_colours(self):
        harness.need("pdftotext", "pdftoppm")
        browser = self.open_page(SAMPLE, dark=True)
        Path("page.pdf").write_bytes(browser.pdf())
        text = " ".join(self.call("pdftotext", "-layout", "page.pdf", "-").stdout.split())
        for expected in ("The likely cause is dd", "Observed", "Slowest", "/mnt/shop.db-journal", "queued for nullb0", "I/O time by stack"):
            self.assertIn(expected, text)
        self.assertNotIn("Show all", text)
        pixels = self.call("pdftoppm", "-r", "70", "page.pdf", binary=True).stdout
        for what, colour in dict(dd="d9570d", writes="7fb3d5", timeline="d6c08a", flames="f3c98b").items():
            self.assertIn(bytes.fromhex(colour) * 4, pixels, what)
        self.assertEqual(browser.texts("details[open]"), [])


in_firefox(Input, globals(), "test_a_finger_scrolls_taps_and_zooms_by_button", "test_paper_has_everything_and_its_colours")
