"""What has been asked and decided on the current branch. It is made to be passed on, so it holds no private word."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from prov.capture import transcripts
from prov.git import branches, history, working_tree
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.query import links
from prov.query.answers import LinkJson, timestamp
from prov.query.engine import Engine
from prov.store import activity, index_queries, issues
from prov.store import db as staging
from prov.store.note import Call, Turn
from prov.store.shareable import Shareable
from prov.work import claim
from prov.work.answers import ContextJson, HandoffJson, TurnJson

_TRUNKS = ("main", "master", "trunk", "develop")
_OWN_COMMANDS = ("/prov:why", "/prov:claim", "/prov:status", "/prov:handoff")  # about the work, and not part of it
_COMMITS = 500  # the newest that are looked at
_SESSIONS = 100  # likewise
_TRUNK_COMMITS_SHOWN = 5  # most of a trunk's commits are about other work


class _Branch(NamedTuple):
    name: str  # empty if HEAD is detached
    issue: str
    is_trunk: bool  # others start from it
    commits: list[Commit]  # its own, newest first


def context(engine: Engine, limit: int) -> ContextJson:
    """The first turn, which usually states the task, and the newest: `limit` in all, oldest first."""
    branch = _current_branch(engine.repo)
    db = staging.connect(engine.repo)
    transcripts.top_up(engine.repo, db)
    shareable = engine.shareable(afresh=True)  # the transcripts may have brought a marker
    turns = [turn for turn in _turns(engine, db, branch) if _is_shown(turn, shareable)]
    turns.sort(key=lambda turn: turn.time)
    omitted = max(len(turns) - limit, 0)
    del turns[1 : 1 + omitted]
    commits = branch.commits[: _TRUNK_COMMITS_SHOWN if branch.is_trunk else limit]
    return {
        "branch": shareable.redacted(branch.name) or None,
        "issue": link(engine, branch.issue),
        "turns": [_turn_json(engine, db, turn, shareable) for turn in turns],
        "omitted": omitted,
        "commits": [{"commit": commit.id, "subject": shareable.redacted(commit.subject)} for commit in commits],
    }


def handoff(engine: Engine, limit: int) -> HandoffJson:
    """The context, and the state in which the work is left."""
    repo = engine.repo
    unpushed = branches.count_unpushed(repo) if engine.head and branches.any_remote(repo) else None
    _, uncommitted = working_tree.dirty(repo, seconds=None)
    return {**context(engine, limit), "head": engine.head, "unpushed": unpushed, "uncommitted": uncommitted}


def link(engine: Engine, issue: str) -> LinkJson | None:
    return links.find(engine, None, Turn("", "", "", 0, issue=issue))["issue"]


def _current_branch(repo: Repo) -> _Branch:
    name = working_tree.branch(repo)
    trunks = {*branches.remote_defaults(repo), *_TRUNKS}
    revisions = ["HEAD"]
    if name not in trunks:
        for folder in ("heads", "remotes/origin", "remotes/upstream"):
            revisions += [f"^refs/{folder}/{trunk}" for trunk in trunks]
    commits = history.log(repo, revisions, f"-n{_COMMITS}")
    return _Branch(name, claim.issue_of(repo, name), is_trunk=name in trunks, commits=commits)


def _is_shown(turn: Turn, shareable: Shareable) -> bool:
    if not turn.prompt or turn.prompt.startswith(_OWN_COMMANDS):
        return False
    return not shareable.hides(turn) and not shareable.markers.removed(turn)


def _turns(engine: Engine, db: sqlite3.Connection, branch: _Branch) -> list[Turn]:
    """Those behind the branch's commits or noted for its issue, and those held on it that led to no commit yet."""
    index = engine.index
    held = {turn.id: turn for turn in _held_on(engine.repo, db, branch.name)}
    on_branch = index_queries.turns_of_commits(index, [commit.id for commit in branch.commits]) | held.keys()
    candidates = on_branch | index_queries.turns_mentioning(index, branch.issue) if branch.issue else on_branch
    in_notes = [turn for turn in map(index.turn, candidates) if turn]

    own = []
    other_work_ended: dict[str, float] = {}  # by session
    for turn in sorted(in_notes, key=lambda turn: turn.time):
        held.pop(turn.id, None)
        if _belongs(turn, branch, on_branch):
            own.append(turn)
        else:
            other_work_ended[turn.session] = turn.time
    # What a conversation said before it finished another issue's work was about that issue.
    return own + [turn for turn in held.values() if turn.time > other_work_ended.get(turn.session, 0)]


def _belongs(turn: Turn, branch: _Branch, on_branch: set[str]) -> bool:
    """The issue decides on a trunk, and for a turn from another branch that has one."""
    issue = turn.issue or issues.named(turn.branch)
    is_from_elsewhere = issue and turn.branch != branch.name
    if branch.issue and (branch.is_trunk or is_from_elsewhere):
        return issue == branch.issue
    return turn.id in on_branch


def _held_on(repo: Repo, db: sqlite3.Connection, branch: str) -> Iterator[Turn]:
    """A turn was held on the branch of its own calls; one with none, on that of the work that it led to."""
    for session in activity.sessions_on(db, branch, repo.worktree, _SESSIONS):
        branch_of = activity.branch_of_turns(db, session.id)
        held_on = session.branch
        for prompt in reversed(activity.prompts(db, session.id)):
            held_on = branch_of.get(prompt.turn, held_on)
            if held_on == branch:
                yield Turn(prompt.turn, session.agent, session.id, prompt.time, prompt.text, branch=branch)


def _turn_json(engine: Engine, db: sqlite3.Connection, turn: Turn, shareable: Shareable) -> TurnJson:
    uses = index_queries.uses_of_turn(engine.index, turn.id)
    if not turn.also:
        turn = turn._replace(also=tuple(message.text for message in _messages(db, turn, "steer")))
    turn, decision = shareable.words(turn, _decision(engine, db, turn, uses))
    files = {use.path for use in uses} | activity.files_of_turn(db, turn.session, turn.id)
    return {
        "agent": turn.agent,
        "session": turn.session,
        "timestamp": timestamp(turn.time),
        "prompt": "\n\n".join([turn.prompt or "", *turn.also]),
        "context": turn.context or None,
        "decided": decision.reasoning or None,
        "files": sorted(files),
    }


def _messages(db: sqlite3.Connection, turn: Turn, kind: str) -> list[activity.StagedMessage]:
    """Empty for a turn that was redacted, since these would still hold the old words."""
    return [] if turn.revision else activity.messages(db, turn.id, kind)


def _decision(engine: Engine, db: sqlite3.Connection, turn: Turn, uses: list[index_queries.CallUse]) -> Call:
    """The agent's last words in a turn, as a call's reasoning, which is the form that `Shareable` checks."""
    for message in reversed(_messages(db, turn, "say")):
        if message.text:
            return Call("", turn.id, message.time, reasoning=message.text)
    calls = [engine.index.call(use.call) for use in uses]
    reasoned = [call for call in calls if call and call.reasoning]
    return max(reasoned, key=lambda call: call.time, default=Call("", turn.id, turn.time))
