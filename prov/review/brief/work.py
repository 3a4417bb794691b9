"""The branch's own turns and their lines, as the parts of a brief look at them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from prov.encoding import decode_line
from prov.match.text import runs
from prov.query.answers import ReasonJson, RemovalJson, WordsJson
from prov.reasons.terms import Terms
from prov.review.answers import PlaceJson, PointJson, TimelinePromptJson
from prov.review.branch import Branch, Ranges, numbers_of
from prov.review.brief.quotes import with_speakers
from prov.review.changes import LineOrigins
from prov.review.deleting_turns import deleting_turns

_SUPPORTING = re.compile(
    r"(?:^|[/_.-])(?:tests?|specs?|testdata|testutils?|fixtures?|mocks?|snapshots?|docs?|examples?)(?:[/_.-]|$)"
    r"|[a-z]Tests?\.\w+$|\.(?:md|mdx|rst|adoc|txt|snap)$"
)
_SUPPORTING_WEIGHT = 0.2
_GAP = 6  # lines between two runs that are linked as one
_LONGEST_WHOLE = 60  # lines of a stretch; a link into a longer one goes to a part of it
_SHORTEST_PART = 15
_MOST_LINES_READ = 2000  # of one file, in search of those that a quote is about
_LONGEST_LINE = 400  # bytes
_FILES_TRIED = 3
_LINES_FOR_A_WORD = 15  # so many more lines count as one more word in common
_NAME_WORTH = 3  # words

_Point = TypeVar("_Point", bound=PointJson)


class TurnFile(NamedTuple):
    path: str
    ranges: Ranges
    lines: int
    reasons: list[ReasonJson]


class OwnTurn(NamedTuple):
    """A turn that worked on this branch. It may have no line left."""

    words: WordsJson
    session: str
    timestamp: str
    files: list[TurnFile]  # that it wrote, the weightiest first
    deleted: int  # lines

    @property
    def id(self) -> str:
        return self.words["turn"]

    @property
    def lines(self) -> int:
        return sum(file.lines for file in self.files)

    @property
    def weight(self) -> float:
        return self.deleted * _SUPPORTING_WEIGHT + sum(weigh(file.path, file.lines) for file in self.files)


class Work:
    def __init__(
        self, branch: Branch, lines: LineOrigins, prompts: Sequence[TimelinePromptJson], removals: Sequence[RemovalJson]
    ) -> None:
        self.branch = branch
        self.engine = branch.engine
        self.lines = lines
        self.turns = {turn.id: turn for turn in sorted(_own_turns(prompts, removals), key=lambda turn: turn.timestamp)}
        recorded = sum(turn.weight for turn in self.turns.values())
        self.weight = max(recorded, sum(weigh(path, len(origins)) for path, origins in lines.items())) or 1

    def in_order(self, points: Iterable[_Point]) -> list[_Point]:
        """As their turns came. One with no turn is last."""
        position: dict[str | None, int] = {turn: number for number, turn in enumerate(self.turns)}
        return sorted(points, key=lambda point: position.get(point["turn"], len(position)))

    def place(self, files: Sequence[TurnFile], quote: str) -> PlaceJson | None:
        """Of the lines in the first few of these files, those that a quote is most about."""
        return self.best_place(self.branch.head, {file.path: file.ranges for file in files[:_FILES_TRIED]}, quote)

    def best_place(self, commit: str, ranges: Mapping[str, Ranges], quote: str) -> PlaceJson | None:
        """The stretch with most words of a quote; or else the longest. Tests count less unless it names them."""
        sought = Terms.of(quote)
        scored = []
        for path, text in self.branch.texts(commit, ranges).items():
            for part in _parts(numbers_of(ranges[path])[:_MOST_LINES_READ], text):
                found = terms_at(text, part)
                in_common = len(sought.words & found.words) + _NAME_WORTH * len(sought.names & found.names)
                score = in_common + min(len(part), _LONGEST_WHOLE) / _LINES_FOR_A_WORD
                scored.append((score if "test" in sought.words else weigh(path, score), path, part))
        if not scored:
            return None
        _, path, part = max(scored, key=lambda each: each[0])
        return self.branch.place(commit, path, part)


def weigh(path: str, amount: float) -> float:
    """A reviewer reads the code first, and tests and docs in its light."""
    return amount * _SUPPORTING_WEIGHT if is_supporting(path) else amount


def is_supporting(path: str) -> bool:
    return bool(_SUPPORTING.search(path))


def terms_at(text: Sequence[bytes], numbers: Iterable[int]) -> Terms:
    lines = (text[number - 1][:_LONGEST_LINE] for number in numbers if number <= len(text))
    return Terms.of(decode_line(b"\n".join(lines)))


def stretches(numbers: Iterable[int], gap: int = _GAP) -> list[range]:
    """Runs of lines, joined where few lie between."""
    found: list[range] = []
    for run in runs(numbers):
        if found and run.start - found[-1].stop <= gap:
            found[-1] = range(found[-1].start, run.stop)
        else:
            found.append(run)
    return found


def _parts(numbers: Iterable[int], text: Sequence[bytes]) -> Iterator[range]:
    """A long stretch is cut where a line that is not indented follows a blank one, as between functions."""
    for stretch in stretches(numbers):
        start = stretch.start
        for number in stretch if len(stretch) > _LONGEST_WHOLE else ():
            if number - start >= _SHORTEST_PART and _opens_block(text, number):
                yield range(start, number - 1)
                start = number
        yield range(start, stretch.stop)


def _opens_block(text: Sequence[bytes], number: int) -> bool:
    return number <= len(text) and not text[number - 2].strip() and bool(text[number - 1][:1].strip())


def _own_turns(prompts: Sequence[TimelinePromptJson], removals: Sequence[RemovalJson]) -> Iterator[OwnTurn]:
    deleting = deleting_turns(removals)
    for entry in prompts:
        if entry["earlier"]:
            continue
        files = [
            TurnFile(file["path"], file["ranges"], file["lines"], with_speakers(file["reasons"], entry))
            for file in entry["files"]
        ]
        files.sort(key=lambda file: -weigh(file.path, file.lines))
        deletion = deleting.pop(entry["turn"], None)
        yield OwnTurn(entry, entry["session"], entry["timestamp"] or "", files, deletion.lines if deletion else 0)
    for origin, lines, _ in deleting.values():
        yield OwnTurn(origin, origin["session"], origin["timestamp"] or "", [], lines)
