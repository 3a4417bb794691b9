"""The language server: a hover for each line that an agent wrote, and a code lens for each symbol."""

import logging
import os
import re
import sqlite3
from codecs import BOM_UTF8
from collections import Counter
from importlib.metadata import version
from urllib.parse import unquote_to_bytes, urlsplit

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from parsers.symbols import VARIABLE
from prov.errors import ProvError
from prov.git.history import FILE_LIMIT
from prov.git.repo import Repo
from prov.lsp import text
from prov.query import declared
from prov.query.definitions import symbols_of
from prov.query.engine import Engine, Line, Source, run_by_agent
from prov.query.engine_cache import Engines

SHOW = "prov.why"
_NOT_ASCII = bytes(range(128, 256))

# Whole texts, since pygls applies a partial change to the wrong line in a file that holds a form feed.
server = LanguageServer("prov", version("git-prov"), types.TextDocumentSyncKind.Full)
_engines = Engines(shared=run_by_agent())
_UNANSWERED = (ProvError, OSError, sqlite3.Error)  # an editor asks all the time, so these go to its log, not its screen
_log = logging.getLogger("prov")


class Buffer:
    """An editor's text of a file. The editor also ends a line at a lone CR, and git does not."""

    def __init__(self, uri: str) -> None:
        address = urlsplit(uri)
        path = os.path.realpath(os.fsdecode(unquote_to_bytes(address.path)))
        repo = Repo.holding(os.path.dirname(path)) if address.scheme == "file" else None
        if not repo or ".git" in path[len(repo.root) :].split("/"):
            raise ProvError(f"{uri} is not in a git working tree")
        self.engine: Engine = _engines.of(repo)
        data = server.workspace.get_text_document(uri).source.encode(errors="replace")
        if len(data) > FILE_LIMIT:
            raise ProvError(f"{path} is over {FILE_LIMIT >> 20} MB, the most that prov traces")
        self.source: Source = self.engine.source(os.path.relpath(path, repo.root), buffer=_as_saved(data, path))
        self._lone = b"\r" in data and re.search(rb"\r(?!\n)", data) is not None
        self._ends = re.findall(rb"\r?\n|\r", data) if self._lone else []

    def number(self, row: int) -> int:
        """Git's number for the editor's line."""
        return row + 1 - self._ends[:row].count(b"\r")

    def row(self, number: int) -> int:
        starts = [0, *(row for row, end in enumerate(self._ends, 1) if end != b"\r")]
        return starts[number - 1] if self._lone else number - 1


def _as_saved(data: bytes, path: str) -> bytes:
    """The editor has dropped a byte order mark, or decoded the file. Neither is an edit, so the bytes are put back."""
    if not os.path.isfile(path) or os.path.getsize(path) > FILE_LIMIT:
        return data
    with open(path, "rb") as file:
        saved = file.read()
    if saved.startswith(BOM_UTF8):
        return BOM_UTF8 + data.removeprefix(BOM_UTF8)
    if saved.isascii() or saved.decode(errors="replace").encode() == saved:
        return data
    if data.translate(None, _NOT_ASCII).rstrip() == saved.translate(None, _NOT_ASCII).rstrip():
        return saved
    known = {line.translate(None, _NOT_ASCII): line for line in saved.split(b"\n") if not line.isascii()}
    lines = data.split(b"\n")
    return b"\n".join(line if line.isascii() else known.get(line.translate(None, _NOT_ASCII), line) for line in lines)


def _line(uri: str, row: int) -> tuple[Engine, Line] | None:
    """The line, if an agent wrote it or its commit declares one."""
    try:
        buffer = Buffer(uri)
        if (number := buffer.number(row)) > len(buffer.source.lines):
            return None
        [line] = buffer.engine.blame(buffer.source, [number])
    except _UNANSWERED as error:
        _log.warning("%s", error)
        return None
    return (buffer.engine, line) if line.origin.by_agent or declared.of_lines(buffer.engine, [line]) else None


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    if not (found := _line(params.text_document.uri, params.position.line)):
        return None
    asked = (documents := server.client_capabilities.text_document) and documents.hover
    rich = not (asked and asked.content_format) or types.MarkupKind.Markdown in asked.content_format
    kind = types.MarkupKind.Markdown if rich else types.MarkupKind.PlainText
    return types.Hover(types.MarkupContent(kind, text.hover(*found, markdown=rich)))


@server.feature(types.TEXT_DOCUMENT_CODE_LENS)
def code_lens(params: types.CodeLensParams) -> list[types.CodeLens]:
    """Variables get none, and nor does a symbol in which no agent has a line."""
    try:
        buffer = Buffer(uri := params.text_document.uri)
        symbols = [each for each in symbols_of(buffer.engine, buffer.source) if each.kind != VARIABLE]
        lines = buffer.engine.blame(buffer.source) if symbols else []
    except _UNANSWERED as error:
        _log.warning("%s", error)
        return []
    lenses = []
    for symbol in symbols:
        code = [line for line in lines[symbol.start - 1 : symbol.end] if line.text.strip()]
        turns = {line: buffer.engine.words(line.origin.call)[0].id for line in code if line.origin.by_agent}
        if turns:
            [(main, _)] = Counter(turns.values()).most_common(1)
            first = next(line for line, turn in turns.items() if turn == main)
            title = text.lens(buffer.engine, first, code, len(set(turns.values())) - 1)
            start = types.Position(buffer.row(symbol.start), 0)
            command = types.Command(title=title, command=SHOW, arguments=[uri, buffer.row(first.number)])
            lenses.append(types.CodeLens(types.Range(start, start), command))
    return lenses


@server.command(SHOW)
def show(uri: str, row: int) -> None:
    """What a click on a lens does."""
    if found := _line(uri, row):
        server.window_show_message(types.ShowMessageParams(types.MessageType.Info, text.hover(*found, markdown=False)))
