"""Lines keep their origins through git's operations and a host's, and upkeep loses none of them."""

import json
import sqlite3
import sys
import time
from collections import Counter

import pytest
from faults import quiet, rows
from scenarios import committed, diverge
from stored import START, commit_at
from test_attribution import line, note, number, statuses
from world import UNKNOWN, Repo

pytestmark = pytest.mark.slow

NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


def notes(repo):
    return {row.split()[1] for row in repo.git("notes", "--ref", "prompts", "list").split("\n") if row}


def host_copy(w, r, *merges):
    """A clone in which a host with no prov has merged `feature`, and that has the notes but not the branch."""
    r.prov("settle")
    host = Repo(w, w.root / "host")
    r.git("clone", "-qb", "main", "--no-local", ".", str(host.path))
    for merge in merges or [("merge", "--squash", "origin/feature"), ("commit", "-qm", "Squashed (#7)")]:
        host.git(*merge)
    host.git("remote", "remove", "origin")
    host.git("fetch", "-q", str(r.path), "refs/notes/prompts:refs/notes/prompts")
    return host.refs_only()


@pytest.mark.parametrize(
    "commands",
    [
        "git stash -q; git stash apply -q",
        "git stash -qu; git stash branch -q later || git stash branch later",
        "git stash push -q -- app.py; git switch -qc other; git stash pop -q",
        "git add -A; git stash -q --keep-index; git commit -qm Kept; git reset -q HEAD~",
        "git add -A; git stash -q --staged; git stash pop -q --index",
        "yes | git stash -qp; git stash pop -q",
        "git stash store $(git stash create); git restore .; git stash pop -q",
        "git switch -qc x; echo x > x; git add x; git commit -qm X; git switch -q main; git merge --autostash x",
        "git switch -q --detach",
        "git add -A; git commit -qm Draft; git reset -q HEAD~",
        "git add -A; git diff --cached > ../saved.patch; git reset -q --hard; git apply ../saved.patch",
    ],
)
def test_pending_edits_follow_their_content(w, commands):
    r = w.repo()
    r.agent().adds("retry").adds("backoff", file="new.py")
    r.run("sh", "-ec", commands)
    r.person_adds("audit")
    r.commit()
    r.check()


def test_conflicted_stash_pop(w):
    r = w.repo()
    r.agent().adds("retry")
    stashed = r.source("retry")
    r.git("stash", "-q")
    r.person_adds("audit", before="save")
    r.commit()
    resolved = r.read("app.py").replace("def save(", stashed + "def save(")
    assert r.run("git", "stash", "pop", check=False).returncode
    r.write("app.py", resolved)
    r.commit()
    r.check()


def test_pull_rebase_with_autostash_leaves_upstream_commits_alone(w):
    r = w.team()
    mate = w.clone("mate", install=False)
    mate.person_adds("audit")
    upstream = mate.commit()
    mate.git("push", "-q")
    a = r.agent().adds("retry")
    r.commit()
    a.adds("backoff", before="retry")
    r.git("pull", "-q", "--rebase", "--autostash")
    r.commit()
    r.check_noted()
    assert upstream not in notes(r)


def test_aborted_and_skipped_picks_leave_no_state(w):
    r = diverge(w.repo())
    r.git("switch", "-q", "main")
    r.person_adds("clash", before="save")
    r.commit()
    for way in ("--abort", "--skip"):
        assert r.run("git", "cherry-pick", "feature~", check=False).returncode
        r.git("cherry-pick", way)
    r.person_adds("notify", before="save")
    r.commit()
    assert "agent" not in statuses(r, "app.py")


def test_picks_go_on_after_a_failed_try_a_skip_and_a_conflict(w):
    r = w.repo()
    r.git("switch", "-qc", "feature")
    for name, place in (("skipped", "load"), ("retry", "save")):
        r.agent().adds(name, before=place)
        r.commit()
    picked = r.source("retry")
    r.agent().adds("backoff", file="new.py")
    r.commit()
    r.git("switch", "-q", "main")
    r.person_adds("audit")
    r.person_adds("notify", before="save")
    r.commit()
    resolved = r.read("app.py").replace("def save(", picked + w.function("glue") + "def save(")
    for step in ("main..feature", "--abort", "main..feature", "--skip"):
        assert r.run("git", "cherry-pick", step, check=False).returncode == (step != "--abort")
    r.write("app.py", resolved)
    r.git("add", "app.py")
    r.git("cherry-pick", "--continue")
    assert "def backoff" in r.read("new.py")
    r.check_noted()


def test_aborted_rebase_merge_and_am_leave_no_state(w):
    r = diverge(w.repo())
    r.git("switch", "-q", "main")
    r.person_adds("clash", before="save")
    r.commit()
    r.git("format-patch", "-1", "feature~", "--output=../mail")
    r.prov("settle")
    before = r.git("rev-parse", "refs/notes/prompts")
    for command in (["rebase", "--onto=feature", "HEAD~"], ["merge", "feature"], ["am", "-3", "../mail"]):
        assert r.run("git", *command, check=False).returncode
        r.prov("status")
        r.git(command[0], "--abort")
    r.prov("settle")
    assert r.git("rev-parse", "refs/notes/prompts") == before
    r.person_adds("notify", before="save")
    r.commit()
    assert "agent" not in statuses(r, "app.py")


def test_commits_are_reordered_and_amended_on_a_detached_head(w):
    r = w.repo()
    r.git("switch", "-q", "--detach")
    a = r.agent().adds("retry")
    r.commit()
    a.adds("backoff", before="load")
    r.commit()
    r.git("rebase", "-qi", "main", GIT_SEQUENCE_EDITOR="sed -i.bak -e '1{h;d;}' -e 2G")
    assert "+def retry" in r.git("show")
    r.person_adds("audit")
    r.commit("--amend")
    r.check_noted()


def test_messages_and_reflog_wording_decide_nothing(w):
    r = diverge(w.repo())
    source = r.git("rev-parse", "feature~")
    r.git("switch", "-q", "main")
    r.person_adds("notify", before="save")
    claim = f"Squashed commit of the following:\n\ncommit {source}\n\n(cherry picked from commit {source})"
    r.git("commit", "-qam", claim, GIT_REFLOG_ACTION="cherry-pick")
    assert "agent" not in statuses(r, "app.py")
    r.git("reset", "-q", "--hard", "HEAD~")
    r.git("config", "alias.save", "cherry-pick -n")
    r.git("save", source)
    r.git("commit", "-qm", f"Revert it\n\nThis reverts commit {source}.", GIT_REFLOG_ACTION="pull")
    r.check_noted()


def test_merge_conflict_keeps_both_sides_and_credits_the_resolver(w):
    r = w.repo()
    r.git("switch", "-qc", "feature")
    r.agent().adds("retry")
    theirs = r.source("retry")
    r.commit()
    r.git("switch", "-q", "main")
    r.agent().adds("backoff")
    r.commit()
    ours = r.read("app.py")
    assert r.run("git", "merge", "feature", check=False).returncode
    a = r.agent()
    a.write(r.path / "app.py", ours.replace("def save(", theirs + w.function("glue", a.ask("it")) + "def save("))
    r.check()
    r.commit()
    r.check()


def test_short_change_survives_a_squash_beside_other_changes(w):
    r = w.repo(install=False)
    r.write("limits.cfg", "[network connection settings]\ntimeout_in_seconds = 10\n\nretries = 3\n\n" + w.function("f"))
    r.commit()
    r.install()
    r.git("switch", "-qc", "feature")
    a = r.agent()
    a.ask("the retries")
    a.edit(r.path / "limits.cfg", "retries = 3", "retries = 5")
    r.commit()
    r.prov("settle")
    r.git("switch", "-q", "main")
    r.write("limits.cfg", r.read("limits.cfg").replace("= 10", "= 20"))
    r.commit()
    r.git("merge", "-q", "--squash", "feature")
    r.commit()
    assert line(r, "limits.cfg:4")["origin"]["prompt"] == a.prompt


def test_git_am(w):
    r = diverge(w.repo())
    r.git("format-patch", "-q", "-o", str(w.root / "mail"), "main")
    r.git("switch", "-q", "main")
    r.git("am", "-q", *sorted(map(str, (w.root / "mail").iterdir())))
    r.check_noted()


def test_plumbing_commit_is_found_and_noted(w):
    r = w.repo()
    r.agent().adds("retry")
    r.git("add", "-A")
    r.git("update-ref", "HEAD", r.git("commit-tree", "-p", "HEAD", "-m", "Plumbing", r.git("write-tree")))
    r.check_noted()


def test_a_stacking_tool_restacks_a_branch_that_is_not_checked_out(w):
    r = diverge(w.repo())
    r.git("switch", "-q", "main")
    r.prov("settle")
    tip = "main"
    for old in ("feature~", "feature"):
        tip = r.git("commit-tree", "-p", tip, "-m", "Restacked", r.git("merge-tree", "--write-tree", "main", old))
    r.git("update-ref", "refs/heads/feature", tip)
    r.git("switch", "-q", "feature")
    forget_unreachable(r)
    r.check_noted()


def test_filter_repo_moves_every_file(w, tool):
    r = w.repo(install=False)
    commit_at(r, START, "--amend", "--reset-author")  # or else it may count as made in the second of the install
    r.install()
    diverge(r)
    r.prov("settle")
    r.run(tool("git-filter-repo"), "--force", "--refs", "main", "feature", "--to-subdirectory-filter", "src")
    r.git("reflog", "expire", "--expire=now", "--all")
    r.git("gc", "-q", "--prune=now")
    r.check()


def test_reverting_an_agents_change_gives_the_line_back(w):
    r = w.repo()
    r.agent().changes("price")
    r.commit()
    r.git(*NO_HOOKS, "revert", "--no-edit", "HEAD", GIT_COMMITTER_EMAIL="mate@example.com")
    assert not {"agent", "edited"} & set(statuses(r, "app.py"))


def test_rewrite_before_the_source_note_arrives_is_finished_later(w):
    r = diverge(w.repo())
    r.prov("settle")
    mate = Repo(w, w.root / "mate")
    r.git("clone", "-q", "--no-local", ".", str(mate.path))
    mate.install("--no-fetch")
    mate.git("rebase", "-q", "origin/main")
    assert set(statuses(mate, "app.py")) == {"unknown"}
    mate.git("fetch", "-q", "origin", "refs/notes/prompts:refs/notes/theirs")
    mate.git("notes", "--ref", "prompts", "merge", "-q", "theirs")
    mate.check()


def test_host_squash_is_recovered_with_short_and_rewritten_lines(w):
    r = diverge(w.repo())
    a = r.agent().changes("retry")
    r.commit()
    a.edit(r.path / "app.py", "def price(", "X = 5\ndef price(")
    w.lines["X = 5"] = w.lines[r.source("retry").split("\n")[1].strip()]
    r.commit()
    r.person_changes("backoff")
    r.commit()
    r.git("mv", "app.py", "core.py")
    r.commit()
    host = host_copy(w, r)
    host.check(notes_alone=False)
    assert line(host, f"core.py:{number(host, 'def retry', 'core.py')}")["origin"]["evidence"] == "recovered"


def test_squash_under_a_merge_commit(w):
    steps = [("switch", "-qc", "queue"), ("merge", "--squash", "origin/feature"), ("commit", "-qm", "Squashed")]
    steps += [("switch", "-q", "main"), ("merge", "-q", "--no-ff", "--no-edit", "queue")]
    host_copy(w, diverge(w.repo()), *steps).check(notes_alone=False)


def test_repair_notes_the_squash_and_nothing_else(w):
    host = host_copy(w, diverge(w.repo()))
    squash = host.git("rev-parse", "HEAD")
    host.person_adds("notify", before="save")
    host.commit()
    before = notes(host)
    assert squash[:8] in host.prov("repair", "--dry-run") and notes(host) == before
    host.prov("repair")
    assert notes(host) - before == {squash}
    assert json.loads(host.prov("repair", "--json"))["repaired"] == []
    host.check()


def test_repair_notes_each_commit_of_a_hosts_rebase_and_none_between(w):
    r = diverge(w.repo())
    r.git("switch", "-qc", "other", "main")
    r.person_adds("notify", file="notify.py")
    r.commit()
    picks = [("cherry-pick", f"origin/{each}") for each in ("feature~", "other", "feature")]
    host = host_copy(w, r, *picks)
    w.functions["notify"] = UNKNOWN  # nothing ties the host's commit to the one that prov saw
    assert line(host, f"app.py:{number(host, 'def retry')}")["origin"]["evidence"] == "recovered"
    before = notes(host)
    host.prov("repair")
    assert notes(host) - before == set(host.git("rev-parse", "HEAD", "HEAD~2").split())
    assert [len(json.loads(note(host, each))["turns"]) for each in ("HEAD", "HEAD~2")] == [1, 1]
    host.check(notes_alone=False)


def test_squash_of_a_branch_with_no_agent_lines_gains_no_note(w):
    r = committed(w)
    r.git("switch", "-qc", "feature")
    r.person_adds("audit")
    r.commit()
    host = host_copy(w, r)
    host.prov("repair")
    assert host.git("rev-parse", "HEAD") not in notes(host)


def test_squash_of_a_branch_with_no_notes_gains_none(w):
    r = committed(w)
    r.git("switch", "-qc", "feature")
    r.person_adds("audit", file="audit.py")
    r.git("add", "-A")
    r.git("commit", "-qm", "Unwatched", PROV_RECORD="0")
    host = host_copy(w, r)
    assert json.loads(host.prov("repair", "--json"))["repaired"] == []
    assert set(statuses(host, "audit.py")) == {"unknown"}


def test_shallow_cut_is_unknown_until_deepened(w):
    r = committed(w)
    r.person_adds("audit")
    r.commit()
    r.prov("settle")
    shallow = Repo(w, w.root / "shallow")
    r.git("clone", "-q", "--depth=1", f"file://{r.path}", str(shallow.path))
    shallow.git("fetch", "-q", "origin", "refs/notes/prompts:refs/notes/prompts")
    assert set(statuses(shallow, "app.py")) == {"unknown"}
    shallow.git("fetch", "-q", "--unshallow")
    shallow.check()


def test_sparse_checkout(w):
    r = w.repo()
    r.agent().adds("retry", file="net/retry.py").adds("backoff", file="web/backoff.py")
    r.commit()
    r.git("sparse-checkout", "set", "--sparse-index", "web")
    a = r.agent()
    a.ask("jitter")
    a.bash(a.heredoc("jitter", "web/backoff.py"))
    r.commit()
    assert set(statuses(r, "net/retry.py")) == set(statuses(r, "web/backoff.py")) == {"agent"}


def test_cached_answers_follow_notes_commits_and_grafts(w):
    r = committed(w)
    r.check()
    saved = r.git("rev-parse", "refs/notes/prompts")
    r.git("update-ref", "-d", "refs/notes/prompts")
    assert "agent" not in statuses(r, "app.py")
    r.git("update-ref", "refs/notes/prompts", saved)
    for name in ("audit", "notify"):
        r.person_adds(name)
        r.commit()
        r.check(notes_alone=False)
    r.git("replace", "--graft", "HEAD")
    assert line(r, "app.py:30")["commit"] == r.git("rev-parse", "HEAD")
    r.git("replace", "-d", "HEAD")
    r.git("reset", "-q", "--hard", "HEAD~2")
    r.check(notes_alone=False)


def test_blame_walks_history_once_and_then_only_new_commits(w):
    r, trace = committed(w), w.root / "trace"

    def walks():
        quiet(r)
        trace.write_text("")
        r.run(str(w.prov), "blame", "app.py", GIT_TRACE=str(trace))
        return [row for row in trace.read_text().split("\n") if "git blame" in row]

    asked = r.git("rev-parse", "HEAD")
    assert walks() and not walks()
    r.agent().adds("backoff", file="new.py")
    r.person_adds("audit")
    r.commit()
    [walk] = walks()
    assert f"^{asked}" in walk


def test_cached_answers_follow_switches_and_rewrites(w):
    r = diverge(w.repo())
    for step in ("status", "switch -q main", "rebase -q main feature", "commit -q --amend -m Reworded"):
        r.git(*step.split())
        r.check(notes_alone=False)
        named = [row.split()[0] for row in r.git("blame", "-l", "--root", "app.py").split("\n")]
        assert [row["commit"] for row in rows(r)] == named


def test_reindex_gives_the_same_answers(w):
    r = committed(w)
    before = r.prov("blame", "app.py", "--json")
    assert json.loads(r.prov("reindex", "--json")) == {"notes": 1}
    assert r.prov("blame", "app.py", "--json") == before


def forget_unreachable(r):
    r.git("reflog", "expire", "--expire=now", "--all")
    r.git("gc", "-q", "--prune=now")


def test_gc_drops_the_notes_that_a_rebase_replaced(w):
    r = diverge(w.repo())
    old = set(r.git("rev-list", "main..feature").split())
    r.git("rebase", "-q", "main")
    assert json.loads(r.prov("gc", "--json"))["notes"] == []  # the reflog still has them
    forget_unreachable(r)
    assert set(json.loads(r.prov("gc", "--dry-run", "--json"))["notes"]) == old <= notes(r)
    r.prov("gc")
    assert not old & notes(r)
    r.check()


@pytest.mark.parametrize("merged", [False, True])
def test_gc_keeps_what_a_squash_needs(w, merged):
    if merged:  # long ago, so that age alone would drop the notes
        w.env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2020-01-01T00:00:00Z")
    r = diverge(w.repo())
    kept = set(r.git("rev-list", "main..feature").split())
    host = host_copy(w, r) if merged else host_copy(w, r, ("status",))
    host.prov("gc")
    assert kept <= notes(host)
    host.check()


def test_gc_expires_old_edits_but_not_stashed_ones(w):
    r = committed(w)
    r.agent().adds("backoff", file="stashed.py").adds("jitter", file="discarded.py")
    (r.path / "discarded.py").unlink()
    r.git("stash", "-qu")
    r.prov("settle")
    with sqlite3.connect(r.path / ".git/prov.db") as db:
        db.execute("UPDATE calls SET started = ?", (time.time() - 400 * 86400,))
    assert [json.loads(r.prov("gc", "--json", *flags))["edits"] for flags in (["--dry-run"], [], [])] == [2, 2, 0]
    r.git("stash", "pop", "-q")
    r.commit()
    r.check()


def test_gc_keeps_an_old_note_for_as_long_as_a_stash_has_its_lines(w):
    w.env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2020-01-01T00:00:00Z")
    r = committed(w)
    withdrawn = r.git("rev-parse", "HEAD")
    r.prov("settle")
    r.git("reset", "-q", "HEAD~")
    r.git("stash", "-q")
    r.git("reflog", "expire", "--expire=now", "HEAD", "main")
    assert json.loads(r.prov("gc", "--json"))["notes"] == []
    r.git("stash", "drop", "-q")
    assert json.loads(r.prov("gc", "--json"))["notes"] == [withdrawn]


def test_old_edits_expire_without_gc(w):
    r = committed(w)
    r.agent().adds("backoff", file="pending.py")
    quiet(r)
    with sqlite3.connect(r.path / ".git/prov.db") as db:
        db.execute("UPDATE calls SET started = started - 30 * 86400")
    r.write(".git/prov/expired", str(int(time.time()) - 2 * 86400))
    r.commit("--allow-empty", "--only")
    r.prov("settle")
    quiet(r)
    assert db.execute("SELECT path FROM changes").fetchall() == [(b"pending.py",)]
    r.check()


def test_past_the_size_limit_the_oldest_edit_goes_and_leaves_a_gap(w):
    r = w.repo()
    r.agent().adds("retry", file="old.py").adds("backoff", file="new.py")
    quiet(r)
    r.write(".git/prov/expired", "1")
    r.write(".git/prov/due", "")
    small = "from prov.settle import expiry; expiry.SIZE_LIMIT = 1; from prov.__main__ import main; main()"
    r.run(sys.executable, "-c", small, "settle")
    assert (set(statuses(r, "old.py")), set(statuses(r, "new.py"))) == ({"unknown"}, {"agent"})


def test_commit_made_with_recording_off_is_unknown(w):
    r = w.repo()
    r.person_adds("audit", file="audit.py")
    r.git("add", "-A")
    r.git("commit", "-qm", "Unwatched", PROV_RECORD="0")
    assert not note(r) and set(statuses(r, "audit.py")) == {"unknown"}


def test_host_squash_that_alters_a_line_loses_only_that_line(w):
    r = diverge(w.repo())
    r.prov("settle")
    host = Repo(w, w.root / "host")
    r.git("clone", "-qb", "main", "--no-local", ".", str(host.path))
    host.git("merge", "--squash", "origin/feature")
    host.person_changes("retry")
    host.commit()
    host.git("remote", "remove", "origin")
    host.git("fetch", "-q", str(r.path), "refs/notes/prompts:refs/notes/prompts")
    host = host.refs_only()
    first, last = number(host, "def backoff"), number(host, "def save")
    assert Counter(statuses(host, "app.py")[first - 1 : last - 1]) == {"agent": last - first - 1, "unknown": 1}
