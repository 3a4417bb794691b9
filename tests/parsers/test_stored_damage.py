"""Transcripts that a crash has torn, that hold pasted data, or that cannot be read at all."""

import base64
import gzip
import json
import random

import pytest
import stored
from hypothesis import given
from hypothesis import strategies as st
from stored import LOGS, WRITERS, Step, backfill, jsonl, origin, past, place

import parsers
from parsers import formats
from parsers.jsonl import Torn, rows
from prov.capture.pasted import without_binary_data

pytestmark = pytest.mark.slow

DATA = random.Random(1).randbytes(60_000)
PASTED = {
    "data URL": "![shot](data:image/png;base64," + base64.b64encode(DATA).decode() + ")",
    "wrapped": base64.encodebytes(DATA).decode(),
    "hex": DATA.hex(),
    "plain dump": "\n".join(DATA[at : at + 30].hex() for at in range(0, len(DATA), 30)),
    "xxd": "\n".join(f"{at:08x}: {DATA[at : at + 16].hex(' ', 2)}  .PNG........IHDR" for at in range(0, 30_000, 16)),
    "hexdump": "\n".join(f"{at:08x}  {DATA[at : at + 16].hex(' ')}  |.PNG........IHDR|" for at in range(0, 9600, 16)),
    "array": ", ".join(f"0x{byte:02x}" for byte in DATA),
    "escapes": "".join(f"\\x{byte:02x}" for byte in DATA),
    "raw": DATA.decode(errors="replace"),
}
UNREADABLE = {
    "UTF-16": lambda text: text.encode("utf-16"),
    "CR alone": lambda text: text.replace("\n", "\r").encode(),
    "JSON array": lambda text: json.dumps([json.loads(line) for line in text.splitlines()]).encode(),
    "compressed": lambda text: gzip.compress(text.encode()),
}


def credits(agent, path):
    """For each file that a transcript writes, the prompt that its events lead to; None if there is none."""
    found, prompt = {}, None
    for event in parsers.agent(agent).read(str(path), {}):
        if event.kind in ("prompt", "wake"):
            prompt = event.text if event.kind == "prompt" else None
        found |= {edit.path: prompt for edit in event.call.edits}
    return found


@pytest.mark.parametrize("newline", ["", "\n"])
@pytest.mark.parametrize("agent", LOGS)
def test_a_row_torn_anywhere_costs_at_most_its_own_edit_or_prompt(agent, newline, tmp_path):
    steps = [Step(name, f"/p/{name}.py", f"{name} = 1\n") for name in "abcd"]
    turns = [("First", steps[:2]), ("Second", steps[2:])]
    right = {step.path: prompt for prompt, own in turns for step in own}
    lines = jsonl(WRITERS[agent]("/p", turns)).splitlines(keepends=True)
    path = tmp_path / "s.jsonl"
    for number, line in enumerate(lines):
        for length in [*range(1, len(line) - 2, 7), len(line) - 2]:
            path.write_text("".join([*lines[:number], line[:length], newline, *lines[number + 1 :]]))
            found = credits(agent, path)
            assert len(found) >= len(steps) - 1, line[:length]
            assert all(prompt in (right[file], None) for file, prompt in found.items()), line[:length]
            if length == len(line) - 2 and "First" not in line and "Second" not in line:
                assert None not in found.values(), line


@pytest.mark.parametrize("agent", LOGS)
def test_stray_lines_and_commas_cost_nothing(agent, tmp_path):
    lines = jsonl(WRITERS[agent]("/p", [("First", [Step("a", "/p/a.py", "a = 1\n")])])).splitlines()
    path = tmp_path / "s.jsonl"
    path.write_text("```jsonl\n" + ",\n// a\rcomment\n".join(lines) + "\n```\n")
    assert not formats.fault(str(path)) and credits(agent, path) == {"/p/a.py": "First"}


@given(st.lists(st.tuples(st.text(max_size=8), st.sampled_from(["\n", "", "\r\n", "\0\0\0", '{"a":"é', '{"b":[1,']))))
def test_every_whole_row_is_found_at_its_place(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "rows.jsonl"
    path.write_bytes(
        "".join(json.dumps({"t": text}, ensure_ascii=False) + end for text, end in pieces).encode() + b"\n"
    )
    cursor, found = {}, []
    while (row := next(rows(str(path), cursor, torn=True), None)) is not None:
        found += [] if isinstance(row, Torn) else [row["t"]]
    assert found == [text for text, _ in pieces]


@pytest.mark.parametrize("agent", LOGS)
def test_edits_after_a_torn_prompt_have_no_prompt(w, agent):
    repo, steps = past(w, "one", "two", "three")
    turns = [(f"Ask for {step.name}", [step]) for step in steps]
    text = jsonl(WRITERS[agent](str(repo.path), turns))
    start, _, rest = text.partition("Ask for two")
    place(agent, repo).write_text(start + "Ask f" + rest.partition("\n")[2])
    backfill(repo)
    assert [origin(repo, step.name)["prompt"] for step in steps] == ["Ask for one", None, "Ask for three"]


def test_a_torn_prompts_privacy_mark_is_obeyed(w):
    repo, steps = past(w, "one", "two")
    text = jsonl(stored.claude(str(repo.path), [("First", steps[:1]), ("# prov:private\nSecond", steps[1:])]))
    start, _, rest = text.partition("Second")
    place("claude", repo).write_text(start + rest.partition("\n")[2])
    backfill(repo)
    assert repo.git_holds(steps[0].reasoning) and not repo.git_holds(steps[1].reasoning)


@pytest.mark.parametrize("kind", PASTED)
def test_pasted_data_gives_way_to_the_words(kind):
    kept = without_binary_data(f"Look at this:\n{PASTED[kind]}\nNow fix the header.")
    assert kept.startswith("Look at this:\n") and kept.endswith("\nNow fix the header.") and len(kept) < 400


def test_code_prose_and_lists_of_hashes_are_no_data():
    hashes = "\n".join(DATA[at : at + 20].hex() for at in range(0, 2000, 20))
    for text in (open(stored.__file__).read(), hashes, "句子" * 2000, "\x1b[31mfailed\x1b[0m\n" * 500):  # noqa: SIM115
        assert without_binary_data(text) == text


def test_the_words_after_a_pasted_image_are_kept(w):
    repo = w.repo()
    agent = repo.agent()
    agent.say(f"{PASTED['data URL']}\nMake the header look like this")
    agent.insert("header", file="header.py")
    repo.commit()
    assert origin(repo, "header")["prompt"].endswith("characters of data])\nMake the header look like this")


@pytest.mark.parametrize("agent", LOGS)
def test_unreadable_files_are_named_and_not_counted(w, agent):
    repo, steps = past(w, "one")
    text = jsonl(WRITERS[agent](str(repo.path), [("Ask", steps)]))
    place(agent, repo).write_text(text)
    causes = {}
    for number, (cause, saved) in enumerate(UNREADABLE.items()):
        path = place(agent, repo, f"bad-{number}")
        path = path.with_suffix(".jsonl.gz") if cause == "compressed" else path
        path.write_bytes(saved(text))
        causes[str(path)] = cause
    foreign = place(agent, repo, "foreign")
    foreign.write_text(jsonl([{"cwd": str(repo.path)}, {"kind": "note"}]))
    causes[str(foreign)] = "not in the format"
    for report in (backfill(repo), backfill(repo), backfill(repo, w.root / "home")):
        assert report["transcripts"] == 1 and report["unread"].keys() == causes.keys()
        assert all(cause in report["unread"][path] for path, cause in causes.items())
        assert len(report["warnings"]) == len(causes)
    assert origin(repo, "one")["prompt"] == "Ask"


def test_a_transcript_without_events_is_named(w):
    repo, _ = past(w, "one")
    path = place("codex", repo)
    path.write_text(jsonl(stored.rollout(str(repo.path), [("event_msg", {"type": "of_a_later_release"})])))
    done = repo.run(str(w.prov), "backfill", "--yes")
    assert f"{path}: it holds no prompt" in done.stderr and "Read no transcript" in done.stdout


@pytest.mark.parametrize("cause", ["UTF-16", "not in the format"])
@pytest.mark.parametrize("hooks", [True, False])
def test_the_background_names_an_unreadable_file_once_and_reads_it_when_mended(w, cause, hooks):
    repo = w.repo(install=False)
    repo.install(*[] if hooks else ["--transcripts"])
    if not hooks:
        (repo.path / ".claude/settings.local.json").unlink()
    agent = repo.agent()
    agent.ask("retry")
    agent.think("Three tries are enough.")
    agent.insert("retry", file="retry.py")
    text = agent.transcript.read_text()
    agent.transcript.write_bytes(UNREADABLE[cause](text) if cause in UNREADABLE else b'{"a":1}\n{"a":2}\n')
    for _ in range(2):
        repo.commit("--allow-empty")
        repo.prov("settle")
    logged = [line for line in repo.read(".git/prov/errors").splitlines() if agent.transcript.name in line]
    assert len(logged) == 1 and cause in logged[0]
    agent.transcript.write_text(text)
    assert origin(repo, "retry")["reasoning"] == "Three tries are enough."


def test_an_unreadable_file_does_not_stop_a_redaction(w):
    repo, steps = past(w, "one")
    text = jsonl(stored.claude(str(repo.path), [("The zebra merger", steps)]))
    place("claude", repo).write_text(text)
    for cause, saved in UNREADABLE.items():
        place("claude", repo, cause.replace(" ", "-")).write_bytes(saved(text))
    backfill(repo)
    done = repo.run(str(w.prov), "redact-history", "zebra")
    assert "CR-alone.jsonl" in done.stdout + done.stderr and not repo.holds("zebra")
