"""prov's files are for their owner alone, and other accounts still get answers from the notes."""

import os
from contextlib import contextmanager

import pytest
from faults import UNKNOWN, errors, quiet, said
from staged import IDLE, own_files

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def open_to_others(r):
    """Git's hooks write the journal, which holds commits' ids. The folder's own mode covers it."""
    return [file.name for file in own_files(r) if file.stat().st_mode & 0o077 and file.name != "journal"]


@pytest.mark.parametrize("init", [(), ("--shared=all",)], ids=["plain", "shared"])
def test_files_are_private_from_the_start(w, init):
    r = w.repo("project", *init)
    assert open_to_others(r) == []
    agent = r.agent().adds("retry")
    r.commit()
    r.prov("backfill", "--yes")
    quiet(r)
    (r.path / ".git/prov.db").write_bytes(b"damage" * 1000)
    agent.ask("more")
    agent.bash(IDLE)
    assert {"prov.db", "prov.db.damaged", "index.db", "snapshots"} <= {file.name for file in own_files(r)}
    assert open_to_others(r) == []


@pytest.mark.parametrize("first", ["query", "hook"])
def test_files_that_were_left_open_are_closed(w, first):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    quiet(r)
    r.write(".git/prov.db.damaged", "words")
    r.run("chmod", "-R", "go+rX", ".git")
    if first == "query":
        r.prov("log", "app.py:1")
    else:
        r.agent()
    assert open_to_others(r) == []


@contextmanager
def another_account(r):
    """prov's files are closed to whatever runs meanwhile, and the rest of the repository is not."""
    quiet(r)
    prefix = ["unshare", "-U"] if os.getuid() == 0 else []  # root gives up its privileges
    if r.run(*prefix, "true", check=False).returncode:
        pytest.skip("root can read anything, and user namespaces are not available")
    modes = {file: file.stat().st_mode for file in (r.path / ".git/prov", r.path / ".git/prov.db")}
    run = r.run
    r.run = lambda *argv, **options: run(*prefix, *argv, **options)
    for file in modes:
        file.chmod(0)
    try:
        yield prefix
    finally:
        del r.run
        for file, mode in modes.items():
            file.chmod(mode)


def test_another_account_gets_answers_from_the_notes(w):
    r = w.repo()
    noted = {("agent", r.agent().adds("noted").prompt)}
    r.commit()
    r.agent().adds("pending")
    with another_account(r):
        assert said(r, "noted") == noted and said(r, "pending") == UNKNOWN
        assert "Partial" in r.prov("show", w.agents[0].id)
        assert "noted" in r.prov("search", "noted")
        for command in ("status", "show", "stats", "sessions", "context", "log app.py:20"):
            r.prov(*command.split())
        for command in ("doctor", "gc", "reindex", "install", "backfill --yes", "redact-history word"):
            assert "Traceback" not in r.run(str(w.prov), *command.split(), check=False).stderr
    r.check()


def test_what_an_agent_writes_under_another_account_is_not_a_persons(w):
    r = w.repo("project", "--shared=group")
    agent = r.agent()
    commands = agent._commands
    with another_account(r) as prefix:
        agent._commands = lambda *event: [[*prefix, *argv] for argv in commands(*event)]
        agent.adds("theirs")
    r.commit()
    assert said(r, "theirs") == UNKNOWN and "another account" in errors(r)
