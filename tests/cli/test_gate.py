"""`diff --fail-if`."""
import errno
import random

import harness
import native
from classic import MS, WRITE


class Gate(harness.Case):
    def run_of(self, name, seed=0, slowdown=1, sync_slowdown=1, count=1200, stall=False, tail=1, mishap=None):
        """Its speed wanders from one moment to the next, as a real disk's does."""
        chance, trace, mood = random.Random(f"{name}{seed}"), native.with_waits(), 1
        for at in range(count):
            if at % 60 == 0:
                mood = chance.lognormvariate(0, 0.25)
            factor = mood * slowdown * (30 if stall and 500 < at < 540 else 1) * (tail if at % 30 == 7 else 1)
            trace.io(at * 200 * MS, int(factor * chance.lognormvariate(0, 0.4) * MS), 8 * at, flags=WRITE, steps="QDC")
            trace.call("fsync", at * 200 * MS, int(factor * sync_slowdown * chance.lognormvariate(1, 0.4) * MS))
        if mishap:
            mishap(trace)
        return trace.write(name, stop=count * 200 * MS)

    def gate(self, *rules, a="a", b="b"):
        return self.analyze("diff", *(f"--fail-if={rule}" for rule in rules), a, b, status=None)

    def test_equal_runs_pass_and_a_doubled_latency_fails(self):
        for seed in range(8):
            self.run_of("a", seed), self.run_of("b", seed), self.run_of("slow", seed, slowdown=2)
            self.assertEqual((self.gate("p99>+50%").returncode, self.gate("p99>+50%", b="slow").returncode), (0, 4), seed)
            self.assertLessEqual(sum(row["verdict"] in ("higher", "lower") for row in self.report("diff", "a", "b")["rows"]), 1)

    def test_a_short_run_is_judged_by_its_median_too(self):
        self.run_of("a", count=300), self.run_of("b", count=300, slowdown=3)
        self.assertEqual(self.gate("p99>+50%").returncode, 4)

    def test_one_bad_moment_is_told_and_passes_but_a_worse_tail_fails(self):
        self.run_of("a"), self.run_of("b", stall=True), self.run_of("tail", tail=10)
        done = self.gate("p99>+50%")
        self.assertEqual(done.returncode, 0)
        self.assertIn("within noise, of p99>+50%: sda write Q2C p99", done.stdout)
        self.assertEqual((self.gate("p99>+50%", b="tail").returncode, self.gate("p50>+50%", b="tail").returncode), (4, 0))

    def test_it_fails_closed(self):
        def errors(count):
            return lambda trace: [trace.io(at * MS, MS, 1 << 20 | 8 * at, error=errno.EIO) for at in range(count)]

        def full(trace):
            trace.call("write", MS, MS, file="/log", error=-errno.ENOSPC & 0xFFFF)

        for before, after, cause in ((None, errors(1), "new errors"), (errors(5), errors(60), "new errors"), (errors(5), errors(6), None), (errors(5), None, None),
                                     (full, full, "a full disk"), (None, lambda trace: trace.io(MS, None, 1 << 20), "a hang"),
                                     (None, lambda trace: trace.io(MS, 4000 * MS, 1 << 20, flags=WRITE), "a hang"),
                                     (None, lambda trace: trace.call("write", MS, 4000 * MS), "a hang"),
                                     (None, lambda trace: trace.stuck(60_000 * MS, 9000 * MS, "percpu_rwsem_wait vfs_write", call="write", task=native.task("db", 9)), "a hang")):
            self.run_of("a", count=300, mishap=before), self.run_of("b", count=300, mishap=after)
            done = self.gate("write:p50>+100%")
            self.assertEqual(done.returncode, 4 if cause else 0, done.stdout)
            self.assertIn(f"BROKEN by {cause} in B" if cause else "No rule is broken", done.stdout)
        self.analyze("diff", "a", "b")

    def test_rules_choose_their_rows(self):
        self.run_of("a"), self.run_of("b", sync_slowdown=3)
        for rule, status in {"p99>+50%": 4, "fsync:p50>+100%": 4, " SDA : FSYNC : call_p50_ns > +100 % ": 4, "write:p99>+50%": 0, "d2c_p99>+50%": 0,
                             "fsync:p50>+400%": 0, "fsync:p50>5ms": 4, "fsync:p50>20ms": 0, "iops<-10%": 0, "iops<100": 4, "bytes>1M": 0, "size>+1%": 0,
                             "depth>+50%": 0, "calls<-10%": 0, "p50<-20%": 0}.items():
            self.assertEqual(self.gate(rule).returncode, status, rule)
        self.assertEqual(self.gate("iops<-10%", "p50<-50%", a="b", b="a").returncode, 4)
        result = self.report("diff", "--fail-if", "p50>+50%", "a", "b", status=4)
        self.assertRegex("".join(result["broken"]), r"^p50>\+50%: sda fsync call p50 went from 2\.\d+ ms to \d\.\d+ ms\.$")

    def test_a_rule_that_cannot_be_tested_is_no_success(self):
        self.run_of("a", count=50), self.run_of("b", count=50)
        for rule in ("sdz:p99>+50%", "read:p99>+50%"):
            done = self.gate(rule)
            self.assertEqual((done.returncode, "fits no row" in done.stderr), (1, True))
        for rule in ("p99", "", ">+5%", "p42>+5%", "p99>50%", "p99>-5%", "p99>20", "p99>=+5%", "iops<-100%", "iops>nan"):
            self.assertEqual(self.gate(rule).returncode, 2, rule)
