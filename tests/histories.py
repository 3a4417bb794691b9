"""Random histories of agents' edits, people's edits and git operations, against a model of who wrote each line.

The model shares nothing with prov. It is a second repository that undergoes the same operations, in which every line
carries a serial number, so that git itself moves the truth around. Run this file for a long run:

    python tests/histories.py FIRST_SEED COUNT [--long] [--answers FILE]

With `--long`, some of the repeated lines are long enough to look distinctive. `--answers` saves every answer, so that
`diff` shows what a change to prov does.

Agents work by edit tools, shell commands and tools that prov has never heard of, and sometimes with no hook at all.
People type between turns, and save while an agent's tests run. `human` and `unknown` are different answers.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from events import from_fields
from world import WORDS

from parsers.events import Edit
from prov.capture import live
from prov.git.repo import Repo
from prov.install import githooks
from prov.query.engine import Engine
from prov.store import state

COMMON = ["", "", "}", "    return None", "    if not ready:"]
LONG = ["", "}", "    return None", "    raise ValueError(message_for_user)", "    connection.rollback_transaction()"]
FILES = ["a.txt", "b.txt"]
HUMAN, UNKNOWN = ("human", None), ("unknown", None)
PERSON = {
    HUMAN,
    UNKNOWN,
}  # `unknown` is never wrong of a person's line, but `typed_and_human` says how often it is said
# How an agent makes a change, with how often, and whether prov must then know that it was this agent.
WAYS = {
    "edit tool": (10, True),
    "own syntax": (2, True),
    "quick script": (2, True),
    "unfamiliar tool": (2, True),
    "slow script": (2, False),
    "unreported tool": (2, False),
    "interrupted": (0.3, False),
    "hooks missing": (0.2, False),
}
BLINDING = ("interrupted", "hooks missing")  # after these, prov rightly doubts a person's lines for a while


class Wrong(NamedTuple):
    line: str
    said: tuple
    allowed: set
    writer: str  # who really wrote it: "an agent's", "a person's" or "an older"
    has_twin: bool  # whether different edits could have put an equal line in its place

    @property
    def kind(self):
        return f"{self.writer} line is {self.said[0]}" + (", and has a twin" if self.has_twin else "")


class Diverged(Exception):
    """The repeated lines made git merge the two repositories differently, so the model no longer applies."""


class Clock:
    """Seeded, so that a history plays the same each time. Some run as fast as a script, with many commits a second."""

    START = 2_000_000_000.0  # later than any file's real time

    def __init__(self, seed):
        self.random, self.now = random.Random(seed), self.START
        self.pace = self.random.choice([0.05, 0.5, 60])

    def tick(self):
        self.now += self.pace * self.random.random()
        return f"{int(self.now)} +0000"


class History:
    def __init__(self, root, seed, clock, repeats):
        self.ways = random.Random(f"ways {seed}")
        self.typed = set()  # the serial numbers of the lines that a person typed between turns
        self.blinded = False
        self.typed_and_human = Counter()  # by whether prov says so, at the last check
        self.untellable = 0  # how many of the others cannot be told from a line that someone else wrote
        self.answers = []  # all that prov has said, at each check
        self.texts = {}
        self.writers, self.writer = [], "an older"
        self.repeats = repeats
        self.random, self.clock, self.log = random.Random(seed), clock, []
        self.real, self.model = root / "real", root / "model"
        self.authors = []  # by serial number, the answers that are right
        self.removed = {}  # by serial number, the common lines that were deleted beside that line
        self.twins = {}  # by serial number, the lines that it cannot be told from
        self.prompts = self.branches = 0
        for folder in (self.real, self.model):
            folder.mkdir()
        self.git("init", "-qb", "main")
        for name in FILES:
            self.write(name, [line for _ in range(4) for line in self.block({UNKNOWN})])
        self.commit()
        self.repo = Repo.open(str(self.real))
        state.start(self.repo)
        with mock.patch.object(state, "BOOT", ["/bin/true"]):  # the hooks journal; `settle` is one of the operations
            githooks.repair(self.repo)

    def git(self, *args, **env):
        self.log.append("git " + " ".join(args))
        env |= dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], self.clock.tick())
        done = [
            subprocess.run(["git", *args], cwd=folder, env=os.environ | env, capture_output=True).returncode == 0
            for folder in (self.real, self.model)
        ]
        self.date_files()
        self.date_objects()
        if done[0] != done[1]:
            raise Diverged
        return done[0]

    def date_files(self):
        """Give the files that have changed the time of the seeded clock."""
        for path in self.real.glob("*.txt"):
            if self.texts.get(path) != (text := path.read_text()) or path.stat().st_mtime < Clock.START:
                os.utime(path, (self.clock.now, self.clock.now))
                self.texts[path] = text

    def date_objects(self):
        """The same for git's new objects, whose files tell when in its second a commit was made."""
        for path in self.real.glob(".git/objects/??/*"):
            if path.stat().st_mtime < Clock.START:
                os.utime(path, (self.clock.now, self.clock.now))

    def files(self):
        return sorted(path.name for path in self.model.glob("*.txt"))

    def read(self, name):
        rows = [row.split(" ", 1) for row in (self.model / name).read_text().splitlines()]
        lines = [(int(serial), text) for serial, text in rows]
        if (self.real / name).read_text().splitlines() != [text for _, text in lines]:
            raise Diverged
        return lines

    def write(self, name, lines):
        self.confuse_neighbours(lines)
        (self.real / name).write_text("".join(f"{text}\n" for _, text in lines))
        (self.model / name).write_text("".join(f"{serial} {text}\n" for serial, text in lines))
        self.date_files()

    def line(self, text, authors):
        self.authors.append(set(authors))
        self.writers.append(self.writer)
        return len(self.authors) - 1, text

    def block(self, authors):
        def text():
            if self.random.random() < 0.4:
                return self.random.choice(self.repeats)
            return "    {}_{} = {}.{}('{}', {})".format(
                *self.random.sample(WORDS, 5), self.random.randrange(1000, 9999)
            )

        return [self.line(text(), authors) for _ in range(self.random.randint(1, 6))]

    def confuse(self, one, other):
        """Nothing in the texts tells these two identical lines apart."""
        both = self.authors[one[0]] | self.authors[other[0]]
        self.authors[one[0]] |= both
        self.authors[other[0]] |= both
        self.twins.setdefault(one[0], set()).add(other[0])
        self.twins.setdefault(other[0], set()).add(one[0])

    def slide(self, lines, start, stop):
        """Adding or removing lines[start:stop] gives the same text as doing so a little higher or lower."""
        size = stop - start
        for first, step in ((start, 1), (start - 1, -1)):
            while first >= 0 and first + size < len(lines) and lines[first][1] == lines[first + size][1]:
                self.confuse(lines[first], lines[first + size])
                first += step

    def confuse_neighbours(self, lines):
        for at in range(len(lines) - 1):
            self.slide(lines, at, at + 1)

    def insert(self, lines, at, block):
        lines[at:at] = block
        self.slide(lines, at, at + len(block))
        beside = [old for line in lines[max(at - 1, 0) : at + len(block) + 1] for old in self.removed.get(line[0], ())]
        for line in block:
            for old in beside:
                if old[1] == line[1]:  # deleted and typed again in the same place
                    self.confuse(line, old)

    def delete(self, lines, at, size):
        self.slide(lines, at, at + size)
        block = lines[at : at + size]
        del lines[at : at + size]
        gone = [*block, *(old for line in block for old in self.removed.get(line[0], ()))]
        for line in lines[max(at - 1, 0) : at + 1]:
            self.removed.setdefault(line[0], []).extend(gone)
        return block

    def edit(self):
        by_agent = self.random.random() < 0.6
        self.prompts += 1
        prompt = f"prompt {self.prompts}"
        self.writer = "an agent's" if by_agent else "a person's"
        way = self.choose_way(by_agent)
        authors = {("agent", prompt)} if by_agent else PERSON
        if by_agent and not WAYS[way][1]:
            authors = authors | {UNKNOWN}
        first_serial = len(self.authors)
        name, other = self.random.choice(self.files()), self.random.choice(self.files())
        texts = {each: self.read(each) for each in (name, other)}
        lines, kind = texts[name], self.random.choice(["insert"] * 4 + ["delete", "alter", "alter", "move", "format"])
        own = [at for at, (_, text) in enumerate(lines) if "=" in text]
        if kind == "insert" or len(own) < 5:
            self.insert(lines, self.random.randint(0, len(lines)), self.block(authors))
        elif kind == "delete":
            self.delete(lines, self.random.randrange(len(lines) - 3), self.random.randint(1, 3))
        elif kind == "alter":
            serial, text = lines[at := self.random.choice(own)]
            if not by_agent or UNKNOWN in authors:
                edited = {("edited", earlier) for _, earlier in self.authors[serial] if earlier}
                may_be_nobodys = not PERSON.isdisjoint(self.authors[serial])
                authors = edited | (authors if by_agent or may_be_nobodys else set())
            number = self.random.randrange(1000, 9999)
            lines[at] = self.line(f"{text[:-5]}{number + (number == int(text[-5:-1]))})", authors)
            self.removed[lines[at][0]] = self.removed.get(serial, [])
        elif kind == "move":
            first = self.random.randrange(len(own) - 3)
            block = self.delete(lines, own[first], own[first + 2] - own[first])
            self.insert(texts[other], self.random.randint(0, len(texts[other])), block)
        else:
            lines[:] = [(serial, text.translate({34: 39, 39: 34})) for serial, text in lines]
        self.log.append(f"{prompt if by_agent else 'person'}: {kind} in {name} ({other}), {way}")
        if way == "between turns":
            self.typed.update(range(first_serial, len(self.authors)))
        self.act(way, prompt, {each: texts[each] for each in self.random.sample(sorted(texts), len(texts))})

    def choose_way(self, by_agent):
        if by_agent:
            return self.ways.choices(list(WAYS), [weight for weight, _ in WAYS.values()])[0]
        return "during a check" if self.ways.random() < 0.15 else "between turns"

    def act(self, way, prompt, texts):
        """Write the files, with the events that prov would hear of."""
        self.blinded |= way in BLINDING
        self.clock.now += 0.001
        if way in ("between turns", "hooks missing"):
            self.write_all(texts)
            if way == "hooks missing":
                state.gap(self.repo)  # as when prov notices that a hook file is gone
            return
        self.hook("prompt", text=prompt)
        if way == "edit tool":
            for name, lines in texts.items():
                before = (self.real / name).read_text()
                self.write(name, lines)
                self.hook("end", call=f"{self.prompts}-{name}", edits=[Edit(str(self.real / name), before)])
        elif way == "unreported tool":
            self.write_all(texts)
        else:
            self.call(way, texts)
        has_stop = way == "unreported tool" or (way != "interrupted" and self.ways.random() >= 0.1)
        if has_stop:
            self.hook("stop", tick=False)

    def call(self, way, texts):
        edits = [Edit(str(self.real / name)) for name in texts]
        fields, seconds = {
            "own syntax": ({"command": " && ".join(f"generate > {name}" for name in texts)}, 3),
            "quick script": ({"command": "sh generate.sh"}, 0.2),
            "slow script": ({"command": "sh generate.sh"}, 8),
            "interrupted": ({"command": "sh generate.sh"}, 8),
            "during a check": ({"command": f"pytest {' '.join(texts)}"}, self.ways.choice([0.5, 8])),
            "unfamiliar tool": ({"tool": "files_save", "unfamiliar": True, "edits": edits}, 0.2),
        }[way]
        self.hook("begin", call="call_0", **fields)
        self.clock.now += seconds / 2
        self.write_all(texts)
        self.clock.now += seconds / 2
        if way != "interrupted":
            self.hook("end", call="call_0", seconds=seconds, tick=False, **fields)

    def write_all(self, texts):
        for name, lines in texts.items():
            self.write(name, lines)

    def hook(self, kind, tick=True, **fields):
        if tick:
            self.clock.tick()
        event = from_fields(kind, "session", cwd=str(self.real), time=time.time(), turn=str(self.prompts), **fields)
        with mock.patch.object(state, "settle_later"):
            live.record("generic", event, lambda repo: True, self.fail)

    def fail(self, repo, error):
        raise error

    def commit(self, *flags):
        self.git("add", "-A")
        self.git("commit", "-qm", "Change", "--allow-empty", *flags)

    def work(self):
        for _ in range(self.random.randint(1, 3)):
            self.edit()

    def commit_one_file(self):
        self.git("commit", "-qm", "Part", "--", self.random.choice(self.files()))

    def commit_an_earlier_state(self):
        self.git("add", "-A")
        self.work()
        self.git("commit", "-qm", "Staged")

    def amend(self):
        self.commit("--amend")

    def reset(self):
        self.git("reset", "-q", self.random.choice(["--soft", "--mixed"]), "HEAD~")

    def discard(self):
        name = self.random.choice(self.files())
        self.git("checkout", "-q", "HEAD", "--", name)

    def rename(self):
        self.git("mv", self.random.choice(self.files()), f"{len(self.log)}.txt")

    def stash(self):
        if self.git("stash", "-q"):
            self.work()
            self.commit()
            if not self.git("stash", "pop", "-q"):
                self.git("reset", "-q", "--hard")

    def revert(self):
        self.commit()
        for _ in range(2):
            self.git("revert", "--no-edit", "HEAD")

    def branch(self):
        """Work on two branches, and bring them together in one of git's many ways."""
        self.commit()
        self.branches += 1
        base, side = f"base{self.branches}", f"side{self.branches}"
        self.git("switch", "-qc", side)
        self.git("branch", base)
        for name, commits in ((side, 2), (base, 1)):
            self.git("switch", "-q", name)
            for _ in range(commits):
                self.edit()
                self.commit()
                self.maybe_settle()
        squash = {"GIT_SEQUENCE_EDITOR": "sed -i.bak 2s/^pick/fixup/"}
        args, env = self.random.choice(
            [
                (["rebase", base, side], {}),
                (["rebase", "-i", base, side], squash),
                (["-c", "core.hooksPath=/dev/null", "rebase", base, side], {}),
                (["merge", "--no-edit", side], {}),
                (["merge", "--squash", side], {}),
                (["cherry-pick", f"{base}..{side}"], {}),
            ]
        )
        if not self.git(*args, **env):
            for command in ("rebase", "cherry-pick"):
                self.git(command, "--abort")
            self.git("reset", "-q", "--hard")

    def allow_copies(self):
        """Committing or restoring only one side of a move leaves a copy, and a copy is new work."""
        for where in ([], ["HEAD"]):
            rows = subprocess.run(["git", "grep", "-ho", "^[0-9]*", *where], cwd=self.model, capture_output=True)
            for serial, times in Counter(rows.stdout.split()).items():
                for each in (int(serial), *self.twins.get(int(serial), ())) if times > 1 else ():
                    self.authors[each] |= PERSON
                if times > 1:
                    self.typed.discard(int(serial))  # the model cannot say which of the two was typed

    def maybe_settle(self):
        if self.random.random() < 0.7:
            self.log.append("settle")
            Engine(self.repo)

    def wrong_lines(self, repo):
        engine, wrong = Engine(repo), []
        by_serial = {}
        for name in self.files():
            lines = self.read(name)
            self.confuse_neighbours(lines)
            for (serial, text), line in zip(lines, engine.blame(engine.source(name)), strict=True):
                prompt = engine.words(line.origin.call)[0].prompt if line.origin.by_agent else None
                said = str(line.status), prompt
                self.answers.append(f"step {len(self.log)} {name}:{line.number} {said} {tuple(line.origin)[1:6]}")
                if said not in self.authors[serial]:
                    truth = self.authors[serial], self.writers[serial], serial in self.twins
                    wrong.append(Wrong(f"{name}:{line.number} {text!r}", said, *truth))
                if not line.origin.by_agent:
                    by_serial[serial] = said
        self.count_typed(by_serial)
        return wrong

    def count_typed(self, answers):
        """Of two equal lines in one place, a person's and another, either may be the one that is `human`."""
        self.typed_and_human.clear()
        self.untellable = 0
        spare = {serial for serial, said in answers.items() if said == HUMAN and serial not in self.typed}
        for serial in sorted(self.typed & answers.keys()):
            twins = self.twins.get(serial, set())
            is_human = answers[serial] == HUMAN
            if not is_human and twins & spare:
                spare.remove(min(twins & spare))
                is_human = True
            self.typed_and_human[is_human] += 1
            self.untellable += not is_human and not twins <= self.typed

    def play(self, steps=6):
        """The lines that prov gets wrong, at the first check that finds any."""
        operations = [self.commit, self.commit, self.commit_one_file, self.commit_an_earlier_state, self.amend]
        operations += [self.reset, self.discard, self.rename, self.stash, self.revert, self.branch, self.branch]
        self.commit()
        for _ in range(steps):
            self.work()
            self.random.choice(operations)()
            self.allow_copies()
            self.maybe_settle()
            if self.random.random() < 0.3 and (wrong := self.wrong_lines(self.repo)):
                return wrong
        self.commit()
        if wrong := self.wrong_lines(self.repo):
            return wrong
        self.log.append("from the notes alone")
        copy = self.real.with_name("copy")
        subprocess.run(["git", "clone", "-q", "--no-local", self.real, copy], check=True)
        subprocess.run(["git", "fetch", "-q", "origin", "refs/notes/*:refs/notes/*"], cwd=copy, check=True)
        return self.wrong_lines(Repo.open(str(copy)))


def run(root, seed, repeats=COMMON):
    """(wrong lines, the history, whether it was played to its end)."""
    (root / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n[core]\neditor = true\n")
    clock = Clock(seed)
    with (
        mock.patch.dict(os.environ, HOME=str(root), GIT_CONFIG_NOSYSTEM="1"),
        mock.patch("time.time", lambda: clock.now),
    ):
        history = History(root, seed, clock, repeats)
        try:
            return history.play(), history, True
        except Diverged:
            return [], history, False


def main(first, count, repeats, answers):
    seed, played, failed = first, 0, 0
    kinds = Counter()
    untellable = 0
    typed = {False: Counter(), True: Counter()}  # by whether prov was blinded
    while played < count:
        with tempfile.TemporaryDirectory() as folder:
            wrong, history, whole = run(Path(folder).resolve(), seed, repeats)
        answers.writelines(f"seed {seed} {answer}\n" for answer in history.answers)
        if wrong:
            print(f"seed {seed}, after {history.log[-1]}: {len(wrong)} wrong; {wrong[0].kind}: {wrong[0]}", flush=True)
        kinds.update({each.kind for each in wrong})
        typed[history.blinded] += history.typed_and_human
        untellable += 0 if history.blinded else history.untellable
        seed, played, failed = seed + 1, played + whole, failed + bool(wrong)
    for kind, histories in kinds.items():
        print(f"{histories} histories in which {kind}")
    for blinded, counts in typed.items():
        which = "with a call that never ended, or missing hooks" if blinded else "with healthy hooks"
        print(f"{which}: {counts[True]} of {counts.total()} lines typed between turns are human")
    print(f"of the others with healthy hooks, {untellable} cannot be told from a line that someone else wrote")
    print(f"{played - failed} passed, {failed} failed, {seed - first - played} skipped")
    return bool(failed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--answers", type=argparse.FileType("w", bufsize=1), default=os.devnull)
    args = parser.parse_args()
    sys.exit(main(args.first, args.count, LONG if args.long else COMMON, args.answers))
