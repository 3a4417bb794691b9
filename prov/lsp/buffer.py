"""An editor's text of a file, as the bytes and line numbers that git would see."""

import os
import re
from codecs import BOM_UTF8
from urllib.parse import unquote_to_bytes, urlsplit

from prov.encoding import decode, encode
from prov.errors import ProvError
from prov.git.repo import FILE_LIMIT, Repo
from prov.query.engine import Engine
from prov.query.source import check_size

_NOT_ASCII = bytes(range(128, 256))


def locate(uri: str) -> tuple[Repo, str]:
    """The repository that holds a document, and the document's real, absolute path."""
    address = urlsplit(uri)
    path = os.path.realpath(os.fsdecode(unquote_to_bytes(address.path)))
    repo = Repo.holding(os.path.dirname(path)) if address.scheme == "file" else None
    if not repo or ".git" in path.removeprefix(repo.root).split("/"):
        raise ProvError(f"{uri} is not in a git working tree")
    return repo, path


class Buffer:
    """The editor counts rows from 0, and also ends one at a lone CR. Git counts lines from 1, and does not."""

    def __init__(self, engine: Engine, path: str, text: str) -> None:
        data = encode(text)
        check_size(path, len(data))
        self.engine = engine
        self._text = text
        self.source = engine.source(os.path.relpath(path, engine.repo.root), buffer=_as_saved(data, path))
        has_lone_cr = b"\r" in data and re.search(rb"\r(?!\n)", data)
        self._row_endings: list[bytes] = re.findall(rb"\r?\n|\r", data) if has_lone_cr else []

    def rows(self) -> list[str]:
        """As the editor has them."""
        return re.split(r"\r?\n|\r", self._text)

    def number(self, row: int) -> int:
        """Git's number for the editor's row."""
        return row + 1 - self._row_endings[:row].count(b"\r")

    def row(self, number: int) -> int:
        """The editor's row on which git's line starts."""
        if not self._row_endings:
            return number - 1
        later_starts = [row for row, ending in enumerate(self._row_endings, 1) if ending != b"\r"]
        return [0, *later_starts][number - 1]


def _as_saved(data: bytes, path: str) -> bytes:
    """The editor has dropped a byte order mark, or decoded the file. Neither is an edit, so the bytes are put back."""
    if not os.path.isfile(path) or os.path.getsize(path) > FILE_LIMIT:
        return data
    with open(path, "rb") as file:
        saved = file.read()
    if saved.startswith(BOM_UTF8):
        return BOM_UTF8 + data.removeprefix(BOM_UTF8)
    if _is_utf8(saved):
        return data
    if _ascii_part(data).rstrip() == _ascii_part(saved).rstrip():
        return saved
    return _with_saved_lines(data, saved)


def _with_saved_lines(data: bytes, saved: bytes) -> bytes:
    """The file's encoding is not known, so a line counts as unchanged if its ASCII characters are."""
    saved_lines = {_ascii_part(line): line for line in saved.split(b"\n") if not line.isascii()}
    lines = []
    for line in data.split(b"\n"):
        lines.append(line if line.isascii() else saved_lines.get(_ascii_part(line), line))
    return b"\n".join(lines)


def _is_utf8(data: bytes) -> bool:
    return data.isascii() or encode(decode(data)) == data


def _ascii_part(data: bytes) -> bytes:
    return data.translate(None, delete=_NOT_ASCII)
