"""What has been asked and decided on the current branch. It is made to be passed on, so it holds no private word."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from typing import Any

from prov.capture import transcripts
from prov.git import history, working_tree
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.query import links
from prov.query.answers import LinkJson, timestamp
from prov.query.engine import Engine
from prov.store import db as staging
from prov.store import issues
from prov.store.note import Call, Turn
from prov.store.shareable import Shareable
from prov.work import claim

_TRUNKS = ("main", "master", "trunk", "develop")
_OWN_COMMANDS = ("/prov:why", "/prov:claim", "/prov:status", "/prov:handoff")  # about the work, and not part of it
_COMMITS, _SESSIONS = 500, 100  # the newest that are looked at


def context(engine: Engine, limit: int) -> dict[str, Any]:
    """The first turn, which usually states the task, and the newest: `limit` in all, oldest first."""
    repo, branch = engine.repo, working_tree.branch(engine.repo)
    issue = claim.issue_of(repo, branch)
    db = staging.connect(repo)
    transcripts.top_up(repo, db)
    shareable = engine.shareable(afresh=True)  # the transcripts may have brought a marker
    commits, trunk = _commits(repo, branch)
    found = sorted(_turns(engine, db, branch, issue, commits, trunk), key=lambda turn: turn.time)
    found = [turn for turn in found if turn.prompt and not turn.prompt.startswith(_OWN_COMMANDS)]
    found = [turn for turn in found if not shareable.hides(turn) and not shareable.markers.removed(turn)]
    shown = found if len(found) <= limit else found[:1] + found[len(found) - limit + 1 :]
    turns = [_described(engine, db, turn, shareable) for turn in shown]
    newest = commits[: 5 if trunk else limit]
    return {
        "branch": shareable.redacted(branch) or None,
        "issue": link(engine, issue),
        "turns": turns,
        "omitted": len(found) - len(shown),
        "commits": [{"commit": commit.id, "subject": shareable.redacted(commit.subject)} for commit in newest],
    }


def handoff(engine: Engine, limit: int) -> dict[str, Any]:
    """The context, and the state in which the work is left."""
    repo = engine.repo
    remotes = repo.git("for-each-ref", "--count=1", "refs/remotes")
    unpushed = int(repo.git("rev-list", "--count", "HEAD", "--not", "--remotes")) if remotes and engine.head else None
    return context(engine, limit) | {
        "head": engine.head,
        "unpushed": unpushed,
        "uncommitted": working_tree.dirty(repo, None)[1],
    }


def link(engine: Engine, issue: str) -> LinkJson | None:
    return links.find(engine, None, Turn("", "", "", 0, issue=issue))["issue"]


def _commits(repo: Repo, branch: str) -> tuple[list[Commit], bool]:
    """The branch's own commits, newest first, and whether it is one that others start from."""
    default = repo.git("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD").split()
    names = {*default, *_TRUNKS}
    places = () if branch in names else ("heads", "remotes/origin", "remotes/upstream")
    bases = [f"^refs/{place}/{name}" for place in places for name in names]
    return history.log(repo, ["HEAD", *bases], f"-n{_COMMITS}"), branch in names


def _turns(
    engine: Engine, db: sqlite3.Connection, branch: str, issue: str, commits: list[Commit], trunk: bool
) -> list[Turn]:
    """Those behind the branch's commits or noted for its issue, and those held on it that led to no commit yet."""
    index = engine.index
    query = """SELECT turn FROM uses JOIN notes ON notes.id = note WHERE oid IN (SELECT value FROM json_each(?))"""
    committed = {name for (name,) in index.db.execute(query, (json.dumps([commit.id for commit in commits]),))}
    query = "SELECT id FROM turns WHERE instr(data, ?)"  # a superset, found without unpacking every turn
    named = {name for (name,) in index.db.execute(query, (issue.encode(),))} if issue else set()
    held = {turn.id: turn for turn in _held(engine.repo, db, branch)}
    noted = {name: turn for name in committed | named | held.keys() if (turn := index.turn(name))}

    def belongs(turn: Turn) -> bool:
        own = turn.issue or issues.named(turn.branch)
        if issue and (trunk or (own and turn.branch != branch)):
            return own == issue
        return turn.id in committed or turn.id in held

    turns = [turn for turn in noted.values() if belongs(turn)]
    # What a conversation said before it finished another issue's work was about that issue.
    finished = {turn.session: turn.time for turn in sorted(noted.values(), key=lambda t: t.time) if not belongs(turn)}
    return turns + [t for name, t in held.items() if name not in noted and t.time > finished.get(t.session, 0)]


def _held(repo: Repo, db: sqlite3.Connection, branch: str) -> Iterator[Turn]:
    """A turn was held on the branch of its own calls; one with none, on that of the work that it led to."""
    query = f"""SELECT id, agent, branch FROM sessions
        WHERE (branch = ?1 AND (?1 != '' OR worktree = ?2))
        OR (?1 != '' AND id IN (SELECT session FROM calls WHERE branch = ?1)) ORDER BY seen DESC LIMIT {_SESSIONS}"""
    for session, agent, place in db.execute(query, (branch, repo.worktree)).fetchall():
        query = "SELECT turn, branch FROM calls WHERE session = ? ORDER BY id IN (SELECT call FROM changes), started"
        worked = dict(db.execute(query, (session,)))
        query = "SELECT id, time, prompt FROM turns WHERE session = ? ORDER BY time DESC"
        for name, time, prompt in db.execute(query, (session,)).fetchall():
            if (place := worked.get(name, place)) == branch:
                yield Turn(name, agent, session, time, prompt, branch=branch)


def _described(engine: Engine, db: sqlite3.Connection, turn: Turn, shareable: Shareable) -> dict[str, Any]:
    """`decided` is the agent's last message in the turn or, where only the note is at hand, its last reasoning."""
    uses = engine.index.db.execute("SELECT DISTINCT call, path FROM uses WHERE turn = ?", (turn.id,)).fetchall()
    calls = sorted(filter(None, (engine.index.call(name) for name in dict(uses))), key=lambda call: -call.time)
    query = """SELECT kind, text, time FROM messages WHERE turn = ? AND subagent = '' AND kind IN ('say', 'steer')
        ORDER BY time"""
    messages = [] if turn.revision else db.execute(query, (turn.id,)).fetchall()
    said = [Call("", turn.id, time, reasoning=text) for kind, text, time in reversed(messages) if kind == "say"]
    decided = next((call for call in (*said, *calls) if call.reasoning), Call("", turn.id, turn.time))
    turn = turn._replace(also=turn.also or tuple(text for kind, text, _ in messages if kind == "steer"))
    turn, call = shareable.words(turn, decided)
    query = "SELECT DISTINCT path FROM calls JOIN changes ON call = calls.id WHERE session = ? AND turn = ?"
    changed = db.execute(query + " AND earned IS NOT ''", (turn.session, turn.id)).fetchall()
    return {
        "agent": turn.agent,
        "session": turn.session,
        "timestamp": timestamp(turn.time),
        "prompt": "\n\n".join([turn.prompt or "", *turn.also]),
        "context": turn.context or None,
        "decided": call.reasoning or None,
        "files": sorted({os.fsdecode(row[-1]) for row in uses + changed}),
    }
