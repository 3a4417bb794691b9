"""`prov redact-history`."""

import sys
from collections.abc import Callable, Iterator

import click

from prov import removal
from prov.cli import options, output
from prov.cli.sharing import HOST_MAY_HOLD, attended, destination, say
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query.wording import count
from prov.removal import scrub
from prov.settle import sharing
from prov.store.index import Index


@click.command()
@click.argument("pattern", required=False)
@click.option("--fixed", "-F", is_flag=True, help="Take PATTERN as plain text, not as a regular expression.")
@click.option("--secrets", is_flag=True, help="In place of PATTERN: all that prov's rules and .provignore match.")
@click.option("--replace-remote", is_flag=True, help="Also replace the remote's notes refs and their history.")
@click.option("--scrub-transcripts", is_flag=True, help="Also rewrite your agents' own transcripts.")
@options.dry_run
@options.as_json
def command(
    pattern: str | None,
    fixed: bool,
    secrets: bool,
    replace_remote: bool,
    scrub_transcripts: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Remove a text from notes, conversations, their history and prov's databases. It cannot be undone.

    Give - as PATTERN to read it from standard input, which keeps it out of your shell's history.
    """
    if secrets == (pattern is not None):
        raise click.UsageError("Give either PATTERN or --secrets.")
    repo = Repo.open()
    index = Index(repo)
    remote = destination(repo) if replace_remote else ""
    replacing = replace_remote and not dry_run
    remove = _remover(index, pattern, fixed=fixed)

    def change(_turn: str, text: str) -> str:
        return remove(text)

    # The text goes from here even if the remote cannot be reached.
    failure = _try_fetch(index, remote) if replacing else None
    done = removal.redact(index, change, sources=not secrets, dry_run=dry_run)
    scrubbed = []
    if scrub_transcripts and not dry_run:
        scrubbed = _scrub(repo, done.transcripts, change)
    if replacing and not failure:
        failure = _try_replace(index, remote, done)
    replaced = replacing and not failure

    if as_json:
        output.print_json(done._asdict() | {"dry_run": dry_run, "replaced": replaced, "scrubbed": scrubbed})
    else:
        for paragraph in [*_removed(done, dry_run=dry_run), *_elsewhere(done, scrubbed, replaced=replaced)]:
            say(paragraph)
    if failure:
        raise ProvError(f"the text is gone from here, but the remote was not replaced: {failure}")


def _remover(index: Index, pattern: str | None, *, fixed: bool) -> Callable[[str], str]:
    """What takes the pattern out of a text; with no pattern, all that the rules match."""
    if pattern is None:
        return removal.by_rules(index)
    if pattern == "-":
        pattern = sys.stdin.readline().rstrip("\r\n")
    return removal.matching(pattern, fixed=fixed)


def _try_fetch(index: Index, remote: str) -> ProvError | None:
    """Teammates' notes may hold the text too."""
    try:
        sharing.fetch(index, remote, attended(), everything=True)
    except ProvError as error:
        return error
    return None


def _try_replace(index: Index, remote: str, done: removal.Removed) -> ProvError | None:
    try:
        removal.replace_remote(index, remote, attended(), done.dropped)
    except ProvError as error:
        return error
    return None


def _scrub(repo: Repo, transcripts: list[str], change: Callable[[str, str], str]) -> list[str]:
    """Rewrite the transcripts, and return those for which that worked."""
    scrubbed = []
    for path in transcripts:
        if scrub.transcript(repo, path, change):
            scrubbed.append(path)
    return scrubbed


def _removed(done: removal.Removed, *, dry_run: bool) -> Iterator[str]:
    """Paragraphs on what went from this clone."""
    if done.turns:
        where = f"{count(len(done.turns), 'turn')}, in the notes of {count(len(done.commits), 'commit')}"
        yield f"{'Would remove' if dry_run else 'Removed'} it from {where}."
    if done.dropped:
        yield f"{'Would delete' if dry_run else 'Deleted'} {count(len(done.dropped), 'note')} in another format."
    if done.turns or done.dropped:
        return
    if dry_run:
        yield "No stored turn holds it."
    else:
        yield "No stored turn holds it. The history of prov's local refs is gone all the same."


def _elsewhere(done: removal.Removed, scrubbed: list[str], *, replaced: bool) -> Iterator[str]:
    """Paragraphs on the other places that hold the text, or did."""
    if replaced:
        yield f"Replaced the remote's refs. {HOST_MAY_HOLD}"
    elif done.on_remote:
        yield "It has been shared, and the remote's history holds it. To replace that, add --replace-remote."
    if scrubbed:
        yield f"Scrubbed {count(len(scrubbed), 'transcript')}."
    unscrubbed = [path for path in done.transcripts if path not in scrubbed]
    if unscrubbed:
        yield "Your agents' own transcripts hold it; --scrub-transcripts rewrites those that are plain files:"
        yield from unscrubbed
    if done.turns or done.on_remote or done.transcripts:
        yield "If it is a credential, revoke it: your agent's provider has seen it too."
