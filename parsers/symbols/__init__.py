"""The definitions in a source file, so that an answer can name the function around a line and find one by name.

A warm `prov log` reads its symbols from a cache, so the parser is imported only when a file has to be parsed.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from parsers.symbols.languages import VARIABLE as VARIABLE
from parsers.symbols.languages import Symbol as Symbol
from parsers.symbols.languages import language_of

REVISION = 2  # part of a cache's key: raise it when the same text would give other symbols


def supported(path: str) -> bool:
    return language_of(path) is not None


def symbols(path: str, source: bytes) -> list[Symbol]:
    """The file's definitions in order, outer before inner; none if its language is not supported."""
    language = language_of(path)
    if not language:
        return []
    from parsers.symbols.walk import definitions

    return definitions(language, source)


def find(symbols: Sequence[Symbol], name: str) -> list[Symbol]:
    """The definitions with this qualified name or, failing that, those whose names end with it."""
    wanted = _dotted(name)
    found = [symbol for symbol in symbols if _dotted(symbol.name) == wanted]
    if not found:
        found = [symbol for symbol in symbols if _dotted(symbol.name).endswith("." + wanted)]
    # A type's name means the type itself, and `size` means the method sooner than the field behind it.
    preferred = [symbol for symbol in found if symbol.kind not in ("impl", VARIABLE)]
    return preferred or found


def enclosing(symbols: Sequence[Symbol], line: int) -> Symbol | None:
    """The innermost definition that holds the line."""
    around = [symbol for symbol in reversed(symbols) if symbol.start <= line <= symbol.end]
    return min(around, key=lambda symbol: symbol.end - symbol.start, default=None)


@lru_cache(maxsize=4096)
def _dotted(name: str) -> str:
    """`A::b` and `A#b` are both `A.b`."""
    parts = name.replace("::", ".").replace("#", ".").split(".")
    return ".".join(part for part in parts if part)
