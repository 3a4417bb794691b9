"""What `prov log` does. `prov.__main__` may call `show` without click."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prov.cli import log_screens, output
from prov.errors import NotFound, ProvError
from prov.query.definitions import definition
from prov.query.engine import Engine
from prov.query.target import Target
from prov.query.why import why

if TYPE_CHECKING:
    from prov.query.answers import DeletedJson


def show(
    place: str,
    rev: str | None = None,
    *,
    full: bool = False,
    history: bool = False,
    explain: bool = False,
    as_json: bool = False,
) -> None:
    """Print the answer for `place`, which is a `Target`."""
    target = Target.parse(place)
    engine, path = output.open_file(target.file)
    try:
        source = engine.source(path, rev)
        numbers = definition(engine, source, target.symbol) if target.symbol else target.lines
    except NotFound:
        gone = engine.why_gone(path, rev, target.symbol, uncut=full)
        if gone is None:
            raise
        _print_deleted(engine, target.file, gone, full=full, as_json=as_json)
        return
    if (history or explain) and (numbers is None or len(numbers) > 1):
        raise ProvError(f"{'--history' if history else '--explain'} follows one line; give it as {target.file}:LINE")
    answer = why(engine, source, numbers, history=history, explain=explain)
    if as_json:
        output.print_json(answer.json)
    elif numbers is None and not full:
        output.page(engine.repo, log_screens.overview(engine, target.file, answer))
    else:
        output.page(engine.repo, log_screens.Details(engine, target.file, full=full).screen(answer))


def show_deleted(place: str, text: str, rev: str | None, *, full: bool, as_json: bool) -> None:
    """Print what has been deleted from a file. With a `text`, only the runs of lines that have it."""
    target = Target.parse(place)
    if target.lines or target.symbol:
        raise ProvError(f"--deleted takes a whole file, and perhaps a text: prov log {target.file} --deleted [TEXT]")
    engine, path = output.open_file(target.file)
    if full:
        answer = engine.deleted(path, rev, text, most=None, uncut=True)
    else:
        answer = engine.deleted(path, rev, text, uncut=bool(text) and not as_json)  # the screen opens at the text
    _print_deleted(engine, target.file, answer, text, full=full, as_json=as_json)


def _print_deleted(
    engine: Engine, file: str, answer: DeletedJson, text: str = "", *, full: bool, as_json: bool
) -> None:
    from prov.cli import log_deleted

    if as_json:
        output.print_json(answer)
    else:
        output.page(engine.repo, log_deleted.screen(file, answer, text, full=full))
