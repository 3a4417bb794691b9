"""The language server: a hover for each line, a code lens for each symbol, and a hint where a turn's lines start."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from itertools import groupby

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from parsers import run_by_agent
from parsers.symbols import VARIABLE, Symbol
from prov.errors import ProvError
from prov.lsp import text
from prov.lsp.buffer import Buffer, locate
from prov.query.definitions import symbols_of
from prov.query.engine import Line
from prov.query.engine_cache import Engines

SHOW = "prov.why"

# Whole texts, since pygls applies a partial change to the wrong line in a file that holds a form feed.
server = LanguageServer("prov", version("git-prov"), types.TextDocumentSyncKind.Full)
_engines = Engines(shared=run_by_agent())
_UNANSWERED = (ProvError, OSError, sqlite3.Error)  # an editor asks all the time, so these go to its log, not its screen
_log = logging.getLogger("prov")


def _open(uri: str) -> Buffer:
    repo, path = locate(uri)
    return Buffer(_engines.of(repo), path, server.workspace.get_text_document(uri).source)


def _hover_text(uri: str, row: int, *, markdown: bool) -> str | None:
    try:
        buffer = _open(uri)
        number = buffer.number(row)
        if number > len(buffer.source.lines):
            return None
        [line] = buffer.engine.blame(buffer.source, [number])
        return text.hover(buffer.engine, buffer.source, line, markdown=markdown)
    except _UNANSWERED as error:
        _log.warning("%s", error)
        return None


def _takes_markdown() -> bool:
    """An editor that names no format is assumed to."""
    documents = server.client_capabilities.text_document
    if not documents or not documents.hover or not documents.hover.content_format:
        return True
    return types.MarkupKind.Markdown in documents.hover.content_format


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    markdown = _takes_markdown()
    words = _hover_text(params.text_document.uri, params.position.line, markdown=markdown)
    if words is None:
        return None
    kind = types.MarkupKind.Markdown if markdown else types.MarkupKind.PlainText
    return types.Hover(types.MarkupContent(kind, words))


@server.feature(types.TEXT_DOCUMENT_CODE_LENS)
def code_lens(params: types.CodeLensParams) -> list[types.CodeLens]:
    """Variables get none, and nor does a symbol in which no agent has a line."""
    uri = params.text_document.uri
    try:
        buffer = _open(uri)
        symbols = [each for each in symbols_of(buffer.engine, buffer.source) if each.kind != VARIABLE]
        lines = buffer.engine.blame(buffer.source) if symbols else []
    except _UNANSWERED as error:
        _log.warning("%s", error)
        return []
    lenses = [_lens(uri, buffer, symbol, lines) for symbol in symbols]
    return [lens for lens in lenses if lens]


def _lens(uri: str, buffer: Buffer, symbol: Symbol, lines: Sequence[Line]) -> types.CodeLens | None:
    """It names the turn that wrote most of the symbol, and a click shows that turn's first line."""
    code = [line for line in lines[symbol.start - 1 : symbol.end] if line.text.strip()]
    by_agents = [line for line in code if line.origin.by_agent]
    if not by_agents:
        return None
    turns = [buffer.engine.turn(line.origin.call).id for line in by_agents]
    [(main_turn, _)] = Counter(turns).most_common(1)
    first = by_agents[turns.index(main_turn)]
    title = text.lens(buffer.engine, first, code, other_turns=len(set(turns)) - 1)
    command = types.Command(title=title, command=SHOW, arguments=[uri, buffer.row(first.number)])
    start = types.Position(buffer.row(symbol.start), 0)
    return types.CodeLens(types.Range(start, start), command)


@server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
def inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint]:
    """A turn's title, at the end of the first line of each run that it wrote. Blank lines do not end a run."""
    uri = params.text_document.uri
    try:
        buffer = _open(uri)
        lines = buffer.engine.blame(buffer.source)
    except _UNANSWERED as error:
        _log.warning("%s", error)
        return []
    rows = buffer.rows()
    hints = []
    code = (line for line in lines if line.text.strip())
    for turn, (first, *_) in groupby(code, lambda line: _turn_id(buffer, line)):
        row = buffer.row(first.number)
        if turn and params.range.start.line <= row <= params.range.end.line:
            end = types.Position(row, server.workspace.position_codec.client_num_units(rows[row]))
            hints.append(types.InlayHint(end, text.title(buffer.engine, first), padding_left=True))
    return hints


def _turn_id(buffer: Buffer, line: Line) -> str | None:
    turn = buffer.engine.turn_of(line.origin)
    return turn.id if turn else None


@server.command(SHOW)
def show(uri: str, row: int) -> None:
    """What a click on a lens does."""
    if words := _hover_text(uri, row, markdown=False):
        server.window_show_message(types.ShowMessageParams(types.MessageType.Info, words))
