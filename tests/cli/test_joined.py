"""Input in an awkward order or in many parts: joined text, stalls at the start, and thousands of files."""
import gzip
import os
import random
import shutil
from pathlib import Path

import classic
import harness
import texts
from classic import MS


def log(disk, count, first=0, step=0.01):
    return texts.log((first + step * at, "Read", 4096 * at, 4096, 0.002) for at in range(count)).replace(",0,Read", f",{disk},Read")


class Joined(harness.Case):
    def test_joined_logs_give_what_their_files_do(self):
        """The long ones are out of the reach of sorting in memory."""
        for seed in range(1 if harness.is_sanitized() else 4):
            chance = random.Random(seed)
            parts = [log(disk, count, chance.uniform(0, 5)) for disk, count in enumerate(chance.sample((3, 900, 50_000, 60_000), 4))]
            for disk, part in enumerate(parts):
                Path(f"part{disk}").write_text(part)
            Path("joined").write_text("".join(parts))
            Path("packed").write_bytes(b"".join(gzip.compress(part.encode(), 1) for part in parts))
            for words in ([], ["--until", "10"]):
                expected = self.summary(*words, *(f"part{disk}" for disk in range(4)))
                for trace in ("joined", "packed"):
                    self.assertEqual(self.summary(*words, trace), expected, (seed, trace, words))
            self.assertEqual(self.summary("--until", "10", "-", input="".join(parts).encode()), expected)

    def test_a_long_pipe_that_goes_back_is_not_passed_off_as_right(self):
        self.assertIn("name its files", self.analyze("-", input=(log(0, 80_000) + log(1, 10)).encode(), status=3).stderr)

    def test_the_rest_of_a_pipe_is_checked_after_until(self):
        heading = "TIME(s)     COMM           PID     DISK      T SECTOR     BYTES  LAT(ms)\n"
        parts = [heading + "".join(f"{at / 1000:<11.6f} dd 77 {disk} R {at * 8} 4096 0.20\n" for at in range(50_000)) for disk in ("sda", "sdb")]
        self.analyze("--until", "5", "-", input=parts[0].encode())
        done = self.analyze("--until", "5", "-", input="".join(parts).encode(), status=None)
        self.assertTrue(done.returncode in (1, 3) or "sdb" in done.stdout, done.stdout)
        damaged = gzip.compress(parts[0].encode(), 0).replace(b"4096", b"8096", 1)
        self.analyze("--until", "1", "-", input=damaged, status=1)

    def test_a_last_line_that_lacks_columns_is_cut(self):
        Path("job_clat.1.log").write_text("1, 50001, 0, 4096, 8192, 0\n2, 50001, 0, 4096, 7372")
        self.assertIn("line 2", self.analyze("job_clat.1.log", status=3).stderr)

    def test_listings_of_two_disks(self):
        self.unpack("md-raid1")
        for disk in ("sda", "vda"):
            Path(disk).write_text(self.parse(f"md-raid1/{disk}").stdout)
        Path("joined").write_text(Path("sda").read_text() + Path("vda").read_text())
        self.assertEqual(self.summary("joined"), self.summary("sda", "vda"))
        self.assertEqual(sorted(self.summary("joined")), ["sda", "vda"])

    def test_text_that_begins_in_a_stall(self):
        line = "  dd-7 [000] {:.6f}: block_rq_{}: 8,0 W () {} + 8 [{}]\n".format
        text = "".join(line(1 + at / 1e5, "issue", 8 * at, "dd") for at in range(9000))
        text += "".join(line(4 + at / 1e5, "complete", 8 * at, 0) for at in range(9000))
        Path("t").write_text(text)
        for device in (self.summary("t")["8,0"], self.summary("-", input=text.encode())["8,0"]):
            self.assertEqual([device["d2c"][key] for key in ("count", "min_ns", "max_ns")], [9000, 3000 * MS, 3000 * MS])


class ManyFiles(harness.Case):
    def limited(self, *words):
        return self.call("prlimit", "--nofile=64", harness.program("analyze"), "ios", "--csv", *words).stdout.count("\n") - 1

    def test_they_need_no_descriptor_each(self):
        os.mkdir("logs")
        os.mkdir("cpus")
        for number in range(200):
            Path(f"logs/web_{number}.csv.gz").write_bytes(gzip.compress(log(number, 3).encode()))
            Path(f"cpus/sda.blktrace.{number}").write_bytes(b"".join(event._replace(cpu=number).pack() for event in classic.io(number * MS, MS, 8 * number)))
        self.convert("--split", "-o", "ours", "cpus")
        for trace in ("cpus", "ours", shutil.make_archive("packed", "gztar", "cpus")):
            self.assertEqual(self.limited(trace), 200)
        for trace in ("logs", shutil.make_archive("packed", "zip", "logs")):
            self.assertEqual(self.call("prlimit", "--nofile=64", harness.program("analyze"), "snoop", "--jsonl", trace).stdout.count("\n"), 600)
