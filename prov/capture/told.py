"""Edits that only a transcript tells of. They wait in `told` until `replay` puts them in order and makes them whole."""

from __future__ import annotations

import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterator

from parsers.events import Edit, Event
from prov.capture import tree
from prov.capture.calls import add_call
from prov.capture.ids import call_id
from prov.capture.shell import Command
from prov.git.repo import Repo
from prov.store import db as staging

Place = Callable[[str, str], "tuple[Repo, str] | None"]  # from a path and the call's folder: a worktree, a path in it

_COMMAND_LIMIT, _FILES_LIMIT = 200_000, 40
_NAME = r"""["']?([^\s"'<>;&|()$`*]+)["']?(?=[\s<;&|)]|$)"""
_TARGET = re.compile(rf"(?:(?<![-=<>\d])>>?|\btee(?: -a)? )[ \t]*{_NAME}")
_HEREDOC = re.compile(r"""(?m)^([^\n]*?)<<(-?)[ \t]*(["'\\]?)(\w+)["']?([^\n]*)\n((?s:.*?))^\t*\4$""")
_REWRITES = re.compile(r"\b(?:g?sed|perl)\b[^|;&\n]* -\w*i|--in-place|\.write(?:_text|lines)?\(|writeFile")
_PATH = re.compile(r"(?<![\w./@+-])[\w./@+-]{1,300}\.\w+|(?<=[ '\"])\w+file\b")


def in_worktree(repo: Repo, path: str) -> tuple[Repo, str] | None:
    """The worktree of this repository that holds a path, and the path in it."""
    real = os.path.realpath(path)
    holder = Repo.holding(real)
    if not holder or holder.common != repo.common:
        return None
    inside = real[len(holder.root) + 1 :]
    return (holder, inside) if inside and ".git" not in inside.split("/") else None


class Listener:
    """Hears the events of transcripts, for `transcripts.read`. Calls that began before `since` are passed over."""

    def __init__(self, db: sqlite3.Connection, place: Place, since: float = 0) -> None:
        self.db, self.place, self.since = db, place, since
        self._began: dict[str, float] = {}

    def __call__(self, event: Event, turn: str) -> None:
        if event.kind in ("prompt", "end"):
            values = (event.session, event.agent, event.model, event.time)
            query = """INSERT INTO sessions (id, agent, worktree, branch, model, started, seen, ended, turn)
                VALUES (?1, ?2, '', '', ?3, ?4, ?4, 'unhooked', '')
                ON CONFLICT (id) DO UPDATE SET seen = max(seen, ?4) WHERE ended = 'unhooked'"""
            self.db.execute(query, values)
        if event.kind == "begin":
            self._began[event.call] = event.time
            if len(self._began) > 1000:
                del self._began[next(iter(self._began))]
        elif event.kind == "end":
            # A command may write a file and commit it, so only its start is surely before the commit.
            began = self._began.pop(event.call, 0)
            event.time = began if event.command and began else event.time
            if event.time >= self.since:
                self._hear(event, turn)

    def _hear(self, event: Event, turn: str) -> None:
        edits = event.edits or (list(_written_by(event.command, event.cwd)) if event.command else ())
        placed = [(place, edit) for edit in edits if (place := self.place(edit.path, event.cwd))]
        if not placed or known(self.db, event, turn):
            return
        add_call(self.db, name := _id(event), event, turn, placed[0][0][0])
        self.db.execute("UPDATE calls SET ended = started WHERE id = ?", (name,))
        for (_, path), edit in placed:
            texts = [None if text is None else text.encode(errors="replace") for text in (edit.before, edit.after)]
            if all(tree.fits(text) and tree.is_text(text) for text in texts if text):
                parts = [(line, _with_lf(old), _with_lf(new)) for line, old, new in edit.parts]
                amended = event.text if None not in texts else ""  # a person changed what the agent proposed
                said = f"{event.command[:_COMMAND_LIMIT]}\n{event.text}" if event.command else amended
                ids = (text if text is None else staging.put_text(self.db, text) for text in texts)
                row = (name, os.fsencode(path), *ids, json.dumps({"parts": parts, "said": said}))
                self.db.execute("INSERT INTO told (call, path, before, after, rest) VALUES (?, ?, ?, ?, ?)", row)


def _id(event: Event) -> str:
    return call_id(event.session, event.call, int(event.time * 1000) if event.call.startswith("~") else 0)


def known(db: sqlite3.Connection, event: Event, turn: str) -> bool:
    """Whether hooks or a fork's copy gave this call already, or its turn is not to be recorded."""
    query = "SELECT 1 FROM calls WHERE id = ?1 UNION ALL SELECT 1 FROM markers WHERE turn = ?2 AND kind = 'off'"
    if event.call.startswith("~"):  # such an id repeats, or hooks use another: ask whether they were at work
        query += """ UNION ALL SELECT 1 FROM calls WHERE session = ?3
            AND (name NOT LIKE '~%' OR (id NOT LIKE '%.%' AND turn = ?2))"""
    values = (_id(event), turn, event.session)
    return bool(db.execute(query, values[: 2 + event.call.startswith("~")]).fetchone())


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _written_by(command: str, cwd: str) -> Iterator[Edit]:
    """The files that a command plainly writes text into; with the text, where `cat` copies a here-document."""
    command = command[:_COMMAND_LIMIT]
    outside = _HEREDOC.sub(r"\1 \5", command) if "<<" in command else command
    targets = _TARGET.findall(outside)
    names = targets + (_PATH.findall(command) if _REWRITES.search(command) else [])
    if not (names := [name for name in dict.fromkeys(names) if not name.startswith("/dev/")][:_FILES_LIMIT]):
        return
    if (parsed := Command(command)).lets_git_write() or parsed.read_only():
        return
    for words in parsed.parts[:1]:
        cwd = os.path.join(cwd, words[1]) if words[0] == "cd" and len(words) == 2 else cwd
    whole = {}
    for start, tabs, quote, _, end, body in _HEREDOC.findall(command) if "<<" in command else ():
        line = re.split(r"&&|;", start)[-1] + " " + re.split(r"&&|;", end)[0]
        literal = not tabs and (quote or not re.search(r"[$`\\]", body))
        if literal and (found := re.fullmatch(rf"\s*cat\s*>\s*{_NAME}\s*", line)):
            whole[found[1]] = body
    for name in names:
        if "\0" not in name and os.path.isabs(path := os.path.normpath(os.path.join(cwd, name))):
            yield Edit(path, after=whole.get(name) if targets.count(name) == 1 else None)
