"""Properties of the pure algorithm, and of notes."""

from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

from prov.match.diff import Hunk, between, with_context
from prov.match.follow import follow
from prov.match.text import key, split
from prov.model import ALTERED, HUMAN, SAME, UNKNOWN, Origin
from prov.store.note import Call, File, Mark, Note, Turn
from prov.store.note_json import decode, encode
from prov.store.note_merge import merge

LINES = st.one_of(
    st.sampled_from(["", "}", "    return None"]),
    st.integers(0, 30).map(lambda n: f"    total_{n} = compute_the_{n}th_value(request, 'key {n}', retries={n * 37})"),
)
TEXTS = st.lists(LINES, max_size=25).map(lambda lines: "".join(line + "\n" for line in lines).encode())


@given(TEXTS, TEXTS)
def test_unchanged_and_moved_lines_have_the_same_text_and_no_line_is_used_twice(old, new):
    diff, old_lines, new_lines = between("f", old, new), split(old), split(new)
    [followed] = follow([diff])
    sources = {
        n: line for n, line in enumerate(diff.old_numbers(len(new_lines))) if line and n not in followed.predecessors
    }
    sources |= {n: step.line for n, step in followed.predecessors.items() if step and step.kind != ALTERED}
    assert all(key(new_lines[n - 1]) == key(old_lines[line - 1]) for n, line in sources.items())
    assert len(set(sources.values())) == len(sources)


@given(TEXTS, TEXTS)
def test_context_is_put_back_as_git_gives_it(old, new):
    diff = between("f", old, new)
    stretches = (list(rows) for same, rows in groupby(diff.numbered(), lambda row: row[0] == b" ") if not same)
    bare = [Hunk(*rows[0][1:3], [sign + text for sign, _, _, text in rows]) for rows in stretches]
    assert not bare or with_context(diff._replace(hunks=bare), split(new)) == diff


@given(TEXTS, st.booleans())
def test_reformatting_adds_no_line(old, crlf):
    new = old.replace(b"(request, ", b"(\n\t\trequest,\n\t\t").replace(b"'", b'"').replace(b")\n", b",\n\t)\n")
    [followed] = follow([between("f", old, new.replace(b"\n", b"\r\n") if crlf else new)])
    assert all(step and step.kind != ALTERED for step in followed.predecessors.values())


@given(st.lists(st.lists(st.sampled_from(["", "}", "    return None"]), max_size=3), min_size=3, max_size=9), st.data())
def test_common_lines_move_with_the_line_before_them(tails, data):
    blocks = [[f"    total_{n} = compute_the_{n}th_value(request, {n * 37})", *tail] for n, tail in enumerate(tails)]
    moved = blocks.copy()
    block = moved.pop(data.draw(st.integers(0, len(blocks) - 1)))
    moved.insert(data.draw(st.integers(0, len(moved))), block)
    old, new = ("".join(line + "\n" for each in text for line in each).encode() for text in (blocks, moved))
    [followed] = follow([between("f", old, new)])
    assert all(step and step.kind == SAME for step in followed.predecessors.values())


@st.composite
def notes(draw):
    turn = Turn("t", "agent", "session", 1.5, draw(st.none() | st.text(min_size=1)), revision=draw(st.integers(0, 1)))
    calls = {name: Call(name, "t", time, reasoning=draw(st.text())) for time, name in enumerate("ab")}
    origins = st.sampled_from([HUMAN, UNKNOWN, Origin("a"), Origin("b", edited=True, earlier=("a",))])
    marks = draw(st.dictionaries(st.integers(1, 9), origins))
    file = File.of({n: Mark(origin, n * origin.by_agent) for n, origin in marks.items()})
    return Note({"caf\udce9.py": file}, {"t": turn}, calls, complete=draw(st.booleans())).pruned()


@given(notes())
def test_a_note_reads_back_as_it_was_written(note):
    assert decode(encode(note)) == note


@given(notes(), notes())
def test_notes_merge_the_same_either_way_and_lose_no_agents_line(one, other):
    merged = merge(one, other)
    assert encode(merged) == encode(merge(other, one)) == encode(merge(merged, merged))
    assert merged.lines() >= max(one.lines(), other.lines())
