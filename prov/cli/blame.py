"""The screen of `prov blame`. `prov.__main__` may call it without click."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

from prov.cli import output
from prov.cli.output import paint
from prov.query.describe import Status
from prov.query.engine import Engine, Line, Source
from prov.query.target import Target, blame_range
from prov.query.wording import plain
from prov.reasons import titles
from prov.store.note import Turn

if TYPE_CHECKING:
    from prov.query.answers import BlameLineJson

_COLOURS = ("cyan", "yellow", "green", "magenta", "blue", "red")  # one for each turn, in rotation
_GUTTER_SHARE = 0.4  # of the screen's width, at most; the rest is the code's
_NARROWEST_LABEL = 10  # columns
_WIDEST_LABEL = 32
_TAB_SIZE = 4  # on a terminal, whose own tab stops count from the gutter's edge
_SAME_TURN = "│ "
_EDITED = f"({Status.EDITED})"
_UNCOMMITTED = "00000000"  # as in `git blame`


def show(place: str, ranges: Sequence[str] = (), rev: str | None = None, *, as_json: bool = False) -> None:
    """Print the lines that `place` and the `-L` ranges name, or the whole file."""
    target = Target.parse(place)
    engine, path = output.open_file(target.file)
    source = engine.source(path, rev)
    lines = engine.blame(source, _numbers(engine, source, target, ranges))
    if as_json:
        output.print_json({"path": source.path, "lines": _as_json(engine, lines)})
        return
    output.page(engine.repo, _screen(engine, lines))
    if advice := engine.fetch_advice(lines):
        output.warn(advice)


def _numbers(engine: Engine, source: Source, target: Target, ranges: Sequence[str]) -> list[int] | None:
    """The line numbers asked for, in order; None for the whole file."""
    asked = []
    for text in ranges:
        if text.startswith(":"):
            asked.append(_definition(engine, source, text.removeprefix(":")))
        else:
            asked.append(blame_range(text))
    if target.symbol:
        asked.append(_definition(engine, source, target.symbol))
    elif target.lines:
        asked.append(target.lines)
    if not asked:
        return None
    numbers: set[int] = set()
    for each in asked:
        # As in git, a range may end past the last line. One that starts there is kept, and `Engine.blame` refuses it.
        last = max(len(source.lines), each.start)
        numbers.update(range(each.start, min(each.stop, last + 1)))
    return sorted(numbers)


def _definition(engine: Engine, source: Source, name: str) -> range:
    from prov.query.definitions import definition  # a plain `prov blame` needs no symbols, and should start fast

    return definition(engine, source, name)


def _as_json(engine: Engine, lines: Sequence[Line]) -> list[BlameLineJson]:
    origins = {line.origin for line in lines}
    described = {origin: engine.describe_briefly(origin) for origin in origins if origin.by_agent}
    return [
        {
            "line": line.number,
            "text": line.text,
            "commit": line.commit,
            "status": line.status,
            "origin": described.get(line.origin),
        }
        for line in lines
    ]


def _screen(engine: Engine, lines: Sequence[Line]) -> Iterator[str]:
    digits = len(str(lines[-1].number)) if lines else 1
    room = _label_width(digits)
    on_terminal = sys.stdout.isatty()
    colours: dict[str, str] = {}
    for turn, group in groupby(lines, key=lambda line: engine.turn_of(line.origin)):
        run = list(group)
        if turn:
            colour = colours.setdefault(turn.id, _COLOURS[len(colours) % len(_COLOURS)])
            labels = _labels(run, turn, room)
        else:
            colour = "dim"
            labels = [f"({line.status})" for line in run]
        for line, label in zip(run, labels, strict=True):
            before, after = _gutter(line.commit, label, room, colour)
            text = line.text.expandtabs(_TAB_SIZE) if on_terminal else line.text
            yield f"{before}{line.number:{digits}}{after} {plain(text)}".rstrip()


def _label_width(digits: int) -> int:
    """What the gutter's share of the screen leaves, beside the commit and the number."""
    room = int(output.columns() * _GUTTER_SHARE) - len(f"{_UNCOMMITTED}  {0:{digits}}) ")
    return min(max(room, _NARROWEST_LABEL), _WIDEST_LABEL)


def _labels(run: Sequence[Line], turn: Turn, room: int) -> list[str]:
    """One for each of a turn's consecutive lines. The title runs down beside those that are not edited."""
    unedited = sum(line.status is Status.AGENT for line in run)
    title = _title(turn)
    if not unedited:
        return [f"{_EDITED} {title}", *[_EDITED] * (len(run) - 1)]
    rows = iter(_title_rows(title, room, unedited))
    return [next(rows, _SAME_TURN) if line.status is Status.AGENT else _EDITED for line in run]


@cache
def _title(turn: Turn) -> str:
    return plain(titles.title(turn) or f"({turn.agent or Status.AGENT})")


def _title_rows(title: str, room: int, most: int) -> list[str]:
    """The last has all that is left, so that it gets cut with a mark."""
    rows: list[str] = []
    rest = title
    while rest:
        indent = _SAME_TURN if rows else ""
        row = rest if len(rows) == most - 1 else output.first_row(rest, room - len(indent))
        rows.append(indent + row)
        rest = rest.removeprefix(row).lstrip()
    return rows


@lru_cache(maxsize=4096)  # most lines share theirs with many others
def _gutter(commit: str | None, label: str, room: int, colour: str) -> tuple[str, str]:
    """What stands before and after a line's number. The two are painted as one, with `#` in the number's place."""
    painted = paint(f"{output.short(commit or _UNCOMMITTED)} {output.pad(label, room)} #)", colour)
    before, _, after = painted.rpartition("#")
    return before, after
