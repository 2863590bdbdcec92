"""What threads waited for: the `waits` report, and the causes that `why` finds in them."""
import harness
import native
from classic import MS, WRITE
from native import CPU_LIMITED, OTHER_OF_KERNEL, OTHER_RAN, OTHER_RAN_LONG, task

DB, WEB, BACKUP = task("db", 10, cgroup="/db"), task("web", 20, cgroup="/web"), task("backup", 30)
LOCK = "schedule rwsem_down_write_slowpath ext4_buffered_write_iter vfs_write"
FREEZE = "schedule percpu_rwsem_wait __percpu_down_read vfs_write"


def stall(trace, start, duration, functions, task=DB, **fields):
    """A write that spends all but 1 ms of its time in one wait."""
    trace.call("write", start, duration + MS, file="/f", task=task)
    trace.wait(start + MS // 2, duration, functions, call="write", file="/f", task=task, **fields)


class Causes(harness.Case):
    def cause_of(self, functions, **fields):
        trace = native.with_waits()
        stall(trace, 0, 200 * MS, functions, **fields)
        return self.report("why", trace.write("t"))["causes"][0]

    def test_each_kind_of_sleep(self):
        for kind, functions in dict(lock=LOCK, freeze=FREEZE, dirty_limit="io_schedule_timeout balance_dirty_pages",
                                    memory="io_schedule folio_wait_bit_common do_swap_page", io_limit="io_schedule ioc_rqos_throttle",
                                    journal="schedule wait_transaction_locked").items():
            self.assertEqual(self.cause_of(functions)["kind"], kind)

    def test_a_function_that_the_table_lacks_is_named(self):
        cause = self.cause_of("schedule schedule_timeout newfs_wait_for_moon vfs_write")
        self.assertEqual(cause["kind"], "unknown")
        self.assertIn("in newfs_wait_for_moon", cause["text"])

    def test_time_without_a_cpu(self):
        waiting = self.cause_of("", runnable=200 * MS, other=BACKUP, flags=OTHER_RAN)
        self.assertEqual((waiting["kind"], waiting["comm"]), ("cpu_wait", "backup"))
        limited = self.cause_of("", runnable=200 * MS, flags=CPU_LIMITED, limit="cpu.max of /db is 1000 100000")
        self.assertEqual([limited[key] for key in ("kind", "cgroup", "limit")], ["cpu_limit", "/db", "cpu.max of /db is 1000 100000"])

    def test_a_kernel_thread_is_blamed_only_for_a_long_turn(self):
        for flags, named in ((0, None), (OTHER_RAN_LONG, "kworker")):
            cause = self.cause_of("", runnable=200 * MS, other=task("kworker/1:1", 7), flags=OTHER_RAN | OTHER_OF_KERNEL | flags)
            self.assertEqual((cause["kind"], cause["comm"]), ("cpu_wait", named))

    def test_a_chain_of_locks_is_followed_to_its_end(self):
        trace = native.with_waits()
        stall(trace, 2 * MS, 200 * MS, LOCK, other=WEB)
        stall(trace, 0, 200 * MS, LOCK, task=WEB, other=BACKUP)
        cause = self.report("why", "--comm", "db", trace.write("t"))["causes"][0]
        self.assertEqual((cause["kind"], cause["comm"]), ("lock", "backup"))

    def test_a_circle_of_locks_ends(self):
        trace = native.with_waits()
        stall(trace, 0, 200 * MS, LOCK, other=WEB)
        stall(trace, 0, 200 * MS, LOCK, task=WEB, other=DB)
        self.assertEqual(self.report("why", trace.write("t"))["causes"][0]["kind"], "lock")

    def test_a_commit_is_followed_to_who_blocks_it(self):
        trace = native.with_waits()
        trace.call("fsync", 0, 300 * MS, file="/f", task=DB, transaction=7)
        trace.wait(MS, 298 * MS, "schedule jbd2_log_wait_commit", call="fsync", task=DB)
        trace.commit(MS, 297 * MS, transaction=7)
        trace.wait(2 * MS, 290 * MS, "schedule jbd2_journal_wait_updates", task=native.JOURNAL, other=BACKUP)
        cause = self.report("why", trace.write("t"))["causes"][0]
        self.assertEqual((cause["kind"], cause["comm"]), ("lock", "backup"))

    def test_a_transaction_that_floods_the_disk_is_named(self):
        trace = native.with_waits()
        trace.call("fsync", 0, 300 * MS, file="/f", task=DB, transaction=7)
        trace.wait(MS, 298 * MS, "schedule jbd2_log_wait_commit", call="fsync", task=DB)
        trace.commit(MS, 297 * MS, transaction=7)
        trace.wait(2 * MS, 290 * MS, "schedule jbd2_journal_wait_updates", task=native.JOURNAL, other=BACKUP)
        for at in range(29):
            trace.wait(10 * at * MS, 9 * MS, "io_schedule blk_mq_get_tag", task=BACKUP)
            trace.io(10 * at * MS, 20 * MS, at << 20, 2048, flags=WRITE, task=BACKUP)
        cause = self.report("why", "--comm", "db", trace.write("t"))["causes"][0]
        self.assertEqual((cause["kind"], cause["comm"]), ("neighbour", "backup"))

    def test_each_process_gets_its_own_verdict_whatever_is_shown(self):
        trace = native.with_waits()
        stall(trace, 0, 900 * MS, FREEZE)
        stall(trace, 0, 300 * MS, "", task=WEB, runnable=300 * MS, flags=CPU_LIMITED)
        result = self.report("why", "-n", "1", trace.write("t"))
        self.assertEqual([(cause["kind"], cause["victims"]) for cause in result["causes"]], [("freeze", ["db"]), ("cpu_limit", ["web"])])
        self.assertEqual((len(result["verdict"]), len(result["operations"])), (2, 1))

    def test_a_neighbour_is_innocent_of_a_freeze(self):
        trace = native.with_waits()
        stall(trace, 0, 200 * MS, FREEZE)
        for at in range(20):
            trace.io(10 * at * MS, 30 * MS, at << 20, 8192, flags=WRITE, task=BACKUP)
        self.assertEqual([cause["kind"] for cause in self.report("why", "--comm", "db", trace.write("t"))["causes"]], ["freeze"])

    def test_a_wait_outside_a_call_is_not_quoted_as_a_fast_operation(self):
        trace = native.with_waits()
        for at in range(20):
            trace.call("write", 10 * at * MS, 2 * MS, file="/f", task=DB)
        stall(trace, 300 * MS, 200 * MS, "", runnable=200 * MS, flags=CPU_LIMITED)
        trace.wait(600 * MS, 400 * MS, runnable=400 * MS, flags=CPU_LIMITED, task=DB)
        self.assertIn("one write of db took 201 ms, against 2.00 ms normally", self.report("why", trace.write("t"))["verdict"][0])

    def test_a_rare_hiccup_is_no_problem(self):
        trace = native.with_waits()
        stall(trace, 0, 4 * MS, "", runnable=4 * MS)
        self.assertEqual(self.report("why", trace.write("t", stop=5000 * MS))["outcome"], "steady")
        for at in range(1, 500):
            stall(trace, 10 * at * MS, 4 * MS, "", runnable=4 * MS)
        self.assertIn("a shortage of CPU", self.report("why", trace.write("t", stop=5000 * MS))["verdict"][0])

    def test_the_first_cause_is_that_of_the_verdict(self):
        result = self.report("why", harness.DATA / "why/container.blktape")
        self.assertIn(result["causes"][0]["text"][:40], result["verdict"][0])
        self.assertEqual([cause for cause in result["causes"] if not cause["victims"] and "likely" in cause["text"]], [])


class Report(harness.Case):
    def setUp(self):
        super().setUp()
        trace = native.with_waits()
        stall(trace, 0, 100 * MS, LOCK, runnable=10 * MS)
        stall(trace, 200 * MS, 50 * MS, LOCK, task=WEB)
        stall(trace, 300 * MS, 20 * MS, "schedule odd;function\033")
        trace.write("t")

    def test_by_reason(self):
        self.assertEqual([(row["reason"], row["total_ns"], row["waits"], row["longest_ns"]) for row in self.report("waits", "t")["rows"]],
                         [("lock", 140 * MS, 2, 90 * MS), ("other", 20 * MS, 1, 20 * MS), ("cpu_wait", 10 * MS, 1, 10 * MS)])

    def test_by_process_and_with_a_filter(self):
        self.assertEqual([(row["pid"], row["total_ns"]) for row in self.report("waits", "--by", "process", "t")["rows"][:2]], [(10, 90 * MS), (20, 50 * MS)])
        self.assertEqual([row["total_ns"] for row in self.report("waits", "--cgroup", "/web", "t")["rows"]], [50 * MS])

    def test_folded(self):
        lines = self.analyze("waits", "--folded", "t").stdout.splitlines()
        self.assertIn("web;vfs_write;ext4_buffered_write_iter;rwsem_down_write_slowpath;schedule;[lock] 50000", lines)
        self.assertEqual(sum(int(line.split()[-1]) for line in lines), 170_000)

    def test_a_stack_stays_text(self):
        for words in (["waits", "--by", "stack"], ["waits", "--folded"], ["why"]):
            self.assertNotIn("\033", self.analyze(*words, "t").stdout)

    def test_a_trace_without_waits_says_so(self):
        self.assertIn("this trace has no waits", self.analyze("waits", harness.DATA / "format/version-1.blktape", status=1).stderr)


class Reasons(harness.Case):
    def test_stacks_that_look_alike(self):
        stacks = {"percpu_rwsem_wait __percpu_down_read mnt_want_write path_openat": "freeze", "percpu_rwsem_wait __percpu_down_read xfs_trans_alloc": "freeze",
                  "percpu_rwsem_wait percpu_down_write cgroup_procs_write_start kernfs_fop_write_iter vfs_write": "lock",
                  "percpu_rwsem_wait __percpu_down_read ext4_writepages do_writepages vfs_fsync": "lock", "btrfs_lock_extent_bits btrfs_buffered_write": "lock",
                  "__down_common down xfs_buf_lock xfs_buf_find_lock xfs_read_agf": "lock", "xlog_force_lsn xfs_log_force xfs_buf_lock": "journal",
                  "xlog_grant_head_wait xfs_log_reserve": "journal", "start_this_handle jbd2__journal_start": "journal", "__reserve_bytes btrfs_reserve_metadata_bytes": "journal",
                  "io_schedule folio_wait_bit nfs_wb_all nfs_file_fsync": "server", "raid1_read_request md_handle_request": "io",
                  "io_schedule folio_wait_bit_common filemap_fault tcp_sendmsg sock_write_iter": "io", "sock_alloc_send_pskb unix_stream_sendmsg": "peer"}
        for stack, reason in stacks.items():
            trace = native.with_waits()
            stall(trace, 0, 50 * MS, stack)
            self.assertEqual([row["reason"] for row in self.report("waits", trace.write("t"))["rows"]], [reason], stack)
