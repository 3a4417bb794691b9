"""Chooses the reasons to show for some lines, from what a note holds. So a teammate sees the same as the author."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from prov.reasons import weights
from prov.reasons.score import Pool
from prov.reasons.terms import Code, Terms
from prov.store.note import Call, Quote, Turn

_MOST = 3  # unless the prompt picked more items of a list; a fourth is beside the point more often than not
_NUMBERED = re.compile(r"\d{1,2}[.)] ")


def reasons(turn: Turn, call: Call, code: Code | None) -> list[Quote]:
    """The best first. Without `code`, they are those of the call as a whole."""
    quotes = call.quotes or _from_other_fields(turn, call, code or Code.of("", [turn.prompt or ""]))
    pool = Pool([Terms.of(quote.text) for quote in quotes])
    fit = pool.fit(code) if code else dict.fromkeys(range(len(quotes)), weights.USUAL_FIT)
    scores = {}
    for number, quote in enumerate(quotes):
        without_fit = weights.ABOUT_OTHER_CODE if pool.terms[number].names else 0
        scores[number] = quote.weight / 10 + fit.get(number, without_fit)
    best = [quotes[number] for number in pool.best(scores)]
    picked = [quote for quote in best if quote.weight / 10 >= weights.CHOSEN_WITH_OTHERS]
    if len(picked) >= _MOST:
        return picked
    others = _one_item_of_each_list(quote for quote in best if quote not in picked)
    return [*picked, *others][:_MOST]


def _one_item_of_each_list(best: Iterable[Quote]) -> Iterator[Quote]:
    """Once one item of a numbered list explains some lines, its others are about other code."""
    lists = set()
    for quote in best:
        if _NUMBERED.match(quote.text):
            message = (quote.turn, quote.kind, quote.time)
            if message in lists:
                continue
            lists.add(message)
        yield quote


def _from_other_fields(turn: Turn, call: Call, code: Code) -> tuple[Quote, ...]:
    """For a note without quotes, as another tool's or an earlier release's."""
    from prov.reasons.change import Change  # a note with quotes needs none of this, and `prov log` should start fast
    from prov.reasons.quotes import Message, Quoter, Talk

    messages = [Message("prompt", turn.prompt or "", turn.time)]
    messages += [Message("steer", text, turn.time) for text in turn.also]
    messages.append(Message("say", call.reasoning, call.time))
    return Quoter(turn, [Talk(turn.id, messages)]).quotes(call, Change.of_code(code))
