"""File operations on this machine's kernel, which may allow tracepoints only."""
import os
import signal
import statistics
import subprocess
import unittest
from collections import Counter
from pathlib import Path

import harness
import known_calls
import native
import spec_reader
from live.loop import LiveCase


def need_filesystem(type_):
    if type_ not in Path("/proc/filesystems").read_text().split():
        raise unittest.SkipTest(f"this kernel has no {type_}")


class FilesCase(LiveCase):
    def mount_new(self, type_, *options, at="mnt"):
        need_filesystem(type_)
        harness.need(f"mkfs.{type_}")
        self.call(f"mkfs.{type_}", "-q", *options, self.device)
        return self.mount(self.device, at=at)

    def record_script(self, script, *words):
        return self.record("--force", "-o", "t", "--file-min", "0", *words, "--", "sh", "-ec", script).stderr

    def check_known_calls(self, folder, *arguments):
        self.record_script(f"cd {folder}; {harness.BUILD}/tests/guest/calls {' '.join(arguments)} >{self.folder}/told", "-d", folder, "--file-probes", "tracepoints")
        return known_calls.check(self, "t", Path("told").read_text(), folder)

    def operations(self, *filters):
        """Without those by which tools look around, or end a script."""
        return [(call["operation"], call["file"]) for call in self.report("slower", "0", *filters, "t")["operations"]
                if call["result"] >= 0 and call["operation"] not in ("stat", "getdents", "syncfs")]

    def writers(self, *filters):
        return Counter({(row["comm"], row["device"]): row["bytes"] for row in self.report("top", "--op", "write", *filters, "t")["rows"]})


class EachFilesystem:
    def test_known_calls_come_back(self):
        pairs = self.check_known_calls(self.mount_it())
        shares = [(inner.end - inner.start) / (outer.end - outer.start) for inner, outer in pairs if inner.what.startswith("fsync")]
        self.assertGreater(statistics.median(shares), 0.5)

    def test_writeback_is_charged_to_who_dirtied_the_file(self):
        folder = self.mount_it()
        self.record_script("dd if=/dev/zero of=mnt/bulk bs=1M count=4; sync -f mnt", "-d", folder)
        first = self.report("top", "--by", "file", "t")["rows"][0]
        self.assertEqual((first["file"], first["bytes"], first["inferred_ios"]), (f"{folder}/bulk", 4 << 20, first["ios"]))
        self.assertEqual(self.writers().most_common(1), [(("dd", self.name), 4 << 20)])

    def test_direct_io_of_any_size_has_its_file(self):
        folder = self.mount_it()
        self.call("dd", "if=/dev/zero", "of=mnt/data", "bs=1M", "count=1", "conv=fsync")
        self.record_script("for size in 4k 64k; do dd if=mnt/data of=/dev/null bs=$size iflag=direct; done", "-d", folder)
        reads = [io for io in self.report("ios", "--comm", "dd", "--op", "read", "t")["ios"] if "M" not in io["rwbs"]]
        self.assertEqual({(io["bytes"], io["file"]) for io in reads}, {(4096, f"{folder}/data"), (65536, f"{folder}/data")})

    def test_asynchronous_reads_agree_with_fio(self):
        folder = self.mount_it()
        self.call("dd", "if=/dev/zero", "of=mnt/data", "bs=1M", "count=4", "oflag=direct")
        for engine, direct in (("io_uring", 0), ("io_uring", 1), ("libaio", 1)):
            with self.subTest(engine=engine, direct=direct):
                self.record_script(f"fio --output=/dev/null --name=job --filename=mnt/data --rw=randread --number_ios=200 --ioengine={engine} --direct={direct} "
                                   "--write_lat_log=fio --log_offset=1 --clocksource=clock_gettime", "-d", folder)
                theirs = {int(fields[4]): int(fields[1]) for fields in (line.split(",") for line in Path("fio_lat.1.log").read_text().splitlines())}
                ours = self.report("slower", "0", "--op", "read", "t")["operations"]
                self.assertEqual([(call["offset"], call["async"]) for call in ours], [(offset, True) for offset in theirs])
                # A ring that defers its completions does not tell the end of a buffered read that its program was slow to collect.
                # On btrfs, the end of a direct read is now and then unseen as well.
                self.assertEqual([call["result"] is None for call in ours], [call["submission_only"] for call in ours])
                if not direct or (engine == "io_uring" and isinstance(self, Btrfs)):
                    ours = [call for call in ours if not call["submission_only"]]
                self.assertEqual(({call["result"] for call in ours}, len(ours) >= 190), ({4096}, True))
                shares = [call["latency_ns"] / theirs[call["offset"]] for call in ours]
                self.assertLessEqual(max(shares), 1)
                self.assertGreater(statistics.median(shares), 0.25)
                os.remove("fio_lat.1.log")


class Ext4(EachFilesystem, FilesCase):
    def mount_it(self):
        return self.mount_new("ext4", "-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0")

    def test_no_files_names_no_file(self):
        self.mount_it()
        self.record(self.device, "--no-files", "--", "dd", "if=/dev/zero", "of=mnt/secret", "count=1", "conv=fsync")
        self.assertEqual({io["file"] for io in self.report("ios", self.name)["ios"]}, {None})
        self.assertEqual(self.report("info", self.name)["other_events"], 0)

    def test_fast_calls_of_every_kind_are_counted(self):
        self.mount_it()
        self.record_script("mkdir -p mnt/a/b; for i in 1 2 3; do echo >mnt/a/b/$i; done; mv mnt/a/b/1 mnt/1; rm -r mnt/a; echo >elsewhere; rm elsewhere",
                           "-d", "mnt", "--file-min", "60000")
        counts = Counter()
        for bucket in self.report("hist", "--files", "t")["buckets"]:
            counts[bucket["operation"]] += bucket["count"]
        self.assertGreater(counts.pop("getdents"), 0)
        self.assertEqual(+counts, dict(open=3, write=3, rename=1, unlink=2, mkdir=3))
        self.assertIn("no operation that the trace holds took", self.analyze("slower", "t").stderr)

    def test_a_fast_truncate_is_counted_for_its_program(self):
        self.mount_it()
        self.record_script("truncate -s 1M mnt/a mnt/b", "-d", "mnt", "--file-min", "60000")
        self.assertEqual(sum(bucket["count"] for bucket in self.report("hist", "--files", "--comm", "truncate", "t")["buckets"] if bucket["operation"] == "truncate"), 2)

    def test_a_name_is_followed_through_links_and_other_mounts(self):
        folder = self.mount_it()
        os.mkdir("mnt/wal")
        os.symlink(folder / "wal", "into")
        os.symlink(self.folder, "mnt/out")
        os.mkdir("private")
        self.call("touch", "mnt/wal/a", "mnt/wal/b", "c")
        self.record_script("rm into/a mnt/out/c; unshare -m sh -ec 'mount --bind mnt/wal private; rm private/b; sleep 1.2'", "-d", folder)
        self.assertEqual(self.operations(), [("unlink", f"{folder}/wal/a"), ("unlink", f"{folder}/wal/b")])

    def test_a_link_that_has_changed_since_is_not_followed(self):
        folder = self.mount_it()
        self.call("sh", "-c", "cd mnt; mkdir v1 v2; touch v1/f v2/f; ln -s v1 current")
        recorder = self.start_recorder("-d", folder, "-o", "t", "--file-min", "0")
        recorder.send_signal(signal.SIGSTOP)
        self.call("sh", "-c", "rm mnt/current/f; sleep 0.05; ln -sfn v2 mnt/current")
        for number in (signal.SIGCONT, signal.SIGTERM):
            recorder.send_signal(number)
        recorder.wait()
        self.assertEqual(self.operations("--comm", "rm"), [("unlink", f"{folder}/current/f")])

    def test_a_reader_that_waits_for_a_pipe_there_is_no_file_operation(self):
        self.mount_it()
        os.mkfifo("mnt/pipe")
        self.record_script("echo >mnt/pipe & cat mnt/pipe", "-d", "mnt")
        self.assertIn("no program used the files", self.analyze("slower", "t").stderr)

    def test_live_takes_a_folder_and_a_glob(self):
        folder = self.mount_it()
        with subprocess.Popen(["sh", "-c", "while :; do dd if=/dev/zero of=mnt/$((i += 1)).db count=1 conv=fsync; echo >mnt/log; sync mnt/log; done"],
                              stderr=subprocess.DEVNULL, start_new_session=True) as load:
            rows = self.report("top", "--live", "--dev", folder, "--file", "*.db", "1", "1")["rows"]
            os.killpg(load.pid, 9)
        self.call("sync", "-f", folder)
        self.assertEqual({(row["comm"], row["device"]) for row in rows}, {("dd", self.name)})


class Xfs(EachFilesystem, FilesCase):
    def mount_it(self):
        return self.mount_new("xfs")

    def test_an_fsync_names_the_log_force_that_it_waited_for(self):
        self.mount_it()
        self.record_script("for i in $(seq 20); do dd if=/dev/zero of=mnt/$i count=1 conv=fsync; done", "-d", "mnt")
        lines = [line.split()[7:] for line in self.parse("--all", "-q", "t").stdout.splitlines()]
        forces = [line[1] for line in lines if line[2:3] == ["log-force"]]
        self.assertGreater(len(forces), 0)
        self.assertEqual([line[2] for line in lines if line[:2] == ["fsync", "transaction"]], forces)

    def test_an_external_log_is_recorded_too(self):
        log = self.make_device()
        need_filesystem("xfs")
        self.call("mkfs.xfs", "-q", "-l", f"logdev={log},size=64m", self.device)
        self.record_script("true", "-d", self.mount("-o", f"logdev={log}", self.device))
        self.assertEqual([device["name"] for device in self.report("info", "t")["devices"]], [self.name, Path(log).name])


class Btrfs(EachFilesystem, FilesCase):
    def mount_it(self):
        return self.mount_new("btrfs")

    def test_a_commit_is_recorded(self):
        self.mount_it()
        self.record_script("echo >mnt/a; sync -f mnt", "-d", "mnt")
        self.assertRegex(self.parse("--all", "-q", "t").stdout, r" j +N commit \d+ \( *\d+\) \[sync\]")

    def test_a_mirrored_compressed_subvolume(self):
        other = self.make_device()
        self.mount_new("btrfs", "-d", "raid1", other, at="top")
        self.call("btrfs", "subvolume", "create", "top/@home")
        self.call("btrfs", "subvolume", "create", "top/@")
        self.unmount("top")
        self.mount("-o", "subvol=@,compress=zstd", self.device, at="root")
        home = self.mount("-o", "subvol=@home,compress=zstd", self.device, at="home")
        self.record_script("dd if=/dev/zero of=home/bulk bs=1M count=4; sync -f home; rm home/bulk", "-d", home)
        self.assertEqual(set(self.writers("--file", home / "bulk")), {("dd", self.name), ("dd", Path(other).name)})
        self.assertEqual({file for _, file in self.operations()}, {f"{home}/bulk"})
        self.assertRegex(self.record_script("true", "-d", self.device), f"not recording {Path(other).name}, which the btrfs in .* also uses: add -d")


class OtherFilesystems(FilesCase):
    def test_a_file_in_an_overlay_has_the_name_that_its_user_knows(self):
        need_filesystem("overlay")
        base = self.mount_new("ext4", "-b", "4096")
        for layer in ("lower", "upper", "work"):
            os.mkdir(base / layer)
        self.call("dd", "if=/dev/urandom", "of=mnt/lower/old", "bs=1M", "count=1", "conv=fsync")
        for lower in (base / "lower", "mnt/lower"):
            merged = self.mount("-t", "overlay", "-o", f"lowerdir={lower},upperdir={base}/upper,workdir={base}/work", "overlay", at=f"merged{len(str(lower))}")
            self.record_script(f"dd if=/dev/zero of={merged}/old bs=1M count=1 conv=notrunc; sync -f mnt; dd if={merged}/old of=/dev/null iflag=direct bs=1M", "-d", merged)
            self.assertEqual([device["name"] for device in self.report("info", "t")["devices"]], [self.name])
            self.assertEqual({file for _, file in self.operations()}, {f"{merged}/old"})
            self.assertEqual({io["file"] for io in self.report("ios", "t")["ios"]} - {None}, {f"{merged}/old"})
            self.assertEqual(set(self.writers("--file", "old")), {("dd", self.name)})
            if lower != "mnt/lower":
                self.unmount(merged)
        self.check_known_calls(merged)

    def test_fuse_has_its_operations(self):
        harness.need("bindfs")
        need_filesystem("fuse")
        backing = self.mount("-t", "tmpfs", "none", at="backing")
        os.mkdir("fuse")
        self.call("bindfs", backing, "fuse")
        self.addCleanup(self.call, "umount", self.folder / "fuse")
        self.record_script("dd if=/dev/zero of=fuse/a count=1 conv=fsync; mv fuse/a fuse/b; dd if=fuse/b of=/dev/null count=1; rm fuse/b", "-d", "fuse")
        a, b = (f"{self.folder.resolve()}/fuse/{name}" for name in "ab")
        self.assertEqual(self.operations(), [("open", a), ("write", a), ("fsync", a), ("rename", a), ("open", b), ("read", b), ("unlink", b)])
        self.assertRegex(self.report("info", "t")["devices"][0]["name"], r"^fuse-\d+$")

    def make_two_partitions(self):
        self.call("sfdisk", "-q", self.device, input=b",100M\n,100M\n")
        self.call("partx", "-u", self.device)
        self.addCleanup(self.call, "partx", "-d", self.device)

    def test_a_partition_is_recorded_without_its_neighbour(self):
        self.make_two_partitions()
        self.call("mkfs.ext4", "-q", f"{self.device}p2")
        self.record("-d", self.mount(f"{self.device}p2"), "--", "true")
        self.assertEqual([device["name"] for device in self.report("info", f"{self.name}p2")["devices"]], [f"{self.name}p2"])

    def test_the_neighbour_of_a_partition_is_counted(self):
        self.make_two_partitions()
        self.record_script(f"dd if={self.device}p1 of=/dev/null bs=8k count=25 iflag=direct", "-d", f"{self.device}p2")
        self.convert("-o", "one", "t")
        told = [event for event in spec_reader.read("one")[1] if event.kind == native.BESIDE]
        self.assertEqual({event.payload for event in told}, {f"{self.name}p1".encode()})
        # udev may read a new partition too.
        counted = Path(f"/sys/class/block/{self.name}p1/stat").read_text().split()
        self.assertIn(sum(event.bytes for event in told), range(25, int(counted[0]) + 1))
        self.assertIn(sum(event.sector for event in told), range(400, int(counted[2]) + 1))

    def test_an_empty_list_says_why(self):
        self.record_script("true", "-d", self.device)
        for report in (["slower"], ["hist", "--files"]):
            self.assertIn("no filesystem was mounted on its devices", self.analyze(*report, "t").stderr)

    def test_a_view_of_the_kernel_is_refused(self):
        self.assertIn("proc stores no files", self.record("-d", "/proc/self", "-w", "1", status=1).stderr)
