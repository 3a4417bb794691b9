"""The code that each prompt wrote, to show under it."""

from __future__ import annotations

from itertools import islice
from typing import Any

from prov.git.history import FILE_LIMIT
from prov.lines.text import split
from prov.query.engine import Engine, decode
from prov.web.highlight import highlight

_FILE_LINES, _PAGE_LINES = 200, 6000


def with_code(engine: Engine, commit: str, prompts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Prompts as `review.prompts` gives them, where each file also has `code`: the first of its (number, HTML)."""
    paths = list(dict.fromkeys(file["path"] for prompt in prompts for file in prompt["files"]))
    most = max(min(_FILE_LINES, _PAGE_LINES // max(sum(len(prompt["files"]) for prompt in prompts), 1)), 5)
    blobs = dict(zip(paths, engine.repo.objects([f"{commit}:{path}" for path in paths], FILE_LIMIT), strict=True))

    def code(file: dict[str, Any]) -> dict[str, Any]:
        lines = split(blobs[file["path"]] or b"")
        every = (n for first, last in file["ranges"] for n in range(first, min(last, len(lines)) + 1))
        numbers = list(islice(every, most))
        html = highlight(file["path"], tuple(decode(lines[n - 1]) for n in numbers))
        return file | {"code": list(zip(numbers, html, strict=True))}

    return [prompt | {"files": list(map(code, prompt["files"]))} for prompt in prompts]
