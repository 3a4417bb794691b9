import click
import pytest

from prov.cli import contents
from prov.cli.main import prov


def test_help_lists_every_command_whole_within_80_columns(w):
    rows = w.repo(install=False).run(str(w.prov), "--help", COLUMNS="80").stdout.splitlines()
    assert max(map(len, rows)) <= 80
    context = click.Context(prov)
    commands = [prov.get_command(context, name) for name in prov.list_commands(context)]
    assert {command.name for command in commands if not command.hidden} == contents.SUMMARIES.keys()
    for name, summary in contents.SUMMARIES.items():
        assert summary.endswith(".") and any(row.endswith(f"  {summary}") for row in rows), name
    listed = [row.split()[0] for row in rows[rows.index("Ask why:") :] if row.startswith("  ")]
    assert listed[:5] == ["log", "why", "blame", "search", "show"]


@pytest.mark.slow
def test_why_is_log(w):
    r = w.repo()
    r.agent().adds("retry", file="retry.py")
    r.commit()
    for args in (["retry.py:1"], ["retry.py:1", "--json"], ["retry.py:2", "--history"]):
        assert r.prov("why", *args) == r.prov("log", *args)
        assert "take care of retry" in r.prov("why", *args)
    assert r.prov("why", "--help").startswith("Usage: prov why ")


def test_a_shell_completes_why_and_its_options(w):
    r = w.repo(install=False)

    def completions(line):
        env = {"_PROV_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return r.run(str(w.prov), **env).stdout.split()

    assert completions("prov wh") == ["plain,why"]
    assert completions("prov why --hi") == ["plain,--history"]
    assert completions("prov why ap") == ["file,ap"]
