"""The rows that say what an answer's turns cost. There are none if that is not known."""

from __future__ import annotations

from collections.abc import Iterator

from prov.cli.output import field
from prov.query import usage
from prov.query.answers import UsageJson


def brief(answer: UsageJson) -> Iterator[str]:
    if answer["tokens"]:
        yield from field("Tokens", usage.words(answer))


def whole(answer: UsageJson) -> Iterator[str]:
    """With each model, if there are several, and the lead-up."""
    yield from brief(answer)
    models = answer["usage"]["models"]
    if len(models) > 1:
        for each in models:
            yield from field("", f"{each['model'] or 'unknown'}: {usage.amount_words(each)}", style="dim")
    yield from lead_up(answer)


def lead_up(answer: UsageJson) -> Iterator[str]:
    if answer["tokens"] and (words := usage.lead_up_words(answer)):
        yield from field("", words, style="dim")
