"""Compares a trace's operations with what tests/guest/calls.c says that it did."""
from collections import namedtuple

Call = namedtuple("Call", "what start end")


def told(text, folder):
    for line in text.splitlines():
        *numbers, file, destination, start, end = line.split()
        yield Call(" ".join([*numbers, f"{folder}/{file}", "None" if destination == "-" else f"{folder}/{destination}"]), int(start), int(end))


def recorded(case, trace, folder):
    for call in case.report("slower", "0", "--comm", "calls", "--file", folder, trace)["operations"]:
        what = f"{call['operation']} {call['direct']:d} {call['offset']} {call['bytes']} {call['result']} {call['file']} {call['destination']}"
        yield Call(what, call["time_ns"] - call["latency_ns"], call["time_ns"])


def check(case, trace, text, folder):
    """Exactly those calls, and each within the time that the program measured around it."""
    theirs, ours = (sorted(calls) for calls in (told(text, folder), recorded(case, trace, folder)))
    # It does not tell of the calls that only prepare its files.
    ours = [call for call in ours if call.what.split()[0] not in ("mkdir", "stat", "close")]
    case.assertGreater(len(theirs), 30)
    case.assert_same_lines([call.what for call in ours], [call.what for call in theirs])
    # The trace counts from its own zero, so one shift must fit all calls.
    pairs = list(zip(ours, theirs))
    case.assertLessEqual(max(outer.start - inner.start for inner, outer in pairs), min(outer.end - inner.end for inner, outer in pairs))
    return pairs
