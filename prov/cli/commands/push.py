"""`prov push`."""

import json
from collections.abc import Iterator

import click

from prov.cli import options, output
from prov.cli.output import field, paint
from prov.cli.sharing import attended, destination
from prov.errors import ProvError
from prov.git import history
from prov.git.repo import Repo
from prov.query import wording
from prov.query.wording import count
from prov.settle import sharing
from prov.store import conversations
from prov.store.index import Index
from prov.sync import gate, outgoing, remotes, transfer

_LABELS = {"steer": "Then", "say": "Agent", "think": "Thinking"}


@click.command()
@click.argument("remote", required=False)
@click.option("--dry-run", is_flag=True, help="Show every word that would be shared, and send nothing.")
@click.option("--background", "root", hidden=True)
@click.option("--after", default="", hidden=True)  # git's process id, and the commits that it is pushing
@options.as_json
def command(remote: str | None, dry_run: bool, root: str | None, after: str, as_json: bool) -> None:
    """Send the notes of pushed commits to REMOTE, by default the one given to `prov install --enable-push`.

    Private turns, and the notes of commits that the code's remote lacks, stay here.
    """
    if root:
        process, *pushed = after.split() or ["0"]
        sharing.push_in_background(root, after=int(process), pushed=pushed)
        return
    repo = Repo.open()
    remote = destination(repo, remote)
    done = sharing.push(Index(repo), remote, attended(), dry_run=dry_run, by_hand=True)
    for warning in done.warnings:
        output.warn(warning)
    if as_json:
        output.print_json(_as_json(repo, done, remote, dry_run=dry_run))
    elif dry_run:
        output.page(
            repo, [*_notes(repo, done.notes), *_turns(repo, done.conversations), *_summary(done, "Would send", remote)]
        )
    else:
        print(*_summary(done, "Sent", remote), sep="\n")
    if done.held:
        raise ProvError(transfer.held_back(done.held))


def _as_json(repo: Repo, done: transfer.Pushed, remote: str, *, dry_run: bool) -> dict[str, object]:
    report: dict[str, object] = {
        "remote": remotes.shown(remote),
        "dry_run": dry_run,
        "notes": list(done.notes.sent),
        "turns": list(done.conversations.sent),
        "markers": done.notes.markers,
        "waiting": len(done.notes.waiting),
        "withheld": len(done.notes.withheld),
        "held": [held._asdict() for held in done.held],
    }
    if dry_run:
        files = [*done.notes.contents(repo), *done.conversations.contents(repo)]
        report["content"] = {name: json.loads(data) if data else None for name, data in files}
    return report


def _summary(done: transfer.Pushed, verb: str, remote: str) -> Iterator[str]:
    sizes = {
        "note": len(done.notes.sent),
        "conversation turn": len(done.conversations.sent),
        "removal marker": done.notes.markers,
    }
    what = ", ".join(count(number, noun) for noun, number in sizes.items() if number)
    where = wording.plain(remotes.shown(remote))
    yield f"{verb} {what} to {where}." if what else f"Nothing to send to {where}."
    if done.notes.waiting:
        yield f"Kept here: the notes of {count(len(done.notes.waiting), 'commit')} that the code's remote lacks."
    if withheld := len(done.notes.withheld):
        yield f"Kept here: the notes of {count(withheld, 'commit')} that others shared on another remote."


def _notes(repo: Repo, plan: outgoing.Plan) -> Iterator[str]:
    """Every word of the notes that would be sent."""
    commits = history.commits(repo, plan.sent)
    for oid, data in plan.contents(repo):
        subject = commits[oid].subject if oid in commits else ""
        yield paint(oid[:12], "yellow") + " " + paint(subject)
        if note := outgoing.own_format(data):
            for place, text in dict.fromkeys(gate.note_texts(note)):
                yield from field(place.title(), text)
            sessions = {f"{turn.agent} {turn.session}" for turn in note.turns.values()}
            yield from field("Agent", ", ".join(sorted(sessions)))
            yield from field("Files", ", ".join(note.files))
        yield ""


def _turns(repo: Repo, plan: outgoing.Plan) -> Iterator[str]:
    """Every word of the conversations that would be sent."""
    for name, data in plan.contents(repo):
        yield paint(f"turn {name}", "yellow") + ("" if data else " is removed")
        for kind, text in gate.turn_texts(conversations.decode(data)):
            yield from field(_LABELS.get(kind, kind.title()), text)
        yield ""
