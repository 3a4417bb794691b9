"""`# prov:private` counts wherever a person would think it does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_privacy import EVERYTHING, WORD, stays_home, turn

from prov.capture.conversation import PROMPT_LIMIT
from prov.privacy.mark import privacy

SPELLINGS = (
    *("# prov:private", "#PROV:Private", "##  prov : private", "// prov:private", "<!-- prov:private -->"),
    *("prov:private", "`# prov:private`", "**# prov:private**", "# prov-private", "# prov private", "/prov:private"),
    *("\uff03\u3000\uff50rov\uff1aprivate", "#\xa0prov:\u200bprivate", "\ufeff# PROV:PR\u0130VATE"),
)
PLACES = (
    "{}\nFix it",
    "/fix {} the totals",
    "Fix it\r\n{}\r\n[Image #1]",
    "Fix it {} [Image #1] @notes.txt",
    "First this.\n{}\nThen that.",
    "Fix it {} and keep it short",
    "<user_query>{} Fix it</user_query>",
    "<command-name>/fix</command-name>\n<command-args>{}</command-args>",
    '"Fix it\\n{}"',
    "\u4fee\u590d{}\u3002",
    "What does the parser do? {}",
)


@pytest.mark.parametrize("place", PLACES)
def test_each_spelling_in_each_place(place):
    for spelling in SPELLINGS:
        assert privacy(place.format(spelling)) == "private", spelling


@pytest.mark.parametrize("tail", [" session", "  SESSION", ":session", "-session", " (session)", " --session"])
def test_the_whole_session(tail):
    for place in PLACES:
        assert privacy("# prov:private\n" + place.format("# prov:private" + tail)) == "session"


def test_a_next_line_about_sessions_is_no_part_of_the_mark():
    assert privacy("# prov:private\nSession cookies expire too soon") == "private"


@pytest.mark.parametrize(
    "prompt", ["Make the field private", "Move prov private turns out", "How does `# prov:private` work?"]
)
def test_what_is_no_mark(prompt):
    assert privacy(prompt) == ""


def test_a_slash_command_may_carry_the_mark_or_speak_of_it():
    assert privacy("/payroll", "# prov:private\nWork out the salaries") == "private"
    assert privacy("/handoff", "Add nothing from a turn marked `# prov:private`.") == ""


@given(st.text(), st.text())
def test_a_mark_on_its_own_line_counts_whatever_is_around_it(before, after):
    assert privacy(f"{before}\n# prov:private\n{after}")


@pytest.mark.parametrize(
    "prompt",
    [
        f"/fix # prov:private the {WORD} invoice",
        f"Fix {WORD}\n# prov:private\n[Image #1]",
        f"Fix {WORD}\n" + "a log line\n" * PROMPT_LIMIT + "# prov:private\n" + "more\n" * 100,
    ],
    ids=["slash command", "image", "past the cut"],
)
def test_the_turn_stays_home(w, prompt):
    r = w.team(*EVERYTHING)
    turn(r.agent(), "Add a retry", "retry")
    turn(r.agent(), prompt, "hidden")
    stays_home(w, r)


def test_a_mid_turn_command_as_the_transcript_gives_it(w):
    r = w.team(*EVERYTHING)
    turn(r.agent(), "Add a retry", "retry")
    a = r.agent()
    a.say(f"Fix {WORD}")
    steer = "<command-name>/note</command-name>\n<command-args>// prov:private please</command-args>"
    a._row("user", [{"type": "tool_result", "tool_use_id": "x", "content": ""}, {"type": "text", "text": steer}])
    a.insert("hidden", file="hidden.py", prompt=f"Fix {WORD}")
    a.stop()
    stays_home(w, r)
