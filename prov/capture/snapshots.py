"""Copies files before a call, for `store.snapshots`. A command copies only what has changed since the last one."""

from __future__ import annotations

import time

from prov.git import working_tree
from prov.store import db as staging
from prov.store.snapshots import FileList

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from prov.git.repo import Repo
    from prov.git.working_tree import Signature

_PIECE = 256 << 10  # bytes; a file that grows shares all but its last piece with its earlier copy
_LEAST_FILES = 1000  # one snapshot reads this many, however slow the machine,
_SECONDS = 1.0  # and then goes on for this long in all


def copy_files(repo: Repo, paths: list[str], earlier: FileList, call_text: str) -> tuple[FileList, dict[str, bytes]]:
    """The files as they are now, and by id the packed pieces of text that the `earlier` snapshot lacks.

    If they are too many, those that `call_text` names are copied first, and then those that changed last.
    """
    files = FileList({})
    unread: dict[str, Signature] = {}
    for path in paths:
        signature = working_tree.signature(repo, path)
        piece_ids = earlier.piece_ids(path) if earlier.unchanged(path, signature) else ""
        files.set(path, signature, piece_ids)
        if not piece_ids:
            unread[path] = signature

    def priority(path: str) -> tuple[bool, int]:
        return path.rpartition("/")[2] in call_text, unread[path].changed_ns

    pieces: dict[str, bytes] = {}
    room = working_tree.READ_LIMIT
    queue = sorted(unread, key=priority, reverse=True)
    deadline = time.monotonic() + _SECONDS
    for count, path in enumerate(queue):
        if room <= 0 or (count >= _LEAST_FILES and time.monotonic() > deadline):
            break
        data = working_tree.read(repo, path)
        if data is not None:
            room -= len(data)
            files.set(path, unread[path], _pack(data, earlier.piece_ids(path), pieces))
    return files, pieces


def _pack(data: bytes, stored_ids: str, pieces: dict[str, bytes]) -> str:
    """Add to `pieces` those of a text that are not stored already, and return the ids of all."""
    piece_ids = []
    for piece in _split(data):
        piece_id = staging.text_id(piece)
        piece_ids.append(piece_id)
        if piece_id not in stored_ids and piece_id not in pieces:
            pieces[piece_id] = staging.pack_text(piece)
    return " ".join(piece_ids)


def _split(data: bytes) -> Iterator[bytes]:
    """A text in pieces of whole lines. An empty text has one."""
    start = 0
    while (line_end := data.find(b"\n", start + _PIECE)) >= 0:
        yield data[start : line_end + 1]
        start = line_end + 1
    yield data[start:]
