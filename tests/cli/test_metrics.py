"""`metrics`, beside the other reports."""
import os
import subprocess
import time
from pathlib import Path

import harness
import native
import prometheus
from classic import MS, SDA, WRITE

SECOND = 1000 * MS


class Metrics(harness.Case):
    def metrics(self, *words, **options):
        return prometheus.samples(self.analyze("metrics", *words, **options).stdout)

    def test_counts_are_those_of_summary(self):
        for trace in (self.unpack("scsi-errors-splits"), self.unpack("dm-stack"), ["--since", "4", "--until", "5", harness.ROOT / "samples/neighbour.blktape"]):
            found = self.metrics(*trace)
            for name, device in self.summary(*trace).items():
                for operation in ("read", "write", "discard"):
                    figures = device["classes"][operation]
                    served = figures["d2c" if device["requests"] else "q2c"]
                    self.assertEqual([found.get((metric, name, operation), 0) for metric in
                                      ("bytes_total", "errors_total", "request_duration_seconds_count", "queue_duration_seconds_count")],
                                     [figures["bytes"], figures["errors"], served["count"], figures["q2d"]["count"]], (name, operation))
                    self.assertAlmostEqual(found.get(("request_duration_seconds_sum", name, operation), 0),
                                           served["count"] * (served["mean_ns"] or 0) / SECOND, places=4)

    def test_buckets_waits_and_losses(self):
        trace = native.with_waits()
        for at, latency in enumerate((MS, MS + 1, 40 * SECOND)):
            trace.io(at * 10 * MS, latency, 8 * at)
        trace.wait(100 * MS, 30 * MS, "jbd2_log_wait_commit", runnable=10 * MS, call="fsync")
        trace.call("fsync", 100 * MS, 31 * MS, file="/log")
        trace.call("write", 200 * MS, 2 * MS, file="/log", error=-28 & 0xFFFF)
        trace.add(55, 300 * MS, sector=4, value=7, detail=native.CALLS["read"], task=None)
        trace.loss(50 * SECOND, MS, count=4)
        found = self.metrics(trace.write("t", stop=51 * SECOND))
        self.assertEqual([found["request_duration_seconds_bucket", "sda", "read", bound] for bound in ("0.000512", "0.001", "0.0025", "30", "+Inf")], [0, 1, 2, 2, 3])
        self.assertEqual([found["file_operation_duration_seconds_bucket", "sda", "read", bound] for bound in ("1.6e-05", "3.2e-05")], [0, 7])
        self.assertEqual([found[key] for key in (("file_operation_duration_seconds_sum", "sda", "fsync"), ("wait_seconds_total", "journal"),
                                                 ("wait_seconds_total", "cpu_wait"), ("file_errors_total", "sda"), ("lost_events_total",))], [0.031, 0.02, 0.01, 1, 4])

    def test_a_hang_shows_while_it_lasts(self):
        trace = native.Trace()
        trace.io(0, MS, 0, flags=WRITE)
        trace.io(SECOND, 20 * SECOND, 8, flags=WRITE)
        other = trace.device("sdb", SDA + 16)
        for at in range(40):
            trace.io(at * SECOND, MS, 8 * at, device=other)
        texts = self.analyze("metrics", "10", trace.write("t")).stdout.split("\n\n")
        self.assertEqual([prometheus.samples(text)["oldest_stuck_seconds", "sda"] for text in texts], [9, 19, 0, 0])
        self.assertAlmostEqual(self.metrics(harness.DATA / "incidents/hung.blktape")["oldest_stuck_seconds", "dm-0"], 5.23, places=2)

    def test_an_end_that_was_missed_is_no_hang(self):
        trace = native.Trace()
        trace.io(0, None, 0)
        for at in range(1, 25):
            trace.io(at * SECOND, MS, 8 * at)
            trace.counters(at * SECOND + MS // 2, read=4096 * at, in_flight=int(at != 3))
        self.assertEqual(prometheus.samples(self.analyze("metrics", "10", trace.write("t")).stdout.split("\n\n")[1])["oldest_stuck_seconds", "sda"], 0)
        trace.block("D", 30 * SECOND, 800, 8, id=1)
        self.assertEqual(self.metrics(trace.write("t"))["missed_completions_total", "sda", "read"], 1)

    def test_labels_are_bounded_and_idle_containers_go(self):
        trace = native.with_waits()
        for at in range(300):
            trace.io(at * MS, MS // 2, 8, device=trace.device(f"d{at}", SDA + 1 + at), task=native.task("job", 1 + at, container=f"c{at}"))
        trace.io(4000 * SECOND, MS, 8, task=native.task("job", 999, container="late"))
        first, *_, last = map(prometheus.samples, self.analyze("metrics", "1000", trace.write("t")).stdout.split("\n\n"))
        for metric, series in (("container_bytes_total", 201), ("bytes_total", 257)):
            values = {key[1]: value for key, value in first.items() if key[0] == metric and key[2] == "read"}
            self.assertEqual((len(values), sum(values.values()), values["(others)"]), (series, 300 * 4096, (301 - series) * 4096))
        self.assertEqual({key[1] for key in last if key[0] == "container_bytes_total"}, {"late"})

    def test_a_stacked_io_counts_once_for_its_container(self):
        trace = native.with_waits()
        trace.stacked_io(trace.device("dm-0", 253 << 20, lowr=(SDA,)), 0, MS, 8, task=native.task("db", 7, container='a"\\\n'))
        self.assertEqual(self.metrics(trace.write("t"))["container_bytes_total", r'a\"\\\\x0a', "read"], 4096)

    def test_a_pipe_keeps_the_file_current_and_replaces_it_whole(self):
        staged = native.Trace()
        for at in range(4000):
            staged.io(at * 2 * MS, MS, 8 * at)
        trace = Path(staged.write("t")).read_bytes()
        with subprocess.Popen([harness.program("analyze"), "metrics", "1", "-o", "m.prom", "-"], stdin=subprocess.PIPE) as writer:
            writer.stdin.write(trace[:len(trace) // 2])
            writer.stdin.flush()
            while not (os.path.exists("m.prom") and "sda" in Path("m.prom").read_text()):
                self.assertIsNone(writer.poll())
                time.sleep(0.01)
            with open("m.prom") as earlier:
                writer.communicate(trace[len(trace) // 2:])
                halfway = prometheus.samples(earlier.read())
        key = "requests_total", "sda", "read"
        self.assertLess(halfway[key], 4000)
        self.assertEqual((prometheus.samples(Path("m.prom").read_text())[key], sorted(os.listdir())), (4000, ["m.prom", "t"]))

    def test_mistakes(self):
        trace = native.Trace().write("t")
        self.assertIn("is an input", self.analyze("metrics", "-o", trace, trace, status=1).stderr)
        self.assertIn("cannot create", self.analyze("metrics", "-o", "no/m.prom", trace, status=1).stderr)
        self.analyze("metrics", "--json", trace, status=2)
