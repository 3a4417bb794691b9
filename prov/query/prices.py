"""The prices that the user has set. prov knows none itself, and fetches none."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from prov.errors import ProvError
from prov.git import config
from prov.git.repo import Repo
from prov.store.usage import MILLION, Tokens

SETTING = "prov.price"
_EXAMPLE = f"git config --add {SETTING} 'claude-opus-* 5 0.5 25'"
_AMOUNT = r"\s+(\d{1,9}(?:\.\d+)?)"
_VALUE = re.compile(rf"\s*(\S.*?){_AMOUNT * 3}\s*", re.ASCII)


class Price(NamedTuple):
    """In US dollars for a million tokens."""

    models: str  # a glob
    input: float
    cached: float
    output: float


class Prices:
    """Raises ProvError for a value that is no price."""

    def __init__(self, repo: Repo) -> None:
        entries = config.entries(repo) if repo.config(SETTING) else []
        self._prices = [_parse(value) for name, value in entries if name == SETTING]

    def cost(self, tokens: Tokens) -> float | None:
        """In US dollars, by the last price that matches the model; None if none does."""
        for price in reversed(self._prices):
            if fnmatchcase(tokens.model, price.models):
                spent = tokens.input * price.input + tokens.cached * price.cached + tokens.output * price.output
                return spent / MILLION
        return None


def _parse(value: str) -> Price:
    match = _VALUE.fullmatch(value)
    if not match:
        raise ProvError(
            f"{SETTING} is {value!r}; give a model, then dollars for a million input, cached and output tokens, "
            f"as in `{_EXAMPLE}`, and remove this one with `git config --edit`"
        )
    models, *amounts = match.groups()
    return Price(models, *map(float, amounts))
