"""A repository that the released prov built opens whole in this one, and the two can share a team."""

import json
import os
import shutil

import pytest
import release
from conftest import PROV
from faults import errors, quiet, sound
from test_kills import Killer
from test_privacy import WORD, turn
from test_sync import NOTES, SHARE, bare, origin_of, publish
from world import Repo, World

from prov.store.upgrade import OLD_REFS

pytestmark = pytest.mark.slow

LETTER = "Help me word a letter to my landlord about the mould"
TAKEN_BACK = "Sketch the price list that we need after the merger"
LOCAL_WORDS = (WORD, "landlord", "after the merger")


@pytest.fixture
def old(tmp_path):
    """A world whose `prov` is the released one, until `release.upgrade(old.prov)`."""
    return World(tmp_path.resolve(), release.unpack(tmp_path.resolve() / "installed"))


def lived_in(old):
    """Notes, a private turn, a conversation, a turn made private, a redaction, and edits not yet committed."""
    r = old.team(*SHARE)
    r.git("config", "core.logAllRefUpdates", "always")
    a = r.agent()
    a.say(LETTER)
    a.stop("Dear landlord, the damp has returned.")
    a.adds("retry")
    r.person_adds("audit")
    turn(r.agent(), "Bill Hooli for the retries that they caused", "billing")
    r.commit()
    r.prov("redact-history", "Hooli")
    publish(r)
    turn(r.agent(), f"# prov:private\nFix the outage at {WORD}", "hidden", f"Working for {WORD}.")
    r.commit()
    turn(r.agent(), TAKEN_BACK, "prices")
    r.prov("mark-private", r.commit())
    pending = r.agent().adds("pending")
    pending.ask("a shell command")
    pending.bash(pending.heredoc("by_shell", "shell.py"))
    pending.stop()
    quiet(r)
    assert len(r.git("for-each-ref", *OLD_REFS).split("\n")) == len(OLD_REFS)
    return r


def conversation(r, place):
    """The release prints all of a line's conversation at `log --full`. Now `show` has its other turns."""
    shown = r.prov("log", place, "--full")
    if "Its conversation" in shown:
        session = json.loads(r.prov("log", place, "--json"))["lines"][0]["origin"]["session"]
        shown += r.prov("show", session, "--full")
    return " ".join(shown.split())


def everything(r):
    """All that a user can ask: who wrote each line, at whose words, and the conversations."""
    found = {}
    for file in ("app.py", "billing.py", "hidden.py", "prices.py", "shell.py"):
        for row in json.loads(r.prov("blame", file, "--json"))["lines"]:
            origin = row["origin"] or {}
            found[file, row["line"]] = row["status"], origin.get("prompt"), origin.get("tool_use_id")
    retry = r.read("app.py").partition("def retry(")[0].count("\n") + 1
    for place, words in ((f"app.py:{retry}", "the damp has returned"), ("hidden.py:1", f"Working for {WORD}.")):
        found[place] = words in conversation(r, place)
    return found


def moved_out(r):
    assert not r.git("for-each-ref", *OLD_REFS)
    assert [words for words in LOCAL_WORDS if r.git_holds(words)] == []
    sound(r)


@pytest.mark.parametrize("packed", [False, True])
def test_all_that_the_released_prov_stored_is_found(old, packed):
    r = lived_in(old)
    before = everything(r)
    assert before["hidden.py:1"] and before["shell.py", 1][0] == "agent"
    if packed:
        r.git("gc", "-q")
    release.upgrade(old.prov)
    assert everything(r) == before
    moved_out(r)

    # The hooks that the released prov installed go on working, and its markers still bind.
    r.prov("backfill", "--yes")
    later = r.agent().adds("later", file="later.py")
    r.commit()
    assert origin_of(r, "later.py")["prompt"] == later.prompt
    assert everything(r) == before
    assert r.run("git", "push", "--mirror", check=False).returncode
    publish(r)
    assert bare(old).holds(later.prompt) and not any(map(bare(old).holds, (*LOCAL_WORDS, "Hooli")))
    assert not errors(r)


@pytest.mark.parametrize("first_step", ["a turn", "install", "uninstall"])
def test_the_words_move_without_a_query(old, first_step):
    r = lived_in(old)
    release.upgrade(old.prov)
    if first_step == "a turn":
        r.agent().adds("later")
    else:
        r.prov(first_step)
    quiet(r)
    moved_out(r)


def test_a_move_that_is_killed_is_finished(old):
    r = lived_in(old)
    before = everything(r)
    r.git("repack", "-adq")
    release.upgrade(old.prov)
    killer = Killer(old, seed=0)
    for attempt in range(int(os.environ.get("PROV_TEST_KILLS", "6"))):
        copy = Repo(old, old.root / f"copy{attempt}")
        shutil.copytree(r.path, copy.path, symlinks=True)
        killer.run(copy, "settle")
        assert everything(copy) == before
        moved_out(copy)
    assert killer.kills


def test_what_the_released_prov_writes_later_is_moved_too(w, released):
    r = w.repo(install=False)
    for name in ("first", "second"):
        turn(r.agent(), f"# prov:private\nFix the {name} outage at {WORD}", name)
        r.commit()
        for path in (r.path / ".git").glob("prov.db*"):  # the released prov refuses a newer one
            path.unlink()
        r.run(str(released), "backfill", "--yes")
        assert r.git_holds(WORD)
        assert f"{name} outage" in origin_of(r, f"{name}.py")["prompt"]
        moved_out(r)
    assert "first outage" in origin_of(r, "first.py")["prompt"]


def test_an_old_and_a_new_clone_sync_without_losing_a_line(old):
    stays = old.team(*SHARE, "--share-conversations")
    new = World.__new__(World)
    vars(new).update(vars(old), prov=PROV, env=old.env | {"PATH": f"{PROV.parent}:{os.environ['PATH']}"})
    upgraded = new.clone("upgraded")
    upgraded.install("--share-conversations")
    for number in range(2):
        for r in (stays, upgraded):
            name = f"{r.path.name}{number}"
            r.git("pull", "-q")
            r.agent().adds(name).changes(name)
            r.person_adds(f"hand_{name}")
            r.commit()
            publish(r)
    for r in (stays, upgraded):
        r.git("pull", "-q")
        r.prov("fetch")
        r.check()
        assert not errors(r)
    assert stays.git("rev-parse", NOTES + "^{tree}") == upgraded.git("rev-parse", NOTES + "^{tree}")

    # Conversations and removals cross in both directions.
    for author, reader in ((stays, upgraded), (upgraded, stays)):
        file = f"{author.path.name}_letter.py"
        a = author.agent()
        a.say(f"What would suit {file}?")
        a.stop("A helper would suit it.")
        a.adds(file[:-3], file=file)
        commit = author.commit()
        publish(author)
        reader.git("pull", "-q")
        assert "A helper would suit it." in conversation(reader, f"{file}:1")
        author.prov("mark-private", commit)
        author.prov("push")
        reader.prov("fetch")
        assert origin_of(reader, file) is None and origin_of(author, file)["prompt"] == a.prompt
