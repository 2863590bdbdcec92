"""A watch's sums beside /proc/diskstats."""
import csv
import gzip
import time
from pathlib import Path

from guest.session import on_each_kernel, only_in_matrix


def counters(name):
    return {words[2]: [int(word) for word in words[3:]] for words in map(str.split, Path(name).read_text().splitlines())}


class Watch:
    def test_its_bytes_are_the_kernels(self):
        self.enter("watch")
        before, after, devices = counters("before"), counters("after"), self.summary("ours.blktape")
        slack = self.report("summary", "ours.blktape")["lost"] * (8 << 20)
        self.assertEqual((len(devices), self.report("info", "--verify", "ours.blktape")["lost_unseen"]), (3, 0))
        for name, device in devices.items():
            for kind, column in (("read", 2), ("write", 6)):
                self.assertAlmostEqual(device["classes"][kind]["bytes"], 512 * (after[name][column] - before[name][column]), delta=slack, msg=(name, kind))
        self.assertAlmostEqual(devices["vda"]["classes"]["read"]["requests"], after["vda"][0] - before["vda"][0], delta=slack >> 23)
        self.assertLessEqual({"fio", "dd"}, {row["comm"] for row in self.report("top", "--dev", "vda", "ours.blktape")["rows"]})

    @only_in_matrix
    def test_deletions_and_writeback_have_their_owners(self):
        self.enter("watch_owners")
        for type_ in ("ext4", "xfs", "btrfs"):
            trace = f"{type_}.blktape"
            self.assertEqual(self.report("info", "--verify", trace)["lost_unseen"], 0, type_)
            self.assertAlmostEqual(self.summary("--comm", "dd", trace)["vda"]["classes"]["write"]["bytes"], 2 << 20, delta=self.report("summary", trace)["lost"] << 21, msg=type_)
            is_missing = f"who deletes files on {type_}" in [gap["name"] for gap in self.report("info", trace)["unavailable"]]
            self.assertEqual(is_missing, self.series == "5.10", type_)  # whose modules have no types
            if not is_missing:
                self.convert("--to", "tables", "-o", f"{type_}-tables", trace)
                rows = [row for path in Path(f"{type_}-tables").glob("ledger/*/*/*.operations+*") for row in csv.DictReader(gzip.open(path, "rt"))]
                self.assertEqual(sum(int(row["count"]) for row in rows if (row["comm"], row["class"]) == ("rm", "unlink")), 20, type_)

    @only_in_matrix
    def test_its_history_follows_the_clock_both_ways(self):
        self.enter("watch_clock")
        for moment, reads in zip(Path("moments").read_text().split(), (20, 30)):
            since, until = (time.strftime("%FT%TZ", time.gmtime(int(moment) + margin)) for margin in (-3600, 3600))
            self.assertEqual(self.summary("--comm", "dd", "--since", since, "--until", until, "kept")["vda"]["requests"], reads)
        self.assertEqual(self.summary("--comm", "dd", "kept")["vda"]["requests"], 50)
        self.assertTrue(self.report("summary", "kept")["complete"])
        self.analyze("incidents", "kept")


on_each_kernel(Watch, globals())
