"""The code that each prompt wrote, to show under it."""

from __future__ import annotations

from itertools import islice
from typing import Any

from prov.encoding import decode_line
from prov.git.history import FILE_LIMIT
from prov.match.text import split
from prov.privacy.redact import WITHHELD, Redactor
from prov.query.engine import Engine
from prov.web.highlight import highlight

_FILE_LINES, _PAGE_LINES = 200, 6000
_PASSES = 6  # taking one secret out can bring another next to a telling name


def with_code(engine: Engine, commit: str, prompts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Prompts as `review.prompts` gives them, where each file also has `code`: the first of its (number, HTML)."""
    paths = list(dict.fromkeys(file["path"] for prompt in prompts for file in prompt["files"]))
    most = max(min(_FILE_LINES, _PAGE_LINES // max(sum(len(prompt["files"]) for prompt in prompts), 1)), 5)
    blobs = engine.repo.objects([f"{commit}:{path}" for path in paths], FILE_LIMIT)
    texts = {path: _lines(engine, blob or b"") for path, blob in zip(paths, blobs, strict=True)}

    def code(file: dict[str, Any]) -> dict[str, Any]:
        lines = texts[file["path"]]
        every = (n for first, last in file["ranges"] for n in range(first, min(last, len(lines)) + 1))
        numbers = list(islice(every, most))
        html = highlight(file["path"], tuple(lines[n - 1] for n in numbers))
        return file | {"code": list(zip(numbers, html, strict=True))}

    return [prompt | {"files": list(map(code, prompt["files"]))} for prompt in prompts]


def _lines(engine: Engine, data: bytes) -> list[str]:
    lines = [decode_line(line) for line in split(data)]
    return redacted_lines(engine.shareable().redactor, lines) if engine.shared else lines


def redacted_lines(redactor: Redactor, lines: list[str]) -> list[str]:
    """A whole file's lines, each in its place. What gives a secret away may be on a line that no excerpt shows."""
    text = "\n".join(lines)
    for _ in range(_PASSES):
        spans = redactor.secrets(text)
        if not spans:
            return text.split("\n") if lines else []
        pieces = []
        done = 0
        for kind, start, end in spans:
            filler = "~" if kind == "home" else f"[REDACTED:{kind}]"
            pieces.append(text[done:start])
            pieces.append("\n".join(filler if part else "" for part in text[start:end].split("\n")))
            done = end
        redacted = "".join(pieces) + text[done:]
        if redacted == text:  # only the line breaks inside a secret were left to find
            return text.split("\n")
        text = redacted
    return [WITHHELD] * len(lines)
