"""Words that must not leave are in no git object, and the store that has them loses nothing."""

import json
import os
import random

import pytest
from faults import quiet, sound
from test_privacy import WORD, turn
from test_sync import NOTES, SHARE, bare, origin_of, publish, server_hook
from world import Repo

pytestmark = pytest.mark.slow

PRIVATE = f"# prov:private\nFix the outage at {WORD}"


def settled(r):
    commit = r.commit()
    r.prov("settle")
    quiet(r)
    return commit


def test_a_private_turn_is_in_no_object_whatever_copies_the_repository(w):
    r = w.team()
    turn(r.agent(), PRIVATE, "hidden", f"Working for {WORD}.")
    settled(r)
    assert not r.git_holds(WORD)
    r.git("push", "-q", "--mirror", "--no-verify")
    assert bare(w).git("for-each-ref", NOTES) and not bare(w).holds(WORD)
    assert origin_of(r.refs_only(), "hidden.py") is None
    assert origin_of(r, "hidden.py")["prompt"] == PRIVATE


def test_a_conversation_is_in_no_object_until_it_is_shared(w):
    r = w.team(*SHARE)
    a = r.agent()
    a.say(f"Help me word a letter to {WORD} about the overdue invoice")
    a.stop("Dear customer, your invoice is overdue.")
    a.adds("retry", file="retry.py")
    settled(r)
    publish(r)
    assert not r.git_holds(WORD)
    r.install("--share-conversations")
    r.prov("push", "--dry-run")
    assert not r.git_holds(WORD)
    r.prov("push")
    assert bare(w).holds(WORD)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("how", ["mark-private", "a later prompt"])
def test_words_that_are_taken_back_leave_the_notes_history(w, how, packed):
    r = w.repo()
    r.git("config", "core.logAllRefUpdates", "always")
    a = r.agent()
    turn(a, f"Fix the outage at {WORD}", "hidden")
    commit = settled(r)
    other = r.agent().adds("retry", file="retry.py")
    settled(r)
    if packed:
        r.git("gc", "-q")
    assert r.git_holds(WORD)
    if how == "mark-private":
        r.prov("mark-private", commit)
    else:
        a.say("# prov:private session\nThanks")
        a.stop()
    quiet(r)
    assert not r.git_holds(WORD)
    assert WORD in origin_of(r, "hidden.py")["prompt"]
    assert origin_of(r.refs_only(), "retry.py")["prompt"] == other.prompt
    sound(r)


def test_mark_private_erases_what_a_refused_push_left(w):
    r = w.team(*SHARE, "--share-conversations")
    turn(r.agent(), f"Fix the outage at {WORD}", "hidden")
    commit = settled(r)
    r.git("push", "-q", "--no-verify")
    server_hook(bare(w), "exit 1\n")
    assert r.run("prov", "push", check=False).returncode
    r.prov("mark-private", commit)
    quiet(r)
    assert not r.git_holds(WORD)


def test_a_large_repository_is_cleaned_in_the_background(w):
    r = w.repo()
    turn(r.agent(), f"Fix the outage at {WORD}", "hidden")
    settled(r)
    (w.root / "large").write_bytes(random.Random(1).randbytes(52 << 20))
    r.git("-c", "core.compression=0", "hash-object", "-w", str(w.root / "large"))
    (r.path / ".git/prov/erase").write_text("")
    r.prov("status")
    quiet(r)
    assert not (r.path / ".git/prov/erase").exists()


@pytest.mark.parametrize("loss", ["prov.db damaged", "prov.db deleted", "index", "notes ref"])
def test_private_words_outlast_the_loss_of_all_else_and_stay_private(w, loss):
    r = w.team(*SHARE, "--share-conversations")
    turn(r.agent(), PRIVATE, "hidden", f"Working for {WORD}.")
    settled(r)
    for transcript in (w.root / "home").rglob("*.jsonl"):
        transcript.unlink()
    (r.path / ".git/prov.db").unlink()
    if loss == "prov.db damaged":
        (r.path / ".git/prov.db").write_bytes(b"not a database" * 1000)
    if loss in ("index", "notes ref"):
        (r.path / ".git/prov/index.db").unlink()
    if loss == "notes ref":
        r.git("update-ref", "-d", NOTES)
    r.git("commit", "-q", "--amend", "-m", "Reworded")
    r.prov("gc")
    publish(r)
    assert f"Working for {WORD}." in r.prov("log", "hidden.py:1", "--full")
    assert not r.git_holds(WORD) and not bare(w).holds(WORD)


def test_a_private_note_never_expires(w):
    r = w.repo()
    r.git("switch", "-qc", "abandoned")
    turn(r.agent(), PRIVATE, "hidden")
    r.git("add", "-A")
    r.git("commit", "-qm", "Long ago", GIT_AUTHOR_DATE="2020-01-01T00:00:00Z")
    r.prov("settle")
    r.git("switch", "-q", "main")
    r.git("branch", "-qD", "abandoned")
    r.git("reflog", "expire", "--expire=all", "--all")
    r.prov("gc")
    assert json.loads(r.prov("search", WORD, "--json"))["hits"]


def test_a_damaged_store_is_named_and_never_replaced(w):
    r = w.repo()
    turn(r.agent(), PRIVATE, "hidden")
    settled(r)
    store = r.path / ".git/prov/private.db"
    backup = store.read_bytes()
    store.write_bytes(b"x" * 100 + backup[100:])
    refused = r.run("prov", "log", "hidden.py:1", check=False)
    assert refused.returncode == 1 and "private.db" in refused.stderr and "backup" in refused.stderr
    assert "private.db" in r.run("prov", "doctor", check=False).stdout
    assert store.read_bytes()[100:] == backup[100:]
    store.write_bytes(backup)
    assert WORD in origin_of(r, "hidden.py")["prompt"]


def test_only_the_owner_can_read_the_store(w):
    r = w.repo()
    before = os.umask(0)
    try:
        turn(r.agent(), PRIVATE, "hidden")
        settled(r)
    finally:
        os.umask(before)
    assert (r.path / ".git/prov/private.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("subject", ["Update prov's hook settings", "Update prov's notes"])
def test_erasure_spares_lost_work_whatever_it_looks_like(w, subject, packed):
    r = w.repo()
    r.agent().adds("retry", file="retry.py")
    first = settled(r)
    saved_note = r.git("notes", "--ref", NOTES, "show", first) + "\n"
    turn(r.agent(), f"Fix the outage at {WORD}", "hidden")
    settled(r)
    r.git("worktree", "add", "-qb", "side", str(w.root / "side"))
    side = Repo(w, w.root / "side")
    side.write("copy-of-a-note.json", saved_note)
    side.git("add", "-A")
    side.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", subject)
    lost = side.git("rev-parse", "HEAD")
    empty = r.git("commit-tree", "-m", subject, r.git("hash-object", "-t", "tree", "/dev/null"))
    r.git("worktree", "remove", "--force", str(side.path))
    r.git("branch", "-qD", "side")
    if packed:
        r.git("repack", "-adkq")
    r.prov("redact-history", f"{WORD}|take care")
    assert not r.holds(WORD)
    assert r.git("cat-file", "-t", empty) == "commit"
    assert r.git("show", f"{lost}:copy-of-a-note.json") + "\n" == saved_note
    r.git("branch", "found", lost)
    sound(r)


def test_a_teammates_mark_takes_no_words_from_their_author(w):
    r = w.team(*SHARE)
    turn(r.agent(), f"Fix the outage at {WORD}", "hidden", "The pool ran dry.")
    commit = settled(r)
    publish(r)
    (r.path / ".git/prov.db").unlink()  # as when the conversation has expired there
    mate = w.clone("mate")
    mate.prov("fetch")
    mate.prov("mark-private", commit)
    mate.prov("push")
    r.prov("fetch")
    assert "The pool ran dry." in r.prov("log", "hidden.py:1", "--full")
    assert origin_of(r.refs_only(), "hidden.py") is None


@pytest.mark.parametrize("pattern_first", [True, False])
def test_an_issue_is_redacted_like_the_branch_that_names_it(w, pattern_first):
    r = w.team(*SHARE)
    r.write(".git/info/exclude", ".claude/\n.provignore\n")
    r.write(".provignore", r"INITECH-\d+$|INITECH-42-" if pattern_first else "")
    r.git("switch", "-qc", "feature/INITECH-42-retry")
    r.agent().adds("retry", file="retry.py")
    settled(r)
    r.write(".provignore", r"INITECH-\d+$")
    r.git("push", "-q", "--no-verify", "origin", "HEAD:main")
    r.run("prov", "push", check=False)
    assert not bare(w).git_holds("INITECH")
    assert bool(bare(w).git("for-each-ref", NOTES)) == pattern_first
