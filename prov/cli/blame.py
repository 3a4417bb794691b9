"""The screen of `prov blame`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from prov.cli import output
from prov.cli.output import paint
from prov.query.definitions import definition
from prov.query.engine import Engine, Line
from prov.query.target import Target, blame_range
from prov.query.wording import clip, plain

_COLOURS = ("cyan", "yellow", "green", "magenta", "blue", "red")
_GUTTER = 22


def show(place: str, ranges: Sequence[str] = (), rev: str | None = None, as_json: bool = False) -> None:
    target = Target.parse(place)
    engine, path = output.open_file(target.file)
    source = engine.source(path, rev)
    asked = [definition(engine, source, each[1:]) if each.startswith(":") else blame_range(each) for each in ranges]
    asked += [definition(engine, source, target.symbol)] if target.symbol else filter(None, [target.lines])
    # As in git, a range may end past the last line.
    numbers = sorted({n for each in asked for n in each[: max(len(source.lines) + 1 - each.start, 1)]})
    lines = engine.blame(source, numbers if asked else None)
    if as_json:
        output.print_json({"path": source.path, "lines": engine.as_json(lines)})
    else:
        output.page(engine.repo, _screen(engine, lines))


def _screen(engine: Engine, lines: list[Line]) -> Iterator[str]:
    digits = len(str(lines[-1].number)) if lines else 1
    colours: dict[str, str] = {}
    previous = None

    @cache  # most lines share theirs with many others
    def gutter(commit: str | None, status: str, label: str, colour: str) -> list[str]:
        """What stands before and after a line's number."""
        text = f"{(commit or '0' * 8)[:8]} {status:7} {output.pad(clip(label, _GUTTER), _GUTTER)} #)"
        return paint(text, colour).rsplit("#", 1)

    for line in lines:
        turn = engine.words(line.origin.call)[0] if line.origin.by_agent else None
        colour = colours.setdefault(turn.id, _COLOURS[len(colours) % len(_COLOURS)]) if turn else "dim"
        label = "" if turn is None else "│" if turn.id == previous else turn.prompt or turn.agent
        previous = turn and turn.id
        before, after = gutter(line.commit, line.status, label, colour)
        yield f"{before}{line.number:{digits}}{after} {plain(line.text)}".rstrip()
