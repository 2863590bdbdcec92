"""ext4 on this machine's kernel, which may allow tracepoints only."""
from live.loop import LiveCase


class Ext4(LiveCase):
    def test_fsyncs_are_recorded_and_what_is_missing_is_named(self):
        folder = self.mount_ext4()
        said = self.record(self.device, "--ext4-probes", "tracepoints", "--", "dd", "if=/dev/zero", "of=mnt/a b", "count=1", "conv=fsync").stderr
        self.assertIn("not recording ext4 read, write and open", said)
        self.assertEqual([(call["comm"], call["operation"], call["file"]) for call in self.report("slower", "0", self.name)["operations"]],
                         [("dd", "fsync", f"{folder}/a b")])
        self.assertIn("read, write and open", self.analyze("slower", self.name).stderr)

    def test_writeback_is_charged_to_who_dirtied_the_file(self):
        folder = self.mount_ext4()
        self.record(self.device, "--", "sh", "-c", "dd if=/dev/zero of=mnt/bulk bs=1M count=1; sync -f mnt")
        first = self.report("top", "--by", "file", self.name)["rows"][0]
        self.assertEqual((first["file"], first["inferred_ios"]), (f"{folder}/bulk", first["ios"]))
        self.assertEqual(self.report("top", self.name)["rows"][0]["comm"], "dd")

    def test_no_ext4_names_no_file(self):
        self.mount_ext4()
        self.record(self.device, "--no-ext4", "--", "dd", "if=/dev/zero", "of=mnt/secret", "count=1", "conv=fsync")
        self.assertEqual({io["file"] for io in self.report("ios", self.name)["ios"]}, {None})
        self.assertEqual(self.report("info", self.name)["other_events"], 0)

    def test_direct_io_of_any_size_has_its_file(self):
        folder = self.mount_ext4()
        self.call("dd", "if=/dev/zero", "of=mnt/data", "bs=1M", "count=1", "conv=fsync")
        self.record(self.device, "--", "sh", "-c", "for size in 4k 64k; do dd if=mnt/data of=/dev/null bs=$size iflag=direct; done")
        reads = self.report("ios", "--comm", "dd", "--op", "read", self.name)["ios"]
        self.assertEqual({(io["bytes"], io["file"]) for io in reads}, {(4096, f"{folder}/data"), (65536, f"{folder}/data")})
