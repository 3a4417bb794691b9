"""`prov redact-history`."""

import sys
from collections.abc import Iterator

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
    index, remote = Index(repo), destination(repo) if replace_remote else ""
    pattern = sys.stdin.readline().rstrip("\r\n") if pattern == "-" else pattern
    remove = removal.by_rules(index) if pattern is None else removal.matching(pattern, fixed)

    def change(_: str, text: str) -> str:
        return remove(text)

    failure = None
    if remote and not dry_run:
        try:
            sharing.fetch(index, remote, attended(), everything=True)  # teammates' notes may hold the text too
        except ProvError as error:
            failure = error
    done = removal.redact(index, change, sources=not secrets, dry_run=dry_run)
    scrubbed = [p for p in done.transcripts if scrub_transcripts and not dry_run and scrub.transcript(repo, p, change)]
    if replaced := bool(remote and not (dry_run or failure)):
        try:
            removal.replace_remote(index, remote, attended(), done.dropped)
        except ProvError as error:
            failure, replaced = error, False
    if as_json:
        output.print_json(done._asdict() | {"dry_run": dry_run, "replaced": replaced, "scrubbed": scrubbed})
    else:
        for paragraph in _report(done, dry_run, replaced, scrubbed):
            say(paragraph)
    if failure:
        raise ProvError(f"the text is gone from here, but the remote was not replaced: {failure}")


def _report(done: removal.Removed, dry_run: bool, replaced: bool, scrubbed: list[str]) -> Iterator[str]:
    if done.turns:
        where = f"{count(len(done.turns), 'turn')}, in the notes of {count(len(done.commits), 'commit')}"
        yield f"{'Would remove' if dry_run else 'Removed'} it from {where}."
    elif not done.dropped:
        yield "No stored turn holds it." + " The history of prov's local refs is gone all the same." * (not dry_run)
    if done.dropped:
        yield f"{'Would delete' if dry_run else 'Deleted'} {count(len(done.dropped), 'note')} in another format."
    if replaced:
        yield f"Replaced the remote's refs. {HOST_MAY_HOLD}"
    elif done.on_remote:
        yield "It has been shared, and the remote's history holds it. To replace that, add --replace-remote."
    if scrubbed:
        yield f"Scrubbed {count(len(scrubbed), 'transcript')}."
    if left := [path for path in done.transcripts if path not in scrubbed]:
        yield "Your agents' own transcripts hold it; --scrub-transcripts rewrites those that are plain files:"
        yield from left
    if done.turns or done.on_remote or done.transcripts:
        yield "If it is a credential, revoke it: your agent's provider has seen it too."
