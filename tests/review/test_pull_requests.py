"""`prov pr NUMBER`."""

import json

import pytest


@pytest.fixture
def repo(w):
    """`topic` is one agent's commit ahead of `main`, which has moved on and is checked out."""
    repo = w.repo()
    repo.git("switch", "-qc", "topic")
    repo.prompt = repo.agent().adds("retry").prompt
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.person_adds("other", file="other.py")
    repo.commit("-m", "See #12 and #120")
    return repo


def prompts(repo, name):
    found = json.loads(repo.prov("pr", name, "--json"))
    assert [file["path"] for file in found["files"]] == ["app.py"][: len(found["prompts"])]
    return [entry["prompt"] for entry in found["prompts"]]


def refusal(repo, name):
    done = repo.run("prov", "pr", name, check=False)
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    return done.stderr


@pytest.mark.parametrize(
    "message",
    ["Merge pull request #12 from ann/topic", "Retry (#12)", "Merge branch 'topic'\n\nSee merge request a/b!12"],
)
def test_a_merge(repo, message):
    repo.git("merge", "-q", "--no-ff", "topic", "-m", message)
    repo.git("commit", "-q", "--allow-empty", "-m", "Backport (#12)")
    assert prompts(repo, "12") == prompts(repo, "#12") == [repo.prompt]
    assert "git fetch origin refs/pull/1/head:refs/pull/1/head" in refusal(repo, "1")


def test_a_squash(repo):
    repo.git("merge", "-q", "--squash", "topic")
    repo.git("commit", "-qm", "Retry (#12)")
    repo.git("revert", "--no-edit", "HEAD")
    assert prompts(repo, "12") == [repo.prompt]


@pytest.mark.slow
def test_a_fetched_one(repo):
    assert "pull request 12" in refusal(repo, "12")
    for ref in ("pull/12/head", "remotes/origin/pr/12", "heads/pr-12", "merge-requests/12/head"):
        repo.git("update-ref", f"refs/{ref}", "topic")
        assert prompts(repo, "12") == [repo.prompt]
        repo.git("update-ref", "-d", f"refs/{ref}")
    repo.git("config", "branch.topic.merge", "refs/pull/12/head")
    assert prompts(repo, "12") == [repo.prompt]
    repo.git("merge", "-q", "topic")
    assert "main has all of pull request 12" in refusal(repo, "12")


def test_a_branch_that_is_named_by_a_number_is_still_a_base(repo):
    repo.git("merge", "-q", "--no-ff", "topic", "-m", "Merge pull request #12 from ann/topic")
    repo.git("branch", "12")
    assert prompts(repo, "12") == [] and prompts(repo, "#12") == [repo.prompt]
