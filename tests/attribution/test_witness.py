"""`human` is earned: prov was watching when the line came in, and no agent was at work."""

import json
import time

import pytest
from faults import HUMAN, UNKNOWN, quiet, said
from staged import sql
from world import Repo

pytestmark = pytest.mark.slow


def unseen(r, name, **place):
    """A write that no hook tells of. Only its time says whose it may be."""
    r.person_adds(name, **place)


def test_a_turn_takes_nothing_from_what_a_person_typed_before_and_after(w):
    r = w.repo()
    r.person_adds("before")
    a = r.agent()
    a.ask("retry")
    unseen(r, "during")
    a.insert("retry")
    a.stop()
    r.person_adds("after")
    for _ in range(2):
        assert [said(r, name) for name in ("before", "during", "after")] == [HUMAN, UNKNOWN, HUMAN]
        r.commit("--allow-empty")


@pytest.mark.parametrize("afterwards", ["formatted", "renamed", "moved", "stashed", "amended"])
def test_an_unseen_line_stays_unknown(w, afterwards):
    r, file = w.repo(), "app.py"
    a = r.agent()
    a.ask("retry")
    unseen(r, "during")
    a.stop()
    if afterwards == "formatted":
        r.format("app.py")
    elif afterwards == "renamed":
        r.git("mv", "app.py", file := "core.py")
    elif afterwards == "moved":
        r.write(file := "net.py", r.source("during"))
        r.git("checkout", "-q", "app.py")
    elif afterwards == "stashed":
        r.git("stash", "-q")
        r.commit("--allow-empty")
        r.git("stash", "pop", "-q")
    else:
        r.commit()
    r.person_adds("after", file="after.py")
    r.commit(*(["--amend"] if afterwards == "amended" else []))
    text = r.source("during", file).strip().split("\n")
    statuses = {row["status"] for row in json.loads(r.prov("blame", file, "--json"))["lines"] if row["text"] in text}
    assert statuses == {"unknown"} and said(r, "after", "after.py") == HUMAN


def test_a_persons_uncommitted_lines_stay_theirs_when_an_agent_formats_stashes_and_commits_them(w):
    r = w.repo()
    r.person_adds("audit")
    a = r.agent()
    a.ask("the tidying")
    for command in ("git stash -q", "git stash pop -q", f"python3 {w.root}/format.py app.py", "git commit -qam Tidy"):
        a.bash(command)
    a.stop()
    assert said(r, "audit") == HUMAN


def test_a_turn_with_no_end_ends_at_its_last_event(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    unseen(r, "during", file="during.py")
    a.insert("retry")
    r.person_adds("after")
    a._open_turn = False  # as after Esc
    a.adds("next", file="next.py")
    r.commit()
    assert said(r, "during", "during.py") == UNKNOWN and said(r, "after") == HUMAN


def test_a_commit_during_a_turn_is_corrected_when_the_turn_ends(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    unseen(r, "during")
    r.commit()
    r.prov("settle")
    a.stop()
    assert said(r, "during") == UNKNOWN


def test_what_a_command_commits_and_leaves_behind_is_no_persons(w):
    r = w.repo()
    (w.root / "payload").write_text(w.function("generated"))
    a = r.agent()
    a.ask("the client")
    a.bash("git switch -qc side && cat ../pay* >> app.py && git commit -qam Generate && git switch -q main")
    a.stop()
    r.git("merge", "-q", "--squash", "side")
    r.commit()
    assert said(r, "generated") in (UNKNOWN, {("agent", a.prompt)})


@pytest.mark.parametrize("where", ["tree", "stash", "another worktree"])
def test_work_from_before_the_install_is_unknown_and_later_work_beside_it_is_not(w, where):
    first = r = w.repo(install=False)
    if where == "another worktree":
        r.git("worktree", "add", "-qb", "side", str(w.root / "side"))
        r = Repo(w, w.root / "side")
    unseen(r, "older")
    if where == "stash":
        r.git("stash", "-q")
    first.install()
    if where == "stash":
        r.git("stash", "pop", "-q")
    r.person_adds("later")
    r.commit()
    assert said(r, "older") == UNKNOWN and said(r, "later") == HUMAN


BRINGING = {
    "squash": ["merge -q --squash topic"],
    "squash of a deleted branch": ["merge -q --squash topic", "branch -qD topic"],
    "pick": ["cherry-pick -n main..topic"],
    "checkout": ["checkout -q topic -- ."],
    "reset": ["merge -q --ff-only topic", "branch -qD topic", "reset -q --soft HEAD~2"],
    "reset and rename": ["merge -q --ff-only topic", "reset -q --soft HEAD~2", "mv theirs.py renamed.py"],
}


@pytest.mark.parametrize("how", BRINGING)
def test_lines_that_git_brings_keep_their_status(w, how):
    r = w.repo(install=False)
    r.git("switch", "-qc", "topic")
    unseen(r, "theirs", file="theirs.py")
    r.commit()
    r.install()
    r.person_adds("mine")
    r.commit()
    r.git("switch", "-q", "main")
    r.prov("settle")
    for command in BRINGING[how]:
        r.git(*command.split())
    file = "renamed.py" if "rename" in how else "theirs.py"
    r.person_adds("added", "theirs", file)
    for _ in range(2):
        assert [said(r, "theirs", file), said(r, "mine"), said(r, "added", file)] == [UNKNOWN, HUMAN, HUMAN]
        r.commit("--allow-empty")


def test_an_old_line_that_a_revert_restores_is_no_persons(w):
    r = w.repo()
    r.write("app.py", r.read("app.py").replace(r.source("price"), ""))
    r.commit()
    r.git("revert", "--no-edit", "HEAD")
    assert said(r, "price") == UNKNOWN


def test_amending_a_commit_from_before_the_install(w):
    r = w.repo(install=False)
    unseen(r, "older")
    r.commit()
    r.install()
    r.person_adds("later")
    r.commit("--amend")
    assert said(r, "older") == UNKNOWN and said(r, "later") == HUMAN


def test_a_recorded_submodule_is_watched_with_its_parent(w):
    library, r = w.repo("library", install=False), w.repo()
    r.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "vendor")
    r.commit()
    inner = Repo(w, r.path / "vendor")
    inner.prov("install")
    a = r.agent()
    a.ask("the library")
    unseen(inner, "during")
    a.stop()
    inner.person_adds("after")
    inner.commit()
    assert said(inner, "during") == UNKNOWN and said(inner, "after") == HUMAN


@pytest.mark.parametrize("during_a_turn", [False, True])
def test_a_person_is_named_as_the_editor_only_if_the_change_would_be_human(w, during_a_turn):
    r = w.repo()
    a = r.agent().adds("retry", file="retry.py")
    r.commit()
    if during_a_turn:
        a.ask("the numbers")
    r.person_changes("retry", "retry.py")
    a.stop()
    r.commit()
    r.commit("--amend", "-m", "Reworded")
    r.prov("settle")
    for each in (r, r.refs_only()):
        [row] = json.loads(each.prov("log", "retry.py:2", "--json"))["lines"]
        assert row["status"] == "edited" and row["edit"]["author"] == (None if during_a_turn else "Dev")
        assert ("by Dev" in each.prov("log", "retry.py:2")) != during_a_turn


def test_no_copy_is_kept_of_a_file_that_a_person_saved_during_a_command(w):
    r = w.repo()
    a = r.agent()
    a.ask("the tests")
    a.bash("true; pytest --version", while_asking=lambda: r.write("local.yaml", "door: the combination is here\n"))
    a.stop()
    quiet(r)
    with open(r.path / ".git/prov.db", "rb") as file:
        assert b"combination" not in file.read()
    assert sql(r, "SELECT count(*) FROM texts") == [(0,)]


def test_a_file_with_too_many_new_lines_is_unknown_until_it_is_committed(w):
    r = w.repo()
    a = r.agent()
    a.ask("the table")
    r.write("table.py", w.function("table") + "".join(f"row_{n} = {n}\n" for n in range(41_000)))
    a.stop()
    r.commit()
    assert json.loads(r.prov("log", "table.py:1", "--json"))["lines"][0]["status"] == "unknown"
    r.person_adds("later", "table", "table.py")
    r.commit()
    assert json.loads(r.prov("log", "table.py:1", "--json"))["lines"][0]["status"] == "human"


def test_old_lines_that_an_amend_takes_from_another_branch_are_no_persons(w):
    r = w.repo(install=False)
    r.git("switch", "-qc", "old")
    r.person_adds("older")
    r.commit()
    r.git("switch", "-q", "main")
    r.install()
    r.person_adds("mine", file="mine.py")
    r.commit()
    r.prov("settle")
    r.git("checkout", "-q", "old", "--", "app.py")
    r.commit("--amend")
    assert (said(r, "older"), said(r, "mine", "mine.py")) == (UNKNOWN, HUMAN)


def test_what_a_turn_commits_reverts_and_restores_is_no_persons(w):
    r = w.repo()
    a = r.agent()
    a.ask("retry")
    unseen(r, "during")
    r.commit()
    for _ in range(2):
        r.git("revert", "--no-edit", "HEAD")
    a.stop()
    assert said(r, "during") == UNKNOWN


def test_a_persons_stash_stays_theirs_when_a_turn_pops_it(w):
    r = w.repo()
    r.person_adds("mine")
    r.git("stash", "-q")
    r.person_adds("other", before="save")
    a = r.agent()
    a.ask("the stash")
    r.commit()
    r.git("stash", "pop", "-q")
    a.stop()
    assert said(r, "mine") == said(r, "other") == HUMAN


def test_a_file_that_git_ignored_was_not_watched(w):
    r = w.repo(install=False)
    r.write(".gitignore", "old.py\n")
    r.write("old.py", w.function("old"))
    r.install()
    r.git("add", "-f", "old.py")
    r.commit()
    assert said(r, "old", "old.py") == UNKNOWN


def test_a_persons_uncommitted_lines_stay_theirs_when_a_turn_moves_and_commits_them(w):
    r = w.repo()
    r.person_adds("mine", file="mine.py")
    a = r.agent()
    a.ask("the file's name")
    (r.path / "mine.py").rename(r.path / "ours.py")
    r.commit()
    a.stop()
    assert said(r, "mine", "ours.py") == HUMAN


def test_a_turn_that_starts_and_ends_within_another_makes_none_of_its_lines_a_persons(w):
    r = w.repo()
    outer, inner = r.agent(), r.agent()
    outer.ask("retry")
    unseen(r, "first")
    inner.ask("logging")
    unseen(r, "second")
    inner.stop()
    outer.stop()
    r.commit()
    assert said(r, "first") == said(r, "second") == UNKNOWN


@pytest.mark.parametrize("tool", ["Write", "Bash"])
def test_what_an_agent_wrote_in_an_ignored_file_is_no_persons_once_it_is_added(w, tool):
    r = w.repo()
    r.write(".gitignore", "lib/\n")
    r.person_adds("own", file="lib/own.py")
    a = r.agent()
    a.ask("retry")
    if tool == "Write":
        a.insert("retry", file="lib/net.py")
    else:
        a.bash(a.heredoc("retry", "lib/net.py"))
    a.stop()
    r.commit()
    r.prov("settle")
    r.write(".gitignore", "")
    r.commit()
    assert said(r, "retry", "lib/net.py") == UNKNOWN and said(r, "own", "lib/own.py") == HUMAN
    r.person_adds("later", before="retry", file="lib/net.py")
    assert said(r, "later", "lib/net.py") == HUMAN


def test_what_a_command_wrote_in_a_file_that_git_assumes_unchanged_is_no_persons(w):
    r = w.repo()
    r.git("update-index", "--assume-unchanged", "app.py")
    a = r.agent()
    a.ask("retry")
    a.bash(a.heredoc("retry"))
    a.stop()
    r.git("update-index", "--no-assume-unchanged", "app.py")
    r.person_adds("later")
    r.commit()
    assert said(r, "retry") == UNKNOWN and said(r, "later") == HUMAN


def test_a_mailed_patch_was_not_seen_being_written(w):
    r = w.team()
    elsewhere = w.clone("elsewhere", install=False)
    elsewhere.person_adds("mailed")
    elsewhere.commit()
    elsewhere.git("format-patch", "-q", "-1", "--output", str(w.root / "mail"))
    r.git("am", "-q", str(w.root / "mail"))
    r.person_adds("later", before="save")
    r.commit()
    assert said(r, "mailed") == UNKNOWN and said(r, "later") == HUMAN


@pytest.mark.parametrize("way", ["fetch ../laptop main:review", "pull ../laptop main"])
def test_ones_own_commit_from_another_clone_was_not_seen_being_written(w, way):
    r = w.team()
    laptop = w.clone("laptop", install=False)
    laptop.person_adds("remote")
    laptop.commit()
    r.git(*way.split())
    r.git("fetch", "origin")
    r.git("switch", "-q", "review" if "review" in way else "main")
    r.person_adds("later", before="save")
    r.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "Later")
    assert said(r, "remote") == UNKNOWN and said(r, "later") == HUMAN


def test_a_turn_that_ends_well_after_its_commit_spoils_no_later_line(w):
    r = w.repo()
    agent = r.agent()
    agent.ask("the client")
    r.write("client.py", "def fetch_the_page(address):\n    return download(address)\n\n")
    r.commit()
    time.sleep(1.1)  # git dates the commit to the second
    agent.stop()
    r.write("client.py", r.read("client.py") + "\ndef close_the_session():\n    return disconnect_now()\n")
    r.commit()
    rows = json.loads(r.prov("blame", "client.py", "--json"))["lines"]
    assert [row["status"] for row in rows] == ["unknown"] * 3 + ["human"] * 3


def test_an_unwatched_commits_blank_line_is_not_taken_for_a_persons_old_one(w):
    r = w.repo()
    top, bottom, *new = (w.statement() for _ in range(5))
    file = r.path / "plain.py"
    file.write_text(f"{top}\n\n{bottom}\n")
    r.commit()
    file.write_text(f"{top}\n{new[0]}\n\n{new[1]}\n\n{new[2]}\n{bottom}\n")
    r.commit("-m", "Co-authored-by: Copilot <175728472+Copilot@users.noreply.github.com>")
    statuses = [line["status"] for line in json.loads(r.prov("blame", "plain.py", "--json"))["lines"]]
    assert statuses == ["human", *["unknown"] * 5, "human"]
