"""Makes one note of two versions. Every clone must come to the same one, so each tie is broken by the content."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TypeVar

from prov.match.text import runs_of
from prov.model import CARRIED, HUMAN, UNKNOWN
from prov.store import unknown_fields
from prov.store.note import EVIDENCE, Call, File, Mark, Note, Removal, Turn

_Part = TypeVar("_Part", Turn, Call, File)
_WITHOUT_CALL = (CARRIED, HUMAN, UNKNOWN)  # a later one wins


def fuller_turn(one: Turn, other: Turn) -> Turn:
    """The later revision, then the one that says more. It gets the fuller counts of tokens."""

    def fullness(turn: Turn) -> tuple[object, ...]:
        return turn.revision, bool(turn.prompt), len(turn.context), len(turn.also), turn.issue, repr(turn)

    return max(one, other, key=fullness).with_usage_of(one).with_usage_of(other)


def fuller_call(one: Call, other: Call) -> Call:
    """The better evidence, then the one that says more. It gets the quotes that were chosen from more of the talk."""

    def fullness(call: Call) -> tuple[object, ...]:
        return EVIDENCE.index(call.evidence), len(call.reasoning), len(call.model), repr(call._replace(quotes=()))

    def recency(call: Call) -> tuple[object, ...]:
        return max((quote.time for quote in call.quotes), default=-1), len(call.quotes), call.quotes

    return max(one, other, key=fullness)._replace(quotes=max(one, other, key=recency).quotes)


def merge(one: Note, other: Note) -> Note:
    """Both versions' knowledge. Of two origins for a line, the better evidence wins.

    The order matters only to an unknown field with two values: `one` gives it.
    """
    merged = _merge_known(one.without_unknown(), other.without_unknown())
    with_fields = [note for note in (one, other) if note.unknown_parts() and not _outdated(note, merged)]
    for note in with_fields:
        merged = merged._replace(turns=note.turns | merged.turns, calls=note.calls | merged.calls)
        merged = with_unknown_of(merged, note)
        merged = merged._replace(
            files=_keeping_unknown(merged.files, note.files),
            unknown=unknown_fields.merged(merged.unknown, note.unknown),
        )
    return merged


def with_unknown_of(note: Note, other: Note) -> Note:
    """`note`, with the unknown fields that `other` has on the turns and calls that they share."""
    if _outdated(other, note):
        return note
    turns = _keeping_unknown(note.turns, other.turns)
    calls = _keeping_unknown(note.calls, other.calls)
    return note._replace(turns=turns, calls=calls)


def _outdated(note: Note, latest: Note) -> bool:
    """Whether a redaction has passed a note by, so that its unknown fields may hold what was removed."""
    return any(turn.revision < latest.turns.get(name, turn).revision for name, turn in note.turns.items())


def _keeping_unknown(parts: dict[str, _Part], others: dict[str, _Part]) -> dict[str, _Part]:
    kept = dict(parts)
    for name in parts.keys() & others.keys():
        unknown = unknown_fields.merged(parts[name].unknown, others[name].unknown)
        kept[name] = parts[name]._replace(unknown=unknown)
    return kept


def _merge_known(one: Note, other: Note) -> Note:
    turns = other.turns | one.turns
    for name in one.turns.keys() & other.turns.keys():
        turns[name] = fuller_turn(one.turns[name], other.turns[name])

    calls: dict[str, Call] = {}
    for note in (one, other):
        for name, call in note.calls.items():
            is_redacted_since = note.turns[call.turn].revision < turns[call.turn].revision
            if is_redacted_since:
                call = call.without_words()
            calls[name] = fuller_call(call, calls.get(name, call))

    files = other.files | one.files
    for path in one.files.keys() & other.files.keys():
        files[path] = _merge_file(one.files[path], other.files[path], calls)

    return Note(
        files,
        turns,
        calls,
        authored=max(one.authored, other.authored),
        parent=max(one.parent, other.parent),
        complete=one.complete or other.complete,
        sources=tuple(sorted({*one.sources, *other.sources})),
    ).pruned()


def _merge_file(one: File, other: File, calls: Mapping[str, Call]) -> File:
    if one == other:
        return one
    marks = one.marks()
    for number, mark in other.marks().items():
        marks[number] = max(mark, marks.get(number, mark), key=lambda rival: _rank(rival, calls))
    merged = File.of(marks, max(one.blob, other.blob), max(one.renamed, other.renamed))
    return merged._replace(removals=_merge_removals({*one.removals, *other.removals}, calls))


def _merge_removals(removals: Collection[Removal], calls: Mapping[str, Call]) -> tuple[Removal, ...]:
    """A line goes to the better evidence, then to the later call. A run that neither has whole gets no fingerprint."""

    def rank(removal: Removal) -> tuple[object, ...]:
        call = calls[removal.call]
        return EVIDENCE.index(call.evidence), call.time, call.id, removal.fingerprint

    best_last = sorted(removals, key=rank)
    fingerprints = {(removal.numbers, removal.call): removal.fingerprint for removal in best_last}
    by_line = {number: removal.call for removal in best_last for number in removal.numbers}
    return tuple(
        Removal(run.start, len(run), call, fingerprints.get((run, call), 0)) for run, call in runs_of(by_line).items()
    )


def _rank(mark: Mark, calls: Mapping[str, Call]) -> tuple[object, ...]:
    """A call beats no call. Then: the better evidence, first-hand over recovered, unedited, and the later call."""
    origin = mark.origin
    if not origin.by_agent:
        return 0, _WITHOUT_CALL.index(origin), mark
    call = calls[origin.call]
    return 1, EVIDENCE.index(call.evidence), not origin.recovered, not origin.edited, call.time, mark
