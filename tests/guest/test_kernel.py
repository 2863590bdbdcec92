"""What every kernel must get right with default options."""
from pathlib import Path

from guest.session import on_each_kernel


class Kernel:
    def test_four_jobs_are_timed_and_agree_with_the_kernel(self):
        self.enter("four_jobs")
        device = self.summary("ours")["vda"]
        before, after = (int(Path(name).read_text().split()[5]) for name in ("before", "after"))
        self.assertEqual((device["bytes"], 512 * (after - before)), (16000 * 4096,) * 2)
        self.assertIn(device["q2c"]["count"], range(15984, 16001))
        self.assertEqual({row["comm"] for row in self.report("top", "ours")["rows"] if row["ios"]}, {"fio"})

    def test_a_live_report_starts(self):
        self.enter("four_jobs")
        self.assertIn("COMM", Path("top.txt").read_text())

    def test_only_an_old_kernel_gets_the_slower_programs(self):
        self.enter("four_jobs")
        check = Path("check.txt").read_text()
        self.assertEqual("for older kernels" in check, self.series == "5.10", check)
        for ability in ("block events", "file operations", "waits", "kernel stacks", "who dirtied files"):
            self.assertIn(f"yes  {ability}", check)


on_each_kernel(Kernel, globals())
