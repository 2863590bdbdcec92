"""A light recording beside a full one of the same I/O, and a hang that it must show."""
from collections import Counter
from pathlib import Path

from guest.session import on_each_kernel


class Comparison:
    def requests(self, trace, device):
        rows = self.report("snoop", "--dev", device, trace)["requests"]
        return Counter((row["rwbs"], row["sector"], row["bytes"], row["error"], row["latency_ns"] is None) for row in rows)

    def bytes_by_owner(self, trace, device):
        rows = self.report("top", "--by", "comm", "--dev", device, trace)["rows"]
        return {(row["comm"], row["direction"]): row["bytes"] for row in rows if row["comm"] in ("fio", "dd") and row["bytes"]}

    def compare(self, full, devices=None, owners_may_merge=False):
        light, lost = self.report("summary", "light"), self.report("info", full)["lost"] + self.report("info", "light")["lost"]
        self.assertLess(lost, 20)
        self.assertLess(light["events"], self.report("info", full)["events"])
        if lost:  # the two recorders lose different events
            return
        self.assertIsNot(light["agrees_with_kernel"], False)
        self.assertEqual(light["troubles"] == [], self.report("summary", full)["troubles"] == [])
        for device in light["devices"]:
            name = device["name"]
            self.assertEqual((name, device["unmatched"]), (name, 0))
            if devices is None or (device["label"] or name) in devices:
                self.assertEqual((name, device["clipped"]), (name, 0))
                self.assertEqual(self.requests("light", name), self.requests(full, name), name)
                if not owners_may_merge:
                    self.assertEqual(self.bytes_by_owner("light", name), self.bytes_by_owner(full, name), name)


class Light(Comparison):
    def test_merges_at_both_ends(self):
        self.enter("merges")
        self.compare("ours")

    def test_flushes_and_splits_on_a_partition(self):
        self.enter("partition")
        self.compare("ours", owners_may_merge=True)

    def test_a_stack(self):
        self.enter("dm")
        self.compare("ours")

    def test_errors_and_requeues(self):
        self.enter("scsi")
        self.compare("ours")

    def test_a_request_that_hangs_is_saved_and_named(self):
        self.enter("light_hang")
        self.assertIn("has waited for", Path("ours.log").read_text())
        cause = self.report("why", "ours.blktape")["causes"][0]
        self.assertEqual((cause["kind"], cause["comm"]), ("hung", "dd"))
        self.assertIn("a write by dd", cause["text"])


class LightLayers(Comparison):
    def test_every_kind_of_stack(self):
        """The disks below are left out, because their drivers also write while one recorder starts after the other."""
        self.enter("layers")
        self.compare("every", ("thin", "cached", "secret", "paths", "striped", "md0", "md5", "nvme1n1", "nullb0", "nullb1"))


on_each_kernel(Light, globals())
on_each_kernel(LightLayers, globals())
