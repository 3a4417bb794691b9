"""The code that each prompt wrote or deleted, to show under it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from markupsafe import Markup

from prov.encoding import decode_line
from prov.git.repo import FILE_LIMIT
from prov.match.text import split
from prov.privacy.code import redacted_lines
from prov.query.answers import ReasonJson, RemovalJson
from prov.query.engine import Engine
from prov.review.answers import PromptFileJson, PromptJson
from prov.review.deleting_turns import DeletedFile, DeletingTurn, deleting_turns
from prov.web.highlight import highlight

# A page's lines are shared out among its excerpts, within these bounds for each.
_PAGE_LINES = 6000
_MOST_LINES = 200
_FEWEST_LINES = 5


class Excerpt(NamedTuple):
    """A prompt's lines in one file."""

    path: str
    lines: int
    code: list[tuple[int, Markup]]  # the first of them, each with its number
    reasons: Sequence[ReasonJson] = ()

    @property
    def has_replacements(self) -> bool:
        return any("\ufffd" in html for _, html in self.code)


class Card(NamedTuple):
    prompt: PromptJson
    excerpts: list[Excerpt]


class Deletion(NamedTuple):
    turn: DeletingTurn
    excerpts: list[Excerpt]  # one for each of its files


def deletions(engine: Engine, removals: Sequence[RemovalJson]) -> dict[str, Deletion]:
    """By turn. A page that may be published gets no code: old lines may have gone because they held a secret."""
    most = 0 if engine.shared else _share(len(removals))
    return {
        name: Deletion(turn, [_deleted(file, most) for file in turn.files])
        for name, turn in deleting_turns(removals).items()
    }


def _deleted(file: DeletedFile, most: int) -> Excerpt:
    numbers = [number for number, _ in file.code[:most]]
    html = highlight(file.path, tuple(text for _, text in file.code[:most]))
    return Excerpt(file.path, file.lines, list(zip(numbers, html, strict=True)))


def _share(excerpts: int) -> int:
    """How many lines each of them may show."""
    return max(_FEWEST_LINES, min(_PAGE_LINES // max(excerpts, 1), _MOST_LINES))


def cards(engine: Engine, commit: str, prompts: Sequence[PromptJson]) -> list[Card]:
    """Each prompt with its code, as `commit` has it."""
    paths = [file["path"] for prompt in prompts for file in prompt["files"]]
    most = _share(len(paths))
    texts = _texts(engine, commit, list(dict.fromkeys(paths)))
    return [Card(prompt, [_excerpt(file, texts[file["path"]], most) for file in prompt["files"]]) for prompt in prompts]


def _texts(engine: Engine, commit: str, paths: list[str]) -> dict[str, list[str]]:
    """Each file's lines, as far as the engine may show them."""
    texts = {}
    blobs = engine.repo.objects([f"{commit}:{path}" for path in paths], FILE_LIMIT)
    for path, data in zip(paths, blobs, strict=True):
        lines = [decode_line(line) for line in split(data or b"")]
        texts[path] = redacted_lines(engine.shareable().redactor, lines) if engine.shared else lines
    return texts


def _excerpt(file: PromptFileJson, lines: list[str], most: int) -> Excerpt:
    ranges = (range(first, min(last, len(lines)) + 1) for first, last in file["ranges"])
    numbers = list(islice(chain.from_iterable(ranges), most))
    html = highlight(file["path"], tuple(lines[number - 1] for number in numbers))
    return Excerpt(file["path"], file["lines"], list(zip(numbers, html, strict=True)), file["reasons"])
