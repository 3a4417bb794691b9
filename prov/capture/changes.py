"""One file's text before and after a call, on its way into `prov.db`."""

from __future__ import annotations

import os

from prov.git import working_tree
from prov.store import db as staging

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Sequence

_LARGE = 256 << 10  # bytes; few files that people write are larger, and many logs and build products are
_LARGE_LOG = 16 << 10
_CONTEXT = 50  # lines kept on each side of a change to such a file, by which it is found again


class Change:
    """Hashes and packs its texts when it is made, so that `save` holds no other hook up.

    `earned` are the only lines of `after` that the call earns; None for all that differ.
    """

    def __init__(
        self, path: str, before: bytes, after: bytes, earned: Sequence[int] | None = None, excerpt: bool = False
    ) -> None:
        self._path = os.fsencode(path)
        self._earned = None if earned is None else " ".join(map(str, earned))
        self._excerpt = excerpt
        self._texts: dict[str, bytes] = {}  # by id, the earlier one first; empty if there is no change of text
        names = staging.text_id(before), staging.text_id(after)
        if working_tree.is_text(before) and working_tree.is_text(after) and names[0] != names[1]:
            self._texts = {names[0]: staging.pack_text(before), names[1]: staging.pack_text(after)}

    @classmethod
    def of_command(cls, path: str, before: bytes, after: bytes, earned: Sequence[int] | None, named: bool) -> Change:
        """Of a large file, only the changed stretch: a log may grow during every command, and be traced for each.

        A file that only grows, and is not `named` by the command, is taken for a log at a smaller size.
        """
        large = _LARGE_LOG if not named and after.startswith(before) else _LARGE
        if min(len(before), len(after)) < large or not (working_tree.is_text(before) and working_tree.is_text(after)):
            return cls(path, before, after, earned)
        old = before.replace(b"\r\n", b"\n").split(b"\n")
        new = after.replace(b"\r\n", b"\n").split(b"\n")
        same_start = _alike(old, new)
        same_end = _alike(old[same_start:][::-1], new[same_start:][::-1])
        skipped = max(same_start - _CONTEXT, 0)
        cut = max(same_end - _CONTEXT, 0)
        if not skipped and not cut:
            return cls(path, before, after, earned)
        if earned is not None:
            earned = [number - skipped for number in earned if skipped < number <= len(new) - cut]
        ending = b"\n" if cut else b""
        before = b"\n".join(old[skipped : len(old) - cut]) + ending
        after = b"\n".join(new[skipped : len(new) - cut]) + ending
        return cls(path, before, after, earned, excerpt=True)

    def is_saved(self, db: sqlite3.Connection, call: str) -> bool:
        query = "SELECT 1 FROM changes WHERE call = ? AND path = ? AND before = ? AND after = ?"
        return not self._texts or bool(db.execute(query, (call, self._path, *self._texts)).fetchone())

    def save(self, db: sqlite3.Connection, call: str) -> None:
        if not self._texts:
            return
        db.executemany("INSERT OR IGNORE INTO texts (id, data) VALUES (?, ?)", self._texts.items())
        query = "REPLACE INTO changes (call, path, before, after, earned, excerpt) VALUES (?, ?, ?, ?, ?, ?)"
        db.execute(query, (call, self._path, *self._texts, self._earned, self._excerpt))


def _alike(old: list[bytes], new: list[bytes]) -> int:
    """How many lines are equal from the start."""
    for count, (one, other) in enumerate(zip(old, new, strict=False)):
        if one != other:
            return count
    return min(len(old), len(new))
