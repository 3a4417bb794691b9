"""prov and its peers behind one face, each in a scratch home and set up as its own README says."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest import mock

import claude
from measure import Cost, Launcher, peak
from world import Agent, Repo, World


class Tool:
    """By itself, plain git. What a tool does not claim to do is left as None."""

    name = command = "git"
    notes = ""  # the ref that it keeps them in
    patience = 10  # seconds after which a program is stopped
    hurried = False  # leave out the commands that read every note again
    log = blame = search = backfill = authors = None

    def __init__(self, program, root):
        (root / "bin").mkdir(parents=True)
        self.program, self.launcher = root / "bin" / self.command, Launcher(root)
        self.program.symlink_to(program)
        self.world = World(root, self.program)
        self.world.env["PATH"] = f"{root}/bin:{Path(shutil.which('git')).parent}:/usr/bin:/bin"
        self.home, self.repo = root / "home", Repo(self.world, root)

    def run(self, *argv, stdin=b"", ok=(0,), **env):
        return self.launcher.run(argv, self.repo.path, self.world.env | env, self.patience, stdin, ok)

    def own(self, *args, **options):
        return self.run(self.command, *args, **options)

    def bare_git(self, *args):
        """Git as it would be without the tool: no hooks, and no trace for git-ai's daemon to read."""
        return self.run("git", "-c", "core.hooksPath=/dev/null", *args, GIT_TRACE2_EVENT="0")

    def enter(self, repo):
        self.repo = repo
        (repo.path / ".git/info/exclude").write_text(".claude/\n.entire/\n")
        self.install()

    def install(self):
        pass

    def receive(self, origin, tip):
        """Take in the notes as of `tip`, and be ready to answer from them."""
        if self.notes:
            self.bare_git("update-ref", self.notes, tip)

    def idle(self):
        """Wait until its work in the background is done."""
        return self.launcher.drain()

    def forget(self):
        """Drop what it has cached of earlier answers."""

    def close(self):
        self.idle()
        self.launcher.close()


class Prov(Tool):
    name = command = "prov"
    notes, patience = "refs/notes/prompts", 300

    def install(self):
        self.own("install", "--agent", "claude")

    def receive(self, origin, tip):
        self.bare_git("-C", origin, "update-ref", self.notes, tip)
        return self.own("fetch", "origin") + self.idle()

    def forget(self):
        with closing(sqlite3.connect(self.repo.path / ".git/prov/index.db")) as db, db:
            db.execute("DELETE FROM cache")

    def log(self, file, line):
        return self.own("log", f"{file}:{line}", "--json")

    def blame(self, file):
        return self.own("blame", file)

    def search(self, word):
        return self.own("search", word)

    def backfill(self):
        return self.own("backfill", "--yes", "--cross-author")

    def authors(self, file, count):
        """For each line, the prompt or the conversation that the tool says wrote it, or None."""
        return [each.prompt if each.status == "agent" else None for each in self.repo.answers(file, count)]


class Mattfogel(Prov):
    """It has no telemetry, updater or daemon. `prov log FILE` lists edits, so it has nothing like blame."""

    name, patience = "mattfogel", 60
    blame, forget = None, Tool.forget

    def install(self):
        self.world.dialect = "prov-rs"
        super().install()

    def receive(self, origin, tip):
        Tool.receive(self, origin, tip)
        return self.own("reindex")


class GitAi(Tool):
    """It adds hooks to the home's agent settings and a trace target to its git settings, and starts a daemon."""

    name = command = "git-ai"
    notes = "refs/notes/ai"

    def install(self):
        if not (folder := self.home / ".git-ai").exists():
            folder.mkdir()
            (self.home / ".claude").mkdir(exist_ok=True)
            offline = {"telemetry_oss": "off", "disable_version_checks": True, "disable_auto_updates": True}
            (folder / "config.json").write_text(json.dumps(offline | {"allow_superuser": True}))
            self.own("install-hooks")
            self.own("bg", "start")

    def idle(self):
        cost = self.own("await", "--timeout", str(self.patience + 1))
        [file] = self.home.rglob("daemon.pid.json")
        return cost + Cost(0, peak(json.loads(file.read_text())["pid"]))

    def close(self):
        self.own("bg", "shutdown", "--hard")
        self.launcher.close()

    def log(self, file, line):
        return self.own("blame", "--json", "-L", f"{line},{line}", file)

    def blame(self, file):
        return self.own("blame", file)

    def authors(self, file, count):
        self.own("blame", "--json", file)
        answer, found = json.loads(self.launcher.output()), [None] * count
        for lines, record in answer["lines"].items():
            for number in range(int(lines.split("-")[0]), int(lines.split("-")[-1]) + 1):
                found[number - 1] = answer["prompts"][record]["agent_id"]["id"]
        return found


class Entire(Tool):
    """It keeps sessions by commit, and answers nothing about a line."""

    name = command = "entire"

    def install(self):
        self.world.env["ENTIRE_TELEMETRY_OPTOUT"] = "1"
        checked = self.home / ".config/entire/version_check.json"  # it has no setting against looking for updates
        checked.parent.mkdir(parents=True, exist_ok=True)
        checked.write_text('{"last_check_time": "2999-01-01T00:00:00Z"}')
        self.own("enable", "--agent", "claude-code", "--telemetry=false")


PEERS = (Mattfogel, GitAi, Entire)


class TimedAgent(Agent):
    """The tests' stand-in for Claude Code. `costs` has (event, tool, cost) for each event that it has fired."""

    def __init__(self, tool):
        self.tool, self.costs = tool, []
        super().__init__(tool.repo)

    def _fire(self, event, **fields):
        costs = []

        def launch(argv, input, env, **_):
            costs.append(self.tool.run(*argv, stdin=input, **env))
            return mock.Mock(returncode=0)

        with mock.patch.object(claude, "subprocess", mock.Mock(run=launch)):
            super()._fire(event, **fields)
        self.costs.append((event, fields.get("tool_name"), sum(costs, Cost())))

    def wait(self, action):
        """How long the hooks of an action hold the agent."""
        start = len(self.costs)
        action()
        return sum((cost for *_, cost in self.costs[start:]), Cost())
