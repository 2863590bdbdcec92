"""CPUs and devices that come and go, and the flight recorder's trigger."""
import json
from pathlib import Path

from guest.session import on_each_kernel


class Faults:
    def test_a_cpu_comes_and_goes_and_a_device_is_removed(self):
        self.enter("hotplug")
        self.assertEqual({name: device["q2c"]["count"] for name, device in self.summary("ours").items()}, dict(nullb0=7, nvme0n1=5))
        info = self.report("info", "--verify", "ours")
        self.assertEqual((info["cpus"], info["lost"]), ([0, 1], 0))

    def test_a_slow_io_triggers_a_save_that_holds_it(self):
        self.enter("trigger")
        self.assertNotIn("triggered", Path("before.log").read_text())
        slow = [io["q2c_ns"] > 590e6 for io in self.report("ios", "--comm", "dd", "ours.blktape")["ios"]]
        self.assertEqual(slow, [False] * 20 + [True] + [False] * 5)

    def test_replay_refuses_swap_and_does_without_io_uring(self):
        self.enter("replay_on_swap")
        self.assertIn("in use as swap", Path("swap.log").read_text())
        result = json.loads(Path("reads.json").read_text())
        self.assertEqual((result["engine"], result["failed"]), ("uring" if self.series in ("5.10", "6.1") else "threads", 0))
        self.assertGreater(result["issued"], 500)


on_each_kernel(Faults, globals())
