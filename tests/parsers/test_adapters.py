"""The adapters, on what the real agents sent and saved. Each capture has the tree before and after (`files.json`)."""

import copy
import hashlib
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import parsers
from parsers import formats, patches
from parsers.agents.codex import AGENT as codex
from parsers.agents.copilot import AGENT as copilot
from parsers.agents.cursor import AGENT as cursor
from parsers.agents.gemini import AGENT as gemini
from parsers.agents.generic import AGENT as generic
from parsers.agents.opencode import AGENT as opencode
from prov.capture.transcripts import read as record
from prov.git.repo import Repo
from prov.store import db as staging

ROOT = Path(parsers.__file__).parent.parent
CAPTURES = Path(__file__).parents[1] / "captures"
PROJECT = "/home/dev/project"
NAMES = ("codex", "gemini", "copilot", "opencode")
CASES = sorted(f"{name}/{folder.name}" for name in NAMES for folder in (CAPTURES / name).iterdir())
LOGS = [case for case in CASES if not case.startswith("opencode")]
BY_SHELL = {"src/gen.py", "partial.txt"}
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n x = 1\n-y = 2\n+y = 3\n*** End Patch\n"
APPLIED = "Success. Updated the following files:\nM a.py\n"


def load(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def adapter(case):
    return parsers.agent(case.partition("/")[0])


def stored(case):
    """Put a capture where its agent keeps it in the scratch HOME, and let the adapter find it."""
    source, home = CAPTURES / case, Path.home()
    if case.startswith("codex"):
        shutil.copytree(source, home / ".codex/sessions/2027/01/02")
    elif case.startswith("gemini"):
        shutil.copytree(source, home / ".gemini/tmp/project")
        (home / ".gemini/tmp/project/.project_root").write_text(PROJECT)
    elif case.startswith("copilot"):
        shutil.copytree(source, home / ".copilot/session-state/session")
    else:
        (home / ".local/share/opencode").mkdir(parents=True)
        with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as db:
            db.executescript((source / "opencode.sql").read_text())
    return list(adapter(case).transcripts([PROJECT]))


def read(agent, *transcripts):
    return [event for transcript in transcripts for event in agent.read(transcript, {})]


def hooked(case, tmp_path):
    """The events of a capture's hook calls. OpenCode's go through the plugin first."""
    rows = load(CAPTURES / case / "hooks.jsonl")
    if case.startswith("opencode"):
        if not shutil.which("node"):
            pytest.skip("the OpenCode plugin needs node")
        argv = json.dumps(["sh", "-c", "(cat; echo) >> sent.jsonl"])
        plugin = (ROOT / "parsers/agents/opencode/plugin.js").read_text().replace("__PROV_ARGV__", argv)
        play = f"""let hooks; for (const {{hook, input, output}} of {json.dumps(rows)})
            if (hook == "init") hooks = await Prov(input)
            else await hooks[hook](hook == "event" ? {{event: input}} : input, output)"""
        (tmp_path / "play.mjs").write_text(plugin + play)
        subprocess.run(["node", "play.mjs"], cwd=tmp_path, check=True)
        rows = load(tmp_path / "sent.jsonl")
    return [event for row in rows for event in adapter(case).hook(row.get("payload", row), [row.get("event")])]


def texts(events, kind):
    return [event.text for event in events if event.kind == kind]


def changes(event):
    return [(edit.path, edit.before, edit.after, list(edit.parts)) for edit in event.call.edits]


def flat(events):
    found = []
    for event in events:
        call = vars(event.call) | {"edits": changes(event)}
        found.append(vars(event) | {"call": call, "response": event.response and vars(event.response)})
    return found


def applied(parts, text):
    for start, old, new in reversed(parts):
        at = len("".join(re.findall(".*\n", text)[: start - 1])) if start else text.index(old)
        assert text[at : at + len(old)] == old
        text = text[:at] + new + text[at + len(old) :]
    return text


def assert_replays(case, events):
    trees = json.loads((CAPTURES / case / "files.json").read_text())
    tree, moved = trees["before"], None
    for edit in (edit for event in events if event.kind == "end" for edit in event.call.edits):
        path = os.path.relpath(edit.path, PROJECT)
        assert edit.before in (None, tree.get(path, ""))
        if edit.after == "":
            moved = tree.pop(path)
        else:
            tree[path] = edit.after or applied(edit.parts, tree.get(path, moved))
    assert tree == {path: text for path, text in trees["after"].items() if path not in BY_SHELL}


@pytest.mark.parametrize("case", CASES)
def test_a_transcripts_edits_rebuild_the_tree(case):
    transcripts = stored(case)
    events = read(adapter(case), *transcripts)
    once = {(event.call.id, event.kind): event for event in events}  # Gemini's subagent is also read with its parent
    assert_replays(case, once.values())
    assert all(event.time and event.cwd.startswith(PROJECT) for event in events)
    assert all(event.model and (event.call.id, "begin") in once for event in events if event.kind == "end")
    assert list(adapter(case).transcripts(["/home/dev"])) == transcripts
    assert list(adapter(case).transcripts(["/home/dev/pro"])) == []


@pytest.mark.parametrize("case", CASES)
def test_hooks_and_transcript_agree(case, tmp_path):
    live, later = hooked(case, tmp_path), read(adapter(case), *stored(case))
    assert len({event.session for event in live + later}) == 1
    prompts = [[(event.turn, event.text) for event in events if event.kind == "prompt"] for events in (live, later)]
    assert prompts[0] == prompts[1] != []
    calls = {event.call.id for event in live if event.kind == "begin"}
    ends = {event.call.id: event for event in live if event.kind == "end"}
    assert ends and set(ends) <= calls
    for event in (event for event in later if event.kind == "end"):
        assert event.call.id in calls
        if event.call.id in ends and not event.call.command:
            assert {edit.path for edit in event.call.edits} == {edit.path for edit in ends[event.call.id].call.edits}
    assert set(ends) <= {event.call.id for event in later}
    assert all(event.transcript for event in ends.values())


@pytest.mark.parametrize("name", NAMES)
def test_a_subagent_is_spawned_and_its_task_is_no_prompt(name, tmp_path):
    case = f"{name}/subagent"
    live, later = hooked(case, tmp_path), read(adapter(case), *stored(case))
    for events in (later,) if name == "gemini" else (live, later):  # Gemini's hooks do not mark a subagent
        [prompt] = [event for event in events if event.kind == "prompt"]
        spawn = next(event for event in events if event.kind == "spawn")
        edit = next(event for event in events if event.kind == "end" and event.call.edits)
        assert prompt.text == "Delegate the limiter to a worker"
        assert edit.subagent == spawn.subagent != ""
        assert {spawn.turn, edit.turn} <= {"", prompt.turn}
    tasks = {(event.subagent, event.text) for event in later if event.kind == "task"}
    assert tasks == (set() if name == "codex" else {(spawn.subagent, "Worker task: create src/limiter.py")})


@pytest.mark.parametrize(
    ("tool", "arguments", "is_message"),
    [
        ("CreatePlan", {"name": "Retry", "plan": "# Retry"}, True),
        ("exit_plan_mode", {"summary": "# Retry"}, True),
        ("task_complete", {"summary": "# Retry"}, True),
        ("write_file", {"file_path": "/home/dev/.gemini/tmp/project/1/plans/retry.md", "content": "# Retry"}, True),
        ("create", {"path": "/home/dev/.copilot/session-state/1/plan.md", "file_text": "# Retry"}, True),
        ("write", {"filePath": ".opencode/plans/retry.md", "content": "# Retry"}, True),
        ("write", {"filePath": "docs/plans/retry.md", "content": "# Retry"}, False),
        ("exit_plan_mode", {"plan_path": "plans/retry.md"}, False),
    ],
)
def test_a_plan_or_a_closing_message_in_a_call_is_the_agents_words(tmp_path, tool, arguments, is_message):
    start = {"type": "session.start", "data": {"sessionId": "s", "context": {"cwd": PROJECT}}}
    call = {"type": "tool.execution_start", "data": {"toolCallId": "c", "toolName": tool, "arguments": arguments}}
    events = read(copilot, save(tmp_path / "events.jsonl", [start, call]))
    assert texts(events, "say") == ["# Retry"] * is_message


@pytest.mark.parametrize("case", LOGS)
def test_a_growing_transcript_reads_like_a_whole_one(case):
    chance = random.Random(case)
    for transcript in stored(case):
        whole, data, events, saved = read(adapter(case), transcript), Path(transcript).read_bytes(), [], "{}"
        for size in [*sorted(chance.sample(range(len(data)), 60)), len(data), len(data)]:
            Path(transcript).write_bytes(data[:size])
            place = json.loads(saved)
            events += adapter(case).read(transcript, place)
            saved = json.dumps(place)
            assert "limiter" not in saved.lower()
        assert flat(events) == flat(whole)


def test_opencode_rereads_only_what_was_unfinished():
    [transcript] = stored("opencode/edits")
    whole, place = read(opencode, transcript), {}
    with closing(sqlite3.connect(transcript.partition("#")[0], isolation_level=None)) as db:
        last, data = db.execute("SELECT id, data FROM message ORDER BY time_created DESC").fetchone()
        db.execute("UPDATE message SET data = json_remove(data, '$.time.completed', '$.finish') WHERE id = ?", [last])
        assert flat(opencode.read(transcript, place)) == flat(whole[:-1])
        db.execute("UPDATE message SET data = ? WHERE id = ?", [data, last])
        assert flat(opencode.read(transcript, place)) == flat(whole[-3:])
        assert list(opencode.read(transcript, place)) == []
        db.execute("UPDATE session SET time_created = time_updated + 1")  # as in a fork, which copies the messages
    assert read(opencode, transcript) == []


def damaged(value, chance):
    if chance.random() < 0.04:
        return copy.deepcopy(chance.choice([None, 7, 1.5, True, "", "odd\0", [], [None, 3, "x", {}], {}, {"type": []}]))
    if isinstance(value, dict):
        return {key: damaged(each, chance) for key, each in value.items() if chance.random() > 0.02}
    return [damaged(each, chance) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("case", CASES)
def test_rows_of_the_wrong_shape_do_no_harm(case):
    chance, events = random.Random(case), []
    for transcript in stored(case):
        path = Path(transcript.partition("#")[0])
        original = path.read_bytes()
        for _ in range(25):
            if case in LOGS:
                save(path, [damaged(row, chance) for row in load(path)])
            else:
                with closing(sqlite3.connect(path, isolation_level=None)) as db:
                    db.create_function("damaged", 1, lambda data: json.dumps(damaged(json.loads(data), chance)))
                    db.executescript("UPDATE part SET data = damaged(data); UPDATE message SET data = damaged(data)")
            events += read(adapter(case), *adapter(case).transcripts([PROJECT]))
            path.write_bytes(original)
    assert events
    for event in events:
        assert all(isinstance(getattr(event, name), str) for name in ("session", "turn", "text", "cwd", "model"))
        assert all(os.path.isabs(edit.path) for edit in event.call.edits)


@pytest.mark.parametrize("case", LOGS)
def test_a_resaved_log_is_still_found_and_its_fault_is_told(case):
    found = stored(case)
    logs = {Path(path): load(path) for path in found}
    assert found and not any(map(formats.fault, found))
    for cause, saved in (("CR alone", lambda rows: "\r".join(map(json.dumps, rows))), ("JSON array", json.dumps)):
        for path, rows in logs.items():
            path.write_text(saved(rows))
        assert sorted(adapter(case).transcripts([PROJECT])) == sorted(found)
        assert not list(adapter(case).transcripts([PROJECT + "-2"]))
        assert all(cause in formats.fault(path) for path in found)


def test_blank_logs_and_whole_chats_have_no_fault(tmp_path):
    chat, path = json.dumps({"sessionId": "s", "projectHash": "h", "messages": []}, indent=2), tmp_path / "chat.json"
    for text in ("", "\ufeff\r\n\n", chat, chat.replace("\n", "\r")):
        path.write_text(text)
        assert not formats.fault(str(path))
    path.write_text(chat[:-5])
    assert "cut short" in formats.fault(str(path))


def test_agents_folders_follow_the_environment(tmp_path, monkeypatch):
    for case, variable, folder in [
        ("codex/direct", "CODEX_HOME", ".codex"),
        ("copilot/edits", "COPILOT_HOME", ".copilot"),
        ("opencode/edits", "XDG_DATA_HOME", ".local/share"),
        ("gemini/edits", "GEMINI_CLI_HOME", ""),
    ]:
        stored(case)
        (Path.home() / folder).rename(tmp_path / variable)
        assert not list(adapter(case).transcripts([PROJECT]))
        monkeypatch.setenv(variable, str(tmp_path / variable))
        assert len(list(adapter(case).transcripts([PROJECT]))) == 1


def test_hooks_import_nothing_slow():
    names = ", ".join(f"parsers.agents.{name}.hooks" for name in parsers.AGENTS)
    code = f"import sys; sys.path.append({str(ROOT)!r}); import {names}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-I", "-S", "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"re", "json", "typing", "dataclasses", "pathlib", "datetime", "collections"} & set(loaded.split())


@given(*[st.lists(st.sampled_from(["a", "", "++ b", "-- c", "@@ d", " e\r", "f\x0cg", "\\ h"]), max_size=14)] * 2)
def test_a_unified_diff_gives_parts_that_apply(old, new):
    import pygit2

    before, after = "\n".join(old), "\n".join(new)
    diff = pygit2.Patch.create_from(before, after, context_lines=1).text
    assert applied(patches.hunks(diff or ""), before) == after


def rollout(thread, *rows, folder="sessions", start=0, **meta):
    """Rows are (seconds, type, payload)."""
    rows = [(start, "session_meta", {"id": thread, "cwd": PROJECT, **meta}), *rows]
    lines = [{"timestamp": f"2026-03-01T10:00:{at:02}Z", "type": kind, "payload": data} for at, kind, data in rows]
    return save(Path.home() / f".codex/{folder}/rollout-2026-03-01T10-00-00-{thread}.jsonl", lines)


def said(at, message):
    return at, "event_msg", {"type": "user_message", "message": message}


def started(at, turn):
    return at, "event_msg", {"type": "task_started", "turn_id": turn}


def test_codex_rollouts_with_only_requests_and_outputs():
    [transcript] = stored("codex/v0.135.0")
    rows = [row for row in load(transcript) if row["payload"].get("type") not in ("patch_apply_end", "task_started")]
    events = read(codex, save(Path(transcript), rows))
    assert_replays("codex/v0.135.0", events)
    assert texts(events, "prompt") == ["Add a rate limiter and tidy the helpers", "Now add a sub function"]
    assert not any(event.turn for event in events)


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": ["apply_patch", PATCH], "workdir": f"{PROJECT}/src"},
        {"command": ["bash", "-lc", f"cd src && apply_patch <<'EOF'\n{PATCH}EOF\n+not a line"]},
    ],
)
@pytest.mark.parametrize("output", [APPLIED, "Failed to find expected lines"])
def test_codex_patches_sent_through_the_shell(arguments, output):
    request = {"type": "function_call", "name": "shell", "call_id": "c", "arguments": json.dumps(arguments)}
    result = {"type": "function_call_output", "call_id": "c", "output": json.dumps({"output": output})}
    *_, end = read(codex, rollout("t", (1, "response_item", request), (2, "response_item", result)))
    edit = (f"{PROJECT}/src/a.py", None, None, [(0, "x = 1\ny = 2\n", "x = 1\ny = 3\n")])
    assert changes(end) == ([edit] if output == APPLIED else [])


def test_codex_prompts_are_what_a_person_typed():
    rows = [started(1, "one"), said(1, "# Open tabs\n## My request for Codex:\nFix it"), said(2, "Gently")]
    rows += [started(3, "two"), said(3, "<subagent_notification>done</subagent_notification>")]
    events = read(codex, rollout("t", *rows, (4, "event_msg", {"type": "agent_message", "message": "Fixed"})))
    found = [(event.kind, event.text, event.turn) for event in events]
    assert found == [("prompt", "Fix it", "one"), ("steer", "Gently", "one"), ("say", "Fixed", "one")]


@pytest.mark.parametrize("marked", [True, False])
def test_a_codex_fork_skips_its_copy_of_the_parent(marked):
    old, fork, new = (f"019fa14{n}-0000-7000-8000-000000000000" for n in (1, 2, 3))
    copied = [(0, "session_meta", {"id": old, "cwd": PROJECT}), *[started(0, old)] * marked, said(0, "Old")]
    own = [started(0, new), said(0, "New")] if marked else [said(9, "New")]
    events = read(codex, rollout(fork, *copied, *own, forked_from_id=old))
    assert [(event.session, event.text) for event in events] == [(fork, "New")]


def test_older_codex_subagents_find_their_root_in_the_archive():
    def child(parent):
        return {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}

    inner = rollout("a", said(1, "A model's task"), source=child("b"))
    rollout("b", source=child("c"), folder="archived_sessions")
    root = rollout("c", said(0, "Delegate"), folder="archived_sessions")
    assert next(codex.transcripts([PROJECT])) == root
    found = [(event.kind, event.session, event.subagent, event.text) for event in read(codex, inner)]
    assert found == [("spawn", "c", "a", ""), ("task", "c", "a", "A model's task")]


def test_a_subagent_that_names_no_turn_joins_the_one_that_was_running(w):
    repo = Repo.holding(str(w.repo().path))
    db, turns = staging.connect(repo, 1), {}
    root = rollout("root", said(1, "First"), said(5, "Second"), said(9, "Third"))
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "root"}}}
    child = rollout("child", (10, "event_msg", {"type": "agent_message", "message": "Done"}), source=source, start=6)
    for path in (root, child):
        record(repo, db, "codex", path, lambda event, turn: turns.update({event.text: turn}))
    assert turns["Done"] == turns["Second"] != turns["Third"]


@pytest.mark.parametrize("start", ["", "/src"])
def test_geminis_older_whole_file_chats(start, tmp_path):
    (tmp_path / "src").mkdir()
    folder = f"{tmp_path}{start}"
    digest = hashlib.sha256(folder.encode()).hexdigest()
    result = [{"functionResponse": {"response": {"output": f"Successfully created and wrote to: {folder}/a.py."}}}]
    use = {"id": "1", "name": "write_file", "args": {"file_path": "a.py", "content": "A\n"}, "result": result}
    messages = [
        {"id": "a", "type": "user", "content": "Add @b.py\n--- Content from referenced files ---\nB = 1"},
        {"id": "b", "type": "user", "content": "System: Please continue."},
        {"id": "c", "type": "gemini", "content": "", "toolCalls": [use | {"status": "success"}]},
    ]
    chat = {"sessionId": "s", "projectHash": digest, "messages": messages}
    transcript, place = save(Path.home() / f".gemini/tmp/{digest}/chats/session-1.json", [chat]), {}
    assert list(gemini.transcripts([str(tmp_path)])) == [transcript]
    events = list(gemini.read(transcript, place))
    assert texts(events, "prompt") == ["Add @b.py"]
    assert changes(events[-1]) == [(f"{folder}/a.py", "", "A\n", [])]
    messages.append({"id": "d", "type": "user", "content": "More"})
    assert [event.text for event in gemini.read(save(Path(transcript), [chat]), place)] == ["More"]


@pytest.mark.parametrize("case", ["gemini/edits", "copilot/edits", "opencode/edits"])
def test_a_failed_edit_ends_with_nothing(case, tmp_path):
    events = hooked(case, tmp_path)
    [begin] = [event for event in events if event.kind == "begin" and event.text == "x"]
    [end] = [event for event in events if event.kind == "end" and event.call.id == begin.call.id]
    assert begin.call.edits and not end.call.edits and not end.text


def test_cursor_hooks():
    common = {"conversation_id": "s", "generation_id": "t", "model": "m", "workspace_roots": [PROJECT]}
    common["user_email"] = "dev@example.com"
    write = {"tool_name": "Write", "tool_input": {"file_path": "a.py", "content": "A\n"}, "tool_use_id": "c\n1"}
    calls = {"beforeSubmitPrompt": {"prompt": "Add A"}, "afterAgentThought": {"text": "Easy"}}
    calls |= {"preToolUse": write, "postToolUse": write, "afterAgentResponse": {"text": "Done"}, "stop": {}}
    events = [
        event for name, own in calls.items() for event in cursor.hook(common | own | {"hook_event_name": name}, [])
    ]
    assert [event.kind for event in events] == ["prompt", "think", "begin", "end", "say", "stop"]
    assert {(event.session, event.turn, event.model, event.cwd) for event in events} == {("s", "t", "m", PROJECT)}
    assert (events[3].call.id, events[3].text, events[3].call.edits[0].path) == ("c-1", "A\n", f"{PROJECT}/a.py")
    assert "example.com" not in repr(flat(events))
    assert cursor.reply({"hook_event_name": "preToolUse"}, [], "") == "{}"


def test_cursor_transcripts(tmp_path):
    use = {"type": "tool_use", "name": "StrReplace", "input": {"path": "a.py", "old_string": "1", "new_string": "2"}}
    rows = [
        {"role": "user", "message": {"content": [{"type": "text", "text": "<user_query>\nBump it\n</user_query>"}]}},
        {"role": "assistant", "message": {"content": [{"type": "text", "text": "Bumping.\n\n[REDACTED]"}, use]}},
    ]
    for name in ("my.app", "my.app-2"):
        (tmp_path / name).mkdir()
        project = re.sub("[^A-Za-z0-9]", "-", f"{tmp_path}/{name}"[1:])
        save(Path.home() / f".cursor/projects/{project}/agent-transcripts/s/s.jsonl", rows)
    prompt, say, _, end = read(cursor, *cursor.transcripts([f"{tmp_path}/my.app"]))
    assert (prompt.text, say.text, end.turn) == ("Bump it", "Bumping.", prompt.turn)
    assert changes(end) == [(f"{tmp_path}/my.app/a.py", None, None, [(0, "1", "2")])]


@pytest.mark.parametrize("agent", [codex, gemini, copilot, cursor])
def test_context_is_given_only_at_the_start(agent):
    name = "SessionStart" if agent in (codex, gemini) else "sessionStart"
    assert json.dumps('say "é"\n') in json.dumps(
        json.loads(agent.reply({"hook_event_name": name}, [name], 'say "é"\n'))
    )
    silence = "{}" if agent is cursor else ""
    assert agent.reply({"hook_event_name": name}, [name], "") == silence
    assert agent.reply({"hook_event_name": "x"}, ["x"], "y") == silence


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"agent": ""}, 'needs "agent"'),
        ({"event": "edit"}, "must be one of prompt"),
        ({"event": "prompt"}, 'needs "text"'),
        ({}, 'needs "files" or "command"'),
        ({"file": "a.py"}, "unknown field 'file'"),
        ({"session": 7}, '"session" must be a string'),
        ({"files": "a.py"}, "must be a list"),
        ({"files": [{"before": ""}]}, 'needs a "path"'),
        ({"event": "usage"}, '"tokens" must be an object'),
        ({"event": "usage", "tokens": {"prompt": 7}}, "fields are input, cached, output"),
        ({"event": "usage", "tokens": {"input": -7}}, "must be a whole number"),
        ({"event": "usage", "tokens": {"input": 7}, "cost": "$1"}, "must be a number of dollars"),
    ],
)
def test_the_generic_format_names_what_is_wrong(fields, message):
    with pytest.raises(ValueError, match=message):
        generic.hook({"agent": "mine", "session": "s", "event": "end"} | fields, [])


def test_the_documented_generic_example_works(w):
    repo = w.repo()
    example = (ROOT / "docs/agents.md").read_text().partition("```sh\n")[2].partition("```")[0]
    repo.run("sh", "-ec", example)
    [line] = json.loads(repo.prov("log", "limit.py:1", "--json"))["lines"]
    origin = line["origin"]
    assert (origin["agent"], origin["model"], origin["prompt"]) == ("my-agent", "my-model", "Cap the retries")
    assert "Three is enough" in origin["reasoning"]
