"""The page, in headless Chromium."""
import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

import classic
import harness

# Hovers, zooms, and leaves what it saw in the title.
DRIVER = """<script>
const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect(), seen = {};
const point = (type, x) => canvas.dispatchEvent(new PointerEvent(type, {clientX: box.left + x, clientY: box.top + 60}));
const before = canvas.toDataURL();
point("pointermove", 300);
seen.tooltip = document.getElementById("tooltip").textContent;
point("pointerdown", 200); point("pointermove", 400); point("pointerup", 400);
seen.zoomed = canvas.toDataURL() !== before && !document.getElementById("reset").disabled;
document.getElementById("reset").click();
seen.restored = canvas.toDataURL() === before;
seen.text = document.body.innerText;
seen.scripts = document.scripts.length;
document.title = encodeURIComponent(JSON.stringify(seen));
</script>"""


class Page(harness.Case):
    def open_page(self, trace):
        harness.need("chromium")
        self.analyze("html", "-o", "report.html", trace)
        page = Path("report.html").read_text()
        self.assertNotRegex(page, r"https?:|src=")
        Path("driven.html").write_text(page.replace("</body>", DRIVER + "</body>"))
        done = self.call("chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
                         "--disable-component-update", "--disable-sync", "--disable-quic", f"--user-data-dir={self.folder}/profile",
                         *["--no-sandbox"] * (os.geteuid() == 0), "--enable-logging=stderr", "--dump-dom", (self.folder / "driven.html").as_uri())
        self.assertEqual([line for line in done.stderr.splitlines() if ":CONSOLE" in line], [])
        seen = json.loads(unquote(re.search("<title>(.*)</title>", done.stdout)[1]))
        self.assertEqual((seen["zoomed"], seen["restored"], seen["scripts"]), (True, True, 3))
        self.assertRegex(seen["tooltip"], r"s to .* s\n.*s to .*s: \d+ I/Os")
        return seen["text"]

    def test_a_recording(self):
        text = self.open_page(harness.ROOT / "samples/neighbour.blktape")
        for expected in ("The likely cause is dd", "/mnt/backup.tar", "kjournald2"):
            self.assertIn(expected, text)

    def test_names_stay_text(self):
        self.assertIn("/mnt/planted_folder/</script>", self.open_page(harness.DATA / "format/names.blktape"))

    def test_a_classic_trace(self):
        classic.write("t", [record for at in range(50) for record in classic.io(at * classic.MS, 1000 * at + 1, 8 * at)])
        self.assertIn("The trace names none.", self.open_page("t"))
