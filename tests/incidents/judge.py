"""Compares what `why` says of a recorded incident with its known cause."""
import json
import re
import subprocess

import harness

MOST_UNEXPLAINED = 0.1

# The victim also counts its way into and out of a call, which the emulator stretches.
CLOCK_SHARE, CLOCK_NS = 0.1, 15e6


def faults_of(trace):
    """What is wrong with the answer, as sentences."""
    truth = trace.with_suffix(".txt").read_text()
    kinds, *culprit = re.match(r"cause: (.*)", truth)[1].split()
    if not trace.exists():
        return ["it was not recorded"]
    told = {"select": "--comm victim", "title": "", **dict(re.findall(r"^(select|title): (.*)", truth, re.M))}
    result = json.loads(subprocess.run([harness.program("analyze"), "why", "--json", *told["select"].split(), trace], capture_output=True, check=True).stdout)
    cause, operations, faults = (result["causes"] or [{}])[0], result["operations"], []
    if cause.get("kind") not in kinds.split("|") or culprit not in ([], [cause["comm"]]):
        faults.append(f"the cause is {kinds} {' '.join(culprit)}, but the verdict is: {result['verdict'][0]}")
    if told["title"] not in result["verdict"][0]:
        faults.append(f"the verdict does not name the {told['title']}: {result['verdict'][0]}")
    if "bystander" in "".join(result["verdict"]):
        faults.append("the verdict names the bystander")

    unexplained = sum(part["duration_ns"] for operation in operations for part in operation["parts"] if part["part"] == "unexplained")
    if unexplained > MOST_UNEXPLAINED * sum(operation["latency_ns"] for operation in operations):
        faults.append(f"{unexplained / 1e6:.1f} ms are unexplained")

    worst = max((float(ms) * 1e6 for ms in re.findall(r"worst ([\d.]+) ms", truth)), default=None)
    slowest = max((operation["latency_ns"] for operation in operations if operation["operation"] != "wait"), default=0)
    if worst and abs(worst - slowest) > CLOCK_SHARE * worst + CLOCK_NS:
        faults.append(f"the victim's worst was {worst / 1e6:.1f} ms, and the slowest shown is {slowest / 1e6:.1f} ms")
    return faults
