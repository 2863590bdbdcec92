"""What a user gets: the installed files, the manual and the layering that it describes."""
import graphlib
import os
import re
import shlex
import sys
import time
from pathlib import Path

import harness
from harness import ROOT, Case

PROGRAMS = "record", "parse", "analyze", "convert", "replay"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SAMPLE = ROOT / "samples/neighbour.blktape"


def files_in(folder):
    return sorted(str(path) for path in Path(folder).rglob("*") if not path.is_dir())


class Installing(Case):
    def make(self, *words):
        self.call("make", "-C", ROOT, f"BUILD={os.path.relpath(harness.BUILD, ROOT)}", *words,
                  env={**os.environ, "MAKEFLAGS": ""})

    def test_uninstall_undoes_install(self):
        place = f"DESTDIR={self.folder}/a stage", "PREFIX=/opt/b"
        self.make("install", *place)
        self.assertIn("ExecStart=/opt/b/bin/blktape-record ",
                      Path("a stage/opt/b/lib/systemd/system/blktape-flight.service").read_text())
        self.assertIn("ExecStart=/opt/b/bin/blktape-record --quiet --watch", Path("a stage/opt/b/lib/systemd/system/blktape-watch.service").read_text())
        for name in PROGRAMS:
            self.assertIn(f"blktape-{name}", self.call(f"a stage/opt/b/bin/blktape-{name}", "-V").stdout)
        for name in ("blktrace", "blkparse", "btt"):
            self.assertIn(name, self.call(f"a stage/opt/b/lib/blktape/{name}", "--version").stdout)
        self.make("uninstall", *place)
        self.assertEqual(files_in("."), [])

    def test_the_example_agrees_with_the_listing(self):
        harness.need("pkg-config")
        self.make("install-offline", f"DESTDIR={self.folder}", "PREFIX=/opt")
        staged = {**os.environ, "PKG_CONFIG_PATH": "opt/lib/pkgconfig", "PKG_CONFIG_SYSROOT_DIR": str(self.folder)}
        flags = self.call("pkg-config", "--cflags", "--libs", "blktape", env=staged).stdout.split()
        self.call("cc", "opt/share/doc/blktape/examples/count.c", *flags, f"-Wl,-rpath,{self.folder}/opt/lib", "-o", "count")

        sizes = self.parse("-q", "-f", "%a %N\n", SAMPLE).stdout
        queued = [int(size) for size in re.findall(r"^Q (\d+)$", sizes, re.M)]
        fsyncs = len(re.findall(r"^\S+ +\S+ +\d+ +S ", self.analyze("slower", "0", SAMPLE).stdout, re.M))
        self.assertTrue(queued and fsyncs)
        self.assertEqual(self.call("./count", SAMPLE).stdout, f"{len(queued)} bios, {sum(queued)} bytes, {fsyncs} fsyncs, 0 lost\n")
        self.assertIn("nowhere", self.call("./count", "nowhere", status=1).stderr)
        Path("short").write_bytes(SAMPLE.read_bytes()[:-100])
        self.call("./count", "short", status=3)

    def test_a_child_of_fork_gets_an_error_and_does_not_hang(self):
        script = """if True:
            import ctypes, os, sys
            library = ctypes.CDLL(sys.argv[1])
            library.blktape_open.restype = library.blktape_next.restype = ctypes.c_void_p
            library.blktape_error.restype = ctypes.c_char_p
            trace = ctypes.c_void_p(library.blktape_open(sys.argv[2].encode()))
            library.blktape_next(trace)
            if os.fork():
                os.wait()
            while library.blktape_next(trace):
                pass
            print(library.blktape_error(trace), flush=True)
            library.blktape_close(trace)"""
        self.call(harness.BUILD / "tests/bench/synthesize", "t", "2", "16", "100000", "names")
        child, parent = self.call(sys.executable, "-c", script, harness.BUILD / "libblktape.so.0", "t").stdout.splitlines()
        self.assertIn("fork()", child)
        self.assertEqual(parent, "None")

    def test_completion(self):
        def complete(name, *words):
            line = shlex.join([harness.program(name).removesuffix("-"), *words])
            return self.call("bash", "-c", f"""source {shlex.quote(str(ROOT / 'packaging/completion.sh'))}
                COMP_WORDS=({line}) COMP_CWORD={len(words)}
                _blktape "${{COMP_WORDS[0]}}" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
                echo "${{COMPREPLY[@]}}" """).stdout.split()

        self.assertEqual(complete("analyze", "s"), ["summary", "stacks", "slower", "snoop", "status", "share"])
        self.assertEqual([complete("", *words) for words in (["re"], ["share", "--k"], ["record", "--wat"], ["replay", "--pace", "th"])],
                         [["record", "replay"], ["--key"], ["--watch"], ["threads"]])
        self.assertEqual(complete("analyze", "why", "--cou"), ["--count"])
        self.assertEqual(complete("analyze", "top", "--by", "c"), ["comm", "cgroup", "container"])
        self.assertEqual(complete("convert", "--to", "=", "blk"), ["blktape", "blktrace"])
        self.assertEqual(complete("analyze", "--comm", "dd", "to"), ["top"])
        self.assertEqual([complete("record", "--stacks", *words) for words in (["u"], ["=", "u"])], [[], ["user"]])
        self.assertEqual(complete("record", "--fl"), ["--flight"])

    def test_completion_in_zsh(self):
        harness.need("zsh", "tmux")
        self.make("install-offline", f"PREFIX={self.folder}")
        Path(".zshrc").write_text(f"fpath+=({self.folder}/share/zsh/site-functions) path=({self.folder}/bin $path) PS1='> '; autoload compinit; compinit -u")
        tmux = "tmux", "-S", "socket"
        self.call(*tmux, "new-session", "-d", "-x", "100", f"ZDOTDIR={self.folder} zsh")
        self.addCleanup(self.call, *tmux, "kill-server")
        self.call(*tmux, "send-keys", "blktape repl", "Tab", "--pace=thr", "Tab", "--wri", "Tab", "sock", "Tab")
        deadline = time.monotonic() + 60
        while "> blktape replay --pace=threads --write socket" not in (screen := self.call(*tmux, "capture-pane", "-p").stdout):
            self.assertLess(time.monotonic(), deadline, screen)
            time.sleep(0.1)


class Manual(Case):
    def helps(self):
        for name in PROGRAMS:
            yield name, self.call(harness.program(name), "--help").stdout
        for report in re.findall(r"^  ([a-z]+)  +[A-Za-z]", self.analyze("--help").stdout, re.M):
            yield "analyze", self.analyze(report, "--help").stdout

    def test_every_flag_is_in_its_man_page(self):
        helps = list(self.helps())
        self.assertGreater(len(helps), 15)
        for name, text in helps:
            page = (ROOT / f"man/blktape-{name}.1").read_text().replace("\\-", "-")
            self.assertIn("\nExamples:\n", text)
            for flag in re.findall(r"^ {2,6}((?:-., )?--[\w-]+)", text, re.M):
                self.assertRegex(page, rf"\\fB{re.escape(flag)}[=,\[\\]", f"{name}: run scripts/update-man")

    def test_commands_on_the_samples(self):
        for name in ("samples", "tests"):
            os.symlink(ROOT / name, name)
        commands = [line for page in PAGES for line in re.findall(r"^blktape[- ].* (?:samples|tests)/.*", page.read_text(), re.M)]
        self.assertGreater(len(commands), 10)
        for command in commands:
            done = self.call("bash", "-o", "pipefail", "-c", command,
                             env={**os.environ, "PATH": f"{harness.BUILD}/bin:{os.environ['PATH']}"})
            self.assertTrue(done.stdout or len(os.listdir()) > 2, command)
            for made in set(os.listdir()) - {"samples", "tests"}:
                os.remove(made)

    def test_the_manual_shows_real_output(self):
        shown = [each for page in PAGES for each in re.findall(r"^\$ (blktape.* samples/.*)\n([^`]*)```", page.read_text(), re.M)]
        self.assertGreater(len(shown), 1)
        for command, output in shown:
            done = self.call("bash", "-c", command, cwd=ROOT, env={**os.environ, "TZ": "UTC", "PATH": f"{harness.BUILD}/bin:{os.environ['PATH']}"})
            self.assertEqual(done.stdout, output)

    def test_the_other_commands_have_options_that_exist(self):
        commands = [words for page in PAGES for words in re.findall(r"^(?:sudo |.* \| )?(blktape[- ].*?)(?: +#.*| \| .*| > \S+\.\w+)?$", "".join(re.findall(r"```sh\n([^`]*)", page.read_text())), re.M)]
        self.assertGreater(len(commands), 40)
        for program, *words in map(shlex.split, commands):
            self.assertIn("Usage:", self.call(harness.BUILD / "bin" / program, *words, "--help").stdout)

    def test_the_manual_is_short(self):
        self.assertLessEqual(sum(len(page.read_text().split()) for page in PAGES if page.stem not in ("format", "tracker")), 18_000)

    def test_links(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
                path = page.parent / (target or page.name)
                self.assertTrue(path.exists(), f"{page.name}: {target}")
                if anchor:
                    headings = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", path.read_text(), re.M)]
                    self.assertIn(anchor, headings, f"{page.name}: {target}")

    def test_no_source_files_go_round_in_a_circle(self):
        """A file leads to another if it includes its header, however indirectly, or uses one of its symbols."""
        sources = [path.relative_to(ROOT) for path in ROOT.glob("*/**/*.[ch]") if path.relative_to(ROOT).parts[0] not in ("build", "tests", "examples")]
        includes = {path: {Path(name) for name in re.findall(r'^#include "(.*/.*)"', (ROOT / path).read_text(), re.M)} for path in sources}
        reached = {}
        for path in graphlib.TopologicalSorter(includes).static_order():
            reached[path] = includes[path].union(*(reached[header] for header in includes[path]))
        symbols = {path: [line.split()[-2:] for line in self.call("nm", "-g", harness.BUILD / path.with_suffix(".o")).stdout.splitlines()]
                   for path in sources if path.suffix == ".c" and path.parts[0] != "bpf"}
        homes = {name: path for path in symbols for kind, name in symbols[path] if kind != "U"}
        leads = {path: ({header.with_suffix(".c") for header in reached[path]} | {homes.get(name) for kind, name in symbols[path] if kind == "U"}) & symbols.keys() - {path}
                 for path in symbols}
        self.assertIn(Path("scan/pass.c"), leads[Path("scan/scan.c")])
        graphlib.TopologicalSorter(leads).prepare()

    def test_includes_follow_the_table_of_folders(self):
        rows = re.findall(r"^\| `(\w+/)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
        allowed = {folder: re.findall(r"`(.*?)`", others) for folder, others in rows}
        sources = [path for path in ROOT.glob("*/**/*.[ch]") if path.relative_to(ROOT).parts[0] not in ("build", "tests", "examples")]
        self.assertEqual({path.relative_to(ROOT).parts[0] + "/" for path in sources}, set(allowed))
        for source in sources:
            folder = source.relative_to(ROOT).parts[0] + "/"
            for header in re.findall(r'^#include "(.*/.*)"', source.read_text(), re.M):
                self.assertTrue(header.startswith((folder, *allowed[folder])), f"{source}: {header}")
