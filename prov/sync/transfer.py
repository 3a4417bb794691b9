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
from prov.git.remote import Remote
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.store import backfilled, conversations, erasure, lock, notes, remote_refs, state
from prov.store.index import Index
from prov.sync import incoming, outgoing, remotes, standing
from prov.sync.gate import Gate, Held
from prov.sync.outgoing import Plan
from prov.sync.standing import Standing, State

SCRATCH = "refs/prov/transfer"  # holds what is on its way in or out

# After a rejected push, prov waits a random time up to a limit that doubles, so that rivals fall out of step.
_RACE_SECONDS = 300
_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 4
_TRIES_WHILE_LOCKED = 3  # when the remote's tip does not move, and it says that the ref is locked

_MOST_REMOTE_LINES = 3  # of what a remote says, in a message
_LONGEST_REASON = 300


class FetchError(ProvError):
    def __init__(self, name: str, cause: GitError) -> None:
        super().__init__(f"could not fetch notes from {remotes.shown(name)} ({_reason(cause)}); try again")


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
            refs.update(repo, {SCRATCH: None})


def fetch(index: Index, name: str, attended: bool = False, everything: bool = False) -> list[str]:
    """Bring the remote's notes and conversations. Returns warnings. For `everything`, see `incoming.merge_remote`."""
    remote = Remote(index.repo, name, "fetch", attended=attended)
    with alone(index.repo):
        try:
            transfer = _Transfer(index, remote)
            transfer.bring(everything=everything)
        except GitError as error:
            last = standing.of(index.repo, remotes.shown(name))
            _record_standing(index.repo, name, last.state if last and last.advice else "unheard", _reason(error))
            raise FetchError(name, error) from None
    return transfer.warnings


def _record_standing(repo: Repo, name: str, now: State, problem: str = "") -> None:
    """Only for a remote that a plain `prov fetch` asks."""
    if name in remotes.for_fetch(repo):
        standing.record(repo, Standing(remotes.shown(name), now, problem))


def push(
    index: Index,
    name: str,
    attended: bool = False,
    dry_run: bool = False,
    replace: bool = False,
    drop: Collection[str] = (),
    code: set[str] | None = None,
    by_hand: bool = False,
) -> Pushed:
    """Send what may be shared. `replace` leaves the remote's refs without history, and without the notes in `drop`.

    `code` is the result of `remotes.published_tips`, if the caller has it already.
    For `by_hand`, see `outgoing.of_notes`.
    """
    repo = index.repo
    remote = Remote(repo, name, "push", attended=attended)
    with alone(repo):
        with lock.locked(repo):  # so that a backfill has written each note that it has listed
            added = backfilled.read(repo)
        try:
            gate = Gate(repo)
            confirmed = state.read(repo, "confirmed")
            if code is None:
                code = remotes.published_tips(repo, name, attended=attended)
            transfer = _Transfer(index, remote, dry_run=dry_run, replace=replace)
            pushed = transfer.send_all(code | set(confirmed.split()), gate, drop, by_hand=by_hand)
        except ProvError as error:
            if not dry_run:
                record_failure(repo, name, error)
            raise ProvError(_failure(name, error)) from None
        if not dry_run:
            _record_success(repo, pushed.held, confirmed)
            backfilled.forget(repo, added - pushed.notes.deferred)
    return pushed


def record_failure(repo: Repo, name: str, error: ProvError) -> None:
    """Leave word for the next pre-push hook and `prov status`."""
    state.write(repo, "unsent", _failure(name, error) + "\n")


def _record_success(repo: Repo, held: list[Held], confirmed: str) -> None:
    if held:
        state.write(repo, "unsent", held_back(held) + "\n")
        return
    state.write(repo, "unsent", "")
    if confirmed and confirmed == state.read(repo, "confirmed"):  # no `git push` has added to it meanwhile
        state.remove(repo, "confirmed")


class _Transfer:
    """One exchange with a remote. Making it asks the remote where its refs stand."""

    def __init__(self, index: Index, remote: Remote, dry_run: bool = False, replace: bool = False) -> None:
        self.warnings: list[str] = []
        self._index = index
        self._repo = index.repo
        self._remote = remote
        self._dry_run = dry_run
        self._replace = replace
        self._copies = remotes.copies(index.repo, remote.name)
        self._copy_of = {notes.SHARED: self._copies.notes, conversations.SHARED: self._copies.conversations}
        self._tips = remote.tips(*self._copy_of)

    def bring(self, everything: bool = False) -> None:
        """Afterwards, the local copies of the remote's refs agree with `_tips`."""
        copies = remote_refs.tips(self._repo)
        for ref, copy in self._copy_of.items():
            known = copies.get(copy)
            if ref in self._tips and self._tips[ref] != known:
                _record_standing(self._repo, self._remote.name, "behind")
                self._tips[ref] = self._remote.fetch(ref, SCRATCH)
            tip = self._tips.get(ref)
            if ref == notes.SHARED and tip and (everything or tip != known):
                self.warnings += incoming.merge_remote(self._index, copy, tip, everything=everything)
            elif tip != known:
                refs.update(self._repo, {copy: tip})
        _record_standing(self._repo, self._remote.name, "current" if notes.SHARED in self._tips else "empty")
        if state.read(self._repo, "replaced"):
            stale = remotes.stale_copies(self._repo).keys() - self._copy_of.values()
            erasure.forget(self._index, [*stale, SCRATCH])

    def send_all(self, code: set[str], gate: Gate, drop: Collection[str], by_hand: bool) -> Pushed:
        """The notes, and then the conversations that belong to those which went."""
        index = self._index
        share = self._repo.flag("prov.shareConversations")
        notes_plan = self._send(
            notes.SHARED, lambda tip: outgoing.of_notes(index, self._copies, tip, code, gate, drop, by_hand)
        )
        if not share and conversations.SHARED not in self._tips:
            return Pushed(notes_plan, Plan(), self.warnings)
        held = {each.name for each in notes_plan.held}
        unsent = notes_plan.waiting | notes_plan.withheld | notes_plan.deferred | held
        turns_plan = self._send(
            conversations.SHARED, lambda tip: outgoing.of_conversations(index, tip, unsent, share=share, gate=gate)
        )
        return Pushed(notes_plan, turns_plan, self.warnings)

    def _send(self, ref: str, plan_for: Callable[[str | None], Plan]) -> Plan:
        """Carry out the plan for the remote's tip. If that moves first, make a new plan."""
        retries = _Retries()
        while True:
            self.bring()
            tip = self._tips.get(ref)
            plan = plan_for(tip)
            has_work = plan.files or (self._replace and tip)
            if self._dry_run or not has_work:
                return plan
            commit = self._commit(plan, tip)
            try:
                self._remote.push(commit, ref, replacing=tip if self._replace else None)
            except GitError as error:
                if not _is_rejection(error):
                    raise
                retries.pause()
                self._tips = self._remote.tips(*self._copy_of)
                if not retries.may_try_again(error, has_moved=self._tips.get(ref) != tip):
                    raise
            else:
                self._record_sent(ref, tip, commit)
                return plan

    def _commit(self, plan: Plan, tip: str | None) -> str:
        refs.update(self._repo, {SCRATCH: None})
        parents = [tip] if tip else []
        refs.commit_files(self._repo, SCRATCH, parents, plan.files, notes.MESSAGE)
        commit = refs.tips(self._repo, SCRATCH)[SCRATCH]
        if self._replace:
            return refs.orphan(self._repo, commit, notes.MESSAGE)
        return commit

    def _record_sent(self, ref: str, old_tip: str | None, commit: str) -> None:
        refs.update(self._repo, {self._copy_of[ref]: commit})
        _record_standing(self._repo, self._remote.name, "current")
        if self._replace:
            state.append(self._repo, "replaced", f"{old_tip or commit}\n")
        self._tips[ref] = commit


class _Retries:
    """When to push again after a rejection, and when to give up."""

    def __init__(self) -> None:
        self._deadline = time.monotonic() + _RACE_SECONDS
        self._longest_pause = _FIRST_PAUSE
        self._stalls = 0

    def pause(self) -> None:
        time.sleep(random.uniform(0, self._longest_pause))
        self._longest_pause = min(2 * self._longest_pause, _LONGEST_PAUSE)

    def may_try_again(self, error: GitError, has_moved: bool) -> bool:
        """If the remote's tip has not moved, the push was refused, unless a rival holds the ref's lock."""
        if not has_moved:
            self._stalls += 1
        is_locked = "lock" in error.stderr.replace("block", "")
        allowed_stalls = _TRIES_WHILE_LOCKED if is_locked else 0
        return self._stalls <= allowed_stalls and time.monotonic() <= self._deadline


# Messages


def held_back(held: list[Held]) -> str:
    first, *others = held
    if first.place == "conversation":
        where = f"the conversation of turn {first.name}"
    else:
        where = f"the {first.place} of commit {first.name[:12]}"
    more = f", and {len(others):,} more" if others else ""
    return f"held back a secret ({first.kind}) in {where}{more}; remove it with `prov redact-history --secrets`"


def _failure(name: str, error: ProvError) -> str:
    if _is_rejection(error):
        advice = "ask for the ref to be allowed, or give `prov install --enable-push` another remote"
    else:
        advice = "run `prov push` to try again"
    return f"notes were not sent to {remotes.shown(name)} ({_reason(error)}); {advice}"


def _is_rejection(error: ProvError) -> bool:
    """Git prints `[rejected]` or `[remote rejected]`."""
    return isinstance(error, GitError) and "rejected]" in error.stderr


def _reason(error: ProvError) -> str:
    """The remote's own words, or else git's."""
    stderr = error.stderr if isinstance(error, GitError) else ""
    text = remotes.shown(_remote_says(stderr) or str(error))[:_LONGEST_REASON]
    return "".join(filter(str.isprintable, text))  # the hook prints it as it is


def _remote_says(stderr: str) -> str:
    lines = [" ".join(line.split()) for line in stderr.split("\n")]
    from_remote = [line for line in lines if line.startswith("remote: ")]
    if from_remote:
        return " ".join(from_remote[:_MOST_REMOTE_LINES])
    return next((line for line in lines if "rejected]" in line), "")
