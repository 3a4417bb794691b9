"""What some turns cost: `total` adds them up, and `words` puts that on one line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from prov.query.wording import count
from prov.store.note import Turn
from prov.store.usage import MILLION, Tokens

if TYPE_CHECKING:
    from prov.query.answers import AmountJson, GapsJson, ModelAmountJson, UsageJson
    from prov.query.engine import Engine

_UNITS = (("B", 10**9), ("M", 10**6), ("k", 10**3))
_CENT = 0.01


class _Priced(NamedTuple):
    tokens: Tokens
    cost: float | None  # in US dollars


def total(engine: Engine, turns: Iterable[Turn]) -> UsageJson:
    """Each turn counts once, however often it is given. They are as `engine.turn` gives them."""
    distinct = {turn.id: turn for turn in turns if not (engine.shared and engine.shareable().hides(turn))}
    own = [_priced(engine, tokens) for turn in distinct.values() for tokens in turn.usage.models]
    lead_up = [_priced(engine, tokens) for turn in distinct.values() for tokens in turn.lead_up.models]
    is_known = [bool(turn.usage.models) and not turn.usage.partial for turn in distinct.values()]
    is_partial = bool(own) and not all(is_known)
    is_lead_up_partial = any(turn.lead_up.partial for turn in distinct.values())
    return {
        **_amount(own),
        "usage": {
            "turns": len(distinct),
            "uncounted": is_known.count(False),
            **_gaps(own, is_partial=is_partial),
            "models": _models(own),
            "lead_up": {**_amount(lead_up), **_gaps(lead_up, is_partial=is_lead_up_partial)} if lead_up else None,
        },
    }


def _priced(engine: Engine, tokens: Tokens) -> _Priced:
    """The agent's own figure comes before the user's prices."""
    by_prices = engine.prices().cost(tokens)
    return _Priced(tokens, tokens.cost / MILLION if tokens.cost else by_prices)


def _amount(parts: Sequence[_Priced]) -> AmountJson:
    if not parts:
        return {"tokens": None, "cost": None}
    costs = [part.cost for part in parts if part.cost is not None]
    return {
        "tokens": {
            "input": sum(part.tokens.input for part in parts),
            "cached": sum(part.tokens.cached for part in parts),
            "output": sum(part.tokens.output for part in parts),
        },
        "cost": round(sum(costs), 6) if costs else None,
    }


def _gaps(parts: Sequence[_Priced], *, is_partial: bool) -> GapsJson:
    has_cost = [part.cost is not None for part in parts]
    return {"partial": is_partial, "cost_partial": any(has_cost) and (is_partial or not all(has_cost))}


def _models(parts: Iterable[_Priced]) -> list[ModelAmountJson]:
    """The one with the most tokens first."""
    groups: dict[str, list[_Priced]] = {}
    for part in parts:
        groups.setdefault(part.tokens.model, []).append(part)
    order = sorted(groups, key=lambda model: (-sum(part.tokens.total for part in groups[model]), model))
    return [{"model": model or None, **_amount(groups[model])} for model in order]


# In words


def words(answer: UsageJson) -> str:
    """Such as `12k input, 1.4M cached, 9.1k output · $2.10 (partial: 2 of 9 turns not fully counted)`.

    Empty if nothing is known. It holds no user's text.
    """
    usage = answer["usage"]
    text = amount_words(answer, at_least=usage["cost_partial"])
    if not usage["partial"]:
        return text
    if usage["turns"] == 1:
        return f"{text} (partial)"
    return f"{text} (partial: {usage['uncounted']:,} of {count(usage['turns'], 'turn')} not fully counted)"


def lead_up_words(answer: UsageJson) -> str:
    """What to add to `words`, if anything."""
    lead_up = answer["usage"]["lead_up"]
    if not lead_up:
        return ""
    if lead_up["partial"]:
        return f"and at least {amount_words(lead_up)} in the talk before"
    return f"and {amount_words(lead_up, at_least=lead_up['cost_partial'])} in the talk before"


def amount_words(amount: AmountJson, *, at_least: bool = False) -> str:
    tokens = amount["tokens"]
    if tokens is None:
        return ""
    text = f"{rounded(tokens['input'])} input, {rounded(tokens['cached'])} cached, {rounded(tokens['output'])} output"
    if amount["cost"] is None:
        return text
    return f"{text} · {'at least ' if at_least else ''}{dollars(amount['cost'])}"


def rounded(number: int) -> str:
    """Such as `950`, `1.2k` or `340M`."""
    if number < 1000:
        return str(number)
    significant = float(f"{number:.2g}")
    unit, size = next(each for each in _UNITS if significant >= each[1])
    return f"{number / size:.1f}{unit}" if significant < 10 * size else f"{number / size:,.0f}{unit}"


def dollars(cost: float) -> str:
    return f"${cost:.4f}" if 0 < cost < _CENT else f"${cost:,.2f}"
