"""Edits that only a transcript tells of. They wait in `told` until `replay` puts them in order and makes them whole."""

from __future__ import annotations

import json
import os
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from parsers.events import Edit, Event
from parsers.ids import looks_random
from prov.capture.calls import add_call
from prov.capture.hooked_calls import HookedCalls, StoredCall
from prov.capture.shell import Command
from prov.git import working_tree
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


class CallReader(ABC):
    """Hears the events of transcripts, for `transcripts.read`, and hands each call that is new to `missed`.

    Calls that began before `since` are passed over.
    """

    def __init__(self, db: sqlite3.Connection, place: Place, since: float = 0) -> None:
        self.db = db
        self.place = place
        self.since = since
        self.known = HookedCalls(db, db)
        self._last_begin = ("", 0.0)

    def __call__(self, event: Event, turn: str) -> None:
        if event.kind == "begin":
            self._last_begin = (event.call.id, event.time)
        if event.kind != "end":
            return
        began = event.call.began or (self._last_begin[1] if self._last_begin[0] == event.call.id else 0) or event.time
        if began < self.since:
            return
        edits = event.call.edits or (list(_written_by(event.call.command, event.cwd)) if event.call.command else [])
        placed = [(place, edit) for edit in edits if (place := self.place(edit.path, event.cwd))]
        is_off = self.db.execute("SELECT 1 FROM markers WHERE turn = ? AND kind = 'off'", (turn,)).fetchone()
        if is_off or (looks_random(event.call.id) and not placed):
            return
        call = StoredCall(event, turn, began, {path: edit for (_, path), edit in placed})
        name = self.known.find(call) if placed or event.call.command else ""
        if placed and not name:
            name = self.missed(call, [(worktree, path, edit) for (worktree, path), edit in placed])
        if name and name != event.call.id:
            self._link(call, name)

    @abstractmethod
    def missed(self, call: StoredCall, edits: list[tuple[Repo, str, Edit]]) -> str:
        """Deal with a call that is not on record, and return the id that it has now, if any."""

    def _link(self, call: StoredCall, name: str) -> None:
        """Tie a call to its own place in the conversation, which gives its turn, reasoning and model."""
        event = call.event
        query = """UPDATE messages SET call = ?1 WHERE id = (
            SELECT id FROM messages WHERE turn = ?2 AND time <= ?3 AND +call = ?4 AND subagent = ?5
            ORDER BY time DESC, instr(text, ?6) != 1, rowid LIMIT 1
        ) AND NOT EXISTS (SELECT 1 FROM messages WHERE call = ?1 AND call != '')"""
        self.db.execute(query, (name, call.turn, call.began, event.call.id, event.subagent, event.call.tool))


class Witness(CallReader):
    """Gathers, by worktree, the `lost` files: those whose edits no hook recorded."""

    def __init__(self, db: sqlite3.Connection, place: Place, since: float) -> None:
        super().__init__(db, place, since)
        self.lost: dict[str, tuple[Repo, set[str]]] = {}

    def missed(self, call: StoredCall, edits: list[tuple[Repo, str, Edit]]) -> str:
        if not call.event.call.command and not call.event.call.unfamiliar:
            for worktree, path, _ in edits:
                self.lost.setdefault(worktree.root, (worktree, set()))[1].add(path)
        return ""


class Listener(CallReader):
    """Stages the edits that no hook recorded."""

    def __call__(self, event: Event, turn: str) -> None:
        if event.kind in ("prompt", "end"):
            values = (event.session, event.agent, event.model, event.time)
            query = """INSERT INTO sessions (id, agent, worktree, branch, model, started, seen, ended, turn)
                VALUES (?1, ?2, '', '', ?3, ?4, ?4, 'unhooked', '')
                ON CONFLICT (id) DO UPDATE SET seen = max(seen, ?4) WHERE ended = 'unhooked'"""
            self.db.execute(query, values)
        super().__call__(event, turn)

    def missed(self, call: StoredCall, edits: list[tuple[Repo, str, Edit]]) -> str:
        event = call.event
        name = event.call.id if looks_random(event.call.id) and not self.known.has(event.call.id) else call.id()
        add_call(self.db, name, event, call.turn, edits[0][0])
        if name == event.call.id:
            self.known.pair(name, event.session, call)
        # A command may write a file and commit it, so only its start is surely before the commit.
        time = call.began if event.call.command or event.call.unfamiliar else event.time
        self.db.execute("UPDATE calls SET started = ?1, ended = ?1 WHERE id = ?2", (time, name))
        for _, path, edit in edits:
            self._stage(name, event, path, edit)
        return name

    def _stage(self, name: str, event: Event, path: str, edit: Edit) -> None:
        texts = [None if text is None else text.encode(errors="replace") for text in (edit.before, edit.after)]
        if not all(working_tree.fits(text) and working_tree.is_text(text) for text in texts if text):
            return
        said = ""
        if event.call.command:
            said = f"{event.call.command[:_COMMAND_LIMIT]}\n{event.text}"
        elif event.call.unfamiliar or None not in texts:  # in the latter case, a person changed what the agent proposed
            said = event.text
        parts = [(line, _with_lf(old), _with_lf(new)) for line, old, new in edit.parts]
        ids = (text if text is None else staging.put_text(self.db, text) for text in texts)
        row = (name, os.fsencode(path), *ids, json.dumps({"parts": parts, "said": said}))
        self.db.execute("INSERT INTO told (call, path, before, after, rest) VALUES (?, ?, ?, ?, ?)", row)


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
