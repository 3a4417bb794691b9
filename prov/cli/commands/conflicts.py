"""`prov conflicts`."""

from collections.abc import Iterator

import click

from prov.cli import options, output
from prov.cli.output import field, paint, short
from prov.query import wording
from prov.query.answers import OriginJson
from prov.query.wording import clip, prompt_of
from prov.work.answers import ConflictedFileJson, ConflictJson, IntentJson, SideCommitJson, SideJson
from prov.work.conflicts import SIDES, conflicts

# Both sides of a conflict should fit on a screen. Lengths are in characters.
_INTENTS = 6
_CODE_LINES = 3
_PROMPT_LENGTH = 700
_OTHER_LENGTH = 400
_SUBJECT_LENGTH = 200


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
        blocks = [_conflict(file, conflict) for file in files for conflict in file["conflicts"]]
        output.page(engine.repo, output.separated(blocks))
    else:
        print("No conflicts there." if paths else "No conflicts.")


def _conflict(file: ConflictedFileJson, conflict: ConflictJson) -> Iterator[str]:
    lines = f":{conflict['start']}-{conflict['end']}" if conflict["start"] else ""
    yield paint(file["path"] + lines, "yellow")
    for name in SIDES:
        yield ""
        yield from _side(name, file[name], conflict[name])


def _side(name: str, side: SideJson, intents: list[IntentJson]) -> Iterator[str]:
    version = short(side["commit"]) if side["commit"] else "uncommitted"
    yield paint(name.title(), "cyan") + f" ({version})"
    if not intents:
        yield "This side deleted or moved the file." if side["absent"] else "This side adds no lines here."
        for commit in side["commits"]:
            yield from _commit(commit)
    for intent in intents[:_INTENTS]:
        yield from _intent(intent)
    if len(intents) > _INTENTS:
        yield f"… and {len(intents) - _INTENTS:,} more; --json has them all."


def _intent(intent: IntentJson) -> Iterator[str]:
    origin = intent["origin"]
    yield from _code(intent["text"])
    if origin:
        yield from _words(origin)
    if intent["commit"]:
        yield from _commit(intent)
    evidence = wording.unusual_evidence(origin["evidence"]) if origin else ""
    yield from field("Status", f"{intent['status']}, {evidence}" if evidence else intent["status"])


def _code(lines: list[str]) -> Iterator[str]:
    gutter = "  │ "
    for text in lines[:_CODE_LINES]:
        yield paint(gutter, "dim") + wording.plain(clip(text, output.width() - len(gutter)))
    if len(lines) > _CODE_LINES:
        yield paint(f"{gutter}… and {wording.count(len(lines) - _CODE_LINES, 'more line')}", "dim")


def _words(origin: OriginJson) -> Iterator[str]:
    said = "\n".join([prompt_of(origin), *origin["also"]])
    yield from field("Prompt", clip(said, _PROMPT_LENGTH), style="bold")
    if origin["context"]:
        yield from field("Context", clip(origin["context"], _OTHER_LENGTH))
    if origin["reasoning"]:
        yield from field("Reasoning", clip(origin["reasoning"], _OTHER_LENGTH))


def _commit(commit: SideCommitJson | IntentJson) -> Iterator[str]:
    subject = clip(commit["subject"] or "", _SUBJECT_LENGTH)
    yield from field("Commit", f"{short(commit['commit'] or '')} {subject} ({commit['author']})")
