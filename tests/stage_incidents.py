"""Stages incidents in a guest, records them, and compares `why` with their known causes.

    tests/stage_incidents.py [--build DIR] [--kernel SERIES] [INCIDENT...]

The recordings are left in DIR/incidents/SERIES. Those in tests/data/incidents are copies from there.
"""
import argparse
import shutil
import sys
from pathlib import Path

import harness
from guest import vm
from incidents import judge


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=harness.BUILD)
    parser.add_argument("--kernel", default="6.12")
    parser.add_argument("incidents", nargs="*")
    options = parser.parse_args()
    harness.BUILD = options.build.resolve()
    out = harness.BUILD / "incidents" / options.kernel
    shutil.rmtree(out, ignore_errors=True)
    if vm.run(options.kernel, harness.ROOT / "tests/incidents/inside.sh", out, [str(harness.BUILD), *options.incidents], timeout=2400) != 0:
        sys.exit("the guest did not finish")

    faults = {truth.stem: judge.faults_of(truth.with_suffix(".blktape")) for truth in sorted(out.glob("*.txt"))}
    for name, found in faults.items():
        print(f"{'WRONG' if found else 'right'}  {name}", *found, sep="\n       ")
    print(f"{sum(not found for found in faults.values())} of {len(faults)} right")
    return any(faults.values())


if __name__ == "__main__":
    sys.exit(main())
