"""A commit's note, and its parts. `docs/note-format.md` describes them.

`note_json` reads and writes a note, and `note_merge` makes one of two versions.
"""

import struct
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from prov.model import Origin
from prov.store.usage import Usage, fuller

VERSION = 2
SIZE_LIMIT = 8 << 20  # bytes; a blob that a host refuses would block every later push
LINES_LIMIT = 2_000_000  # that one note may name, so that a hostile one cannot take all the memory
SHORT_ID = 12  # digits that are kept of a blob's or a parent's id
EVIDENCE = ("imported", "backfilled", "recorded")  # how a call is known, weakest first
_BRIEF_QUOTES = 4  # deleted lines are asked about a run at a time, so they need fewer to choose from


class BadNote(ValueError):
    """A note cannot be read. The message says why, as a clause: "it is malformed"."""


class Turn(NamedTuple):
    """A person's message and the work it led to. `prompt` is None if it was not recorded, or was `removed`."""

    id: str
    agent: str
    session: str
    time: float
    prompt: str | None = None
    also: tuple[str, ...] = ()  # what the person added while the turn ran
    context: str = ""
    branch: str = ""
    issue: str = ""
    revision: int = 0  # rises with each redaction
    removed: str = ""  # the kind of marker that took its words
    unknown: str = ""  # see `unknown_fields`
    usage: Usage = Usage()
    lead_up: Usage = Usage()  # that of the turns just before it which changed no file

    def reworded(self, change: Callable[[str], str]) -> "Turn":
        return self._replace(
            prompt=self.prompt and change(self.prompt),
            also=tuple(change(text) for text in self.also),
            context=self.context and change(self.context),
            branch=self.branch and change(self.branch),
            issue=self.issue and change(self.issue),
        )

    def with_usage_of(self, other: "Turn") -> "Turn":
        """With the fuller counts of two versions of the turn."""
        return self._replace(usage=fuller(self.usage, other.usage), lead_up=fuller(self.lead_up, other.lead_up))


class Quote(NamedTuple):
    """A passage of a conversation, word for word."""

    text: str
    kind: str  # prompt or steer, which are the person's; or say, think or task
    turn: str  # in which it was said
    time: float
    revision: int = 0  # that turn's
    weight: int = 0  # how well it explains a call, in tenths of `reasons.weights`
    is_other_work: bool = False  # its turn changed files, and none that the turn which it explains did

    @property
    def speaker(self) -> str:
        return "person" if self.kind in ("prompt", "steer") else "agent"


class Call(NamedTuple):
    """One use of a tool. `reasoning` is what the agent said just before it, and `quotes` may explain its lines."""

    id: str
    turn: str
    time: float
    model: str = ""
    tool: str = ""
    reasoning: str = ""
    evidence: str = "recorded"
    unknown: str = ""
    quotes: tuple[Quote, ...] = ()

    def reworded(self, change: Callable[[str], str]) -> "Call":
        quotes = tuple(quote._replace(text=change(quote.text)) for quote in self.quotes)
        return self._replace(reasoning=self.reasoning and change(self.reasoning), quotes=quotes)

    def in_brief(self) -> "Call":
        return self._replace(reasoning="", quotes=self.quotes[:_BRIEF_QUOTES])

    def without_words(self) -> "Call":
        return self._replace(reasoning="", quotes=())


class Mark(NamedTuple):
    """What a note says of one line.

    Git's diff may pair a common line with an older one by chance. `kept` is then where `git blame` will put it.
    """

    origin: Origin
    key: int = 0  # 0 if the fingerprint is withheld
    kept: str = ""


class Run(NamedTuple):
    """Consecutive lines with one origin."""

    start: int
    size: int
    origin: Origin
    kept: str = ""


class Removal(NamedTuple):
    """Consecutive lines that one call deleted, by their numbers in the first parent's version of the file."""

    start: int
    size: int
    call: str
    fingerprint: int = 0  # of all its lines together; 0 if it is withheld

    @property
    def numbers(self) -> range:
        return range(self.start, self.start + self.size)


class File(NamedTuple):
    """What a note says of one file."""

    runs: list[Run]
    prints: tuple[int, ...] = ()  # one for each line of agents' runs, or none at all
    blob: str = ""  # the start of the file's blob id
    renamed: str = ""  # its path in the parent commit
    unknown: str = ""
    removals: tuple[Removal, ...] = ()

    @classmethod
    def of(cls, marks: Mapping[int, Mark], blob: str = "", renamed: str = "") -> "File":
        """The file whose lines have these marks, by line number."""
        runs: list[Run] = []
        prints = []
        for number, (origin, key, kept) in sorted(marks.items()):
            last = runs[-1] if runs else None
            if last and last.start + last.size == number and last.origin == origin and last.kept == kept:
                runs[-1] = Run(last.start, last.size + 1, origin, kept)
            else:
                runs.append(Run(number, 1, origin, kept))
            if origin.by_agent:
                prints.append(key)
        return cls(runs, tuple(prints) if any(prints) else (), blob[:SHORT_ID], renamed)

    def without_fingerprints(self) -> "File":
        return self._replace(prints=(), removals=tuple(each._replace(fingerprint=0) for each in self.removals))

    def marks(self) -> dict[int, Mark]:
        """By line number."""
        prints = iter(self.prints)
        marks = {}
        for start, size, origin, kept in self.runs:
            has_prints = origin.by_agent
            for number in range(start, start + size):
                key = next(prints, 0) if has_prints else 0
                marks[number] = Mark(origin, key, kept)
        return marks


class Note(NamedTuple):
    """In a `complete` note, the added lines that no run covers are a person's. Otherwise they are unknown."""

    files: dict[str, File]
    turns: dict[str, Turn]
    calls: dict[str, Call]
    authored: int = 0
    parent: str = ""
    complete: bool = False
    sources: tuple[str, ...] = ()  # the commits that were rewritten into this one
    unknown: str = ""

    def unknown_parts(self) -> list[str]:
        """The fields that only a later prov can read, wherever in the note they are."""
        parts: list[Note | Turn | Call | File] = [self, *self.turns.values(), *self.calls.values()]
        parts += self.files.values()
        return [part.unknown for part in parts if part.unknown]

    def without_unknown(self) -> "Note":
        if not self.unknown_parts():
            return self
        turns = {name: turn._replace(unknown="") for name, turn in self.turns.items()}
        calls = {name: call._replace(unknown="") for name, call in self.calls.items()}
        files = {path: file._replace(unknown="") for path, file in self.files.items()}
        return self._replace(turns=turns, calls=calls, files=files, unknown="").pruned()

    def pruned(self) -> "Note":
        """Without the calls and turns that no line refers to, unless an unknown field may.

        A call that only deleted lines is kept in brief.
        """
        if self.unknown_parts():
            return self._replace(calls=dict(sorted(self.calls.items())))
        writers = set(_writing_calls(self.files))
        calls = {name: self.calls[name] for name in sorted(set(named_calls(self.files)))}
        calls |= {name: call.in_brief() for name, call in calls.items() if name not in writers}
        turns = {call.turn: self.turns[call.turn] for call in calls.values()}
        return self._replace(calls=calls, turns=turns)

    def lines(self) -> int:
        """How many lines it gives to agents."""
        return sum(run.size for file in self.files.values() for run in file.runs if run.origin.by_agent)

    def reworded(self, change: Callable[[str], str]) -> "Note":
        """With `change` applied to every text that a person or an agent wrote."""
        turns = {name: turn.reworded(change) for name, turn in self.turns.items()}
        calls = {name: call.reworded(change) for name, call in self.calls.items()}
        return self._replace(turns=turns, calls=calls)


def named_calls(files: Mapping[str, File]) -> Iterator[str]:
    """The id of each call that some line refers to, or that deleted lines. One may come many times."""
    yield from _writing_calls(files)
    for file in files.values():
        yield from (removal.call for removal in file.removals)


def _writing_calls(files: Mapping[str, File]) -> Iterator[str]:
    for file in files.values():
        for run in file.runs:
            if run.origin.by_agent:
                yield from (run.origin.call, *run.origin.earlier)


def pack(prints: tuple[int, ...]) -> bytes:
    """Fingerprints as they are stored: four bytes each."""
    return struct.pack(f">{len(prints)}I", *prints)


def unpack(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f">{len(data) // 4}I", data)
