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
_SOURCES = {"recorded": "known from its notes", **wording.EVIDENCE}
_FILES = 3
_OVERLAPS = 12


@click.command()
@click.option("--live", is_flag=True, help="Only those that have not ended, and were active in the last two hours.")
@click.option("--path", type=click.Path(readable=False), help="Only those that changed this file or folder.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, help="The most to show.")
@options.as_json
def command(live: bool, path: str | None, limit: int, as_json: bool) -> None:
    """List conversations, newest first, and the files they touch.

    They are those of all your worktrees, backfilled ones, and your teammates'. `prov show ID` opens one.
    """
    engine = output.open_engine()
    found = sessions(engine, live, engine.repo.relative(path) if path else "", limit)
    if as_json:
        output.print_json({"sessions": found})
    elif found:
        blocks = [_session(each, engine.repo.root) for each in found]
        output.page(engine.repo, output.separated([*blocks, _footer(is_cut=len(found) == limit)]))
    else:
        what = "live conversation" if live else "conversation"
        print(f"No {what} has changed that." if path else f"No {what} is on record.")


def _footer(*, is_cut: bool) -> Iterator[str]:
    more = " --limit sets how many are listed." if is_cut else ""
    yield output.paint(f"`prov show ID` opens one.{more}", "dim")


def _session(session: SessionJson, root: str) -> Iterator[str]:
    remark = " (this one)" if session["current"] else ""
    yield output.paint(f"{session['agent']} {session['session']}", "yellow") + remark
    if session["title"]:
        yield from field("Title", session["title"], style="bold")
    is_local = session["source"] == "local"
    if is_local:
        yield from _state(session)
    branch = session["branch"] or ("detached HEAD" if is_local else "")
    if branch:
        yield from field("Branch", f"{branch}, issue {session['issue']}" if session["issue"] else branch)
    if is_local and session["worktree"] != root:
        yield from field("Worktree", session["worktree"] or "removed")
    span = wording.time_span(session["started"], session["last_activity"])
    yield from field("Active", wording.dotted(span, _SOURCES.get(session["source"])))
    if session["files"]:
        yield from field("Files", wording.some(session["files"], _FILES))
    if session["overlap"]:
        yield from field("Overlap", wording.some(session["overlap"], _OVERLAPS), style="red")
    yield from _commits(session)


def _state(session: SessionJson) -> Iterator[str]:
    if session["ended"]:
        return field("State", f"ended: {_ENDS.get(session['ended'], session['ended'])}")
    is_active = session["state"] in ("working", "idle")
    return field("State", _STATES[session["state"]], style="green" if is_active else "")


def _commits(session: SessionJson) -> Iterator[str]:
    last = session["last_commit"]
    last_pushed = session["last_pushed"]
    if not last:
        return
    state = "pushed" if last == last_pushed else "not pushed"
    yield from field("Commit", f"{short(last)} by {session['author']}, {state}")
    if last_pushed and last_pushed != last:
        yield from field("Pushed", short(last_pushed))
