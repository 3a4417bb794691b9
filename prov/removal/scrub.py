"""Finds a text in the agents' own transcripts, and removes it from them and from files that prov has left behind."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
from contextlib import suppress

import parsers
from parsers.events import Event
from prov.capture import transcripts
from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import retention, schema, staged_words, state
from prov.store.index import Index
from prov.store.staged_words import Rewrite

_STRUCTURE = ("id", "type", "role", "timestamp", "signature")  # an agent could not resume without keys that end so


def in_transcripts(repo: Repo, db: sqlite3.Connection, rewrite: Rewrite) -> tuple[dict[str, str], list[str]]:
    """The turns by which an import could bring the text in, with their sessions; and the transcripts that hold it."""
    known = staged_words.transcript_adapters(db)
    scratch = staging.open_file("")
    schema.upgrade(scratch)
    holding: dict[str, None] = {}

    def look(event: Event, turn: str) -> None:
        texts = (event.text, event.detail, event.call.command)
        if any(rewrite(turn, text) != text for text in texts if text):
            holding[path] = None

    for path, adapter in (known | _all_transcripts(repo)).items():
        with suppress(OSError):
            with suppress(transcripts.Unreadable):  # its lines may hold the text all the same
                if path in known:
                    transcripts.read(repo, db, adapter, path)
                transcripts.read(repo, scratch, adapter, path, look)
            if path not in holding and _lines_hold(path, rewrite):  # tools' outputs are there too
                holding[path] = None
    found = staged_words.turns_holding(scratch, rewrite)
    removed = staged_words.removed_turns(db)
    return {turn: session for turn, session in found.items() if turn not in removed}, list(holding)


def _all_transcripts(repo: Repo) -> dict[str, str]:
    """The agent of each transcript of this repository, by path; none if the user keeps prov from listing them."""
    if not repo.flag("prov.transcripts", default=True):
        return {}
    roots = transcripts.roots(repo)
    return {path: name for name in parsers.AGENTS for path in parsers.agent(name).transcripts(roots)}


def _lines_hold(path: str, rewrite: Rewrite) -> bool:
    with open(path, encoding="utf-8", errors="replace", newline="\n") as file:
        return any(in_json(line, rewrite) is not None for line in file)


def leftovers(index: Index, db: sqlite3.Connection) -> None:
    """Leave nothing in the databases' free pages, or in a copy that was put aside."""
    retention.vacuum(db)
    index.vacuum()
    state.drop_backfill(index.repo)
    with suppress(FileNotFoundError):
        os.unlink(staging.path(index.repo) + ".damaged")


def in_json(text: str, rewrite: Rewrite) -> str | None:
    """The document with its strings rewritten; None if none changes. Text that is not JSON counts as one string."""
    try:
        old = json.loads(text)
        new = _rewritten(old, rewrite)
    except (ValueError, RecursionError):
        rewritten = rewrite("", text)
        return None if rewritten == text else rewritten
    if new == old:
        return None
    line_end = "\n" if text.endswith("\n") else ""
    return json.dumps(new, separators=(",", ":")) + line_end


def _rewritten(value: object, rewrite: Rewrite, key: str = "") -> object:
    if isinstance(value, dict):
        return {name: _rewritten(item, rewrite, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_rewritten(item, rewrite) for item in value]
    if isinstance(value, str) and not key.lower().endswith(_STRUCTURE):
        return rewrite("", value)
    return value


def transcript(repo: Repo, path: str, rewrite: Rewrite) -> bool:
    """Rewrite an agent's transcript without the text. False if it is not a file of JSON lines."""
    if not os.path.isfile(path):
        return False
    real = os.path.realpath(path)
    draft = f"{real}.{os.getpid()}.tmp"
    with open(real, "rb") as old, open(draft, "xb", opener=state.private) as new:
        for line in old:
            text = in_json(line.decode(errors="surrogateescape"), rewrite)
            new.write(line if text is None else text.encode(errors="surrogateescape"))
    shutil.copymode(real, draft)
    os.replace(draft, real)
    staged_words.rewind_transcript(staging.connect(repo), path)  # its offsets have moved
    return True
