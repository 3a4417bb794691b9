"""Commits that name an agent or a bot which prov did not record."""

import json
import time

import pytest
from world import UNKNOWN

from prov.git import declared
from prov.git.repo import Repo
from prov.lsp import text
from prov.mcp import results
from prov.query.engine import Engine

pytestmark = pytest.mark.slow

PERSON = "Dev <dev@example.com>"
CLAUDE = "Co-Authored-By: Claude Opus 4.5 <noreply@anthropic.com>"
COPILOT = "copilot-swe-agent[bot] <198982749+Copilot@users.noreply.github.com>"


def agents(message="", author=PERSON):
    commit = f"tree 0\nauthor {author} 1 +0000\ncommitter GitHub <noreply@github.com> 1 +0000\n\nFix\n\n{message}\n"
    return [each.agent for each in declared.of_commit(commit)]


@pytest.mark.parametrize(
    ("signer", "agent"),
    [
        (COPILOT, "copilot"),
        ("Claude <noreply@anthropic.com>", "claude-code"),
        ("Cursor Agent <cursoragent@cursor.com>", "cursor"),
        ("Devin AI <158243242+devin-ai-integration[bot]@users.noreply.github.com>", "devin"),
        ("google-labs-jules[bot] <161369871+google-labs-jules[bot]@users.noreply.github.com>", "jules"),
        ("openhands <openhands@all-hands.dev>", "openhands"),
        ("Amp <AMP@ampcode.com>", "amp"),
        ("Dev (aider) <dev@example.com>", "aider"),
        ("aider (openai/gpt-5) <aider@aider.chat>", "aider"),
        ("Codex <codex@example.com>", "codex"),
        ("dependabot[bot] <49699333+dependabot[bot]@users.noreply.github.com>", "dependabot[bot]"),
        ("Claude <claude@example.com>", None),
        ("Claude Martin <claude.martin@anthropic.com>", None),
        ("Devin <1+devin@users.noreply.github.com>", None),
        ("Jules <jules@google.com>", None),
        ("Ai <ai@example.com>", None),
        ("Abbot <talbot@example.com>", None),
        ("Dev <>", None),
    ],
)
def test_signers(signer, agent):
    expected = [agent] if agent else []
    assert agents(author=signer) == expected
    assert agents(f"Co-authored-by: {signer}") == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("🤖 Generated with [Claude Code](https://claude.com/claude-code)", ["claude-code"]),
        ("Generated with [Devin](https://devin.ai)", ["devin"]),
        (f"    {CLAUDE}\r", ["claude-code"]),
        ("Assisted-by: Claude:claude-opus-4 coccinelle", ["claude-code"]),
        ("Assisted-by: newcomer/model-2", ["newcomer"]),
        ("Assisted-by: claude-code (2 prompts), in-house (1 prompt)", ["claude-code", "in-house"]),
        ("Generated-by: GitHub Copilot", ["copilot"]),
        ("Made-with: Cursor", ["cursor"]),
        ("AI-assisted: true", [declared.ANY_AGENT]),
        (f"AI-assisted: true\n{CLAUDE}", ["claude-code"]),
        ("Generated-by: No", []),
        ("Assisted-by: Claude Martin", []),
        ("Assisted-by: Devin <devin@example.com>", []),
        ("Written by Jules", []),
        ("Generated with protoc", []),
        ("Reviewed-by: Copilot <175728472+Copilot@users.noreply.github.com>", []),
        ("Parse the Co-authored-by: Claude <noreply@anthropic.com> trailer", []),
    ],
)
def test_messages(line, expected):
    assert agents(line) == expected


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli", "opencode", "copilot-cli", "cursor", "my-own"])
def test_provs_own_trailer_names_what_it_recorded(agent):
    [named] = agents(f"Assisted-by: {agent} (1 prompt)")
    assert declared.is_among(named, [agent]) and not declared.is_among(named, ["another"])


def line_of(r, name, file="app.py"):
    return json.loads(r.prov("log", f"{file}::{name}", "--json"))["lines"][1]


def unrecorded(r, name, *flags, file="app.py"):
    r.person_adds(name, file=file)
    r.world.functions[name] = UNKNOWN
    r.commit(*flags)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--author", COPILOT), {"agent": "copilot", "in": "author"}),
        (("-m", CLAUDE), {"agent": "claude-code", "in": "message"}),
    ],
)
def test_its_new_lines_are_unknown_and_the_next_commits_are_not(w, flags, said):
    r = w.repo()
    unrecorded(r, "theirs", *flags)
    r.person_adds("mine")
    r.commit()
    r.check()
    assert line_of(r, "theirs")["declared"] == [said]
    assert line_of(r, "theirs")["declared"] == [said], "from the cache"
    assert line_of(r, "load")["declared"] is None and "declared" not in line_of(r, "mine")


def test_a_bot_as_the_committer(w):
    r = w.repo()
    r.person_adds("theirs")
    r.git("-c", "committer.name=release[bot]", "commit", "-qam", "Change")
    assert line_of(r, "theirs")["declared"] == [{"agent": "release[bot]", "in": "committer"}]


def test_an_agent_that_was_recorded_leaves_a_persons_lines_theirs(w):
    r = w.repo()
    r.git("switch", "-qc", "topic")
    r.agent().adds("retry")
    r.person_adds("mine")
    r.commit("-m", CLAUDE)
    r.check()
    r.git("rebase", "-qf", "main", GIT_COMMITTER_DATE="2040-01-01T00:00:00Z")
    r.check()


def test_a_recorded_agent_signs_a_commit_of_a_persons_work(w):
    r = w.repo()
    r.person_adds("mine")
    a = r.agent()
    a.ask("committing my work")
    a.bash(f"git commit -qam Change -m '{CLAUDE}'")
    a.stop()
    r.check()
    r.git("commit", "-q", "--amend", "--no-edit", GIT_COMMITTER_DATE="2040-01-01T00:00:00Z")
    r.check()


def test_a_recorded_agent_that_only_removed_lines(w):
    r = w.repo()
    r.git("commit", "-q", "--allow-empty", "-m", "Earlier", GIT_COMMITTER_DATE=f"{int(time.time()) - 5} +0000")
    a = r.agent()
    a.ask("the unused function")
    a.edit(r.path / "app.py", r.source("load", "app.py"), "")
    a.stop()
    r.person_adds("mine")
    r.commit("-m", CLAUDE)
    r.check()


def test_another_agents_record_does_not_do(w):
    r = w.repo()
    r.agent().adds("retry")
    unrecorded(r, "theirs", "-m", f"{CLAUDE}\nCo-authored-by: {COPILOT}")
    r.check()


def test_no_person_is_named_for_its_edits(w):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    r.person_changes("retry")
    unrecorded(r, "theirs", "-m", CLAUDE)
    r.check()
    edit = line_of(r, "retry")["edit"]
    assert (edit["author"], edit["by_person"]) == (None, False)


REWRITES = {
    "amend": "git switch -q topic && git commit -q --amend -m Reworded",
    "rebase": "git rebase -q main topic",
    "pick": "git cherry-pick topic",
    "squash": "git merge -q --squash topic && git commit -qm Squashed",
    "fixup": "git switch -q topic && GIT_SEQUENCE_EDITOR='sed -i.bak 2s/^pick/fixup/' git rebase -qi main",
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewrite_earns_nothing(w, rewrite):
    r = w.repo()
    r.git("switch", "-qc", "topic")
    r.person_adds("first", file="first.py")
    r.commit()
    unrecorded(r, "theirs", "-m", CLAUDE, file="theirs.py")
    r.git("switch", "-q", "main")
    r.person_adds("mine")
    r.commit()
    r.run("sh", "-c", REWRITES[rewrite])
    assert (r.path / "theirs.py").exists()
    r.check()


def test_a_trailer_added_by_an_amend(w):
    r = w.repo()
    unrecorded(r, "theirs")
    r.prov("settle")
    r.commit("--amend", "-m", CLAUDE)
    r.check()


def test_every_face_says_it_of_a_commit_with_no_note(w):
    r = w.repo(install=False)
    unrecorded(r, "theirs", "--author", COPILOT)
    said = "The commit names copilot as its author."
    assert said in r.prov("log", "app.py:1") and said in r.prov("log", "app.py")
    assert said not in r.prov("log", "app.py::save")
    engine = Engine(Repo.open(str(r.path)))
    source = engine.source("app.py")
    assert [row["declared"][0]["agent"] for row in results.why(engine, source, None)["lines"]] == ["copilot"]
    assert said in text.hover(engine, source, engine.blame(source, [1])[0], markdown=True)


def test_a_declared_name_is_never_markup(w):
    r = w.repo(install=False)
    name = "[x](javascript:y) ``` \x1b[31m&"
    unrecorded(r, "theirs", "-m", f"Generated-by: {name}")
    assert line_of(r, "theirs")["declared"] == [{"agent": name, "in": "message"}]
    assert "\x1b" not in r.prov("log", "app.py:1") + r.prov("log", "app.py")
    engine = Engine(Repo.open(str(r.path)))
    source = engine.source("app.py")
    hover = text.hover(engine, source, engine.blame(source, [1])[0], markdown=True)
    fence, quoted, closing = hover.split("**Declared**\n")[1].split("\n")
    assert fence.startswith("````") and closing == "````" and "[x](javascript:y) ```" in quoted
