import re
from pathlib import Path

import click
import pytest

from prov.cli.main import prov

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
CONTEXT = click.Context(prov)
COMMANDS = [prov.get_command(CONTEXT, name) for name in prov.list_commands(CONTEXT)]


@pytest.mark.parametrize("command", [each for each in COMMANDS if not each.hidden], ids=lambda command: command.name)
def test_command_is_documented(command):
    assert re.search(rf"`prov {command.name}[ `]", (ROOT / "docs/commands.md").read_text())
    assert command.help
    assert all(each.help or each.hidden for each in command.params if isinstance(each, click.Option))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_is_in_the_readme_and_its_links_resolve(page):
    assert page.name == "README.md" or f"({page.relative_to(ROOT)})" in PAGES[0].read_text()
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
