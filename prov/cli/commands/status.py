"""`prov status`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import click

from prov.cli import options, output
from prov.cli.output import field, paint
from prov.query.answers import PendingFileJson
from prov.query.engine import Engine
from prov.query.pending import pending
from prov.query.wording import clip, count, local_time, prompt_of
from prov.settle import outages
from prov.store import db as staging
from prov.store import state
from prov.store.lock import locked
from prov.sync import remotes, standing
from prov.sync.unsent import Unsent, unsent


@dataclass
class _MissingHooks:
    agent: str
    worktree: str
    problem: str


@dataclass
class _Unreported:
    """An agent that has been at work, though its hooks reported nothing."""

    agent: str
    time: int
    problem: str


@dataclass
class _Recording:
    recording: bool  # in this worktree
    installed: bool
    missing_hooks: list[_MissingHooks]
    unreported: list[_Unreported]


@dataclass
class _Error:
    time: int
    message: str


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """Show what is recorded but not yet committed or sent."""
    engine = output.open_engine()
    recording = _recording(engine)
    notes = engine.index.size()
    files = pending(engine)
    sharing = unsent(engine.index)
    fetching = [remotes.shown(name) for name in remotes.followed(engine.repo)]
    errors = state.errors(engine.repo)
    last_error = _Error(*errors[-1]) if errors else None
    if as_json:
        output.print_json(
            {
                **asdict(recording),
                "notes": notes,
                "pending": files,
                "fetching": fetching,
                "unsent": sharing._asdict(),
                "last_error": asdict(last_error) if last_error else None,
            }
        )
        return
    screen = [
        *_hooks(recording, engine.repo.root),
        *field("Notes", f"on {count(notes, 'commit')}"),
        *_fetching(fetching, standing.advice(engine.repo, has_notes=bool(notes))),
        *_sending(sharing, last_error),
    ]
    output.page(engine.repo, [*screen, "", *_pending(files)])


def _recording(engine: Engine) -> _Recording:
    repo = engine.repo
    if state.since(repo) is None:
        return _Recording(recording=False, installed=False, missing_hooks=[], unreported=[])
    with locked(repo):
        found = outages.look(engine.index, staging.connect(repo))
    missing = [_MissingHooks(each.agent, each.root, each.problem) for each in found.missing if not each.restored]
    unreported = [_Unreported(each.agent, int(each.time), each.problem) for each in outages.latest(found.unreported)]
    missing_here = any(each.worktree == repo.root for each in missing)
    return _Recording(recording=not missing_here, installed=True, missing_hooks=missing, unreported=unreported)


def _hooks(report: _Recording, root: str) -> Iterator[str]:
    if not report.installed:
        yield from field("Recording", "off; run `prov install` to start")
    elif report.recording:
        yield from field("Recording", "on")
    else:
        yield from field("Recording", "interrupted; new lines that no hook reports are unknown", style="yellow")
    for missing in report.missing_hooks:
        place = "" if missing.worktree == root else f"in {missing.worktree}, "
        yield from field("Hooks", place + missing.problem, style="yellow")
    for unreported in report.unreported:
        yield from field("Hooks", unreported.problem, style="yellow")


def _fetching(names: list[str], advice: str) -> Iterator[str]:
    if names:
        yield from field("Fetching", f"from {', '.join(names)}, along with the code")
    yield from field("Missing", advice, style="yellow")


def _sending(sharing: Unsent, last_error: _Error | None) -> Iterator[str]:
    yield from field("Sharing", _sharing(sharing))
    if sharing.problem:
        yield from field("Unsent", sharing.problem, style="yellow")
    if last_error:
        yield from field("Last error", f"{local_time(last_error.time)}: {last_error.message}", style="yellow")


def _sharing(sharing: Unsent) -> str:
    if not sharing.remote:
        return "off; nothing leaves this machine"
    text = f"{count(sharing.ready, 'note')} unsent; run `prov push`" if sharing.ready else "no note is unsent"
    if sharing.waiting:
        text += f"; {sharing.waiting:,} kept here, for unpushed commits"
    return f"with {sharing.remote}: {text}"


def _pending(files: list[PendingFileJson]) -> Iterator[str]:
    yield "Agents' lines, not yet committed:" if files else "No agent's lines are waiting for a commit."
    for file in files:
        share = f"  {file['agent']:,} of {count(file['added'], 'new line')}"
        yield "  " + paint(file["path"], "yellow") + paint(share, "dim")
        for prompt in file["prompts"]:
            text = clip(prompt_of(prompt["origin"]), output.field_width())
            yield f"    {prompt['lines']:5,}  " + paint(text)
