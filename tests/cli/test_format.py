"""docs/format.md, through a reader that was written from it."""
import struct
from pathlib import Path

import classic
import harness
import native
import spec_reader

VERSION_1 = harness.DATA / "format/version-1.blktape"
NOTE_CODES = {33: 0, 34: 1, 32: 2}
HAD_CGROUP, ODD_PAYLOAD = 1 << 24, 1 << 25


def as_record(event):
    code = event.detail if event.kind in (31, 35) else NOTE_CODES.get(event.kind, event.kind)
    letter = None if event.flags & ODD_PAYLOAD else classic.LETTERS.get(event.kind)
    payload = event.payload
    if letter == "A":
        payload = struct.pack(">QQ", event.detail, event.value)
    elif letter in ("X", "U", "UT"):
        payload = struct.pack(">Q", event.value)
    if event.flags & HAD_CGROUP:
        code |= classic.CGROUP_BIT
        payload = (struct.pack("<Q", event.origin.cgroup_id) if event.origin else b"") + payload
    return classic.Record(event.sequence, event.time, event.sector, event.bytes, (event.flags & 0xFFFF) << 16 | code,
                          event.task.tid if event.task else 0, event.device, event.cpu, event.error, payload)


class Format(harness.Case):
    def assert_same_events(self, events, *bases):
        """Sorts both sides, because the order of events with one time is not specified."""
        self.assert_same_lines(sorted(map(as_record, events)),
                               sorted(record for base in bases for record in classic.read_set(base)))

    def test_a_converted_recording_has_the_same_events(self):
        for recording in ("dm-stack", "scsi-requeues", "scsi-errors-splits", "bfq-messages"):
            bases = self.unpack(recording)
            self.convert("-o", f"{recording}.blktape", recording)
            header, events = spec_reader.read(f"{recording}.blktape")
            self.assertEqual((header["VERS"], header["STRM"], header["srce"]), (1, 0xFFFE, b"blktrace"))
            self.assert_same_events(events, *bases)

    def test_odd_records_are_the_same_too(self):
        odd = classic.event("Q", 5)._replace(action=classic.DRIVER << 16 | 17, payload=b"\0\1\0")
        classic.write("t", [odd, odd._replace(action=0x10063), classic.note(9, b"future"),
                            odd._replace(action=classic.QUEUE << 16 | classic.CGROUP_BIT | 1, payload=b"cgroupid"),
                            classic.event("A", 7, payload=b"short"), classic.event("X", 8, 64),
                            classic.event("C", 9, 2**64 - 1, 8, error=65531), classic.event("C", 10, 7)])
        self.convert("-o", "ours", "t")
        self.assert_same_events(spec_reader.read("ours")[1], "t")

    def test_a_set_has_a_file_for_each_stream(self):
        bases = self.unpack("dm-stack")
        self.convert("--split", "-o", "t", "dm-stack")
        files = {path.suffix[1:]: spec_reader.read(path) for path in Path().glob("t.blktape.*")}
        host = files["host"][0]
        for suffix, (header, events) in files.items():
            self.assertEqual(header["uuid"], host["uuid"])
            self.assertEqual(header["STRM"], 0xFFFF if suffix == "host" else int(suffix))
            self.assertLessEqual({event.cpu for event in events}, {header["STRM"]})
        self.assert_same_events([event for _, events in files.values() for event in events], *bases)

    def test_a_recording_agrees_with_info(self):
        header, events = spec_reader.read(VERSION_1)
        info = self.report("info", VERSION_1)
        self.assertEqual(sum(event.kind <= 31 for event in events), info["events"])
        self.assertEqual((header["uuid"].decode(), header["cpus"]), (info["id"], info["cpus"]))
        self.assertEqual([(device["name"].decode(), device["numb"]) for device in header["devi"]],
                         [(device["name"], device["major"] << 20 | device["minor"]) for device in info["devices"]])

    def test_a_recording_of_waits_has_the_holder_and_the_limit(self):
        def origins(incident):
            return [event.origin for event in spec_reader.read(harness.DATA / f"incidents/{incident}.blktape")[1] if event.kind == native.WAIT and event.origin]

        self.assertIn(b"culprit", {origin.other.comm for origin in origins("inode_lock") if origin.other and b"rwsem_down" in origin.kernel_stack})
        self.assertIn(b"cpu.max of /capped-cpu.max is 2000 200000", {origin.limit for origin in origins("cpu_max")})

    def test_ids_lead_from_a_completion_to_its_issue(self):
        """Classic traces have no ids, so only a recording shows that they decode."""
        issued, pairs = {}, []
        for event in spec_reader.read(VERSION_1)[1]:
            letter = classic.LETTERS.get(event.kind)
            if letter == "D":
                issued[event.device, event.id] = event
            elif letter == "C" and event.flags & classic.FS and event.bytes:
                pairs.append((issued.pop((event.device, event.id)), event))
        self.assertGreater(len({issue.id for issue, _ in pairs}), 1)
        self.assert_same_lines(*([(event.sector, event.bytes) for event in side] for side in zip(*pairs)))

    def test_a_light_recording_has_its_delays(self):
        """A full recording of the same SCSI disk counted these requests."""
        trace = harness.DATA / "format/light.blktape"
        device = self.summary(trace)["sda"]
        self.assertEqual([device[key] for key in ("requests", "requeues", "errors", "unmatched")], [252, 93, 1, 0])
        stored = {(event.sector, event.value >> 32) for event in spec_reader.read(trace)[1] if event.kind == native.REQUEST and event.value >> 32}
        self.assertGreater(len(stored), 100)
        self.assertLessEqual(stored, {(row["sector"], row["latency_ns"]) for row in self.report("snoop", trace)["requests"]})


class Contents(harness.Case):
    def holds(self, **header):
        trace = native.Trace(**header)
        trace.io(0, 1000, 8, file="/f")
        return self.report("info", trace.write("t"))["holds"]

    def test_those_of_the_first_release_are_derived(self):
        self.assertEqual(self.holds(e4pr="tracepoints", e4mn=5), dict(
            completions=True, losses=True, processes=True, cgroups=True, paths=True, waits=False, light=False, operations=[dict(filesystem="ext4", method="tracepoints", min_ns=5, kinds=["fsync"])]))
        self.assertEqual([self.holds(e4pr=None, mask=classic.QUEUE)[key] for key in ("completions", "paths", "operations")], [False, False, []])

    def test_a_declaration_is_believed(self):
        self.assertEqual(self.holds(e4pr=None, hold=1 | 16 | 32, oper=[dict(fsys="xfs", meth="fentry", knds=(48, 51))]), dict(
            completions=False, losses=False, processes=True, cgroups=False, paths=True, waits=True, light=False, operations=[dict(filesystem="xfs", method="fentry", min_ns=0, kinds=["read", "fsync"])]))

    def test_files_are_ranked_where_ext4_was_not_loaded(self):
        self.holds(e4pr=None, unav=[dict(name="ext4", why_="ext4 is not loaded")])
        self.assertEqual([row["file"] for row in self.report("top", "--by", "file", "t")["rows"]], ["/f"])
        self.assertIn("ext4 is not loaded", self.analyze("slower", "t", status=1).stderr)

    def test_an_event_of_a_later_release_is_kept_and_mentioned(self):
        trace = native.Trace()
        trace.io(0, 1000, 8)
        trace.add(200, 500, sector=3, value=4, detail=5, payload=b"future")
        self.assertIn("only a later blktape knows", self.convert("-o", "copy", trace.write("t")).stderr)
        self.assertEqual([(event.sector, event.value, event.detail, event.payload) for event in spec_reader.read("copy")[1] if event.kind == 200],
                         [(3, 4, 5, b"future")])
        self.assertIn("only a later blktape knows", self.analyze("copy").stderr)
        self.assertIn("only a later blktape knows", self.convert("--redact", "-o", "clean", "t").stderr)
        self.assertEqual(len(spec_reader.read("clean")[1]), 4)
