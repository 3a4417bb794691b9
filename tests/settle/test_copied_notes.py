"""With `notes.rewriteRef`, git copies and joins notes. A copy describes the old commit, so prov replaces it."""

import json

import pytest
from faults import quiet
from test_sync import NOTES, SHARE, bare, note_on, origin_of, publish, worked
from world import UNKNOWN

pytestmark = pytest.mark.slow

NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
FIXUP = {"GIT_SEQUENCE_EDITOR": "sed -i.bak 2s/^pick/fixup/"}


def two_commits_in_one_file(w, mode="concatenate"):
    r = w.team(*SHARE)
    r.git("config", "notes.rewriteRef", "refs/notes/*")
    r.git("config", "notes.rewriteMode", mode)
    for name, before in (("retry", "save"), ("backoff", "load")):
        r.agent().adds(name, before)
        r.commit()
        r.prov("settle")
    quiet(r)
    return r


def mate_is_right(w, r):
    publish(r)
    mate = w.clone("mate")
    assert not mate.run("prov", "fetch").stderr
    mate.check()


@pytest.mark.parametrize("hooks", [(), NO_HOOKS])
@pytest.mark.parametrize("mode", ["concatenate", "cat_sort_uniq", "overwrite"])
def test_a_squash(w, mode, hooks):
    r = two_commits_in_one_file(w, mode)
    r.git(*hooks, "rebase", "-qi", "HEAD~2", **FIXUP)
    r.check_noted()
    assert len(json.loads(note_on(r, "HEAD"))["turns"]) == 2
    mate_is_right(w, r)


@pytest.mark.parametrize("hooks", [(), NO_HOOKS])
def test_a_lone_copy_does_not_keep_its_old_line_numbers(w, hooks):
    r = two_commits_in_one_file(w)
    r.person_adds("first", before="backoff")
    if hooks == NO_HOOKS:
        w.functions["first"] = UNKNOWN  # no hook announced the amend
    r.git(*hooks, "commit", "-qa", "--amend", "--no-edit")
    r.check_noted()
    mate_is_right(w, r)


def test_joined_notes_are_healed_when_their_commits_and_notes_are_gone(w):
    r = two_commits_in_one_file(w)
    old = r.git("rev-list", "-2", "HEAD").split()
    r.git(*NO_HOOKS, "rebase", "-qi", "HEAD~2", **FIXUP)
    r.git("notes", "--ref", NOTES, "remove", *old)
    r.git("update-ref", "-d", "ORIG_HEAD")
    r.git("reflog", "expire", "--expire=all", "--all")
    r.git("gc", "-q", "--prune=now")
    (r.path / ".git/prov.db").unlink()
    r.check_noted()
    mate_is_right(w, r)


def test_joined_notes_on_the_remote_are_replaced(w):
    r = two_commits_in_one_file(w)
    r.git(*NO_HOOKS, "rebase", "-qi", "HEAD~2", **FIXUP)
    r.git(*NO_HOOKS, "push", "-q", "origin", "main", NOTES)
    mate_is_right(w, r)
    assert json.loads(note_on(bare(w), "main"))["version"] == 2


def test_joined_notes_can_be_made_private(w):
    r = w.team(*SHARE)
    r.git("config", "notes.rewriteRef", "refs/notes/*")
    prompts = [worked(r, name)[0] for name in ("retry", "backoff")]
    r.git("rebase", "-qi", "HEAD~2", **FIXUP)
    r.prov("mark-private", "HEAD")
    quiet(r)
    assert not any(map(r.git_holds, prompts))
    assert origin_of(r, "backoff.py")["prompt"] == prompts[1]
