"""`prov show`."""

import os
import sys

import click

from prov.cli import follow, options, output, review
from prov.errors import ProvError
from prov.query.engine import Engine
from prov.query.follow import names, session_answer, turn_answer
from prov.review.commit import summary


@click.command()
@click.argument("name", metavar="[COMMIT|TURN|SESSION]", default="HEAD")
@click.option("-i", "--interactive", is_flag=True, help="Browse a commit's conversations, to redact or hide parts.")
@click.option("--full", is_flag=True, help="Cut nothing, and show all that was said in a turn or a conversation.")
@options.as_json
def command(name: str, interactive: bool, full: bool, as_json: bool) -> None:
    """Show a commit's prompts, or follow a turn or a conversation.

    For a commit, by default HEAD, it gives each prompt with the lines that it wrote. For a turn or a conversation, it
    gives the words, the commits and files, and the lines that are still alive. Name one by its id, or by the first four
    or more characters, as `prov log` and `prov sessions` print it.
    """
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if interactive and (as_json or not on_terminal):
        raise ProvError("-i needs a terminal; leave it out to print the prompts")
    engine = output.open_engine()
    if engine.repo.resolve(name):
        if rival := names.rival(engine, name):
            output.warn(f"{name} is a commit, which is shown; for the {rival.kind} that starts so, give {rival.name}")
        _show_commit(engine, name, interactive=interactive, full=full, as_json=as_json)
        return
    match = names.find(engine, name)
    if interactive:
        raise ProvError(f"-i browses a commit, and {name} is a {match.kind}; leave it out to see its commits")
    show = _show_turn if match.turn else _show_session
    show(engine, match, full=full, as_json=as_json)


def _show_commit(engine: Engine, name: str, *, interactive: bool, full: bool, as_json: bool) -> None:
    found = summary(engine, name)
    if as_json:
        output.print_json(found)
    elif interactive and found["prompts"]:
        from prov.cli.browser import Browser

        Browser(engine, found["commit"]).run()
    else:
        output.page(engine.repo, review.commit(found, full=full))
        if found["totals"]["unknown"] and (advice := engine.fetch_advice_for({found["commit"]})):
            output.warn(advice)


def _show_turn(engine: Engine, match: names.Match, *, full: bool, as_json: bool) -> None:
    found = turn_answer(engine, match.conversation, match.turn, os.getcwd())
    if as_json:
        output.print_json(found)
    else:
        output.page(engine.repo, follow.turn(found, full=full))


def _show_session(engine: Engine, match: names.Match, *, full: bool, as_json: bool) -> None:
    found = session_answer(engine, match.conversation, os.getcwd())
    if as_json:
        output.print_json(found)
    else:
        output.page(engine.repo, follow.session(found, full=full))
