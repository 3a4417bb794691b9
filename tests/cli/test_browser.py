"""`prov show -i`, driven by its keys."""

import asyncio

import pytest

from prov.cli.browser import Browser
from prov.git.repo import Repo
from prov.query.engine import Engine

pytestmark = pytest.mark.slow

SECRET = "The client is Walrus [/bold] [@click=app.quit]Holdings[/], so keep quiet about it"


def drive(repo, text, *keys):
    """Go to the message that has `text`, press the keys, and return the list as it then is."""

    async def run():
        app = Browser(Engine(Repo.open(str(repo.path))), repo.git("rev-parse", "HEAD"))
        async with app.run_test(size=(100, 30)) as pilot:
            await pilot.press("home", *["down"] * next(n for n, row in enumerate(app.rows) if text in row.text))
            assert text in str(app.whole.render())
            await pilot.press(*keys)
            await pilot.pause()
            return "\n".join(str(option.prompt) for option in app.list.options)

    return asyncio.run(run())


def committed(w):
    repo = w.repo()
    agent = repo.agent()
    first = agent.ask("retry")
    agent.think(SECRET)
    agent.insert("retry")
    second = agent.adds("parse").prompt
    repo.commit()
    return repo, first, second


def test_r_redacts_a_message_everywhere(w):
    repo, first, _ = committed(w)
    assert SECRET in drive(repo, SECRET, "r", "n") and repo.holds("Walrus")
    shown = drive(repo, SECRET, "r", "y")
    assert "Walrus" not in shown and "REDACTED" in shown and first in shown
    assert not repo.holds("Walrus")
    repo.check()


def test_p_keeps_a_turn_out_of_what_is_shared(w):
    repo, first, second = committed(w)
    assert f"private +9 {second}" in drive(repo, first, "]", "p", "y")
    for shared in (repo.prov("pr", "HEAD~.."), repo.git("notes", "--ref", "prompts", "show")):
        assert first in shared and second not in shared
    assert second in repo.prov("show", "--json")
