"""A redacted trace or page tells the same story, and names nobody."""
import json
import re

import harness
import native
import spec_reader

NEIGHBOUR = harness.ROOT / "samples/neighbour.blktape"
PSEUDONYM = r"[a-z]+\\-[0-9a-f]{10}(\\\.service)?"
TASK_SAMPLE = 36


class Redaction(harness.Case):
    def test_every_verdict_stays(self):
        traces = sorted(harness.DATA.glob("incidents/*.blktape"))
        for trace in traces[::8] if harness.is_sanitized() else traces:
            self.convert("--redact", "--force", "-o", "clean", trace)
            original, clean = self.report("why", trace)["verdict"], self.report("why", "clean")["verdict"]
            self.assertEqual(len(original), len(clean), trace.name)
            for said, said_without_names in zip(original, clean):
                # A command line is dropped, and with it a process's title.
                self.assertRegex(re.sub(r', "[^"]*"\)', ")", said), re.sub(PSEUDONYM, ".+", re.escape(said_without_names)), trace.name)

    def test_a_users_id_goes(self):
        trace = native.Trace(tbck="bpf", tper=10 ** 9)
        for pid, uid in ((1, 54321), (2, 54321), (3, 0)):
            trace.add(TASK_SAMPLE, pid, cpu=native.NO_CPU, device=None, task=native.task("job", pid), id=uid, flags=ord("R"), payload=b"ada\0")
        self.convert("--redact", "-o", "clean", trace.write("t"))
        uids = [event.id for event in spec_reader.read("clean")[1]]
        self.assertEqual((uids[0] == uids[1] != uids[2], {0, 54321} & set(uids)), (True, set()))

    def test_a_page_without_names_selects_the_same(self):
        for words in ([], ["--comm", "sqlite3"], ["--file", "*.tar", "--dev", "nullb0"], ["--cgroup", "/backup"]):
            page = self.analyze("html", "--redact", "-o", "-", *words, NEIGHBOUR).stdout
            self.assertEqual(re.findall(r"sqlite3|backup\.tar|shop\.db|/backup|neighbour\.blktape", page), [])
            original, clean = (json.loads(self.analyze("html", "--json", *words, *more, NEIGHBOUR).stdout) for more in ([], ["--redact"]))
            self.assertEqual(*([(cause["kind"], cause["pid"]) for cause in data["causes"]] for data in (original, clean)))
            self.assertEqual(*([operation["latency_ns"] for operation in data["operations"]] for data in (original, clean)))
