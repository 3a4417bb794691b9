"""The functions, classes and other symbols that a file defines.

Parsing takes longer than a whole warm query. So its result is cached, it runs while git blames, and what only a parse
or an error needs is imported late.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache

from parsers import symbols
from parsers.events import digest
from parsers.symbols import Symbol
from prov.errors import NotFound, ProvError
from prov.query.engine import Engine, Source

_CACHE_KIND = "symbols"
_OLDER_TEXTS_KEPT = 2  # in the cache, for each file; enough to switch between a commit and the working tree
_CLOSE_NAMES = 8
_CLOSE_ENOUGH = 0.4  # below difflib's own 0.6, since a name may be given without its class
_NAMES_LISTED = 12


class Parse:
    """A file's symbols. Unless they are cached, a thread starts on them at once, and `result` waits for it."""

    def __init__(self, engine: Engine, path: str, data: bytes) -> None:
        self._engine = engine
        self._path = path
        self._data = data
        self._cache_key = f"{digest(data)}-{symbols.REVISION}"
        self._parsed: list[Symbol]
        self._thread = None
        rows = engine.index.cached(_CACHE_KIND, path, self._cache_key) if symbols.supported(path) else []
        if rows is not None:
            self._parsed = [Symbol(*row) for row in rows]
            return
        from threading import Thread

        self._thread = Thread(target=self._parse)
        self._thread.start()

    def _parse(self) -> None:
        self._parsed = symbols.symbols(self._path, self._data)

    @cached_property
    def result(self) -> list[Symbol]:
        if self._thread:
            self._thread.join()
            self._save()
        return self._parsed

    def _save(self) -> None:
        index = self._engine.index
        outdated = index.cached_commits(_CACHE_KIND, self._path)[_OLDER_TEXTS_KEPT:]
        dropped = [(_CACHE_KIND, self._path, name, None, None) for name in outdated]
        index.cache([*dropped, (_CACHE_KIND, self._path, self._cache_key, None, self._parsed)], None)


_recent_parse = lru_cache(maxsize=4)(Parse)  # for servers


def start_parse(engine: Engine, source: Source) -> Parse:
    return _recent_parse(engine, source.path, source.data)


def symbols_of(engine: Engine, source: Source) -> list[Symbol]:
    return start_parse(engine, source).result


def innermost_names(defined: Sequence[Symbol], first: int, last: int) -> dict[int, str]:
    """For each line from `first` to `last` that lies in a symbol, the name of the smallest one around it."""
    overlapping = [symbol for symbol in defined if symbol.start <= last and symbol.end >= first]
    overlapping.sort(key=lambda symbol: symbol.end - symbol.start, reverse=True)
    names: dict[int, str] = {}
    for symbol in overlapping:
        numbers = range(max(symbol.start, first), min(symbol.end, last) + 1)
        names |= dict.fromkeys(numbers, symbol.name)
    return names


def definition(engine: Engine, source: Source, name: str) -> range:
    """The lines that define `name`. Unless exactly one symbol has it, the error lists some to choose from."""
    if not symbols.supported(source.path):
        raise ProvError(f"prov knows no symbols in files like {source.path}; give lines, as in {source.path}:10-20")
    defined = symbols_of(engine, source)
    matches = symbols.find(defined, name)
    if len(matches) == 1:
        [symbol] = matches
        return range(symbol.start, min(symbol.end, len(source.lines)) + 1)
    if matches:
        raise ProvError(f"{name} is ambiguous in {source.path}; {_choices(matches)}")
    if not defined:
        raise NotFound(f"{source.path} does not define {name}, nor anything else")
    raise NotFound(f"{source.path} does not define {name}; {_choices(_similar(defined, name) or defined)}")


def _similar(defined: Sequence[Symbol], name: str) -> list[Symbol]:
    from difflib import get_close_matches

    close = get_close_matches(name, [symbol.name for symbol in defined], _CLOSE_NAMES, _CLOSE_ENOUGH)
    return [symbol for symbol in defined if symbol.name in close]


def _choices(candidates: Sequence[Symbol]) -> str:
    listed = ", ".join(f"{symbol.name} ({symbol.start}-{symbol.end})" for symbol in candidates[:_NAMES_LISTED])
    return f"give one of these names or ranges: {listed}"
