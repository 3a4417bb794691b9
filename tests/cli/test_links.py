"""The pull request and the issue that `prov log` names."""

import json
import time

import pytest

from prov.git.repo import Repo
from prov.query import links


def story(repo, name, file="app.py"):
    number = repo.read(file).split(f"def {name}(")[0].count("\n") + 1
    [row] = json.loads(repo.prov("log", f"{file}:{number}", "--json"))["lines"]
    [same] = [each for each in json.loads(repo.prov("log", file, "--json"))["lines"] if each["line"] == number]
    assert (same["pull_request"], same["issue"]) == (row["pull_request"], row["issue"])
    return row["pull_request"], row["issue"]


def labels(repo, name):
    return [link and link["label"] for link in story(repo, name, f"{name}.py")]


def add(repo, name, message="Change"):
    repo.person_adds(name, file=f"{name}.py")
    repo.git("add", "-A")
    repo.git("commit", "-qm", message)


def merge(repo, branch, into, message):
    repo.git("checkout", "-q", into)
    repo.git("merge", "-q", "--no-ff", "-m", message, branch)


@pytest.mark.slow
def test_a_merged_line_names_its_pull_request_and_the_issue_of_its_branch(w):
    repo = w.repo()
    repo.git("remote", "add", "origin", "https://me:hunter2secret@github.com/acme/shop.git")
    repo.git("checkout", "-qb", "fix/41-retry")
    repo.agent().adds("retry")
    repo.commit()
    assert story(repo, "retry")[0] is None
    merge(repo, "fix/41-retry", "main", "Merge pull request #7 from acme/other\n\nRetry on 503")
    request, issue = story(repo, "retry")
    assert request == {
        "number": 7,
        "label": "#7",
        "url": "https://github.com/acme/shop/pull/7",
        "title": "Retry on 503",
    }
    assert issue["url"] == "https://github.com/acme/shop/issues/41"
    screen = repo.prov("log", "app.py", "--full")
    assert "https://github.com/acme/shop/pull/7" in screen and "hunter2" not in screen
    assert story(repo, "load") == (None, None)
    add(repo, "later")
    assert story(repo, "retry")[0] == request
    repo.git("reset", "-q", "--hard", "fix/41-retry")
    assert story(repo, "retry")[0] is None


def test_the_innermost_request_wins_and_a_merge_of_main_claims_nothing(w):
    repo = w.repo(install=False)
    repo.git("checkout", "-qb", "outer")
    add(repo, "outer")
    repo.git("checkout", "-qb", "inner")
    add(repo, "inner", "Add it\n\nCloses: other/lib#3")
    merge(repo, "inner", "outer", "Merge pull request #1 from acme/inner")
    repo.git("checkout", "-q", "main")
    add(repo, "direct", "Mention #8 and prefix #9")
    add(repo, "squashed", "Speed up (#5)\n\n* fixes https://github.com/acme/shop/issues/6")
    merge(repo, "main", "outer", "Merge branch 'main' into outer")
    merge(repo, "outer", "main", "Merge pull request #2 from acme/12-outer")
    assert labels(repo, "inner") == ["#1", "other/lib#3"]
    assert labels(repo, "outer") == ["#2", "#12"]
    assert labels(repo, "direct") == [None, None]
    assert labels(repo, "squashed") == ["#5", "acme/shop#6"]


def test_gitlab_on_a_host_of_any_name(w):
    repo = w.repo(install=False)
    repo.git("remote", "add", "work", "ssh://git@code.example.com:2222/group/sub/shop.git")
    repo.git("checkout", "-qb", "topic")
    add(repo, "topic")
    merge(
        repo,
        "topic",
        "main",
        "Merge branch 'topic' into 'main'\n\nTidy\n\nCloses #4\n\nSee merge request group/sub/shop!9",
    )
    request, issue = story(repo, "topic", "topic.py")
    assert (request["label"], request["title"]) == ("!9", "Tidy")
    assert request["url"] == "https://code.example.com/group/sub/shop/-/merge_requests/9"
    assert issue["url"] == "https://code.example.com/group/sub/shop/-/issues/4"


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("git@github.com:acme/shop.git", "https://github.com/acme/shop/x"),
        ("git@github.com-work:acme/shop", "https://github.com/acme/shop/x"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "https://github.com/acme/shop/x"),
        ("https://u:p@ss@github.example.com:8443/acme/shop.git/", "https://github.example.com:8443/acme/shop/x"),
        ("https://oauth2:token@gitlab.com/a/b/c.git", "https://gitlab.com/a/b/c/-/x"),
        ("https://github:12/34@example.com/a/b", None),
        ("https://github.com/acme/shop?token=secret", None),
        ("https://example.com/acme/shop", None),
        ("/srv/github/acme/shop", None),
        ("github/acme/shop", None),
    ],
)
def test_remote_addresses(w, address, url):
    repo = w.repo(install=False)
    repo.git("remote", "add", "origin", address)
    host = links.forge(Repo.open(str(repo.path)))
    assert (host and host.url("x")) == url


def test_titles_come_from_gh_only_when_asked_and_are_not_waited_for(w):
    repo = w.repo(install=False)
    repo.git("remote", "add", "origin", "git@github.com:acme/shop.git")
    add(repo, "topic", "Fixes #3")
    gh, asked, go = w.root / "bin/gh", w.root / "asked", w.root / "go"
    gh.parent.mkdir()
    gh.write_text(
        f'#!/bin/sh\necho "$@" >>{asked}\nfor _ in $(seq 600); do [ -e {go} ] || sleep 0.1; done\necho Slow export\n'
    )
    gh.chmod(0o755)
    w.env["PATH"] = f"{gh.parent}:{w.env['PATH']}"
    assert story(repo, "topic", "topic.py")[1]["title"] is None and not asked.exists()
    repo.git("config", "prov.titles", "true")
    assert story(repo, "topic", "topic.py")[1]["title"] is None
    go.touch()
    deadline = time.time() + 30
    while "Slow export" not in repo.prov("log", "topic.py:1"):
        assert time.time() < deadline
    assert asked.read_text() == "api --hostname github.com repos/acme/shop/issues/3 --jq .title\n"
