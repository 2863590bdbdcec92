"""`why` on delays that were staged."""
from guest.session import on_each_kernel, only_in_matrix


class Why:
    def explain(self, scenario, *words):
        self.enter(f"why_{scenario}")
        result = self.report("why", "-n", "5", *words, "ours")
        self.assertGreater(self.report("top", "ours")["rows"][0]["bytes"], 0)
        # It may really have taken the emulated CPU, but it shares no disk.
        self.assertNotIn("bystander", [cause["comm"] for cause in result["causes"] if cause["kind"] != "cpu_wait"])
        self.assertNotIn("bystander", str([operation["neighbours"] for operation in result["operations"]]))
        self.assertEqual(len(result["operations"]), 5)
        for operation in result["operations"]:
            self.assertEqual(sum(part["duration_ns"] for part in operation["parts"]), operation["latency_ns"])
        return result

    def time_in(self, operation, *kinds):
        return sum(part["duration_ns"] for part in operation["parts"] if part["part"] in kinds)

    def time_off_cpu(self, operation):
        """How long an emulated guest computes, or waits for a CPU, depends on its host."""
        return operation["latency_ns"] - self.time_in(operation, "running", "cpu_wait")

    def assert_staged(self, result, kind, delay, verdict):
        for operation in result["operations"]:
            self.assertGreaterEqual(self.time_in(operation, kind), 0.5 * delay, operation)
        self.assertIn(verdict, "".join(cause["text"] for cause in result["causes"]))

    @only_in_matrix
    def test_a_neighbour_is_named_with_its_file(self):
        result = self.explain("neighbour", "--cgroup", "/database")
        self.assertEqual([(cause["comm"], cause["file"]) for cause in result["causes"] if cause["kind"] == "neighbour"][0], ("dd", "/mnt/backup.tar"))
        slowest = result["operations"][0]
        self.assertEqual([slowest["neighbours"][0][key] for key in ("comm", "cgroup", "file")], ["dd", "/backup", "/mnt/backup.tar"])
        self.assertGreaterEqual(self.time_in(slowest, "journal", "queued", "device", "flush"), 0.5 * self.time_off_cpu(slowest))

    @only_in_matrix
    def test_a_slow_device(self):
        self.assert_staged(self.explain("device", "--comm", "dd"), "device", 200e6, "the device: slow took")

    @only_in_matrix
    def test_a_slow_flush(self):
        self.assert_staged(self.explain("flush", "--comm", "dd"), "flush", 200e6, " to flush its cache")

    @only_in_matrix
    def test_a_slow_journal(self):
        self.need_newer_than_5_10("commits")
        self.assert_staged(self.explain("journal", "--comm", "dd"), "journal", 200e6, " to write the journal")

    @only_in_matrix
    def test_throttling(self):
        result = self.explain("throttle")
        self.assertGreater(sum(self.time_in(each, "throttle") for each in result["operations"]), 0)
        self.assertIn("dirty_limit", [cause["kind"] for cause in result["causes"]])


on_each_kernel(Why, globals())
