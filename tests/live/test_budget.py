"""Followers, the calls in which programs stall, and ids in a pid namespace."""
import json
import subprocess
import sys
import time

from live.loop import LiveCase

# The leader's write lasts until the filesystem is thawed. Each other thread tells its id.
THREADS = """
import json, os, sys, threading, time
file, done, ids = os.open(sys.argv[1], os.O_WRONLY), threading.Event(), {}
def wait(name, delay):
    ids[name] = threading.get_native_id()
    time.sleep(delay)
    done.wait()
    time.sleep(1)
threads = [threading.Thread(target=wait, args=each) for each in (("idle", 0), ("follower", 1.3))]
for thread in threads:
    thread.start()
time.sleep(1)
os.write(file, b"x")
done.set()
print(json.dumps(ids))
"""

# Both sleep through each slow write. One is fed a job after it, and the other wakes by a timeout meanwhile.
PIPES = """
import json, mmap, os, select, sys, time
file, ids, pipes = os.open(sys.argv[1], os.O_WRONLY | os.O_DIRECT), {}, {}
for name, timeout in (("fed", None), ("polling", 0.002)):
    jobs, pipes[name] = os.pipe()
    ids[name] = os.fork()
    if not ids[name]:
        while not select.select([jobs], [], [], timeout)[0] or os.read(jobs, 1) != b"q":
            pass
        os._exit(0)
time.sleep(0.2)
data = mmap.mmap(-1, 32 << 20)
for turn in range(20):
    os.pwrite(file, data, 0)
    os.write(pipes["fed"], b"j")
time.sleep(0.2)
os.pwrite(file, data, 0)
for pipe in pipes.values():
    os.write(pipe, b"q")
print(json.dumps({**ids, "leader": os.getpid()}))
"""

# The leader's writes follow each other closely, and it wakes a sleeper after many of them.
CHAIN = """
import mmap, os, sys, time
file, (jobs, pipe) = os.open(sys.argv[1], os.O_WRONLY | os.O_DIRECT), os.pipe()
data, sleeper = mmap.mmap(-1, 128 << 20), os.fork()
if not sleeper:
    time.sleep(0.01)
    os.read(jobs, 1)
    os._exit(0)
os.pwrite(file, data, 0)
for turn in range(200):
    os.pwrite(file, memoryview(data)[:12 << 20], 0)
os.write(pipe, b"j")
print(sleeper)
"""

CALLS = """
import ctypes, mmap, os, sys
libc = ctypes.CDLL(None)
os.chdir(sys.argv[1])
os.stat("cold/file")
os.listdir("cold")
os.mkdir("new")
file = os.open("data", os.O_RDWR | os.O_CREAT)
os.write(file, bytes(8192))
libc.sync_file_range(file, ctypes.c_long(0), ctypes.c_long(0), 7)
mapped = mmap.mmap(file, 4096)
mapped[0] = 1
mapped.flush()
mapped.close()
libc.syncfs(file)
os.unlink("data")
os.close(file)
"""


class Budget(LiveCase):
    def test_a_follower_counts_and_an_idle_worker_does_not(self):
        folder = self.mount_ext4()
        (folder / "log").touch()
        recorder = self.start_recorder("-d", folder, "-o", "t.blktape")
        self.call("fsfreeze", "-f", folder)
        try:
            program = subprocess.Popen(["unshare", "--pid", "--fork", sys.executable, "-uc", THREADS, folder / "log"], stdout=subprocess.PIPE)
            time.sleep(2.5)
        finally:
            self.call("fsfreeze", "-u", folder)
        ids = json.loads(program.communicate()[0])
        recorder.terminate()
        recorder.wait()
        idle, follower, leader = (self.report("budget", "--tid", tid, "t.blktape") for tid in (ids["idle"], ids["follower"], 1))
        self.assertEqual(idle["storage_ns"], 0)
        self.assertAlmostEqual(follower["storage_ns"], leader["storage_ns"] - 3e8, delta=2e8)
        self.assertRegex(follower["answer"], r"write of .*/log by .*which this thread waited for")
        self.assertEqual([(cause["kind"], cause["inferred"]) for cause in self.report("why", "--tid", ids["follower"], "t.blktape")["causes"]][:1], [("freeze", True)])

    def test_workers_that_are_fed_or_that_poll_are_idle(self):
        folder = self.mount_ext4()
        (folder / "log").touch()
        ids = json.loads(self.record("-d", folder, "-o", "t.blktape", "--", sys.executable, "-c", PIPES, folder / "log").stdout.splitlines()[0])
        fed, polling, leader = (self.report("budget", "--pid", ids[name], "t.blktape")["storage_ns"] for name in ("fed", "polling", "leader"))
        self.assertEqual(polling, 0)
        self.assertLess(fed, leader / 4)

    def test_a_sleep_through_many_operations_follows_none(self):
        folder = self.mount_ext4()
        (folder / "log").touch()
        sleeper = self.record("-d", folder, "-o", "t.blktape", "--", sys.executable, "-c", CHAIN, folder / "log").stdout.split()[0]
        self.assertEqual(self.report("budget", "--pid", sleeper, "t.blktape")["storage_ns"], 0)

    def test_the_calls_in_which_programs_stall(self):
        folder = self.mount_ext4()
        self.call("sh", "-ec", f"mkdir {folder}/cold; touch {folder}/cold/file; umount {folder}; mount {self.device} {folder}")
        self.record("-d", folder, "--file-min", "0", "-o", "t.blktape", "--", sys.executable, "-c", CALLS, folder)
        seen = {(call["operation"], (call["file"] or "").removeprefix(str(folder))) for call in self.report("slower", "0", "t.blktape")["operations"]}
        self.assertLessEqual({("getdents", "/cold"), ("sync_file_range", "/data"), ("msync", ""), ("syncfs", "/data"), ("close", ""), ("stat", "/cold/file"), ("mkdir", "/new")}, seen)

    def test_an_unmount_lasts_until_the_filesystem_is_written(self):
        folder = self.mount_ext4()
        (folder / "dirty").write_bytes(bytes(64 << 20))
        self.record("-d", self.device, "--file-min", "0", "-o", "t.blktape", "--", "umount", folder)
        call, = (call for call in self.report("slower", "0", "t.blktape")["operations"] if call["operation"] == "umount")
        last = max(self.report("ios", "t.blktape")["ios"], key=lambda io: io["time_ns"])
        self.assertEqual((call["comm"], last["call"]), ("umount", "umount"))
        self.assertGreater(call["latency_ns"], last["time_ns"] / 2)

    def test_a_breach_is_saved_by_a_watch(self):
        folder = self.mount_ext4()
        recorder = self.start_recorder("--watch", "-d", folder, "-D", "kept", "--objective", "fsync:p50>1us")
        writer = subprocess.Popen(["fio", "--output=/dev/null", "--name=job", f"--filename={folder}/data", "--size=1m", "--rw=write", "--fsync=1", "--thread",
                                   "--rate_iops=100", "--time_based", "--runtime=60"])
        self.addCleanup(writer.wait)
        self.addCleanup(writer.kill)
        save = next(line.split(" to ")[1].split()[0] for line in map(bytes.decode, recorder.stderr) if "saved" in line)
        self.assertEqual(self.report("why", save)["incident"]["objective"], "fsync:p50>1us")
