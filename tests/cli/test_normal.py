"""What `why` and `incidents` make of a program's normal."""
import os

import harness
import native
import simulator
from classic import BOOT, DISCARD, FLUSH, FUA, MS, READ, SDA, WRITE

SECOND, WALL = 1000 * MS, 1_800_000_000 * 10 ** 9
DB, OTHER = native.task("db", 10), native.task("other", 20)


def read_steadily(trace, end, latency_at, start=0, pause=10 * MS, **fields):
    while start < end:
        trace.io(start, latency_at(start), 8, task=DB, **fields)
        start += latency_at(start) + pause
    return trace


def slow_within(*spans, usual=MS // 10, slow=20 * MS):
    return lambda time: slow if any(start * SECOND <= time < end * SECOND for start, end in spans) else usual


class Verdicts(harness.Case):
    def why(self, trace, *words):
        return self.report("why", *words, trace.write("t"))

    def assert_cause(self, result, kind, comm):
        self.assertEqual((result["outcome"], result["causes"][0]["kind"], result["causes"][0]["comm"]), ("trouble", kind, comm), result["verdict"])

    def test_the_figures_are_those_of_the_span(self):
        result = self.why(read_steadily(native.with_waits(), 8 * SECOND, slow_within((4, 6), usual=80_000, slow=5 * MS)))
        self.assert_cause(result, "device", None)
        cause, incident = result["causes"][0], result["incident"]
        self.assertAlmostEqual(cause["normal_ns"], 82_000, delta=1000)
        self.assertAlmostEqual(cause["during_ns"], 5 * MS, delta=MS // 4)
        self.assertEqual([cause[key] for key in ("pause_ns", "iops_ceiling", "bytes_per_second_ceiling", "victims")], [None, None, None, ["db"]])
        self.assertAlmostEqual(incident["start_ns"], 4 * SECOND, delta=SECOND // 8)
        self.assertAlmostEqual(incident["end_ns"], 6 * SECOND, delta=SECOND // 8)
        self.assertEqual(incident["start_wall_ns"], WALL + incident["start_ns"])

    def test_one_incident_is_neither_the_normal_nor_the_example_of_another(self):
        def latency_at(time):
            return 50 * MS if 3 * SECOND <= time < 4 * SECOND else 15 * MS if time >= 11 * SECOND else MS // 2

        trace, start = read_steadily(native.with_waits(), 15 * SECOND, latency_at), 0
        while start < 15 * SECOND:
            if latency_at(start) > MS:
                trace.call("read", start, latency_at(start) + 5000, task=DB)
            start += latency_at(start) + 10 * MS
        self.assertAlmostEqual(self.why(trace, "--incident", "1")["causes"][0]["normal_ns"], MS // 2, delta=MS // 10)
        self.assertGreaterEqual(self.report("why", "-n", "1", "t")["operations"][0]["time_ns"], 11 * SECOND - 20 * MS)

    def watch(self, deeds_at):
        """Each deed is a name, a class of request or a reason to wait, and its start and end in milliseconds."""
        deeds = [(name, kind, (at + start) * MS, (at + end) * MS) for at in range(0, 9000, 50) for name, kind, start, end in deeds_at(at)]
        requests = [simulator.Request(name, 1, kind, 4096, start, end) for name, kind, start, end in deeds if kind in simulator.CLASSES]
        waits = [simulator.Wait(kind, start, end, None) for _, kind, start, end in deeds if kind in simulator.SLEEPS]
        return self.report("why", simulator.write_as_watch(requests, [simulator.Operation("db", 1, "read", 0, 0, waits)], "t", 9 * SECOND))

    def test_commits_are_not_compared_with_reads(self):
        reads = [("db", "read", 0, 6), ("db", "io", 0, 6)]
        commits = [("db", "write", 0, 6), ("db", "io", 0, 6), ("jbd2/sda-8", "write", 6, 45), ("db", "journal", 6, 45)]
        self.assertEqual(self.watch(lambda at: commits if 3000 <= at < 6000 else reads)["outcome"], "steady")

    def test_requests_that_are_made_together_are_no_slower_for_their_program(self):
        def writes(at):
            return [deed for end in (10, 20, 30, 40) for deed in (("db", "write", 0 if at < 1000 else end - 10, end), ("db", "io", end - 10, end))]

        self.assertEqual(self.watch(writes)["outcome"], "steady")

    def test_a_write_behind_slow_flushes_is_not_their_cause(self):
        trace = read_steadily(native.with_waits(), 8 * SECOND, slow_within((4, 8), slow=30 * MS), flags=WRITE)
        for start in range(0, 8 * SECOND, 51 * MS):
            trace.flush(start, 50 * MS if start >= 4 * SECOND else MS // 2, task=native.JOURNAL)
        self.assertIn("slow to flush its cache", self.why(trace)["verdict"][0])

    def test_a_short_normal_counts_if_much_was_done_in_it(self):
        trace = read_steadily(native.with_waits(), 6 * SECOND, lambda time: slow_within((0.5, 6))(time) + time // 6000, pause=2 * MS)
        self.assert_cause(self.why(trace), "device", None)

    def test_a_watch_sees_a_short_pause_among_many_requests(self):
        def reads(at):
            return [("db", "read", 0, 120)] if at == 4500 else [] if 4500 < at < 4620 else [("db", "read", start, start + 1) for start in range(50)]

        self.assertEqual(self.watch(reads)["causes"][0]["pause_ns"], 120 * MS)

    def test_a_steady_large_reader_that_leaves_room_is_no_trouble(self):
        trace = native.with_waits()
        for start in range(0, 7 * SECOND, 8 * MS):
            trace.io(start, 6 * MS, 1 << 20, 2048, task=OTHER)
            trace.io(start + MS, MS // 2, 8, queued=5 * MS, task=DB)
        self.assertEqual(self.why(trace)["outcome"], "steady")

    def test_a_span_has_its_normal_around_it(self):
        trace = read_steadily(native.with_waits(), 8 * SECOND, slow_within((4, 6)))
        self.assert_cause(self.why(trace, "--since", "4.5", "--until", "5"), "device", None)
        self.assertEqual(self.why(trace, "--until", "3")["outcome"], "steady")

    def test_a_baseline_is_the_normal(self):
        read_steadily(native.with_waits(), 4 * SECOND, slow_within()).write("good")
        trace = read_steadily(native.with_waits(), 4 * SECOND, slow_within((0, 4)))
        self.assertEqual(self.why(trace)["outcome"], "steady")
        self.assert_cause(self.why(trace, "--baseline", "good"), "device", None)
        self.assertEqual(self.report("why", "--baseline", "t", "good")["outcome"], "steady")

    def test_a_full_recording_is_a_fair_baseline_for_a_watch(self):
        def story(world):
            world.programs[:] = [simulator.Program("victim", "commit", 4096, 5 * MS)]
            world.settings.update(latency=MS // 4, flush=MS // 4)
            world.blocks = [("journal", None, at, at + 9 * MS) for at in range(0, world.length, 10 * MS)]

        world = simulator.world_of(0, story)
        full, watch = (simulator.write(world, variant, variant) for variant in ("plain", "watch"))
        self.assertEqual([self.report("why", "--baseline", *pair)["outcome"] for pair in ((full, watch), (watch, full))], ["steady"] * 2)

    def test_one_second_of_a_watch_is_a_normal(self):
        cause = self.watch(lambda at: [("db", "read", start, start + 1) for start in range(50)] if at < 1000 else [("db", "read", 0, 45)])["causes"][0]
        self.assertEqual((cause["kind"], cause["normal_ns"], round(cause["during_ns"] / MS)), ("device", MS, 45))

    def test_the_second_in_which_it_ends_does_not_hide_its_figure(self):
        result = self.watch(lambda at: [("db", "read", 0, 45)] if 3000 <= at < 6600 else [("db", "read", start, start + 1) for start in range(50 if at > 6000 else 5)])
        self.assertEqual(result["causes"][0]["during_ns"], 45 * MS)

    def test_a_volume_pauses_too(self):
        self.assertAlmostEqual(self.report("why", harness.ROOT / "samples/pause.blktape")["causes"][0]["pause_ns"], 4150 * MS, delta=10 * MS)

    def test_a_flush_has_only_its_own_time(self):
        """Each commit has a flush before and after its write, and the end of the first commit is lost."""
        trace = native.with_waits()
        for at in range(0, 8 * SECOND, 100 * MS):
            flush, data = 40 * MS if at >= 4 * SECOND else MS, next(trace.ids)
            for step in "QG":
                trace.block(step, at, at >> 20, 8, flags=WRITE | FLUSH | FUA, task=DB)
            for start in (at + 1000, at + flush + MS):
                request = next(trace.ids)
                trace.block("D", start, flags=READ | FLUSH, id=request, task=DB)
                trace.block("C", start + flush, flags=READ | FLUSH, id=request)
                for step, time, sectors in (("D", 2000, 8), ("C", MS // 2, 8)) if start == at + 1000 else (("C", MS + flush + 1000, 0),) * (at > 0):
                    trace.block(step, at + flush + time, at >> 20, sectors, flags=WRITE, id=data)
        trace.loss(3 * MS, MS, 1, "C")
        self.assertIn("slow to flush its cache, at 40.0 ms a flush against 1.00 ms", self.why(trace)["verdict"][0])

    def test_a_pause_and_a_ceiling_have_their_true_figures(self):
        for story, key, setting in ((simulator.pauses, "pause_ns", None), (simulator.hits_a_ceiling, "iops_ceiling", "iops")):
            world = next(world for seed in range(20) if (world := simulator.world_of(seed, story)).end - world.start > 5 * SECOND)
            truths = [changed.get(setting) or end - start for start, end, changed in world.changes]
            for variant in ("plain", "watch"):
                said = self.report("why", simulator.write(world, variant, "t"))["causes"][0][key]
                self.assertLess(min(abs(said / truth - 1) for truth in truths), 0.1, (key, variant))

    def test_a_small_loss_is_a_footnote(self):
        trace = read_steadily(native.with_waits(), 8 * SECOND, slow_within((4, 6)))
        trace.loss(SECOND, MS, 1, "C")
        verdict, footnote = self.analyze("why", trace.write("t")).stdout.split("\n\n")[:2]
        self.assertRegex(verdict, "^The likely cause is the device")
        self.assertRegex(footnote, "^This trace has lost 1 event, 0.0")

    def test_far_more_reads_at_the_same_latency(self):
        trace = read_steadily(native.with_waits(), 4 * SECOND, slow_within(usual=2 * MS), pause=100 * MS)
        result = self.why(read_steadily(trace, 8 * SECOND, slow_within(usual=2 * MS), start=4 * SECOND, pause=MS // 10))
        self.assert_cause(result, "own_load", "db")
        self.assertIn("a cache has become too small", result["verdict"][0])

    def test_more_clients_are_no_smaller_cache(self):
        for clients_before, pause_before, outcome in ((1, 3 * MS, "steady"), (12, 100 * MS, "trouble")):
            trace = native.with_waits()
            for client in range(12):
                for at in (*(range(0, 4 * SECOND, 2 * MS + pause_before) if client < clients_before else ()), *range(4 * SECOND, 6 * SECOND, 5 * MS)):
                    trace.io(at + client, 2 * MS, 8 * client, task=native.task("db", 10, 10 + client))
            self.assertEqual(self.why(trace)["outcome"], outcome)

    def test_its_read_calls_rise_with_those_reads(self):
        trace = native.with_waits()
        for at in (*range(0, 4 * SECOND, 100 * MS), *range(4 * SECOND, 8 * SECOND, 3 * MS)):
            trace.io(at, 2 * MS, 8, task=DB)
            trace.call("read", at, 2 * MS + 1000, task=DB)
        self.assert_cause(self.why(trace), "own_load", "db")

    def test_a_journal_flushes_for_whoever_syncs(self):
        trace, journal = read_steadily(native.with_waits(), 8 * SECOND, slow_within((4, 7), usual=MS // 2, slow=7 * MS), pause=2 * MS), native.task("jbd2/sda-8", 30)
        for at in range(4 * SECOND, 7 * SECOND, 10 * MS):
            trace.flush(at, 9 * MS, task=journal)
            trace.wait(at, 9 * MS, "schedule jbd2_log_wait_commit ext4_sync_file", call="fsync", task=OTHER, other=journal)
            trace.call("fsync", at, 9 * MS + 1000, task=OTHER)
        result = self.why(trace)
        self.assert_cause(result, "neighbour", "other")
        self.assertIn("the journal's flushes for its syncs", result["verdict"][0])

    def flooded(self, trace, task, flags=WRITE, **fields):
        for at in range(4 * SECOND, 6 * SECOND, 5 * MS):
            trace.io(at, 20 * MS, at >> 8, 2048, flags=flags, task=task, **fields)
        return read_steadily(trace, 8 * SECOND, slow_within((4, 6)))

    def test_a_program_with_few_operations(self):
        trace = native.with_waits()
        for at, duration in ((500, 1.2), (1000, 1.3), (1500, 1.2), (2500, 900), (4000, 1.2), (4500, 1.3)):
            trace.flush(at * MS, MS // 2, task=DB)
            trace.wait(at * MS, int(duration * MS), "schedule wb_wait_for_completion", task=DB)
        for at in range(2500 * MS, 3380 * MS, 20 * MS):
            trace.io(at, 20 * MS, at >> 8, 2048, flags=WRITE, task=native.task("kworker/u4:1", 7), dirtier=OTHER)
        self.assert_cause(self.why(trace), "neighbour", "other")

    def test_discards_are_their_deleters(self):
        trace = self.flooded(native.with_waits(), native.task("kworker/u4:1", 7), flags=WRITE | DISCARD)
        self.assertEqual(self.why(trace)["outcome"], "unknown")
        trace.add(native.FAST_CALLS, 3 * SECOND, value=400, detail=native.CALLS["unlink"], sector=5, task=OTHER)
        self.assert_cause(self.why(trace), "neighbour", "other")

    def test_a_deleter_on_another_disk_is_innocent(self):
        trace = self.flooded(native.with_waits(), native.task("kworker/u4:1", 7), flags=WRITE | DISCARD)
        trace.add(native.FAST_CALLS, 3 * SECOND, value=400, detail=native.CALLS["unlink"], sector=5, task=OTHER, device=trace.device("sdb", SDA + 16))
        self.assertEqual([(cause["kind"], cause["comm"]) for cause in self.why(trace)["causes"]], [("unknown", None)])

    def test_steady_discards_are_news_only_as_far_as_deletions_were_added(self):
        for deletions, kind, comm in ((200, "neighbour", "other"), (1, "device", None)):
            trace = read_steadily(native.with_waits(), 8 * SECOND, slow_within((4, 8)))
            for start in range(0, 8 * SECOND, 21 * MS):
                trace.io(start, 20 * MS, 1 << 20, 128, flags=WRITE | DISCARD, task=native.task("kworker/u4:1", 7))
            trace.add(native.FAST_CALLS, 5 * SECOND, value=deletions, detail=native.CALLS["unlink"], sector=5, task=OTHER)
            self.assert_cause(self.report("why", trace.write(f"t{deletions}")), kind, comm)

    def test_a_newcomer_has_not_begun_to_read_more(self):
        self.assertEqual(simulator.judge(203, ["watch"])[2], {"watch": "right"})

    def test_a_worker_of_io_uring_is_its_application(self):
        trace = self.flooded(native.with_waits(), native.task("iou-wrk-20", 20, tid=21))
        trace.call("write", 4 * SECOND, 20 * MS, task=OTHER)
        self.assert_cause(self.why(trace), "neighbour", "other")

    def test_the_writer_behind_a_loop_file(self):
        trace = native.with_waits(devi=[dict(numb=SDA, name="loop0", back=SDA + 16), dict(numb=SDA + 16, name="sdb")])
        self.assert_cause(self.why(self.flooded(trace, OTHER, device=SDA + 16)), "neighbour", "other")

    def test_flushes_in_flight_together_have_their_own_owners(self):
        trace = native.Trace()
        for at, task in enumerate((DB, OTHER, OTHER)):
            trace.flush(at * MS, 10 * MS, task=task)
        trace.write("t")
        self.assertEqual([self.report("summary", "--comm", comm, "t")["devices"][0]["classes"]["flush"]["requests"] for comm in ("db", "other")], [1, 2])

    def test_a_save_is_about_its_trigger(self):
        trace = read_steadily(native.with_waits(save=1), 12 * SECOND, slow_within((2, 5), (9, 9.5)))
        self.assertLess(self.why(trace)["incident"]["start_ns"], 3 * SECOND)
        trace.add(native.CHANGE, int(9.2 * SECOND), detail=8, value=200 * MS, device=None, task=None, cpu=native.NO_CPU, payload=b"an I/O took 20 ms")
        result = self.why(trace)
        self.assertGreater(result["incident"]["start_ns"], 8 * SECOND)
        self.assertIn("an I/O took 20 ms", result["verdict"][0])

    def test_a_hang_on_another_filesystem_does_not_lead(self):
        trace = read_steadily(native.with_waits(), SECOND, slow_within())
        for second in range(5):
            trace.stuck(second * SECOND, (second + 3) * SECOND, "schedule percpu_rwsem_wait __percpu_down_read vfs_write", call="write", task=OTHER, device=None)
        self.assertEqual(self.report("why", trace.write("t", stop=4 * SECOND + MS))["outcome"], "steady")
        self.assertRegex(self.analyze("why", "t").stdout, "^There is no problem(.|\n)*Hung: a write by other")


class Lists(harness.Case):
    def save(self, path, host, start, end, *spans):
        trace = native.with_waits(host=host, uuid=f"{hash(path) % 2 ** 64:032x}", strt=BOOT + start * SECOND)
        read_steadily(trace, end * SECOND, slow_within(*spans), start=start * SECOND, pause=30 * MS, device=SDA).write(path)

    def test_many_saves_and_hosts(self):
        os.makedirs("fleet/a"), os.makedirs("fleet/b")
        self.save("fleet/a/one.blktape", "a", 0, 12, (2, 3), (8, 10))
        self.save("fleet/a/two.blktape", "a", 5, 16, (8, 10))
        self.save("fleet/b/one.blktape", "b", 0, 12, (5, 6))
        found = self.report("incidents", "fleet")["incidents"]
        self.assertEqual([(each["host"], round((each["start_wall_ns"] - WALL) / SECOND), each["kind"], each["device"], each["victims"]) for each in found],
                         [(host, start, "device", "sda", ["db"]) for host, start in (("a", 2), ("b", 5), ("a", 8))])
        self.assertEqual(found[1]["trace"], "fleet/b/one.blktape")
        for words, incident in ((["--incident", "2"], found[1]), (["--incident", "1"], found[0]), ([], found[2])):
            result = self.report("why", *words, "fleet")
            self.assertEqual(result["host"], incident["host"])
            self.assertAlmostEqual(result["incident"]["start_wall_ns"], incident["start_wall_ns"], delta=SECOND // 4)
        self.assertIn("incident 3 of 3, from fleet/a/", self.analyze("why", "fleet").stderr)
        self.assertIn("lists 3", self.analyze("why", "--incident", "4", "fleet", status=1).stderr)

    def watch(self, is_slow):
        requests = [simulator.Request("db", 10, "read", 4096, at, at + (50 * MS if is_slow(at // SECOND) else MS)) for at in range(0, 3600 * SECOND, 100 * MS)]
        return simulator.write_as_watch(requests, [], "t", 3600 * SECOND)

    def test_an_hour_of_a_watch_with_one_that_recurs(self):
        found = self.report("incidents", self.watch(lambda second: second % 300 in (100, 101)))["incidents"]
        self.assertEqual([(each["end_wall_ns"] - each["start_wall_ns"], each["recurs"]) for each in found], [(2 * SECOND, "every 5 minutes, 12 times")] * 12)

    def test_a_long_incident_keeps_its_normal_and_stays_one(self):
        found, = self.report("incidents", self.watch(lambda second: 700 <= second < 3000))["incidents"]
        self.assertEqual((found["start_wall_ns"] - WALL, found["end_wall_ns"] - WALL), (700 * SECOND, 3000 * SECOND))

    def test_a_healthy_watch_has_none(self):
        self.assertEqual(self.report("incidents", self.watch(lambda second: False))["incidents"], [])


class Frames(harness.Case):
    def test_user_frames_are_demangled_within_bounds(self):
        trace, bomb = native.Trace(stck=3), "_Z1fI1AIiiE" + "".join(f"S0_IS{at}_S{at}_E" for at in "123456789ABCDEFGHIJKLMNOPQRSTUVWXY") + "Evv"
        frames = f"_ZN7rocksdb6DBImpl3GetEv+12\n{bomb}+1\nmain+3"
        trace.block("Q", 0, 8, 8, origin=native.origin(stack="submit_bio")._replace(user_stack=frames.encode()))
        trace.io(0, MS, 8, steps="GDC")
        said = self.report("stacks", trace.write("t"))["buckets"][0]["user_stack"].split("\n")
        self.assertEqual((said[0], said[2]), ("rocksdb::DBImpl::Get+12", "main+3"))
        self.assertEqual(said[1], f"{bomb}+1")
