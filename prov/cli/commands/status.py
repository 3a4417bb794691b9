from collections.abc import Iterator
from typing import Any

import click

from prov.cli import options, output
from prov.cli.output import field, paint
from prov.query.engine import Engine
from prov.query.pending import pending
from prov.query.wording import clip, count, local_time, prompt_of
from prov.settle import outages
from prov.store import db as staging
from prov.store import state
from prov.store.lock import locked
from prov.sync import unsent


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """Show what is recorded but not yet committed or sent."""
    engine = output.open_engine()
    report = {
        **_recording(engine),
        "notes": engine.index.size(),
        "pending": pending(engine),
        "unsent": unsent(engine.index)._asdict(),
        "last_error": next(({"time": t, "message": m} for t, m in reversed(state.errors(engine.repo))), None),
    }
    if as_json:
        output.print_json(report)
    else:
        output.page(engine.repo, _screen(report, engine.repo.root))


def _recording(engine: Engine) -> dict[str, Any]:
    repo = engine.repo
    if state.since(repo) is None:
        return {"recording": False, "installed": False, "missing_hooks": [], "unreported": []}
    with locked(repo):
        found = outages.look(engine.index, staging.connect(repo))
    missing = [each for each in found.missing if not each.restored]
    silent = outages.latest(found.unreported)
    return {
        "recording": all(each.root != repo.root for each in missing),
        "installed": True,
        "missing_hooks": [{"agent": each.agent, "worktree": each.root, "problem": each.problem} for each in missing],
        "unreported": [{"agent": each.agent, "time": int(each.time), "problem": each.problem} for each in silent],
    }


def _hooks(report: dict[str, Any], root: str) -> Iterator[str]:
    if not report["installed"]:
        yield from field("Recording", "off; run `prov install` to start")
    elif report["recording"]:
        yield from field("Recording", "on")
    else:
        yield from field("Recording", "interrupted; new lines that no hook reports are unknown", style="yellow")
    for each in report["missing_hooks"]:
        place = "" if each["worktree"] == root else f"in {each['worktree']}, "
        yield from field("Hooks", place + each["problem"], style="yellow")
    for each in report["unreported"]:
        yield from field("Hooks", each["problem"], style="yellow")


def _screen(report: dict[str, Any], root: str) -> Iterator[str]:
    yield from _hooks(report, root)
    yield from field("Notes", f"on {count(report['notes'], 'commit')}")
    yield from field("Sharing", _sharing(**report["unsent"]))
    yield from field("Unsent", report["unsent"]["problem"], style="yellow") if report["unsent"]["problem"] else ()
    if error := report["last_error"]:
        yield from field("Last error", f"{local_time(error['time'])}: {error['message']}", style="yellow")
    yield ""
    yield "Agents' lines, not yet committed:" if report["pending"] else "No agent's lines are waiting for a commit."
    for file in report["pending"]:
        yield (
            "  "
            + paint(file["path"], "yellow")
            + paint(f"  {file['agent']:,} of {count(file['added'], 'new line')}", "dim")
        )
        for each in file["prompts"]:
            yield f"    {each['lines']:5,}  " + paint(clip(prompt_of(each["origin"]), output.width() - 11))


def _sharing(remote: str, ready: int, waiting: int, problem: str) -> str:
    if not remote:
        return "off; nothing leaves this machine"
    parts = [f"{count(ready, 'note')} unsent; run `prov push`" if ready else "no note is unsent"]
    return f"with {remote}: " + "; ".join(parts + [f"{waiting:,} kept here, for unpushed commits"] * bool(waiting))
