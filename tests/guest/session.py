"""Each kernel is booted once, runs every scenario, and leaves the results for the tests to read.

In the environment, SCENARIOS picks some of them, and KERNELS other kernels.
"""
import atexit
import concurrent.futures
import os
import shutil
import tempfile
import unittest
from pathlib import Path

import harness
from guest import vm

SERIES = os.environ.get("KERNELS", "6.1 6.12").split()
_results = {}


def _boot(series):
    out = Path(tempfile.mkdtemp(prefix="blktape-guest-"))
    atexit.register(shutil.rmtree, out)
    with open(out / "console", "wb") as console:
        vm.run(series, Path(__file__).with_name("inside.sh"), out, [str(harness.BUILD / "bin"), *os.environ.get("SCENARIOS", "").split()], console=console)
    return out


def results(series):
    if not _results:
        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            _results.update({each: pool.submit(_boot, each) for each in SERIES})
    try:
        return _results[series].result()
    except vm.Unavailable as reason:
        raise unittest.SkipTest(str(reason))


class GuestCase(harness.Case):
    series = None

    def need_newer_than_5_10(self, what):
        if self.series == "5.10":
            self.skipTest(f"on Linux 5.10, {what} cannot be recorded")

    def enter(self, scenario):
        """Goes to a copy of the scenario's results."""
        out = results(self.series)
        folder = out / scenario
        self.assertTrue(folder.exists(), "the guest did not get this far:\n" + (out / "console").read_text(errors="replace"))
        self.assertEqual((folder / "status").read_text(), "0\n", (folder / "log").read_text(errors="replace"))
        shutil.copytree(folder, scenario)
        os.chdir(scenario)


def on_each_kernel(checks, namespace):
    for series in SERIES:
        name = f"{checks.__name__}_{series.replace('.', '_').replace('-', '_')}"
        namespace[name] = type(name, (checks, GuestCase), {"series": series, "__module__": checks.__module__})
