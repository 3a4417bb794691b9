"""Each parser, on well-formed inputs with parts swapped out. PROV_TEST_FUZZ sets how many inputs each one gets."""

import copy
import json
import os
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest
from faults import CAPTURES
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import parsers
from parsers import patches
from prov.capture import transcripts
from prov.capture.conversation import Conversation
from prov.capture.credit import explained_lines
from prov.capture.replay import replay
from prov.capture.shell import Command
from prov.capture.transcript_edits import EditStager, in_worktree
from prov.cli import annotate
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query.engine import Engine
from prov.review import patch
from prov.store import conversations, note, note_json, note_merge, schema
from prov.store import db as staging
from prov.store.imported import Importer
from prov.store.index import Index
from prov.store.markers import Marker, Markers

fuzz = settings(
    max_examples=int(os.environ.get("PROV_TEST_FUZZ", "40")),
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
ODD = ["", "\0", "\ud800", "a\udcff", "/", "..", "/a\0b", "~x/y.z", "\n", "0001-01-01", "9999-12-31T23:59:59-23:59"]
ODD += [-1, 0, 1 << 31, 1 << 70, 10**400, 1e308, float("nan"), float("inf"), True, None, [], {}, [None], [[]], [{}]]
VALUES = st.sampled_from(ODD) | st.text(max_size=8) | st.integers(-3, 50)
PIECES = b'\0 \xff \xc3 \r \n " \\ - + @@ , : / .. * 0 -1 99999999999999999999 \x1b[m'.split(b" ")


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(data, value):
    value = copy.deepcopy(value)
    rng = data.draw(st.randoms(use_true_random=True))
    found = list(places(value))
    for _ in range(data.draw(st.integers(1, 3 + len(found) // 100))):
        (holder, key), (other, name), way = rng.choice(found), rng.choice(found), rng.randrange(8)
        if not all(
            at in (each if isinstance(each, dict) else range(len(each))) for each, at in ((holder, key), (other, name))
        ):
            continue
        if way == 0:
            del holder[key]
        elif way == 1:
            holder[key] = copy.deepcopy(other[name])
        elif way == 2 and isinstance(holder[key], str):
            holder[key] = spliced(data, holder[key].encode(errors="replace")).decode(errors="surrogateescape")
        else:
            holder[key] = copy.deepcopy(data.draw(VALUES))
    return value


def spliced(data, text):
    rng = data.draw(st.randoms(use_true_random=True))
    for _ in range(data.draw(st.integers(1, 4))):
        at, source = rng.randint(0, len(text)), rng.randint(0, len(text))
        piece = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES), text[source : source + 40]])
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 3, 40]) :]
    return text


def load(path, root):
    return [json.loads(line) for line in path.read_text().replace("/home/dev/project", root).splitlines()]


def scratch():
    db = staging.open_file(":memory:")
    schema.upgrade(db)
    return closing(db)


@pytest.fixture
def repo(w):
    return Repo.open(str(w.repo(install=False).path))


def payloads(name, root):
    write = {"tool_name": "Write", "tool_input": {"file_path": "a.py", "content": "A\n"}, "tool_use_id": "c"}
    if name == "cursor":
        common = {"conversation_id": "s", "generation_id": "t", "workspace_roots": [root], "prompt": "P", "text": "T"}
        shell = {"tool_name": "Shell", "tool_input": {"command": "make", "cwd": root}, "duration": 5}
        names = [
            "beforeSubmitPrompt",
            "afterAgentThought",
            "preToolUse",
            "postToolUse",
            "subagentStart",
            "stop",
            "sessionEnd",
        ]
        return [common | call | {"hook_event_name": each} for each in names for call in (write, shell)]
    if name == "vscode":
        common = {"session_id": "s", "cwd": root, "timestamp": "t", "prompt": "P", "transcript_path": f"{root}/a"}
        edit = {"filePath": f"{root}/a", "oldString": "A", "newString": "B"}
        calls = [{"tool_name": tool, "tool_input": edit} for tool in ("replace_string_in_file", "mcp_fs_edit")]
        names = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
        return [common | call | {"hook_event_name": each} for each in names for call in calls]
    if name == "generic":
        common = {"agent": "a", "session": "s", "text": "T", "files": [{"path": "a", "before": "", "after": "A"}, "b"]}
        return [common | {"event": each} for each in ("prompt", "begin", "end")]
    return [row for path in sorted(CAPTURES.glob(f"{name}*/*/hooks.jsonl")) for row in load(path, root)]


def opencode_payloads(root, tmp_path):
    from test_adapters import hooked

    hooked("opencode/edits", tmp_path)
    return load(tmp_path / "sent.jsonl", root)


@pytest.mark.parametrize("name", parsers.AGENTS)
def test_hook_payloads(repo, name, tmp_path):
    seeds = opencode_payloads(repo.root, tmp_path) if name == "opencode" else payloads(name, repo.root)
    agent = parsers.agent(name)

    @fuzz
    @given(st.data())
    def run(data):
        row = data.draw(st.sampled_from(seeds))
        payload, args = mutated(data, row.get("payload", row)), [row.get("event", "")]
        assert isinstance(agent.reply(payload, args, "context"), str)
        try:
            events = agent.hook(payload, args)
        except ValueError:
            return  # the hook leaves a gap
        for event in events:
            texts = [event.session, event.cwd, event.turn, event.model, event.text, event.call.id, event.call.command]
            assert all(isinstance(each, str) for each in (*texts, *(edit.path for edit in event.call.edits)))
            assert all(isinstance(each, str | None) for edit in event.call.edits for each in (edit.before, edit.after))
            with suppress(UnicodeEncodeError), staging.begin(db):  # in an id, which is a gap too
                Conversation(repo, db).add(event, live=True)

    with scratch() as db:
        run()


@pytest.mark.parametrize("duration", [10**400, -1, float("nan")], ids=["huge", "negative", "nan"])
def test_an_impossible_duration_counts_as_none(duration):
    payload = {"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Bash", "duration_ms": duration}
    assert [event.call.seconds for event in parsers.agent("claude").hook(payload, [])] == [None]


def record(repo, name, path):
    """One odd row must not keep the rest of a transcript from being read, now and ever after."""
    with scratch() as db:
        transcripts.read(repo, db, name, path, EditStager(db, lambda path, _: in_worktree(repo, path)))
        list(replay(repo, db))
        for (when,) in db.execute("SELECT time FROM turns UNION SELECT started FROM calls"):
            note_json.checked(when, float)  # or its note could not be read back


@pytest.mark.slow
@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "copilot", "cursor"])
def test_transcripts(repo, name, tmp_path):
    paths = [path for path in sorted(CAPTURES.glob(f"{name}*/*/**/*.jsonl")) if path.name != "hooks.jsonl"]
    use = {"type": "tool_use", "name": "StrReplace", "input": {"path": "a.py", "old_string": "1", "new_string": "2"}}
    asked = {"type": "text", "text": "<user_query>\nBump it\n</user_query>"}
    made = [{"role": "user", "message": {"content": [asked]}}, {"role": "assistant", "message": {"content": [use]}}]
    seeds, path = [load(path, repo.root) for path in paths] or [made], tmp_path / "transcript.jsonl"

    @fuzz
    @given(st.data())
    def run(data):
        rows = mutated(data, seeds[data.draw(st.integers(0, len(seeds) - 1))])
        text = "".join(json.dumps(row) + "\n" for row in rows).encode()
        path.write_bytes(spliced(data, text) if data.draw(st.booleans()) else text)
        try:
            record(repo, name, str(path))
        except transcripts.Unreadable:
            assert path.read_bytes() != text or not all(isinstance(row, dict) for row in rows)

    run()


@pytest.mark.parametrize("field", ["cwd", "sessionId", "promptId", "model", "file_path", "id"])
@pytest.mark.parametrize("odd", ["\\ud800", "\\u0000"])
def test_what_no_path_or_database_can_hold_does_not_stop_a_transcript(repo, tmp_path, field, odd):
    [source] = CAPTURES.glob("claude-code/basic/transcripts/*.jsonl")
    text = "".join(json.dumps(row) + "\n" for row in load(source, repo.root))
    assert f'"{field}": "' in text
    (tmp_path / "odd.jsonl").write_text(text.replace(f'"{field}": "', f'"{field}": "/{odd}'))
    record(repo, "claude", str(tmp_path / "odd.jsonl"))


@pytest.mark.slow
def test_opencodes_database(repo, tmp_path):
    script = (CAPTURES / "opencode/edits/opencode.sql").read_text().replace("/home/dev/project", repo.root)
    with closing(sqlite3.connect(path := tmp_path / "opencode.db", isolation_level=None)) as db:
        db.executescript("PRAGMA synchronous = OFF;" + script)
        [(session,)] = db.execute("SELECT id FROM session")
        rows = [(table, *row) for table in ("message", "part") for row in db.execute(f"SELECT id, data FROM {table}")]

        @fuzz
        @given(st.data())
        def run(data):
            with staging.begin(db):
                for (table, name, _), value in zip(rows, mutated(data, [json.loads(r[2]) for r in rows]), strict=False):
                    db.execute(f"UPDATE {table} SET data = ? WHERE id = ?", (json.dumps(value), name))
            record(repo, "opencode", f"{path}#{session}")

        run()


DIFF = b"--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,3 @@\n x\n-y\n+z\n+w\n\\ No newline at end of file\n@@ -9,0 +10 @@\n+v\n"
PATCH = b"""*** Begin Patch\n*** Add File: n.py\n+n\n*** Update File: a.py\n*** Move to: b.py\n@@ def f():\n x\n-y\n+z
*** End of File\n*** Delete File: c.py\n*** End Patch\n"""


@fuzz
@given(st.data())
def test_agents_patches(data):
    text = spliced(data, data.draw(st.sampled_from([DIFF, PATCH]))).decode(errors="replace")
    assert all(os.path.isabs(edit.path) and "\0" not in edit.path for edit in patches.edits(text, "/p"))
    assert all(line >= 0 for line, _, _ in patches.hunks(text))
    assert set(patches.added(text)) <= {*text, "\n"}


@pytest.fixture
def noted(w):
    r = w.repo()
    r.agent().adds("retry").changes("retry").adds("fresh", file="é b.py")
    r.person_changes("fresh", "é b.py")
    r.commit()
    r.prov("settle")
    return r


def test_annotate(noted, monkeypatch):
    monkeypatch.chdir(noted.path)
    seeds = [
        noted.run("git", *args.split()).stdout.encode() for args in ("show", "format-patch -1 --stdout", "diff @~")
    ]
    engine = Engine(Repo.open())

    @fuzz
    @given(st.data())
    def run(data):
        with suppress(ProvError):
            diff = patch.annotate(engine, spliced(data, data.draw(st.sampled_from([*seeds, DIFF]))))
            json.dumps([hunk.answer for hunk in diff.hunks])
            assert all(diff.rows[hunk.row].startswith("@@ ") for hunk in diff.hunks)
            assert len(list(annotate.screen(diff, full=False))) > len(diff.rows)

    run()


@pytest.mark.parametrize("name", [b"b/a\0.py", b'"b/a\\0.py"', b'"b/a\\x"', b'"b/\\u4e00"'])
def test_annotate_refuses_a_name_that_no_file_has(repo, monkeypatch, name):
    monkeypatch.chdir(repo.root)
    with pytest.raises(ProvError, match="damaged"):
        patch.annotate(Engine(repo), b"\n" * 100 + b"--- a/a.py\n+++ %s\n@@ -1 +1 @@\n-a\n+b\n" % name)


def garbled(data, seed):
    if data.draw(st.integers(0, 3)) == 0:
        return spliced(data, seed)
    return json.dumps(mutated(data, json.loads(seed))).encode()


def indexed(index, commit, read):
    """A note is refused, or can be indexed, written, read back and merged."""
    try:
        found = read()
    except note.BadNote:
        return
    index.writing()
    try:
        index.put(commit, found)
        index.files(index.headers([commit])[commit].id)
    finally:
        index.db.rollback()
    note_merge.merge(found, found)
    return found


def test_notes_markers_and_conversations(noted):
    index, head = Index(Repo.open(str(noted.path))), noted.git("rev-parse", "HEAD")
    seed = noted.git("notes", "--ref", "prompts", "show").encode()
    markers = Markers([Marker("t", "private", "s", 1.5), Marker("u", "redacted", "s", 2, 1)]).encode()
    turn = conversations.encode(next(conversations.own(index)))

    @fuzz
    @given(st.data())
    def run(data):
        if found := indexed(index, head, lambda: note_json.decode(garbled(data, seed))):
            note_json.decode(note_json.encode(note_merge.merge(found, note_json.decode(seed))))
        with suppress(note.BadNote), scratch() as db:
            (read := Markers.decode(garbled(data, markers))).stage(db)
            read.shared(found or note_json.decode(seed))
        if said := conversations.decode(garbled(data, turn)):
            assert conversations.decode(conversations.encode(said)) == said

    run()


def test_other_tools_notes(noted):
    from test_imported import git_ai, record, version_1

    index, head = Index(Repo.open(str(noted.path))), noted.git("rev-parse", "HEAD")
    use = {"type": "tool_use", "name": "Edit", "input": {"file_path": "/p/app.py"}}
    asked = {"type": "user", "text": "Add it", "timestamp": "2026-05-04T13:21:56Z"}
    log = git_ai('app.py\n  k 1-3,7\n  h_1 9\n"é b.py"\n  k::t 2', prompts={"k": record(asked, use, "More")}).encode()
    lines, _, metadata = log.partition(b"---\n")
    old, importer = version_1(noted.source("retry"), 19, "Add it").encode(), Importer(index.repo, [head])

    @fuzz
    @given(st.data(), st.sampled_from([head, "0" * 40]))
    def run(data, commit):
        def raw(text):
            return text if isinstance(text, bytes) else text.encode()

        theirs = spliced(data, log) if data.draw(st.booleans()) else lines + b"---\n" + raw(garbled(data, metadata))
        indexed(index, commit, lambda: importer.read(commit, theirs, git_ai=True))
        found = indexed(index, commit, lambda: importer.read(commit, raw(garbled(data, old)), git_ai=False))
        if found:
            note_json.decode(note_json.encode(found))

    run()


# No piece can name a file outside the scratch folder.
WORDS = [
    "ls",
    "cat f",
    "echo a",
    "sort",
    "uniq",
    "sed -n 1p f",
    "find .",
    "true",
    "[[ a ]]",
    "if",
    "then",
    "fi",
    "{",
    "}",
]
SIGNS = [*"'\"`#;&|()<>\\\n ", "$(", "$'", "${a:-", "<<E", "\nE\n", ">&2", "2>&1", " >/dev/null ", "\\\n", "&&", "a="]
WRITES = ["touch g", ";touch g", "\ntouch g\n", " -o g", " f g", " -fprint g", " -e 'w g'", "g", " "]


def test_what_passes_for_read_only_writes_nothing_in_bash(tmp_path):
    (tmp_path / "f").write_text("text\n")

    @settings(fuzz, max_examples=10 * fuzz.max_examples)
    @given(st.sampled_from(WORDS[:8]), st.lists(st.sampled_from(WORDS + 2 * SIGNS + 3 * WRITES), max_size=7))
    def run(first, pieces):
        command = Command(text := first + " " + "".join(pieces))
        if command.read_only():
            quiet = {"stdin": subprocess.DEVNULL, "capture_output": True}
            subprocess.run(["bash", "-c", text + "\nwait"], cwd=tmp_path, timeout=30, **quiet)
            made = [path.unlink() for path in tmp_path.iterdir() if path.name != "f"]
            assert not made and (tmp_path / "f").read_text() == "text\n", text

    run()


@fuzz
@given(st.text(st.sampled_from("git -C'\"\\$<>~/.\n\0#é=&2"), max_size=40) | st.text(), st.binary(), st.binary())
def test_any_shell_text_can_be_asked_about(text, before, after):
    command = Command(text)
    assert not (command.read_only() and command.lets_git_write() and "git" not in text)
    assert all("\0" not in path for path in command.paths()) and command.names("/p/t") <= ("t" in text)
    assert set(explained_lines(before, after, text, named=True)) <= set(range(1, after.count(b"\n") + 2))
