"""`prov sessions`."""

from collections.abc import Iterator

import click

from prov.cli import options, output
from prov.cli.output import field, short
from prov.query import wording
from prov.work.answers import SessionJson
from prov.work.sessions import sessions

_STATES = {"working": "working now", "idle": "waiting for a prompt", "silent": "silent, with no end recorded"}
_ENDS = {"clear": "cleared", "prompt_input_exit": "the user quit", "other": "closed"}
_FILES = 12
_PROMPT_LENGTH = 120  # characters


@click.command()
@click.option("--live", is_flag=True, help="Only those that have not ended, and were active in the last two hours.")
@click.option("--path", type=click.Path(readable=False), help="Only those that changed this file or folder.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, help="The most to show.")
@options.as_json
def command(live: bool, path: str | None, limit: int, as_json: bool) -> None:
    """List conversations in all worktrees, and the files they touch."""
    engine = output.open_engine()
    found = sessions(engine, live, engine.repo.relative(path) if path else "", limit)
    if as_json:
        output.print_json({"sessions": found})
    elif found:
        output.page(engine.repo, output.separated(_session(each, engine.repo.root) for each in found))
    else:
        what = "live conversation" if live else "conversation"
        print(f"No {what} has changed that." if path else f"No {what} is on record.")


def _session(session: SessionJson, root: str) -> Iterator[str]:
    remark = " (this one)" if session["current"] else ""
    yield output.paint(f"{session['agent']} {session['session']}", "yellow") + remark
    yield from _state(session)
    if session["prompt"]:
        yield from field("Prompt", wording.clip(session["prompt"], _PROMPT_LENGTH), style="bold")
    branch = session["branch"] or "detached HEAD"
    yield from field("Branch", f"{branch}, issue {session['issue']}" if session["issue"] else branch)
    if session["worktree"] != root:
        yield from field("Worktree", session["worktree"] or "removed")
    started = wording.local_timestamp(session["started"])
    yield from field("Active", f"{started} to {wording.local_timestamp(session['last_activity'])}")
    yield from _files("Files", session["files"])
    yield from _files("Overlap", session["overlap"], "red")
    if session["last_commit"]:
        yield from _commits(session["last_commit"], session["last_pushed"])


def _state(session: SessionJson) -> Iterator[str]:
    if session["ended"]:
        return field("State", f"ended: {_ENDS.get(session['ended'], session['ended'])}")
    is_active = session["state"] in ("working", "idle")
    return field("State", _STATES[session["state"]], style="green" if is_active else "")


def _files(label: str, paths: list[str], style: str = "") -> Iterator[str]:
    if not paths:
        return
    text = ", ".join(paths[:_FILES])
    if len(paths) > _FILES:
        text += f" and {len(paths) - _FILES:,} more"
    yield from field(label, text, style=style)


def _commits(last: str, last_pushed: str | None) -> Iterator[str]:
    if last == last_pushed:
        yield from field("Commit", f"{short(last)}, pushed")
        return
    yield from field("Commit", f"{short(last)}, not pushed")
    if last_pushed:
        yield from field("Pushed", short(last_pushed))
