"""The one function through which all words pass before they are stored."""

from __future__ import annotations

import os

from parsers.events import digest
from prov.privacy import personal, rules
from prov.privacy.provignore import Patterns
from prov.privacy.scan import occurrences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from prov.git.repo import Repo
    from prov.privacy.scan import Span

WITHHELD = "[REDACTED:withheld]"
_OPENING = "[REDACTED:"
_PASSES = 12
_SHORTEST = len("pwd=x")


class Redactor:
    """Removes credentials, what `.provignore` matches, email addresses and home folders.

    While there is a `problem`, it withholds all text. One that is `storing` words on this machine does so only for a
    problem in the user's own checkout, since those words would be lost, and it never waits for a remote.
    """

    def __init__(self, repo: Repo, storing: bool = False) -> None:
        self._repo = repo
        self._storing = storing
        self._own: Patterns | None = None

    def __call__(self, text: str) -> str:
        patterns = self._patterns()
        if patterns.withhold or (patterns.problem and not self._storing):
            return WITHHELD
        for _ in range(_PASSES):  # taking one secret out can bring another next to a telling name
            spans = self.secrets(text)
            if not spans:
                return text
            text = _filled(text, spans, (replacement(kind) for kind, _, _ in spans))
        return WITHHELD

    def secrets(self, text: str) -> list[Span]:
        """The kind, start and end of each thing to remove, in order and apart."""
        text = _without_markers(text)
        found = rules.credentials(text)
        found += (("custom", start, end) for start, end in self._patterns().matches(text))
        found = _apart(text, found)
        rest = _blanked(text, found)
        for rule, setting in ((personal.addresses, "prov.redactEmails"), (personal.homes, "prov.redactHome")):
            spans = list(rule(rest))
            if spans and self._repo.flag(setting, default=True):  # in this order, since reading a setting runs git
                found += spans
        return _apart(text, found)

    def problem(self) -> str | None:
        """Why some of the user's own patterns cannot be applied. Until they can, nothing may leave the machine."""
        return self._patterns().problem

    def signature(self) -> str:
        """What changes whenever the result for some text may: with the patterns, the settings or prov's own rules."""
        patterns = self._patterns()
        settings = [self._repo.flag(name, default=True) for name in ("prov.redactEmails", "prov.redactHome")]
        installed = os.path.getmtime(rules.__file__)
        return digest(ascii([patterns.sources(), patterns.problem, settings, installed]).encode())

    def _patterns(self) -> Patterns:
        if self._own is None:
            self._own = Patterns(self._repo, download=not self._storing)
        return self._own


def replacement(kind: str) -> str:
    """What stands in place of a removed span."""
    return "~" if kind == "home" else f"{_OPENING}{kind}]"


def looks_secret(line: str) -> bool:
    """Whether a line of source holds a credential, by the built-in rules."""
    line = line.strip()
    return len(line) >= _SHORTEST and bool(rules.credentials(line))


def without_credentials(text: str) -> str:
    """For words that wait outside any repository, where only the built-in rules apply."""
    spans = _apart(text, rules.credentials(_without_markers(text)))
    return _filled(text, spans, (replacement(kind) for kind, _, _ in spans))


def _without_markers(text: str) -> str:
    """Markers are blanked, so that no rule matches one or takes its kind for a telling name."""
    markers = []
    for at in occurrences(text, _OPENING):
        kind, closed, _ = text[at + len(_OPENING) : at + len(_OPENING) + 13].partition("]")
        if closed and kind.replace("-", "").isalnum() and kind.islower():
            markers.append(("", at, at + len(_OPENING) + len(kind) + 1))
    return _blanked(text, markers)


def _blanked(text: str, spans: list[Span]) -> str:
    return _filled(text, spans, ("\0" * (end - start) for _, start, end in spans))


def _filled(text: str, spans: list[Span], fillers: Iterable[str]) -> str:
    parts: list[str] = []
    at = 0
    for (_, start, end), filler in zip(spans, fillers, strict=True):
        parts += text[at:start], filler
        at = end
    return "".join(parts) + text[at:]


def _apart(text: str, spans: list[Span]) -> list[Span]:
    """Overlapping spans are joined under the first one's kind, and blanked text is left out."""
    joined: list[Span] = []
    for kind, start, end in sorted(spans, key=lambda span: span[1]):
        if joined and start < joined[-1][2]:
            first_kind, first_start, first_end = joined[-1]
            joined[-1] = (first_kind, first_start, max(end, first_end))
        else:
            joined.append((kind, start, end))
    kept = []
    for kind, start, end in joined:
        for part in text[start:end].split("\0"):
            if part:
                kept.append((kind, start, start + len(part)))
            start += len(part) + 1
    return kept
