"""Counts the lines that a tool gets right, in short stories in which every line's author is known.

Each prompt has a conversation of its own, since git-ai names only that. A line is right if the tool names the prompt or
conversation that wrote it or, for a person's line, names none. A peer is given only the stories it claims to handle.
"""

import re

from tools import TimedAgent


class Story:
    def __init__(self, tool, name):
        self.tool, self.repo, self.sessions = tool, tool.world.repo(name, install=False), {}
        tool.enter(self.repo)

    def adds(self, name, before="save", file="app.py"):
        self.heard(TimedAgent(self.tool).adds(name, before, file))

    def heard(self, agent):
        self.sessions[agent.id] = agent.prompt
        self.tool.idle()

    def git(self, *args):
        self.repo.git(*args)
        self.tool.idle()

    def commit(self, *flags):
        self.git("add", "-A")
        self.git("commit", "-qm", "Change", *flags)

    def branch(self):
        """Two commits on `topic`, and a person's above them on `main`."""
        self.git("switch", "-qc", "topic")
        for name in ("tax", "ship"):
            self.adds(name)
            self.commit()
        self.git("switch", "-q", "main")
        self.repo.person_adds("mine")
        self.commit()

    def score(self):
        """(right, all) of the lines that are not blank."""
        world, marks = self.tool.world, []
        for file in self.repo.git("ls-files", "*.py").split():
            lines = self.repo.read(file).splitlines()
            for text, said in zip(lines, self.tool.authors(file, len(lines)), strict=True):
                if name := re.match(r"def (\w+)", text):
                    author = world.functions[name[1]]
                truth = world.lines.get(text.strip(), author)
                if text.strip():
                    marks.append(self.sessions.get(said, said) == (truth.prompt if truth.status == "agent" else None))
        return sum(marks), len(marks)


def edits(s):
    s.adds("tax")
    s.adds("ship", file="new.py")
    s.commit()


def a_person_in_between(s):
    s.adds("tax")
    s.repo.person_adds("mine")
    s.adds("ship", before="price")
    s.repo.person_changes("tax")
    s.commit()


def later_commits(s):
    edits(s)
    s.repo.person_adds("mine")
    s.commit()
    s.heard(TimedAgent(s.tool).changes("tax"))
    s.commit()


def amend(s):
    edits(s)
    s.adds("fee", before="price")
    s.commit("--amend")


def rebase(s):
    s.branch()
    s.git("rebase", "-q", "main", "topic")


def cherry_pick(s):
    s.branch()
    s.git("cherry-pick", "topic~", "topic")


def squash_merge(s):
    s.branch()
    s.git("merge", "-q", "--squash", "topic")
    s.commit()


def stash(s):
    s.adds("tax")
    s.git("stash", "-q")
    s.repo.person_adds("mine")
    s.commit()
    s.git("stash", "pop", "-q")
    s.commit()


def shell_command(s):
    agent = TimedAgent(s.tool)
    agent.ask("tax")
    agent.bash(agent.heredoc("tax"))
    agent.stop()
    s.heard(agent)
    s.commit()


COMMON = (edits, a_person_in_between, later_commits, amend, rebase)
FURTHER = (cherry_pick, squash_merge, stash, shell_command)  # mattfogel/prov does not claim these


def scores(tool):
    for tell in COMMON + FURTHER * (tool.name != "mattfogel"):
        story = Story(tool, tell.__name__)
        tell(story)
        yield tell.__name__.replace("_", " "), story.score()
