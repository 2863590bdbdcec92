"""blktape beside the real blktrace, on the workloads of block.sh."""
import re
from collections import Counter
from pathlib import Path

from guest.session import on_each_kernel
from harness import without_inputs

FIELDS = "%a %d %M,%m %S %N %p %e %c\n"
NAME = r"\[.*\]"


class Block:
    def compare(self, scenario, *expected_actions):
        self.enter(scenario)
        inputs = [f"-i{str(path)[:-len('.blktrace.0')]}" for path in sorted(Path("classic").glob("*.blktrace.0"))]
        theirs = self.events(lambda *flags: self.peer("blkparse", *flags, *inputs))
        ours = self.events(lambda *flags: self.parse(*flags, "ours").stdout)
        info = self.report("info", "--verify", "ours")
        lost = info["lost"]
        if scenario == "partition":  # blktrace also takes the reads of the disk's first sector
            theirs = Counter({line: count for line, count in theirs.items() if not re.match(r"\w R\w* \S+ 0 [1-9]", line)})
            self.assertIsNot(self.report("summary", "ours")["agrees_with_kernel"], False)

        self.assertEqual(info["lost_unseen"], 0, "these kernels hide no task")
        self.assertLessEqual(sum((theirs - ours).values()), lost, f"uncounted losses: {theirs - ours}")
        self.assertLessEqual(set(expected_actions), {line.split()[0] for line in ours})

        # From 6.19 on, the kernel keeps FUA writes, write-zeroes and zone commands from this old blktrace.
        if tuple(map(int, re.findall(r"\d+", info["kernel"])[:2])) >= (6, 19):
            self.assertIsNot(self.report("summary", "ours")["agrees_with_kernel"], False)
            self.assertEqual([line for line in ours - theirs if line.split()[1].startswith("R")], [])
            return self.summary("ours")

        self.assertEqual(ours - theirs, Counter(), "events that blktrace does not have")
        native, classic = self.summary("ours"), self.summary("classic")
        self.assertEqual(native.keys(), classic.keys())
        for name, device in classic.items():
            self.assertEqual((name, device["unmatched"], device["clipped"]), (name, 0, 0))
            for key in () if lost or scenario == "partition" else ("bios", "requests", "bytes", "merges", "splits", "flush_queued", "unmatched", "clipped"):
                self.assertEqual(native[name][key], device[key], f"{name} {key}")
        return classic if lost else native

    @staticmethod
    def events(list_with):
        """The fields of each event, and from its default line the payload of an A, X or U."""
        fields, lines = (without_inputs(list_with("-q", *flags)) for flags in (["-f", FIELDS], []))
        return Counter(f"{own} {re.sub(NAME, '', line.split(None, 7)[7])}" for own, line in zip(fields, lines) if own[0].isupper())

    def test_nvme(self):
        device = self.compare("nvme", *"QGDCP")["nvme0n1"]
        self.assertEqual(device["classes"]["discard"]["bytes"], 4 << 20)

    def test_merges(self):
        self.assertGreater(self.compare("merges", *"QGMFIDCPU")["nvme0n1"]["merges"], 100)

    def test_ext4_on_a_partition(self):
        self.assertGreater(self.compare("partition", *"AQGXDC")["nvme0n1p2"]["flush"]["count"], 50)

    def test_dm_charges_the_top_layers_task(self):
        everything = self.compare("dm", *"AQXDC")
        owned = self.summary("classic", "--comm", "fio", "--comm", "dd")
        self.assertEqual({name: device["bytes"] for name, device in owned.items()},
                         {name: device["bytes"] for name, device in everything.items()})

    def test_md_mirror(self):
        self.compare("mirror", *"AQDC")

    def test_md_stripe(self):
        self.need_newer_than_5_10("the completions of a striped md array")
        devices = self.compare("stripe", *"AQDC")
        self.assertEqual(devices["md0"]["bytes"], devices["vda"]["bytes"] + devices["nvme0n1"]["bytes"])

    def test_scsi_errors_splits_and_requeues(self):
        device = self.compare("scsi", *"QGIXRDC")["sda"]
        self.assertEqual(device["classes"]["read"]["errors"], 1)
        self.assertGreater(device["classes"]["other"]["requests"], 1)
        self.assertGreater(device["requeues"], 10)

    def test_zone_management_is_not_data(self):
        device = self.compare("zoned", *"QGDC")["nullb0"]
        self.assertEqual((device["bytes"], device["classes"]["other"]["requests"]), (1 << 20, 3))

    def test_ftraces_text_agrees_with_a_recording(self):
        self.enter("ftrace_text")
        ours = self.summary("ours")["nvme0n1"]
        summary = self.report("summary", "--dev", f"{ours['major']}:{ours['minor']}", "text")
        theirs, lost = summary["devices"][0], self.report("info", "ours")["lost"]
        self.assertEqual((summary["unreadable_lines"], theirs["unmatched"], theirs["classes"]["discard"]["bytes"]), (0, 0, 1 << 20))
        for class_ in ("read", "write", "discard", "flush"):
            for key in ("bios", "requests", "merges"):
                self.assertAlmostEqual(theirs["classes"][class_][key], ours["classes"][class_][key], delta=lost)
            self.assertAlmostEqual(theirs["classes"][class_]["bytes"], ours["classes"][class_]["bytes"], delta=lost << 20)
        self.assertAlmostEqual(theirs["q2c"]["count"], ours["q2c"]["count"], delta=4 * lost)

    def test_every_disk_includes_a_new_one(self):
        self.enter("every_disk")
        devices = self.summary("ours", "--comm", "dd")
        self.assertEqual((devices["nullb0"]["bios"], devices["vda"]["bios"]), (5, 7))


on_each_kernel(Block, globals())
