"""What the tests of the page share: a browser, and ways to read the page as a person does."""
import re
import shutil
import tempfile
from pathlib import Path

import harness
from browser import Chromium, Firefox

SAMPLE = harness.ROOT / "samples/neighbour.blktape"
UNITS = {"": 1, "ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "KiB": 2 ** 10, "MiB": 2 ** 20, "GiB": 2 ** 30}


def amount(text):
    """"1.5 ms" in nanoseconds, "2 KiB" in bytes, and a dash as None."""
    if text == "–":
        return None
    number, _, unit = text.partition(" ")
    return float(number.replace(",", "")) * UNITS[unit]


def chart(title):
    return f".plot[aria-label='{title}']"


def in_firefox(checks, namespace, *left_out):
    """The same tests once more, but for those that need Chromium's emulation."""
    name = f"{checks.__name__}InFirefox"
    namespace[name] = type(name, (checks,), {"kind": Firefox, "__module__": checks.__module__, **dict.fromkeys(left_out)})


class PageCase(harness.Case):
    kind = Chromium

    @classmethod
    def setUpClass(cls):
        harness.need(cls.kind.program)
        profile = tempfile.mkdtemp(prefix="blktape-test-")
        cls.addClassCleanup(shutil.rmtree, profile, ignore_errors=True)
        cls.browser = cls.kind(profile)
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        complaints, self.browser.complaints = self.browser.complaints, []
        self.assertEqual(complaints, [])

    def open_page(self, *words, view="", status=0, **screen):
        self.analyze("html", "-o", "page.html", *words, status=status)
        self.browser.open(Path("page.html").resolve().as_uri() + (view and "#" + view), **screen)
        return self.browser

    def assert_shows(self, text, value, message=None):
        """To the three digits that the page gives."""
        if value is None:
            return self.assertIsNone(amount(text), message)
        self.assertAlmostEqual(amount(text), value, delta=0.0051 * value + 0.5e-9, msg=message)

    def table(self, name):
        """Its rows by their first cells."""
        head, *rows = [text.split("\t") for text in self.browser.texts(f"#{name} tr")] or [[]]
        return {row[0].strip(): dict(zip(head[1:], row[1:])) for row in rows}

    def span(self):
        return tuple(map(float, re.search(r"(\S+) s to (\S+) s", self.browser.text("#selection")).groups()))

    def point(self, title, seconds, height=0.5):
        """Where a moment lies in a chart. A height of 1 is its top."""
        box, (start, end) = self.browser.box(chart(title) + " .u-over"), self.span()
        return box["x"] + box["width"] * (seconds - start) / (end - start), box["bottom"] - height * box["height"]
