"""The user's own markers, kept outside any repository, since one conversation can write in several.

Each line of the file is a marker's fields. A repository obeys those of the conversations that it has recorded.
"""

from __future__ import annotations

import os

from parsers import jsonl
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from prov.store.markers import Marker, Markers

_FIELDS = ("turn", "kind", "session", "time", "revision")


def _path() -> str:
    return os.path.join(state.user_folder(), "markers")


def add(markers: Iterable[tuple[str, str, str, float, int]]) -> None:
    """Append markers. A hook passes their fields as a plain tuple, since `store.markers` is slow to load."""
    rows = [jsonl.dumps({"markers": [dict(zip(_FIELDS, marker, strict=True))]}) for marker in markers]
    if not rows:
        return
    os.makedirs(state.user_folder(), 0o700, exist_ok=True)
    with open(_path(), "ab", buffering=0, opener=state.private) as file:
        file.write("".join(f"\n{row}" for row in rows).encode())  # a line that a kill cut short spoils no other


def size() -> int:
    """It grows with each new marker."""
    return os.path.getsize(_path()) if os.path.exists(_path()) else 0


def read() -> Markers:
    """All the markers, without those of damaged lines."""
    from prov.store.markers import Markers  # too slow for hooks, which only `add`
    from prov.store.note import BadNote

    if not size():
        return Markers()
    found: list[Marker] = []
    with open(_path(), "rb") as file:
        for line in file:
            try:
                found += Markers.decode(line).all.values()
            except BadNote:
                continue
    return Markers(found)
