"""The texts that hooks have recorded, and the origins of their lines, with the caches that make them quick to read."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from functools import lru_cache
from math import inf
from typing import NamedTuple

from prov.match.text import Text
from prov.model import Origin
from prov.store import db as staging
from prov.store.traced_changes import StagedChange, TouchedKeys, Traced, TracedChanges, Window
from prov.tuning import MOST_OTHER_CHANGES

_CACHED_BYTES = 10 << 20


class Scope(NamedTuple):
    """Where a text stands, and which staged changes count as evidence for it."""

    worktree: str
    read_file: Callable[[str], bytes]  # the text that another file has at the same moment
    base: Callable[[], str]  # the commit that it builds on
    is_whole: bool = False  # all its lines are asked about, so those that are committed in `base` are expected
    commit: str = ""  # its own note does not make a change count as committed
    since: float = 0  # when the calls that count started
    until: float = inf
    below: float = inf  # their changes' ids


class Version(NamedTuple):
    """A file as it was just before or just after a change."""

    change: StagedChange
    is_after: bool

    @property
    def text_id(self) -> str:
        return self.change.after if self.is_after else self.change.before

    @property
    def label(self) -> str:
        return f"{self.change.path} {'after' if self.is_after else 'before'} recorded edit {self.change.id}"


class Records:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.changes = TracedChanges(db)
        self.unsaved: dict[int, Traced] = {}  # by the change's id
        self.first_untraced: float = inf  # changes that hooks add from this id on have no origins yet
        # Each takes a text's id.
        self.data = lru_cache(maxsize=16)(self._read)
        self.text = lru_cache(maxsize=16)(lambda text_id: Text.of(self.data(text_id)))
        self.keys = lru_cache(maxsize=64)(lambda text_id: frozenset(self.text(text_id).keys))
        self._cached_bytes = 0

    def _read(self, text_id: str) -> bytes:
        """The caches count their entries, so they are emptied before large ones fill the memory."""
        data = staging.get_text(self.changes.db, text_id) or b""
        self._cached_bytes += len(data)
        if self._cached_bytes > _CACHED_BYTES:
            self._cached_bytes = len(data)
            for each in (self.data, self.text, self.keys):
                each.cache_clear()
        return data

    def window(self, scope: Scope) -> Window:
        return Window(scope.worktree, scope.since, scope.until, min(scope.below, self.first_untraced))

    def origins(self, version: Version) -> dict[int, Origin]:
        if traced := self.unsaved.get(version.change.id):
            return traced.after if version.is_after else traced.before
        return self.changes.origins(version.change.id, version.is_after)

    def touched(self, change: StagedChange) -> TouchedKeys:
        if traced := self.unsaved.get(change.id):
            return traced.touched
        return self.changes.touched(change.id)

    def origins_in(self, path: str, text_id: str, scope: Scope) -> dict[int, Origin] | None:
        """The origins in a file's text, if a change recorded that very text."""
        change = self.changes.with_text(path, text_id, self.window(scope))
        return self.origins(Version(change, is_after=change.after == text_id)) if change else None

    def origins_before_rename(self, text_id: str, scope: Scope) -> dict[int, Origin] | None:
        """The origins in a text, if a change left that very text in a file which is gone."""
        if not self.data(text_id):
            return None
        change = self.changes.leaving_text(text_id, self.window(scope), MOST_OTHER_CHANGES)
        if change is None or scope.read_file(change.path):
            return None
        return self.origins(Version(change, is_after=True))

    def save(self) -> None:
        self.changes.save(self.unsaved.items())
        self.unsaved.clear()
