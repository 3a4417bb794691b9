"""Full-text search over the prompts and reasoning in the notes."""

from __future__ import annotations

import os
import re
import sqlite3
from contextlib import closing
from typing import Any

from prov.errors import ProvError
from prov.query.answers import timestamp
from prov.query.engine import Engine
from prov.store.note import Turn

_MOST_WORDS = 50
_RANKED = 5000  # a word that is in more turns than this says little, so only so many of them are ranked


def search(
    engine: Engine, words: str, path: str = "", agent: str = "", since: float = 0, limit: int = 10
) -> list[dict[str, Any]]:
    """The best turns first. Every word must occur; punctuation is text, never query syntax."""
    terms = [
        word
        for word in words.encode(errors="replace").decode().replace("\0", " ").split()
        if re.search(r"[^\W_]", word)
    ]
    if not terms or len(terms) > _MOST_WORDS:
        raise ProvError(f"give 1 to {_MOST_WORDS} words to search for, with a letter or digit in them")
    match = " ".join('"' + term.replace('"', '""') + '"' for term in terms)
    values = {
        "match": match,
        "agent": agent.lower(),
        "since": since,
        "path": os.fsencode(path),
        "below": os.fsencode(path) + b"/",
        "past": os.fsencode(path) + b"0",  # the byte after "/"
        "limit": -1 if engine.shared else limit,
    }
    in_path = (
        "AND EXISTS (SELECT 1 FROM uses WHERE turn = turns.id AND (path = :path OR path > :below AND path < :past))"
    )
    query = f"""SELECT * FROM (
        SELECT turns.id, turns.rowid, bm25(turns_fts, 10, 2, 1) AS score, time
        FROM turns_fts JOIN turns ON turns.rowid = turns_fts.rowid
        WHERE turns_fts MATCH :match AND time >= :since AND substr(agent, 1, length(:agent)) = :agent
        {in_path if path not in ("", ".") else ""} ORDER BY turns_fts.rowid DESC LIMIT {_RANKED}
    ) ORDER BY score, time DESC LIMIT :limit"""
    db, hits = engine.index.db, []
    for name, row, *_ in db.execute(query, values).fetchall():
        turn = engine.index.turn(name)
        assert turn is not None
        if engine.shared:
            turn, excerpt = _shareable_match(engine, turn, match)
        else:
            excerpt = _excerpt(db, match, row)
        if excerpt is None:
            continue
        query = (
            "SELECT oid, path FROM uses JOIN notes ON notes.id = note WHERE turn = ? ORDER BY authored DESC, note DESC"
        )
        uses = db.execute(query, (name,)).fetchall()
        [call] = db.execute("SELECT call FROM uses WHERE turn = ?", (name,)).fetchone()
        hit = {"turn": turn.id, "agent": turn.agent, "session": turn.session, "timestamp": timestamp(turn.time)}
        hit |= {"prompt": turn.prompt, "context": turn.context or None, "excerpt": excerpt}
        hit |= {"evidence": engine.words(call)[1].evidence}
        places = {
            "commits": list(dict.fromkeys(oid for oid, _ in uses)),
            "files": sorted({os.fsdecode(p) for _, p in uses}),
        }
        hits.append({**hit, **places})
        if len(hits) == limit:
            break
    _drop_rewritten(engine, hits)
    return hits


def _excerpt(db: sqlite3.Connection, match: str, row: int) -> str | None:
    query = "SELECT snippet(turns_fts, -1, '', '', '…', 24) FROM turns_fts WHERE turns_fts MATCH ? AND rowid = ?"
    found = db.execute(query, (match, row)).fetchone()
    return str(found[0]) if found else None


def _shareable_match(engine: Engine, turn: Turn, match: str) -> tuple[Turn, str | None]:
    """The turn as it may be shared, and an excerpt if those words match. Even a hit would give the others away."""
    calls = engine.index.db.execute("SELECT DISTINCT call FROM uses WHERE turn = ?", (turn.id,)).fetchall()
    words = [engine.words(call) for (call,) in calls]
    turn = words[0][0]
    prompt = "\n".join([turn.prompt or "", *turn.also])
    reasoning = "\n".join(dict.fromkeys(call.reasoning for _, call in words)).strip()
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE turns_fts USING fts5(prompt, context, reasoning, tokenize = porter)")
        db.execute("INSERT INTO turns_fts VALUES (?, ?, ?)", (prompt, turn.context, reasoning))
        return turn, _excerpt(db, match, 1)


def _drop_rewritten(engine: Engine, hits: list[dict[str, Any]]) -> None:
    """Of a turn's commits, name only those on a branch, if any is. The others were amended or rebased away."""
    from prov.git import history

    doubtful = {oid for hit in hits if len(hit["commits"]) > 1 for oid in hit["commits"]}
    if doubtful:
        gone = doubtful - history.reachable(engine.repo, doubtful)
        for hit in hits:
            hit["commits"] = [oid for oid in hit["commits"] if oid not in gone] or hit["commits"]
