"""A note says the same whenever `settle` gets to run."""

import fcntl
import json
import time
from contextlib import contextmanager

import pytest

from prov.git.repo import Repo
from prov.settle import run
from prov.store.index import Index

LINES = "".join(f"setting_{number} = load_from_the_environment({number})\n" for number in range(6))
NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


@contextmanager
def no_settle(repo):
    """Each background `settle` takes it that another is waiting, and leaves."""
    with open(repo.path / ".git/prov/queue", "ab") as queue:
        fcntl.flock(queue, fcntl.LOCK_EX)
        yield


def turn(repo, prompt, text):
    agent = repo.agent()
    agent.say(prompt)
    agent.write(repo.path / "settings.py", text)
    agent.stop()


def commit(repo, date, *options):
    repo.git("add", "-A")
    repo.git(*options, "commit", "-qm", "Change", GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
    return repo.git("rev-parse", "HEAD")


def prompts_at(repo, revision):
    lines = json.loads(repo.prov("blame", "settings.py", "--rev", revision, "--json"))["lines"]
    return {line["origin"] and line["origin"]["prompt"] for line in lines}


@pytest.mark.parametrize("days_ago", [0, 400])
def test_a_call_gets_nothing_in_a_commit_that_was_made_before_it(w, days_ago):
    r = w.repo()
    date = f"@{int(time.time()) - days_ago * 86400} +0000"
    commits = {}
    with no_settle(r):
        for prompt, text in (("Load the settings", LINES), ("Cut", "pass\n"), ("Put them back", LINES)):
            turn(r, prompt, text)
            commits[prompt] = commit(r, date)
    for prompt, oid in commits.items():
        assert prompts_at(r, oid) == {prompt}


def test_a_commit_whose_hook_has_yet_to_run_comes_after_the_others_of_its_second(w):
    r = w.repo()
    without_price = r.read("app.py").replace(r.source("price"), "")
    with no_settle(r):
        r.git("switch", "-qc", "abandoned")
        agent = r.agent()
        agent.say("Delete the price helper")
        agent.write(r.path / "app.py", without_price)
        agent.adds("other", file="other.py")
        date = f"@{int(time.time())} +0000"
        commit(r, date)
        r.git("switch", "-q", "main")
        r.write("app.py", without_price)
        r.person_adds("unrelated")
        commit(r, date, *NO_HOOKS)
    [removal] = json.loads(r.prov("log", "app.py", "--deleted", "def price(", "--json"))["removals"]
    assert removal["origin"] is None


def test_a_commit_that_is_not_to_be_recorded_is_found_before_its_hook_says_so(w, monkeypatch):
    r = w.repo()
    with no_settle(r):
        turn(r, "Load the settings", LINES)
        oid = commit(r, f"@{int(time.time())} +0000", *NO_HOOKS)
        catch_up = run.catch_up

        def after_the_hook(index):
            r.write(".git/prov/journal", f"commit {oid} off\n")
            return catch_up(index)

        monkeypatch.setattr(run, "catch_up", after_the_hook)
        for name, value in w.env.items():
            monkeypatch.setenv(name, value)
        run.run(Index(Repo.open(str(r.path))))
    assert r.git("notes", "--ref", "prompts", "list", oid, check=False) == ""


def test_a_rebase_that_is_settled_from_another_worktree_between_a_pick_and_its_fixup(w, tmp_path):
    r = w.repo()
    r.git("worktree", "add", "-q", "--detach", str(tmp_path / "other"))
    r.git("switch", "-qc", "topic")
    r.person_adds("first", file="first.py")
    r.commit()
    r.agent().adds("retry", file="retry.py")
    r.commit()
    r.git("switch", "-q", "main")
    r.person_adds("mine")
    r.commit()
    r.prov("settle")
    settle = f"exec cd {tmp_path / 'other'} && prov settle"
    r.write(".git/todo", f"pick topic~\n{settle}\nfixup topic\n{settle}\n")
    with no_settle(r):
        r.git("rebase", "-qi", "main", "topic", GIT_SEQUENCE_EDITOR="cp .git/todo")
    r.check()
