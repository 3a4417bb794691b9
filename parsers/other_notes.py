"""The git notes of other tools: mattfogel/prov's version 1, and git-ai's authorship logs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from parsers.claude_rows import spoken
from parsers.jsonl import loads
from parsers.values import at, first, items, mapping, moment, string

_AGENTS = {"claude": "claude-code", "gemini": "gemini-cli", "github-copilot": "copilot"}
_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
_WRITES = re.compile("edit|write|patch|replace|create", re.I)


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


class Claim(NamedTuple):
    """Some lines of a file, and who wrote them: None for a person. `hashes` are BLAKE3's, of what the agent wrote."""

    path: str
    spans: list[range]
    author: Author | None
    hashes: Sequence[str] = ()


def version_1(data: bytes) -> Iterator[Claim]:
    """Raises ValueError if it is malformed."""
    for number, edit in enumerate(items(loads(data), "edits")):
        span = items(edit, "line_range")
        if len(span) != 2 or not all(type(n) is int and 0 <= n < 1 << 30 for n in span) or not string(edit, "file"):
            raise ValueError("an edit has no file or no range")
        time, prompt = moment(string(edit, "timestamp")), string(edit, "prompt")
        # A resumed conversation counts its turns from 0 again, so a slight trace of the prompt is added.
        turn = f"{at(edit, 'turn_index')} {len(prompt)} {sum(map(ord, prompt)) % 256}"
        names = (string(edit, name) for name in ("tool", "conversation_id", "model"))
        agent, session, model = ("" if name == "unknown" else name for name in names)
        call, context = string(edit, "tool_use_id") or str(number), string(edit, "preceding_turns_summary")
        author = Author(agent, session, model, turn, call, time, (prompt,) if prompt else (), context)
        hashes = list(map(string, items(edit, "content_hashes")))
        yield Claim(edit["file"], [range(max(span[0], 1), span[1] + 1)], author, hashes)


def git_ai(data: bytes) -> Iterator[Claim]:
    """Raises ValueError if it is malformed. Keys that its metadata does not explain are passed over."""
    divider = re.search(rb"(?m)^---\r?$", data)
    if not divider:
        raise ValueError("it has no divider")
    metadata = loads(data[divider.end() :])
    if not string(metadata, "schema_version").startswith("authorship/3."):
        raise ValueError("it is not of authorship/3")
    records = mapping(metadata, "prompts") | mapping(metadata, "sessions")
    sessions: dict[str, _Session] = {}
    spans: dict[tuple[str, str], list[str]] = {}
    path = ""
    for line in data[: divider.start()].decode(errors="surrogateescape").replace("\r\n", "\n").split("\n"):
        if path.startswith('"') and (len(path) == 1 or not path.endswith('"')):
            path += "\n" + line
        elif line.startswith("  "):
            key, _, numbers = line[2:].partition(" ")
            spans.setdefault((path, key.partition("::")[0]), []).append(numbers)
        elif line:
            path = line
    for (path, key), listed in spans.items():
        path = path[1:-1] if path.startswith('"') else path
        lines = [range(int(low), int(high or low) + 1) for low, high in _SPAN.findall(",".join(listed))]
        if key.startswith("h_"):
            yield Claim(path, lines, None)
        elif key in records:
            sessions[key] = sessions.get(key) or _Session(key, records[key])
            yield Claim(path, lines, sessions[key].author(path))


class _Session:
    """Older logs hold a session's messages, without saying which of them led to which line."""

    def __init__(self, key: str, record: Any) -> None:
        tool, session, model = (string(record, "agent_id", name) for name in ("tool", "id", "model"))
        self.whole = Author(_AGENTS.get(tool, tool), session or key, "" if model == "unknown" else model, "", key)
        self.turns: list[tuple[str, float]] = []
        self.written: dict[str, set[int]] = {}
        expands = False  # the harness puts the text of a command or a skill in the person's role
        for message in items(record, "messages"):
            kind = at(message, "type")
            if kind == "user" and not expands and (text := spoken(string(message, "text"))):
                self.turns.append((text, moment(string(message, "timestamp"))))
                expands = string(message, "text").startswith("<command-")
            elif kind == "tool_use":
                expands = string(message, "name") == "Skill"
                if self.turns and _WRITES.search(string(message, "name")):
                    path = first(at(message, "input"), "file_path", "filePath", "path", "target_file") or ""
                    self.written.setdefault("/" + path, set()).add(len(self.turns) - 1)
            else:
                expands = False

    def author(self, path: str) -> Author:
        wrote = {turn for name, turns in self.written.items() if name.endswith("/" + path) for turn in turns}
        turns = sorted(wrote) or range(len(self.turns))
        time = self.turns[turns[0]][1] if turns else 0
        prompts = tuple(self.turns[turn][0] for turn in turns)
        return self.whole._replace(turn=" ".join(map(str, turns)), time=time, prompts=prompts)
