"""Which commits need a note: those that hooks announced, and local ones that no hook did."""

from __future__ import annotations

import os

from prov.git import history
from prov.git.history import Commit
from prov.store import notes, state
from prov.store.index import Index

_JOURNAL_LIMIT = 1 << 20


class Work:
    def __init__(self, index: Index) -> None:
        self.index, self.repo = index, index.repo
        self.tips = state.local_tips(self.repo)
        self.announced: dict[str, None] = {}  # git made them here while prov was recording, in this order
        self.unrecorded: set[str] = set()  # with PROV_RECORD=0
        self.applied: set[str] = set()  # by `git am`, from patches that were written elsewhere
        self.sources: dict[str, list[str]] = {}
        self.published: set[str] = set()  # not announced, and on a remote or fetched: they may have been made anywhere
        self._named: list[str] = []
        self._read_journal()
        found = {commit.id: commit for commit in self._discover()}
        rewritten = [old for olds in self.sources.values() for old in olds if old in self.announced]
        self.passing = set(self._unnoted(rewritten)) - found.keys() - set(self._named)  # made and replaced in a rebase
        self.commits = self._ordered(found | history.commits(self.repo, [*self.passing, *self._named]))

    def _read_journal(self) -> None:
        text, start = state.read(self.repo, "journal"), state.number(self.repo, "settled") or 0
        self._end = text.rfind("\n") + 1
        for line in text[start if start <= self._end else 0 : self._end].split("\n"):
            match line.split():
                case ["commit" | "picked" as kind, oid, *off] if notes.annotated(oid):
                    self.announced[oid] = None
                    self.unrecorded.update([oid] if off else [])
                    self._named += [oid] if kind == "commit" else []  # a rebase also makes commits that it drops
                case ["applied", oid] if notes.annotated(oid):
                    self.applied.add(oid)
                case ["rewrite", old, new, *_] if old != new and notes.annotated(old) and notes.annotated(new):
                    self.announced[new] = None
                    self.sources.setdefault(new, []).append(old)
                    self._named.append(new)
                case ["again", time] if time.isdecimal():
                    query = "SELECT oid FROM notes WHERE authored >= ? AND complete"
                    self._named += [oid for (oid,) in self.index.db.execute(query, (int(time),))]
                case ["recheck", oid] if notes.annotated(oid):
                    self._named += [oid for oid, header in self.index.headers([oid]).items() if header.complete]

    def unsettled(self) -> set[str]:
        """The commits that were made here, and have no note yet."""
        return set(self._unnoted([*self.announced, *(commit.id for commit in self.commits)]))

    def _unnoted(self, commits: list[str]) -> list[str]:
        return [oid for oid in commits if not notes.entries(self.index, oid)]

    def _discover(self) -> list[Commit]:
        seen = set(state.read(self.repo, "tips").split())
        if self.tips <= seen:
            return []
        revisions, since = [*(self.tips - seen), *("^" + tip for tip in seen)], f"--max-age={state.since(self.repo)}"
        new = history.log(self.repo, revisions, since, "--reverse")
        unnoted = set(self._unnoted([commit.id for commit in new]))
        unannounced = unnoted - self.announced.keys()
        if unannounced:
            me = self.repo.git("var", "GIT_COMMITTER_IDENT", ok=(0, 128)).partition("<")[2].partition(">")[0]
            unnoted -= {commit.id for commit in new if commit.committer_email != me} & unannounced
            from_elsewhere = ["^" + commit for commit in history.fetched(self.repo)]
            local = history.log(self.repo, [*revisions, *from_elsewhere], since, "--not", "--remotes")
            self.published = unannounced - {commit.id for commit in local}
        return [commit for commit in new if commit.id in unnoted]

    def _ordered(self, commits: dict[str, Commit]) -> list[Commit]:
        """In the order they were made, and each after its parents and the commits that it was made from."""
        told = {oid: rank for rank, oid in enumerate(self.announced)}
        todo = sorted(commits, key=lambda oid: (commits[oid].committed, told.get(oid, -1), oid), reverse=True)
        ordered: dict[str, Commit] = {}
        entered: set[str] = set()  # an amend that is amended back within a second makes a cycle
        while todo:
            if todo[-1] in entered:
                oid = todo.pop()
                ordered.setdefault(oid, commits[oid])
            else:
                entered.add(oid := todo[-1])
                todo += [
                    o for o in (*commits[oid].parents, *self.sources.get(oid, ())) if o in commits and o not in entered
                ]
        return list(ordered.values())

    def current(self) -> bool:
        """Whether no commit has been made since."""
        return len(state.read(self.repo, "journal")) <= self._end and state.local_tips(self.repo) == self.tips

    def done(self) -> None:
        state.write(self.repo, "tips", "\n".join(self.tips))
        state.write(self.repo, "settled", str(self._end))
        if _JOURNAL_LIMIT < self._end == os.path.getsize(state.path(self.repo, "journal")):
            state.remove(self.repo, "settled")
            state.remove(self.repo, "journal")
