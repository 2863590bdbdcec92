"""Containers and units, by the names that a trace has or that its cgroups give."""
import harness
import native
from classic import MS

ID, UID = "0123456789ab" + "c" * 52, "9e8d7c6b-5a49-4382-b1a0-f9e8d7c6b5a4"
POD = f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{UID.replace('-', '_')}.slice"
CGROUPS = {
    f"/system.slice/docker-{ID}.scope": ID[:12], f"/docker/{ID}": ID[:12], f"/machine.slice/libpod-{ID}.scope/container": ID[:12],
    f"{POD}/cri-containerd-{ID}.scope": ID[:12], f"/kubepods/besteffort/pod{UID}/{ID}": ID[:12], f"{POD}/crio-{ID}.scope": ID[:12],
    f"/docker/{'f' * 64}/kubelet.slice/cri-containerd-{ID}.scope/system.slice/cron.service": ID[:12], POD: "pod9e8d7c6b",
    "/system.slice/postgresql@15-main.service": "postgresql@15-main.service", "/user.slice/user@1.service/app.slice/sync.service/sub": "sync.service",
    "/lxc/web/system.slice/cron.service": "web", "/lxc.payload/db/init.scope": "db", "/lxc/101/ns/system.slice/cron.service": "101",
    "/machine.slice/systemd-nspawn@my\\x2dbox.service/payload/system.slice/cron.service": "my-box", "/machine.slice/machine-box.scope/init.scope": "box",
    "/machine.slice/box.scope/payload/init.scope": "box", "/system.slice/lxc/cron.service": "cron.service",
    f"/kubepods/burstable/pod{'5e' * 16}": "pod5e5e5e5e", f"/kubepods.slice/kubepods-pod{'7a' * 16}.slice": "pod7a7a7a7a",
    "/lxc.payload.web/system.slice/cron.service": "web", "/system.slice/runc-db.scope": "db", "/backup": None, "/": None, f"/x/{ID}0": None,
}
PODS = harness.DATA / "why/container.blktape"


class Containers(harness.Case):
    def trace_of(self, tasks):
        trace = native.with_waits()
        for at, task in enumerate(tasks):
            trace.io(at * 2 * MS, MS, 8 * at, task=task, file="/data/db")
        return trace.write("t")

    def test_names_come_from_cgroups(self):
        ios = self.report("ios", self.trace_of(native.task("job", 1 + at, cgroup=cgroup) for at, cgroup in enumerate(CGROUPS)))["ios"]
        self.assertEqual({io["cgroup"]: io["container"] for io in ios}, CGROUPS)

    def named(self):
        return self.trace_of([native.task("a", 1, cgroup=f"{POD}/crio-{ID}.scope", container="shop/db-0/postgres"),
                              native.task("b", 2, cgroup=f"/docker/{'e' * 64}", container="web"),
                              native.task("c", 3, cgroup="/system.slice/cron.service"), native.task("d", 4)])

    def test_selecting(self):
        trace = self.named()
        for wanted, comms in {"shop/db-0/postgres": "a", "db-0": "a", "shop/db-0": "a", "postgres": "a", "cri-o://" + ID: "a", "0123456789AB": "a", UID: "a",
                              " web, cron ": "bc", "cron.service": "c", "db": "", "we": "", "e": ""}.items():
            self.assertEqual("".join(io["comm"] for io in self.report("ios", "--container", wanted, trace)["ios"]), comms, wanted)
        self.assertIn("--container cannot", self.analyze("--container", "x", *self.unpack("zoned"), status=1).stderr)

    def test_one_path_in_two_containers_is_two_files(self):
        trace = self.named()
        self.assertEqual({(row["container"], row["file"], row["ios"]) for row in self.report("top", "--by", "file", trace)["rows"]},
                         {("shop/db-0/postgres", "/data/db", 1), ("web", "/data/db", 1), (None, "/data/db", 2)})
        self.assertIn(" web:/data/db", self.analyze("top", "--by", "file", trace).stdout)
        self.assertEqual([io["comm"] for io in self.report("ios", "--file", "web:/data", trace)["ios"]], ["b"])

    def test_an_older_trace_has_ids(self):
        self.assertEqual([(row["container"], row["container_id"], row["bytes"] >> 10) for row in self.report("top", "--by", "container", PODS)["rows"]],
                         [("0263829989b6", "0263829989b6", 16448), (None, None, 2820), ("87428fc52280", "87428fc52280", 1728)])
        text = self.analyze("why", "--container", "87428fc52280", PODS).stdout
        self.assertIn("(pid 1339, container 0263829989b6)", text.splitlines()[0])
        self.assertNotIn("kubepods", text + self.analyze("html", "-o", "-", PODS).stdout.split('"processes"')[0])

    def test_redaction_hides_names_and_keeps_who_is_who(self):
        self.convert("--redact", "-o", "clean.blktape", self.named())
        names = [io["container"] for io in self.report("ios", "clean.blktape")["ios"]]
        self.assertRegex(" ".join(names[:3]), r"^ctr-\w+/ctr-\w+/ctr-\w+ ctr-\w+ unit-\w+\.service$")
        self.convert("--redact", "-o", "pods.blktape", PODS)
        rows = self.report("top", "--by", "container", "pods.blktape")["rows"]
        self.assertEqual([(row["bytes"] >> 10, row["container_id"]) for row in rows], [(16448, None), (2820, None), (1728, None)])
        self.assertNotIn("0263829989b6", self.analyze("html", "-o", "-", "pods.blktape").stdout)
