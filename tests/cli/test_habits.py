"""What other people's scripts expect, and files as they really arrive."""
import gzip
import lzma
import os
import tempfile
from pathlib import Path

import classic
import harness
import native
from classic import BOOT, MS

SAMPLE = harness.ROOT / "samples/neighbour.blktape"


class Outputs(harness.Case):
    def test_a_callers_descriptor_sees_the_output(self):
        for flag in ("-d", "-o"):
            self.parse("-q", flag, "fresh" + flag, SAMPLE)
            for earlier in (b"", b"x", bytes(20 << 20)):
                with tempfile.NamedTemporaryFile(dir=".") as file:
                    file.write(earlier)
                    file.flush()
                    self.parse("-q", flag, file.name, SAMPLE)
                    file.seek(0)
                    self.assertTrue(file.read() == Path("fresh" + flag).read_bytes())

    def test_a_failure_leaves_what_was_there(self):
        for earlier in (b"", b"precious"):
            Path("out").write_bytes(earlier)
            self.call("prlimit", "--fsize=4096", harness.program("parse"), "-o", "out", SAMPLE, status=1)
            self.assertEqual((os.listdir(), Path("out").read_bytes()), (["out"], earlier))


class Names(harness.Case):
    def test_a_recording_is_found_by_blktraces_names(self):
        os.mkdir("dir")
        self.convert("--split", "-o", "dir/host", harness.DATA / "layers/dm-multipath.blktape")
        self.assertEqual(self.report("info", "dir/host.blktrace.0")["events"], 900)
        for words, devices in ((["-i", "nullb0"], {"250,0"}), (["-i", "nullb1.blktrace.0", "-i", "dm-0"], {"250,1", "253,0"})):
            lines = harness.without_inputs(self.parse("-q", "-D", "dir", *words).stdout)
            self.assertEqual({line.split()[0] for line in lines}, devices)
        self.assertIn("no trace called", self.parse("-D", "dir", "-i", "sdz", status=1).stderr)

    def test_durations(self):
        trace = native.Trace()
        for minute in (0, 2, 100, 20_000):
            trace.io(minute * 60_000 * MS, MS, 8 * minute)
        trace.write("t")
        for text, count in (("1min", 1), ("1h30m", 2), ("1H 45MIN", 3), ("7d", 3), ("14d", 4)):
            self.assertEqual(len(self.report("ios", "--until", text, "t")["ios"]), count, text)
        for text in ("1h30", "h", "1h-5m"):
            self.analyze("--until", text, "t", status=2)

    def test_a_loss_is_announced_once_with_its_share(self):
        trace = native.Trace()
        for at in range(50):
            trace.io(at * MS, 1000, 8 * at)
        trace.loss(60 * MS, MS, count=1)
        for report in ("summary", "top", "why", "btt", "hist", "summary --json"):
            done = self.analyze(*report.split(), trace.write("t"))
            self.assertEqual((done.stdout + done.stderr).count("has lost"), 1, report)
            self.assertIn("has lost 1 event, 0.50% of all", done.stdout + done.stderr)


class Members(harness.Case):
    def test_a_gzipped_member_is_read_once(self):
        base, = self.unpack("nvme-randrw")
        whole, member = self.report("summary", base)["devices"], Path(f"{base}.blktrace.1")
        content = member.read_bytes()
        Path(f"{member}.gz").write_bytes(gzip.compress(content))
        self.assertEqual(self.report("summary", base)["devices"], whole)
        member.unlink()
        for name in (base, "nvme-randrw", f"{member}.gz"):
            self.assertEqual(self.report("summary", name)["devices"], whole)

        Path(f"{member}.gz").write_bytes(gzip.compress(content)[:-4])
        self.assertIn("cannot be unpacked", self.analyze(base, status=3).stderr)
        os.remove(f"{member}.gz")
        Path(f"{member}.xz").write_bytes(lzma.compress(content))
        self.assertEqual(self.report("summary", base)["devices"], whole)

    def test_a_set_without_its_host_file_is_still_timed(self):
        self.convert("--split", "-o", "t", SAMPLE)
        timed = self.report("summary", "t")["devices"][0]["q2c"]
        os.remove("t.blktape.host")
        self.assertIn("unknown whether events were lost", self.analyze("t", status=3).stderr)
        report = self.report("summary", "t", status=3)
        self.assertEqual((report["devices"][0]["q2c"], report["complete"]), (timed, False))

    def test_a_cut_segment_spoils_only_its_own_stretch(self):
        for cut in (1, 2, 3):
            for size in (0, 100, 400):
                for number in (1, 2, 3):
                    trace = native.Trace(segm=number, strt=BOOT + 100 * MS * number)
                    for at in range(50):
                        trace.io((100 * number + 1 + at) * MS, 1000, 8 * at)
                    trace.write(f"t.blktape.seg{number}", stop=100 * MS * (number + 1))
                os.truncate(f"t.blktape.seg{cut}", size)
                self.assertEqual(self.summary("t", status=3)["sda"]["q2c"]["count"], 100, (cut, size))


class Harm(harness.Case):
    def replay(self, *words, **options):
        return self.call(harness.program("replay"), "--write", "--force", *words, **options)

    def test_replay_overwrites_no_trace(self):
        classic.write("t", classic.io(0, MS, 0, 8, flags=classic.WRITE))
        self.convert("-o", "other.blktape", SAMPLE)
        self.parse("-O", "-d", "dump", SAMPLE)
        for target in ("other.blktape", "dump"):
            before = Path(target).read_bytes()
            self.assertIn("is a trace", self.replay("--target", target, "t", status=1).stderr)
            self.assertEqual(Path(target).read_bytes(), before)
