"""The parts of the pages that need no browser."""

import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markupsafe import escape

from prov.git.repo import Repo
from prov.query import text_versions
from prov.query.engine import Engine, Source
from prov.store import conversations
from prov.store.conversations import ConversationTurn, Message
from prov.web.prose import passage, prose


@pytest.mark.parametrize(
    "text",
    [
        "Edit __init__.py and __main__.py",
        "Call __enter__, then _flush_ or ___x___",
        "src/**/a.go and lib/**/b.go",
        "Match *.py,*.js",
        "It is 2*n*m",
        r"The pattern \.py\$ in C:\*",
    ],
)
def test_markdown_leaves_names_and_patterns_whole(text):
    assert unescape(re.sub("<[^>]*>", "", prose(text))).strip() == text
    assert unescape(passage(text, "agent")) == text


def test_markdown_still_has_emphasis():
    html = prose("**Note:** it is *not* in **__init__.py**, ***ever***, nor **.env**. 这是**重要**的")
    assert re.findall("<strong>(.*?)</strong>", html) == ["Note:", "__init__.py", "ever", ".env", "重要"]
    assert "<em>not</em>" in html and "*" not in html


def test_a_reason_is_formatted_only_if_an_agent_gave_it():
    text = "2. **Hash format** - it has a `sha256:` <prefix>"
    assert passage(text, "agent") == "2. <strong>Hash format</strong> - it has a <code>sha256:</code> &lt;prefix&gt;"
    assert escape(passage(text, "person")) == text.replace("<prefix>", "&lt;prefix&gt;")
    assert passage("", "agent") == ""


def test_a_stored_turn_keeps_its_subagents_in_a_field_that_the_released_prov_ignores():
    messages = (Message("task", "Write it", 1), Message("say", "Written.", 1), Message("say", "Done."))
    turn = ConversationTurn("turn", 1.0, "Go", messages, (2.0, 3.0, 4.0), "session")
    data = conversations.encode(turn)
    assert conversations.decode(data) == turn and b'["task","Write it",2.0]' in data
    without = conversations.decode(data.replace(b',"subagents":[1,1,0]', b""))
    assert {message.subagent for message in without.messages} == {0}
    assert conversations.fullest([without, turn]) == turn


def test_a_line_is_followed_through_insertions_deletions_and_moves(w):
    engine = Engine(Repo.open(str(w.repo(install=False).path)))
    names = st.lists(st.integers(0, 12), min_size=1, max_size=8, unique=True)

    def source(functions):
        """Each function has a line of its own, and then two that all have."""
        lines = [line for name in functions for line in (b"def function_with_number_%d():" % name, b"return", b"}")]
        return Source("app.py", b"\n".join(lines), lines, None)

    @settings(max_examples=60)
    @given(names, names)
    def check(old, new):
        seen = text_versions.remember(engine, source(old))
        for index, name in enumerate(old):
            found = text_versions.follow(engine, seen, 3 * index + 1, source(new)).number
            assert found == (3 * new.index(name) + 1 if name in new else None)
            if found:
                assert text_versions.follow(engine, seen, 3 * index + 2, source(new)).number == found + 1

    check()
