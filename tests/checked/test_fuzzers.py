"""Each fuzzer, briefly and from a fixed seed. `make fuzz` runs them at length."""
import fuzzing
import harness


class Fuzzers(harness.Case):
    def test_nothing_is_found(self):
        for fuzzer in fuzzing.FUZZERS:
            with self.subTest(fuzzer):
                done = fuzzing.fuzz(fuzzer, self.folder / fuzzer, "-seed=1", "-runs=2000")
                self.assertEqual(done.returncode, 0, done.stderr[-4000:])
                self.assertIn("Done 2000 runs", done.stderr)
