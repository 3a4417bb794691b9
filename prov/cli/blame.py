"""The screen of `prov blame`. `prov.__main__` may call it without click."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from prov.cli import output
from prov.cli.output import paint
from prov.query.describe import Status
from prov.query.engine import Engine, Line, Source
from prov.query.target import Target, blame_range
from prov.query.wording import clip, plain

if TYPE_CHECKING:
    from prov.query.answers import BlameLineJson

_COLOURS = ("cyan", "yellow", "green", "magenta", "blue", "red")  # one for each turn, in rotation
_LABEL_WIDTH = 22
_SAME_TURN = "│"
_UNCOMMITTED = "00000000"  # as in `git blame`


def show(place: str, ranges: Sequence[str] = (), rev: str | None = None, *, as_json: bool = False) -> None:
    """Print the lines that `place` and the `-L` ranges name, or the whole file."""
    target = Target.parse(place)
    engine, path = output.open_file(target.file)
    source = engine.source(path, rev)
    lines = engine.blame(source, _numbers(engine, source, target, ranges))
    if as_json:
        output.print_json({"path": source.path, "lines": _as_json(engine, lines)})
    else:
        output.page(engine.repo, _screen(engine, lines))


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
    colours: dict[str, str] = {}
    previous_turn = None
    for line in lines:
        turn = engine.turn_of(line.origin)
        if turn is None:
            colour = "dim"
            label = ""
        else:
            colour = colours.setdefault(turn.id, _COLOURS[len(colours) % len(_COLOURS)])
            label = _SAME_TURN if turn.id == previous_turn else turn.prompt or turn.agent
        previous_turn = turn.id if turn else None
        before, after = _gutter(line.commit, line.status, label, colour)
        yield f"{before}{line.number:{digits}}{after} {plain(line.text)}".rstrip()


@lru_cache(maxsize=4096)  # most lines share theirs with many others
def _gutter(commit: str | None, status: Status, label: str, colour: str) -> tuple[str, str]:
    """What stands before and after a line's number. The two are painted as one, with `#` in the number's place."""
    padded = output.pad(clip(label, _LABEL_WIDTH), _LABEL_WIDTH)
    painted = paint(f"{output.short(commit or _UNCOMMITTED)} {status:7} {padded} #)", colour)
    before, _, after = painted.rpartition("#")
    return before, after
