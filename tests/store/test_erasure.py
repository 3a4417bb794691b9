"""Erasing prov's history harms nothing else, however the repository keeps its objects."""

import os
import shutil

import pytest
from faults import quiet, sound
from test_privacy import WORD, turn
from test_private_store import settled
from test_sync import NOTES, SHARE, bare, origin_of, publish
from world import Repo

from prov.git import objects
from prov.git.repo import Repo as Opened

pytestmark = pytest.mark.slow

OUTAGE = f"Fix the outage at {WORD}"


def shared_history(w):
    r = w.team(*SHARE)
    for prompt, name in ((OUTAGE, "hidden"), ("Retry when the server is busy", "retry")):
        turn(r.agent(), prompt, name)
        settled(r)
        publish(r)
    return r


def missing_notes(r):
    return [row for row in r.git("rev-list", "--objects", "--missing=print", NOTES).split() if row.startswith("?")]


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_keeps_the_notes_that_it_fetched(w, kind):
    shared_history(w)
    bare(w).git("config", "uploadpack.allowFilter", "true")
    mate = w.clone("mate", f"--filter={kind}")
    mate.git("fetch", "origin", f"+{NOTES}:refs/prov/pulled/prompts")
    mate.prov("fetch")
    turn(mate.agent(), "Bill Hooli for the retries", "billing")
    mate.prov("mark-private", settled(mate))
    assert not missing_notes(mate) and not mate.git_holds("Hooli")
    quiet(mate)  # a push that came later would fetch the text again, since the remote still has it
    mate.prov("redact-history", WORD)
    assert not missing_notes(mate) and not mate.git_holds(WORD)
    mate.git("gc", "-q")
    sound(mate)


def test_a_shallow_clone_can_still_be_deepened(w):
    shared_history(w)
    mate = w.clone("mate", "--depth=1")
    mate.git("fetch", "--depth=1", "origin", f"+{NOTES}:refs/prov/pulled/prompts")
    mate.prov("redact-history", WORD)
    quiet(mate)
    assert not mate.git_holds(WORD)
    mate.git("fetch", "--unshallow")
    sound(mate)


def test_what_another_worktree_has_staged_stays(w):
    r = w.repo()
    turn(r.agent(), OUTAGE, "hidden")
    commit = settled(r)
    side = Repo(w, w.root / "side")
    r.git("worktree", "add", "-qb", "side", str(side.path))
    side.write("note.json", r.git("notes", "--ref", NOTES, "show", commit) + "\n")
    side.git("add", "note.json")
    r.prov("mark-private", commit)
    side.git("commit", "-qm", "Keep a sample note")
    quiet(side)
    sound(r)


@pytest.mark.parametrize("init", [(), ("--object-format=sha256",), ("--ref-format=reftable",)])
def test_cruft_packs_bitmaps_graphs_and_stashes_stay_sound(w, init):
    r = w.repo("project", *init)
    turn(r.agent(), OUTAGE, "hidden")
    commit = settled(r)
    stashes = []
    for name in ("kept", "dropped"):
        r.person_adds(name)
        r.git("stash", "-q")
        stashes.append(r.git("rev-parse", "stash"))
    r.git("stash", "drop", "-q")
    r.git("repack", "-dq", "--cruft", "--write-midx", "--write-bitmap-index")
    r.git("commit-graph", "write", "--reachable", "--split", "--changed-paths")
    r.prov("mark-private", commit)
    assert not r.git_holds(WORD)
    assert "def kept(" in r.git("show", f"{stashes[0]}:app.py")
    assert "def dropped(" in r.git("show", f"{stashes[1]}:app.py")
    r.git("commit-graph", "verify")
    sound(r)


def test_a_fetch_during_the_erasure_leaves_no_broken_ref(w):
    r = shared_history(w)
    r.git("fetch")
    quiet(r)
    r.git("repack", "-adq")
    git = shutil.which("git")
    fetching = w.root / "bin/git"
    fetching.parent.mkdir()
    fetching.write_text(f'#!/bin/sh\ncase "$*" in *show-index*) {git} fetch -q </dev/null;; esac\nexec {git} "$@"\n')
    fetching.chmod(0o755)
    r.run(str(w.prov), "redact-history", WORD, PATH=f"{fetching.parent}:{w.env['PATH']}")
    quiet(r)
    sound(r)
    r.git("fetch")


def test_a_pack_that_came_again_after_a_kill_stays(w):
    r = w.repo(install=False)
    r.git("repack", "-adq")
    [listing] = (r.path / ".git/objects/pack").glob("*.idx")
    shutil.copy(listing, listing.with_suffix(".erased"))
    objects.erase(Opened.open(str(r.path)), set())
    assert not os.path.exists(listing.with_suffix(".erased"))
    sound(r)


def test_a_stopped_notes_merge_can_still_be_finished(w):
    r = w.repo()
    turn(r.agent(), OUTAGE, "hidden")
    commit = settled(r)
    r.git("notes", "--ref", "theirs", "add", "-m", r.git("notes", "--ref", NOTES, "show", commit) + " \n\n{}", commit)
    assert r.run("git", "notes", "--ref", NOTES, "merge", "theirs", check=False).returncode
    assert "prov notes-resolve" in r.run("prov", "mark-private", commit, check=False).stderr
    (r.path / ".git/prov/erase").write_text(r.git("rev-parse", NOTES))
    r.prov("status")
    r.git("cat-file", "-e", "NOTES_MERGE_PARTIAL^{tree}")
    r.prov("notes-resolve")
    r.prov("status")
    assert not (r.path / ".git/prov/erase").exists()
    assert origin_of(r, "hidden.py")["prompt"] == OUTAGE
