"""Turns the edits that transcripts tell of into changes, in the order in which they were made.

A transcript often lacks the file around an edit. The last edit's text or one of git's versions then stands in for it.
"""

from __future__ import annotations

import json
import os
import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from prov.capture import changes
from prov.capture.shell import held_lines
from prov.git import history, working_tree
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.match.text import COMMON, DISTINCTIVE, key, runs, split, weight
from prov.store import db as staging

Part = tuple[int, bytes, bytes]
Change = tuple[bytes, bytes, Sequence[int] | None]  # before, after, and the only lines that the call earns
_BATCH = 50
_NEAREST = 3  # versions tried on each side of a call


class Told(NamedTuple):
    id: int
    call: str
    name: bytes
    before: str | None
    after: str | None
    rest: str
    time: float

    def details(self) -> tuple[list[Part], str]:
        """The parts that the edit replaced, and the text that its call says it writes."""
        rest = json.loads(self.rest)
        parts = [(line, old.encode(errors="replace"), new.encode(errors="replace")) for line, old, new in rest["parts"]]
        return parts, rest["said"]


class Versions:
    """What git has held of some files since a time."""

    def __init__(self, repo: Repo, paths: set[str], since: float) -> None:
        self.repo, self.paths, self.since = repo, paths, since
        self._blob = lru_cache(maxsize=16)(self._read)

    @cached_property
    def _commits(self) -> dict[str, list[tuple[int, str, str]]]:
        found: dict[str, list[tuple[int, str, str]]] = {}
        for _, time, path, old, new in history.touched(self.repo, self.since):
            if path in self.paths:
                found.setdefault(path, []).insert(0, (time, old, new))
        return {path: sorted(rows, key=lambda row: row[0]) for path, rows in found.items()}

    def _read(self, name: str) -> bytes:
        try:
            data = next(self.repo.objects([name], working_tree.FILE_LIMIT)) if name else None
        except GitError:
            data = None  # a partial clone that may not fetch
        return (data or b"").replace(b"\r\n", b"\n")

    def earlier(self, path: str, time: float, written: bytes) -> list[bytes]:
        """Latest first. Commit times are whole seconds: one of this second that has what was `written` is later."""
        rows = self._commits.get(path, [])
        at = bisect_right(rows, time, key=lambda row: row[0])
        for near in range(at - 1, -1, -1):
            if rows[near][0] + 1 <= time:
                break
            held = self._blob(rows[near][2])
            at = near if all(line.strip() in held for line in split(written)) else at
        names = [old for _, old, _ in rows[at : at + 1]] + [new for *_, new in reversed(rows[:at][-_NEAREST:])]
        return [self._blob(name) for name in dict.fromkeys(names or [f"HEAD:{path}"])]

    def later(self, path: str, time: float) -> Iterator[tuple[bytes, bytes]]:
        """The file before and after each of its next commits, and in HEAD and in the working tree.

        A commit of the same second may have come first, so it is tried last.
        """
        rows = self._commits.get(path, [])
        at = bisect_right(rows, time, key=lambda row: row[0])
        yield from ((self._blob(old), self._blob(new)) for _, old, new in rows[at : at + _NEAREST])
        yield self._blob(f"HEAD:{path}"), (working_tree.read(self.repo, path) or b"").replace(b"\r\n", b"\n")
        for committed, old, new in reversed(rows[:at][-_NEAREST:]):
            if committed + 1 > time:
                yield self._blob(old), self._blob(new)


def replay(repo: Repo, db: sqlite3.Connection) -> Iterator[tuple[int, int]]:
    """Empty `told` into `changes`, yielding how many edits are done, and of how many."""
    query = "SELECT told.rowid, path, started FROM told JOIN calls ON calls.id = call ORDER BY started, told.rowid"
    if not (waiting := db.execute(query).fetchall()):
        return
    paths = {os.fsdecode(name) for _, name, _ in waiting}
    real = [path for path in paths if os.path.realpath(full := os.path.join(repo.root, path)) == full]
    skipped = working_tree.ignored(repo, real)
    versions = Versions(repo, paths, waiting[0][2] - 86400)
    query = """SELECT told.rowid, call, path, before, after, rest, started
        FROM told JOIN calls ON calls.id = call WHERE told.rowid = ?"""
    deleted = "", b""  # a call moves a file by deleting it and then editing it under its new name
    for done, (number, name, _) in enumerate(waiting):
        row, change = Told(*db.execute(query, (number,)).fetchone()), None
        whole = bool(row.before and row.after) and not row.details()[1]
        if not whole and os.fsdecode(name) not in skipped:
            change = _change(db, row, versions, [deleted[1]] if deleted[0] == row.call else [])
        if change and not change[1]:
            deleted = row.call, change[0]
        packed = changes.Change(os.fsdecode(name), *change) if change else None
        with staging.begin(db):
            if packed:
                packed.save(db, row.call)
            elif whole and row.before != row.after and os.fsdecode(name) not in skipped:
                db.execute("REPLACE INTO changes (call, path, before, after) VALUES (?, ?, ?, ?)", row[1:5])
            db.execute("DELETE FROM told WHERE rowid = ?", (number,))
        if done % _BATCH == 0:
            yield done, len(waiting)
    staging.drop_unused_texts(db)  # such as those of ignored files


def _change(db: sqlite3.Connection, row: Told, versions: Versions, moved: list[bytes]) -> Change | None:
    path = os.fsdecode(row.name)
    parts, said = row.details()
    before, after = (name and staging.get_text(db, name) for name in (row.before, row.after))
    query = """SELECT after FROM changes JOIN calls ON calls.id = call WHERE path = ? AND started <= ?
        ORDER BY changes.id DESC LIMIT ?"""
    names = db.execute(query, (row.name, row.time, _NEAREST)).fetchall()
    last = [staging.get_text(db, name) or b"" for (name,) in names]
    earned = None
    if isinstance(after, bytes) and not isinstance(before, bytes):
        before, earned = _overwritten(after, [*last, *versions.earlier(path, row.time, after)])
    elif isinstance(after, bytes) and isinstance(before, bytes):
        pass
    elif parts:
        known = [before] if isinstance(before, bytes) else moved + last
        before, after = _edited(parts, known, versions, path, row.time)
    else:
        return _shell(said, last, versions.later(path, row.time)) if said else None
    if said and after:
        held = held_lines(before, after, said, named=True)
        earned = held if earned is None else sorted(set(held) & set(earned))
    return before, after, earned


def _keys(data: bytes) -> set[int]:
    return set(map(key, split(data)))


def _overwritten(after: bytes, candidates: list[bytes]) -> tuple[bytes, list[int] | None]:
    """The likeliest text under a whole-file write, and its new lines if another candidate had some of the rest."""
    keys, held = _keys(after), [_keys(each) for each in candidates]
    best = max(range(len(held)), key=lambda at: (len(keys & held[at]), bool(held[at])))
    old, lines = set().union(*held) - held[best], split(after)
    earned, new = [], True
    for number, line in enumerate(lines, 1):
        new = new if weight(line) < COMMON else key(line) not in old  # a common line goes with what precedes it
        earned += [number] * new
    return candidates[best], earned if len(earned) < len(lines) else None


def _edited(parts: list[Part], known: list[bytes], versions: Versions, path: str, time: float) -> tuple[bytes, bytes]:
    """Whole texts in which the parts fit, or else the parts alone."""
    written = b"\n".join(new for *_, new in parts)
    for ask_git in (False, True):
        for before in versions.earlier(path, time, written) if ask_git else known:
            if (after := applied(before, parts)) is not None:
                return before, after
    later, olds, news = [text for _, text in versions.later(path, time)], b"", b""
    for _, old, new in parts:  # a part may start and end inside a line, of which a later version has the rest
        start, _, end = next((text for text in later if new and text.count(new) == 1), b"").partition(new or b"\n")
        start, end = start.rpartition(b"\n")[2], b"" if new.endswith(b"\n") else end.partition(b"\n")[0] + b"\n"
        olds, news = olds + start + old + end, news + start + new + end
    return olds, news


def applied(text: bytes, parts: Iterable[Part]) -> bytes | None:
    """The text with each part replaced, at the place nearest to its line or else at the next. None if one is absent."""
    at = grown = 0
    for line, old, new in parts:
        if line:
            rest = text.split(b"\n", max(line - 1 + grown, 0))[-1]
            at = len(text) - len(rest)
        if old:
            places = [place for place in (text.find(old, at), text.rfind(old, 0, at + len(old))) if place >= 0]
            if not places:
                return None
            at = min(places, key=lambda place: abs(place - at)) if line else places[0]
        elif not line:
            at = len(text)
        text = text[:at] + new + text[at + len(old) :]
        at, grown = at + len(new), grown + new.count(b"\n") - old.count(b"\n")
    return text


def _shell(said: str, last: list[bytes], later: Iterable[tuple[bytes, bytes]]) -> Change | None:
    """The lines that a command holds and that turn up next in the file, as a text by themselves."""
    for old, new in later:
        lines, held = new.split(b"\n"), runs(held_lines(b"\n".join([old, *last]), new, said, named=True))
        if not (old and len(held) == 1):  # a common line may be anyone's
            held = [run for run in held if sum(weight(lines[number - 1]) for number in run) >= DISTINCTIVE]
        if held:
            return b"", b"".join(lines[number - 1] + b"\n" for run in held for number in run), None
    return None
