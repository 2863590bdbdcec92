"""Traces in text."""
import gzip
import json
import re
import shutil
from pathlib import Path

import harness
import texts
from harness import without_inputs
from texts import EXAMPLES


class TextCase(harness.Case):
    def requests(self, text, *words, **options):
        Path("t").write_bytes(text.encode())
        return [(row["rwbs"][0], row["sector"], row["bytes"], row["latency_ns"]) for row in self.report("snoop", *words, "t", **options)["requests"]]

    @staticmethod
    def expected(has_completions):
        latency = 500_000 if has_completions else None
        return [("W", 2048, 4096, latency), ("R", 0, 8192, latency)]


class Formats(TextCase):
    def test_each_gives_its_requests_and_says_what_it_lacks(self):
        for name, (format_, has_completions, text) in EXAMPLES.items():
            with self.subTest(name):
                self.assertEqual(self.requests(text), self.expected(has_completions))
                info, summary, said = self.report("info", "t"), self.report("summary", "t"), self.analyze("t").stdout
                has_names = format_ in ("blkparse", "ftrace", "biosnoop", "iosnoop")
                self.assertEqual((info["format"], summary["unreadable_lines"], summary["devices"][0]["bytes"]), (format_, 0, 12288))
                self.assertEqual(("has no completions" in said, "names no processes" in said), (not has_completions, not has_names))
                self.assertEqual(summary["duration_ns"] // 10**9, 2 if format_ in ("tencent", "cloudphysics") else 1)
                if has_names:
                    self.assertEqual({(row["comm"], row["pid"]) for row in self.report("top", "t")["rows"]}, {("my app-2", 77)})
                else:
                    self.assertIn("names no processes", self.analyze("--comm", "x", "t", status=1).stderr)

    def test_each_converts_and_comes_through_a_pipe(self):
        for name, (_, _, text) in EXAMPLES.items():
            with self.subTest(name):
                Path("t").write_text(text)
                devices = self.report("summary", "t")["devices"]
                self.assertEqual(self.report("summary", "-", input=gzip.compress(text.encode()))["devices"], devices)
                self.convert("--force", "-o", "ours.blktape", "t")
                self.assertEqual(self.report("summary", "ours.blktape")["devices"], devices)
                self.assertRegex(self.convert("--to", "fio", "-o", "-", "t").stdout, r"(?s) write 1048576 4096\n.* read 0 8192\n")

    def test_as_people_save_and_paste_them(self):
        habits = {"CRLF": lambda text: text.replace("\n", "\r\n"), "CR": lambda text: text.replace("\n", "\r"),
                  "a mark": lambda text: "\ufeff" + text, "blank lines": lambda text: "\n" + text.replace("\n", "  \n\n"),
                  "no last line end": str.rstrip, "a mail": lambda text: "Here it is:\n" + re.sub("(?m)^", "> > ", text) + "\nThanks\n"}
        for name, (_, has_completions, text) in EXAMPLES.items():
            for habit, change in habits.items():
                self.assertEqual(self.requests(change(text)), self.expected(has_completions), (name, habit))

    def test_as_spreadsheets_save_tables(self):
        for text in ('Size;offset;Note;LUN;IOType;Response;Timestamp\n"4096"; 1048576;x;2;w;0,0005;1456000000\n;;;;;;\n8192;0;;2;r;0,0005;1456000001\n',
                     EXAMPLES["msr"][2].replace(",", "\t").upper()):
            self.assertEqual(self.requests(text), self.expected(True))

    def test_a_doubtful_file_needs_its_format_named(self):
        for format_, text in (("tencent", "0,2048,8,1,7\n1,0,16,0,7\n"), ("alibaba", "3,W,1048576,4096,0\n3,R,0,8192,50\n"),
                              ("cloudphysics", "1,5000,2a,4096,2048\n1,5001,28,8192,0\n"),
                              ("disksim-ns", "1\t0\t2048\t8\t0\n50000\t0\t0\t16\t1\n")):
            Path("t").write_text(text)
            self.assertEqual(re.findall(r"--from ([\w-]+)", self.analyze("t", status=1).stderr), [format_])
            self.assertEqual(self.requests(text, "--from", format_.upper()), self.expected(False))
            self.convert("--from", format_, "--since", "0.00001", "--force", "-o", "cut", "t")
        self.assertIn("line 1", self.analyze("--from", "msr", "t", status=1).stderr)
        self.analyze("--from", "excel", "t", status=2)

    def test_what_has_lost_its_times_is_refused_with_the_cause(self):
        rounded = EXAMPLES["msr"][2] + "1,28166E+17;web;1;Read;0;8192;5000\n".replace(",", ".").replace(";", ",")
        for text, cause in ((rounded, "line 3 shows: a spreadsheet"), ("3;W;0;4096;1,57781E+15\n", "a spreadsheet"),
                            ("COMM PID TYPE DEV BLOCK BYTES LATms\ndd 7 R 8,0 0 4096 0.50\n", "run it with -ts"),
                            ("10.5 dd 7 R 8,0 0 4096 0.50\n", "a start or an end")):
            Path("t").write_text(text)
            self.assertIn(cause, self.analyze("t", status=1).stderr)

    def test_biosnoops_columns_meet_in_a_stall(self):
        line = "%-11.6f %-14.14s %-7s %-9s %-1s %-10s %-7s%7.2f\n"
        self.assertEqual(self.requests(line % (0, "db", 7, "sda", "W", 8, 1 << 20, 2500.25) + line % (-0.00001, "?", 0, "sda", "R", 64, 4096, 0.5)),
                         [("R", 64, 4096, 500_000), ("W", 8, 1 << 20, 2500_250_000)])

    def run_fio(self, *words):
        return json.loads(self.peer("fio", "--name=job", "--filename=data", "--size=1m", "--rw=randrw", "--output-format=json", *words))["jobs"]

    def test_fios_latency_logs_give_its_own_figures(self):
        Path("logs").mkdir()
        job, = self.run_fio("--write_lat_log=logs/a", "--write_bw_log=logs/a", "--write_iops_log=logs/a", "--log_offset=1", "--log_prio=1")
        device, = self.summary("logs").values()
        for direction in ("read", "write"):
            ours, theirs = device["classes"][direction], job[direction]
            self.assertEqual((ours["requests"], ours["bytes"], ours["d2c"]["max_ns"]), (theirs["total_ios"], theirs["io_bytes"], theirs["clat_ns"]["max"]))
        self.assertEqual(len({row["sector"] for row in self.report("snoop", "logs/a_lat.1.log")["requests"]}), 256)
        for name in ("bw", "iops"):
            self.assertIn("no latencies", self.analyze("--from", "fio-lat", f"logs/a_{name}.1.log", status=1).stderr)
        shutil.copy("logs/a_bw.1.log", "renamed")
        self.assertIn("if it is a _clat or _lat log", self.analyze("renamed", status=1).stderr)

    def test_a_latency_log_owns_up_to_what_it_lacks(self):
        self.run_fio("--write_lat_log=plain")
        self.assertIn("has no offsets", self.analyze("plain_clat.1.log").stdout)
        self.assertIn("log_offset=1", self.analyze("workload", "plain_clat.1.log", status=1).stderr)
        self.run_fio("--write_lat_log=averaged", "--log_avg_msec=1", "--thinktime=100")
        self.assertIn("log_avg_msec", self.analyze("averaged_clat.1.log", status=1).stderr)
        Path("old_clat.1.log").write_text("5, 400, 0, 4096\n")
        self.analyze("old_clat.1.log", status=1)
        self.assertEqual(self.summary("--from", "fio-lat-us", "old_clat.1.log")["job"]["d2c"]["max_ns"], 400_000)

    def test_fios_jobs_ran_at_the_same_time(self):
        Path("t").write_text(EXAMPLES["iolog 3"][2] * 3)
        self.assertIn("3 headings", self.analyze("t").stderr)
        summary = self.report("summary", "t")
        self.assertEqual((summary["duration_ns"], summary["devices"][0]["requests"]), (10**9, 6))

    def test_whole_seconds_count_where_they_are(self):
        Path("t").write_text("".join(f"{1538323200 + second},0,8,0,1\n" * count for second, count in enumerate((3, 5, 2))))
        self.assertEqual([self.report("workload", "t")["all"][key] for key in ("iops_peak", "requests")], [5, 10])

    def test_the_files_of_a_data_set_merge(self):
        Path("set").mkdir()
        Path("set/README").write_text("Our volumes\n")
        Path("set/a.csv.gz").write_bytes(gzip.compress(EXAMPLES["msr"][2].encode()))
        Path("set/b.csv").write_text(EXAMPLES["msr"][2].replace("web,1", "web,2"))
        self.assertEqual(list(self.summary("set")), ["web_1", "web_2"])
        self.assertEqual(self.report("info", "set")["start_wall_ns"], 1172126400 * 10**9)


class Faults(TextCase):
    def test_an_unreadable_line_is_counted_with_its_number(self):
        rows = texts.log((at, "Read", 0, 4096, 0.001) for at in range(5)).splitlines(True)
        for bad in ("12,oops\n", "oops\n", rows[0].replace("4096", "9" * 30), rows[0].replace("4096", "-1"), "x" * 300_000 + rows[0]):
            Path("t").write_text("".join([*rows[:2], bad, *rows[2:]]))
            self.assertIn("line 3 cannot be read", self.analyze("t", status=3).stderr)
            summary = self.report("summary", "t", status=3)
            self.assertEqual((summary["unreadable_lines"], summary["complete"], summary["devices"][0]["d2c"]["count"]), (1, False, 5))

    def test_a_last_line_that_was_cut_is_not_believed(self):
        self.assertEqual(self.requests(EXAMPLES["alibaba"][2][:-4], status=3), self.expected(False)[:1])

    def test_ftraces_losses_are_told(self):
        lines = EXAMPLES["trace-cmd"][2].splitlines(True)
        for heading, loss in (("", "CPU:1 [LOST 7 EVENTS]\n"), ("", "CPU:1 [7 EVENTS DROPPED]\n"),
                              ("# entries-in-buffer/entries-written: 4/11   #P:2\n", "##### CPU 1 buffer started ####\n")):
            self.assertEqual([request[3] for request in self.requests("".join([heading, *lines[:2], loss, *lines[2:]]))], [None, 500_000])
            self.assertEqual(self.report("summary", "t")["lost"], 7)

    def test_starts_alone_are_counted(self):
        for event in ("block_rq_issue: 8,0 R 4096 () {} + 8 [dd]", "block_bio_queue: 8,0 R {} + 8 [dd]"):
            Path("t").write_text("".join(f"dd-7 [000] 1.{at:06}: {event.format(8 * at)}\n" for at in range(40_000)))
            device = self.summary("t")["8,0"]
            self.assertEqual((device["bytes"], device["unmatched"], device["clipped"], device["depth_mean"]), (40_000 * 4096, 0, 0, None))
            self.assertEqual(self.report("top", "t")["rows"][0]["ios"], 40_000)

    def test_two_listings_of_one_device_are_not_mixed(self):
        for name in "ab":
            Path(name).write_text(EXAMPLES["blkparse"][2])
        self.assertIn("different traces", self.analyze("a", "b", status=1).stderr)


class Listings(harness.Case):
    def test_blkparses_text_gives_the_summary_of_its_files(self):
        shutil.copytree(harness.DATA / "layers/bcache-classic", "bcache")
        sets = {recording: self.unpack(recording) for recording in harness.RECORDINGS}
        sets["bcache"] = sorted(str(path)[:-len(".blktrace.0")] for path in Path("bcache").glob("*.blktrace.0"))
        for folder, bases in sets.items():
            with self.subTest(folder):
                Path("t").write_text(self.peer("blkparse", *(Path(base).name for base in bases), cwd=folder))
                self.assertEqual(self.report("summary", "t"), self.report("summary", folder))
                self.assert_same_lines(without_inputs(self.parse("-q", "t").stdout), without_inputs(self.parse("-q", folder).stdout))

    def test_so_does_the_text_of_version_1_3(self):
        for recording in ("scsi-errors-splits", "md-raid1", "dm-stack"):
            self.unpack(recording)
            self.assertEqual(self.report("summary", harness.DATA / f"blkparse-1.3/{recording}.txt.xz"), self.report("summary", recording), recording)

    def test_devices_are_named_in_a_long_or_packed_listing(self):
        self.unpack("noisy-neighbour")
        text = self.parse("-s", "-t", "noisy-neighbour").stdout.encode()
        self.assertGreater(len(text), 1 << 20)
        for content in (text, gzip.compress(text, 1)):
            Path("t").write_bytes(content)
            self.assertEqual(self.report("summary", "--dev", "vda", "t"), self.report("summary", "--dev", "vda", "noisy-neighbour"))


class AsPeopleSendThem(harness.Case):
    def listing(self, recording):
        return self.parse(*self.unpack(recording)).stdout

    def test_spaces_from_a_web_page(self):
        listing = self.listing("nvme-randrw")
        Path("plain").write_text(listing)
        Path("pasted").write_text(listing.replace(" ", "\u00a0"), encoding="utf-8")
        self.assertEqual(self.summary("pasted"), self.summary("plain"))

    def test_two_recordings_of_a_device_are_noticed(self):
        Path("both").write_text(self.listing("nvme-randrw") + self.listing("ext4-fsync"))
        self.assertIn("several listings", self.analyze("both", status=1).stderr)
        self.assertIn("two recordings of one device", self.analyze("nvme-randrw", "ext4-fsync").stderr)

    def test_a_compressed_file_that_is_cut_short_keeps_its_start(self):
        Path("cut.gz").write_bytes(self.call("gzip", input=self.listing("nvme-randrw").encode(), binary=True).stdout[:30000])
        self.assertGreater(self.report("summary", "cut.gz", status=3)["events"], 1500)
