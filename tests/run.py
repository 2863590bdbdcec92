"""Runs the tests, and ends with "N passed, N failed".

    tests/run.py [--build DIR] [--part check|rest] [PATTERN...]

A pattern picks the tests whose name contains it, such as "cli", "guest" or "Listing".
"""
import argparse
import multiprocessing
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
        self.told_failures = []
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
            self.told_failures.append(f"failed  {name}{self.label}\n{indented[-1500:]}")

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


def is_wanted(name, patterns, score):
    return not patterns or any(pattern in name + score.label for pattern in patterns)


def run_unit(build, patterns, score):
    for source in sorted(TESTS.glob("unit/*_test.c")):
        name = f"unit.{source.stem}"
        if not is_wanted(name, patterns, score):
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


def suits(case):
    return not harness.is_sanitized() or not hasattr(getattr(case, case.id().rpartition(".")[2]), "is_of_plain_build")


def run_file(path, build, patterns, score):
    harness.BUILD = build
    suite = unittest.defaultTestLoader.loadTestsFromName(f"{path.parent.name}.{path.stem}")
    unittest.TestSuite(case for case in cases_in(suite)
                       if "_FailedTest" in case.id() or is_wanted(case.id(), patterns, score) and suits(case)).run(score)


def files_in(folder):
    return sorted((TESTS / folder).glob("test_*.py"))


def run_apart(path, build, patterns):
    score = Score()
    if path:
        run_file(path, build, patterns, score)
    else:
        run_unit(build, patterns, score)
    return score.counts, score.told_failures


def run_check(build, patterns, score):
    """Each file has a process of its own, and the large ones begin first."""
    files = sorted(files_in("cli"), key=lambda path: -path.stat().st_size)
    with multiprocessing.Pool() as pool:
        for counts, failures in pool.starmap(run_apart, [(path, build, patterns) for path in (None, *files)], 1):
            score.told_failures += failures
            for verdict, count in counts.items():
                score.counts[verdict] += count


def run_rest(build, patterns, score):
    if not patterns or "guest." in patterns:
        session.start(build)
    score.label = " [sanitized]"
    run_unit(build / "sanitized", patterns, score)
    for path in files_in("cli"):
        run_file(path, build / "sanitized", patterns, score)
    score.label = ""
    # Browsers need a CPU to themselves. The live tests come last, when no guest is left.
    session.await_free_cpu()
    for path in files_in("checked") + files_in("guest") + files_in("live"):
        run_file(path, build, patterns, score)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=TESTS.parent / "build")
    parser.add_argument("--part", choices=("check", "rest"))
    parser.add_argument("patterns", nargs="*")
    options = parser.parse_args()
    build = options.build.resolve()
    score = Score()

    if options.part != "rest":
        run_check(build, options.patterns, score)
    if options.part != "check":
        run_rest(build, options.patterns, score)

    # Once more, since the end of a log is often all that is kept.
    if score.told_failures:
        print("\nThe failures:", *score.told_failures, sep="\n")
    counts = score.counts
    print(f"{counts['passed']} passed, {counts['failed']} failed"
          + (f", {counts['skipped']} skipped" if counts["skipped"] else ""))
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
