"""`why` on a few of the simulator's traces and their variants. `make simulate` takes 2,000."""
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
