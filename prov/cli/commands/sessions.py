"""`prov sessions`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import click

from prov.cli import options, output
from prov.cli.output import field
from prov.query import wording
from prov.query.wording import local_time
from prov.work.sessions import sessions

_STATES = {"working": "working now", "idle": "waiting for a prompt", "silent": "silent, with no end recorded"}
_ENDS = {"clear": "cleared", "prompt_input_exit": "the user quit", "other": "closed"}
_FILES = 12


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
        output.page(engine.repo, [line for each in found for line in ("", *_screen(each, engine.repo.root))][1:])
    else:
        print(f"No {'live ' * live}conversation {'has changed that' if path else 'is on record'}.")


def _screen(each: dict[str, Any], root: str) -> Iterator[str]:
    state = _STATES.get(each["state"]) or f"ended: {_ENDS.get(each['ended'], each['ended'])}"
    yield output.paint(f"{each['agent']} {each['session']}", "yellow") + " (this one)" * each["current"]
    yield from field("State", state, style="green" if each["state"] in ("working", "idle") else "")
    if each["prompt"]:
        yield from field("Prompt", wording.clip(each["prompt"], 120), style="bold")
    yield from field("Branch", (each["branch"] or "detached HEAD") + f", issue {each['issue']}" * bool(each["issue"]))
    if each["worktree"] != root:
        yield from field("Worktree", each["worktree"] or "removed")
    times = (local_time(datetime.fromisoformat(each[name]).timestamp()) for name in ("started", "last_activity"))
    yield from field("Active", " to ".join(times))
    for label, files, style in (("Files", each["files"], ""), ("Overlap", each["overlap"], "red")):
        more = f" and {len(files) - _FILES:,} more" if len(files) > _FILES else ""
        yield from field(label, ", ".join(files[:_FILES]) + more, style=style) if files else ()
    if last := each["last_commit"]:
        pushed = each["last_pushed"]
        yield from field("Commit", f"{last[:8]}, " + ("pushed" if pushed == last else "not pushed"))
        yield from field("Pushed", pushed[:8]) if pushed not in (None, last) else ()
