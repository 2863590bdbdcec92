"""Runs the tests, and ends with "N passed, N failed".

    tests/run.py [--build DIR] [PATTERN...]

A pattern picks the tests whose name contains it, such as "cli", "guest" or "Listing".
"""
import argparse
import os
import re
import subprocess
import sys
import time
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
sys.path.insert(0, str(TESTS))

import harness  # noqa: E402
from guest import session  # noqa: E402


class Score(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.counts = {"passed": 0, "failed": 0, "skipped": 0}
        self.label = ""
        self.failures = []
        self.started = time.monotonic()

    def note(self, verdict, name, detail=""):
        if verdict == "skipped" and os.environ.get("CI") == "true":
            verdict, detail = "failed", f"cannot run, and CI=true: {detail}"
        self.counts[verdict] += 1
        seconds = time.monotonic() - self.started
        self.started = time.monotonic()
        slow = f" ({seconds:.0f} s)" if seconds >= 3 else ""
        print(f"{verdict:8}{name}{self.label}{slow}", flush=True)
        indented = "        " + detail.rstrip().replace("\n", "\n        ")
        if detail:
            print(indented, flush=True)
        if verdict == "failed":
            self.failures.append(f"failed  {name}{self.label}\n{indented[-1500:]}")

    def addSuccess(self, test):
        self.note("passed", test.id())

    def addSkip(self, test, reason):
        self.note("skipped", test.id(), reason)

    def addError(self, test, err):
        self.note("failed", test.id(), self._exc_info_to_string(err, test))

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            super().addSubTest(test, subtest, err)
            self.note("failed", subtest.id(), self._exc_info_to_string(err, test))


def run_unit(build, wanted, score):
    for source in sorted(TESTS.glob("unit/*_test.c")):
        name = f"unit.{source.stem}"
        if not wanted(name):
            continue
        done = subprocess.run([build / "tests/unit" / source.stem], capture_output=True, text=True,
                              errors="replace", timeout=300)
        for case in re.findall(r"^\[ +OK \] (\w+)", done.stdout, re.M):
            score.note("passed", f"{name}.{case}")
        if done.returncode:
            score.note("failed", name, done.stderr)


def cases_in(suite):
    for item in suite:
        yield from cases_in(item) if isinstance(item, unittest.TestSuite) else [item]


def run_folder(folder, build, wanted, score):
    harness.BUILD = build
    for path in sorted((TESTS / folder).glob("test_*.py")):
        suite = unittest.defaultTestLoader.loadTestsFromName(f"{folder}.{path.stem}")
        unittest.TestSuite(case for case in cases_in(suite)
                           if wanted(case.id()) or "_FailedTest" in case.id()).run(score)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=TESTS.parent / "build")
    parser.add_argument("patterns", nargs="*")
    options = parser.parse_args()
    build = options.build.resolve()
    score = Score()

    def wanted(name):
        return not options.patterns or any(p in name + score.label for p in options.patterns)

    if not options.patterns or "guest." in options.patterns:
        session.start(build)
    for score.label, variant in (("", build), (" [sanitized]", build / "sanitized")):
        run_unit(variant, wanted, score)
        run_folder("cli", variant, wanted, score)
    score.label = ""
    # The live tests come last, when no guest takes their CPU.
    for folder in ("checked", "guest", "live"):
        run_folder(folder, build, wanted, score)

    # Once more, since the end of a log is often all that is kept.
    if score.failures:
        print("\nThe failures:", *score.failures, sep="\n")
    counts = score.counts
    print(f"{counts['passed']} passed, {counts['failed']} failed"
          + (f", {counts['skipped']} skipped" if counts["skipped"] else ""))
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
