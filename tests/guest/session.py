"""Each kernel is booted once, runs its scenarios, and leaves the results for the tests to read.

In the environment, SCENARIOS picks some of them, and KERNELS other kernels.
"""
import atexit
import concurrent.futures
import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

import harness
from guest import vm

HERE = Path(__file__).parent
SERIES = os.environ.get("KERNELS", "6.1 6.12").split()

# To save time, the older of the usual two kernels leaves these checks and their scenarios to `make matrix`.
BRIEF_SERIES = None if "KERNELS" in os.environ else "6.1"
LEFT_OUT = {"Why": "why_.*", "Faults": "hotplug|trigger|replay_on_swap", "Layers": "layers|changes|clock|guard", "LightLayers": "layers",
            "Containers": "containers"}

# Its null_blk cannot keep data when it is loaded, so these have no slow disk for a filesystem.
IMPOSSIBLE_ON_5_10 = ("why_neighbour", "why_throttle")

_boots = {}


def scenarios_of(series):
    every = sorted(name for script in HERE.glob("*.sh") for name in re.findall(r"^scenario_(\w+)\(", script.read_text(), re.M))
    left_out = "|".join(LEFT_OUT.values()) if series == BRIEF_SERIES else ""
    if series == "5.10":
        left_out = "|".join(IMPOSSIBLE_ON_5_10)
    return os.environ.get("SCENARIOS", "").split() or [name for name in every if not re.fullmatch(left_out, name)]


def _boot(series, build):
    out = Path(tempfile.mkdtemp(prefix="blktape-guest-"))
    atexit.register(shutil.rmtree, out)
    with open(out / "console", "wb") as console:
        vm.run(series, HERE / "inside.sh", out, [str(build / "bin"), *scenarios_of(series)], console=console)
    return out


def start(build):
    """Boots in the background, the last kernel first, and leaves one CPU to the other tests."""
    pool = concurrent.futures.ThreadPoolExecutor(max(os.cpu_count() - 1, 1))
    _boots.update({series: pool.submit(_boot, series, build) for series in reversed(SERIES)})


def results(series):
    # The tests have nothing else to do by now, so their CPU takes over the boots that have not begun.
    for each in SERIES:
        if each not in _boots or _boots[each].cancel():
            with concurrent.futures.ThreadPoolExecutor(1) as pool:
                _boots[each] = pool.submit(_boot, each, harness.BUILD)
    try:
        return _boots[series].result()
    except vm.Unavailable as reason:
        raise unittest.SkipTest(str(reason))


class GuestCase(harness.Case):
    series = None

    def need_newer_than_5_10(self, what):
        if self.series == "5.10":
            self.skipTest(f"on Linux 5.10, {what} cannot be recorded")

    def enter(self, scenario):
        """Goes to a copy of the scenario's results."""
        if self.series == "5.10" and scenario in IMPOSSIBLE_ON_5_10:
            self.skipTest("the null_blk of Linux 5.10 cannot stage this")
        out = results(self.series)
        folder = out / scenario
        self.assertTrue(folder.exists(), "the guest did not get this far:\n" + (out / "console").read_text(errors="replace"))
        self.assertEqual((folder / "status").read_text(), "0\n", (folder / "log").read_text(errors="replace"))
        shutil.copytree(folder, scenario)
        os.chdir(scenario)


def on_each_kernel(checks, namespace):
    for series in SERIES:
        if series == BRIEF_SERIES and checks.__name__ in LEFT_OUT:
            continue
        name = f"{checks.__name__}_{series.replace('.', '_').replace('-', '_')}"
        namespace[name] = type(name, (checks, GuestCase), {"series": series, "__module__": checks.__module__})
