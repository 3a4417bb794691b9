"""Which commits need a note: those that hooks announced, and local ones that no hook did.

The journal has a line for each event:

| commit ID [off]  | git made a commit; `off` if it was with PROV_RECORD=0      |
| picked ID [off]  | a rebase made a commit, which it may yet replace           |
| applied ID       | `git am` made a commit                                     |
| rewrite OLD NEW  | an amend or a rebase replaced a commit                     |
| again TIME       | there is new evidence for the complete notes since a time  |
| recheck ID       | there is new evidence for one note, if it is complete      |
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from functools import cached_property

from prov.git import history, reflog, refs, working_tree
from prov.git.history import Commit
from prov.store import call_starts, notes, state
from prov.store.index import Index

_JOURNAL_LIMIT = 1 << 20  # bytes; a larger one is started afresh once all of it has been read


class Work:
    """What one pass of `settle` has to do. `commits` are in the order in which to note them."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.repo = index.repo
        self.tips = working_tree.local_tips(self.repo)
        # Git made them here while prov was recording, in this order. With each is where its line starts.
        self.announced: dict[str, int] = {}
        self.unrecorded: set[str] = set()  # with PROV_RECORD=0
        self.applied: set[str] = set()  # by `git am`, from patches that were written elsewhere
        self.sources: dict[str, list[str]] = {}  # for each commit, those that were rewritten into it
        self.published: set[str] = set()  # not announced, and on a remote or fetched: they may have been made anywhere
        self._requested: list[str] = []  # the journal asks for their notes

        self._read_up_to = self._read_journal()
        discovered = {commit.id: commit for commit in self._discover()}
        self._unannounced = discovered.keys() - self.announced.keys()
        rewritten = [old for olds in self.sources.values() for old in olds if old in self.announced]
        # Made and replaced in one rebase. They are noted only for the sake of the commits that replace them.
        self.transient = self._unnoted(rewritten) - discovered.keys() - set(self._requested)
        self.commits = self._ordered(discovered | history.commits(self.repo, [*self.transient, *self._requested]))

    def _read_journal(self) -> int:
        """Take in the whole lines that are new, and return where they end."""
        text = state.read(self.repo, "journal")
        start = state.number(self.repo, "settled") or 0
        end = text.rfind("\n") + 1
        if start > end:
            start = 0  # it has been started afresh
        position = start
        for line in text[start:end].splitlines(keepends=True):
            self._read_line(line, position)
            position += len(line)
        self._recall_picks(text[:start])
        return end

    def _recall_picks(self, older_lines: str) -> None:
        """A pass in the middle of a rebase may have left no note on a commit that has since been replaced."""
        replaced = {old for olds in self.sources.values() for old in olds}
        if not replaced:
            return
        for pick in re.finditer(r"^picked (\w+).*", older_lines, re.MULTILINE):
            if pick[1] in replaced:
                self._read_line(pick[0], pick.start())

    def _read_line(self, line: str, position: int) -> None:
        match line.split():
            case ["commit" | "picked" as kind, oid, *off] if notes.annotated(oid):
                self.announced[oid] = position
                if off:
                    self.unrecorded.add(oid)
                if kind == "commit":  # a rebase also makes commits that it drops
                    self._requested.append(oid)
            case ["applied", oid] if notes.annotated(oid):
                self.applied.add(oid)
            case ["rewrite", old, new, *_] if _is_rewrite(old, new):
                self.announced[new] = position
                self.sources.setdefault(new, []).append(old)
                self._requested.append(new)
            case ["again", time] if time.isdecimal():
                self._requested += self.index.complete_since(int(time))
            case ["recheck", oid] if notes.annotated(oid) and has_complete_note(self.index, oid):
                self._requested.append(oid)

    def _discover(self) -> list[Commit]:
        """The commits without a note that have come onto local branches, and that the user may have made."""
        seen = set(state.read(self.repo, "tips").split())
        if self.tips <= seen:
            return []
        revisions = [*(self.tips - seen), *("^" + tip for tip in seen)]
        since = f"--max-age={state.since(self.repo)}"
        new = history.log(self.repo, revisions, since, "--reverse")
        unnoted = self._unnoted(commit.id for commit in new)
        unannounced = unnoted - self.announced.keys()
        if unannounced:
            me = refs.committer_email(self.repo)
            by_others = {commit.id for commit in new if commit.committer_email != me}
            unnoted -= by_others & unannounced
            not_fetched = ["^" + commit for commit in reflog.fetched(self.repo)]
            local = history.ids(self.repo, [*revisions, *not_fetched], since, "--not", "--remotes")
            self.published = unannounced - set(local)
        return [commit for commit in new if commit.id in unnoted]

    def _unnoted(self, commits: Iterable[str]) -> set[str]:
        return {oid for oid in commits if not notes.entries(self.index, oid)}

    def _ordered(self, commits: dict[str, Commit]) -> list[Commit]:
        """In the order they were made, and each after its parents and the commits that it was made from."""

        def made(oid: str) -> tuple[int, float, str]:
            """Within a second, one that no hook has announced comes last, since its hook may be about to run."""
            return commits[oid].committed, self.announced.get(oid, math.inf), oid

        stack = sorted(commits, key=made, reverse=True)
        ordered: dict[str, Commit] = {}
        entered: set[str] = set()  # an amend that is amended back within a second makes a cycle
        while stack:
            oid = stack[-1]
            if oid in entered:
                stack.pop()
                ordered.setdefault(oid, commits[oid])
                continue
            entered.add(oid)
            for earlier in (*commits[oid].parents, *self.sources.get(oid, ())):
                if earlier in commits and earlier not in entered:
                    stack.append(earlier)
        return list(ordered.values())

    def evidence_ends(self, commit: Commit) -> float:
        """The latest time at which a call can have begun, and gone into a commit. Ask after reading the calls."""
        if commit.id not in self.announced:
            return commit.committed + 1
        position = self.announced[commit.id]
        later = [time for length, time in self._call_starts.items() if length > position and time >= commit.committed]
        return math.nextafter(min(later), 0) if later else math.inf

    @cached_property
    def _call_starts(self) -> dict[int, float]:
        return call_starts.read(self.repo)

    def announced_meanwhile(self) -> set[str]:
        """The commits that were found before their hooks had run. What those have said is for the next pass."""
        lines = state.read(self.repo, "journal")[self._read_up_to :].splitlines()
        return {line.split()[1] for line in lines if line.startswith("commit ")} & self._unannounced

    def unsettled(self) -> set[str]:
        """The commits that were made here, and have no note yet."""
        return self._unnoted([*self.announced, *(commit.id for commit in self.commits)])

    def is_current(self) -> bool:
        """Whether no commit has been made since."""
        return not self._has_grown() and working_tree.local_tips(self.repo) == self.tips

    def _has_grown(self) -> bool:
        return len(state.read(self.repo, "journal")) > self._read_up_to

    def mark_done(self) -> None:
        state.write(self.repo, "tips", "\n".join(self.tips))
        state.write(self.repo, "settled", str(self._read_up_to))
        if self._has_grown():
            return
        call_starts.clear(self.repo)
        if self._read_up_to > _JOURNAL_LIMIT:
            state.remove(self.repo, "settled")
            state.remove(self.repo, "journal")


def has_complete_note(index: Index, commit: str) -> bool:
    header = index.headers([commit]).get(commit)
    return bool(header and header.complete)


def _is_rewrite(old: str, new: str) -> bool:
    return old != new and bool(notes.annotated(old) and notes.annotated(new))
