"""The comment as a text: its length in view, its size, and that nobody's words take effect in it."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from prov.review import brief, inert, markdown
from prov.review.brief.quotes import LONGEST, excerpt
from prov.review.places import place

BLOBS = "https://github.com/a/b/blob/0"
USAGE = {"turns": 1, "uncounted": 0, "partial": False, "cost_partial": False, "models": [], "lead_up": None}
SPENT = {"tokens": {"input": 1200, "cached": 50_000, "output": 300}, "cost": 2.1, "usage": USAGE}
PARTS = ("asked", "decisions", "corrections", "removed", "overwritten", "look_first")


def in_view(text):
    """A comment's lines, blank ones too, with each fold as one."""
    return re.sub(r"(?s)<details>.*?</details>", "fold", text).splitlines()


def summary_of(text, sizes):
    where = place(BLOBS, "0" * 40, text[:4000], 1, 2)
    quote = {"text": excerpt(text), "speaker": "person"}
    point = {"turn": "1", "quote": quote, "aim": quote, "lines": 2, "place": where, "commit": "0" * 40, "title": text}
    point |= {"files": [text], "names": [text] * 5, "timestamp": None, "added": 9, "removed": 9, "prompts": 2}
    parts = [[point | {"unknown": 0}] * size for size in sizes]
    brief.fit(parts)
    return dict(zip(PARTS, parts, strict=True))


def timeline_of(texts, sizes=(1,) * 6):
    commit = {"id": "0" * 40, "subject": f"Add {texts[0]}", "parents": ["1" * 40]}
    entries = [
        {"turn": str(n), "prompt": f"{n} {text}", "also": [text], "context": f"The agent proposed: {text}"}
        | {"agent": text, "models": [text], "timestamp": None, "evidence": "recorded", "removed": None, "edited": 0}
        | {"reasons": [{"text": f"Because {text[:250]}.", "speaker": "agent", "turn": text, "kind": "say"}]}
        | {"earlier": False, "title": text, "commits": [commit["id"]], "lines": n + 1, "written": n + 2, **SPENT}
        | {"files": [{"path": text[:300], "lines": n + 1, "ranges": [[1, 1]]}]}
        for n, text in enumerate(texts)
    ]
    first = entries[0] | {"model": texts[0]}
    plan = first | {"turn": "plan", "prompt": f"Implement the following plan:\n# {' '.join(texts[0].split())}\nGo"}
    removal = {"path": texts[0][:300], "ranges": [[1, 1]], "lines": 1, "whole_file": False, "commit": commit["id"]}
    removal["text"] = texts[:1]
    return SPENT | {
        "totals": {"agent": 1, "edited": 0, "human": 0, "unknown": 0, "total": 1},
        "removed_lines": 2,
        "head": commit["id"],
        "commits": [commit],
        "files": [],
        "generated": [],
        "blob_url": BLOBS,
        "summary": summary_of(texts[0], sizes),
        "prompts": [*entries, first | {"earlier": True}],
        "superseded": [],
        "removals": [removal | {"origin": origin} for origin in (first, plan, first | {"turn": "y", "prompt": "yes"})],
        "unrecorded": [{"commit": commit["id"], "commit_message": f"Subject\n\nBody {texts[0]}", "lines": 1}],
    }


class Rendered(HTMLParser):
    """A comment as a browser sees it. In `pre` and `code`, the hosts link nothing."""

    def __init__(self, text):
        super().__init__()
        self.tags = []
        self.live_text = ""
        self.text = ""
        self._depth = 0
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))

    def handle_starttag(self, tag, attrs):
        self._depth += tag in ("pre", "code")
        if tag != "code":
            self.tags.append((tag, [(name, value[:30]) for name, value in attrs]))

    def handle_endtag(self, tag):
        self._depth -= tag in ("pre", "code")

    def handle_data(self, data):
        self.text += data
        self.live_text += " " if self._depth else data


# What GitHub or GitLab makes of plain text: mentions, references, addresses, emoji and formulas.
HOST_READS = re.compile(r"[@#!~%&][\w\"]|GH-\d|ABC-\d|://|www\.|:\w+:|\$[a-z]|\b(?!0+\b)[0-9a-f]{7,}\b", re.I)
PIECES = [
    "`",
    "```",
    "\n",
    "\n\n",
    "\r",
    "</pre>",
    "<script>",
    "</details>",
    "<!--",
    "@octocat",
    "#1",
    "![x](http://x/y)",
]
PIECES += [
    "](",
    "\\",
    "|",
    "    ",
    "# ",
    "&lt;",
    "/close",
    "www.example.com",
    "\u2028",
    "\x1b",
    "*",
    "<img src=x>",
    " ",
]
PIECES += [
    "**",
    "_",
    "__",
    "~~",
    "GH-7",
    "ABC-12",
    "a1b2c3d4",
    ":tada:",
    "$x$",
    "!4",
    "[",
    "]",
    "(",
    ")",
    '"',
    "a@b.co",
]
PIECES += ["!", ":", "é", "\u00a0", "%3", ".", "word"]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: "".join([*pieces[:1], "xy", *pieces[1:]]))


@given(hostile)
@example("\x1bxy")
def test_no_words_take_effect(words):
    text = markdown.render(timeline_of([words]))
    seen = Rendered(text)
    assert {tag for tag, _ in seen.tags} <= {
        "h3",
        "h4",
        "p",
        "ul",
        "li",
        "a",
        "strong",
        "pre",
        "details",
        "summary",
        "sub",
    }
    harmless = Rendered(markdown.render(timeline_of(["xy"])))
    for tag in ("a", "strong", "details", "h3", "h4"):
        assert [each for each in seen.tags if each[0] == tag] == [each for each in harmless.tags if each[0] == tag]
    assert not HOST_READS.search(seen.live_text)
    assert not re.search(r"(?m)@\w|^/", text)


@given(hostile)
def test_prose_keeps_every_letter_and_has_no_effect(words):
    seen = Rendered(f"“{inert.prose(words)}”")
    assert seen.tags == [("p", [])] and not HOST_READS.search(seen.live_text)
    assert re.findall(r"\w", seen.text) == re.findall(r"\w", words)


def test_ordinary_words_stay_prose():
    words = "Don't raise retry_limit in lib/client.py (it's 7, or 50% more), because fetch() fails: ça va? 重试!"
    assert inert.prose(words) == words
    assert inert.prose("Ask @ann about `a b`, see #4.") == "Ask `@\u200bann` about `a b`, see `#4`."


@given(hostile, st.lists(st.integers(0, 40), min_size=6, max_size=6), st.integers(1, 30))
def test_a_comment_has_25_lines_in_view_and_loses_no_part(words, sizes, prompts):
    text = markdown.render(timeline_of([words] * prompts, sizes))
    assert len(in_view(text)) <= 25 or "</details>" in words  # a code span hides it from a browser, but not from this
    assert [tag for tag, _ in Rendered(text).tags].count("h4") == sum(map(bool, sizes))


@given(st.text(max_size=600))
def test_an_excerpt_is_word_for_word(text):
    assert excerpt(text).removesuffix("…") in text and len(excerpt(text)) <= LONGEST


@pytest.mark.parametrize("words", ["<é> " * 1000, "`😀" * 2000])
@pytest.mark.parametrize("count", [1, 400])
def test_a_comment_fits_and_says_what_it_left_out(count, words):
    text = markdown.render(timeline_of([words] * count, sizes=[9] * 6))
    assert len(text.encode()) <= 65_536 and f"**{count}.**" in text and len(in_view(text)) == 25
    left = re.search(r"Left out to fit: the ([\d,]+)", text)
    shown = len(re.findall(r"(?m)^\*\*\d+\.", text))
    assert shown + int(left[1].replace(",", "") if left else 0) == count + 2  # two prompts only deleted
    assert text.count("<details>") == text.count("</details>") == 2


def test_tokens_and_cost_are_in_view():
    assert "Tokens: 1.2k input, 50k cached, 300 output · $2.10." in in_view(markdown.render(timeline_of(["x"])))[2]
    short = timeline_of(["x"]) | {"usage": USAGE | {"partial": True, "lead_up": SPENT | USAGE}}
    text = markdown.render(short)
    assert in_view(text)[2].endswith("Tokens: at least 1.2k input, 50k cached, 300 output · $2.10.")
    assert "in the talk before" in text
