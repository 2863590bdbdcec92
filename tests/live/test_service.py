"""Left running: metrics for a real Prometheus, and a flight recorder's folder."""
import json
import os
import signal
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from pathlib import Path

import harness
import prometheus
from live.loop import LiveCase


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Service(LiveCase):
    def start(self, *command):
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        return process

    def wait_until(self, is_done):
        deadline = time.monotonic() + 90
        while not is_done():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.1)

    def counted_since(self, before):
        reads, read_sectors, writes, written_sectors = (now - then for now, then in zip(self.diskstats(), before))
        return [reads, 512 * read_sectors, writes, 512 * written_sectors]

    def test_prometheus_scrapes_what_diskstats_counts(self):
        exporter, server = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
        os.mkdir("textfiles")
        Path("prometheus.yml").write_text(json.dumps({"global": dict(scrape_interval="500ms"), "rule_files": [str(harness.ROOT / "packaging/alerts.yml")],
                                                      "scrape_configs": [dict(job_name="node", static_configs=[dict(targets=[exporter])])]}))
        self.start(prometheus.program("prometheus-node-exporter"), f"--web.listen-address={exporter}", "--collector.disable-defaults",
                   "--collector.textfile", "--collector.textfile.directory=textfiles")
        self.start(prometheus.program("prometheus"), f"--web.listen-address={server}", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb")
        writer = self.start(harness.program("analyze"), "metrics", "--live", "0.2", "--dev", self.device, "-o", "textfiles/blktape.prom")

        def query(expression):
            try:
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with direct.open(f"http://{server}/api/v1/query?{urllib.parse.urlencode(dict(query=expression))}") as reply:
                    return sum(float(row["value"][1]) for row in json.load(reply)["data"]["result"])
            except OSError:
                return 0

        def counted(requests):
            return [query(f'blktape_{metric}{{device="{self.name}",operation="{operation}"}}')
                    for operation in ("read", "write") for metric in (requests, "bytes_total")]

        self.wait_until(lambda: query("blktape_update_timestamp_seconds"))
        before = self.diskstats()
        load = self.start(*self.fio("--rw=randrw", "--iodepth=4", "--rate_iops=2000", "--time_based", "--runtime=120"))
        self.wait_until(lambda: query("changes(blktape_requests_total[1m])") >= 6)
        load.terminate()
        load.wait()
        # Only at its end does the recorder learn of completions that a hardened kernel has hidden.
        writer.send_signal(signal.SIGINT)
        self.assertEqual(writer.wait(), 0)
        last = prometheus.samples(Path("textfiles/blktape.prom").read_text())
        self.wait_until(lambda: query("blktape_update_timestamp_seconds") == last["update_timestamp_seconds",])
        lost = query("blktape_lost_events_total")
        self.assertLess(lost, sum(self.counted_since(before)[::2]) / 20)
        for requests in ("requests_total", "request_duration_seconds_count"):
            for ours, kernels, size in zip(counted(requests), self.counted_since(before), (1, 4096, 1, 4096)):
                self.assertAlmostEqual(ours, kernels, delta=size * lost)
        self.assertEqual(query("max_over_time(node_textfile_scrape_error[5m])"), 0)

    def readers_of(self, recorder):
        return [int(pid) for pid in self.call("pgrep", "-P", recorder.pid, status=None).stdout.split()]

    def test_the_flight_recorder_feeds_metrics_across_its_segments(self):
        before = self.diskstats()
        recorder = self.start_recorder("-d", self.device, "--flight", "1M", "--metrics", "m.prom", "-o", "t")
        self.call(*self.fio("--rw=randrw", "--iodepth=4", "--io_size=400m"))
        recorder.terminate()
        self.assertEqual(recorder.wait(), 0)
        self.assertNotIn(b"warning: the writer", recorder.stderr.read())
        found = prometheus.samples(Path("m.prom").read_text())
        counted = [found[metric, self.name, operation] for operation in ("read", "write") for metric in ("requests_total", "bytes_total")]
        for ours, kernels, size in zip(counted, self.counted_since(before), (1, 4096, 1, 4096)):
            self.assertAlmostEqual(ours, kernels, delta=size * found["lost_events_total",])
        self.assertGreater(self.summary("t.blktape")[self.name]["requests"], 10000)

    def test_the_recorder_outlives_the_writer_of_its_metrics(self):
        recorder = self.start_recorder("-d", self.device, "--no-files", "--flight", "1M", "--metrics", "m.prom", "-o", "t")
        first, = self.readers_of(recorder)
        os.kill(first, signal.SIGKILL)
        self.wait_until(lambda: self.readers_of(recorder) not in ([], [first]))
        self.call(*self.reads(25))
        recorder.terminate()
        self.assertEqual(recorder.wait(), 0)
        self.assertIn(b"its counters will start again", recorder.stderr.read())
        found = prometheus.samples(Path("m.prom").read_text())
        self.assertAlmostEqual(found["requests_total", self.name, "read"], 25, delta=found["lost_events_total",])

    def test_only_the_oldest_of_its_own_saves_go(self):
        def save():
            self.record("-q", "-d", self.device, "--no-files", "--flight", "1M", "--keep-saves", "2M", "-o", "t", "--",
                        *self.fio("--rw=randread", "--iodepth=4", "--io_size=300m"))
            return {int(name[2:-8] or 1): os.path.getsize(name) for name in os.listdir() if name not in others}

        others = []
        save()
        self.convert("-o", "t-2.blktape", "t.blktape")
        os.link("t.blktape", "t-20260131.blktape")
        os.symlink("t-20260131.blktape", "t-3.blktape")
        Path("t-4.blktape").write_text("notes")
        others += ["t-2.blktape", "t-3.blktape", "t-4.blktape", "t-20260131.blktape"]
        for number in range(5, 15):
            saves = save()
            self.assertEqual(max(saves), number)
            self.assertLessEqual(sum(saves.values()), 2 << 20)
            if not {1, 5} & set(saves):
                break
        self.assertEqual(sorted(saves), list(range(min(saves), number + 1)))
        self.assertGreater(min(saves), 5)
        self.assertGreater(sum(saves.values()), 1 << 20)
        self.assertTrue(all(map(os.path.exists, others)))
