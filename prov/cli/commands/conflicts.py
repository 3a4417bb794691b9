"""`prov conflicts`."""

from collections.abc import Iterator
from typing import Any

import click

from prov.cli import options, output
from prov.cli.output import field
from prov.query import wording
from prov.query.wording import prompt_of
from prov.work.conflicts import SIDES, conflicts

_INTENTS, _CODE_LINES = 6, 3


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@options.as_json
def command(paths: tuple[str, ...], as_json: bool) -> None:
    """Show the intent behind both sides of each conflict.

    It works in a merge, rebase, cherry-pick, revert or stash pop. In a rebase, "ours" is the new base.
    """
    engine = output.open_engine()
    files = conflicts(engine, [engine.repo.relative(path) for path in paths])
    if as_json:
        output.print_json({"files": files})
    elif files:
        output.page(engine.repo, [line for file in files for line in _file(file)][1:])
    else:
        print("No conflicts there." if paths else "No conflicts.")


def _file(file: dict[str, Any]) -> Iterator[str]:
    for conflict in file["conflicts"]:
        lines = f":{conflict['start']}-{conflict['end']}" if conflict["start"] else ""
        yield from ("", output.paint(file["path"] + lines, "yellow"))
        for name in SIDES:
            side, intents = file[name], conflict[name]
            yield from (
                "",
                output.paint(name.title(), "cyan") + f" ({side['commit'][:8] if side['commit'] else 'uncommitted'})",
            )
            for intent in intents[:_INTENTS]:
                yield from _intent(intent)
            if len(intents) > _INTENTS:
                yield f"… and {len(intents) - _INTENTS:,} more; --json has them all."
            if not intents:
                yield "This side deleted or moved the file." if side["absent"] else "This side adds no lines here."
                for commit in side["commits"]:
                    yield from _commit(commit)


def _intent(intent: dict[str, Any]) -> Iterator[str]:
    for text in intent["text"][:_CODE_LINES]:
        yield output.paint("  │ ", "dim") + wording.plain(wording.clip(text, output.width() - 4))
    if len(intent["text"]) > _CODE_LINES:
        yield output.paint(f"  │ … and {wording.count(len(intent['text']) - _CODE_LINES, 'more line')}", "dim")
    if origin := intent["origin"]:
        yield from field("Prompt", wording.clip("\n".join([prompt_of(origin), *origin["also"]]), 700), style="bold")
        for label in ("context", "reasoning"):
            yield from field(label.title(), wording.clip(origin[label], 400)) if origin[label] else ()
    if intent["commit"]:
        yield from _commit(intent)
    doubt = [origin["evidence"]] if origin and origin["evidence"] != "recorded" else []
    yield from field("Status", ", ".join([intent["status"], *doubt]))


def _commit(commit: dict[str, Any]) -> Iterator[str]:
    yield from field(
        "Commit", f"{commit['commit'][:8]} {wording.clip(commit['subject'] or '', 200)} ({commit['author']})"
    )
