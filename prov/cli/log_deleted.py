"""The screen of `prov log` for deleted code: the lines, and then who deleted them and why."""

from __future__ import annotations

from collections.abc import Iterator

from prov.cli import log_screens, log_words, output
from prov.cli.output import field, paint, short
from prov.query import commit_messages, wording
from prov.query.answers import DeletedJson, RemovalJson
from prov.query.wording import clip

_MESSAGE_ROWS = 8


def screen(file: str, answer: DeletedJson, text: str = "", *, full: bool) -> Iterator[str]:
    """`text` is what was sought in the deleted lines."""
    if not answer["removals"]:
        which = f"No line with {text!r}" if text else "No line"
        yield wording.plain(f"{which} has been deleted from {file}.")
    for index, removal in enumerate(answer["removals"]):
        if index:
            yield ""
            yield paint("─" * output.width(), "dim")
        yield from _removal(removal, text, full=full)
    if answer["more"]:
        yield ""
        yield paint("There are older ones. Add --full for all, or give a text to look for.", "dim")


def _removal(removal: RemovalJson, text: str, *, full: bool) -> Iterator[str]:
    numbers = [number for first, last in removal["ranges"] for number in range(first, last + 1)]
    what = "  deleted, the whole file" if removal["whole_file"] else "  deleted"
    place = clip(f"{removal['path']}:{wording.ranges(numbers)}", output.width() - len(what))
    yield paint(place, "yellow") + paint(what, "red")
    lines = list(zip(numbers, removal["text"], strict=False))
    blanks = 0 if full else next((at for at, line in enumerate(removal["text"]) if line.strip()), 0)
    start = 0 if full else _first_shown(removal["text"], blanks, text)
    yield from log_screens.code(lines[start:], removal["lines"] - blanks, full=full)
    yield ""
    origin = removal["origin"]
    if origin:
        yield from log_words.fields([origin], full=full)
        yield ""
        yield from field("Agent", wording.dotted(origin["agent"], origin["model"], wording.day(origin["timestamp"])))
    else:
        yield from field("Prompt", "There is no record of who deleted this, or why.")
    yield from _commit(removal, full=full)
    if origin and origin["evidence"] in wording.EVIDENCE:
        yield from field("Status", wording.EVIDENCE[origin["evidence"]])
    if origin:
        yield from log_words.more(origin["turn"])


def _first_shown(lines: list[str], first: int, text: str) -> int:
    """The `first` line that is not blank, unless the sought text would then be cut off."""
    found = next((at for at, line in enumerate(lines) if text.casefold() in line.casefold()), 0)
    return first if found < first + log_screens.CODE_LINES else found


def _commit(removal: RemovalJson, *, full: bool) -> Iterator[str]:
    if not removal["commit"]:
        yield from field("Commit", "not committed yet")
        return
    about = f"{removal['author']}, {wording.day(removal['timestamp'])}"
    yield from field("Commit", f"{short(removal['commit'])} {removal['subject']} ({about})", 2)
    yield from field("", commit_messages.body(removal["commit_message"] or ""), None if full else _MESSAGE_ROWS)
