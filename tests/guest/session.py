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

# To save time, the usual two kernels share the checks, and only `make matrix` runs all on each.
ARE_SHARED = "KERNELS" not in os.environ
ON_6_1 = {"Block": "nvme|merges|partition|dm|mirror|stripe|scsi|zoned|ftrace_text|every_disk", "Light": "light_hang",
          "Tasks": "tasks|tracepoints", "Faults": "hotplug|trigger|replay_on_swap", "Waits": "hang|trigger_errors|limits"}

# These take long under emulation, or depend on its speed, so only `make matrix` runs them.
ONLY_IN_MATRIX = "why_.*|four_jobs|calls_queued|watch_clock|watch_owners"

# Its null_blk cannot keep data when it is loaded, so these have no slow disk for a filesystem.
IMPOSSIBLE_ON_5_10 = ("why_neighbour", "why_throttle")

_boots = {}


def has_turn(series, is_on_6_1):
    return not ARE_SHARED or is_on_6_1 == (series == "6.1")


def scenarios_of(series):
    every = sorted(name for script in HERE.glob("*.sh") for name in re.findall(r"^scenario_(\w+)\(", script.read_text(), re.M))
    possible = [name for name in every if series != "5.10" or name not in IMPOSSIBLE_ON_5_10]
    return os.environ.get("SCENARIOS", "").split() or [
        name for name in possible if has_turn(series, bool(re.fullmatch("|".join(ON_6_1.values()), name))) and not (ARE_SHARED and re.fullmatch(ONLY_IN_MATRIX, name))]


def _boot(series, build):
    out = Path(tempfile.mkdtemp(prefix="blktape-guest-"))
    atexit.register(shutil.rmtree, out)
    with open(out / "console", "wb") as console:
        vm.run(series, HERE / "inside.sh", out, [str(build / "bin"), *scenarios_of(series)], console=console)
    return out


def start(build):
    """Boots in the background, one kernel for each CPU."""
    pool = concurrent.futures.ThreadPoolExecutor(os.cpu_count())
    _boots.update({series: pool.submit(_boot, series, build) for series in SERIES})


def await_free_cpu():
    while len(busy := [boot for boot in _boots.values() if not boot.done()]) >= os.cpu_count():
        concurrent.futures.wait(busy, return_when=concurrent.futures.FIRST_COMPLETED)


def results(series):
    if not _boots:
        start(harness.BUILD)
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


def only_in_matrix(test):
    return None if ARE_SHARED else test


def on_each_kernel(checks, namespace):
    for series in SERIES:
        if not has_turn(series, checks.__name__ in ON_6_1):
            continue
        name = f"{checks.__name__}_{series.replace('.', '_').replace('-', '_')}"
        namespace[name] = type(name, (checks, GuestCase), {"series": series, "__module__": checks.__module__})
