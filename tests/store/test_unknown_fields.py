"""What a later prov adds to a note survives this one's merges, but never a removal."""

import json

import pytest
from faults import quiet
from hypothesis import given
from hypothesis import strategies as st
from test_privacy import WORD, turn
from test_sync import NOTES, SHARE, add_note, bare, note, note_on, publish

from prov.store.note_json import decode, encode
from prov.store.note_merge import merge

pytestmark = pytest.mark.slow

PLACES = ("note", "turn", "call", "file")
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def parts(body):
    return dict(
        zip(PLACES, (body, body["turns"][0], body["calls"][0], next(iter(body["files"].values()))), strict=True)
    )


def extend(remote, commit, value="later"):
    """Do what a later prov might."""
    body = json.loads(note_on(remote, commit))
    for place, part in parts(body).items():
        part[f"later_{place}"] = value
    add_note(remote, commit, json.dumps(body))


def extended(remote, commit):
    return [place for place in PLACES if f'"later_{place}"' in note_on(remote, commit)]


def shared_work(w):
    r = w.team(*SHARE)
    a = r.agent()
    turn(a, f"Fix the outage at {WORD}", "first")
    first = r.commit()
    turn(a, "Add a retry helper to the payment client", "second")
    r.person_adds("missed", file="missed.py")
    second = r.commit()
    publish(r)
    quiet(r)
    return r, first, second


def add_line(r, commit):
    """Give the local note something to merge."""
    merged = merge(decode(note_on(r, commit).encode()), decode(note("other", "Another prompt", "missed.py").encode()))
    add_note(r, commit, encode(merged).decode())


@given(st.sampled_from(PLACES), VALUES)
def test_any_value_anywhere_survives_a_merge_from_either_side(place, value):
    body = json.loads(note("a", "A prompt"))
    parts(body)[place]["later"] = value
    later, other = decode(json.dumps(body).encode()), decode(note("b", "Another prompt", line=2).encode())
    assert encode(merge(later, other)) == encode(merge(other, later))
    assert parts(json.loads(encode(merge(other, later))))[place]["later"] == value


def test_a_call_that_only_an_unknown_field_names_is_kept_unless_it_is_private(w):
    r, _, second = shared_work(w)
    body = json.loads(note_on(bare(w), second))
    deleter = json.loads(note("deleter", "Remove the cache"))
    body["calls"].append(deleter["calls"][0] | {"turn": len(body["turns"])})
    body["turns"] += deleter["turns"]
    add_note(bare(w), second, json.dumps(body | {"deleted": ["call-deleter"]}))
    add_line(r, second)
    r.prov("push")
    assert "Another prompt" in note_on(bare(w), second) and "Remove the cache" in note_on(bare(w), second)
    marker = {"turn": "deleter", "kind": "private", "session": "session-deleter", "time": 1.0}
    add_note(bare(w), EMPTY_TREE, json.dumps({"version": 2, "markers": [marker]}))
    r.prov("push")
    assert "Remove the cache" not in note_on(bare(w), second) + note_on(r, second)


def test_fields_survive_a_merge_a_change_of_value_and_a_rewrite(w):
    r, _, second = shared_work(w)
    extend(bare(w), second, "a long first value")
    r.prov("fetch")
    extend(bare(w), second, "short")
    add_line(r, second)
    r.prov("push")
    assert "Another prompt" in note_on(bare(w), second) and extended(bare(w), second) == list(PLACES)
    assert "first value" not in note_on(bare(w), second) + note_on(r, second)
    r.git("commit", "-q", "--amend", "-m", "Reworded")
    r.prov("settle")
    assert extended(r, "HEAD") == ["turn", "call"]  # the others describe the old commit


def test_what_the_released_prov_strips_is_restored(w, released):
    r, _, second = shared_work(w)
    extend(bare(w), second)
    r.prov("fetch")
    mate = w.clone("mate", install=False)
    mate.run(str(released), "fetch", "origin")
    add_line(mate, second)
    mate.run(str(released), "push", "origin")
    assert extended(bare(w), second) == []
    r.prov("push")
    assert "Another prompt" in note_on(bare(w), second) and extended(bare(w), second) == list(PLACES)


@pytest.mark.parametrize("who", ["author", "released teammate"])
@pytest.mark.parametrize("removal", ["mark-private", "redact-history"])
def test_a_removal_drops_them_from_every_note_that_may_quote_the_turn(w, released, removal, who):
    r, first, second = shared_work(w)
    for commit in (first, second):
        extend(bare(w), commit, "a quote of the first turn")
    r.prov("fetch")
    args = (removal, first if removal == "mark-private" else WORD)
    if who == "author":
        r.prov(*args)
    else:
        mate = w.clone("mate", install=False)
        for command in (("fetch", "origin"), args, ("push", "origin")):
            mate.run(str(released), *command)
    r.prov("push")
    r.prov("push")
    quiet(r)
    assert extended(bare(w), first) == extended(r, first) == []
    assert who != "author" or extended(bare(w), second) == extended(r, second) == []


def test_a_removal_leaves_other_conversations_fields(w):
    r, first, _ = shared_work(w)
    r.agent().adds("apart", file="apart.py")
    apart = r.commit()
    publish(r)
    extend(bare(w), apart)
    r.prov("fetch")
    r.prov("mark-private", first)
    r.prov("push")
    assert extended(bare(w), apart) == extended(r, apart) == list(PLACES)


def test_a_text_that_only_they_hold_is_held_back_and_can_be_redacted(w):
    r, _, second = shared_work(w)
    extend(r, second, {"quotes": ["It is for Hooli"]})
    r.write(".provignore", "Ho+li\n")
    held = r.run("prov", "push", check=False)
    assert held.returncode == 1 and not bare(w).holds("Hooli")
    r.prov("redact-history", "Hooli")
    r.prov("push")
    assert not r.git_holds("Hooli") and "Add a retry helper" in note_on(bare(w), second)


def test_the_markers_note_keeps_them_too(w):
    r, first, _ = shared_work(w)
    marker = {"turn": "t", "kind": "private", "session": "s", "time": 1.0, "later_marker": 1}
    add_note(bare(w), EMPTY_TREE, json.dumps({"version": 2, "markers": [marker], "later_note": 2}))
    r.prov("mark-private", first)
    r.prov("push")
    body = json.loads(bare(w).git("notes", "--ref", NOTES, "show", EMPTY_TREE))
    assert body["later_note"] == 2 and sorted(row.get("later_marker", 0) for row in body["markers"]) == [0, 1]
