"""`prov pr`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypedDict, Unpack

import click

from prov.cli import options, output, pull_request
from prov.git.repo import Repo
from prov.query import wording
from prov.review import markdown, pull_requests
from prov.review.answers import TimelineJson
from prov.review.pull_requests import Ends
from prov.review.timeline import timeline

if TYPE_CHECKING:
    from prov.web.site import Page

_PROMPT_LENGTH = 80  # characters, in the list of what goes out


class Outlet(TypedDict):
    """The values of the `outputs`."""

    html: str | None
    conversations: bool
    comment: int | None
    full: bool
    as_json: bool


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
    full = click.option("--full", is_flag=True, help="On a terminal: cut nothing of the timeline.")
    return html(conversations(comment(full(options.as_json(function)))))


@click.command()
@click.argument("revisions", metavar="[BASE..HEAD|NUMBER]", required=False)
@outputs
def command(revisions: str | None, **outlet: Unpack[Outlet]) -> None:
    """Sum up a branch or a pull request for its reviewer.

    It gives what was asked, decided, corrected, removed and overwritten, and then each prompt with its lines. Private
    turns are left out. BASE is by default the remote's main branch. NUMBER is that of a merged or fetched pull request.

    In a pipe it prints Markdown, for a comment.
    """
    report(lambda repo: pull_requests.ends(repo, revisions), **outlet)


def report(
    ends: Callable[[Repo], Ends],
    *,
    html: str | None,
    conversations: bool,
    comment: int | None,
    full: bool,
    as_json: bool,
) -> None:
    """Put the timeline of a range wherever the options say."""
    if conversations and not html:
        raise click.UsageError("--conversations adds pages to a site; give --html DIR too")
    engine = output.open_engine()
    found = timeline(engine, *ends(engine.repo))
    if html:
        from prov.web.site import write

        pages = write(engine, found, html, conversations=conversations)
        for line in _listing(pages):
            print(wording.plain(line), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        output.print_json(found)
    elif html:
        print(wording.plain(f"Wrote the site; open {html.rstrip('/')}/index.html"))
    elif sys.stdout.isatty() and not comment:
        output.page(engine.repo, pull_request.screen(found, full=full))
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
