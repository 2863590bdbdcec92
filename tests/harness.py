"""What the command-line, live and guest tests share."""
import contextlib
import functools
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

from guest import kernels

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests/data"
BUILD = ROOT / "build"
RECORDINGS = sorted(path.name[:-len(".tar.xz")] for path in DATA.glob("blktrace/*.tar.xz"))

os.environ["PATH"] += ":/usr/sbin:/sbin"
# A sanitizer's report must not look like one of the programs' own statuses.
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"


def plain_build_only(test):
    """For a test that takes long, or is of memory, which a sanitizer keeps when it is freed."""
    test.is_of_plain_build = True
    return test


def program(name):
    return str(BUILD / "bin" / f"blktape-{name}")


def is_sanitized():
    """Such a program is slow to start, so a test of many cases gives it only some of them."""
    return BUILD.name == "sanitized"


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            raise unittest.SkipTest(f"{tool} is not installed")


@functools.cache
def blkparse():
    """Our listing is that of version 1.2.0, so where another is installed, Debian 12's is fetched."""
    need("blkparse")
    if "1.2.0" in kernels.output_of("blkparse", "-V"):
        return "blkparse"
    folder = kernels.CACHE / "blktrace"
    if not (folder / "usr/bin/blkparse").exists():
        try:
            kernels.unpack_packages(folder, lambda apt: ["blktrace/bookworm"])
        except kernels.Unavailable as reason:
            raise unittest.SkipTest(str(reason))
    return folder / "usr/bin/blkparse"


def without_inputs(listing):
    return [line for line in listing.splitlines() if not line.startswith("Input file ")]


class Case(unittest.TestCase):
    """Each test runs in its own empty folder."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="blktape-test-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.addCleanup(os.chdir, ROOT)
        os.chdir(self.folder)

    def call(self, *command, status=0, binary=False, **options):
        options.setdefault("stdout", subprocess.PIPE)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([str(word) for word in command], stderr=subprocess.PIPE, timeout=300, **options)
        done.stderr = done.stderr.decode(errors="replace")
        if not binary and done.stdout is not None:
            done.stdout = done.stdout.decode()
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}\n{done.stderr}")
        return done

    def parse(self, *words, **options):
        return self.call(program("parse"), *words, **options)

    def analyze(self, *words, **options):
        return self.call(program("analyze"), *words, **options)

    def convert(self, *words, **options):
        return self.call(program("convert"), *words, **options)

    def report(self, name, *words, **options):
        return json.loads(self.analyze(name, "--json", *words, **options).stdout)

    def summary(self, *words, **options):
        return {device["name"]: device for device in self.report("summary", *words, **options)["devices"]}

    def peer(self, tool, *words, **options):
        need(tool)
        return self.call(blkparse() if tool == "blkparse" else tool, *words, **options).stdout

    @contextlib.contextmanager
    def program_for_anyone(self, name):
        """A copy that any user can reach, wherever the checkout is."""
        with tempfile.TemporaryDirectory() as folder:
            os.chmod(folder, 0o755)
            yield shutil.copy(program(name), folder)

    def unpack(self, recording):
        """Unpacks one of blktrace's recordings, and gives the base name of each device."""
        with tarfile.open(DATA / "blktrace" / f"{recording}.tar.xz") as archive:
            (self.folder / recording).mkdir(exist_ok=True)
            for member in archive:
                (self.folder / recording / member.name).write_bytes(archive.extractfile(member).read())
        return sorted(str(path.relative_to(self.folder))[:-len(".blktrace.0")]
                      for path in (self.folder / recording).glob("*.blktrace.0"))

    def assert_same_lines(self, ours, theirs):
        """Names the first difference; a diff of millions of lines would not end."""
        for number, (our_line, their_line) in enumerate(zip(ours, theirs), 1):
            if our_line != their_line:
                self.fail(f"line {number}:\n  ours:   {our_line!r}\n  theirs: {their_line!r}")
        self.assertEqual(len(ours), len(theirs))
        self.assertTrue(ours, "nothing was compared")
