"""Redacts source code that is to be published, and keeps each line in its place."""

from prov.privacy.redact import WITHHELD, Redactor, replacement

_PASSES = 6  # taking one secret out can bring another next to a telling name


def redacted_lines(redactor: Redactor, lines: list[str]) -> list[str]:
    """A whole file's lines, each in its place. What gives a secret away may be on a line that no excerpt shows."""
    if not lines:
        return []
    text = "\n".join(lines)
    for _ in range(_PASSES):
        redacted = _redacted_once(redactor, text)
        if redacted == text:  # there is no secret, or only the line breaks inside one were left to find
            return text.split("\n")
        text = redacted
    return [WITHHELD] * len(lines)


def _redacted_once(redactor: Redactor, text: str) -> str:
    """A secret of several lines leaves a marker on each."""
    pieces = []
    done = 0
    for kind, start, end in redactor.secrets(text):
        markers = [replacement(kind) if part else "" for part in text[start:end].split("\n")]
        pieces += [text[done:start], "\n".join(markers)]
        done = end
    return "".join(pieces) + text[done:]
