"""A commit's note: its JSON, and how two versions of it merge. `docs/note-format.md` describes the format."""

from __future__ import annotations

import binascii
import json
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from prov.model import CARRIED, HUMAN, UNKNOWN, Origin
from prov.store import unknown_fields

VERSION = 2
SIZE_LIMIT = 8 << 20
_LINES_LIMIT = 2_000_000
_FLAGS = "efru"  # edited, formatted, recovered, edited unseen
_EVIDENCE = ("imported", "backfilled", "recorded")
_NUMBER = (int, float)
_NOBODY = {origin.call: origin for origin in (HUMAN, UNKNOWN, CARRIED)}
_T = TypeVar("_T")
_JSON = json.JSONDecoder()
_CONTENT = re.compile(r"\S")
_NOTE_FIELDS = {"version", "authored", "parent", "complete", "sources", "turns", "said", "calls", "files"}
_TURN_FIELDS = {"id", "agent", "session", "time", "prompt", "also", "context", "branch", "issue", "revision", "removed"}
_CALL_FIELDS = {"id", "turn", "time", "model", "tool", "said", "evidence"}
_FILE_FIELDS = {"runs", "prints", "blob", "from"}


class BadNote(ValueError):
    pass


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


class Call(NamedTuple):
    id: str
    turn: str
    time: float
    model: str = ""
    tool: str = ""
    reasoning: str = ""
    evidence: str = "recorded"
    unknown: str = ""


class Mark(NamedTuple):
    """What a note says of one line.

    Git's diff may pair a common line with an older one by chance. `kept` is then where `git blame` will put it.
    """

    origin: Origin
    key: int = 0  # 0 if the fingerprint is withheld
    kept: str = ""


class Run(NamedTuple):
    start: int
    size: int
    origin: Origin
    kept: str = ""


class File(NamedTuple):
    runs: list[Run]
    prints: tuple[int, ...] = ()  # one for each line of agents' runs, or none at all
    blob: str = ""  # the start of the file's blob id
    renamed: str = ""  # its path in the parent commit
    unknown: str = ""

    @classmethod
    def of(cls, marks: Mapping[int, Mark], blob: str = "", renamed: str = "") -> File:
        runs: list[Run] = []
        prints = []
        for number, (origin, key, kept) in sorted(marks.items()):
            if runs and runs[-1].start + runs[-1].size == number and runs[-1][2:] == (origin, kept):
                runs[-1] = Run(runs[-1].start, runs[-1].size + 1, origin, kept)
            else:
                runs.append(Run(number, 1, origin, kept))
            if origin.by_agent:
                prints.append(key)
        return cls(runs, tuple(prints) if any(prints) else (), blob[:12], renamed)

    def marks(self) -> dict[int, Mark]:
        prints = iter(self.prints)
        return {
            number: Mark(run.origin, next(prints, 0) if printed else 0, run.kept)
            for run in self.runs
            for printed in [run.origin.by_agent]
            for number in range(run.start, run.start + run.size)
        }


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

    def without_unknown(self) -> Note:
        if not self.unknown_parts():
            return self
        turns = {name: turn._replace(unknown="") for name, turn in self.turns.items()}
        calls = {name: call._replace(unknown="") for name, call in self.calls.items()}
        files = {path: file._replace(unknown="") for path, file in self.files.items()}
        return self._replace(turns=turns, calls=calls, files=files, unknown="").pruned()

    def pruned(self) -> Note:
        """Without the calls and turns that no line refers to, unless an unknown field may."""
        if self.unknown_parts():
            return self._replace(calls=dict(sorted(self.calls.items())))
        calls = {name: self.calls[name] for name in sorted(set(named_calls(self.files)))}
        return self._replace(calls=calls, turns={call.turn: self.turns[call.turn] for call in calls.values()})

    def lines(self) -> int:
        """How many lines it gives to agents."""
        return sum(run.size for file in self.files.values() for run in file.runs if run.origin.by_agent)

    def reworded(self, change: Callable[[str], str]) -> Note:
        """With `change` applied to every text that a person or an agent wrote."""
        turns = {
            name: turn._replace(
                prompt=turn.prompt and change(turn.prompt),
                also=tuple(map(change, turn.also)),
                context=turn.context and change(turn.context),
                branch=turn.branch and change(turn.branch),
                issue=turn.issue and change(turn.issue),
            )
            for name, turn in self.turns.items()
        }
        calls = {name: c._replace(reasoning=c.reasoning and change(c.reasoning)) for name, c in self.calls.items()}
        return self._replace(turns=turns, calls=calls)


_Part = TypeVar("_Part", Turn, Call, File)


def named_calls(files: Mapping[str, File]) -> Iterator[str]:
    for file in files.values():
        for run in file.runs:
            if run.origin.by_agent:
                yield from (run.origin.call, *run.origin.earlier)


def pack(prints: tuple[int, ...]) -> bytes:
    return struct.pack(f">{len(prints)}I", *prints)


def unpack(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f">{len(data) // 4}I", data)


def encode(note: Note) -> bytes:
    """The same note always gives the same bytes."""
    note = note.pruned()
    turns, calls = sorted(note.turns), {name: index for index, name in enumerate(note.calls)}
    said = {text: index for index, text in enumerate(sorted({c.reasoning for c in note.calls.values()} - {""}))}

    def filled(fields: Mapping[str, Any]) -> dict[str, Any]:
        known = {name: value for name, value in fields.items() if value or (value == 0 and name in ("turn", "said"))}
        later = unknown_fields.as_json(known.pop("unknown", ""))
        return known | later

    def run_json(run: Run) -> list[Any]:
        call, edited, reformatted, recovered, earlier, unseen_edit = run.origin
        states = (edited, reformatted, recovered, unseen_edit)
        flags = "".join(flag for flag, on in zip(_FLAGS, states, strict=True) if on)
        row = [run.start, run.size, calls.get(call, call), flags, [calls[each] for each in earlier], run.kept]
        while len(row) > 3 and not row[-1]:
            row.pop()
        return row

    def call_json(call: Call) -> dict[str, Any]:
        evidence = "" if call.evidence == "recorded" else call.evidence
        links = {"turn": turns.index(call.turn), "said": said.get(call.reasoning), "reasoning": ""}
        return filled(call._asdict() | links | {"evidence": evidence})

    def file_json(file: File) -> dict[str, Any]:
        prints = binascii.b2a_base64(pack(file.prints), newline=False).decode()
        runs = [run_json(run) for run in file.runs]
        return filled(
            {"runs": runs, "prints": prints, "blob": file.blob, "from": file.renamed, "unknown": file.unknown}
        )

    body = {
        "version": VERSION,
        "authored": note.authored,
        "parent": note.parent[:12],
        "complete": note.complete,
        "sources": note.sources,
        "turns": [filled(note.turns[name]._asdict()) for name in turns],
        "said": list(said),
        "calls": [call_json(call) for call in note.calls.values()],
        "files": {path: file_json(file) for path, file in sorted(note.files.items())},
        "unknown": note.unknown,
    }
    text = json.dumps(filled(body), ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"  # a path that is not UTF-8 becomes JSON's own \udcXX


def checked(value: object, kind: type[_T]) -> _T:
    """A value from someone else's JSON, if it has the right type and a size that fits SQLite."""
    if kind is float and type(value) is int:
        value = float(checked(value, int))
    if not isinstance(value, kind) or (isinstance(value, _NUMBER) and not 0 <= value < 1 << 37):
        raise BadNote(f"it holds a bad {kind.__name__}")
    return value


def _word(value: object) -> str:
    if isinstance(value, str) and value.isascii():
        return value
    return checked(value, str).encode(errors="replace").decode()


def documents(data: bytes) -> list[Any]:
    """The JSON values in a note, of which there are several where git has joined notes. Raises ValueError."""
    text = data.decode("utf-8-sig", "surrogatepass")
    found = []
    end = 0
    while start := _CONTENT.search(text, end):
        document, end = _JSON.raw_decode(text, start.start())
        found.append(document)
    if not found:
        raise ValueError("no JSON")
    return found


def decode(data: bytes) -> Note:
    """Raises BadNote for anything but one well-formed note of this version."""
    first, *others = decode_all(data)
    if others:
        raise BadNote("git has joined several notes in it")
    return first


def decode_all(data: bytes) -> list[Note]:
    """Each of the notes that git has joined, or the only one. Raises BadNote unless all are well-formed."""
    try:
        return [_from_json(body) for body in documents(data)]
    except BadNote:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, struct.error) as error:
        raise BadNote("it is malformed") from error


def _from_json(body: dict[str, Any]) -> Note:
    if body["version"] != VERSION:
        raise BadNote(f"its version is {checked(body['version'], int)}; upgrade prov to read it")

    def words(row: dict[str, Any], *names: str) -> dict[str, Any]:
        return {name: _word(row[name]) for name in names if name in row}

    turns = [
        Turn(
            _word(row["id"]),
            _word(row.get("agent", "")),
            _word(row.get("session", "")),
            checked(row.get("time", 0), float),
            also=tuple(map(_word, checked(row.get("also", []), list))),
            revision=checked(row.get("revision", 0), int),
            unknown=unknown_fields.of(row, _TURN_FIELDS),
            **words(row, "prompt", "context", "branch", "issue", "removed"),
        )
        for row in body.get("turns", ())
    ]
    calls = [
        Call(
            _word(row["id"]),
            turns[row["turn"]].id,
            checked(row.get("time", 0), float),
            reasoning=_word(body["said"][row["said"]]) if "said" in row else "",
            unknown=unknown_fields.of(row, _CALL_FIELDS),
            **words(row, "model", "tool", "evidence"),
        )
        for row in body.get("calls", ())
    ]
    if any(call.evidence not in _EVIDENCE or not Origin(call.id).by_agent for call in calls):
        raise BadNote("it holds a bad call")

    def run(
        start: int, size: int, who: int | str, flags: str = "", earlier: tuple[int, ...] = (), kept: str = ""
    ) -> Run:
        origin = _NOBODY[who] if isinstance(who, str) else Origin(calls[who].id)
        if origin.by_agent and (flags or earlier):
            earlier_calls = tuple(calls[n].id for n in earlier)
            origin = Origin(origin.call, "e" in flags, "f" in flags, "r" in flags, earlier_calls, "u" in flags)
        return Run(checked(start, int), checked(size, int), origin, _word(kept))

    files = {}
    for path, row in body.get("files", {}).items():
        renamed = checked(row.get("from", ""), str)
        (path + renamed).encode(errors="surrogateescape")
        prints = unpack(binascii.a2b_base64(row.get("prints", "")))
        runs = [run(*each) for each in row.get("runs", ())]
        files[path] = File(runs, prints, _word(row.get("blob", "")), renamed, unknown_fields.of(row, _FILE_FIELDS))
    if sum(each.size for file in files.values() for each in file.runs) > _LINES_LIMIT:
        raise BadNote(f"it names more than {_LINES_LIMIT:,} lines")
    sources = tuple(each for each in map(_word, body.get("sources", ())) if each.isalnum())
    header = checked(body.get("authored", 0), int), _word(body.get("parent", "")), body.get("complete") is True
    unknown = unknown_fields.of(body, _NOTE_FIELDS)
    return Note(files, {turn.id: turn for turn in turns}, {call.id: call for call in calls}, *header, sources, unknown)


def fuller_turn(one: Turn, other: Turn) -> Turn:
    """The later revision, then the one that says more."""
    return max(one, other, key=lambda t: (t.revision, bool(t.prompt), len(t.context), len(t.also), t.issue, repr(t)))


def fuller_call(one: Call, other: Call) -> Call:
    return max(one, other, key=lambda c: (_EVIDENCE.index(c.evidence), len(c.reasoning), len(c.model), repr(c)))


def merge(one: Note, other: Note) -> Note:
    """Both versions' knowledge. Of two origins for a line, the better evidence wins.

    The order matters only to an unknown field with two values: `one` gives it.
    """
    merged = _merge_known(one.without_unknown(), other.without_unknown())
    with_fields = [note for note in (one, other) if note.unknown_parts() and not _outdated(note, merged)]
    for note in with_fields:
        merged = merged._replace(turns=note.turns | merged.turns, calls=note.calls | merged.calls)
        merged = with_unknown_of(merged, note)
        files = _keeping_unknown(merged.files, note.files)
        merged = merged._replace(files=files, unknown=unknown_fields.merged(merged.unknown, note.unknown))
    return merged


def with_unknown_of(note: Note, other: Note) -> Note:
    """`note`, with the unknown fields that `other` has on the turns and calls that they share."""
    if _outdated(other, note):
        return note
    turns = _keeping_unknown(note.turns, other.turns)
    return note._replace(turns=turns, calls=_keeping_unknown(note.calls, other.calls))


def _outdated(note: Note, latest: Note) -> bool:
    """Whether a redaction has passed a note by, so that its unknown fields may hold what was removed."""
    return any(turn.revision < latest.turns.get(name, turn).revision for name, turn in note.turns.items())


def _keeping_unknown(parts: dict[str, _Part], others: dict[str, _Part]) -> dict[str, _Part]:
    kept = dict(parts)
    for name in parts.keys() & others.keys():
        kept[name] = parts[name]._replace(unknown=unknown_fields.merged(parts[name].unknown, others[name].unknown))
    return kept


def _merge_known(one: Note, other: Note) -> Note:
    turns = {name: fuller_turn(t, other.turns.get(name, t)) for name, t in (other.turns | one.turns).items()}
    calls: dict[str, Call] = {}
    for note in (one, other):
        for name, call in note.calls.items():
            if note.turns[call.turn].revision < turns[call.turn].revision:
                call = call._replace(reasoning="")
            calls[name] = fuller_call(call, calls.get(name, call))

    def rank(mark: Mark) -> tuple[object, ...]:
        if not mark.origin.by_agent:
            return 0, (CARRIED, HUMAN, UNKNOWN).index(mark.origin), mark
        call = calls[mark.origin.call]
        return 1, _EVIDENCE.index(call.evidence), not mark.origin.recovered, not mark.origin.edited, call.time, mark

    files = other.files | one.files
    for path in one.files.keys() & other.files.keys():
        mine, theirs = one.files[path], other.files[path]
        if mine != theirs:
            marks = mine.marks()
            marks |= {n: max(mark, marks.get(n, mark), key=rank) for n, mark in theirs.marks().items()}
            files[path] = File.of(marks, max(mine.blob, theirs.blob), max(mine.renamed, theirs.renamed))
    header = max(one.authored, other.authored), max(one.parent, other.parent), one.complete or other.complete
    return Note(files, turns, calls, *header, tuple(sorted({*one.sources, *other.sources}))).pruned()
