"""The opt-in `Assisted-by` trailer."""

import pytest

pytestmark = pytest.mark.slow


def trailers(repo):
    return repo.git("log", "-1", "--format=%(trailers:key=Assisted-by,valueonly)").splitlines()


def test_it_is_off_by_default_and_then_has_no_hook(w):
    repo = w.repo()
    hook = repo.path / ".git/hooks/commit-msg"
    repo.agent().adds("retry")
    repo.commit()
    assert not trailers(repo) and not hook.exists()
    hook.write_text('#!/bin/sh\necho "Change-Id: 1" >>"$1"\n')
    hook.chmod(0o755)
    repo.install("--trailer")
    repo.install()
    repo.agent().adds("parse")
    repo.commit()
    assert repo.git("log", "-1", "--format=%B") == "Change\n\nAssisted-by: claude-code (1 prompt)\nChange-Id: 1"
    repo.check()
    repo.install("--no-trailer")
    assert "prov" not in hook.read_text()


@pytest.mark.parametrize("hooks_path", [False, True])
def test_it_counts_what_is_committed_and_is_not_repeated(w, hooks_path):
    repo = w.repo(install=False)
    if hooks_path:
        repo.git("config", "core.hooksPath", ".githooks")
    repo.install("--trailer")
    agent = repo.agent().adds("retry").adds("parse").adds("untracked", file="new.py")
    repo.git("commit", "-qam", "#12 Retry")
    assert trailers(repo) == ["claude-code (2 prompts)"]
    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    assert trailers(repo) == ["claude-code (2 prompts)"]
    agent.say("# prov:private\nHide this")
    agent.insert("hidden", prompt="# prov:private\nHide this")
    agent.stop()
    repo.git("add", "-A")
    repo.git("commit", "-qv", "--amend", "--trailer", "Assisted-by: A Friend")
    assert sorted(trailers(repo)) == ["A Friend", "claude-code (3 prompts)"]
    repo.person_adds("mine")
    repo.commit()
    assert not trailers(repo)


def test_an_empty_message_still_aborts(w):
    repo = w.repo(install=False)
    repo.install("--trailer")
    repo.agent().adds("retry")
    assert "empty commit message" in repo.run("git", "commit", "-av", check=False).stderr
