"""JSON, as hooks and transcripts need it."""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from parsers.events import Json

LINE_LIMIT = 24 << 20  # one emoji makes text take four bytes a character, and parsing copies it


class _Options:
    strict = False
    parse_float = parse_constant = float
    parse_int = int

    def __getattr__(self, name: str) -> None:
        """No hooks. New Pythons add to them, as 3.15 did `array_hook`."""


# The scanner behind `json.loads`. Importing `json` itself loads `re`, which costs a hook more than a Python start.
_scan: Any = _json.make_scanner(_Options())  # type: ignore[arg-type]


def loads(data: bytes | str) -> Json:
    """The JSON object that `data` starts with. Raises ValueError for anything else."""
    text = data.decode(errors="replace") if isinstance(data, bytes) else data
    try:
        value = _scan(text.lstrip("\ufeff \t\r\n"), 0)[0]
    except (StopIteration, SystemError, RecursionError) as error:  # SystemError: json's error class is not loaded
        raise ValueError("not valid JSON") from error
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def dumps(value: object) -> str:
    """Compact JSON in ASCII, which keeps the bytes of a path that is not UTF-8."""
    make_encoder: Any = _json.make_encoder
    encode = make_encoder(None, None, _json.encode_basestring_ascii, None, ":", ",", False, False, True)
    return "".join(encode(value, 0))


def rows(path: str, cursor: Json) -> Iterator[Json]:
    """The objects in a JSON Lines file from `cursor["offset"]` on. Torn and oversized lines are skipped."""
    with open(path, "rb") as file:
        if file.seek(0, 2) < cursor.get("offset", 0):
            cursor.clear()  # the file was replaced
        file.seek(cursor.get("offset", 0))
        while line := file.readline(LINE_LIMIT):
            try:
                row = loads(line)
            except ValueError:
                if not line.endswith(b"\n") and len(line) < LINE_LIMIT:
                    return  # still being written
                row = None
            cursor["offset"] = file.tell()
            if row is not None:
                yield row
