"""The recorded edits as a chain of texts whose lines have origins.

Evidence is found by content, never by branch or HEAD, so it follows the text through stashes, resets and worktrees.
"""

from __future__ import annotations

import marshal
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache, partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from prov.capture import tree
from prov.git import history
from prov.lines.diff import Diff, Followed, between, follow
from prov.lines.inherit import inherit, useful, without_copies
from prov.lines.origin import ALTERED, REFORMATTED, UNKNOWN, Origin
from prov.lines.survival import Known
from prov.lines.text import COMMON, DISTINCTIVE, Text, key, weight
from prov.store import db as staging
from prov.store.index import Index
from prov.store.note import pack, unpack

Origins = dict[int, Origin]
_LOOK_BACK = 40  # earlier changes of a turn, between which code may have moved
_BATCH = 500
_STASHES = 3
_VERSIONS = 400  # of one file
_OTHER_CHANGES = 2000  # searched for code that has moved to another file
_COLUMNS = (
    "changes.id, call, path, before, after, earned, worktree, turn, started FROM changes JOIN calls ON calls.id = call"
)


class Row(NamedTuple):
    id: int
    call: str
    name: bytes
    before: str
    after: str
    earned: str | None
    worktree: str
    turn: str
    started: float

    @property
    def path(self) -> str:
        return os.fsdecode(self.name)


class Scope(NamedTuple):
    """Which changes count as evidence for a text."""

    worktree: str
    holds: Callable[[str], bytes]  # the text that another file has at the same moment
    commit: str = ""  # its own note does not make a change spent
    since: float = 0
    until: float = float("inf")
    below: float = float("inf")  # a change's id


class Staged:
    def __init__(self, db: sqlite3.Connection, index: Index, holds: Callable[[str], bytes]) -> None:
        """`holds` reads a file of the working tree."""
        self.db, self.index, self._holds = db, index, holds
        self._data = lru_cache(maxsize=16)(lambda name: staging.get_text(db, name) or b"")
        self._text = lru_cache(maxsize=16)(lambda name: Text.of(self._data(name)))
        self._taken = lru_cache(maxsize=64)(self._taken_by)
        self._untraced = float("inf")  # changes that hooks add from this id on have no origins yet
        self._unsaved: dict[int, tuple[Origins, Origins, bytes, bytes]] = {}

    def _rows(self, where: str, *values: object) -> list[Row]:
        return [Row(*row) for row in self.db.execute(f"SELECT {_COLUMNS} WHERE {where}", values)]

    def advance(self, reached: Callable[[int], object] = int) -> None:
        """Work out the origins in every change that lacks them. `reached` hears of each id that is done."""
        self._untraced = float("inf")
        while pending := self._rows("traced IS NULL ORDER BY changes.id LIMIT ?", 10 * _BATCH):
            for (turn, worktree), rows in groupby(pending, lambda row: (row.turn, row.worktree)):
                group = list(rows)
                where = "changes.id BETWEEN ? AND ? AND turn = ? AND worktree = ? ORDER BY changes.id"
                self._trace(self._rows(where, group[0].id - _LOOK_BACK, group[0].id - 1, turn, worktree), group)
                reached(group[-1].id)
        self._untraced = self.db.execute("SELECT ifnull(max(id), 0) + 1 FROM changes WHERE traced NOTNULL").fetchone()[
            0
        ]

    def _trace(self, earlier: list[Row], group: list[Row]) -> None:
        rows = earlier + group
        diffs = [between(r.path, self._data(r.before), self._data(r.after))._replace(old_path=str(r.id)) for r in rows]
        followed = follow(diffs)
        # Code is often written to its new place before it is taken from the old one, which takes a second pass.
        ahead = [
            at
            for at, (row, each) in enumerate(zip(rows, followed, strict=True))
            if any(step and int(step.path) > row.id for step in each.lines.values())
        ]
        for start in (len(earlier), *ahead[:1]):
            for row, diff, each in zip(rows[start:], diffs[start:], followed[start:], strict=True):
                self._carry(row, diff, each)
        with staging.begin(self.db):
            for number, (had, has, born, gone) in self._unsaved.items():
                traced = marshal.dumps([_runs(had), _runs(has)])
                query = "UPDATE changes SET traced = ?, born = ?, gone = ? WHERE id = ?"
                self.db.execute(query, (traced, born, gone, number))
        self._unsaved.clear()
        self.__dict__.pop("_recent", None)

    def _origins(self, number: int, side: int) -> Origins:
        """Those of a change's text before (0) or after (1); none if it has not been traced."""
        if number in self._unsaved:
            return self._unsaved[number][:2][side]
        row = self.db.execute("SELECT traced FROM changes WHERE id = ?", (number,)).fetchone()
        runs = marshal.loads(row[0])[side] if row and row[0] else ()
        origins: Origins = {}
        for start, size, each in runs:
            origins |= dict.fromkeys(range(start, start + size), Origin(*each))
        return origins

    def _carry(self, row: Row, diff: Diff, followed: Followed) -> None:
        scope = Scope(row.worktree, self._holds, below=row.id)
        had = self._recognise(row, scope)
        after = self._text(row.after)
        old_numbers = diff.old_numbers(len(after.keys) - 2) if had else ()
        has = {n: had[old] for n, old in enumerate(old_numbers) if old in had and n not in followed.lines}
        sources = {row.id: had}
        new: dict[int, Origin | None] = {}  # what each line that the call may have written replaces
        for number, step in followed.lines.items():
            if step and int(step.path) not in sources:
                sources[int(step.path)] = self._origins(int(step.path), 0)
            previous = sources[int(step.path)].get(step.line) if step else None
            if not step or step.kind == ALTERED:
                new[number] = previous
            elif previous:
                has[number] = previous.after(step.kind)
        formatted = any(step and step.kind == REFORMATTED for step in followed.lines.values())
        if formatted and not after.weigh(new):
            new.clear()  # a formatter's blank lines
        earned = new.keys() if row.earned is None else set(map(int, row.earned.split()))
        # What the call does not earn may be another call's work, done meanwhile or brought back by git.
        unearned = new.keys() - earned
        claims = inherit(after, unearned, list(self.versions(row.path, after, unearned, scope))) if unearned else {}
        for number, previous in new.items():
            if number in earned:
                has[number] = Origin(row.call).replacing(previous)
            elif (claim := claims.get(number)) is None or claim.kind == ALTERED:
                has[number] = UNKNOWN
            elif claim.origin:
                has[number] = claim.origin.after(claim.kind)
        added = list(diff.added().values())
        if all(weight(line) < DISTINCTIVE for line in added):  # such a change is found by the lines around it
            added += [line for sign, _, _, line in diff.numbered() if sign == b" "] if added else []
        self._unsaved[row.id] = had, has, _keys(added), _keys(diff.removed().values())

    def _recognise(self, row: Row, scope: Scope) -> Origins:
        """The origins in a change's earlier text, which a person or git may have touched since the last call."""
        where = (
            "path = ?1 AND changes.id < ?2 AND ?3 IN (before, after) ORDER BY worktree != ?4, changes.id DESC LIMIT 1"
        )
        for same in self._rows(where, row.name, row.id, row.before, row.worktree):
            return self._origins(same.id, same.after == row.before)
        text = self._text(row.before)
        wanted = range(1, len(text.keys) - 1)
        claims = inherit(text, wanted, list(self.versions(row.path, text, wanted, scope)))
        return {number: claim.origin.after(claim.kind) for number, claim in claims.items() if claim.origin}

    @cached_property
    def _recent(self) -> tuple[list[tuple[int, bytes, tuple[int, ...]]], set[int]]:
        return self._latest(float("inf"))

    def _latest(self, until: float) -> tuple[list[tuple[int, bytes, tuple[int, ...]]], set[int]]:
        query = """SELECT changes.id, path, born FROM changes JOIN calls ON calls.id = call
            WHERE traced IS NOT NULL AND started < ? ORDER BY changes.id DESC LIMIT ?"""
        rows = self.db.execute(query, (until, _OTHER_CHANGES))
        changes = [(number, name, unpack(born)) for number, name, born in rows]
        return changes, {each for *_, born in changes for each in born}

    @cached_property
    def _withdrawn(self) -> list[str]:
        """The commits that this branch lately had and has no more, as after a reset. Their work is pending again."""
        repo = self.index.repo
        branch = tree.branch(repo)
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        tips = repo.git("rev-list", "--walk-reflogs", "-n20", "--ignore-missing", ref, "--", ok=(0, 128)).split()
        return [commit.id for commit in history.log(repo, [*tips, "^HEAD"], "-n200")] if tips else []

    @cached_property
    def _stashed(self) -> set[str]:
        """The ids of the texts in the latest stashes."""
        repo = self.index.repo
        names = [name for _, name in history.stashed(repo, _STASHES)]
        return {staging.text_id(data) for data in repo.objects(names[:_BATCH], history.FILE_LIMIT) if data}

    def has(self, path: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM changes WHERE path = ?", (os.fsencode(path),)).fetchone())

    def versions(
        self, path: str, text: Text, wanted: Iterable[int], scope: Scope, old_path: str = ""
    ) -> Iterator[Known]:
        """The staged texts that can explain the wanted lines of `text`, likeliest first."""
        return useful(text, wanted, partial(self._versions, [path, old_path or path], text, scope))

    def _versions(self, paths: list[str], text: Text, scope: Scope, keys: set[int]) -> Iterator[Known]:
        names = list(map(os.fsencode, paths))
        where = """path IN (?, ?) AND changes.id < ? AND started BETWEEN ? AND ?
            ORDER BY worktree != ?, changes.id DESC LIMIT ?"""
        rows = self._rows(
            where, *names, min(scope.below, self._untraced), scope.since, scope.until, scope.worktree, _VERSIONS
        )
        if rows:
            same = staging.text_id(b"\n".join(text.lines[1:]))
            equal = [(row, int(row.after == same)) for row in rows if same in (row.before, row.after)]
            for row, side in [*equal[:1], (rows[0], 1)]:
                yield self._known(row, side, scope)
        for row in rows:
            born, gone = self._touched(row.id)
            if not keys.isdisjoint(born):
                yield self._known(row, 1, scope)
            if not keys.isdisjoint(gone):
                yield self._known(row, 0, scope)

        telling = {each for each in keys if text.weigh(text.rows_of[each][:1]) >= COMMON}
        yield from self._elsewhere(telling, names, scope)

    def _elsewhere(self, telling: set[int], names: list[bytes], scope: Scope) -> Iterator[Known]:
        """Versions of other files, from which lines with these keys may have been moved."""
        changes, all_born = self._recent
        for number, name, born in changes if not telling.isdisjoint(all_born) else ():
            if name not in names and number < scope.below and (shared := self._shared(telling, born)):
                for row in self._rows("changes.id = ? AND started BETWEEN ? AND ?", number, scope.since, scope.until):
                    stayed = set(Text.of(scope.holds(row.path)).keys)
                    if not shared <= stayed:
                        moved = self._in_transit(without_copies(self._known(row, 1, scope), stayed), row.path, scope)
                        yield from [moved] * bool(moved.origins)

    def _in_transit(self, known: Known, path: str, scope: Scope) -> Known:
        """Without committed work, whose moves a commit's own diff shows, unless the commit before took it away."""
        if not known.doubted:
            return known
        parent = scope.commit + "~" if scope.commit else "HEAD"
        taken = self._taken(parent, path)
        keys = known.text.keys
        origins = {n: o for n, o in known.origins.items() if o.call not in known.doubted or keys[n] in taken}
        return known._replace(origins=origins)

    def _taken_by(self, commit: str, path: str) -> set[int]:
        """The keys of the lines that a commit removed from a file. Common lines go with the others."""
        texts = self.index.repo.objects([f"{commit}~:{path}", f"{commit}:{path}"], history.FILE_LIMIT)
        before, after = (Text.of(data or b"") for data in texts)
        gone = set(before.keys).difference(after.keys)
        return gone and gone | {
            each for each, line in zip(before.keys, before.lines, strict=True) if weight(line) < COMMON
        }

    def _shared(self, telling: set[int], born: tuple[int, ...]) -> set[int]:
        return telling.intersection(born)

    def _touched(self, number: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        query = "SELECT born, gone FROM changes WHERE id = ?"
        row = self._unsaved[number][2:] if number in self._unsaved else self.db.execute(query, (number,)).fetchone()
        return (unpack(row[0] or b""), unpack(row[1] or b"")) if row else ((), ())

    def _known(self, row: Row, side: int, scope: Scope) -> Known:
        origins = self._origins(row.id, side)
        sizes = Counter(map(attrgetter("call"), origins.values()))
        # Work that was committed, stashed or done in another worktree is no longer what the person here is editing.
        noted = self.index.lines_noted(sizes, row.path, but=[scope.commit, *self._withdrawn]) if sizes else {}
        away = row.worktree != scope.worktree or (row.after if side else row.before) in self._stashed
        doubted = {call for call, size in sizes.items() if away or 2 * noted.get(call, 0) > size}
        return Known(self._text(row.after if side else row.before), origins, doubted=doubted)


def _keys(lines: Iterable[bytes]) -> bytes:
    """The keys of the lines that have words, or of all lines if none has."""
    lines = list(lines)
    return pack(tuple({key(line) for line in [line for line in lines if weight(line)] or lines}))


def _runs(origins: Mapping[int, Origin]) -> list[list[Any]]:
    """[first line, count, origin] for each stretch of lines with one origin."""
    runs: list[list[Any]] = []
    for number, origin in sorted(origins.items()):
        if runs and runs[-1][2] == origin and runs[-1][0] + runs[-1][1] == number:
            runs[-1][1] += 1
        else:
            runs.append([number, 1, tuple(origin)])
    return runs
