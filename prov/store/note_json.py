"""A note as it is stored: the JSON that `docs/note-format.md` describes.

Anyone may have written a note, so reading checks every value, and raises nothing but BadNote.
"""

from __future__ import annotations

import binascii
import json
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from prov import encoding
from prov.model import CARRIED, HUMAN, UNKNOWN, Origin
from prov.store import spans, unknown_fields
from prov.store.note import (
    EVIDENCE,
    LINES_LIMIT,
    SHORT_ID,
    VERSION,
    BadNote,
    Call,
    File,
    Note,
    Quote,
    Removal,
    Run,
    Turn,
    pack,
    unpack,
)
from prov.store.usage import Tokens, Usage, by_model

_T = TypeVar("_T")
_Object = dict[str, Any]

_NOTE_FIELDS = {"version", "authored", "parent", "complete", "sources", "turns", "said", "quotes", "calls", "files"}
_PLAIN_TURN_FIELDS = (
    "id",
    "agent",
    "session",
    "time",
    "prompt",
    "also",
    "context",
    "branch",
    "issue",
    "revision",
    "removed",
)
_TURN_FIELDS = {*_PLAIN_TURN_FIELDS, "tokens", "lead"}
_CALL_FIELDS = {"id", "turn", "time", "model", "tool", "said", "quotes", "evidence"}
_FILE_FIELDS = {"runs", "prints", "blob", "from", "removed"}
_POSITION_FIELDS = ("turn", "said")  # they hold a position in a list, where 0 is not "empty"
_REQUIRED_IN_QUOTE = 4  # words, kind, turn and time
_REQUIRED_IN_RUN = 3  # start, size and who
_REQUIRED_IN_TOKENS = 3  # input, cached and output
_PARTIAL = "p"

_WITHOUT_CALL = {origin.call: origin for origin in (HUMAN, UNKNOWN, CARRIED)}
_NUMBER_LIMIT = 1 << 37  # far past any time or line number, and safe to add up in SQLite
_DECODER = json.JSONDecoder()
_NOT_SPACE = re.compile(r"\S")


# Writing


def encode(note: Note) -> bytes:
    """The same note always gives the same bytes."""
    note = note.pruned()
    turn_numbers = _numbered(sorted(note.turns))
    call_numbers = _numbered(list(note.calls))
    reasoning_numbers = _numbered(sorted({call.reasoning for call in note.calls.values() if call.reasoning}))
    quote_numbers = _numbered(sorted({_unweighed(each) for call in note.calls.values() for each in call.quotes}))
    turns = [note.turns[name] for name in turn_numbers]
    quoted = spans.find(note, spans.texts(turns, reasoning_numbers))
    calls = [_call_json(call, turn_numbers, reasoning_numbers, quote_numbers) for call in note.calls.values()]
    models = [call.model for call in note.calls.values()]
    body = {
        "version": VERSION,
        "authored": note.authored,
        "parent": note.parent[:SHORT_ID],
        "complete": note.complete,
        "sources": note.sources,
        "turns": [_turn_json(turn, models) for turn in turns],
        "said": list(reasoning_numbers),
        "quotes": [_quote_json(quote, turn_numbers, quoted) for quote in quote_numbers],
        "calls": calls,
        "files": {path: _file_json(file, call_numbers) for path, file in sorted(note.files.items())},
    }
    text = json.dumps(_object(body, note.unknown), ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"  # a path that is not UTF-8 becomes JSON's own \udcXX


def _numbered(items: Sequence[_T]) -> dict[_T, int]:
    return {item: number for number, item in enumerate(items)}


def _object(fields: Mapping[str, Any], unknown: str) -> _Object:
    """The fields that are not empty, and then the unknown ones."""
    filled = {name: value for name, value in fields.items() if value or (value == 0 and name in _POSITION_FIELDS)}
    return filled | unknown_fields.as_json(unknown)


def _turn_json(turn: Turn, models: Sequence[str]) -> _Object:
    fields = {name: getattr(turn, name) for name in _PLAIN_TURN_FIELDS}
    fields["tokens"] = usage_json(turn.usage, models)
    fields["lead"] = usage_json(turn.lead_up, models)
    return _object(fields, turn.unknown)


def usage_json(usage: Usage, models: Sequence[str] = ()) -> list[Any]:
    """A row `[input, cached, output, model, cost]` for each model. One of the `models` is named by its place there."""
    rows: list[Any] = []
    for tokens in usage.models:
        fresh, cached, output, cost = (min(number, _NUMBER_LIMIT - 1) for number in tokens[1:])
        model = models.index(tokens.model) if tokens.model in models else tokens.model
        row = [fresh, cached, output, model, cost]
        while len(row) > _REQUIRED_IN_TOKENS and row[-1] == 0:
            row.pop()
        rows.append(row)
    return [*rows, _PARTIAL] if usage.partial else rows


def _unweighed(quote: Quote) -> Quote:
    """Calls share a quote, and each gives it a weight of its own."""
    return quote._replace(weight=0)


def _quote_json(quote: Quote, turn_numbers: Mapping[str, int], quoted: Mapping[str, spans.Span]) -> list[Any]:
    """`[words, kind, turn, time, flags, revision]`"""
    words = quoted.get(quote.text, quote.text)
    turn = turn_numbers.get(quote.turn, quote.turn)
    flags = "o" if quote.is_other_work else ""
    return _trimmed([words, quote.kind, turn, quote.time, flags, quote.revision], _REQUIRED_IN_QUOTE)


def _call_json(
    call: Call,
    turn_numbers: Mapping[str, int],
    reasoning_numbers: Mapping[str, int],
    quote_numbers: Mapping[Quote, int],
) -> _Object:
    fields = {
        "id": call.id,
        "turn": turn_numbers[call.turn],
        "time": call.time,
        "model": call.model,
        "tool": call.tool,
        "evidence": "" if call.evidence == "recorded" else call.evidence,
        "said": reasoning_numbers.get(call.reasoning),
        "quotes": [[quote_numbers[_unweighed(quote)], quote.weight] for quote in call.quotes],
    }
    return _object(fields, call.unknown)


def _file_json(file: File, call_numbers: Mapping[str, int]) -> _Object:
    fields = {
        "runs": [_run_json(run, call_numbers) for run in file.runs],
        "prints": binascii.b2a_base64(pack(file.prints), newline=False).decode(),
        "blob": file.blob,
        "from": file.renamed,
        "removed": _removals_json(file.removals, call_numbers),
    }
    return _object(fields, file.unknown)


def _removals_json(removals: Sequence[Removal], call_numbers: Mapping[str, int]) -> list[list[int]]:
    return [[each.start, each.size, call_numbers[each.call], each.fingerprint] for each in removals]


def _run_json(run: Run, call_numbers: Mapping[str, int]) -> list[Any]:
    """`[start, size, who, flags, earlier, kept]`"""
    origin = run.origin
    who = call_numbers.get(origin.call, origin.call)
    states = {"e": origin.edited, "f": origin.reformatted, "r": origin.recovered, "u": origin.unseen_edit}
    flags = "".join(flag for flag, is_set in states.items() if is_set)
    earlier = [call_numbers[call] for call in origin.earlier]
    return _trimmed([run.start, run.size, who, flags, earlier, run.kept], _REQUIRED_IN_RUN)


def _trimmed(row: list[Any], required: int) -> list[Any]:
    """Without the empty values at its end."""
    while len(row) > required and not row[-1]:
        row.pop()
    return row


# Reading


def decode(data: bytes) -> Note:
    """Raises BadNote for anything but one well-formed note of this version."""
    first, *others = decode_all(data)
    if others:
        raise BadNote("git has joined several notes in it")
    return first


def decode_all(data: bytes) -> list[Note]:
    """Each of the notes that git has joined, or the only one. Raises BadNote unless all are well-formed."""
    try:
        return [_read_note(body) for body in documents(data)]
    except BadNote:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, struct.error) as error:
        raise BadNote("it is malformed") from error


def documents(data: bytes) -> list[Any]:
    """The JSON values in a note, of which there are several where git has joined notes. Raises ValueError."""
    text = data.decode("utf-8-sig", "surrogatepass")
    found = []
    end = 0
    while start := _NOT_SPACE.search(text, end):
        document, end = _DECODER.raw_decode(text, start.start())
        found.append(document)
    if not found:
        raise ValueError("no JSON")
    return found


def checked(value: object, kind: type[_T]) -> _T:
    """A value from someone else's JSON, if it has the right type and a size that fits SQLite."""
    if kind is float and type(value) is int:
        value = float(checked(value, int))
    is_out_of_range = isinstance(value, (int, float)) and not 0 <= value < _NUMBER_LIMIT
    if is_out_of_range or not isinstance(value, kind):
        raise BadNote(f"it holds a bad {kind.__name__}")
    return value


def checked_text(value: object) -> str:
    """A string from someone else's JSON, without the halves of surrogate pairs that SQLite would refuse."""
    if isinstance(value, str) and value.isascii():
        return value
    return encoding.well_formed(checked(value, str))


def _read_note(body: _Object) -> Note:
    if body["version"] != VERSION:
        raise BadNote(f"its version is {checked(body['version'], int)}; upgrade prov to read it")
    models = [row.get("model", "") for row in body.get("calls", ())]
    turns = [_read_turn(row, models) for row in body.get("turns", ())]
    reasonings = [checked_text(text) for text in body.get("said", ())]
    held = spans.texts(turns, reasonings)
    quotes = [_read_quote(turns, held, *checked(row, list)) for row in body.get("quotes", ())]
    calls = [_read_call(row, turns, reasonings, quotes) for row in body.get("calls", ())]
    files = {path: _read_file(path, row, calls) for path, row in body.get("files", {}).items()}
    _check_line_count(files)
    sources = map(checked_text, body.get("sources", ()))
    return Note(
        files=files,
        turns={turn.id: turn for turn in turns},
        calls={call.id: call for call in calls},
        sources=tuple(source for source in sources if source.isalnum()),
        authored=checked(body.get("authored", 0), int),
        parent=checked_text(body.get("parent", "")),
        complete=body.get("complete") is True,
        unknown=unknown_fields.of(body, _NOTE_FIELDS),
    )


def _check_line_count(files: Mapping[str, File]) -> None:
    added = sum(run.size for file in files.values() for run in file.runs)
    removed = sum(removal.size for file in files.values() for removal in file.removals)
    if max(added, removed) > LINES_LIMIT:
        raise BadNote(f"it names more than {LINES_LIMIT:,} lines")


def _read_turn(row: _Object, models: Sequence[object]) -> Turn:
    return Turn(
        id=checked_text(row["id"]),
        agent=checked_text(row.get("agent", "")),
        session=checked_text(row.get("session", "")),
        time=checked(row.get("time", 0), float),
        prompt=checked_text(row["prompt"]) if "prompt" in row else None,
        also=tuple(map(checked_text, checked(row.get("also", []), list))),
        context=checked_text(row.get("context", "")),
        branch=checked_text(row.get("branch", "")),
        issue=checked_text(row.get("issue", "")),
        revision=checked(row.get("revision", 0), int),
        removed=checked_text(row.get("removed", "")),
        unknown=unknown_fields.of(row, _TURN_FIELDS),
        usage=read_usage(row.get("tokens", []), models),
        lead_up=read_usage(row.get("lead", []), models),
    )


def read_usage(rows: Any, models: Sequence[object] = ()) -> Usage:
    """What `usage_json` has written."""
    parts = by_model(_read_tokens(models, *checked(row, list)) for row in checked(rows, list) if row != _PARTIAL)
    return Usage(parts, partial=bool(parts) and _PARTIAL in rows)


def _read_tokens(
    models: Sequence[object], fresh: int, cached: int, output: int, model: int | str = 0, cost: int = 0
) -> Tokens:
    name = checked_text(models[checked(model, int)] if isinstance(model, int) else model)
    return Tokens(name, checked(fresh, int), checked(cached, int), checked(output, int), checked(cost, int))


def _read_quote(
    turns: list[Turn],
    held: list[str],
    words: str | list[int],
    kind: str,
    turn: int | str,
    time: float,
    flags: str = "",
    revision: int = 0,
) -> Quote:
    return Quote(
        text=spans.read(words, held) if isinstance(words, list) else checked_text(words),
        kind=checked_text(kind),
        turn=turns[turn].id if isinstance(turn, int) else checked_text(turn),
        time=checked(time, float),
        revision=checked(revision, int),
        is_other_work="o" in flags,
    )


def _read_call(row: _Object, turns: list[Turn], reasonings: list[str], quotes: list[Quote]) -> Call:
    weights = dict(row.get("quotes", ()))
    call = Call(
        id=checked_text(row["id"]),
        turn=turns[row["turn"]].id,
        time=checked(row.get("time", 0), float),
        model=checked_text(row.get("model", "")),
        tool=checked_text(row.get("tool", "")),
        reasoning=reasonings[row["said"]] if "said" in row else "",
        evidence=checked_text(row.get("evidence", "recorded")),
        unknown=unknown_fields.of(row, _CALL_FIELDS),
        quotes=tuple(quotes[number]._replace(weight=checked(weight, int)) for number, weight in weights.items()),
    )
    if call.evidence not in EVIDENCE or not Origin(call.id).by_agent:
        raise BadNote("it holds a bad call")
    return call


def _read_file(path: str, row: _Object, calls: list[Call]) -> File:
    renamed = checked(row.get("from", ""), str)
    (path + renamed).encode(errors="surrogateescape")  # it raises for what cannot be a file's name
    return File(
        prints=unpack(binascii.a2b_base64(row.get("prints", ""))),
        runs=[_read_run(calls, *run) for run in row.get("runs", ())],
        blob=checked_text(row.get("blob", "")),
        renamed=renamed,
        unknown=unknown_fields.of(row, _FILE_FIELDS),
        removals=tuple(_read_removal(calls, *removal) for removal in row.get("removed", ())),
    )


def _read_removal(calls: list[Call], start: int, size: int, call: int, fingerprint: int) -> Removal:
    if not (checked(start, int) and checked(size, int)):
        raise BadNote("it holds a bad removal")
    return Removal(start, size, calls[call].id, checked(fingerprint, int))


def _read_run(
    calls: list[Call],
    start: int,
    size: int,
    who: int | str,
    flags: str = "",
    earlier: Sequence[int] = (),
    kept: str = "",
) -> Run:
    origin = _WITHOUT_CALL[who] if isinstance(who, str) else Origin(calls[who].id)
    if origin.by_agent and (flags or earlier):
        origin = Origin(
            origin.call,
            edited="e" in flags,
            reformatted="f" in flags,
            recovered="r" in flags,
            earlier=tuple(calls[number].id for number in earlier),
            unseen_edit="u" in flags,
        )
    return Run(checked(start, int), checked(size, int), origin, checked_text(kept))
