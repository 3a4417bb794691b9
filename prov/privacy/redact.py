"""The one function through which all words pass before they are stored."""

from __future__ import annotations

import os

from prov.privacy import rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Iterable

    from prov.git.repo import Repo
    from prov.privacy.rules import Span

WITHHELD = "[REDACTED:withheld]"
PATTERN_FILE = ".provignore"
_OPENING = "[REDACTED:"
_PASSES = 6
_SHORTEST = len("pwd=x")


class Redactor:
    """Removes credentials, what `.provignore` matches, email addresses and home folders."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._own: tuple[list[re.Pattern[str]], str | None] | None = None

    def __call__(self, text: str) -> str:
        if self.problem():
            return WITHHELD
        for _ in range(_PASSES):  # taking one secret out can bring another next to a telling name
            if not (spans := self.secrets(text)):
                return text
            text = _filled(text, spans, ("~" if kind == "home" else f"{_OPENING}{kind}]" for kind, _, _ in spans))
        return WITHHELD

    def secrets(self, text: str) -> list[Span]:
        """The kind, start and end of each thing to remove, in order and apart."""
        text = _without_markers(text)
        found = list(rules.credentials(text))
        found += (("custom", *match.span()) for own in self._patterns()[0] for match in own.finditer(text))
        found = _apart(text, found)
        rest = _blanked(text, found)
        for rule, setting in ((rules.addresses, "prov.redactEmails"), (rules.homes, "prov.redactHome")):
            if (spans := list(rule(rest))) and self._repo.flag(setting, True):
                found += spans
        return _apart(text, found)

    def problem(self) -> str | None:
        """Why the user's own patterns cannot be applied. Until they can, all text is withheld."""
        return self._patterns()[1]

    def _patterns(self) -> tuple[list[re.Pattern[str]], str | None]:
        if self._own is None:
            main, name = os.path.split(self._repo.common)
            patterns: list[re.Pattern[str]] = []
            problems = [
                _load(os.path.join(root, PATTERN_FILE), patterns)
                for root in dict.fromkeys([self._repo.root, main] if name == ".git" else [self._repo.root])
            ]
            self._own = patterns, next(filter(None, problems), None)
        return self._own


def looks_secret(line: str) -> bool:
    """Whether a line of source holds a credential, by the built-in rules."""
    line = line.strip()
    return len(line) >= _SHORTEST and next(rules.credentials(line), None) is not None


def _load(path: str, patterns: list[re.Pattern[str]]) -> str | None:
    """Add a file's patterns to the list, and give its first problem."""
    try:
        with open(path, "rb") as file:
            lines = file.read().decode().removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    except FileNotFoundError:
        return None
    except OSError as error:
        return f"{path} cannot be read ({error.strerror}); prompts are withheld until it can"
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        return f"{path}:{number}: not UTF-8 text; prompts are withheld until you save it as UTF-8"
    problem = None
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            import re
            import warnings

            try:
                with warnings.catch_warnings(action="error"):  # `[[:digit:]]` only warns, and then matches other text
                    patterns.append(re.compile(line, re.MULTILINE))
            except (re.error, Warning, OverflowError, RecursionError) as error:
                problem = (
                    problem
                    or f"{path}:{number}: bad regular expression ({error}); prompts are withheld until you fix it"
                )
    return problem


def _without_markers(text: str) -> str:
    """Markers are blanked, so that no rule matches one or takes its kind for a telling name."""
    markers = []
    for at in rules.occurrences(text, _OPENING):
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
            joined[-1] = (*joined[-1][:2], max(end, joined[-1][2]))
        else:
            joined.append((kind, start, end))
    kept = []
    for kind, start, end in joined:
        for part in text[start:end].split("\0"):
            if part:
                kept.append((kind, start, start + len(part)))
            start += len(part) + 1
    return kept
