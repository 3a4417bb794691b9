"""`prov pr`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import click

from prov.cli import options, output
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query import wording
from prov.review import changes, markdown
from prov.review.answers import TimelineJson
from prov.review.timeline import timeline

if TYPE_CHECKING:
    from prov.web.site import Page

_USUAL_BASES = ("upstream/HEAD", "origin/HEAD", "origin/main", "origin/master", "main", "master")
_PROMPT_LENGTH = 80  # characters, in the list of what goes out


def outputs(function: Callable[..., None]) -> Callable[..., None]:
    """The options that say where a timeline goes."""
    site = click.Path(file_okay=False)
    html = click.option("--html", metavar="DIR", type=site, help="Write the timeline as a static site.")
    conversations = click.option(
        "--conversations", is_flag=True, help="With --html: add the whole conversations, and list what goes out."
    )
    comment = click.option(
        "--comment", metavar="NUMBER", type=click.IntRange(1), help="Post it on this GitHub pull request, or update it."
    )
    return html(conversations(comment(options.as_json(function))))


@click.command()
@click.argument("revisions", metavar="[BASE..HEAD]", required=False)
@outputs
def command(revisions: str | None, html: str | None, conversations: bool, comment: int | None, as_json: bool) -> None:
    """Show a branch as a timeline of prompts, in Markdown for a pull request.

    Each prompt comes with those of its lines that survive. Private turns are left out. BASE is by default the remote's
    main branch.
    """
    if revisions and ".." in revisions:
        base, head = changes.ends(revisions)
    else:
        base = revisions
        head = "HEAD"
    report(base, head, html=html, conversations=conversations, comment=comment, as_json=as_json)


def report(
    base: str | None, head: str, *, html: str | None, conversations: bool, comment: int | None, as_json: bool
) -> None:
    """Put the timeline of `base..head` wherever the options say."""
    if conversations and not html:
        raise click.UsageError("--conversations adds pages to a site; give --html DIR too")
    engine = output.open_engine()
    found = timeline(engine, base or _usual_base(engine.repo), head)
    if html:
        from prov.web.site import write

        pages = write(engine, found, html, conversations=conversations)
        for line in _listing(pages):
            print(wording.plain(line), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        output.print_json(found)
    elif html:
        print(wording.plain(f"Wrote the site; open {html.rstrip('/')}/index.html"))
    else:
        print(markdown.render(found), end="", flush=True)
    if comment:
        _post(comment, found)


def _post(number: int, found: TimelineJson) -> None:
    from prov.review.github import PullRequestApi

    has_prompts = bool(found["prompts"] or found["superseded"] or found["removals"])
    outcome = PullRequestApi(number).comment(markdown.render(found), has_prompts)
    reason = ", since there is no prompt to show" if outcome == "skipped" else ""
    output.warn(f"comment on #{number}: {outcome}{reason}")


def _listing(pages: list[Page]) -> Iterator[str]:
    """Each turn that goes out with the site, so that its author can see one that should not."""
    for page in pages:
        yield f"{page.name} holds {wording.count(len(page.turns), 'turn')}, with the agent's replies:"
        for turn in page.turns:
            remark = "" if turn["commits"] else "  (wrote no line of this change)"
            prompt = wording.clip(wording.prompt_of(turn), _PROMPT_LENGTH)
            yield f"  {wording.local_timestamp(turn['timestamp'])}  {prompt}{remark}"


def _usual_base(repo: Repo) -> str:
    for base in _USUAL_BASES:
        if repo.resolve(base):
            return base
    raise ProvError("found no main branch to compare with; name one, as in `prov pr develop..HEAD`")
