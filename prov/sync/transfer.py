"""Fetching and pushing. A push builds on the remote's tip, and starts again if someone else's got there first.

Its files in `<git-common-dir>/prov/`:

| unsent    | why the last push failed or held notes back; the pre-push hook and `prov status` show it |
| confirmed | commits that `git push` delivered while prov could not ask the remote                    |
| replaced  | the remote's old tips, once its history was replaced, until they are gone from here      |
"""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from prov.errors import ProvError
from prov.git import refs
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.store import conversations, erasure, lock, notes, state
from prov.store.index import Index
from prov.sync import incoming, outgoing, remotes
from prov.sync.outgoing import Held, Plan
from prov.sync.remotes import Remote

_SCRATCH = "refs/prov/transfer"
_KNOWN = {notes.SHARED: notes.REMOTE, conversations.SHARED: conversations.REMOTE}
_RACE_SECONDS = 300


class Pushed(NamedTuple):
    notes: Plan
    conversations: Plan
    warnings: list[str]

    @property
    def held(self) -> list[Held]:
        return self.notes.held + self.conversations.held


@contextmanager
def alone(repo: Repo) -> Iterator[None]:
    """One transfer at a time. Its scratch ref is gone afterwards."""
    if not state.writable(repo):
        raise ProvError(f"{repo.common} is read-only; run this where it can be written")
    with lock.transferring(repo):
        try:
            yield
        finally:
            refs.update(repo, {_SCRATCH: None})


def fetch(index: Index, name: str, attended: bool = False, everything: bool = False) -> list[str]:
    """Bring the remote's notes and conversations. Returns warnings."""
    remote = Remote(index.repo, name, False, attended)
    with alone(index.repo):
        try:
            warnings = _bring(index, remote, remote.tips(), everything)
        except GitError as error:
            raise ProvError(f"could not fetch notes from {remotes.shown(name)} ({_why(error)}); try again") from None
    return warnings


def _bring(index: Index, remote: Remote, tips: dict[str, str], everything: bool = False) -> list[str]:
    """Afterwards, `tips` and the local copies of the remote's refs agree."""
    repo, warnings = index.repo, []
    known = refs.tips(repo, *_KNOWN.values())
    for ref, copy in _KNOWN.items():
        if ref in tips and tips[ref] != known.get(copy):
            tips[ref] = remote.fetch(ref, _SCRATCH)
        if ref == notes.SHARED and ref in tips and (everything or tips[ref] != known.get(copy)):
            warnings = incoming.absorb(index, tips[ref], everything)
        elif tips.get(ref) != known.get(copy):
            refs.update(repo, {copy: tips.get(ref)})
    if state.read(repo, "replaced"):
        erasure.forget(index, [notes.PULLED, conversations.PULLED, _SCRATCH])
    return warnings


def push(
    index: Index,
    name: str,
    attended: bool = False,
    dry_run: bool = False,
    replace: bool = False,
    drop: Collection[str] = (),
    code: set[str] | None = None,
) -> Pushed:
    """Send what may be shared. `replace` leaves the remote's refs without history, and without the notes in `drop`."""
    repo = index.repo
    warnings, remote = list[str](), Remote(repo, name, True, attended)
    share = repo.flag("prov.shareConversations")
    with alone(repo):
        try:
            gate = outgoing.Gate(repo)
            confirmed = state.read(repo, "confirmed")
            has = (remotes.published_tips(repo, name, attended) if code is None else code) | set(confirmed.split())
            run = _Push(index, remote, dry_run, replace, warnings)
            sent = run.send(notes.SHARED, lambda tip: outgoing.of_notes(index, tip, has, gate, drop))
            unsent, said = sent.waiting | {held.name for held in sent.held}, Plan()
            if share or conversations.SHARED in run.tips:
                said = run.send(
                    conversations.SHARED, lambda tip: outgoing.of_conversations(index, tip, unsent, share, gate)
                )
        except ProvError as error:
            problem = _failure(name, error)
            if not dry_run:
                state.write(repo, "unsent", problem + "\n")
            raise ProvError(problem) from None
        done = Pushed(sent, said, warnings)
        if not dry_run:
            state.write(repo, "unsent", held_back(done.held) + "\n" if done.held else "")
            if confirmed and not done.held and confirmed == state.read(repo, "confirmed"):
                state.remove(repo, "confirmed")
    return done


class _Push:
    def __init__(self, index: Index, remote: Remote, dry_run: bool, replace: bool, warnings: list[str]) -> None:
        self.index, self.remote, self.dry_run, self.replace, self.warnings = index, remote, dry_run, replace, warnings
        self.tips = remote.tips()

    def send(self, ref: str, planner: Callable[[str | None], Plan]) -> Plan:
        repo, end, stalls, pause = self.index.repo, time.monotonic() + _RACE_SECONDS, 0, 0.1
        while True:
            self.warnings += _bring(self.index, self.remote, self.tips)
            plan = planner(tip := self.tips.get(ref))
            if self.dry_run or not (plan.files or (self.replace and tip)):
                return plan
            refs.update(repo, {_SCRATCH: None})
            refs.commit_files(repo, _SCRATCH, [tip] if tip else [], plan.files, notes.MESSAGE)
            commit = refs.tips(repo, _SCRATCH)[_SCRATCH]
            commit = refs.orphan(repo, commit, notes.MESSAGE) if self.replace else commit
            try:
                self.remote.push(commit, ref, tip if self.replace else None)
            except GitError as error:
                if "rejected]" not in error.stderr:
                    raise
                time.sleep(random.uniform(0, pause := min(pause * 2, 4)))
                self.tips = self.remote.tips()
                stalls += self.tips.get(ref) == tip  # refused, unless a rival holds the ref's lock
                if stalls > 3 * ("lock" in error.stderr.replace("block", "")) or time.monotonic() > end:
                    raise
            else:
                refs.update(repo, {_KNOWN[ref]: commit})
                if self.replace:
                    state.append(repo, "replaced", f"{tip or commit}\n")
                self.tips[ref] = commit
                return plan


def _why(error: ProvError) -> str:
    lines = [" ".join(line.split()) for line in getattr(error, "stderr", "").split("\n")]
    said = [line for line in lines if line.startswith("remote: ")][:3] or [n for n in lines if "rejected]" in n][:1]
    text = remotes.shown(" ".join(said) or str(error))[:300]
    return "".join(filter(str.isprintable, text))  # the hook prints it as it is


def _failure(name: str, error: ProvError) -> str:
    refused = "rejected]" in getattr(error, "stderr", "")
    advice = "ask for the ref to be allowed, or give `prov install --enable-push` another remote" if refused else ""
    return f"notes were not sent to {remotes.shown(name)} ({_why(error)}); {advice or 'run `prov push` to try again'}"


def held_back(held: list[Held]) -> str:
    name, place, kind = held[0]
    where = f"the conversation of turn {name}" if place == "conversation" else f"the {place} of commit {name[:12]}"
    more = f", and {len(held) - 1:,} more" if held[1:] else ""
    return f"held back a secret ({kind}) in {where}{more}; remove it with `prov redact-history --secrets`"


def record_failure(repo: Repo, name: str, error: ProvError) -> None:
    state.write(repo, "unsent", _failure(name, error) + "\n")
