"""JSON, as hooks and transcripts need it."""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, BinaryIO

    from parsers.events import Json

LINE_LIMIT = 24 << 20  # one emoji makes text take four bytes a character, and parsing copies it
DOCUMENT_LIMIT = 2 * LINE_LIMIT  # for a transcript that is one JSON object
_TORN_KEPT = 1 << 16  # bytes; enough to tell what kind of row it was
_ATTEMPTS = 200  # failures on one line, after which no whole row is looked for in it
_SIGNS_OF_A_ROW = (b"{", b'"', b"\0")  # a file system leaves zeros where it has lost data


class _Options:
    """What the scanner reads from a `json.JSONDecoder`."""

    strict = False
    parse_float = float
    parse_constant = float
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
    # It takes no keywords: markers, default, encoder, indent, two separators, sort_keys, skipkeys, allow_nan.
    encode = make_encoder(None, None, _json.encode_basestring_ascii, None, ":", ",", False, False, True)
    return "".join(encode(value, 0))


class Torn(dict[str, object]):
    """Stands for a row that is cut short or too long. It has no fields, only the `text` that it starts with."""

    def __init__(self, data: bytes) -> None:
        self.text = data[:_TORN_KEPT].decode(errors="replace")


def rows(path: str, cursor: Json, *, torn: bool = False) -> Iterator[Json]:
    """The objects in a JSON Lines file from `cursor["offset"]` on; if asked, with a `Torn` for each that is lost."""
    with open(path, "rb") as file:
        size = file.seek(0, 2)
        if size < cursor.get("offset", 0):
            cursor.clear()  # the file was replaced
        start = file.seek(cursor.get("offset", 0))
        while line := file.readline(LINE_LIMIT):
            found, is_complete = _finish_line(file, line)
            for end, row in found:
                if isinstance(row, Torn) and not is_complete:
                    return  # still being written
                cursor["offset"] = start + end
                if torn or not isinstance(row, Torn):
                    yield row
            start = file.tell()
            if is_complete:
                cursor["offset"] = start


def _finish_line(file: BinaryIO, line: bytes) -> tuple[list[tuple[int, Json]], bool]:
    """The rows of the line just read, and whether its end is written. The rest of one that is too long is skipped."""
    if line.endswith(b"\n") or len(line) < LINE_LIMIT:
        return _rows_in(line), line.endswith(b"\n")
    length = len(line)
    rest = line
    while rest and not rest.endswith(b"\n"):
        rest = file.readline(LINE_LIMIT)
        length += len(rest)
    return [(length, Torn(line))], bool(rest)


def _object_at(text: str, start: int) -> tuple[Json | None, int]:
    """The object that starts there, if one does, and where it ends."""
    try:
        value, end = _scan(text, start)
    except (StopIteration, SystemError, RecursionError, ValueError):
        return None, start
    return (value, end) if isinstance(value, dict) else (None, start)


def _rows_in(line: bytes) -> list[tuple[int, Json]]:
    """Each row of a line, with the byte at which it ends. After a crash, an agent writes on where the file stops."""
    if len(line) == LINE_LIMIT:
        return []
    text = line.decode(errors="replace").lstrip("\ufeff \t\r\n")
    row, end = _object_at(text, 0)
    if row is not None and not text[end:].strip():
        return [(len(line), row)]
    found: list[tuple[int, Json]] = []
    text = line.decode("latin-1")  # one character for each byte
    done = 0
    for start, end in _whole_objects(text):
        if _is_remnant(line[done:start]):
            found.append((start, Torn(line[done:start])))
        found.append((end, loads(line[start:end])))
        done = end
    if _is_remnant(line[done:]):
        found.append((len(line), Torn(line[done:])))
    return found


def _is_remnant(data: bytes) -> bool:
    """Whether this is what is left of a row, rather than white space or a stray line such as a comment."""
    return any(sign in data for sign in _SIGNS_OF_A_ROW)


def _whole_objects(text: str) -> Iterator[tuple[int, int]]:
    """Where rows start and end in a damaged line. An object that a comma or a bracket follows is part of a row."""
    start = text.find('{"')
    failures = 0
    while start >= 0 and failures < _ATTEMPTS:
        row, end = _object_at(text, start)
        if row is None:
            failures += 1
            end = start + 1
        elif start == 0 or text[end : end + 1] not in (",", "]", "}"):
            yield start, end
        start = text.find('{"', end)
