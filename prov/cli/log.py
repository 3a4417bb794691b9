"""What `prov log` does. `prov.__main__` may call `show` without click."""

from prov.cli import log_screens, output
from prov.errors import ProvError
from prov.query.definitions import definition
from prov.query.target import Target
from prov.query.why import why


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
    source = engine.source(path, rev)
    numbers = definition(engine, source, target.symbol) if target.symbol else target.lines
    if (history or explain) and (numbers is None or len(numbers) > 1):
        raise ProvError(f"{'--history' if history else '--explain'} follows one line; give it as {target.file}:LINE")
    answer = why(engine, source, numbers, history=history, explain=explain)
    if as_json:
        output.print_json(answer.json)
    elif numbers is None and not full:
        output.page(engine.repo, log_screens.overview(engine, target.file, answer))
    else:
        output.page(engine.repo, log_screens.Details(engine, target.file, full=full).screen(answer))
