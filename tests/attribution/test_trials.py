"""Things that developers and their agents did when they tried prov, and that it once got wrong."""

import json

import pytest
from faults import quiet
from scenarios import SHARE, fresh_clone, publish
from world import HUMAN, UNKNOWN, Answer

from prov.attribution.staged import StagedEdits
from prov.git.repo import Repo
from prov.privacy.mark import privacy
from prov.settle import run
from prov.store.index import Index

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("prompt", "marker"),
    [
        ("Fix the outage # prov:private", "private"),
        ("Fix the outage #PROV:PRIVATE session\n", "session"),
        ("What does # prov:private do?", ""),
    ],
)
def test_a_one_line_prompt_can_end_with_the_private_mark(prompt, marker):
    assert privacy(prompt) == marker


@pytest.mark.parametrize("dirty", [False, True])
@pytest.mark.parametrize(
    ("away", "back"),
    [("git stash -q", "git stash pop"), ("git switch -qc x && git commit -qam x; git switch -q main", "git merge x")],
)
def test_a_command_writes_and_then_puts_its_work_away(w, away, back, dirty):
    r = w.repo()
    if dirty:
        r.person_adds("audit")
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry") + away)
    a.ask("the rest")
    a.bash(back)
    a.stop()
    r.commit("--allow-empty")
    r.check()


def test_a_substitution_over_unnamed_files_in_a_long_command(w):
    r = w.repo()
    a = r.agent()
    w.lines["if not healthy:"] = Answer("agent", a.ask("the flag name"))
    a.bash("git ls-files | xargs sed -i.bak s/ready/healthy/ && rm *.bak && sleep 5.6")
    a.stop()
    r.commit()
    r.check()


@pytest.mark.parametrize(
    "command", ["sh ../pop.sh", "bash -c 'git checkout stash -- app.py'", "git diff main stash | patch -p1"]
)
def test_text_that_git_brings_in_indirectly_earns_nothing(w, command):
    r = w.repo()
    r.person_adds("audit")
    r.git("stash", "-q")
    (w.root / "pop.sh").write_text("git stash pop\n")
    a = r.agent()
    a.ask("the stash")
    a.bash(command)
    a.stop()
    r.commit()
    assert "def audit" in r.read("app.py")
    r.check()


@pytest.mark.parametrize("squashed", [True, False])
def test_a_one_line_change_that_a_host_squashed(w, squashed):
    """Otherwise the branch is abandoned, and someone without prov writes the same line elsewhere in the file."""
    r, line = w.team(*SHARE), "TIMEOUT_SECONDS = 30"
    r.write("app.py", r.read("app.py").replace("def save(", "TIMEOUT_SECONDS = 10\ndef save("))
    w.lines["TIMEOUT_SECONDS = 10"] = HUMAN
    r.commit()
    r.git("switch", "-qc", "feature")
    a = r.agent()
    w.lines[line] = Answer("agent", a.ask("the timeout")) if squashed else UNKNOWN
    a.edit(r.path / "app.py", "TIMEOUT_SECONDS = 10", line)
    a.stop()
    r.commit()
    r.git("switch", "-q", "main")
    r.person_adds("audit")
    r.commit()
    r.git("push", "-q", "origin", "main")
    publish(r, "feature")
    host = w.clone("host", install=False)
    if squashed:
        host.git("merge", "--squash", "origin/feature")
    else:
        host.write("app.py", host.read("app.py").replace("def price(", f"{line}\n{w.statement()}\ndef price("))
    host.commit()
    host.git("push", "-q", "origin", "main", ":feature")
    fresh_clone(w).check()


def test_a_branch_of_one_line_changes_that_a_host_squashed(w):
    r = w.team(*SHARE)
    r.git("switch", "-qc", "feature")
    for name in ("price", "save", "price"):
        r.agent().changes(name)
        r.commit()
    r.git("switch", "-q", "main")
    r.person_adds("audit")
    r.commit()
    r.git("push", "-q", "origin", "main")
    publish(r, "feature")
    host = w.clone("host", install=False)
    host.git("merge", "--squash", "origin/feature")
    host.commit()
    host.git("push", "-q", "origin", "main", ":feature")
    fresh_clone(w).check()


@pytest.mark.parametrize("enabled", [True, False])
def test_doctor_knows_the_plugin(w, enabled):
    r = w.repo(install=False)
    r.write(".claude/settings.json", json.dumps({"enabledPlugins": {"prov@prov": enabled}}))
    report = json.loads(r.run(str(w.prov), "doctor", "--json", check=False).stdout)
    assert report["ok"] == enabled, report


def test_an_edit_that_arrives_while_the_commit_before_it_is_noted(w, monkeypatch):
    r = w.repo()
    a = r.agent().adds("retry")
    a.ask("backoff")
    quiet(r)
    r.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "Retry")
    r.write(".git/prov/journal", f"commit {r.git('rev-parse', 'HEAD')}\n")  # as the hook would, less its `settle`
    advance = StagedEdits.advance
    monkeypatch.setattr(StagedEdits, "advance", lambda staged: (advance(staged), a.insert("backoff")))
    for name, value in w.env.items():
        monkeypatch.setenv(name, value)
    run.run(Index(Repo.open(str(r.path))))
    r.git("restore", "app.py")
    r.check_noted()


@pytest.mark.parametrize("file", ["app.py", "audit.py"])
def test_an_import_does_not_inherit_the_prompt_of_an_abandoned_branch(w, file):
    r, line = w.team(*SHARE), "from __future__ import annotations\n"
    r.git("switch", "-qc", "feature")
    a = r.agent()
    a.ask("the imports")
    a.write(r.path / "app.py", line + r.read("app.py"))
    a.stop()
    r.commit()
    publish(r, "feature")
    host = w.clone("host", install=False)
    host.person_adds("notify", before="price")
    host.commit()
    host.write("app.py", line + host.read("app.py"))
    host.person_adds("audit", before="save", file=file)
    host.commit()
    host.git("push", "-q", "origin", "main", ":feature")
    fresh_clone(w).check()
