"""Containers under a real runtime."""
from guest.session import on_each_kernel


class Containers:
    def test_they_are_ranked_by_name(self):
        self.enter("containers")
        rows = [row for row in self.report("top", "--by", "container", "--op", "write", "ours")["rows"] if row["container"]]
        self.assertEqual([(row["container"], row["container_id"], row["bytes"] >> 20) for row in rows],
                         [("backup", None, 3), ("web", "d" * 12, 2), ("shop/db-0/postgres", "a" * 12, 1)])

    def test_files_have_the_paths_that_they_see(self):
        self.need_newer_than_5_10("the names of all files")
        self.enter("containers")
        rows = [row for row in self.report("top", "--by", "file", "ours")["rows"] if row["bytes"] >= 1 << 20]
        self.assertEqual([(row["container"], row["file"]) for row in rows], [("backup", "/data/db"), ("web", "/data/db"), ("shop/db-0/postgres", "/log")])


on_each_kernel(Containers, globals())
