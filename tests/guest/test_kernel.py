"""What every kernel must get right with default options."""
import bisect
import re
import subprocess
from pathlib import Path

import harness
from guest import kernels
from guest.session import on_each_kernel, only_in_matrix

MODULES = "ext4 jbd2 xfs btrfs f2fs overlay fuse nfs nfsv4 sunrpc 9pnet cifs ceph nbd md-mod raid1 raid10 raid456".split()


def symbols_of_modules(series):
    for path in kernels.folder_of(series).rglob("*.ko*"):
        if path.name.split(".")[0] in MODULES:
            Path("module").write_bytes(subprocess.run(["xz", "-dcf", path], capture_output=True, check=True).stdout)
            yield from kernels.output_of("nm", "--defined-only", "-j", Path("module").resolve()).split()


class Kernel:
    def test_each_way_to_wait_has_a_name_in_this_kernel(self):
        self.enter("symbols")
        symbols = sorted(symbol.lstrip("_") for symbol in [*Path("symbols").read_text().split(), *symbols_of_modules(self.series), "~"])
        source = (harness.ROOT / "format/model/wait_reasons.c").read_text()
        ways = re.findall(r'"([\w ]+)"', source[source.index("table[] ="):source.index("*name, *phrase")])
        self.assertGreater(len(ways), 80)
        self.assertEqual([way for way in ways if not any(symbols[bisect.bisect_left(symbols, name)].startswith(name) for name in way.split())], [])

    @only_in_matrix
    def test_four_jobs_are_timed_and_agree_with_the_kernel(self):
        self.enter("four_jobs")
        device = self.summary("ours")["vda"]
        before, after = (int(Path(name).read_text().split()[5]) for name in ("before", "after"))
        self.assertEqual((device["bytes"], 512 * (after - before)), (16000 * 4096,) * 2)
        self.assertIn(device["q2c"]["count"], range(15984, 16001))
        self.assertEqual({row["comm"] for row in self.report("top", "ours")["rows"] if row["ios"]}, {"fio"})

    @only_in_matrix
    def test_a_live_report_starts(self):
        self.enter("four_jobs")
        self.assertIn("COMM", Path("top.txt").read_text())

    @only_in_matrix
    def test_only_an_old_kernel_gets_the_slower_programs(self):
        self.enter("four_jobs")
        check = Path("check.txt").read_text()
        self.assertEqual("for older kernels" in check, self.series == "5.10", check)
        for ability in ("block events", "file operations", "waits", "kernel stacks", "who dirtied files"):
            self.assertIn(f"yes  {ability}", check)


on_each_kernel(Kernel, globals())
