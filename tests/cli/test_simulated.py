"""`why` on a few of the simulator's traces and their variants. `make simulate` takes 2,000."""
import itertools
import statistics

import harness
import simulator


class Simulated(harness.Case):
    def assert_right(self, seeds, variants):
        for seed in seeds[:2] if harness.is_sanitized() else seeds:
            _, story, marks = simulator.judge(seed, variants)
            self.assertEqual(marks, dict.fromkeys(variants, "right"), (seed, story))

    def test_a_recording_and_a_watch_give_the_true_cause(self):
        self.assert_right(range(30), ("plain", "watch"))

    def test_no_variant_changes_a_verdict(self):
        self.assert_right(range(30, 34), tuple(simulator.VARIANTS))

    def test_chance_and_crowds_change_no_verdict(self):
        """Slow flushes and reads behind steady large requests, and a syncing neighbour among other flushers or short programs, and a reader that begins late in a step."""
        for variant, seeds in dict(slower=(18, 921, 1183, 1263, 2097), crowd=(136, 375, 910), plain=(392,), watch=(564, 1099)).items():
            self.assert_right(seeds, (variant,))

    def test_a_neighbour_that_syncs_is_no_slow_device(self):
        for seed, variant in itertools.product(range(4), ("plain", "watch")):
            cause = self.report("why", simulator.write(simulator.world_of(seed, simulator.syncs_often), variant, f"{variant}{seed}"))["causes"][0]
            self.assertEqual((cause["kind"], cause["comm"]), ("neighbour", "culprit"), (seed, variant))

    def test_a_normal_is_not_that_of_the_few_slow_calls(self):
        def story(world):
            world.programs[:] = [simulator.Program("victim", "read", 4096, 5 * simulator.MS)]
            world.settings.update(latency=400_000, jitter=0.5)
            world.change(latency=20 * simulator.MS)

        world = simulator.world_of(1, story)
        usual = statistics.mean(each.end - each.start for each in world.operations if each.end < world.start)
        for variant in ("plain", "watch"):
            self.assertAlmostEqual(self.report("why", simulator.write(world, variant, variant))["causes"][0]["normal_ns"] / usual, 1, delta=0.2)

    def test_a_pause_is_not_the_fault_of_a_newcomer(self):
        def story(world):
            world.settings.update(latency=500_000, flush=300_000, channels=8, bandwidth=500)
            world.programs.append(simulator.Program("backup", "read", 256 * simulator.KIB, 2 * simulator.MS, 1, 3 * simulator.SECOND, 7 * simulator.SECOND))
            world.truth, world.start, world.end = ("device", None), 4_500 * simulator.MS, 5_200 * simulator.MS
            world.changes.append((world.start, world.end, dict(pause=True)))

        for seed, variant in itertools.product(range(2), ("plain", "watch")):
            cause = self.report("why", simulator.write(simulator.world_of(seed, story), variant, f"{variant}{seed}"))["causes"][0]
            self.assertEqual((cause["kind"], cause["comm"]), ("device", None), (seed, variant))
            self.assertAlmostEqual(cause["pause_ns"], 700 * simulator.MS, delta=20 * simulator.MS)
