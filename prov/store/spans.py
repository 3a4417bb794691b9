"""Many a quote is a part of a text that its note holds anyway. It is stored as a span: `[text, start, length]`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from prov.store.note import BadNote, Note, Quote, Turn

Span = tuple[int, int, int]

_LONGEST = 400  # characters; so a small note cannot stand for a huge one


def texts(turns: Iterable[Turn], reasonings: Iterable[str]) -> list[str]:
    """What a span's first number counts: each turn's prompt and context, and then the reasonings."""
    return [*(text for turn in turns for text in (turn.prompt or "", turn.context)), *reasonings]


def find(note: Note, held: Sequence[str]) -> dict[str, Span]:
    """The span of each quoted text that has one. It is sought only near the calls that quote it."""
    numbers = {text: number for number, text in enumerate(held)}
    spans: dict[str, Span] = {}
    for call in note.calls.values():
        turn = note.turns[call.turn]
        for quote in call.quotes:
            near = [call.reasoning, *texts([turn, note.turns.get(quote.turn, turn)], [])]
            holder = _holder(quote, near)
            if holder:
                spans.setdefault(quote.text, (numbers[holder], holder.index(quote.text), len(quote.text)))
    return spans


def _holder(quote: Quote, near: Iterable[str]) -> str | None:
    if not 0 < len(quote.text) <= _LONGEST:
        return None
    return next((text for text in near if quote.text in text), None)


def read(span: Sequence[int], held: Sequence[str]) -> str:
    number, start, length = span
    if min(span) < 0 or length > _LONGEST:
        raise BadNote("it holds a bad quote")
    return held[number][start : start + length]
