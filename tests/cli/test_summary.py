"""What the tracker makes of real recordings and of staged cases."""
import csv
import io
import resource

import classic
import harness
from classic import FLUSH, MS, WRITE, event


def true_latencies(base):
    """D to C, for a trace without partial completions."""
    issued, latencies = {}, []
    for record in classic.read_set(base):
        key = (record.sector, record.bytes, record.flags & WRITE)
        if record.letter == "D" and record.bytes:
            issued.setdefault(key, []).append(record.time)
        elif record.letter == "C" and record.bytes:
            latencies.append(record.time - issued[key].pop(0))
    return sorted(latencies)


class Recordings(harness.Case):
    def test_noisy_neighbour(self):
        self.unpack("noisy-neighbour")
        disk = self.summary("noisy-neighbour")["vda"]
        self.assertEqual((disk["q2c"]["count"], disk["d2c"]["count"], round(disk["d2c"]["max_ns"], -3)), (3614, 2099, 47_516_000))
        self.assertEqual((disk["flush_queued"], disk["flush"]["count"]), (649, 1597))
        self.assertRegex(self.analyze("noisy-neighbour").stdout, r"(?s)3,614 bios and 2,099 requests.*47\.516 ms")

    def test_latencies_equal_an_independent_pairing(self):
        for recording in ("nvme-randrw", "deadline-merges", "virtio-large", "ext4-fsync"):
            base, = self.unpack(recording)
            truth = true_latencies(base)
            d2c = self.report("summary", base)["devices"][0]["d2c"]
            self.assertEqual((d2c["count"], d2c["min_ns"], d2c["max_ns"]), (len(truth), truth[0], truth[-1]))
            self.assertAlmostEqual(d2c["mean_ns"], sum(truth) / len(truth), delta=1)
            for percent in (50, 99):
                exact = truth[(len(truth) * percent + 99) // 100 - 1]
                self.assertAlmostEqual(d2c[f"p{percent}_ns"], exact, delta=exact / 100)

    def test_every_bio_is_matched_and_every_byte_counted(self):
        for recording in harness.RECORDINGS:
            bases = self.unpack(recording)
            devices = self.summary(recording)
            for base in bases:
                queued = [record.bytes for record in classic.read_set(base) if record.letter == "Q" and record.bytes]
                device = devices[base.split("/")[1]]
                self.assertEqual((base, device["q2c"]["count"], device["bytes"], device["unmatched"], device["clipped"]),
                                 (base, len(queued), sum(queued), 0, 0))

    def test_the_top_layers_task_owns_the_io(self):
        self.unpack("noisy-neighbour")
        journal = self.summary("noisy-neighbour", "--comm", "jbd2/dm-0-8")
        self.assertEqual(journal["vda"]["bytes"], journal["dm-0"]["bytes"])
        self.assertGreater(journal["vda"]["flush"]["count"], 473)

    def test_csv_agrees_with_json(self):
        base, = self.unpack("nvme-randrw")
        rows = {(row["class"], row["phase"]): row for row in csv.DictReader(io.StringIO(self.analyze("--csv", base).stdout))}
        self.assertEqual(int(rows["read", "d2c"]["mean_ns"]), self.summary(base)["nvme0n1"]["classes"]["read"]["d2c"]["mean_ns"])

    def test_an_unknown_device_is_an_error(self):
        self.assertIn("it has: nullb0", self.analyze("--dev", "sdz", *self.unpack("zoned"), status=1).stderr)


class Staged(harness.Case):
    def device(self, records, *flags):
        classic.write("t", records)
        return self.summary("t", *flags)["t"]

    def test_only_issues_and_completions(self):
        device = self.device(classic.io(0, MS, 8, steps="DC"))
        self.assertEqual((device["d2c"]["max_ns"], device["q2c"]["count"], device["unmatched"]), (MS, 0, 0))
        self.assertIn("Q phases are absent", self.analyze("t").stdout)

    def test_only_queues_and_completions(self):
        device = self.device(classic.io(0, MS, 8, steps="QC"))
        self.assertEqual((device["q2c"]["max_ns"], device["d2c"]["count"], device["unmatched"]), (MS + 2000, 0, 0))

    def test_only_queues_in_bounded_memory(self):
        with open("t.blktrace.0", "wb") as file:
            file.writelines(event("Q", i, 8 * i, 8).pack() for i in range(400_000))
        limit = None if "sanitized" in str(harness.BUILD) else lambda: resource.setrlimit(resource.RLIMIT_DATA, (64 << 20,) * 2)
        self.assertEqual(self.summary("t", preexec_fn=limit)["t"]["bios"], 400_000)

    def test_a_lost_completion_is_not_a_slow_io(self):
        device = self.device(classic.io(0, MS, 8, steps="QGD") + classic.io(90_000 * MS, MS, 8))
        self.assertEqual((device["d2c"]["count"], device["d2c"]["max_ns"], device["unmatched"]), (1, MS, 1))

    def test_two_ios_to_one_sector(self):
        device = self.device(classic.io(0, MS, 8) + classic.io(10_000, MS, 8, pid=101))
        self.assertEqual((device["d2c"]["count"], device["d2c"]["min_ns"], device["d2c"]["max_ns"], device["unmatched"]), (2, MS, MS, 0))

    def test_a_completion_before_its_issue(self):
        device = self.device([*classic.io(0, MS, 64), event("Q", 2 * MS, 8, 8), event("G", 2 * MS + 1, 8, 8),
                              event("C", 2 * MS + 50, 8, 8, cpu=1), event("D", 2 * MS + 60, 8, 8), *classic.io(5 * MS, MS, 8)])
        self.assertEqual((device["anomalies"], device["d2c"]["count"], device["d2c"]["max_ns"]), (1, 2, MS))

    def test_the_edges_clip(self):
        device = self.device(classic.io(0, 0, 8, steps="C") + classic.io(MS, MS, 64) + classic.io(2 * MS, 0, 128, steps="QGD"))
        self.assertEqual((device["clipped"], device["unmatched"], device["d2c"]["count"]), (2, 0, 1))

    def test_a_flush_is_no_read(self):
        device = self.device([event("Q", 0, flags=WRITE | FLUSH), event("G", 1, flags=WRITE | FLUSH),
                              event("D", 10, flags=classic.READ | FLUSH, pid=5), event("C", 10 + MS, flags=classic.READ | FLUSH, pid=0),
                              event("C", 20 + MS, flags=WRITE, pid=0)], "--pid", "100")
        self.assertEqual((device["flush"]["max_ns"], device["flush_queued"], device["classes"]["read"]["requests"]), (MS, 1, 0))

    def test_an_io_keeps_the_name_it_had(self):
        records = [classic.name(b"before"), *classic.io(1, 9 * MS, 8), classic.name(b"after", time=MS), *classic.io(2 * MS, MS, 64)]
        self.assertEqual(self.device(records, "--comm", "before")["d2c"]["min_ns"], 9 * MS)

    def test_a_span_keeps_the_long_io_in_flight(self):
        busy = [record for i in range(30_000) for record in classic.io(i * MS, MS // 2, 64 + 8 * i)]
        classic.write("t", busy + classic.io(10_000 * MS + 7, 15_000 * MS, 8))
        self.convert("-o", "ours.blktape", "t")
        for trace in ("t", "ours"):
            report = self.report("summary", "--since", "24", "--until", "24.0999", trace)
            device, = report["devices"]
            self.assertEqual((device["d2c"]["count"], round(device["depth_mean"], 1), device["outlasting"], device["longest_outlasting_ns"]),
                             (100, 1.5, 1, 15_000 * MS + 2000))
        self.assertLess(self.report("summary", "--since", "29", "ours")["events"], len(busy) / 4)
