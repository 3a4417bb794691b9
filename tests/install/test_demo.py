"""The demo's answers are computed, from a repository that it really builds."""

import json

import pytest
from world import Repo


@pytest.mark.slow
def test_the_demo_leaves_a_repository_in_which_every_origin_is_right(w):
    said = " ".join(Repo(w, w.root).prov("demo", "--keep", "kept").split())
    r = Repo(w, w.root / "kept")
    lines = json.loads(r.prov("blame", "client.py", "--json"))["lines"]

    def line(words):
        [number] = [each["line"] for each in lines if words in each["text"]]
        return json.loads(r.prov("log", f"client.py:{number}", "--json"))["lines"][0]

    retry, timeout = line("error.code"), line("timeout=10")
    assert "Make fetch retry" in retry["origin"]["prompt"] and "5xx" in retry["origin"]["reasoning"]
    assert timeout["origin"]["prompt"] == "yes" and "10-second timeout" in timeout["origin"]["context"]
    assert [line(words)["status"] for words in ("1.5", "Download", "# The client")] == ["edited", "human", "human"]
    assert "rebase" in r.git("reflog") and retry["commit"] == r.git("rev-parse", "HEAD")

    _, limit, deleted, question, blame, conversation = said.split("$ prov ")
    [reason] = line("MAX_ATTEMPTS = 4")["origin"]["reasons"]
    assert reason["turn"] != retry["origin"]["turn"] and f"(person, in turn {reason['turn'][:8]}) The billing" in limit
    assert "def cached_report" in deleted and "Never bring it back" in deleted
    assert "never returns" in question
    assert retry["commit"][:8] in blame and "9 of 9 lines" in conversation
    assert "Resume" not in said


@pytest.mark.slow
def test_the_demo_touches_nothing_of_the_users(w):
    r = w.repo(install=False)
    r.git("config", "--global", "commit.gpgsign", "true")
    (w.root / "tmp").mkdir()
    before = sorted(w.root.rglob("*"))
    env = {"TMPDIR": str(w.root / "tmp"), "PROV_RECORD": "0", "GIT_DIR": str(r.path / ".git")}
    assert "Make fetch retry" in " ".join(r.run("prov", "demo", **env).stdout.partition("$ prov why")[2].split())
    assert sorted(w.root.rglob("*")) == before


def test_a_folder_in_use_is_refused(w):
    r = w.repo(install=False)
    done = r.run("prov", "demo", "--keep", ".", check=False)
    assert done.returncode == 1 and "not empty" in done.stderr and r.git("status", "--porcelain") == ""
