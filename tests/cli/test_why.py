"""why and diff."""
import random

import classic
import harness
import native
from classic import FLUSH, MS, SDA, WRITE, event


class Why(harness.Case):
    def test_an_fsync_whose_transaction_has_moved_on(self):
        trace = native.Trace()
        trace.call("fsync", 0, 15 * MS, file="/db", transaction=12)
        trace.commit(MS, 7 * MS, transaction=11)
        self.assertRegex(self.analyze("why", trace.write("t")).stdout, r"7.00 ms +47%  waiting for a journal commit \(inferred\)")

    def test_the_parts_of_a_queued_io(self):
        victim = [event(step, at * MS, 8, 8, pid=1) for step, at in zip("QGDC", (10, 10, 80, 100))]
        classic.write("t", [classic.name(b"victim", pid=1), classic.name(b"hog", pid=2), classic.name(b"elsewhere", pid=3), *victim,
                            *classic.io(0, 79 * MS, 4096, 2048, flags=WRITE, pid=2), *classic.io(0, 99 * MS, 64, pid=3, device=SDA + 16)])
        self.convert("-o", "one", "t")
        with open("one", "rb") as pipe:
            result = self.report("why", "--comm", "victim", "-", input=pipe.read())
        operation, = result["operations"]
        self.assertEqual({part["part"]: part["duration_ns"] for part in operation["parts"]}, dict(unexplained=0, queued=70 * MS, device=20 * MS))
        self.assertEqual([(each["comm"], each["busy_ns"]) for each in operation["neighbours"]], [("hog", 69 * MS + 2000)])
        self.assertIn("The likely cause is hog", result["inferred"][-1])

    def test_a_flush_is_blamed_on_what_was_written_before_it(self):
        flush = [event("Q", 50 * MS, flags=WRITE | FLUSH, pid=1), event("G", 50 * MS + 1, flags=WRITE | FLUSH, pid=1),
                 event("D", 50 * MS + 2, flags=FLUSH), event("C", 400 * MS, flags=FLUSH), event("C", 400 * MS + 1, flags=WRITE)]
        classic.write("t", [classic.name(b"hog", pid=2), *classic.io(0, MS, 8, 65536, flags=WRITE, pid=2), *flush])
        self.assertIn("The likely cause is hog (pid 2): its writes filled", self.analyze("why", "t").stdout)

    def crowd(self, *others):
        """A victim's only read takes 200 ms at 1 s, and a steady reader of 4 KiB blocks is stuck for as long."""
        steady = [record for at in range(999) for record in classic.io(at * MS, MS // 2, 1000 + 8 * at, pid=3)]
        stuck = [record for at in range(8) for record in classic.io(999 * MS + at, 202 * MS, 20000 + 16 * at, pid=3)]
        classic.write("t", [classic.name(b"victim", pid=1), classic.name(b"hog", pid=2), classic.name(b"hog", pid=4), classic.name(b"small", pid=3),
                            *classic.io(1000 * MS, 200 * MS, 8, pid=1), *steady, *stuck, *others])
        return self.report("why", "--comm", "victim", "t")

    def test_fast_reads_do_not_acquit_a_device_that_is_slow_to_write(self):
        writes = [record for at in range(20) for record in classic.io(10 * at * MS, MS, 8, flags=WRITE, pid=1)]
        reads = [record for at in range(400) for record in classic.io(300 * MS + at * MS // 2, MS // 4, 1000 + 8 * at, pid=3)]
        classic.write("t", [classic.name(b"victim", pid=1), *writes, *classic.io(300 * MS, 200 * MS, 8, flags=WRITE, pid=1), *reads])
        self.assertEqual(self.report("why", "--comm", "victim", "t")["causes"][0]["kind"], "device")

    def test_a_disk_that_is_always_slow_is_steady(self):
        classic.write("t", [record for at in range(50) for record in classic.io(at * 51 * MS, 50 * MS, 8)])
        result = self.report("why", "t")
        self.assertEqual((result["outcome"], result["incident"], len(result["verdict"])), ("steady", None, 1))
        self.assertEqual([(cause["kind"], cause["comm"], cause["during_ns"]) for cause in result["causes"]], [("device", None, 50 * MS + 2000)])

    def test_a_fellow_victim_is_not_blamed_for_a_hog(self):
        result = self.crowd(*classic.io(1010 * MS, 90 * MS, 1 << 20, 65536, flags=WRITE, pid=2),
                            *classic.io(1100 * MS, 80 * MS, 1 << 21, 32768, flags=WRITE, pid=4))
        self.assertIn("The likely cause is hog", result["inferred"][-1])
        self.assertEqual([round(each["load_percent"]) for each in result["operations"][0]["neighbours"]], [67, 33, 0])

    def test_nor_for_a_stall(self):
        self.assertIn("The likely cause is the device", self.crowd()["inferred"][-1])

    def test_small_reads_that_are_served_do_compete(self):
        reads = [record for at in range(400) for record in classic.io(1000 * MS + at * MS // 2, 40 * MS, (at + 1) << 20, pid=2)]
        self.assertIn("The likely cause is hog", self.crowd(*reads)["inferred"][-1])

    def test_a_discard_weighs_as_long_as_it_takes(self):
        def discard(latency, pid):
            return classic.io(1001 * MS, latency, 1 << 24, 1 << 21, flags=WRITE | classic.DISCARD, pid=pid)

        self.assertIn("The likely cause is hog", self.crowd(*discard(198 * MS, 2))["inferred"][-1])
        write = classic.io(1001 * MS, 198 * MS, 1 << 20, 65536, flags=WRITE, pid=2)
        self.assertIn("The likely cause is hog", self.crowd(*write, *discard(MS // 20, 3))["inferred"][-1])

    def test_who_keeps_a_transaction_open_for_its_own_writes_is_named(self):
        for words in ([], ["--comm", "victim"]):
            cause = self.report("why", *words, harness.DATA / "why/open_transaction.blktape")["causes"][0]
            self.assertEqual((cause["kind"], cause["comm"], cause["file"]), ("neighbour", "culprit", "/mnt/bulk"))

    def test_a_shared_load_is_not_the_device(self):
        writers = [record for pid in range(10, 15) for record in (
            classic.name(b"writer%d" % pid, pid=pid), *classic.io(1001 * MS, 198 * MS, pid << 20, 16384, flags=WRITE, pid=pid))]
        self.assertIn("several programs together", self.crowd(*writers)["inferred"][-1])

    def test_a_hung_device_is_not_blamed_on_its_user(self):
        classic.write("t", [record for at in range(64) for record in classic.io(at, 5000 * MS, at << 20, 256)])
        self.assertIn("The likely cause is the device: t completed nothing for 5.00 s", self.report("why", "t")["inferred"][-1])

    def test_a_synchronous_write_is_one_operation(self):
        trace = native.Trace()
        for at in range(5):
            trace.call("write", 100 * at * MS, 50 * MS, file="/f")
            trace.call("fsync", (100 * at + 47) * MS, 2 * MS, file="/f", flags=native.INNER)
        self.assertIn("The 5 slowest of 5 recorded file operations took 50.0 ms to 50.0 ms; the median is 50.0 ms.", self.report("why", trace.write("t"))["observed"])
        trace.call("fsync", 600 * MS, 10 * MS, file="/f")
        self.assertEqual([each["operation"] for each in self.report("why", "-n", "6", trace.write("t"))["operations"]], ["write"] * 5 + ["fsync"])

    def test_the_parts_of_an_fsync(self):
        trace = native.Trace()
        trace.call("fsync", 0, 100 * MS, file="/f", transaction=7)
        trace.io(0, 20 * MS, 8, queued=0, flags=WRITE, file="/f", call="fsync")
        trace.commit(20 * MS, 70 * MS, transaction=7)
        trace.throttle(90 * MS, 4 * MS)
        parts = self.report("why", trace.write("t"))["operations"][0]["parts"]
        self.assertEqual({part["part"]: part["duration_ns"] for part in parts if part["duration_ns"]},
                         dict(device=20 * MS, journal=70 * MS, throttle=4 * MS, unexplained=6 * MS))

    def test_a_filtered_trace_does_not_acquit_the_others(self):
        self.convert("--comm", "sqlite3", "-o", "part", harness.ROOT / "samples/neighbour.blktape")
        self.convert("--redact", "-o", "clean", "part")
        self.assertIn("it was filtered", self.report("why", "clean")["inferred"][-1])
        self.assertEqual([self.report("info", trace)["filtered"] for trace in ("clean", harness.ROOT / "samples/neighbour.blktape")], [True, False])

    def test_the_same_below_dm_in_a_classic_trace(self):
        self.unpack("noisy-neighbour")
        self.assertRegex(self.report("why", "-n", "2", "noisy-neighbour")["inferred"][-1], "is kworker.*: its writes filled")

    def test_the_sample(self):
        text = self.analyze("why", "--comm", "sqlite3", harness.ROOT / "samples/neighbour.blktape").stdout
        self.assertIn("The likely cause is dd and its file /mnt/backup.tar", text.splitlines()[0])

    def test_the_time_of_several_files_is_not_given_to_one(self):
        trace = native.Trace()
        for at, file in enumerate(("/a", "/b")):
            trace.io(at * 100 * MS, 50 * MS, 8, task=native.task("db", 10))
            trace.io(at * 100 * MS, 40 * MS, 1 << 20, flags=WRITE, file=file)
        operations = self.report("why", "--comm", "db", trace.write("t"))["operations"]
        self.assertEqual([[(each["file"], each["busy_ns"]) for each in operation["neighbours"]] for operation in operations],
                         [[(file, 40 * MS + 2000)] for file in ("/a", "/b")])

    def test_a_span_of_a_recording_has_every_io_in_flight(self):
        trace = harness.ROOT / "samples/neighbour.blktape"
        ios = [io for io in self.report("ios", trace)["ios"] if io["q2c_ns"]]
        for since in range(0, max(io["time_ns"] for io in ios), 400 * MS):
            self.assertEqual([io["sector"] for io in self.report("ios", "--since", f"{since}ns", trace)["ios"] if io["q2c_ns"]],
                             [io["sector"] for io in ios if io["time_ns"] + io["q2c_ns"] >= since])


class FirstRelease(harness.Case):
    """Recordings without waits, which version 0.1.0 explained wrongly."""

    def why(self, name, *words):
        return self.report("why", *words, harness.DATA / f"why/{name}.blktape")

    def test_a_large_write_waits_for_itself(self):
        result = self.why("postgres-xfs")
        self.assertEqual((result["causes"][0]["kind"], len(result["verdict"])), ("own_load", 1))
        parts = {part["part"]: part["duration_ns"] for part in result["operations"][0]["parts"]}
        self.assertLess(parts["device"], 20 * MS)
        self.assertGreater(parts["queued"], 8000 * MS)

    def test_the_checkpointer_is_not_the_same_process(self):
        cause = self.why("postgres-lvm", "--pid", "447,448")["causes"][0]
        self.assertEqual((cause["kind"], cause["pid"]), ("neighbour", 354))

    def test_a_process_in_another_pod(self):
        cause = self.why("container", "--comm", "sqlite3")["causes"][0]
        self.assertEqual((cause["kind"], cause["comm"]), ("neighbour", "sh"))
        self.assertIn("pod9e8d7c6b", cause["cgroup"])

    def test_a_hang_comes_before_any_slow_fsync(self):
        verdict, = self.why("hung-delay")["verdict"]
        self.assertIn("Hung: a write of /mnt/stuck3 by dd (pid 315) has been on hang for 10.4 s", verdict)

    def test_discards_are_beside_the_fsync_that_they_held_up(self):
        result = self.why("fstrim", "--comm", "fio")
        self.assertEqual(result["operations"][0]["neighbours"][0]["comm"], "fstrim")

    def test_a_slow_bio_comes_before_a_fast_call(self):
        trace = native.Trace()
        other = trace.device("sdb", SDA + 16)
        trace.call("fsync", 0, MS // 10, file="/f")
        trace.io(0, 5000 * MS, 8, flags=WRITE, device=other, task=native.task("backup", 7))
        result = self.report("why", trace.write("t"))
        self.assertEqual((result["operations"][0]["comm"], result["causes"][0]["device"]), ("backup", "sdb"))


class Diff(harness.Case):
    def verdicts(self, count, slowdown):
        for name, factor in (("a", 1), ("b", slowdown)):
            chance = random.Random(name)
            classic.write(name, [record for at in range(count) for record in classic.io(at * 50 * MS, int(factor * chance.expovariate(1 / MS)), 8 * at)])
        return {row["metric"]: (row["verdict"], row["b_samples"]) for row in self.report("diff", "a", "b")["rows"]}

    def test_noise_is_no_change(self):
        self.assertEqual(set(self.verdicts(3000, 1).values()), {("no change", 3000)})

    def test_a_slower_disk(self):
        verdicts = self.verdicts(3000, 2)
        self.assertEqual([verdicts[metric][0] for metric in ("iops", "depth_mean", "q2c_p50_ns", "d2c_p99_ns")], ["no change"] + ["higher"] * 3)

    def test_too_few_samples(self):
        self.assertEqual(self.verdicts(100, 2)["q2c_p99_ns"], ("too few", 100))
        self.analyze("diff", "a", status=2)
