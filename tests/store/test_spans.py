"""Quotes that are stored as spans of a note's other texts."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prov.model import Origin
from prov.store import note_json
from prov.store.note import BadNote, Call, File, Note, Quote, Run, Turn


def note_with(prompt, context, reasoning, quoted):
    turn = Turn("t1", "claude-code", "s", 1.0, prompt, context=context)
    quotes = tuple(Quote(text, "say", "t0", 2.0, weight=30) for text in dict.fromkeys(quoted))
    call = Call("c1", "t1", 3.0, reasoning=reasoning, quotes=quotes)
    return Note({"a.py": File([Run(1, 1, Origin("c1"))])}, {"t1": turn}, {"c1": call})


TEXT = st.text("ab é語😀\n", min_size=1, max_size=12)


@settings(derandomize=True, max_examples=200, database=None)
@given(TEXT, TEXT, TEXT, st.lists(TEXT.map(lambda text: text[:2]), max_size=5))
def test_every_quote_reads_back_as_it_was(prompt, context, reasoning, quoted):
    note = note_with(prompt, context, reasoning, quoted)
    assert note_json.decode(note_json.encode(note)) == note


def test_a_part_of_the_prompt_is_stored_once():
    note = note_with("Wait 7 seconds. The gateway bans fast keys.", "", "", ["The gateway bans fast keys."])
    assert note_json.encode(note).count(b"gateway") == 1


@pytest.mark.parametrize("span", [[0, 0, 10**6], [-1, 0, 3], [9, 0, 3], [0, 0], [0, 0.5, 3], [0, "a", 3]])
def test_a_bad_span_is_refused(span):
    body = json.loads(note_json.encode(note_with("The gateway bans fast keys.", "", "", ["gateway"])))
    body["quotes"][0][0] = span
    with pytest.raises(BadNote):
        note_json.decode(json.dumps(body).encode())
