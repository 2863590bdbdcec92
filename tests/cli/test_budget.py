"""`budget`, the ids and times that it is given, and objectives."""
import os

import harness
import native
import prometheus
from classic import MS

SECOND = 1000 * MS
LEADER, FOLLOWER = native.task("postgres", 812), native.task("postgres", 900, tid=901)._replace(inner_tid=57, inner_pid=56)


class Budget(harness.Case):
    def setUp(self):
        """It begins at 2027-01-15 08:00:00 UTC. From 1 s on, the leader syncs for 4 s."""
        super().setUp()
        trace = native.with_waits()
        trace.io(0, MS, 8)
        trace.wait(SECOND, 3 * SECOND, "io_schedule folio_wait_writeback", call="fsync", runnable=100 * MS, task=LEADER)
        trace.wait(4 * SECOND, 900 * MS, "schedule jbd2_log_wait_commit", call="fsync", task=LEADER)
        trace.call("fsync", SECOND, 4 * SECOND, file="/pg_wal/1", task=LEADER)
        trace.wait(1300 * MS, 3701 * MS, flags=native.FOLLOWS, other=LEADER, task=FOLLOWER)
        trace.add(native.FAST_TIME, 8 * SECOND, value=2 * SECOND, sector=500 * MS, task=FOLLOWER)
        trace.write("t", stop=10 * SECOND)

    def parts(self, *words, **options):
        result = self.report("budget", *words, "t", **options)
        self.assertEqual(sum(part["duration_ns"] for part in result["parts"]), result["total_ns"])
        self.assertEqual(sum(part["duration_ns"] for part in result["parts"] if part["storage"]), result["storage_ns"])
        return {part["part"]: round(part["duration_ns"] / MS) for part in result["parts"] if part["duration_ns"] > MS // 2}

    def test_an_operation_is_divided_by_its_waits(self):
        self.assertEqual(self.parts("--pid", "812"), dict(device=3000, commit=900, cpu_wait=100, rest=6000))

    def test_only_what_lies_in_the_span_counts(self):
        self.assertEqual(self.parts("--pid", "812", "--since", "2", "--until", "3"), dict(device=1000))
        self.assertEqual(self.parts("--tid", "901", "--since", "4.5", "--until", "7"), dict(leader=501, short_operations=250, rest=1749))

    def test_a_follower_is_told_whom_it_waited_for(self):
        text = self.analyze("budget", "--pid", "900", "--until", "2027-01-15 08:00:05.001 UTC", "--took", "4001", "t").stdout
        self.assertEqual(text.splitlines()[0], "3.70 s of 4.00 s was storage, mostly fsync of /pg_wal/1 by postgres (pid 812), which this thread waited for (inferred).")

    def test_a_thread_that_used_no_storage(self):
        self.assertRegex(self.analyze("budget", "--pid", "5", "--since", "1", "--until", "3", "t").stdout, "^It was not storage, which had 0 ns of 2.00 s")

    def test_ids_as_a_container_sees_them(self):
        self.convert("-o", "copy", "t")
        for words in (["--pid", "56"], ["--tid", "57"]):
            self.assertEqual(self.report("budget", *words, "copy")["storage_ns"], 4201 * MS)

    def test_times_as_logs_have_them(self):
        for text in ("2027-01-15 08:00:02.500 UTC", "2027-01-15 09:00:02.500 CET", "2027-01-15 13:30:02.5+05:30", "2027-01-15 05:00:02.500 -03", "2027-01-15 17:00:02.500 JST",
                     "# Time: 2027-01-15T08:00:02.500000Z", "270115 16:00:02.5", "Jan 15 16:00:02.500000", "Fri 2027-01-15 16:00:02.5 CST", "2027-01-15T09:00:02,5+0100",
                     "I0115 16:00:02.500000", "2027-01-15T08:00:02.500000000Z"):
            self.assertEqual(self.parts("--pid", "812", "--since", text, "--until", "3", env={**os.environ, "TZ": "CST-8"}), dict(device=500), text)

    def test_a_time_that_is_ambiguous_or_outside(self):
        environment = {**os.environ, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
        for text, problem in (("2027-01-15 16:00:02 CST", "ambiguous"), ("2026-10-25 02:30:00", "ambiguous"), ("2027-01-16 08:00:00 UTC", "outside")):
            self.assertRegex(self.analyze("budget", "--since", text, "t", status=1, env=environment).stderr, f"{problem}.* from 2027-01-15 09:00:00 to 2027-01-15 09:00:10 CET")


class Objectives(harness.Case):
    def staged(self, **header):
        trace = native.with_waits(**header)
        for at in range(0, 25 * SECOND, 50 * MS):
            trace.flush(at, 12 * MS)
            trace.wait(at, 12 * MS, "io_schedule submit_bio_wait", call="fsync")
            trace.call("fsync", at, 12 * MS + 5000)
        return trace.write("t")

    def test_a_breach_is_an_incident_even_if_it_has_always_been_so(self):
        self.assertEqual(self.report("why", self.staged())["outcome"], "steady")
        for rule, outcome in (("fsync:p99>10ms", "trouble"), ("sda:flush:P50 > 11ms", "trouble"), ("fsync:p99>13ms", "steady"), ("sdb:fsync:p99>1ms", "steady"), ("read:p99>1ms", "steady")):
            self.assertEqual(self.report("why", "--objective", rule, "t")["outcome"], outcome, rule)
        found, = self.report("incidents", "--objective", "fsync:p99>10ms", "t")["incidents"]
        self.assertEqual((found["kind"], found["comm"], found["victims"]), ("device", None, ["job"]))

    def test_a_breach_is_told_for_the_span_that_was_asked_about(self):
        incident = self.report("why", "--objective", "flush:p50>1ms", "--since", "12", "--until", "14", self.staged())["incident"]
        self.assertEqual((round(incident["start_ns"] / SECOND), round(incident["end_ns"] / SECOND)), (12, 14))

    def test_a_rule_that_the_trace_cannot_judge_is_refused(self):
        self.assertIn("no file operations to judge", self.analyze("why", "--objective", "fsync:p99>10ms", *self.unpack("ext4-fsync"), status=1).stderr)

    def test_a_trace_has_its_own(self):
        self.assertIn("breaches the objective fsync:p99>10ms, for 500 of 500", self.report("why", self.staged(objv="fsync:p99>10ms"))["verdict"][0])
        samples = prometheus.samples(self.analyze("metrics", "--objective", "fsync:p50>1s", "t").stdout)
        self.assertEqual([samples[name, rule] for rule in ("fsync:p99>10ms", "fsync:p50>1s") for name in ("objective_slow_total", "objective_breached")], [500, 1, 0, 0])

    def test_a_rule_that_needs_a_second_trace_is_refused(self):
        for rule in ("p99>+50%", "iops<100", "fsync:p99>10"):
            self.assertIn("such as 'fsync:p99>10ms'", self.analyze("why", "--objective", rule, "t", status=2).stderr)
