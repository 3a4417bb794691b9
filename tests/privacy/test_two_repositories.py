"""What is private in the repository where a conversation ran is private wherever else it wrote."""

import pytest
from faults import quiet
from test_privacy import EVERYTHING, WORD, turn
from test_sync import bare, origin_of, publish

pytestmark = pytest.mark.slow


def wrote_in_both(w, home):
    other = w.team(*EVERYTHING)
    a = home.agent()
    a.say(f"Fix the outage at {WORD}")
    a.insert("fix", file="fix.py")
    a.write(other.path / "retry.py", w.function("retry"))
    a.stop(f"{WORD} is fine again.")
    home.commit()
    other.commit()
    other.prov("settle")
    quiet(other)
    return other


@pytest.mark.parametrize("removal", [("mark-private", "HEAD"), ("redact-history", WORD)])
def test_a_removal_in_one_holds_in_the_other(w, removal):
    home = w.repo("home-project")
    other = wrote_in_both(w, home)
    assert other.git_holds(WORD)
    home.prov(*removal)
    publish(other)
    quiet(other)
    assert not bare(w).holds(WORD) and not other.git_holds(WORD)
    assert (WORD in other.prov("log", "retry.py:1")) == (removal[0] == "mark-private")


def test_the_patterns_of_the_one_it_ran_in_hold_in_the_other(w):
    home = w.repo("home-project")
    home.write(".provignore", "Init.ch\n")
    other = wrote_in_both(w, home)
    assert origin_of(other, "retry.py")["prompt"] == "Fix the outage at [REDACTED:custom]"
    assert not other.holds(WORD)


@pytest.mark.parametrize("switch", ["PROV_RECORD", "PROV_RECORD_PROMPTS"])
def test_a_switch_binds_a_later_backfill_where_prov_was_not_recording(w, switch):
    r = w.repo(install=False)
    r.prov("install", "--global", "--agent", "claude")
    r.prov("uninstall")
    a = r.agent()
    a.env = {**w.env, switch: "0"}
    turn(a, f"Fix the outage at {WORD}", "hidden", f"Fixing {WORD}.")
    open_turn = r.agent().adds("retry", file="retry.py")
    r.commit()
    r.prov("backfill", "--yes")
    assert not r.holds(WORD) and origin_of(r, "retry.py")["prompt"] == open_turn.prompt


def test_purge_leaves_no_word_in_git(w):
    r = w.repo()
    turn(r.agent(), f"Fix the outage at {WORD}", "fix")
    r.commit()
    r.prov("settle")
    quiet(r)
    r.prov("uninstall", "--purge")
    assert not r.holds(WORD)
