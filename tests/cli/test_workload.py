"""`workload`, on traces whose answers are known."""
import bisect
import random
from pathlib import Path

import harness
import texts

KIB, MIB = 1 << 10, 1 << 20


def lru_distances(uses):
    """For each read, how many other blocks were used since its block was; None at its first use."""
    latest, turns, distances = {}, [], []
    for turn, (block, is_read) in enumerate(uses):
        place = bisect.bisect_left(turns, latest[block]) if block in latest else None
        if is_read:
            distances.append(None if place is None else len(turns) - 1 - place)
        if place is not None:
            del turns[place]
        turns.append(turn)
        latest[block] = turn
    return distances


class Workload(harness.Case):
    def measure(self, requests):
        Path("t").write_text(texts.log(requests))
        return self.report("workload", "t")

    def curve_errors(self, uses, size):
        result = self.measure((at / 1000, "Read" if is_read else "Write", block * size, size, 0.0001) for at, (block, is_read) in enumerate(uses))
        distances = lru_distances(uses)
        reused = sorted(distance for distance in distances if distance is not None)
        return result, [abs(point["miss_ratio"] - 1 + bisect.bisect_left(reused, point["cache_bytes"] // size) / len(distances))
                        for point in result["cache"]["curve"]]

    def test_rates_by_second(self):
        result = self.measure([(second + 0.1 + at / 1000, "Write" if at % 4 else "Read", at * MIB, 8 * KIB, 0.001)
                               for second, count in ((0, 100), (1, 400), (4, 100)) for at in range(count)])
        self.assertEqual([result["all"][key] for key in ("requests", "iops_peak", "bytes_per_second_peak", "size_p50")], [600, 400, 400 * 8 * KIB, 8 * KIB])
        self.assertEqual((result["read"]["requests_percent"], result["busiest_second_ns"], result["idle_seconds"]), (25, 10**9, 2))
        self.assertAlmostEqual(result["idle_percent"], 100 * (1 - 0.6 / 4.1), 1)
        self.assertAlmostEqual(result["depth_mean"], 0.6 / 4.1, 2)

    def test_interleaved_streams_that_complete_out_of_order(self):
        chance = random.Random(1)
        streams = [(at / 1e4, "Read", (at % 8) * 100 * MIB + at // 8 * 4096, 4096, chance.random() / 500) for at in range(4000)]
        scattered = [(at / 1e4, "Write", chance.randrange(1 << 20) * 4096, 4096, 0.001) for at in range(4000)]
        result = self.measure(sorted(streams + scattered))
        self.assertGreater(result["read"]["sequential_percent"], 98)
        self.assertLess(result["write"]["sequential_percent"], 1)

    def test_reuse_and_the_hottest_region(self):
        result = self.measure((at, kind, offset, size, 0.001) for at, (kind, offset, size) in enumerate(
            [("Write", 5 * MIB, 16 * KIB), ("Write", 5 * MIB, 4 * KIB), ("Read", 5 * MIB, 8 * KIB), ("Read", 2048, 4 * KIB), ("Read", 0, 4 * KIB)]))
        self.assertEqual([result[key] for key in ("working_set_bytes", "read_set_bytes", "write_set_bytes", "reread_percent", "overwrite_percent")],
                         [24 * KIB, 16 * KIB, 16 * KIB, 20, 20])
        self.assertEqual([result["regions"][0][key] for key in ("sector", "read_bytes", "written_bytes")], [10240, 8 * KIB, 20 * KIB])

    def test_a_small_traces_curve_is_exact(self):
        chance = random.Random(2)
        result, errors = self.curve_errors([(int(3000 ** chance.random()), chance.random() < 0.7) for _ in range(20_000)], 4096)
        self.assertTrue(result["exact"])
        self.assertLess(max(errors), 0.0001)

    def test_a_large_traces_curve_is_close(self):
        chance = random.Random(3)
        for draw in (lambda: chance.randrange(9000), lambda: int(30_000 ** chance.random())):
            uses = [(draw(), True) for _ in range(40_000)]
            result, errors = self.curve_errors(uses, 256 * KIB)
            self.assertFalse(result["exact"])
            self.assertLess(max(errors), 0.01)
            self.assertAlmostEqual(result["working_set_bytes"] / (len(set(uses)) * 256 * KIB), 1, delta=0.02)

    def test_the_sentence_for_a_loop_and_for_a_scan(self):
        self.measure((at / 100, "Read", at % 512 * MIB, MIB, 0.001) for at in range(512 * 20))
        self.assertIn("A cache of 512 MiB would serve 95% of reads.", self.analyze("workload", "t").stdout)
        self.measure((at / 100, "Read", at * MIB, MIB, 0.001) for at in range(5000))
        self.assertIn("A cache would not help", self.analyze("workload", "t").stdout)

    def test_a_stack_counts_once_and_agrees_with_summary(self):
        self.unpack("md-raid1")
        for words, name in (([], "md0"), (["--dev", "vda"], "vda")):
            result, device = self.report("workload", *words, "md-raid1"), self.summary("md-raid1")[name]
            # md writes its superblock straight to the members.
            self.assertAlmostEqual(result["all"]["iops_mean"] / device["iops"], 1, delta=0.02)
            self.assertAlmostEqual(result["all"]["bytes"] / device["bytes"], 1, delta=0.001)

    def test_the_hottest_file(self):
        files = self.report("workload", harness.ROOT / "samples/neighbour.blktape")["files"]
        self.assertEqual((files[0]["file"], files[0]["written_bytes"]), ("/mnt/backup.tar", 64 * MIB))

    def test_fio_takes_the_job_which_names_nothing(self):
        job = self.analyze("workload", "--fio", harness.ROOT / "samples/neighbour.blktape").stdout
        self.assertNotRegex(job, "nullb|/dev|backup|sqlite")
        Path("job.fio").write_text(job)
        self.peer("fio", "--parse-only", "--warnings-fatal", "job.fio")
        rates = sum(int(line[len("rate="):]) for line in job.splitlines() if line.startswith("rate="))
        self.assertAlmostEqual(rates / self.summary(harness.ROOT / "samples/neighbour.blktape")["nullb0"]["bytes_per_second"], 1, delta=0.03)
