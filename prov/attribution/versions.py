"""Finds the recorded versions of a file that can explain a text, and says how far each can be trusted.

Evidence is found by content, so it follows the text through stashes, resets and worktrees. What git has made of it
since only sets how much of it must be there.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

from prov.attribution.git_state import Standing
from prov.attribution.inherit import Claim, Offer, inherit, unlike, useful, without_copies
from prov.attribution.survival import Known
from prov.match.text import COMMON, DISTINCTIVE, Text
from prov.model import ALTERED, Origin
from prov.store import db as staging
from prov.store.index import Index
from prov.store.note import unpack

Origins = dict[int, Origin]
_VERSIONS = 400  # of one file
_EXCERPTS = 20_000  # older changes that hold only a stretch of it, which no later version repeats
_CACHED_BYTES = 10 << 20
_OTHER_CHANGES = 2000  # searched for a call's own lines, which may have moved to another file
_LATEST, _LATEST_BYTES = 30, 1 << 20  # and those searched for any line
_IN_TRANSIT = 4  # commits that may pass while code is on its way to another file; 2 if its own is gone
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


class Versions:
    def __init__(self, db: sqlite3.Connection, index: Index) -> None:
        self.db, self.index, self.repo = db, index, index.repo
        self._data = lru_cache(maxsize=16)(self._read)
        self._text = lru_cache(maxsize=16)(lambda name: Text.of(self._data(name)))
        self._keys = lru_cache(maxsize=64)(lambda name: frozenset(self._text(name).keys))
        self._cached_bytes = 0
        self.standing = Standing(index)
        self._untraced = float("inf")  # changes that hooks add from this id on have no origins yet
        self._unsaved: dict[int, tuple[Origins, Origins, bytes, bytes]] = {}

    def _read(self, name: str) -> bytes:
        """A stored text. The caches count their entries, so they are emptied before large ones fill the memory."""
        data = staging.get_text(self.db, name) or b""
        self._cached_bytes += len(data)
        if self._cached_bytes > _CACHED_BYTES:
            self._cached_bytes = len(data)
            for each in (self._data, self._text, self._keys):
                each.cache_clear()
        return data

    def _rows(self, where: str, *values: object) -> list[Row]:
        return [Row(*row) for row in self.db.execute(f"SELECT {_COLUMNS} WHERE {where}", values)]

    def _origins(self, number: int, side: int) -> Origins:
        """Those of a change's text before (0) or after (1); none if it has not been traced."""
        if number in self._unsaved:
            return self._unsaved[number][:2][side]
        row = self.db.execute("SELECT traced FROM changes WHERE id = ?", (number,)).fetchone()
        runs = json.loads(row[0])[side] if row and row[0] else ()
        origins: Origins = {}
        for start, size, each in runs:
            origins |= dict.fromkeys(range(start, start + size), Origin.from_json(each))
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
        if len(rows) == _VERSIONS and scope.below == float("inf"):
            older = self._within(scope, "path IN (?, ?) AND excerpt", names, _EXCERPTS)
            rows = list(dict.fromkeys(rows + older))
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
        size, [newest] = 0, self.db.execute("SELECT min(ifnull(max(id), 0), ?) FROM changes", (scope.below,)).fetchone()
        where = "path NOT IN (?, ?) AND changes.id > ?"
        for row in self._within(scope, where, [*names, newest - 10 * _LATEST], _LATEST):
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
        keys, standing, base = self._keys(row.after), self.standing, scope.base()
        shared = keys.intersection(text.keys)
        lately = standing.lately(base, row.path, _IN_TRANSIT if stayed or scope.whole else 2)
        if not stayed and 2 * len(shared) > len(keys) + 2:
            pending = row.started >= standing.time(base) > 0 and not standing.committed([row.call], scope.base)
            if lately or pending:
                return self._own(row, 1, scope)  # under its former name
        known = self._known(row, 1, scope)
        if text.weigh(text.rows_of[key][0] for key in shared & lately - stayed.keys()) >= DISTINCTIVE:
            known = known._replace(doubted={})
        elif old := standing.committed(known.doubted, scope.base):
            known = known._replace(origins={n: origin for n, origin in known.origins.items() if origin.call not in old})
        return known if (known := without_copies(known, stayed)).origins else None

    def _own(self, row: Row, side: int, scope: Scope) -> Known:
        """A version of the same file."""
        known, standing = self._known(row, side, scope), self.standing
        if scope.whole:
            expected = standing.committed(known.doubted, scope.base)
            doubted = {call: work for call, work in known.doubted.items() if call not in expected}
            return known._replace(doubted=doubted, expected=expected)
        # What was edited here since the last commit comes from that commit, whatever work is in it.
        here = row.call not in known.doubted and not self._away(row, side, scope) and row.branch == standing.branch
        return known._replace(doubted={}, later=True) if here and row.started >= standing.time(scope.base()) else known

    def _known(self, row: Row, side: int, scope: Scope) -> Known:
        """Work that was committed, stashed or done in another worktree may no longer be what is being edited here."""
        origins, text = self._origins(row.id, side), self._text(row.after if side else row.before)
        sizes = Counter(map(attrgetter("call"), origins.values()))
        noted = self.standing.noted(sizes, row.path, row.branch, but=scope.commit)
        doubted = {call: commit for call, (lines, commit) in noted.items() if 2 * lines > sizes[call]}
        if sizes and self._away(row, side, scope):
            # The lines that a stash was made on top of did not go with it.
            stashes = self.standing.stashes(row.path) if row.worktree == scope.worktree else ()
            stayed = {o.call for n, o in origins.items() if any(text.keys[n] in stash.base for stash in stashes)}
            doubted = dict.fromkeys(sizes.keys() - stayed, "") | doubted
        return Known(text, origins, doubted=doubted, elsewhere=partial(self._missing, row.path, scope))

    def _away(self, row: Row, side: int, scope: Scope) -> bool:
        """Whether a version is another worktree's, or has gone into a stash, perhaps with a few more changes."""
        if row.worktree != scope.worktree:
            return True
        keys = self._keys(row.after if side else row.before)
        return any(keys == each.keys or not keys.isdisjoint(each.added) for each in self.standing.stashes(row.path))

    def _missing(self, path: str, scope: Scope, commit: str) -> int:
        """How many agents' lines a commit has in its other files that are not in them now."""
        notes = (self.index.files(header.id) for header in self.index.headers([commit]).values())
        files = [(name, file) for each in notes for name, file in each.items() if name != path and file.prints]
        return sum(len(set(file.prints).difference(Text.of(scope.holds(name)).keys)) for name, file in files[:_LATEST])
