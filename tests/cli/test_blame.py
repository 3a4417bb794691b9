"""The gutter of `prov blame`."""

import re
from unicodedata import east_asian_width

from hypothesis import given
from hypothesis import strategies as st

from prov.cli import output


def size(text):
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def gutters(repo, file):
    return [re.match(r"\w{8} (.*?) +\d+\)", row) for row in repo.prov("blame", file).splitlines()]


def test_the_gutter_has_the_title_and_leaves_most_of_the_width_to_the_code(w):
    r = w.repo()
    agent = r.agent()
    agent.say("Failed payments should be retried before we give up")
    agent.stop("I can add a retry function that tries three times. Shall I go ahead?")
    agent.say("yes")
    agent.insert("retry", before="load", prompt="yes")
    agent.stop()
    agent.say("支払いが失敗したときは必ず三回まで再試行してください")
    agent.insert("again", prompt="")
    agent.stop()
    r.commit()
    r.person_changes("retry")
    r.person_adds("mine", before="price")
    found = gutters(r, "app.py")
    assert {size(each[0]) for each in found} == {31}
    labels = [each[1] for each in found]
    assert labels[:6] == ["Failed payments", "(edited)", "│ should be", "│ retried before", "│ we give up", "│"]
    assert {"(human)", "(unknown)"} <= set(labels)
    assert "支払いが失敗したときは必ず三回まで再試行してください" in "".join(labels).replace("│ ", "")


def test_a_title_that_outlasts_its_lines_is_cut_with_a_mark(w):
    r = w.repo()
    agent = r.agent()
    agent.say("Raise the limit for nightly exports")
    agent.write(r.path / "limit.py", "NIGHTLY_LIMIT = 5000\n")
    assert [each[1] for each in gutters(r, "limit.py")] == ["Raise the limit fo…"]


@given(st.text("ab 語", min_size=1).map(lambda text: " ".join(text.split())).filter(bool), st.integers(2, 12))
def test_a_first_row_fits_and_takes_something(text, room):
    row = output.first_row(text, room)
    assert row and text.startswith(row) and size(row) <= room
    assert (row == text) == (size(text) <= room)


@given(st.lists(st.text("ab語語", min_size=1, max_size=50), min_size=1, max_size=12).map(" ".join))
def test_a_field_of_wide_characters_fits_and_loses_nothing(text):
    rows = list(output.field("", text))
    assert max(map(size, rows)) <= 80
    assert "".join(rows).replace(" ", "") == text.replace(" ", "")
