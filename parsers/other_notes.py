"""The git notes of other tools: mattfogel/prov's version 1, and git-ai's authorship logs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from parsers.agents.claude.vocabulary import spoken
from parsers.jsonl import loads
from parsers.values import at, first, items, mapping, moment, string

_GIT_AI_NAMES = {"claude": "claude-code", "gemini": "gemini-cli", "github-copilot": "copilot"}  # -> prov's
_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
_WRITING_TOOL = re.compile("edit|write|patch|replace|create", re.I)
_PERSON = "h_"  # opens the key of a person's lines in git-ai's logs
_LINE_LIMIT = 1 << 30  # a higher line number is damage


class Author(NamedTuple):
    """An agent's turn. Where the note does not say which turn it was, `prompts` has all that it may have been."""

    agent: str
    session: str
    model: str
    turn: str
    call: str
    time: float = 0
    prompts: tuple[str, ...] = ()
    context: str = ""


class ImportedClaim(NamedTuple):
    """Some lines of a file, and who wrote them: None for a person. `hashes` are BLAKE3's, of what the agent wrote."""

    path: str
    spans: list[range]
    author: Author | None
    hashes: Sequence[str] = ()


def _known(name: str) -> str:
    """Both tools write "unknown" for a name that they lack."""
    return "" if name == "unknown" else name


def version_1(data: bytes) -> Iterator[ImportedClaim]:
    """The claims in a version 1 note. Raises ValueError if it is malformed."""
    for number, edit in enumerate(items(loads(data), "edits")):
        span = items(edit, "line_range")
        if not _is_line_range(span) or not string(edit, "file"):
            raise ValueError("an edit has no file or no range")
        lines = range(max(span[0], 1), span[1] + 1)
        hashes = [string(each) for each in items(edit, "content_hashes")]
        yield ImportedClaim(edit["file"], [lines], _version_1_author(edit, number), hashes)


def _is_line_range(span: list[Any]) -> bool:
    return len(span) == 2 and all(type(number) is int and 0 <= number < _LINE_LIMIT for number in span)


def _version_1_author(edit: Any, number: int) -> Author:
    prompt = string(edit, "prompt")
    # A resumed conversation counts its turns from 0 again, so a slight trace of the prompt is added.
    checksum = sum(map(ord, prompt)) % 256
    return Author(
        agent=_known(string(edit, "tool")),
        session=_known(string(edit, "conversation_id")),
        model=_known(string(edit, "model")),
        turn=f"{at(edit, 'turn_index')} {len(prompt)} {checksum}",
        call=string(edit, "tool_use_id") or str(number),
        time=moment(string(edit, "timestamp")),
        prompts=(prompt,) if prompt else (),
        context=string(edit, "preceding_turns_summary"),
    )


def git_ai(data: bytes) -> Iterator[ImportedClaim]:
    """The claims in an authorship log, less those that its metadata leaves out. Raises ValueError if malformed."""
    divider = re.search(rb"(?m)^---\r?$", data)
    if not divider:
        raise ValueError("it has no divider")
    metadata = loads(data[divider.end() :])
    if not string(metadata, "schema_version").startswith("authorship/3."):
        raise ValueError("it is not of authorship/3")
    records = mapping(metadata, "prompts") | mapping(metadata, "sessions")
    sessions: dict[str, _Session] = {}
    listing = data[: divider.start()].decode(errors="surrogateescape")
    for (written_path, key), spans in _listed_spans(listing).items():
        path = written_path[1:-1] if written_path.startswith('"') else written_path
        if key.startswith(_PERSON):
            yield ImportedClaim(path, spans, None)
        elif key in records:
            if key not in sessions:
                sessions[key] = _Session(key, records[key])
            yield ImportedClaim(path, spans, sessions[key].author(path))


def _listed_spans(listing: str) -> dict[tuple[str, str], list[range]]:
    """The lines under each path, as it is written, and author's key. A path in quotes may take several lines.

    src/app.py
      s_1a2b::t_3c4d 1-4,9
    """
    spans: dict[tuple[str, str], list[range]] = {}
    path = ""
    for line in listing.replace("\r\n", "\n").split("\n"):
        is_quote_open = path.startswith('"') and not path[1:].endswith('"')
        if is_quote_open:
            path += "\n" + line
        elif line.startswith("  "):
            key, _, numbers = line[2:].partition(" ")
            listed = [range(int(low), int(high or low) + 1) for low, high in _SPAN.findall(numbers)]
            spans.setdefault((path, key.partition("::")[0]), []).extend(listed)
        elif line:
            path = line
    return spans


class _Prompt(NamedTuple):
    text: str
    time: float


class _Session:
    """Older logs hold a session's messages, without saying which of them led to which line."""

    def __init__(self, key: str, record: Any) -> None:
        tool = string(record, "agent_id", "tool")
        self._author = Author(
            agent=_GIT_AI_NAMES.get(tool, tool),
            session=string(record, "agent_id", "id") or key,
            model=_known(string(record, "agent_id", "model")),
            turn="",
            call=key,
        )
        self._prompts: list[_Prompt] = []
        self._turns_by_path: dict[str, set[int]] = {}  # the turns in which a tool wrote each file
        self._read(items(record, "messages"))

    def _read(self, messages: list[Any]) -> None:
        is_expansion = False  # the harness puts the text of a command or a skill in the person's role
        for message in messages:
            kind = at(message, "type")
            text = spoken(string(message, "text")) if kind == "user" and not is_expansion else ""
            if text:
                self._prompts.append(_Prompt(text, moment(string(message, "timestamp"))))
                is_expansion = string(message, "text").startswith("<command-")
            elif kind == "tool_use":
                self._note_call(message)
                is_expansion = string(message, "name") == "Skill"
            else:
                is_expansion = False

    def _note_call(self, message: Any) -> None:
        if self._prompts and _WRITING_TOOL.search(string(message, "name")):
            path = first(at(message, "input"), "file_path", "filePath", "path", "target_file") or ""
            self._turns_by_path.setdefault("/" + path, set()).add(len(self._prompts) - 1)

    def author(self, path: str) -> Author:
        """The author of a file's lines: the turns that wrote the file, or all of them if none is known to have."""
        writers: set[int] = set()
        for written, turns_of_path in self._turns_by_path.items():
            if written.endswith("/" + path):
                writers |= turns_of_path
        turns = sorted(writers) or range(len(self._prompts))
        prompts = [self._prompts[turn] for turn in turns]
        return self._author._replace(
            turn=" ".join(map(str, turns)),
            time=prompts[0].time if prompts else 0,
            prompts=tuple(prompt.text for prompt in prompts),
        )
