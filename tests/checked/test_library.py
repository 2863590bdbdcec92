"""The library's I/Os and operations, beside the reports."""
import re

import harness


class Library(harness.Case):
    def build(self, source):
        self.call("cc", harness.ROOT / source, f"-I{harness.ROOT}/library", harness.BUILD / "libblktape.so.0", f"-Wl,-rpath,{harness.BUILD}", "-o", "user")

    def rows(self, trace, kind):
        self.build("tests/checked/library_user.c")
        return [line.split("|")[1:] for line in self.call("./user", trace).stdout.splitlines() if line.startswith(kind)]

    def test_ios_are_those_of_the_report(self):
        absent = dict(id=0, parent=0, device="", op="", bytes=0, q2d_ns=-1, q2c_ns=-1, outcome="", pid=0, comm="", container="", file="")
        self.unpack("dm-stack")
        for trace in (harness.DATA / "why/container.blktape", harness.DATA / "incidents/hung.blktape", "dm-stack"):
            self.assert_same_lines(self.rows(trace, "io"), [[str(blank if io[key] is None else io[key]) for key, blank in absent.items()]
                                                            for io in self.report("ios", trace)["ios"]])

    def test_operations_have_their_waits(self):
        trace = harness.DATA / "incidents/freeze.blktape"
        self.assertEqual(len(self.rows(trace, "call")), len(self.analyze("slower", "0", "--csv", trace).stdout.splitlines()) - 1)
        frozen, = [row["total_ns"] for row in self.report("waits", "--comm", "victim", trace)["rows"] if row["reason"] == "freeze"]
        self.assertEqual(sum(int(time) for reason, time in self.rows(trace, "wait") if reason == "freeze"), frozen)
        self.build("examples/slow_syncs.c")
        self.assertRegex(self.call("./user", harness.DATA / "incidents/neighbour.blktape").stdout, r"process \d+: .* ms\n(  .*\n)*  .* ms: journal")

    def test_the_first_release_keeps_its_symbol_version(self):
        symbols = dict(re.findall(r"(blktape_\w+)@@(\w+)", self.call("nm", "-D", harness.BUILD / "libblktape.so.0").stdout))
        self.assertEqual(symbols, {**{f"blktape_{name}": "BLKTAPE_0" for name in ("open", "close", "next", "error", "lost", "is_damaged")},
                                   "blktape_next_io": "BLKTAPE_1", "blktape_next_operation": "BLKTAPE_1"})
