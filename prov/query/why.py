"""The full answer to "why is this here?", as `prov log --json` prints it and the servers return it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from typing import Any, NamedTuple

from parsers import symbols
from parsers.events import digest
from parsers.symbols import Symbol
from prov.errors import ProvError
from prov.query import declared, links
from prov.query.engine import Engine, Line, Source

_EDITS_EXPLAINED = 20  # each costs a walk through history


class Target(NamedTuple):
    """`FILE`, `FILE:LINE`, `FILE:START-END` or `FILE::NAME`."""

    file: str
    lines: range | None = None
    symbol: str = ""

    @classmethod
    def parse(cls, text: str) -> Target:
        if os.path.lexists(text):
            return cls(text)
        if found := re.fullmatch(r"(.+?)::(.+)", text, re.S):
            return cls(found[1], symbol=found[2])
        if found := re.fullmatch(
            r"(.+?):(\d{1,9}(?:[-,]\+?\d{1,9})?)(?::\d*)?", text, re.S
        ):  # a compiler adds the column
            return cls(found[1], line_range(found[2]))
        return cls(text)


def line_range(text: str) -> range:
    """`42`, `40-45`, or as `git blame -L` takes it: `40,45` and `40,+6`."""
    found = re.fullmatch(r"(\d{1,9})(?:[-,](\+?)(\d{1,9}))?", text)
    first = int(found[1]) if found else 0
    last = first if not found or not found[3] else int(found[3]) + (first - 1 if found[2] else 0)
    if not 1 <= first <= last:
        raise ProvError(f"{text!r} is not a range of lines; give one such as 42 or 40-45, counting from 1")
    return range(first, last + 1)


def symbols_of(engine: Engine, source: Source) -> list[Symbol]:
    return _symbols(engine, source.path, source.data)()


@lru_cache(maxsize=4)  # for servers
def _symbols(engine: Engine, path: str, data: bytes) -> Callable[[], list[Symbol]]:
    """Start on a file's symbols. Parsing takes longer than a warm query, so it is cached, and done while git blames."""
    name = digest(data)
    rows = engine.index.cached("symbols", path, name) if symbols.supported(path) else []
    if rows is not None:
        known = list(map(Symbol._make, rows))
        return lambda: known
    from threading import Thread

    parsed: list[list[Symbol]] = []
    parsing = Thread(target=lambda: parsed.append(symbols.symbols(path, data)))
    parsing.start()

    @cache
    def finish() -> list[Symbol]:
        parsing.join()
        old = [("symbols", path, each, None, None) for each in engine.index.cached_commits("symbols", path)]
        engine.index.cache([*old[2:], ("symbols", path, name, None, list(map(tuple, parsed[0])))], None)
        return parsed[0]

    return finish


def definition(engine: Engine, source: Source, name: str) -> range:
    if not symbols.supported(source.path):
        raise ProvError(f"prov knows no symbols in files like {source.path}; give lines, as in {source.path}:10-20")
    known = symbols_of(engine, source)
    found = symbols.find(known, name)
    if len(found) == 1:
        return range(found[0].start, min(found[0].end, len(source.lines)) + 1)
    from difflib import get_close_matches

    close = get_close_matches(name, [symbol.name for symbol in known], 8, 0.4)
    candidates = found or [symbol for symbol in known if symbol.name in close] or known
    listed = ", ".join(f"{symbol.name} ({symbol.start}-{symbol.end})" for symbol in candidates[:12])
    problem = f"{name} is ambiguous in {source.path}" if found else f"{source.path} does not define {name}"
    raise ProvError(problem + (f"; give one of these names or ranges: {listed}" if listed else ", nor anything else"))


def why(
    engine: Engine, source: Source, numbers: Collection[int] | None, history: bool = False
) -> tuple[list[Line], dict[str, Any]]:
    """The lines, and their JSON. `history` adds every version of each line."""
    parsed = _symbols(engine, source.path, source.data)
    lines = engine.blame(source, numbers)
    rows, known = engine.as_json(lines), parsed()
    names: dict[int, str] = {}
    first, last = (lines[0].number, lines[-1].number) if lines else (0, 0)
    for symbol in sorted((s for s in known if s.start <= last and s.end >= first), key=lambda s: s.start - s.end):
        names |= dict.fromkeys(range(max(symbol.start, first), min(symbol.end, last) + 1), symbol.name)
    edits = _EDITS_EXPLAINED if numbers is not None else 0
    asked = [(line.commit, engine.words(line.origin.call)[0] if line.origin.by_agent else None) for line in lines]
    stories = links.stories(engine, set(asked))
    declarations = declared.of_lines(engine, lines)
    for line, row, each in zip(lines, rows, asked, strict=True):
        row |= {"symbol": names.get(line.number), **stories[each]}
        if line.status == "unknown":
            row["declared"] = declarations.get(line.number)
        if history or (line.origin.edited and edits):
            from prov.query import lineage

            if line.origin.edited:
                row["edit"], edits = lineage.edit(engine, line), edits - 1
            if history:
                row["history"] = lineage.as_json(engine, list(lineage.versions(engine, line)))
    return lines, {"path": source.path, "lines": rows}
