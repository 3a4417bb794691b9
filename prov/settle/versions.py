"""Finds the recorded versions of a file that can explain a text, and says how far each can be trusted.

Evidence is found by content, never by branch or HEAD, so it follows the text through stashes, resets and worktrees.
"""

from __future__ import annotations

import marshal
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

from prov.capture import tree
from prov.git import history
from prov.lines.inherit import Claim, Offer, inherit, unlike, useful, without_copies
from prov.lines.origin import ALTERED, Origin
from prov.lines.survival import Known
from prov.lines.text import COMMON, DISTINCTIVE, Text, weight
from prov.store import db as staging
from prov.store.index import Index
from prov.store.note import unpack

Origins = dict[int, Origin]
_VERSIONS = 400  # of one file
_OTHER_CHANGES = 2000  # searched for a call's own lines, which may have moved to another file
_LATEST, _LATEST_BYTES = 30, 1 << 20  # and those searched for any line
_IN_TRANSIT = 4  # commits that may pass while code is on its way to another file; 2 if its own is gone
_STASHES = 20  # of one file
_COLUMNS = """changes.id, call, path, before, after, earned, worktree, branch, turn, started
    FROM changes JOIN calls ON calls.id = call"""


class Row(NamedTuple):
    id: int
    call: str
    name: bytes
    before: str
    after: str
    earned: str | None
    worktree: str
    branch: str
    turn: str
    started: float

    @property
    def path(self) -> str:
        return os.fsdecode(self.name)


class Scope(NamedTuple):
    """Where a text stands, and which changes count as evidence for it."""

    worktree: str
    holds: Callable[[str], bytes]  # the text that another file has at the same moment
    base: Callable[[], str]  # the commit that it builds on
    whole: bool = False  # all its lines are asked about, so those that are committed in `base` are expected
    commit: str = ""  # its own note does not make a change spent
    since: float = 0
    until: float = float("inf")
    below: float = float("inf")  # a change's id


class _Stash(NamedTuple):
    """The keys of a stashed file, of the distinctive lines that it adds, and of those in the file it was made from."""

    keys: set[int]
    added: set[int]
    base: set[int]


class Versions:
    def __init__(self, db: sqlite3.Connection, index: Index) -> None:
        self.db, self.index, self.repo = db, index, index.repo
        self._data = lru_cache(maxsize=16)(lambda name: staging.get_text(db, name) or b"")
        self._text = lru_cache(maxsize=16)(lambda name: Text.of(self._data(name)))
        self._keys = lru_cache(maxsize=64)(lambda name: frozenset(self._text(name).keys))
        self._lately = lru_cache(maxsize=64)(self._lately_in)
        self._withdrawn = cache(self._withdrawn_from)
        self._stashed = cache(self._stashed_in)
        self._time = cache(
            lambda name: max((c.committed for c in history.commits(self.repo, [name]).values()), default=0)
        )
        self._ancestors: dict[tuple[str, str], bool] = {}
        self._untraced = float("inf")  # changes that hooks add from this id on have no origins yet
        self._unsaved: dict[int, tuple[Origins, Origins, bytes, bytes]] = {}

    def _rows(self, where: str, *values: object) -> list[Row]:
        return [Row(*row) for row in self.db.execute(f"SELECT {_COLUMNS} WHERE {where}", values)]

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

    def _touched(self, number: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        query = "SELECT born, gone FROM changes WHERE id = ?"
        row = self._unsaved[number][2:] if number in self._unsaved else self.db.execute(query, (number,)).fetchone()
        return (unpack(row[0] or b""), unpack(row[1] or b"")) if row else ((), ())

    def has(self, path: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM changes WHERE path = ?", (os.fsencode(path),)).fetchone())

    def identical(self, name: bytes, text: str, scope: Scope) -> Origins | None:
        """The origins in a file's text, given by its id, if a change recorded that very text."""
        rows = self._within(scope, "path = ? AND ? IN (before, after)", [name, text], 1)
        return self._origins(rows[0].id, rows[0].after == text) if rows else None

    def recognise(self, path: str, text: Text, rows: Collection[int], scope: Scope, *first: Known) -> dict[int, Claim]:
        """The claims of recorded calls on some rows of a text, which a person or git may have touched since."""

        def offers(keys: set[int]) -> Iterator[Offer]:
            yield from ((known.text, partial(Known, *known)) for known in first)
            yield from self._offers([path, path], text, scope._replace(whole=True), keys)

        latest = (self._text(row.after) for row in self._within(scope, "path = ?", [os.fsencode(path)], 1))
        likeliest = first[0].text if first else next(latest, Text([]))
        claims = inherit(text, rows, list(useful(text, unlike(text, likeliest).intersection(rows), offers)))
        return {n: claim for n, claim in claims.items() if claim.origin and (claim.sure or claim.kind != ALTERED)}

    def versions(self, path: str, text: Text, wanted: Iterable[int], scope: Scope, old_path: str = "") -> list[Known]:
        """The staged texts that can explain the wanted lines of `text`, likeliest first."""
        return list(useful(text, wanted, partial(self._offers, [path, old_path or path], text, scope)))

    def _offers(self, paths: list[str], text: Text, scope: Scope, keys: set[int]) -> Iterator[Offer]:
        def offer(row: Row, side: int) -> Offer:
            return self._text(row.after if side else row.before), partial(self._own, row, side, scope)

        names = list(map(os.fsencode, paths))
        rows = self._within(scope, "path IN (?, ?)", names, _VERSIONS)
        same = staging.text_id(b"\n".join(text.lines[1:])) if rows else ""
        yield from [offer(row, row.after == same) for row in rows if same in (row.before, row.after)][:1]
        for row in rows:
            born, gone = (not keys.isdisjoint(each) for each in self._touched(row.id))
            if born or row is rows[0]:
                yield offer(row, 1)
            if gone or (born and scope.whole):
                yield offer(row, 0)

        # A file that has been renamed since may have had yet another name in between.
        missing = keys - self._keys(rows[0].after) if rows and rows[0].name == names[0] else keys
        telling = {each for each in missing if text.weigh(text.rows_of[each][:1]) >= COMMON}
        present = cache(lambda path: Counter(Text.of(scope.holds(path)).keys[1:-1]))
        for row, shared in self._elsewhere(telling, names, scope) if telling else ():
            if shared & keys and not shared & keys <= present(row.path).keys():
                yield self._text(row.after), partial(self._moved, row, text, present(row.path), scope)

    def _within(self, scope: Scope, where: str, values: Iterable[object], most: int) -> list[Row]:
        where += " AND changes.id < ? AND started BETWEEN ? AND ? ORDER BY worktree != ?, changes.id DESC LIMIT ?"
        below = min(scope.below, self._untraced)
        return self._rows(where, *values, below, scope.since, scope.until, scope.worktree, most)

    @cached_property
    def _recent(self) -> tuple[list[tuple[int, bytes, tuple[int, ...]]], set[int]]:
        return self._latest(float("inf"))

    def _latest(self, until: float) -> tuple[list[tuple[int, bytes, tuple[int, ...]]], set[int]]:
        query = """SELECT changes.id, path, born FROM changes JOIN calls ON calls.id = call
            WHERE traced IS NOT NULL AND started < ? ORDER BY changes.id DESC LIMIT ?"""
        rows = self.db.execute(query, (until, _OTHER_CHANGES))
        changes = [(number, name, unpack(born)) for number, name, born in rows]
        return changes, {each for *_, born in changes for each in born}

    def _elsewhere(self, telling: set[int], names: list[bytes], scope: Scope) -> Iterator[tuple[Row, set[int]]]:
        """Changes of other files that had lines with some of these keys, and which."""
        size, newest = 0, self.db.execute("SELECT min(ifnull(max(id), 0), ?) FROM changes", (scope.below,)).fetchone()
        for row in self._within(
            scope, "path NOT IN (?, ?) AND changes.id > ?", [*names, newest[0] - 10 * _LATEST], _LATEST
        ):
            if (size := size + len(self._data(row.after))) > _LATEST_BYTES:
                break
            yield row, telling & self._keys(row.after)
        yield from self._written_elsewhere(telling, names, scope)

    def _written_elsewhere(self, telling: set[int], names: list[bytes], scope: Scope) -> Iterator[tuple[Row, set[int]]]:
        changes, all_born = self._recent
        for number, name, born in changes if not telling.isdisjoint(all_born) else ():
            if name not in names and (shared := telling.intersection(born)):
                yield from ((row, shared) for row in self._within(scope, "changes.id = ?", [number], 1))

    def _moved(self, row: Row, text: Text, stayed: Counter[int], scope: Scope) -> Known | None:
        """Another file's version. Committed work is expected from there only if that file had it until lately."""
        keys, lately = (
            self._keys(row.after),
            self._lately(scope.base(), row.path, _IN_TRANSIT if stayed or scope.whole else 2),
        )
        renamed = not stayed and 2 * len(keys.intersection(text.keys)) > len(keys) + 2
        if renamed and (
            lately or (row.started >= self._time(scope.base()) > 0 and not self.committed([row.call], scope))
        ):
            return self._own(row, 1, scope)  # under its former name
        known = self._known(row, 1, scope)
        if (
            text.weigh(text.rows_of[key][0] for key in (lately - stayed.keys()) & keys & text.rows_of.keys())
            >= DISTINCTIVE
        ):
            known = known._replace(doubted={})
        elif old := self.committed(known.doubted, scope):
            known = known._replace(origins={n: origin for n, origin in known.origins.items() if origin.call not in old})
        return known if (known := without_copies(known, stayed)).origins else None

    def _lately_in(self, commit: str, path: str, commits: int) -> set[int]:
        texts = set(self.repo.objects([f"{commit}~{back}:{path}" for back in range(commits)], history.FILE_LIMIT))
        return {key for data in texts for key in Text.of(data or b"").keys[1:-1]}

    def _own(self, row: Row, side: int, scope: Scope) -> Known:
        """A version of the same file."""
        known = self._known(row, side, scope)
        if scope.whole:
            expected = self.committed(known.doubted, scope)
            return known._replace(
                doubted={c: w for c, w in known.doubted.items() if c not in expected}, expected=expected
            )
        # What was edited here since the last commit comes from that commit, whatever work is in it.
        here = row.call not in known.doubted and not self._away(row, side, scope) and row.branch == self._branch
        return known._replace(doubted={}, later=True) if here and row.started >= self._time(scope.base()) else known

    def _known(self, row: Row, side: int, scope: Scope) -> Known:
        """Work that was committed, stashed or done in another worktree may no longer be what is being edited here."""
        origins, name = self._origins(row.id, side), row.after if side else row.before
        sizes = Counter(map(attrgetter("call"), origins.values()))
        if noted := self.index.lines_noted(sizes, row.path, but=[scope.commit]):
            withdrawn = [
                commit for branch in {self._branch, row.branch or self._branch} for commit in self._withdrawn(branch)
            ]
            noted = self.index.lines_noted(sizes, row.path, but=[scope.commit, *withdrawn]) if withdrawn else noted
        doubted = {call: commit for call, (lines, commit) in noted.items() if 2 * lines > sizes[call]}
        if sizes and self._away(row, side, scope):
            # The lines that a stash was made on top of did not go with it.
            text, stashes = self._text(name), self._stashed(row.path) if row.worktree == scope.worktree else ()
            stayed = {o.call for n, o in origins.items() if any(text.keys[n] in stash.base for stash in stashes)}
            doubted = dict.fromkeys(sizes.keys() - stayed, "") | doubted
        return Known(self._text(name), origins, doubted=doubted, elsewhere=partial(self._missing, row.path, scope))

    def _away(self, row: Row, side: int, scope: Scope) -> bool:
        """Whether a version is another worktree's, or has gone into a stash, perhaps with a few more changes."""
        if row.worktree != scope.worktree:
            return True
        keys = self._keys(row.after if side else row.before)
        return any(keys == stash.keys or not keys.isdisjoint(stash.added) for stash in self._stashed(row.path))

    def _missing(self, path: str, scope: Scope, commit: str) -> int:
        """How many agents' lines a commit has in its other files that are not in them now."""
        notes = (self.index.files(header.id) for header in self.index.headers([commit]).values())
        files = [(name, file) for each in notes for name, file in each.items() if name != path and file.prints]
        return sum(len(set(file.prints).difference(Text.of(scope.holds(name)).keys)) for name, file in files[:_LATEST])

    def committed(self, calls: Iterable[str], scope: Scope) -> set[str]:
        """Those of the calls that are in the history of the text that is asked about."""
        noted = self.index.commits_of(calls)
        base = scope.base() if noted else ""
        if unsure := {commit for each in noted.values() for commit in each if (base, commit) not in self._ancestors}:
            inside = history.ancestors(self.repo, unsure, base)
            self._ancestors |= {(base, commit): commit in inside for commit in unsure}
        return {call for call, commits in noted.items() if any(self._ancestors[base, each] for each in commits)}

    @cached_property
    def _branch(self) -> str:
        return tree.branch(self.repo)

    def _withdrawn_from(self, branch: str) -> list[str]:
        """The commits that a branch lately had and has no more, as after a reset. Their work is pending again."""
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        tips = self.repo.git("rev-list", "--walk-reflogs", "-n20", "--ignore-missing", ref, "--", ok=(0, 128)).split()
        return [commit.id for commit in history.log(self.repo, [*tips, "^" + ref, "^HEAD"], "-n200")] if tips else []

    @cached_property
    def _stashes(self) -> dict[str, list[tuple[str, str]]]:
        return history.stashed(self.repo)

    def _stashed_in(self, path: str) -> list[_Stash]:
        blobs = [blob for pair in self._stashes.get(path, [])[:_STASHES] for blob in pair]
        texts = [Text.of(data or b"") for data in self.repo.objects(blobs, history.FILE_LIMIT)]
        telling = [
            {key for key, line in zip(t.keys, t.lines, strict=True) if weight(line) >= DISTINCTIVE} for t in texts
        ]
        return [
            _Stash(set(texts[n].keys), telling[n] - telling[n - 1], telling[n - 1]) for n in range(1, len(texts), 2)
        ]
