"""Times prov's commands, hooks and servers beside git and the peers, and prints each goal as met or missed.

It runs in Linux namespaces of its own, with no network but loopback. docs/benchmarks.md has the method.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "tests"))

import accuracy
import faces
import report
import repos
import tools
import transcripts
import work
from measure import Launcher, median

ON_REPOSITORIES = work.PARTS | {"servers": faces.calls, "commands": faces.commands}
PARTS = ("index", *ON_REPOSITORIES, "accuracy", "transcript", "corpus")
# What runs at each size without --thorough, to keep a run to minutes.
USUAL = {
    "prov": {"small": PARTS, "medium": ("index", *work.PARTS, "commands"), "large": PARTS},
    "peers": {"small": PARTS, "medium": ("index", "queries"), "large": ("hooks", "commit")},
}
# With a process namespace, nothing that a peer starts can outlive the run.
UNSHARE = ("unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child")


def arguments():
    def path(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    for peer in tools.PEERS:
        parser.add_argument(f"--{peer.name}", dest=peer.name, type=path, metavar="PROGRAM", help="run this peer too")
    parser.add_argument("--corpus", type=path, metavar="DIR", help="backfill a copy of DIR/repo from DIR/home")
    parser.add_argument("--keep", type=path, metavar="DIR", help="keep the generated repositories here, and reuse them")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--sizes", nargs="+", choices=repos.SIZES, default=list(repos.SIZES))
    parser.add_argument("--thorough", action="store_true", help="run all work at all sizes, which takes much longer")
    parser.add_argument("--cpu", action="store_true", help="count programs' CPU time, which a busy machine moves less")
    parser.add_argument("--markdown", type=path, metavar="FILE", help="replace the results in this page")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    given = [vars(args)[peer.name] for peer in tools.PEERS] + [args.corpus and args.corpus / "repo"]
    if missing := [str(each) for each in given if each and not each.exists()]:
        parser.error(f"there is no {' or '.join(missing)}")
    return args


class Run:
    def __init__(self, args, root):
        self.args, self.root, self.results, self.start = args, root, report.Results(), time.monotonic()
        peers = {peer: program for peer in tools.PEERS if (program := vars(args)[peer.name])}
        self.programs = {tools.Prov: Path(sys.executable).parent / "prov"} | peers

    def each_tool(self, able=lambda kind: True):
        for kind in filter(able, self.programs):
            tool = kind(self.programs[kind], self.root / kind.name)
            try:
                yield tool
            finally:
                tool.close()
                shutil.rmtree(tool.world.root)

    @contextmanager
    def step(self, tool, name):
        """One tool's failure is reported, and the others go on."""
        print(f"{time.monotonic() - self.start:4.0f} s  {tool.name}: {name}", file=sys.stderr)
        try:
            yield
        except Exception as error:
            print(f"        {error!r}", file=sys.stderr)
            why = " ".join(str(error).replace(str(self.root), "").replace("|", "/").split())[:200]
            self.results.failures.append((report.NAMES[tool.name], name, why))

    def record(self, tool, size, rows):
        for row, cost in rows:
            self.results.costs[row][size, tool.name] = cost

    def _parts(self, kind, size):
        usual = USUAL["prov" if kind is tools.Prov else "peers"][size]
        parts = [name for name in ON_REPOSITORIES if kind is tools.Prov or name in work.PARTS]
        return [name for name in ("index", *parts) if name in self.args.only and (self.args.thorough or name in usual)]

    def repository(self, size):
        source = repos.generated(self.args.keep or self.root, size)
        for tool in self.each_tool(lambda kind: self._parts(kind, size) and (kind.notes or size != "medium")):
            parts = self._parts(type(tool), size)
            tool.hurried = size == "large" and not self.args.thorough
            starts = []
            with self.step(tool, f"index, {size}"):
                work.clone(tool, source)
                starts.append(work.python_start(tool))
                self.record(tool, size, [("Python start", starts[0])])
                if tool.name == "prov" or {"index", "queries"} & set(parts):
                    self.record(tool, size, work.index(tool, source, updates=tool.name == "prov" or size == "small"))
            for name in filter(ON_REPOSITORIES.get, parts):
                with self.step(tool, f"{name}, {size}"):
                    self.record(tool, size, ON_REPOSITORIES[name](tool))
                    starts.append(work.python_start(tool))
                    self.record(tool, size, [("Python start", median(starts))])
                if (turn := self.results.get("turn", size, tool.name)) and turn.cut:
                    break  # its hooks were stopped, so it has no record of the work that would follow

    def accuracy(self):
        for tool in self.each_tool(lambda kind: kind.authors):
            with self.step(tool, "accuracy"):
                for story, score in accuracy.scores(tool):
                    self.results.scores[story][tool.name] = score
                self.results.note_bytes["a commit of 180 lines"][tool.name] = work.note_size(tool)

    def transcript(self):
        for tool in self.each_tool(lambda kind: kind is tools.Prov):
            self.record(tool, "", [("Python start", work.python_start(tool))])
            for megabytes in (100, 1000):
                with self.step(tool, f"transcript, {megabytes} MB"):
                    self.record(tool, "", transcripts.long_transcript(tool, megabytes))

    def corpus(self):
        for tool in self.each_tool(lambda kind: kind.backfill and self.args.corpus):
            with self.step(tool, "corpus"):
                self.record(tool, "", [("Python start", work.python_start(tool))])
                self.record(tool, "", [("backfill of the corpus", transcripts.corpus(tool, self.args.corpus))])
                if tool.name == "prov":
                    self.results.note_bytes["the corpus"][tool.name] = transcripts.note_size(tool)


@contextmanager
def scratch():
    """Its name has no underscore, with which mattfogel/prov would look for transcripts in the wrong folder."""
    root = Path(tempfile.gettempdir(), "bench" + os.urandom(4).hex()).resolve()
    root.mkdir(0o700)
    try:
        yield root
    finally:
        shutil.rmtree(root, ignore_errors=True)


def machine():
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 30
    git = subprocess.check_output(["git", "--version"], text=True).strip().replace("version ", "")
    hardware = f"{os.cpu_count()} cores of {cpu[1] if cpu else platform.machine()}, {memory} GB"
    return f"{hardware}; Linux, Python {platform.python_version()}, {git}." + " CPU time." * Launcher.cpu


def main():
    args = arguments()
    if not (args.inside and os.getppid() == 1):
        if not shutil.which("unshare") or not shutil.which("ip"):
            sys.exit("the benchmark needs Linux, with `unshare` (util-linux) and `ip` (iproute2)")
        script = 'ip link set lo up && "$@"; exit'  # the shell stays, to reap what is left to it
        os.execvp("unshare", [*UNSHARE, "sh", "-c", script, "sh", sys.executable, *sys.argv, "--inside"])
    Launcher.cpu = args.cpu
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    with scratch() as root:
        run = Run(args, root)
        for size in args.sizes if {"index", *ON_REPOSITORIES} & set(args.only) else ():
            run.repository(size)
        for part in (run.accuracy, run.transcript, run.corpus):
            if part.__name__ in args.only:
                part()
    text = f"{machine()}\n\n{run.results.markdown()}"
    print(f"{text}It took {time.monotonic() - run.start:.0f} s.")
    if args.markdown:
        report.replace(args.markdown, text)
    return any(name == "prov" for name, *_ in run.results.failures)


if __name__ == "__main__":
    sys.exit(main())
