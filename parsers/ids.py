"""Whether an id that an agent or a provider gave can be trusted to be the only one of its kind.

Some providers number calls afresh in each response, and a redactor gives them all one id.
"""

from __future__ import annotations

from parsers.events import is_derived

_SHORTEST = 20  # characters; a counter with a prefix is shorter, and a provider's random id longer
_SHORTEST_RUN = 16  # letters and digits in a row
_DISTINCT = 6  # characters; a padded counter or a row of zeros has fewer
_CAPITALS = 5  # more than a name in camel case has
_UUID = [8, 4, 4, 4, 12]  # the lengths of its groups
_DIGITS = "0123456789"
_HEX = frozenset(_DIGITS + "abcdefABCDEF")
_PLACEHOLDERS = ("redacted", "placeholder")


def looks_random(name: str) -> bool:
    """True of `toolu_01G4DRTnHw4vqwHcSddaHn4u` and of a UUID; false of `call_0` and `functions.apply_patch:0`."""
    if len(name) < _SHORTEST or is_derived(name):
        return False
    is_numbered = name.rstrip(_DIGITS).endswith(":")
    is_placeholder = any(word in name.lower() for word in _PLACEHOLDERS)
    if is_numbered or is_placeholder:
        return False
    runs = _runs(name)
    return any(_is_jumble(run) or _is_uuid(runs[at : at + len(_UUID)]) for at, run in enumerate(runs))


def _runs(name: str) -> list[str]:
    """The stretches of letters and digits in an id."""
    return "".join(character if character.isalnum() else " " for character in name).split()


def _is_uuid(runs: list[str]) -> bool:
    characters = set("".join(runs))
    return [len(run) for run in runs] == _UUID and characters <= _HEX and len(characters) >= _DISTINCT


def _is_jumble(run: str) -> bool:
    """Whether letters and digits in a row are neither a word, nor a number, nor a word with a number."""
    if len(run) < _SHORTEST_RUN or len(set(run)) < _DISTINCT or run.isdigit():
        return False
    if set(run) <= _HEX or not run.rstrip(_DIGITS).isalpha():
        return True
    return not run.isupper() and sum(map(str.isupper, run)) >= _CAPITALS
