"""Small files that ask for much, and outputs that fail."""
import os
import resource
import signal
import subprocess
from pathlib import Path

import classic
import harness
import spec_reader
from classic import MS
from spec_reader import pack as frame

DEMO = harness.ROOT / "samples/demo.blktape"


class Limits(harness.Case):
    def setUp(self):
        super().setUp()
        classic.write("t", [classic.event("P", at) for at in range(8192)])
        self.convert("-o", "plain", "t")
        frames = list(spec_reader.frames(Path("plain").read_bytes()))
        self.head = frame(*frames[0])
        self.chunk = next(each for each in frames if each[0].type == "CHNK")

    def assert_refused(self, data, *words):
        Path("hostile").write_bytes(data)
        self.assertIn("limit", self.analyze(*words, "hostile", status=1).stderr)

    def test_sizes_past_the_limits(self):
        self.assert_refused(self.head + frame(*self.chunk, size=1 << 31))
        self.assert_refused(self.head + frame(*self.chunk, count=1 << 31))
        self.assert_refused(self.head + frame(*self.chunk, stream=60000))
        self.assert_refused(b"".join(classic.event("Q", 0, device=number).pack() for number in range(9000)))

    def test_thousands_of_chunks_at_one_moment(self):
        self.assert_refused(self.head + b"".join(frame(*self.chunk, stream=cpu, floor=0) for cpu in range(4000)), "info", "--verify")

    def test_centuries_between_two_events(self):
        classic.write("t", classic.io(0, MS, 8) + classic.io(2 ** 63, MS, 8))
        self.assertEqual(len(self.report("top", "0.001", "t")["rows"]), 2)

    def test_a_file_of_another_recording_is_named(self):
        for name in ("one", "two"):
            self.convert("--split", "-o", name, DEMO)
        os.replace("two.blktape.1", "one.blktape.1")
        self.assertIn("one.blktape.1 is from another recording", self.analyze("one", status=3).stderr)


class Outputs(harness.Case):
    WRITERS = (("parse", "-o", "out"), ("parse", "-O", "-d", "out"), ("analyze", "btt", "-p", "out"), ("convert", "-o", "out"),
               ("convert", "--to", "blktrace", "-o", "out"), ("convert", "--to", "fio", "-o", "out"))

    def test_a_failed_write_leaves_no_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

        for name, *words in self.WRITERS:
            done = self.call(harness.program(name), *words, DEMO, status=1, preexec_fn=limit)
            self.assertIn("cannot write", done.stderr)
            self.assertEqual(os.listdir(), [])

    def test_no_input_is_overwritten(self):
        Path("out").write_bytes(DEMO.read_bytes())
        for name, *words in self.WRITERS:
            self.assertIn("is an input", self.call(harness.program(name), *words, "out", status=1).stderr)
        self.assertEqual(Path("out").read_bytes(), DEMO.read_bytes())

    def test_a_full_or_closed_standard_output(self):
        for name, *words in (("parse",), ("analyze",), ("analyze", "ios"), ("analyze", "btt"), ("convert", "-o", "-")):
            with open("/dev/full", "w") as full:
                self.assertIn("No space left", self.call(harness.program(name), *words, DEMO, stdout=full, status=1).stderr)
            with subprocess.Popen(["true"], stdin=subprocess.PIPE) as head:
                head.wait()
                self.assertEqual(self.call(harness.program(name), *words, DEMO, stdout=head.stdin, status=-signal.SIGPIPE).stderr, "")
                ignoring = self.call(harness.program(name), *words, DEMO, stdout=head.stdin, status=1, restore_signals=False)
                self.assertEqual(ignoring.stderr, "")
