"""`prov log --explain`. Each rule has a small story here, which shows when it applies."""

import json

import pytest

from prov.attribution.rules import Rule


def explained(r, text, file="app.py", **env):
    """The answer for the first line that holds `text`."""
    number = next(number for number, line in enumerate(r.read(file).splitlines(), 1) if text in line)
    done = r.run("prov", "log", f"{file}:{number}", "--explain", "--json", **env)
    return json.loads(done.stdout)["lines"][0]


def rules(row):
    return [decision["rule"] for decision in row["explanation"]]


@pytest.mark.parametrize("committed", [False, True])
def test_a_recorded_line_names_its_edit(w, committed):
    r = w.repo()
    r.agent().adds("retry")
    if committed:
        r.commit()
    row = explained(r, "def retry")
    assert row["rule"] == Rule.CALL_SURVIVES
    (evidence,) = [each for each in row["explanation"][0]["evidence"] if each["counts"]]
    assert evidence["prompt"] == row["origin"]["prompt"] and "app.py after recorded edit" in evidence["source"]


def test_a_line_typed_between_turns_was_watched(w):
    r = w.repo()
    r.person_adds("audit")
    r.commit()
    assert explained(r, "def audit")["rule"] == Rule.WATCHED


def test_a_line_saved_during_a_turn_is_unwitnessed(w):
    r = w.repo()
    agent = r.agent()
    agent.ask("the weather")
    r.person_adds("audit")
    agent.stop()
    r.commit()
    assert explained(r, "def audit")["rule"] == Rule.UNWITNESSED


def test_a_line_from_before_the_install_has_no_note(w):
    row = explained(w.repo(), "def load")
    assert (row["rule"], row["explanation"][0]["note"]) == (Rule.NO_NOTE, "none")


def test_a_line_committed_after_a_hook_was_killed_was_not_watched(w):
    r = w.repo()
    r.agent().adds("retry")
    r.person_adds("audit")
    (r.path / ".git/prov/gap.hook").touch()
    r.commit()
    row = explained(r, "def audit")
    assert (row["rule"], row["explanation"][0]["note"]) == (Rule.NOT_WATCHED, "partial")


def test_a_deleted_line_that_comes_back_was_already_in_git(w):
    r = w.repo()
    text = r.read("app.py")
    r.write("app.py", text.replace(r.source("load"), ""))
    r.commit()
    r.write("app.py", text)
    r.commit()
    assert explained(r, "def load")["rule"] == Rule.ALREADY_IN_GIT


def test_a_moved_line_is_followed_to_the_commit_that_wrote_it(w):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    r.write("other.py", r.source("retry"))
    r.write("app.py", r.read("app.py").replace(r.source("retry"), ""))
    r.commit()
    assert rules(explained(r, "def retry", "other.py")) == [Rule.MOVED, Rule.CALL_SURVIVES]


def test_a_teammate_is_told_that_the_note_decides(w):
    r = w.repo()
    r.agent().adds("retry")
    r.commit()
    r.prov("settle")
    (r.path / ".git/prov.db").unlink()
    row = explained(r, "def retry")
    assert (row["status"], row["rule"]) == ("agent", Rule.NOTE)


def test_an_agent_learns_nothing_of_a_private_turn(w):
    r = w.repo()
    agent = r.agent()
    agent.say("Bill Hooli for the retries # prov:private")
    agent.insert("retry")
    agent.stop()
    r.commit()
    assert "Hooli" in json.dumps(explained(r, "def retry")["explanation"])
    row = explained(r, "def retry", CLAUDECODE="1")
    assert (row["status"], row["rule"]) == ("unknown", Rule.NOTE) and "Hooli" not in json.dumps(row)


def test_the_screen_gives_the_rule_in_words_and_takes_one_line(w):
    r = w.repo()
    r.write("notes.py", "first_value = compute(1)\nsecond_value = compute(2)\n")
    assert Rule.WATCHED.meaning in " ".join(r.prov("log", "notes.py:1", "--explain").split())
    assert "one line" in r.run("prov", "log", "notes.py:1-2", "--explain", check=False).stderr
