from collections.abc import Iterator
from typing import Any

import click

from prov.cli import options, output
from prov.cli.output import field, paint
from prov.query.pending import pending
from prov.query.wording import clip, count, local_time, prompt_of
from prov.store import state
from prov.sync import unsent


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """Show what is recorded but not yet committed or sent."""
    engine = output.open_engine()
    report = {
        "recording": state.since(engine.repo) is not None,
        "notes": engine.index.size(),
        "pending": pending(engine),
        "unsent": unsent(engine.index)._asdict(),
        "last_error": next(({"time": t, "message": m} for t, m in reversed(state.errors(engine.repo))), None),
    }
    if as_json:
        output.print_json(report)
    else:
        output.page(engine.repo, _screen(report))


def _screen(report: dict[str, Any]) -> Iterator[str]:
    yield from field("Recording", "on" if report["recording"] else "off; run `prov install` to start")
    yield from field("Notes", f"on {count(report['notes'], 'commit')}")
    yield from field("Sharing", _sharing(**report["unsent"]))
    yield from field("Unsent", report["unsent"]["problem"], style="yellow") if report["unsent"]["problem"] else ()
    if error := report["last_error"]:
        yield from field("Last error", f"{local_time(error['time'])}: {error['message']}", style="yellow")
    yield ""
    yield "Agents' lines, not yet committed:" if report["pending"] else "No agent's lines are waiting for a commit."
    for file in report["pending"]:
        yield (
            "  "
            + paint(file["path"], "yellow")
            + paint(f"  {file['agent']:,} of {count(file['added'], 'new line')}", "dim")
        )
        for each in file["prompts"]:
            yield f"    {each['lines']:5,}  " + paint(clip(prompt_of(each["origin"]), output.width() - 11))


def _sharing(remote: str, ready: int, waiting: int, problem: str) -> str:
    if not remote:
        return "off; nothing leaves this machine"
    parts = [f"{count(ready, 'note')} unsent; run `prov push`" if ready else "no note is unsent"]
    return f"with {remote}: " + "; ".join(parts + [f"{waiting:,} kept here, for unpushed commits"] * bool(waiting))
